"""The reverse functions (10.5.4) and two-output division (10.5.5).

Each gives an interval that holds every member of x that the forward function can map into c. x defaults
to the whole line.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from intsens.arithmetic import elementary
from intsens.arithmetic.interval import Interval, common
from intsens.arithmetic.standard import angles, periodic
from intsens.arithmetic.standard.bare import (
    EMPTY,
    ENTIRE,
    NONNEGATIVE,
    NONPOSITIVE,
    has_zero,
    straddles_zero,
    where,
)
from intsens.arithmetic.standard.boolean import disjoint
from intsens.arithmetic.standard.decorations import off_zero, trivial
from intsens.arithmetic.standard.lifting import decorated_by


def _solutions(pieces: Any, forward: Callable[[Interval], Interval], c: Interval, x: Interval) -> Interval:
    """The hull of the parts of x in `pieces`, which between them hold all solutions.

    A piece is closed and rounded outward, so it may touch x at a point that is no solution. That is dropped.
    """
    hull = EMPTY
    for piece in pieces:
        part = piece & x
        if np.any(point := part.is_point):
            part = where(point & disjoint(forward(part), c), EMPTY, part)
        hull |= part
    return hull


def _even(root: Callable[..., Interval], forward: Callable[..., Interval], c: Any, x: Any) -> Interval:
    c, x = common(c, x)
    positive = root(c)
    return _solutions((-positive, positive), forward, c, x)


@decorated_by(trivial)
def sqr_rev(c: Interval, x: Interval = ENTIRE) -> Interval:
    """The members of x whose square is in c."""
    return _even(Interval.sqrt, Interval.square, c, x)


@decorated_by(trivial)
def abs_rev(c: Interval, x: Interval = ENTIRE) -> Interval:
    """The members of x whose absolute value is in c."""
    return _even(NONNEGATIVE.intersect, abs, c, x)


@decorated_by(trivial)
def cosh_rev(c: Interval, x: Interval = ENTIRE) -> Interval:
    """The members of x whose cosh is in c."""
    return _even(elementary.acosh, elementary.cosh, c, x)


def pown_rev(c: Any, x: Any = ENTIRE, k: Any = None) -> Any:
    """The members of x whose k-th power is in c. Call it as `pown_rev(c, k)` or `pown_rev(c, x, k)`."""
    x, k = (ENTIRE, x) if k is None else (x, k)
    return _pown_rev(c, k) if x is ENTIRE else _pown_rev(c, k, x)


@decorated_by(trivial)
def _pown_rev(c: Interval, k: int, x: Interval = ENTIRE) -> Interval:
    c, x = common(c, x)
    if isinstance(k, int | np.integer) and k == 0:
        return where(c.contains(1.0), x, EMPTY)
    positive = elementary.rootn(c & NONNEGATIVE, k)
    negative = elementary.rootn(c & NONPOSITIVE, k) if k % 2 else -positive
    return _solutions((negative, positive), lambda t: elementary.pown(t, k), c, x)


@decorated_by(trivial)
def sin_rev(c: Interval, x: Interval = ENTIRE) -> Interval:
    """The members of x whose sine is in c."""
    return periodic.solve(periodic.SIN, c, x)


@decorated_by(trivial)
def cos_rev(c: Interval, x: Interval = ENTIRE) -> Interval:
    """The members of x whose cosine is in c."""
    return periodic.solve(periodic.COS, c, x)


@decorated_by(trivial)
def tan_rev(c: Interval, x: Interval = ENTIRE) -> Interval:
    """The members of x whose tangent is in c."""
    return periodic.solve(periodic.TAN, c, x)


@decorated_by(lambda part, b, _: off_zero(part, b))
def mul_rev_to_pair(b: Interval, c: Interval) -> tuple[Interval, Interval]:
    """The t for which b·t meets c, as two intervals in rising order. The second is empty if one will do."""
    by_negative, by_positive = c / (b & NONPOSITIVE), c / (b & NONNEGATIVE)
    split, positive = straddles_zero(b) & ~has_zero(c), np.greater(c._lo, 0.0)
    whole = where(has_zero(b) & has_zero(c), ENTIRE, by_negative | by_positive)
    first = where(split, where(positive, by_negative, by_positive), whole)
    return first, where(split, where(positive, by_positive, by_negative), EMPTY)


@decorated_by(trivial)
def mul_rev(b: Interval, c: Interval, x: Interval = ENTIRE) -> Interval:
    """The members t of x for which b·t meets c."""
    b, c, x = common(b, c, x)
    return _solutions(mul_rev_to_pair(b, c), lambda t: b * t, c, x)


@decorated_by(trivial)
def pow_rev1(b: Interval, c: Interval, x: Interval = ENTIRE) -> Interval:
    """The members t of x for which t^b meets c."""
    b, c, x = common(b, c, x)
    roots = [elementary.pow(c, 1.0 / (b & side)) for side in (NONPOSITIVE, NONNEGATIVE)]
    zeroth = where(has_zero(b) & c.contains(1.0), NONNEGATIVE, EMPTY)
    return _solutions((*roots, zeroth), lambda t: elementary.pow(t, b), c, x)


@decorated_by(trivial)
def pow_rev2(a: Interval, c: Interval, x: Interval = ENTIRE) -> Interval:
    """The members t of x for which a^t meets c."""
    a, c, x = common(a, c, x)
    quotients = mul_rev_to_pair(elementary.log2(a), elementary.log2(c))  # t·log a = log c
    of_zero = where(has_zero(a) & has_zero(c), NONNEGATIVE, EMPTY)
    return _solutions((*quotients, of_zero), lambda t: elementary.pow(a, t), c, x)


@decorated_by(trivial)
def atan2_rev1(b: Interval, c: Interval, x: Interval = ENTIRE) -> Interval:
    """The members t of x for which atan2(t, b) meets c."""
    b, c, x = common(b, c, x)
    return _solutions(angles.coordinates(c, b, find_y=True), lambda t: elementary.atan2(t, b), c, x)


@decorated_by(trivial)
def atan2_rev2(a: Interval, c: Interval, x: Interval = ENTIRE) -> Interval:
    """The members t of x for which atan2(a, t) meets c."""
    a, c, x = common(a, c, x)
    return _solutions(angles.coordinates(c, a, find_y=False), lambda t: elementary.atan2(a, t), c, x)
