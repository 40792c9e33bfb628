"""The forward elementary functions (10.5.3, 10.6.1), each with the rule for its decoration."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from flint import arb

from intsens.arithmetic import elementary
from intsens.arithmetic.arrays import steps
from intsens.arithmetic.interval import Interval, common
from intsens.arithmetic.operators import sibling
from intsens.arithmetic.standard import decorations as rules
from intsens.arithmetic.standard.bare import at_precision, broadcast, has_zero
from intsens.arithmetic.standard.decorated import DecoratedInterval, decorate, unpack
from intsens.arithmetic.standard.lifting import Operation, decorated_by


def _forward(name: str, bare: Callable[..., Interval], rule: rules.Rule = rules.continuous) -> Operation:
    operation = decorated_by(rule)(bare)
    operation.__name__ = operation.__qualname__ = name
    operation.__module__ = __name__
    return operation


def _elementary(name: str, rule: rules.Rule = rules.continuous) -> Operation:
    return _forward(name, getattr(elementary, name), rule)


pos = _forward("pos", lambda x: Interval(x))  # a copy, since x may wrap the caller's array
neg = _forward("neg", lambda x: -x)
add = _forward("add", lambda x, y: x + y)
sub = _forward("sub", lambda x, y: x - y)
mul = _forward("mul", lambda x, y: x * y)
div = _forward("div", lambda x, y: x / y, rules.quotient)
recip = _forward("recip", Interval.reciprocal, rules.off_zero)
sqr = _forward("sqr", Interval.square)
sqrt = _forward("sqrt", Interval.sqrt, rules.on_closed(0.0))
abs = _forward("abs", Interval.__abs__)
min = _forward("min", Interval.minimum)
max = _forward("max", Interval.maximum)

pown, rootn = _elementary("pown", rules.whole_power), _elementary("rootn", rules.root)
pow, cbrt, hypot = _elementary("pow", rules.power), _elementary("cbrt"), _elementary("hypot")
r_sqrt = _forward("r_sqrt", lambda x: elementary.rootn(x, -2), rules.above(0.0))
exp, exp2, exp10, expm1, sigmoid = map(_elementary, ("exp", "exp2", "exp10", "expm1", "sigmoid"))
log, log2, log10 = (_elementary(name, rules.above(0.0)) for name in ("log", "log2", "log10"))
logp1 = _forward("logp1", elementary.log1p, rules.above(-1.0))

sin, cos, atan, acot = map(_elementary, ("sin", "cos", "atan", "acot"))
tan, sec = (_elementary(name, rules.off_poles) for name in ("tan", "sec"))
cot, csc = (_elementary(name, rules.off_zeros_of_sine) for name in ("cot", "csc"))
asin, acos = (_elementary(name, rules.on_closed(-1.0, 1.0)) for name in ("asin", "acos"))
atan2 = _elementary("atan2", rules.angle)

sinh, cosh, tanh, sech, asinh = map(_elementary, ("sinh", "cosh", "tanh", "sech", "asinh"))
coth, csch = (_elementary(name, rules.off_zero) for name in ("coth", "csch"))
acosh = _elementary("acosh", rules.on_closed(1.0))
atanh, acoth = _elementary("atanh", rules.inside_unit), _elementary("acoth", rules.outside_unit)


_BELOW_HALF = 0.5 - 2.0**-54


def _away_on_floats(x: Any) -> Any:
    """Adding the double below 1/2 rounds up to the next integer from a tie, and never from below one."""
    if type(x) is float:
        return np.trunc(x + math.copysign(_BELOW_HALF, x))
    moved = np.copysign(_BELOW_HALF, x)
    return np.trunc(np.add(moved, x, out=moved), out=moved)


def _away_on_arb(x: Any) -> Any:
    if not x.is_finite() or x.is_integer():
        return x
    middle = x.floor() + 0.5
    return x.ceil() if x > middle or x == middle > 0 else x.floor()


def _has_tie(value: Interval, x: Interval) -> Any:
    return np.greater_equal(abs(x - value)._hi, 0.5)  # x is within 1/2 of the integer, so this is exact


_AT_INTEGERS, _AT_TIES = rules.stepwise(Interval.subset), rules.stepwise(_has_tie)
sign = _forward("sign", steps.sign, rules.stepwise(lambda _, x: has_zero(x)))
ceil, floor = _forward("ceil", steps.ceil, _AT_INTEGERS), _forward("floor", steps.floor, _AT_INTEGERS)
trunc = _forward("trunc", steps.trunc, rules.stepwise(lambda value, x: value.subset(x) & ~has_zero(value)))
round_ties_to_even = _forward("round_ties_to_even", steps.rint, _AT_TIES)
_away = steps.step_function(_away_on_floats, _away_on_arb)
round_ties_to_away = _forward("round_ties_to_away", _away, _AT_TIES)


@decorated_by(rules.continuous)
def fma(x: Interval, y: Interval, z: Interval) -> Interval:
    """x·y + z, with one rounding."""
    x, y, z = common(x, y, z)
    ends = x._lo, x._hi, y._lo, y._hi, z._lo, z._hi
    shape = np.broadcast(*ends).shape if x.shape or y.shape or z.shape else ()
    if x.precision != 53 or 0 in shape:
        return _fma_in_arb(x, y, z)
    kernels = sibling("standard.kernels")
    if not shape:
        lo, hi = kernels.fma_one(*ends)
        return Interval.unchecked(lo, hi) if lo == lo else _fma_in_arb(x, y, z)
    lo, hi = sibling("doubles.loops").buffered(kernels.fma_loop, shape, *ends)
    if (unsettled := np.isnan(lo)).any():
        settled = _fma_in_arb(*(operand[unsettled] for operand in broadcast(x, y, z)))
        lo[unsettled], hi[unsettled] = settled._lo, settled._hi
    return Interval.unchecked(lo, hi)


def _fma_in_arb(x: Interval, y: Interval, z: Interval) -> Interval:
    """The product is exact at twice the precision, and two roundings in one direction make one."""
    return at_precision(at_precision(x, 2 * x.precision) * y + z, x.precision)


def power(base: Any, exponent: Any) -> DecoratedInterval:
    """`**` on decorated intervals. As for bare ones, a plain whole number means pown and all else pow."""
    (x, y), decorations = unpack((base, exponent))
    if isinstance(exponent, DecoratedInterval | arb):
        return pow(base, exponent)
    result = x**exponent
    whole = y.is_point & steps.floor(y).subset(y)
    local = np.where(whole, rules.whole_power(result, x, y.lo), rules.power(result, x, y))
    return decorate(result, np.minimum(np.minimum(*decorations), local))


def matmul(left: Any, right: Any) -> DecoratedInterval:
    """`@` on decorated intervals. An entry gets the least decoration in its row and its column."""
    (x, y), (of_x, of_y) = unpack((left, right))
    product = x @ y
    rows = np.atleast_2d(of_x).min(-1, keepdims=True, initial=rules.COM)
    columns = (of_y if y.ndim > 1 else of_y[:, None]).min(-2, keepdims=True, initial=rules.COM)
    return decorate(product, np.minimum(rows, columns).reshape(product.shape))
