"""Where is the bound (13) attained? Formulas (17) to (20) of Tao et al."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from intsens.analyses.derivative_bound import global_jacobian
from intsens.arithmetic import Interval
from intsens.errors import InputError, UnsupportedError
from intsens.formats.text import finite
from intsens.network import Activation, Hinge, Network, Sigmoid, Sum
from intsens.network.gradients import checked_index

_BITS_PER_STEP = 8  # the least that a step of refinement is expected to gain


def derivative_witness(
    net: Network, output: int, input: int, epsilon: Any, *, precision: int = 53
) -> np.ndarray:
    """A point at which |∂y/∂x| is proved to be at least the value of (13) minus epsilon, formula (17).

    The network needs one hidden layer, of K ≤ n units with independent weights. The point is of floats,
    or of Fractions where `precision` is above 53 and doubles are too coarse.
    """
    entry = checked_index(output, net.n_outputs, "output"), checked_index(input, net.n_inputs, "input")
    slack = finite(epsilon, "epsilon")
    if slack <= 0:
        raise InputError("epsilon must be above zero")
    front, activation = _hidden_layer(net)
    weights = front.jacobian(np.zeros(net.n_inputs))
    inverse = _right_inverse(weights)

    reach = global_jacobian(net, precision=precision)[entry]
    sign = 1 if (reach.lo + reach.hi).mid >= 0 else -1  # whether D⁺ or D⁻ is the greater
    outgoing = net.adjoints(net.sweep(np.zeros(net.n_inputs)))[len(front.nodes) + 1][output]
    with np.errstate(all="ignore"):
        sums = _sums(activation, sign * outgoing * weights[:, input], slack)

    # Floats only choose the point. The interval evaluation is the proof.
    x = Interval(np.zeros(net.n_inputs), precision=precision)
    for step in range(precision // _BITS_PER_STEP):
        with np.errstate(all="ignore"):
            x = (x + np.nan_to_num(inverse @ (sums - front(x)).mid)).midpoint
        for point in [x.mid, x.exact_bounds()[0]] if precision > 53 and step > 1 else [x.mid]:
            slope = net.jacobian(Interval(point, precision=precision))[entry]
            if (reach.mag - Interval(slack, precision=precision)).precedes(abs(slope)):
                return np.array(point)
    raise InputError(
        f"no point is proved within epsilon of (13) at {precision} bits; raise epsilon or the precision, "
        f"or multiply out linear layers that follow each other"
    )


def _hidden_layer(net: Network) -> tuple[Network, Activation]:
    """The affine map from the inputs to the hidden units' sums, and their activation."""
    found = [(place, node.op) for place, node in enumerate(net.nodes) if isinstance(node.op, Activation)]
    chained = all(node.sources == (k,) and not isinstance(node.op, Sum) for k, node in enumerate(net.nodes))
    if len(found) != 1 or not chained:
        shape = f"{len(found)} layers of activations" if chained else "branches"
        raise UnsupportedError(f"formulas (19) and (20) need one hidden layer, but this network has {shape}")
    if net.is_uncertain:
        raise UnsupportedError("formulas (19) and (20) need exact weights, but this network has intervals")
    [(place, activation)] = found
    if net.sizes[place] > net.n_inputs:
        raise UnsupportedError(
            f"K > n: with {net.sizes[place]} hidden units and {net.n_inputs} inputs, (19) and (20) may have "
            f"no solution; jacobian_range finds how steep the network gets"
        )
    return Network(net.n_inputs, net.nodes[:place]), activation


def _right_inverse(weights: np.ndarray) -> np.ndarray:
    """An approximate one. Rows and columns are scaled first, so that units don't decide the rank."""
    tiny = np.finfo(float).tiny
    columns = np.abs(weights).max(axis=0, keepdims=True, initial=tiny)
    rows = np.abs(weights / columns).max(axis=1, keepdims=True, initial=tiny)
    scaled = weights / columns / rows
    if not np.isfinite(scaled).all() or np.linalg.matrix_rank(scaled) < len(weights):
        raise UnsupportedError(
            "the hidden units' weights are linearly dependent, or so up to rounding, "
            "so (19) and (20) may have no solution"
        )
    with np.errstate(all="ignore"):
        return np.where(tiny < columns.T, np.linalg.pinv(scaled) / columns.T / rows.T, 0.0)


def _sums(activation: Activation, terms: np.ndarray, slack: Fraction) -> np.ndarray:
    """The right sides of (19) and (20): the greatest slope where a term is positive, the least elsewhere."""
    if isinstance(activation, Hinge):
        kink = np.asarray(activation.kink)
        return kink + np.where((terms > 0) == (activation.right > activation.left), 1, -1) * (1 + abs(kink))
    assert isinstance(activation, Sigmoid)
    # In (21) the other terms take away at most their sum times s₀′(N) < e⁻ᴺ. Make that epsilon/4.
    loss = 1 + 4 * activation.gain * activation.rate * -terms[terms < 0].sum()
    far = max(1.0, math.log(loss) + math.log(slack.denominator) - math.log(slack.numerator))
    return np.where(terms > 0, 0.0, min(far, 2.0**20) / activation.rate)
