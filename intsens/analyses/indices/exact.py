"""Exact-range indices of a network."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from intsens.analyses.indices.estimate import Estimate, Question
from intsens.analyses.indices.searched import searched
from intsens.arithmetic import Box, Interval
from intsens.propagation.program import Program
from intsens.propagation.wiring import Wiring


class Searchable(NamedTuple):
    build: Callable[[], tuple[Program, Box, np.ndarray]]
    takes_points: bool


def exact_indices(question: Question, wiring: Wiring, x: Interval, searchable: Searchable) -> Estimate:
    points = x if searchable.takes_points else x[:, :0]
    return searched(question, *searchable.build(), np.arange(len(question.cuts)), points)
