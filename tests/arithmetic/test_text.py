"""Numbers come in exactly, and digits go out in the safe direction."""

import math
from decimal import Decimal, localcontext
from fractions import Fraction

import flint
import mpmath
import numpy as np
import pytest
from flint import arb

from intsens import InputError, Interval, LimitError
from intsens.arithmetic.exact import read_interval, to_exact
from intsens.arithmetic.text import format_down, format_up
from tests.arithmetic.oracle import EMPTY, INF, MAX, doubles, ends, intervals, outward

LITERALS = {
    "[0.1, 0.2]": ("0.1", "0.2"),
    " [ 1E-3 ] ": ("0.001", "0.001"),
    "[-1/3,2/3]": ("-1/3", "2/3"),
    "[-0X1.8p-1, 0x.1P+8]": ("-0.75", "16"),
    "[1e-400, 1e400]": ("1e-400", "1e400"),
    "[,1.]": (-INF, "1"),
    "[-Infinity, +inf]": (-INF, INF),
    "[,]": (-INF, INF),
    "[ENTIRE]": (-INF, INF),
    "[ ]": EMPTY,
    "[Empty]": EMPTY,
    "3.56?1": ("3.55", "3.57"),
    "3.56?": ("3.555", "3.565"),
    "3.56?1e2": ("355", "357"),
    "-10?u": ("-10", "-9.5"),
    "3.560?2D": ("3.558", "3.56"),
    "-10??u": ("-10", INF),
    "0.1": ("0.1", "0.1"),
}


@pytest.mark.parametrize("text", LITERALS)
def test_literals_are_read_exactly(text):
    exact = tuple(Fraction(end) if isinstance(end, str) else end for end in LITERALS[text])
    assert read_interval(text) == exact
    for precision in (53, 200):
        assert ends(Interval(text, precision=precision)) == [outward(exact, precision)]


def test_neighbouring_decimals_round_outward():
    assert Interval("[1.0000000000000001, 1.0000000000000002]") == Interval(1, 1 + 2.0**-52)


BAD = ["[2, 1]", "[1, 2", "[1, 2, 3]", "[inf]", "[inf, inf]", "[1, 2]_com"]
BAD += ["[1.0000000000000002, 1.0000000000000001]", "", "inf", "nan", "1/0", "0x", "1,5", "1_0"]


@pytest.mark.parametrize("text", BAD)
def test_bad_literals_are_refused(text):
    with pytest.raises(InputError):
        Interval(text)


@pytest.mark.parametrize(
    "value", ["1e999999999", "0x1p-99999999", "1" * 30_000, Decimal("1e999999"), "1?1e99999"]
)
def test_huge_numbers_are_refused(value):
    with pytest.raises(LimitError):
        Interval(value)


def test_every_kind_of_number_is_exact():
    assert to_exact(0.1) == Fraction(3602879701896397, 2**55)
    assert to_exact(Decimal("-0.10")) == to_exact("\N{MINUS SIGN}.1") == Fraction(-1, 10)
    assert to_exact(np.uint64(2**64 - 1)) == 2**64 - 1
    assert to_exact(mpmath.mpf(-3) / 8) == Fraction(-3, 8)
    assert to_exact("0." + "3" * 5000) == Fraction(10**5000 // 3, 10**5000)
    assert to_exact("-inf") == -INF
    for bad in (math.nan, Decimal("NaN"), 1j, None, [1]):
        with pytest.raises(InputError):
            to_exact(bad)


def test_mixed_lists_and_wide_types_are_never_rounded_to_nearest():
    big, third = 2**53 + 1, np.longdouble(1) / 3
    assert ends(Interval([0.1, "0.1", big])) == [outward((Fraction(v),) * 2) for v in (0.1, "0.1", big)]
    assert Interval(np.array([big])).width == 2 and Interval(big).width == 2
    assert ends(Interval(np.array([third]))) == [outward((Fraction(*third.as_integer_ratio()),) * 2)]
    assert Interval(10**400) == Interval(MAX, INF)


@pytest.mark.parametrize("digits", [1, 6, 17])
def test_digits_round_one_way_by_under_a_unit(digits):
    for number in doubles(np.random.default_rng(12), 300):
        low, high = format_down(number, digits), format_up(number, digits)
        assert Fraction(low) <= Fraction(number) <= Fraction(high)
        assert Fraction(high) - Fraction(low) <= abs(Fraction(number)) / 10 ** (digits - 1)
        assert format(number + 0.0, f".{digits}g") in (low, high)


@pytest.mark.parametrize(
    ("spec", "text"),
    [
        ("", "[-0.333334, 2.71829]"),
        (".3", "[-0.334, 2.72]"),
        (".2f", "[-0.34, 2.72]"),
        ("+.0f", "[-1, +3]"),
        (".1E", "[-3.4E-01, 2.8E+00]"),
        (".1%", "[-33.4%, 271.9%]"),
        ("*<14.1g", "[-0.4, 3]*****"),
    ],
)
def test_format_specs_round_outward(spec, text):
    with localcontext(prec=2):  # the caller's decimal context has no say
        assert format(Interval("-1/3", math.e), spec) == text


def test_printing():
    assert f"{np.exp(Interval(1, precision=60)):.6g}" == "[2.71828, 2.71829]"
    assert str(Interval(["[empty]", "[0,]", "-0"])) == "[[empty] [0, inf] [0, 0]]"
    assert f"{Interval('1/3', precision=200):.30f}" == f"[0.{'3' * 30}, 0.{'3' * 29}4]"
    assert len(str(Interval(np.zeros(10**5)))) < 100
    assert str(Interval(arb((1, 10**12)), precision=60)).endswith("e+19728, inf]")
    assert str(Interval(arb((1, -(10**12))), precision=60)).startswith("[0, 4.99")
    with pytest.raises(InputError, match="format"):
        format(Interval(1), "d")


@pytest.mark.parametrize("precision", [53, 150])
def test_repr_round_trips(precision):
    x = Interval(intervals(np.random.default_rng(13), 60), precision=precision) / 3
    for value in (*x, x, x.reshape(3, 4, 5), x[:0], x[:0].reshape(2, 0), x[x.is_empty]):
        again = eval(repr(value), {"Interval": Interval})
        assert np.array_equal(again, value) and again.precision == precision


def test_repr_round_trips_beyond_the_limit_on_text():
    x = np.exp(Interval([-1e5, 1, 1e5], precision=60))
    assert np.array_equal(eval(repr(x), {"Interval": Interval, "flint": flint}), x)
