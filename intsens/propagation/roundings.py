"""What one node of a network adds to its exact result when it runs in floats.

Each bound takes enclosures of the float operands, and holds 0, since a runtime may round less often.
"""

from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from intsens.arithmetic import Interval, Matrix
from intsens.arithmetic.float_types import FloatType
from intsens.arithmetic.linear import AffineMap
from intsens.network import Activation, Divide, Hinge, Linear, Network, Node, Sum


class Rounding(NamedTuple):
    """The float result less the exact one, and the greatest magnitude on the way to it."""

    error: Interval
    peak: Interval


class Roundings:
    """The rounding of each node of a network, in one float type. `allowances` go by activation name."""

    def __init__(self, net: Network, kind: FloatType, allowances: dict[str, float], precision: int) -> None:
        self.net, self.kind, self.allowances, self.precision = net, kind, allowances, precision
        self.unit, self.tiny = (Interval(x, precision=precision) for x in (kind.unit, kind.least_normal))
        self._weights = {
            node.op: _Weights(node.op, self) for node in net.nodes if isinstance(node.op, Linear)
        }

    def of(self, node: Node, operands: list[Interval]) -> Rounding:
        if isinstance(node.op, Sum):
            return self._sum(operands)
        if isinstance(node.op, Linear):
            return self._weights[node.op].rounding(*operands)
        if isinstance(node.op, Divide):
            return self._divide(node.op, node.sources[0], *operands)
        assert isinstance(node.op, Activation)
        (z,) = operands
        steepest = max(map(abs, node.op.slopes))
        # The result may be flushed, and so may z, which moves φ by its slope times that.
        error = self._hinge(node.op, z) if isinstance(node.op, Hinge) else self.allowances[node.op.name]
        error = self.kind.flushed(z) * steepest + error
        size = abs(node.op(z)) + error
        return Rounding(_either_sign(error + self.kind.flushed(node.op(z) + _either_sign(error))), size)

    def stored(self, constant: Interval) -> Interval:
        """What converting a constant, and perhaps flushing it, adds to it."""
        error = self.kind.conversion_error(constant)
        return np.where((constant + error).mig < self.kind.least_normal, error | -constant, error)

    def summation(self, positive: Interval, negative: Interval, terms: np.ndarray) -> Rounding:
        """For `terms` numbers that aren't zero, given the total magnitudes of the positive and the negative ones.

        In any order, a partial sum lies between the two totals, grown by (1 + u) for each rounding so far.
        Unlike nu/(1 − nu), that holds for every n. Each addition errs by half an ulp of it, or is flushed.
        One rounding is spare, for a wider accumulator that is rounded at the end.
        """
        lengths, place = np.unique(terms, return_inverse=True)
        growth = np.exp(self.unit * lengths)[place.reshape(terms.shape)]  # (1 + u)ⁿ ≤ eⁿᵘ
        roundings = np.where(terms > 1, terms, 0.0)
        peak = np.where(
            terms > 1, (np.maximum(positive, negative) + self.tiny * terms) * growth, positive + negative
        )
        # A flushed sum is exact, so its error is the larger of the two and never both.
        return Rounding(np.maximum(self.kind.half_ulp(peak), self.tiny) * roundings, peak)

    def _sum(self, operands: list[Interval]) -> Rounding:
        positive, negative = (reduce(add, (np.maximum(x * sign, 0.0) for x in operands)) for sign in (1, -1))
        error, peak = self.summation(positive, negative, np.sum([x.mag > 0 for x in operands], axis=0))
        return Rounding(_either_sign(reduce(add, map(self.kind.flushed, operands), error)), peak)

    def _rounded(self, x: Interval) -> Interval:
        return x + _either_sign(self.kind.half_ulp(abs(x)) + self.kind.flushed(x))

    def _divide(self, op: Divide, source: int, x: Interval) -> Rounding:
        """A division, or a product with the rounded reciprocal."""
        divisor = op.divisor.enclose(self.precision)
        exact, divisor = 1 / op.denominators(divisor), divisor + self.stored(divisor)
        peak, size = abs(divisor), abs(x)
        if op.epsilon is not None:
            epsilon = Interval(op.epsilon, precision=self.precision)
            divisor = self._rounded(divisor + epsilon + self.stored(epsilon))
            peak, divisor = abs(divisor), self._rounded(np.maximum(divisor, 0.0).sqrt())
        divisor, peak = divisor.ravel()[op.elements], peak.ravel()[op.elements]
        factor = self._rounded(1 / divisor)
        error = self.kind.half_ulp(size * abs(factor)) + self.kind.flushed(x) * abs(factor) + self.tiny
        if op.epsilon is not None:
            # Batch norm usually runs as a·t + (bias − a·mean), with x = t − mean. That rounds a and the two
            # products and their sums at the size of |t| + |mean|, and not of x.
            before = self.net.nodes[source - 1].op if source else None
            mean = before.enclose(self.precision)[1] if isinstance(before, Linear) else None
            size = size if mean is None else size + abs(mean) * 2
            error += size * abs(factor) * self.unit * 4
        peak = np.maximum(np.maximum(peak, abs(factor)), size * abs(factor) + error)
        return Rounding((x * (factor - exact) | 0.0) + _either_sign(error), peak)

    def _hinge(self, hinge: Hinge, z: Interval) -> Interval:
        """A comparison is exact, and so is a product with 0 or ±1."""
        kink = Interval(np.asarray(hinge.kink), precision=self.precision)
        shift = abs(self.stored(kink))
        if hinge.slopes == (0, 1):
            return shift
        error = gain = np.zeros_like(z)
        for exact, part in (
            (hinge.left, np.minimum(z - kink, 0.0)),
            (hinge.right, np.maximum(z - kink, 0.0)),
        ):
            slope = Interval(exact, precision=self.precision)
            stored = abs(self.stored(slope))
            gain = np.maximum(gain, abs(slope) + stored)
            if abs(exact) not in (0, 1):
                error = np.maximum(error, abs(part) * stored + self.kind.half_ulp(abs(part) * gain))
        if np.any(
            hinge.kink
        ):  # z − kink and the final sum are rounded too, and all of it sees the stored kink
            size = (abs(z) + abs(kink) + shift) * (gain + 1) * 2
            error += (shift + self.kind.half_ulp(size) * 2 + self.tiny) * (gain + 1) * 2
        return error


class _Weights:
    """A linear node's weights as a run holds them, split by sign."""

    def __init__(self, op: Linear, roundings: Roundings) -> None:
        self.roundings, exact = roundings, AffineMap(*op.enclose(roundings.precision))
        weights = exact.matrix.values
        bias = (
            Interval(np.zeros(op.shape[0]), precision=weights.precision)
            if exact.offset is None
            else exact.offset
        )
        errors = roundings.stored(weights), roundings.stored(bias)
        self.conversion = AffineMap(exact.like(errors[0]), errors[1])
        weights, self.bias = weights + errors[0], bias + errors[1]
        self.rising, self.falling = (exact.like(np.maximum(weights * sign, 0.0).upper) for sign in (1, -1))
        self.pattern: Matrix = exact.like(np.asarray(weights.mag > 0, dtype=float))
        self.multiplies = not np.isin(weights.mig, (0, 1)).all() or not weights.is_point.all()
        self.largest = np.maximum(abs(weights).max() if weights.size else 0.0, abs(self.bias).max())

    def rounding(self, x: Interval) -> Rounding:
        roundings, kind = self.roundings, self.roundings.kind
        parts = np.stack([np.maximum(x, 0.0).upper, np.maximum(-x, 0.0).upper, kind.flushed(x).upper])
        with_rising, with_falling = self.rising.apply(parts), self.falling.apply(parts)
        positive, negative = with_rising[0] + with_falling[1], with_rising[1] + with_falling[0]
        # Sums of zeros and ones are exact in doubles. A product that is certainly zero is never rounded.
        products = (self.pattern.mid @ np.asarray(x.mag > 0, dtype=float).T).T
        error = with_rising[2] + with_falling[2]
        if self.multiplies:
            # Each product errs by u times itself, or is flushed. A fused one errs by less. The two totals may
            # peak at opposite ends of x, so their sum only overstates that of the magnitudes.
            error += (positive + negative) * roundings.unit + roundings.tiny * products
        positive, negative = positive + np.maximum(self.bias, 0.0), negative + np.maximum(-self.bias, 0.0)
        added, peak = roundings.summation(positive + error, negative + error, products + (self.bias.mag > 0))
        total = np.where(products + self.bias.mag > 0, _either_sign(error + added), 0.0)
        return Rounding(total + self.conversion(x), np.maximum(peak, self.largest))


def _either_sign(size: Interval) -> Interval:
    return size | -size
