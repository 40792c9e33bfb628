"""Calculations on doubles in Arb's own balls, which stay thin and are far quicker than pairs of endpoints.

All of these work on object arrays, inside `in_balls`. A ball that isn't finite stands for any number.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from flint import arb, arb_mat

from intsens.arithmetic.arb.loops import GUARD_BITS, each
from intsens.arithmetic.arb.numbers import INFINITY, ZERO, working_precision
from intsens.arithmetic.endpoints import floats_up


@contextmanager
def in_balls(precision: int) -> Iterator[None]:
    with working_precision(precision + GUARD_BITS), np.errstate(all="ignore"):
        yield


def balls(doubles: Any) -> np.ndarray:
    """Exactly these numbers."""
    return each(arb, doubles)


def nearest(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Finite doubles near the values, and balls that hold the distances to them."""
    doubles = np.nan_to_num(values.astype(float))
    return doubles, np.abs(values - balls(doubles))


def total(values: np.ndarray, axis: int) -> np.ndarray:
    return np.add.reduce(values, axis=axis, initial=ZERO)


def above(values: np.ndarray) -> np.ndarray:
    """Doubles that are at least every member of the balls, or +∞."""
    return floats_up(each(lambda ball: ball.upper() if ball.is_finite() else INFINITY, values))


def as_matrix(values: np.ndarray) -> arb_mat:
    return arb_mat(values.shape[0], values.shape[1], values.ravel().tolist())


def product(doubles: np.ndarray, matrix: Any) -> np.ndarray:
    """doubles @ matrix, for any leading shape and a dense or sparse matrix of doubles."""
    shape = (*doubles.shape[:-1], matrix.shape[1])
    rows = balls(doubles).reshape(np.prod(shape[:-1]), matrix.shape[0])
    if isinstance(matrix, np.ndarray):
        return np.array((as_matrix(rows) * as_matrix(balls(matrix))).entries(), object).reshape(shape)
    entries, result = matrix.tocoo(), np.full((len(rows), shape[-1]), ZERO)
    places: Any = slice(None), entries.col
    np.add.at(result, places, rows[:, entries.row] * balls(entries.data))
    return result.reshape(shape)
