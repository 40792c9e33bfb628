"""Each nonlinear step as a polynomial of degree two in its first and last source, and a band around it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from intsens.arithmetic import Interval
from intsens.arithmetic.fusion.formula import centre, point
from intsens.arithmetic.linear import Expansion
from intsens.network import Activation, Smooth, Sum
from intsens.propagation.elementwise import Activate, Elementwise, Increment, Product, Tangent

# Past this radius a parabola loses to the plain range. Where a unit is saturated, rounding times r⁴ would
# decide between the two, and another machine might decide otherwise.
_WIDEST = 4.321


class Parabola(NamedTuple):
    """f(z₀ + u) ∈ slope·u + curve·u² + band."""

    slope: Any
    curve: Any
    band: Any


def _square(u: Any) -> Any:
    return abs(u) * abs(u)


def _parabola(series: tuple[Any, ...], tail: Any, u: Any, flat: Any) -> Parabola:
    """From f's first five Taylor coefficients at z₀, and its sixth and its value over z₀ + u. 0 is in u.

    For |u| ≤ r, Chebyshev's polynomials give u³ ∈ ¾r²·u ± r³/4 and u⁴ ∈ r²·u² − [0, r⁴/4].
    """
    c0, c1, c2, c3, c4 = series
    r = point(np.nan_to_num(abs(u).hi), u)
    r2, either = r * r, r | -r
    linear, square = c1 + c3 * r2 * 0.75, c2 + c4 * r2
    slope, curve = centre(linear), centre(square)
    higher = (c3 * either - c4 * (r2 | 0.0)) * 0.25 + tail * either * r2
    band = c0 + (linear - slope) * u + ((square - curve) * (point(1.0, u) | 0.0) + higher) * r2
    useful = (r.hi < _WIDEST) & (band.hi - band.lo < flat.hi - flat.lo + 2.0**-30)
    return Parabola(np.where(useful, slope, 0.0), np.where(useful, curve, 0.0), np.where(useful, band, flat))


def _slope_parabola(activation: Smooth, series: tuple[Any, ...], u: Any, z: Any) -> Parabola:
    """Of φ′, from φ's series at z₀, where z holds z₀ + u."""
    derived = tuple(series[k] * float(k) for k in range(1, 6))
    return _parabola(derived, activation.tails(z)[1] * 6.0, u, activation.slope(z))


@dataclass(frozen=True)
class Expander:
    """Expands one step, for `Quadratic.through`."""

    op: Elementwise | Sum

    def expansion(self, p: Any, q: Any, p0: Any, q0: Any) -> Expansion:
        p, q = p | p0, q | q0  # Lagrange's remainder needs all that lies between them
        match self.op:
            case Sum():
                return Expansion((1.0, 1.0), (0.0, 0.0, 0.0), point(p0, p) + q0)
            case Product():
                return Expansion((q0, p0), (0.0, 1.0, 0.0), point(p0, p) * q0)
            case Activate(Smooth() as smooth):
                each = _parabola(smooth.series(point(p0, p))[:5], smooth.tails(p)[0], p - p0, smooth(p))
                return Expansion((each.slope, 0.0), (each.curve, 0.0, 0.0), each.band)
            case Activate(activation):
                return _between_lines(activation, p, p0)
            case Tangent(Smooth() as smooth):
                return _tangent(smooth, p, q, p0, q0)
            case Increment(Smooth() as smooth):
                return _increment(smooth, p, q, p0, q0)
        raise TypeError(f"{self.op} has no expansion")


def can_expand(op: object, sources: int) -> bool:
    if isinstance(op, Tangent | Increment):
        return isinstance(op.activation, Smooth)
    return isinstance(op, Activate | Product) or (isinstance(op, Sum) and sources == 2)


def _between_lines(activation: Activation, z: Any, z0: Any) -> Expansion:
    """With the slope of the line above, which for |z| is the side that a maximum needs."""
    below, above, floor, ceiling = activation.lines(z)
    band = ((point(below, z) - above) * z + np.nan_to_num(floor)) | np.nan_to_num(ceiling)
    band = np.where((floor > -np.inf) & (ceiling < np.inf), band, Interval.entire())
    return Expansion((above, 0.0), (0.0, 0.0, 0.0), band + point(z0, z) * above)


def _tangent(activation: Smooth, z: Any, v: Any, z0: Any, v0: Any) -> Expansion:
    """(s·u + c·u² + band)·(v₀ + w) = s·v₀·u + c·v₀·u² + s·u·w + (c·u² + band)·w + band·v₀."""
    u, w, anchor = z - z0, v - v0, point(v0, v)
    slope, curve, band = _slope_parabola(activation, activation.series(point(z0, z)), u, z)
    factors = anchor * slope, _square(u) * curve + band, anchor * curve
    a, b, aa = map(centre, factors)
    rest = (factors[0] - a) * u + (factors[1] - b) * w + (factors[2] - aa) * _square(u)
    return Expansion((a, b), (aa, slope, 0.0), band * anchor + rest)


def _increment(activation: Smooth, z: Any, d: Any, z0: Any, d0: Any) -> Expansion:
    """φ(y₀ + u + w) − φ(z₀ + u), for y₀ = z₀ + d₀, as two parts that both shrink with d.

    The first is φ(y₀ + u) − φ(z₀ + u). By the mean value theorem, each of its derivatives is d₀ times the
    next one of φ. The second is w times the mean of φ′(y₀ + τ) from τ = u to u + w, where τ's is u + w/2.
    """
    u, w, y0 = z - z0, d - d0, point(z0, z) + d0
    before, after, between = activation.series(point(z0, z)), activation.series(y0), z | (z + d0)
    fifth, sixth = activation.tails(between)
    first = _parabola(
        tuple(after[k] - before[k] for k in range(5)),
        (fifth - fifth) & (sixth * 6.0 * d0),
        u,
        activation.slope(between) * d0,
    )
    span = u + w  # holds u too
    slope, curve, band = _slope_parabola(activation, after, span, y0 + span)
    factor, half = _square(span) * curve + band, slope * 0.5
    b = centre(factor)
    rest = (factor - b) * w + (point(slope, z) * 0.5 - half) * _square(w)
    return Expansion((first.slope, b), (first.curve, slope, half), first.band + rest)
