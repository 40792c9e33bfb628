"""Interval literals, read exactly (IEEE 1788-2015, 9.7 and 12.11), and digits rounded in one direction."""

import decimal
import math
import re
import reprlib
from collections.abc import Callable
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb

from intsens.arithmetic.arb.numbers import magnitude, to_fraction
from intsens.arithmetic.environment import check_environment
from intsens.arithmetic.exact import MAX_DIGITS, MAX_HEXADECIMAL_EXPONENT, Exact, to_exact
from intsens.errors import InputError, LimitError

_UNCERTAIN = re.compile(r"([+-]?(?=\.?\d)\d*(?:\.(\d*))?)\?(\d*|\?)([ud]?)(e[+-]?\d+)?", re.ASCII)
_SPEC = re.compile(
    r"(?P<align>.?[<>^])?(?P<sign>[-+ ]?)(?P<width>[1-9]\d{0,3})?"
    r"(?:\.(?P<digits>\d{1,4}))?(?P<kind>[eEfFgG%]?)"
)
_PRINTABLE = 1 << 16  # Arb's exponents have no limit; digits are worked out within 2^±this


def read_interval(text: str) -> tuple[Exact, Exact]:
    """The exact ends of `[1, 2]`, `[1/3]`, `[0x1p-3,]`, `[empty]`, `[entire]`, `3.56?1` or a bare number.

    The empty set is (+∞, −∞). A bare `inf` is returned as it is, since it may be one end of an interval.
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


def format_down(number: Any, digits: int = 6) -> str:
    """A number rounded down to this many significant digits, in the style of the format `g`."""
    return _directed(number, ROUND_FLOOR, digits, "g")


def format_up(number: Any, digits: int = 6) -> str:
    """A number rounded up to this many significant digits."""
    return _directed(number, ROUND_CEILING, digits, "g")


def _printable(number: Any, rounding: str) -> Exact:
    if not isinstance(number, arb):
        return to_exact(number)
    if not number.is_finite():
        return float(number)
    size, sign = magnitude(number), 1 if number > 0 else -1
    away = (rounding == ROUND_CEILING) == (sign > 0)
    if size > arb((1, _PRINTABLE)):
        return sign * (math.inf if away else Fraction(2) ** _PRINTABLE)
    if 0 < size < arb((1, -_PRINTABLE)):
        return sign * away * Fraction(2) ** -_PRINTABLE
    return to_fraction(number)


def _directed(number: Any, rounding: str, digits: int, kind: str) -> str:
    """The text that Python gives a float under `.{digits}{kind}`, but rounded one way."""
    if digits > MAX_DIGITS:
        raise LimitError(f"at most {MAX_DIGITS} digits can be printed")
    if isinstance(number, float) and number != number:
        return "nan"
    value = _printable(number, rounding)
    if isinstance(value, float):
        return str(value)
    if kind in "f%":
        scaled = value * 10**digits * (100 if kind == "%" else 1)
        sign, figures, _ = Decimal((math.floor if rounding == ROUND_FLOOR else math.ceil)(scaled)).as_tuple()
        return f"{Decimal((sign, figures, -digits)):f}" + kind.strip("f")
    significant = digits + 1 if kind == "e" else max(digits, 1)
    context = decimal.Context(significant, rounding, decimal.MIN_EMIN, decimal.MAX_EMAX, traps=[])
    rounded = context.divide(value.numerator, value.denominator).normalize(context)
    exponent = rounded.adjusted()
    if kind == "g" and -4 <= exponent < significant:
        return f"{rounded:f}"
    mantissa = rounded.scaleb(-exponent, context)
    return format(mantissa, f".{digits}f" if kind == "e" else "f") + f"e{exponent:+03d}"


def format_ends(lo: Any, hi: Any, spec: str, *, inward: bool = False) -> str:
    """Intervals under a float's format spec, six significant digits by default. A width pads each pair."""
    match = _SPEC.fullmatch(spec)
    if not match:
        raise InputError(f"{spec!r} is not a format for intervals; use one such as .6g, .3f, .2e or >24.4g")
    digits, kind = int(match["digits"] or 6), match["kind"] or "g"
    roundings = (ROUND_CEILING, ROUND_FLOOR) if inward else (ROUND_FLOOR, ROUND_CEILING)

    def pair(*ends: Any) -> str:
        texts = [_directed(end, way, digits, kind.lower()) for end, way in zip(ends, roundings, strict=True)]
        if ends[0] > ends[1] or (inward and _is_reversed(*texts)):
            return "[empty]"
        texts = [text if text[0] == "-" else match["sign"].strip("-") + text for text in texts]
        text = f"[{texts[0]}, {texts[1]}]"
        return text.upper() if kind.isupper() else text

    lo, hi, padding = np.asarray(lo), np.asarray(hi), (match["align"] or ">") + (match["width"] or "")
    return laid_out(lo.shape, lambda i: format(pair(lo.flat[i], hi.flat[i]), padding), " ")


def _is_reversed(lo: str, hi: str) -> bool:
    return Decimal(lo.rstrip("%")) > Decimal(hi.rstrip("%"))


def laid_out(shape: tuple[int, ...], element: Callable[[int], str], separator: str, indent: int = 0) -> str:
    """Elements, by flat index, arranged and abridged as NumPy does."""
    indices = np.arange(math.prod(shape)).reshape(shape)
    formatter: Any = {"int": element}
    return np.array2string(indices, separator=separator, prefix=" " * indent, formatter=formatter)


def _literal(end: Any) -> str:
    """Python source for an endpoint, with no rounding: a float if it is one, or else hexadecimal text."""
    nearest = float(end)
    if nearest == end:
        return repr(nearest + 0.0) if math.isfinite(nearest) else f"'{nearest}'"
    mantissa, exponent = end.man_exp()
    if abs(exponent) > MAX_HEXADECIMAL_EXPONENT:  # too far out to be read as text
        return f"flint.arb(({int(mantissa):#x}, {exponent}))"
    return f"'{int(mantissa):#x}p{exponent}'"


def source(name: str, lo: Any, hi: Any, precision: int) -> str:
    """The call that builds exactly these intervals."""
    check_environment()
    lo, hi, option = np.asarray(lo), np.asarray(hi), f", precision={precision}" * (precision != 53)
    if (lo > hi).all():
        return f"{name}.empty({lo.shape if lo.ndim or option else ''}{option})"
    indent = len(name) + 1

    def side(end: np.ndarray) -> str:
        return laid_out(end.shape, lambda i: _literal(end.flat[i]), ", ", indent)

    low, high = side(lo), side(hi)
    gap = "\n" + " " * indent if "\n" in low + high else " "
    return f"{name}({low},{gap}{high}{option})"
