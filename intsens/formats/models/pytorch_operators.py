"""The PyTorch functions that intsens records. Each handler has the signature of its function."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from intsens.errors import UnsupportedError
from intsens.formats.models import layers
from intsens.formats.models.builder import Builder
from intsens.formats.models.tensors import Constant, Tensor
from intsens.formats.models.windows import Window
from intsens.network import Hinge, Sigmoid, Tanh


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
        kernel, strides = _each(kernel_size, rank), _each(stride or kernel_size, rank)
        dilations, pads = _each(1, rank), _each(padding, rank)
        planes = net.reshape(x, (1, -1, *x.shape[-rank:]))
        channels = planes.shape[1]
        window = Window(planes.shape, channels, channels, kernel, strides, dilations, pads, pads)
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
    numpy_mode = {"replicate": "edge", "circular": "wrap"}.get(mode, mode)
    return layers.pad(net, x, widths, numpy_mode, _number(net, value or 0))


def _reduce(mean: bool) -> Callable[..., Tensor]:
    def record(net: Builder, x: Tensor, dim: Any = None, keepdim: bool = False) -> Tensor:
        axes = [] if dim is None else np.ravel(dim).tolist()
        return layers.reduce_axes(net, x, axes or range(len(x.shape)), keepdim, mean)

    return record


def _clamp(net: Builder, x: Tensor, min: Any = None, max: Any = None) -> Tensor:
    limits = _number(net, min), _number(net, max)
    low, high = (limit and layers.constant(limit, "a limit") for limit in limits)
    return layers.clip(net, x, low, high)


def _linear(net: Builder, x: Tensor, weight: Tensor, bias: Any = None) -> Tensor:
    return layers.dense(net, x, layers.constant(weight, "the weight"), bias)


def _prelu(net: Builder, x: Tensor, weight: Tensor) -> Tensor:
    slope = layers.per_channel(net, weight, x) if prod(weight.shape) > 1 else weight
    return layers.leaky_relu(net, x, layers.constant(slope, "the slope"))


HANDLERS: dict[str, Callable[..., Tensor]] = {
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
