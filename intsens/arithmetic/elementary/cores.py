"""The four approximations that carry every float64 function: exp, log, sine and cosine, and the angle.

Each reduces its argument to a small r with a table, and sums a Taylor polynomial: the terms up to r² in
double-double, the rest in plain doubles. Each returns a ball whose radius is derived beside it, with
u = 2^-53. The tests prove with Arb each truncation error over the whole range of r, and every constant.
"""

import math

import numpy as np
from flint import arb

from intsens.arithmetic.arb.numbers import to_fraction, working_precision
from intsens.arithmetic.elementary.balls import (
    SHIFT,
    Ball,
    larger,
    multiply,
    signed,
    smaller,
    split,
    to_float,
)
from intsens.arithmetic.elementary.lanes import table, where
from intsens.arithmetic.jit import inlined
from intsens.arithmetic.rounding import fast_two_sum, fma, from_bits, to_bits, two_product, two_sum

Turn = tuple[Ball, Ball, int]  # sin x, cos x, and the position floor(512 x / π) modulo 1024

# Each polynomial gives the terms from r³ on, divided by r³.
EXP_TERMS = (1 / 6, 1 / 24, 1 / 120, 1 / 720)
LOG_TERMS = (1 / 3, -1 / 4, 1 / 5, -1 / 6, 1 / 7)
SIN_TERMS = (-1 / 6, 1 / 120, -1 / 5040)  # in r²
COS_TERMS = (1 / 24, -1 / 720)  # in r², times r
ATAN_TERMS = (-1 / 3, 1 / 5, -1 / 7)  # in r²

LN2 = (0.6931471805599453, 2.3190468138462996e-17)
PI = (3.141592653589793, 1.2246467991473532e-16, -2.9947698097183397e-33)
EXP_LIMIT = 760.0  # exp(±760) is beyond the doubles
TURN_LIMIT = 2.0**32  # beyond it, the argument of a sine needs the slower reduction


def _two_doubles(value: arb) -> tuple[float, float]:
    head = float(value)
    return head, float(value - head)


def exp_row(j: int) -> tuple[float, float]:
    """(T, t) with 2^(j/512) = T exp(t), so that t can join the reduced argument."""
    value = arb(2) ** (arb(j) / 512)
    return float(value), float((value / float(value)).log())


def log_row(j: int) -> tuple[float, float]:
    """−log(j / 1024), with its head a multiple of 2^-42. Row 0 stands for j = 1024."""
    value = -(arb(j or 1024) / 1024).log()
    head = round(float(value) * 2**42) / 2**42
    return head, float(value - head)


def sin_cos_row(j: int) -> tuple[float, ...]:
    """The sine and cosine of j π / 512."""
    sine, cosine = (arb(j) / 512).sin_cos_pi()
    return *_two_doubles(sine), *_two_doubles(cosine)


def steps_row(n: int) -> tuple[float, ...]:
    """2^n radians in steps of π / 512, modulo 2^62: a multiple of 1024 within 2^61, and what is left."""
    with working_precision(n + 192):
        steps = arb(2) ** (n + 9) / arb.pi()
        whole = round(to_fraction(steps.mid()) / 1024) * 1024
        return float((whole + 2**61) % 2**62 - 2**61), *_two_doubles(steps - whole)


def angle_row(j: int) -> tuple[float, float]:
    """The angle in the octant j // 512 that is atan((j % 512) / 256) from the nearest axis."""
    octant, step = divmod(j, 512)
    return _two_doubles(arb.pi() / 2 * ((octant + 1) // 2) + (-1) ** octant * (arb(step) / 256).atan())


_exp_table, _log_table = table(512, exp_row), table(1024, log_row)
_sin_cos_table, _angle_table = table(512, sin_cos_row), table(2048, angle_row)
_steps_table = table(1024, steps_row)


@inlined
def _affine(r: float, slope: float, constant: float) -> tuple[float, float]:
    """constant + slope · r in double-double, within u |tail|, where head − constant is exact."""
    head = fma(slope, r, constant)
    return head, fma(slope, r, constant - head)


@inlined
def exp_core(x: float, low: float) -> tuple[Ball, int]:
    """(m, n) with exp(x + low) = m 2^n and 0.999 < m < 2, for |x| ≤ EXP_LIMIT and |low| ≤ u |x|.

    x + low = k ln 2 / 512 − t + r + rest, where r is exact (a multiple of 2^-63 below 2^-10.52), and `rest`
    is below 2^-43.4 and errs by 2^-95. In units of u |r|³, the cubic part errs by (2 for the cube + 3 for
    the polynomial + 4 for the sums) / 6, and truncation by 0.4: 1.9 in all, or 2^-83.6. With rest² / 2 <
    2^-87.7, and times T < 2, that is under 2^-82.4; where k = 0 it is under 2^-73 |x|. The tail of T + T s
    meets two roundings. A tiny x comes out as the tail.
    """
    shifted = fma(x, 512 / LN2[0], SHIFT)
    k, index = shifted - SHIFT, to_bits(shifted) - to_bits(SHIFT)
    base, adjustment = _exp_table(index)
    r, rest = fma(k, -LN2[0] / 512, x), fma(k, -LN2[1] / 512, adjustment) + low
    z = r * r
    s, s_tail = _affine(r, 0.5 * r, r)
    terms = fma(z, fma(r, EXP_TERMS[3], EXP_TERMS[2]), fma(r, EXP_TERMS[1], EXP_TERMS[0]))
    cubic = fma(z * r, terms, s_tail)
    small = fma(rest, s + cubic, rest + cubic)
    head, carry = _affine(s, base, base)
    head, tail = fast_two_sum(head, fma(base, small, carry))
    return (head, tail, fma(abs(carry), 2.0**-51, smaller(abs(x) * 2.0**-72, 2.0**-82))), index >> 9


@inlined
def log_core(m: float, n: int) -> Ball:
    """log(m 2^n) = n ln 2 − log c + log(1 + r), for 1 ≤ m < 2 and |n| < 1100.

    c is 1 / m rounded to a multiple of 2^-10, so r = m c − 1 is exact and |r| < 2^-9.99. The tables' heads
    add exactly to `base`, which is 0 around 1, and otherwise above 2^-10 and |r|. In units of u |r|³, the
    cubic part errs by (2 for the cube + 3 for the polynomial + 1 for the sum) / 3, and truncation by 1.1.
    The tail of s meets four roundings. The tables' tails, below 2^-43 (|n| + 1), meet four too: that is
    under 2^-83.6 |base|, the carry's roundings included.
    """
    shifted = 1.0 / m + SHIFT / 1024
    r = fma(m, shifted - SHIFT / 1024, -1.0)
    entry, ln2, doublings = _log_table(to_bits(shifted)), _log_table(512), to_float(n)
    base, low = fma(doublings, ln2[0], entry[0]), fma(doublings, ln2[1], entry[1])
    z = r * r
    s, s_tail = _affine(r, -0.5 * r, r)
    higher = fma(z, LOG_TERMS[4], fma(r, LOG_TERMS[3], LOG_TERMS[2]))
    terms, cube = fma(z, higher, fma(r, LOG_TERMS[1], LOG_TERMS[0])), z * r
    head, carry = fast_two_sum(base, s)
    head, tail = fast_two_sum(head, fma(cube, terms, (s_tail + carry) + low))
    return head, tail, fma(abs(cube) + abs(s_tail), 2.0**-50, abs(base) * 2.0**-83)


@inlined
def log_of(x: float) -> Ball:
    """log x, for a finite x > 0."""
    m, n = split(x)
    return log_core(m, n)


@inlined
def _rotated(s: float, s_tail: float, c: float, c_tail: float, r: float, rest: float, floor: float) -> Ball:
    """S cos(r + rest) + C sin(r + rest), for a row (S, C) of the table, |r| < 2^-8.34 and a tiny `rest`.

    In units of u |r|³, the cubic part errs by (2 for the cube + 3.6 for the polynomial and C + 1 for the
    sum) / 6, truncation by 0.1, and the term rest · r² / 2 that is left out by 0.55: under 1.8. S is 0 or
    within 2.01 times the result and r within 1.01, so the low terms come to 6.1u of the result; with eight
    roundings they cost under 50u². `floor` pays for the part of `rest` that r doesn't bound.
    """
    z, half = r * r, -0.5 * r
    slope, slope_tail = _affine(half, s, c)
    head, carry = _affine(r, slope, s)
    odd = fma(z, fma(z, SIN_TERMS[2], SIN_TERMS[1]), SIN_TERMS[0])
    terms = fma(c, odd, s * (r * fma(z, COS_TERMS[1], COS_TERMS[0])))
    low = fma(fma(s_tail, half, c_tail) + slope_tail, r, fma(rest, fma(-s, r, c), s_tail))
    head, tail = fast_two_sum(head, fma(z * r, terms, low + carry))
    return head, tail, fma(abs(z * r), 2.0**-52, fma(abs(head), 2.0**-100, floor))


@inlined
def _sin_cos(index: int, r: float, rest: float, floor: float) -> Turn:
    """At index · π / 512 + r + rest. No double but a tiny one is within 2^-62 of a multiple of π / 2, so
    the sign of r + rest, and with it the quadrant of the position, is right."""
    s, s_tail, c, c_tail = _sin_cos_table(index)
    half_turns = from_bits(index << 54)  # bit 9 becomes the sign
    sine = signed(_rotated(s, s_tail, c, c_tail, r, rest, floor), half_turns)
    cosine = signed(_rotated(c, c_tail, -s, -s_tail, r, rest, floor), half_turns)
    return sine, cosine, index - where(r < -rest, 1, 0)


@inlined
def sin_cos_core(x: float) -> Turn:
    """For |x| ≤ TURN_LIMIT. Below 2^-300, only the heads and the position are meant.

    x = k π / 512 + r + rest. `near` is exact (a multiple of 2^-61 below 2^-8), and so is near − r, as in
    Dekker's sum. Then |rest| ≤ u |r| + 2^-107 |x|. The second part costs 2^-157 |x| in roundings, and in
    rest · r² / 2 either 0.04u |r|³ or, where |r| < 2^-18, 2^-144 |x|.
    """
    shifted = fma(x, 512 / PI[0], SHIFT)
    k = shifted - SHIFT
    near = fma(k, -PI[0] / 512, x)
    r = near - k * (PI[1] / 512)
    rest = fma(k, -PI[2] / 512, fma(k, -PI[1] / 512, near - r))
    return _sin_cos(to_bits(shifted), r, rest, abs(x) * 2.0**-143)


@inlined
def far_sin_cos_core(x: float) -> Turn:
    """For a finite |x| ≥ 1, by Payne and Hanek's reduction: m 2^n is m (w0 + w1 + w2) steps, modulo 1024.

    `coarse` is exact (a multiple of 2^-42 below 2^10), and `low` is below 2^-41. Its two roundings and the
    table cost 2^-92 steps, and the product with the step 2^-102 of r: under 2^-98 together.
    """
    m, n = split(abs(x))
    m, (w0, w1, w2) = math.copysign(m, x), _steps_table(n)
    coarse = fma(m, w0, -1024.0 * np.rint(m * w0 / 1024.0))
    fine, fine_tail = two_product(m, w1)
    steps, carry = two_sum(coarse, fine)
    shifted, low = steps + SHIFT, fma(m, w2, carry + fine_tail)
    part, part_tail = two_sum(steps - (shifted - SHIFT), low)
    r, rest, _ = multiply((part, part_tail, 0.0), (PI[0] / 512, PI[1] / 512, 0.0))
    return _sin_cos(to_bits(shifted), r, rest, 2.0**-97)


@inlined
def angle_core(y: float, x: float) -> Ball:
    """The angle of (x, y), for y ≥ 0 and max(y, |x|) within 2^±100. If x > 0, y is 0 or above 2^-300.

    With n ≤ d the sizes and c = n / d rounded to a multiple of 2^-8, atan(n / d) = atan c + atan(r + rest),
    where r + rest = (n − c d) / (d + c n) and |r| < 2^-8.99. The numerator is exact, and `rest`, below
    3u |r|, errs by 18u² |r|. In units of u |r|³, the cubic part errs by (2 for the cube + 1.6 for the
    polynomial + 1 for the sum) / 3, and truncation by 0.1. If the table's entry is 0, the only other cost
    is six roundings of `rest`. If not, |r| is within 0.51 of it, and all the low terms cost 50u² of it.
    """
    steep, behind = y > abs(x), x < 0.0
    n, d = smaller(y, abs(x)), larger(y, abs(x))
    shifted = n / d + SHIFT / 256
    c, odd_octant = shifted - SHIFT / 256, steep ^ behind
    base, base_tail = _angle_table(to_bits(shifted) + where(behind, 1024, 0) + where(odd_octant, 512, 0))
    numerator = fma(-c, d, n)
    numerator = where(odd_octant, -numerator, numerator)
    denominator, denominator_tail = _affine(n, c, d)
    inverse = 1.0 / denominator
    r = numerator * inverse
    rest = fma(-r, denominator_tail, fma(-r, denominator, numerator)) * inverse
    z = r * r
    terms = fma(z, fma(z, ATAN_TERMS[2], ATAN_TERMS[1]), ATAN_TERMS[0])
    head, carry = fast_two_sum(base, r)
    head, tail = fast_two_sum(head, fma(z * r, terms, fma(-z, rest, rest) + (carry + base_tail)))
    return head, tail, fma(abs(z * r), 2.0**-52, fma(abs(rest), 2.0**-50, base * 2.0**-99))
