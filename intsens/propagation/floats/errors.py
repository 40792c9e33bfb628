"""Carry rounding errors through the linear relaxation.

A float run is the real network with an error added after each of its own nodes. The bound on that error
depends on the node's operands, so it is found during the pass, as soon as they are enclosed.
"""

from collections.abc import Callable
from functools import partial
from typing import Any
from weakref import proxy

import numpy as np

from intsens.arithmetic import Interval
from intsens.arithmetic.fusion.formula import fused
from intsens.arithmetic.linear import AffineMap, Planes
from intsens.network import Activation, Affine, Sum
from intsens.propagation.arrays import where
from intsens.propagation.elementwise import Activate, Elementwise
from intsens.propagation.floats.roundings import Roundings
from intsens.propagation.program import Builder
from intsens.propagation.relaxation import Relaxation


class _Disturb(Elementwise):
    """slope·v + error, for any slope and error within intervals of shape (boxes, size)."""

    def __init__(self, error: Callable[[], Interval], slope: Interval) -> None:
        self.error, self.slope = error, slope

    def __call__(self, *sources: Any) -> Any:
        return sources[0] * self.slope + self.error()

    def partials(self, *sources: Any) -> tuple[Any, ...]:
        return (self.slope,)

    def planes(self, *sources: Any) -> Planes:
        return _planes(self.slope, self.error(), sources[0])

    def bends(self, *sources: Interval) -> Any:
        return np.broadcast_to(np.logical_not(self.slope.is_point), sources[0].shape)


@fused
def _planes(slope: Any, error: Any, v: Any) -> Planes:
    """For any float q, slope·v = q·v + (slope − q)·v. The chords of the two extremes choose q."""
    positive = np.minimum(np.maximum(np.nan_to_num(v.hi / (v.hi - v.lo)), 0.0), 1.0)
    spread = (slope.hi - slope.lo) * positive
    above, below = slope.lo + spread, slope.hi - spread
    return Planes((below,), (above,), ((slope - below) * v + error).lo, ((slope - above) * v + error).hi)


class FloatRuns(Relaxation):
    """Every float run, and the real function, over boxes of shape (boxes, inputs).

    Where `overflows` is set, a number may pass the type's largest, and nothing here holds for that box.
    """

    def __init__(self, roundings: Roundings, boxes: Interval) -> None:
        self.roundings, net = roundings, roundings.net
        self.input_error = roundings.kind.conversion_error(boxes)
        self.overflows = (boxes.mag > roundings.kind.largest).any(axis=1)
        builder = Builder(net.n_inputs, roundings.precision)
        self.values = [0]  # where the network's values stand in the program
        self._errors: dict[int, Interval] = {}
        for index, node in enumerate(net.nodes):
            op: Any = Activate(node.op) if isinstance(node.op, Activation) else node.op
            op = AffineMap(*op.enclose(roundings.precision)) if isinstance(op, Affine) else op
            exact = builder.add(op, *(self.values[source] for source in node.sources))
            self.values.append(builder.add(self._disturbance(index), exact))
        varying = np.flatnonzero((boxes.lo < boxes.hi).any(axis=0))
        super().__init__(builder.finish(self.values[-1], fold=False), boxes + self.input_error, varying)

    def _disturbance(self, index: int, slope: Interval | None = None) -> _Disturb:
        # A proxy makes no reference cycle, so the arrays are freed at once.
        error = partial(FloatRuns._error, proxy(self), index)
        return _Disturb(error, Interval(1, precision=self.roundings.precision) if slope is None else slope)

    def _error(self, index: int) -> Interval:
        if index not in self._errors:
            node = self.roundings.net.nodes[index]
            error, peak = self.roundings.of(node, lambda value: self.bounds[self.values[value]])
            self.overflows |= ~np.all(np.abs(peak.hi) <= self.roundings.kind.largest, axis=1)
            self._errors[index] = where(self.overflows[:, None], 0.0, error)
        return self._errors[index]

    def outputs(self) -> Interval:
        """The outputs of every run."""
        return self._unless_overflow(self)

    def deviations(self) -> Interval:
        """A run's outputs less the real ones at the same input.

        An activation multiplies a deviation by a slope between the two values, which this pass encloses.
        """
        builder, values = Builder(self.program.sizes[0], self.program.precision), [0]
        for index, node in enumerate(self.roundings.net.nodes):
            value, slope = builder.add(Sum(), *(values[source] for source in node.sources)), None
            if isinstance(node.op, Affine):
                value = builder.add(AffineMap(node.op.enclose(builder.precision)[0]), value)
            elif isinstance(node.op, Activation):
                slope = node.op.slope(self.bounds[self.values[node.sources[0]]])
            values.append(builder.add(self._disturbance(index, slope), value))
        program = builder.finish(values[-1], fold=False)
        return self._unless_overflow(Relaxation(program, self.input_error, np.arange(0)))

    def _unless_overflow(self, relaxation: Relaxation) -> Interval:
        relaxation.tighten(len(relaxation.program.steps), np.ones(relaxation.bounds[-1].shape, dtype=bool))
        return where(self.overflows[:, None], Interval.entire(), relaxation.bounds[-1])
