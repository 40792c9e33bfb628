"""The ONNX operators that intsens reads, with the attributes and defaults of every opset from 6 on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, reduce
from math import prod
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from onnx import TensorProto, helper

from intsens.arithmetic import Interval
from intsens.errors import InputError, UnsupportedError
from intsens.formats.limits import MAX_NODES, check_limit
from intsens.formats.models import layers
from intsens.formats.models.builder import Builder
from intsens.formats.models.layers import compute, constant
from intsens.formats.models.tensors import Constant, Stored, Tensor, Variable, enclosed, transposed
from intsens.formats.models.windows import Window
from intsens.network import Hinge, Sigmoid, Tanh


@dataclass(frozen=True)
class Call:
    """One node, with its operands read."""

    net: Builder
    opset: int
    inputs: list[Any]  # tensors; None for one that is left out
    attributes: Mapping[str, Any]
    n_outputs: int

    @property
    def x(self) -> Any:
        return self.inputs[0]

    def get(self, attribute: str, default: Any = None) -> Any:
        return self.attributes.get(attribute, default)

    def optional(self, position: int) -> Any:
        return self.inputs[position] if position < len(self.inputs) else None

    def setting(self, name: str, position: int) -> Constant | None:
        """A constant that older opsets give as an attribute, and newer ones as an input."""
        if name in self.attributes:
            return Constant.of(name, self.attributes[name])
        return self.optional(position) and constant(self.inputs[position], repr(name))

    def integers(self, name: str, position: int, default: Any = None) -> Any:
        given = self.setting(name, position)
        check_limit(prod(given.shape) if given else 0, MAX_NODES, f"numbers in {name!r}")
        return default if given is None else [int(number) for number in given.array.ravel()]

    def factor(self, attribute: str, default: float) -> Constant:
        return Constant.of(f"{self.net.label}.{attribute}", np.float32(self.get(attribute, default)))


def _binary(function: Callable[[Builder, Tensor, Tensor], Tensor]) -> Callable[[Call], Tensor]:
    def read(call: Call) -> Tensor:
        a, b = call.inputs
        if call.get("broadcast") and "axis" in call.attributes and prod(b.shape) > 1:  # opset 6
            axis = normalize_axis_index(call.get("axis"), len(a.shape))
            b = call.net.reshape(b, b.shape + (1,) * (len(a.shape) - axis - len(b.shape)))
        return function(call.net, a, b)

    return read


def _gemm(call: Call) -> Tensor:
    net, (a, b), c = call.net, call.inputs[:2], call.optional(2)
    if len(a.shape) > 2:  # MATLAB leaves out the Flatten, as early opsets allowed
        a = net.reshape(a, (a.shape[0], -1))
    if len(a.shape) != 2 or len(b.shape) != 2:
        raise InputError(f"the operands must be matrices, but have shapes {a.shape} and {b.shape}")
    a, b = (transposed(m) if call.get(flag) else m for m, flag in ((a, "transA"), (b, "transB")))
    y = layers.matmul(net, a, b)
    if call.get("alpha", 1) != 1:
        y = layers.multiply(net, y, call.factor("alpha", 1))
    if c is None or call.get("beta", 1) == 0:
        return y
    if np.broadcast_shapes(y.shape, c.shape) != y.shape:
        raise InputError(f"the bias of shape {c.shape} doesn't fit the product of shape {y.shape}")
    if call.get("beta", 1) != 1:
        c = c if isinstance(y, Constant) else net.variable(c, trainable=True)
        c = layers.multiply(net, c, call.factor("beta", 1))
    return layers.add(net, y, c, trainable=True)


def _window(call: Call, kernel: tuple[int, ...], channels: int, groups: int) -> Window:
    rank = len(kernel)
    strides, dilations = (tuple(call.get(name, [1] * rank)) for name in ("strides", "dilations"))
    mode = call.get("auto_pad", "NOTSET")
    pads = call.get("pads", [0] * 2 * rank)
    if mode in ("SAME_UPPER", "SAME_LOWER"):
        axes = zip(call.x.shape[2:], kernel, strides, dilations, strict=True)
        totals = [max((n - 1) // s * s + d * (k - 1) + 1 - n, 0) for n, k, s, d in axes]
        less, more = [total // 2 for total in totals], [total - total // 2 for total in totals]
        pads = less + more if mode == "SAME_UPPER" else more + less
    elif mode == "VALID":
        pads = [0] * 2 * rank
    elif mode not in ("NOTSET", ""):
        raise InputError(f"auto_pad is {mode!r}")
    before, after = tuple(pads[:rank]), tuple(pads[rank:])
    return Window(call.x.shape, channels, groups, kernel, strides, dilations, before, after)


def _conv(call: Call) -> Tensor:
    weight = constant(call.inputs[1], "the kernel")
    kernel = tuple(call.get("kernel_shape", weight.shape[2:]))
    window = _window(call, kernel, weight.shape[0], call.get("group", 1))
    return layers.convolve(call.net, call.x, window, weight, call.optional(2))


def _average_pool(call: Call) -> Tensor:
    window = _window(call, tuple(call.get("kernel_shape")), call.x.shape[1], call.x.shape[1])
    ceiling, count_padding = call.get("ceil_mode", 0), call.get("count_include_pad", 0)
    return layers.average_pool(call.net, call.x, window, ceiling, count_padding)


def _reduce(call: Call, mean: bool) -> Tensor:
    axes = call.integers("axes", 1)
    if not axes and call.get("noop_with_empty_axes"):
        return call.x
    axes = axes or range(len(call.x.shape))
    return layers.reduce_axes(call.net, call.x, axes, call.get("keepdims", 1), mean)


def _batch_norm(call: Call) -> Tensor:
    if call.get("training_mode") or call.n_outputs > 1:
        raise UnsupportedError("it is in training mode; export the model for inference")
    x, scale, bias, mean, variance = call.inputs
    epsilon = float(call.factor("epsilon", 1e-5).array)
    return layers.batch_norm(call.net, x, scale, bias, mean, variance, epsilon)


def _dropout(call: Call) -> Tensor:
    training, ratio = call.setting("training_mode", 2), call.setting("ratio", 1)
    if training and training.array.any() and not (ratio and ratio.is_all(0)):
        raise UnsupportedError("it is in training mode; export the model for inference")
    return call.x


def _extreme(call: Call, upper: bool) -> Tensor:
    x, *limits = sorted(call.inputs, key=lambda tensor: isinstance(tensor, Constant))
    for tensor in limits:
        limit = constant(tensor, "every operand but one")
        x = layers.clip(call.net, x, *((None, limit) if upper else (limit, None)))
    return x


def _hard_sigmoid(call: Call) -> Tensor:
    y = call.net.shift(call.net.scale(call.x, call.factor("alpha", 0.2)), call.factor("beta", 0.5))
    return layers.clip(call.net, y, Constant.of("0", 0.0), Constant.of("1", 1.0))


def _scaler(call: Call) -> Tensor:
    centred = layers.subtract(call.net, call.x, call.factor("offset", 0))
    return layers.multiply(call.net, centred, call.factor("scale", 1))


def _cast(call: Call) -> Tensor:
    """The reader has already refused a Cast that would round a variable."""
    x, to = call.x, call.get("to")
    if isinstance(x, Variable):
        return x
    dtype = helper.tensor_dtype_to_np_dtype(to)
    if dtype.kind not in "fiub" or (dtype.kind == "f" and to not in WIDER[TensorProto.FLOAT16]):
        raise unsupported_type(to)
    if dtype == x.stored.dtype:
        return x
    if isinstance(x.stored.values, Interval) and dtype.kind == "f":
        return enclosed(x.name, x.values, dtype)
    return Constant.of(x.name, x.array.astype(dtype), x.stored.trainable)


def unsupported_type(kind: int) -> UnsupportedError:
    return UnsupportedError(f"the type {TensorProto.DataType.Name(kind)} isn't supported")


# The types that hold every value of a float type.
WIDER: dict[int, set[int]] = {
    TensorProto.DOUBLE: {TensorProto.DOUBLE},
    TensorProto.FLOAT: {TensorProto.FLOAT, TensorProto.DOUBLE},
    TensorProto.FLOAT16: {TensorProto.FLOAT16, TensorProto.FLOAT, TensorProto.DOUBLE},
    TensorProto.BFLOAT16: {TensorProto.BFLOAT16, TensorProto.FLOAT, TensorProto.DOUBLE},
}


def _reshape(call: Call) -> Tensor:
    shape = call.integers("shape", 1)
    if min(shape, default=0) < -1:
        raise InputError(f"the shape {shape} has a size below -1")
    copied = [
        call.x.shape[axis] if n == 0 and not call.get("allowzero") else n for axis, n in enumerate(shape)
    ]
    return call.net.reshape(call.x, copied)


def _flatten(call: Call) -> Tensor:
    axis, shape = call.get("axis", 1), call.x.shape
    if abs(axis) > len(shape):
        raise InputError(f"axis {axis} is outside a tensor of shape {shape}")
    return call.net.reshape(call.x, (prod(shape[:axis]), prod(shape[axis:])))


def _slice(call: Call) -> Tensor:
    starts, ends = call.integers("starts", 1), call.integers("ends", 2)
    axes = normalize_axis_tuple(call.integers("axes", 3, range(len(starts))), len(call.x.shape))
    index = [slice(None)] * len(call.x.shape)
    steps = call.integers("steps", 4, [1] * len(starts))
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        # A start clamps to 0 in both directions.
        index[axis] = slice(max(start, -call.x.shape[axis]), end, step)
    return call.net.move(lambda x: x[tuple(index)], call.x)


def _split(call: Call) -> list[Tensor]:
    axis = call.get("axis", 0)
    length, count = call.x.shape[axis], call.n_outputs
    share = -(-length // count)
    sizes = call.integers("split", 1, [share] * (count - 1) + [length - share * (count - 1)])
    if len(sizes) != count or sum(sizes) != length or min(sizes) < 0:
        raise InputError(f"{length} elements don't split into {count} parts of sizes {sizes}")
    x, cuts = call.x, np.cumsum(sizes)[:-1]
    if isinstance(x, Variable):
        return [Variable(part) for part in np.split(x.units, cuts, axis)]
    return [Constant(x.stored, part) for part in np.split(x.elements, cuts, axis)]


def _gather(call: Call) -> Tensor:
    index, axis = constant(call.inputs[1], "the indices").array, call.get("axis", 0)
    size = prod(call.x.shape) // call.x.shape[axis] * index.size
    return call.net.move(lambda x: np.take(x, index, axis), call.x, size=size)


def _tile(call: Call) -> Tensor:
    repeats = call.integers("repeats", 1)
    size = prod(max(n, 1) * max(times, 1) for n, times in zip(call.x.shape, repeats, strict=True))
    return call.net.move(lambda x: np.tile(x, repeats), call.x, size=size)


def _pad(call: Call) -> Tensor:
    rank, pads = len(call.x.shape), call.integers("pads", 1)
    axes = normalize_axis_tuple(call.integers("axes", 3, range(rank)), rank)
    widths = dict(zip(axes, zip(pads[: len(axes)], pads[len(axes) :], strict=True), strict=True))
    fill = call.setting("value", 2) or Constant.of("value", np.int8(0))
    mode = call.get("mode", "constant")
    return layers.pad(call.net, call.x, [widths.get(axis, (0, 0)) for axis in range(rank)], mode, fill)


def _where(call: Call) -> Tensor:
    condition = constant(call.x, "the condition").array
    size = prod(np.broadcast_shapes(*(tensor.shape for tensor in call.inputs)))
    return call.net.move(lambda a, b: np.where(condition, a, b), *call.inputs[1:], size=size)


def _constant(call: Call) -> Tensor:
    ((kind, value),) = call.attributes.items()
    if kind == "value":
        return value
    if not kind.startswith(("value_float", "value_int")):
        raise UnsupportedError(f"a constant given as {kind} isn't supported")
    return Constant.of(call.net.label, np.array(value, np.float32 if "float" in kind else np.int64))


def _constant_of_shape(call: Call) -> Tensor:
    shape, fill = call.integers("shape", 0), call.get("value") or Constant.of("", np.float32(0))
    call.net.spend(prod(abs(n) for n in shape))
    return Constant.of(call.net.label, np.full(shape, fill.array.reshape(())))


def _range(call: Call) -> Tensor:
    start, limit, delta = (constant(tensor, "a range").array.item() for tensor in call.inputs)
    call.net.spend(len(range(start, limit, delta)))
    return Constant.of(call.net.label, np.arange(start, limit, delta))


def _equal(call: Call) -> Tensor:
    a, b = (constant(tensor, "an operand") for tensor in call.inputs)
    call.net.spend(prod(np.broadcast_shapes(a.shape, b.shape)))
    return Constant.of(call.net.label, a.array == b.array)


def _axes(call: Call) -> Any:
    axes = call.integers("axes", 1)
    return None if axes is None else tuple(axes)


def _reduce_product(call: Call) -> Tensor:
    sizes: Any = constant(call.x, "the operand").array
    if sizes.dtype.kind not in "iu" or call.get("noop_with_empty_axes"):
        raise UnsupportedError("only a product of integers, such as a shape, is supported")
    product = sizes.prod(_axes(call) or None, keepdims=bool(call.get("keepdims", 1)))
    return Constant.of(call.net.label, product)


def _of_constant(function: Callable[[Any], Any]) -> Callable[[Call], Tensor]:
    return lambda c: compute(c.net, function, constant(c.x, "the operand"))


def _slope(call: Call) -> Constant:
    slope = constant(call.inputs[1], "the slope")
    return layers.per_channel(call.net, slope, call.x) if call.opset < 7 else slope


def _abs(call: Call) -> Tensor:
    x = call.x
    return compute(call.net, abs, x) if isinstance(x, Constant) else call.net.activate(x, Hinge(-1.0, 1.0))


OPERATORS: dict[str, Callable[[Call], Tensor | list[Tensor]]] = {
    # Linear
    "Add": _binary(layers.add),
    "Sub": _binary(layers.subtract),
    "Mul": _binary(layers.multiply),
    "Div": _binary(layers.divide),
    "Neg": lambda c: layers.negate(c.net, c.x),
    "Sum": lambda c: reduce(lambda a, b: layers.add(c.net, a, b), c.inputs),
    "MatMul": lambda c: layers.matmul(c.net, *c.inputs),
    "Gemm": _gemm,
    "Conv": _conv,
    "AveragePool": _average_pool,
    "GlobalAveragePool": lambda c: layers.reduce_axes(c.net, c.x, range(2, len(c.x.shape)), True, True),
    "ReduceSum": lambda c: _reduce(c, mean=False),
    "ReduceMean": lambda c: _reduce(c, mean=True),
    "BatchNormalization": _batch_norm,
    "ai.onnx.ml.Scaler": _scaler,
    # Activations
    "Relu": lambda c: layers.clip(c.net, c.x, Constant.of("0", 0.0), None),
    "LeakyRelu": lambda c: layers.leaky_relu(c.net, c.x, c.factor("alpha", 0.01)),
    "PRelu": lambda c: layers.leaky_relu(c.net, c.x, _slope(c)),
    "Sigmoid": lambda c: c.net.activate(c.x, Sigmoid()),
    "Tanh": lambda c: c.net.activate(c.x, Tanh()),
    "Abs": _abs,
    "Clip": lambda c: layers.clip(c.net, c.x, c.setting("min", 1), c.setting("max", 2)),
    "Max": lambda c: _extreme(c, upper=False),
    "Min": lambda c: _extreme(c, upper=True),
    "HardSigmoid": _hard_sigmoid,
    # Moving elements
    "Identity": lambda c: c.x,
    "Dropout": _dropout,
    "Cast": _cast,
    "Reshape": _reshape,
    "Flatten": _flatten,
    "Squeeze": lambda c: c.net.move(lambda x: np.squeeze(x, _axes(c) or None), c.x),
    "Unsqueeze": lambda c: c.net.move(lambda x: np.expand_dims(x, _axes(c)), c.x),
    "Transpose": lambda c: c.net.move(lambda x: np.transpose(x, c.get("perm")), c.x),
    "Concat": lambda c: c.net.concatenate(c.inputs, c.attributes["axis"]),
    "Slice": _slice,
    "Split": _split,
    "Gather": _gather,
    "Expand": lambda c: c.net.broadcast(c.x, np.broadcast_shapes(c.x.shape, c.integers("shape", 1))),
    "Tile": _tile,
    "Pad": _pad,
    "Where": _where,
    # Constants and shapes
    "Constant": _constant,
    "ConstantOfShape": _constant_of_shape,
    "Shape": lambda c: Constant.of(c.net.label, np.array(c.x.shape[c.get("start") : c.get("end")], np.int64)),
    "Size": lambda c: Constant.of(c.net.label, np.int64(prod(c.x.shape))),
    "Range": _range,
    "Equal": _equal,
    "ReduceProd": _reduce_product,
    "Sqrt": _of_constant(np.sqrt),
    "Reciprocal": _of_constant(lambda x: 1.0 / x),
}


_REPLAYABLE = {"Add", "Sub", "Mul", "Div", "Neg", "Sum", "MatMul", "Gemm", "Relu", "Abs", "Clip", "Concat"}


def evaluate(operator: str, call: Call) -> Tensor | list[Tensor]:
    """A node's results. An enclosed constant remembers how the graph could compute it."""
    if operator not in ("MatMul", "Gemm", "Conv", "Identity"):  # weights have a limit of their own
        call.net.spend(sum(prod(tensor.shape) for tensor in call.inputs if isinstance(tensor, Constant)))
    result = OPERATORS[operator](call)
    if not (operator in _REPLAYABLE and isinstance(result, Constant) and isinstance(result.values, Interval)):
        return result

    @cache
    def replay() -> Any:
        return OPERATORS[operator](replace(call, inputs=[call.net.variable(call.x), *call.inputs[1:]]))

    return Constant(Stored(call.net.label, result.values, result.stored.dtype, replay=replay))
