"""What values do the derivatives take over a box? Unlike (13), the answer is tight for any K and n."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from intsens.analyses.questions import checked_box, ends_of, joined, range_result
from intsens.analyses.results import Range
from intsens.arithmetic import Box, Interval
from intsens.network import Hinge, Network
from intsens.propagation import derived
from intsens.propagation.arrays import concatenate
from intsens.search import Outcome, Problem, Search, SearchOptions, TwoSided
from intsens.search.witness import finite_part

_MOST_QUOTIENTS = 2**12


def jacobian_range(
    net: Network, box: Box | Interval, *, precision: int = 53, **options: Unpack[SearchOptions]
) -> Range:
    """The range of each ∂yₒ/∂xᵢ over the box, which may be unbounded. `outer` holds Clarke's Jacobian.

    Where the search's witness lies on a kink, the inner bound comes from a short difference quotient along
    input i, and the witness is the segment's start.
    """
    box, search = checked_box(net, box), Search.of(**options)
    lower, upper = (joined(end, np.eye(net.n_outputs)) for end in ends_of(box, precision))
    outcome = search.maximize(
        Problem.two_sided(derived.gradient(net, precision), lower, upper), TwoSided(), "derivatives"
    )
    outcome = replace(outcome, points=outcome.points[:, : net.n_inputs])
    if any(isinstance(node.op, Hinge) for node in net.nodes) and not net.is_uncertain:
        outcome = _with_quotients(net, box, search, outcome)
    return range_result(search, outcome, net.jacobian(box.outer(precision)))


def _with_quotients(net: Network, box: Box, search: Search, outcome: Outcome) -> Outcome:
    """Replace a witness by a segment in the box where that proves more.

    By Lebourg's mean value theorem, a difference quotient is a derivative in Clarke's sense on the segment.
    """
    attained = outcome.attained
    blurred = (attained.width > 2.0**-20 * (attained.mag + 2.0**-20)).reshape(net.n_outputs, net.n_inputs, 2)
    wanted = search.choose(lambda: blurred.any(axis=(0, 2)))  # more bits may tell a point from a kink
    inputs = np.flatnonzero(np.resize(wanted, net.n_inputs))[: _MOST_QUOTIENTS // 16]
    if not len(inputs):
        return outcome
    chosen = search.choose(lambda: _steepest_segments(net, box, inputs))
    starts = box.snap(np.resize(chosen, (net.n_outputs, len(inputs), 2, net.n_inputs)), attained.precision)
    along = np.broadcast_to(np.eye(net.n_inputs, dtype=bool)[inputs, None], starts.shape)
    ends = np.where(along, box.snap(starts.lo + _step(box), attained.precision), starts)
    run = (ends - starts)[along].reshape(starts.shape[:-1])
    outputs = np.arange(net.n_outputs)
    rise = (net(ends) - net(starts))[outputs, :, :, outputs]
    real = np.asarray(run.lo > 0)
    quotients = (rise / np.where(real, run, 1.0) * np.array([-1.0, 1.0])).reshape(net.n_outputs, -1)
    places: Any = (slice(None), (2 * inputs[:, None] + [0, 1]).ravel())
    better = real.reshape(quotients.shape) & (quotients.lo > attained.lo[places])
    witness = outcome.witness.copy()
    witness[places] = np.where(
        better, len(outcome.points) + np.arange(better.size).reshape(better.shape), witness[places]
    )
    return replace(
        outcome,
        attained=attained.replace(places, np.where(better, quotients, attained[places])),
        points=concatenate([outcome.points, starts.reshape(-1, net.n_inputs)]),
        witness=witness,
    )


def _step(box: Box) -> np.ndarray:
    low, high = finite_part(box.outer().lo, box.outer().hi)
    return (high - low) * 2.0**-12


def _steepest_segments(net: Network, box: Box, inputs: np.ndarray) -> np.ndarray:
    """Among seeded random starts, the best for each output, input and sign, judged in floats."""
    low, high = finite_part(box.outer().lo, box.outer().hi)
    step = _step(box)
    starts = low + (high - low - step) * np.random.default_rng(0).random(
        (_MOST_QUOTIENTS // len(inputs), len(box))
    )
    with np.errstate(all="ignore"):
        rises = net(starts + np.diag(step)[inputs, None]) - net(starts)  # (inputs, starts, outputs)
    return starts[np.stack([rises.argmin(axis=1).T, rises.argmax(axis=1).T], axis=-1)]
