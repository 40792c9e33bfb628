"""The natural extension: a plain interval sweep as exact arithmetic would do it, with each end enclosed."""

from collections.abc import Callable, Iterable
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from intsens.arithmetic import Interval
from intsens.arithmetic.twin import Twin
from intsens.network import Activation, Hinge
from intsens.propagation.arrays import batches, broadcast_to, concatenate
from intsens.propagation.indices.wiring import Layer, Wiring, adder, with_constant

_TERMS = 2**16  # that are multiplied at a time


def image(function: Callable[[Interval], Interval], x: Twin, turns: Iterable[Any] = ()) -> Twin:
    """The range of a continuous function. It is tight if `turns` has every turning point that matters.

    An enclosure over all of x bounds the ends from outside, and values at points of x from inside.
    """
    points = [x.lo, x.hi, *(x.lo.maximum(turn).minimum(x.hi) for turn in turns)]
    values, outer = [function(point) for point in points], function(x.outer)
    least, greatest = reduce(Interval.minimum, values), reduce(Interval.maximum, values)
    return Twin(least | outer.lower, greatest | outer.upper)


def activate(activation: Activation, z: Twin) -> Twin:
    if activation.slopes[0] >= 0:
        return z.map(activation)
    assert isinstance(activation, Hinge)  # its extremes lie at the ends or at the kink
    values = [activation(end) for end in (z.lo, z.hi, z.lo.maximum(np.array(activation.kink)).minimum(z.hi))]
    return Twin(reduce(Interval.minimum, values), reduce(Interval.maximum, values))


def _step(op: Any, operands: list[Twin]) -> Twin:
    if not isinstance(op, Layer):
        return activate(op, operands[0]) if isinstance(op, Activation) else reduce(add, operands)
    x = operands[0].map(with_constant)
    if not (op.varies.any() and (x.lo.lo >= 0).all()):
        return op.twin.apply(x)
    a_plus, a_minus, b_plus, b_minus = op.signed_parts  # half of `TwinMatrix.apply` vanishes
    return Twin(a_plus.apply(x.lo) - a_minus.apply(x.hi), b_plus.apply(x.hi) - b_minus.apply(x.lo))


def _term_by_term(layer: Layer, x: Twin) -> Twin:
    """A dense layer without BLAS, whose a priori error later layers can magnify past the tolerance."""
    x, weights = x.map(with_constant), layer.twin.values
    terms = (weights * x[part, None] for part in batches(len(x.lo), _TERMS // weights.lo.size))
    sums = [part.map(lambda end: end.sum(-1)) for part in terms]
    return Twin(concatenate([part.lo for part in sums]), concatenate([part.hi for part in sums]))


def natural_values(wiring: Wiring, x: Interval) -> list[Twin]:
    """Every value at each point x, (points, size), with all the variables at their full widths."""
    values = [Twin.point(x)]
    for value, (op, sources) in enumerate(wiring.steps, start=1):
        operands = [values[source] for source in sources]
        careful = value in wiring.layers and wiring.layers[value].dense
        values.append(_term_by_term(wiring.layers[value], *operands) if careful else _step(op, operands))
    return values


def may_vary(wiring: Wiring, values: list[Twin]) -> np.ndarray:
    """(points, outputs): False where no variable has a path to the output, so that its width is exactly 0.

    A factor of zero and the flat piece of an activation each end a path. The floats only count paths.
    """
    moving = [np.zeros(values[0].shape, dtype=bool)]
    for op, sources in wiring.steps:
        z, own = values[sources[0]].outer, reduce(np.logical_or, (moving[source] for source in sources))
        if isinstance(op, Layer):
            weighs, rows = op.weights.outer.mag > 0, zip(with_constant(z).mag > 0, own, strict=True)
            terms = (op.varies & x[op.columns] | weighs & np.r_[on, False][op.columns] for x, on in rows)
            own = np.array([np.bincount(op.rows, row, op.shape[0]) for row in terms]) > 0
        elif isinstance(op, Activation):
            own = own & ~op(z).is_point
        moving.append(own)
    return moving[-1]


class NaturalSweep:
    """What becomes of the `natural_values` when something narrows."""

    def __init__(self, wiring: Wiring, values: list[Twin]) -> None:
        self.wiring, self.values, self.width = wiring, values, values[-1].width

    def states(self, at: np.ndarray, changed: dict[int, Twin]) -> Callable[[int], Twin]:
        """Looks a value up among the changed ones, and otherwise at the points `at`."""
        return lambda value: changed[value] if value in changed else self.values[value][at]

    def resumed(self, at: np.ndarray, start: int, given: Twin) -> Callable[[int], Twin]:
        """The values at the points `at` when value `start` is replaced."""
        changed = {start: given}
        state = self.states(at, changed)
        for value, (op, sources) in enumerate(self.wiring.steps[start:], start=start + 1):
            if changed.keys() & sources:
                changed[value] = _step(op, [state(source) for source in sources])
        return state

    def sliced(self, at: np.ndarray, owner: np.ndarray, slots: np.ndarray, slices: Twin) -> Interval:
        """The outputs' widths, (slices, len(at), outputs), when some variables are narrowed.

        At the point `at[owner[m]]`, variable `slots[m]` takes each of `slices[:, m]` in turn.
        """
        changed: dict[int, Twin] = {}
        state, count = self.states(at, changed), slices.shape[0]
        for value, (op, sources) in enumerate(self.wiring.steps, start=1):
            if changed.keys() & sources:
                changed[value] = _step(op, [state(source) for source in sources])
            if value not in self.wiring.layers:
                continue
            layer = self.wiring.layers[value]
            member, entry = layer.entries_of(slots)
            if len(member):  # a sum's ends are the sums of its terms' ends, so only these terms change
                x = state(sources[0]).map(with_constant)[..., owner[member], layer.columns[entry]]
                old, new = layer.weights[entry] * x, slices[:, member] * x
                total = adder(owner[member] * layer.shape[0] + layer.rows[entry], len(at) * layer.shape[0])
                changes = new.lo - old.lo, new.hi - old.hi
                lo, hi = (total.apply(change).reshape(count, len(at), -1) for change in changes)
                changed[value] = state(value) + Twin(lo, hi)
        width = state(len(self.wiring.steps)).width
        return broadcast_to(width, (count, len(at), self.wiring.sizes[-1]))
