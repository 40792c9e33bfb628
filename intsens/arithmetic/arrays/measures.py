"""Numbers and points that describe intervals, for both kinds of endpoint."""

import math
import sys
from typing import Any

import numpy as np
from flint import arb

from intsens.arithmetic.arb.loops import each
from intsens.arithmetic.arb.numbers import ZERO, to_fraction, working_precision
from intsens.arithmetic.environment import check_environment
from intsens.arithmetic.exact import Exact, to_exact
from intsens.arithmetic.formulas import Ends
from intsens.arithmetic.interval import Interval
from intsens.arithmetic.operators import sibling

_LARGEST = sys.float_info.max


def _measured(name: str, x: Interval) -> Ends:
    check_environment()
    loops = sibling("doubles.loops")
    if type(x._lo) is float:
        first, second = loops.scalar_kernel(name)(x._lo, x._hi)
        return np.float64(first), np.float64(second)
    return loops.unary(loops.array_kernel(name), x._lo, x._hi)


def width(x: Interval) -> Any:
    """hi − lo, rounded up."""
    if x.precision == 53:
        return _measured("width", x)[1]
    return np.where(x.is_empty, np.nan, (x - x).hi)[()]


def mid_rad(x: Interval) -> Ends:
    """Doubles such that x lies in mid ± rad."""
    if x.precision == 53:
        return _measured("mid_rad", x)
    mid = np.clip(each(float, midpoint(x)._lo).astype(float), -_LARGEST, _LARGEST)
    return np.where(x.is_empty, np.nan, mid)[()], (x - mid).mag


def midpoint(x: Interval) -> Interval:
    """A point in the middle of each interval that isn't empty."""
    if x.precision == 53:
        mid = _measured("mid_rad", x)[0]
        if not (empty := np.isnan(mid)).any():
            return Interval.unchecked(mid, mid)
        return Interval.unchecked(np.where(empty, math.inf, mid), np.where(empty, -math.inf, mid))
    with working_precision(x.precision):
        lo, hi = each(_arb_midpoint, x._lo, x._hi, outputs=2)
    return Interval.unchecked(lo, hi, x.precision)


def _arb_midpoint(lo: arb, hi: arb) -> Ends:
    if lo > hi:
        return lo, hi
    if lo.is_finite() == hi.is_finite():
        guess = ((lo + hi) / 2).mid() if lo.is_finite() else ZERO
    else:
        guess = arb(_LARGEST if lo.is_finite() else -_LARGEST)
    member = min(max(guess, lo), hi)
    return member, member


def lower(x: Interval) -> Interval:
    """[lo, lo], or [−∞, −(the largest double)] for an infinite end, or empty for an empty interval."""
    if np.all(np.greater(x._lo, -math.inf) & np.less(x._lo, math.inf)):
        return Interval.unchecked(x._lo, x._lo, x.precision)
    far = np.asarray(-_LARGEST if x.precision == 53 else arb(-_LARGEST))
    hi = np.minimum(np.where(np.equal(x._lo, -math.inf), far, x._lo), x._hi)
    return Interval.unchecked(x._lo, hi, x.precision)


def _exact(end: Any) -> Exact:
    return to_fraction(end) if isinstance(end, arb) and end.is_finite() else to_exact(float(end))


def exact_bounds(x: Interval) -> Ends:
    """The ends as Fractions, or ±∞."""
    check_environment()
    return each(_exact, x._lo)[()], each(_exact, x._hi)[()]
