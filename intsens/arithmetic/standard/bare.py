"""Constants and small tools on bare intervals that several families share."""

from math import inf
from typing import Any

import numpy as np

from intsens.arithmetic import elementary
from intsens.arithmetic.endpoints import converted
from intsens.arithmetic.interval import Interval

EMPTY, ENTIRE = Interval.unchecked(inf, -inf), Interval.unchecked(-inf, inf)
NONNEGATIVE, NONPOSITIVE = Interval.unchecked(0.0, inf), Interval.unchecked(-inf, 0.0)


def where(condition: Any, x: Any, y: Any) -> Interval:
    """`np.where`, typed for intervals."""
    chosen: Any = np.where(condition, x, y)
    return chosen


def broadcast(*intervals: Any) -> tuple[Interval, ...]:
    """The intervals at one shape and one precision."""
    together: Any = np.broadcast_arrays(*intervals)
    return together


def at_precision(x: Interval, bits: int) -> Interval:
    """x rounded outward to a working precision, which may be above the limit for users' intervals."""
    return Interval.unchecked(*converted(x._lo, x._hi, x.precision, bits), bits)


def pi_for(x: Interval) -> Interval:
    """An enclosure of π at the precision of x."""
    return elementary.acos(at_precision(Interval(-1.0), x.precision))


def has_zero(x: Interval) -> Any:
    return np.less_equal(x._lo, 0.0) & np.greater_equal(x._hi, 0.0)


def straddles_zero(x: Interval) -> Any:
    return np.less(x._lo, 0.0) & np.greater(x._hi, 0.0)
