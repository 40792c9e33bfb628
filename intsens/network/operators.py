"""The linear operators of a network. Each maps a flat vector to a flat vector."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from intsens.arithmetic import Interval, Matrix
from intsens.arithmetic.linear.maps import float_product
from intsens.arithmetic.twin import Twin
from intsens.errors import InputError

_ENCLOSED_BITS = 512


def _stored(given: Any) -> Any:
    """A read-only copy in doubles or, for text, Fractions and other numbers that aren't, an enclosure."""
    array = np.asarray(given)
    integers = array.dtype.kind in "iu" or isinstance(given, list | tuple)  # a list may mix them with floats
    castable = np.can_cast(array.dtype, np.float64)
    if not castable or (integers and 2**53 <= np.abs(array, dtype=np.float64).max(initial=0) < np.inf):
        enclosure = Interval(given, precision=_ENCLOSED_BITS)
        if not np.array_equal(enclosure.lo, enclosure.hi):
            return enclosure
        array = enclosure.lo
    values = np.array(array, dtype=np.float64)
    values.flags.writeable = False
    return values


@dataclass(frozen=True, eq=False)
class Parameter:
    """A named tensor, in its file's shape. Constants, such as a mean to subtract, are not `trainable`."""

    name: str
    values: Any  # float64 and read-only, or an Interval
    trainable: bool = True

    def __post_init__(self) -> None:
        try:
            values = self.values if isinstance(self.values, Interval) else _stored(self.values)
        except ValueError as error:
            raise InputError(f"tensor {self.name!r} is not an array of numbers: {error}") from None
        finite = values.is_bounded & ~values.is_empty if isinstance(values, Interval) else np.isfinite(values)
        if not finite.all():
            raise InputError(f"tensor {self.name!r} holds a value that is NaN or infinite")
        object.__setattr__(self, "values", values)

    def enclose(self, precision: int) -> Interval:
        return Interval(self.values, precision=precision)

    def ends(self, precision: int | None = None) -> Twin:
        """Enclosures of each value's least and greatest number, by default at the precision that it has."""
        given = Interval(self.values)
        if given.precision != _ENCLOSED_BITS:
            return Twin.of(given, precision)
        # These ends may have been rounded outward from text or Fractions, each by less than an ulp.
        ulp = Interval(-1, 1) * 2.0 ** (1 - _ENCLOSED_BITS)
        return Twin.of(given).map(lambda end: Interval((end + end * ulp) & given, precision=precision))

    @property
    def floats(self) -> np.ndarray:
        """The values, or the midpoints of uncertain ones."""
        return np.asarray(self.values.mid) if isinstance(self.values, Interval) else self.values


@dataclass(frozen=True, eq=False)
class Pattern:
    """Where a sparse operator's entries stand, and which element of its weight each one is.

    Convolutions, pooling, scaling, padding and reordering are all patterns. No position repeats.
    """

    shape: tuple[int, int]
    rows: np.ndarray
    columns: np.ndarray
    elements: np.ndarray | None = None  # flat positions in the weight; None where there is no weight

    @classmethod
    def diagonal(cls, size: int, elements: np.ndarray | None = None) -> Self:
        return cls((size, size), np.arange(size), np.arange(size), elements)

    @property
    def is_diagonal(self) -> bool:
        """Whether it is square, and entry i stands at (i, i) for every i."""
        places = np.arange(self.shape[0])
        in_place = np.array_equal(self.rows, places) and np.array_equal(self.columns, places)
        return in_place and self.shape[0] == self.shape[1]


@dataclass(frozen=True, eq=False)
class Affine(ABC):
    """y = Ax + b, on floats or on intervals of any precision."""

    _prepared: dict[int, tuple[Matrix, Interval | None]] = field(default_factory=dict, init=False, repr=False)

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """(outputs, inputs)."""

    @abstractmethod
    def _enclose(self, precision: int) -> tuple[Matrix, Interval | None]: ...

    @property
    @abstractmethod
    def floats(self) -> tuple[Any, np.ndarray | None]:
        """A and b in float64; A is an array or a SciPy sparse array."""

    def enclose(self, precision: int = 53) -> tuple[Matrix, Interval | None]:
        """Enclosures of A and b."""
        if precision not in self._prepared:
            self._prepared[precision] = self._enclose(precision)
        return self._prepared[precision]

    @property
    def parameters(self) -> dict[str, Parameter]:
        """This operator's tensors by field name, the weight before the bias."""
        values = {item.name: getattr(self, item.name) for item in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, Parameter)}

    def __call__(self, x: Any) -> Any:
        if isinstance(x, Interval):
            matrix, offset = self.enclose(x.precision)
            return matrix.apply(x, offset)
        weights, bias = self.floats
        y = float_product(x, weights.T)
        return y if bias is None else y + bias

    def pull_back(self, rows: Any) -> Any:
        """rows · A, the chain rule's step through this operator."""
        if isinstance(rows, Interval):
            return self.enclose(rows.precision)[0].T.apply(rows)
        return float_product(rows, self.floats[0])

    def __getstate__(self) -> dict[str, Any]:
        return vars(replace(self))  # without what was prepared


def _sparse(entries: np.ndarray, pattern: Pattern) -> Any:
    from scipy.sparse import csr_array

    return csr_array((entries, (pattern.rows, pattern.columns)), shape=pattern.shape)


@dataclass(frozen=True, eq=False)
class Linear(Affine):
    """Sums of products, plus a bias.

    Without a pattern the weight is a matrix: (outputs, inputs), or the reverse if `transposed`. Further
    axes, as in a convolution that serves as a dense layer, are flattened. A pattern without a weight
    has entries of 1. Output i adds element `bias_elements[i]` of the bias, by default element i.
    """

    weight: Parameter | None = None
    bias: Parameter | None = None
    pattern: Pattern | None = None
    transposed: bool = False
    bias_elements: np.ndarray | None = None

    @cached_property
    def shape(self) -> tuple[int, int]:
        if self.pattern is not None:
            return self.pattern.shape
        assert self.weight is not None
        return self.arrange(self.weight.values).shape

    def arrange(self, weight: Any) -> Any:
        """Values in the weight's shape as the (outputs, inputs) matrix, or as the pattern's entries."""
        if self.pattern is not None:
            return weight.ravel()[self.pattern.elements]
        matrix = weight.reshape(weight.shape[0], -1)
        return matrix.T if self.transposed else matrix

    def spread(self, bias: Any) -> Any:
        """Values in the bias's shape as one for each output."""
        return bias.ravel() if self.bias_elements is None else bias.ravel()[self.bias_elements]

    def _enclose(self, precision: int) -> tuple[Matrix, Interval | None]:
        offset = None if self.bias is None else self.spread(self.bias.enclose(precision))
        if self.weight is None:
            entries = Interval(self._ones, precision=precision)
        else:
            entries = self.arrange(self.weight.enclose(precision))
        if self.pattern is None:
            return Matrix(entries), offset
        return Matrix.sparse(entries, self.pattern.rows, self.pattern.columns, self.shape), offset

    @cached_property
    def floats(self) -> tuple[Any, np.ndarray | None]:
        offset = None if self.bias is None else self.spread(self.bias.floats)
        entries = self._ones if self.weight is None else self.arrange(self.weight.floats)
        return entries if self.pattern is None else _sparse(entries, self.pattern), offset

    @property
    def _ones(self) -> np.ndarray:
        assert self.pattern is not None
        return np.ones(len(self.pattern.rows))


@dataclass(frozen=True, eq=False)
class Divide(Affine):
    """Element i divided by `divisor[elements[i]]` or, given `epsilon`, by √(that + epsilon)."""

    divisor: Parameter
    elements: np.ndarray
    epsilon: float | None = None

    def __post_init__(self) -> None:
        divisor = self.divisor.enclose(53)
        unusable = divisor.contains(0) if self.epsilon is None else np.asarray(divisor.lo) <= -self.epsilon
        if np.any(unusable):
            raise InputError(f"tensor {self.divisor.name!r} makes the network divide by zero")

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.elements), len(self.elements)

    def denominators(self, divisor: Any) -> Any:
        """What each element is divided by, from values in the divisor's shape."""
        return (divisor if self.epsilon is None else np.sqrt(divisor + self.epsilon)).ravel()[self.elements]

    def _enclose(self, precision: int) -> tuple[Matrix, None]:
        factors, places = 1 / self.denominators(self.divisor.enclose(precision)), np.arange(self.shape[0])
        return Matrix.sparse(factors, places, places, self.shape), None

    @cached_property
    def floats(self) -> tuple[Any, None]:
        return _sparse(1 / self.denominators(self.divisor.floats), Pattern.diagonal(len(self.elements))), None


@dataclass(frozen=True)
class Sum:
    """The elementwise sum of a node's sources, as in a residual connection."""
