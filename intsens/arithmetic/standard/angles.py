"""The points of the plane whose angle is in c, for the reverse functions of atan2.

They lie on the four half-axes, and in the open quadrants, where |y| = |x|·|tan c|.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from intsens.arithmetic import elementary
from intsens.arithmetic.interval import Interval
from intsens.arithmetic.standard.bare import EMPTY, NONNEGATIVE, has_zero, pi_for, where


def coordinates(c: Interval, known: Interval, *, find_y: bool) -> Iterator[Interval]:
    """Intervals that hold one coordinate of each point that has its angle in c and the other in `known`."""
    pi = pi_for(c)
    for x_sign, y_sign, slope in _quadrants(c, pi):
        if find_y:
            yield y_sign * _positive(x_sign * known) * slope
        else:
            yield x_sign * _positive(y_sign * known) / slope
    axes = (1, 0, has_zero(c)), (-1, 0, _meets(c, pi)), (0, 1, _meets(c, pi / 2)), (0, -1, _meets(-c, pi / 2))
    for x_sign, y_sign, in_c in axes:
        sought, given = (y_sign, x_sign) if find_y else (x_sign, y_sign)
        crosses = np.greater((given * known)._hi, 0.0) if given else has_zero(known)
        yield where(in_c & crosses, sought * NONNEGATIVE, EMPTY)


def _quadrants(c: Interval, pi: Interval) -> Iterator[tuple[int, int, Interval]]:
    """The signs of x and y, and the range of |tan| on the part of c in that quadrant."""
    half = pi / 2
    for y_sign in (1, -1):
        angle = y_sign * c
        # The enclosures of π/2 and π are left out, and then put back with all the slopes that they can have.
        right = elementary.tan(angle & half.lower.hull(0))
        left = -elementary.tan(angle & (half.upper | pi.lower))
        right |= where(_meets(angle, half), elementary.tan(half.lower) + NONNEGATIVE, EMPTY)
        left |= where(_meets(angle, half), -elementary.tan(half.upper) + NONNEGATIVE, EMPTY)
        left |= where(_meets(angle, pi), -elementary.tan(pi.lower).hull(0), EMPTY)
        yield 1, y_sign, _positive(right)
        yield -1, y_sign, left


def _meets(c: Interval, irrational: Interval) -> Any:
    """Whether c meets the interior of an enclosure, which is where the irrational number lies."""
    return np.less(c._lo, irrational._hi) & np.greater(c._hi, irrational._lo)


def _positive(x: Interval) -> Interval:
    """The hull of the members above zero."""
    return where(np.greater(x._hi, 0.0), x & NONNEGATIVE, EMPTY)
