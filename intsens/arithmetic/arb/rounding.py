"""Bounds on operations with exact Arb numbers, at the precision in force: the twin of `rounding`.

`loops.apply` runs these with over twice its operands' bits, and then rounds their results outward. A product
is then exact, and a quotient or root can't be that close to a boundary without lying on it.
"""

from flint import arb

from intsens.arithmetic.arb.numbers import INFINITY, MINUS_INFINITY, ZERO


def _infinity(a: arb, b: arb) -> arb:
    """The one with the sign of a·b."""
    return INFINITY if (a < ZERO) == (b < ZERO) else MINUS_INFINITY


def _unbounded_product(a: arb, b: arb) -> arb:
    return ZERO if a.is_zero() or b.is_zero() else _infinity(a, b)


def add_down(a: arb, b: arb) -> arb:
    """a + b rounded down."""
    ball = a + b
    if not ball.is_finite():
        return b if a.is_finite() else a
    if ball.is_exact():
        return ball
    # One operand is far the smaller, and the ball may reach past the other, which bounds the sum.
    small, large = (a, b) if abs(a) < abs(b) else (b, a)
    return max(ball.lower(), large) if small > ZERO else ball.lower()


def add_up(a: arb, b: arb) -> arb:
    """a + b rounded up."""
    return -add_down(-a, -b)


def mul_down(a: arb, b: arb) -> arb:
    """a·b rounded down, with 0·∞ = 0."""
    ball = a * b
    return ball.lower() if ball.is_finite() else _unbounded_product(a, b)


def mul_up(a: arb, b: arb) -> arb:
    """a·b rounded up, with 0·∞ = 0."""
    ball = a * b
    return ball.upper() if ball.is_finite() else _unbounded_product(a, b)


def div_down(a: arb, b: arb) -> arb:
    """a/b rounded down, where a divisor of zero is +0."""
    if a.is_zero() or not b.is_finite():
        return ZERO
    ball = a / b
    return ball.lower() if ball.is_finite() else _infinity(a, b)


def div_up(a: arb, b: arb) -> arb:
    """a/b rounded up."""
    return -div_down(-a, b)


def sqrt_down(a: arb) -> arb:
    """√a rounded down, for a ≥ 0."""
    return a.sqrt().lower() if a.is_finite() else a


def sqrt_up(a: arb) -> arb:
    """√a rounded up, for a ≥ 0."""
    return a.sqrt().upper() if a.is_finite() else a
