"""The tensors that a model's operations pass to each other while it is being read."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from intsens.arithmetic import Interval
from intsens.errors import UnsupportedError
from intsens.network import Parameter

ZERO = -1  # the unit that is always exactly 0


@dataclass(frozen=True, eq=False)
class Variable:
    """A tensor that depends on the input. Each element is the number of a unit, so moving them is free."""

    units: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return self.units.shape


@dataclass(frozen=True, eq=False)
class Stored:
    """A tensor of the model's own. Where `trainable` is None, its first use decides."""

    name: str
    values: Any  # an array, or an Interval
    dtype: np.dtype
    trainable: bool | None = None
    replay: Callable[[], Any] | None = None  # computes an enclosed constant exactly, as nodes of the graph


@dataclass(frozen=True, eq=False)
class Constant:
    """A stored tensor, or some arrangement of its elements. It keeps its name through a Transpose."""

    stored: Stored
    index: np.ndarray | None = None

    @classmethod
    def of(cls, name: str, values: Any, trainable: bool | None = None) -> Self:
        values = np.asarray(values)
        return cls(Stored(name, values, values.dtype, trainable))

    @property
    def name(self) -> str:
        return self.stored.name

    @property
    def shape(self) -> tuple[int, ...]:
        return self.stored.values.shape if self.index is None else self.index.shape

    @property
    def elements(self) -> np.ndarray:
        """Each element's flat position in the stored tensor."""
        return np.arange(self.stored.values.size).reshape(self.shape) if self.index is None else self.index

    @property
    def values(self) -> Any:
        return self.stored.values if self.index is None else self.stored.values.ravel()[self.index]

    @property
    def array(self) -> np.ndarray:
        """The values, for a use that an enclosure can't serve."""
        if isinstance(self.stored.values, Interval):
            raise UnsupportedError(f"tensor {self.name!r} is computed with rounding, but is needed exactly")
        return np.asarray(self.values)

    def is_all(self, number: float) -> bool:
        """Whether every element is this number, and always will be."""
        fixed = not self.stored.trainable and not isinstance(self.stored.values, Interval)
        return fixed and bool(np.all(self.values == number))

    def negated(self) -> Self:
        stored = self.stored
        return type(self)(Stored(f"-{stored.name}", -stored.values, stored.dtype), self.index)


Tensor = Variable | Constant


def transposed(x: Tensor) -> Tensor:
    return Variable(x.units.T) if isinstance(x, Variable) else Constant(x.stored, x.elements.T)


def fresh_name(wanted: str, taken: dict[str, int]) -> str:
    """Take `wanted`, or else `wanted.2`, `wanted.3`, … `taken` keeps the last number tried for each name."""
    name = wanted
    while name in taken:
        taken[wanted] += 1
        name = f"{wanted}.{taken[wanted]}"
    taken[name] = 1
    return name


def computed(name: str, function: Callable[..., Any], *operands: Constant) -> Constant:
    """One arithmetic operation on constants: exact, or else an enclosure with ends in the operands' type.

    Rounding is monotonic, so those ends hold both the real result and the rounded one of a float run.
    """
    dtype = operands[0].stored.dtype
    if dtype.kind != "f":
        return Constant.of(name, function(*(operand.array for operand in operands)))
    return enclosed(name, function(*(Parameter(c.name, c.values).enclose(53) for c in operands)), dtype)


def enclosed(name: str, result: Interval, dtype: np.dtype) -> Constant:
    """An interval rounded outward to a float type; plain floats if every element is then a point."""
    with np.errstate(over="ignore"):
        lo, hi = np.asarray(result.lo).astype(dtype), np.asarray(result.hi).astype(dtype)
        lo = np.where(lo.astype(np.float64) > result.lo, np.nextafter(lo, dtype.type(-np.inf)), lo)
        hi = np.where(hi.astype(np.float64) < result.hi, np.nextafter(hi, dtype.type(np.inf)), hi)
    ends = [Parameter(name, end).values for end in (lo, hi)]  # refuses an overflow or an empty result
    return Constant(Stored(name, lo if np.array_equal(lo, hi) else Interval(*ends), dtype))


def computed_product(name: str, left: Constant, right: Constant) -> Constant:
    """left @ right, with room for a float run that sums in any order."""
    dtype = left.stored.dtype
    if dtype.kind != "f":
        return computed(name, np.matmul, left, right)
    a, b = (Parameter(c.name, c.values).enclose(53) for c in (left, right))
    terms, kind = a.shape[-1], np.finfo(dtype)
    # A term meets at most `terms` roundings, each by a factor within 1 ± eps/2, and may underflow once.
    growth = (Interval(float(kind.eps) / 2) + 1.0) ** terms
    slack = (abs(a) @ abs(b)) * (growth - 1.0) + growth * terms * float(kind.smallest_subnormal)
    return enclosed(name, a @ b + (slack | -slack), dtype)
