"""Conversions and measures round the safe way, on numbers for which rounding to nearest goes the other."""

import math
from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from flint import arb

from intsens import Box, FloatEnvironmentError, InnerInterval, Interval, ieee1788
from intsens.arithmetic.arb.gaussian import peak_density, tail_mass
from intsens.arithmetic.arb.numbers import float_down, float_up
from intsens.arithmetic.fusion.formula import centre, fused, point
from intsens.arithmetic.text import format_down, format_up
from intsens.arithmetic.twin import Twin
from tests.arithmetic import oracle
from tests.arithmetic.oracle import INF, MAX, ends, outward
from tests.arithmetic.test_environment import UPWARD, needs_mxcsr, processor_mode

both_kinds = pytest.mark.parametrize("precision", [53, 100])
SEVENTHS = [Fraction(k, 7) for k in range(-6, 7) if k]
AROUND_SEVENTHS = [outward((value, value)) for value in SEVENTHS]


def rational(value):
    return Fraction(*mpmath.libmp.to_rational(value._mpf_))


def test_long_numbers_become_doubles_outward():
    long = Interval(SEVENTHS, precision=200)
    assert ends(Interval(long, precision=53)) == AROUND_SEVENTHS
    assert ends(Interval(list(long.to_arb()))) == AROUND_SEVENTHS
    assert float_down(arb(1, 0.25)) <= 0.75 and float_up(arb(1, 0.25)) >= 1.25
    assert (float_down(arb(math.nan)), float_up(arb(math.nan))) == (-INF, INF)
    just_past = arb((2**60 - 1, 964))  # above the largest double, and below 2^1024
    assert (float_down(just_past), float_up(just_past)) == (MAX, INF)
    assert ends(Interval([arb((1, 2000)), arb((1, -2000))])) == [(MAX, INF), (0, 5e-324)]


@pytest.mark.parametrize("integer", [2**53 + 1, -(2**53) - 1])
def test_the_first_integer_that_is_no_double_is_enclosed(integer):
    for given in (integer, [integer], np.array([integer]), [integer, 0.5]):
        for x in (Interval(given), Interval(0) + given):
            assert ends(x)[0] == outward((Fraction(integer),) * 2)


def test_digits_of_numbers_too_far_out_to_print_round_one_way():
    for sign, inward, away in [(1, format_down, format_up), (-1, format_up, format_down)]:
        huge, tiny = arb((sign, 10**6)), arb((sign, -(10**6)))
        assert Decimal(away(huge)) == sign * INF and Decimal(inward(huge)).is_finite()
        assert Decimal(inward(tiny)) == 0 < sign * Decimal(away(tiny))


def test_a_box_is_rounded_outward_and_its_points_inward():
    box = Box(SEVENTHS, SEVENTHS)
    assert ends(box.outer()) == AROUND_SEVENTHS
    beyond = Box([0, "-inf", "1e400"], ["inf", "-1e400", "inf"])
    assert ends(beyond.snap([INF, 0, 0])) == [(MAX, MAX), (-INF, -MAX), (MAX, INF)]


@both_kinds
def test_an_inner_interval_claims_nothing_inside_either_enclosure(precision):
    inner = InnerInterval(Interval(0, 1, precision=precision), Interval(3, 4, precision=precision))
    assert inner.exact_bounds() == (1, 3) and str(inner) == "[1, 3]"
    assert inner.contains([0.5, 1, 3, 3.5]).tolist() == [False, True, True, False]
    nearly_one = InnerInterval(Interval(1e-30, precision=precision), Interval(1, precision=precision))
    assert nearly_one.width == math.nextafter(1, 0)


@both_kinds
def test_a_midpoint_is_a_member_near_and_beyond_overflow(precision):
    assert Interval(MAX / 2, MAX, precision=precision).mid == 0.75 * MAX
    far = Interval(["1e400", "-inf"], ["inf", "-1e400"], precision=precision)
    assert far.midpoint.subset(far).all()


@both_kinds
def test_a_mean_divides_exactly(precision):
    for count in (3, 5, 49):
        assert Interval(np.ones(count), precision=precision).mean() == 1


@pytest.mark.parametrize("function", [np.floor, np.ceil, np.trunc, np.rint])
def test_step_functions_keep_every_bit(function):
    whole = Interval([2**100 - 1, 1 - 2**100], precision=100)
    assert np.array_equal(function(whole), whole)


def test_a_twin_holds_all_that_its_ends_may_be():
    x = Twin(Interval(0, 1), Interval(3, 5))
    assert (x.outer, x.width, x.mag) == (Interval(0, 5), Interval(2, 5), Interval(3, 5))


ROW = np.linspace(1, 2, 4)
WIDE = Interval(0, 2)
FORMULAS = {
    "interval constants": lambda x: (x + WIDE) * Interval(1, 3),
    "close arrays": lambda x: x * ROW - x * (ROW + 2.0**-40),
    "constants that are no doubles": lambda x: (x * Fraction(1, 3) + "0.1") * (2**53 + 1),
    "lower end": lambda x: x.lower,
    "upper end": lambda x: x.upper,
    "centre": lambda x: point(centre(x), x),
}


@pytest.mark.parametrize("formula", FORMULAS.values(), ids=FORMULAS)
def test_a_fused_formula_keeps_its_constants_and_infinite_ends(formula):
    x = Interval([-INF, 1.0, 0.1, -INF], [3.0, 1.0, INF, INF])
    with np.errstate(invalid="ignore"):
        assert ends(fused(formula)(x)) == ends(formula(x))


@needs_mxcsr
def test_a_fused_formula_refuses_another_rounding_mode():
    square, x = fused(lambda x: x * x), Interval(ROW)
    square(x)
    with processor_mode(UPWARD), pytest.raises(FloatEnvironmentError):
        square(x)


def test_gaussian_tails_round_up():
    with mpmath.workprec(300):
        for multiple in np.linspace(2.5, 9, 12).tolist():
            half_square = mpmath.mpf(multiple) ** 2 / 2
            union, ball = (
                rational(3 * mpmath.erfc(mpmath.sqrt(half_square))),
                rational(mpmath.exp(-half_square)),
            )
            assert tail_mass(multiple, 1000, 3) == outward((union, union))[1]
            assert tail_mass(multiple, 2, 1000) == outward((ball, ball))[1]
        density = rational(1 / mpmath.sqrt(2 * mpmath.pi))
    for precision in (53, 200):
        assert peak_density(precision).contains(density)
        assert peak_density(precision).width < 2.0 ** (3 - precision)


def low_parts(a, b):
    """a·b less its nearest double, rounded to nearest."""
    return np.array([float(Fraction(p) * Fraction(q) - Fraction(p * q)) for p, q in zip(a, b, strict=True)])


def assert_tightest_fma(x, y, z):
    terms = zip(ends(x), ends(y), ends(z), strict=True)
    expected = [outward(oracle.add(oracle.multiply(a, b), c)) for a, b, c in terms]
    assert ends(ieee1788.fma(x, y, z)) == expected


@pytest.mark.parametrize("sign", [1, -1])
def test_fma_whose_error_underflows_at_any_one_corner(sign):
    a, b = np.random.default_rng(1).uniform(1, 2, (2, 40)) * 2.0**-500
    x, z = Interval(0.0, a), Interval(-1.0, -low_parts(a, b))
    for flip in (1, -1):
        assert_tightest_fma(x * flip, Interval(b) * flip * sign, z * sign)


def test_fma_whose_product_alone_overflows():
    a, b = np.random.default_rng(2).uniform(1.01, 1.4, (2, 40)) * 2.0**512
    assert_tightest_fma(Interval(a), Interval(b), Interval(np.full(40, -MAX)))


def test_a_dot_product_keeps_the_last_bit_of_each_term():
    a, b = np.random.default_rng(3).uniform(1, 2, (2, 60)) * 2.0 ** np.arange(60)
    assert np.array_equal(ieee1788.dot(np.c_[a, a * b], np.c_[b, -np.ones(60)]), low_parts(a, b))
