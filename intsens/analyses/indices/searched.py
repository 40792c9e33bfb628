"""True widths by search: one problem, with a root for the whole box and one for each slice."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from intsens.analyses.indices.cuts import Cuts
from intsens.analyses.indices.estimate import EXACT_FACTOR, Estimate, Question
from intsens.analyses.indices.variables import ExactSides
from intsens.analyses.questions import proved_range
from intsens.arithmetic import Interval
from intsens.propagation.arrays import concatenate
from intsens.propagation.program import Program
from intsens.search import Problem, TwoSided
from intsens.search.goals import Standing
from intsens.search.loop import default_budget


class Subject(NamedTuple):
    """A program that takes the variables `slots`, which range over `sides`, and then perhaps a point."""

    program: Program
    sides: ExactSides
    slots: np.ndarray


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


def searched(question: Question, subject: Subject, chosen: np.ndarray, x: Interval) -> Estimate:
    """The chosen cuts' indices at each row of x. It has no columns if the program takes no point."""
    cuts, points = question.cuts, len(x)
    ends = _roots(cuts, subject, chosen)
    count = len(ends[0])
    beside = x.map_ends(np.repeat, count, 0)
    lower, upper = (concatenate([np.tile(end, (points, 1)), beside], 1) for end in ends)
    problem = Problem.two_sided(subject.program, lower, upper)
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


def _roots(cuts: Cuts, subject: Subject, chosen: np.ndarray) -> tuple[Interval, Interval]:
    """The ends of the whole box, and then of each chosen cut's slices.

    Cut points come from exact fractions, so that the roots are the same at every precision.
    """
    program, (lower, upper), slots = subject
    shares = np.array([Fraction(part, cuts.parts) for part in range(cuts.parts + 1)])[:, None]
    # A cut point rises with both ends, so the bounds on the ends give bounds on it.
    grid = Interval(*(lower[k] + (upper[k] - lower[k]) * shares for k in (0, 1)), precision=program.precision)
    owner, members = cuts.members(chosen)
    present = np.isin(members, slots)
    numbers = np.broadcast_to(cuts.numbers(len(owner)), (cuts.slices, len(owner)))[:, present]
    roots = 1 + owner[present] * cuts.slices + np.arange(cuts.slices)[:, None]
    sides = np.searchsorted(slots, members[present])
    first = np.zeros((1 + len(chosen) * cuts.slices, len(slots)), dtype=int)
    last = first + cuts.parts
    first[roots, sides], last[roots, sides] = numbers, numbers + 1
    return grid[first, np.arange(len(slots))], grid[last, np.arange(len(slots))]
