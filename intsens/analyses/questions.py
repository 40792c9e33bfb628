"""What the analyses share: checking a question, and reading a search's outcome."""

from typing import Any

import numpy as np

from intsens.analyses.results import Range, as_witness
from intsens.arithmetic import Box, InnerInterval, Interval
from intsens.errors import InputError
from intsens.network import Network
from intsens.search import Outcome, Search


def checked_box(net: Network, box: Box | Interval) -> Box:
    """The exact box of a question about this network."""
    if not isinstance(net, Network):
        raise InputError(f"expected a Network, such as intsens.load(path) gives, not a {type(net).__name__}")
    box = Box.of(box)
    if len(box) != net.n_inputs:
        raise InputError(f"the network has {net.n_inputs} inputs, but the box has {len(box)}")
    return box


def ends_of(box: Box, precision: int) -> tuple[Interval, Interval]:
    """Enclosures of the box's lower and upper ends, as one root of a `Problem`."""
    outer = box.outer(precision)[None]
    if precision == 53 and outer.is_bounded.all():
        return Interval([box.lower]), Interval([box.upper])
    ends: list[Any] = []
    for side, stand_in in ((box.lower, outer.lower), (box.upper, outer.upper)):
        finite = np.array([not isinstance(end, float) for end in side])
        ends.append(
            np.where(finite, Interval([np.where(finite, np.array(side), 0)], precision=precision), stand_in)
        )
    return ends[0], ends[1]


def joined(first: Interval, second: Any) -> Interval:
    """Rows that hold `first` beside each row of `second`."""
    second = Interval(second, precision=first.precision)
    return np.concatenate([np.broadcast_to(first, (len(second), first.shape[1])), second], axis=1)  # type: ignore[return-value]


def proved_range(outcome: Outcome) -> Interval:
    """For a two-sided problem: the enclosure of each element, (roots, elements)."""
    return Interval(-outcome.upper[:, 0::2], outcome.upper[:, 1::2], precision=outcome.attained.precision)


def range_result(search: Search, outcome: Outcome, swept: Interval) -> Range:
    """From a two-sided outcome, and another enclosure of the same elements that has the result's shape."""
    outer = proved_range(outcome).reshape(swept.shape) & swept
    attained, witness = outcome.attained.reshape(*swept.shape, 2), outcome.witness.reshape(*swept.shape, 2)
    inner, points = InnerInterval(-attained[..., 0], attained[..., 1]), as_witness(outcome.points)
    gaps = np.maximum((inner.least.upper - outer.lower).hi, (outer.upper - inner.greatest.lower).hi)
    return Range(
        outer=outer,
        inner=inner,
        argmin=points[witness[..., 0]],
        argmax=points[witness[..., 1]],
        converged=search.meets(gaps, inner.width),
        stopped=outcome.stopped,
        boxes=outcome.boxes,
    )


def farthest(outcome: Outcome) -> Interval:
    """For a two-sided problem: where each element is greatest in magnitude, (roots, elements, inputs)."""
    attained = outcome.attained.lo
    return outcome.points[
        np.where(attained[:, 0::2] > attained[:, 1::2], outcome.witness[:, 0::2], outcome.witness[:, 1::2])
    ]


def maximum_fields(
    search: Search, outcome: Outcome, proved: Interval, attained: Interval, witness: Interval
) -> dict[str, Any]:
    """The fields of a `Maximum` of |v|, from an enclosure of v everywhere and one of v at the witness."""
    value = Interval(abs(attained), abs(proved))
    converged = search.meets(value.width, value.lo)
    return {
        "value": value,
        "witness": as_witness(witness),
        "converged": converged,
        "stopped": outcome.stopped,
        "boxes": outcome.boxes,
    }
