"""A worker's part of a round: examine some boxes, and choose their trims, splits and candidate witnesses."""

from typing import NamedTuple

import numpy as np

from intsens.search.blame import blame
from intsens.search.boxes import AGAIN, LEAF, can_halve, trimmed, trims_to
from intsens.search.examine import Examination, examine
from intsens.search.problem import Problem
from intsens.search.witness import Candidates, best_of, finite_part

_TAYLOR_REACH = 1.4  # Taylor models beat linear bounds on units whose radius is below this


class Batch(NamedTuple):
    roots: np.ndarray
    lo: np.ndarray
    hi: np.ndarray
    upper: np.ndarray  # (boxes, objectives)
    orders: np.ndarray  # of the method that is to examine them, or their children


class Branched(NamedTuple):
    batch: Batch  # trimmed, and with its own bounds
    trims: np.ndarray
    splits: np.ndarray
    candidates: Candidates


def branch(problem: Problem, batch: Batch, levels: np.ndarray, scales: np.ndarray) -> Branched:
    """`levels` and `scales` are (roots, objectives). The boxes have one order."""
    found = examine(problem, batch.lo, batch.hi, batch.upper, levels[batch.roots], batch.orders[0])
    trims = trims_to(batch.lo, batch.hi, found.keep_lo, found.keep_hi)
    trims[..., np.setdiff1d(np.arange(batch.lo.shape[1]), problem.variables)] = 0
    lo, hi = trimmed(batch.lo, batch.hi, trims)
    splits, orders = np.full(len(lo), LEAF), np.ones_like(batch.orders)
    with np.errstate(all="ignore"):
        boxes, lines = _worst_lines(found, (found.upper - levels[batch.roots]) / scales[batch.roots])
        shrunk = np.nan_to_num((hi - lo) / (batch.hi - batch.lo), nan=1.0)[boxes]
        if found.relaxation.slopes and len(lines):
            scores, (by_variable, reach) = np.zeros_like(shrunk), blame(found, lines)
            scores[:, problem.variables] = by_variable * shrunk[:, problem.variables]
            orders[boxes] += (reach < _TAYLOR_REACH) & problem.suits_taylor
        else:
            scores = np.abs(found.slopes[lines]) * (hi - lo)[boxes]
        splits[boxes] = np.where(shrunk.prod(axis=1) < 0.1, AGAIN, _halved(scores, lo[boxes], hi[boxes]))
    low, high = finite_part(lo[boxes], hi[boxes])
    points = np.concatenate([np.where(found.slopes[lines] > 0, high, low), 0.5 * low + 0.5 * high])
    candidates = best_of(problem, np.tile(batch.roots[boxes], 2), points)
    return Branched(Batch(batch.roots, lo, hi, found.upper, orders), trims, splits, candidates)


def _worst_lines(found: Examination, gaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The boxes that are still open, and for each the lowest linear bound on its worst objective."""
    gap = gaps[found.owner, found.problem.objective_of_row[found.rows]]
    order = np.lexsort((found.maxima, -gap, found.owner))
    order = order[~(gap[order] <= 0)]
    boxes, firsts = np.unique(found.owner[order], return_index=True)
    return boxes, order[firsts]


def _halved(scores: np.ndarray, lo: np.ndarray, hi: np.ndarray) -> np.ndarray:
    """The input to halve in each box: the one with the highest score, of those that can be."""
    # Where the bounds give no hint, as on an unbounded box, take the widest side as seen from the origin.
    scores = np.where(can_halve(lo, hi), scores, -1.0)
    blind = ~(np.isfinite(scores).all(axis=1) & np.isfinite(hi - lo).all(axis=1) & (scores.max(axis=1) > 0))
    scores[blind] = np.where(scores[blind] == -1.0, -1.0, np.arctan(hi[blind]) - np.arctan(lo[blind]))
    return np.where(scores.max(axis=1) >= 0, scores.argmax(axis=1), LEAF)
