"""Monotone reduction: shrink a box of variables to a face that still holds an output's maximum.

Where a derivative has one sign over the whole face, the variable is fixed at its better end. That narrows
the other derivatives, so it is repeated.
"""

from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add, or_
from typing import Any, NamedTuple

import numpy as np

from intsens.arithmetic import Interval, Matrix
from intsens.arithmetic.fusion.formula import fused
from intsens.arithmetic.twin import Twin
from intsens.network import Activation
from intsens.propagation.arrays import concatenate, where
from intsens.propagation.indices.wiring import Layer, Wiring, adder, with_constant

_ROUNDS = 12


class Reduced(NamedTuple):
    maximum: Interval  # (rows,): the true maximum
    gradient: Interval  # (rows, variables), over the face


class _Stray(NamedTuple):
    """How far a value strays from its enclosure on the face when any one fixed variable is let go.

    Either one element strays, by up to `lone`, or all do, by up to `spread`. Both are symmetric about 0.
    """

    lone: Interval
    spread: Interval


@fused
def _face(side: Any, lo: Any, hi: Any) -> Any:
    return np.where(side > 0, hi, np.where(side < 0, lo, lo | hi))


@dataclass(frozen=True, eq=False)
class Faces:
    wiring: Wiring

    @cached_property
    def entangled(self) -> np.ndarray:
        """The variables that meet one sum twice, forward or backward. `_Stray` allows for one term only."""
        home, entry = self.wiring.places
        found = home < 0
        for layer in self.wiring.layers.values():
            shared = layer.varies & (np.r_[entry, 0][layer.slots] < 0)
            for labels, own in ((layer.rows, shared), (layer.columns, shared & ~layer.is_bias)):
                keys = layer.slots[own] * max(layer.shape) + labels[own]
                keys, counts = np.unique(keys, return_counts=True)
                found[keys[counts > 1] // max(layer.shape)] = True
        return found

    def __call__(self, x: Interval, seeds: np.ndarray, box: Twin, kept: np.ndarray | None) -> Reduced:
        """Maximise seeds·y at the point x, row by row, with the variables in `box`.

        The `kept` variables are never fixed, so the face holds the maximum however they are restricted.
        With `kept=None`, the face with any one variable let go holds the maximum however that one is.
        """
        side, result, gradient = self._reduce(x, seeds, box, kept)
        # A vertex attains a value. By the mean value theorem the rest of the face is no further above it.
        vertex = _face(self._best_vertex(x, seeds, box, side, gradient), box.lo, box.hi)
        attained = (self._sweep(x, vertex, None)[0][-1] * seeds).sum(-1)
        gain = where(side == 0, gradient * (box.outer - vertex), 0.0).sum(-1)
        return Reduced(attained.lower | (attained + gain).minimum((result * seeds).sum(-1)).upper, gradient)

    def _reduce(
        self, x: Interval, seeds: np.ndarray, box: Twin, kept: np.ndarray | None
    ) -> tuple[np.ndarray, Interval, Interval]:
        """The face, as a side for each variable (±1, or 0 if free), and the outputs and gradient on it."""
        fixable = self.wiring.varies & ~(self.entangled if kept is None else kept)
        side = np.zeros((len(x), len(self.wiring.varies)), dtype=np.int8)
        rounds = 0
        while True:
            slack = where(side != 0, box.width, 0.0) if kept is None and rounds else None
            result, gradient = self._gradient(x, seeds, _face(side, box.lo, box.hi), slack)
            free, rising = side == 0, gradient.lo >= 0
            settled = free & fixable & (rising | (gradient.hi <= 0))
            side[settled & rising], side[settled & ~rising] = 1, -1
            rounds += 1
            if rounds == _ROUNDS or 1000 * np.count_nonzero(settled) <= np.count_nonzero(free):
                return side, result, gradient
            del gradient  # to make room for the next

    def _best_vertex(
        self, x: Interval, seeds: np.ndarray, box: Twin, side: np.ndarray, gradient: Interval
    ) -> np.ndarray:
        """A guess, from the slopes at the face's middle. Where those are flat, the whole face's decide."""
        middle = Interval(_face(side, box.lo, box.hi).mid, precision=x.precision)
        uphill = self._gradient(x, seeds, middle, None)[1].mid > -(2.0**-30) * gradient.mid
        return np.where(side == 0, np.where(uphill, np.int8(1), np.int8(-1)), side)

    def _sweep(
        self, x: Interval, variables: Interval, slack: Interval | None
    ) -> tuple[list[Interval], dict[int, Interval]]:
        """Every value, and the layers' entries. A variable may stray from the face by its `slack`."""
        values, weights = [x], {}
        strays = [_Stray(x * 0.0, x * 0.0)]
        for value, (op, sources) in enumerate(self.wiring.steps, start=1):
            z, stray = values[sources[0]], strays[sources[0]] if slack is not None else strays[0]
            if isinstance(op, Layer):
                z = with_constant(z)
                if value in self.wiring.layers:
                    weights[value] = op.entries(variables, op.weights.outer)
                values.append(op.times(weights.get(value), z))
                if slack is not None:
                    strays.append(self._stray(op, weights.get(value), z, stray, slack))
            elif isinstance(op, Activation):
                values.append(op(z))
                if slack is not None:
                    slope = op.slope(z + (stray.lone | stray.spread))
                    strays.append(_Stray(slope * stray.lone, slope * stray.spread))
            else:
                values.append(reduce(add, (values[source] for source in sources)))
                if slack is not None:
                    spread = reduce(add, (reduce(or_, strays[source]) for source in sources))
                    strays.append(_Stray(spread * 0.0, spread))
        if slack is not None:
            values = [z + (stray.lone | stray.spread) for z, stray in zip(values, strays, strict=True)]
        return values, weights

    def _stray(
        self, layer: Layer, weights: Interval | None, x: Interval, stray: _Stray, slack: Interval
    ) -> _Stray:
        lone, spread = (with_constant(part, 0.0) for part in stray)
        spread = layer.times(weights, spread)
        if lone.mag.any():
            spread |= layer.largest_term(layer.weights.outer if weights is None else weights, lone)
        if weights is None:
            return _Stray(spread * 0.0, spread)
        own = layer.largest_term(layer.entries(slack, 0.0), x)
        return _Stray(spread * 0.0, spread | own) if layer.shares else _Stray(own, spread)

    def _gradient(
        self, x: Interval, seeds: np.ndarray, variables: Interval, slack: Interval | None
    ) -> tuple[Interval, Interval]:
        """The outputs, and the derivative of seeds·y in every variable."""
        (values, weights), steps = self._sweep(x, variables, slack), self.wiring.steps
        adjoints, terms = {len(steps): Interval(seeds, precision=x.precision)}, {}
        first = min(self.wiring.layers)
        for value in range(len(steps), first - 1, -1):
            (op, sources), z = steps[value - 1], values[steps[value - 1].sources[0]]
            adjoint = adjoints.pop(value) if value in adjoints else values[value] * 0.0
            if value in weights:
                terms[value] = self.wiring.layers[value].outer_product(adjoint, with_constant(z))
            if max(sources) < first:
                continue
            if isinstance(op, Layer):
                back = op.times(weights.get(value), adjoint, transposed=True)
                if slack is not None and value in weights:
                    back += op.largest_term(op.entries(slack, 0.0), adjoint, transposed=True)
                adjoint = back[:, :-1]
            elif isinstance(op, Activation):
                adjoint = adjoint * op.slope(z)
            for source in sources:
                adjoints[source] = adjoints[source] + adjoint if source in adjoints else adjoint
        del weights, variables  # each is as large as the result
        entries = concatenate([terms.pop(value) for value in self.wiring.layers], axis=1)
        return values[-1], self._by_variable(entries)

    def _by_variable(self, terms: Interval) -> Interval:
        """From a term for each entry of the layers that vary, the sum for each variable."""
        gather = self._gather
        return gather.apply(terms)[:, :-1] if isinstance(gather, Matrix) else terms[:, gather]

    @cached_property
    def _gather(self) -> Matrix | np.ndarray:
        slots = np.concatenate([layer.slots for layer in self.wiring.layers.values()])
        count = len(self.wiring.varies)
        once = (np.bincount(slots, minlength=count)[:count] == 1).all()
        return np.argsort(slots)[:count] if once else adder(slots, count + 1)
