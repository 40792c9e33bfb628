"""Decorations (11.2), and the rules that give an operation's local decoration (11.6).

A rule takes the bare result and then the bare operands, and says what holds of the point function on that
box. Boundedness and emptiness are left to `strongest`. A rule may understate, and never overstates.
"""

import reprlib
from collections.abc import Callable
from enum import IntEnum
from math import inf
from typing import Any

import numpy as np

from intsens.arithmetic import elementary
from intsens.arithmetic.arb.loops import each
from intsens.arithmetic.interval import Interval
from intsens.arithmetic.standard.bare import has_zero, straddles_zero
from intsens.errors import InputError


class Decoration(IntEnum):
    """What is known of the function that gave an interval. More is greater; the values are those of 14.4."""

    ILL = 0  #: not an interval (NaI)
    TRV = 4  #: nothing
    DEF = 8  #: it is defined on the whole box
    DAC = 12  #: and its restriction to the box is continuous
    COM = 16  #: and it is continuous at each point of the box, and box and result are bounded


Rule = Callable[..., Any]
ILL, TRV, DEF, DAC, COM = map(np.uint8, Decoration)
NAMES = {int(decoration): decoration.name.lower() for decoration in Decoration}
CODES = {name: code for code, name in NAMES.items()}


def codes(decorations: Any) -> np.ndarray:
    """Decorations, or their names, as an array of bytes."""

    def code(decoration: Any) -> int:
        known = CODES.get(decoration.lower()) if isinstance(decoration, str) else decoration
        if not isinstance(known, int) or known not in NAMES:
            raise InputError(f"{reprlib.repr(decoration)} is not a decoration; use one of {', '.join(CODES)}")
        return known

    array = np.asarray(decorations)
    valid = array.dtype.kind in "iu" and np.isin(array, list(NAMES)).all()
    return (array if valid else each(code, array)).astype(np.uint8)


def strongest(x: Interval) -> Any:
    """The most that each interval can carry, which is what newDec gives it (11.5.1)."""
    return np.where(x.is_empty, TRV, np.where(x.is_bounded, COM, DAC))


def _continuous_if(in_domain: Any) -> Any:
    return np.where(in_domain, COM, TRV)


def continuous(*_: Any) -> Any:
    """Defined and continuous everywhere."""
    return COM


def trivial(*_: Any) -> Any:
    """The operation is not the extension of a point function (11.7.1)."""
    return TRV


def on_closed(lo: float, hi: float = inf) -> Rule:
    """Continuous on its domain [lo, hi]."""
    return lambda _, x: _continuous_if(np.greater_equal(x._lo, lo) & np.less_equal(x._hi, hi))


def above(lo: float) -> Rule:
    """Continuous on its domain (lo, ∞)."""
    return lambda _, x: _continuous_if(np.greater(x._lo, lo))


def off_zero(_: Interval, x: Interval) -> Any:
    return _continuous_if(~has_zero(x))


def quotient(result: Interval, _: Interval, divisor: Interval) -> Any:
    return off_zero(result, divisor)


def inside_unit(_: Interval, x: Interval) -> Any:
    return _continuous_if(np.greater(x._lo, -1.0) & np.less(x._hi, 1.0))


def outside_unit(_: Interval, x: Interval) -> Any:
    return _continuous_if(np.greater(x._lo, 1.0) | np.less(x._hi, -1.0))


def off_poles(result: Interval, _: Interval) -> Any:
    """For tan and sec. A pole in x makes the result unbounded."""
    return _continuous_if(result.is_bounded)


def off_zeros_of_sine(_: Interval, x: Interval) -> Any:
    """For cot and csc, which overflow beside 0. Other multiples of π are never ends, so sin changes sign."""
    return _continuous_if(~has_zero(x) & ~straddles_zero(elementary.sin(x)))


def whole_power(_: Interval, x: Interval, k: int) -> Any:
    return _continuous_if(~has_zero(x) | (k >= 0))


def root(result: Interval, x: Interval, k: int) -> Any:
    return np.minimum(whole_power(result, x, k), _continuous_if(np.greater_equal(x._lo, 0.0) | (k % 2 == 1)))


def power(_: Interval, x: Interval, y: Interval) -> Any:
    return _continuous_if(np.greater(x._lo, 0.0) | (np.equal(x._lo, 0.0) & np.greater(y._lo, 0.0)))


def angle(_: Interval, y: Interval, x: Interval) -> Any:
    """atan2 is undefined at the origin, and jumps as y rises to the negative x axis."""
    on_cut = np.where(np.less(y._lo, 0.0), DEF, DAC)
    return np.where(has_zero(y), np.where(has_zero(x), TRV, np.where(np.less(x._lo, 0.0), on_cut, COM)), COM)


def stepwise(touches_jump: Callable[[Interval, Interval], Any]) -> Rule:
    """For a step function. `touches_jump(value, x)` is asked where it has one value on all of x."""
    return lambda value, x: np.where(value.is_point, np.where(touches_jump(value, x), DAC, COM), DEF)
