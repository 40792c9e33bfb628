"""The step that the search and the check of its proof share: bound a batch of boxes, and shrink them."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from intsens.arithmetic import Interval
from intsens.arithmetic.linear.backward import support
from intsens.propagation.relaxation import USUAL_DOUBT, Relaxation
from intsens.propagation.taylor import Taylor
from intsens.search.problem import Problem

_FEW_OBJECTIVES = 32
_ROUNDS = 3  # of shrinking by each of an objective's rows in turn


@dataclass(eq=False)
class Examination:
    """Upper bounds on the objectives over each box, and the part of each box that still matters.

    If an objective exceeds its level anywhere in a box, then `upper` exceeds it too, and the objective
    is at least as large somewhere between `keep_lo` and `keep_hi`.
    """

    problem: Problem
    relaxation: Relaxation | Taylor
    upper: np.ndarray  # (boxes, objectives)
    keep_lo: np.ndarray
    keep_hi: np.ndarray
    # The linear bounds that were computed: their boxes, rows, coefficients and maxima.
    owner: np.ndarray
    rows: np.ndarray
    slopes: np.ndarray
    maxima: np.ndarray


def examine(
    problem: Problem,
    lo: np.ndarray,
    hi: np.ndarray,
    inherited: np.ndarray,
    levels: np.ndarray,
    order: int = 1,
) -> Examination:
    """Examine boxes, given upper bounds from their parents. Objectives at their levels are left alone.

    The `order` is 1 for linear relaxation and 2 for Taylor models.
    """
    program = problem.program
    boxes = Interval(lo, hi, precision=program.precision)
    method = Taylor if order == 2 else partial(Relaxation, doubt=USUAL_DOUBT)
    relaxation = method(program, boxes, problem.variables)
    by_row = problem.row_ends(relaxation.bounds[-1], 1)
    wanted = (np.minimum(inherited, problem.least(by_row)) > levels) | (inherited == np.inf)  # a root's best
    owner, rows = np.nonzero(wanted[:, problem.objective_of_row])
    slopes, constants = relaxation.lines(owner, problem.elements[rows], problem.signs[rows])
    maxima = support(slopes, owner, boxes, constants)
    by_row[owner, rows] = np.minimum(by_row[owner, rows], maxima)
    upper = np.minimum(inherited, problem.least(by_row))

    def among(kept: np.ndarray) -> Examination:
        return Examination(
            problem, relaxation, upper, lo, hi, owner[kept], rows[kept], slopes[kept], maxima[kept]
        )

    lo, hi = lo.copy(), hi.copy()  # `_shrink` writes to these and to `upper`
    live = (upper > levels)[owner, problem.objective_of_row[rows]]
    # Many objectives between them need all of a box. A checker never has more open than the search had.
    few = live & (problem.has_minima | ((upper > levels).sum(axis=1) <= _FEW_OBJECTIVES))[owner]
    if few.any():
        _shrink(among(few), constants[few], levels)
    return among(live)


def _shrink(found: Examination, constants: np.ndarray, levels: np.ndarray) -> None:
    """Find what each open objective needs of its box, and keep the hull of those parts."""
    problem, objectives = found.problem, found.problem.objective_of_row[found.rows]
    is_first = found.rows == problem.starts[objectives]
    firsts, pair = np.flatnonzero(is_first), np.cumsum(is_first) - 1  # a pair is a box and an objective
    box, objective = found.owner[firsts], objectives[firsts]
    lo, hi = found.keep_lo[box], found.keep_hi[box]
    level, maxima = levels[found.owner, objectives], found.maxima
    gone = np.zeros(len(firsts), dtype=bool)
    for round_ in range(_ROUNDS if problem.has_minima else 1):
        if round_:
            maxima = support(
                found.slopes, pair, Interval(lo, hi, precision=problem.program.precision), constants
            )
        row_lo, row_hi = _above_level(
            found.slopes, maxima, level, lo[pair], hi[pair], problem.program.precision
        )
        new_lo, new_hi = np.maximum.reduceat(row_lo, firsts), np.minimum.reduceat(row_hi, firsts)
        gone |= (new_lo > new_hi).any(axis=1) | np.logical_or.reduceat(maxima <= level, firsts)
        lo, hi = np.where(gone[:, None], lo, new_lo), np.where(gone[:, None], hi, new_hi)
    if not problem.has_minima:
        _follow_monotone(found, lo, hi, gone)
    found.upper[box[gone], objective[gone]] = levels[box[gone], objective[gone]]
    box, lo, hi = box[~gone], lo[~gone], hi[~gone]
    boxes, starts = np.unique(box, return_index=True)
    found.keep_lo[boxes], found.keep_hi[boxes] = (
        np.minimum.reduceat(lo, starts),
        np.maximum.reduceat(hi, starts),
    )


def _above_level(
    slopes: np.ndarray, maxima: np.ndarray, level: np.ndarray, lo: np.ndarray, hi: np.ndarray, precision: int
) -> tuple[np.ndarray, np.ndarray]:
    """The part of a box where a linear bound can exceed its level.

    A step of s away from the maximising end of xᵢ lowers the bound by |slopeᵢ|·s,
    so s ≤ (maximum − level)/|slopeᵢ|.
    """
    known = np.isfinite(maxima) & np.isfinite(level)  # then so is every slope, and every end that one favours
    usable = known[:, None] & (slopes != 0)
    room = Interval(np.where(known, maxima, 0.0), precision=precision) - np.where(known, level, 0.0)
    steps = room.maximum(0.0)[:, None] / np.where(usable, -slopes, 1.0)
    reach: Interval = steps + np.where(usable, np.where(slopes > 0, hi, lo), 0.0)
    return (
        np.where(usable & (slopes > 0), np.maximum(lo, reach.lo), lo),
        np.where(usable & (slopes < 0), np.minimum(hi, reach.hi), hi),
    )


def _follow_monotone(found: Examination, lo: np.ndarray, hi: np.ndarray, gone: np.ndarray) -> None:
    """Where an objective is monotone in an input, keep only the face that it rises towards.

    Moving a point to that face doesn't lower it, so it stays within what `_above_level` kept; if that left
    out the face, no point is above the level. The gradient costs a sweep for each row, and is worth that
    only where a box has one objective left.
    """
    problem = found.problem
    alone = np.flatnonzero(np.bincount(found.owner)[found.owner] == 1)
    if not len(alone):
        return
    rows = np.zeros((len(alone), problem.program.sizes[-1]))
    rows[np.arange(len(alone)), problem.elements[found.rows[alone]]] = problem.signs[found.rows[alone]]
    values = [bound[found.owner[alone]] for bound in found.relaxation.bounds]
    gradient = problem.program.gradient(values, Interval(rows, precision=problem.program.precision))
    low, high = values[0].lo, values[0].hi
    rising = (gradient.lo >= 0) & (high < np.inf)
    falling = (gradient.hi <= 0) & (low > -np.inf) & ~rising
    gone[alone] |= ((rising & (hi[alone] < high)) | (falling & (lo[alone] > low))).any(axis=1)
    lo[alone] = np.where(rising, high, np.where(falling, low, lo[alone]))
    hi[alone] = np.where(rising, high, np.where(falling, low, hi[alone]))
