"""Exact Arb numbers as endpoints: the precision in force, and exact or directed conversions.

Python's `-x` and `abs(x)` round an arb to the precision in force. Use `negated` and `magnitude`.
"""

import math
import threading
from fractions import Fraction

from flint import arb, ctx

from intsens.errors import LimitError

INFINITY, MINUS_INFINITY, ZERO = arb.pos_inf(), arb.neg_inf(), arb(0)
MAX_BINARY_EXPONENT = 1 << 24  # of an endpoint that is turned into a Fraction

_lock = threading.RLock()


class working_precision:
    """Run Arb at this precision. Arb's precision is global to the process, so threads take turns.

    It is entered for each value of an elementary function, which a generator would take longer than.
    """

    def __init__(self, bits: int) -> None:
        self._bits = bits

    def __enter__(self) -> None:
        _lock.acquire()
        self._before, ctx.prec = ctx.prec, self._bits

    def __exit__(self, *_: object) -> None:
        ctx.prec = self._before
        _lock.release()


def ball_bounds(ball: arb, precision: int) -> tuple[arb, arb]:
    """The ends of a ball as exact numbers of `precision` bits, rounded outward. NaN gives the whole line."""
    if not ball.is_finite():
        return (ball, ball) if ball.is_exact() and not ball.is_nan() else (MINUS_INFINITY, INFINITY)
    with working_precision(precision):
        return ball.lower(), ball.upper()


def negated(x: arb) -> arb:
    """−x, exactly."""
    return x.neg(exact=True)


def magnitude(x: arb) -> arb:
    """|x|, exactly."""
    return negated(x) if x < ZERO else x


def float_down(x: arb) -> float:
    """The greatest double that is at most x (at most every member, if x is a ball)."""
    if not x.is_exact():
        x = ball_bounds(x, 53)[0]
    double = float(x)  # one of the two beside x, or an infinity past them all
    while arb(double) > x:  # a comparison of exact numbers is exact
        double = math.nextafter(double, -math.inf)
    return double if double == double else -math.inf  # Arb can call a NaN exact


def float_up(x: arb) -> float:
    """The least double that is at least x."""
    return 0.0 - float_down(negated(x))


def to_fraction(x: arb) -> Fraction:
    """A finite, exact arb as the rational number that it is."""
    mantissa, exponent = map(int, x.man_exp())
    if abs(exponent) > MAX_BINARY_EXPONENT:
        raise LimitError(f"an endpoint beyond 2^±{MAX_BINARY_EXPONENT} is too long to write as a fraction")
    return Fraction(mantissa << exponent) if exponent >= 0 else Fraction(mantissa, 1 << -exponent)


def fraction_down(value: Fraction | float, precision: int) -> arb:
    """The greatest number of `precision` bits that is at most `value`. A float is kept as it is."""
    if isinstance(value, float):
        return arb(value)
    numerator, denominator = value.numerator, value.denominator
    shift = max(0, precision + 2 + denominator.bit_length() - numerator.bit_length())
    scaled = (numerator << shift) // denominator  # has more than `precision` bits, so two floors make one
    excess = max(0, scaled.bit_length() - precision)
    return arb((scaled >> excess, excess - shift))


def fraction_up(value: Fraction | float, precision: int) -> arb:
    """The least number of `precision` bits that is at least `value`."""
    return negated(fraction_down(-value, precision))
