"""The nonlinear steps of a program: activations, and the products that derivatives and differences need."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from intsens.arithmetic import Interval
from intsens.arithmetic.fusion.formula import centre, fused, is_float, point
from intsens.arithmetic.linear import Planes
from intsens.network import Activation, Hinge


class Elementwise(ABC):
    """A function of one or more vectors, element by element."""

    @property
    def has_kink(self) -> bool:
        return isinstance(getattr(self, "activation", None), Hinge)

    @abstractmethod
    def __call__(self, *sources: Any) -> Any:
        """The value, on floats or intervals."""

    @abstractmethod
    def partials(self, *sources: Any) -> tuple[Any, ...]:
        """The derivative in each source, on floats or intervals."""

    @abstractmethod
    def planes(self, *sources: Any) -> Planes:
        """Linear bounds over these intervals."""

    @abstractmethod
    def bends(self, *sources: Interval) -> Any:
        """Where tighter sources would give tighter planes."""


@dataclass(frozen=True)
class Activate(Elementwise):
    """φ(z)."""

    activation: Activation

    def __call__(self, *sources: Any) -> Any:
        return self.activation(*sources)

    def partials(self, *sources: Any) -> tuple[Any, ...]:
        return (self.activation.slope(*sources),)

    def planes(self, *sources: Any) -> Planes:
        below, above, floor, ceiling = self.activation.lines(*sources)
        return Planes((below,), (above,), floor, ceiling)

    def bends(self, *sources: Interval) -> Any:
        return self.activation.bends(*sources)


@dataclass(frozen=True)
class Product(Elementwise):
    """z·v."""

    def __call__(self, *sources: Any) -> Any:
        return sources[0] * sources[1]

    def partials(self, *sources: Any) -> tuple[Any, ...]:
        return sources[::-1]

    @fused
    def planes(self, *sources: Any) -> Planes:
        z, v = sources
        return _product_planes(1.0, point(0.0, z), z, v)

    def bends(self, *sources: Interval) -> Any:
        return ~(sources[0].is_point | sources[1].is_point)


@dataclass(frozen=True)
class Tangent(Elementwise):
    """φ′(z)·v, one step of the chain rule."""

    activation: Activation

    @fused
    def __call__(self, *sources: Any) -> Any:
        z, v = sources
        return self.activation.slope(z) * v

    @fused
    def partials(self, *sources: Any) -> tuple[Any, ...]:
        z, v = sources
        return self.activation.curvature(z) * v, self.activation.slope(z)

    @fused
    def planes(self, *sources: Any) -> Planes:
        z, v = sources
        return _product_planes(*self.activation.slope_band(z), z, v)

    def bends(self, *sources: Interval) -> Any:
        return self.activation.bends(sources[0])


@dataclass(frozen=True)
class Increment(Elementwise):
    """φ(y) − φ(z), given z, y and d = y − z. By the mean value theorem it is also d times a mean slope."""

    activation: Activation

    @fused
    def __call__(self, *sources: Any) -> Any:
        z, y, d = sources
        plain = self.activation(y) - self.activation(z)
        return plain if is_float(z) else plain & (self.activation.slope(z | y) * d)

    @fused
    def partials(self, *sources: Any) -> tuple[Any, ...]:
        """As a function of z and d alone, so that the two slopes cancel where d is small."""
        z, y, d = sources
        change = self.activation.slope(y) - self.activation.slope(z)
        if not is_float(z):
            change = change & (self.activation.curvature(z | y) * d)
        return change, point(0.0, z), self.activation.slope(y)

    @fused
    def planes(self, *sources: Any) -> Planes:
        z, y, d = sources
        # If φ′(t) ∈ tilt·t + band between z and y, its mean there is in (tilt/2)·(z + y) + band.
        tilt, band = self.activation.slope_band(z | y)
        half = tilt * 0.5
        mean = _product_planes(half, band + (point(tilt, z) - half - half) * (z | y), z + y, d)
        at_z, at_y = self.activation.lines(z), self.activation.lines(y)
        middles = centre(z), centre(y), centre(d)

        def side(
            sign: float, slopes: Any, constant: Any, on_z: Any, on_y: Any, apart: Any
        ) -> tuple[Any, Any]:
            """Of the two planes on one side, the one that is nearer at the middle."""
            options = ((slopes[0], slopes[0], slopes[1], constant), (-on_z, on_y, 0.0, apart))
            first, second = (
                (middles[0] * a + middles[1] * b + middles[2] * c + offset) * sign
                for a, b, c, offset in options
            )
            margin = (abs(middles[0]) + abs(middles[1]) + 1.0) * 2.0**-40  # so that rounding can't tip a tie
            *chosen, offset = (np.where(second + margin < first, b, a) for a, b in zip(*options, strict=True))
            return tuple(chosen), offset

        floor = np.where(
            (at_y.floor > -np.inf) & (at_z.ceiling < np.inf), _minus(at_y.floor, at_z.ceiling, z).lo, -np.inf
        )
        ceiling = np.where(
            (at_y.ceiling < np.inf) & (at_z.floor > -np.inf), _minus(at_y.ceiling, at_z.floor, z).hi, np.inf
        )
        below, floor = side(-1.0, mean.below, mean.floor, at_z.above, at_y.below, floor)
        above, ceiling = side(1.0, mean.above, mean.ceiling, at_z.below, at_y.above, ceiling)
        return Planes(below, above, floor, ceiling)

    def bends(self, *sources: Interval) -> Any:
        return self.activation.bends(sources[0] | sources[1])


def _minus(a: Any, b: Any, like: Any) -> Any:
    return point(np.nan_to_num(a), like) - np.nan_to_num(b)


def _product_planes(tilt: Any, band: Any, z: Any, v: Any) -> Planes:
    """Planes over (z, v) for s·v, where s ∈ tilt·z + band.

    For any z₀, p and q, and some s₀ ∈ tilt·z₀ + band,
        s·v = p·z + q·v + (s₀ − q)·v + (tilt·v − p)·(z − z₀) − p·z₀.
    Floats choose them, and the last three terms are enclosed.
    """
    anchor = centre(z)
    factor = band + point(anchor, z) * tilt
    p = np.nan_to_num(centre(v) * tilt)
    cross = (v * tilt - p) * (z - anchor) - point(anchor, z) * p
    # The chords of max(s₀·v) and min(s₀·v), as functions of v.
    positive = np.minimum(np.maximum(np.nan_to_num(v.hi / (v.hi - v.lo)), 0.0), 1.0)
    spread = np.nan_to_num(factor.hi - factor.lo) * positive
    above, below = np.nan_to_num(factor.lo + spread), np.nan_to_num(factor.hi - spread)
    return Planes(
        (p, below), (p, above), ((factor - below) * v + cross).lo, ((factor - above) * v + cross).hi
    )
