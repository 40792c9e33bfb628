"""Numbers and interval literals as the exact rationals that they denote, and those rounded to doubles."""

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
_UNCERTAIN = re.compile(r"([+-]?(?=\.?\d)\d*(?:\.(\d*))?)\?(\d*|\?)([ud]?)(e[+-]?\d+)?", re.ASCII)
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


def read_interval(text: str) -> tuple[Exact, Exact]:
    """The exact ends of `[1, 2]`, `[1/3]`, `[0x1p-3,]`, `[empty]`, `[entire]`, `3.56?1` or a bare number.

    These are the literals of IEEE 1788-2015, 9.7 and 12.11. The empty set is (+∞, −∞). A bare `inf` is
    returned as it is, since it may be one end of an interval.
    """
    word = text.strip().lower()
    if match := _UNCERTAIN.fullmatch(word):
        return _uncertain(*match.groups(""))
    if not word.startswith("["):
        return (to_exact(text),) * 2
    ends = [end.strip() for end in word[1:-1].split(",")]
    if not word.endswith("]") or len(ends) > 2:
        raise InputError(f"{reprlib.repr(text)} is not an interval such as [0.1, 0.2]")
    if ends in ([""], ["empty"]):
        return math.inf, -math.inf
    if ends == ["entire"]:
        return -math.inf, math.inf
    lo, hi = to_exact(ends[0] or "-inf"), to_exact(ends[-1] or "inf")
    if lo > hi:
        raise InputError(f"the lower end of {reprlib.repr(text)} is above its upper end")
    if lo == math.inf or hi == -math.inf:
        raise InputError(f"{reprlib.repr(text)} holds no real number")
    return lo, hi


def _uncertain(number: str, decimals: str, radius: str, side: str, exponent: str) -> tuple[Exact, Exact]:
    """m?r: the radius counts units in the last place of m. It is half a unit if absent, and ∞ if `?`."""
    center = to_exact(number + exponent)
    lo: Exact = -math.inf
    hi: Exact = math.inf
    if radius != "?":
        reach = to_exact((radius or "0.5") + exponent) / 10 ** len(decimals)
        lo, hi = center - reach, center + reach
    return center if side == "u" else lo, center if side == "d" else hi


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
