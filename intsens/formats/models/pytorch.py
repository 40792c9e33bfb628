"""Converts a PyTorch module by running it once and recording what it does to its input."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from intsens.errors import InputError, UnsupportedError
from intsens.formats.models.builder import Builder
from intsens.network import Network


def from_torch(module: Any, input_shape: Sequence[int] | None = None) -> Network:
    """The function that a module computes in evaluation mode. The module is left as it was.

    `input_shape` is that of one sample, without the batch axis. By default the first Linear layer gives it.
    """
    if not hasattr(module, "named_parameters"):
        raise InputError(f"expected a torch.nn.Module, not a {type(module).__name__}")
    import torch

    from intsens.formats.models.pytorch_recorder import Recorder, tensors_in

    if any(isinstance(part, torch.jit.ScriptModule) for part in module.modules()):
        raise UnsupportedError("a TorchScript module can't be converted; export it to ONNX")
    shape = (1, *(_sample_shape(module) if input_shape is None else input_shape))
    net = Builder(shape)
    like = next((tensor for tensor in module.parameters() if tensor.is_floating_point()), torch.zeros(1))
    traced, probe = torch.from_numpy(np.random.default_rng(0).normal(size=(2, *shape))).to(like).detach()
    with _evaluating(module), torch.inference_mode(False), torch.no_grad():
        try:
            expected = [y.double().cpu().numpy().ravel() for y in tensors_in(module(probe.clone()))]
        except (RuntimeError, TypeError, ValueError, IndexError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(
                f"the module doesn't run on one input of shape {shape}; check input_shape ({cause})"
            ) from None
        if not expected:
            raise InputError("the module returns no tensor")
        x = traced.clone()
        with Recorder(net, module, x) as recorder:
            outputs = tensors_in(module(x))
        network = net.finish(*map(recorder.tensor, outputs))
    # Compiled extensions compute out of the recorder's sight, so compare at a point that it didn't see.
    values = network.sweep(probe.double().cpu().numpy().ravel())
    room = torch.finfo(like.dtype).eps ** 0.5 * max(np.abs(value).max() for value in values[1:])
    if not np.allclose(values[-1], np.concatenate(expected), rtol=0, atol=room):
        raise UnsupportedError(
            "the module computes something that can't be recorded, or it isn't a fixed function"
        )
    return network


def _sample_shape(module: Any) -> tuple[int]:
    for part in module.modules():
        if hasattr(part, "kernel_size"):
            break
        if hasattr(part, "in_features"):
            return (part.in_features,)
    raise InputError("the module's input shape is unknown; give input_shape, without the batch axis")


@contextmanager
def _evaluating(module: Any) -> Iterator[None]:
    modes = [(part, part.training) for part in module.modules()]
    module.eval()
    try:
        yield
    finally:
        for part, training in modes:
            part.training = training
