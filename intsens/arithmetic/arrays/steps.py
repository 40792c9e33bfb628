"""NumPy's step functions. None of them decreases, so each maps the ends to the ends, exactly."""

from collections.abc import Callable
from typing import Any

import numpy as np
from flint import arb

from intsens.arithmetic.arb.loops import each
from intsens.arithmetic.arb.numbers import working_precision
from intsens.arithmetic.environment import check_environment
from intsens.arithmetic.interval import Interval


def step_function(
    on_floats: Callable[[Any], Any], on_arb: Callable[[arb], arb]
) -> Callable[[Interval], Interval]:
    """The interval extension of a step function, from its form for each kind of endpoint."""

    def function(x: Interval) -> Interval:
        check_environment()
        if x._precision == 53:
            lo, hi = on_floats(x._lo), on_floats(x._hi)
        else:
            with working_precision(x.precision + 2):  # enough for any of these integers
                lo, hi = each(on_arb, x._lo), each(on_arb, x._hi)
        return Interval.unchecked(lo, hi, x._precision)

    return function


def _nearest_even(x: Any) -> arb:
    if not x.is_finite() or x.is_integer():
        return x
    below = x.floor()
    middle = below + 0.5
    return below if x < middle or (x == middle and (below / 2).is_integer()) else below + 1


floor = step_function(np.floor, lambda x: x.floor() if x.is_finite() else x)
ceil = step_function(np.ceil, lambda x: x.ceil() if x.is_finite() else x)
trunc = step_function(np.trunc, lambda x: (x.floor() if x > 0 else x.ceil()) if x.is_finite() else x)
rint = step_function(np.rint, _nearest_even)
_sign = step_function(np.sign, lambda x: arb((x > 0) - (x < 0)))


def sign(x: Interval) -> Interval:
    """The range of the sign. Unlike the others, it doesn't keep the infinite ends that mark the empty set."""
    result, empty = _sign(x), x._lo > x._hi
    return result if empty is False or not np.any(empty) else result.replace(empty, Interval.empty())
