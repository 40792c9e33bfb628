"""The image of one float64 interval under each function, with no branch.

Each gives (lo, hi), with lo NaN if a rounding is undecided; `precise` then takes over.
"""

from typing import Any

import numpy as np

from intsens.arithmetic.elementary import points
from intsens.arithmetic.elementary.balls import SMALLEST, larger, smaller
from intsens.arithmetic.elementary.cores import TURN_LIMIT, far_sin_cos_core, sin_cos_core
from intsens.arithmetic.elementary.lanes import where
from intsens.arithmetic.jit import inlined

Bounds = tuple[float, float]
_QUARTER = 256  # positions in a quarter turn


@inlined
def result(empty: bool, lo: float, hi: float, decided: bool) -> Bounds:
    return where(empty, (np.inf, -np.inf), (where(decided, lo, np.nan), hi))


@inlined
def sizes(lo: float, hi: float) -> Bounds:
    """The least and the greatest |x|."""
    return larger(larger(lo, -hi), 0.0), larger(abs(lo), abs(hi))


def _monotone(
    point: Any, start: float = -np.inf, end: float = np.inf, *, rising: bool = True, closed: bool = False
) -> Any:
    """For a function that is monotone on its domain, which runs from `start` to `end`."""
    restricted = start > -np.inf

    def image(lo: float, hi: float) -> Bounds:
        empty = lo > hi
        if restricted:
            empty = (hi < start) | (lo > end) if closed else (hi <= start) | (lo >= end)
            lo, hi = larger(lo, start), smaller(hi, end)
        least, most = point(lo if rising else hi), point(hi if rising else lo)
        return result(empty, least[0], most[1], least[2] & most[2])

    return inlined(image)


def _even(point: Any, *, rising: bool) -> Any:
    """For a function that is monotone in |x|."""

    def image(lo: float, hi: float) -> Bounds:
        near, far = sizes(lo, hi)
        least, most = point(near if rising else far), point(far if rising else near)
        return result(lo > hi, least[0], most[1], least[2] & most[2])

    return inlined(image)


def _hyperbola(point: Any, gap: float) -> Any:
    """For an odd function that is undefined on |x| ≤ gap, and falls from +∞ beyond it."""

    def image(lo: float, hi: float) -> Bounds:
        below, above = lo < -gap, hi > gap
        least, most = point(where(above, hi, -larger(-hi, gap))), point(where(below, lo, larger(lo, gap)))
        lo, hi = where(below & above, (-np.inf, np.inf), (least[0], most[1]))
        return result(not (below | above), lo, hi, least[2] & most[2])

    return inlined(image)


@inlined
def _passes(first: int, distance: int, quarter: int, period: int) -> bool:
    """Whether a walk from the position `first` passes this quarter turn, modulo `period` quarter turns."""
    return ((first - quarter * _QUARTER) & (period * _QUARTER - 1)) + distance >= period * _QUARTER


def _periodic(point: Any, *, peak: int | None = None, pole: int | None = None) -> tuple[Any, Any]:
    """For a function that is 1 at `peak` quarter turns and −1 opposite, with poles half a turn apart.

    There are two images: one that gives up beyond TURN_LIMIT, and one for those arguments alone.
    """
    has_peak, has_pole, pole_at_zero = peak is not None, pole is not None, pole == 0
    top, gap, bound = peak or 0, pole or 0, np.inf if has_pole else 1.0

    def using(core: Any, limit: float) -> Any:
        def image(lo: float, hi: float) -> Bounds:
            empty = lo > hi
            if pole_at_zero:  # the values next to zero overflow, so they stand for the limits
                empty |= (lo == 0.0) & (hi == 0.0)
                lo, hi = where(lo == 0.0, SMALLEST, lo), where(hi == 0.0, -SMALLEST, hi)
            (sin_lo, cos_lo, first), (sin_hi, cos_hi, last) = core(lo), core(hi)
            left, right = point(lo, sin_lo, cos_lo), point(hi, sin_hi, cos_hi)
            least, most = smaller(left[0], right[0]), larger(left[1], right[1])
            distance = (last - first) & (4 * _QUARTER - 1)
            in_range = (lo >= -limit) & (hi <= limit)
            # A wide interval that ends less than half a turn from its start has made a whole turn.
            whole = (hi - lo > 7.0) | (in_range & (hi - lo > 4.0) & (distance < 2 * _QUARTER))
            if has_pole:
                whole |= in_range & _passes(first, distance, gap, 2)
            if has_peak:
                peaks, troughs = _passes(first, distance, top, 4), _passes(first, distance, top + 2, 4)
                if has_pole:  # then 1 is a least value
                    least, most = where(peaks, 1.0, least), where(troughs, -1.0, most)
                else:
                    least, most = where(troughs, -1.0, least), where(peaks, 1.0, most)
            least, most = where(whole, (-bound, bound), (least, most))
            return result(empty, least, most, whole | (in_range & left[2] & right[2]))

        return inlined(image)

    return using(sin_cos_core, TURN_LIMIT), using(far_sin_cos_core, np.inf)


exp, exp2, exp10 = _monotone(points.exp), _monotone(points.exp2), _monotone(points.exp10)
expm1, sigmoid = _monotone(points.expm1), _monotone(points.sigmoid)
log, log2, log10 = _monotone(points.log, 0.0), _monotone(points.log2, 0.0), _monotone(points.log10, 0.0)
log1p = _monotone(points.log1p, -1.0)

(sin, far_sin), (cos, far_cos) = _periodic(points.sin, peak=1), _periodic(points.cos, peak=0)
(tan, far_tan), (cot, far_cot) = _periodic(points.tan, pole=1), _periodic(points.cot, pole=0)
sec, far_sec = _periodic(points.sec, peak=0, pole=1)
csc, far_csc = _periodic(points.csc, peak=1, pole=0)
asin = _monotone(points.asin, -1.0, 1.0, closed=True)
acos = _monotone(points.acos, -1.0, 1.0, closed=True, rising=False)
atan, acot = _monotone(points.atan), _monotone(points.acot, rising=False)

sinh, tanh, asinh = _monotone(points.sinh), _monotone(points.tanh), _monotone(points.asinh)
cosh, sech = _even(points.cosh, rising=True), _even(points.sech, rising=False)
coth, csch, acoth = _hyperbola(points.coth, 0.0), _hyperbola(points.csch, 0.0), _hyperbola(points.acoth, 1.0)
acosh, atanh = _monotone(points.acosh, 1.0, closed=True), _monotone(points.atanh, -1.0, 1.0)
