"""The basic operations on one interval [a, b], or two, [a, b] and [c, d] (IEEE 1788-2015, 10.5).

They are written once, over directed rounding `r`. Numba compiles them for doubles, and Python runs them
on Arb numbers. Each is the tightest possible where `r` is. The empty set is [+∞, −∞].
"""

from collections.abc import Callable
from typing import Any

Ends = tuple[Any, Any]


def formulas(r: Any, zero: Any, inf: Any) -> dict[str, Callable[..., Ends]]:
    """The operations by name, for the kind of endpoint that `r` rounds."""

    def add(a: Any, b: Any, c: Any, d: Any) -> Ends:
        lo, hi = r.add_down(a, c), r.add_up(b, d)
        empty = (a > b) | (c > d)
        return inf if empty else lo, -inf if empty else hi

    def subtract(a: Any, b: Any, c: Any, d: Any) -> Ends:
        lo, hi = r.add_down(a, -d), r.add_up(b, -c)
        empty = (a > b) | (c > d)
        return inf if empty else lo, -inf if empty else hi

    def multiply(a: Any, b: Any, c: Any, d: Any) -> Ends:
        # For a fixed x, the product x·y is least at y = c if x ≥ 0 and at y = d if not.
        lo_a, lo_b = r.mul_down(a, c if a >= zero else d), r.mul_down(b, c if b >= zero else d)
        hi_a, hi_b = r.mul_up(a, d if a >= zero else c), r.mul_up(b, d if b >= zero else c)
        lo, hi = lo_a if lo_a < lo_b else lo_b, hi_a if hi_a > hi_b else hi_b
        empty = (a > b) | (c > d)
        return inf if empty else lo, -inf if empty else hi

    def divide(a: Any, b: Any, c: Any, d: Any) -> Ends:
        empty = (a > b) | (c > d) | ((c == zero) & (d == zero))
        # x/y = (−x)/(−y), so make d > 0. A divisor that ends at zero then ends at +0.
        flip = d <= zero
        a, b, c, d = -b if flip else a, -a if flip else b, -d if flip else c, -c if flip else d
        lo, hi = r.div_down(a, d if a >= zero else abs(c)), r.div_up(b, d if b <= zero else abs(c))
        entire = (c < zero) & ((a < zero) | (b > zero))
        lo, hi = -inf if entire else lo, inf if entire else hi
        return inf if empty else lo, -inf if empty else hi

    def reciprocal(a: Any, b: Any) -> Ends:
        one = zero + 1  # an end at zero gives the infinity on the interval's side
        lo, hi = r.div_down(one if b > zero else -one, abs(b)), r.div_up(-one if a < zero else one, abs(a))
        entire, empty = (a < zero) & (b > zero), (a > b) | ((a == zero) & (b == zero))
        lo, hi = -inf if entire else lo, inf if entire else hi
        return inf if empty else lo, -inf if empty else hi

    def square(a: Any, b: Any) -> Ends:
        least, most = a if a > -b else -b, -a if -a > b else b
        least = least if least > zero else zero
        lo, hi = r.mul_down(least, least), r.mul_up(most, most)
        return inf if a > b else lo, -inf if a > b else hi

    def sqrt(a: Any, b: Any) -> Ends:
        lo, hi = r.sqrt_down(a if a > zero else zero), r.sqrt_up(b if b > zero else zero)
        return inf if b < zero else lo, -inf if b < zero else hi

    def absolute(a: Any, b: Any) -> Ends:
        least, most = a if a > -b else -b, -a if -a > b else b
        return least if least > zero else zero, most

    def minimum(a: Any, b: Any, c: Any, d: Any) -> Ends:
        lo = a if a < c else c
        return inf if (a > b) | (c > d) else lo, b if b < d else d

    def maximum(a: Any, b: Any, c: Any, d: Any) -> Ends:
        hi = b if b > d else d
        return a if a > c else c, -inf if (a > b) | (c > d) else hi

    def hull(a: Any, b: Any, c: Any, d: Any) -> Ends:
        return a if a < c else c, b if b > d else d

    def intersect(a: Any, b: Any, c: Any, d: Any) -> Ends:
        lo, hi = a if a > c else c, b if b < d else d
        return inf if lo > hi else lo, -inf if lo > hi else hi

    rounded = add, subtract, multiply, divide, reciprocal, square, sqrt
    exact = absolute, minimum, maximum, hull, intersect
    return {operation.__name__: operation for operation in (*rounded, *exact)}
