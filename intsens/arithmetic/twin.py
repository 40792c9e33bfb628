"""`Twin`: what interval arithmetic gives with no rounding, with each of its two ends enclosed.

An `Interval` result bounds its exact counterpart from outside only. A width or a magnitude that must be
known from both sides, as in a ratio of widths, needs each end enclosed on its own.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np

from intsens.arithmetic.fusion.formula import fused
from intsens.arithmetic.interval import Interval
from intsens.arithmetic.matrix import Matrix

_BLOCK = 1 << 16  # terms that are multiplied elementwise at a time


@dataclass(frozen=True, eq=False)
class Twin:
    """Real intervals [a, b], where all that is known is a ∈ `lo` and b ∈ `hi`. They have one shape.

    Neither is empty. An operand that is not a Twin is one real number, which it is or encloses.
    """

    lo: Interval
    hi: Interval

    __array_ufunc__ = None  # so that an array on the left defers to the reflected operators

    @staticmethod
    def of(x: Interval, precision: int | None = None) -> Twin:
        """The bounded interval with exactly the ends of x."""
        return Twin(Interval(x.lower, precision=precision), Interval(x.upper, precision=precision))

    @staticmethod
    def point(value: Any, precision: int | None = None) -> Twin:
        """[v, v], for a number v or for an enclosure of one."""
        enclosure = Interval(value, precision=precision)
        return Twin(enclosure, enclosure)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.lo.shape

    @property
    def precision(self) -> int:
        return self.lo.precision

    @property
    def width(self) -> Interval:
        """An enclosure of b − a."""
        return (self.hi - self.lo).maximum(0.0)

    @property
    def mag(self) -> Interval:
        """An enclosure of max(|a|, |b|)."""
        return abs(self.lo).maximum(abs(self.hi))

    @property
    def outer(self) -> Interval:
        """An enclosure of [a, b]."""
        return self.lo | self.hi

    def map(self, function: Callable[[Interval], Interval]) -> Twin:
        """The image under a function that never falls in any argument: ReLU, a sum, a reshaping."""
        lo = function(self.lo)
        return Twin(lo, lo if self.hi is self.lo else function(self.hi))

    def __getitem__(self, index: Any) -> Twin:
        return self.map(lambda end: end[index])

    def broadcast_to(self, shape: tuple[int, ...]) -> Twin:
        return self.map(lambda end: end.map_ends(np.broadcast_to, shape))

    def __neg__(self) -> Twin:
        return self.map(Interval.__neg__) if self.hi is self.lo else Twin(-self.hi, -self.lo)

    def __add__(self, other: Any) -> Twin:
        other = self._operand(other)
        return Twin(self.lo + other.lo, self.hi + other.hi)

    def __sub__(self, other: Any) -> Twin:
        return self + -self._operand(other)

    def __rsub__(self, other: Any) -> Twin:
        return -self + other

    def __mul__(self, other: Any) -> Twin:
        return Twin(*_extreme_products(len(self._ends), *self._ends, *self._operand(other)._ends))

    __radd__, __rmul__ = __add__, __mul__

    @property
    def _ends(self) -> tuple[Interval, ...]:
        return (self.lo,) if self.hi is self.lo else (self.lo, self.hi)

    def _operand(self, other: Any) -> Twin:
        if isinstance(other, Twin):
            return other
        return Twin.point(other, None if isinstance(other, Interval) else self.precision)


class TwinMatrix:
    """A matrix of Twins, prepared for many products. Given `like`, it has that Matrix's sparse pattern."""

    def __init__(self, values: Twin, like: Matrix | None = None) -> None:
        self.values = values
        self._like = Matrix(values.lo) if like is None else like
        self.shape = self._like.shape

    @staticmethod
    def of(matrix: Matrix) -> TwinMatrix:
        """The matrix of real numbers that this one encloses."""
        return TwinMatrix(Twin(matrix.values, matrix.values), matrix)

    @cached_property
    def T(self) -> TwinMatrix:
        sparse = self._like.pattern is not None
        return TwinMatrix(self.values if sparse else self.values.map(lambda end: end.T), self._like.T)

    def apply(self, x: Twin, offset: Twin | Interval | None = None) -> Twin:
        """M·x + offset, for vectors x along the last axis.

        With v⁺ = max(v, 0) and v⁻ = max(−v, 0), the product [a, b]·[c, d] has the ends
            a⁺c⁺ − a⁻d⁺ − b⁺c⁻ + b⁻d⁻ + min(a⁻d⁺, b⁺c⁻),
           −a⁺d⁻ + a⁻c⁻ + b⁺d⁺ − b⁻c⁺ − min(a⁻c⁻, b⁺d⁺).
        The sums go through BLAS. The minima are zero unless both factors straddle zero, and where a = b
        what is left is a⁺c − a⁻d and a⁺d − a⁻c.
        """
        if self.values.hi is self.values.lo:
            pairs = [(x.lo, x.hi), (-x.hi, -x.lo)]
        else:
            (c_plus, c_minus), (d_plus, d_minus) = _signed_parts(x.lo), _signed_parts(x.hi)
            pairs = [(c_plus, -d_minus), (-d_plus, c_minus), (-c_minus, d_plus), (d_minus, -c_plus)]
        products = (part.apply(np.stack(pair)) for part, pair in zip(self._parts, pairs, strict=True))  # type: ignore
        ends = reduce(Interval.__add__, products)
        result = Twin(ends[0], ends[1])
        if len(pairs) == 4 and self._straddling is not None:
            result += self._minima(c_minus, d_plus)
        return result if offset is None else result + offset

    @cached_property
    def _parts(self) -> list[Matrix]:
        """a⁺ and a⁻, and then b⁺ and b⁻ unless a is b."""
        parts = [part for end in self.values._ends for part in _signed_parts(end)]
        if self._like.pattern is None:
            return [Matrix(part) for part in parts]
        return [Matrix.sparse(part, *self._like.pattern, self.shape) for part in parts]

    @cached_property
    def _straddling(self) -> tuple[Interval, Interval, np.ndarray, Matrix] | None:
        """For the entries that may straddle zero: a⁻, b⁺, their columns, and what adds them up by row."""
        places = np.nonzero((self.values.lo.lo < 0) & (self.values.hi.hi > 0))
        if not (count := len(places[0])):
            return None
        rows, columns = places if self._like.pattern is None else (p[places] for p in self._like.pattern)
        ones = Interval(np.ones(count), precision=self.values.precision)
        by_row = Matrix.sparse(ones, rows, np.arange(count), (self.shape[0], count))
        entries = self.values[places]
        return (-entries.lo).maximum(0.0), entries.hi.maximum(0.0), columns, by_row

    def _minima(self, c_minus: Interval, d_plus: Interval) -> Twin:
        assert self._straddling is not None
        a_minus, b_plus, columns, by_row = self._straddling
        shape = (*c_minus.shape[:-1], self.shape[0])
        c_minus, d_plus = c_minus.reshape(-1, self.shape[1]), d_plus.reshape(-1, self.shape[1])
        step, blocks = max(1, _BLOCK // len(columns)), []
        for start in range(0, max(1, len(c_minus)), step):
            c, d = c_minus[start : start + step, columns], d_plus[start : start + step, columns]
            low, high = (a_minus * d).minimum(b_plus * c), (a_minus * c).minimum(b_plus * d)
            blocks.append((by_row.apply(low), -by_row.apply(high)))
        return Twin(*(np.concatenate(end).reshape(shape) for end in zip(*blocks, strict=True)))  # type: ignore


def _signed_parts(x: Interval) -> tuple[Interval, Interval]:
    """Enclosures of v⁺ and v⁻ for the number v that x encloses."""
    return x.maximum(0.0), (-x).maximum(0.0)


@fused
def _extreme_products(count: int, *ends: Any) -> tuple[Any, Any]:
    """The exact ends are the least and the greatest product of one of the first ends and one of the rest."""
    products = [x * y for x in ends[:count] for y in ends[count:]]
    return reduce(np.minimum, products), reduce(np.maximum, products)
