"""`@` and `dot`, with NumPy's rules for vectors and batches."""

import math
from typing import Any

import numpy as np

from intsens.arithmetic.interval import Interval, common
from intsens.arithmetic.matrix import Matrix
from intsens.arithmetic.operators import is_operand, sibling
from intsens.errors import InputError

_DIRECT_TERMS = 8192  # up to this many terms each step is rounded, so that exact cases stay exact


def matmul(left: Any, right: Any) -> Interval:
    """left @ right: the range of each entry, up to rounding."""
    if not (is_operand(left) and is_operand(right)):
        return NotImplemented
    x, y = common(left, right)
    if not (x.ndim and y.ndim) or x.shape[-1] != y.shape[-min(2, y.ndim)]:
        raise InputError(f"the shapes {x.shape} and {y.shape} don't fit a matrix product")
    z = _stacks(x[None] if x.ndim == 1 else x, y[:, None] if y.ndim == 1 else y)
    z = z[..., 0, :] if x.ndim == 1 else z
    return z[..., 0] if y.ndim == 1 else z


def dot(left: Any, right: Any) -> Interval:
    """`numpy.dot`: sums over the last axis of `left` and the last but one of `right`."""
    x, y = common(left, right)
    if not (x.ndim and y.ndim):
        return x * y
    if y.ndim <= 2:
        return matmul(x, y)
    y = y.map_ends(np.moveaxis, -2, 0)
    return matmul(x, y.reshape(len(y), math.prod(y.shape[1:]))).reshape(x.shape[:-1] + y.shape[1:])


def _stacks(x: Interval, y: Interval) -> Interval:
    """Reduce a product of stacks of matrices to one of two matrices, or of two stacks of one length."""
    if y.ndim == 2:
        rows = x.reshape(math.prod(x.shape[:-1]), x.shape[-1])
        return _aligned(rows, y).reshape(*x.shape[:-1], y.shape[1])
    if x.ndim == 2:
        return _stacks(y.swapaxes(-1, -2), x.T).swapaxes(-1, -2)
    batch = np.broadcast_shapes(x.shape[:-2], y.shape[:-2])
    count = math.prod(batch)
    x, y = (m.map_ends(np.broadcast_to, batch + m.shape[-2:]).reshape(count, *m.shape[-2:]) for m in (x, y))
    return _aligned(x, y).reshape(*batch, x.shape[1], y.shape[2])


def _aligned(x: Interval, y: Interval) -> Interval:
    terms = x.size * y.shape[-1]
    if not terms:
        return Interval(np.zeros(x.shape[:-1] + y.shape[-1:]), precision=x.precision)
    if x.precision != 53 and x.ndim == 3:
        return np.stack([_aligned(*pair) for pair in zip(x, y, strict=True)])  # type: ignore[return-value]
    direct = terms <= _DIRECT_TERMS
    on_left = not direct and _prepare_left(x, y)
    if x.precision != 53:
        return Matrix(x).apply(y.T).T if on_left else Matrix(y.T).apply(x)
    factor = sibling("doubles.products").DenseFactor(x if on_left else y, on_left=on_left)
    return factor.times(y if on_left else x, direct=direct)


def _prepare_left(x: Interval, y: Interval) -> bool:
    """Whether x is the cheaper factor to prepare: it is thin, or less of it straddles zero."""
    if x._lo is x._hi or y._lo is y._hi:
        return x._lo is x._hi

    def cost(m: Interval) -> tuple[bool, float, int]:
        return not m.is_point.all(), np.count_nonzero((m._lo < 0) & (m._hi > 0)) / m.size, m.size

    return cost(x) < cost(y)
