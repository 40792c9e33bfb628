"""Activations. Each is one definition: its value, its derivatives and its linear relaxation.

Every formula takes floats or intervals. In a relaxation floats choose the slopes, and interval
arithmetic then finds offsets that hold for whichever slopes were chosen.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from math import factorial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from intsens.arithmetic import Interval, sigmoid
from intsens.arithmetic.fusion.formula import centre, fused, is_float, point
from intsens.errors import InputError

_CONSTANT_PRECISION = 64  # Arb's, so that a check on Arb alone runs no kernel


class Lines(NamedTuple):
    """below·z + floor ≤ φ(z) ≤ above·z + ceiling."""

    below: Any
    above: Any
    floor: Any
    ceiling: Any


class Activation(ABC):
    """An elementwise Lipschitz function φ."""

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def slopes(self) -> tuple[float, float]:
        """The least and the greatest slope anywhere."""

    @abstractmethod
    def __call__(self, z: Any) -> Any: ...

    @abstractmethod
    def slope(self, z: Any) -> Any:
        """φ′. At a kink an interval holds both slopes, and a float is the left one."""

    @abstractmethod
    def curvature(self, z: Any) -> Any:
        """φ″. An interval that holds a kink gives the whole line."""

    @abstractmethod
    def lines(self, z: Any) -> Lines:
        """A line below φ and one above it, over the interval z."""

    @abstractmethod
    def slope_band(self, z: Any) -> tuple[Any, Any]:
        """A float a and an interval e with φ′(z) ∈ a·z + e over the interval z."""

    @abstractmethod
    def bends(self, z: Interval) -> Any:
        """Where φ may fail to be linear over z."""


class Smooth(Activation):
    """An activation with six derivatives, which searches can bound to the second order."""

    rate: ClassVar[float] = 1.0  # how many times as sharply as s₀ it bends

    @abstractmethod
    def series(self, z: Any) -> tuple[Any, ...]:
        """The Taylor coefficients φ⁽ᵏ⁾(z)/k! for k = 0 to 5. They need be tight only where z is thin."""

    @abstractmethod
    def tails(self, z: Any) -> tuple[Any, Any]:
        """Enclosures of φ⁽⁵⁾/5! and φ⁽⁶⁾/6! over the interval z."""


@dataclass(frozen=True)
class Hinge(Activation):
    """Two straight pieces that meet at (kink, kink): ReLU, leaky ReLU, |z|, and either half of a clip."""

    left: float = 0.0
    right: float = 1.0
    kink: float | tuple[float, ...] = 0.0  # or one for each element

    def __post_init__(self) -> None:
        given = [self.left, self.right, *np.array(self.kink, dtype=object).flat]
        left, right, *kinks = [float(number) for number in given]
        if not np.isfinite([right - left, *kinks]).all():
            raise InputError("an activation has a slope or a limit that is NaN or infinite")
        if not Interval(given).is_point.all():
            raise InputError("an activation's slopes and limits must be doubles; round them with float()")
        vars(self).update(left=left, right=right, kink=tuple(kinks) if np.ndim(self.kink) else kinks[0])

    @property
    def name(self) -> str:
        if self.right == 1 and self.kink == 0:
            return "leaky_relu" if self.left else "relu"
        if self.slopes != (0, 1):
            return "hinge"
        return "clip_below" if self.right else "clip_above"

    @property
    def slopes(self) -> tuple[float, float]:
        return min(self.left, self.right), max(self.left, self.right)

    @fused
    def __call__(self, z: Any) -> Any:
        kink = np.asarray(self.kink)
        if self.slopes == (0, 1):
            return np.maximum(z, kink) if self.right else np.minimum(z, kink)
        before, after = np.minimum(z - kink, 0.0) * self.left, np.maximum(z - kink, 0.0) * self.right
        if is_float(z) or self.left * self.right >= 0:
            return before + after + kink
        return ((before + after) & (before | after)) + kink  # one of the two is zero

    @fused
    def slope(self, z: Any) -> Any:
        kink = np.asarray(self.kink)
        if is_float(z):
            return np.where(z > kink, self.right, self.left)
        either = point(self.left, z) | point(self.right, z)
        on_left, on_right = z.strictly_precedes(kink), (-z).strictly_precedes(-kink)
        return np.where(on_left, self.left, np.where(on_right, self.right, either))

    @fused
    def curvature(self, z: Any) -> Any:
        if is_float(z):
            return np.zeros_like(z)
        slope = self.slope(z)
        return np.where(slope.lo < slope.hi, Interval.entire(), point(0.0, z))

    @fused
    def lines(self, z: Any) -> Lines:
        kink = np.asarray(self.kink)
        on_left, on_right = z.hi <= kink, z.lo >= kink
        share = np.nan_to_num((z.hi - kink) / (z.hi - z.lo))
        # Either piece supports φ from its straight side. The threshold is off one half so that
        # rounding can't tip the choice on a symmetric interval.
        piece = np.where(~on_left & (on_right | (share > 0.5001)), self.right, self.left)
        support = point(kink, z) - point(piece, z) * kink
        chord = np.where(on_left | on_right, piece, self.left + (self.right - self.left) * share)
        # φ(z) − chord·z is convex or concave, so on the chord's side its extreme lies at an end.
        ends = [self(end) - end * chord for end in (z.lower, z.upper)]
        across = np.where(on_left | on_right, support, ends[0] | ends[1])
        if self.left <= self.right:
            return Lines(piece, chord, support.lo, across.hi)
        return Lines(chord, piece, across.lo, support.hi)

    def slope_band(self, z: Any) -> tuple[Any, Any]:
        return 0.0, self.slope(z)

    def bends(self, z: Interval) -> Any:
        return (z.lo < np.asarray(self.kink)) & (z.hi > np.asarray(self.kink))


def _range(polynomial: Callable[[Any], Any], x: Any, *critical: tuple[float, float]) -> Any:
    """The range of a polynomial over x, from its ends and from enclosures of its critical points."""
    if is_float(x):
        return polynomial(x)
    result = polynomial(x.lower) | polynomial(x.upper)
    for low, high in critical:
        extreme = polynomial(Interval(low, high, precision=_CONSTANT_PRECISION))
        result = np.where((x.lo <= high) & (x.hi >= low), result | Interval(extreme.lo, extreme.hi), result)
    return result


# Where s(1 − s)(1 − 2s) turns: s = (3 ∓ √3)/6. Where d(1 − 6d) turns: d = 1/12.
_TURNS_OF_SECOND = (0.21132486540518, 0.21132486540519), (0.78867513459481, 0.78867513459482)
_TURN_OF_THIRD = (0.08333333333333, 0.08333333333334)


@dataclass(frozen=True)
class Sigmoid(Smooth):
    """s₀(z) = 1/(1 + e⁻ᶻ). A subclass may stretch it to gain·s₀(rate·z) plus a constant."""

    gain: ClassVar[float] = 1.0  # it and `rate` are powers of two, so products of them are exact

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    @property
    def slopes(self) -> tuple[float, float]:
        return 0.0, self.gain * self.rate / 4

    @fused
    def __call__(self, z: Any) -> Any:
        return sigmoid(z)

    def _bell(self, z: Any) -> Any:
        """s₀′(rate·z) = q(1 − q) for q = s₀(−rate·|z|) ≤ ½. It rises with q, and nothing cancels."""
        bell = _range(lambda q: q * (1.0 - q), np.minimum(sigmoid(-abs(z) * self.rate), 0.5))
        return np.minimum(bell, 0.25)

    @fused
    def slope(self, z: Any) -> Any:
        return self._bell(z) * (self.gain * self.rate)

    @fused
    def curvature(self, z: Any) -> Any:
        second = _range(lambda s: s * (1.0 - s) * (1.0 - s * 2.0), sigmoid(z * self.rate), *_TURNS_OF_SECOND)
        return second * (self.gain * self.rate**2)

    def series(self, z: Any) -> tuple[Any, ...]:
        # Every derivative of s₀ is a polynomial in d = s₀′ and t = 1 − 2s₀, as d′ = d·t and t² = 1 − 4d.
        s = sigmoid(z * self.rate)
        d, t = s * (1.0 - s), 1.0 - s * 2.0
        third, fourth, fifth = 1.0 - d * 6.0, t * (1.0 - d * 12.0), 1.0 - d * (30.0 - d * 120.0)
        derivatives = d, d * t, d * third, d * fourth, d * fifth
        value = (s - 0.5) * self.gain + self._middle
        return value, *(each * self._stretch(k) for k, each in enumerate(derivatives, start=1))

    def tails(self, z: Any) -> tuple[Any, Any]:
        # |1 − 30d + 120d²| ≤ 1 and |t·(1 − 60d + 360d²)| ≤ 2, so |s₀⁽⁵⁾| ≤ d and |s₀⁽⁶⁾| ≤ 2d.
        d = self._bell(z).upper
        return (d | -d) * self._stretch(5), (d | -d) * 2.0 * self._stretch(6)

    def _stretch(self, order: int) -> Any:
        """gain·rateᵏ/k!, enclosed."""
        factor = Fraction(self.gain * self.rate**order) / factorial(order)
        return float(factor) if order <= 2 else Interval(factor)

    @fused
    def lines(self, z: Any) -> Lines:
        above, upper = self._line_above(z)
        below, mirrored = self._line_above(-z)
        # φ(z) = 2φ(0) − φ(−z), so a line above φ over −z turns into one below it over z.
        return Lines(below, above, (self._middle * 2.0 - mirrored).lo, upper.hi)

    @property
    def _middle(self) -> float:
        return 0.5

    def _line_above(self, z: Any) -> tuple[Any, Any]:
        """A slope, and an interval whose upper end bounds φ(z) − slope·z."""
        low, high, middle = np.nan_to_num(z.lo), np.nan_to_num(z.hi), centre(z)
        touch = np.minimum(np.maximum(middle, _tangent_through(-low * self.rate) / self.rate), high)
        at, start = point(touch, z), point(low, z)
        at_touch, tilt, at_start = self(at), self.slope(at), self(start)
        chord = (centre(at_touch) - centre(at_start)) / (touch - low)
        slope = np.where((touch >= high) & (high - low > 2.0**-20), chord, centre(tilt))
        # Left of 0, φ(z) − slope·z is convex and peaks at an end. Right of 0 it is concave and lies
        # below its tangent at `touch`, which is then right of 0 too. Left of 0, `touch` is the upper end.
        concave = np.where(high > 0.0, (tilt - slope) * (np.maximum(z, 0.0) - at), 0.0)
        offset = np.maximum(at_start - start * slope, at_touch - at * slope + concave)
        flat = self(z)
        useful = (z.hi - z.lo < 2.0**20) & (offset.hi + slope * middle < flat.hi + 2.0**-40)
        return np.where(useful, slope, 0.0), np.where(useful, offset, flat)

    @fused
    def slope_band(self, z: Any) -> tuple[Any, Any]:
        low, high = np.nan_to_num(z.lo), np.nan_to_num(z.hi)
        start, end = point(low, z), point(high, z)
        at_start, at_end = self.slope(start), self.slope(end)
        tilt = np.nan_to_num((centre(at_end) - centre(at_start)) / (high - low))
        # A function g leaves its chord by −g″(ξ)·(z − low)(high − z)/2, and that product is at most width²/4.
        third = _range(lambda d: d * (1.0 - d * 6.0), self._bell(z), _TURN_OF_THIRD)
        sag = (-third * (self.gain * self.rate**3 / 8)) * ((end - start) * (end - start))
        band = ((at_start - start * tilt) | (at_end - end * tilt)) + (sag | 0.0)
        flat = self.slope(z)
        useful = (z.hi - z.lo < 2.0**20) & (band.hi - band.lo < (flat.hi - flat.lo) * 0.99)
        return np.where(useful, tilt, 0.0), np.where(useful, band, flat)

    def bends(self, z: Interval) -> Any:
        return z.hi > z.lo + 2.0**-20


@dataclass(frozen=True)
class Tanh(Sigmoid):
    """tanh(z) = 2·s₀(2z) − 1."""

    gain: ClassVar[float] = 2.0
    rate: ClassVar[float] = 2.0

    @fused
    def __call__(self, z: Any) -> Any:
        return np.tanh(z)

    @property
    def _middle(self) -> float:
        return 0.0


def _tangent_through(distance: Any) -> Any:
    """About where the tangent to s₀ that passes through (−distance, s₀(−distance)) touches; never below 0.

    A fit, good to 0.1% up to a distance of 256. It only chooses a slope.
    """
    y = np.minimum(np.maximum(distance, 0.0), 256.0)
    y = y / (y + 6.0)
    polynomial = 8.44579
    for coefficient in (-32.96264, 45.32905, -23.90332, 0.3774, -0.10943, 3.00258):
        polynomial = y * polynomial + coefficient
    return np.maximum(y * polynomial / (1.0 - y * 0.97536), 0.0)


_NAMED: dict[str, Activation | None] = {
    "sigmoid": Sigmoid(),
    "tanh": Tanh(),
    "relu": Hinge(),
    "leaky_relu": Hinge(left=0.01),
    "linear": None,
    "identity": None,
}


def activation_named(name: str | Activation | None) -> Activation | None:
    """The activation of this name, or None for a linear layer."""
    if name is None or isinstance(name, Activation):
        return name
    if str(name).lower() not in _NAMED:
        raise InputError(f"unknown activation {name!r}; use one of {', '.join(_NAMED)}")
    return _NAMED[name.lower()]
