"""Sigmoid and tanh in plain float64, for fused loops: no table, no branch and one division.

They are not the tightest: each end is within 2^-48 of the truth, relatively. Below, u = 2^-53.
"""

from intsens.arithmetic.jit import inlined
from intsens.arithmetic.rounding import fma, from_bits, to_bits

LOG2_E = 1.4426950408889634
LN2_HEAD, LN2_TAIL = 0.6931471805599453, 2.3190468138462996e-17
# The [6/6] Padé approximant of exp(r) is (E + O) / (E - O), with E = 2 + r² EVEN(r²), O = r + r³ ODD(r²).
EVEN = (5 / 22, 1 / 396, 1 / 332640)
ODD = (1 / 33, 1 / 7920)
SLACK = 2.0**-49  # 16u
_SHIFT = 1.5 * 2.0**52 + 1023  # adding it leaves the nearest integer, plus the exponent bias, in the low bits
_SMALLEST_NORMAL = 2.0**-1022


@inlined
def _exp_parts(x: float) -> tuple[float, float, float]:
    """(s, E, O) with exp(x) ≈ s (E + O) / (E - O), s = 2^k and |O / E| < 0.172, for |x| ≤ 700.

    The inner fma of r is exact (k = 0, or a multiple of 2^-54 below 1/2), so r = x - k ln 2 errs by u |r|,
    and |r| < 0.3466. There the approximant is within 0.1u of exp, and O / E within 0.1u of tanh(r / 2).
    The higher terms are under 1.4% of E and 0.4% of O, so E errs by 1.1u and O, with r's error, by 2.1u.
    """
    shifted = fma(x, LOG2_E, _SHIFT)
    k = shifted - _SHIFT
    r = fma(k, -LN2_TAIL, fma(k, -LN2_HEAD, x))
    z = r * r
    even = fma(z, fma(z, fma(z, EVEN[2], EVEN[1]), EVEN[0]), 2.0)
    odd = fma(r * z, fma(z, ODD[1], ODD[0]), r)
    return from_bits(to_bits(shifted) << 52), even, odd


@inlined
def quick_sigmoid(x: float) -> tuple[float, float]:
    """Bounds within [0, 1] on 1 / (1 + exp(-x)). Below -700 they are 0 and about 1e-304.

    E ± O err by (1.1u + 0.172 · 2.1u) / 0.828 + u < 2.8u each, and so the ratio by at most 5.6u. The sum,
    the quotient and the slack's product add u each: under 9u in all, and nothing underflows.
    Above 40 the bounds at 40 serve, since the upper one is 1.
    """
    clipped = x if x > -700.0 else -700.0
    scale, even, odd = _exp_parts(clipped if clipped < 40.0 else 40.0)
    rising = scale * (even + odd)
    value = rising / (rising + (even - odd))
    hi = value * (1 + SLACK)
    return (value * (1 - SLACK) if x > -700.0 else 0.0), (hi if hi < 1.0 else 1.0)


@inlined
def quick_tanh(x: float) -> tuple[float, float]:
    """Bounds within [-1, 1] on tanh(x), of its sign, from ((s-1) E + (s+1) O) / ((s+1) E + (s-1) O) at 2|x|.

    The numerator cancels most at s = 2, where its second term is up to 0.516 of its first, and errs by
    (1.1u + 0.516 · 3.1u) / 0.484 + u < 6.6u. The denominator errs by (1.1u + 0.172 · 3.1u) / 0.828 + u < 3u.
    (From s = 2^53 on, s ± 1 round, and both stay under 4.5u.) The quotient and the slack's product add u
    each: under 12u in all. For |x| < 2^-30 the quotient is |x| itself, an upper bound, and taking off the
    smallest normal number makes up for a product that underflows. Above 20 the bounds at 20 serve.
    """
    size = abs(x)
    scale, even, odd = _exp_parts(size + size if size < 20.0 else 40.0)
    less, more = scale - 1.0, scale + 1.0
    value = fma(less, even, more * odd) / fma(more, even, less * odd)
    near, far = fma(value, 1 - SLACK, -_SMALLEST_NORMAL), value * (1 + SLACK)
    near, far = (near if near > 0.0 else 0.0), (far if far < 1.0 else 1.0)
    return (-far if x < 0.0 else near), (-near if x < 0.0 else far)
