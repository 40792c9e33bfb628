"""What NumPy's functions mean for intervals (NEP 13 and NEP 18). Any that isn't listed here raises."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from intsens.arithmetic.arrays import reductions, steps
from intsens.arithmetic.arrays.functions import power
from intsens.arithmetic.interval import Interval, as_sets, common
from intsens.arithmetic.operators import KNOWN_UFUNCS, NotAFloatError, is_operand, sibling


def _either_way(forward: Any, backward: Any) -> Callable[[Any, Any], Any]:
    return lambda x, y: forward(x, y) if isinstance(x, Interval) else backward(y, x)


def _of_two(name: str) -> Callable[[Any, Any], Interval]:
    return lambda x, y: getattr(sibling("elementary"), name)(x, y)


def _pi(x: Interval) -> Interval:
    return 4 * sibling("elementary").atan(Interval(1, precision=x.precision))


_TRIGONOMETRY = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
_SAME_NAME = ("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt", *_TRIGONOMETRY)
_ELEMENTARY = {
    **{name: name for name in _SAME_NAME},
    **{f"arc{name}": f"a{name}" for name in _TRIGONOMETRY},
    "expit": "sigmoid",  # scipy.special's
}
_UFUNCS: dict[str, Callable[..., Any]] = {
    "add": _either_way(Interval.__add__, Interval.__radd__),
    "subtract": _either_way(Interval.__sub__, Interval.__rsub__),
    "multiply": _either_way(Interval.__mul__, Interval.__rmul__),
    "divide": _either_way(Interval.__truediv__, Interval.__rtruediv__),
    "matmul": _either_way(Interval.__matmul__, Interval.__rmatmul__),
    "minimum": _either_way(Interval.minimum, Interval.minimum),
    "maximum": _either_way(Interval.maximum, Interval.maximum),
    "bitwise_or": _either_way(Interval.hull, Interval.hull),
    "bitwise_and": _either_way(Interval.intersect, Interval.intersect),
    "equal": _either_way(Interval.__eq__, Interval.__eq__),
    "not_equal": _either_way(Interval.__ne__, Interval.__ne__),
    "negative": operator.neg,
    "positive": operator.pos,
    "square": Interval.square,
    "sqrt": Interval.sqrt,
    "reciprocal": Interval.reciprocal,
    "arctan2": _of_two("atan2"),
    "hypot": _of_two("hypot"),
    **dict.fromkeys(["absolute", "fabs"], abs),
    **dict.fromkeys(["power", "float_power"], power),
    **dict.fromkeys(["deg2rad", "radians"], lambda x: x * _pi(x) / 180),
    **dict.fromkeys(["rad2deg", "degrees"], lambda x: x * 180 / _pi(x)),
    **dict.fromkeys(["less", "less_equal", "greater", "greater_equal"], Interval.__lt__),
    **{name: getattr(steps, name) for name in ("floor", "ceil", "trunc", "rint", "sign")},
}
_REDUCTIONS: dict[str, Any] = {
    "add": Interval.sum,
    "multiply": Interval.prod,
    "maximum": Interval.max,
    "minimum": Interval.min,
}


def call_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """`Interval.__array_ufunc__`."""
    name = ufunc.__name__
    for value in inputs:
        if type(value) is not Interval and not is_operand(value):
            return NotImplemented
    if method == "__call__" and not options and (name in _UFUNCS or name in _ELEMENTARY):
        function = _UFUNCS.get(name) or getattr(sibling("elementary"), _ELEMENTARY[name])
        KNOWN_UFUNCS[ufunc] = function
        return function(*inputs)
    if method == "reduce" and name in _REDUCTIONS and options.keys() <= {"axis", "keepdims"}:
        return _REDUCTIONS[name](*inputs, **{"axis": 0, **options})
    if "out" in options:
        raise NotAFloatError("an interval can't be written into an array; for a += x, write a = a + x")
    call = name if method == "__call__" else f"{name}.{method}"
    raise _unsupported(f"{call} with {', '.join(options)}=" if options else call)


def _unsupported(call: str) -> NotAFloatError:
    return NotAFloatError(f"numpy.{call} is not defined for intervals; x.lo, x.hi and x.mid are plain arrays")


def _moving(function: Any) -> Callable[..., Interval]:
    return lambda x, *args, **options: x.map_ends(function, *args, **options)


def _each_moved(function: Any) -> Callable[..., Any]:
    def move(*arrays: Any) -> Any:
        moved = tuple(x.map_ends(function) if isinstance(x, Interval) else function(x) for x in arrays)
        return moved if len(moved) > 1 else moved[0]

    return move


def _joining(function: Any) -> Callable[..., Interval]:
    def join(arrays: Any, *args: Any, **options: Any) -> Interval:
        parts = common(*arrays)
        lo = function([part._lo for part in parts], *args, **options)
        hi = function([part._hi for part in parts], *args, **options)
        return Interval.unchecked(lo, hi, parts[0].precision)

    return join


def _splitting(function: Any) -> Callable[..., list[Interval]]:
    def split(x: Interval, *args: Any, **options: Any) -> list[Interval]:
        pairs = zip(function(x._lo, *args, **options), function(x._hi, *args, **options), strict=True)
        return [Interval.unchecked(lo, hi, x.precision) for lo, hi in pairs]

    return split


def _filling(function: Any) -> Callable[..., Interval]:
    """For a function that moves elements and fills the gaps with the integer 0."""

    def fill(x: Interval, k: int = 0) -> Interval:
        places = function(np.arange(1, x.size + 1).reshape(x.shape), k)
        return _joining(np.concatenate)([[0.0], x.ravel()])[places]

    return fill


def _where(condition: Any, x: Any, y: Any) -> Interval:
    condition, (x, y) = np.asarray(condition), common(x, y)
    lo, hi = np.where(condition, x._lo, y._lo), np.where(condition, x._hi, y._hi)
    return Interval.unchecked(lo, hi, x.precision)


def _clip(x: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Interval:
    low, high = a_min if min is None else min, a_max if max is None else max
    x = x if low is None else np.maximum(x, low)
    return x if high is None else np.minimum(x, high)


def _full_like(x: Interval, fill_value: Any, *, shape: Any = None) -> Interval:
    value = Interval(fill_value, precision=x.precision)
    return value.map_ends(np.broadcast_to, x.shape if shape is None else shape).map_ends(np.array, order="C")


def _broadcast_arrays(*arrays: Any) -> tuple[Interval, ...]:
    parts = [x if x is given else Interval(x) for x, given in zip(common(*arrays), arrays, strict=True)]
    shape = np.broadcast_shapes(*(part.shape for part in parts))
    return tuple(part.map_ends(np.broadcast_to, shape) for part in parts)


def _array_equal(x: Any, y: Any) -> bool:
    x, y = as_sets(x, y) if isinstance(x, Interval) else as_sets(y, x)
    return x.shape == y.shape and bool(np.all(x == y))


def _diff(x: Interval, *, axis: int = -1) -> Interval:
    x = x.swapaxes(0, axis)
    return (x[1:] - x[:-1]).swapaxes(0, axis)


def _outer(x: Any, y: Any) -> Interval:
    x, y = common(x, y)
    return x.reshape(-1, 1) * y.ravel()


_MOVES = """
    reshape ravel transpose matrix_transpose swapaxes moveaxis squeeze expand_dims broadcast_to
    take take_along_axis repeat tile flip fliplr flipud roll diagonal delete copy
"""
_OUT_POSITION: dict[Any, int] = {np.take: 3, np.stack: 2, np.concatenate: 2}
_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    **{getattr(np, name): _moving(getattr(np, name)) for name in _MOVES.split()},
    **{f: _joining(f) for f in (np.stack, np.concatenate, np.hstack, np.vstack, np.dstack, np.column_stack)},
    **{f: _splitting(f) for f in (np.split, np.array_split, np.hsplit, np.vsplit)},
    **{f: _filling(f) for f in (np.diag, np.tril, np.triu)},
    **dict.fromkeys([np.max, np.amax], Interval.max),
    **dict.fromkeys([np.min, np.amin], Interval.min),
    **{f: _each_moved(f) for f in (np.atleast_1d, np.atleast_2d, np.atleast_3d)},
    np.sum: Interval.sum,
    np.prod: Interval.prod,
    np.mean: Interval.mean,
    np.cumsum: lambda x, axis=None: reductions.running(operator.add, x, axis),
    np.cumprod: lambda x, axis=None: reductions.running(operator.mul, x, axis),
    np.trace: lambda x: x.map_ends(np.diagonal).sum(-1),
    np.dot: lambda x, y: sibling("arrays.products").dot(x, y),
    np.append: lambda x, y, axis=None: _joining(np.concatenate)([x, y], axis),
    np.outer: _outer,
    np.diff: _diff,
    np.where: _where,
    np.clip: _clip,
    np.full_like: _full_like,
    np.zeros_like: lambda x, *, shape=None: _full_like(x, 0.0, shape=shape),
    np.ones_like: lambda x, *, shape=None: _full_like(x, 1.0, shape=shape),
    np.broadcast_arrays: _broadcast_arrays,
    np.array_equal: _array_equal,
    np.shape: lambda x: x.shape,
    np.ndim: lambda x: x.ndim,
    np.size: lambda x, axis=None: np.size(x._lo, axis),
}


def call_function(function: Any, types: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """`Interval.__array_function__`."""
    if not all(issubclass(kind, Interval | np.ndarray) for kind in types):
        return NotImplemented
    if function not in _FUNCTIONS:
        raise _unsupported(function.__name__)
    # Both ends would be written to one `out`, and a `dtype` would round them.
    place = _OUT_POSITION.get(function, len(args))
    if len(args) > place or options.get("out") is not None or options.get("dtype") is not None:
        raise _unsupported(f"{function.__name__} with out= or dtype=")
    if function in (np.ravel, np.reshape):  # the two ends may lie differently in memory
        orders = [value.upper() for value in (*args, *options.values()) if isinstance(value, str)]
        if {"A", "K"}.intersection(orders):
            raise _unsupported(f"{function.__name__} in the order of memory")
    return _FUNCTIONS[function](*args, **{k: v for k, v in options.items() if k not in ("out", "dtype")})
