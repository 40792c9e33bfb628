"""Numbers and intervals as text: exact, or with digits rounded in one direction."""

import decimal
import math
import re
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

_SPEC = re.compile(
    r"(?P<align>.?[<>^])?(?P<sign>[-+ ]?)(?P<width>[1-9]\d{0,3})?"
    r"(?:\.(?P<digits>\d{1,4}))?(?P<kind>[eEfFgG%]?)"
)
_PRINTABLE = 1 << 16  # Arb's exponents have no limit; digits are worked out within 2^±this


def format_down(number: Any, digits: int = 6) -> str:
    """A number rounded down to this many significant digits, in the style of the format `g`."""
    return _directed(number, ROUND_FLOOR, digits, "g")


def format_up(number: Any, digits: int = 6) -> str:
    """A number rounded up to this many significant digits."""
    return _directed(number, ROUND_CEILING, digits, "g")


def ratio_text(value: Exact) -> str:
    """p/q, or ±inf, as `to_exact` reads it."""
    if isinstance(value, float):
        return str(value)
    return f"{Decimal(value.numerator)}/{Decimal(value.denominator)}"  # str(int) has a limit on digits


def exact_text(value: Exact, digits: int = 60) -> str:
    """A decimal if one of this many significant digits is exact, or else p/q."""
    below = format_down(value, digits)
    return below if below == format_up(value, digits) else ratio_text(value).removesuffix("/1")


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
