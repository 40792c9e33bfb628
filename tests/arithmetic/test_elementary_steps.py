"""The steps between the cores and a rounded value, whose slips would show in few results or in none.

Each function's ball is compared with Arb before it is rounded, and each test for an exact or an undecided
result gets the arguments that come closest to fooling it.
"""

import math
from fractions import Fraction
from types import FunctionType, SimpleNamespace

import numpy as np
import pytest
from flint import arb

from intsens import Interval
from intsens.arithmetic import elementary
from intsens.arithmetic.arb.numbers import to_fraction, working_precision
from intsens.arithmetic.elementary import balls, cores, dispatch, points, quick
from tests.arithmetic.oracle import INF, ends


@pytest.fixture(autouse=True)
def _high_precision():
    with working_precision(1400):
        yield


@pytest.fixture(scope="module")
def unrounded():
    """`points` run by Python, with each function giving (ball, n) where it would round ball · 2^n."""
    names = vars(points) | {
        "where": lambda condition, chosen, otherwise: chosen if condition else otherwise,
        "rounded": lambda ball: (ball, 0),
        "scaled": lambda ball, n: (ball, n),
        "_powers_of_ten": lambda _: (1.0,),
    }
    for name, value in vars(points).items():
        if hasattr(value, "py_func") and value.__module__ == points.__name__:
            names[name] = FunctionType(value.py_func.__code__, names)
    return SimpleNamespace(**names)


def holds(ball, value):
    head, tail, radius = ball
    return abs(value - head - tail) <= radius


def spread(low, high, count=300):
    """Numbers between two powers of two, and more of them near the lower."""
    exponents = low + (high - low) * np.random.default_rng(1).random(count) ** 2
    return (2**exponents).tolist()


# Each function, with the ranges of exponents in which it goes through one kind of ball.
BALLS = {
    "exp2": (lambda x: 2**x, (-50, 0), (0, 10)),
    "exp10": (lambda x: 10**x, (-50, 0), (0, 8)),
    "expm1": (arb.expm1, (-59, 0), (0, 9)),
    "sigmoid": (lambda x: 1 / (1 + (-x).exp()), (-27, 5)),
    "sinh": (arb.sinh, (-27, 9)),
    "cosh": (arb.cosh, (-27, 9)),
    "sech": (arb.sech, (-27, 9)),
    "csch": (arb.csch, (-27, 9)),
    "tanh": (arb.tanh, (-27, 4)),
    "coth": (arb.coth, (-27, 4)),
    "log2": (lambda x: x.log() / arb.const_log2(), (-0.01, 0.01), (-9, 900)),
    "log10": (lambda x: x.log() / arb.const_log10(), (-0.01, 0.01), (-9, 900)),
    "log1p": (arb.log1p, (-59, 0), (0, 300)),
    "asinh": (arb.asinh, (-27, 0), (0, 100)),
    "acosh": (arb.acosh, (1e-15, 1e-6), (1e-6, 100)),
    "atanh": (arb.atanh, (-27, 0), (-1e-15, -1e-3)),
    "acoth": (lambda x: (1 / x).atanh(), (1e-15, 27)),
    "asin": (arb.asin, (-27, 0), (-1e-15, -1)),
    "acos": (arb.acos, (-60, 0), (-1e-15, -1)),
}


@pytest.mark.parametrize("name", BALLS)
def test_the_ball_holds_the_value_before_it_is_rounded(name, unrounded):
    truth, *ranges = BALLS[name]
    for x in (x for exponents in ranges for x in spread(*exponents)):
        ball, n = getattr(unrounded, name)(x)
        assert holds(ball, truth(arb(x)) / arb(2) ** n), x


def test_a_ball_that_reaches_past_its_head_is_undecided():
    for tail in (2.0**-80, -(2.0**-80)):
        assert balls.rounded((1.5, tail, 2.0**-80))[2] and not balls.rounded((1.5, tail, 1.01 * 2.0**-80))[2]


def test_exp_and_log_carry_the_radius_and_the_tail_of_their_argument(unrounded):
    for x in spread(-20, 9):
        ball, n = unrounded.exp_of((x, 0.0, 1.05 * 2.0**-70))
        assert holds(ball, (arb(x) + 2.0**-70).exp() / arb(2) ** n)
    for tail in spread(-53, -60):
        assert holds(unrounded._log_of_ball((1.0, tail, 0.0), 0), arb(tail).log1p())


@pytest.mark.parametrize("doubt", [0.0, 2.0**-80])
def test_an_angle_is_corrected_for_all_of_the_other_leg(doubt, unrounded):
    for x in spread(-1e-3, -3):
        leg = (1 - arb(x) ** 2).sqrt()
        head = float(leg)
        tail = float(leg - head + doubt)
        radius = 1.05 * float(abs(leg - head - tail))
        turn = arb(x).acos() - arb.atan2(arb(head), arb(x))
        assert holds(unrounded._turned((0.0, 0.0, 0.0), x, (head, tail, radius)), turn)


def test_the_side_of_a_near_reciprocal_is_within_its_radius(unrounded):
    for x in spread(-27, -29):
        head, side, radius = unrounded._near_reciprocal(x, x, 1 / 3)
        assert abs(x * (arb(x).coth() - head) - side) <= radius + 2.0**-53 * abs(side)


def near_right_angles(exponent):
    """The doubles m · 2^exponent that come closest to multiples of π/2, by continued fractions."""
    ratio = to_fraction((arb(2) ** (exponent + 1) / arb.pi()).mid()) % 1
    return [math.ldexp(ratio.limit_denominator(2**bits).denominator, exponent) for bits in (51, 52, 53)]


@pytest.mark.parametrize(
    ("core", "exponents"), [("sin_cos_core", range(-50, -20)), ("far_sin_cos_core", range(-19, 970, 23))]
)
def test_the_radius_covers_the_reduction_next_to_a_zero(core, exponents):
    for x in (x for exponent in exponents for x in near_right_angles(exponent)):
        assert all(map(holds, getattr(cores, core)(x)[:2], arb(x).sin_cos(), strict=True)), x


def assert_as_on_arb(name, *operands, order=()):
    function = getattr(elementary, name)
    precise = function(*(Interval(x, precision=54) for x in operands), *order)
    assert ends(function(*map(Interval, operands), *order)) == ends(Interval(precise, precision=53))


@pytest.mark.parametrize("name", ["coth", "csch", "cot", "csc", "acoth", "acot"])
def test_the_second_term_decides_the_side_of_a_reciprocal(name):
    x = np.array(spread(-27, -28, 1000))
    assert_as_on_arb(name, 1 / x if name[0] == "a" else x)


def test_powers_that_are_all_but_exact():
    places = np.arange(3, 100)
    assert_as_on_arb("pow", 2.0**places, 1 / places)  # the product of the two exponents rounds to 1
    assert_as_on_arb("pow", np.arange(1, 50) * 5e-324, 0.5)  # the residual of the root underflows
    assert_as_on_arb("pow", [1 + 2.0**-52, 1 - 2.0**-53, 1e300], [[2.0**70], [2.0**-70]])
    for k in (2, 3, 5, 7):
        bases = np.rint(2 ** (np.linspace(51, 57, 60) / k))  # their powers have about 53 bits
        assert_as_on_arb("pow", bases, float(k))
        powers = np.array([float(int(base) ** k) for base in [*bases, *range(2, 30)]])
        around = np.concatenate([np.nextafter(powers, 0), powers, np.nextafter(powers, INF)])
        assert_as_on_arb("rootn", around, order=(k,))
        assert_as_on_arb("rootn", [*around, *1 / around], order=(-k,))


def test_a_power_whose_corners_all_but_tie():
    x = np.array(spread(0.1, 2))
    assert_as_on_arb("pow", Interval(1 / x, x), Interval(-300, 300))


def test_an_order_that_is_no_double_keeps_its_last_bit():
    assert_as_on_arb("pown", [-1.0, 1 + 2.0**-52], order=(2**53 + 1,))


def test_a_small_leg_counts_once_it_reaches_the_last_bit():
    x = np.array(spread(0, 1))
    assert_as_on_arb("hypot", x, spread(-28, -24))
    assert_as_on_arb("atan2", spread(-56, -20), x[::-1])
    assert_as_on_arb("atan2", 2.0 ** -np.arange(30, 60), 1 - 2.0**-52)  # y / x is just above a double


SCALE = 2.0**50 + 12345  # 3, 4 and 5 times it are doubles, and their squares are not


@pytest.mark.parametrize(
    ("name", "point", "rest"),
    [
        ("exp", "0x1.83d4bcdebb3f4p+2", ()),
        ("sin", "0x1.fe767739d0f6dp-2", ()),
        ("cosh", "0x1p-25", ()),
        ("coth", "0x1.1fd383e923916p-13", ()),
        ("pown", "0x1.d86094fe4b401p+0", (1001,)),
        ("pow", "0x1.fb90ed9ee9a10p+0", (700.1,)),
        ("atan2", "0x1.d175a2dbb0fd5p-10", (1.0,)),
        ("hypot", (3 * SCALE).hex(), (4 * SCALE,)),
    ],
)
def test_either_end_left_undecided_goes_to_arb(name, point, rest, monkeypatch):
    calls, settled, x = [], dispatch.settled, float.fromhex(point)
    monkeypatch.setattr(dispatch, "settled", lambda *call: calls.append(call) or settled(*call))
    monkeypatch.setattr(dispatch, "_BATCH", 1)
    result = getattr(elementary, name)(Interval([0.99 * x, x], [x, 1.01 * x]), *rest)
    assert len(calls) == 2 and result.is_bounded.all()


def test_arb_takes_only_an_exact_root_for_exact():
    step = Fraction(1, 2**99)
    assert ends(elementary.cbrt(Interval(1 + 3 * step, precision=100))) == [(1, 1 + step)]
    for root in (3 * 2**5000, Fraction(5, 2**5000)):
        assert ends(elementary.cbrt(Interval(root**3, precision=100))) == [(root, root)]


def test_exponentials_on_arb_run_on_to_their_limits():
    far = elementary.exp(Interval([-(2.0**21), 2.0**21], precision=100))
    assert far[0].contains(0) and not far[1].is_bounded


@pytest.mark.parametrize("turns", [0, 1, 2, 3, 2**70])
def test_a_pole_is_found_inside_its_narrowest_enclosure(turns):
    pole = Interval(arb.pi() * (2 * turns + 1) / 2, precision=200)
    assert elementary.tan(pole) == Interval.entire()
    assert elementary.tan(pole.lower).is_bounded and elementary.tan(pole.upper).is_bounded


def test_the_quick_slack_covers_the_roundings_that_are_counted():
    """No sample comes near the 12u that `quick_tanh` derives, so the constant itself is checked."""
    assert quick.SLACK > 12 * 2.0**-53
