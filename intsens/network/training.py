"""Back-propagation, and the derivative that its gradients give away (Tao et al., sections 4 and 9).

Training runs in floats: it chooses weights, and no claim rests on how well.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from intsens.arithmetic import Interval
from intsens.errors import InputError, UnsupportedError
from intsens.network.graph import Network
from intsens.network.operators import Affine, Linear, Pattern


@dataclass(frozen=True, eq=False)
class Gradients:
    """∂J/∂θ for each trainable weight and bias by name, and the residual Δy = y(x) − target."""

    values: Mapping[str, Any]
    residual: Any


def training_gradients(
    net: Network, x: Any, target: Any, *, output: int | None = None, precision: int | None = None
) -> Gradients:
    """The gradient of J = Σ (target − y(x))², formula (2). For a hidden unit's bias it is formula (10).

    J sums over the patterns in x, of shape (..., n_inputs), and over all outputs or just `output`.
    Floats give floats. An Interval, or a `precision`, gives enclosures and reads the numbers exactly.
    """
    values = net.sweep(x if precision is None else Interval(x, precision=precision))
    y, rows = values[-1], np.eye(net.n_outputs)
    if output is not None:
        chosen = [checked_index(output, net.n_outputs, "output")]
        y, rows = y[..., chosen], rows[chosen]
    residual = y - _targets(target, y)
    return Gradients(parameter_gradients(net, values, (residual * 2.0) @ rows), residual)


def recovered_derivative(net: Network, gradients: Gradients) -> Any:
    """∂y/∂x = Σₖ (∂J/∂wₖ₀)·wₖ / 2Δy, formula (12), from the gradients of one pattern and one output."""
    residual = gradients.residual
    if residual.size != 1:
        raise InputError("formula (12) needs the gradients of one pattern and one output; pass output=")
    if np.any(residual.contains(0) if isinstance(residual, Interval) else residual == 0):
        raise InputError(
            "formula (12) divides by the residual y(x) − target, which is zero here or too small to tell "
            "from zero; use net.jacobian(x)"
        )
    front, bias = _front(net)
    row = gradients.values[bias].ravel()
    for op in reversed(front):
        row = op.pull_back(row)
    return row / (residual.ravel() * 2.0)


def _front(net: Network) -> tuple[list[Affine], str]:
    """The operators up to the first trainable bias, and its name. The input must act through them alone."""
    front = []
    reads = [source for node in net.nodes for source in node.sources]
    for value, node in enumerate(net.nodes):
        if not isinstance(op := node.op, Affine) or node.sources != (value,) or reads.count(value) > 1:
            break
        front.append(op)
        if isinstance(op, Linear) and op.bias is not None and op.bias.trainable:
            uses = [n for n in net.nodes if isinstance(n.op, Affine) and op.bias in n.op.parameters.values()]
            places = op.spread(np.arange(op.bias.values.size))
            if len(uses) == 1 and np.array_equal(places, np.arange(op.bias.values.size)):
                return front, op.bias.name
    raise UnsupportedError("formula (12) needs inputs that feed one layer only, with a bias for each unit")


def train(
    net: Network,
    x: Any,
    target: Any,
    *,
    steps: int = 1000,
    rate: float = 0.01,
    momentum: float = 0.0,
    batch_size: int | None = None,
    seed: int = 0,
) -> Network:
    """The network after `steps` updates θ → θ − rate·∂J/∂θ, formulas (3) and (4).

    J is the mean over all patterns, or over `batch_size` of them drawn from the seed; the paper's is 1.
    `momentum` adds that share of the update before.
    """
    x, target = _patterns(x, target, net.n_inputs, net.n_outputs)
    if net.is_uncertain:
        raise UnsupportedError("a network with interval weights can't be trained")
    if not (steps >= 0 and rate > 0 and 0 <= momentum < 1 and (batch_size is None or batch_size > 0)):
        raise InputError("training needs steps ≥ 0, rate > 0, 0 ≤ momentum < 1 and batch_size > 0")
    random = np.random.default_rng(seed)
    weights = {parameter.name: parameter.values for parameter in net.parameters}
    moves: dict[str, Any] = {}
    with np.errstate(all="ignore"):
        for step in range(1, steps + 1):
            batch = slice(None) if batch_size is None else random.integers(len(x), size=batch_size)
            values = net.sweep(x[batch])
            rows = (values[-1] - target[batch]) * (2 / len(values[0]))
            for name, gradient in parameter_gradients(net, values, rows).items():
                moves[name] = momentum * moves.get(name, 0.0) - rate * gradient
                weights[name] = weights[name] + moves[name]
            try:
                net = net.with_parameters(weights)
            except InputError:
                raise InputError(f"training diverged at step {step}; lower the rate") from None
    return net


def fit(
    x: Any,
    target: Any,
    hidden: Sequence[int],
    activation: str = "sigmoid",
    *,
    steps: int = 1000,
    rate: float = 0.03,
    momentum: float = 0.95,
    batch_size: int | None = None,
    seed: int = 0,
) -> Network:
    """A dense network with these hidden layers, trained from seeded weights on x (patterns, n_inputs).

    It trains on standardised data, so that one rate suits any units, and then folds that scaling in.
    """
    x, target = _patterns(x, target)
    (x_mean, x_scale), (y_mean, y_scale) = (
        (data.mean(axis=0), np.where(np.ptp(data, axis=0) > 0, data.std(axis=0), 1.0)) for data in (x, target)
    )
    sizes = [x.shape[1], *hidden, target.shape[1]]
    if min(sizes) < 1:
        raise InputError("a network can't have a layer with no units")
    random = np.random.default_rng(seed)
    weights = [random.normal(0, before**-0.5, (after, before)) for before, after in pairwise(sizes)]
    biases = [np.zeros(size) for size in sizes[1:]]
    x, target = (x - x_mean) / x_scale, (target - y_mean) / y_scale
    # Each first unit bends at one of the patterns, so none starts out dead or saturated.
    biases[0] = -(weights[0] * random.choice(x, sizes[1])).sum(axis=1)
    start = Network.dense(weights, biases, activation)
    net = train(start, x, target, steps=steps, rate=rate, momentum=momentum, batch_size=batch_size, seed=seed)
    weights, biases = ([parameter.values for parameter in net.parameters[first::2]] for first in (0, 1))
    weights[0] = weights[0] / x_scale
    biases[0] = biases[0] - weights[0] @ x_mean
    weights[-1], biases[-1] = weights[-1] * y_scale[:, None], biases[-1] * y_scale + y_mean
    return Network.dense(weights, biases, activation)


def parameter_gradients(net: Network, values: list[Any], rows: Any) -> dict[str, Any]:
    """The gradient in the parameters, summed over the patterns, from ∂J/∂y at each pattern."""
    adjoints = net.chain_rule(rows, lambda op, source: op.slope(values[source]))
    gradients: dict[str, Any] = {}
    for node, adjoint in zip(net.nodes, adjoints[1:], strict=True):
        if not isinstance(op := node.op, Linear) or adjoint is None:
            continue
        after, before = adjoint.reshape(-1, op.shape[0]), values[node.sources[0]].reshape(-1, op.shape[1])
        found = []
        if op.weight is not None and op.weight.trainable:
            if op.pattern is None:
                found.append((op.weight, before.T @ after if op.transposed else after.T @ before, None))
            else:
                entries = (after[:, op.pattern.rows] * before[:, op.pattern.columns]).sum(axis=0)
                found.append((op.weight, entries, op.pattern.elements))  # type: ignore[arg-type]
        if op.bias is not None and op.bias.trainable:
            found.append((op.bias, after.sum(axis=0), op.bias_elements))  # type: ignore[arg-type]
        for tensor, gradient, elements in found:
            if elements is not None:  # an element that serves in several places gets their sum
                count = len(elements)
                gradient = Linear(pattern=Pattern((tensor.values.size, count), elements, np.arange(count)))(
                    gradient
                )
            gradient = gradient.reshape(tensor.values.shape)
            gradients[tensor.name] = (
                gradients[tensor.name] + gradient if tensor.name in gradients else gradient
            )
    return gradients


def _targets(target: Any, y: Any) -> Any:
    """The targets in the kind and the shape of the outputs. For one output the last axis is optional."""
    target = Interval(target, precision=y.precision) if isinstance(y, Interval) else _floats(target)
    if target.shape != y.shape and (*target.shape, 1) != y.shape:
        raise InputError(f"the outputs have the shape {y.shape}, but the targets {target.shape}")
    return target.reshape(y.shape)


def _floats(data: Any) -> np.ndarray:
    try:
        floats = np.asarray(data, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"training data must be arrays of numbers: {error}") from None
    if not np.isfinite(floats).all():
        raise InputError("the training data hold a value that is NaN or infinite")
    return floats


def _patterns(x: Any, target: Any, *widths: int) -> tuple[np.ndarray, np.ndarray]:
    """Both as matrices with a row for each pattern, and of the given widths. A vector is one column."""
    x, target = (data[:, None] if data.ndim == 1 else data for data in map(_floats, (x, target)))
    if not (x.ndim == target.ndim == 2 and len(x) == len(target) > 0):
        raise InputError(f"inputs and targets need a row for each pattern; got {x.shape} and {target.shape}")
    if widths and widths != (x.shape[1], target.shape[1]):
        raise InputError(
            f"the network has {widths[0]} inputs and {widths[1]} outputs, "
            f"but the data have {x.shape[1]} and {target.shape[1]}"
        )
    return x, target


def checked_index(index: Any, count: int, what: str) -> int:
    """The number of one of `count` inputs or outputs."""
    if not isinstance(index, int | np.integer) or not 0 <= index < count:
        raise InputError(f"the {what} must be a whole number from 0 to {count - 1}, not {index!r}")
    return int(index)
