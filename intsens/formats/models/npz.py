"""The npz format: a JSON description of the graph, and an array for each tensor. Nothing is pickled."""

import io
import json
import tokenize
import zlib
from dataclasses import asdict
from math import isfinite, prod
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import numpy as np
from numpy.lib import format as npy

from intsens.arithmetic import Interval
from intsens.errors import InputError, UnsupportedError
from intsens.formats.files import read_bytes, reading
from intsens.formats.limits import (
    MAX_ENTRIES,
    MAX_FILE_BYTES,
    MAX_NODES,
    MAX_PARAMETERS,
    MAX_TEXT_BYTES,
    MAX_UNITS,
    check_limit,
)
from intsens.formats.models.windows import Window, window_of
from intsens.network import (
    Affine,
    Divide,
    Hinge,
    Linear,
    Network,
    Node,
    Parameter,
    Pattern,
    Sigmoid,
    Sum,
    Tanh,
)

VERSION = 1
_GRAPH = "intsens_graph"
_WITHOUT_TENSORS = {kind.__name__: kind for kind in (Sum, Hinge, Sigmoid, Tanh)}
_DAMAGE = BadZipFile, EOFError, RuntimeError, SyntaxError, tokenize.TokenError, zlib.error


def npz_bytes(network: Network) -> bytes:
    arrays: dict[str, Any] = {}
    ops = [node.op for node in network.nodes if isinstance(node.op, Affine)]
    tensors = {p: at for at, p in enumerate(dict.fromkeys(p for op in ops for p in op.parameters.values()))}

    def store(array: Any) -> str | None:
        if array is None:
            return None
        arrays[key := f"array{len(arrays)}"] = array
        return key

    def describe_tensor(tensor: Parameter) -> dict[str, Any]:
        entry, values = {"name": tensor.name, "trainable": bool(tensor.trainable)}, tensor.values
        if not isinstance(values, Interval):
            return entry | {"values": store(values)}
        lo, hi = (values.lo, values.hi) if values.precision == 53 else np.array(values.exact_bounds(), str)
        return entry | {"lo": store(lo), "hi": store(hi), "precision": values.precision}

    def describe_pattern(pattern: Pattern) -> dict[str, Any]:
        if window := window_of(pattern):
            return {"window": asdict(window)}
        indices = {part: store(getattr(pattern, part)) for part in ("rows", "columns", "elements")}
        return {"shape": pattern.shape, **indices}

    def describe_op(op: Any) -> dict[str, Any]:
        if type(op) in _WITHOUT_TENSORS.values():
            return asdict(op)
        if type(op) not in (Linear, Divide):
            raise UnsupportedError(f"{type(op).__name__} can't be saved as npz")
        entry = {role: tensors[tensor] for role, tensor in op.parameters.items()}
        if isinstance(op, Divide):
            return entry | {"elements": store(op.elements), "epsilon": op.epsilon}
        pattern = op.pattern and describe_pattern(op.pattern)
        return entry | {
            "pattern": pattern,
            "transposed": op.transposed,
            "bias_elements": store(op.bias_elements),
        }

    graph = {
        "version": VERSION,
        "inputs": network.n_inputs,
        "tensors": [describe_tensor(tensor) for tensor in tensors],
        "nodes": [
            {
                "name": node.name,
                "sources": node.sources,
                "type": type(node.op).__name__,
                "op": describe_op(node.op),
            }
            for node in network.nodes
        ],
    }
    arrays[_GRAPH] = np.bytes_(json.dumps(graph, default=lambda number: number.item()).encode())
    np.savez_compressed(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()


def read_npz(path: Path) -> Network:
    content = read_bytes(path)
    with reading(path):
        try:
            arrays = _unpack(content)
            return _Reader(arrays).network() if _GRAPH in arrays else _dense(arrays)
        except _DAMAGE as error:
            raise InputError(f"this is not an npz file, or it is damaged ({error})") from None


def _unpack(content: bytes) -> dict[str, np.ndarray]:
    """Every array. All sizes are checked against the limits before any is unpacked."""
    with ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
        check_limit(len(members), 4 * MAX_NODES, "arrays")
        check_limit(sum(member.file_size for member in members), MAX_FILE_BYTES, "unpacked bytes")
        check_limit(sum(_count(archive, member) for member in members), MAX_PARAMETERS, "stored numbers")
        return {
            m.filename.removesuffix(".npy"): npy.read_array(archive.open(m), allow_pickle=False)
            for m in members
        }


def _count(archive: ZipFile, member: ZipInfo) -> int:
    """How many elements an array has, by its header."""
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise UnsupportedError(f"array {member.filename!r} is compressed in a way that NumPy doesn't write")
    with archive.open(member) as file:
        if npy.read_magic(file) != (1, 0):
            raise UnsupportedError(f"{member.filename!r} is not a plain array")
        shape, _, dtype = npy.read_array_header_1_0(file)
        if dtype.kind not in "fiubSU":
            raise UnsupportedError(
                f"array {member.filename!r} holds objects, not numbers; nothing is unpickled"
            )
        if min(shape, default=0) < 0 or file.tell() + prod(shape) * dtype.itemsize != member.file_size:
            raise InputError(f"array {member.filename!r} doesn't have the size that it declares")
        return prod(shape)


def _dense(arrays: dict[str, np.ndarray]) -> Network:
    """A file that its user wrote with np.savez."""
    numbers = range(1, len(arrays) // 2 + 1)
    if not numbers or set(arrays) != {"activation", *(f"{kind}{n}" for kind in "Wb" for n in numbers)}:
        raise InputError(
            "expected a network that intsens saved, or just the arrays W1, b1, W2, b2, ... and activation"
        )
    check_limit(max(arrays["activation"].size, len(arrays)), MAX_NODES, "operations")
    weights, biases = ([arrays[f"{kind}{n}"] for n in numbers] for kind in "Wb")
    check_limit(max(size for weight in weights for size in weight.shape), MAX_UNITS, "units in a layer")
    return Network.dense(weights, biases, arrays["activation"].astype(str).tolist())


def _typed(value: Any, *kinds: type) -> Any:
    if type(value) not in kinds:
        raise InputError(f"the graph holds {type(value).__name__} where it needs {kinds[0].__name__}")
    return value


def _units(count: Any) -> int:
    check_limit(_typed(count, int), MAX_UNITS, "units in a layer")
    return count


def _integers(value: Any) -> Any:
    return tuple(_typed(item, int) for item in value) if isinstance(value, list) else _typed(value, int)


class _Reader:
    """Rebuilds a saved graph, and checks all that the operators take on trust."""

    def __init__(self, arrays: dict[str, np.ndarray]) -> None:
        self.arrays = arrays
        check_limit(arrays[_GRAPH].nbytes, MAX_TEXT_BYTES, "bytes of graph")
        self.graph = json.loads(arrays[_GRAPH].item())
        if (version := self.graph["version"]) != VERSION:
            raise UnsupportedError(
                f"the file has format version {version!r}; this intsens reads version {VERSION}"
            )
        check_limit(len(self.graph["nodes"]), MAX_NODES, "operations")
        ops = [_typed(node["op"], dict) for node in self.graph["nodes"]]
        windows = [self._window(op["pattern"]) for op in ops if "window" in (op.get("pattern") or ())]
        check_limit(sum(window.products for window in windows), MAX_ENTRIES, "products of convolutions")
        self.tensors = dict(enumerate(map(self._tensor, self.graph["tensors"])))
        if len({tensor.name for tensor in self.tensors.values()}) < len(self.tensors):
            raise InputError("two tensors have the same name")

    def network(self) -> Network:
        network = Network(_units(self.graph["inputs"]), tuple(map(self._node, self.graph["nodes"])))
        check_limit(sum(map(_units, network.sizes)), MAX_ENTRIES, "units")
        for node, size in zip(network.nodes, network.sizes[1:], strict=True):
            if isinstance(node.op, Hinge) and np.shape(node.op.kink) not in ((), (size,)):
                raise InputError(f"node {node.name!r} doesn't have one kink for each unit")
        return network

    def _tensor(self, entry: dict[str, Any]) -> Parameter:
        """An array serves once, so a small file can't describe a large network by repeating it."""
        name = _typed(entry["name"], str)
        with reading(f"tensor {name!r}"):
            if "values" in entry:
                values: Any = self.arrays.pop(entry["values"])
            else:
                ends = self.arrays.pop(entry["lo"]), self.arrays.pop(entry["hi"])
                values = Interval(*ends, precision=_typed(entry["precision"], int))
        return Parameter(name, values, _typed(entry["trainable"], bool))

    def _indices(self, key: str, bound: int, length: int | None = None) -> np.ndarray:
        array = self.arrays.pop(key)
        if array.dtype.kind not in "iu" or array.ndim != 1 or length not in (None, array.size):
            raise InputError(f"array {key!r} is not a list of indices of the right length")
        if array.size and not 0 <= int(array.min()) <= int(array.max()) < bound:
            raise InputError(f"array {key!r} holds an index out of range")
        return array.astype(np.int64)

    def _node(self, entry: dict[str, Any]) -> Node:
        name, kind, fields = _typed(entry["name"], str), entry["type"], entry["op"]
        with reading(f"node {name!r}"):
            sources = _integers(_typed(entry["sources"], list))
            if kind != "Sum" and len(sources) != 1:
                raise InputError("it must have one source")
            if kind in ("Linear", "Divide"):
                return Node(self._linear(fields) if kind == "Linear" else self._divide(fields), sources, name)
            numbers: dict[str, Any] = {
                key: tuple(map(float, value)) if key == "kink" and isinstance(value, list) else float(value)
                for key, value in fields.items()
            }
            return Node(_WITHOUT_TENSORS[kind](**numbers), sources, name)

    def _divide(self, fields: dict[str, Any]) -> Divide:
        divisor, epsilon = self.tensors[fields["divisor"]], fields["epsilon"]
        if epsilon is not None and not isfinite(epsilon):
            raise InputError("epsilon is NaN or infinite")
        return Divide(divisor, self._indices(fields["elements"], divisor.values.size), epsilon)

    def _linear(self, fields: dict[str, Any]) -> Linear:
        weight, bias = (self.tensors[fields[role]] if role in fields else None for role in ("weight", "bias"))
        pattern = None if fields["pattern"] is None else self._pattern(fields["pattern"], weight)
        if weight is None and pattern is None:
            raise InputError("it has neither a weight nor a pattern")
        transposed, elements = _typed(fields["transposed"], bool), None
        size = Linear(weight, None, pattern, transposed).shape[0]
        if bias is not None and fields["bias_elements"] is not None:
            elements = self._indices(fields["bias_elements"], bias.values.size, size)
        elif bias is not None and bias.values.size != size:
            raise InputError(f"its bias doesn't have {size} elements")
        return Linear(weight, bias, pattern, transposed, elements)

    def _window(self, entry: dict[str, Any]) -> Window:
        return Window(**{key: _integers(value) for key, value in _typed(entry["window"], dict).items()})

    def _pattern(self, entry: dict[str, Any], weight: Parameter | None) -> Pattern:
        if "window" in entry:
            window = self._window(entry)
            _units(max(window.matrix_shape))
            if weight is not None and weight.values.size != prod(window.weight_shape):
                raise InputError("its weight doesn't fit its kernel")
            return window.pattern(weight is not None)
        height, width = map(_units, entry["shape"])
        rows = self._indices(entry["rows"], height)
        columns = self._indices(entry["columns"], width, rows.size)
        if np.any(np.diff(np.sort(rows * width + columns)) == 0):
            raise InputError("a position of its pattern repeats")
        elements = None if weight is None else self._indices(entry["elements"], weight.values.size, rows.size)
        return Pattern((height, width), rows, columns, elements)
