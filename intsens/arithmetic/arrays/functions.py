"""Powers, and the activations that NumPy has no name for."""

from typing import Any

import numpy as np
from flint import arb

from intsens.arithmetic.arb.loops import each
from intsens.arithmetic.exact import to_exact
from intsens.arithmetic.interval import Interval, common
from intsens.arithmetic.operators import is_operand, sibling


def sigmoid(x: Any) -> Any:
    """1 / (1 + e⁻ˣ): floats for floats, and an enclosure of the range for an Interval."""
    if isinstance(x, Interval):
        return sibling("elementary").sigmoid(x)
    if hasattr(x, "sigmoid"):  # a type with arithmetic of its own
        return x.sigmoid()
    with np.errstate(over="ignore"):
        return 1.0 / (1.0 + np.exp(np.multiply(x, -1.0)))


def relu(x: Any) -> Any:
    """max(x, 0): floats for floats, and the range for an Interval."""
    return x.maximum(0.0) if isinstance(x, Interval) else np.maximum(x, 0.0)


def power(base: Any, exponent: Any) -> Interval:
    """base ** exponent. A whole number takes any base; an Interval or any other number needs base ≥ 0."""
    if type(exponent) is int:
        return base.square() if exponent == 2 else sibling("elementary").pown(base, exponent)
    if not (is_operand(base) and is_operand(exponent)):
        return NotImplemented
    x, y = common(base, exponent)
    if isinstance(exponent, Interval | arb):
        return sibling("elementary").pow(x, y)
    numeric = isinstance(exponent, np.ndarray) and exponent.dtype.kind in "iuf"
    exact = exponent if numeric else each(to_exact, np.array(exponent, object))
    whole = np.asarray(exact % 1 == 0)
    if not whole.any():
        return sibling("elementary").pow(x, y)
    if not y.shape:
        return power(x, int(exact.item()))
    result = x * y if whole.all() else sibling("elementary").pow(x, y)  # either has the result's shape
    x = x.map_ends(np.broadcast_to, result.shape)
    for k in np.unique(exact[whole]):
        chosen = np.broadcast_to(exact == k, result.shape)
        result = result.replace(chosen, power(x[chosen], int(k)))
    return result
