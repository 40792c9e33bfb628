"""How Gaussian input errors e = σ·ξ move a network's values, on a ladder of ever likelier events.

Fix x, and let a be the gradient in ξ of a unit's input at x. The event of multiple k is that |a·ξ| ≤ k‖a‖
for every unit, and |ξᵢ| ≤ k for every input. These events are convex and nested, and their chances have
bounds that don't depend on x. Unlike a widened box, they charge a unit for ‖a‖₂ and not for ‖a‖₁.
"""

from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from intsens.arithmetic import Interval
from intsens.arithmetic.linear import AffineMap
from intsens.network import Activation, Hinge
from intsens.propagation.elementwise import Activate
from intsens.propagation.program import Program
from intsens.propagation.relaxation import relax

_MOST_NUMBERS = 2**20  # in one array of gradients


class Expansion(NamedTuple):
    """f(x + e) − f(x) = (linear in ξ) + `beyond_linear` = (linear) + q(ξ) + `beyond_quadratic`.

    The first three fields are (events, boxes, outputs, ...), and hold on each event for every x in each box.
    """

    jacobian: Interval  # at x + e
    beyond_linear: Interval
    beyond_quadratic: Interval
    quadratic_mean: Interval  # E q, (boxes, outputs)
    quadratic_size: Interval  # its upper end bounds |q(ξ)|/‖ξ‖²
    outputs: Interval  # f(x)


def activations(program: Program) -> dict[int, tuple[Activation, int]]:
    """Each value that an activation computes, with that activation and its source."""
    steps = enumerate(program.steps, start=1)
    return {value: (op.activation, sources[0]) for value, (op, sources) in steps if isinstance(op, Activate)}


def expand(program: Program, boxes: Interval, sigma: Interval, multiples: np.ndarray) -> Expansion:
    """Carry each value's change forward, and then weigh each unit's remainder by its adjoint at x.

    That is exact: a remainder φ(z + d) − φ(z) − φ′(z)·d reaches the outputs through the slopes at x.
    """
    at_x, units = [boxes, *relax(program, boxes, every_value=True)], activations(program)
    slopes = {value: activation.slope(at_x[source]) for value, (activation, source) in units.items()}
    squares = _squared_lengths(program, slopes, sigma, len(boxes))
    reach = Interval(-multiples, multiples, precision=program.precision)[:, None, None]
    changes = [np.broadcast_to(reach * sigma, (len(multiples), *boxes.shape))]
    rests, moved = [np.zeros_like(changes[0])], [boxes + changes[0]]  # a rest is a change less a·ξ
    moved_slopes, remainders = {}, {}
    for value, (op, sources) in enumerate(program.steps, start=1):
        if value in units:
            activation, source = units[value]
            z, rest, linear = at_x[source], rests[source], reach * squares[source].sqrt()
            change = changes[source] & (linear + rest)
            y = moved[source] & (z + change)
            moved_slopes[value] = activation.slope(y)
            remainders[value] = _remainders(activation, z, y, change, rest * (change + linear))
            new = activation(y), moved_slopes[value] * change, slopes[value] * rest + remainders[value][0]
        elif isinstance(op, AffineMap):
            (source,) = sources
            new = op(moved[source]), op.matrix.apply(changes[source]), op.matrix.apply(rests[source])
        else:
            new = tuple(reduce(add, (each[s] for s in sources)) for each in (moved, changes, rests))
        moved.append(new[0])
        changes.append(new[1] & (new[0] - at_x[value]))
        rests.append(new[2])

    adjoints = _adjoints(program, slopes, boxes.shape[:1])
    mean = size = np.zeros_like(at_x[-1])
    second = third = np.zeros_like(moved[-1])
    for value, (beyond_linear, beyond_quadratic, half_curvature) in remainders.items():
        adjoint, square = adjoints[value], half_curvature * squares[units[value][1]]
        second, third = second + _weighed(adjoint, beyond_linear), third + _weighed(adjoint, beyond_quadratic)
        mean, size = mean + _weighed(adjoint, square), size + _weighed(abs(adjoint), abs(square))
    jacobian = _adjoints(program, moved_slopes, changes[0].shape[:2])[0]
    return Expansion(jacobian, second, third, mean, size, at_x[-1])


def _remainders(
    activation: Activation, z: Interval, y: Interval, change: Interval, surplus: Interval
) -> tuple[Interval, Interval, Interval]:
    """r = φ(z + d) − φ(z) − φ′(z)·d, then r − c·(a·ξ)², and c. `surplus` holds d² − (a·ξ)², and y holds z + d."""
    if isinstance(activation, Hinge):  # r is the jump in slope times how far d carries z past the kink
        past = np.maximum(abs(change) - abs(z - np.asarray(activation.kink)), 0.0) | 0.0
        remainder = past * (Interval(activation.right, precision=z.precision) - activation.left)
        return remainder, remainder, np.zeros_like(z)
    here, between, square = activation.curvature(z) * 0.5, activation.curvature(y) * 0.5, change.square()
    remainder = (between * square) & ((activation.slope(y) - activation.slope(z)) * change)
    return remainder, (between - here) * square + here * surplus, here


def _squared_lengths(
    program: Program, slopes: dict[int, Interval], sigma: Interval, count: int
) -> dict[int, Interval]:
    """‖a‖² for the source of every activation, (boxes, size), by the chain rule forward on a few inputs at a time."""
    noisy, wanted = np.flatnonzero(sigma.hi > 0), {source for _, source in activations(program).values()}
    totals = {value: Interval(0, precision=program.precision) for value in wanted}
    group = max(1, _MOST_NUMBERS // (count * max(program.sizes)))
    for start in range(0, len(noisy), group):
        chosen = noisy[start : start + group, None, None] == np.arange(len(sigma))
        gradients = [np.broadcast_to(np.where(chosen, sigma, 0.0), (len(chosen), count, len(sigma)))]
        for value, (op, sources) in enumerate(program.steps[: max(wanted, default=0)], start=1):
            gradient = reduce(add, (gradients[source] for source in sources))
            if isinstance(op, AffineMap):
                gradient = op.matrix.apply(gradient)
            gradients.append(gradient * slopes[value] if value in slopes else gradient)
        totals = {value: total + gradients[value].square().sum(axis=0) for value, total in totals.items()}
    return totals


def _adjoints(program: Program, slopes: dict[int, Interval], batch: tuple[int, ...]) -> dict[int, Interval]:
    """The derivative of the result in every value, (*batch, outputs, size), given each activation's slope."""
    identity = Interval(np.eye(program.sizes[-1]), precision=program.precision)
    adjoints = {len(program.steps): np.broadcast_to(identity, (*batch, *identity.shape))}
    for value, (op, sources) in reversed(list(enumerate(program.steps, start=1))):
        adjoint = adjoints[value]
        if isinstance(op, AffineMap):
            adjoint = op.matrix.T.apply(adjoint)
        elif isinstance(op, Activate):
            adjoint = adjoint * slopes[value][..., None, :]
        for source in sources:
            adjoints[source] = adjoints[source] + adjoint if source in adjoints else adjoint
    return adjoints


def _weighed(adjoint: Interval, terms: Interval) -> Interval:
    return (adjoint * terms[..., None, :]).sum(axis=-1)
