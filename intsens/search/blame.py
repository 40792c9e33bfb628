"""Where a bound's excess comes from. These floats only choose each box's split and its children's order."""

from typing import NamedTuple

import numpy as np

from intsens.network import Smooth
from intsens.propagation.taylor import Taylor
from intsens.search.examine import Examination

_CURVATURE_SHARE = 0.25  # about how much of the terms of degree two a line above them gives away


class Blame(NamedTuple):
    """For each of some linear bounds, in boxes of their own."""

    by_variable: np.ndarray  # about how much of the excess each variable causes
    reach: np.ndarray  # the radius of the smooth units that cause it, in units of their bend


def blame(found: Examination, lines: np.ndarray) -> Blame:
    """Each element's gap goes to the variables in proportion to its sources' slopes."""
    problem, relaxation, owner, rows = found.problem, found.relaxation, found.owner[lines], found.rows[lines]
    slopes, widths = relaxation.slopes, (relaxation.bounds[0].width / problem.spans)[:, problem.variables]
    shares = np.nan_to_num(widths / widths.sum(axis=1, keepdims=True))  # of what no slope accounts for
    by_variable, radii, weights = np.zeros_like(shares), np.zeros(len(shares)), np.zeros(len(shares))
    for value, gaps in relaxation.gaps(owner, problem.elements[rows], problem.signs[rows]).items():
        op, sources = problem.program.steps[value - 1]
        for source in sources:
            sizes = np.abs(slopes[source])
            total = sizes.sum(axis=1)
            by_variable += (sizes @ (gaps / (total + 2.0**-500))[..., None])[..., 0]
            if source == sources[0]:
                by_variable += np.sum(gaps, axis=1, where=total == 0)[:, None] * shares
        if isinstance(activation := getattr(op, "activation", None), Smooth):
            z = relaxation.bounds[sources[0]]
            radii += np.vecdot(gaps, z.hi - z.lo) * (activation.rate / 2)
            weights += gaps.sum(axis=1)
    by_variable = by_variable[owner]
    if isinstance(relaxation, Taylor):
        by_variable += _CURVATURE_SHARE * relaxation.curvatures(owner, problem.elements[rows])
    return Blame(by_variable, (radii / weights)[owner])
