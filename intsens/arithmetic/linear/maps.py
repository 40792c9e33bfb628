"""The two kinds of step that a linear bound passes through."""

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np

from intsens.arithmetic.fusion.formula import fused, point
from intsens.arithmetic.interval import Interval
from intsens.arithmetic.matrix import Matrix, product_error

# Far above the 2⁻¹⁰⁷⁵ that a product can lose to underflow, and far from the slow subnormal range.
UNDERFLOW = 2.0**-600


class Planes(NamedTuple):
    """Σ below[s]·z[s] + floor ≤ value ≤ Σ above[s]·z[s] + ceiling, elementwise, for sources z[s]."""

    below: tuple[Any, ...]
    above: tuple[Any, ...]
    floor: Any
    ceiling: Any


@dataclass(frozen=True, eq=False)
class AffineMap:
    """z ↦ matrix·z + offset, where both may be uncertain."""

    matrix: Matrix
    offset: Interval | None = None

    def __call__(self, z: Any) -> Any:
        """An enclosure for an Interval, and an estimate for floats."""
        if isinstance(z, Interval):
            return self.matrix.apply(z, self.offset)
        return float_product(z, self.matrix.mid.T) + self._float_offset

    @cached_property
    def _float_offset(self) -> Any:
        return 0.0 if self.offset is None else self.offset.mid

    def like(self, entries: Any) -> Matrix:
        """A matrix of this shape, pattern and precision, with other entries."""
        values, pattern = Interval(entries, precision=self.matrix.precision), self.matrix.pattern
        return Matrix(values) if pattern is None else Matrix.sparse(values, *pattern, self.matrix.shape)

    @cached_property
    def middle(self) -> Matrix:
        """The doubles that coefficients are multiplied by."""
        return self.like(self.matrix.values.mid)

    @cached_property
    def signed_rows(self) -> np.ndarray:
        """The rows of a dense `middle`, and then their negatives."""
        return np.concatenate([self.middle.mid, -self.middle.mid])

    @cached_property
    def defect(self) -> Matrix:
        """A bound, entry by entry, on what is missed by a product with `middle` in place of the matrix.

        A float sum of k products is off by at most γₖ·Σ|products| plus k underflows. Twice γ serves
        `Envelope`, whose two coefficient arrays together are at most the width of its range.
        """
        values = self.matrix.values
        defect = abs(values - values.mid)
        if self.matrix.precision == 53:
            terms = max(self.matrix.terms, self.matrix.T.terms)
            defect = defect + Interval(np.abs(values.mid)) * (2 * product_error(terms)) + UNDERFLOW
        return self.like(defect.upper)

    def charge(self, z: Interval) -> Interval:
        """offset ± defect·|z|: what a linear bound adds to its constant when it passes through."""
        return self.defect.apply(_symmetric(z), self.offset)


@fused
def _symmetric(z: Any) -> Any:
    """±|z|. Past 2³⁰⁰ it is the whole line, so `UNDERFLOW` outweighs any lost product times z."""
    return np.where(abs(z).hi <= 2.0**300, z | -z, Interval.entire())


def within(size: Any, like: Any) -> Any:
    """[−size, size] as the same kind as `like`, for floats that may be infinite."""
    finite = point(np.nan_to_num(size), like)
    return np.where(size < np.inf, finite | -finite, Interval.entire())


@fused
def widened(x: Any, size: Any) -> Any:
    return x + within(size, x)


def float_product(x: np.ndarray, matrix: Any, out: np.ndarray | None = None) -> np.ndarray:
    """x @ matrix in floats, for any leading shape and a dense or sparse matrix. `out` must be contiguous."""
    out = np.empty((*x.shape[:-1], matrix.shape[1])) if out is None else out
    count = prod(x.shape[:-1])
    rows, target = x.reshape(count, matrix.shape[0]), out.reshape(count, matrix.shape[1])
    if isinstance(matrix, np.ndarray):
        np.matmul(rows, matrix, out=target)
    else:
        target[...] = rows @ matrix
    return out
