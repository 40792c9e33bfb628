"""Stand-ins for arrays and intervals that record what is done to them, for `fusion`.

Each interval operation becomes the same directed roundings of its ends that `Interval` performs.
Operands are never empty, and no end is NaN.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from intsens.arithmetic.interval import Interval

_LARGEST = float(np.finfo(np.float64).max)


class Tape:
    """Instructions in single-assignment form. A repeated instruction is recorded once."""

    def __init__(self) -> None:
        self.numbers: dict[tuple[Any, ...], Number] = {}
        self.captured: list[np.ndarray] = []

    def emit(self, op: str, *sources: Any) -> Number:
        key = (op, *(self.number(source).index for source in sources))
        return self.record(key)

    def record(self, key: tuple[Any, ...]) -> Number:
        return self.numbers.setdefault(key, Number(self, len(self.numbers), key))

    def number(self, value: Any) -> Number:
        if isinstance(value, Number):
            return value
        if np.ndim(value) == 0:
            return self.record(("constant", float(value)))
        array = np.asarray(value, dtype=np.float64)
        for slot, other in enumerate(self.captured):  # each takes one of the machine's few operands
            if np.array_equal(array, other):
                return self.record(("captured", slot))
        self.captured.append(array)
        return self.record(("captured", len(self.captured) - 1))

    def span(self, value: Any) -> Span:
        if isinstance(value, Span):
            return value
        if isinstance(value, Number | float):
            point = self.number(value)
            return Span(point, point)
        enclosure = Interval(value)  # any other constant may lie between doubles
        return Span(self.number(enclosure.lo), self.number(enclosure.hi))


class Symbol:
    """What both kinds share: NumPy's functions reach the method of the same name."""

    tape: Tape

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any) -> Any:
        return self._apply(ufunc.__name__, operands)

    def __array_function__(self, function: Any, types: Any, operands: Any, options: Any) -> Any:
        return self._apply(function.__name__, operands)

    def _apply(self, name: str, operands: tuple[Any, ...]) -> Any:
        if any(isinstance(operand, Span | Interval) for operand in operands):
            return getattr(Span, name)(*map(self.tape.span, operands))
        return self.tape.emit(name, *operands)

    def __bool__(self) -> bool:
        raise TypeError("a fused function can't branch on its operands; use np.where")

    def __add__(self, other: Any) -> Any:
        return self._apply("add", (self, other))

    def __sub__(self, other: Any) -> Any:
        return self._apply("subtract", (self, other))

    def __rsub__(self, other: Any) -> Any:
        return self._apply("subtract", (other, self))

    def __mul__(self, other: Any) -> Any:
        return self._apply("multiply", (self, other))

    def __neg__(self) -> Any:
        return self._apply("negative", (self,))

    __radd__ = __add__
    __rmul__ = __mul__


@dataclass(frozen=True, eq=False)
class Number(Symbol):
    """An array of doubles, or of truth values held as 0 and 1. So `&` is the minimum and `|` the maximum."""

    tape: Tape
    index: int
    key: tuple[Any, ...]

    def __truediv__(self, other: Any) -> Number:
        return self.tape.emit("divide", self, other)

    def __abs__(self) -> Number:
        return self.tape.emit("maximum", self, -self)

    def __lt__(self, other: Any) -> Number:
        return self.tape.emit("less", self, other)

    def __le__(self, other: Any) -> Number:
        return self.tape.emit("less_equal", self, other)

    def __gt__(self, other: Any) -> Number:
        return self.tape.emit("less", other, self)

    def __ge__(self, other: Any) -> Number:
        return self.tape.emit("less_equal", other, self)

    def __and__(self, other: Any) -> Number:
        return self.tape.emit("minimum", self, other)

    def __or__(self, other: Any) -> Number:
        return self.tape.emit("maximum", self, other)

    def __invert__(self) -> Number:
        return self.tape.emit("subtract", 1.0, self)


def _lifted(operation: Callable[[Span, Span], Any]) -> Callable[[Span, Any], Any]:
    return lambda self, other: operation(self, self.tape.span(other))


@dataclass(frozen=True, eq=False)
class Span(Symbol):
    """An array of intervals. It is a point where `lo` and `hi` are one number."""

    lo: Number
    hi: Number

    @property
    def tape(self) -> Tape:  # type: ignore[override]
        return self.lo.tape

    def _is(self, constant: float) -> bool:
        return self.lo is self.hi and self.lo.key == ("constant", constant)

    def _rounded(self, op: str, down: tuple[Number, ...], up: tuple[Number, ...]) -> Span:
        return Span(self.tape.emit(f"{op}_down", *down), self.tape.emit(f"{op}_up", *up))

    def add(self, other: Span) -> Span:
        if self._is(0) or other._is(0):
            return other if self._is(0) else self
        return self._rounded("add", (self.lo, other.lo), (self.hi, other.hi))

    def subtract(self, other: Span) -> Span:
        return self if other._is(0) else self._rounded("subtract", (self.lo, other.hi), (self.hi, other.lo))

    def multiply(self, other: Span) -> Span:
        for x, y in ((self, other), (other, self)):
            if x._is(0) or y._is(1):
                return x
        for x, y in ((self, other), (other, self)):
            if x.lo is x.hi:
                return self._rounded("scale", (x.lo, y.lo, y.hi), (x.lo, y.lo, y.hi))
        ends = (self.lo, self.hi, other.lo, other.hi)
        return self._rounded("product", ends, ends)

    def negative(self) -> Span:
        return Span(-self.hi, -self.lo)

    def minimum(self, other: Span) -> Span:
        return Span(self.lo & other.lo, self.hi & other.hi)

    def maximum(self, other: Span) -> Span:
        return Span(self.lo | other.lo, self.hi | other.hi)

    def where(self, x: Span, y: Span) -> Span:
        emit, condition = self.tape.emit, self.lo
        return Span(emit("where", condition, x.lo, y.lo), emit("where", condition, x.hi, y.hi))

    def sigmoid(self) -> Span:
        return self._rounded("sigmoid", (self.lo,), (self.hi,))

    def tanh(self) -> Span:
        return self._rounded("tanh", (self.lo,), (self.hi,))

    def __abs__(self) -> Span:
        return Span(self.lo | -self.hi | 0.0, self.hi | -self.lo)

    __or__ = _lifted(lambda x, y: Span(x.lo & y.lo, x.hi | y.hi))
    __and__ = _lifted(lambda x, y: Span(x.lo | y.lo, x.hi & y.hi))
    precedes = _lifted(lambda x, y: x.hi <= y.lo)
    strictly_precedes = _lifted(lambda x, y: x.hi < y.lo)

    @property
    def lower(self) -> Span:
        return Span(self.lo, self.lo | -_LARGEST)

    @property
    def upper(self) -> Span:
        return Span(self.hi & _LARGEST, self.hi)
