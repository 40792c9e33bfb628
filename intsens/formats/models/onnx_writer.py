"""Writes a network as ONNX, with an input of shape (batch, inputs) and no weight changed."""

from collections import Counter
from math import prod
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

import intsens
from intsens.errors import UnsupportedError
from intsens.formats.limits import MAX_ENTRIES, check_limit
from intsens.formats.models.onnx_reader import MARKS
from intsens.formats.models.tensors import fresh_name
from intsens.formats.models.windows import Window, window_of
from intsens.network import Affine, Divide, Hinge, Linear, Network, Parameter, Pattern, Sigmoid, Sum, Tanh

_OPSET, _IR_VERSION = 17, 8
_PLAIN = {Sum: "Sum", Sigmoid: "Sigmoid", Tanh: "Tanh"}


def onnx_bytes(network: Network) -> bytes:
    if network.is_uncertain:
        raise UnsupportedError("ONNX can't hold weights that are intervals; save the network as .npz")
    return _Writer(network).model()


def _is_single(numbers: Any) -> bool:
    with np.errstate(over="ignore"):
        return np.array_equal(np.asarray(numbers, np.float32).astype(np.float64), numbers)


def _numbers(op: Any) -> list[Any]:
    if isinstance(op, Hinge):
        return [op.left, op.right, op.kink]
    tensors = [tensor.values for tensor in op.parameters.values()] if isinstance(op, Affine) else []
    return [*tensors, op.epsilon or 0.0] if isinstance(op, Divide) else tensors


class _Writer:
    def __init__(self, network: Network) -> None:
        self.network = network
        ops = [node.op for node in network.nodes]
        self.single = all(_is_single(numbers) for op in ops for numbers in _numbers(op))
        self.dtype = np.dtype(np.float32 if self.single else np.float64)
        self.nodes: list[Any] = []
        self.initializers: list[Any] = []
        self.label = ""
        self.taken = {"": 1}
        tensors = dict.fromkeys(p for op in ops if isinstance(op, Affine) for p in op.parameters.values())
        self.tensors = {tensor: self._fresh(tensor.name) for tensor in tensors}
        self.written: set[Parameter] = set()

    def model(self) -> bytes:
        network, values = self.network, [self._fresh("input")]
        averages = self._averages()
        for value, node in enumerate(network.nodes, start=1):
            self.label = node.name or f"node{value}"
            operands = [values[source] for source in node.sources]
            if value in averages:
                values.append(self._average(operands[0], *averages[value]))
            elif node.sources[0] in averages:  # AveragePool has done this division
                values.append(operands[0])
            else:
                values.append(self._operation(node.op, operands))
        self.label = "output"
        ends = (values[0], network.n_inputs), (self._node("Identity", values[-1]), network.n_outputs)
        kind = helper.np_dtype_to_tensor_dtype(self.dtype)
        first, last = (helper.make_tensor_value_info(name, kind, ["batch", size]) for name, size in ends)
        return helper.make_model(
            helper.make_graph(self.nodes, "network", [first], [last], self.initializers),
            opset_imports=[helper.make_opsetid("", _OPSET)],
            ir_version=_IR_VERSION,
            producer_name="intsens",
            producer_version=intsens.__version__,
        ).SerializeToString()

    def _fresh(self, wanted: str) -> str:
        return fresh_name(wanted, self.taken)

    def _node(self, operator: str, *operands: Any, **attributes: Any) -> str:
        """Add a node. An operand is a name, a Parameter, or numbers."""
        inputs = [self._operand(operand) for operand in operands]
        helping = operator in ("Reshape", "Expand", "Pad", "Gather")
        name = self._fresh(f"{self.label}/{operator}" if helping else self.label)
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def _operand(self, operand: Any) -> str:
        if isinstance(operand, str):
            return operand
        if not isinstance(operand, Parameter):
            values, name = np.asarray(operand), self._fresh(f"{self.label}/constant")
            values = values.astype(self.dtype if values.dtype.kind == "f" else np.int64)
            self.initializers.append(numpy_helper.from_array(values, name))
            return name
        if operand not in self.written:
            self.written.add(operand)
            tensor = numpy_helper.from_array(operand.values.astype(self.dtype), self.tensors[operand])
            tensor.doc_string = MARKS[operand.trainable]
            self.initializers.append(tensor)
        return self.tensors[operand]

    def _shaped(self, tensor: Parameter, shape: tuple[int, ...]) -> Any:
        return tensor if tensor.values.shape == shape else self._node("Reshape", tensor, shape)

    def _spread(self, tensor: Parameter, elements: np.ndarray | None) -> Any:
        """tensor.ravel()[elements]. Repeats, as of a bias over its channel, take no table of indices."""
        size = tensor.values.size
        if elements is None or size == 1 or np.array_equal(elements, np.arange(size)):
            return self._shaped(tensor, (size,))
        run = max(int(np.argmax(elements != 0)), 1)
        rounds, rest = divmod(elements.size, size * run)
        if rest or not np.array_equal(elements, np.arange(elements.size) // run % size):
            return self._node("Gather", self._shaped(tensor, (size,)), elements)
        repeated = self._node("Expand", self._shaped(tensor, (size, 1)), (rounds, size, run))
        return self._node("Reshape", repeated, [-1])

    def _operation(self, op: Any, operands: list[str]) -> str:
        if type(op) in _PLAIN:
            return self._node(_PLAIN[type(op)], *operands)
        if isinstance(op, Linear):
            return self._linear(op, *operands)
        if isinstance(op, Divide):
            divisor = self._spread(op.divisor, op.elements)
            if op.epsilon is not None:
                divisor = self._node("Sqrt", self._node("Add", divisor, float(op.epsilon)))
            return self._node("Div", *operands, divisor)
        if type(op) is Hinge:
            return self._hinge(op, *operands)
        raise UnsupportedError(f"{type(op).__name__} can't be saved as ONNX")

    def _hinge(self, hinge: Hinge, x: str) -> str:
        left, right, kink = float(hinge.left), float(hinge.right), np.asarray(hinge.kink, np.float64)
        if right == 1 and not kink.any():
            if left in (0, -1):
                return self._node("Abs" if left else "Relu", x)
            if _is_single(left):  # an attribute is a float32, so any other slope has to be a tensor
                return self._node("LeakyRelu", x, alpha=left)
            return self._node("PRelu", x, left)
        if hinge.slopes == (0, 1):
            return self._node("Max" if right else "Min", x, kink)
        z = self._node("Sub", x, kink)
        pieces = [
            self._node("Mul", self._node(side, z, 0.0), slope)
            for side, slope in (("Min", left), ("Max", right))
        ]
        return self._node("Add", self._node("Add", *pieces), kink)

    def _linear(self, op: Linear, x: str) -> str:
        bias = [] if op.bias is None else [self._spread(op.bias, op.bias_elements)]
        if op.pattern is None:
            assert op.weight is not None
            rows = len(op.weight.values)
            matrix = self._shaped(op.weight, (rows, op.weight.values.size // rows))
            return self._node("Gemm", x, matrix, *bias, transB=int(not op.transposed))
        if (window := window_of(op.pattern)) is not None:
            y = self._node("Reshape", self._slide(x, window, op.weight), (-1, op.shape[0]))
        elif op.pattern.is_diagonal:
            y = x if op.weight is None else self._node("Mul", x, self._spread(op.weight, op.pattern.elements))
        else:
            y = self._sparse(x, op.pattern, op.weight)
        return self._node("Add", y, *bias) if bias else y

    def _sparse(self, x: str, pattern: Pattern, weight: Parameter | None) -> str:
        """Gather each row's terms, padded to one length with an appended zero, and sum them."""
        size, counts = pattern.shape[0], np.bincount(pattern.rows, minlength=pattern.shape[0])
        terms = max(int(counts.max()), 1)
        check_limit(size * terms, MAX_ENTRIES, "sparse products")
        order = np.argsort(pattern.rows, kind="stable")
        used = np.arange(terms) < counts[:, None]
        columns = np.full(used.shape, pattern.shape[1])
        columns[used] = pattern.columns[order]
        x = x if used.all() else self._node("Pad", x, (0, 0, 0, 1))
        if weight is None and terms == 1:
            return self._node("Gather", x, columns[:, 0], axis=1)
        if weight is None or pattern.elements is None:
            return self._node("ReduceSum", self._node("Gather", x, columns, axis=1), [2], keepdims=0)
        elements = np.zeros_like(columns)
        elements[used] = pattern.elements[order]
        weights = self._node("Gather", self._shaped(weight, (weight.values.size,)), elements[:, :, None])
        products = self._node("MatMul", self._node("Gather", x, columns[:, None, :], axis=1), weights)
        return self._node("Reshape", products, (-1, size))

    def _slide(self, x: str, window: Window, weight: Parameter | None) -> str:
        x = self._node("Reshape", x, (-1, *window.input[1:]))
        if weight is not None and self.single:
            kernel = self._shaped(weight, window.weight_shape)
            return self._node(
                "Conv", x, kernel, group=window.groups, dilations=window.dilations, **_geometry(window)
            )
        # ONNX Runtime has no Conv in float64 and ONNX has no sum pooling, so gather the patches.
        # Their indices are a sum of two short tables: where each patch starts, and the offsets within it.
        padded = self._node("Pad", x, (0, 0, *window.before, 0, 0, *window.after))
        depth, space = window.weight_shape[1], window.padded[1:]
        starts = _grid((window.groups, *window.output[2:]), (depth, *window.strides), space)
        offsets = _grid((depth, *window.kernel), (1, *window.dilations), space)
        index = self._node("Add", starts.reshape(window.groups, 1, -1), offsets.reshape(-1, 1))
        patches = self._node("Gather", self._node("Reshape", padded, (-1, prod(space))), index, axis=1)
        if weight is None:
            return self._node("ReduceSum", patches, [2])
        kernel = self._shaped(weight, (window.groups, window.channels // window.groups, offsets.size))
        return self._node("MatMul", kernel, patches)

    def _averages(self) -> dict[int, tuple[Window, bool]]:
        """The window sums that serve only an AveragePool's division, and whether that counts the padding."""
        nodes, found = self.network.nodes, {}
        uses = Counter(source for node in nodes for source in node.sources)
        for node in nodes if self.single else ():
            value = node.sources[0]
            sums = nodes[value - 1].op if value and uses[value] == 1 else None
            if not isinstance(node.op, Divide) or not isinstance(sums, Linear) or sums.parameters:
                continue
            window = window_of(sums.pattern)
            if window is None or max(window.dilations) > 1 or node.op.divisor.trainable:
                continue
            if np.any(np.maximum(window.before, window.after) >= window.kernel):
                continue
            divisors = node.op.denominators(node.op.divisor.values).reshape(window.output)
            none = (0,) * len(window.kernel)
            for padding, counts in ((True, prod(window.kernel)), (False, window.counts(none, none))):
                if node.op.epsilon is None and np.all(divisors == counts):
                    found[value] = window, padding
        return found

    def _average(self, x: str, window: Window, count_padding: bool) -> str:
        x = self._node("Reshape", x, (-1, *window.input[1:]))
        y = self._node("AveragePool", x, count_include_pad=int(count_padding), **_geometry(window))
        return self._node("Reshape", y, (-1, prod(window.output)))


def _geometry(window: Window) -> dict[str, Any]:
    return {"kernel_shape": window.kernel, "strides": window.strides, "pads": window.before + window.after}


def _grid(counts: tuple[int, ...], steps: tuple[int, ...], shape: tuple[int, ...]) -> np.ndarray:
    """The flat positions, in an array of this shape, of a grid that starts at its first element."""
    axes = np.ix_(*(np.arange(count) * step for count, step in zip(counts, steps, strict=True)))
    return np.asarray(np.ravel_multi_index(axes, shape))
