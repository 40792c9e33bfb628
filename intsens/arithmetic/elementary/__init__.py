"""The elementary functions of intervals: set-based as in IEEE 1788, and the tightest at every precision.

Above 53 bits, Arb evaluates them at the exact endpoints (`precise`). At 53 bits a SIMD kernel computes each
end as a double-double with a proved radius. If the radius leaves the rounding open, Arb settles it, so a
result never depends on the processor, or on whether it came from a scalar or an array. Above 53 bits there
are two limits: exponentials are not resolved beyond e^(±2^20), and Arb stops at 8,192 spare bits.

Error bounds
------------
Four cores (`cores`) reduce the argument to r with a table, and sum a Taylor polynomial. With u = 2^-53:

    core       |r| below   degree   radius, apart from terms near u²         at worst
    exp        2^-10.52    6        min(2^-82, 2^-72 |x|), of m in [1, 2)    2^-82 of the result
    log        2^-9.99     7        8u |r|³ + 2^-82 |result|                 2^-69 of the result
    sin, cos   2^-8.34     7        2u |r|³                                  2^-68 of the result
    angle      2^-8.99     7        2u |r|³                                  2^-69 of the result

The rounding errors are counted beside each core, and the tests prove each truncation error with Arb. All
other functions (`points`, `powers`) are ball arithmetic on these (`balls`), which carries the radius along.
Exact results, saturated ones and those of tiny arguments are recognised in the kernel. The bounds rest on
IEEE 754 addition, multiplication, division, square root and fused multiply-add, rounding to nearest.
"""

from intsens.arithmetic.elementary.dispatch import binary, of_order, ordinate_first, unary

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
atan2 = ordinate_first(binary("atan2", "The angle of the point (x, y), in (−π, π]. The origin has none."))
hypot = binary("hypot", "√(x² + y²), with no overflow on the way.")
pown = of_order("pown", "x^k for an integer k. x^0 is 1, also at 0; a negative power is undefined at 0.")
rootn = of_order("rootn", "The real k-th root, for an integer k ≠ 0. An even root is undefined below 0.")
