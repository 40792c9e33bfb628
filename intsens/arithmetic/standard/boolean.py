"""Boolean functions of intervals (10.5.10, 10.6.3). All are exact, and false for NaI but for `is_nai`."""

from math import inf
from typing import Any

import numpy as np

from intsens.arithmetic.interval import Interval, common
from intsens.arithmetic.standard.decorated import DecoratedInterval
from intsens.arithmetic.standard.lifting import for_nai


def _below(a: Any, b: Any) -> Any:
    """For a ≤ b: whether a < b, or both are the same infinity."""
    return np.less(a, b) | np.equal(a, -inf) | np.equal(b, inf)


def is_nai(x: Any) -> Any:
    """Whether x is Not an Interval, which a bare interval never is."""
    return x.is_nai if isinstance(x, DecoratedInterval) else np.zeros(common(x)[0].shape, bool)[()]


@for_nai(False)
def is_empty(x: Interval) -> Any:
    """Whether x has no member."""
    return x.is_empty


@for_nai(False)
def is_entire(x: Interval) -> Any:
    """Whether x is the whole real line."""
    return np.equal(x._lo, -inf) & np.equal(x._hi, inf)


@for_nai(False)
def is_common_interval(x: Interval) -> Any:
    """Whether x is bounded and not empty."""
    return x.is_bounded & ~x.is_empty


@for_nai(False)
def is_singleton(x: Interval) -> Any:
    """Whether x has exactly one member."""
    return x.is_point


@for_nai(False)
def is_member(m: Any, x: Interval) -> Any:
    """Whether the number m is in x. NaN and ±∞ never are."""
    return x.contains(m)


@for_nai(False)
def equal(x: Interval, y: Interval) -> Any:
    """Whether they are the same set."""
    return x == y


def not_equal(x: Any, y: Any) -> Any:
    """The operator `!=`."""
    return ~equal(x, y)


@for_nai(False)
def subset(x: Interval, y: Interval) -> Any:
    """Whether x lies within y."""
    return x.subset(y)


@for_nai(False)
def interior(x: Interval, y: Interval) -> Any:
    """Whether x lies within the interior of y."""
    x, y = common(x, y)
    return x.subset(y) & _below(y._lo, x._lo) & _below(x._hi, y._hi)


@for_nai(False)
def less(x: Interval, y: Interval) -> Any:
    """Whether each end of x is at most the same end of y."""
    x, y = common(x, y)
    return np.less_equal(x._lo, y._lo) & np.less_equal(x._hi, y._hi)


@for_nai(False)
def strict_less(x: Interval, y: Interval) -> Any:
    """Whether each end of x is below the same end of y, or both are infinite."""
    x, y = common(x, y)
    return less(x, y) & _below(x._lo, y._lo) & _below(x._hi, y._hi)


@for_nai(False)
def precedes(x: Interval, y: Interval) -> Any:
    """Whether every member of x is at most every member of y."""
    return x.precedes(y)


@for_nai(False)
def strict_precedes(x: Interval, y: Interval) -> Any:
    """Whether every member of x is below every member of y."""
    return x.strictly_precedes(y)


@for_nai(False)
def disjoint(x: Interval, y: Interval) -> Any:
    """Whether they have no member in common."""
    return x.strictly_precedes(y) | y.strictly_precedes(x)
