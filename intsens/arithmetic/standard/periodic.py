"""Solving sin, cos or tan of x in c, to the last bit.

The solutions are a few branches, repeated with a period. Interval arithmetic on that description is sound
at any precision, and loose by a few units in the last place. On doubles the forward function then shaves
those off. What it can't settle is redone with guard bits.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from intsens.arithmetic import elementary
from intsens.arithmetic.arb.loops import GUARD_BITS
from intsens.arithmetic.arrays import steps
from intsens.arithmetic.interval import Interval
from intsens.arithmetic.standard.bare import EMPTY, at_precision, broadcast, pi_for, where

_MOST_STEPS = 8


@dataclass(frozen=True)
class Periodic:
    function: Callable[[Interval], Interval]
    inverse: Callable[[Interval], Interval]
    branches: Callable[[Interval, Interval], list[Interval]]  # in one period, from the inverse and π
    half_turns: int  # in one period
    attained: tuple[float, ...]  # at extremes and at 0; the value at any other double is irrational


SIN = Periodic(elementary.sin, elementary.asin, lambda angle, pi: [angle, pi - angle], 2, (-1.0, 0.0, 1.0))
COS = Periodic(elementary.cos, elementary.acos, lambda angle, _: [angle, -angle], 2, (-1.0, 1.0))
TAN = Periodic(elementary.tan, elementary.atan, lambda angle, _: [angle], 1, (0.0,))


def solve(f: Periodic, c: Interval, x: Interval) -> Interval:
    """The hull of the members of x that f maps into c."""
    c, x = broadcast(c, x)
    if x.precision != 53:
        return _with_guard_bits(f, c, x)
    shape, c = x.shape, c.ravel()
    x = _contracted(f, c, x.ravel())
    lo, open_below = _raised(f.function, f.attained, c, x)
    minus_hi, open_above = _raised(lambda t: f.function(-t), f.attained, c, -x)
    x = where(lo <= -minus_hi, Interval.unchecked(lo, -minus_hi), EMPTY)
    if (rest := open_below | open_above).any():
        x = x.replace(rest, _with_guard_bits(f, c[rest], x[rest]))
    return x.reshape(shape)


def _contracted(f: Periodic, c: Interval, x: Interval) -> Interval:
    pi = pi_for(x)
    period, hull = f.half_turns * pi, EMPTY
    for branch in f.branches(f.inverse(c), pi):
        turns = (x - branch) / period
        whole_turns = steps.ceil(turns) & steps.floor(turns)  # the hull of the integers in `turns`
        hull |= (branch + whole_turns * period) & x
    return hull


def _with_guard_bits(f: Periodic, c: Interval, x: Interval) -> Interval:
    ends = np.abs([x.lo, x.hi])
    whole_bits = math.frexp(ends.max(initial=1.0, where=np.isfinite(ends)))[1]  # spent on counting turns
    bits = x.precision + GUARD_BITS + whole_bits
    return at_precision(_contracted(f, at_precision(c, bits), at_precision(x, bits)), x.precision)


def _raised(function: Any, attained: tuple[float, ...], c: Interval, x: Interval) -> tuple[Any, Any]:
    """The lower ends, moved past each gap between doubles that has no solution, and which are unsettled."""
    lo, unsettled = x._lo.copy(), np.zeros(x.shape, bool)
    active = np.flatnonzero(np.isfinite(lo))
    for _ in range(_MOST_STEPS):
        if not active.size:
            break
        goal, last = c[active], x._hi[active]
        with np.errstate(over="ignore", under="ignore"):
            step = np.nextafter(lo[active], np.inf)
        image = function(Interval.unchecked(lo[active], np.minimum(step, last)))
        below, above = image._hi <= goal._lo, image._lo >= goal._hi
        # A bound of the image is strict unless the function attains it, so touching c is a miss as well.
        misses = below & ~(np.isin(image._hi, attained) & (image._hi == goal._lo))
        misses |= above & ~(np.isin(image._lo, attained) & (image._lo == goal._hi))
        lo[active[misses]] = step[misses]
        unsettled[active[(below | above | ~image.is_bounded) & ~misses]] = True  # a touch, or a pole
        active = active[misses & (step <= last)]
    unsettled[active] = True
    return lo, unsettled
