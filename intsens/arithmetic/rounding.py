"""Directed rounding of doubles, from round-to-nearest operations alone. Branch-free, for use in kernels.

Each `_down` or `_up` function gives exactly what IEEE 754 gives in that rounding direction, overflow and
underflow included: it rounds to nearest, finds the sign of the error exactly, and steps if it must.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from intsens.arithmetic.jit import inlined

_MINUS_INFINITY_BITS = -(1 << 52)


@intrinsic
def _fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    signature = types.float64(types.float64, types.float64, types.float64)
    return signature, lambda context, builder, signature, arguments: builder.fma(*arguments)


def _reinterpret(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.bitcast(arguments[0], context.get_value_type(signature.return_type))


@intrinsic
def _to_bits(typing: Any, x: Any) -> Any:
    return types.int64(types.float64), _reinterpret


@intrinsic
def _from_bits(typing: Any, bits: Any) -> Any:
    return types.float64(types.int64), _reinterpret


@inlined
def fma(a: float, b: float, c: float) -> float:
    """a·b + c with one rounding."""
    return _fma(a, b, c)  # type: ignore[call-arg]


@inlined
def to_bits(x: float) -> int:
    """The encoding of a double, as a signed integer."""
    return _to_bits(x)  # type: ignore[call-arg]


@inlined
def from_bits(bits: int) -> float:
    """The double with this encoding."""
    return _from_bits(bits)  # type: ignore[call-arg]


@inlined
def down_if(step: bool, x: float) -> float:
    """The double below x, if `step`. Doubles of one sign are ordered as their encodings. Not for +0."""
    bits = to_bits(x)
    return from_bits(bits - (((bits >> 63) | 1) if step else 0))


@inlined
def _up_if(step: bool, x: float) -> float:
    """The double above x, if `step`. Not for −0."""
    bits = to_bits(x)
    return from_bits(bits + (((bits >> 63) | 1) if step else 0))


@inlined
def is_negative(residual: float) -> bool:
    """Whether the exact value behind an fma's result is below zero. False for NaN.

    An exact cancellation gives +0, and a negative value that underflows gives −0 (IEEE 754, 6.3), so the
    sign bit decides even where the residual is too small to represent.
    """
    return to_bits(residual) <= _MINUS_INFINITY_BITS


@inlined
def next_up(x: float) -> float:
    """The least double above x; +∞ stays."""
    return _up_if(x < np.inf, x + 0.0)  # adding +0 turns −0 into +0


@inlined
def next_down(x: float) -> float:
    """The greatest double below x; −∞ stays."""
    return -next_up(-x)


@inlined
def two_sum(a: float, b: float) -> tuple[float, float]:
    """(s, e) with s + e = a + b exactly, barring overflow (Knuth)."""
    s = a + b
    from_b = s - a
    return s, (a - (s - from_b)) + (b - from_b)


@inlined
def fast_two_sum(a: float, b: float) -> tuple[float, float]:
    """`two_sum` for |a| ≥ |b|, or a = 0 (Dekker)."""
    s = a + b
    return s, b - (s - a)


@inlined
def two_product(a: float, b: float) -> tuple[float, float]:
    """(p, e) with p + e = a·b exactly, barring overflow and underflow."""
    p = a * b
    return p, fma(a, b, -p)


@inlined
def add_down(a: float, b: float) -> float:
    """a + b rounded down.

    Subtracting the larger operand from s is exact (Dekker), so that test holds just when s > a + b.
    Rounding is monotone, so the other test never holds wrongly. An overflow to +∞ passes both.
    """
    s = a + b
    return down_if((s - a > b) | (s - b > a), s)


@inlined
def add_up(a: float, b: float) -> float:
    """a + b rounded up."""
    s = a + b
    return _up_if((s - a < b) | (s - b < a), s)


@inlined
def mul_down(a: float, b: float) -> float:
    """a·b rounded down, with 0·∞ = 0 as for the ends of intervals."""
    p = a * b
    return down_if(is_negative(fma(a, b, -p)), p if p == p else 0.0)


@inlined
def mul_up(a: float, b: float) -> float:
    """a·b rounded up, with 0·∞ = 0."""
    p = a * b
    return _up_if(is_negative(fma(-a, b, p)), p if p == p else 0.0)


@inlined
def div_down(a: float, b: float) -> float:
    """a/b rounded down. With the sign of b moved to a, the quotient q is too large just when a − q·b < 0."""
    a, b = from_bits(to_bits(a) ^ (to_bits(b) & (-1 << 63))), abs(b)
    q = a / b
    return down_if(is_negative(fma(-q, b, a)), q)


@inlined
def div_up(a: float, b: float) -> float:
    """a/b rounded up."""
    return -div_down(-a, b)


@inlined
def sqrt_down(a: float) -> float:
    """√a rounded down, for a ≥ 0. The root r is too large just when a − r² < 0."""
    a = abs(a)
    r = np.sqrt(a)
    return down_if(is_negative(fma(-r, r, a)), r)


@inlined
def sqrt_up(a: float) -> float:
    """√a rounded up, for a ≥ 0."""
    a = abs(a)
    r = np.sqrt(a)
    return _up_if(is_negative(fma(r, r, -a)), r)
