"""Directed rounding of exact Arb numbers, to the precision in force: the twin of `rounding`.

Each result is computed as a ball with over twice the bits, and one end of that ball is rounded outward.
A product is then exact, and a quotient or root can't be that close to a boundary without lying on it.
"""

import operator
from collections.abc import Callable

from flint import arb, ctx

from intsens.arithmetic.arb.numbers import INFINITY, MINUS_INFINITY, ZERO


def _ball(operation: Callable[..., arb], *operands: arb) -> arb:
    bits = ctx.prec
    ctx.prec = 2 * bits + 8  # the caller's `working_precision` holds the lock, and restores after an error
    ball = operation(*operands)
    ctx.prec = bits
    return ball


def _infinite_product(a: arb, b: arb) -> arb:
    return INFINITY if (a < ZERO) == (b < ZERO) else MINUS_INFINITY


def add_down(a: arb, b: arb) -> arb:
    """a + b rounded down."""
    ball = _ball(operator.add, a, b)
    if not ball.is_finite():
        return b if a.is_finite() else a
    if ball.is_exact():
        return ball.lower()
    # One operand is far the smaller, and the ball may reach past the other, which bounds the sum.
    small, large = (a, b) if abs(a) < abs(b) else (b, a)
    return max(ball.lower(), large) if small > ZERO else ball.lower()


def add_up(a: arb, b: arb) -> arb:
    """a + b rounded up."""
    return -add_down(-a, -b)


def mul_down(a: arb, b: arb) -> arb:
    """a·b rounded down, with 0·∞ = 0."""
    if a.is_zero() or b.is_zero():
        return ZERO
    ball = _ball(operator.mul, a, b)
    return ball.lower() if ball.is_finite() else _infinite_product(a, b)


def mul_up(a: arb, b: arb) -> arb:
    """a·b rounded up, with 0·∞ = 0."""
    return -mul_down(-a, b)


def div_down(a: arb, b: arb) -> arb:
    """a/b rounded down, where a divisor of zero is +0."""
    if a.is_zero() or not b.is_finite():
        return ZERO
    ball = _ball(operator.truediv, a, b)
    return ball.lower() if ball.is_finite() else _infinite_product(a, b)


def div_up(a: arb, b: arb) -> arb:
    """a/b rounded up."""
    return -div_down(-a, b)


def sqrt_down(a: arb) -> arb:
    """√a rounded down, for a ≥ 0."""
    return _ball(arb.sqrt, a).lower() if a.is_finite() else a


def sqrt_up(a: arb) -> arb:
    """√a rounded up, for a ≥ 0."""
    return _ball(arb.sqrt, a).upper() if a.is_finite() else a
