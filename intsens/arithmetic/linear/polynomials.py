"""Polynomials' coefficients through an elementwise step. Numba compiles them; Python runs on balls."""

from functools import cache
from typing import Any

import numpy as np


@cache
def pairs(variables: int) -> tuple[np.ndarray, np.ndarray]:
    """The two variables of each term of degree two: the squares first, and then each i < j."""
    each, (left, right) = np.arange(variables), np.triu_indices(variables, 1)
    return np.r_[each, left], np.r_[each, right]


@cache
def incidence(variables: int) -> np.ndarray:
    """The power of each variable in each of the `pairs`."""
    return np.eye(variables)[np.array(pairs(variables))].sum(axis=0)


def accumulate(
    total: np.ndarray, slopes: np.ndarray, below: np.ndarray, above: np.ndarray, first: bool
) -> None:
    """Add the (centre, spread) form of the lower function times `below` and the upper one times `above`.

    Each result takes four roundings of values no larger than (|below| + |above|)·(|centre| + |spread|),
    and one more for each later source. The caller pays for them.
    """
    _, boxes, variables, size = slopes.shape
    for box in range(boxes):
        for i in range(variables):
            for j in range(size):
                centre, spread = slopes[0, box, i, j], slopes[1, box, i, j]
                down, up = below[box, j], above[box, j]
                upper, lower = up * centre + abs(up) * spread, down * centre - abs(down) * spread
                old_centre, old_spread = total[0, box, i, j], total[1, box, i, j]
                total[0, box, i, j] = 0.5 * (upper + lower) + (0.0 if first else old_centre)
                total[1, box, i, j] = 0.5 * (upper - lower) + (0.0 if first else old_spread)


def combine(
    out: Any, left: Any, right: Any, p: Any, q: Any, a: Any, b: Any, aa: Any, ab: Any, bb: Any
) -> np.ndarray:
    """a·p + b·q + aa·P² + ab·P·Q + bb·Q², where P and Q are the linear parts of p and q."""
    boxes, terms, size = p.shape
    variables = terms - len(left)
    for box in range(boxes):
        for i in range(variables):
            for n in range(size):
                out[box, i, n] = a[box, n] * p[box, i, n] + b[box, n] * q[box, i, n]
        for pair in range(len(left)):
            i, j, k, times = left[pair], right[pair], variables + pair, 1 if pair < variables else 2
            for n in range(size):
                pi, pj, qi, qj = p[box, i, n], p[box, j, n], q[box, i, n], q[box, j, n]
                mixed = 0.5 * (ab[box, n] * pi * qj + ab[box, n] * pj * qi)
                product = aa[box, n] * pi * pj + bb[box, n] * qi * qj + mixed
                out[box, k, n] = a[box, n] * p[box, k, n] + b[box, n] * q[box, k, n] + times * product
    return out
