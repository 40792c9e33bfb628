"""Correctly rounded sums and dot products of doubles (12.12.12), along the last axis."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from intsens.arithmetic.endpoints import enclose
from intsens.arithmetic.environment import check_environment
from intsens.arithmetic.exact import double_down, double_up
from intsens.arithmetic.operators import sibling
from intsens.errors import InputError

Rounding = Literal["nearest", "down", "up", "zero"]


def _nearest(value: Fraction) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


_ROUNDINGS: dict[str, Callable[[Fraction], float]] = {
    "nearest": _nearest,
    "down": lambda value: double_down(value) if value else -0.0,
    "up": double_up,
    "zero": lambda value: double_up(value) if value < 0 else double_down(value),
}


def _doubles(values: Any) -> np.ndarray:
    check_environment()
    lo, hi = enclose(values, 53)
    if not lo.ndim or not (lo is hi or np.array_equal(lo, hi, equal_nan=True)):
        raise InputError("a reduction takes vectors of doubles; for other numbers, use Interval(x).sum()")
    return lo


def dot(x: Any, y: Any, *, rounding: Rounding = "nearest") -> Any:
    """Σ xᵢ·yᵢ with one rounding. NaN, 0·∞ and ∞ − ∞ give NaN."""
    if rounding not in _ROUNDINGS:
        raise InputError(f"rounding must be one of {', '.join(_ROUNDINGS)}, not {rounding!r}")
    x, y = _doubles(x), _doubles(y)
    if x.shape[-1] != y.shape[-1]:
        raise InputError(f"the vectors have the lengths {x.shape[-1]} and {y.shape[-1]}")
    x, y = (np.broadcast_to(v, np.broadcast_shapes(x.shape, y.shape)) for v in (x, y))
    kernels, sums = sibling("standard.kernels"), np.empty(x.shape[:-1])
    for row in np.ndindex(sums.shape):
        limbs, total = np.zeros(kernels.LIMBS, np.int64), 0
        not_finite = kernels.accumulate(x[row].ravel(), y[row].ravel(), limbs)
        for j in np.flatnonzero(limbs).tolist():
            total += int(limbs[j]) << j * kernels.LIMB_BITS
        sums[row] = not_finite or _ROUNDINGS[rounding](Fraction(total, 1 << -kernels.UNIT_POWER))
    return sums[()]


def sum(x: Any, *, rounding: Rounding = "nearest") -> Any:
    """Σ xᵢ with one rounding."""
    x = _doubles(x)
    return dot(x, np.ones(x.shape[-1]), rounding=rounding)


def sum_abs(x: Any, *, rounding: Rounding = "nearest") -> Any:
    """Σ |xᵢ| with one rounding."""
    return sum(np.abs(_doubles(x)), rounding=rounding)


def sum_square(x: Any, *, rounding: Rounding = "nearest") -> Any:
    """Σ xᵢ² with one rounding."""
    return dot(x, x, rounding=rounding)
