"""Cancellative subtraction and addition (10.5.6, 12.12.5)."""

from typing import Any

import numpy as np

from intsens.arithmetic.interval import Interval
from intsens.arithmetic.standard.bare import EMPTY, ENTIRE, broadcast, where
from intsens.arithmetic.standard.boolean import is_common_interval, less
from intsens.arithmetic.standard.decorations import trivial
from intsens.arithmetic.standard.lifting import decorated_by


@decorated_by(trivial)
def cancel_minus(x: Interval, y: Interval) -> Interval:
    """The tightest z for which y + z holds x. The whole line if y is wider than x or either is unbounded."""
    usable, vacuous = is_common_interval(x) & is_common_interval(y), x.is_empty & y.is_bounded
    x, y = broadcast(where(usable, x, 0.0), where(usable, y, 0.0))
    low, high = x.lower - y.lower, x.upper - y.upper
    return where(usable & _in_order(low, high, x, y), low | high, where(vacuous, EMPTY, ENTIRE))


@decorated_by(trivial)
def cancel_plus(x: Interval, y: Interval) -> Interval:
    """`cancel_minus(x, -y)`."""
    return cancel_minus(x, -y)


def _in_order(low: Interval, high: Interval, x: Interval, y: Interval) -> Any:
    """Whether the number in `low` is at most that in `high`, which says that x is as wide as y.

    Tightest enclosures of two numbers are ordered as the numbers are, unless they are one inexact interval.
    """
    ordered, tied = np.array(less(low, high)), (low == high) & ~low.is_point
    if np.any(tied):
        narrow, wide = y.upper - y.lower, x.upper - x.lower
        ordered[tied] = less(narrow, wide)[tied]
        tied &= (narrow == wide) & ~wide.is_point
        (a, b), (c, d) = x[tied].exact_bounds(), y[tied].exact_bounds()
        ordered[tied] = d - c <= b - a
    return ordered
