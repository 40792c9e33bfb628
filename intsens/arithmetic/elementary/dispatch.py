"""From Intervals to the code that evaluates them: a float64 kernel where it can decide, and otherwise Arb."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np
from flint import arb

from intsens.arithmetic.arb_loops import each
from intsens.arithmetic.elementary import precise
from intsens.arithmetic.environment import check_environment
from intsens.arithmetic.interval import Interval, common, sibling
from intsens.arithmetic.multiprecision import float_down, float_up

Ends = tuple[Any, Any]
_new = object.__new__


def _by_arb(name: str, orders: tuple[int, ...], precision: int, *ends: arb) -> Ends:
    """One result. `ends` alternates the operands' lower and upper ends."""
    if ends[0] > ends[1] or ends[-2] > ends[-1]:
        return precise.EMPTY
    return getattr(precise, name)(*ends, *orders, precision)


@lru_cache(maxsize=1024)  # an array often repeats its one hard input
def settled(name: str, orders: tuple[int, ...], *ends: float) -> Ends:
    """One float64 result from Arb. Rounding outward to 53 bits first does not change the doubles."""
    lo, hi = _by_arb(name, orders, 53, *map(arb, ends))
    return float_down(lo), float_up(hi)


def _fill(name: str, orders: tuple[int, ...], *arrays: np.ndarray) -> None:
    """Fill the last two flat arrays from the others, which repeat if they are shorter."""
    ends, (lo, hi) = arrays[:-2], arrays[-2:]
    if sibling("elementary.kernels").array_kernel(name)(ends, orders, lo, hi):
        for i in np.flatnonzero(np.isnan(lo)).tolist():
            lo[i], hi[i] = settled(name, orders, *(end.item(i % end.size) for end in ends))


def evaluate(name: str, operands: tuple[Any, ...], *orders: int) -> Interval:
    """The function `name` of one or two broadcast operands, at the higher of their precisions."""
    intervals = common(*operands)
    precision, ends = intervals[0].precision, [end for x in intervals for end in (x._lo, x._hi)]
    if precision != 53:
        lo, hi = each(partial(_by_arb, name, orders, precision), *ends, outputs=2)
    elif any(abs(k) > 2**53 for k in orders):  # a kernel takes its order as a double
        lo, hi = (end.astype(float) for end in each(partial(settled, name, orders), *ends, outputs=2))
    elif type(ends[0]) is float and type(ends[-1]) is float:
        lo, hi = sibling("elementary.kernels").scalar_kernel(name)(*ends, *orders)
        if lo != lo:
            lo, hi = settled(name, orders, *ends)
    else:
        loops = sibling("float_loops")
        lo, hi = (loops.unary if len(ends) == 2 else loops.binary)(partial(_fill, name, orders), *ends)
    return Interval.unchecked(lo, hi, precision)


def _named(function: Any, name: str, doc: str) -> Any:
    function.__name__ = function.__qualname__ = name
    function.__module__, function.__doc__ = __package__, doc
    return function


# The two below are `evaluate` with a short way for scalars, where Python's steps are the whole cost.


def unary(name: str, doc: str) -> Callable[[Interval], Interval]:
    one: Any = None

    def function(x: Interval) -> Interval:
        nonlocal one
        if type(x) is Interval and type(x._lo) is float:
            if one is None:
                one = sibling("elementary.kernels").scalar_kernel(name)
            check_environment()
            z = _new(Interval)
            z._lo, z._hi = one(x._lo, x._hi)
            z._precision = 53
            if z._lo == z._lo:
                return z
        return evaluate(name, (x,))

    return _named(function, name, doc)


def binary(name: str, doc: str) -> Callable[[Interval, Interval], Interval]:
    one: Any = None

    def function(x: Interval, y: Interval, /) -> Interval:
        nonlocal one
        if type(x) is Interval and type(y) is Interval and type(x._lo) is float and type(y._lo) is float:
            if one is None:
                one = sibling("elementary.kernels").scalar_kernel(name)
            check_environment()
            z = _new(Interval)
            z._lo, z._hi = one(x._lo, x._hi, y._lo, y._hi)
            z._precision = 53
            if z._lo == z._lo:
                return z
        return evaluate(name, (x, y))

    return _named(function, name, doc)
