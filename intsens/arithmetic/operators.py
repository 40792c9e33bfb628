"""How a method of `Interval` reaches the loop for its kind of endpoint."""

from __future__ import annotations  # so that `inspect.signature` needs none of the TYPE_CHECKING names

from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
from flint import arb

from intsens.arithmetic.arb import loops as arb_loops
from intsens.arithmetic.endpoints import NUMBERS
from intsens.arithmetic.environment import check_environment
from intsens.errors import UnsupportedError

if TYPE_CHECKING:
    from intsens.arithmetic.interval import Interval

_OPERANDS = (float, int, np.ndarray, np.generic, list, tuple, str, Fraction, Decimal, arb)
KNOWN_UFUNCS: dict[np.ufunc, Callable[..., Any]] = {}  # those already looked up, to skip the search
_new = object.__new__


class NotAFloatError(UnsupportedError, TypeError):
    """An interval was used where only a float has a meaning."""


def is_operand(value: Any) -> bool:
    """Whether it may stand beside an Interval in an operation. Other types get their turn to handle it."""
    if isinstance(value, (sibling("interval").Interval, *_OPERANDS)):
        return True
    return type(value).__module__.startswith("mpmath")


@cache
def sibling(name: str) -> Any:
    """A sibling that needs Numba, or that builds on `Interval`, imported on first use."""
    return import_module(f"intsens.arithmetic.{name}")


def unary(name: str, doc: str) -> Callable[[Interval], Interval]:
    one: Any = None

    def method(x: Interval) -> Interval:
        nonlocal one
        z = _new(type(x))
        z._precision = x._precision
        if x._precision != 53:
            z._lo, z._hi = arb_loops.apply(name, x._precision, x._lo, x._hi)
            return z
        check_environment()
        a, b = x._lo, x._hi
        if type(a) is float:
            one = one or sibling("doubles.loops").scalar_kernel(name)
            z._lo, z._hi = one(a, b)
        else:
            loops = sibling("doubles.loops")
            z._lo, z._hi = loops.unary(loops.array_kernel(name), a, b)
        return z

    method.__name__, method.__doc__ = name, doc
    return method


def binary(name: str, doc: str = "", *, reflected: bool = False) -> Callable[[Interval, Any], Interval]:
    """A method for one of the `formulas`. It has few steps, since on scalars they are the whole cost."""
    one: Any = None

    def method(x: Interval, y: Any) -> Interval:
        nonlocal one
        if type(y) is type(x) and y._precision == x._precision:
            c, d = y._lo, y._hi
        elif type(y) in NUMBERS and -(2**53) <= y <= 2**53 and x._precision == 53:
            c = d = float(y)
        elif doc or is_operand(y):  # an operator, unlike a named method, can decline
            x, y = sibling("interval").common(x, y)
            c, d = y._lo, y._hi
        else:
            return NotImplemented
        a, b = x._lo, x._hi
        if reflected:
            a, b, c, d = c, d, a, b
        z = _new(type(x))
        z._precision = x._precision
        if x._precision != 53:
            z._lo, z._hi = arb_loops.apply(name, x._precision, a, b, c, d)
            return z
        check_environment()
        if type(a) is float and type(c) is float:
            one = one or sibling("doubles.loops").scalar_kernel(name)
            z._lo, z._hi = one(a, b, c, d)
        else:
            loops = sibling("doubles.loops")
            z._lo, z._hi = loops.binary(loops.array_kernel(name), a, b, c, d)
        return z

    method.__name__, method.__doc__ = name, doc
    return method


def refusal(message: str) -> Callable[..., Any]:
    def refuse(*_: object, **__: object) -> Any:
        raise NotAFloatError(message)

    return refuse
