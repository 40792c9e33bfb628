"""Numeric functions of intervals (10.5.9, 12.12.8). They give doubles at any precision, and NaN for NaI."""

from math import nan
from typing import Any

from intsens.arithmetic.arrays.measures import mid_rad as _mid_rad
from intsens.arithmetic.environment import check_environment
from intsens.arithmetic.interval import Interval
from intsens.arithmetic.standard.lifting import for_nai

# Adding +0 below turns −0 into +0 and changes nothing else.


@for_nai(nan)
def inf(x: Interval) -> Any:
    """The lower end, rounded down: −0 for zero, and +∞ for the empty set."""
    check_environment()
    return -(0.0 - x.lo)


@for_nai(nan)
def sup(x: Interval) -> Any:
    """The upper end, rounded up: +0 for zero, and −∞ for the empty set."""
    check_environment()
    return x.hi + 0.0


@for_nai(nan)
def mid(x: Interval) -> Any:
    """The midpoint, rounded to nearest: 0 for the whole line, and the largest double for a half-line."""
    return x.mid + 0.0


@for_nai(nan)
def rad(x: Interval) -> Any:
    """The least double for which x lies in mid ± rad."""
    return x.rad + 0.0


@for_nai(nan)
def mid_rad(x: Interval) -> tuple[Any, Any]:
    """`mid` and `rad` together."""
    middle, radius = _mid_rad(x)
    return middle + 0.0, radius + 0.0


@for_nai(nan)
def wid(x: Interval) -> Any:
    """The width, rounded up."""
    return x.width + 0.0


@for_nai(nan)
def mag(x: Interval) -> Any:
    """The greatest absolute value, rounded up."""
    return x.mag + 0.0


@for_nai(nan)
def mig(x: Interval) -> Any:
    """The least absolute value, rounded down."""
    return x.mig + 0.0
