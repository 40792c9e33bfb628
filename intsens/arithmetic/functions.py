"""Powers, and the activations that NumPy has no name for."""

from typing import Any

import numpy as np

from intsens.arithmetic.interval import Interval, common
from intsens.arithmetic.operators import OPERANDS, sibling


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
    if not all(isinstance(operand, (Interval, *OPERANDS)) for operand in (base, exponent)):
        return NotImplemented
    x, y = common(base, exponent)
    whole = False if isinstance(exponent, Interval) else (y.lo == y.hi) & (y.lo == np.floor(y.lo))
    if not np.any(whole):
        return sibling("elementary").pow(x, y)
    if not y.shape:
        return power(x, int(y.lo))
    result = x * y if np.all(whole) else sibling("elementary").pow(x, y)  # either has the result's shape
    x, exponents = x.map_ends(np.broadcast_to, result.shape), np.where(whole, y.lo, np.nan)
    for k in np.unique(y.lo[whole]):
        chosen = np.broadcast_to(exponents == k, result.shape)
        result = result.replace(chosen, power(x[chosen], int(k)))
    return result
