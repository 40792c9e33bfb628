"""A search's proof as data, and its check, which chooses nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from intsens.arithmetic.threads import single_blas_thread
from intsens.errors import IntsensError
from intsens.propagation.arrays import runs
from intsens.search.boxes import LEAF, child_counts, children, trimmed
from intsens.search.examine import examine
from intsens.search.executors import Workers
from intsens.search.goals import Goal
from intsens.search.options import Search
from intsens.search.problem import Outcome, Problem, Stop
from intsens.search.progress import Progress, reporter


class ProofError(IntsensError):
    """A recorded proof doesn't prove its claims."""


def chunks(problem: Problem, orders: np.ndarray) -> list[np.ndarray]:
    """Boxes to examine together. Each order has an even number of equal runs, unless there is too little."""
    parts = []
    for order in np.unique(orders):
        count = len(own := np.flatnonzero(orders == order))
        pieces = 1 if count <= problem.chunk // 2 else min(count, -(-count // (2 * problem.chunk)) * 2)
        parts += np.array_split(own, pieces)
    return parts


def _children(first_child: np.ndarray, counts: np.ndarray, parents: np.ndarray) -> np.ndarray:
    return runs(first_child[parents], first_child[parents] + counts[parents])[1]


@dataclass(frozen=True, eq=False)
class Proof:
    """A forest of boxes, breadth first from the roots. Each box is trimmed, and then has its children.

    An objective is closed in a box whose bound meets its claim. It must be closed on the way to every
    leaf, and until then no trim may remove anything that `examine` keeps.
    """

    claims: np.ndarray  # (roots, objectives): the proved upper bounds, slack included
    trims: np.ndarray  # (boxes, 2, variables), bytes
    splits: np.ndarray  # (boxes,): the input that is halved, AGAIN or LEAF
    orders: np.ndarray  # (boxes,): that of the method which bounds the box, as `examine` takes it
    points: np.ndarray  # the distinct witnesses
    witness: np.ndarray  # (roots, objectives): indices into `points`
    stopped: Stop

    @classmethod
    def of_rounds(
        cls,
        claims: np.ndarray,
        trims: np.ndarray,
        splits: np.ndarray,
        orders: np.ndarray,
        expanded: np.ndarray,
        points: np.ndarray,
        witness: np.ndarray,
        stopped: Stop,
    ) -> Self:
        """From boxes numbered as they were examined: the roots, then the children of each in `expanded`."""
        counts, first_child = child_counts(splits), np.zeros(len(splits), dtype=int)
        first_child[expanded] = len(claims) + np.cumsum(counts[expanded]) - counts[expanded]
        levels = [np.arange(len(claims))]
        while len(levels[-1]):
            levels.append(_children(first_child, counts, levels[-1]))
        boxes = np.concatenate(levels)
        return cls(
            claims, trims[boxes], splits[boxes].astype(np.int32), orders[boxes], points, witness, stopped
        )

    def outcome(self, problem: Problem) -> Outcome:
        """The claims, with the witnesses evaluated in interval arithmetic."""
        roots = np.zeros(len(self.points), dtype=int)
        roots[self.witness] = np.arange(problem.shape[0])[:, None]
        if (roots[self.witness] != np.arange(problem.shape[0])[:, None]).any():
            raise ProofError("a witness serves two boxes")
        attained = problem.evaluate(roots, self.points)[self.witness, np.arange(problem.shape[1])]
        return Outcome(
            self.claims,
            attained,
            problem.snap(roots, self.points),
            self.witness,
            self.stopped,
            len(self.splits),
        )

    def check(self, problem: Problem, workers: Workers, report: Callable[[int, int], object]) -> None:
        """Raise ProofError unless the boxes account for all of each root and meet the claims."""
        self._check_shape(problem)
        counts = child_counts(self.splits)
        first_child = problem.shape[0] + np.cumsum(counts) - counts
        numbers = roots = np.arange(problem.shape[0])
        lo, hi = problem.roots
        upper, done = np.full(problem.shape, problem.known), 0
        while len(numbers):
            trims = np.zeros((len(numbers), 2, lo.shape[1]), dtype=np.uint8)
            trims[..., problem.variables] = self.trims[numbers]
            claims, orders = self.claims[roots], self.orders[numbers]
            parts = chunks(problem, orders)
            for start in range(0, len(parts), 16):
                some = parts[start : start + 16]
                tasks = [(lo[p], hi[p], upper[p], claims[p], trims[p], orders[p[0]]) for p in some]
                upper[np.concatenate(some)] = np.concatenate(workers.map(_check_boxes, tasks))
                done += sum(map(len, some))
                report(done, len(numbers))
            unfinished = (upper > claims).any(axis=1)
            if (unfinished & (counts[numbers] == 0)).any():
                raise ProofError("a piece of the box has a bound above the claim")
            numbers, roots, upper = numbers[unfinished], roots[unfinished], upper[unfinished]
            lo, hi, parent = children(
                *trimmed(lo[unfinished], hi[unfinished], trims[unfinished]), self.splits[numbers]
            )
            numbers, roots, upper = _children(first_child, counts, numbers), roots[parent], upper[parent]

    def _check_shape(self, problem: Problem) -> None:
        boxes, inputs = self.splits.size, problem.program.sizes[0]
        if not (
            self.claims.shape == self.witness.shape == problem.shape
            and self.splits.shape == self.orders.shape == (boxes,)
            and self.trims.shape == (boxes, 2, len(problem.variables))
            and self.points.shape[1:] == (inputs,)
            and np.all((self.witness >= 0) & (self.witness < len(self.points)))
            and np.all((self.splits >= LEAF) & (self.splits < inputs))
            and np.all((self.orders == 1) | ((self.orders == 2) & problem.suits_taylor))
            and not np.isnan(self.claims).any()
        ):
            raise ProofError("a proof doesn't fit the question")
        if boxes != problem.shape[0] + child_counts(self.splits).sum():
            raise ProofError("a piece of the box is missing from a proof")


def _check_boxes(
    problem: Problem,
    lo: np.ndarray,
    hi: np.ndarray,
    upper: np.ndarray,
    claims: np.ndarray,
    trims: np.ndarray,
    order: int,
) -> np.ndarray:
    found = examine(problem, lo, hi, upper, claims, order)
    low, high = trimmed(lo, hi, trims)
    lost = ((found.keep_lo < low) | (found.keep_hi > high))[:, problem.variables].any(axis=1)
    if (lost & (found.upper > claims).any(axis=1)).any():
        raise ProofError("a proof leaves out a part of the box where the claim may fail")
    return found.upper


@dataclass(frozen=True, eq=False)
class Replay(Search):
    """Stands in for the `Search` that made `record`: it checks each proof in turn, and consumes the list."""

    def maximize(self, problem: Problem, goal: Goal, label: str) -> Outcome:
        proof = self._next(Proof)
        with single_blas_thread(), reporter(self.progress) as report:
            workers = Workers(self.executor, problem)
            proof.check(
                problem, workers, lambda done, left: report(Progress(label, done, len(proof.splits), left))
            )
        return proof.outcome(problem)

    def choose(self, choice: Callable[[], np.ndarray]) -> np.ndarray:
        return self._next(np.ndarray)

    def _next(self, kind: type) -> Any:
        if not self.record or not isinstance(self.record[0], kind):
            raise ProofError("a proof is missing")
        return self.record.pop(0)
