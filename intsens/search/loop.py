"""Best-first branch and bound, in rounds. The rounds depend on neither the clock nor the executor."""

import time
from collections.abc import Sequence

import numpy as np

from intsens.arithmetic.threads import single_blas_thread
from intsens.propagation.relaxation import MAX_VARIABLES
from intsens.search.boxes import LEAF, children
from intsens.search.branching import Batch, branch
from intsens.search.executors import Workers
from intsens.search.goals import Goal, Standing
from intsens.search.options import Search
from intsens.search.problem import Problem, Stop
from intsens.search.progress import Progress, reporter
from intsens.search.proof import Proof, chunks
from intsens.search.witness import Candidates, Witnesses

_OPEN_NUMBERS = 2**24  # once the open boxes hold this many doubles, the search goes depth first
_MOST_IN_ROUND = 4096


def default_budget(problem: Problem) -> int:
    """Boxes for about ten seconds' work on two cores, from the size of the problem alone.

    Halving a few of many variables gains little, so those get fewer.
    """
    return max(1, min(300_000, int(1.2e10 / problem.cost / max(1, len(problem.variables) / MAX_VARIABLES))))


class BranchAndBound:
    """The state of one search: open boxes, the bound on all closed ones, witnesses and the proof so far."""

    def __init__(self, problem: Problem, goal: Goal, search: Search, label: str) -> None:
        self.problem, self.goal, self.search, self.label = problem, goal, search, label
        self.budget = search.max_boxes or default_budget(problem)
        self.workers, self.witnesses = Workers(search.executor, problem), Witnesses(problem)
        self.closed = np.full(problem.shape, -np.inf)
        self.count = 0
        self.trims: list[np.ndarray] = []  # of every box, as they were examined
        self.orders: list[np.ndarray] = []
        self.expanded: list[tuple[np.ndarray, np.ndarray]] = []  # the boxes that were split, and how

    def run(self) -> Proof:
        problem = self.problem
        with single_blas_thread(), reporter(self.search.progress) as report:
            self.slack = self.witnesses.explore()
            self._aim()
            count, known = problem.shape[0], np.full(problem.shape, problem.known)
            roots = Batch(np.arange(count), *problem.roots, known, np.ones(count, dtype=np.uint8))
            self.open, self.numbers, self.splits = self._examine(roots)
            while not (stopped := self._settle()):
                report(Progress(self.label, self.count, self.budget, len(self.numbers)))
                self._expand()
        self._close(self.open, np.ones(self.open.upper.shape, dtype=bool))
        splits = np.full(self.count, LEAF)
        for numbers, how in self.expanded:
            splits[numbers] = how
        parents = np.concatenate([np.empty(0, int), *(numbers for numbers, _ in self.expanded)])
        trims, orders = np.concatenate(self.trims), np.concatenate(self.orders)
        return Proof.of_rounds(
            self._claims(), trims, splits, orders, parents, *self.witnesses.distinct(), stopped
        )

    def _claims(self) -> np.ndarray:
        """The bounds with room for another BLAS. They only rise, so no rounding here can be unsound.

        Probes see no rounding where a network is flat, so the witness and the gap to it ask for room too,
        though never so much that a bound passes a level that it met. Where units cancel, a small gap
        tells of rounding that the values don't.
        """
        closed, attained = self.closed, self.witnesses.attained
        with np.errstate(all="ignore"):
            most = 2.0**-30 * np.abs(attained) + np.clip(2.0**-8 * (closed - attained), 0.0, 2.0**-44)
            unseen = np.minimum(2 * self.witnesses.blur, most)
            unseen = np.nan_to_num(unseen + 2.0**-24 * (closed - attained), posinf=0.0)
            unseen = np.where(closed <= self.levels, np.fmin(unseen, self.levels - closed), unseen)
            return np.maximum(closed, closed + np.maximum(self.slack, unseen) + 2.0**-46 * np.abs(closed))

    def _aim(self) -> None:
        standing = Standing(
            self.witnesses.attained, self.witnesses.blur, self.slack, self.search.rtol, self.search.atol
        )
        with np.errstate(all="ignore"):
            levels, scales = self.goal.levels(standing)
            self.levels = np.where(np.isnan(levels), -np.inf, levels)
            scales = np.nan_to_num(scales, posinf=0.0)
            self.scales = scales + scales.mean() / 8 + 2.0**-500  # a flat objective must not starve the rest

    def _examine(self, batch: Batch) -> tuple[Batch, np.ndarray, np.ndarray]:
        """The boxes as trimmed and bounded, their numbers, and how to split them."""
        parts = chunks(self.problem, batch.orders)
        results = self.workers.map(branch, [(_take(batch, part), self.levels, self.scales) for part in parts])
        batches, *choices, offers = zip(*results, strict=True)
        places = np.argsort(np.concatenate(parts))
        found, (trims, splits) = _take(_join(batches), places), (np.concatenate(c)[places] for c in choices)
        # Trims heed only the objectives that are still open, so the others close now. What a trim removes
        # may reach the level of an open one, so the claims must cover that too.
        levels, is_trimmed = self.levels[found.roots], trims.max(axis=(1, 2))[:, None] > 0
        self._close(found, found.upper <= levels)
        np.maximum.at(
            self.closed, found.roots, np.where(is_trimmed & (found.upper > levels), levels, -np.inf)
        )
        self.trims.append(trims[..., self.problem.variables])
        self.orders.append(batch.orders)
        self.count += len(trims)
        candidates = Candidates(*map(np.concatenate, zip(*offers, strict=True)))
        with np.errstate(all="ignore"):
            self.witnesses.offer(candidates, self.witnesses.attained + self.search.rtol / 4 * self.scales)
        self._aim()
        return found, np.arange(self.count - len(trims), self.count), splits

    def _close(self, batch: Batch, done: np.ndarray) -> None:
        """Count these bounds into the claims, and work on them no more."""
        boxes, objectives = np.nonzero(done & (batch.upper > -np.inf))
        np.maximum.at(self.closed, (batch.roots[boxes], objectives), batch.upper[boxes, objectives])
        batch.upper[boxes, objectives] = -np.inf

    def _settle(self) -> Stop | None:
        """Drop what needs no more work, and say why the search ends, if it does."""
        done = (self.open.upper <= self.levels[self.open.roots]) | (self.splits == LEAF)[:, None]
        self._close(self.open, done)
        self._keep(~done.all(axis=1))
        if not len(self.numbers):
            return "finished"
        if self.search.interrupt.is_set():
            return "interrupted"
        if time.monotonic() >= self.search.deadline:
            return "time_limit"
        return "max_boxes" if self.count + 2 > self.budget else None

    def _keep(self, kept: np.ndarray) -> None:
        self.open, self.numbers, self.splits = _take(self.open, kept), self.numbers[kept], self.splits[kept]

    def _expand(self) -> None:
        """Split the boxes with the largest gaps. Rounds grow with the work done, as overhead matters less."""
        size = min(max(self.count // 8, self.problem.chunk // 4, 1), 32 * self.problem.chunk, _MOST_IN_ROUND)
        size = min(size, (self.budget - self.count) // 2, len(self.numbers))
        roots = self.open.roots
        if self.open.upper.size + 2 * self.open.lo.size > _OPEN_NUMBERS:
            priority = self.numbers
        else:
            with np.errstate(all="ignore"):
                priority = np.fmax.reduce((self.open.upper - self.levels[roots]) / self.scales[roots], axis=1)
        chosen = np.zeros(len(roots), dtype=bool)
        chosen[np.argpartition(-priority, size - 1)[:size]] = True
        parents, splits = _take(self.open, chosen), self.splits[chosen]
        self.expanded.append((self.numbers[chosen], splits))
        self._keep(~chosen)
        lo, hi, parent = children(parents.lo, parents.hi, splits)
        batch, numbers, splits = self._examine(_take(parents, parent)._replace(lo=lo, hi=hi))
        self.open = _join([self.open, batch])
        self.numbers, self.splits = np.r_[self.numbers, numbers], np.r_[self.splits, splits]


def _take(batch: Batch, index: np.ndarray) -> Batch:
    return Batch(*(field[index] for field in batch))


def _join(batches: Sequence[Batch]) -> Batch:
    return Batch(*map(np.concatenate, zip(*batches, strict=True)))
