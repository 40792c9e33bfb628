"""The basic operations and sums on object arrays of Arb endpoints."""

from collections.abc import Callable
from typing import Any

import numpy as np
from flint import arb

from intsens.arithmetic.arb import rounding
from intsens.arithmetic.arb.numbers import INFINITY, MINUS_INFINITY, ZERO, working_precision
from intsens.arithmetic.formulas import Ends, formulas

GUARD_BITS = 64  # carried through a long sum, so that it is rounded about once

_FORMULAS = formulas(rounding, ZERO, INFINITY)


def each(function: Callable[..., Any], *arrays: Any, outputs: int = 1) -> Any:
    """Map a Python function over broadcast arrays, giving object arrays even for shape ()."""
    with np.errstate(all="ignore"):  # NumPy would blame itself for flags that the function raised
        result = np.frompyfunc(function, len(arrays), outputs)(*arrays)
    return np.asarray(result, object) if outputs == 1 else tuple(np.asarray(r, object) for r in result)


def apply(name: str, precision: int, *ends: np.ndarray) -> Ends:
    """One of the `formulas`, elementwise."""
    with working_precision(2 * precision + 8):
        lo, hi = each(_FORMULAS[name], *ends, outputs=2)
    with working_precision(precision):  # two roundings in one direction make one; ±∞ stay as they are
        return each(arb.lower, lo), each(arb.upper, hi)


def rounded_outward(lo: Any, hi: Any, precision: int) -> Ends:
    """The lower ends of the balls `lo` and the upper ends of the balls `hi`, at this precision."""

    def ends(low: arb, high: arb) -> Ends:
        if low == INFINITY or high == MINUS_INFINITY:  # a term was empty
            return INFINITY, MINUS_INFINITY
        return (
            low.lower() if low.is_finite() else MINUS_INFINITY,
            high.upper() if high.is_finite() else INFINITY,
        )

    with working_precision(precision):
        return each(ends, lo, hi, outputs=2)


def total(lo: np.ndarray, hi: np.ndarray, precision: int) -> Ends:
    """Sums along the middle of three axes."""
    with working_precision(precision + GUARD_BITS):
        low, high = (np.add.reduce(end, axis=1, initial=ZERO) for end in (lo, hi))
    low[(lo > hi).any(axis=1)] = INFINITY
    return rounded_outward(low, high, precision)
