"""The compiled loops of this package: fma rounded in one direction, and exact sums of products."""

import math
from typing import Any

import numpy as np
from numba import types

from intsens.arithmetic.float_loops import FLOAT, INPUT, OUTPUT
from intsens.arithmetic.jit import inlined, typed_kernel
from intsens.arithmetic.rounding import fma, next_down, two_product, two_sum

LIMB_BITS = 27  # a 64-bit limb then takes 2³⁵ terms without overflow
_FRACTION_LIMBS = 4  # hold the 106 bits of a product of two mantissas
_LEAST_POWER = -2 * 1074
LIMBS = (2 * 1024 - _LEAST_POWER) // LIMB_BITS + _FRACTION_LIMBS + 1
UNIT_POWER = _LEAST_POWER - _FRACTION_LIMBS * LIMB_BITS  # limb j counts 2^(UNIT_POWER + j·LIMB_BITS)


@inlined
def _fma_down(a: float, b: float, c: float) -> float:
    """a·b + c rounded down, with 0·∞ = 0 and ∞ − ∞ = −∞. NaN where finite terms are close to overflow.

    The error of an fma is exactly γ + α₂ (Boldo and Muller, "Exact and approximated error of the FMA", 2011).
    That holds here whenever every term is a multiple of 2⁻¹⁰⁷⁴, as it is when |a·b| ≥ 2⁻⁹⁶⁰.
    """
    zero, size = (a == 0.0) | (b == 0.0), abs(a * b)
    nearest = fma(a, b, c)
    tiny, small = size < 2.0**-960, abs(c) < 2.0**-900
    scale = 2.0**600 if tiny & small else 1.0  # exact, and lifts the least product to 2⁻⁹⁴⁸
    x, y, z, target = a * scale, b * scale, c * scale * scale, nearest * scale * scale
    again = fma(x, y, z)
    high, low = two_product(x, y)
    alpha1, alpha2 = two_sum(z, low)
    beta1, beta2 = two_sum(high, alpha1)
    error = ((beta1 - again) + beta2) + alpha2  # NaN with an infinite operand, whose result is exact
    too_high = (again < target) | ((again == target) & (error < 0.0))  # rounding is monotone
    too_high = (a < 0.0) != (b < 0.0) if tiny & (not small) else too_high  # a·b is under half an ulp of c
    result = next_down(nearest) if too_high else nearest if nearest == nearest else -np.inf
    finite = (abs(a) < np.inf) & (abs(b) < np.inf) & (abs(c) < np.inf)
    return c if zero else np.nan if finite & ((size > 2.0**1020) | (abs(c) > 2.0**1020)) else result


@inlined
def _least(a: float, b: float, c: float, d: float, z: float) -> float:
    """The least x·y + z on [a, b] × [c, d]. For a fixed x it is at y = c if x ≥ 0, and at y = d if not."""
    first, second = _fma_down(a, c if a >= 0.0 else d, z), _fma_down(b, c if b >= 0.0 else d, z)
    return first if (first < second) | (first != first) else second


@inlined
def _fma(a: float, b: float, c: float, d: float, e: float, f: float) -> tuple[float, float]:
    """[a, b]·[c, d] + [e, f]. The lower end is NaN where either end is left unsettled."""
    lo, hi = _least(a, b, c, d, e), -_least(-b, -a, c, d, -f)
    empty = (a > b) | (c > d) | (e > f)
    return np.inf if empty else lo if hi == hi else hi, -np.inf if empty else hi


@typed_kernel(*[FLOAT] * 6)
def fma_one(a: float, b: float, c: float, d: float, e: float, f: float) -> tuple[float, float]:
    return _fma(a, b, c, d, e, f)


@typed_kernel(*[INPUT] * 6, OUTPUT, OUTPUT)
def fma_loop(a: Any, b: Any, c: Any, d: Any, e: Any, f: Any, lo: Any, hi: Any) -> None:
    for i in range(lo.size):
        lo[i], hi[i] = _fma(a[i], b[i], c[i], d[i], e[i], f[i])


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
