"""Constants and constructors (10.5.2, 12.12.7), and the operations on decorations (11.5)."""

import reprlib
from typing import Any

import numpy as np

from intsens.arithmetic.endpoints import checked_precision, enclose, has_members, ordered_exactly
from intsens.arithmetic.environment import check_environment
from intsens.arithmetic.interval import Interval
from intsens.arithmetic.standard.decorated import DecoratedInterval, decorate
from intsens.arithmetic.standard.decorations import COM, ILL, codes
from intsens.arithmetic.standard.signals import UndefinedOperation, signal
from intsens.errors import InputError

Shape = int | tuple[int, ...]


def empty(shape: Shape = (), *, decorated: bool = False, precision: int = 53) -> Any:
    """The empty set."""
    x = Interval.empty(shape, precision=precision)
    return new_dec(x) if decorated else x


def entire(shape: Shape = (), *, decorated: bool = False, precision: int = 53) -> Any:
    """The whole real line."""
    x = Interval.entire(shape, precision=precision)
    return new_dec(x) if decorated else x


def nums_to_interval(lo: Any, hi: Any, *, decorated: bool = False, precision: int = 53) -> Any:
    """[lo, hi]. Where that is no interval: the empty set or NaI, and the signal UndefinedOperation."""
    check_environment()
    precision = checked_precision(precision)
    below, above_lo, below_hi, above = np.broadcast_arrays(*enclose(lo, precision), *enclose(hi, precision))
    valid = np.array(has_members(below, above))
    if (close := valid & (above_lo > below_hi)).any():  # rounding hid their order
        valid[close] = ordered_exactly(lo, hi, close)
    if not valid.all():
        signal(UndefinedOperation, "the ends of an interval need lo ≤ hi, lo < ∞ and hi > −∞")
    none = Interval.empty(precision=precision)
    x = Interval.unchecked(np.where(valid, below, none._lo), np.where(valid, above, none._hi), precision)
    return decorate(x, np.where(valid, COM, ILL)) if decorated else x


def new_dec(x: Any) -> DecoratedInterval:
    """Bare intervals with the strongest decorations that they can carry."""
    return decorate(_bare(x), COM)


def set_dec(x: Any, decoration: Any) -> DecoratedInterval:
    """Bare intervals with these decorations, or the most that they can carry. `ill` signals, giving NaI."""
    wanted = codes(decoration)
    if not wanted.all():
        signal(UndefinedOperation, "no interval can carry the decoration ill")
    return decorate(_bare(x), wanted)


def interval_part(x: DecoratedInterval) -> Interval:
    """The bare intervals. NaI gives the empty set, and signals IntvlPartOfNaI."""
    return _decorated(x).interval


def decoration_part(x: DecoratedInterval) -> Any:
    """A `Decoration`, or an array of bytes that compare with them."""
    return _decorated(x).decoration


def _bare(x: Any) -> Interval:
    if isinstance(x, DecoratedInterval):
        raise InputError("this interval is decorated already; to discard that, pass interval_part(x)")
    return x if isinstance(x, Interval) else Interval(x)


def _decorated(x: Any) -> DecoratedInterval:
    if not isinstance(x, DecoratedInterval):
        raise InputError(f"expected a DecoratedInterval, not {reprlib.repr(x)}")
    return x
