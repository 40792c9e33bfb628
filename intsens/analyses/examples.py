"""The example of Ochnio and de Angelis: five ReLU units that follow a cubic."""

from fractions import Fraction
from typing import Any

import numpy as np

from intsens.network import Network

CUBIC_RANGE = (-3, 5)


def cubic(t: Any) -> Any:
    """t³ − 3t² + 2t + 5."""
    return ((t - 3) * t + 2) * t + 5


def cubic_network() -> Network:
    """The paper's weights. Its indices take radius 1 and N = 30."""
    weights = [[-1], [-1], [0], [1], [1]], [[-13, -5, 0, 5, 13]]
    return Network.dense(weights, ([-1, 0, 0, -2, -3], [5]), "relu")


def cubic_sweep(count: int = 1001) -> np.ndarray:
    """Evenly spaced values of t, as exact fractions, of shape (count, 1)."""
    start, end = CUBIC_RANGE
    return np.array([[start + Fraction((end - start) * k, max(count - 1, 1))] for k in range(count)])
