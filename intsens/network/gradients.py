"""Back-propagation, and the derivative that its gradients give away (Tao et al., sections 4 and 9)."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from intsens.arithmetic import Interval
from intsens.errors import InputError, UnsupportedError
from intsens.network.graph import Network
from intsens.network.operators import Affine, Linear, Parameter, Pattern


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


def parameter_gradients(net: Network, values: list[Any], rows: Any) -> dict[str, Any]:
    """The gradient in the parameters, summed over the patterns, from ∂J/∂y at each pattern."""
    adjoints = net.chain_rule(rows, lambda op, source: op.slope(values[source]))
    gradients: dict[str, Any] = {}
    for node, adjoint in zip(net.nodes, adjoints[1:], strict=True):
        if not isinstance(op := node.op, Linear) or adjoint is None:
            continue
        before, after = values[node.sources[0]].reshape(-1, op.shape[1]), adjoint.reshape(-1, op.shape[0])
        for tensor, part in _own_gradients(op, before, after):
            name, gradient = tensor.name, part.reshape(tensor.values.shape)
            gradients[name] = gradients[name] + gradient if name in gradients else gradient
    return gradients


def _own_gradients(op: Linear, before: Any, after: Any) -> Iterator[tuple[Parameter, Any]]:
    """One operator's share in each of its tensors, from rows of its inputs and of its outputs' adjoints."""
    if op.weight is not None and op.weight.trainable:
        if op.pattern is None:
            yield op.weight, before.T @ after if op.transposed else after.T @ before
        else:
            entries = (after[:, op.pattern.rows] * before[:, op.pattern.columns]).sum(axis=0)
            yield op.weight, _by_element(entries, op.pattern.elements, op.weight)
    if op.bias is not None and op.bias.trainable:
        yield op.bias, _by_element(after.sum(axis=0), op.bias_elements, op.bias)


def _by_element(gradient: Any, elements: np.ndarray | None, tensor: Parameter) -> Any:
    """An element that serves in several places gets their sum."""
    if elements is None:
        return gradient
    count = len(elements)
    return Linear(pattern=Pattern((tensor.values.size, count), elements, np.arange(count)))(gradient)


def _targets(target: Any, y: Any) -> Any:
    """The targets in the kind and the shape of the outputs. For one output the last axis is optional."""
    target = Interval(target, precision=y.precision) if isinstance(y, Interval) else finite_floats(target)
    if target.shape != y.shape and (*target.shape, 1) != y.shape:
        raise InputError(f"the outputs have the shape {y.shape}, but the targets {target.shape}")
    return target.reshape(y.shape)


def finite_floats(data: Any) -> np.ndarray:
    """Training data as doubles."""
    try:
        floats = np.asarray(data, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"training data must be arrays of numbers: {error}") from None
    if not np.isfinite(floats).all():
        raise InputError("the training data hold a value that is NaN or infinite")
    return floats


def checked_index(index: Any, count: int, what: str) -> int:
    """The number of one of `count` inputs or outputs."""
    if not isinstance(index, int | np.integer) or not 0 <= index < count:
        raise InputError(f"the {what} must be a whole number from 0 to {count - 1}, not {index!r}")
    return int(index)
