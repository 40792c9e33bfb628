"""Bounds over ranges of weights, and over traced functions: what the sensitivity indices need."""
