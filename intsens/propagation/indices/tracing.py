"""Turn a function written with NumPy operations into a program, by calling it once on a stand-in."""

import inspect
import operator
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any

import numpy as np

from intsens.arithmetic import Interval, Matrix, to_exact
from intsens.arithmetic.linear import AffineMap
from intsens.errors import InputError, UnsupportedError
from intsens.formats.limits import MAX_TRACED_STEPS, check_limit
from intsens.network import Hinge, Sigmoid, Sum, Tanh
from intsens.propagation.elementwise import Activate, Elementwise, Product
from intsens.propagation.indices.formulas import RULES, Larger, Unary
from intsens.propagation.indices.programs import mapped
from intsens.propagation.program import Builder

_STRIDE = 2**32  # an element's label is its value's number times this, plus its position there


def trace(function: Callable[[Any], Any], n_inputs: int, precision: int) -> tuple[Builder, int]:
    """The steps of function(x), none of them merged, and the value that holds its outputs."""
    builder = Builder(n_inputs, precision)
    x = Traced(builder, np.arange(n_inputs))
    try:
        returned = function(x)
    except IndexError as error:
        raise InputError(f"the function doesn't fit a box of {n_inputs} inputs: {error}") from error
    if returned is None:
        raise InputError("the function must return a number or a list of them, not None")
    result = x.lift(returned)
    if result.ndim > 1 or not result.size:
        raise InputError(f"the function must return a number or a list of them, not the shape {result.shape}")
    return builder, result.gathered()


def _refuse(what: str) -> Callable[..., Any]:
    def refusal(*_: Any) -> Any:
        raise UnsupportedError(f"the function {what}; use NumPy's functions, such as np.sin and np.maximum")

    return refusal


def _operator(name: str, *, reflected: bool = False) -> Callable[..., Any]:
    return lambda *operands: _UFUNCS[name](*(operands[::-1] if reflected else operands))


def _in_place(name: str) -> Callable[..., Any]:
    """As in NumPy, `a += b` changes an array for all its names and views, but only rebinds a scalar."""

    def update(x: Traced, y: Any) -> Traced:
        result = _UFUNCS[name](x, y)
        if not x.ndim:
            return result
        x[...] = result
        return x

    return update


class Traced:
    """An array of elements of a program's values. Arithmetic on it adds steps to the program."""

    def __init__(self, builder: Builder, labels: Any) -> None:
        self.builder, self.labels = builder, np.asarray(labels)
        self.shape, self.ndim, self.size = self.labels.shape, self.labels.ndim, self.labels.size

    def moved(self, move: Callable[..., Any], *args: Any, **options: Any) -> Traced:
        return Traced(self.builder, move(self.labels, *args, **options))

    def _of_value(self, value: int, shape: tuple[int, ...]) -> Traced:
        check_limit(value, MAX_TRACED_STEPS, "steps of a function")
        return Traced(self.builder, (value * _STRIDE + np.arange(self.builder.sizes[value])).reshape(shape))

    def gathered(self) -> int:
        """A new value that holds these elements in order."""
        values, places = np.divmod(self.labels.ravel(), _STRIDE)
        rows = [(int(value), np.flatnonzero(values == value)) for value in np.unique(values)]
        parts = [mapped(self.builder, value, own, places[own], self.size) for value, own in rows]
        return self.builder.add(Sum(), *parts)

    def lift(self, given: Any) -> Traced:
        """Constants, and lists of them or of traced values, as a traced array."""
        if isinstance(given, Traced):
            return given
        if not _is_constant(given):
            if np.shape(given) == ():
                return self.lift(given.item())
            return _join(np.stack, list(given), like=self)
        values = self._constant(given)
        return self[(0,) * self.ndim].affine(0.0, values, values.shape)

    def _constant(self, given: Any) -> Interval:
        return Interval(given, precision=self.builder.precision)

    def affine(self, factor: Any, offset: Any, shape: tuple[int, ...] = ()) -> Traced:
        factor, offset = self._constant(factor), self._constant(offset)
        shape = np.broadcast_shapes(self.shape, factor.shape, offset.shape, shape)
        source = self.moved(np.broadcast_to, shape).gathered()
        factor, offset = (np.broadcast_to(part, shape).ravel() for part in (factor, offset))
        return self._of_value(self.builder.scaled(source, factor, offset), shape)

    def step(self, op: Elementwise | Sum, *others: Any) -> Traced:
        operands = [self, *map(self.lift, others)]
        shape = np.broadcast_shapes(*(operand.shape for operand in operands))
        sources = [operand.moved(np.broadcast_to, shape).gathered() for operand in operands]
        return self._of_value(self.builder.add(op, *sources), shape)

    def sum(self, axis: Any = None, *, keepdims: bool = False) -> Traced:
        kept = self.labels.sum(axis, keepdims=True).shape
        rows = np.broadcast_to(np.arange(np.prod(kept, dtype=int)).reshape(kept), self.shape).ravel()
        value = mapped(self.builder, self.gathered(), rows, np.arange(self.size), rows.max() + 1)
        return self._of_value(value, kept if keepdims else self.labels.sum(axis).shape)

    def mean(self, axis: Any = None, *, keepdims: bool = False) -> Traced:
        total = self.sum(axis, keepdims=keepdims)
        return total / (self.size // total.size)

    def _folded(self, name: str, axis: int | None = None) -> Traced:
        rows = self.ravel() if axis is None else self.moved(np.moveaxis, axis, 0)
        return reduce(_UFUNCS[name], rows.copy())

    def prod(self, axis: int | None = None) -> Traced:
        return self._folded("multiply", axis)

    def max(self, axis: int | None = None) -> Traced:
        return self._folded("maximum", axis)

    def min(self, axis: int | None = None) -> Traced:
        return self._folded("minimum", axis)

    def reshape(self, *shape: Any) -> Traced:
        return self.moved(np.ndarray.reshape, *shape)

    def ravel(self) -> Traced:
        return self.moved(np.ravel)

    @property
    def T(self) -> Traced:
        return self.moved(np.transpose)

    def __getitem__(self, index: Any) -> Traced:
        return self.moved(operator.getitem, index)

    def __setitem__(self, index: Any, given: Any) -> None:
        self.labels[index] = self.lift(given).labels

    def copy(self) -> Traced:
        return self.moved(np.copy)

    def __len__(self) -> int:
        return len(self.labels)

    def __iter__(self) -> Iterator[Traced]:
        return (self[i] for i in range(len(self)))

    def __getattr__(self, name: str) -> Any:
        """NumPy calls `element.sin()` on an array of objects, and `intsens.sigmoid` calls `x.sigmoid()`."""
        if name not in _UFUNCS:
            raise AttributeError(f"a traced array has no attribute {name!r}")
        return partial(_UFUNCS[name], self)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        if ufunc.__name__ not in _UFUNCS or method != "__call__" or options:
            raise UnsupportedError(f"numpy.{ufunc.__name__} can't be used like this in a function to analyse")
        return _UFUNCS[ufunc.__name__](*operands)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function.__name__ not in _FUNCTIONS:
            raise UnsupportedError(f"numpy.{function.__name__} can't be used in a function to analyse")
        handler = _FUNCTIONS[function.__name__]
        try:
            inspect.signature(handler).bind(*args, **options)
        except TypeError:
            raise UnsupportedError(f"numpy.{function.__name__} can't take these arguments here") from None
        return handler(*args, **options)

    __add__ = __radd__ = _operator("add")
    __mul__ = __rmul__ = _operator("multiply")
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", reflected=True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", reflected=True)
    __pow__, __rpow__ = _operator("power"), _operator("power", reflected=True)
    __matmul__, __rmatmul__ = _operator("matmul"), _operator("matmul", reflected=True)
    __iadd__, __isub__, __imul__ = _in_place("add"), _in_place("subtract"), _in_place("multiply")
    __itruediv__, __ipow__, __imatmul__ = _in_place("divide"), _in_place("power"), _in_place("matmul")
    __neg__, __pos__, __abs__ = _operator("negative"), _operator("positive"), _operator("absolute")
    __bool__ = __lt__ = __le__ = __gt__ = __ge__ = __eq__ = __ne__ = _refuse(
        "compares or branches on an input"
    )
    __float__ = __int__ = _refuse("turns an input into a plain number, as the math module does")


def _is_constant(x: Any) -> bool:
    if isinstance(x, list | tuple) or (isinstance(x, np.ndarray) and x.dtype == object):
        return all(map(_is_constant, x.flat if isinstance(x, np.ndarray) else x))
    return not isinstance(x, Traced)


def _traced_first(operation: Callable[[Traced, Any], Traced]) -> Callable[[Any, Any], Traced]:
    """For an operation whose operands may be swapped."""
    return lambda x, y: operation(x, y) if isinstance(x, Traced) else operation(y, x)


_add = _traced_first(lambda x, y: x.affine(1.0, y) if _is_constant(y) else x.step(Sum(), y))
_multiply = _traced_first(lambda x, y: x.affine(y, 0.0) if _is_constant(y) else x.step(Product(), y))
_maximum = _traced_first(lambda x, y: x.step(Larger(), y))


def _operand(x: Any, other: Any) -> Any:
    """x as a traced array, or as an enclosure if it is constant. One of the two is traced."""
    if isinstance(x, Traced):
        return x
    return other._constant(x) if _is_constant(x) else other.lift(x)


def _divide(x: Any, y: Any) -> Traced:
    y = _operand(y, x)
    if isinstance(y, Interval) and y.contains(0).any():
        raise InputError("the function divides by a constant that is zero")
    return _multiply(x, np.reciprocal(y))


def _power(x: Any, y: Any) -> Any:
    if not _is_constant(y):
        base = _operand(x, y)
        if isinstance(base, Interval) and np.any(base.lo <= 0):
            raise InputError("the function raises a constant that isn't positive to a power that varies")
        return np.exp(_multiply(y, np.log(base)))
    if np.ndim(y):
        labels, exponents = np.broadcast_arrays(x.labels, np.array(y, dtype=object))
        pairs = zip(labels.flat, exponents.flat, strict=True)
        powers = [_power(Traced(x.builder, label), exponent) for label, exponent in pairs]
        return x.lift(powers).reshape(labels.shape)
    x._constant(y)  # refuses what is no number
    exponent: Any = to_exact(np.asarray(y, dtype=object).item())
    return x.affine(0.0, 1.0) if exponent == 0 else x.step(Unary("power", exponent))


def _matmul(x: Any, y: Any) -> Traced:
    x, y = _operand(x, y), _operand(y, x)
    if not (0 < x.ndim <= 2 and 0 < y.ndim <= 2 and x.shape[-1] == y.shape[0]):
        raise InputError(f"the function multiplies the shapes {x.shape} and {y.shape}, which don't fit")
    for matrix, vector in ((x, y), (y.T, x)):
        if isinstance(matrix, Interval) and matrix.ndim == 2 and vector.ndim == 1:
            return vector._of_value(vector.builder.add(AffineMap(Matrix(matrix)), vector.gathered()), (-1,))
    return _multiply(x, y).sum(-1) if y.ndim == 1 else _multiply(x[..., None], y).sum(-2)


def _join(
    join: Callable[..., Any], parts: Any, *args: Any, like: Traced | None = None, **options: Any
) -> Traced:
    like = next(part for part in parts if isinstance(part, Traced)) if like is None else like
    return Traced(like.builder, join([like.lift(part).labels for part in parts], *args, **options))


def _clip(x: Any, a_min: Any = None, a_max: Any = None) -> Any:
    x = x if a_min is None else _maximum(x, a_min)
    return x if a_max is None else _UFUNCS["minimum"](x, a_max)


def _unary(op: Elementwise) -> Callable[[Traced], Traced]:
    return lambda x: x.step(op)


def _moving(move: Callable[..., Any]) -> Callable[..., Traced]:
    return lambda x, *args, **options: x.moved(move, *args, **options)


def _pi(x: Traced) -> Interval:
    return Interval(np.arctan(x._constant(1))) * 4


_UFUNCS: dict[str, Callable[..., Any]] = {
    **{name: _unary(Unary(name)) for name in RULES},
    **dict.fromkeys(["sigmoid", "expit"], _unary(Activate(Sigmoid()))),
    **dict.fromkeys(["absolute", "fabs"], _unary(Activate(Hinge(left=-1.0)))),
    **dict.fromkeys(["power", "float_power"], _power),
    **dict.fromkeys(["matmul", "dot"], _matmul),
    **dict.fromkeys(["deg2rad", "radians"], lambda x: x * (_pi(x) / 180)),
    **dict.fromkeys(["rad2deg", "degrees"], lambda x: x * (180 / _pi(x))),
    "tanh": _unary(Activate(Tanh())),
    "add": _add,
    "subtract": lambda x, y: _add(x, -_operand(y, x)),
    "multiply": _multiply,
    "divide": _divide,
    "maximum": _maximum,
    "minimum": lambda x, y: -_maximum(-_operand(x, y), -_operand(y, x)),
    "negative": lambda x: x.affine(-1.0, 0.0),
    "positive": Traced.copy,
    "square": lambda x: _power(x, 2),
    "hypot": lambda x, y: np.sqrt(_add(_operand(x, y) ** 2, _operand(y, x) ** 2)),
}
_MOVES = (
    "reshape ravel transpose swapaxes moveaxis squeeze expand_dims broadcast_to take repeat tile flip roll"
)
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _moving(getattr(np, name)) for name in _MOVES.split()},
    **{name: partial(_join, getattr(np, name)) for name in ("stack", "concatenate", "hstack", "vstack")},
    **{name: getattr(Traced, name) for name in ("sum", "mean", "prod", "max", "min", "copy")},
    "shape": lambda x: x.shape,
    "ndim": lambda x: x.ndim,
    "size": lambda x, axis=None: np.size(x.labels, axis),
    "dot": _matmul,
    "clip": _clip,
    "diff": lambda x: x[..., 1:] - x[..., :-1],
    "norm": lambda x: np.sqrt((x**2).sum()),
}
