"""Backward substitution: carry rows from a value of a program to its input, through each step's planes."""

from collections.abc import Iterator

import numpy as np

from intsens.arithmetic import Interval
from intsens.arithmetic.linear import AffineMap, Planes, Rows
from intsens.propagation.program import Program

CACHED_NUMBERS = 2**17  # rows go backward in groups of about this many coefficients


class Substitution:
    """Enclosures of a program's values over each box, and what bounds each step by its sources.

    A nonlinear step has `planes`. An affine one has a charge, which by default is the step's own.
    """

    def __init__(self, program: Program, boxes: Interval) -> None:
        self.program, self.bounds = program, [boxes]
        self.planes: dict[int, Planes] = {}
        self.charges: dict[int, Interval] = {}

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
            max(128, CACHED_NUMBERS // max(self.program.sizes[: value + 1])) if seen is None else len(owner)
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
                elif key not in self.planes:
                    rows.through_sum(key, sources, operands)
                else:
                    if seen is not None:
                        seen[key] = rows.terms[key]
                    rows.through_planes(key, self.planes[key], sources, operands)
            yield rows

    def _charge(self, value: int) -> Interval:
        if value not in self.charges:
            op, (source,) = self.program.steps[value - 1]
            assert isinstance(op, AffineMap)
            self.charges[value] = op.charge(self.bounds[source])
        return self.charges[value]

    def gaps(self, owner: np.ndarray, elements: np.ndarray, signs: np.ndarray) -> dict[int, np.ndarray]:
        """About how much each element of each nonlinear step adds to a row's bound. It only serves choices.

        No box may have two rows.
        """
        seen: dict[int, np.ndarray] = {}
        next(self.backward(len(self.program.steps), owner, elements, signs, seen))
        for value, coefficients in seen.items():
            planes, sources = self.planes[value], self.program.steps[value - 1].sources
            gap = planes.ceiling - planes.floor
            for source, below, above in zip(sources, planes.below, planes.above, strict=True):
                if above is not below:
                    gap += (above - below) * (0.5 * (self.bounds[source].lo + self.bounds[source].hi))
            seen[value] = np.zeros_like(gap)
            seen[value][owner] = np.abs(coefficients)
            seen[value] *= gap
        return seen
