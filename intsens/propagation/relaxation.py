"""One pass over a batch of boxes: an interval sweep, forward linear bounds, and backward substitution.

Each value's enclosure is the intersection of all three. Planes touch a smooth function to first order,
so the excess shrinks with the square of the box.
"""

from functools import reduce
from operator import add

import numpy as np

from intsens.arithmetic import Interval
from intsens.arithmetic.linear import AffineMap, Envelope, Planes
from intsens.arithmetic.threads import in_parallel
from intsens.network import Sum
from intsens.propagation.elementwise import Activate, Elementwise
from intsens.propagation.program import Program
from intsens.propagation.substitution import CACHED_NUMBERS, Substitution

MAX_VARIABLES = 32  # forward bounds cost a product for each variable; past this many, only backward ones run
USUAL_DOUBT = 0.25  # see `Relaxation`; looking again at surer elements costs more than it saves
_SMOOTH = 2.25  # a smooth step's planes gain less from tighter sources, so it takes this much more doubt


class Relaxation(Substitution):
    """Enclosures of every value of a program over each box, and the planes that bound its nonlinear steps.

    `variables` lists the inputs that forward bounds depend on, if any are wanted. An element that feeds a
    nonlinear step is bounded again, backward, where more than the share `doubt` of its width is relaxation
    error.
    """

    def __init__(
        self, program: Program, boxes: Interval, variables: np.ndarray | None, doubt: float = 0.0
    ) -> None:
        super().__init__(program, boxes)
        self.envelopes: list[Envelope] = []
        if variables is not None and len(variables) <= MAX_VARIABLES:
            self.envelopes.append(Envelope.of_boxes(boxes, variables))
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

    def lines(
        self, owner: np.ndarray, elements: np.ndarray, signs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Slopes s and constants c with sign·result[element] ≤ s·x + c throughout box `owner`."""
        groups = list(self.backward(len(self.program.steps), owner, elements, signs))
        slopes = np.concatenate([np.empty((0, self.program.sizes[0])), *(rows.terms[0] for rows in groups)])
        return slopes, np.concatenate([np.empty(0), *(rows.constant for rows in groups)])

    @property
    def slopes(self) -> list[np.ndarray]:
        """Each value's slopes in the variables, (boxes, variables, size), if there are forward bounds."""
        return [envelope.slopes[0] for envelope in self.envelopes]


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

    parts = in_parallel(run, len(flat), max(1, min(512, CACHED_NUMBERS // 8 // max(program.sizes))))
    return [
        np.concatenate(each).reshape(*boxes.shape[:-1], each[0].shape[-1])  # type: ignore[misc]
        for each in zip(*parts, strict=True)
    ]
