"""Lower and upper linear functions that are carried forward, from the variables of a box."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from intsens.arithmetic.arb.balls import above, balls, in_balls, nearest, product, total
from intsens.arithmetic.environment import check_environment
from intsens.arithmetic.fusion.formula import fused, point
from intsens.arithmetic.interval import Interval, sibling
from intsens.arithmetic.linear.maps import UNDERFLOW, AffineMap, Planes, float_product, widened
from intsens.arithmetic.linear.polynomials import accumulate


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
            self.reach = Interval.unchecked(-down, up)
        else:
            with in_balls(rest.precision):
                centre, spread = balls(slopes)
                down, up = (above(total(np.abs(edge), 1)) for edge in (centre - spread, centre + spread))
            self.reach = Interval(-down, up, precision=rest.precision)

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

    def through_map(self, step: AffineMap) -> Envelope:
        """A negative weight swaps the two functions, so spread meets |weights|."""
        # `charge` holds the offset, and pays for uncertain entries and for rounding in the slopes.
        rest = step.middle.apply(self.rest) + step.charge(self.range)
        factors = step.middle.mid.T, step.middle.abs_mid.T
        if rest.precision > 53:
            with in_balls(rest.precision):
                return _settle(np.stack([*map(product, self.slopes, factors, strict=True)]), rest)
        slopes = np.empty((*self.slopes.shape[:-1], step.matrix.shape[0]))
        with np.errstate(all="ignore"):  # ∞ and NaN make the reach infinite
            for part, weights in enumerate(factors):
                float_product(self.slopes[part], weights, out=slopes[part])
        return Envelope(slopes, rest)

    @staticmethod
    def through_planes(planes: Planes, sources: Sequence[Envelope]) -> Envelope:
        """The envelope of a value that lies between two planes over its sources."""
        precision = sources[0].rest.precision
        parts = list(zip(sources, planes.below, planes.above, strict=True))
        # See `kernels.accumulate`: |centre| + |spread| sums to at most twice the reach, and both results err.
        rounding = (len(sources) + 8) * 2.0**-51 if precision == 53 else 0.0
        floor, ceiling = planes.floor, planes.ceiling
        for source, down, up in parts:
            floor, ceiling = _constants(rounding, source.rest, source.reach, down, up, floor, ceiling)
        if precision > 53:
            with in_balls(precision):
                slopes = balls(np.zeros_like(sources[0].slopes))
                for source, down, up in parts:
                    accumulate(slopes, balls(source.slopes), balls(down), balls(up), False)
                return _settle(slopes, Interval(floor, ceiling, precision=precision))
        slopes = np.empty_like(sources[0].slopes)
        for number, (source, down, up) in enumerate(parts):
            sibling("linear.kernels").accumulate(slopes, source.slopes, down, up, number == 0)
        return Envelope(slopes, Interval.unchecked(floor, ceiling))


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


def _settle(exact: np.ndarray, rest: Interval) -> Envelope:
    """Doubles for slopes that are known as balls; as |ξ| ≤ 1, the differences join `rest`."""
    slopes, errors = nearest(exact)
    return Envelope(slopes, widened(rest, above(total(errors[0] + errors[1], 1))))
