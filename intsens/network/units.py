"""The hidden layers whose units can be taken out, and the network that is left."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from intsens.network.activations import Activation
from intsens.network.graph import Network
from intsens.network.operators import Affine, Divide, Linear, Parameter, Pattern


class HiddenLayer(NamedTuple):
    """Dense node `first` starts the units, and past elementwise nodes only dense node `reader` reads them."""

    first: int
    reader: int


def hidden_layers(net: Network) -> list[HiddenLayer]:
    """In the order of their readers."""
    uses, layers = Counter(source for node in net.nodes for source in node.sources), []
    for reader, node in enumerate(net.nodes):
        value = node.sources[0] if _is_dense(node.op) else 0
        while value and uses[value] == 1 and is_elementwise(net.nodes[value - 1].op):
            value = net.nodes[value - 1].sources[0]
        if value and uses[value] == 1 and _is_dense(net.nodes[value - 1].op):
            layers.append(HiddenLayer(value - 1, reader))
    return layers


def _is_dense(op: Any) -> bool:
    return isinstance(op, Linear) and op.pattern is None


def is_elementwise(op: Any) -> bool:
    """Whether each result reads its own element alone. A hinge with a kink for each element is left out."""
    if isinstance(op, Linear) and op.pattern is not None:
        return op.pattern.is_diagonal
    return isinstance(op, Divide) or (isinstance(op, Activation) and not np.ndim(getattr(op, "kink", 0)))


def dense_floats(op: Any) -> np.ndarray:
    """A dense node's weights, with its bias as a last column."""
    weights, bias = op.floats
    return np.c_[weights, np.zeros(len(weights)) if bias is None else bias]


def with_units(
    net: Network, layers: Sequence[HiddenLayer], kept: Sequence[np.ndarray], readers: Sequence[np.ndarray]
) -> Network:
    """The network with only the `kept` units, given each layer's mask and its reader's `dense_floats`."""
    rows: dict[int, np.ndarray] = {}
    for layer, mask in zip(layers, kept, strict=True):
        index = layer.reader
        while index != layer.first:
            index = net.nodes[index].sources[0] - 1
            rows[index] = mask
    given = {layer.reader: (mask, new) for layer, mask, new in zip(layers, kept, readers, strict=True)}
    affine = [node.op for node in net.nodes if isinstance(node.op, Affine)]
    uses = Counter(tensor.name for op in affine for tensor in op.parameters.values())

    def tensor(old: Parameter | None, values: np.ndarray, index: int) -> Parameter:
        """A tensor that nodes shared, and a bias that is new, get names of their own."""
        name = f"bias.{index}" if old is None else old.name if uses[old.name] == 1 else f"{old.name}.{index}"
        return Parameter(name, values, old is None or old.trainable)

    nodes = list(net.nodes)
    for index in rows.keys() | given.keys():
        op: Any = nodes[index].op
        mask = rows.get(index, np.ones(net.sizes[index + 1], dtype=bool))
        if _is_dense(op):
            columns, floats = given.get(index) or (np.ones(op.shape[1], dtype=bool), dense_floats(op))
            weights, bias = floats[mask, :-1][:, columns], floats[mask, -1]
            op = Linear(
                tensor(op.weight, weights.T if op.transposed else weights, index),
                tensor(op.bias, bias, index) if op.bias or bias.any() else None,
                transposed=op.transposed,
            )
        elif isinstance(op, Divide):
            divisor = op.divisor.values.ravel()[op.elements[mask]]
            op = Divide(tensor(op.divisor, divisor, index), np.arange(mask.sum()), op.epsilon)
        elif isinstance(op, Linear):
            op = Linear(
                op.weight and tensor(op.weight, op.arrange(op.weight.values)[mask], index),
                op.bias and tensor(op.bias, op.spread(op.bias.values)[mask], index),
                Pattern.diagonal(int(mask.sum()), np.arange(mask.sum()) if op.weight else None),
            )
        nodes[index] = replace(nodes[index], op=op)
    return Network(net.n_inputs, tuple(nodes))
