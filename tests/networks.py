"""Seeded random networks and boxes, and an mpmath oracle that shares no code with the package."""

from fractions import Fraction

import mpmath
import numpy as np

from intsens import Box, Network
from intsens.network import Hinge, Linear, Node, Parameter, Sigmoid, Sum, Tanh

mp = mpmath.mp.clone()
mp.prec = 400

ACTIVATIONS = {
    "sigmoid": Sigmoid(),
    "tanh": Tanh(),
    "relu": Hinge(),
    "leaky": Hinge(left=0.2),
    "abs": Hinge(left=-1.0),
    "cap": Hinge(1.0, 0.0, 0.5),
}


def random_network(seed, kinds=tuple(ACTIVATIONS), inputs=2, width=5, depth=2, outputs=2, gain=1.5):
    """Dense layers with activations drawn from `kinds`. Every third seed has residual sums."""
    rng, nodes, size = np.random.default_rng(seed), [], inputs
    for layer in range(depth + 1):
        units, start = outputs if layer == depth else width, len(nodes)
        weight = Parameter(f"W{layer}", rng.normal(size=(units, size)) * gain / np.sqrt(size))
        nodes.append(Node(Linear(weight, Parameter(f"b{layer}", rng.normal(size=units) / 2)), (start,)))
        if layer < depth:
            nodes.append(Node(ACTIVATIONS[rng.choice(kinds)], (len(nodes),)))
            if layer and seed % 3 == 0:
                nodes.append(Node(Sum(), (start, len(nodes))))
        size = units
    return Network(inputs, tuple(nodes))


def random_box(seed, net):
    """A box of any size, centred on a kink, an inflection point or the saturation of a first-layer unit."""
    rng = np.random.default_rng([seed, 1])
    weights, bias = net.nodes[0].op.floats
    centre, target = rng.normal(size=net.n_inputs), rng.choice([0.0, 0.0, 0.5, 1.317, -0.658, 2.292, 40.0])
    centre += weights[0] * (target - bias[0] - weights[0] @ centre) / (weights[0] @ weights[0])
    radius = rng.choice([1e-6, 1e-2, 0.3, 2.0]) * rng.uniform(0.2, 1, net.n_inputs)
    return Box(centre - radius, centre + radius)


def points_in(box, count=24, seed=0):
    """Doubles in the box, many of them on its faces and corners."""
    shares = np.clip(np.random.default_rng(seed).uniform(-0.3, 1.3, (count, len(box))), 0, 1)
    ends = box.outer()
    return box.snap(ends.lo + shares * (ends.hi - ends.lo)).lo


def number(x):
    return mp.mpf(x.numerator) / x.denominator if isinstance(x, Fraction) else mp.mpf(x)


def activate(activation, z):
    """The value and the slope."""
    if isinstance(activation, Tanh):
        return mp.tanh(z), mp.sech(z) ** 2
    if isinstance(activation, Sigmoid):
        return 1 / (1 + mp.exp(-z)), mp.sech(z / 2) ** 2 / 4
    slope = activation.right if z > activation.kink else activation.left
    return activation.kink + slope * (z - activation.kink), mp.mpf(slope)


def truth(net, x):
    """The outputs and the Jacobian at x, in forward mode at 400 bits."""
    values = [(np.array([number(v) for v in x]), np.eye(len(x)).astype(object))]
    for node in net.nodes:
        z, dz = values[node.sources[0]]
        if isinstance(node.op, Linear):
            weights, bias = (np.vectorize(mp.mpf, otypes=[object])(part) for part in node.op.floats)
            values.append((weights @ z + bias, weights @ dz))
        elif isinstance(node.op, Sum):
            values.append(tuple(sum(values[source][part] for source in node.sources) for part in (0, 1)))
        else:
            y, slope = np.array([activate(node.op, v) for v in z]).T
            values.append((y, slope[:, None] * dz))
    return values[-1]


def holds(interval, values):
    """Whether each interval holds its value, up to the oracle's own rounding."""
    lo, hi = (np.vectorize(number, otypes=[object])(end) for end in interval.exact_bounds())
    margin = (abs(np.asarray(values, dtype=object)) + 1) * mp.mpf(2) ** -380
    return bool(np.all(lo - margin <= values) and np.all(values <= hi + margin))
