"""How Gaussian input errors e = σ·ξ move a network's values, on a ladder of ever likelier events.

Fix x, and let a be the gradient in ξ of a unit's input at x. The event of multiple k is that |a·ξ| ≤ k‖a‖
for every unit, and |ξᵢ| ≤ k for every input. These events are convex and nested, and their chances have
bounds that don't depend on x. Unlike a widened box, they charge a unit for ‖a‖₂ and not for ‖a‖₁.
"""

from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np

from intsens.arithmetic import Interval
from intsens.arithmetic.arb.gaussian import peak_density
from intsens.arithmetic.linear import AffineMap
from intsens.network import Activation, Hinge
from intsens.propagation.arrays import batches, broadcast_to, concatenate, either_sign
from intsens.propagation.elementwise import Activate
from intsens.propagation.program import Program
from intsens.propagation.relaxation import Relaxation

_MOST_NUMBERS = 2**20  # in one array of gradients


class Remainder(NamedTuple):
    """What a change has beyond its part that is linear in ξ, and its leading term q(ξ), whose mean is known.

    The first two fields hold on each event, and have a first axis for those.
    """

    whole: Interval
    beyond_leading: Interval
    leading_mean: Interval
    leading_size: Interval  # its upper end bounds |q(ξ)|/(1 + ‖ξ‖²)


class Expansion(NamedTuple):
    """Enclosures for every x in each box, of shape (events, boxes, outputs, ...)."""

    outputs: Interval  # f(x), with no axis of events
    change: Interval  # f(x + e) − f(x)
    jacobian: Interval  # at x + e
    remainder: Remainder

    @staticmethod
    def joined(parts: Sequence[Expansion]) -> Expansion:
        """That of all the parts' boxes, in order."""
        outputs, change, jacobian, remainders = zip(*parts, strict=True)
        fields = (concatenate(field, axis=-2) for field in zip(*remainders, strict=True))
        return Expansion(
            concatenate(outputs),
            concatenate(change, axis=1),
            concatenate(jacobian, axis=1),
            Remainder(*fields),
        )


def activations(program: Program) -> dict[int, tuple[Activation, int]]:
    """Each value that an activation computes, with that activation and its source."""
    steps = enumerate(program.steps, start=1)
    return {value: (op.activation, sources[0]) for value, (op, sources) in steps if isinstance(op, Activate)}


def expand(program: Program, boxes: Interval, sigma: Interval, multiples: np.ndarray) -> Expansion:
    """Carry each value's change forward, and then weigh each unit's remainder by its adjoint at x.

    That is exact: a remainder φ(z + d) − φ(z) − φ′(z)·d reaches the outputs through the slopes at x.
    """
    at_x = Relaxation(program, boxes, np.flatnonzero(~boxes.is_point.all(axis=0))).bounds
    units = activations(program)
    slopes = {value: activation.slope(at_x[source]) for value, (activation, source) in units.items()}
    lengths = _lengths(program, slopes, sigma, len(boxes))
    reach = Interval(-multiples, multiples, precision=program.precision)[:, None, None]
    changes = [broadcast_to(reach * sigma, (len(multiples), *boxes.shape))]
    rests, moved = [changes[0] * 0.0], [boxes + changes[0]]  # a rest is a change less a·ξ
    moved_slopes, remainders = {}, {}
    for value, (op, sources) in enumerate(program.steps, start=1):
        y, change, rest = (reduce(add, (each[s] for s in sources)) for each in (moved, changes, rests))
        if value in units:
            activation, source = units[value]
            z, linear = at_x[source], reach * lengths[source]
            change &= linear + rest
            y &= z + change
            moved_slopes[value] = activation.slope(y)
            if isinstance(activation, Hinge):
                remainders[value] = _past_kink(activation, z, lengths[source], change, linear, rest)
            else:
                turn, surplus = moved_slopes[value] - slopes[value], rest * (change + linear)
                remainders[value] = _curved(activation, z, y, lengths[source], change, turn, surplus)
            y, change = activation(y), moved_slopes[value] * change
            rest = slopes[value] * rest + remainders[value].whole
        elif isinstance(op, AffineMap):
            y, change, rest = op(y), op.matrix.apply(change), op.matrix.apply(rest)
        moved.append(y)
        changes.append(change & (y - at_x[value]))
        rests.append(rest)

    adjoints = _adjoints(program, slopes, boxes.shape[:1])
    total = [moved[-1] * 0.0] * 2 + [at_x[-1] * 0.0] * 2
    for value, remainder in remainders.items():
        weights = [adjoints[value]] * 3 + [abs(adjoints[value])]
        parts = ((w * part[..., None, :]).sum(axis=-1) for w, part in zip(weights, remainder, strict=True))
        total = list(map(add, total, parts, strict=True))
    jacobian = _adjoints(program, moved_slopes, changes[0].shape[:2])[0]
    return Expansion(at_x[-1], changes[-1], jacobian, Remainder(*total))


def _curved(
    activation: Activation,
    z: Interval,
    y: Interval,
    length: Interval,
    change: Interval,
    turn: Interval,
    surplus: Interval,
) -> Remainder:
    """By Taylor's theorem, with q = φ″(z)·(a·ξ)²/2.

    y holds z + d, `turn` holds φ′(y) − φ′(z), and `surplus` holds d² − (a·ξ)².
    """
    here, between, square = activation.curvature(z) * 0.5, activation.curvature(y) * 0.5, change.square()
    whole = (between * square) & (turn * change)
    mean = here * length.square()
    return Remainder(whole, (between - here) * square + here * surplus, mean, abs(mean))


def _past_kink(
    hinge: Hinge, z: Interval, length: Interval, change: Interval, linear: Interval, rest: Interval
) -> Remainder:
    """The jump in slope times how far d carries z past the kink. q is the same with a·ξ in place of d.

    With the kink t·‖a‖ away, the mean overshoot is ‖a‖·ψ(t), for ψ(t) = E max(ξ − t, 0). That is convex, so
    it lies above its tangent at 0. Gordon's bound on Mills' ratio gives ψ(t) ≤ density(t)/(1 + t²).
    """
    jump, peak = Interval(hinge.right, precision=z.precision) - hinge.left, peak_density(z.precision)
    distance = abs(z - np.asarray(hinge.kink))
    past, linear_past = ((abs(d) - distance).maximum(0.0) | 0.0 for d in (change, linear))
    longest = length.upper + 2.0**-500  # the mean rises with the length, which must not be 0
    square = (distance / longest).minimum(40.0).square()
    least = (length * peak - distance * 0.5).maximum(0.0)
    mean = Interval(least, longest * peak * np.exp(square * -0.5) / (square + 1))
    beyond = (past - linear_past) & either_sign(rest)
    return Remainder(past * jump, beyond * jump, mean * jump, abs(jump) * length)


def _lengths(program: Program, slopes: dict[int, Any], sigma: Interval, count: int) -> dict[int, Interval]:
    """‖a‖ at the source of every activation, (boxes, size), by the chain rule on a few inputs at a time."""
    noisy, wanted = np.flatnonzero(sigma.hi > 0), {source for _, source in activations(program).values()}
    totals = {value: Interval(0, precision=program.precision) for value in wanted}
    for part in batches(len(noisy), _MOST_NUMBERS // (count * max(program.sizes))):
        chosen = noisy[part, None, None] == np.arange(len(sigma))
        gradients = [sigma * chosen.repeat(count, axis=1).astype(float)]
        for value, (op, sources) in enumerate(program.steps[: max(wanted, default=0)], start=1):
            gradient = reduce(add, (gradients[source] for source in sources))
            if isinstance(op, AffineMap):
                gradient = op.matrix.apply(gradient)
            gradients.append(gradient * slopes[value] if value in slopes else gradient)
        totals = {value: total + gradients[value].square().sum(axis=0) for value, total in totals.items()}
    return {value: total.sqrt() for value, total in totals.items()}


def _adjoints(program: Program, slopes: dict[int, Any], batch: tuple[int, ...]) -> dict[int, Interval]:
    """The result's derivative in every value, (*batch, outputs, size), given each activation's slope."""
    size = program.sizes[-1]
    identity = np.broadcast_to(np.eye(size), (*batch, size, size))
    adjoints = {len(program.steps): Interval(identity, precision=program.precision)}
    for value, (op, sources) in reversed(list(enumerate(program.steps, start=1))):
        adjoint = adjoints[value]
        if isinstance(op, AffineMap):
            adjoint = op.matrix.T.apply(adjoint)
        elif isinstance(op, Activate):
            adjoint = adjoint * slopes[value][..., None, :]
        for source in sources:
            adjoints[source] = adjoints[source] + adjoint if source in adjoints else adjoint
    return adjoints
