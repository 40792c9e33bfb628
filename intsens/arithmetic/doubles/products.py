"""Matrix products on float64 endpoints, through BLAS, with an error bound known in advance.

Write an entry of the prepared factor as M ± R, and one of the other as m ± r. If R ≤ |M|, their product is
exactly (M·m + sign(M)·R·ρ) ± (|M|·r + R·max(|m|, r)), with ρ = sign(m)·min(|m|, r). Summed over a row, that
is four float products, or two if R = 0. Entries that straddle zero are listed apart for a min/max kernel,
whose sums never cancel. So every entry of the result gets its exact range, up to rounding:

- Let γ = product_error(terms + 4); the 4 is for adding the partial results. The centre errs by at most
  γ·Σ(|M·m| + R·|ρ|). The first part goes into the radius by using r′ = r + γ·|m| + TINY for r. The second
  is at most γ times the radius.
- The radius is a sum of terms that aren't negative, so it is at most a factor 1 − γ too small. The listed
  sums err by at most 2γ times their radius. The factor 1 + 4γ covers either with the second part above,
  and with the five roundings of r′ and of the factor itself, since γ ≥ 5·2⁻⁵².
- An operation that underflows errs by at most 2⁻¹⁰²², even in a thread that flushes to zero. If every term
  that isn't zero adds at least 2⁻⁹⁰⁰ to the radius, the factor covers that too, and zero stays zero.
  Otherwise it is added. No M or R is subnormal, and TINY covers any other operand that is read as zero.
- An entry that meets NaN, an infinity or a radius near overflow is computed again, term by term.
"""

import math
import threading
from functools import cached_property
from typing import Any

import numpy as np

from intsens.arithmetic.doubles import product_kernels as kernels
from intsens.arithmetic.doubles.product_kernels import TINY
from intsens.arithmetic.environment import check_environment
from intsens.arithmetic.interval import Interval
from intsens.arithmetic.matrix import product_error
from intsens.arithmetic.threads import in_parallel

_NO_OFFSET = np.zeros(512)
_NO_INDICES = np.zeros(0, np.int64)
_KEPT_SCRATCH = 1 << 21  # doubles, for each thread
_TERMS_IN_TASK = 1 << 21
_thread = threading.local()


def _scratch(shape: tuple[int, ...]) -> np.ndarray:
    """Working space that the next call reuses, since page faults on fresh memory can cost as much as BLAS."""
    size = math.prod(shape)
    if not 1 << 13 < size <= _KEPT_SCRATCH:
        return np.empty(shape)
    if len(getattr(_thread, "space", ())) < size:
        _thread.space = np.empty(size)
    return _thread.space[:size].reshape(shape)


class DenseFactor:
    """A matrix W prepared for W @ x, or for x @ W. Both have two axes, or are stacks of one length."""

    _starts = _columns = _NO_INDICES

    def __init__(self, values: Interval, *, on_left: bool) -> None:
        self._values, self._on_left = values, on_left
        self._terms, self._outputs = values.shape[:-3:-1] if on_left else values.shape[-2:]

    def times(self, x: Interval, offset: Interval | None = None, *, direct: bool = False) -> Interval:
        """The product, plus an offset along its last axis. `direct` rounds each step and uses no BLAS."""
        check_environment()
        a, b = x._lo, x._hi
        shape = (
            (*a.shape[:-2], self._outputs, a.shape[-1]) if self._on_left else (*a.shape[:-1], self._outputs)
        )
        ends = np.empty((2, *shape))
        lo, hi = ends[0], ends[1]
        shift = (_NO_OFFSET, _NO_OFFSET) if offset is None else (offset._lo.ravel(), offset._hi.ravel())
        if direct:
            lo.fill(np.nan)
        if direct or self._through_blas(a, b, lo, hi, shift):
            arrays = [*self._entries, a, b, lo, hi]
            if self._on_left:
                arrays = [array.mT for array in arrays]
            if a.ndim == 2:
                arrays = [array[None] for array in arrays]
            kernels.fill_directly(*arrays[:2], self._starts, self._columns, *arrays[2:4], *shift, *arrays[4:])
        return Interval.unchecked(lo, hi)

    @np.errstate(all="ignore")
    def _through_blas(self, a: np.ndarray, b: np.ndarray, center: Any, radius: Any, shift: Any) -> bool:
        """Write the ends over `center` and `radius`, and say whether some are still to be computed."""
        factors, least, listed = self._prepared
        error, thin = product_error(self._terms + 4), len(factors) == 2
        planes = _scratch((len(factors), *a.shape))
        split = kernels.split_for_thin if thin else kernels.split_for_thick
        least *= split(a.ravel(), b.ravel(), error, planes.ravel())
        if listed and len(listed[0]) == self._values.size:  # then the factors are all zeros
            center[...] = radius[...] = 0.0
        else:
            self._multiply(factors[0], planes[0], center)
            self._multiply(factors[1], planes[1], radius)
            if not thin:
                spare = np.empty(center.shape)
                center += self._multiply(factors[2], planes[2], spare)
                radius += self._multiply(factors[3], planes[3], spare)
        if listed:
            lo, hi = self._straddling(a, b, *listed)
            center += 0.5 * (lo + hi)
            radius += 0.5 * (hi - lo)
        if least < 2.0**-900:
            axis = -2 if self._on_left else -1
            live = planes[1].any(axis, keepdims=True) & self._nonzero_outputs
            radius += live * ((self._terms + 4) * 4 * TINY)  # each term meets under 16 operations
        return kernels.join(center.ravel(), radius.ravel(), 1 + 4 * error, *shift)

    @cached_property
    def _prepared(self) -> tuple[list[Any], float, tuple[np.ndarray, ...]]:
        """The float factors, a lower bound on their sizes that aren't zero, and the listed entries."""
        lo, hi = self._values._lo, self._values._hi
        thin = lo is hi or np.array_equal(lo, hi)
        lo = np.ascontiguousarray(lo)
        if thin:
            size = np.empty(lo.shape)
            if (least := kernels.absolute_values(lo.ravel(), size.ravel())) >= TINY:
                return [self._arranged(lo), self._arranged(size)], least, ()
        planes, listed = np.empty((4, *lo.shape)), np.empty(lo.shape, bool)
        least = kernels.split_factor(lo.ravel(), hi.ravel(), *planes.reshape(4, -1), listed.ravel())
        factors = [self._arranged(plane) for plane in planes]
        if not listed.any():
            return factors, least, ()
        lo, hi, listed = map(self._by_output, (lo, hi, listed))
        ends = np.minimum(lo[listed], -TINY), np.maximum(hi[listed], TINY)  # tiny entries straddle too
        return factors, least, (*ends, *self._places(listed))

    def _straddling(self, a: np.ndarray, b: np.ndarray, *listed: np.ndarray) -> np.ndarray:
        if not self._on_left:
            a, b = a.mT, b.mT
        ends = np.zeros((2, *a.shape[:-2], self._outputs, a.shape[-1]))
        operands, targets = (a.ravel(), b.ravel(), a.shape[-1], ends[0].ravel(), ends[1].ravel()), listed[2]

        def add(outputs: slice) -> None:
            check_environment()
            first, last = np.searchsorted(targets, (outputs.start, outputs.stop))
            kernels.add_straddling(*(each[first:last] for each in listed), *operands)

        count = int(targets[-1]) + 1  # they ascend, and no two threads share one
        in_parallel(add, count, max(1, count * _TERMS_IN_TASK // (len(targets) * a.shape[-1] + 1)))
        return ends if self._on_left else ends.mT

    # How the entries are laid out

    @property
    def _entries(self) -> tuple[np.ndarray, np.ndarray]:
        return self._values._lo, self._values._hi

    @cached_property
    def _nonzero_outputs(self) -> np.ndarray:
        return ((self._values._lo != 0) | (self._values._hi != 0)).any(
            -1 if self._on_left else -2, keepdims=True
        )

    def _arranged(self, plane: np.ndarray) -> Any:
        return plane

    def _by_output(self, entries: np.ndarray) -> np.ndarray:
        return entries if self._on_left else entries.mT

    def _multiply(self, factor: Any, plane: np.ndarray, out: np.ndarray) -> np.ndarray:
        return np.matmul(factor, plane, out) if self._on_left else np.matmul(plane, factor, out)

    def _places(self, listed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each listed entry, its output and its term, counted through the whole stack."""
        height, width = listed.shape[-2:]
        counts = np.count_nonzero(listed, axis=-1).ravel()
        rows, columns = np.arange(len(counts)), np.flatnonzero(listed)
        columns -= np.repeat((rows - rows // height) * width, counts)
        return np.repeat(rows, counts), columns


class SparseFactor(DenseFactor):
    """A sparse matrix W prepared for x @ W.T. SciPy's loops stand in for BLAS."""

    def __init__(self, values: Interval, pattern: Any, shape: tuple[int, int]) -> None:
        order = np.lexsort(pattern[::-1])
        self._values, self._rows, self._columns = values[order], pattern[0][order], pattern[1][order]
        counts = np.bincount(self._rows, minlength=shape[0])
        self._starts = np.concatenate([[0], np.cumsum(counts)])
        self._shape, self._on_left = shape, False
        self._terms, self._outputs = int(counts.max(initial=0)), shape[0]

    @property
    def _entries(self) -> tuple[np.ndarray, np.ndarray]:
        return self._values._lo[:, None], self._values._hi[:, None]

    @cached_property
    def _nonzero_outputs(self) -> np.ndarray:
        return np.bincount(self._rows[self._values != 0.0], minlength=self._outputs) > 0

    def _arranged(self, plane: np.ndarray) -> Any:
        from scipy.sparse import csr_array

        return csr_array((plane, self._columns, self._starts), shape=self._shape)

    def _by_output(self, entries: np.ndarray) -> np.ndarray:
        return entries

    def _multiply(self, factor: Any, plane: np.ndarray, out: np.ndarray) -> np.ndarray:
        out[...] = (factor @ plane.T).T
        return out

    def _places(self, listed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._rows[listed], self._columns[listed]
