"""Turns operations on shaped tensors into a Network of flat layers. No weight is folded or rounded."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from intsens.arithmetic import Interval
from intsens.errors import InputError, UnsupportedError
from intsens.formats.limits import MAX_ENTRIES, MAX_NODES, MAX_PARAMETERS, MAX_UNITS, check_limit
from intsens.formats.models.tensors import ZERO, Constant, Stored, Tensor, Variable, fresh_name
from intsens.formats.models.windows import Window, WindowPattern
from intsens.network import Activation, Divide, Linear, Network, Node, Parameter, Pattern, Sum

_UNFILLED = np.zeros(0, dtype=np.int64)


class Builder:
    """Collects nodes. The units of all values are numbered in one sequence, which Variables index."""

    def __init__(self, *shapes: Sequence[int]) -> None:
        sizes = [prod(shape) for shape in shapes]
        check_limit(sum(sizes), MAX_UNITS, "inputs")
        self.label = ""  # names the nodes and constants that come next
        self._nodes: list[Node] = []
        self._starts = [0, sum(sizes)]  # each value's first unit, and the next free one
        self._parameters: dict[Stored, Parameter] = {}
        self._names: dict[str, int] = {}
        self._flat: dict[Tensor, int] = {}
        self._entries = self._weights = 0
        pieces = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
        self.inputs = [Variable(units.reshape(shape)) for units, shape in zip(pieces, shapes, strict=True)]

    def finish(self, *outputs: Tensor) -> Network:
        """The network that gives these outputs, flattened and in order, without the nodes that none needs."""
        last = self.flat(self.concatenate([self.reshape(output, (-1,)) for output in outputs], 0))
        if last == 0:
            last = self._append(Linear(pattern=Pattern.diagonal(self._size(0))), self._size(0), 0)
        needed = {0, last}
        for value in range(last, 0, -1):
            if value in needed:
                needed.update(self._nodes[value - 1].sources)
        number = {old: new for new, old in enumerate(sorted(needed))}
        kept = (self._nodes[value - 1] for value in number if value)
        nodes = (Node(_filled(node.op), tuple(number[s] for s in node.sources), node.name) for node in kept)
        return Network(self._size(0), tuple(nodes))

    def spend(self, count: int) -> None:
        """Account for array entries that are about to be made."""
        self._entries += count
        check_limit(self._entries, MAX_ENTRIES, "units, sparse products and computed constants")

    def _size(self, value: int) -> int:
        return self._starts[value + 1] - self._starts[value]

    def _append(self, op: Any, size: int, *sources: int) -> int:
        check_limit(size, MAX_UNITS, "units in a layer")
        check_limit(len(self._nodes) + 1, MAX_NODES, "operations")
        self.spend(size)
        self._nodes.append(Node(op, sources, self.label))
        self._starts.append(self._starts[-1] + size)
        return len(self._nodes)

    def _result(self, op: Any, shape: tuple[int, ...], *sources: int, places: Any = None) -> Variable:
        """Append a node. Its elements are in order, or else at `places`."""
        start = self._starts[self._append(op, prod(shape), *sources)]
        places = np.arange(prod(shape)) if places is None else places
        return Variable(np.reshape(start + places, shape))

    def _parameter(self, constant: Constant, trainable: bool) -> Parameter:
        stored = constant.stored
        if stored not in self._parameters:
            name = fresh_name(stored.name, self._names)
            trainable = trainable if stored.trainable is None else stored.trainable
            # A computed enclosure stands for one number, so no analysis may choose a value within it.
            trainable = trainable and not isinstance(stored.values, Interval)
            self._parameters[stored] = Parameter(name, stored.values, trainable)
        return self._parameters[stored]

    # Moving elements

    def move(self, function: Callable[..., Any], *tensors: Tensor, size: int | None = None) -> Any:
        """Apply a function that only copies elements. `size` is its result's, where that can grow."""
        self.spend(max(size or 0, sum(prod(tensor.shape) for tensor in tensors)))
        constants = [tensor for tensor in tensors if isinstance(tensor, Constant)]
        if len(constants) < len(tensors):
            return Variable(np.asarray(function(*(self.variable(tensor).units for tensor in tensors))))
        if len({constant.stored for constant in constants}) == 1:
            return Constant(constants[0].stored, np.asarray(function(*(c.elements for c in constants))))
        pieces = [constant.values.ravel() for constant in constants]
        joined = np.concatenate(pieces)
        places = np.split(np.arange(joined.size), np.cumsum([piece.size for piece in pieces])[:-1])
        index = function(*(at.reshape(c.shape) for at, c in zip(places, constants, strict=True)))
        return Constant(Stored(self.label, joined[index], constants[0].stored.dtype))

    def reshape(self, x: Tensor, shape: Sequence[int]) -> Any:
        if isinstance(x, Variable):
            return Variable(x.units.reshape(shape))
        return self.move(lambda index: index.reshape(shape), x)

    def broadcast(self, x: Tensor, shape: tuple[int, ...]) -> Any:
        if x.shape == shape:
            return x
        return self.move(lambda index: np.broadcast_to(index, shape), x, size=prod(shape))

    def concatenate(self, tensors: Sequence[Tensor], axis: int) -> Tensor:
        return self.move(lambda *parts: np.concatenate(parts, axis), *tensors)

    def variable(self, x: Tensor, trainable: bool = False) -> Variable:
        """x itself, or a node that gives the constant as 0·input + x."""
        if isinstance(x, Variable):
            return x
        if x.stored.replay is not None:
            return Variable(np.asarray(self.variable(x.stored.replay()).units.ravel()[x.elements]))
        if not trainable and x.is_all(0):
            return Variable(np.full(x.shape, ZERO))
        first = np.zeros(1, dtype=np.int64)
        zero = self._parameter(Constant.of("zero", 0.0), False)
        pattern = Pattern((prod(x.shape), self._size(0)), first, first, first)
        op = Linear(zero, self._parameter(x, trainable), pattern, bias_elements=x.elements.ravel())
        return self._result(op, x.shape, 0)

    def _owner(self, units: np.ndarray) -> int | None:
        """The one value that holds all of these units, if there is one."""
        first = bisect_right(self._starts, units.min()) - 1 if units.size else -1
        return first if first >= 0 and units.max() < self._starts[first + 1] else None

    def _whole(self, x: Variable) -> tuple[int, np.ndarray] | None:
        """If x only reorders one value: that value, and each element's place in it."""
        value = self._owner(x.units)
        if value is None or x.units.size != self._size(value):
            return None
        places = x.units.ravel() - self._starts[value]
        return (value, places) if np.bincount(places).max() == 1 else None

    def flat(self, x: Tensor) -> int:
        """The value that holds x's elements in order. It takes a node only if they were moved."""
        if x not in self._flat:
            self._flat[x] = self._gather(self.variable(x))
        return self._flat[x]

    def _gather(self, x: Variable) -> int:
        units = x.units.ravel()
        if not units.size:
            raise InputError("a layer has no units")
        if (whole := self._whole(x)) and np.all(units[:-1] < units[1:]):
            return whole[0]
        owners = np.searchsorted(self._starts, units, side="right") - 1
        parts = []
        for value in np.unique(owners[owners >= 0]).tolist() or [0]:
            rows = np.flatnonzero(owners == value)
            pattern = Pattern((units.size, self._size(value)), rows, units[rows] - self._starts[value])
            parts.append(self._append(Linear(pattern=pattern), units.size, value))
        return parts[0] if len(parts) == 1 else self._append(Sum(), units.size, *parts)

    # Elementwise operations. Each works on the value beneath a reordered tensor, and keeps the reordering.

    def _placed(self, x: Tensor) -> tuple[int, np.ndarray]:
        self.spend(prod(x.shape))
        return (isinstance(x, Variable) and self._whole(x)) or (self.flat(x), np.arange(prod(x.shape)))

    def _aligned(self, x: Tensor, other: np.ndarray) -> tuple[tuple[int, ...], int, np.ndarray, np.ndarray]:
        """x and an array, broadcast together: the shape, x's value and places, and the array to match."""
        shape = np.broadcast_shapes(x.shape, other.shape)
        value, places = self._placed(self.broadcast(x, shape))
        ordered = np.empty(places.size, dtype=other.dtype)
        ordered[places] = np.broadcast_to(other, shape).ravel()
        return shape, value, places, ordered

    def shift(self, x: Tensor, bias: Constant, trainable: bool | None = False) -> Tensor:
        """x + bias. After a product it is that node's bias; `None` makes it as trainable as the weight."""
        shape, value, places, elements = self._aligned(x, bias.elements)
        node = self._nodes[value - 1] if value else None
        if node and isinstance(node.op, Linear) and node.op.bias is None:
            op, sources = node.op, node.sources
        else:
            op, sources = Linear(pattern=Pattern.diagonal(places.size)), (value,)
        if trainable is None:
            trainable = op.weight is not None and op.weight.trainable
        if not trainable and bias.is_all(0):
            return Variable(self._starts[value] + places.reshape(shape))
        plain = places.size == bias.stored.values.size and np.array_equal(elements, np.arange(places.size))
        op = replace(op, bias=self._parameter(bias, trainable), bias_elements=None if plain else elements)
        result = self._result(op, shape, *sources, places=places)
        if node and sources == node.sources:
            self._nodes[-1] = replace(self._nodes[-1], name=node.name)
        return result

    def scale(self, x: Tensor, factor: Constant, trainable: bool = False) -> Tensor:
        if not trainable and factor.is_all(1):
            return self.broadcast(x, np.broadcast_shapes(x.shape, factor.shape))
        shape, value, places, elements = self._aligned(x, factor.elements)
        op = Linear(self._parameter(factor, trainable), pattern=Pattern.diagonal(places.size, elements))
        return self._result(op, shape, value, places=places)

    def divide(self, x: Tensor, divisor: Constant, epsilon: float | None = None) -> Tensor:
        """x / divisor or, given epsilon, x / √(divisor + epsilon)."""
        if epsilon is None and divisor.is_all(1):
            return self.broadcast(x, np.broadcast_shapes(x.shape, divisor.shape))
        if epsilon is not None and not np.isfinite(epsilon):
            raise InputError("epsilon is NaN or infinite")
        shape, value, places, elements = self._aligned(x, divisor.elements)
        op = Divide(self._parameter(divisor, False), elements, epsilon)
        return self._result(op, shape, value, places=places)

    def activate(self, x: Tensor, activation: Activation) -> Variable:
        value, places = self._placed(x)
        return self._result(activation, x.shape, value, places=places)

    def bend(self, x: Tensor, hinge: Callable[[Any], Activation], kinks: np.ndarray) -> Variable:
        """The activation that `hinge` makes from one kink for each element, or one for all."""
        shape, value, places, kinks = self._aligned(x, kinks.astype(np.float64))
        kink = float(kinks[0]) if np.all(kinks == kinks[0]) else tuple(kinks.tolist())
        return self._result(hinge(kink), shape, value, places=places)

    def sum(self, *terms: Tensor) -> Variable:
        shape = np.broadcast_shapes(*(term.shape for term in terms))
        return self._result(Sum(), shape, *(self.flat(self.broadcast(term, shape)) for term in terms))

    # Sums of products

    def matmul(self, left: Tensor, right: Tensor) -> Variable:
        """NumPy's matmul of a variable and a constant, in either order."""
        if isinstance(left, Variable) and isinstance(right, Variable):
            raise UnsupportedError("a product of two variables isn't supported")
        weight, x = (right, left) if isinstance(right, Constant) else (left, right)
        assert isinstance(weight, Constant)
        self._weights += prod(weight.shape)
        check_limit(self._weights, MAX_PARAMETERS, "weights")
        units, elements = self.variable(x).units, weight.elements
        a, b = (units, elements) if weight is right else (elements, units)
        if not a.ndim or not b.ndim or a.shape[-1] != b.shape[-min(2, b.ndim)]:
            raise InputError(f"tensors of shapes {a.shape} and {b.shape} can't be multiplied")
        # Put the summed axis last in both, so that they broadcast to (*result, terms).
        if b.ndim > 1:
            b = b.swapaxes(-1, -2)
            if a.ndim > 1:
                a, b = a[..., None, :], b[..., None, :, :]
        return self.contract(*((a, weight, b) if weight is right else (b, weight, a)))

    def contract(self, units: np.ndarray, weight: Constant | None, elements: Any = 0) -> Variable:
        """The sum over the last axis of units times elements of the weight, or of the units alone."""
        *shape, terms = np.broadcast_shapes(units.shape, np.shape(elements))
        size = prod(shape)
        if not size * terms:
            raise InputError("a layer has no units")
        parameter = None if weight is None else self._parameter(weight, True)
        if parameter is not None and units.size == terms and parameter.values.ndim:
            matrix = np.arange(parameter.values.size).reshape(len(parameter.values), -1)
            for transposed in (False, True):
                if np.array_equal(matrix.T if transposed else matrix, elements.reshape(size, terms)):
                    op = Linear(parameter, transposed=transposed)
                    return self._result(op, tuple(shape), self.flat(Variable(units)))
        self.spend(size * terms)
        live = units != ZERO
        value, ordered = self._owner(units[live]), np.sort(units, axis=-1)
        if value is None or np.any((ordered[..., 1:] == ordered[..., :-1]) & (ordered[..., 1:] != ZERO)):
            value, places = self.flat(Variable(units)), np.arange(units.size).reshape(units.shape)
        else:
            places = units - self._starts[value]
        rows = np.arange(size).reshape(*shape, 1)
        live, rows, places, elements = np.broadcast_arrays(live, rows, places, elements)
        elements = None if weight is None else elements[live]
        pattern = Pattern((size, self._size(value)), rows[live], places[live], elements)
        return self._result(Linear(parameter, pattern=pattern), tuple(shape), value)

    def slide(self, x: Tensor, window: Window, weight: Constant | None) -> Variable:
        """A convolution or, without a weight, the sum over each window."""
        if weight is not None:
            if weight.shape != window.weight_shape:
                raise InputError(f"the weights have shape {weight.shape} instead of {window.weight_shape}")
            covers = window.input == window.padded == (1, *weight.shape[1:]) and prod(window.output[2:]) == 1
            if covers:
                rows = Constant(weight.stored, weight.elements.reshape(window.channels, -1))
                return self.reshape(self.matmul(rows, self.reshape(x, (-1,))), window.output)
        self.spend(window.products)
        # The entries are filled in by `finish`, so a model past the limit is refused before any is made.
        pattern: Pattern = WindowPattern(window.matrix_shape, _UNFILLED, _UNFILLED, None, window)
        if weight is not None and weight.index is not None:
            full = window.pattern(True)
            pattern = replace(full, elements=weight.index.ravel()[full.elements])
        op = Linear(None if weight is None else self._parameter(weight, True), pattern=pattern)
        return self._result(op, window.output, self.flat(x))


def _filled(op: Any) -> Any:
    if isinstance(op, Linear) and isinstance(op.pattern, WindowPattern) and op.pattern.rows is _UNFILLED:
        assert op.pattern.window is not None
        return replace(op, pattern=op.pattern.window.pattern(op.weight is not None))
    return op
