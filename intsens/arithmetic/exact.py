"""Numbers as the exact rationals that they denote, and those rationals rounded to doubles."""

import math
import numbers
import re
import reprlib
import sys
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from intsens.arithmetic.environment import check_environment
from intsens.errors import InputError, LimitError

Exact = Fraction | float  # the only floats are ±∞

MAX_DIGITS = 20_000
MAX_EXPONENT = 20_000  # of ten
MAX_HEXADECIMAL_EXPONENT = 4 * MAX_EXPONENT  # of two

_DECIMAL = re.compile(r"([+-]?(?:\d+(?:\.\d*)?|\.\d+))(?:e([+-]?\d+))?", re.ASCII)
_HEXADECIMAL = re.compile(r"([+-]?)0x(?=\.?[\da-f])([\da-f]*)(?:\.([\da-f]*))?(?:p([+-]?\d+))?", re.ASCII)
_RATIO = re.compile(r"([+-]?\d+)\s*/\s*(\d+)", re.ASCII)
_INFINITY = re.compile(r"[+-]?inf(?:inity)?")


def to_exact(value: Any) -> Exact:
    """The exact value of a number, or of its decimal, hexadecimal or p/q text, as a Fraction or ±∞."""
    if isinstance(value, str | Decimal):
        return _read(str(value))
    if isinstance(value, float | np.floating):
        check_environment()
        if value != value:
            raise InputError("NaN is not a number that can be enclosed")
        return float(value) if abs(value) == math.inf else Fraction(*value.as_integer_ratio())
    if isinstance(value, numbers.Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if isinstance(value, np.ndarray | np.bool_) and value.ndim == 0:
        return to_exact(value.item())
    if type(value).__module__.startswith("mpmath") and hasattr(value, "_mpf_"):
        if callable(value):  # pi, e and the like, which round themselves to mpmath's precision when read
            raise InputError("an mpmath constant has no exact value; use its enclosure, such as mpmath.iv.pi")
        negative, mantissa, exponent, _ = value._mpf_
        if not mantissa:  # zero, infinite or NaN
            return to_exact(float(value))
        return (-1) ** negative * int(mantissa) * power(2, exponent)
    raise InputError(f"expected a real number, not {reprlib.repr(value)}")


def _read(text: str) -> Exact:
    if len(text) > MAX_DIGITS:
        raise LimitError(f"a number may have at most {MAX_DIGITS} characters, and this has {len(text)}")
    word = text.strip().lower().replace("\N{MINUS SIGN}", "-")
    if match := _DECIMAL.fullmatch(word):
        return Fraction(Decimal(match[1])) * power(10, _integer(match[2] or "0"))
    if match := _HEXADECIMAL.fullmatch(word):
        sign, whole, part, exponent = match.groups("")
        return int(sign + whole + part, 16) * power(2, _integer(exponent or "0") - 4 * len(part))
    if (match := _RATIO.fullmatch(word)) and _integer(match[2]):
        return Fraction(_integer(match[1]), _integer(match[2]))
    if _INFINITY.fullmatch(word):
        return float(word)
    raise InputError(f"{reprlib.repr(text)} is not a number")


def _integer(digits: str) -> int:
    return int(Decimal(digits))  # int() has a lower limit on digits than ours


def ratio_text(value: Exact) -> str:
    """p/q, or ±inf, as `to_exact` reads it."""
    if isinstance(value, float):
        return str(value)
    return f"{Decimal(value.numerator)}/{Decimal(value.denominator)}"  # str(int) has a limit on digits


def power(base: int, exponent: int) -> Fraction:
    """2 or 10 to an integer power, within the limit."""
    limit = MAX_HEXADECIMAL_EXPONENT if base == 2 else MAX_EXPONENT
    if abs(exponent) > limit:
        raise LimitError(f"a number's exponent may be at most {limit} in size")
    return Fraction(base) ** exponent


def double_down(value: Exact) -> float:
    """The greatest double that is at most `value`."""
    if isinstance(value, float):
        return value
    check_environment()
    numerator, denominator = value.numerator, value.denominator
    try:
        nearest = numerator / denominator  # Python rounds a quotient of integers correctly
    except OverflowError:
        return sys.float_info.max if numerator > 0 else -math.inf
    p, q = nearest.as_integer_ratio()
    return nearest if p * denominator <= numerator * q else math.nextafter(nearest, -math.inf)


def double_up(value: Exact) -> float:
    """The least double that is at least `value`."""
    return 0.0 - double_down(-value)
