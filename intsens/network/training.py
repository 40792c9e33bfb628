"""Gradient descent (Tao et al., section 4). It runs in floats: no claim rests on how well it chooses."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from intsens.errors import InputError, UnsupportedError
from intsens.network.gradients import finite_floats, parameter_gradients
from intsens.network.graph import Network


def train(
    net: Network,
    x: Any,
    target: Any,
    *,
    steps: int = 1000,
    rate: float = 0.01,
    momentum: float = 0.0,
    batch_size: int | None = None,
    seed: int = 0,
) -> Network:
    """The network after `steps` updates θ → θ − rate·∂J/∂θ, formulas (3) and (4).

    J is the mean over all patterns, or over `batch_size` of them drawn from the seed; the paper's is 1.
    `momentum` adds that share of the update before.
    """
    x, target = _patterns(x, target, net.n_inputs, net.n_outputs)
    if net.is_uncertain:
        raise UnsupportedError("a network with interval weights can't be trained")
    if not (_whole(steps, least=0) and (batch_size is None or _whole(batch_size, least=1))):
        raise InputError("training needs whole numbers steps ≥ 0 and batch_size > 0")
    if not (rate > 0 and 0 <= momentum < 1):
        raise InputError("training needs rate > 0 and 0 ≤ momentum < 1")
    random = np.random.default_rng(seed)
    weights = {parameter.name: parameter.values for parameter in net.parameters}
    moves: dict[str, Any] = {}
    with np.errstate(all="ignore"):
        for step in range(1, steps + 1):
            batch = slice(None) if batch_size is None else random.integers(len(x), size=batch_size)
            values = net.sweep(x[batch])
            rows = (values[-1] - target[batch]) * (2 / len(values[0]))
            for name, gradient in parameter_gradients(net, values, rows).items():
                moves[name] = momentum * moves.get(name, 0.0) - rate * gradient
                weights[name] = weights[name] + moves[name]
            try:
                net = net.with_parameters(weights)
            except InputError:
                raise InputError(f"training diverged at step {step}; lower the rate") from None
    return net


def fit(
    x: Any,
    target: Any,
    hidden: Sequence[int],
    activation: str = "sigmoid",
    *,
    steps: int = 1000,
    rate: float = 0.03,
    momentum: float = 0.95,
    batch_size: int | None = None,
    seed: int = 0,
) -> Network:
    """A dense network with these hidden layers, trained from seeded weights on x (patterns, n_inputs).

    It trains on standardised data, so that one rate suits any units, and then folds that scaling in.
    """
    x, target = _patterns(x, target)
    if np.ndim(hidden) != 1 or not all(_whole(size, least=1) for size in hidden):
        raise InputError(f"hidden must list the units of each layer, as [5] or [8, 8] does, not {hidden!r}")
    (x_mean, x_scale), (y_mean, y_scale) = _mean_and_scale(x), _mean_and_scale(target)
    sizes = [x.shape[1], *hidden, target.shape[1]]
    random = np.random.default_rng(seed)
    weights = [random.normal(0, before**-0.5, (after, before)) for before, after in pairwise(sizes)]
    biases = [np.zeros(size) for size in sizes[1:]]
    x, target = (x - x_mean) / x_scale, (target - y_mean) / y_scale
    # Each first unit bends at one of the patterns, so none starts out dead or saturated.
    biases[0] = -(weights[0] * random.choice(x, sizes[1])).sum(axis=1)
    start = Network.dense(weights, biases, activation)
    net = train(start, x, target, steps=steps, rate=rate, momentum=momentum, batch_size=batch_size, seed=seed)
    weights, biases = ([parameter.values for parameter in net.parameters[first::2]] for first in (0, 1))
    weights[0] = weights[0] / x_scale
    biases[0] = biases[0] - weights[0] @ x_mean
    weights[-1], biases[-1] = weights[-1] * y_scale[:, None], biases[-1] * y_scale + y_mean
    return Network.dense(weights, biases, activation)


def _whole(number: Any, *, least: int) -> bool:
    return isinstance(number, int | np.integer) and bool(number >= least)


def _mean_and_scale(data: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each column. A constant one has the scale 1."""
    return data.mean(axis=0), np.where(np.ptp(data, axis=0) > 0, data.std(axis=0), 1.0)


def _patterns(x: Any, target: Any, *widths: int) -> tuple[np.ndarray, np.ndarray]:
    """Both as matrices with a row for each pattern, and of the given widths. A vector is one column."""
    x, target = (data[:, None] if data.ndim == 1 else data for data in map(finite_floats, (x, target)))
    if not (x.ndim == target.ndim == 2 and len(x) == len(target) and x.size and target.size):
        raise InputError(f"inputs and targets need a row for each pattern; got {x.shape} and {target.shape}")
    if widths and widths != (x.shape[1], target.shape[1]):
        raise InputError(
            f"the network has {widths[0]} inputs and {widths[1]} outputs, "
            f"but the data have {x.shape[1]} and {target.shape[1]}"
        )
    return x, target
