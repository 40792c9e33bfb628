"""Lower and upper linear functions that are carried forward, from the variables of a box."""

from collections.abc import Sequence
from functools import cached_property, reduce
from operator import add
from typing import Any, Self

import numpy as np

from intsens.arithmetic.environment import check_environment
from intsens.arithmetic.fusion.formula import fused, point
from intsens.arithmetic.interval import Interval, sibling
from intsens.arithmetic.linear.maps import UNDERFLOW, AffineMap, Planes, float_product


class Envelope:
    """(centre − spread)·ξ + rest.lo ≤ v ≤ (centre + spread)·ξ + rest.hi, for each ξ in [−1, 1]ᵐ.

    ξ is the place in a box. `slopes` stacks centre and spread, each (boxes, m, size), and `reach`
    encloses what the two linear parts add to `rest`.
    """

    def __init__(self, slopes: np.ndarray, rest: Interval) -> None:
        self.slopes, self.rest = slopes, rest
        if rest.precision == 53:
            check_environment()
            down, up = sibling("linear.kernels").reach(slopes)
        else:
            centre = Interval(slopes[0], precision=rest.precision)
            down, up = (abs(edge).sum(axis=1).hi for edge in (centre - slopes[1], centre + slopes[1]))
        self.reach = (
            Interval.unchecked(-down, up)
            if rest.precision == 53
            else Interval(-down, up, precision=rest.precision)
        )

    @classmethod
    def of_boxes(cls, boxes: Interval, variables: np.ndarray) -> Self:
        """The coordinates themselves. Those in `variables` get a ξ each, where their radius is finite.

        ξ = 0 is a point of the box, even of one that holds no double, so the ends of `rest` never cross.
        """
        middle = boxes.midpoint
        radius = boxes.rad if boxes.precision == 53 else (boxes - middle).mag
        linear = np.zeros(boxes.shape, dtype=bool)
        linear[:, variables] = radius[:, variables] < np.inf
        slopes = np.zeros((2, len(boxes), len(variables), boxes.shape[1]))
        slopes[0][:, np.arange(len(variables)), variables] = np.where(linear, radius, 0.0)[:, variables]
        return cls(slopes, np.where(linear, middle, boxes))  # type: ignore[arg-type]

    @cached_property
    def range(self) -> Interval:
        return self.rest + self.reach

    def through_map(self, step: AffineMap) -> "Envelope":
        """A negative weight swaps the two functions, so spread meets |weights|."""
        # `charge` holds the offset, and pays for uncertain entries and for rounding in the slopes.
        rest = step.middle.apply(self.rest) + step.charge(self.range)
        if rest.precision > 53:
            centre, spread = (Interval(part, precision=rest.precision) for part in self.slopes)
            return _settle(
                step.middle.apply(centre), step.like(np.abs(step.matrix.values.mid)).apply(spread), rest
            )
        slopes = np.empty((*self.slopes.shape[:-1], step.matrix.shape[0]))
        with np.errstate(all="ignore"):  # ∞ and NaN make the reach infinite
            for part, weights in enumerate((step.middle.mid, step.middle.abs_mid)):
                float_product(self.slopes[part], weights.T, out=slopes[part])
        return Envelope(slopes, rest)

    @staticmethod
    def through_planes(planes: Planes, sources: Sequence["Envelope"]) -> "Envelope":
        """The envelope of a value that lies between two planes over its sources."""
        precision = sources[0].rest.precision
        parts = list(zip(sources, planes.below, planes.above, strict=True))
        # See `kernels.accumulate`: |centre| + |spread| sums to at most twice the reach, and both results err.
        rounding = (len(sources) + 8) * 2.0**-51 if precision == 53 else 0.0
        floor, ceiling = planes.floor, planes.ceiling
        for source, below, above in parts:
            floor, ceiling = _constants(rounding, source.rest, source.reach, below, above, floor, ceiling)
        if precision > 53:
            upper = reduce(add, (source._edge(above, 1.0) for source, _, above in parts))
            lower = reduce(add, (source._edge(below, -1.0) for source, below, _ in parts))
            return _settle(
                (upper + lower) * 0.5, (upper - lower) * 0.5, Interval(floor, ceiling, precision=precision)
            )
        slopes = np.empty_like(sources[0].slopes)
        for number, (source, below, above) in enumerate(parts):
            sibling("linear.kernels").accumulate(slopes, source.slopes, below, above, number == 0)
        return Envelope(slopes, Interval.unchecked(floor, ceiling))

    def _edge(self, factor: np.ndarray, side: float) -> Interval:
        """The slopes of the upper (side 1) or lower (side −1) function of factor·v."""
        centre, spread = (Interval(part, precision=self.rest.precision) for part in self.slopes)
        return centre * factor[:, None] + spread * (side * np.abs(factor))[:, None]


@fused
def _constants(
    rounding: float, rest: Any, reach: Any, below: Any, above: Any, floor: Any, ceiling: Any
) -> tuple[Any, Any]:
    """The two constants, after one source's `rest` and the rounding of its slopes have joined them."""
    error = ((point(abs(below), rest) + abs(above)) * rounding + UNDERFLOW) * abs(reach) + UNDERFLOW
    lowest, highest = (
        (rest * below - error) + np.nan_to_num(floor),
        (rest * above + error) + np.nan_to_num(ceiling),
    )
    return np.where(floor > -np.inf, lowest.lo, floor), np.where(ceiling < np.inf, highest.hi, ceiling)


def _settle(centre: Interval, spread: Interval, rest: Interval) -> Envelope:
    """Doubles for slopes known only as enclosures; as |ξ| ≤ 1, the differences join `rest`."""
    slopes = np.stack([centre.mid, spread.mid])
    error = (abs(centre - slopes[0]) + abs(spread - slopes[1])).sum(axis=1)
    return Envelope(slopes, rest + (error | -error))
