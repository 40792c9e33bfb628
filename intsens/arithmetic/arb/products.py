"""Matrix products on Arb endpoints, split by sign so that each end is a product of exact matrices.

For w = [a, b] ≥ 0 and x = [c, d], w·x = [a·c⁺ + b·c⁻, b·d⁺ + a·d⁻], where t⁺ = max(t, 0) and t⁻ = min(t, 0).
For w ≤ 0, it is [a·d⁺ + b·d⁻, b·c⁺ + a·c⁻]. All other terms are multiplied one by one.
"""

from typing import Any

import numpy as np

from intsens.arithmetic.arb.balls import as_matrix
from intsens.arithmetic.arb.loops import GUARD_BITS, rounded_outward
from intsens.arithmetic.arb.numbers import INFINITY, ZERO, working_precision
from intsens.arithmetic.interval import Interval

_ZERO = np.asarray(ZERO)
_TERMS_AT_ONCE = 1 << 16


class ArbFactor:
    """A matrix W, dense or with a pattern, prepared for products x @ W.T."""

    def __init__(self, values: Interval, pattern: Any, rows: int) -> None:
        self._values, self._rows = values, rows
        self._split: Any = None
        self._listed: tuple[Any, ...]
        if pattern is not None:
            self._listed = (values, *pattern)
            return
        a, b = values._lo, values._hi
        listed = ((a < ZERO) & (b > ZERO)) | ~values.is_bounded | values.is_empty
        self._listed = (values[listed], *np.nonzero(listed))
        self._thin = bool((values.is_point | listed).all())
        ends = [np.where(listed, _ZERO, end).T for end in ((a,) if self._thin else (a, b))]
        self._split = as_matrix(
            np.vstack([part(end, _ZERO) for part in (np.maximum, np.minimum) for end in ends])
        )

    def times(self, x: Interval) -> Interval:
        """x @ W.T for x of shape (count, columns)."""
        if self._split is None:
            return self._termwise(x, *self._listed)
        finite = (x.is_bounded & ~x.is_empty).all(axis=1)
        y = self._by_sign(x.replace(~finite, 0.0))
        if self._listed[0].size:
            y = y + self._termwise(x, *self._listed)
        if finite.all():
            return y
        everywhere = np.indices(self._values.shape).reshape(2, -1)
        return y.replace(~finite, self._termwise(x[~finite], self._values.ravel(), *everywhere))

    def _by_sign(self, x: Interval) -> Interval:
        c, d = x._lo, x._hi
        if self._thin:
            parts = [c, d]
        else:
            parts = [part(end, _ZERO) for end in (c, d) for part in (np.maximum, np.minimum)]
        with working_precision(x.precision + GUARD_BITS):
            balls = as_matrix(np.vstack([np.hstack(parts), np.hstack(parts[::-1])])) * self._split
        lo, hi = np.array(balls.entries(), object).reshape(2, len(x), self._rows)
        return Interval.unchecked(*rounded_outward(lo, hi, x.precision), x.precision)

    def _termwise(self, x: Interval, values: Interval, rows: np.ndarray, columns: np.ndarray) -> Interval:
        lo, hi = np.full((2, len(x), self._rows), _ZERO)
        empty, step = np.zeros(lo.shape, bool), max(1, _TERMS_AT_ONCE // max(1, len(x)))
        for start in range(0, len(values), step):
            part = slice(start, start + step)
            terms = x[:, columns[part]] * values[part]
            places: Any = (slice(None), rows[part])
            np.logical_or.at(empty, places, terms.is_empty)
            with working_precision(x.precision + GUARD_BITS):
                np.add.at(lo, places, terms._lo)
                np.add.at(hi, places, terms._hi)
        lo[empty] = INFINITY
        return Interval.unchecked(*rounded_outward(lo, hi, x.precision), x.precision)
