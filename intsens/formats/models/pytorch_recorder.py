"""Follows a running PyTorch module, and keeps track of what each of its tensors stands for."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from intsens.errors import UnsupportedError
from intsens.formats.files import reading
from intsens.formats.models.builder import Builder
from intsens.formats.models.pytorch_operators import HANDLERS
from intsens.formats.models.tensors import Constant, Tensor, Variable

# Functions that only copy elements. They run on tensors of indices instead.
_MOVES = {
    "view", "reshape", "flatten", "unflatten", "ravel", "squeeze", "unsqueeze", "expand", "repeat", "getitem",
    "t", "T", "mT", "transpose", "permute", "movedim", "swapaxes", "flip", "roll", "narrow", "select",
    "cat", "concat", "concatenate", "stack", "hstack", "split", "chunk", "unbind", "index_select",
}  # fmt: skip
_COPIES = {"clone", "contiguous", "detach", "requires_grad", "to", "cpu", "float", "double", "type_as"}
_SHAPE_ONLY = {
    "shape", "size", "dim", "ndim", "numel", "len", "dtype", "device", "is_floating_point", "is_contiguous",
    "zeros_like", "ones_like", "full_like", "new_zeros", "new_ones", "new_full",
}  # fmt: skip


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
                if varies and _rounds(tensor, filter(self._varies, operands)):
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
        if name not in HANDLERS:
            raise UnsupportedError("this function isn't supported")
        settings = {key: self.tensor(value) for key, value in kwargs.items() if key != "inplace"}
        return [HANDLERS[name](self.net, *map(self.tensor, args), **settings)]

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
    """Whether the result's type lacks some value of an operand's."""
    if not result.is_floating_point():
        return True
    return any(torch.promote_types(operand.dtype, result.dtype) != result.dtype for operand in operands)
