"""The PyTorch functions that intsens records. Each handler has the signature of its function."""

from collections import Counter
from collections.abc import Callable, Mapping
from math import prod
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from intsens.errors import UnsupportedError
from intsens.formats.files import reading
from intsens.formats.models import layers
from intsens.formats.models.builder import Builder
from intsens.formats.models.tensors import Constant, Tensor, Variable
from intsens.formats.models.windows import Window
from intsens.network import Hinge, Sigmoid, Tanh

# Functions that only copy elements. They run on tensors of indices instead.
_MOVES = {
    *(
        "view",
        "reshape",
        "flatten",
        "unflatten",
        "ravel",
        "squeeze",
        "unsqueeze",
        "expand",
        "repeat",
        "getitem",
    ),
    *("t", "T", "mT", "transpose", "permute", "movedim", "swapaxes", "flip", "roll", "narrow", "select"),
    *("cat", "concat", "concatenate", "stack", "hstack", "split", "chunk", "unbind", "index_select"),
}
_COPIES = {"clone", "contiguous", "detach", "requires_grad", "to", "cpu", "float", "double", "type_as"}
_SHAPE_ONLY = {
    *(
        "shape",
        "size",
        "dim",
        "ndim",
        "numel",
        "len",
        "dtype",
        "device",
        "is_floating_point",
        "is_contiguous",
    ),
    *("zeros_like", "ones_like", "full_like", "new_zeros", "new_ones", "new_full"),
}


def tensors_in(value: Any) -> list[Any]:
    """The tensors in nested tuples, lists and dicts, in order."""
    if isinstance(value, tuple | list | Mapping):
        items = value.values() if isinstance(value, Mapping) else value
        return [tensor for item in items for tensor in tensors_in(item)]
    return [value] if isinstance(value, torch.Tensor) else []


def _stored(name: str, tensor: Any, trainable: bool | None) -> Constant:
    return Constant.of(name, tensor.detach().cpu().double().numpy().copy(), trainable)


class Recorder(TorchFunctionMode):
    """Repeats on a builder every torch function that is applied to the input or to what came from it."""

    def __init__(self, net: Builder, module: Any, x: Any) -> None:
        super().__init__()
        self.net, self.calls = net, Counter[str]()
        self.known: dict[int, tuple[Any, int, Tensor]] = {}  # holds each tensor, so that its id stays its own
        self._note(x, net.inputs[0])
        for tensors, trainable in ((module.named_buffers(), False), (module.named_parameters(), True)):
            for name, tensor in tensors:
                self._note(tensor, _stored(name, tensor, trainable))

    def _note(self, tensor: Any, meaning: Tensor) -> None:
        if tuple(tensor.shape) != meaning.shape:
            raise UnsupportedError("this use of it isn't supported")
        self.known[id(tensor)] = tensor, tensor._version, meaning

    def _varies(self, tensor: Any) -> bool:
        return id(tensor) in self.known and isinstance(self.known[id(tensor)][2], Variable)

    def tensor(self, value: Any) -> Any:
        """What an argument stands for: a tensor's Variable or Constant, and anything else itself."""
        if not isinstance(value, torch.Tensor):
            return value
        if id(value) not in self.known or self.known[id(value)][1] != value._version:
            if self._varies(value):
                raise UnsupportedError("a tensor is used after it was changed in place through another view")
            self._note(value, _stored(f"{self.net.label}.constant", value, None))
        return self.known[id(value)][2]

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name = (func.__self__ if func.__name__ == "__get__" else func).__name__.strip("_")
        operands = tensors_in([args, kwargs])
        varies = any(map(self._varies, operands))
        moves_weight = name in _MOVES and bool(operands) and id(operands[0]) in self.known
        if name in _SHAPE_ONLY or not (varies or moves_weight):
            return func(*args, **kwargs)
        self.calls[name] += 1
        self.net.label = f"{name}{self.calls[name]}"
        with reading(f"torch function {name!r}"):
            meanings = self._record(name, func, args, kwargs)  # first, since the call may work in place
            result = func(*args, **kwargs)
            for tensor, meaning in zip(tensors_in(result), meanings, strict=False):
                if varies and (
                    not tensor.is_floating_point() or _rounds(tensor, filter(self._varies, operands))
                ):
                    raise UnsupportedError(
                        f"a cast of a variable to {tensor.dtype} rounds, which isn't supported"
                    )
                self._note(tensor, meaning)
        return result

    def _record(self, name: str, func: Any, args: Any, kwargs: Any) -> list[Tensor]:
        if name in _COPIES:
            return [self.tensor(args[0])]
        if name in _MOVES:
            return self._move(func, args, kwargs)
        if name not in _HANDLERS:
            raise UnsupportedError("this function isn't supported")
        settings = {key: self.tensor(value) for key, value in kwargs.items() if key != "inplace"}
        return [_HANDLERS[name](self.net, *map(self.tensor, args), **settings)]

    def _move(self, func: Any, args: Any, kwargs: Any) -> list[Tensor]:
        if any(map(self._varies, tensors_in([args[1:], kwargs]))):
            raise UnsupportedError("only its first argument may depend on the input")
        sources = [self.tensor(tensor) for tensor in tensors_in(args[0])]

        def moved(part: int, *indices: np.ndarray) -> np.ndarray:
            given = [torch.from_numpy(np.array(index, order="C")) for index in indices]
            first = given[0] if isinstance(args[0], torch.Tensor) else given
            return tensors_in(func(first, *args[1:], **kwargs))[part].numpy()

        parts = enumerate(tensors_in(func(*args, **kwargs)))
        return [
            self.net.move(lambda *i, at=at: moved(at, *i), *sources, size=part.numel()) for at, part in parts
        ]


def _rounds(result: Any, operands: Any) -> bool:
    return any(torch.promote_types(operand.dtype, result.dtype) != result.dtype for operand in operands)


def _number(net: Builder, value: Any) -> Any:
    """A Python number as a constant."""
    if value is None or isinstance(value, Tensor):
        return value
    return Constant.of(f"{net.label}.constant", float(value), trainable=False)


def _binary(
    function: Callable[[Builder, Tensor, Tensor], Tensor], swap: bool = False
) -> Callable[..., Tensor]:
    def record(net: Builder, a: Any, other: Any, alpha: float = 1) -> Tensor:
        a, b = (_number(net, other), a) if swap else (_number(net, a), _number(net, other))
        return function(net, a, b if alpha == 1 else layers.multiply(net, b, _number(net, alpha)))

    return record


def _each(value: Any, rank: int) -> tuple[int, ...]:
    return tuple(np.broadcast_to(value, rank).tolist())


def _conv(
    net: Builder,
    x: Tensor,
    weight: Tensor,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Tensor:
    kernel = weight.shape[2:]
    strides, dilations = _each(stride, len(kernel)), _each(dilation, len(kernel))
    if padding == "same":
        totals = [d * (k - 1) for k, d in zip(kernel, dilations, strict=True)]
        before, after = tuple(total // 2 for total in totals), tuple(total - total // 2 for total in totals)
    else:
        before = after = _each(0 if padding == "valid" else padding, len(kernel))
    window = Window(x.shape, weight.shape[0], groups, kernel, strides, dilations, before, after)
    return layers.convolve(net, x, window, layers.constant(weight, "the kernel"), bias)


def _average_pool(rank: int) -> Callable[..., Tensor]:
    def record(
        net: Builder,
        x: Tensor,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: Any = None,
    ) -> Tensor:
        if divisor_override is not None:
            raise UnsupportedError("divisor_override isn't supported")
        kernel, strides, dilations, pads = (
            _each(v, rank) for v in (kernel_size, stride or kernel_size, 1, padding)
        )
        planes = net.reshape(x, (1, -1, *x.shape[-rank:]))
        window = Window(
            planes.shape, planes.shape[1], planes.shape[1], kernel, strides, dilations, pads, pads
        )
        y = layers.average_pool(net, planes, window, ceil_mode, count_include_pad)
        return net.reshape(y, x.shape[:-rank] + y.shape[2:])

    return record


def _adaptive_pool(rank: int) -> Callable[..., Tensor]:
    def record(net: Builder, x: Tensor, output_size: Any) -> Tensor:
        kernel, rest = np.divmod(x.shape[-rank:], output_size)
        if rest.any():
            raise UnsupportedError("the output size must divide the input size")
        return _average_pool(rank)(net, x, kernel.tolist())

    return record


def _batch_norm(
    net: Builder,
    x: Tensor,
    running_mean: Any,
    running_var: Any,
    weight: Any = None,
    bias: Any = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    if training:
        raise UnsupportedError("it uses the statistics of the batch, not stored ones")
    return layers.batch_norm(net, x, weight, bias, running_mean, running_var, eps)


def _dropout(net: Builder, x: Tensor, p: float = 0.5, training: bool = True) -> Tensor:
    if training and p:
        raise UnsupportedError("it is random even in evaluation mode")
    return x


def _pad(net: Builder, x: Tensor, pad: Any, mode: str = "constant", value: Any = None) -> Tensor:
    widths = [(0, 0)] * (len(x.shape) - len(pad) // 2) + list(zip(pad[::2], pad[1::2], strict=True))[::-1]
    return layers.pad(
        net, x, widths, {"replicate": "edge", "circular": "wrap"}.get(mode, mode), _number(net, value or 0)
    )


def _reduce(mean: bool) -> Callable[..., Tensor]:
    def record(net: Builder, x: Tensor, dim: Any = None, keepdim: bool = False) -> Tensor:
        axes = [] if dim is None else np.ravel(dim).tolist()
        return layers.reduce_axes(net, x, axes or range(len(x.shape)), keepdim, mean)

    return record


def _clamp(net: Builder, x: Tensor, min: Any = None, max: Any = None) -> Tensor:
    low, high = (
        limit and layers.constant(limit, "a limit") for limit in (_number(net, min), _number(net, max))
    )
    return layers.clip(net, x, low, high)


def _linear(net: Builder, x: Tensor, weight: Tensor, bias: Any = None) -> Tensor:
    return layers.dense(net, x, layers.constant(weight, "the weight"), bias)


def _prelu(net: Builder, x: Tensor, weight: Tensor) -> Tensor:
    slope = layers.per_channel(net, weight, x) if prod(weight.shape) > 1 else weight
    return layers.leaky_relu(net, x, layers.constant(slope, "the slope"))


_HANDLERS: dict[str, Callable[..., Tensor]] = {
    **dict.fromkeys(("add", "iadd", "radd"), _binary(layers.add)),
    **dict.fromkeys(("sub", "isub"), _binary(layers.subtract)),
    **dict.fromkeys(("mul", "imul", "rmul"), _binary(layers.multiply)),
    **dict.fromkeys(("div", "idiv", "truediv", "itruediv"), _binary(layers.divide)),
    **dict.fromkeys(("matmul", "mm"), _binary(layers.matmul)),
    **dict.fromkeys(("clamp", "clip"), _clamp),
    **dict.fromkeys(("conv1d", "conv2d", "conv3d"), _conv),
    **dict.fromkeys(("dropout", "dropout1d", "dropout2d", "dropout3d", "alpha_dropout"), _dropout),
    **{f"avg_pool{rank}d": _average_pool(rank) for rank in (1, 2, 3)},
    **{f"adaptive_avg_pool{rank}d": _adaptive_pool(rank) for rank in (1, 2, 3)},
    "rsub": _binary(layers.subtract, swap=True),
    "neg": layers.negate,
    "linear": _linear,
    "batch_norm": _batch_norm,
    "pad": _pad,
    "sum": _reduce(mean=False),
    "mean": _reduce(mean=True),
    "relu": lambda net, x: net.activate(x, Hinge()),
    "sigmoid": lambda net, x: net.activate(x, Sigmoid()),
    "tanh": lambda net, x: net.activate(x, Tanh()),
    "abs": lambda net, x: net.activate(x, Hinge(-1.0, 1.0)),
    "leaky_relu": lambda net, x, negative_slope=0.01: net.activate(x, Hinge(float(negative_slope))),
    "prelu": _prelu,
    "relu6": lambda net, x: _clamp(net, x, 0, 6),
    "hardtanh": lambda net, x, min_val=-1, max_val=1: _clamp(net, x, min_val, max_val),
    "clamp_min": _clamp,
    "clamp_max": lambda net, x, max: _clamp(net, x, None, max),
}
