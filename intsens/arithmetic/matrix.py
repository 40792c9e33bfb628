"""`Matrix`: a constant interval matrix, prepared once for many products."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from intsens.arithmetic.interval import Interval, common
from intsens.arithmetic.operators import sibling
from intsens.errors import InputError, LimitError

_DIRECT_TERMS = 512  # a product with no more terms than this is as quick with each step rounded


def product_error(terms: int) -> float:
    """γ such that a float sum of `terms` products errs by at most γ·Σ|xᵢyᵢ|, barring underflow and overflow.

    Each term meets at most n = `terms` roundings, in whatever order and with or without fma, which gives
    γ = nu/(1 − nu) (Higham, Accuracy and Stability of Numerical Algorithms, 3.1). With u = 2⁻⁵² that holds
    in every rounding direction, which matters because a BLAS thread has a mode of its own.
    """
    if terms > 2**31:
        raise LimitError("a sum may have at most 2^31 terms")
    return terms * 2.0**-52 * (1 + 2.0**-20)  # exact, and 1/(1 − nu) ≤ 1 + 2⁻²⁰


class Matrix:
    """A dense or sparse matrix of intervals, of shape (rows, columns)."""

    def __init__(self, values: Interval) -> None:
        self.values = values if isinstance(values, Interval) else Interval(values)
        if self.values.ndim != 2:
            raise InputError(f"a matrix has two axes, not the shape {self.values.shape}")
        self.shape = self.values.shape
        self.pattern: tuple[np.ndarray, np.ndarray] | None = None
        self._engines: dict[int, Any] = {}

    @staticmethod
    def sparse(values: Interval, rows: Any, columns: Any, shape: tuple[int, ...]) -> Matrix:
        """The matrix with values[k] at (rows[k], columns[k]), and zeros elsewhere."""
        values = values if isinstance(values, Interval) else Interval(values)
        if np.any(np.mod(rows, 1)) or np.any(np.mod(columns, 1)):
            raise InputError("the rows and columns of a sparse matrix must be whole numbers")
        rows, columns = np.array(rows, dtype=np.int64), np.array(columns, dtype=np.int64)
        if not (values.ndim == 1 and values.shape == rows.shape == columns.shape):
            raise InputError("a sparse matrix needs one row and one column for each value")
        if np.any((rows < 0) | (rows >= shape[0]) | (columns < 0) | (columns >= shape[1])):
            raise InputError(f"a sparse matrix has an entry outside its shape {shape}")
        if not np.diff(np.sort(rows * shape[1] + columns)).all():
            raise InputError("a sparse matrix has two entries at one position")
        return _restored(values, (int(shape[0]), int(shape[1])), (rows, columns))

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self.values, self.shape, self.pattern)

    def __repr__(self) -> str:
        return f"<{'sparse ' * bool(self.pattern)}Matrix {self.shape}, precision {self.precision}>"

    @property
    def precision(self) -> int:
        return self.values.precision

    @cached_property
    def T(self) -> Matrix:
        if self.pattern is None:
            return Matrix(self.values.T)
        return _restored(self.values, self.shape[::-1], self.pattern[::-1])

    @cached_property
    def terms(self) -> int:
        """The most products in one sum of `apply`."""
        return self.shape[1] if self.pattern is None else int(np.bincount(self.pattern[0]).max(initial=0))

    @cached_property
    def mid(self) -> Any:
        """Doubles at the middle of each entry: an ndarray, or a csr_array if sparse."""
        if self.pattern is None:
            return self.values.mid
        from scipy.sparse import csr_array

        return csr_array((self.values.mid, self.pattern), shape=self.shape)

    @cached_property
    def abs_mid(self) -> Any:
        return abs(self.mid)

    def apply(self, x: Interval, offset: Interval | None = None) -> Interval:
        """The range of each entry of M·x + offset, up to rounding, for vectors x along the last axis."""
        precision = self.values._precision
        matched = type(x) is Interval and x._precision == precision
        if not (
            matched and (offset is None or (type(offset) is Interval and offset._precision == precision))
        ):
            _, x, shift = common(self.values[:0], x, 0.0 if offset is None else offset)
            offset, precision = None if offset is None else shift, x._precision
        (rows, columns), shape = self.shape, x.shape
        if shape[-1:] != (columns,) or (offset is not None and offset.shape != (rows,)):
            added = "" if offset is None else f" and add the shape {offset.shape}"
            raise InputError(f"a {rows} × {columns} matrix can't multiply the shape {shape}{added}")
        engine = self._engines.get(precision) or self._prepare(precision)
        count = math.prod(shape[:-1])
        x = x if len(shape) == 2 else x.reshape(count, columns)
        if precision == 53:
            y = engine.times(x, offset, direct=count * self.values._lo.size <= _DIRECT_TERMS)
        else:
            y = engine.times(x) if offset is None else engine.times(x) + offset
        return y if len(shape) == 2 else y.reshape(*shape[:-1], rows)

    def _prepare(self, precision: int) -> Any:
        if precision != 53:
            values = Interval(self.values, precision=precision)
            engine = sibling("arb.products").ArbFactor(values, self.pattern, self.shape[0])
        elif self.pattern is None:
            engine = sibling("doubles.products").DenseFactor(self.values.T, on_left=False)
        else:
            engine = sibling("doubles.products").SparseFactor(self.values, self.pattern, self.shape)
        self._engines[precision] = engine
        return engine


def _restored(values: Interval, shape: tuple[int, ...], pattern: Any) -> Matrix:
    matrix = object.__new__(Matrix)
    matrix.values, matrix.shape, matrix.pattern, matrix._engines = values, shape, pattern, {}
    return matrix
