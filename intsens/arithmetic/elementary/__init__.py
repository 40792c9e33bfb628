"""The elementary functions of intervals: set-based as in IEEE 1788, and the tightest at every precision."""

import operator

from intsens.arithmetic.elementary.dispatch import binary, evaluate, unary
from intsens.arithmetic.interval import Interval
from intsens.errors import InputError

exp = unary("exp", "e^x.")
exp2 = unary("exp2", "2^x.")
exp10 = unary("exp10", "10^x.")
expm1 = unary("expm1", "e^x − 1.")
sigmoid = unary("sigmoid", "1 / (1 + e^−x).")
log = unary("log", "The natural logarithm, on x > 0.")
log2 = unary("log2", "The logarithm to base 2, on x > 0.")
log10 = unary("log10", "The logarithm to base 10, on x > 0.")
log1p = unary("log1p", "log(1 + x), on x > −1.")
sin = unary("sin", "The sine.")
cos = unary("cos", "The cosine.")
tan = unary("tan", "The tangent.")
cot = unary("cot", "cos x / sin x.")
sec = unary("sec", "1 / cos x.")
csc = unary("csc", "1 / sin x.")
asin = unary("asin", "The inverse sine, on |x| ≤ 1.")
acos = unary("acos", "The inverse cosine, on |x| ≤ 1.")
atan = unary("atan", "The inverse tangent.")
acot = unary("acot", "π/2 − atan x: the continuous inverse cotangent, with values in (0, π).")
sinh = unary("sinh", "The hyperbolic sine.")
cosh = unary("cosh", "The hyperbolic cosine.")
tanh = unary("tanh", "The hyperbolic tangent.")
coth = unary("coth", "1 / tanh x, on x ≠ 0.")
sech = unary("sech", "1 / cosh x.")
csch = unary("csch", "1 / sinh x, on x ≠ 0.")
asinh = unary("asinh", "The inverse hyperbolic sine.")
acosh = unary("acosh", "The inverse hyperbolic cosine, on x ≥ 1.")
atanh = unary("atanh", "The inverse hyperbolic tangent, on |x| < 1.")
acoth = unary("acoth", "atanh(1 / x), on |x| > 1.")
cbrt = unary("cbrt", "The real cube root.")
pow = binary("pow", "pow(x, y) is x^y, on x > 0, and on x = 0 with y > 0.")
atan2 = binary("atan2", "atan2(y, x) is the angle of the point (x, y), in (−π, π]. The origin has none.")
hypot = binary("hypot", "√(x² + y²), with no overflow on the way.")


def _integer(k: int) -> int:
    try:
        return operator.index(k)
    except TypeError:
        raise InputError(f"the order of a power or root must be one integer, not {k!r}") from None


def pown(x: Interval, k: int) -> Interval:
    """x^k for an integer k. x^0 is 1, also at 0; a negative power is undefined at 0."""
    return evaluate("pown", (x,), _integer(k))


def rootn(x: Interval, k: int) -> Interval:
    """The real k-th root, for an integer k ≠ 0. An even root is undefined below 0, a negative one at 0."""
    if _integer(k) == 0:
        raise InputError("there is no 0th root")
    return evaluate("rootn", (x,), _integer(k))
