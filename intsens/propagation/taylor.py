"""One pass of the second order over a batch of boxes, for smooth programs with few variables.

Each value is a polynomial of degree two in the place in its box, plus a remainder. Units' curvatures then
cancel as they do in the network, and the excess shrinks with the cube of the box. Carried forward,
remainders would only add up, but each step bounds its own linearly, so they are substituted backward too.
"""

from dataclasses import replace

import numpy as np

from intsens.arithmetic import Interval
from intsens.arithmetic.linear import AffineMap, Quadratic
from intsens.arithmetic.linear.ceilings import line_above
from intsens.arithmetic.linear.polynomials import incidence
from intsens.propagation.elementwise import Elementwise
from intsens.propagation.expansions import Expander, can_expand
from intsens.propagation.program import Program, Step
from intsens.propagation.substitution import Substitution

MOST_VARIABLES = 12  # past this many, the terms of degree two cost more than they save
_UNITS_PER_DOUBT = 32  # bounding an element again costs more in a wider layer, so it takes more doubt


def suits(program: Program, variables: int) -> bool:
    """Whether `Taylor` can bound this program, and kinks are a small part of it."""
    steps = [(op, sources) for op, sources in program.steps if not isinstance(op, AffineMap)]
    counts = [0, 0]
    for op, sources in steps:
        if isinstance(op, Elementwise):
            counts[op.has_kink] += program.sizes[sources[0]]
    possible = all(can_expand(op, len(sources)) for op, sources in steps)
    return possible and 0 < variables <= MOST_VARIABLES and counts[0] > 2 * counts[1]


class Taylor:
    """Enclosures of every value of a program over each box, from models in these `variables`."""

    def __init__(self, program: Program, boxes: Interval, variables: np.ndarray) -> None:
        self.program, self.variables = program, variables
        self.models = [Quadratic.of_boxes(boxes, variables)]
        # An `Increment` is expanded in its first and last source.
        steps = tuple(Step(op, (s[0], s[-1]) if len(s) > 2 else s) for op, s in program.steps)
        self.remainders = remainders = Substitution(replace(program, steps=steps), self.models[0].rest)
        tightened: set[int] = set()
        for value, (op, sources) in enumerate(steps, start=1):
            if isinstance(op, Elementwise):
                for source in sorted({*sources} - tightened):
                    self._tighten(source)
                tightened.update(sources)
            operands = [self.models[source] for source in sources]
            if isinstance(op, AffineMap):
                model, remainders.charges[value] = operands[0].through_map(op)
            else:
                model, remainders.planes[value] = Quadratic.through(Expander(op), operands)
            self.models.append(model)
            remainders.bounds.append(model.rest)
        self.bounds = [boxes, *(model.range for model in self.models[1:])]

    def _tighten(self, value: int) -> None:
        """Bound a value's remainder again, backward, where it outweighs the linear part."""
        model, doubt = self.models[value], max(1.0, self.program.sizes[value] / _UNITS_PER_DOUBT)
        if not self.program.exact_by_sweep[value]:
            with np.errstate(all="ignore"):
                doubtful = model.rest.hi - model.rest.lo > doubt * model.linear + 2.0**-30
            self.remainders.tighten(value, doubtful)
            model.rest = self.remainders.bounds[value]

    def lines(
        self, owner: np.ndarray, elements: np.ndarray, signs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Slopes s and constants c with sign·result[element] ≤ s·x + c throughout box `owner`."""
        start, variables = self.models[0], self.variables
        groups = self.remainders.backward(len(self.program.steps), owner, elements, signs)
        rest = np.concatenate([np.empty(0), *(rows.maximum(0, start.rest) for rows in groups)])
        polynomials = self.models[-1].coefficients[owner, :, elements] * signs[:, None]
        middle, radius = start.rest[:, variables], start.slopes[:, np.arange(len(variables)), variables]
        slopes = np.zeros((len(owner), self.program.sizes[0]))
        slopes[:, variables], constants = line_above(polynomials, middle[owner], radius[owner])
        return slopes, (constants + Interval(-np.inf, rest, precision=constants.precision)).hi

    def gaps(self, owner: np.ndarray, elements: np.ndarray, signs: np.ndarray) -> dict[int, np.ndarray]:
        return self.remainders.gaps(owner, elements, signs)

    @property
    def slopes(self) -> list[np.ndarray]:
        return [model.slopes for model in self.models]

    def curvatures(self, owner: np.ndarray, elements: np.ndarray) -> np.ndarray:
        """For each row and variable, the size of the result's terms of degree two in it."""
        count = len(self.variables)
        higher = np.abs(self.models[-1].coefficients[owner, count:, elements])
        return higher @ incidence(count)
