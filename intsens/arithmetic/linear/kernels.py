"""The float64 loops behind `Rows` and `Envelope`. u is 2⁻⁵³, and a NaN result always becomes +∞."""

import numpy as np

from intsens.arithmetic.jit import inlined, kernel
from intsens.arithmetic.linear import polynomials
from intsens.arithmetic.linear.maps import UNDERFLOW
from intsens.arithmetic.rounding import add_up

_TWO_U = 2.0**-52
_LEAST_SIZE = 2.0**-300  # times `UNDERFLOW`, it still outweighs what a map loses to underflow

accumulate, combine = kernel(polynomials.accumulate), kernel(polynomials.combine)


@inlined
def _margin(terms: int) -> float:
    """(terms + 8)·2u: above the relative error of summing `terms` values that each took four roundings."""
    return (terms + 8) * _TWO_U


@inlined
def _add_terms(constant: float, terms: np.ndarray) -> float:
    """constant + Σ terms, where the terms already carry the margin for this sum. Their count divides by 4."""
    s0 = s1 = s2 = s3 = 0.0
    for k in range(len(terms) // 4):
        s0, s1, s2, s3 = (
            s0 + terms[4 * k],
            s1 + terms[4 * k + 1],
            s2 + terms[4 * k + 2],
            s3 + terms[4 * k + 3],
        )
    total = (s0 + s1) + (s2 + s3)
    return add_up(constant, total) if abs(total) < np.inf else np.inf  # an overflow proves nothing


@kernel
def support(
    rows: np.ndarray, owner: np.ndarray, lo: np.ndarray, hi: np.ndarray, constant: np.ndarray
) -> np.ndarray:
    """An upper bound on constant + row·z for z in the owner's [lo, hi]."""
    count, size = rows.shape
    result, terms, margin = np.empty(count), np.zeros((size + 3) // 4 * 4), _margin(size)
    for r in range(count):
        box = owner[r]
        for j in range(size):
            a, low, high = rows[r, j], lo[box, j], hi[box, j]
            term = a * (high if a > 0.0 else low) if a != 0.0 else 0.0
            terms[j] = term + (margin * abs(term) + UNDERFLOW)
        result[r] = _add_terms(constant[r], terms)
    return result


@kernel
def substitute(
    rows: np.ndarray,
    owner: np.ndarray,
    below: np.ndarray,
    above: np.ndarray,
    floor: np.ndarray,
    ceiling: np.ndarray,
    lo: np.ndarray,
    hi: np.ndarray,
    constant: np.ndarray,
    with_offsets: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Replace each value by the line that its coefficient's sign asks for.

    A new coefficient a·slope is off by at most u·|a·slope| plus an underflow. That is paid at the source's
    magnitude, twice over, which covers the roundings in paying it. The first part grows with |a|, so it
    joins the offsets once for each box, as does the margin for summing.
    """
    count, size = rows.shape
    scaled, result = np.empty((count, size)), np.empty(count)
    terms, lines, margin = np.zeros((size + 3) // 4 * 4), np.empty((5, size)), _margin(size)
    box = -1
    for r in range(count):
        if owner[r] != box:
            box = owner[r]
            for j in range(size):
                down, up, magnitude = below[box, j], above[box, j], max(hi[box, j], -lo[box, j])
                low, high = (floor[box, j], ceiling[box, j]) if with_offsets else (0.0, 0.0)
                lines[0, j], lines[1, j] = down, up
                lines[2, j] = low - (margin * abs(low) + (_TWO_U * (abs(down) * magnitude) + UNDERFLOW))
                lines[3, j] = high + (margin * abs(high) + (_TWO_U * (abs(up) * magnitude) + UNDERFLOW))
                lines[4, j] = UNDERFLOW * (magnitude + 1.0)
        for j in range(size):
            a, down, up, low, high = rows[r, j], lines[0, j], lines[1, j], lines[2, j], lines[3, j]
            scaled[r, j] = a * (up if a > 0.0 else down)
            terms[j] = a * (high if a > 0.0 else low) + lines[4, j]
        result[r] = _add_terms(constant[r], terms)
    return scaled, result


@kernel
def reach(slopes: np.ndarray) -> np.ndarray:
    """Upper bounds on Σ|centre − spread| and Σ|centre + spread|, as an array (2, boxes, size)."""
    _, boxes, variables, size = slopes.shape
    sums = np.zeros((2, boxes, size))
    for box in range(boxes):
        for i in range(variables):
            for j in range(size):
                centre, spread = slopes[0, box, i, j], slopes[1, box, i, j]
                sums[0, box, j] += abs(centre - spread)
                sums[1, box, j] += abs(centre + spread)
    flat, factor = sums.ravel(), 1.0 + _margin(variables)
    for k in range(len(flat)):
        flat[k] = flat[k] * factor + UNDERFLOW if flat[k] == flat[k] else np.inf
    return sums


@kernel
def extents(coefficients: np.ndarray, variables: int) -> np.ndarray:
    """For a `Quadratic`: bounds on Σ|gᵢ|, on Σ|gᵢ| + Σ|hᵢⱼ|, and below and above its terms of degree two.

    No sum cancels, so the margin covers its rounding and the product's. A subnormal sum is exact.
    """
    boxes, terms, size = coefficients.shape
    result, sums, factor = np.empty((4, boxes, size)), np.empty((4, size)), 1.0 + _margin(terms)
    for box in range(boxes):
        sums[:] = 0.0
        for k in range(variables):
            for n in range(size):
                square = coefficients[box, variables + k, n]
                sums[0, n] += abs(coefficients[box, k, n])
                sums[1, n] += 0.0 if square > 0.0 else -square
                sums[2, n] += square if square > 0.0 else 0.0
        for k in range(2 * variables, terms):
            for n in range(size):
                sums[3, n] += abs(coefficients[box, k, n])
        for n in range(size):
            linear, down, up, mixed = sums[0, n], sums[1, n], sums[2, n], sums[3, n]
            whole = (linear + down + up + mixed) * factor + _LEAST_SIZE
            known = whole < np.inf  # false for NaN too
            result[0, box, n] = linear * factor if known else np.inf
            result[1, box, n] = whole if known else np.inf
            result[2, box, n] = -(down + mixed) * factor if known else -np.inf
            result[3, box, n] = (up + mixed) * factor if known else np.inf
    return result
