"""Double-double arithmetic with a running error bound, and its rounding to the doubles on either side.

A ball (head, tail, radius) holds the reals within `radius` of head + tail, and head is that sum rounded to
nearest, so |tail| ≤ u |head| with u = 2^-53. Each operation charges its rounding errors to the low-order
terms that it rounds, so that an exact result has radius 0. Radii are first-order and rounded to nearest:
each constant that feeds one is at least 5% too large, which pays for both while radii stay under 2^-40 of
their heads (a wider result is never decided). Callers keep operands far from overflow and underflow.
"""

import math

import numpy as np

from intsens.arithmetic.elementary.lanes import where
from intsens.arithmetic.jit import inlined
from intsens.arithmetic.rounding import (
    fast_two_sum,
    fma,
    from_bits,
    mul_down,
    mul_up,
    to_bits,
    two_product,
    two_sum,
)

Ball = tuple[float, float, float]
Rounded = tuple[float, float, bool]  # a value rounded down and up, and whether that is proved

SHIFT = 1.5 * 2.0**52  # adding it rounds to an integer, which then stands in the low bits
SMALLEST, LARGEST = 2.0**-1074, float(np.finfo(np.float64).max)
_SHIFT_BITS = int(np.float64(SHIFT).view(np.int64))
_FRACTION, _ONE_BITS = (1 << 52) - 1, 1023 << 52


@inlined
def smaller(a: float, b: float) -> float:
    return where(a < b, a, b)


@inlined
def larger(a: float, b: float) -> float:
    return where(a > b, a, b)


@inlined
def to_float(n: int) -> float:
    """An integer below 2^51 as a double. AVX2 has no instruction for it."""
    return from_bits(_SHIFT_BITS + n) - SHIFT


@inlined
def power_of_two(n: int) -> float:
    """2^n, for −1022 ≤ n ≤ 1023."""
    return from_bits((n + 1023) << 52)


@inlined
def factors(n: int) -> tuple[float, float]:
    """Two normal powers of two whose product is 2^n, for |n| ≤ 2044."""
    half = ((n + 2046) & 4095) >> 1
    return from_bits(half << 52), from_bits((n + 2046 - half) << 52)


@inlined
def split(x: float) -> tuple[float, int]:
    """(m, n) with x = m 2^n and 1 ≤ m < 2, for x > 0. It reads 0 as 2^-1077 and ∞ as 2^1024."""
    subnormal = x < 2.0**-1022
    bits = to_bits(x * where(subnormal, 2.0**54, 1.0))
    return from_bits((bits & _FRACTION) | _ONE_BITS), ((bits >> 52) & 2047) - where(subnormal, 1077, 1023)


@inlined
def times(a: Ball, factor: float) -> Ball:
    """a times ± a power of two."""
    return a[0] * factor, a[1] * factor, a[2] * abs(factor)


@inlined
def signed(a: Ball, x: float) -> Ball:
    """a, negated if x has its sign bit set."""
    sign = to_bits(x) & (-1 << 63)
    return from_bits(to_bits(a[0]) ^ sign), from_bits(to_bits(a[1]) ^ sign), a[2]


@inlined
def plus(a: Ball, b: float) -> Ball:
    """a + b. Only the sum of the low parts rounds."""
    head, carry = two_sum(a[0], b)
    low = carry + a[1]
    head, tail = fast_two_sum(head, low)  # exact also after cancellation: head is a multiple of low's ulp
    return head, tail, fma(abs(low), 2.0**-52, a[2])


@inlined
def add(a: Ball, b: Ball) -> Ball:
    """a + b. Two sums of low parts round."""
    head, carry = two_sum(a[0], b[0])
    tails = a[1] + b[1]
    low = carry + tails
    head, tail = fast_two_sum(head, low)
    return head, tail, fma(abs(low) + abs(tails), 2.0**-52, a[2] + b[2])


@inlined
def square(x: float) -> Ball:
    head, tail = two_product(x, x)
    return head, tail, 0.0


@inlined
def multiply(a: Ball, b: Ball) -> Ball:
    """a b. Each low term meets at most three roundings, and the tails' product is below u of one: 4u."""
    head, carry = two_product(a[0], b[0])
    left, right = a[0] * b[1], a[1] * b[0]
    head, tail = fast_two_sum(head, carry + (left + right))
    inherited = fma(abs(a[0]), b[2], abs(b[0]) * a[2])
    return head, tail, fma(abs(carry) + abs(left) + abs(right), 2.0**-50, inherited)


@inlined
def divide(a: Ball, b: Ball) -> Ball:
    """a / b = q + (a − q b) / b for a guess q. Here a's tail may reach 2^-20 of its head, and b's 2u.

    Each term of the remainder meets at most five roundings, and leaving b.tail out of the divisor costs 2u.
    """
    inverse = 1.0 / b[0]
    guess = a[0] * inverse
    excess, skew = fma(-guess, b[0], a[0]), guess * b[1]
    head, tail = fast_two_sum(guess, (excess + (a[1] - skew)) * inverse)
    inherited = fma(abs(guess), b[2], a[2])
    return head, tail, fma(abs(excess) + abs(a[1]) + abs(skew), 2.0**-50, inherited) * abs(inverse)


@inlined
def reciprocal(b: Ball) -> Ball:
    """1 / b: `divide` with the terms that vanish left out."""
    guess = 1.0 / b[0]
    excess, skew = fma(-guess, b[0], 1.0), guess * b[1]
    head, tail = fast_two_sum(guess, (excess - skew) * guess)
    return head, tail, fma(abs(excess) + abs(skew), 2.0**-50, abs(guess) * b[2]) * abs(guess)


@inlined
def root(a: Ball) -> Ball:
    """√a = s + d − d² / 2s + ..., with d = (a − s²) / 2s, for a > 0 or exactly 0.

    The residual of the rounded root s is exact, d meets three roundings, and d² / 2s is below u |d|.
    """
    guess = np.sqrt(a[0])
    slope = 0.5 / larger(guess, 2.0**-500)
    step = (fma(-guess, guess, a[0]) + a[1]) * slope
    head, tail = fast_two_sum(guess, step)
    return head, tail, fma(abs(step), 2.0**-50, a[2] * slope)


@inlined
def beside(x: float, side: float) -> Ball:
    """Stands for a value between x and the next double in the direction `side`; for x if that is 0."""
    return x, side, 0.0


@inlined
def exact_if(condition: bool, a: Ball) -> Ball:
    """a, given that under `condition` the value is a double. That double is then the head."""
    return a[0], where(condition, 0.0, a[1]), where(condition, 0.0, a[2])


@inlined
def rounded(a: Ball) -> Rounded:
    """If |tail| ≥ radius, the value lies on the tail's side of the head, and short of the next double."""
    head, tail, radius = a
    bits = to_bits(head)
    step = where((bits ^ to_bits(tail)) < 0, -1, 1)
    down, up = bits + where(tail < 0.0, step, 0), bits + where(tail > 0.0, step, 0)
    return from_bits(down), from_bits(up), abs(tail) >= radius


@inlined
def scaled(a: Ball, n: int) -> Rounded:
    """a 2^n. The first product is exact, and rounding twice in one direction is the same as rounding once."""
    down, up, decided = rounded(a)
    first, second = factors(n)
    return mul_down(down * first, second), mul_up(up * first, second), decided


@inlined
def lifted(x: float) -> float:
    """x, or ±2^-60 if it is smaller and not 0: the same rounding where f(0) is a nonzero double."""
    return where(x == 0.0, x, math.copysign(larger(abs(x), 2.0**-60), x))
