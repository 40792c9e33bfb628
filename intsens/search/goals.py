"""When a search may stop refining: each goal turns the attained values into a level for each objective.

A box whose bound is at most the level needs no more work. Arrays are (roots, objectives). These floats
only steer the search; what it proves is the bound that it reached.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

_AIM = 0.98  # of the tolerance, which leaves room for rounding


class Standing(NamedTuple):
    attained: np.ndarray
    blur: np.ndarray  # the width of the enclosure at the witness, which no splitting can remove
    slack: np.ndarray  # what will be added to the bound for rounding
    rtol: float
    atol: float


class Goal(Protocol):
    def levels(self, standing: Standing) -> tuple[np.ndarray, np.ndarray]:
        """The levels, and the scales by which gaps are compared."""
        ...


def _within_tolerance(base: np.ndarray, size: np.ndarray, standing: Standing) -> np.ndarray:
    return base + _AIM * (standing.atol + standing.rtol * size) + standing.blur + 2 * standing.slack


def _pairs(values: np.ndarray, combine: Any) -> np.ndarray:
    return combine(values[:, 0::2], values[:, 1::2]).repeat(2, axis=1)


class TwoSided:
    """A range, for `Problem.two_sided`: each end to within a share of the attained width."""

    def levels(self, standing: Standing) -> tuple[np.ndarray, np.ndarray]:
        width = np.maximum(_pairs(standing.attained, np.add), 0.0)
        return _within_tolerance(standing.attained, width, standing), width


@dataclass(frozen=True)
class Magnitude:
    """The greatest absolute value, for `Problem.two_sided`, to within a share of itself.

    Given a `limit`, broadcast to (roots, elements), the search also tells on which side of it the
    maximum lies. With `only_limit` it does no more than that, and ends once any element is past its limit.
    """

    limit: Any = None
    only_limit: bool = False

    def levels(self, standing: Standing) -> tuple[np.ndarray, np.ndarray]:
        size = np.maximum(_pairs(standing.attained, np.maximum), 0.0)
        levels = _within_tolerance(size, size, standing._replace(blur=_pairs(standing.blur, np.maximum)))
        if self.limit is None:
            return levels, size
        limit = np.broadcast_to(self.limit, size[:, ::2].shape).repeat(2, axis=1)
        below = limit * (1 - 2.0**-40) - 2 * standing.slack
        if self.only_limit:
            return np.where(
                (size > limit).any(), np.inf, np.maximum(below, size + standing.blur)
            ), np.maximum(size, limit)
        return np.where(size + standing.blur < below, np.minimum(levels, below), levels), size


@dataclass(frozen=True, eq=False)
class Decide:
    """Prove every objective at most `safe`, or find a point where one is at least `unsafe`."""

    safe: np.ndarray
    unsafe: np.ndarray

    def levels(self, standing: Standing) -> tuple[np.ndarray, np.ndarray]:
        levels = np.where((standing.attained >= self.unsafe).any(), np.inf, self.safe - 2 * standing.slack)
        return levels, np.ones_like(levels)
