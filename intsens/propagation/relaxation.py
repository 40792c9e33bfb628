"""One pass over a batch of boxes: an interval sweep, forward linear bounds, and backward substitution.

Each value's enclosure is the intersection of all three. Planes touch a smooth function to first order,
so the excess shrinks with the square of the box.
"""

from collections.abc import Iterator
from functools import reduce
from operator import add

import numpy as np

from intsens.arithmetic import Interval
from intsens.arithmetic.linear import AffineMap, Envelope, Planes, Rows
from intsens.network import Sum
from intsens.network.threads import in_parallel
from intsens.propagation.elementwise import Activate, Elementwise
from intsens.propagation.program import Program

MAX_VARIABLES = 32  # forward bounds cost a product for each variable; past this many, only backward ones run
USUAL_DOUBT = 0.25  # see `Relaxation`; looking again at surer elements costs more than it saves
_SMOOTH = 2.25  # a smooth step's planes gain less from tighter sources, so it takes this much more doubt
_CACHED_NUMBERS = 2**17  # rows go backward in groups of about this many coefficients


class Relaxation:
    """Enclosures of every value of a program over each box, and the planes that bound its nonlinear steps.

    `variables` lists the inputs that forward bounds depend on, if any are wanted. An element that feeds a
    nonlinear step is bounded again, backward, where more than the share `doubt` of its width is relaxation
    error.
    """

    def __init__(
        self, program: Program, boxes: Interval, variables: np.ndarray | None, doubt: float = 0.0
    ) -> None:
        self.program, self.bounds = program, [boxes]
        self.planes: dict[int, Planes] = {}
        self.envelopes: list[Envelope] = []
        if variables is not None and len(variables) <= MAX_VARIABLES:
            self.envelopes.append(Envelope.of_boxes(boxes, variables))
        self._charges: dict[int, Interval] = {}
        tightened: set[int] = set()
        for value, (op, sources) in enumerate(program.steps, start=1):
            if isinstance(op, Elementwise):
                if fresh := [s for s in sources if s not in tightened and not program.exact_by_sweep[s]]:
                    bends = op.bends(*(self.bounds[source] for source in sources))
                    for source in fresh:
                        self.tighten(
                            source, bends & self._doubtful(source, doubt * (1 if op.has_kink else _SMOOTH))
                        )
                    tightened.update(fresh)
                self.planes[value] = op.planes(*(self.bounds[source] for source in sources))
            operands = [self.bounds[source] for source in sources]
            bound = reduce(add, operands) if isinstance(op, Sum) else op(*operands)
            if self.envelopes:
                self.envelopes.append(self._forward(value))
                if not (isinstance(op, Activate) or program.exact_by_sweep[value]):
                    bound = bound & self.envelopes[value].range
            self.bounds.append(bound)

    def _forward(self, value: int) -> Envelope:
        op, sources = self.program.steps[value - 1]
        operands = [self.envelopes[source] for source in sources]
        if isinstance(op, AffineMap):
            return operands[0].through_map(op)
        if isinstance(op, Sum):
            ones, zeros = (np.full(operands[0].rest.shape, fill) for fill in (1.0, 0.0))
            return Envelope.through_planes(
                Planes((ones,) * len(sources), (ones,) * len(sources), zeros, zeros), operands
            )
        return Envelope.through_planes(self.planes[value], operands)

    def _doubtful(self, value: int, doubt: float) -> np.ndarray | bool:
        if not self.envelopes or not doubt:
            return True
        rest, bound = self.envelopes[value].rest, self.bounds[value]
        with np.errstate(over="ignore"):
            return rest.hi - rest.lo > doubt * (bound.hi - bound.lo)

    def tighten(self, value: int, chosen: np.ndarray) -> None:
        """Intersect the chosen elements of a value, (boxes, size), with their backward bounds."""
        owner, elements = np.nonzero(chosen)
        if not len(owner):
            return
        both = self.backward(value, owner.repeat(2), elements.repeat(2), np.tile([-1.0, 1.0], len(owner)))
        ends = np.full((2, *chosen.shape), np.inf)
        ends[:, owner, elements] = (
            np.concatenate([rows.maximum(0, self.bounds[0]) for rows in both]).reshape(-1, 2).T
        )
        self.bounds[value] = self.bounds[value] & Interval(-ends[0], ends[1])

    def backward(
        self,
        value: int,
        owner: np.ndarray,
        elements: np.ndarray,
        signs: np.ndarray,
        seen: dict[int, np.ndarray] | None = None,
    ) -> Iterator[Rows]:
        """Linear upper bounds, in the input, on sign·value[element] over box `owner`, a group at a time.

        `seen`, if given, collects the coefficients that reach each nonlinear step, and there is one group.
        """
        group = (
            max(128, _CACHED_NUMBERS // max(self.program.sizes[: value + 1])) if seen is None else len(owner)
        )
        for start in range(0, len(owner), group):
            part = slice(start, start + group)
            op, sources = self.program.steps[value - 1]
            if isinstance(op, AffineMap) and op.matrix.pattern is None:
                rows = Rows.of_outputs(
                    owner[part], elements[part], signs[part], op, sources[0], self._charge(value)
                )
            else:
                rows = Rows.of_elements(
                    owner[part], elements[part], signs[part], value, self.program.sizes[value]
                )
            while key := max(rows.terms):
                op, sources = self.program.steps[key - 1]
                operands = [self.bounds[source] for source in sources]
                if isinstance(op, AffineMap):
                    rows.through_map(key, op, sources[0], operands[0], self._charge(key))
                elif isinstance(op, Sum):
                    rows.through_sum(key, sources, operands)
                else:
                    if seen is not None:
                        seen[key] = rows.terms[key]
                    rows.through_planes(key, self.planes[key], sources, operands)
            yield rows

    def _charge(self, value: int) -> Interval:
        if value not in self._charges:
            op, (source,) = self.program.steps[value - 1]
            assert isinstance(op, AffineMap)
            self._charges[value] = op.charge(self.bounds[source])
        return self._charges[value]

    def blame(
        self, owner: np.ndarray, elements: np.ndarray, signs: np.ndarray, shares: np.ndarray
    ) -> np.ndarray:
        """For each row, about how much of its bound's excess each variable causes. It only chooses splits.

        What can't be traced to a variable is divided by `shares`, (boxes, variables).
        """
        seen: dict[int, np.ndarray] = {}
        next(self.backward(len(self.program.steps), owner, elements, signs, seen))
        blame = np.zeros((len(self.bounds[0]), self.envelopes[0].slopes.shape[2]))
        for value, coefficients in seen.items():
            planes, sources = self.planes[value], self.program.steps[value - 1].sources
            gap = planes.ceiling - planes.floor
            for source, below, above in zip(sources, planes.below, planes.above, strict=True):
                gap += (above - below) * (0.5 * (self.bounds[source].lo + self.bounds[source].hi))
            weight = np.zeros_like(gap)
            weight[owner] = np.abs(coefficients)
            weight *= gap
            for source in sources:
                slopes = np.abs(self.envelopes[source].slopes[0])
                total = slopes.sum(axis=1)
                blame += (slopes @ (weight / (total + 2.0**-500))[..., None])[..., 0]
                if source == sources[0]:
                    blame += np.sum(weight, axis=1, where=total == 0)[:, None] * shares
        return blame[owner]


def relax(program: Program, boxes: Interval, *, every_value: bool, doubt: float = 0.0) -> list[Interval]:
    """One pass over boxes of shape (..., inputs): the enclosure of the result, or of every step's value."""
    flat = boxes.reshape(-1, program.sizes[0])
    # Forward bounds serve to spare backward ones, and with no kink or doubt to settle they would spare none.
    forward = doubt or any(isinstance(op, Elementwise) and op.has_kink for op, _ in program.steps)
    variables = np.flatnonzero(~flat.is_point.all(axis=0)) if forward else None
    values = range(1 if every_value else len(program.steps), len(program.steps) + 1)

    def run(part: slice) -> list[Interval]:
        relaxation = Relaxation(program, flat[part], variables, doubt)
        for value in values:
            if not program.exact_by_sweep[value]:
                relaxation.tighten(value, np.ones(relaxation.bounds[value].shape, dtype=bool))
        return [relaxation.bounds[value] for value in values]

    parts = in_parallel(run, len(flat), max(1, min(512, _CACHED_NUMBERS // 8 // max(program.sizes))))
    return [
        np.concatenate(each).reshape(*boxes.shape[:-1], each[0].shape[-1])  # type: ignore[misc]
        for each in zip(*parts, strict=True)
    ]
