"""True widths by search: one problem, with a root for the whole box and one for each slice."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from intsens.analyses.indices.estimate import EXACT_FACTOR, Estimate, Question
from intsens.analyses.questions import proved_range
from intsens.arithmetic import Box, Interval
from intsens.propagation.arrays import concatenate
from intsens.propagation.program import Program
from intsens.search import Problem, TwoSided
from intsens.search.goals import Standing
from intsens.search.loop import default_budget


@dataclass(frozen=True)
class _OfTheWhole:
    """Every end to within a share of the whole box's width, since that is what an index divides by."""

    points: int

    def levels(self, standing: Standing) -> tuple[np.ndarray, np.ndarray]:
        _, widths = TwoSided().levels(standing)
        by_point = widths.reshape(self.points, -1, widths.shape[1])
        whole = np.broadcast_to(by_point.max(axis=1, keepdims=True), by_point.shape).reshape(widths.shape)
        # Four ends each add their gap to an index. The absolute tolerance is the index's, so it scales too.
        gaps: Any = (standing.atol + EXACT_FACTOR * standing.rtol) / 4 * whole
        return TwoSided().levels(standing._replace(rtol=0.0, atol=gaps))[0], whole


def searched(
    question: Question, program: Program, box: Box, slots: np.ndarray, chosen: np.ndarray, x: Interval
) -> Estimate:
    """The chosen cuts' indices. The program takes the variables `slots`, in `box`, and then a row of x."""
    cuts, points = question.cuts, len(x)
    lower, upper = _roots(question, box, slots, chosen, program.precision)
    count = len(lower)
    lower, upper = (
        concatenate([np.tile(end, (points, 1)), x.map_ends(np.repeat, count, 0)], 1) for end in (lower, upper)
    )
    problem = Problem.two_sided(program, lower, upper)
    search = question.search
    if search.max_boxes is None:
        search = search.but(max_boxes=len(lower) + default_budget(problem))
    outcome = search.maximize(problem, _OfTheWhole(points), "indices")
    outer = proved_range(outcome).reshape(points, count, -1)
    attained = outcome.attained.reshape(points, count, -1)
    # Each true end lies between what is attained and what is proved. A slice is a part of the whole box.
    sides = []
    for inner, proved in ((attained[..., 0::2], -outer), (attained[..., 1::2], outer)):
        whole = inner.max(axis=1).lower | proved[:, 0].upper
        each = (inner.lower | proved.upper).minimum(whole[:, None])
        sides.append((whole, each[:, 1:]))
    width, widths = ((low + high).maximum(0.0) for low, high in zip(*sides, strict=True))
    widths = widths.reshape(points, len(chosen), cuts.slices, width.shape[1]).transpose(0, 3, 1, 2)
    return Estimate.of_slices(widths, width, question.pinching)


def _roots(
    question: Question, box: Box, slots: np.ndarray, chosen: np.ndarray, precision: int
) -> tuple[Interval, Interval]:
    """Cut points come from exact fractions, so that the roots are the same at every precision."""
    cuts, sides = question.cuts, np.arange(len(box))
    shares = np.array([Fraction(part, cuts.parts) for part in range(cuts.parts + 1)])[:, None]
    lower, upper = np.array(box.lower, dtype=object), np.array(box.upper, dtype=object)
    grid = Interval(lower + (upper - lower) * shares, precision=precision)
    owner, members = cuts.members(chosen)
    numbers, present = (
        np.broadcast_to(cuts.numbers(len(owner)), (cuts.slices, len(owner))),
        np.isin(members, slots),
    )
    first = np.zeros((1 + len(chosen) * cuts.slices, len(box)), dtype=int)
    last = first + cuts.parts
    places = (
        1 + owner[present] * cuts.slices + np.arange(cuts.slices)[:, None],
        np.searchsorted(slots, members[present]),
    )
    first[places], last[places] = numbers[:, present], numbers[:, present] + 1
    return grid[first, sides], grid[last, sides]
