"""The basic operations and sums on float64 endpoints: one SIMD loop for each, and how arrays reach it."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import types, uint64

from intsens.arithmetic import rounding
from intsens.arithmetic.formulas import Ends, formulas
from intsens.arithmetic.jit import inlined, on_floats, typed_kernel
from intsens.arithmetic.rounding import add_down, add_up, mul_up, two_sum

FLOAT = types.float64
INPUT = types.Array(FLOAT, 1, "C", readonly=True)
OUTPUT = types.Array(FLOAT, 1, "C")

_RUN = 512  # a repeated operand is tiled to about this length, so that the inner loop is long
_BUFFER = 8192  # elements of a strided or broadcast operand that are copied at a time


def _mid_rad(a: float, b: float) -> Ends:
    """The midpoint, and a radius about it rounded up (IEEE 1788-2015, 12.12.8). NaN for the empty set."""
    largest = 1.7976931348623157e308
    middle = 0.5 * (a + b)
    middle = middle if abs(middle) <= largest else 0.5 * a + 0.5 * b
    middle = largest if middle > largest else -largest if middle < -largest else middle
    middle = 0.0 if (a == -b) & (a <= b) else middle
    below, above = add_up(middle, -a), add_up(b, -middle)
    return middle, below if below > above else above


def _width(a: float, b: float) -> Ends:
    return (add_down(b, -a), add_up(b, -a)) if a <= b else (np.nan, np.nan)


#: Each operation on the ends of one or two intervals, to be inlined in kernels.
SCALAR = {
    name: inlined(formula)
    for name, formula in (formulas(rounding, 0.0, math.inf) | {"mid_rad": _mid_rad, "width": _width}).items()
}


def _unary(operation: Any) -> Any:
    def loop(a: Any, b: Any, lo: Any, hi: Any) -> None:
        for i in range(lo.size):
            lo[i], hi[i] = operation(a[i], b[i])

    return _compiled(operation, loop, INPUT, INPUT, OUTPUT, OUTPUT)


def _binary(operation: Any) -> Any:
    def loop(a: Any, b: Any, c: Any, d: Any, lo: Any, hi: Any) -> None:
        # One operand may be shorter than the result, and then repeats. Unsigned indices need no wrapping.
        size, run = lo.size, a.size if a.size < c.size else c.size
        for start in range(0, size, run):
            i, j = uint64(start if a.size == size else 0), uint64(start if c.size == size else 0)
            k = uint64(start)
            for n in range(uint64(run if run < size - start else size - start)):
                lo[k + n], hi[k + n] = operation(a[i + n], b[i + n], c[j + n], d[j + n])

    return _compiled(operation, loop, *[INPUT] * 4, OUTPUT, OUTPUT)


def _compiled(operation: Any, function: Callable[..., Any], *arguments: Any) -> Any:
    function.__name__ = f"{operation.__name__.strip('_')}_{function.__name__}"
    return typed_kernel(*arguments)(function)


@cache
def scalar_kernel(name: str) -> Any:
    """An operation on the ends of single intervals."""
    return on_floats(SCALAR[name], name)


@cache
def array_kernel(name: str) -> Any:
    """An operation on flat arrays of ends."""
    operation = SCALAR[name]
    return (_unary if operation.__code__.co_argcount == 2 else _binary)(operation)


def unary(loop: Any, a: np.ndarray, b: np.ndarray) -> Ends:
    """Run a kernel over the ends of one array."""
    if a.size > _BUFFER and not (a.flags.c_contiguous and b.flags.c_contiguous):
        return buffered(loop, a.shape, a, b)
    ends = np.empty((2, *a.shape))  # one block, which the allocator reuses where it would unmap two
    lo, hi = ends[0], ends[1]
    loop(a.ravel(), b.ravel(), lo.ravel(), hi.ravel())
    return lo, hi


def binary(loop: Any, a: Any, b: Any, c: Any, d: Any) -> Ends:
    """Run a kernel over the ends of two operands, broadcast. One of them may be a pair of floats."""
    first, second = () if type(a) is float else a.shape, () if type(c) is float else c.shape
    shape = first if first == second or not second else second if not first else np.broadcast(a, c).shape
    size = math.prod(shape)
    if size > _BUFFER and not (_repeats(a, b, shape) and _repeats(c, d, shape)):
        return buffered(loop, shape, a, b, c, d)
    ends = np.empty((2, *shape))
    lo, hi = ends[0], ends[1]
    if size:
        a, b = (a.ravel(), b.ravel()) if first == shape else _spread(a, b, shape, size)
        c, d = (c.ravel(), d.ravel()) if second == shape else _spread(c, d, shape, size)
        loop(a, b, c, d, lo.ravel(), hi.ravel())
    return lo, hi


def _repeats(lo: Any, hi: Any, shape: tuple[int, ...]) -> bool:
    """Whether an operand, broadcast to `shape` and flattened, is its own memory over and over."""
    if type(lo) is float:
        return True
    leading = next((axis for axis, length in enumerate(lo.shape) if length != 1), lo.ndim)
    whole_rows = lo.shape[leading:] == shape[len(shape) - lo.ndim + leading :]
    return whole_rows and lo.flags.c_contiguous and hi.flags.c_contiguous


def _spread(lo: Any, hi: Any, shape: tuple[int, ...], size: int) -> Ends:
    """A broadcast operand as flat arrays: whole if the result is small, or else one run that repeats."""
    if size > _BUFFER:
        lo, hi = np.ravel(lo), np.ravel(hi)
        if lo.size >= _RUN:
            return lo, hi
        shape = (_RUN // lo.size, lo.size)
    low, high = np.empty(shape), np.empty(shape)
    low[...], high[...] = lo, hi
    return low.ravel(), high.ravel()


def buffered(loop: Any, shape: tuple[int, ...], *operands: Any) -> Ends:
    """Any strides and any broadcasting, through NumPy's iterator, whose buffers stay in the cache."""
    lo, hi = np.empty((2, *shape))
    access: Any = [["readonly", "contig"]] * len(operands) + [["writeonly", "contig"]] * 2
    flags: Any = ["external_loop", "buffered"]
    with np.nditer([*operands, lo, hi], flags, access, order="C", buffersize=_BUFFER) as it:
        for pieces in it:
            loop(*pieces)
    return lo, hi


@inlined
def _sum_down(terms: Any, first: int, count: int, step: int, sign: float) -> float:
    """A lower bound on the sum of sign·terms[first + k·step], exact if no partial sum is rounded."""
    total = error = size = 0.0
    for k in range(count):
        total, lost = two_sum(total, sign * terms[uint64(first + k * step)])
        error, size = error + lost, size + abs(lost)
    # The true sum is total + Σ lost. Summing `lost` erred by at most γ·Σ|lost|, with γ < count·2⁻⁵³/(1 −
    # count·2⁻⁵³) (Higham, 4.2), and the factor 2 below covers that denominator and the rounding of `size`.
    bound = add_down(total, add_down(error, -mul_up(size, count * 2.0**-52)))
    if abs(bound) < np.inf:
        return bound
    total = 0.0  # an infinite term or an overflow: round each step
    for k in range(count):
        term = sign * terms[uint64(first + k * step)]
        if term == np.inf:  # the end of an empty interval
            return term
        total = add_down(total, term)
    return total


@typed_kernel(INPUT, INPUT, types.int64, types.int64, OUTPUT, OUTPUT)
def _sum(a: Any, b: Any, count: int, step: int, lo: Any, hi: Any) -> None:
    for i in range(lo.size):
        first = i // step * count * step + i % step
        lo[i], hi[i] = _sum_down(a, first, count, step, 1.0), -_sum_down(b, first, count, step, -1.0)


def total(a: np.ndarray, b: np.ndarray) -> Ends:
    """Sums along the middle of three axes, as accurate as in twice the precision."""
    outer, count, step = a.shape
    lo, hi = np.empty(outer * step), np.empty(outer * step)
    _sum(a.ravel(), b.ravel(), count, step, lo, hi)
    return lo, hi
