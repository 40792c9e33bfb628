"""Elementary functions as steps of a program, each with its derivative, its domain and its turning points."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from operator import add, sub
from typing import Any, NamedTuple

import numpy as np

from intsens.arithmetic import Interval
from intsens.arithmetic.linear import AffineMap, Planes
from intsens.arithmetic.twin import Twin, TwinMatrix
from intsens.network import Sum
from intsens.propagation.elementwise import Activate, Elementwise
from intsens.propagation.indices.natural import activate, image
from intsens.propagation.program import Program

Test = Callable[[Interval], Any]

_FAINT = 2.0**-200


def _above(limit: float, *, strictly: bool) -> tuple[Test, Test]:
    if strictly:
        return lambda z: (-z).strictly_precedes(-limit), lambda z: z.precedes(limit)
    return lambda z: (-z).precedes(-limit), lambda z: z.strictly_precedes(limit)


def _within_one(*, strictly: bool) -> tuple[Test, Test]:
    inside, outside = _above(-1.0, strictly=strictly)
    return lambda z: inside(-abs(z)), lambda z: outside(-abs(z))


_NOT_ZERO = (lambda z: ~z.contains(0), lambda z: z == 0)
_NO_POLE = (lambda z: ~Interval(np.cos(z)).contains(0), lambda z: z.is_empty)  # none is ever certain


def _zero(x: Twin) -> list[Any]:
    return [0.0]


def _waves(first: float) -> Callable[[Twin], list[Any]]:
    """The turning points at (first + k)·π from just before x on. Floats choose k; any point of x is sound."""

    def turns(x: Twin) -> list[Any]:
        pi = 4 * np.arctan(Interval(1, precision=x.precision))
        start = np.floor(x.lo.mid / np.pi - first)
        return [pi * (Interval(start + k, precision=x.precision) + first) for k in range(3)]

    return turns


class Rule(NamedTuple):
    slope: Callable[[Any], Any]
    domain: tuple[Test, Test] | None = None  # whether an interval is all inside it, and all outside it
    turns: Callable[[Twin], list[Any]] | None = None


def _log_of(base: int, like: Any) -> Any:
    return np.log(Interval(base, precision=like.precision) if isinstance(like, Interval) else base)


RULES = {
    "exp": Rule(np.exp),
    "expm1": Rule(np.exp),
    "exp2": Rule(lambda z: np.exp2(z) * _log_of(2, z)),
    "log": Rule(lambda z: 1 / z, _above(0.0, strictly=True)),
    "log2": Rule(lambda z: 1 / (z * _log_of(2, z)), _above(0.0, strictly=True)),
    "log10": Rule(lambda z: 1 / (z * _log_of(10, z)), _above(0.0, strictly=True)),
    "log1p": Rule(lambda z: 1 / (z + 1), _above(-1.0, strictly=True)),
    "sqrt": Rule(lambda z: 0.5 / np.sqrt(z), _above(0.0, strictly=False)),
    "cbrt": Rule(lambda z: 1 / (3 * np.square(np.cbrt(z)))),
    "reciprocal": Rule(lambda z: -1 / np.square(z), _NOT_ZERO),
    "sin": Rule(np.cos, turns=_waves(0.5)),
    "cos": Rule(lambda z: -np.sin(z), turns=_waves(0.0)),
    "tan": Rule(lambda z: 1 + np.square(np.tan(z)), _NO_POLE),
    "arcsin": Rule(lambda z: 1 / np.sqrt(1 - np.square(z)), _within_one(strictly=False)),
    "arccos": Rule(lambda z: -1 / np.sqrt(1 - np.square(z)), _within_one(strictly=False)),
    "arctan": Rule(lambda z: 1 / (1 + np.square(z))),
    "sinh": Rule(np.cosh),
    "cosh": Rule(np.sinh, turns=_zero),
    "arcsinh": Rule(lambda z: 1 / np.sqrt(1 + np.square(z))),
    "arccosh": Rule(lambda z: 1 / np.sqrt(np.square(z) - 1), _above(1.0, strictly=False)),
    "arctanh": Rule(lambda z: 1 / (1 - np.square(z)), _within_one(strictly=True)),
}


class Formula(Elementwise):
    """A continuous function, on boxes where it is proved to be defined, bounded by the mean value form."""

    @abstractmethod
    def natural(self, *sources: Twin) -> Twin:
        """The range over the sources, with each end enclosed."""

    def planes(self, *sources: Any) -> Planes:
        """f(z) − Σ sᵢzᵢ ∈ f(c) − Σ sᵢcᵢ + Σ (∂ᵢf − sᵢ)(zᵢ − cᵢ), for any floats s and a point c of z."""
        flat, partials = self(*sources), self.partials(*sources)
        middles = [Interval(z.mid, precision=z.precision) for z in sources]
        slopes = [partial.mid for partial in partials]
        terms = zip(partials, slopes, sources, middles, strict=True)
        rest = reduce(add, ((partial - s) * (z - c) - c * s for partial, s, z, c in terms), self(*middles))
        useful = ~rest.is_empty & (rest.width < flat.width)
        for z, middle in zip(sources, middles, strict=True):
            useful &= middle.subset(z) & self.smooth_on(z)
        # Otherwise all but flat planes. What slope they keep tells the search which inputs lie behind them.
        faint = [np.where(z.mag < 2.0**30, _FAINT, 0.0) for z in sources]
        flat = reduce(sub, (z * s for z, s in zip(sources, faint, strict=True)), flat)
        chosen = tuple(np.where(useful, *either) for either in zip(slopes, faint, strict=True))
        rest = np.where(useful, rest, flat)
        return Planes(chosen, chosen, rest.lo, rest.hi)

    def smooth_on(self, z: Interval) -> Any:
        return True

    def bends(self, *sources: Interval) -> Any:
        return ~sources[0].is_point | ~sources[-1].is_point


@dataclass(frozen=True)
class Unary(Formula):
    """One of `RULES`, or z to a constant power."""

    name: str
    exponent: Fraction | None = None

    @property
    def rule(self) -> Rule:
        if (p := self.exponent) is None:
            return RULES[self.name]
        domain = (_NOT_ZERO if p < 0 else None) if p.denominator == 1 else _above(0.0, strictly=p < 0)
        return Rule(lambda z: _power(z, p - 1) * _like(p, z), domain, _zero)

    def _value(self, z: Any) -> Any:
        return getattr(np, self.name)(z) if self.exponent is None else _power(z, self.exponent)

    def __call__(self, *sources: Any) -> Any:
        return _never_empty(self._value(*sources))

    def partials(self, *sources: Any) -> tuple[Any, ...]:
        (z,), slope = sources, _never_empty(self.rule.slope(*sources))
        return (np.where(self.smooth_on(z), slope, Interval.entire()) if isinstance(z, Interval) else slope,)

    def smooth_on(self, z: Interval) -> Any:
        domain = self.rule.domain
        return True if domain is None else domain[0](z)

    def natural(self, *sources: Twin) -> Twin:
        turns = self.rule.turns
        return image(self, sources[0], turns(sources[0]) if turns else ())


def _like(number: Fraction, z: Any) -> Any:
    return Interval(number, precision=z.precision) if isinstance(z, Interval) else float(number)


def _power(z: Any, exponent: Fraction) -> Any:
    return z ** (int(exponent) if exponent.denominator == 1 else _like(exponent, z))


def _never_empty(y: Any) -> Any:
    """Rounding can put a thin box just outside the domain. Nothing is known of the value there."""
    return np.where(y.is_empty, Interval.entire(), y) if isinstance(y, Interval) and y.is_empty.any() else y


@dataclass(frozen=True)
class Larger(Formula):
    """max(u, v)."""

    def __call__(self, *sources: Any) -> Any:
        return np.maximum(*sources)

    def partials(self, *sources: Any) -> tuple[Any, ...]:
        u, v = sources
        if not isinstance(u, Interval):
            return (u > v) * 1.0, (u <= v) * 1.0
        first = Interval(v.strictly_precedes(u) * 1.0, ~u.strictly_precedes(v) * 1.0, precision=u.precision)
        return first, 1 - first

    def natural(self, *sources: Twin) -> Twin:
        u, v = sources
        return Twin(u.lo.maximum(v.lo), u.hi.maximum(v.hi))


def natural_sweep(program: Program, x: Twin) -> list[Twin]:
    """Every value of a traced program, as exact interval arithmetic gives it."""
    values = [x]
    for op, sources in program.steps:
        operands = [values[source] for source in sources]
        if isinstance(op, AffineMap):
            values.append(TwinMatrix.of(op.matrix).apply(operands[0], op.offset))
        elif isinstance(op, Formula):
            values.append(op.natural(*operands))
        elif isinstance(op, Activate):
            values.append(activate(op.activation, *operands))
        else:
            values.append(reduce(add, operands) if isinstance(op, Sum) else op(*operands))
    return values
