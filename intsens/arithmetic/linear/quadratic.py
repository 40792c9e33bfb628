"""Taylor models of the second order: a polynomial in the place in a box, and a remainder."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from intsens.arithmetic.arb.balls import above, balls, in_balls, nearest, product, total
from intsens.arithmetic.environment import check_environment
from intsens.arithmetic.fusion.formula import centre, fused, point
from intsens.arithmetic.interval import Interval, sibling
from intsens.arithmetic.linear.forward import Envelope
from intsens.arithmetic.linear.maps import UNDERFLOW, AffineMap, Planes, float_product, widened, within
from intsens.arithmetic.linear.polynomials import combine, pairs


class Expansion(NamedTuple):
    """f(p₀ + u, q₀ + w) ∈ slopes·(u, w) + curves·(u², u·w, w²) + band."""

    slopes: tuple[Any, Any]
    curves: tuple[Any, Any, Any]
    band: Any


class Expandable(Protocol):
    def expansion(self, p: Any, q: Any, p0: Any, q0: Any) -> Expansion:
        """About the floats p₀ and q₀, for p and q within these intervals. It can be traced."""
        ...


class Quadratic:
    """v = Σ gᵢ·ξᵢ + Σ hᵢⱼ·ξᵢ·ξⱼ + e for each place ξ in [−1, 1]ᵐ, where e lies in `rest`.

    `coefficients` is (boxes, terms, size): the m linear ones, and then one for each of the `pairs`.
    """

    def __init__(self, coefficients: np.ndarray, variables: int, rest: Interval) -> None:
        self.coefficients, self.variables, self.rest = coefficients, variables, rest
        # `linear` bounds Σ|gᵢ|, `curve` holds the terms of degree two, and `size` bounds Σ|gᵢ| + Σ|hᵢⱼ|.
        if rest.precision == 53:
            check_environment()
            self.linear, self.size, down, up = sibling("linear.kernels").extents(coefficients, variables)
            self.curve = Interval.unchecked(down, up)
        else:
            with in_balls(rest.precision):
                sizes, rises = np.abs(balls(coefficients)), coefficients[:, variables : 2 * variables] > 0
                linear, squares, mixed = np.split(sizes, [variables, 2 * variables], axis=1)
                self.linear, self.size = above(total(linear, 1)), above(total(sizes, 1))
                down, up = (above(total(squares * side, 1) + total(mixed, 1)) for side in (~rises, rises))
            self.curve = Interval(-down, up, precision=rest.precision)

    @classmethod
    def of_boxes(cls, boxes: Interval, variables: np.ndarray) -> Self:
        """The coordinates themselves, with a ξ for each of the `variables`."""
        linear, count = Envelope.of_boxes(boxes, variables), len(variables)
        higher = np.zeros((len(boxes), len(pairs(count)[0]), boxes.shape[1]))
        return cls(np.concatenate([linear.slopes[0], higher], axis=1), count, linear.rest)

    @property
    def slopes(self) -> np.ndarray:
        return self.coefficients[:, : self.variables]

    @property
    def range(self) -> Interval:
        return widened(self.rest + self.curve, self.linear)

    def through_map(self, step: AffineMap) -> tuple[Quadratic, Interval]:
        """The model of step(v), and the charge c for which its remainder lies in `step.middle`·e + c."""
        # The charge grows with |e| + Σ|coefficients|. So it pays for the polynomial's rounding, and still
        # for that of a row which passes back through the step.
        precision, weights = self.rest.precision, step.middle
        charge = step.charge(widened(self.rest, self.size))
        if precision == 53:
            with np.errstate(all="ignore"):  # ∞ and NaN make the size infinite
                coefficients = float_product(self.coefficients, weights.mid.T)
        else:
            with in_balls(precision):
                coefficients, charge = _settle(product(self.coefficients, weights.mid.T), charge)
        return Quadratic(coefficients, self.variables, weights.apply(self.rest) + charge), charge

    @staticmethod
    def through(step: Expandable, sources: Sequence[Quadratic]) -> tuple[Quadratic, Planes]:
        """The model of an elementwise step on one or two sources, and planes that bound its remainder."""
        p, q, precision = sources[0], sources[-1], sources[0].rest.precision
        rounding = 2.0**-49 if precision == 53 else 0.0  # no term of `combine` meets over 8 roundings
        base = p.rest + p.curve
        factors, local = _expanded(
            step, rounding, base, p.linear, p.size, base if q is p else q.rest + q.curve, q.linear, q.size
        )
        operands, places = (p.coefficients, q.coefficients, *factors), pairs(p.variables)
        if precision == 53:
            coefficients = np.empty_like(p.coefficients)
            sibling("linear.kernels").combine(coefficients, *places, *operands)
        else:
            with in_balls(precision):
                exact = combine(np.empty(p.coefficients.shape, object), *places, *map(balls, operands))
                coefficients, local = _settle(exact, local)
        rest, slopes = _remainder(p.rest, q.rest, factors[0], factors[1], local), factors[: len(sources)]
        return Quadratic(coefficients, p.variables, rest), Planes(slopes, slopes, local.lo, local.hi)


@fused
def _expanded(
    step: Expandable, rounding: float, p: Any, p_linear: Any, p_size: Any, q: Any, q_linear: Any, q_size: Any
) -> tuple[tuple[Any, ...], Any]:
    """The five factors for `combine`, and what the step adds to slopes·(the sources' remainders).

    `p` and `q` hold the sources less their linear parts. With u = L + N for the linear part L, and w alike,
    the polynomial keeps the products of the L's, and all other products are enclosed.
    """
    p0, q0 = centre(p), centre(q)
    lp, lq, np_, nq = within(p_linear, p), within(q_linear, q), p - p0, q - q0
    (a, b), (aa, ab, bb), band = step.expansion(p + lp, q + lq, p0, q0)
    others = (
        (lp * np_ * 2.0 + abs(np_) * abs(np_)) * aa
        + (lp * nq + (lq + nq) * np_) * ab
        + (lq * nq * 2.0 + abs(nq) * abs(nq)) * bb
    )
    # An underflow in `combine` is multiplied by at most one linear coefficient.
    sizes = within(p_size, p) * a + within(q_size, q) * b + lp * (lp * aa + lq * ab) + lq * lq * bb
    error = sizes * rounding + (lp + lq + (point(1.0, p) | -1.0)) * UNDERFLOW
    return (a, b, aa, ab, bb), band - point(p0, p) * a - point(q0, q) * b + others + error


@fused
def _remainder(p: Any, q: Any, a: Any, b: Any, local: Any) -> Any:
    return p * a + q * b + local


def _settle(exact: np.ndarray, remainder: Interval) -> tuple[np.ndarray, Interval]:
    """Doubles for coefficients that are known as balls; as |ξ| ≤ 1, the differences join the remainder."""
    coefficients, errors = nearest(exact)
    return coefficients, widened(remainder, above(total(errors, 1)))
