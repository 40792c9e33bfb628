"""Elementwise formulas, written once against `Interval`, that run in a single pass over float64 arrays."""
