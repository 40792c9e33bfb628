"""The elementary functions on exact Arb endpoints, at any precision: the authority for the float64 kernels.

Every function here takes the ends of non-empty intervals and a precision, and gives the tightest ends.
Arb is only ever evaluated at exact points, since wide balls are loose.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from flint import arb

from intsens.arithmetic.arb.numbers import (
    INFINITY,
    MINUS_INFINITY,
    ZERO,
    ball_bounds,
    magnitude,
    negated,
    working_precision,
)

Bounds = tuple[arb, arb]
EMPTY, ENTIRE = (INFINITY, MINUS_INFINITY), (MINUS_INFINITY, INFINITY)
ONE, MINUS_ONE, TWO, TEN = arb(1), arb(-1), arb(2), arb(10)
# Exponentials stop at this argument and run on to their limit, so that no endpoint is too long to print.
SATURATION = arb(2**20)
# Doubling stops this many bits above four times the precision. hypot(2^1023, 2^-1074) needs 4,200.
SPARE_BITS = 8192


def _tightest(
    evaluate: Callable[[], arb],
    precision: int,
    within: Bounds = ENTIRE,
    is_value: Callable[[arb], bool] | None = None,
) -> Bounds:
    """Double Arb's precision until the ends of `evaluate()`, cut to the range `within`, are neighbours.

    The cut settles saturated values. `is_value` recognises an exact result that Arb returns as a ball.
    """
    bits = precision + 32
    while True:
        with working_precision(bits):
            ball = evaluate()
            lo, hi = ball_bounds(ball, precision)
            lo, hi = max(lo, within[0]), min(hi, within[1])
            # One unit in the last place is at most 2^(1-p) of the smaller end, and two units are more.
            neighbours = (hi - lo) * (1 << (precision - 1)) <= min(abs(lo), abs(hi))
            if (neighbours and lo.is_finite()) or bits > 4 * precision + SPARE_BITS:
                return lo, hi
            if is_value and (exact := [y for y in ball_bounds(ball.mid(), precision) if is_value(y)]):
                return exact[0], exact[0]
        bits *= 2


def _hull(parts: Iterable[Bounds]) -> Bounds:
    los, his = zip(EMPTY, *parts, strict=True)
    return min(los), max(his)


def _mirrored(bounds: Bounds) -> Bounds:
    return negated(bounds[1]), negated(bounds[0])


@dataclass(frozen=True)
class _Branch:
    """A stretch on which a function is monotone, with its values or limits at the ends (None: evaluate)."""

    start: arb
    end: arb
    first: arb | None = None
    last: arb | None = None

    def image(self, value: Callable[[arb, Bounds], Bounds], lo: arb, hi: arb) -> Bounds:
        """The hull of `value(point, range)` over the part of [lo, hi] in this branch."""
        lo, hi = max(lo, self.start), min(hi, self.end)
        if lo > hi:
            return EMPTY
        first, last = self.first, self.last
        within = ENTIRE if first is None or last is None else (min(first, last), max(first, last))

        def at(x: arb) -> Bounds:
            limit = first if x == self.start else last if x == self.end else None
            return value(x, within) if limit is None else (limit, limit)

        if lo < hi:
            return _hull((at(lo), at(hi)))
        return EMPTY if (point := at(lo))[0] == INFINITY or point[1] == MINUS_INFINITY else point  # a pole


def _piecewise(
    function: Callable[[arb], arb],
    *branches: _Branch,
    saturates: bool = False,
    inverse: Callable[[arb], arb] | None = None,
) -> Callable[[arb, arb, int], Bounds]:
    """The interval extension of a function that is monotone on each branch, and undefined elsewhere."""

    def image(lo: arb, hi: arb, precision: int) -> Bounds:
        def value(x: arb, within: Bounds) -> Bounds:
            is_value = None if inverse is None else lambda y: inverse(y) == x
            return _tightest(lambda: function(x), precision, within, is_value)

        if saturates and hi > SATURATION:
            lo, hi = min(lo, SATURATION), INFINITY
        if saturates and lo < negated(SATURATION):
            lo, hi = MINUS_INFINITY, max(hi, negated(SATURATION))
        return _hull([branch.image(value, lo, hi) for branch in branches])

    return image


def _quadrant(x: arb) -> int:
    """floor(x / (π/2)). Doubling ends, since π is irrational."""
    bits = 64
    while True:
        with working_precision(bits):
            if (quadrant := (2 * x / arb.pi()).floor().unique_fmpz()) is not None:
                return int(quadrant)
        bits *= 2


def _periodic(
    function: Callable[[arb], arb], landmarks: Sequence[Bounds], within: Bounds = ENTIRE
) -> Callable[[arb, arb, int], Bounds]:
    """The extension of a function that is monotone between multiples m of π/2.

    `landmarks[m % 4]` is what passing one adds to the image: an extreme value, a pole, or nothing.
    """

    def image(lo: arb, hi: arb, precision: int) -> Bounds:
        def at(x: arb, side: arb) -> Bounds:
            if x.is_zero() and landmarks[0] is ENTIRE:  # 1/x-like, so the limit has the sign of the side
                return side, side
            return _tightest(lambda: function(x), precision, within)

        if lo == hi:
            return EMPTY if lo.is_zero() and landmarks[0] is ENTIRE else at(lo, INFINITY)
        with working_precision(64):
            if not hi - lo < 7:  # more than a period
                return _hull(landmarks)
        passed = range(_quadrant(lo) + 1, _quadrant(hi) + (0 if hi.is_zero() else 1))
        return _hull([at(lo, INFINITY), at(hi, MINUS_INFINITY), *(landmarks[m % 4] for m in passed)])

    return image


def _line(first: arb | None, last: arb | None) -> _Branch:
    return _Branch(MINUS_INFINITY, INFINITY, first, last)


def _halves(*values: arb) -> tuple[_Branch, _Branch]:
    """Branches on each side of zero, from the values at −∞, −0, +0 and +∞."""
    return _Branch(MINUS_INFINITY, ZERO, *values[:2]), _Branch(ZERO, INFINITY, *values[2:])


_LOGARITHM = _Branch(ZERO, INFINITY, *ENTIRE)
_PEAK, _TROUGH = (ONE, ONE), (MINUS_ONE, MINUS_ONE)

exp = _piecewise(arb.exp, _line(ZERO, INFINITY), saturates=True)
exp2 = _piecewise(lambda x: TWO**x, _line(ZERO, INFINITY), saturates=True)
exp10 = _piecewise(lambda x: TEN**x, _line(ZERO, INFINITY), saturates=True)
expm1 = _piecewise(arb.expm1, _line(MINUS_ONE, INFINITY), saturates=True)
sigmoid = _piecewise(lambda x: 1 / (1 + negated(x).exp()), _line(ZERO, ONE), saturates=True)
log = _piecewise(arb.log, _LOGARITHM)
log2 = _piecewise(lambda x: x.log() / arb.const_log2(), _LOGARITHM, inverse=lambda y: TWO**y)
log10 = _piecewise(lambda x: x.log() / arb.const_log10(), _LOGARITHM, inverse=lambda y: TEN**y)
log1p = _piecewise(arb.log1p, _Branch(MINUS_ONE, INFINITY, *ENTIRE))

sin = _periodic(arb.sin, (EMPTY, _PEAK, EMPTY, _TROUGH), (MINUS_ONE, ONE))
cos = _periodic(arb.cos, (_PEAK, EMPTY, _TROUGH, EMPTY), (MINUS_ONE, ONE))
tan = _periodic(arb.tan, (EMPTY, ENTIRE, EMPTY, ENTIRE))
cot = _periodic(arb.cot, (ENTIRE, EMPTY, ENTIRE, EMPTY))
sec = _periodic(arb.sec, (_PEAK, ENTIRE, _TROUGH, ENTIRE))
csc = _periodic(arb.csc, (ENTIRE, _PEAK, ENTIRE, _TROUGH))
asin = _piecewise(arb.asin, _Branch(MINUS_ONE, ONE))
acos = _piecewise(arb.acos, _Branch(MINUS_ONE, ONE))
atan = _piecewise(arb.atan, _line(None, None))
acot = _piecewise(lambda x: arb.atan2(ONE, x), _line(None, ZERO))

sinh = _piecewise(arb.sinh, _line(*ENTIRE), saturates=True)
cosh = _piecewise(arb.cosh, *_halves(INFINITY, ONE, ONE, INFINITY), saturates=True)
tanh = _piecewise(arb.tanh, _line(MINUS_ONE, ONE), saturates=True)
coth = _piecewise(arb.coth, *_halves(MINUS_ONE, MINUS_INFINITY, INFINITY, ONE), saturates=True)
sech = _piecewise(arb.sech, *_halves(ZERO, ONE, ONE, ZERO), saturates=True)
csch = _piecewise(arb.csch, *_halves(ZERO, MINUS_INFINITY, INFINITY, ZERO), saturates=True)
asinh = _piecewise(arb.asinh, _line(*ENTIRE))
acosh = _piecewise(arb.acosh, _Branch(ONE, INFINITY, ZERO, INFINITY))
atanh = _piecewise(arb.atanh, _Branch(MINUS_ONE, ONE, *ENTIRE))
acoth = _piecewise(
    lambda x: (1 / x).atanh(),
    _Branch(MINUS_INFINITY, MINUS_ONE, ZERO, MINUS_INFINITY),
    _Branch(ONE, INFINITY, INFINITY, ZERO),
)


def _power(x: arb, y: arb, precision: int) -> Bounds:
    """x^y for x ≥ 0, or its limit: 1 wherever y log x is 0 · ∞."""
    if x == ONE or y.is_zero():
        return ONE, ONE
    grows = (x > ONE) == (y > ZERO)
    if x.is_zero() or not x.is_finite() or not y.is_finite():
        return (INFINITY, INFINITY) if grows else (ZERO, ZERO)
    with working_precision(64):
        if abs(y * x.log()) > SATURATION:
            beyond = SATURATION, INFINITY
            return exp(*(beyond if grows else _mirrored(beyond)), precision)
    with working_precision(x.bits() + y.bits()):
        # x^(m / 2^j) is rational only if x has j exact square roots, and Arb is exact on integer powers.
        while not y.is_integer() and (root := x.sqrt()).is_exact():
            x, y = root, 2 * y
    return _tightest(lambda: x**y, precision, (ONE, INFINITY) if grows else (ZERO, ONE))


def _root(x: arb, k: int, precision: int) -> Bounds:
    """x^(1/k) for x ≥ 0, or its limit."""
    if x.is_zero() or x == ONE or not x.is_finite():
        return _power(x, arb(k), precision)
    return _tightest(lambda: x ** (ONE / k), precision, is_value=lambda y: y ** arb(k) == x)


def _symmetric(value: Callable[[arb], Bounds], lo: arb, hi: arb, sign: int) -> Bounds:
    """The image under a function that is monotone on x ≥ 0, and even (1), odd (−1) or undefined (0) below."""

    def half(lo: arb, hi: arb) -> Bounds:
        return _Branch(ZERO, INFINITY).image(lambda x, _: value(x), lo, hi)

    below = half(*_mirrored((lo, hi))) if sign else EMPTY
    return _hull((half(lo, hi), below if sign > 0 else _mirrored(below)))


def pown(lo: arb, hi: arb, k: int, precision: int) -> Bounds:
    return _symmetric(lambda x: _power(x, arb(k), precision), lo, hi, -1 if k % 2 else 1)


def rootn(lo: arb, hi: arb, k: int, precision: int) -> Bounds:
    return _symmetric(lambda x: _root(x, k, precision), lo, hi, -1 if k % 2 else 0)


def cbrt(lo: arb, hi: arb, precision: int) -> Bounds:
    return rootn(lo, hi, 3, precision)


def _ends(lo: arb, hi: arb) -> tuple[arb, ...]:
    return (lo,) if lo == hi else (lo, hi)


def pow(x_lo: arb, x_hi: arb, y_lo: arb, y_hi: arb, precision: int) -> Bounds:
    """Monotone in each argument, so the corners hold the extremes. Defined for x > 0, and x = 0 < y."""
    if x_hi <= ZERO:
        return (ZERO, ZERO) if x_hi.is_zero() and y_hi > ZERO else EMPTY
    return _hull(_power(x, y, precision) for x in _ends(max(x_lo, ZERO), x_hi) for y in _ends(y_lo, y_hi))


def atan2(y_lo: arb, y_hi: arb, x_lo: arb, x_hi: arb, precision: int) -> Bounds:
    """Unless the box crosses the cut along the negative x axis, its corners hold the extremes.

    The origin has no angle, and a corner that is infinite both ways lies between its neighbours.
    """
    if x_lo < ZERO and y_lo < ZERO <= y_hi:
        pi = _tightest(arb.pi, precision)[1]
        return negated(pi), pi

    def angle(y: arb, x: arb) -> Bounds:
        if not y.is_finite():
            y, x = y.sgn(), ZERO if x.is_finite() else x.sgn()
        return EMPTY if y.is_zero() and x.is_zero() else _tightest(lambda: arb.atan2(y, x), precision)

    return _hull(angle(y, x) for y in _ends(y_lo, y_hi) for x in _ends(x_lo, x_hi))


def hypot(x_lo: arb, x_hi: arb, y_lo: arb, y_hi: arb, precision: int) -> Bounds:
    def length(x: arb, y: arb) -> Bounds:
        if not (x.is_finite() and y.is_finite()):
            return INFINITY, INFINITY
        longer = max(x, y)
        if x.is_zero() or y.is_zero():
            return longer, longer
        return _tightest(lambda: (x * x + y * y).sqrt(), precision, (longer, INFINITY))

    nearest = length(max(x_lo, negated(x_hi), ZERO), max(y_lo, negated(y_hi), ZERO))
    farthest = length(max(magnitude(x_lo), magnitude(x_hi)), max(magnitude(y_lo), magnitude(y_hi)))
    return nearest[0], farthest[1]
