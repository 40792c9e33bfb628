"""Reads an ONNX file: its tensors, its inputs, and the nodes that its outputs need."""

from graphlib import TopologicalSorter
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import AttributeProto, NodeProto, TensorProto, helper, numpy_helper

from intsens.errors import InputError, UnsupportedError
from intsens.formats.files import read_bytes, reading
from intsens.formats.limits import MAX_FILE_BYTES, MAX_NODES, MAX_PARAMETERS, check_limit
from intsens.formats.models.builder import Builder
from intsens.formats.models.onnx_operators import OPERATORS, WIDER, Call, evaluate, unsupported_type
from intsens.formats.models.tensors import Constant, Tensor, Variable
from intsens.network import Network

OLDEST_OPSET = 6
# ONNX doesn't say which tensors were trained, so a saved network says it in their doc strings.
MARKS = {True: "intsens: trainable", False: "intsens: constant"}
_HINTS = {"Softmax": "export the logits instead", "LogSoftmax": "export the logits instead"}


def read_onnx(path: Path) -> Network:
    content = read_bytes(path)
    with reading(path), np.errstate(divide="raise", over="ignore", invalid="ignore"):
        return _Reader(_parse(content), path.parent).network()


def external_files(path: Path) -> list[Path]:
    """The files beside an ONNX file that hold its tensors."""
    content = read_bytes(path)
    with reading(path):
        graph = _parse(content).graph
        tensors = [*graph.initializer, *(item.t for node in graph.node for item in node.attribute)]
        outside = (tensor for tensor in tensors if tensor.data_location == TensorProto.EXTERNAL)
        return sorted({_external_place(tensor, path.parent)[0] for tensor in outside})


def _parse(content: bytes) -> onnx.ModelProto:
    try:
        model = onnx.ModelProto.FromString(content)
    except DecodeError:
        raise InputError("this is not an ONNX model, or it is damaged") from None
    if not model.graph.output:
        raise InputError("this is not an ONNX model with an output")
    check_limit(len(model.graph.node), MAX_NODES, "operations")
    return model


def _external_place(tensor: TensorProto, folder: Path) -> tuple[Path, int]:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    place = (folder / entries["location"]).resolve()
    if not place.is_relative_to(folder.resolve()):
        raise InputError(f"its data is in {entries['location']!r}, outside the model's folder")
    if not place.is_file():
        raise InputError(f"its data file {entries['location']!r} is missing; keep it beside the model")
    return place, int(entries.get("offset", 0))


def _operator(node: NodeProto) -> str:
    return node.op_type if node.domain in ("", "ai.onnx") else f"{node.domain}.{node.op_type}"


def _label(node: NodeProto) -> str:
    return str(node.name or node.output[0])


def _describe(node: NodeProto) -> str:
    return f"node {_label(node)!r} ({_operator(node)})"


def _input_shape(value: onnx.ValueInfoProto) -> list[int]:
    kind = value.type.tensor_type
    if kind.elem_type not in WIDER:
        raise UnsupportedError(f"input {value.name!r} is not a tensor of floats")
    sizes = [axis.dim_value for axis in kind.shape.dim]
    if not kind.HasField("shape") or sum(size < 1 for size in sizes) > 1:
        raise UnsupportedError(
            f"input {value.name!r} has no fixed shape; export it with only the batch size open"
        )
    return [max(size, 1) for size in sizes]


class _Reader:
    def __init__(self, model: onnx.ModelProto, folder: Path) -> None:
        self.graph, self.folder = model.graph, folder
        self.context = onnx.checker.C.CheckerContext()
        self.context.ir_version = onnx.IR_VERSION
        opsets = {
            "" if item.domain == "ai.onnx" else item.domain: item.version for item in model.opset_import
        }
        self.opset, newest = opsets.get("", OLDEST_OPSET if opsets else 0), onnx.defs.onnx_opset_version()
        if not OLDEST_OPSET <= self.opset <= newest:
            raise UnsupportedError(
                f"the model uses opset {self.opset}; {OLDEST_OPSET} to {newest} can be read"
            )
        self.context.opset_imports = {"": self.opset, "ai.onnx.ml": 1}
        self.initializers = {tensor.name: tensor for tensor in self.graph.initializer}
        if self.graph.sparse_initializer:
            raise UnsupportedError("sparse initializers aren't supported")
        declared = (abs(prod(tensor.dims)) for tensor in self.graph.initializer)
        check_limit(sum(declared), MAX_PARAMETERS, "stored numbers")
        self.numbers = self.external_bytes = 0

        inputs = [value for value in self.graph.input if value.name not in self.initializers]
        if not inputs:
            raise InputError("the model has no input")
        self.net = Builder(*map(_input_shape, inputs))
        self.tensors: dict[str, Tensor] = {
            value.name: x for value, x in zip(inputs, self.net.inputs, strict=True)
        }
        self.types: dict[str, int] = {value.name: value.type.tensor_type.elem_type for value in inputs}
        self.nodes = list(self.graph.node)
        self.producers = {name: at for at, node in enumerate(self.nodes) for name in node.output if name}
        names = [
            *(value.name for value in inputs),
            *(name for node in self.nodes for name in node.output if name),
        ]
        if len({*names, *self.initializers}) < len(names) + len(self.graph.initializer):
            raise InputError("two tensors of the graph have the same name")

    def network(self) -> Network:
        nodes = self._needed()
        self._refuse_unsupported(nodes)
        for node in nodes:
            with reading(_describe(node)):
                self._read(node)
        self.net.label = "output"
        return self.net.finish(*(self._tensor(value.name) for value in self.graph.output))

    def _needed(self) -> list[NodeProto]:
        """The nodes that an output depends on, in the file's order if that is one they can run in."""
        sources: dict[int, list[int]] = {}
        waiting = [self.producers[value.name] for value in self.graph.output if value.name in self.producers]
        while waiting:
            if (at := waiting.pop()) not in sources:
                sources[at] = [
                    self.producers[name] for name in self.nodes[at].input if name in self.producers
                ]
                waiting += sources[at]
        ordered = all(source < at for at in sources for source in sources[at])
        order = sorted(sources) if ordered else TopologicalSorter(sources).static_order()
        return [self.nodes[at] for at in order]

    def _refuse_unsupported(self, nodes: list[NodeProto]) -> None:
        """Name the first node of each kind that can't be read, so that one message shows them all."""
        variables, problems = set(self.tensors), dict[str, str]()
        for node in nodes:
            operator, varying = _operator(node), [name in variables for name in node.input]
            if any(varying[:1] if operator == "CastLike" else varying) and operator not in ("Shape", "Size"):
                variables.update(name for name in node.output if name)
            if operator not in OPERATORS and operator != "CastLike":
                hint = f" ({_HINTS[operator]})" if operator in _HINTS else ""
                problems.setdefault(operator, f"{_describe(node)}: this operator isn't supported{hint}")
            elif operator in ("Mul", "MatMul", "Gemm") and varying[:2] == [True, True]:
                problems.setdefault(
                    operator, f"{_describe(node)}: a product of two variables isn't supported"
                )
        if problems:
            raise UnsupportedError("; ".join(list(problems.values())[:5]))

    def _read(self, node: NodeProto) -> None:
        operator = _operator(node)
        self._check(node)
        if operator in ("Concat", "Max", "Min", "Sum") and "" in node.input:  # the checker lets this pass
            raise InputError("an operand is left out")
        inputs = [self._tensor(name) if name else None for name in node.input]
        attributes = {item.name: self._attribute(item, node.output[0]) for item in node.attribute}
        kind = next((self.types[name] for name in node.input if name in self.types), None)
        if operator == "CastLike":
            operator, inputs, attributes = "Cast", inputs[:1], {"to": self._type(node.input[1])}
        if operator == "Cast" and isinstance(inputs[0], Variable):
            if attributes["to"] not in WIDER[self.types[node.input[0]]]:
                target = TensorProto.DataType.Name(attributes["to"])
                raise UnsupportedError(f"a cast of a variable to {target} rounds, which isn't supported")
            kind = attributes["to"]
        varying = any(isinstance(tensor, Variable) for tensor in inputs) and operator not in ("Shape", "Size")
        self.net.label = _label(node) if varying else str(node.output[0])
        outputs = len(node.output) if operator == "Split" else sum(map(bool, node.output))
        call = Call(self.net, self.opset, inputs, attributes, outputs)
        results = (operator == "Div" and self._division_by_root(node)) or evaluate(operator, call)
        results = results if isinstance(results, list) else [results]
        for name, result in zip(node.output, results, strict=False):
            self.tensors[name] = result
            if isinstance(result, Variable):
                self.types[name] = kind or TensorProto.DOUBLE

    def _check(self, node: NodeProto) -> None:
        """Check the operands and attributes against the operator's schema in this opset."""
        bare = NodeProto()
        bare.CopyFrom(node)
        bare.domain = "" if node.domain == "ai.onnx" else node.domain
        for item in bare.attribute:
            if item.HasField("t"):  # the checker would go looking for a tensor's external data
                item.t.CopyFrom(numpy_helper.from_array(np.zeros(1)))
        try:
            onnx.checker.check_node(bare, self.context)
        except onnx.checker.ValidationError as error:
            raise InputError(str(error).splitlines()[0]) from None

    def _type(self, name: str) -> int:
        x = self._tensor(name)
        if isinstance(x, Variable):
            return self.types[name]
        return helper.np_dtype_to_tensor_dtype(x.stored.dtype)

    def _division_by_root(self, node: NodeProto) -> Tensor | None:
        """x / Sqrt(variance + epsilon) stays that operation, so that its divisor needn't be enclosed."""
        x, root = self._tensor(node.input[0]), self._producer(node.input[1], "Sqrt")
        total = root and self._producer(root.input[0], "Add")
        if not total or node.attribute or not isinstance(x, Variable):
            return None
        variance, epsilon = map(self._tensor, total.input)
        if not isinstance(variance, Constant) or not isinstance(epsilon, Constant):
            return None
        if epsilon.shape or not isinstance(epsilon.stored.values, np.ndarray):
            return None
        return self.net.divide(x, variance, float(epsilon.array))

    def _producer(self, name: str, operator: str) -> NodeProto | None:
        node = self.nodes[self.producers[name]] if name in self.producers else None
        return node if node and _operator(node) == operator else None

    def _tensor(self, name: str) -> Tensor:
        if name not in self.tensors:
            if name not in self.initializers:
                raise InputError(f"tensor {name!r} is never computed, or is an output that isn't supported")
            self.tensors[name] = self._constant(self.initializers[name], name)
        return self.tensors[name]

    def _attribute(self, attribute: AttributeProto, name: str) -> Any:
        if attribute.type == AttributeProto.TENSOR:
            return self._constant(attribute.t, name)
        value = helper.get_attribute_value(attribute)
        return value.decode() if isinstance(value, bytes) else value

    def _constant(self, tensor: TensorProto, name: str) -> Constant:
        with reading(f"tensor {name!r}"):
            if min(tensor.dims, default=0) < 0:
                raise InputError("it has a negative size")
            self.numbers += prod(max(size, 1) for size in tensor.dims)
            check_limit(self.numbers, MAX_PARAMETERS, "stored numbers")
            dtype = helper.tensor_dtype_to_np_dtype(tensor.data_type)
            if tensor.data_type not in WIDER and dtype.kind not in "iub":
                raise unsupported_type(tensor.data_type)
            if tensor.data_location == TensorProto.EXTERNAL:
                content = self._external(tensor, prod(tensor.dims) * dtype.itemsize)
                tensor = TensorProto(
                    dims=tensor.dims,
                    data_type=tensor.data_type,
                    raw_data=content,
                    doc_string=tensor.doc_string,
                )
            values = numpy_helper.to_array(tensor)
            if tensor.data_type == TensorProto.BFLOAT16:
                values = values.astype(np.float32)
            trainable = next((flag for flag, mark in MARKS.items() if mark == tensor.doc_string), None)
            return Constant.of(str(name), values, trainable)

    def _external(self, tensor: TensorProto, length: int) -> bytes:
        self.external_bytes += length
        check_limit(self.external_bytes, MAX_FILE_BYTES, "bytes of external data")
        place, offset = _external_place(tensor, self.folder)
        if not 0 <= offset <= place.stat().st_size - length:
            raise InputError(f"its data file {place.name!r} is too short")
        with place.open("rb") as file:
            file.seek(offset)
            return file.read(length)
