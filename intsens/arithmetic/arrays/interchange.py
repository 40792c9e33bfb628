"""Intervals as Arb balls, as mpmath intervals and as pickles."""

from typing import Any

import numpy as np
from flint import arb

from intsens.arithmetic.arb.loops import each
from intsens.arithmetic.arb.numbers import working_precision
from intsens.arithmetic.endpoints import converted
from intsens.arithmetic.interval import Interval
from intsens.errors import InputError

_PICKLE_VERSION = 1


def _arb_ends(x: Interval, target: str) -> tuple[Any, Any]:
    if np.any(x.is_empty):
        raise InputError(f"{target} has no empty interval")
    return converted(x._lo, x._hi, x.precision, x.precision + 1)


def to_arb(x: Interval) -> Any:
    """Balls that hold the intervals. A point stays exact."""

    def ball(lo: arb, hi: arb) -> arb:
        return lo if lo == hi else lo.union(hi) if lo.is_finite() and hi.is_finite() else arb(0, "inf")

    ends = _arb_ends(x, "Arb")
    with working_precision(x.precision + 2):
        return each(ball, *ends)[()]


def to_mpmath(x: Interval) -> Any:
    """The same sets in `mpmath.iv`, whatever its precision."""
    from mpmath import iv, libmp

    def raw(end: arb) -> Any:
        if not end.is_finite():
            return libmp.from_float(float(end))
        return libmp.from_man_exp(*map(int, end.man_exp()))  # exact, as it is given no precision

    return each(lambda lo, hi: iv.make_mpf((raw(lo), raw(hi))), *_arb_ends(x, "mpmath"))[()]


def pickled(x: Interval) -> tuple[Any, ...]:
    """What `pickle` and `copy` need. An arb doesn't pickle, so it goes as its mantissa and exponent."""

    def plain(end: Any) -> Any:
        if x.precision == 53:
            return end
        return end.shape, [tuple(map(int, e.man_exp())) if e.is_finite() else float(e) for e in end.flat]

    return _unpickled, (_PICKLE_VERSION, plain(x._lo), plain(x._hi), x.precision)


def _unpickled(version: int, lo: Any, hi: Any, precision: int) -> Interval:
    if version != _PICKLE_VERSION:
        raise InputError(f"this Interval was pickled in format {version}, which this intsens can't read")
    if precision != 53:
        lo, hi = (np.array([arb(end) for end in ends], object).reshape(shape) for shape, ends in (lo, hi))
    return Interval.unchecked(lo, hi, precision)
