"""Intervals. Knows nothing of networks, and is useful alone."""

from intsens.arithmetic.arrays.functions import relu, sigmoid
from intsens.arithmetic.box import Box
from intsens.arithmetic.exact import to_exact
from intsens.arithmetic.inner import InnerInterval
from intsens.arithmetic.interval import Interval
from intsens.arithmetic.matrix import Matrix

__all__ = ["Box", "InnerInterval", "Interval", "Matrix", "relu", "sigmoid", "to_exact"]
