"""The network: an immutable graph, its forward sweep and its chain rule."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import add
from typing import Any, Self

import numpy as np

from intsens.arithmetic import Box, Interval
from intsens.arithmetic.threads import in_parallel
from intsens.errors import InputError
from intsens.network.activations import Activation, Hinge, activation_named
from intsens.network.operators import Affine, Linear, Parameter, Sum

_CACHED_NUMBERS = 2**15


@dataclass(frozen=True)
class Node:
    """One operation. Value 0 is the network's input, and node k computes value k + 1."""

    op: Affine | Activation | Sum
    sources: tuple[int, ...]
    name: str = ""


def _size_of_result(node: Node, sizes: list[int]) -> int:
    """Check a node against the sizes of the values before it."""
    if not node.sources or not all(0 <= source < len(sizes) for source in node.sources):
        raise InputError(f"node {node.name!r} reads a value that isn't computed before it")
    if len(node.sources) > 1 and not isinstance(node.op, Sum):
        raise InputError(f"node {node.name!r} reads several values, which only a sum can do")
    given = {sizes[source] for source in node.sources}
    if isinstance(node.op, Affine):
        produces, takes = node.op.shape
    elif isinstance(node.op, Hinge) and isinstance(node.op.kink, tuple):
        produces = takes = len(node.op.kink)
    else:
        produces = takes = max(given)
    if given != {takes}:
        raise InputError(f"node {node.name!r} takes {takes} values but is given {min(given - {takes})}")
    return produces


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """A function from flat input vectors to flat output vectors. The last node gives the outputs."""

    n_inputs: int
    nodes: tuple[Node, ...]
    sizes: tuple[int, ...] = field(init=False)  # of every value

    def __post_init__(self) -> None:
        sizes = [self.n_inputs]
        for node in self.nodes:
            sizes.append(_size_of_result(node, sizes))
        if min(sizes) < 1:
            raise InputError("a network can't have a layer with no units")
        named: dict[str, Parameter] = {}
        for tensor in self._tensors():
            if named.setdefault(tensor.name, tensor) is not tensor:
                raise InputError(f"the network has two different tensors named {tensor.name!r}")
        object.__setattr__(self, "sizes", tuple(sizes))

    @classmethod
    def dense(
        cls,
        weights: Sequence[Any],
        biases: Sequence[Any],
        activation: str | Activation | Sequence[str | Activation | None] = "sigmoid",
    ) -> Self:
        """Fully connected layers; `weights[k]` is (outputs, inputs), of floats or an Interval.

        One activation serves every layer but the last, which is linear. A list names one for each layer.
        """
        single = isinstance(activation, str | Activation)
        names: Any = [activation] * (len(weights) - 1) + [None] if single else activation
        if not len(weights) == len(biases) == len(names) > 0:
            raise InputError(
                f"each layer needs a weight matrix, a bias and an activation; "
                f"got {len(weights)}, {len(biases)} and {len(names)}"
            )
        nodes: list[Node] = []
        for number, (w, b, name) in enumerate(zip(weights, biases, names, strict=True), start=1):
            weight, bias = Parameter(f"W{number}", w), Parameter(f"b{number}", b)
            if weight.values.ndim != 2 or bias.values.size != len(weight.values):
                raise InputError(
                    f"layer {number} needs weights of shape (outputs, inputs) and one bias for each output; "
                    f"got {weight.values.shape} and {bias.values.shape}"
                )
            nodes.append(Node(Linear(weight, bias), (len(nodes),), f"layer{number}"))
            if (function := activation_named(name)) is not None:
                nodes.append(Node(function, (len(nodes),), f"{function.name}{number}"))
        return cls(np.shape(weights[0])[1], tuple(nodes))

    @property
    def n_outputs(self) -> int:
        return self.sizes[-1]

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        """The trainable tensors, layer by layer, each weight before its bias. A shared one comes once."""
        return tuple(dict.fromkeys(tensor for tensor in self._tensors() if tensor.trainable))

    @property
    def n_parameters(self) -> int:
        return sum(parameter.values.size for parameter in self.parameters)

    @cached_property
    def is_uncertain(self) -> bool:
        """Whether any weight is an interval."""
        return any(isinstance(tensor.values, Interval) for tensor in self._tensors())

    def _tensors(self) -> Iterator[Parameter]:
        for node in self.nodes:
            if isinstance(node.op, Affine):
                yield from node.op.parameters.values()

    def with_parameters(self, values: Mapping[str, Any]) -> Self:
        """A copy in which the named tensors have other values of the same shape: floats or intervals."""
        known = {tensor.name: tensor for tensor in self._tensors()}
        changed = {}
        for name, new in values.items():
            if name not in known or np.shape(new) != known[name].values.shape:
                raise InputError(f"the network has no tensor {name!r} of shape {np.shape(new)}")
            changed[name] = replace(known[name], values=new)

        def update(op: Any) -> Any:
            tensors = op.parameters.items() if isinstance(op, Affine) else ()
            new = {role: changed[tensor.name] for role, tensor in tensors if tensor.name in changed}
            return replace(op, **new) if new else op

        return replace(self, nodes=tuple(replace(node, op=update(node.op)) for node in self.nodes))

    def __call__(self, x: Any) -> Any:
        """The outputs at x, (..., n_inputs). Floats give floats; an Interval or a Box, an enclosure."""
        x, size = self.checked_input(x), max(_CACHED_NUMBERS // max(self.sizes), 64)
        if x.size <= 2 * size * self.n_inputs:
            return self._sweep(x)[-1]
        flat = x.reshape(-1, self.n_inputs)  # a large batch goes in parts that stay in the cache
        parts = in_parallel(lambda part: self._sweep(flat[part])[-1], len(flat), size)
        return np.concatenate(parts).reshape(*x.shape[:-1], self.n_outputs)

    def sweep(self, x: Any) -> list[Any]:
        """Every value of the graph at x: the input, and then each node's result."""
        return self._sweep(self.checked_input(x))

    def _sweep(self, x: Any) -> list[Any]:
        values = [x]
        for node in self.nodes:
            operands = [values[source] for source in node.sources]
            values.append(reduce(add, operands) if isinstance(node.op, Sum) else node.op(*operands))
        return values

    def jacobian(self, x: Any) -> Any:
        """∂y/∂x, formula (11), of shape (..., n_outputs, n_inputs). An enclosure holds Clarke's Jacobian."""
        return self.adjoints(self.sweep(x))[0]

    def adjoints(self, values: list[Any], rows: Any = None) -> list[Any]:
        """The derivative of rows·y in every value of a sweep, each of shape (..., rows, size).

        By default the rows are the identity. A value that no output depends on gives None.
        """
        x = values[0]
        if rows is None:
            rows = np.broadcast_to(np.eye(self.n_outputs), (*x.shape[:-1], self.n_outputs, self.n_outputs))
        if isinstance(x, Interval):
            rows = Interval(rows, precision=x.precision)
        return self.chain_rule(rows, lambda op, source: op.slope(values[source])[..., None, :])

    def chain_rule(
        self,
        rows: Any,
        slope: Callable[[Activation, int], Any],
        pull_back: Callable[[Affine, Any], Any] = Affine.pull_back,
    ) -> list[Any]:
        """Carry rows back from the output, given each activation's slope at its source value."""
        adjoints: list[Any] = [None] * len(self.nodes) + [rows]
        for value, node in reversed(list(enumerate(self.nodes, start=1))):
            if (adjoint := adjoints[value]) is None:
                continue
            if isinstance(node.op, Affine):
                adjoint = pull_back(node.op, adjoint)
            elif isinstance(node.op, Activation):
                adjoint = adjoint * slope(node.op, node.sources[0])
            for source in node.sources:
                adjoints[source] = adjoint if adjoints[source] is None else adjoints[source] + adjoint
        return adjoints

    def checked_input(self, x: Any) -> Any:
        """x as float64 or as a non-empty Interval, with one value for each input."""
        if isinstance(x, Box):
            x = x.outer()
        elif not isinstance(x, Interval):
            try:
                x = np.asarray(x, dtype=np.float64)
            except (TypeError, ValueError) as error:
                raise InputError(f"the input must be numbers, an Interval or a Box: {error}") from None
        if x.shape[-1:] != (self.n_inputs,):
            raise InputError(f"the network has {self.n_inputs} inputs, but was given shape {x.shape}")
        if isinstance(x, Interval) and x.is_empty.any():
            raise InputError("an input of the network is the empty interval")
        return x

    def __repr__(self) -> str:
        def label(op: Any, size: int) -> str:
            return str(size) if isinstance(op, Affine) else "sum" if isinstance(op, Sum) else op.name

        layers = [label(node.op, size) for node, size in zip(self.nodes, self.sizes[1:], strict=True)]
        return f"<Network {' -> '.join([str(self.n_inputs), *layers])}; {self.n_parameters:,} parameters>"
