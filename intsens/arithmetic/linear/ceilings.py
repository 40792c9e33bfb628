"""A linear function above a polynomial of degree two, over a box."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from intsens.arithmetic.fusion.formula import centre, fused, point
from intsens.arithmetic.interval import Interval
from intsens.arithmetic.linear.polynomials import incidence, pairs
from intsens.arithmetic.matrix import Matrix

_NOISE = 2.0**-20  # choices keep this far from ties, so that rounding on another machine can't tip them


class Choice(NamedTuple):
    """Add (ridge·ξ − crest)², and then give each term of degree two a tangent plane at its `anchors`."""

    ridge: np.ndarray
    crest: np.ndarray
    anchors: np.ndarray  # (2, rows, pairs)


def line_above(polynomials: np.ndarray, middle: Interval, radius: np.ndarray) -> tuple[np.ndarray, Interval]:
    """Slopes s and constants c with polynomial(ξ) ≤ s·x + c, for x = middle + radius·ξ and ξ in [−1, 1]ᵐ.

    Each row has its own polynomial and box. Where a polynomial isn't finite, c is the whole line.
    """
    count, precision = radius.shape[1], middle.precision
    (left, right), known = pairs(count), np.isfinite(polynomials).all(axis=1)
    linear, higher = np.split(np.where(known[:, None], polynomials, 0.0), [count], axis=1)
    ridge, crest, (s, t) = _choose(linear, higher)
    given, is_square = Interval(higher, precision=precision), (left == right) * 1.0
    *parts, constants = _tangents(given, ridge[:, left], ridge[:, right], s, t, is_square)
    gathered = _gatherer(count).apply(np.concatenate(parts, axis=1))  # type: ignore[arg-type]
    slopes, offsets = _in_inputs(gathered, linear, ridge, crest[:, None], middle, radius)
    constant = constants.sum(axis=1) + offsets.sum(axis=1) + Interval(crest, precision=precision) * crest
    return slopes, constant if known.all() else constant.replace(~known, Interval.entire())


@cache
def _gatherer(count: int) -> Matrix:
    """Adds up, for each variable, what the pairs give their left and then their right variable."""
    return Matrix(Interval(np.eye(count)[:, np.concatenate(pairs(count))]))


@fused
def _tangents(given: Any, ridge_i: Any, ridge_j: Any, s: Any, t: Any, is_square: Any) -> tuple[Any, Any, Any]:
    """h·ξᵢ·ξⱼ = h·t·ξᵢ + h·s·ξⱼ + h·((ξᵢ − s)(ξⱼ − t) − s·t), where h has the ridge's square added."""
    h = given + point(ridge_i, given) * ridge_j * (2.0 - is_square)
    place = point(1.0, h) | -1.0
    product = (place - s) * (place - t)
    product = np.where(is_square > 0.0, np.maximum(product, 0.0), product)  # a square has s = t
    return h * t, h * s, h * (product - point(s, h) * t)


@fused
def _in_inputs(
    tangents: Any, linear: Any, ridge: Any, crest: Any, middle: Any, radius: Any
) -> tuple[Any, Any]:
    """g·ξ = s·x − s·middle + (g − s·radius)·ξ, where g is all that multiplies ξ."""
    g = tangents + linear - point(ridge, tangents) * crest * 2.0
    s = np.where(radius > 0.0, np.nan_to_num(centre(g) / radius), 0.0)
    return s, abs(g - point(radius, g) * s) - middle * s


# What follows only chooses. Any finite floats would give a bound, so long as a square's two anchors agree.


@np.errstate(all="ignore")
def _choose(linear: np.ndarray, higher: np.ndarray) -> Choice:
    """With a ridge or without, whichever gives the lower maximum."""
    left, right = pairs(linear.shape[1])
    ridge, crest = _ridge(linear, higher)
    plain, before = _anchors(linear, higher)
    raised = higher + ridge[:, left] * ridge[:, right] * np.where(left == right, 1.0, 2.0)
    anchors, after = _anchors(linear - 2 * crest[:, None] * ridge, raised)
    better = after + crest * crest < before * (1 - _NOISE)  # false for NaN
    return Choice(
        np.where(better[:, None], ridge, 0.0),
        np.where(better, crest, 0.0),
        np.nan_to_num(np.where(better[:, None], anchors, plain)),
    )


def _ridge(linear: np.ndarray, higher: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """r and c for the most concave part, −(r·ξ)², and where r·ξ is when that and the linear part peak.

    Term by term, a ridge's tangent planes would leave a gap of the second order all along its crest.
    """
    rows, count = linear.shape
    (left, right), hessian = pairs(count), np.empty((rows, count, count))
    hessian[:, left, right] = hessian[:, right, left] = higher * np.where(left == right, 1.0, 0.5)
    nudge = _NOISE * np.abs(higher).sum(axis=1, keepdims=True) * np.sqrt(2 + np.arange(count))
    start = hessian[np.arange(rows), (higher[:, :count] + nudge).argmin(axis=1)] + nudge
    direction = np.vecdot(hessian, start[:, None])  # a step of the power method
    direction /= np.linalg.norm(direction, axis=1, keepdims=True)
    bend = np.vecdot(direction, np.vecdot(hessian, direction[:, None]))
    ridge = direction * np.sqrt(np.maximum(-bend, 0.0))[:, None]
    # ξᵢ changes ends as c passes gᵢ/2rᵢ, so r·ξ is a falling step function of c. Find its fixed point.
    turns, sizes = np.nan_to_num(linear / (2 * ridge)), np.abs(ridge)
    reached = 2 * np.vecdot(turns[:, None] >= turns[:, :, None], sizes[:, None]) - sizes.sum(axis=1)[:, None]
    return ridge, np.maximum(np.minimum(turns, reached).max(axis=1), -sizes.sum(axis=1))


def _anchors(linear: np.ndarray, higher: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The anchors, and the maximum of the line that they give.

    A term that falls towards the corner that the linear part favours is made exact there, as far as that
    leaves the corner the favoured one. Any other term is already exact there with its anchors at 0.
    """
    count = linear.shape[1]
    (left, right), size = pairs(count), np.abs(linear).sum(axis=1) + np.abs(higher).sum(axis=1)
    corner = np.sign(linear) * (np.abs(linear) > _NOISE * size[:, None])  # a crest leaves a slope of about 0
    at_corner = np.stack([corner[:, left], corner[:, right]])
    against = np.maximum(-higher * at_corner[0] * at_corner[1], 0.0)
    afforded = np.fmin(np.abs(linear) / (against @ incidence(count)), 1.0)
    share = np.minimum(afforded[:, left], afforded[:, right]) * (against > 0)
    concave = np.maximum(-higher[:, :count], 0.0)
    saved = 2 * np.vecdot(share, against) + np.vecdot(1 - share[:, :count] ** 2, concave)
    return share * at_corner, size - saved
