"""The error bounds of the float64 kernels.

Arb proves each polynomial's error over its whole reduced range, and each constant and table entry. The
rounding errors are counted in the cores' docstrings, and sampling checks that the radii hold and are sharp.
"""

import math
from fractions import Fraction
from itertools import zip_longest

import numpy as np
import pytest
from flint import arb, arb_series, ctx

from intsens.arithmetic.arb.numbers import to_fraction, working_precision
from intsens.arithmetic.elementary import balls, cores, points, quick

U = 2.0**-53
SLACK = 1.05  # that ball arithmetic expects of every radius


@pytest.fixture(autouse=True)
def _high_precision(monkeypatch):
    monkeypatch.setattr(ctx, "cap", 20)  # the length of a series
    with working_precision(2400):
        yield


def taylor_error(function, polynomial, reach, order, degree=8):
    """A bound on |function(r) − polynomial(r)| / |r|^order for all |r| ≤ reach, by Taylor's theorem."""

    def series(centre):
        return [*function(arb_series([centre, 1], prec=degree + 2)).coeffs(), *[arb(0)] * degree]

    pairs = zip_longest(series(0)[: degree + 1], polynomial, fillvalue=0)
    errors = [*(exact - c for exact, c in pairs), series(arb(0, reach))[degree + 1]]
    assert all(error.is_zero() for error in errors[:order])
    return sum(abs(error).upper() * arb(reach) ** j for j, error in enumerate(errors[order:]))


def spaced(terms):
    return [c for term in terms for c in (term, 0)]


# The function, its polynomial, the range of r, and in units of u |r|³ the counted roundings and the radius.
POLYNOMIALS = {
    "exp": (arb_series.exp, [1, 1, 0.5, *cores.EXP_TERMS], 2**-10.52, 9 / 6, 2.1),
    "log": (lambda r: (1 + r).log(), [0, 1, -0.5, *cores.LOG_TERMS], 2**-9.99, 6 / 3, 8),
    "atan": (arb_series.atan, [0, 1, 0, *spaced(cores.ATAN_TERMS)], 2**-8.99, 4.6 / 3, 2),
    "sin": (arb_series.sin, [0, 1, 0, *spaced(cores.SIN_TERMS)], 2**-8.34, 6.6 / 6 + 0.59, 2),
    "cos": (arb_series.cos, [1, 0, -0.5, 0, *spaced(cores.COS_TERMS)], 2**-8.34, 0, 0.1),
}


@pytest.mark.parametrize("name", POLYNOMIALS)
def test_polynomial_error_is_proved(name):
    function, polynomial, reach, roundings, radius = POLYNOMIALS[name]
    error = taylor_error(function, polynomial, reach, 3) / U
    assert (error + roundings) * SLACK < radius
    assert not taylor_error(function, polynomial[:-2], reach, 3) / U < radius  # the proof can fail


def test_sine_and_cosine_share_one_radius():
    errors = [taylor_error(*POLYNOMIALS[name][:3], 3) / U for name in ("sin", "cos")]
    assert ((errors[0] ** 2 + errors[1] ** 2).sqrt() + POLYNOMIALS["sin"][3]) * SLACK < 2  # S² + C² = 1


def test_exp_radius_covers_the_whole_range():
    reach, cubic = arb(2**-10.52), POLYNOMIALS["exp"][4] * U
    assert 2 * (cubic * reach**3 + arb(2**-43.4) ** 2 / 2 * SLACK + 2.0**-94) < 2.0**-82
    assert cubic * reach**2 + 4 * U * U < 2.0**-72
    steps = arb(cores.EXP_LIMIT) * 512 / arb.const_log2() + 1
    assert steps * cores.LN2[1] / 512 + U + 2.0**-44 < 2**-43.4  # `low` is at most half an ulp of 760


def test_reduced_ranges_are_proved():
    """Rounding x / step to an integer leaves half a step, and what the rounded constants add at the limit."""
    for limit, step, head, reach in [
        (cores.EXP_LIMIT, arb.const_log2() / 512, cores.LN2[0] / 512, 2**-10.52),
        (cores.TURN_LIMIT, arb.pi() / 512, cores.PI[0] / 512, 2**-8.34),
        (700, arb.const_log2(), quick.LN2_HEAD, 0.3466),
    ]:
        drift = limit * (abs(1 - step * (1 / head)) + abs(1 - head / step))
        assert step / 2 + drift < reach
    assert 2 * (arb(2.0**-11) + U) < 2**-9.99
    assert arb(2.0**-9) + U < 2**-8.99


def test_constants():
    ln2, ln10 = arb.const_log2(), arb.const_log10()
    named = [(points.LN_2, ln2), (points.LN_10, ln10), (points.LOG2_E, 1 / ln2), (points.LOG10_E, 1 / ln10)]
    for (head, tail, radius), value in named:
        assert abs(value - head - tail) * SLACK < radius
        assert head + tail == head
    assert abs(arb.pi() - sum(map(arb, cores.PI))) < 2.0**-161
    assert abs(ln2 - quick.LN2_HEAD - quick.LN2_TAIL) < 2.0**-108
    assert quick.LOG2_E == 1 / quick.LN2_HEAD


def test_tables():
    def rows(row, indices):
        with working_precision(160):  # as when a kernel is compiled
            return [(j, [*map(arb, row(j))]) for j in indices]

    def close(head, tail, value):
        return abs(value - head - tail) <= abs(head) * U * U + 2.0**-1000 and abs(tail) <= abs(head) * U

    for j, (base, t) in rows(cores.exp_row, range(512)):
        assert abs(base * t.exp() / arb(2) ** (arb(j) / 512) - 1) < U * U
    for j, (head, tail) in rows(cores.log_row, range(512, 1025)):
        assert (head * 2**42).is_integer()
        assert abs((arb(j) / 1024).log() + head + tail) < 2.0**-96
        assert abs(tail) <= 2.0**-43
    for j, row in rows(cores.sin_cos_row, range(512)):
        assert close(*row[:2], (arb.pi() * j / 512).sin()) and close(*row[2:], (arb.pi() * j / 512).cos())
    for j, row in rows(cores.angle_row, [j for j in range(2048) if j % 512 <= 256]):
        y, x = [(j % 512, 256), (256, j % 512), (256, -(j % 512)), (j % 512, -256)][j // 512]
        assert close(*row, arb.atan2(arb(y), arb(x)))
    for n, (w0, w1, w2) in rows(cores.steps_row, range(1024)):
        turns = (arb(2) ** (n + 9) / arb.pi() - w0 - w1 - w2) / 2**62
        assert abs(turns - (turns + 0.5).floor()) < 2.0**-97 / 2**62
        assert (w0 / 1024).is_integer() and abs(w0) <= 2**61 and abs(w1) <= 512


def test_no_double_is_near_a_multiple_of_a_right_angle():
    """Among M < 2^53, the denominators of the continued fraction bring M 2^e / (π/2) nearest an integer."""
    nearest = 1
    for exponent in range(-53, 972):
        ratio = to_fraction((arb(2) ** (exponent + 1) / arb.pi()).mid())
        scale = 2**300
        a, b, previous, q = scale, int(ratio % 1 * scale), 0, 1
        while q < 2**53:
            nearest = min(nearest, Fraction(b, scale))
            a, b, previous, q = b, a % b, q, a // b * q + previous
    assert 2.0**-62 < nearest < 2.0**-61


def used(ball, value):
    """How much of its radius a ball needs to hold the value."""
    head, tail, radius = ball
    assert head + tail == head
    error = abs(value - head - tail)
    return 0.0 if error < 2.0**-1070 else float(error / radius)


def sizes(rng, low, high, count=3000):
    return (rng.choice([-1, 1], count) * 2 ** rng.uniform(low, high, count)).tolist()


def _exp_samples(rng):
    for x in sizes(rng, -60, 9.5) + sizes(rng, -12, 9.5):
        low = math.ulp(x) * rng.uniform(-0.5, 0.5)
        ball, n = cores.exp_core(x, low)
        yield ball, (arb(x) + low).exp() / arb(2) ** n


def _log_samples(rng):
    for x in [*map(abs, sizes(rng, -1074, 1023) + sizes(rng, -1, 1)), *(1 + d for d in sizes(rng, -53, -8))]:
        yield cores.log_of(x), arb(x).log()


def _turn_samples(core, arguments):
    for x in arguments:
        sine, cosine, position = core(x)
        assert position % 1024 == (512 * arb(x) / arb.pi()).floor().unique_fmpz() % 1024
        yield from zip((sine, cosine), arb(x).sin_cos(), strict=True)


def _angle_samples(rng):
    for y, x in zip(sizes(rng, -11, 0) + sizes(rng, -60, 0), sizes(rng, -3, 1, 6000), strict=True):
        yield cores.angle_core(abs(y), x), arb.atan2(arb(abs(y)), arb(x))


SAMPLES = {
    "exp": _exp_samples,
    "log": _log_samples,
    "sin_cos": lambda rng: _turn_samples(
        cores.sin_cos_core,
        sizes(rng, -30, 32) + [round(k) * math.pi / 512 for k in sizes(rng, 0, 39) + sizes(rng, 0, 12)],
    ),
    "far_sin_cos": lambda rng: _turn_samples(cores.far_sin_cos_core, sizes(rng, 31, 1023)),
    "angle": _angle_samples,
}


@pytest.mark.parametrize("name", SAMPLES)
def test_core_radius_holds_and_is_sharp(name):
    assert 0.05 < max(used(*sample) for sample in SAMPLES[name](np.random.default_rng(0))) < 1 / SLACK


OPERATIONS = {
    "add": (balls.add, lambda a, b: a + b),
    "plus": (lambda a, b: balls.plus(a, b[0]), lambda a, b: a + float(b)),
    "multiply": (balls.multiply, lambda a, b: a * b),
    "divide": (balls.divide, lambda a, b: a / b),
    "reciprocal": (lambda a, b: balls.reciprocal(b), lambda a, b: 1 / b),
    "root": (lambda a, b: balls.root(a), lambda a, b: a.sqrt()),
}


@pytest.mark.parametrize("name", OPERATIONS)
@pytest.mark.parametrize("radius", [0.0, 2.0**-70])
def test_ball_arithmetic_holds_and_is_sharp(name, radius):
    rng, (operation, truth), shares = np.random.default_rng(1), OPERATIONS[name], []
    for x, y in zip(map(abs, sizes(rng, -3, 3, 1000)), sizes(rng, -3, 3, 1000), strict=True):
        heads = x, (y if rng.random() < 0.8 else -x - math.ulp(x) * int(rng.integers(3)))  # may cancel
        operands = [(head, math.ulp(head) * rng.uniform(-0.24, 0.24), radius * SLACK) for head in heads]
        members = [arb(head) + tail + radius * float(rng.choice([-1, 1])) for head, tail, _ in operands]
        shares.append(used(operation(*operands), truth(*members)))
    assert 0.1 < max(shares) < 1


def test_quick_approximant_is_proved():
    """O / E is tanh(r / 2) within 0.1u, relatively, which puts (E + O) / (E − O) as near exp(r)."""

    def residual(r):  # E sinh(r/2) − O cosh(r/2)
        z, grow, decay = r * r, (r / 2).exp(), (-r / 2).exp()
        even = 2 + z * (quick.EVEN[0] + z * (quick.EVEN[1] + z * quick.EVEN[2]))
        odd = r + r * z * (quick.ODD[0] + z * quick.ODD[1])
        return (even * (grow - decay) - odd * (grow + decay)) / 2

    assert taylor_error(residual, [], 0.3466, 1, degree=17) < 0.1 * U  # and E sinh(r/2) ≥ r
    assert (arb(0.3466) / 2).tanh() < 0.172


@pytest.mark.parametrize("name", ["sigmoid", "tanh"])
def test_quick_bounds_hold_and_are_close(name):
    rng, bounds = np.random.default_rng(2), getattr(quick, f"quick_{name}")
    truth = arb.tanh if name == "tanh" else lambda x: 1 / (1 + (-x).exp())
    for x in [*sizes(rng, -1074, 8, 1000), *sizes(rng, -4, 8), *sizes(rng, -2.6, -2.4), 5e-324, 400.0]:
        (lo, hi), value = bounds(x), truth(arb(x))
        assert lo < value < hi
        assert hi - lo <= 2.0**-47 * abs(value) + 2.0**-1021
    floor = 0.0 if name == "sigmoid" else -1.0
    for far in 701.0, 1e300, math.inf:
        assert bounds(far) == pytest.approx((1, 1), abs=1e-14) and bounds(far)[0] < bounds(far)[1] == 1
        assert bounds(-far) == pytest.approx((floor, floor), abs=1e-14) and bounds(-far)[0] == floor
        assert bounds(-far)[1] > floor
    assert quick.quick_tanh(0.0) == (0, 0)
