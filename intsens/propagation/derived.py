"""The programs that analyses bound: a network's outputs, its gradient, and the change in its outputs."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from intsens.arithmetic import Interval, Matrix
from intsens.arithmetic.linear import AffineMap
from intsens.formats.tables.tolerance import Tolerance
from intsens.network import Activation, Affine, Hinge, Network, Sum
from intsens.propagation.alignment import aligned
from intsens.propagation.elementwise import Activate, Increment, Product, Tangent
from intsens.propagation.program import Builder, Program, Step

_PROGRAMS: WeakKeyDictionary[Network, dict[int, Program]] = WeakKeyDictionary()


def outputs(net: Network, precision: int) -> Program:
    """x ↦ f(x), with scalings folded into the layers beside them."""
    programs = _PROGRAMS.setdefault(net, {})
    if precision not in programs:
        programs[precision] = _nodes(net, precision).finish(len(net.nodes))
    return programs[precision]


def every_node(net: Network, precision: int) -> Program:
    """x ↦ f(x), with one step for each node of the network."""
    return _nodes(net, precision).finish(len(net.nodes), fold=False)


def _nodes(net: Network, precision: int) -> Builder:
    builder = Builder(net.n_inputs, precision)
    for node in net.nodes:
        if isinstance(node.op, Affine):
            builder.add(AffineMap(*node.op.enclose(precision)), *node.sources)
        elif isinstance(node.op, Activation):
            builder.add(Activate(node.op), *node.sources)
        elif len(node.sources) == 1:
            builder.scaled(*node.sources)
        else:
            builder.add(node.op, *node.sources)
    return builder


def gradient(net: Network, precision: int) -> Program:
    """(x, w) ↦ w·J(x), for w a unit vector. As a program, its bounds keep their dependence on x."""
    forward, n = outputs(net, precision), net.n_inputs
    builder = Builder(n + net.n_outputs, precision)
    values = builder.inline(forward, builder.scaled(0, part=slice(n)))
    unit = builder.scaled(0, part=slice(n, None))
    # The slope of an output's own activation is a scalar that may vary widely. Applied last, not
    # first, it doesn't widen every factor in between.
    trunk = _trunk(forward)
    result = _chain_rule(builder, forward.steps[:trunk], values, unit, 0)
    if trunk < len(forward.steps):
        factor = builder.total(_chain_rule(builder, forward.steps, values, unit, trunk), copies=n)
        result = builder.add(Product(), factor, result)
    return builder.finish(result)


def _trunk(program: Program) -> int:
    """The number of steps before a tail that has an activation and treats each output apart."""
    trunk = len(program.steps)
    for index, (op, sources) in reversed(list(enumerate(program.steps))):
        if sources != (index,) or not (isinstance(op, Activate) or _is_diagonal(op)):
            break
        trunk = index if isinstance(op, Activate) else trunk
    return trunk


def _is_diagonal(op: object) -> bool:
    if not isinstance(op, AffineMap) or op.matrix.shape[0] != op.matrix.shape[1]:
        return False
    return np.array_equal(*(op.matrix.pattern or np.nonzero(op.matrix.values.mag)))


def _chain_rule(builder: Builder, steps: Sequence[Step], values: list[int], seed: int, target: int) -> int:
    """Carry `seed` back from the result of `steps` to their value `target`."""
    parts: list[list[int]] = [*([] for _ in steps), [seed]]
    for value in range(len(steps), target, -1):
        (op, sources), adjoint = steps[value - 1], builder.add(Sum(), *parts[value])
        if isinstance(op, AffineMap):
            adjoint = builder.add(AffineMap(op.matrix.T), adjoint)
        elif isinstance(op, Activate):
            adjoint = builder.add(Tangent(op.activation), values[sources[0]], adjoint)
        for source in sources:
            parts[source].append(adjoint)
    return builder.add(Sum(), *parts[target])


def mean_value_error(
    net: Network, tolerances: Sequence[Tolerance], precision: int, *, terms: bool
) -> Program:
    """(ξ, w) ↦ Σ |w·∂f/∂xᵢ(ξ)|·Δᵢ, followed by its `terms` if asked, for w a unit vector.

    By the mean value theorem, this bounds an output's error at some ξ between the true value and the
    reading. As |reading| ≤ |ξ| + |e|, an error within a + p·|reading| is within Δ = (a + p·|ξ|)/(1 − p).
    """
    n, absolute = net.n_inputs, Activate(Hinge(-1.0, 1.0))
    builder = Builder(n + net.n_outputs, precision)
    slopes = builder.add(absolute, builder.inline(gradient(net, precision), 0)[-1])
    a, p = _parts(tolerances)
    if p.any():
        size = builder.add(absolute, builder.scaled(0, part=slice(n)))
        effects = builder.add(Product(), slopes, builder.scaled(size, p / (1 - p), a / (1 - p)))
    else:
        effects = builder.scaled(slopes, a)
    columns = np.tile(np.arange(n), 1 + terms)
    rows = np.r_[np.zeros(n, dtype=int), 1 + np.arange(n * terms)]
    ones = Interval(np.ones(len(rows)), precision=precision)
    return builder.finish(
        builder.add(AffineMap(Matrix.sparse(ones, rows, columns, (1 + n * terms, n))), effects)
    )


def _parts(tolerances: Sequence[Tolerance]) -> np.ndarray:
    """The absolute and the relative parts, as arrays of Fractions."""
    return np.array([(tolerance.absolute, tolerance.relative) for tolerance in tolerances]).T


def measurement_error(net: Network, tolerances: Sequence[Tolerance], precision: int) -> Program:
    """(x, t) ↦ f(x + e) − f(x), where e runs over all that the tolerances allow at x as t runs over [−1, 1].

    Where t = 0 the error is 0.
    """
    forward, n = outputs(net, precision), net.n_inputs
    builder = Builder(2 * n, precision)
    x, error = builder.scaled(0, part=slice(n)), _allowed_errors(builder, tolerances)
    if any(tolerance.relative for tolerance in tolerances):
        reading = builder.add(Sum(), x, error)
    else:  # as one map, whose range a sweep finds exactly
        places = np.arange(n)
        entries = Interval([1] * n + [tolerance.absolute for tolerance in tolerances], precision=precision)
        reading = builder.add(
            AffineMap(Matrix.sparse(entries, np.r_[places, places], np.arange(2 * n), (n, 2 * n))), 0
        )
    return _change(builder, forward, forward, x, reading, error)


def _allowed_errors(builder: Builder, tolerances: Sequence[Tolerance]) -> int:
    """|e| ≤ a + p·|x + e| holds from −(a − p²x + p·|x − a|)/(1 − p²) up to (a + p²x + p·|x + a|)/(1 − p²).

    The error is t times the magnitude of the end on t's side.
    """
    true, share = slice(len(tolerances)), slice(len(tolerances), None)
    a, p = _parts(tolerances)
    if not p.any():
        return builder.scaled(0, a, part=share)
    parts = []
    for sign, side in ((1, Hinge(0.0, 1.0)), (-1, Hinge(1.0, 0.0))):
        distance = builder.add(Activate(Hinge(-1.0, 1.0)), builder.scaled(0, 1, sign * a, part=true))
        straight = builder.scaled(0, sign * p**2 / (1 - p**2), a / (1 - p**2), part=true)
        end = builder.add(Sum(), straight, builder.scaled(distance, p / (1 - p**2)))
        parts.append(builder.add(Product(), end, builder.add(Activate(side), builder.scaled(0, part=share))))
    return builder.add(Sum(), *parts)


def difference(net: Network, other: Network, precision: int) -> Program:
    """x ↦ g(x) − f(x). Where the two have layers that correspond, the difference is carried through them."""
    first, second = outputs(net, precision), outputs(other, precision)
    builder = Builder(net.n_inputs, precision)
    if (pair := aligned(first, second)) is not None:
        return _change(builder, *pair, 0, 0, None)
    minus = builder.scaled(builder.inline(first, 0)[-1], -1)
    return builder.finish(builder.add(Sum(), builder.inline(second, 0)[-1], minus))


def _change(builder: Builder, first: Program, second: Program, x: int, y: int, change: int | None) -> Program:
    """second(y) − first(x), for programs of one shape, given the value y − x. None stands for zero."""
    before, after, changes = [x], [y], [change]
    for (op, sources), (other, _) in zip(first.steps, second.steps, strict=True):
        parts = [part for source in sources if (part := changes[source]) is not None]
        if isinstance(op, AffineMap) and isinstance(other, AffineMap):
            # B·y + b − (A·x + a) = B·(y − x) + (B − A)·x + (b − a)
            parts = [builder.add(AffineMap(other.matrix), part) for part in parts]
            if (gap := _gap(op, other)) is not None:
                parts.append(builder.add(gap, before[sources[0]]))
        elif isinstance(op, Activate):
            parts = [
                builder.add(Increment(op.activation), before[sources[0]], after[sources[0]], part)
                for part in parts
            ]
        changes.append(builder.add(Sum(), *parts) if parts else None)
        before.append(builder.add(op, *(before[source] for source in sources)))
        after.append(builder.add(other, *(after[source] for source in sources)) if parts else before[-1])
    if changes[-1] is None:
        return builder.finish(
            builder.add(
                AffineMap(
                    Matrix(
                        Interval(np.zeros((first.sizes[-1], builder.sizes[0])), precision=builder.precision)
                    )
                ),
                0,
            )
        )
    return builder.finish(changes[-1])


def _gap(first: AffineMap, second: AffineMap) -> AffineMap | None:
    """second − first, or None where they are the same map."""
    if first is second:
        return None
    zero = Interval(np.zeros(first.matrix.shape[0]), precision=first.matrix.precision)
    entries = second.matrix.values - first.matrix.values
    offset = (zero if second.offset is None else second.offset) - (
        zero if first.offset is None else first.offset
    )
    return AffineMap(first.like(entries), offset) if entries.mag.any() or offset.mag.any() else None
