"""From Intervals to the code that evaluates them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import arb

from intsens.arithmetic.elementary import precise
from intsens.arithmetic.interval import Interval
from intsens.arithmetic.multiprecision import float_down, float_up


def _settle(name: str, ends: Sequence[Any], constants: Sequence[int], precision: int) -> precise.Bounds:
    """One result from Arb. `ends` alternates the operands' lower and upper ends."""
    if any(lo > hi for lo, hi in zip(ends[::2], ends[1::2], strict=True)):
        return precise.EMPTY
    return getattr(precise, name)(*map(arb, ends), *constants, precision)


def evaluate(name: str, operands: Sequence[Any], *constants: int) -> Interval:
    """The function `name` of broadcast operands, at the highest of their precisions."""
    intervals = [x if isinstance(x, Interval) else Interval(x) for x in operands]
    precision = max(x.precision for x in intervals)
    ends = np.broadcast_arrays(*(end for x in intervals for end in (x._lo, x._hi)))
    lo, hi = (np.empty(ends[0].shape, object if precision > 53 else float) for _ in range(2))
    for index in np.ndindex(lo.shape):
        a, b = _settle(name, [end[index] for end in ends], constants, precision)
        lo[index], hi[index] = (a, b) if precision > 53 else (float_down(a), float_up(b))
    if precision == 53 and not lo.ndim:
        return Interval.unchecked(float(lo), float(hi))
    return Interval.unchecked(lo, hi, precision)


def unary(name: str, doc: str) -> Any:
    def function(x: Interval) -> Interval:
        return evaluate(name, (x,))

    function.__name__ = function.__qualname__ = name
    function.__module__, function.__doc__ = __package__, doc
    return function
