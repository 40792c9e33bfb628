"""What one node of a network adds to its exact result when it runs in floats.

Each bound takes enclosures of the float operands, and holds 0, since a runtime may round less often.
"""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from intsens.arithmetic import Interval
from intsens.arithmetic.float_types import FloatType
from intsens.arithmetic.linear import AffineMap
from intsens.network import Activation, Divide, Hinge, Linear, Network, Node, Sum
from intsens.network.units import is_elementwise
from intsens.propagation.arrays import either_sign, stack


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
            node.op: _Weights(node.op, self.stored, precision)
            for node in net.nodes
            if isinstance(node.op, Linear)
        }

    def of(self, node: Node, enclosure: Callable[[int], Interval]) -> Rounding:
        """`enclosure` gives any earlier value of the run, by its number."""
        operands = list(map(enclosure, node.sources))
        if isinstance(node.op, Sum):
            return self._sum(operands)
        if isinstance(node.op, Linear):
            error, peak = self._linear(self._weights[node.op], *operands)
            before = self.net.nodes[node.sources[0] - 1] if node.sources[0] else node
            if isinstance(before.op, Divide) and before.op.epsilon is not None and is_elementwise(node.op):
                size = self._uncentred(before, enclosure(before.sources[0]))
                folded = self._folded_norm(self._weights[node.op], self._reciprocal(before.op)[0], size)
                return Rounding(error + folded.error, peak.maximum(folded.peak))
            return Rounding(error, peak)
        if isinstance(node.op, Divide):
            return self._divide(node, node.op, *operands)
        assert isinstance(node.op, Activation)
        (z,) = operands
        if isinstance(node.op, Hinge):
            error, peak = self._hinge(node.op, z)
        else:
            error = peak = Interval(self.allowances[node.op.name], precision=self.precision)
        # z may be flushed, which moves φ by its slope times that. So may the result.
        error = self.kind.flushed(z) * max(map(abs, node.op.slopes)) + error
        result = node.op(z) + either_sign(error)
        return Rounding(either_sign(error + self.kind.flushed(result)), abs(result).maximum(peak))

    def stored(self, constant: Interval) -> Interval:
        """What converting a constant, and perhaps flushing it, adds to it."""
        error = self.kind.conversion_error(constant)
        return error | -constant * np.where((constant + error).mig < self.kind.least_normal, 1.0, 0.0)

    def summation(self, positive: Interval, negative: Interval, terms: np.ndarray) -> Rounding:
        """For so many terms that aren't zero, given the total magnitudes of the positive and negative ones.

        In any order, a partial sum lies between the two totals, grown by (1 + u) for each rounding so far.
        Unlike nu/(1 − nu), that holds for every n. Each addition errs by half an ulp of it, or is flushed.
        One rounding is spare, for a wider accumulator that is rounded at the end.
        """
        roundings = np.where(terms > 1, terms, 0.0)
        counts, place = np.unique(roundings, return_inverse=True)
        growth = np.exp(self.unit * counts)[place.reshape(terms.shape)]  # (1 + u)ⁿ ≤ eⁿᵘ
        peak = (positive.maximum(negative) + self.tiny * roundings) * growth
        return Rounding(self.kind.half_ulp(peak).maximum(self.tiny) * roundings, peak)

    def _sum(self, operands: list[Interval]) -> Rounding:
        positive, negative = (reduce(add, ((x * sign).maximum(0.0) for x in operands)) for sign in (1, -1))
        error, peak = self.summation(positive, negative, np.sum([x.mag > 0 for x in operands], axis=0))
        return Rounding(either_sign(reduce(add, map(self.kind.flushed, operands), error)), peak)

    def _linear(self, weights: _Weights, x: Interval) -> Rounding:
        parts = stack([x, -x, self.kind.flushed(x)]).maximum(0.0).upper
        rising, falling = weights.rising.apply(parts), weights.falling.apply(parts)
        positive, negative, error = rising[0] + falling[1], rising[1] + falling[0], rising[2] + falling[2]
        # A product that is certainly zero is never rounded. Counts are exact in doubles.
        products = (weights.in_use @ np.asarray(x.mag > 0, dtype=float).T).T
        if weights.multiplies:  # each product errs by u times itself, or is flushed; a fused one errs by less
            error += (positive + negative) * self.unit + self.tiny * products
        added, peak = self.summation(
            positive + weights.bias.maximum(0.0) + error,
            negative - weights.bias.minimum(0.0) + error,
            products + (weights.bias.mag > 0),
        )
        return Rounding(either_sign(error + added) + weights.conversion(x), peak.maximum(weights.largest))

    def _rounded(self, x: Interval) -> Interval:
        return x + either_sign(self.kind.half_ulp(abs(x)) + self.kind.flushed(x))

    def _reciprocal(self, op: Divide) -> tuple[Interval, Interval]:
        """What a run multiplies by, rounded or not, and the greatest magnitude on the way to it."""
        divisor = op.divisor.enclose(self.precision)
        divisor += self.stored(divisor)
        peak = abs(divisor)
        if op.epsilon is not None:
            epsilon = Interval(op.epsilon, precision=self.precision)
            divisor = self._rounded(divisor + epsilon + self.stored(epsilon))
            peak, divisor = abs(divisor), self._rounded(divisor.maximum(0.0).sqrt())
        factor = self._rounded(1 / divisor)
        return factor.ravel()[op.elements], peak.maximum(abs(factor)).ravel()[op.elements]

    def _divide(self, node: Node, op: Divide, x: Interval) -> Rounding:
        """A division, or a product with the rounded reciprocal."""
        (factor, peak), size = self._reciprocal(op), abs(x)
        error = self.kind.half_ulp(size * abs(factor)) + self.kind.flushed(x) * abs(factor) + self.tiny
        if op.epsilon is not None:
            # Batch norm usually runs as a·t + (bias − a·mean), with x = t − mean. That rounds a and the two
            # products and their sums at the size of |t| + |mean|, and not of x. The products may be flushed.
            size = self._uncentred(node, x)
            error += size * abs(factor) * self.unit * 4 + self.tiny * 2
        exact = 1 / op.denominators(op.divisor.enclose(self.precision))
        peak = peak.maximum(size * abs(factor) + error)
        return Rounding((x * (factor - exact) | 0.0) + either_sign(error), peak)

    def _uncentred(self, division: Node, x: Interval) -> Interval:
        """A bound on |t| + |mean|, where a batch norm divides x = t − mean."""
        before = self.net.nodes[division.sources[0] - 1].op if division.sources[0] else None
        mean = before.enclose(self.precision)[1] if isinstance(before, Linear) else None
        return abs(x) if mean is None else abs(x) + abs(mean) * 2

    def _folded_norm(self, weights: _Weights, factor: Interval, size: Interval) -> Rounding:
        """What a·t + (bias − a·mean) adds at a batch norm's scale and bias, for a = scale·factor.

        Each of its five results may overflow or underflow, and bias − a·mean is rounded at the bias's size.
        The factor 2 and the spare `tiny` pay for rounding these errors in turn.
        """
        gain, bias = abs(weights.values * factor), abs(weights.bias)
        error = self.kind.flushed(gain) * size * 2 + self.tiny * 5 + bias * self.unit
        peak = (gain * size + bias) * np.exp(self.unit * 4) + error
        return Rounding(either_sign(error), peak.maximum(gain))

    def _hinge(self, hinge: Hinge, z: Interval) -> Rounding:
        """The error's magnitude. A comparison is exact, and so is a product with 0 or ±1."""
        kink = Interval(np.asarray(hinge.kink), precision=self.precision)
        shift = abs(self.stored(kink))
        if hinge.slopes == (0, 1):
            passes = (kink + shift).precedes(z) if hinge.right else z.precedes(kink - shift)
            return Rounding(shift * np.where(passes, 0.0, 1.0), abs(z))
        error = gain = Interval(0, precision=self.precision)
        for exact, part in ((hinge.left, (kink - z).maximum(0.0)), (hinge.right, (z - kink).maximum(0.0))):
            slope = Interval(exact, precision=self.precision)
            stored = abs(self.stored(slope))
            gain = gain.maximum(abs(slope) + stored)
            if abs(exact) not in (0, 1):
                error = error.maximum(part * stored + self.kind.half_ulp(part * (abs(slope) + stored)))
        if not np.any(hinge.kink):
            return Rounding(error, gain)
        # With the kink as stored, z − kink, its product and the final sum all stay below `size`. Their three
        # roundings and the shift reach the result with a factor of at most gain + 1.
        size = (abs(z) + abs(kink) + shift + self.tiny) * (gain + 1) * 2
        error += (shift + (self.kind.half_ulp(size) + self.tiny) * 3) * (gain + 1)
        return Rounding(error, size.maximum(gain))


class _Weights:
    """A linear node's weights as a run holds them, split by sign."""

    def __init__(self, op: Linear, stored: Callable[[Interval], Interval], precision: int) -> None:
        exact = AffineMap(*op.enclose(precision))
        bias = Interval(np.zeros(op.shape[0]), precision=precision) if exact.offset is None else exact.offset
        errors = stored(exact.matrix.values), stored(bias)
        self.conversion = AffineMap(exact.like(errors[0]), errors[1])
        self.values = weights = exact.matrix.values + errors[0]
        self.bias = bias + errors[1]
        self.rising, self.falling = (exact.like((weights * sign).maximum(0.0).upper) for sign in (1, -1))
        self.in_use = exact.like(np.asarray(weights.mag > 0, dtype=float)).mid
        self.multiplies = not np.all(np.isin(weights.mag, (0, 1)) & weights.is_point)
        self.largest = max(weights.mag.max(initial=0), self.bias.mag.max())
