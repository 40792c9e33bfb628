"""`Box`: the exact region that a question is about."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from intsens.arithmetic.exact import Exact, double_down, double_up, to_exact
from intsens.arithmetic.interval import Interval
from intsens.arithmetic.text import exact_text, format_down, format_up
from intsens.errors import InputError


def _exact_vector(values: Any) -> tuple[Exact, ...]:
    array = np.atleast_1d(np.array(values, dtype=object))
    if array.ndim != 1:
        raise InputError(f"a box takes one number for each coordinate, not an array of shape {array.shape}")
    return tuple(to_exact(value) for value in array)


@dataclass(frozen=True, init=False, repr=False)
class Box:
    """A product of closed intervals with exact rational ends: `Box(["0.3"], ["0.4"])`. Never empty."""

    lower: tuple[Exact, ...]
    upper: tuple[Exact, ...]
    names: tuple[str, ...]

    def __init__(self, lower: Any, upper: Any, names: Iterable[str] | None = None) -> None:
        lower, upper = _exact_vector(lower), _exact_vector(upper)
        if names is None:
            names = (f"x{i}" for i in range(len(lower)))
        names = (names,) if isinstance(names, str) else tuple(map(str, names))
        if len(lower) != len(upper):
            raise InputError(f"the box has {len(lower)} lower ends and {len(upper)} upper ends")
        if len(names) != len(lower):
            raise InputError(f"the box has {len(lower)} coordinates and {len(names)} names")
        if len(set(names)) < len(names):
            repeated = Counter(names).most_common(1)[0][0]
            raise InputError(f"the box has more than one coordinate named {repeated!r}")
        for name, lo, hi in zip(names, lower, upper, strict=True):
            if lo > hi or lo == math.inf or hi == -math.inf:
                ends = f"at least {format_up(lo, 17)} and at most {format_down(hi, 17)}"
                raise InputError(f"the box is empty: {name!r} can't be {ends}")
        vars(self).update(lower=lower, upper=upper, names=names)

    @staticmethod
    def of(region: Box | Interval) -> Box:
        """A Box as it is, or the Box with a vector Interval's binary ends."""
        if isinstance(region, Box):
            return region
        if not isinstance(region, Interval):
            raise InputError(f"expected a Box(lower, upper) or an Interval, not a {type(region).__name__}")
        return Box(*region.exact_bounds())

    def __len__(self) -> int:
        return len(self.lower)

    def outer(self, precision: int = 53) -> Interval:
        """The least Interval that holds the box."""
        if precision == 53:
            return self._outer
        return Interval(np.array(self.lower, object), np.array(self.upper, object), precision=precision)

    @cached_property
    def _outer(self) -> Interval:
        return Interval([double_down(end) for end in self.lower], [double_up(end) for end in self.upper])

    @cached_property
    def _inner(self) -> tuple[np.ndarray, np.ndarray]:
        lo, hi = [double_up(end) for end in self.lower], [double_down(end) for end in self.upper]
        largest = np.finfo(float).max
        return np.maximum(lo, -largest), np.minimum(hi, largest)

    def widened(self, amounts: Any) -> Box:
        """The box with each side moved outward, exactly, by one amount or by one for each coordinate."""
        reach = _exact_vector(amounts)
        if np.ndim(amounts) == 0:
            reach *= len(self)
        if len(reach) != len(self):
            raise InputError(f"the box has {len(self)} coordinates, but {len(reach)} amounts were given")
        if any(amount < 0 for amount in reach):
            raise InputError("a box can't be widened by a negative amount")
        lower = [_moved(end, -amount) for end, amount in zip(self.lower, reach, strict=True)]
        upper = [_moved(end, amount) for end, amount in zip(self.upper, reach, strict=True)]
        return Box(lower, upper, self.names)

    def contains(self, point: Any) -> bool:
        """Whether a point, or all of a vector Interval, lies in the box. Exact.

        On a side that holds no double, an Interval need only meet the side and stay between the doubles
        around it, so the box contains whatever `snap` returns.
        """
        ends = point.exact_bounds() if isinstance(point, Interval) else (point, point)
        lows, highs = map(_exact_vector, ends)
        if len(lows) != len(self):
            raise InputError(f"the box has {len(self)} coordinates, and the point has {len(lows)}")
        return all(map(_side_contains, self.lower, self.upper, lows, highs, strict=True))

    def snap(self, points: Any, precision: int = 53) -> Interval:
        """Points (..., n) moved to the nearest doubles in the box.

        A side that holds no double gives the enclosure of its lower end. Either way, each result holds a
        point of the exact box.
        """
        lo, hi = self._inner
        points = np.asarray(points, dtype=float)
        if points.shape[-1:] != lo.shape:
            raise InputError(f"the box has {len(self)} coordinates, and the points the shape {points.shape}")
        narrow = np.flatnonzero(lo > hi)
        moved = np.fmin(np.fmax(points, lo), hi)  # NaN goes to the lower end
        moved[..., narrow] = 0.0
        snapped = Interval(moved, precision=precision)
        if not narrow.size:
            return snapped
        ends = [self.upper[i] if self.lower[i] == -math.inf else self.lower[i] for i in narrow]
        return snapped.replace((..., narrow), Interval(ends, precision=precision))

    def __repr__(self) -> str:
        lower, upper = ([exact_text(end) for end in side] for side in (self.lower, self.upper))
        return f"Box({lower}, {upper}, names={list(self.names)})"


def _side_contains(a: Exact, b: Exact, lo: Exact, hi: Exact) -> bool:
    if lo == math.inf or hi == -math.inf or lo > b or hi < a:
        return False
    if a <= lo and hi <= b:
        return True
    return double_up(a) > b and double_down(a) <= lo and hi <= double_up(b)


def _moved(end: Exact, amount: Exact) -> Exact:
    """end + amount. Python would add a Fraction to ±∞ as a float, which can overflow."""
    if isinstance(end, float):
        return end
    return amount if isinstance(amount, float) else end + amount
