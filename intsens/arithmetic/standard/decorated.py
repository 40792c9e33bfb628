"""`DecoratedInterval`: an `Interval` with a decoration on each element (clause 11)."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from intsens.arithmetic.arb.loops import each
from intsens.arithmetic.interval import Axes, Interval, common
from intsens.arithmetic.operators import NotAFloatError, is_operand, sibling
from intsens.arithmetic.standard import literals
from intsens.arithmetic.standard.bare import EMPTY, where
from intsens.arithmetic.standard.decorations import COM, ILL, NAMES, Decoration, codes, strongest
from intsens.arithmetic.standard.signals import IntvlPartOfNaI, signal
from intsens.arithmetic.text import laid_out
from intsens.errors import InputError

_PICKLE_VERSION = 1


def _operator(family: str, name: str, *, reflected: bool = False) -> Callable[..., Any]:
    """A method that calls one of the standard's operations, whose modules build on this one."""

    def method(*operands: Any) -> Any:
        if not all(isinstance(operand, DecoratedInterval) or is_operand(operand) for operand in operands):
            return NotImplemented
        return getattr(sibling(f"standard.{family}"), name)(*operands[:: -1 if reflected else 1])

    return method


def _reduction(reduce: Callable[..., Interval]) -> Callable[..., DecoratedInterval]:
    def method(x: DecoratedInterval, axis: Axes = None, *, keepdims: bool = False) -> DecoratedInterval:
        codes: Any = x._codes
        least = codes.min(axis, keepdims=keepdims, initial=COM)  # each of these is continuous everywhere
        return decorate(reduce(x._bare, axis, keepdims=keepdims), least)

    return method


class DecoratedInterval:
    """Intervals that record whether the functions that gave them were defined and continuous. Immutable.

    The arguments are those of `Interval`, and a literal may end in a decoration, as "[1, 2]_def" does.
    `decoration` lowers the decorations to the ones given. Bad input raises; the standard's constructors,
    `nums_to_interval` and `text_to_interval`, give NaI instead.
    """

    __slots__ = ("_bare", "_codes")
    _bare: Interval  # empty where the decoration is ill
    _codes: np.ndarray

    def __init__(self, lo: Any, hi: Any = None, *, decoration: Any = "com", precision: int | None = None):
        least = codes(decoration)
        lo, least = _split(lo, least)
        hi, least = _split(hi, least)
        own = decorate(Interval(lo, hi, precision=precision), least)
        self._bare, self._codes = own._bare, own._codes

    @staticmethod
    def unchecked(bare: Interval, decorations: Any) -> DecoratedInterval:
        """Pair intervals with decorations of the same shape that they can carry."""
        x = object.__new__(DecoratedInterval)
        x._bare, x._codes = bare, np.asarray(decorations, np.uint8)
        return x

    @staticmethod
    def nai(shape: int | tuple[int, ...] = (), *, precision: int = 53) -> DecoratedInterval:
        """Not an Interval: the result of an invalid construction, and of all that is computed from one."""
        return DecoratedInterval.unchecked(Interval.empty(shape, precision=precision), np.full(shape, ILL))

    @property
    def interval(self) -> Interval:
        """The bare intervals. NaI gives the empty set, and signals IntvlPartOfNaI."""
        if self.is_nai.any():
            signal(IntvlPartOfNaI, "NaI has no interval part; the empty set stands for it")
        return self._bare

    @property
    def decoration(self) -> Any:
        """A `Decoration`, or an array of bytes that compare with them."""
        return self._codes.copy() if self.shape else Decoration(int(self._codes))

    @property
    def is_nai(self) -> Any:
        return self._codes == ILL

    precision = property(lambda x: x._bare.precision)
    shape = property(lambda x: x._bare.shape)
    ndim = property(lambda x: x._bare.ndim)
    size = property(lambda x: x._bare.size)
    T = property(lambda x: x._moved(np.transpose))
    lo, hi = property(_operator("numeric", "inf")), property(_operator("numeric", "sup"))
    mid, rad = property(_operator("numeric", "mid")), property(_operator("numeric", "rad"))
    width, is_empty = property(_operator("numeric", "wid")), property(_operator("boolean", "is_empty"))

    def contains(self, values: Any) -> Any:
        """Whether each number, taken exactly, is a member."""
        return self._bare.contains(values)

    def _moved(self, move: Callable[..., Any], *args: Any, **options: Any) -> DecoratedInterval:
        bare = self._bare.map_ends(move, *args, **options)
        return DecoratedInterval.unchecked(bare, move(self._codes, *args, **options))

    def reshape(self, *shape: Any) -> DecoratedInterval:
        return self._moved(np.ndarray.reshape, *shape)

    def ravel(self) -> DecoratedInterval:
        return self._moved(np.ndarray.ravel)

    def __getitem__(self, index: Any) -> DecoratedInterval:
        return self._moved(np.ndarray.__getitem__, index)

    def __len__(self) -> int:
        return len(self._bare)

    def __iter__(self) -> Iterator[DecoratedInterval]:
        return (self[i] for i in range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return value in self._bare

    __pos__, __neg__ = _operator("forward", "pos"), _operator("forward", "neg")
    __abs__, square = _operator("forward", "abs"), _operator("forward", "sqr")
    sqrt, sigmoid = _operator("forward", "sqrt"), _operator("forward", "sigmoid")
    __add__ = __radd__ = _operator("forward", "add")
    __mul__ = __rmul__ = _operator("forward", "mul")
    __sub__, __rsub__ = _operator("forward", "sub"), _operator("forward", "sub", reflected=True)
    __truediv__, __rtruediv__ = _operator("forward", "div"), _operator("forward", "div", reflected=True)
    __pow__ = _operator("forward", "power")
    __matmul__, __rmatmul__ = _operator("forward", "matmul"), _operator("forward", "matmul", reflected=True)
    __and__ = __rand__ = _operator("sets", "intersection")
    __or__ = __ror__ = _operator("sets", "convex_hull")
    __eq__, __ne__ = _operator("boolean", "equal"), _operator("boolean", "not_equal")
    __hash__ = None  # type: ignore[assignment]
    sum, prod, mean = _reduction(Interval.sum), _reduction(Interval.prod), _reduction(Interval.mean)
    min, max = _reduction(Interval.min), _reduction(Interval.max)

    __bool__, __array__ = Interval.__bool__, Interval.__array__
    __float__ = __int__ = __complex__ = Interval.__float__
    __lt__ = __le__ = __gt__ = __ge__ = Interval.__lt__

    def __rpow__(self, base: Any) -> Any:
        return DecoratedInterval.__pow__(base, self)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options or ufunc.__name__ not in _UFUNCS:
            raise _unsupported(ufunc.__name__)
        return _UFUNCS[ufunc.__name__](*inputs)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function not in _FUNCTIONS or {"out", "dtype"} & options.keys():
            raise _unsupported(function.__name__)
        return _FUNCTIONS[function](*args, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (_PICKLE_VERSION, self._bare, self._codes)

    def __repr__(self) -> str:
        names = laid_out(self.shape, lambda i: repr(NAMES[self._codes.flat[i]]), ", ", 29)
        gap = "\n" + " " * 18 if self.shape else " "
        bare = repr(self._bare).replace("\n", gap)
        return f"DecoratedInterval({bare},{gap}decoration={names})"

    def __format__(self, spec: str) -> str:
        flat = self.ravel()
        return laid_out(self.shape, lambda i: literals.write(flat._bare[i], spec, int(flat._codes[i])), " ")

    def __str__(self) -> str:
        return format(self)


def decorate(bare: Interval, decorations: Any) -> DecoratedInterval:
    """Intervals with these decorations, lowered to what each can carry (11.5.2). The two broadcast."""
    least = np.minimum(strongest(bare), decorations)
    if least.shape != bare.shape or not least.all():
        bare = where(least == ILL, EMPTY, bare)
    return DecoratedInterval.unchecked(bare, least)


def unpack(values: Any) -> tuple[list[Interval], list[Any]]:
    """The bare parts, at one precision, and the decorations of operands of which some are decorated."""
    if any(isinstance(value, Interval) for value in values):
        raise InputError(
            "a bare Interval can't join decorated ones, since its history is unknown; "
            "wrap it in DecoratedInterval(...) if it is an input, or use .interval on the others"
        )
    parts = [_split(value, COM) for value in values]
    intervals = common(*(bare for bare, _ in parts))
    return intervals, [
        found if isinstance(value, DecoratedInterval) else np.minimum(found, strongest(x))
        for value, x, (_, found) in zip(values, intervals, parts, strict=True)
    ]


def _split(value: Any, least: Any) -> tuple[Any, Any]:
    """What `Interval` takes in place of `value`, and `least` lowered to the decorations that were in it."""
    if isinstance(value, DecoratedInterval):
        return value._bare, np.minimum(least, value._codes)
    if isinstance(value, list | tuple) and not all(isinstance(item, float) for item in value):
        items, found = zip(*(_split(item, COM) for item in value), strict=True)
        return items, np.minimum(least, np.stack(np.broadcast_arrays(*found)))
    if isinstance(value, str | np.ndarray) and np.asarray(value).dtype.kind in "UTO":
        bare, found = each(_split_literal, value, outputs=2)
        return bare, np.minimum(least, found.astype(np.uint8))
    return value, np.minimum(least, np.full(np.shape(value), COM))


def _split_literal(item: Any) -> tuple[Any, int]:
    if not isinstance(item, str) or item.strip().lower().lstrip("+-") in ("inf", "infinity"):  # one end
        return item, int(COM)
    code = literals.read_decorated(item)[2]
    return "[empty]" if code == ILL else item.partition("_")[0], code


def _unpickled(version: int, bare: Interval, decorations: np.ndarray) -> DecoratedInterval:
    if version != _PICKLE_VERSION:
        raise InputError(f"this DecoratedInterval was pickled in format {version}, which can't be read here")
    return DecoratedInterval.unchecked(bare, decorations)


def _unsupported(name: str) -> NotAFloatError:
    return NotAFloatError(f"this use of numpy.{name} is not defined for decorated intervals; try x.interval")


def _joined(join: Any, arrays: Any, axis: int | None = 0) -> DecoratedInterval:
    intervals, decorations = unpack(arrays)
    return DecoratedInterval.unchecked(join(intervals, axis), join(decorations, axis))


def _where(condition: Any, x: Any, y: Any) -> DecoratedInterval:
    intervals, decorations = unpack((x, y))
    return DecoratedInterval.unchecked(where(condition, *intervals), np.where(condition, *decorations))


def _moving(move: Any) -> Callable[..., DecoratedInterval]:
    # Through NumPy's dispatch, so that `Interval` gets to refuse an `out` given by position.
    return lambda x, *args, **options: DecoratedInterval.unchecked(
        move(x._bare, *args, **options), move(x._codes, *args, **options)
    )


_SAME_NAME = """add sqrt cbrt hypot exp exp2 expm1 log log2 log10 sin cos tan sinh cosh tanh sign ceil floor
    trunc power matmul"""
_OTHER_NAME = """positive:pos negative:neg subtract:sub multiply:mul divide:div reciprocal:recip square:sqr
    absolute:abs fabs:abs minimum:min maximum:max rint:round_ties_to_even log1p:logp1 expit:sigmoid
    arcsin:asin arccos:acos arctan:atan arctan2:atan2 arcsinh:asinh arccosh:acosh arctanh:atanh
    float_power:power"""
_UFUNCS = {
    **{name: _operator("forward", name) for name in _SAME_NAME.split()},
    **{theirs: _operator("forward", ours) for theirs, ours in (p.split(":") for p in _OTHER_NAME.split())},
    **{name: _operator("boolean", name) for name in ("equal", "not_equal")},
    "bitwise_and": DecoratedInterval.__and__,
    "bitwise_or": DecoratedInterval.__or__,
}
_MOVES = (
    "reshape ravel transpose swapaxes moveaxis squeeze expand_dims broadcast_to take repeat tile flip roll"
)
_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    **{getattr(np, name): _moving(getattr(np, name)) for name in _MOVES.split()},
    **{getattr(np, name): getattr(DecoratedInterval, name) for name in ("sum", "prod", "mean", "min", "max")},
    **{join: functools.partial(_joined, join) for join in (np.stack, np.concatenate)},
    np.where: _where,
    np.shape: lambda x: x.shape,
    np.ndim: lambda x: x.ndim,
}
