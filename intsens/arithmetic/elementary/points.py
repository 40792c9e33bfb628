"""Each function of one double, rounded both ways, from the cores and ball arithmetic.

The argument lies in the closure of the domain. At a pole or at ±∞, only the outer rounding of the limit
is meant. Arguments are clamped where the rounding no longer changes, and tiny ones go by the Taylor series.
"""

import math

import numpy as np

from intsens.arithmetic.elementary.balls import (
    SHIFT,
    SMALLEST,
    Ball,
    Rounded,
    add,
    beside,
    divide,
    exact_if,
    larger,
    lifted,
    multiply,
    plus,
    power_of_two,
    reciprocal,
    root,
    rounded,
    scaled,
    signed,
    smaller,
    split,
    square,
    times,
)
from intsens.arithmetic.elementary.cores import EXP_LIMIT, LN2, angle_core, exp_core, log_core, log_of
from intsens.arithmetic.elementary.lanes import table, where
from intsens.arithmetic.jit import inlined
from intsens.arithmetic.rounding import fast_two_sum, fma, to_bits

TINY = 2.0**-27  # below it x² / 3 < u / 6, so a term of that relative size only decides a direction
LN_2 = (*LN2, 2.0**-106)
LN_10 = (2.302585092994046, -2.1707562233822494e-16, 2.0**-104)
LOG2_E = (1.4426950408889634, 2.0355273740931033e-17, 2.0**-106)
LOG10_E = (0.4342944819032518, 1.098319650216765e-17, 2.0**-106)
_NO_TAIL = -0.0  # adding it compiles to nothing


def _power_of_ten(j: int) -> tuple[float]:
    return (float(10 ** min(j, 22)),)  # the last that is a double


_powers_of_ten = table(32, _power_of_ten)


@inlined
def _clamped(x: float, least: float, most: float) -> float:
    return smaller(larger(x, least), most)


@inlined
def _odd(x: float, of_size: Ball, side: float) -> Rounded:
    """An odd function x + c x³ + ... with c of the sign of `side` and |c| ≤ 1/3, from its value at |x|."""
    return rounded(where(abs(x) < TINY, beside(x, side * x), signed(of_size, x)))


@inlined
def _near_identity(x: float, second: float, third: float) -> Ball:
    """x + second x² + third x³ + ... for |x| < TINY: three roundings and the next term cost under 2u x²."""
    head, tail = fast_two_sum(x, x * x * fma(x, third, second))
    return where(abs(x) < 2.0**-60, beside(x, math.copysign(x, second)), (head, tail, x * x * 2.0**-51))


@inlined
def _near_reciprocal(x: float, small: float, second: float) -> Ball:
    """(1 + second · small² + ...) / x, for x > 0 and small < TINY. The tail is relative: it gives a side."""
    guess, term = 1.0 / x, second * larger(small * small, 2.0**-200)
    tail, radius = fma(-guess, x, 1.0) + term, abs(term) * 2.0**-50
    return guess, where(x < np.inf, tail, 0.0), where(x < np.inf, radius, 0.0)


@inlined
def _infinite_if(condition: bool, sign: float, a: Ball) -> Ball:
    return where(condition, (sign * np.inf, 0.0, 0.0), a)


@inlined
def exp_of(t: Ball) -> tuple[Ball, int]:
    """(m, n) with exp(t) = m 2^n, or a value as far beyond the doubles."""
    head, tail, radius = where(abs(t[0]) < EXP_LIMIT, t, (math.copysign(EXP_LIMIT, t[0]), 0.0, 0.0))
    m, n = exp_core(head, tail)
    return (m[0], m[1], fma(m[0], radius, m[2])), n


@inlined
def exp(x: float) -> Rounded:
    m, n = exp_core(_clamped(x, -EXP_LIMIT, EXP_LIMIT), _NO_TAIL)
    return scaled(m, n)


@inlined
def exp2(x: float) -> Rounded:
    m, n = exp_of(multiply((lifted(_clamped(x, -1090.0, 1090.0)), 0.0, 0.0), LN_2))
    return scaled(exact_if((np.floor(x) == x) | (abs(x) > 1090.0), m), n)


@inlined
def exp10(x: float) -> Rounded:
    m, n = exp_of(multiply((lifted(_clamped(x, -329.0, 329.0)), 0.0, 0.0), LN_10))
    return scaled(exact_if((np.floor(x) == x) & (x >= 0.0) & (x <= 22.0), m), n)


@inlined
def _shrunk(n: int) -> float:
    """2^-n. Above 200 it gives 2^-200: added to a core's m, either is lost in the slack of the radius."""
    return power_of_two(-where(n < 200, n, 200))


@inlined
def expm1(x: float) -> Rounded:
    m, n = exp_core(_clamped(x, -40.0, EXP_LIMIT), _NO_TAIL)
    return scaled(where(abs(x) < TINY, _near_identity(x, 0.5, 1 / 6), plus(m, -_shrunk(n))), n)


@inlined
def sigmoid(x: float) -> Rounded:
    """For a tiny x it is 1/2 + x/4 − x³/48, where the last term is below x/4's last bit."""
    m, n = exp_core(-_clamped(x, -EXP_LIMIT, 40.0), _NO_TAIL)
    head, tail = fast_two_sum(0.5, 0.25 * x)
    near_half = beside(head, where(head == 0.5, x, where(tail == 0.0, -x, tail)))
    value = where(abs(x) < TINY, near_half, reciprocal(plus(m, _shrunk(n))))
    return scaled(value, where(abs(x) < TINY, 0, -n))


@inlined
def _both_exponentials(size: float, sign: float) -> tuple[Ball, int]:
    """(m, n) with (exp(size) + sign · exp(−size)) / 2 = m 2^n."""
    m, n = exp_core(smaller(size, EXP_LIMIT), _NO_TAIL)
    shrunk = _shrunk(n)
    return add(m, times(reciprocal(m), sign * shrunk * shrunk)), n - 1


@inlined
def sinh(x: float) -> Rounded:
    m, n = _both_exponentials(abs(x), -1.0)
    return scaled(where(abs(x) < TINY, beside(x, x), signed(m, x)), where(abs(x) < TINY, 0, n))


@inlined
def cosh(size: float) -> Rounded:
    m, n = _both_exponentials(size, 1.0)
    return scaled(where(size < TINY, beside(2.0, size), m), n)


@inlined
def sech(size: float) -> Rounded:
    m, n = _both_exponentials(size, 1.0)
    return scaled(where(size < TINY, beside(0.5, -size), reciprocal(m)), -n)


@inlined
def csch(x: float) -> Rounded:
    size = larger(abs(x), SMALLEST)
    m, n = _both_exponentials(size, -1.0)
    value = where(size < TINY, _near_reciprocal(size, size, -1 / 6), reciprocal(m))
    return scaled(signed(value, x), where(size < TINY, 0, -n))


@inlined
def _tanh_of(size: float) -> Ball:
    """(m − 2^-n) / (m + 2^-n) at 2 size. The tails' sums round within the slack of m's radius."""
    (head, tail, radius), n = exp_core(smaller(size + size, 40.0), _NO_TAIL)
    less, less_carry = fast_two_sum(head, -power_of_two(-n))
    more, more_carry = fast_two_sum(head, power_of_two(-n))
    return divide((less, less_carry + tail, radius), (more, more_carry + tail, radius))


@inlined
def tanh(x: float) -> Rounded:
    return _odd(x, _tanh_of(abs(x)), -1.0)


@inlined
def coth(x: float) -> Rounded:
    size = larger(abs(x), SMALLEST)
    value = where(size < TINY, _near_reciprocal(size, size, 1 / 3), reciprocal(_tanh_of(size)))
    return rounded(signed(value, x))


@inlined
def _logarithm(x: float, value: Ball) -> Rounded:
    """`value`, but for the limits at x = 0 and x = ∞."""
    return rounded(_infinite_if((x == 0.0) | (x == np.inf), x - 1.0, value))


@inlined
def log(x: float) -> Rounded:
    return _logarithm(x, log_of(x))


@inlined
def log2(x: float) -> Rounded:
    return _logarithm(x, exact_if(split(x)[0] == 1.0, multiply(log_of(x), LOG2_E)))


@inlined
def log10(x: float) -> Rounded:
    value = multiply(log_of(x), LOG10_E)
    return _logarithm(x, exact_if(_powers_of_ten(to_bits(value[0] + SHIFT))[0] == x, value))


@inlined
def _log_of_ball(a: Ball, doublings: int) -> Ball:
    """log(a 2^doublings) = log(head) + d − d² / 2 + ..., with d = tail / head rounded twice and below u."""
    m, n = split(a[0])
    inverse = 1.0 / a[0]
    head, tail, radius = plus(log_core(m, n + doublings), a[1] * inverse)
    return head, tail, fma(fma(abs(a[1]), 2.0**-51, a[2]), inverse, radius)


@inlined
def log1p(x: float) -> Rounded:
    """Above 2^200, the 1 is lost in the slack of the radius."""
    total = where(x < 2.0**200, plus((x, _NO_TAIL, 0.0), 1.0), (x, 0.0, 0.0))
    return _logarithm(x + 1.0, where(abs(x) < TINY, _near_identity(x, -0.5, 1 / 3), _log_of_ball(total, 0)))


@inlined
def _area(size: float, unit: float) -> Ball:
    """log(size + √(size² + unit)). Above 2^60 it is log(2 size), within the slack of the radius."""
    large = size > 2.0**60
    total = where(large, (size, 0.0, 0.0), plus(root(plus(square(size), unit)), size))
    return _infinite_if(size == np.inf, 1.0, _log_of_ball(total, where(large, 1, 0)))


@inlined
def asinh(x: float) -> Rounded:
    return _odd(x, _area(abs(x), 1.0), -1.0)


@inlined
def acosh(x: float) -> Rounded:
    return rounded(_area(x, -1.0))


@inlined
def _half_log_ratio(a: float, b: float) -> Ball:
    """log((a + b) / (a − b)) / 2, for a ≥ b > 0."""
    (more, more_tail), (less, less_tail) = fast_two_sum(a, b), fast_two_sum(a, -b)
    ratio = divide((more, more_tail, 0.0), (less, less_tail, 0.0))
    return _infinite_if(a == b, 1.0, times(_log_of_ball(ratio, 0), 0.5))


@inlined
def atanh(x: float) -> Rounded:
    return _odd(x, _half_log_ratio(1.0, abs(x)), 1.0)


@inlined
def acoth(x: float) -> Rounded:
    size = abs(x)
    value = where(size > 1 / TINY, _near_reciprocal(size, 1.0 / size, 1 / 3), _half_log_ratio(size, 1.0))
    return rounded(signed(value, x))


@inlined
def atan(x: float) -> Rounded:
    return _odd(x, angle_core(smaller(abs(x), 2.0**60), 1.0), -1.0)


@inlined
def acot(x: float) -> Rounded:
    far = _near_reciprocal(x, 1.0 / x, -1 / 3)
    return rounded(where(x > 1 / TINY, far, angle_core(1.0, larger(x, -(2.0**60)))))


@inlined
def _other_leg(x: float) -> Ball:
    return root(plus(times(square(x), -1.0), 1.0))


@inlined
def _turned(angle: Ball, slope: float, leg: Ball) -> Ball:
    """An angle on the unit circle, corrected for the tail of one leg: one rounding, and u for curvature."""
    turn = slope * leg[1]
    head, tail, radius = plus(angle, turn)
    return head, tail, fma(abs(turn), 2.0**-51, fma(abs(slope), leg[2], radius))


@inlined
def asin(x: float) -> Rounded:
    leg = _other_leg(x)
    return _odd(x, _turned(angle_core(abs(x), leg[0]), -abs(x), leg), 1.0)


@inlined
def acos(x: float) -> Rounded:
    leg = _other_leg(x)
    return rounded(_turned(angle_core(leg[0], x), x, leg))


# The periodic functions are also given sin x and cos x.


@inlined
def _near_unit(x: float, a: Ball, side: float) -> Rounded:
    """A head of ±1, or a tiny x, leaves only a side to decide: inward (−1) or outward (1). Exact at x = 0."""
    settled = (abs(a[0]) == 1.0) | (abs(x) < TINY)
    return rounded(where(settled, beside(a[0], where(x == 0.0, 0.0, side * a[0])), a))


@inlined
def sin(x: float, sine: Ball, cosine: Ball) -> Rounded:
    return _near_unit(x, sine, -1.0)


@inlined
def cos(x: float, sine: Ball, cosine: Ball) -> Rounded:
    return _near_unit(x, cosine, -1.0)


@inlined
def tan(x: float, sine: Ball, cosine: Ball) -> Rounded:
    return rounded(where(abs(x) < TINY, beside(x, x), divide(sine, cosine)))


@inlined
def sec(x: float, sine: Ball, cosine: Ball) -> Rounded:
    return _near_unit(x, where(abs(cosine[0]) == 1.0, cosine, reciprocal(cosine)), 1.0)


@inlined
def csc(x: float, sine: Ball, cosine: Ball) -> Rounded:
    value = where(abs(sine[0]) == 1.0, beside(sine[0], sine[0]), reciprocal(sine))
    return rounded(where(abs(x) < TINY, signed(_near_reciprocal(abs(x), x, 1 / 6), x), value))


@inlined
def cot(x: float, sine: Ball, cosine: Ball) -> Rounded:
    near = signed(_near_reciprocal(abs(x), x, -1 / 3), x)
    return rounded(where(abs(x) < TINY, near, divide(cosine, sine)))
