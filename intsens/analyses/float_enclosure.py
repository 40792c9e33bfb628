"""What can a float run of the network compute? The one analysis that doesn't speak of real arithmetic."""

import time
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, Unpack

import numpy as np

from intsens.analyses.questions import checked_box
from intsens.arithmetic import Box, Interval
from intsens.arithmetic.float_types import float_type
from intsens.arithmetic.threads import in_parallel
from intsens.errors import InputError
from intsens.network import Network
from intsens.propagation.arrays import concatenate, enclosed
from intsens.propagation.floats.errors import FloatRuns
from intsens.propagation.floats.roundings import Roundings
from intsens.propagation.pieces import MAX_PIECES, pieces
from intsens.search import Search, SearchOptions

# The absolute error allowed to a runtime's activations, in units of u; see docs/float-runs.md.
_ALLOWED_UNITS = {"sigmoid": 4, "tanh": 8}
_ALLOWED_UNITS_IN_FLOAT64 = {"sigmoid": 4, "tanh": 16}
_CLOSE_ENOUGH = 1.5  # a bound over pieces, as a multiple of the bound at their middles


def float_enclosure(
    net: Network, box: Any, dtype: Any, *, allowance: Any = None, precision: int = 53
) -> Interval:
    """Encloses the outputs of every run in `dtype`, on a Box, or on Intervals or points (..., inputs).

    It covers any order of summation, FMA, flushed subnormals, and the rounding of inputs and weights.
    `allowance` is the absolute error of the runtime's sigmoid and tanh: one number, or a dict by name.
    Where a run may overflow, all outputs are the whole line, so test `is_bounded` before any verdict.
    """
    x, roundings = net.checked_input(enclosed(box, precision)), _roundings(net, dtype, allowance, precision)
    runs = _in_groups(FloatRuns.outputs, roundings, x.reshape(-1, net.n_inputs))
    return runs.reshape(*x.shape[:-1], net.n_outputs)


def rounding_error(
    net: Network,
    box: Box | Interval,
    dtype: Any,
    *,
    allowance: Any = None,
    precision: int = 53,
    **options: Unpack[SearchOptions],
) -> Interval:
    """From 0 to a bound on |float run − real function| over the box, for each output.

    The runs are those of `float_enclosure`. The bound is ∞ where one may overflow. The box is cut into at
    most `max_boxes` pieces.
    """
    box, search = checked_box(net, box), Search.of(**options)
    roundings = _roundings(net, dtype, allowance, precision)

    def largest(boxes: Interval) -> Interval:
        return abs(_in_groups(FloatRuns.deviations, roundings, boxes)).max(axis=0) | 0.0

    @cache
    def over_pieces(count: float) -> Interval:
        return largest(pieces(box, count, precision))

    def enough_pieces() -> np.ndarray:
        work = (net.n_parameters + 100 * sum(net.sizes)) * max(net.sizes)
        count, most = 1, min(search.max_boxes or min(2**30 // work, 1024), MAX_PIECES)
        while count < most and not search.interrupt.is_set() and time.monotonic() < search.deadline:
            middles = Interval(pieces(box, min(4 * count, 16), precision).mid, precision=precision)
            if np.all(over_pieces(count).hi <= _CLOSE_ENOUGH * largest(middles).hi):
                break
            count = min(4 * count, most)
        return np.array([count])

    return over_pieces(np.resize(search.choose(enough_pieces), 1)[0])


def _roundings(net: Network, dtype: Any, allowance: Any, precision: int) -> Roundings:
    kind = float_type(dtype)
    units = _ALLOWED_UNITS_IN_FLOAT64 if kind.name == "float64" else _ALLOWED_UNITS
    allowances = {name: count * kind.unit for name, count in units.items()}
    if not isinstance(allowance, Mapping):
        allowance = {} if allowance is None else dict.fromkeys(units, allowance)
    for name, given in allowance.items():
        amount = Interval(given)
        if name not in units or amount.shape or not 0 <= amount.lo <= amount.hi < np.inf:
            raise InputError("give one finite allowance of 0 or more, or one each for 'sigmoid' and 'tanh'")
        allowances[name] = float(amount.hi)
    return Roundings(net, kind, allowances, precision)


def _in_groups(question: Callable[[FloatRuns], Interval], roundings: Roundings, boxes: Interval) -> Interval:
    if not len(boxes):
        return Interval(np.zeros((0, roundings.net.n_outputs)), precision=boxes.precision)
    size = int(np.clip(2**15 // max(roundings.net.sizes), 1, 256))
    parts = in_parallel(lambda part: question(FloatRuns(roundings, boxes[part])), len(boxes), size)
    return concatenate(parts)
