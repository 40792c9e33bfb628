"""Slopes of the natural sweep: how fast the outputs narrow when something before them narrows.

The sweep is itself a Lipschitz function of the ends [c, d] of its values. Along a straight path on which c
rises and d falls, each later end moves inward by its mean slope, and these formulas enclose that slope over
all the places that the path can reach. Every term is an inward move, so nothing cancels.
"""

from collections.abc import Callable
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from intsens.arithmetic import Interval, Matrix
from intsens.arithmetic.fusion.formula import fused, point
from intsens.arithmetic.twin import Twin
from intsens.network import Activation, Hinge
from intsens.propagation.arrays import batches, stack, where
from intsens.propagation.indices.wiring import Layer, Wiring, adder, signed_parts, with_constant

_TERMS = 2**16  # that are multiplied at a time


class Inward(NamedTuple):
    """How far the lower end rises and the upper end falls."""

    rise: Interval
    fall: Interval

    def plus(self, other: Inward) -> Inward:
        return Inward(self.rise + other.rise, self.fall + other.fall)

    def doubled(self) -> Inward:
        return Inward(self.rise * 2, self.fall * 2)


def region(state: Twin, most: Inward) -> Twin:
    """Where each end can be, on the way inward by up to this much."""
    return Twin(*_region(state.lo, state.hi, *most))


@fused
def _region(lo: Any, hi: Any, rise: Any, fall: Any) -> tuple[Any, Any]:
    return (lo + (rise | 0.0)) & (lo | hi), (hi - (fall | 0.0)) & (lo | hi)


@fused
def _below_zero(end: Any, move: Any) -> Any:
    """The part of an end's move that happens below zero."""
    zero = point(0.0, end)
    return np.where(zero.precedes(end), zero, np.where(end.precedes(zero), move, move | zero))


def through_activation(activation: Activation, z: Twin, move: Inward) -> Inward:
    """z is the region of the ends."""
    at_lo, at_hi = activation.slope(z.lo) * move.rise, activation.slope(z.hi) * move.fall
    if activation.slopes[0] >= 0:
        return Inward(at_lo, at_hi)
    slope = activation.slope(z.outer)
    either = (abs(slope) * (move.rise + move.fall)) | 0.0
    rising, falling = slope.lo >= 0, slope.hi <= 0
    return Inward(
        where(rising, at_lo, where(falling, -at_hi, either)),
        where(rising, at_hi, where(falling, -at_lo, either)),
    )


def mean_through_hinge(hinge: Hinge, z: Twin, mean: Inward, count: int) -> Inward:
    """The mean move of φ's ends, where each end of z makes `count` evenly spaced moves from 0, with `mean`.

    φ never falls. A move has the near side's slope, and its part past the kink has the far side's.
    """
    left, right = (Interval(slope, precision=z.precision) for slope in (hinge.left, hinge.right))
    above = _mean_past(hinge.kink - z.lo, mean.rise, count)
    below = _mean_past(z.hi - hinge.kink, mean.fall, count)
    return Inward(mean.rise * left + above * (right - left), mean.fall * right + below * (left - right))


def _mean_past(gap: Interval, mean: Interval, count: int) -> Interval:
    """The mean of max(n·step − gap⁺, 0) over n < count, for the step that gives n·step this mean.

    It rises with the step, so it also holds where each n has a step of its own within the enclosure.
    """
    gap, step = gap.maximum(0.0), mean * 2 / max(count - 1, 1)
    with np.errstate(all="ignore"):
        first = np.clip(np.nan_to_num(np.ceil(gap.lo / step.hi)), 0, count)
    return _sum_past(gap, step, first, count - first, first - 1, (first + count - 1) / 2) / count


@fused
def _sum_past(gap: Any, step: Any, first: Any, rest: Any, before: Any, middle: Any) -> Any:
    """For any whole `first`, the `rest` of the terms from there on are an arithmetic series about `middle`.

    If floats chose it badly, earlier terms are above zero or later ones below, and the nearest is the worst.
    """
    missed = np.maximum(step * before - gap, 0.0) * first + np.maximum(gap - step * first, 0.0) * rest
    return (step * middle - gap) * rest + (missed | 0.0)


def through_product(w: Twin, x: Twin, move: Inward) -> Inward:
    """w·x for a fixed w = [a, b], elementwise, where x is the region of the moving ends.

    The ends of the product are those in `TwinMatrix.apply`. Each moves with c⁺, c⁻, d⁺ and d⁻.
    """
    a_plus, a_minus, b_plus, b_minus = signed_parts(w)
    c_minus, d_plus = _below_zero(x.lo, move.rise), _below_zero(-x.hi, move.fall)
    total = _linear_part(a_plus, b_minus, *move)
    total = total.plus(_linear_part(b_plus - a_plus, a_minus - b_minus, c_minus, d_plus))
    if np.any((a_minus.hi > 0) & (b_plus.hi > 0)) and np.any((x.lo.lo < 0) & (x.hi.hi > 0)):
        less = _minima(a_minus, b_plus, x, move)
        total = Inward(total.rise - less.rise, total.fall - less.fall)
    return Inward(total.rise.maximum(0.0), total.fall.maximum(0.0))


@fused
def _linear_part(straight: Any, crossed: Any, p: Any, q: Any) -> Inward:
    return Inward(straight * p + crossed * q, crossed * p + straight * q)


def _minima(a_minus: Interval, b_plus: Interval, x: Twin, move: Inward) -> Inward:
    """How far min(a⁻d⁺, b⁺c⁻) and min(a⁻c⁻, b⁺d⁺) fall.

    Where either may be the lesser, the hull of the two falls would hold one move, but not a mean of many.
    """
    c = (-x.lo).maximum(0.0), _below_zero(x.lo, move.rise)
    d = x.hi.maximum(0.0), _below_zero(-x.hi, move.fall)

    def least(first: tuple[Interval, Interval], second: tuple[Interval, Interval]) -> Any:
        u, v, du, dv = a_minus * first[0], b_plus * second[0], a_minus * first[1], b_plus * second[1]
        return where(u.precedes(v), du, where(v.precedes(u), dv, (du + dv) | 0.0))

    return Inward(least(d, c), least(c, d))


class _Slopes:
    """`through_product` for a whole layer, as products of matrices."""

    def __init__(self, layer: Layer) -> None:
        self.layer, self.parts = layer, [matrix.values.ravel() for matrix in layer.signed_parts]
        self.straddling = np.flatnonzero((self.parts[1].hi > 0) & (self.parts[2].hi > 0) & layer.varies)

    @cached_property
    def widths(self) -> list[Matrix]:
        a_plus, a_minus, b_plus, b_minus = self.parts
        return [self.layer.matrix(b_plus - a_plus), self.layer.matrix(a_minus - b_minus)]

    def __call__(self, x: Twin, move: Inward) -> Inward:
        # First as if no end of x were below zero, and then the difference that that makes.
        x, (p, q) = x.map(with_constant), (with_constant(part, 0.0) for part in move)
        a_plus, a_minus, b_plus, b_minus = self.layer.signed_parts
        rise, fall = a_plus.apply(p) + a_minus.apply(q), b_minus.apply(p) + b_plus.apply(q)
        signed = (x.lo.lo < 0).any(axis=0)
        if signed.any() and self.layer.varies.any():
            below = stack([_below_zero(x.lo, p), _below_zero(x.hi, q)])
            plus, minus = (matrix.apply(below) for matrix in self.widths)
            rise, fall = rise + plus[0] - minus[1], fall + minus[0] - plus[1]
            both = ((x.lo.lo < 0) & (x.hi.hi > 0)).any(axis=0)
            entries = self.straddling[both[self.layer.columns[self.straddling]]]
            for own in (entries[part] for part in batches(len(entries), _TERMS // len(x.lo))):
                columns, total = self.layer.columns[own], adder(self.layer.rows[own], self.layer.shape[0])
                moved = Inward(p[..., columns], q[..., columns])
                less = _minima(self.parts[1][own], self.parts[2][own], x[:, columns], moved)
                rise, fall = rise - total.apply(less.rise), fall - total.apply(less.fall)
        return Inward(rise.maximum(0.0), fall.maximum(0.0))


class Narrowing:
    """Carries slopes forward through a wiring."""

    def __init__(self, wiring: Wiring) -> None:
        self.wiring = wiring
        self._layers: dict[int, _Slopes] = {}

    def __call__(
        self,
        state: Callable[[int], Twin],
        start: int,
        seed: Inward,
        reach: Interval,
        neurons: np.ndarray | None = None,
    ) -> Interval:
        """The slopes of the outputs' widths, (2, rows, outputs), in two amounts that each go up to `reach`.

        `reach` is (2, rows), `seed` has the slopes of value `start`, (2, rows, size), and `state` gives
        each value where both amounts are zero. `neurons` says that each row's seed has only that element.
        """
        moves, steps = {start: seed}, self.wiring.steps
        for value, (op, sources) in enumerate(steps[start:], start=start + 1):
            if not (given := [moves[source] for source in sources if source in moves]):
                continue
            moves[value] = move = reduce(Inward.plus, given)
            if isinstance(op, Activation):
                moves[value] = through_activation(op, _reached(state(sources[0]), move, reach), move)
            elif isinstance(op, Layer) and op.dense and sources == (start,) and neurons is not None:
                place = np.arange(len(neurons))[:, None], neurons[:, None]
                move = Inward(*(part[:, *place] for part in move))
                columns = op.weights[np.arange(op.shape[0]) * op.shape[1] + neurons[:, None]]
                moves[value] = through_product(columns, _reached(state(start)[place], move, reach), move)
            elif isinstance(op, Layer):
                if value not in self._layers:
                    self._layers[value] = _Slopes(op)
                moves[value] = self._layers[value](_reached(state(sources[0]), move, reach), move)
        if len(steps) not in moves:
            return Interval(np.zeros((*reach.shape, self.wiring.sizes[-1])), precision=reach.precision)
        return moves[len(steps)].rise + moves[len(steps)].fall


def _reached(state: Twin, slopes: Inward, reach: Interval) -> Twin:
    return region(state, Inward(*((part * reach[..., None]).sum(0) for part in slopes)))
