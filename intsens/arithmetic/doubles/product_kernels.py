"""The passes before and after BLAS in a matrix product. `products` has the proof that they follow."""

from typing import Any

import numpy as np
from numba import types, uint64

from intsens.arithmetic.doubles.loops import FLOAT, INPUT, OUTPUT, SCALAR
from intsens.arithmetic.jit import inlined, typed_kernel
from intsens.arithmetic.rounding import add_down, add_up, from_bits, mul_up, to_bits

TINY = 2.0**-1020  # no operand that BLAS might flush to zero is left uncovered: see `products`
_HUGE = 2.0**900
_INFINITY_BITS = 0x7FF << 52

_INDICES = types.Array(types.int64, 1, "C", readonly=True)
_STACK = types.Array(FLOAT, 3, "A", readonly=True)
_add, _multiply = SCALAR["add"], SCALAR["multiply"]


@inlined
def _least(bits: int, size: float) -> int:
    """Keep the encoding of the least positive size. Unlike one of floats, this reduction vectorises."""
    candidate = to_bits(size) if size > 0.0 else _INFINITY_BITS
    return candidate if candidate < bits else bits


@typed_kernel(INPUT, OUTPUT)
def absolute_values(w: Any, size: Any) -> float:
    """Write |w|, and return its least positive element."""
    least = _INFINITY_BITS
    for i in range(w.size):
        size[i] = value = abs(w[i])
        least = _least(least, value)
    return from_bits(least)


@typed_kernel(INPUT, INPUT, OUTPUT, OUTPUT, OUTPUT, OUTPUT, types.Array(types.boolean, 1, "C"))
def split_factor(lo: Any, hi: Any, mid: Any, size: Any, signed: Any, radius: Any, listed: Any) -> float:
    """Write m, |m|, sign(m)·r and r, with [lo, hi] inside m ± r and r ≤ |m|, or else list the entry.

    An unbounded or empty entry gets NaN. Returns a lower bound on the magnitudes that aren't zero.
    """
    least = _INFINITY_BITS
    for i in range(lo.size):
        a, b = lo[i], hi[i]
        near, far = (a, b) if b > -a else (-b, -a)
        finite = abs(far) < np.inf
        listed[i] = aside = finite & ((near < 0.0) | ((far < TINY) & (far > 0.0)))
        # The midpoint is rounded away from zero, so m − near covers both sides and is at most m.
        m = add_up(mul_up(0.5, near), mul_up(0.5, far))
        r = add_up(m, -near)
        r = 0.25 * TINY if (r > 0.0) & (r < 0.25 * TINY) else r
        least = _least(least, 0.5 * far if far > TINY else far)
        m, r = (0.0, 0.0) if aside else (m if finite else np.nan, r)
        size[i], radius[i] = m, r
        mid[i], signed[i] = (m, r) if b > -a else (-m, -r)
    return from_bits(least)


@inlined
def _centered(lo: float, hi: float, error: float) -> tuple[float, float, float]:
    """m and r with [lo, hi] inside m ± r, and r widened by BLAS's error. m isn't finite unless both are."""
    m = 0.5 * lo + 0.5 * hi
    below, above = add_up(m, -lo), add_up(hi, -m)
    r = below if below > above else above
    return m, r, r + error * abs(m) + (TINY if (lo != 0.0) | (hi != 0.0) else 0.0)


@typed_kernel(INPUT, INPUT, FLOAT, OUTPUT)
def split_for_thin(lo: Any, hi: Any, error: float, planes: Any) -> float:
    """Write the planes m and r′ one after the other, and return the least positive r′."""
    least, n = _INFINITY_BITS, uint64(lo.size)
    for i in range(n):
        m, _, widened = _centered(lo[i], hi[i], error)
        planes[i], planes[n + i] = m, widened
        least = _least(least, widened)
    return from_bits(least)


@typed_kernel(INPUT, INPUT, FLOAT, OUTPUT)
def split_for_thick(lo: Any, hi: Any, error: float, planes: Any) -> float:
    """Write the planes m, r′, sign(m)·min(|m|, r) and max(|m|, r), and return the least positive r′."""
    least, n = _INFINITY_BITS, uint64(lo.size)
    for i in range(n):
        m, r, widened = _centered(lo[i], hi[i], error)
        planes[i], planes[n + i] = m, widened
        planes[n + n + i] = r if m > r else -r if m < -r else m
        planes[n + n + n + i] = r if r > abs(m) else abs(m)
        least = _least(least, widened)
    return from_bits(least)


@inlined
def _straddled(a: float, b: float, c: float, d: float) -> tuple[float, float]:
    return a * d if a * d < b * c else b * c, a * c if a * c > b * d else b * d


@typed_kernel(INPUT, INPUT, _INDICES, _INDICES, INPUT, INPUT, types.int64, OUTPUT, OUTPUT)
def add_straddling(
    w_lo: Any, w_hi: Any, targets: Any, sources: Any, x_lo: Any, x_hi: Any, width: int, lo: Any, hi: Any
) -> None:
    """Add each w·(row `source` of x) to row `target`, in plain floats, for w = [a, b] with a < 0 < b."""
    entry, n = 0, uint64(width)
    while entry < w_lo.size:
        a0, b0, i, j0 = w_lo[entry], w_hi[entry], uint64(targets[entry]) * n, uint64(sources[entry]) * n
        if entry + 2 < w_lo.size and targets[entry] == targets[entry + 1] == targets[entry + 2]:
            # Three at a time, since one alone spends its time loading and storing the sums.
            a1, b1, j1 = w_lo[entry + 1], w_hi[entry + 1], uint64(sources[entry + 1]) * n
            a2, b2, j2 = w_lo[entry + 2], w_hi[entry + 2], uint64(sources[entry + 2]) * n
            for k in range(n):
                low0, high0 = _straddled(a0, b0, x_lo[j0 + k], x_hi[j0 + k])
                low1, high1 = _straddled(a1, b1, x_lo[j1 + k], x_hi[j1 + k])
                low2, high2 = _straddled(a2, b2, x_lo[j2 + k], x_hi[j2 + k])
                lo[i + k] += low0 + low1 + low2
                hi[i + k] += high0 + high1 + high2
            entry += 3
        else:
            for k in range(n):
                low0, high0 = _straddled(a0, b0, x_lo[j0 + k], x_hi[j0 + k])
                lo[i + k] += low0
                hi[i + k] += high0
            entry += 1


@typed_kernel(OUTPUT, OUTPUT, FLOAT, INPUT, INPUT)
def join(lo: Any, hi: Any, inflation: float, offset_lo: Any, offset_hi: Any) -> bool:
    """Turn centres (in `lo`) and radii (in `hi`) into ends, and add an offset that repeats.

    Where a value is NaN or near overflow, leave NaN in `lo` and return True.
    """
    failures, size, run = 0, lo.size, offset_lo.size
    for start in range(0, size, run):
        i = uint64(start)
        for k in range(uint64(run if run < size - start else size - start)):
            center, radius = lo[i + k], hi[i + k] * inflation
            a, b = _add(add_down(center, -radius), add_up(center, radius), offset_lo[k], offset_hi[k])
            good = (radius < _HUGE) & (abs(center) < np.inf)
            lo[i + k], hi[i + k] = a if good else np.nan, b
            failures += 0 if good else 1
    return failures > 0


@typed_kernel(*[_STACK] * 2, *[_INDICES] * 2, *[_STACK] * 2, *[INPUT] * 2, *[types.Array(FLOAT, 3, "A")] * 2)
def fill_directly(
    w_lo: Any,
    w_hi: Any,
    starts: Any,
    columns: Any,
    x_lo: Any,
    x_hi: Any,
    offset_lo: Any,
    offset_hi: Any,
    lo: Any,
    hi: Any,
) -> None:
    """Where `lo` is NaN, compute x @ w + offset in interval arithmetic, term by term.

    All are stacks of matrices. A sparse w is one column of entries, which `starts` and `columns` place.
    """
    sparse = starts.size > 0
    for n in range(lo.shape[0]):
        for i in range(lo.shape[1]):
            for k in range(lo.shape[2]):
                if lo[n, i, k] == lo[n, i, k]:
                    continue
                first, last, column = (starts[k], starts[k + 1], 0) if sparse else (0, x_lo.shape[2], k)
                a = b = 0.0
                for entry in range(first, last):
                    j = columns[entry] if sparse else entry
                    c, d = _multiply(
                        x_lo[n, i, j], x_hi[n, i, j], w_lo[n, entry, column], w_hi[n, entry, column]
                    )
                    a, b = _add(a, b, c, d)
                lo[n, i, k], hi[n, i, k] = _add(
                    a, b, offset_lo[k % offset_lo.size], offset_hi[k % offset_lo.size]
                )
