"""`Interval`: an n-dimensional array of closed intervals of real numbers."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from intsens.arithmetic import endpoints, text
from intsens.arithmetic.arb.loops import each
from intsens.arithmetic.arb.numbers import negated
from intsens.arithmetic.endpoints import NUMBERS, enclose, highest_precision, members, read_only, spanning
from intsens.arithmetic.environment import check_environment
from intsens.arithmetic.operators import (
    KNOWN_UFUNCS,
    NotAFloatError,
    binary,
    is_operand,
    refusal,
    sibling,
    unary,
)
from intsens.errors import InputError

Axes = int | tuple[int, ...] | None

_INF = math.inf
_WOULD_ROUND = "this test would round its operand outward; to allow that, wrap it in Interval(...)"


class Interval:
    """Closed intervals, possibly empty or unbounded, in an array of any shape. Immutable.

    `Interval(value)` is the least interval that holds a number, or a literal such as "[0.1, 0.2]", and
    `Interval(lo, hi)` reaches from one to the other. Each may be an array or a nested list. A float is the
    binary value that it is; text, Decimals, Fractions and large integers are enclosed.

    The ends are doubles at `precision=53`, and Arb numbers of that many bits above it. The default is 53,
    or the precision of the Intervals given.
    """

    __slots__ = ("_hi", "_lo", "_precision")
    _lo: Any  # a float64 array, or a float for shape (); above 53 bits, an object array of exact arbs
    _hi: Any
    _precision: int

    def __init__(self, lo: Any, hi: Any = None, *, precision: int | None = None) -> None:
        hi = lo if hi is None else hi
        check_environment()
        if (
            type(lo) in NUMBERS
            and type(hi) in NUMBERS
            and precision in (None, 53)
            and -(2**53) < lo <= hi < 2**53
        ):
            self._lo, self._hi, self._precision = float(lo), float(hi), 53
            return
        bits = highest_precision((lo, hi)) if precision is None else endpoints.checked_precision(precision)
        low, high = members(lo, bits) if hi is lo else spanning(lo, hi, bits)
        own = Interval.unchecked(low, high, bits).map_ends(np.array, order="C")
        self._lo, self._hi, self._precision = own._lo, own._hi, bits

    @staticmethod
    def unchecked(lo: Any, hi: Any, precision: int = 53) -> Interval:
        """Wrap valid endpoints of one shape, with no copy. Nobody may write to them afterwards."""
        x = object.__new__(Interval)
        if precision != 53:
            lo, hi = np.asarray(lo, object), np.asarray(hi, object)
        elif type(lo) is not np.ndarray or not lo.ndim:
            lo, hi = float(lo), float(hi)
        x._lo, x._hi, x._precision = lo, hi, precision
        return x

    @staticmethod
    def around(center: Any, radius: Any, *, precision: int | None = None) -> Interval:
        """An enclosure of center ± radius."""
        bits = highest_precision((center, radius)) if precision is None else precision
        below = Interval(-_INF, radius, precision=bits)
        if np.any((below._hi if isinstance(radius, Interval) else enclose(radius, bits)[0]) < 0):
            raise InputError("a radius can't be negative")
        return Interval(center, precision=bits) + (below & -below)

    @staticmethod
    def empty(shape: int | tuple[int, ...] = (), *, precision: int = 53) -> Interval:
        """The empty set."""
        return Interval(np.full(shape, _INF), -_INF, precision=precision)

    @staticmethod
    def entire(shape: int | tuple[int, ...] = (), *, precision: int = 53) -> Interval:
        """The whole real line."""
        return Interval(np.full(shape, -_INF), _INF, precision=precision)

    # Shape

    @property
    def precision(self) -> int:
        """The number of bits in each endpoint."""
        return self._precision

    @property
    def shape(self) -> tuple[int, ...]:
        return () if type(self._lo) is float else self._lo.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def T(self) -> Interval:
        return self.transpose()

    def map_ends(self, move: Callable[..., Any], *args: Any, **options: Any) -> Interval:
        """Apply to both arrays of ends a function that only moves, copies or drops elements."""
        lo = move(np.asarray(self._lo), *args, **options)
        hi = lo if self._lo is self._hi else move(np.asarray(self._hi), *args, **options)
        return Interval.unchecked(lo, hi, self._precision)

    def reshape(self, *shape: Any) -> Interval:
        return self.map_ends(np.ndarray.reshape, *shape)

    def ravel(self) -> Interval:
        return self.map_ends(np.ndarray.ravel)

    def transpose(self, *axes: Any) -> Interval:
        return self.map_ends(np.ndarray.transpose, *axes)

    def swapaxes(self, first: int, second: int) -> Interval:
        return self.map_ends(np.ndarray.swapaxes, first, second)

    def squeeze(self, axis: Axes = None) -> Interval:
        return self.map_ends(np.ndarray.squeeze, axis)

    def __getitem__(self, index: Any) -> Interval:
        return self.map_ends(np.ndarray.__getitem__, index)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a single interval has no length; for hi − lo, use x.width")
        return self.shape[0]

    def __iter__(self) -> Iterator[Interval]:
        return (self[i] for i in range(len(self)))

    def replace(self, index: Any, values: Any) -> Interval:
        """A copy in which x[index] is `values`."""
        x, y = common(self, values)
        lo, hi = np.array(x._lo), np.array(x._hi)
        lo[index], hi[index] = np.asarray(y._lo)[()], np.asarray(y._hi)[()]
        return Interval.unchecked(lo, hi, x._precision)

    # Floats that describe the intervals. For the empty set lo is +∞, hi is −∞ and the others are NaN.

    @property
    def lo(self) -> Any:
        """The lower ends as read-only doubles, rounded down."""
        return read_only(self._lo if self._precision == 53 else endpoints.floats_down(self._lo))

    @property
    def hi(self) -> Any:
        """The upper ends as read-only doubles, rounded up."""
        return read_only(self._hi if self._precision == 53 else endpoints.floats_up(self._hi))

    @property
    def width(self) -> Any:
        """hi − lo, rounded up."""
        return sibling("arrays.measures").width(self)

    @property
    def mid(self) -> Any:
        """A finite double at the middle: 0 for the whole line, the largest double for a half-line."""
        return sibling("arrays.measures").mid_rad(self)[0]

    @property
    def rad(self) -> Any:
        """A double such that the interval lies in mid ± rad."""
        return sibling("arrays.measures").mid_rad(self)[1]

    @property
    def mag(self) -> Any:
        """The greatest absolute value, rounded up."""
        size = abs(self).hi
        return np.where(size < 0, np.nan, size)[()]

    @property
    def mig(self) -> Any:
        """The least absolute value, rounded down."""
        size = abs(self).lo
        return np.where(size == _INF, np.nan, size)[()]

    def exact_bounds(self) -> tuple[Any, Any]:
        """The ends as Fractions (in object arrays, unless the shape is ()). An infinite end is a float."""
        return sibling("arrays.measures").exact_bounds(self)

    # Thin intervals at the same precision

    @property
    def lower(self) -> Interval:
        """The lower end. For −∞, the half-line below the least double, so that it isn't empty."""
        return sibling("arrays.measures").lower(self)

    @property
    def upper(self) -> Interval:
        """The upper end. For +∞, the half-line above the largest double."""
        return -(-self).lower

    @property
    def midpoint(self) -> Interval:
        """A member at the middle, as a point."""
        return sibling("arrays.measures").midpoint(self)

    # Exact, elementwise tests

    @property
    def is_empty(self) -> Any:
        check_environment()
        return np.greater(self._lo, self._hi)

    @property
    def is_bounded(self) -> Any:
        """Whether no end runs to infinity. The empty set is bounded."""
        return np.greater(self._lo, -_INF) & np.less(self._hi, _INF)

    @property
    def is_point(self) -> Any:
        check_environment()
        return np.equal(self._lo, self._hi)

    def contains(self, values: Any) -> Any:
        """Whether each number, taken exactly, is a member. NaN and ±∞ never are."""
        check_environment()
        x = common(self, values)[0] if isinstance(values, Interval) else self
        lo, hi = enclose(values, x._precision)  # the ends have this precision, so rounding can't pass one
        return np.less_equal(x._lo, lo) & np.less_equal(hi, x._hi) & ((lo != hi) | (abs(lo) < _INF))

    def __contains__(self, value: Any) -> bool:
        if self.shape:
            raise NotAFloatError("`in` is ambiguous for an array of intervals; use x.contains(values)")
        return bool(self.contains(value).all())

    def subset(self, other: Any) -> Any:
        """Whether each interval lies within the other."""
        x, y = as_sets(self, other)
        return np.less_equal(y._lo, x._lo) & np.less_equal(x._hi, y._hi)

    def precedes(self, other: Any) -> Any:
        """Whether every member is at most every member of the other."""
        x, y = common(self, other)
        return np.less_equal(x._hi, y._lo)

    def strictly_precedes(self, other: Any) -> Any:
        """Whether every member is below every member of the other."""
        x, y = common(self, other)
        if not isinstance(other, Interval) and np.any(np.equal(x._hi, y._lo) & ~y.is_point):
            raise InputError(_WOULD_ROUND)  # the tie may be the rounding's doing
        return np.less(x._hi, y._lo) | x.is_empty | y.is_empty

    def __eq__(self, other: object) -> Any:
        """Whether they are the same sets, elementwise."""
        if not is_operand(other) or isinstance(other, str):
            return NotImplemented
        x, y = as_sets(self, other)
        return np.equal(x._lo, y._lo) & np.equal(x._hi, y._hi)

    def __ne__(self, other: object) -> Any:
        same = self.__eq__(other)
        return same if same is NotImplemented else ~same

    __hash__ = None  # type: ignore[assignment]

    # Arithmetic

    __add__ = __radd__ = binary("add")
    __mul__ = __rmul__ = binary("multiply")
    __sub__, __rsub__ = binary("subtract"), binary("subtract", reflected=True)
    __truediv__, __rtruediv__ = binary("divide"), binary("divide", reflected=True)
    __or__ = __ror__ = binary("hull")
    __and__ = __rand__ = binary("intersect")
    hull = binary("hull", "The least interval that holds both.")
    intersect = binary("intersect", "The members that both have.")
    minimum = binary("minimum", "The range of min(x, y).")
    maximum = binary("maximum", "The range of max(x, y).")
    __abs__ = unary("absolute", "The range of |x|.")
    reciprocal = unary("reciprocal", "The range of 1/x over the members that aren't zero.")
    square = unary("square", "The range of x², which x * x overestimates around zero.")
    sqrt = unary("sqrt", "The range of √x over the members that aren't negative.")

    def __pos__(self) -> Interval:
        return self

    def __neg__(self) -> Interval:
        if self._precision == 53:
            return Interval.unchecked(-self._hi, -self._lo)
        return Interval.unchecked(each(negated, self._hi), each(negated, self._lo), self._precision)

    def __pow__(self, exponent: Any) -> Interval:
        return sibling("arrays.functions").power(self, exponent)

    def __rpow__(self, base: Any) -> Interval:
        return sibling("arrays.functions").power(base, self)

    def __matmul__(self, other: Any) -> Interval:
        return sibling("arrays.products").matmul(self, other)

    def __rmatmul__(self, other: Any) -> Interval:
        return sibling("arrays.products").matmul(other, self)

    def dot(self, other: Any) -> Interval:
        return sibling("arrays.products").dot(self, other)

    def sum(self, axis: Axes = None, *, keepdims: bool = False) -> Interval:
        return sibling("arrays.reductions").total(self, axis, keepdims=keepdims)

    def prod(self, axis: Axes = None, *, keepdims: bool = False) -> Interval:
        return sibling("arrays.reductions").product(self, axis, keepdims=keepdims)

    def mean(self, axis: Axes = None, *, keepdims: bool = False) -> Interval:
        return sibling("arrays.reductions").mean(self, axis, keepdims=keepdims)

    def max(self, axis: Axes = None, *, keepdims: bool = False) -> Interval:
        return sibling("arrays.reductions").greatest(self, axis, keepdims=keepdims)

    def min(self, axis: Axes = None, *, keepdims: bool = False) -> Interval:
        return -(-self).max(axis, keepdims=keepdims)

    # Other types

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if not options and method == "__call__" and ufunc in KNOWN_UFUNCS:
            if len(inputs) == 1:
                return KNOWN_UFUNCS[ufunc](self)
            if type(inputs[0]) is type(inputs[1]):
                return KNOWN_UFUNCS[ufunc](*inputs)
        return sibling("arrays.protocols").call_ufunc(ufunc, method, inputs, options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return sibling("arrays.protocols").call_function(function, types, args, options)

    def to_arb(self) -> Any:
        """A `flint.arb` ball that holds each interval."""
        return sibling("arrays.interchange").to_arb(self)

    def to_mpmath(self) -> Any:
        """Each interval as an `mpmath.iv.mpf` with the same ends."""
        return sibling("arrays.interchange").to_mpmath(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return sibling("arrays.interchange").pickled(self)

    def __repr__(self) -> str:
        return text.source("Interval", self._lo, self._hi, self._precision)

    def __format__(self, spec: str) -> str:
        return text.format_ends(self._lo, self._hi, spec)

    def __str__(self) -> str:
        return format(self)

    __bool__ = refusal("an interval has no truth value; use x.is_empty, x.contains(0), x.lo or x.hi")
    __float__ = __int__ = __complex__ = refusal("an interval is not one number; use x.lo, x.hi or x.mid")
    __array__ = refusal("intervals are no plain array; use x.lo, x.hi or x.mid, or np.stack to join them")
    __setitem__ = refusal("intervals are immutable; use x.replace(index, values)")
    __lt__ = __le__ = __gt__ = __ge__ = refusal(
        "intervals have no order; compare x.lo or x.hi, or use x.precedes(y) or x.strictly_precedes(y)"
    )


def common(*values: Any) -> list[Interval]:
    """Operands as Intervals of their highest precision. Those made of arrays may share their memory."""
    check_environment()
    precision = highest_precision(values)
    return [_operand(value, precision) for value in values]


def as_sets(x: Interval, other: Any) -> list[Interval]:
    """`common`, for a test that could pass wrongly if the other operand were rounded outward."""
    pair = common(x, other)
    if not isinstance(other, Interval) and not pair[1].is_point.all():
        raise InputError(_WOULD_ROUND)
    return pair


def _operand(value: Any, precision: int) -> Interval:
    if isinstance(value, Interval) and value._precision == precision:
        return value
    lo, hi = members(value, precision)
    return Interval.unchecked(lo, hi, precision)
