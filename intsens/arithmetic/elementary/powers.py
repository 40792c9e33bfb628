"""The float64 images of the functions of two arguments: powers, roots, hypot and atan2. See `images`."""

import math
from typing import Any

import numpy as np

from intsens.arithmetic.elementary.balls import (
    LARGEST,
    Ball,
    Rounded,
    add,
    beside,
    divide,
    exact_if,
    factors,
    larger,
    multiply,
    root,
    rounded,
    scaled,
    signed,
    smaller,
    split,
    square,
    to_float,
)
from intsens.arithmetic.elementary.cores import PI, angle_core, log_of
from intsens.arithmetic.elementary.images import Bounds, result, sizes
from intsens.arithmetic.elementary.lanes import where
from intsens.arithmetic.elementary.points import TINY, exp_of
from intsens.arithmetic.jit import inlined
from intsens.arithmetic.rounding import div_down, div_up, fma, from_bits, next_down, to_bits

_PI_UP = math.nextafter(PI[0], 4.0)


@inlined
def _log(x: float) -> Ball:
    """log x for x ≥ 0. ±2^200 stands for ±∞: times any exponent but 0, it still saturates."""
    return where((x == 0.0) | (x == np.inf), (math.copysign(2.0**200, x - 1.0), 0.0, 0.0), log_of(x))


@inlined
def _last_place(m: float, n: int) -> tuple[float, bool]:
    """(E, whether M is 1), where m 2^n = M 2^E with M odd, for a normal m > 0."""
    bits = to_bits(m)
    single = (bits << 12) == 0
    last = where(single, m, m - from_bits(bits & (bits - 1)))
    return to_float(((to_bits(last) >> 52) & 2047) - 1023 + n), single


@inlined
def _is_double(x: float, y: float, m: Ball, n: int) -> bool:
    """Whether x^y ≈ m 2^n has at most 53 bits, if x is a power of two or y is an integer.

    With x = M 2^E it is M^y 2^(E y): a power of two if M = 1 and E y is an integer, and for an integer
    y > 0 a multiple of 2^(E y), which is a double if it is below 2^(E y + 53).
    """
    significand, exponent = split(x)
    place, single = _last_place(significand, exponent)
    grid = place * y
    on_grid = (np.floor(grid) == grid) & (fma(place, y, -grid) == 0.0)
    fits = grid + 52.0 >= to_float(n - where(m[0] < 1.0, 1, 0))
    return on_grid & (single | ((np.floor(y) == y) & (y > 0.0) & fits))


@inlined
def _corner(x: float, logarithm: Ball, y: float) -> Rounded:
    """x^y. Taking an exact square root of x first finds the exact powers with half-integer y too."""
    m, n = exp_of(multiply(logarithm, (y, 0.0, 0.0)))
    half = np.sqrt(x)
    x, y = where((fma(half, half, -x) == 0.0) & (x > 2.0**-900), (half, y + y), (x, y))
    return scaled(exact_if(_is_double(x, y, m, n), m), n)


@inlined
def _exponent(y: float) -> float:
    """y, kept within 2^±80 in size unless it is 0. Beyond that, x^y saturates or is next to 1."""
    return where(y == 0.0, y, math.copysign(smaller(larger(abs(y), 2.0**-80), 2.0**80), y))


@inlined
def _lowest(left: float, right: float, y_lo: float, y_hi: float) -> tuple[bool, float, bool]:
    """Where [left, right] · [y_lo, y_hi] is least: (at the left?, y, whether rounding can't have misled)."""
    y_left, y_right = where(left < 0.0, y_hi, y_lo), where(right < 0.0, y_hi, y_lo)
    a, b = left * y_left, right * y_right
    contested = (left < 0.0) & (right > 0.0) & (y_lo < 0.0) & (y_hi > 0.0)
    at_left = where(contested, a < b, where(right <= 0.0, y_hi > 0.0, y_lo >= 0.0))
    clear = (abs(a - b) > abs(a) * 2.0**-49) | (a < -1000.0)
    return at_left, where(at_left, y_left, y_right), clear | (not contested)


@inlined
def pow(x_lo: float, x_hi: float, y_lo: float, y_hi: float) -> Bounds:
    """The extremes are at the corners where y log x has them."""
    empty = (x_hi < 0.0) | (y_lo > y_hi) | ((x_hi == 0.0) & (y_hi <= 0.0))
    x_lo, y_lo, y_hi = larger(x_lo, 0.0), _exponent(y_lo), _exponent(y_hi)
    left, right = _log(x_lo), _log(x_hi)
    at_left, y, least_clear = _lowest(left[0], right[0], y_lo, y_hi)
    least = _corner(where(at_left, x_lo, x_hi), where(at_left, left, right), y)
    at_left, y, most_clear = _lowest(left[0], right[0], -y_hi, -y_lo)
    most = _corner(where(at_left, x_lo, x_hi), where(at_left, left, right), -y)
    lo, hi = where(x_hi == 0.0, (0.0, 0.0), (least[0], most[1]))
    return result(empty, lo, hi, least[2] & most[2] & least_clear & most_clear)


@inlined
def _signed_power(x: float, k: float, m: Ball, n: int) -> Rounded:
    """±m 2^n with the sign of x, or exactly 0 for a positive power of 0."""
    return scaled(signed(where((x == 0.0) & (k > 0.0), (0.0, 0.0, 0.0), m), x), n)


@inlined
def _integer_power(x: float, k: float) -> Rounded:
    m, n = exp_of(multiply(_log(abs(x)), (k, 0.0, 0.0)))
    return _signed_power(x, k, exact_if(_is_double(abs(x), k, m, n), m), n)


@inlined
def _integer_root(x: float, k: float) -> Rounded:
    """The head is the exact root if its k-th power is within an ulp of x, and a multiple of that ulp."""
    m, n = exp_of(divide(_log(abs(x)), (k, 0.0, 0.0)))
    place, single = _last_place(m[0], n)
    close = (abs(m[1]) + m[2]) * abs(k) < 2.0**-55
    on_grid = (single | (k > 0.0)) & (place * k + 52.0 >= to_float(split(abs(x))[1]))
    return _signed_power(x, k, exact_if(close & on_grid, m), n)


@inlined
def _low_power(x: float, k: float) -> Rounded:
    """x³ or x⁴ by multiplication. Any exponent beyond ±1100 gives the same rounding."""
    m, n = split(abs(x))
    value, n = multiply(square(m), where(k == 3.0, (m, 0.0, 0.0), square(m))), where(k == 3.0, 3 * n, 4 * n)
    return _signed_power(x, k, value, where(n > 1100, 1100, where(n < -1100, -1100, n)))


def _of_order(point: Any, *, even_below_zero: bool) -> Any:
    """For a power or root of integer order k, which is monotone in x if k is odd, and otherwise in |x|."""

    def image(lo: float, hi: float, k: float) -> Bounds:
        odd = np.floor(0.5 * k) != 0.5 * k
        lo = where(odd | even_below_zero, lo, larger(lo, 0.0))
        inward = lo + 0.0, where(hi == 0.0, -0.0, hi)  # a zero takes the sign of the rest
        first, last = where(odd, inward, sizes(lo, hi))
        least, most = point(where(k < 0.0, last, first), k), point(where(k < 0.0, first, last), k)
        empty = (lo > hi) | ((k < 0.0) & (lo == 0.0) & (hi == 0.0))
        lo, hi = where((k < 0.0) & odd & (lo < 0.0) & (hi > 0.0), (-np.inf, np.inf), (least[0], most[1]))
        return result(empty, lo, hi, least[2] & most[2])

    return inlined(image)


pown, low_pown = _of_order(_integer_power, even_below_zero=True), _of_order(_low_power, even_below_zero=True)
rootn = _of_order(_integer_root, even_below_zero=False)


@inlined
def cbrt(lo: float, hi: float) -> Bounds:
    return rootn(lo, hi, 3.0)


@inlined
def _length(a: float, b: float) -> Rounded:
    """√(a² + b²) for a, b ≥ 0, with the longer side scaled into [1, 2)."""
    longer = larger(a, b)
    m, n = split(longer)
    first, second = factors(-n)
    shorter = smaller(smaller(a, b), LARGEST)
    other = shorter * first * second
    flat = beside(where(longer == 0.0, 0.0, m), shorter)
    return scaled(where(other < TINY, flat, root(add(square(m), square(other)))), n)


@inlined
def hypot(x_lo: float, x_hi: float, y_lo: float, y_hi: float) -> Bounds:
    (x_near, x_far), (y_near, y_far) = sizes(x_lo, x_hi), sizes(y_lo, y_hi)
    least, most = _length(x_near, y_near), _length(x_far, y_far)
    return result((x_lo > x_hi) | (y_lo > y_hi), least[0], most[1], least[2] & most[2])


@inlined
def _angle(y: float, x: float) -> Rounded:
    """The angle of (x, y), not both zero or both infinite.

    Below 2^-54 it is q − q³ / 3 + ... with q = y / x. A quotient of doubles is a double or 2^-106 of itself
    away from any, so the second term matters only if q is one.
    """
    height = abs(y)
    first, second = factors(-split(larger(height, abs(x)))[1])
    up, across = smaller(height * first * second, 2.0**90), x * first * second
    across = where(abs(x) == np.inf, math.copysign(2.0**90, x), across)
    down, high, decided = rounded(angle_core(up, across))
    below, above = div_down(height, x), div_up(height, x)
    below = where((below == above) & (below > 0.0), next_down(below), below)
    down, high, decided = where(up < across * 2.0**-54, (below, above, True), (down, high, decided))
    return where(y < 0.0, (-high, -down, decided), (down, high, decided))


@inlined
def atan2(y_lo: float, y_hi: float, x_lo: float, x_hi: float) -> Bounds:
    """The angle falls with x above the axis and rises below it, and rises with y where x > 0."""
    flat = (y_lo == 0.0) & (y_hi == 0.0)
    empty = (y_lo > y_hi) | (x_lo > x_hi) | (flat & (x_lo == 0.0) & (x_hi == 0.0))
    x_lo, x_hi = where(flat, (where(x_lo < 0.0, -1.0, 1.0), where(x_hi > 0.0, 1.0, -1.0)), (x_lo, x_hi))
    above = y_lo >= 0.0
    left = where(x_lo < 0.0, (y_hi, y_lo), (y_lo, y_hi))  # y at the least and the greatest angle on that side
    right = where(x_hi > 0.0, (y_lo, y_hi), (y_hi, y_lo))
    y, x = where(above, (right[0], x_hi), (left[0], x_lo))
    least = _angle(y, x)
    y, x = where(above | (y_hi > 0.0), (left[1], x_lo), (right[1], x_hi))
    most = _angle(y, x)
    cut = (x_lo < 0.0) & (y_lo < 0.0) & (y_hi >= 0.0)
    lo, hi = where(cut, (-_PI_UP, _PI_UP), (least[0], most[1]))
    return result(empty, lo, hi, cut | (least[2] & most[2]))
