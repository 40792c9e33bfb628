"""What a search is asked, and what it answers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from intsens.arithmetic import Interval
from intsens.propagation.program import Program
from intsens.propagation.relaxation import MAX_VARIABLES
from intsens.propagation.taylor import suits

Stop = Literal["finished", "max_boxes", "time_limit", "interrupted"]
_LARGEST = np.finfo(np.float64).max


@dataclass(frozen=True, eq=False)
class Problem:
    """Maximise each of several objectives over each of several boxes, the roots.

    `lower` and `upper`, of shape (roots, inputs), enclose the roots' exact ends. Row r is the program's
    result at `elements[r]` times `signs[r]`, and objective k is the least of the rows from `starts[k]` on.
    """

    program: Program
    lower: Interval
    upper: Interval
    elements: np.ndarray
    signs: np.ndarray
    starts: np.ndarray
    known: Any = np.inf  # upper bounds, (roots, objectives), that are already proved
    hints: np.ndarray | None = None  # where to look for witnesses too, (roots, objectives, inputs)

    @classmethod
    def two_sided(cls, program: Program, lower: Interval, upper: Interval, known: Any = np.inf) -> Self:
        """Objectives −y₀, y₀, −y₁, y₁, … for the elements y of the program's result."""
        size = program.sizes[-1]
        return cls(
            program,
            lower,
            upper,
            np.arange(size).repeat(2),
            np.tile([-1.0, 1.0], size),
            np.arange(2 * size),
            known,
        )

    @property
    def shape(self) -> tuple[int, int]:
        """(roots, objectives)."""
        return len(self.lower), len(self.starts)

    @cached_property
    def roots(self) -> tuple[np.ndarray, np.ndarray]:
        """The ends of the roots, rounded outward to doubles."""
        return np.array(self.lower.lo), np.array(self.upper.hi)

    @cached_property
    def inside(self) -> tuple[np.ndarray, np.ndarray]:
        """The finite doubles that are certainly in each root. The ends cross where there is none."""
        return np.maximum(self.lower.hi, -_LARGEST), np.minimum(self.upper.lo, _LARGEST)

    @cached_property
    def variables(self) -> np.ndarray:
        """The inputs that vary by more than rounding in some root. Only these are ever split."""
        return np.flatnonzero((self.inside[0] < self.inside[1]).any(axis=0))

    @cached_property
    def spans(self) -> np.ndarray:
        """For each input, the width of the hull of the roots."""
        return np.ptp(self.roots, axis=(0, 1))

    @cached_property
    def suits_taylor(self) -> bool:
        return suits(self.program, len(self.variables))

    @cached_property
    def cost(self) -> int:
        """About how many multiplications it takes to examine a box, counting other work in the same unit."""
        sizes, slowness = self.program.sizes, 1 if self.program.precision == 53 else 1000
        rows = 2 * min(len(self.variables), MAX_VARIABLES) + len(self.elements) + max(sizes[1:]) // 4
        return (self.program.products + 40 * sum(sizes)) * rows // 8 * slowness

    @cached_property
    def chunk(self) -> int:
        """How many boxes to examine together: enough to hide Python's overhead, few enough for the cache."""
        return max(1, min(512, 2**15 // max(self.program.sizes), 2**30 // self.cost))

    @cached_property
    def objective_of_row(self) -> np.ndarray:
        return np.searchsorted(self.starts, np.arange(len(self.elements)), side="right") - 1

    @property
    def has_minima(self) -> bool:
        return len(self.elements) > len(self.starts)

    def least(self, rows: np.ndarray) -> np.ndarray:
        """A value for each objective, from one for each row."""
        return np.minimum.reduceat(rows, self.starts, axis=-1) if self.has_minima else rows

    def row_ends(self, result: Interval, side: float) -> np.ndarray:
        """The upper (side 1) or lower (side −1) end of each row, from an enclosure of the result."""
        return self.signs * np.where(
            self.signs * side > 0, result.hi[:, self.elements], result.lo[:, self.elements]
        )

    def snap(self, roots: np.ndarray, points: np.ndarray) -> Interval:
        """Thin boxes at or near the points, each of which holds a point of its exact root."""
        low, high = self.inside[0][roots], self.inside[1][roots]
        narrow = low > high
        inside = np.where(narrow, 0.0, np.fmin(np.fmax(points, low), high))
        moved = Interval(inside, precision=self.program.precision)
        return np.where(narrow, self.lower[roots], moved) if narrow.any() else moved  # type: ignore[return-value]

    def evaluate(self, roots: np.ndarray, points: np.ndarray) -> Interval:
        """An enclosure of every objective, (points, objectives), at a point of each exact root."""
        result = self.program.sweep(self.snap(roots, points))[-1]
        if not self.has_minima:
            return result[:, self.elements] * self.signs
        return Interval(self.least(self.row_ends(result, -1)), self.least(self.row_ends(result, 1)))

    def estimate(self, points: np.ndarray) -> tuple[list[Any], np.ndarray]:
        """A float sweep at the points, and every row's value there; −∞ stands for NaN."""
        with np.errstate(all="ignore"):
            values = self.program.sweep(points)
        return values, np.fmax(values[-1][:, self.elements] * self.signs, -np.inf)


@dataclass(frozen=True, eq=False)
class Outcome:
    """For each root and objective: a proved upper bound, and an enclosure of the value at a witness."""

    upper: np.ndarray
    attained: Interval
    points: Interval  # the distinct witnesses, (count, inputs)
    witness: np.ndarray  # which of them serves each root and objective
    stopped: Stop
    boxes: int
