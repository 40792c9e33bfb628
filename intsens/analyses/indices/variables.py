"""The ranges of the variables, and the groups that a network's parameters fall into."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from intsens.analyses.questions import ends_of
from intsens.arithmetic import Box, Interval, to_exact
from intsens.arithmetic.twin import Twin
from intsens.errors import InputError
from intsens.network import Linear, Network
from intsens.propagation.arrays import concatenate


class ExactSides(NamedTuple):
    """Fractions that bound each end of each side from below and from above, (2, sides)."""

    lower: np.ndarray
    upper: np.ndarray

    @classmethod
    def of(cls, box: Box) -> Self:
        return cls(np.array([box.lower] * 2, dtype=object), np.array([box.upper] * 2, dtype=object))


def sides_of(box: Box, precision: int) -> tuple[Twin, np.ndarray]:
    """A box's sides, and which of them are more than a point."""
    if not (bounded := box.outer().is_bounded).all():
        raise InputError(f"indices need a bounded box, and {box.names[bounded.argmin()]!r} is unbounded")
    lower, upper = ends_of(box, precision)
    return Twin(lower[0], upper[0]), np.array([lo < hi for lo, hi in zip(box.lower, box.upper, strict=True)])


def tensor_slots(net: Network) -> dict[str, np.ndarray]:
    """The positions of each tensor's elements among the parameters."""
    sizes = [tensor.values.size for tensor in net.parameters]
    parts = np.split(np.arange(net.n_parameters), np.cumsum(sizes)[:-1])
    return {tensor.name: part for tensor, part in zip(net.parameters, parts, strict=True)}


def named_groups(net: Network, groups: Any) -> Any:
    """The members of each tensor, layer or neuron. A convolution's neuron is a whole filter."""
    if not isinstance(groups, str):
        return groups
    if groups not in ("neuron", "layer", "tensor"):
        raise InputError(f'groups must be "neuron", "layer", "tensor", a list or a dict, not {groups!r}')
    slots = tensor_slots(net)
    if groups == "tensor":
        return slots
    found: dict[str, np.ndarray] = {}
    for number, node in enumerate(net.nodes):
        if not isinstance(op := node.op, Linear):
            continue
        rows, members = [], []
        if op.weight is not None and op.weight.trainable:
            members.append(op.arrange(slots[op.weight.name].reshape(op.weight.values.shape)).ravel())
            rows.append(op.pattern.rows if op.pattern else np.arange(op.shape[0]).repeat(op.shape[1]))
        if op.bias is not None and op.bias.trainable:
            members.append(op.spread(slots[op.bias.name]))
            rows.append(np.arange(op.shape[0]))
        if not members:
            continue
        repeated = sum(other.name == node.name for other in net.nodes) > 1
        name = f"{node.name}#{number}" if repeated or not node.name else node.name
        if groups == "layer":
            found[name] = np.concatenate(members)
        else:
            neurons = _linked(np.concatenate(rows), np.concatenate(members), op.shape[0])
            found |= {f"{name}[{place}]": own for place, own in enumerate(neurons)}
    return found


def _linked(rows: np.ndarray, slots: np.ndarray, outputs: int) -> list[np.ndarray]:
    """The variables of each set of outputs that share some."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    distinct, places = np.unique(slots, return_inverse=True)
    size = outputs + len(distinct)
    links = coo_array((np.ones(len(rows)), (rows, outputs + places)), shape=(size, size))
    labels = connected_components(links, directed=False)[1][outputs:]
    order = np.argsort(labels, kind="stable")
    return np.split(distinct[order], np.flatnonzero(np.diff(labels[order])) + 1)


class Radii:
    """A parameter θ ranges over θ ± (radius + relative·|θ|). One that is an interval grows at both ends."""

    def __init__(self, net: Network, radius: Any, relative: Any) -> None:
        self.net = net
        self.amounts = _by_tensor(net, radius, "radius"), _by_tensor(net, relative, "relative")

    def sides(self, precision: int) -> tuple[Twin, np.ndarray]:
        """The parameters' ranges, and which of them are more than a point."""
        lower, upper, varies = [], [], []
        for tensor, *amounts in zip(self.net.parameters, *self.amounts, strict=True):
            radius, relative = (Interval(amount, precision=precision) for amount in amounts)
            if np.any(radius.lo < 0) or np.any(relative.lo < 0):
                raise InputError(f"a radius can't be negative, as it is for {tensor.name!r}")
            given, own = Interval(tensor.values).ravel(), tensor.ends(precision).map(Interval.ravel)
            lower.append(own.lo - (radius + relative * abs(own.lo)))
            upper.append(own.hi + (radius + relative * abs(own.hi)))
            varies.append(~given.is_point | (radius.hi > 0) | ((relative.hi > 0) & (given.mag > 0)))
        sides = Twin(concatenate(lower), concatenate(upper))
        if not sides.outer.is_bounded.all():
            raise InputError("a radius is too large for the parameters to stay finite")
        return sides, np.concatenate(varies)

    def exact_sides(self, slots: np.ndarray) -> ExactSides:
        """The ranges of a few parameters."""
        lower, upper = [], []
        places = tensor_slots(self.net).values()
        for tensor, own, *amounts in zip(self.net.parameters, places, *self.amounts, strict=True):
            ends = tensor.ends().map(Interval.ravel)
            for place in np.flatnonzero(np.isin(own, slots)):
                radius, relative = (to_exact(amount[place % len(amount)]) for amount in amounts)
                # An end's enclosure has one sign, so the extremes of θ ± relative·|θ| lie at its bounds.
                lower.append(sorted(x - radius - relative * abs(x) for x in ends.lo[place].exact_bounds()))
                upper.append(sorted(x + radius + relative * abs(x) for x in ends.hi[place].exact_bounds()))
        return ExactSides(*(np.array(end, dtype=object).reshape(-1, 2).T for end in (lower, upper)))


def _by_tensor(net: Network, given: Any, what: str) -> list[np.ndarray]:
    """For each tensor, one amount or one for each element, exactly as given."""
    slots = tensor_slots(net)
    if not isinstance(given, Mapping):
        amounts = _numbers(given, what)
        if amounts.shape not in ((), (net.n_parameters,)):
            raise InputError(
                f"{what} must be one number, one for each of the {net.n_parameters:,} parameters, or a dict "
                f"by tensor name; got the shape {amounts.shape}"
            )
        return [amounts[own] if amounts.shape else amounts.ravel() for own in slots.values()]
    if unknown := [name for name in given if name not in slots]:
        raise InputError(f"the network has no tensor {unknown[0]!r}; it has {', '.join(list(slots)[:8])}")
    found = []
    for tensor in net.parameters:
        amounts = _numbers(given.get(tensor.name, 0), what)
        if amounts.shape not in ((), tensor.values.shape):
            raise InputError(
                f"{what} has the shape {amounts.shape} for {tensor.name!r}, which is {tensor.values.shape}"
            )
        found.append(amounts.ravel())
    return found


def _numbers(given: Any, what: str) -> np.ndarray:
    if isinstance(given, np.ndarray) and given.dtype.kind in "fiu":
        amounts, finite = given, bool(np.isfinite(given).all())
    else:
        amounts = np.vectorize(to_exact, otypes=[object])(np.array(given, dtype=object))
        finite = not any(isinstance(amount, float) for amount in amounts.flat)
    if not finite:
        raise InputError(f"{what} must be finite")
    return amounts
