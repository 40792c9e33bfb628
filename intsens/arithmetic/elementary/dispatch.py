"""From Intervals to the code that evaluates them: a float64 kernel where it can decide, and otherwise Arb."""

from collections.abc import Callable
from functools import lru_cache, partial
from numbers import Integral
from typing import Any

import numpy as np
from flint import arb

from intsens.arithmetic.arb.loops import each
from intsens.arithmetic.arb.numbers import float_down, float_up
from intsens.arithmetic.elementary import precise
from intsens.arithmetic.environment import check_environment
from intsens.arithmetic.formulas import Ends
from intsens.arithmetic.interval import Interval, common
from intsens.arithmetic.operators import sibling
from intsens.errors import InputError

_new = object.__new__

_PERIODIC = frozenset(["sin", "cos", "tan", "cot", "sec", "csc"])
_FAR = 2.0**31  # half the limit of the usual kernels for those; from here on the `far_` ones may run
_BATCH = 8192  # undecided elements that are copied at a time
_LARGEST_ORDER = 2**53  # a kernel takes its order as a double
_BASIC: dict[tuple[str, int], Callable[[Interval], Interval]] = {
    ("pown", -1): Interval.reciprocal,
    ("pown", 1): Interval,
    ("pown", 2): Interval.square,
    ("rootn", -1): Interval.reciprocal,
    ("rootn", 1): Interval,
    ("rootn", 2): Interval.sqrt,
}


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


def _kernel(name: str, orders: tuple[int, ...]) -> str:
    return "low_pown" if name == "pown" and 3 <= orders[0] <= 4 else name


def _fill(name: str, orders: tuple[int, ...], *arrays: np.ndarray) -> None:
    """Fill the last two flat arrays from the others, which repeat if they are shorter."""
    kernels, ends, (lo, hi) = sibling("elementary.kernels"), arrays[:-2], arrays[-2:]
    if not kernels.array_kernel(_kernel(name, orders))(ends, orders, lo, hi):
        return
    undecided = np.flatnonzero(np.isnan(lo))
    for start in range(0, undecided.size, _BATCH):
        batch = undecided[start : start + _BATCH]
        if name in _PERIODIC and (far := batch[abs(ends[0][batch]) > _FAR]).size:
            results = np.empty((2, far.size))
            kernels.array_kernel(f"far_{name}")((ends[0][far], ends[1][far]), (), *results)
            lo[far], hi[far] = results
        for i in batch[np.isnan(lo[batch])].tolist():
            lo[i], hi[i] = settled(name, orders, *(end.item(i % end.size) for end in ends))


def _one(name: str, orders: tuple[int, ...], *ends: float) -> Ends:
    kernel = f"far_{name}" if name in _PERIODIC and abs(ends[0]) > _FAR else _kernel(name, orders)
    lo, hi = sibling("elementary.kernels").scalar_kernel(kernel)(*ends, *orders)
    return (lo, hi) if lo == lo else settled(name, orders, *ends)


def evaluate(name: str, operands: tuple[Any, ...], *orders: int) -> Interval:
    """The function `name` of one or two broadcast operands, at the higher of their precisions."""
    intervals = common(*operands)
    precision, ends = intervals[0].precision, [end for x in intervals for end in (x._lo, x._hi)]
    if precision != 53:
        lo, hi = each(partial(_by_arb, name, orders, precision), *ends, outputs=2)
    elif orders and abs(orders[0]) > _LARGEST_ORDER:
        lo, hi = (end.astype(float) for end in each(partial(settled, name, orders), *ends, outputs=2))
    elif type(ends[0]) is float and type(ends[-1]) is float:
        lo, hi = _one(name, orders, *ends)
    else:
        loops = sibling("doubles.loops")
        lo, hi = (loops.unary if len(ends) == 2 else loops.binary)(partial(_fill, name, orders), *ends)
    return Interval.unchecked(lo, hi, precision)


def _named(function: Any, name: str, doc: str) -> Any:
    function.__name__ = function.__qualname__ = name
    function.__module__, function.__doc__ = __package__, doc
    return function


# The three below are `evaluate` with a short way for scalars, where Python's steps are the whole cost.


def unary(name: str, doc: str) -> Callable[[Interval], Interval]:
    one: Any = None

    def function(x: Interval) -> Interval:
        nonlocal one
        if type(x) is Interval and type(x._lo) is float:
            check_environment()
            if one is None:
                one = sibling("elementary.kernels").scalar_kernel(name)
            z = _new(Interval)
            z._lo, z._hi = one(x._lo, x._hi)
            z._precision = 53
            if z._lo == z._lo:
                return z
        return evaluate(name, (x,))

    return _named(function, name, doc)


def binary(name: str, doc: str) -> Callable[[Interval, Interval], Interval]:
    one: Any = None

    def function(x: Interval, y: Interval) -> Interval:
        nonlocal one
        if type(x) is Interval and type(y) is Interval and type(x._lo) is float and type(y._lo) is float:
            check_environment()
            if one is None:
                one = sibling("elementary.kernels").scalar_kernel(name)
            z = _new(Interval)
            z._lo, z._hi = one(x._lo, x._hi, y._lo, y._hi)
            z._precision = 53
            if z._lo == z._lo:
                return z
        return evaluate(name, (x, y))

    return _named(function, name, doc)


def ordinate_first(angle: Callable[[Interval, Interval], Interval]) -> Callable[..., Interval]:
    """atan2, whose arguments are named the other way round."""

    def function(y: Interval, x: Interval) -> Interval:
        return angle(y, x)

    return _named(function, angle.__name__, angle.__doc__ or "")


def of_order(name: str, doc: str) -> Callable[[Interval, int], Interval]:
    one: Any = None

    def function(x: Interval, k: int) -> Interval:
        nonlocal one
        if type(x) is Interval and type(x._lo) is float and type(k) is int and 0 < abs(k) <= _LARGEST_ORDER:
            check_environment()
            if one is None:
                one = sibling("elementary.kernels").scalar_kernel(name)
            z = _new(Interval)
            z._lo, z._hi = one(x._lo, x._hi, k)
            z._precision = 53
            if z._lo == z._lo:
                return z
        if not isinstance(k, Integral):
            raise InputError(f"the order of {name} must be one integer, not {k!r}")
        if name == "rootn" and k == 0:
            raise InputError("there is no 0th root")
        if (basic := _BASIC.get((name, int(k)))) is not None:
            return basic(*common(x))
        return evaluate(name, (x,), int(k))

    return _named(function, name, doc)
