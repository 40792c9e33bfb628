"""Tail masses of a standard Gaussian vector ξ, bounded with Arb."""

import numpy as np
from flint import arb

from intsens.arithmetic.arb.numbers import float_up, working_precision
from intsens.arithmetic.interval import Interval


def peak_density(precision: int) -> Interval:
    """1/√(2π), the density at 0. It is also the mean of max(ξ, 0)."""
    return 1 / (Interval(np.arctan(Interval(1, precision=precision))) * 8).sqrt()


def tail_mass(multiple: float, dimension: int, directions: int) -> float:
    """An upper bound on the chance that |a·ξ| > multiple·‖a‖ for any of so many fixed vectors a.

    It is the lesser of the union bound and the chance that ‖ξ‖ > multiple, a χ² tail.
    """
    with working_precision(128):
        half_square = arb(multiple) ** 2 / 2
        union = half_square.sqrt().erfc() * directions
        ball = half_square.gamma_upper(arb(dimension) / 2, regularized=1)
        return min(1.0, float_up(union), float_up(ball))
