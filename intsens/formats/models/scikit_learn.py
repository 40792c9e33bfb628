"""Converts scikit-learn's multilayer perceptrons, with the scalers around them."""

from typing import Any

from intsens.errors import InputError, UnsupportedError
from intsens.formats.models import layers
from intsens.formats.models.builder import Builder
from intsens.formats.models.tensors import Constant, Tensor
from intsens.network import Hinge, Network, Sigmoid, Tanh

_ACTIVATIONS = {"identity": None, "logistic": Sigmoid(), "tanh": Tanh(), "relu": Hinge()}
_PERCEPTRONS = "MLPRegressor", "MLPClassifier"


def from_sklearn(model: Any, *, logits: bool = False) -> Network:
    """A fitted MLP, or a Pipeline of scalers and an MLP, or a TransformedTargetRegressor around either.

    A classifier gives its probabilities or, with `logits`, the scores before its last activation.
    """
    if not hasattr(model, "fit"):
        raise InputError(f"expected a scikit-learn model, not a {type(model).__name__}")
    steps = _steps(model)
    if sum(_kind(step) in _PERCEPTRONS for step in steps) != 1:
        raise UnsupportedError(f"{type(model).__name__} has no MLPRegressor or MLPClassifier")
    net = Builder((steps[0].n_features_in_,))
    x: Tensor = net.inputs[0]
    for step in steps:
        net.label = type(step).__name__
        if _kind(step) in _PERCEPTRONS:
            x = _perceptron(net, x, step, logits)
        elif _kind(step) == "TransformedTargetRegressor":
            x = _scaler(net, x, step.transformer_, inverse=True)
        else:
            x = _scaler(net, x, step, inverse=False)
    return net.finish(x)


def _kind(step: Any) -> str:
    """The name of scikit-learn's own class. A subclass might compute something else."""
    return type(step).__name__ if type(step).__module__.startswith("sklearn.") else ""


def _steps(model: Any) -> list[Any]:
    """The estimators in the order in which they act."""
    if model is None or model == "passthrough":
        return []
    if _kind(model) == "Pipeline":
        return [inner for _, step in model.steps for inner in _steps(step)]
    if not hasattr(model, "coefs_" if _kind(model) in _PERCEPTRONS else "n_features_in_"):
        raise InputError(f"{type(model).__name__} isn't fitted")
    return [*_steps(model.regressor_), model] if _kind(model) == "TransformedTargetRegressor" else [model]


def _perceptron(net: Builder, x: Tensor, model: Any, logits: bool) -> Tensor:
    last = "identity" if logits else model.out_activation_
    if last not in _ACTIVATIONS:
        raise UnsupportedError(
            f"the output activation {last} isn't supported; logits=True gives what it is applied to"
        )
    names = [model.activation] * (len(model.coefs_) - 1) + [last]
    for layer, (weight, bias, name) in enumerate(zip(model.coefs_, model.intercepts_, names, strict=True)):
        net.label = f"layer{layer + 1}"
        x = net.matmul(x, Constant.of(f"coefs_{layer}", weight))
        x = net.shift(x, Constant.of(f"intercepts_{layer}", bias), trainable=True)
        if (activation := _ACTIVATIONS[name]) is not None:
            net.label = f"{activation.name}{layer + 1}"
            x = net.activate(x, activation)
    return x


def _scaler(net: Builder, x: Tensor, scaler: Any, inverse: bool) -> Tensor:
    """A scaler's transform or its inverse, in scikit-learn's own order of operations."""
    subtract, divide = (layers.subtract, layers.add), (layers.divide, layers.multiply)  # with their inverses
    limits = -1.0, 1.0
    match _kind(scaler):
        case "StandardScaler":
            steps = [(subtract, "mean_")] * scaler.with_mean + [(divide, "scale_")] * scaler.with_std
        case "RobustScaler":
            steps = [(subtract, "center_")] * scaler.with_centering
            steps += [(divide, "scale_")] * scaler.with_scaling
        case "MaxAbsScaler":
            steps = [(divide, "scale_")]
        case "MinMaxScaler":
            steps, limits = [(divide[::-1], "scale_"), (subtract[::-1], "min_")], scaler.feature_range
        case _:
            raise UnsupportedError(
                f"{type(scaler).__name__} isn't supported; use a Standard, MinMax, MaxAbs or RobustScaler"
            )
    for pair, name in reversed(steps) if inverse else steps:
        x = pair[inverse](net, x, Constant.of(f"{net.label}.{name}", getattr(scaler, name), trainable=False))
    if getattr(scaler, "clip", False) and not inverse:
        x = layers.clip(net, x, *(Constant.of("limit", float(limit)) for limit in limits))
    return x
