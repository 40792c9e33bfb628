"""The layers that ONNX, PyTorch, scikit-learn and NNet have in common, in terms of the builder's steps."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from intsens.errors import InputError, UnsupportedError
from intsens.formats.models.builder import Builder
from intsens.formats.models.tensors import Constant, Tensor, Variable, computed, computed_product, transposed
from intsens.formats.models.windows import Window, ceiling_pads
from intsens.network import Hinge


def constant(x: Tensor, role: str) -> Constant:
    if isinstance(x, Variable):
        raise UnsupportedError(f"{role} must be constant, but depends on the input")
    return x


def compute(net: Builder, function: Callable[..., Any], *operands: Constant) -> Constant:
    net.spend(prod(np.broadcast_shapes(*(operand.shape for operand in operands))))
    return computed(net.label, function, *operands)


def add(net: Builder, a: Tensor, b: Tensor, trainable: bool | None = None) -> Tensor:
    if isinstance(a, Constant):
        return compute(net, operator.add, a, b) if isinstance(b, Constant) else add(net, b, a, trainable)
    b = _term(net, b)
    return net.shift(a, b, trainable) if isinstance(b, Constant) else net.sum(a, b)


def _term(net: Builder, x: Tensor) -> Tensor:
    """A term of a sum needs no enclosure, since the graph can compute it."""
    return net.variable(x) if isinstance(x, Constant) and x.stored.replay else x


def negate(net: Builder, x: Tensor) -> Tensor:
    if isinstance(x, Constant):
        net.spend(x.stored.values.size)
        return x.negated()
    return net.scale(x, Constant.of("-1", -1.0))


def subtract(net: Builder, a: Tensor, b: Tensor) -> Tensor:
    return add(net, a, negate(net, _term(net, b) if isinstance(a, Variable) else b), trainable=False)


def multiply(net: Builder, a: Tensor, b: Tensor) -> Tensor:
    if isinstance(a, Constant):
        return compute(net, operator.mul, a, b) if isinstance(b, Constant) else net.scale(b, a)
    if isinstance(b, Variable):
        raise UnsupportedError("a product of two variables isn't supported")
    return net.scale(a, b)


def divide(net: Builder, a: Tensor, b: Tensor) -> Tensor:
    divisor = constant(b, "a divisor")
    if isinstance(a, Variable):
        return net.divide(a, divisor)
    if divisor.stored.dtype.kind != "f":  # integers divide toward zero
        return compute(net, lambda p, q: (p - np.fmod(p, q)) // q, a, divisor)
    return compute(net, operator.truediv, a, divisor)


def matmul(net: Builder, a: Tensor, b: Tensor) -> Tensor:
    if isinstance(a, Constant) and isinstance(b, Constant):
        net.spend(prod(a.shape) * prod(b.shape) // max(a.shape[-1], 1))
        return computed_product(net.label, a, b)
    return net.matmul(a, b)


def dense(net: Builder, x: Tensor, weight: Constant, bias: Constant | None) -> Tensor:
    """x·Wᵀ + b, for a weight of shape (outputs, inputs)."""
    y = matmul(net, x, transposed(weight))
    return y if bias is None else add(net, y, bias, trainable=True)


def clip(net: Builder, x: Tensor, low: Constant | None, high: Constant | None) -> Tensor:
    """min(max(x, low), high). A missing or wholly infinite limit is no limit."""
    sides = (low, -np.inf, Hinge(0.0, 1.0), np.maximum), (high, np.inf, Hinge(1.0, 0.0), np.minimum)
    for limit, absent, hinge, function in sides:
        if limit is None or limit.is_all(absent):
            x = net.broadcast(x, np.broadcast_shapes(x.shape, limit.shape if limit else ()))
        elif isinstance(x, Constant):
            x = compute(net, function, x, limit)
        else:
            x = _clip_side(net, x, hinge, limit.array, absent)
    return x


def _clip_side(net: Builder, x: Variable, hinge: Hinge, limit: np.ndarray, absent: float) -> Tensor:
    free = limit == absent
    clipped = net.bend(x, lambda kink: replace(hinge, kink=kink), np.where(free, 0.0, limit))
    return net.move(lambda plain, bent: np.where(free, plain, bent), x, clipped)


def leaky_relu(net: Builder, x: Tensor, slope: Constant) -> Tensor:
    slopes = np.unique(slope.array)
    if slopes.size == 1:
        return net.activate(x, Hinge(float(slopes[0])))
    fixed = Constant(replace(slope.stored, trainable=False), slope.index)
    return net.sum(net.activate(x, Hinge()), net.scale(net.activate(x, Hinge(1.0, 0.0)), fixed))


def per_channel(net: Builder, tensor: Tensor, like: Tensor) -> Constant:
    """A constant lined up with axis 1 of `like`."""
    padding = (1,) * (len(like.shape) - 1 - len(tensor.shape))
    return net.reshape(constant(tensor, "a bias or a statistic"), tensor.shape + padding)


def batch_norm(
    net: Builder,
    x: Tensor,
    scale: Tensor | None,
    bias: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    epsilon: float,
) -> Tensor:
    """(x − mean) / √(variance + epsilon) · scale + bias."""
    y = net.divide(subtract(net, x, per_channel(net, mean, x)), per_channel(net, variance, x), epsilon)
    y = y if scale is None else net.scale(y, per_channel(net, scale, x), trainable=True)
    y = y if bias is None else net.shift(y, per_channel(net, bias, x), trainable=True)
    if y.shape != x.shape:
        raise InputError(f"the statistics don't fit an input of shape {x.shape}")
    return y


def convolve(net: Builder, x: Tensor, window: Window, weight: Constant, bias: Tensor | None) -> Tensor:
    y = net.slide(x, window, weight)
    if bias is not None and bias.shape != (window.channels,):
        raise InputError(f"the bias has shape {bias.shape} instead of ({window.channels},)")
    return y if bias is None else net.shift(y, per_channel(net, bias, y), trainable=True)


def average_pool(net: Builder, x: Tensor, window: Window, ceiling: bool, count_padding: bool) -> Tensor:
    none = (0,) * len(window.kernel)
    counted = (window.before, window.after) if count_padding else (none, none)
    if ceiling:
        spans = tuple(d * (k - 1) + 1 for k, d in zip(window.kernel, window.dilations, strict=True))
        after = ceiling_pads(window.input[2:], spans, window.strides, window.before, window.after)
        window = replace(window, after=after)
    sums = net.slide(x, window, None)
    counts = window.counts(*counted).astype(np.float64)
    divisor = counts.max() if np.ptp(counts) == 0 else counts
    return net.divide(sums, Constant.of(f"{net.label}.count", divisor))


def reduce_axes(net: Builder, x: Tensor, axes: Sequence[int], keep: bool, mean: bool) -> Tensor:
    """The sum or the mean over these axes."""
    axes = normalize_axis_tuple(tuple(axes), len(x.shape))
    terms = prod(x.shape[axis] for axis in axes)
    units = np.moveaxis(net.variable(x).units, axes, range(-len(axes), 0))
    y: Tensor = net.contract(units.reshape(*units.shape[: units.ndim - len(axes)], terms), None)
    y = net.divide(y, Constant.of(f"{net.label}.count", float(terms))) if mean else y
    return net.reshape(y, [1 if axis in axes else n for axis, n in enumerate(x.shape)]) if keep else y


def pad(net: Builder, x: Tensor, widths: Sequence[tuple[int, int]], mode: str, fill: Tensor) -> Tensor:
    """NumPy's pad, in which a negative width crops."""
    kept = tuple(slice(max(-a, 0), max(n + min(b, 0), 0)) for n, (a, b) in zip(x.shape, widths, strict=True))
    added = [(max(a, 0), max(b, 0)) for a, b in widths]
    size = prod(n + a + b for n, (a, b) in zip(x.shape, added, strict=True))
    if mode == "constant":
        return net.move(lambda i, f: np.pad(i[kept], added, constant_values=f.item()), x, fill, size=size)
    if mode not in ("reflect", "edge", "wrap"):
        raise UnsupportedError(f"the padding mode {mode!r} isn't supported")
    return net.move(lambda i: np.pad(i[kept], added, mode), x, size=size)  # type: ignore[call-overload]
