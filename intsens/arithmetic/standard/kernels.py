"""The compiled loops of this package: fma rounded in one direction, and exact sums of products."""

import math
import sys
from typing import Any

import numpy as np
from numba import types

from intsens.arithmetic.doubles.loops import FLOAT, INPUT, OUTPUT
from intsens.arithmetic.jit import inlined, typed_kernel
from intsens.arithmetic.rounding import down_if, fma, is_negative, two_product, two_sum

_LARGEST = sys.float_info.max

LIMB_BITS = 27  # a 64-bit limb then takes 2³⁵ terms without overflow
_FRACTION_LIMBS = 4  # hold the 106 bits of a product of two mantissas
_LEAST_POWER = -2 * 1074
LIMBS = (2 * 1024 - _LEAST_POWER) // LIMB_BITS + _FRACTION_LIMBS + 1
UNIT_POWER = _LEAST_POWER - _FRACTION_LIMBS * LIMB_BITS  # limb j counts 2^(UNIT_POWER + j·LIMB_BITS)


@inlined
def _quick_fma_down(a: float, b: float, c: float) -> tuple[float, bool]:
    """a·b + c rounded down, with 0·∞ = 0 and ∞ − ∞ = −∞, and whether that is settled.

    With c − nearest = s − excess exactly (two-sum, negated so that a zero is +0), the error has the sign
    of (a·b + s) − excess. Rounding is monotone, so rounding the bracket keeps that sign, but for a tie. If
    the excess is zero, the sign bit decides even a tie.
    """
    nearest = fma(a, b, c)
    s = c - nearest
    part = s - c
    excess = ((s - part) - c) + (part + nearest)
    error = fma(a, b, s) - excess
    result = down_if(is_negative(error), nearest)
    result = _LARGEST if result > _LARGEST else result  # a least value is never +∞
    settled = (abs(error) > 0.0) | (excess == 0.0) | (not abs(nearest) < np.inf)
    return result if result == result else c, settled


@inlined
def _careful_fma_down(a: float, b: float, c: float) -> tuple[float, bool]:
    """The same, settled as well where that is a tie, unless a term is close to underflow or overflow.

    The error of an fma is exactly γ + α₂ (Boldo and Muller, "Exact and approximated error of the FMA",
    2011). That holds whenever every term is a multiple of 2⁻¹⁰⁷⁴, as it is when |a·b| ≥ 2⁻⁹⁶⁰.
    """
    result, settled = _quick_fma_down(a, b, c)
    if settled:
        return result, True
    nearest, (high, low) = fma(a, b, c), two_product(a, b)
    alpha1, alpha2 = two_sum(c, low)
    beta1, beta2 = two_sum(high, alpha1)
    gamma = (beta1 - nearest) + beta2
    in_range = 2.0**-960 <= abs(high) <= 2.0**1020 and abs(c) <= 2.0**1020
    return down_if(gamma + alpha2 < 0.0, nearest), in_range


def _on_intervals(down: Any) -> Any:
    @inlined
    def ends(a: float, b: float, c: float, d: float, e: float, f: float) -> tuple[float, float]:
        """[a, b]·[c, d] + [e, f], with a lower end of NaN if it isn't settled."""
        # For a fixed x, the product x·y is least at y = c if x ≥ 0 and at y = d if not.
        lo_a, sure1 = down(a, c if a >= 0.0 else d, e)
        lo_b, sure2 = down(b, c if b >= 0.0 else d, e)
        hi_a, sure3 = down(-a, d if a >= 0.0 else c, -f)
        hi_b, sure4 = down(-b, d if b >= 0.0 else c, -f)
        lo, hi = lo_a if lo_a < lo_b else lo_b, -(hi_a if hi_a < hi_b else hi_b)
        empty = (a > b) | (c > d) | (e > f)
        return np.inf if empty else lo if sure1 & sure2 & sure3 & sure4 else np.nan, -np.inf if empty else hi

    return ends


_quick_fma, _careful_fma = _on_intervals(_quick_fma_down), _on_intervals(_careful_fma_down)


@typed_kernel(*[FLOAT] * 6)
def fma_one(a: float, b: float, c: float, d: float, e: float, f: float) -> tuple[float, float]:
    return _careful_fma(a, b, c, d, e, f)


@typed_kernel(*[INPUT] * 6, OUTPUT, OUTPUT)
def fma_loop(a: Any, b: Any, c: Any, d: Any, e: Any, f: Any, lo: Any, hi: Any) -> None:
    unsettled = False
    for i in range(lo.size):
        low, hi[i] = _quick_fma(a[i], b[i], c[i], d[i], e[i], f[i])
        lo[i] = low
        unsettled |= low != low
    for i in range(lo.size if unsettled else 0):
        if lo[i] != lo[i]:
            lo[i], hi[i] = _careful_fma(a[i], b[i], c[i], d[i], e[i], f[i])


@typed_kernel(INPUT, INPUT, types.int64[::1])
def accumulate(x: Any, y: Any, limbs: Any) -> float:
    """Add the finite products x[i]·y[i] to `limbs` exactly (Kulisch), and return the sum of the others."""
    others = 0.0
    for i in range(x.size):
        if not (math.isfinite(x[i]) and math.isfinite(y[i])):
            others += x[i] * y[i]
            continue
        (a, p), (b, q) = math.frexp(x[i]), math.frexp(y[i])
        limb, shift = divmod(p + q - _LEAST_POWER, LIMB_BITS)
        for part in two_product(a * (1 << shift), b):  # multiples of 2⁻¹⁰⁶ below 2²⁷, so each step is exact
            for j in range(limb + _FRACTION_LIMBS, limb - 1, -1):
                whole = np.int64(part)
                limbs[j] += whole
                part = (part - whole) * (1 << LIMB_BITS)
    return others
