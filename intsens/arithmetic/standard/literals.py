"""Literals with decorations (12.11), and one interval written in each form (13.3, 13.4)."""

import math
import re
import reprlib
from decimal import Decimal
from fractions import Fraction
from typing import Any

from flint import arb

from intsens.arithmetic.exact import Exact, read_interval
from intsens.arithmetic.interval import Interval
from intsens.arithmetic.standard.decorations import CODES, COM, DAC, ILL, NAMES, TRV
from intsens.arithmetic.text import format_down, format_up, ratio_text
from intsens.errors import InputError

_NAI = re.compile(r"\s*\[\s*nai\s*\]\s*", re.IGNORECASE | re.ASCII)
_UNCERTAIN_SPEC = re.compile(r"(?:\.([1-9]\d?))?\?")


def read_bare(text: str) -> tuple[Exact, Exact]:
    """The exact ends of a literal with no decoration."""
    lo, hi = read_interval(text)
    if lo == hi and isinstance(lo, float):
        raise InputError(f"{reprlib.repr(text)} holds no real number")
    return lo, hi


def read_decorated(text: str) -> tuple[Exact, Exact, int]:
    """The exact ends and the decoration of a literal, which must be one that those ends can carry."""
    if _NAI.fullmatch(text):
        return math.inf, -math.inf, int(ILL)
    literal, underscore, name = text.partition("_")
    lo, hi = read_bare(literal)
    most = TRV if lo > hi else DAC if isinstance(lo, float) or isinstance(hi, float) else COM
    code = CODES.get(name.rstrip().lower(), ILL) if underscore else most
    if not ILL < code <= most:
        raise InputError(f"{reprlib.repr(text)} has a decoration that this interval can't carry")
    return lo, hi, int(code)


def write(x: Interval, spec: str, decoration: int | None = None) -> str:
    """A literal that holds one interval. See `interval_to_text` for `spec`."""
    if decoration is not None:
        return "[nai]" if decoration == ILL else f"{write(x, spec)}_{NAMES[decoration]}"
    uncertain = _UNCERTAIN_SPEC.fullmatch(spec)
    if not uncertain and spec not in ("x", "r"):
        return format(x, spec)
    if x.is_empty:
        return "[empty]"
    if uncertain:
        return _uncertain(*x.exact_bounds(), int(uncertain[1] or 1), x.precision)
    ends = map(ratio_text, x.exact_bounds()) if spec == "r" else map(_hexadecimal, (x._lo, x._hi))
    return "[{}, {}]".format(*ends)


def _hexadecimal(end: Any) -> str:
    number = arb(end if isinstance(end, float) else end.item())
    if not number.is_finite():
        return str(float(number))
    mantissa, exponent = map(int, number.man_exp())
    places = max(mantissa.bit_length() - 1, 0)  # after the leading bit
    digits = f"{abs(mantissa) << -places % 4:x}"
    return f"{'-' * (mantissa < 0)}0x{digits[0]}.{digits[1:]}".rstrip(".") + f"p{exponent + places:+d}"


def _uncertain(lo: Any, hi: Any, digits: int, precision: int) -> str:
    """m?r, with the finest last place at which r has no more than `digits` digits."""
    if lo == -math.inf and hi == math.inf:
        return "0??"
    if hi == math.inf or lo == -math.inf:
        end, side = (format_down(lo, 17), "u") if hi == math.inf else (format_up(hi, 17), "d")
        number, e, exponent = end.partition("e")
        return f"{number}??{side}{e}{exponent}"
    middle = (lo + hi) / 2
    reach = max(hi - middle, abs(middle) / 2**precision)  # a point gets the digits that its precision has
    place = Decimal(format_down(reach, 1)).adjusted() - digits
    while True:
        unit = Fraction(10) ** place
        center = round(middle / unit)
        radius = math.ceil(max(hi / unit - center, center - lo / unit))
        if radius < 10**digits and (radius or center % 10 or place >= 0):  # an exact point sheds its zeros
            break
        place += 1
    sign, figures, _ = Decimal(center).as_tuple()
    leading = place + len(figures) - 1
    exponent_of_ten = 0 if place <= 0 and leading >= -4 else leading
    mantissa = Decimal((sign, figures, place - exponent_of_ten))
    return f"{mantissa:f}?{radius}" + f"e{exponent_of_ten:+03d}" * bool(exponent_of_ten)
