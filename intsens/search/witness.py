"""Floats look for points where an objective is large; interval arithmetic says what they attain."""

from typing import NamedTuple

import numpy as np

from intsens.arithmetic import Interval
from intsens.search.problem import Problem

_MOST_CLIMBERS = 256


class Candidates(NamedTuple):
    """Points, each with the root and objective that it serves and an estimate of its value."""

    roots: np.ndarray
    objectives: np.ndarray
    points: np.ndarray
    values: np.ndarray

    def take(self, index: np.ndarray) -> Candidates:
        return Candidates(*(field[index] for field in self))


def finite_part(lo: np.ndarray, hi: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A box within each box whose sides have finite widths."""
    near = np.clip(0.0, lo, hi)
    with np.errstate(over="ignore"):
        reach, bounded = np.nan_to_num(4 + np.abs(near)), hi - lo < np.inf
        ends = np.nan_to_num([np.maximum(lo, near - reach), np.minimum(hi, near + reach)])
    return np.where(bounded, lo, ends[0]), np.where(bounded, hi, ends[1])


def sampled(lo: np.ndarray, hi: np.ndarray, count: int) -> np.ndarray:
    """Seeded points in each box, along a new first axis. Half favour the faces, where extremes often lie."""
    low, high = finite_part(lo, hi)
    shares = np.random.default_rng(0).random((count, *low.shape))
    shares[::2] = np.clip(4 * shares[::2] - 1.5, 0.0, 1.0)
    return low + shares * (high - low)


def best_of(problem: Problem, roots: np.ndarray, points: np.ndarray) -> Candidates:
    """For each root that has points, and each objective, the best of them."""
    values, count = problem.least(problem.estimate(points)[1]), problem.shape[1]
    chosen = [(own := np.flatnonzero(roots == root))[values[own].argmax(axis=0)] for root in np.unique(roots)]
    index, objectives = np.array(chosen, dtype=int).ravel(), np.tile(np.arange(count), len(chosen))
    if count > _MOST_CLIMBERS:  # a point that serves one objective is later tried on all of them
        index, firsts = np.unique(index, return_index=True)
        objectives = objectives[firsts]
    return Candidates(roots[index], objectives, points[index], values[index, objectives])


def climb(problem: Problem, start: Candidates, steps: int, first_step: float) -> Candidates:
    """Local ascent within the roots. Each input's step follows the sign of its derivative, and adapts."""
    if not len(start.roots):
        return start
    lo, hi = problem.roots[0][start.roots], problem.roots[1][start.roots]
    low, high = finite_part(lo, hi)
    step, previous = first_step * (high - low), np.zeros_like(lo)
    points, best_points, best = start.points, start.points.copy(), start.values.copy()
    others = problem.objective_of_row != start.objectives[:, None]
    each, rng = np.arange(len(points)), np.random.default_rng(0)
    with np.errstate(all="ignore"):
        for _ in range(steps):
            values, rows = problem.estimate(points)
            row = np.where(others, np.inf, rows).argmin(axis=1)
            better = rows[each, row] > best
            best[better], best_points[better] = rows[each, row][better], points[better]
            seed = np.zeros_like(values[-1])
            seed[each, problem.elements[row]] = problem.signs[row]
            direction = np.nan_to_num(np.sign(problem.program.gradient(values, seed)))
            step *= np.where(direction * previous < 0, 0.5, 1.2)
            moved = points + step * direction
            if (
                flat := ~direction.any(axis=1)
            ).any():  # as a ReLU network's derivative is: try nearby at random
                jump = rng.normal(size=(flat.sum(), lo.shape[1])) * rng.random((flat.sum(), 1)) ** 2
                moved[flat] = best_points[flat] + jump * first_step * (high - low)[flat]
            moved = np.nan_to_num(np.clip(moved, lo, hi))
            if np.array_equal(moved, points):
                break
            step, points, previous = np.where(moved == points, step / 1.2, step), moved, direction
    return start._replace(points=best_points, values=best)


class Witnesses:
    """The best point so far for each root and objective, with the ends of the enclosure of its value."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.attained, self.blur = np.full(problem.shape, -np.inf), np.zeros(problem.shape)
        low, high = finite_part(*problem.roots)
        self._points = list(0.5 * low + 0.5 * high)
        self._index = np.arange(problem.shape[0])[:, None].repeat(problem.shape[1], axis=1)

    def explore(self) -> np.ndarray:
        """Start from seeded random points. Returns the slack that rounding calls for at a few of them."""
        problem, (count, _) = self.problem, self.problem.shape
        samples = int(np.clip(2**25 // (count * (problem.program.products + 2**12)), 4, 512))
        low, high = finite_part(*problem.roots)
        points, roots = np.concatenate(sampled(low, high, samples)), np.tile(np.arange(count), samples)
        probes = self.certify(roots[: 4 * count], points[: 4 * count]).reshape(4, *problem.shape)
        self.offer(best_of(problem, roots, points), np.full(problem.shape, -np.inf), first_step=0.25)
        if problem.hints is not None:
            roots, objectives = np.indices(problem.shape).reshape(2, -1)
            hinted = np.clip(problem.hints[roots, objectives], low[roots], high[roots])
            top = climb(
                problem, Candidates(roots, objectives, hinted, np.full(len(roots), -np.inf)), 32, 0.02
            )
            self.certify(top.roots, top.points)
        # Another BLAS moves a bound by less than the a priori rounding error that widens these enclosures.
        # Uncertain weights and kinks widen them too, and the cap keeps those out.
        size = np.nan_to_num(probes.mag, posinf=0.0).max(axis=(0, 2))[:, None]
        return np.minimum(2 * probes.width.max(axis=0), 2.0**-30 * size) + 2.0**-46 * size

    def offer(self, candidates: Candidates, notable: np.ndarray, first_step: float = 0.02) -> None:
        """Take the candidates that improve on the best, climbing first from those above `notable`."""
        found = candidates.take(np.argsort(-candidates.values, kind="stable"))
        place = found.roots * self.problem.shape[1] + found.objectives
        found = found.take(np.unique(place, return_index=True)[1])
        found = found.take(
            found.values > (self.attained + self.blur * 2.0**-10)[found.roots, found.objectives]
        )
        if len(found.roots):
            start = found.take(
                np.flatnonzero(found.values > notable[found.roots, found.objectives])[:_MOST_CLIMBERS]
            )
            top = climb(self.problem, start, 24, first_step)
            self.certify(np.r_[found.roots, top.roots], np.r_[found.points, top.points])

    def certify(self, roots: np.ndarray, points: np.ndarray) -> Interval:
        """Evaluate points in interval arithmetic, and keep each for the objectives where it is the best."""
        values = self.problem.evaluate(roots, points)
        lo, width, each = values.lo, values.width, np.arange(self.problem.shape[1])
        for root in np.unique(roots):
            own = np.flatnonzero(roots == root)
            best = own[lo[own].argmax(axis=0)]
            better = lo[best, each] > self.attained[root]
            new, place = np.unique(best[better], return_inverse=True)
            self.attained[root, better], self.blur[root, better] = (
                lo[best, each][better],
                width[best, each][better],
            )
            self._index[root, better] = len(self._points) + place
            self._points.extend(points[new])
        return values

    def distinct(self) -> tuple[np.ndarray, np.ndarray]:
        """The points in use, and which of them serves each root and objective."""
        used, index = np.unique(self._index, return_inverse=True)
        return np.array([self._points[number] for number in used]), index.reshape(self.problem.shape)
