"""Formula (1) evaluated as it is written, one sweep or one optimisation for each slice."""

from fractions import Fraction
from functools import partial

import numpy as np

from intsens import Network
from intsens.network import Hinge, Linear, Node, Parameter, Pattern, Sum
from tests.networks import ACTIVATIONS, activate, number

exactly = np.vectorize(lambda value: number(Fraction(value)), otypes=[object])


def parameters_of(net):
    return np.concatenate([tensor.values.ravel() for tensor in net.parameters])


def _entries(net, op, variables):
    """Rows, columns and values of a layer's terms, and its bias, for variables (..., parameters)."""
    starts = dict(zip(net.parameters, np.cumsum([0] + [t.values.size for t in net.parameters]), strict=False))

    def take(tensor, arrange):
        places = arrange(np.arange(tensor.values.size).reshape(tensor.values.shape)).ravel()
        return variables[..., starts[tensor] + places]

    rows, columns = (
        (op.pattern.rows, op.pattern.columns) if op.pattern else np.indices(op.shape).reshape(2, -1)
    )
    return rows, columns, take(op.weight, op.arrange), take(op.bias, op.spread)


def _by_row(terms, rows):
    return np.stack([terms[..., rows == row].sum(axis=-1) for row in range(rows.max() + 1)], axis=-1)


def _phi(op, z):
    return np.vectorize(lambda v: activate(op, v)[0], otypes=[object])(z) if z.dtype == object else op(z)


def natural_width(net, x_lo, x_hi, lo, hi):
    """The width of a plain interval sweep, in mpmath numbers or in floats."""
    values = [(x_lo, x_hi)]
    for node in net.nodes:
        c, d = values[node.sources[0]]
        if isinstance(node.op, Linear):
            (rows, columns, a, low), (*_, b, high) = (_entries(net, node.op, end) for end in (lo, hi))
            terms = np.array([w * z[..., columns] for w in (a, b) for z in (c, d)])
            values.append((_by_row(terms.min(axis=0), rows) + low, _by_row(terms.max(axis=0), rows) + high))
        elif isinstance(node.op, Sum):
            values.append(tuple(sum(values[source][end] for source in node.sources) for end in (0, 1)))
        else:
            kink = np.minimum(np.maximum(c, node.op.kink), d) if isinstance(node.op, Hinge) else c
            ends = np.array([_phi(node.op, z) for z in (c, d, kink)])
            values.append((ends.min(axis=0), ends.max(axis=0)))
    return values[-1][1] - values[-1][0]


def outputs_at(net, x, variables):
    values = [x]
    for node in net.nodes:
        z = values[node.sources[0]]
        if isinstance(node.op, Linear):
            rows, columns, weights, bias = _entries(net, node.op, variables)
            values.append((weights * z[..., columns]) @ np.eye(node.op.shape[0])[rows] + bias)
        else:
            values.append(sum(values[s] for s in node.sources) if isinstance(node.op, Sum) else node.op(z))
    return values[-1]


def slices_of(lo, hi, parts, groups=None):
    """The whole box and then each group's slices. By default every variable is a group."""
    boxes = [(lo, hi)]
    for group in np.arange(len(lo))[:, None] if groups is None else groups:
        for n in range(parts):
            low, high = lo.copy(), hi.copy()
            low[group], high[group] = ((lo + (hi - lo) * k / parts)[group] for k in (n, n + 1))
            boxes.append((low, high))
    return map(np.array, zip(*boxes, strict=True))


def definition(width, lo, hi, parts, groups=None):
    """Indices (outputs, groups), given the outputs' widths over a batch of boxes. NaN where undefined."""
    widths = width(*slices_of(lo, hi, parts, groups))
    means = widths[1:].reshape(-1, parts, widths.shape[1]).sum(axis=1) / parts
    return (1 - means / np.where(widths[0] == 0, np.nan, widths[0])).T


def natural_of_parameters(net, x, radius, relative, parts, groups=None, numbers=np.array):
    centre, x = numbers(parameters_of(net)), numbers(x)
    reach = numbers(radius) + numbers(relative) * abs(centre)
    return definition(partial(natural_width, net, x, x), centre - reach, centre + reach, parts, groups)


def true_width(function, lo, hi):
    """By coordinate search from several starts, on a grid that narrows with each pass."""
    rng, ends = np.random.default_rng(0), []
    for output in range(function(lo[:1]).shape[-1]):
        for sign in (1, -1):
            points = lo + (hi - lo) * rng.integers(0, 3, (6, 1, lo.shape[1])) / 2
            for reach in (1, 1, 1, 0.25, 0.06, 0.015, 0.004):
                for i in np.flatnonzero((hi > lo).any(axis=0)):
                    tries = np.repeat(points[None], 9, axis=0)
                    steps = np.linspace(-reach, reach, 9)[:, None, None] * (hi - lo)[:, i]
                    tries[..., i] = np.clip(points[..., i] + steps, lo[:, i], hi[:, i])
                    best = (sign * function(tries)[..., output]).argmax(axis=0)
                    points = np.take_along_axis(tries, best[None, ..., None], axis=0)[0]
            ends.append((sign * function(points)[..., output]).max(axis=0))
    return (np.array(ends[0::2]) + ends[1::2]).T


def encloses(result, truth, margin):
    """Whether the defined indices hold the truth, up to the oracle's own error."""
    lo, hi = (
        map(exactly, result.values.exact_bounds())
        if truth.dtype == object
        else (result.values.lo, result.values.hi)
    )
    inside = (lo - margin <= truth) & (truth <= hi + margin)
    return bool(result.defined.any() and inside[result.defined].all())


def convolutional(seed, kind, tied=False):
    """Two filters of width 3 over 7 inputs, and then dense layers that may share weights."""
    rng, (filter_, place, tap) = np.random.default_rng(seed), np.indices((2, 5, 3)).reshape(3, -1)
    pattern = Pattern((10, 7), filter_ * 5 + place, place + tap, filter_ * 3 + tap)

    def tensor(name, *shape):
        return Parameter(name, rng.normal(size=shape) * 0.6)

    square = tensor("S", 3, 3)
    layers = [
        Linear(tensor("K", 2, 1, 3), tensor("k", 2), pattern, bias_elements=np.arange(10) // 5),
        Linear(tensor("W", 10, 3), tensor("w", 3), transposed=True),
        Linear(square, tensor("s", 3)),
        Linear(square if tied else tensor("T", 2, 3), tensor("t", 3 if tied else 2)),
    ]
    ops = [op for layer in layers for op in (layer, ACTIVATIONS[kind])][:-1]
    return Network(7, tuple(Node(op, (k,), f"node{k}") for k, op in enumerate(ops)))
