"""Sums, products and extremes along axes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from intsens.arithmetic.arb import loops as arb_loops
from intsens.arithmetic.environment import check_environment
from intsens.arithmetic.interval import Axes, Interval
from intsens.errors import InputError


def _along_axes(reduce: Callable[[Interval], Interval]) -> Any:
    """Give NumPy's `axis` and `keepdims` to a function that reduces the middle of three axes."""

    def reduction(x: Interval, axis: Axes = None, *, keepdims: bool = False) -> Interval:
        check_environment()
        shape = x.shape
        axes = range(len(shape)) if axis is None else sorted(normalize_axis_tuple(axis, len(shape)))
        first, count = axes[0] if axes else 0, len(axes)
        if count > 1 and axes[-1] - first >= count:  # bring them side by side
            x = x.map_ends(np.moveaxis, axes, range(first, first + count))
        parts = x.shape[:first], x.shape[first : first + count], x.shape[first + count :]
        kept = [1 if i in axes else n for i, n in enumerate(shape) if keepdims or i not in axes]
        return reduce(x.reshape([math.prod(part) for part in parts])).reshape(kept)

    return reduction


@_along_axes
def total(x: Interval) -> Interval:
    if x.precision != 53:
        return Interval.unchecked(*arb_loops.total(x._lo, x._hi, x.precision), x.precision)
    from intsens.arithmetic.doubles import loops as float_loops

    return Interval.unchecked(*float_loops.total(x._lo, x._hi))


@_along_axes
def mean(x: Interval) -> Interval:
    if not x.shape[1]:
        raise InputError("there is no mean of no intervals")
    return x.sum(1) / x.shape[1]


@_along_axes
def product(x: Interval) -> Interval:
    if not x.shape[1]:
        return Interval(np.ones(x.shape[::2]), precision=x.precision)
    while (half := x.shape[1] // 2) > 0:
        x = np.concatenate([x[:, :half] * x[:, half : 2 * half], x[:, 2 * half :]], axis=1)  # type: ignore[assignment]
    return x


@_along_axes
def greatest(x: Interval) -> Interval:
    if not x.shape[1]:
        raise InputError("there is no extreme of no intervals")
    lo = x._lo.max(1)
    return Interval.unchecked(lo, np.where(lo == math.inf, x._hi.min(1), x._hi.max(1)), x.precision)


def running(operation: Callable[[Interval, Interval], Interval], x: Interval, axis: int | None) -> Interval:
    """Every partial sum or product along an axis, by doubling the reach (Hillis and Steele)."""
    x, axis = (x.ravel(), 0) if axis is None else (x, axis)
    x, reach = x.swapaxes(0, axis), 1
    while reach < len(x):
        x, reach = x.replace(slice(reach, None), operation(x[reach:], x[:-reach])), 2 * reach
    return x.swapaxes(0, axis)
