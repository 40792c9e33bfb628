"""Bounds on float runs of a network."""
