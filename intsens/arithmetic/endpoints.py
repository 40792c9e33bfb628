"""From what users have (numbers, text, arrays, lists, balls) to endpoints that enclose it."""

import contextlib
import math
from typing import Any

import numpy as np
from flint import arb

from intsens.arithmetic.arb.loops import each
from intsens.arithmetic.arb.numbers import ball_bounds, float_down, float_up, fraction_down, fraction_up
from intsens.arithmetic.environment import check_environment
from intsens.arithmetic.exact import double_down, double_up, read_interval, to_exact
from intsens.arithmetic.formulas import Ends
from intsens.errors import InputError, LimitError

MAX_PRECISION = 65_536
NUMBERS = frozenset({float, int, np.float64})  # each is a double, up to 2⁵³


def checked_precision(precision: Any) -> int:
    """A number of bits that endpoints may have."""
    if not isinstance(precision, int | np.integer) or precision < 53:
        raise InputError(f"precision must be a whole number of bits, at least 53, not {precision!r}")
    if precision > MAX_PRECISION:
        raise LimitError(f"precision may be at most {MAX_PRECISION} bits")
    return int(precision)


def highest_precision(values: Any) -> int:
    """That of the most precise Interval among the values or in their lists, and at least 53."""
    precision = 53
    for value in values:
        if hasattr(value, "_precision"):
            precision = max(precision, value._precision)
        elif isinstance(value, list | tuple) and not NUMBERS.issuperset(map(type, value)):
            precision = max(precision, highest_precision(value))
    return precision


def floats_down(ends: np.ndarray) -> np.ndarray:
    """Arb endpoints rounded down to doubles."""
    check_environment()
    return each(float_down, ends).astype(float)


def floats_up(ends: np.ndarray) -> np.ndarray:
    """Arb endpoints rounded up to doubles."""
    check_environment()
    return each(float_up, ends).astype(float)


def converted(lo: Any, hi: Any, source: int, target: int) -> Ends:
    """Endpoints of one precision as arrays of another, rounded outward."""
    if source == target or 53 < source < target:
        return np.asarray(lo), np.asarray(hi)
    check_environment()
    if source == 53:
        low = each(arb, lo)
        return low, low if lo is hi else each(arb, hi)
    if target == 53:
        return floats_down(lo), floats_up(hi)
    return each(lambda a, b: (ball_bounds(a, target)[0], ball_bounds(b, target)[1]), lo, hi, outputs=2)


def read_only(end: Any) -> Any:
    """Doubles as users get them: a NumPy scalar, or a view that can't be written to."""
    if type(end) is float or not end.ndim:
        return np.float64(end)
    view = end.view()
    view.setflags(write=False)
    return view


def enclose(value: Any, precision: int) -> Ends:
    """Arrays of the least intervals that hold each element. They may share memory with `value`.

    An infinite float gives [∞, ∞], and a float NaN gives NaN.
    """
    if hasattr(value, "_precision"):  # an Interval, perhaps inside a list
        return converted(value._lo, value._hi, value._precision, precision)
    if isinstance(value, list | tuple):
        if not all(map(_is_double, value)):  # NumPy would round integers, or turn floats into text
            return _stacked([enclose(item, precision) for item in value])
    elif not _is_double(value) and not hasattr(value, "__array__"):
        lo, hi = _enclose_one(value, precision)
        return np.asarray(lo), np.asarray(hi)
    if type(value).__name__ in ("MaskedArray", "MaskedConstant"):
        raise InputError("a masked array has no value where it is masked; fill it first")
    array = np.asarray(value)
    if _holds_doubles(array):
        array = array.astype(float, copy=False)
        return (array, array) if precision == 53 else converted(array, array, 53, precision)
    if array.dtype.kind not in "iufOUT":
        raise InputError(f"expected real numbers, not an array of {array.dtype}")
    lo, hi = each(lambda item: _enclose_one(item, precision), array, outputs=2)
    return (lo.astype(float), hi.astype(float)) if precision == 53 else (lo, hi)


def _is_double(value: Any) -> bool:
    return isinstance(value, float) or (type(value) is int and abs(value) <= 2**53)


def _holds_doubles(array: np.ndarray) -> bool:
    kind, size = array.dtype.kind, array.dtype.itemsize
    if kind in "iu" and size > 4:
        return bool(array.min(initial=0) >= -(2**53) and array.max(initial=0) <= 2**53)
    return kind in "biuf" and size <= 8


def _stacked(parts: list[Ends]) -> Ends:
    if len({lo.shape for lo, _ in parts}) > 1:
        raise InputError("the rows of an array of intervals must all have one length")
    return np.stack([lo for lo, _ in parts]), np.stack([hi for _, hi in parts])


def _enclose_one(value: Any, precision: int) -> Ends:
    if isinstance(value, arb):
        lo, hi = ball_bounds(value, precision)
        return (float_down(lo), float_up(hi)) if precision == 53 else (lo, hi)
    if isinstance(value, float | np.floating) and value != value:
        return (math.nan if precision == 53 else arb.nan(),) * 2
    if hasattr(value, "_precision") and value.shape == ():
        return tuple(end.item() for end in enclose(value, precision))
    if hasattr(value, "_mpi_"):  # an mpmath.iv interval; `make_mpf` wraps each end without rounding it
        from mpmath import mp

        low, high = (to_exact(mp.make_mpf(end)) for end in value._mpi_)
    else:
        low, high = read_interval(value) if isinstance(value, str) else (to_exact(value),) * 2
    if precision == 53:
        return double_down(low), double_up(high)
    return fraction_down(low, precision), fraction_up(high, precision)


def members(value: Any, precision: int) -> Ends:
    """`enclose`, refusing NaN and infinities."""
    lo, hi = enclose(value, precision)
    if not hasattr(value, "_precision"):
        _check_order(lo, hi)
    return lo, hi


def spanning(lower: Any, upper: Any, precision: int) -> Ends:
    """Arrays of the least intervals that reach from `lower` to `upper`, broadcast."""
    (lo, inner_lo), (inner_hi, hi) = enclose(lower, precision), enclose(upper, precision)
    rounded = lo is not inner_lo or hi is not inner_hi
    if lo.shape != hi.shape:
        try:
            lo, hi = np.broadcast_arrays(lo, hi)
        except ValueError:
            raise InputError(f"the ends have the shapes {lo.shape} and {hi.shape}") from None
    _check_order(lo, hi)
    if rounded and np.any(close := (inner_lo > inner_hi) & (lo < hi)):  # rounding may have hidden their order
        hidden = False
        with contextlib.suppress(InputError):  # ends that are intervals themselves may overlap
            hidden = not ordered_exactly(lower, upper, close).all()
        if hidden:
            raise InputError("a lower end is above its upper end, by less than a rounding error")
    return lo, hi


def ordered_exactly(lower: Any, upper: Any, where: np.ndarray) -> np.ndarray:
    """Whether lower ≤ upper, with no rounding, for the numbers that a mask of their common shape picks."""
    low, high = (np.broadcast_to(np.array(end, object), where.shape)[where] for end in (lower, upper))
    return each(to_exact, low) <= each(to_exact, high)


def has_members(lo: np.ndarray, hi: np.ndarray) -> Any:
    """Whether some real number lies between each pair. False for NaN."""
    return (lo <= hi) & (lo < math.inf) & (hi > -math.inf)


def _check_order(lo: np.ndarray, hi: np.ndarray) -> None:
    """Raise unless each pair is an interval of real numbers, or (+∞, −∞) for the empty set."""
    if lo is hi and lo.dtype != object and np.isfinite(lo).all():
        return
    valid = has_members(lo, hi)
    if valid.all() or (valid := valid | ((lo == math.inf) & (hi == -math.inf))).all():
        return
    index = tuple(np.argwhere(~valid)[0].tolist())
    low, high = float(lo[index]), float(hi[index])
    where = f" (at index {', '.join(map(str, index))})" if index else ""
    if low != low or high != high:
        raise InputError(f"an interval can't hold NaN{where}")
    if low == high and math.isinf(low):
        raise InputError(f"{low} is not a real number{where}; for a half-line write Interval(0, inf)")
    raise InputError(f"the lower end {low!r} is above the upper end {high!r}{where}")
