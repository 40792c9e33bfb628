"""Intervals written as text in each form, the exact text, and the interchange encoding."""

import struct
from math import inf, nan

import numpy as np
import pytest

from intsens import InputError, Interval, LimitError, ieee1788
from intsens.ieee1788 import DecoratedInterval, interval_to_text, text_to_interval
from tests.arithmetic import oracle

pytestmark = pytest.mark.filterwarnings("error")


def sample(precision=53):
    rng = np.random.default_rng(1)
    x = Interval(oracle.intervals(rng, 200), precision=precision)
    return ieee1788.set_dec(x / 3 if precision > 53 else x, rng.choice(["trv", "def", "dac", "com"], 200))


@pytest.mark.parametrize(
    ("literal", "spec", "text"),
    [
        ("[1/3, 2/3]", "", "[0.333333, 0.666667]"),
        ("[1/3, 2/3]", ".2f", "[0.33, 0.67]"),
        ("[-1.5, 1024]", "x", "[-0x1.8p+0, 0x1p+10]"),
        ("[0, 0x1p-1074]", "x", "[0x0p+0, 0x1p-1074]"),
        ("[-0.75,]", "r", "[-3/4, inf]"),
        ("[3.1415, 3.1417]", "?", "3.1416?2"),
        ("[3.1415, 3.1417]", ".2?", "3.14160?11"),
        ("[355, 357]", "?", "356?1"),
        ("[1000, 5000]", "?", "3?2e+03"),
        ("[-1.25e-9, -1.2e-9]", "?", "-1.23?4e-09"),
        ("[2.5]", "?", "2.5?0"),
        ("[0]", "?", "0?0"),
        ("[0.1]", "?", "0.099999999999999999?8"),
        ("[1e20,]", "?", "1??ue+20"),
        ("[,-2.5]", "?", "-2.5??d"),
        ("[entire]", "?", "0??"),
        ("[empty]", "?", "[empty]"),
    ],
)
def test_each_form(literal, spec, text):
    assert interval_to_text(Interval(literal), spec) == text
    assert format(DecoratedInterval(literal + "_trv"), spec) == text + "_trv"


@pytest.mark.parametrize("precision", [53, 100])
@pytest.mark.parametrize("spec", ["", ".17g", ".2e", "?", ".12?"])
def test_text_holds_the_interval(spec, precision):
    x = sample(precision)
    again = text_to_interval(interval_to_text(x, spec), decorated=True, precision=200)
    assert ieee1788.subset(x, again).all()
    assert np.array_equal(again.decoration, x.decoration)


def test_the_uncertain_form_is_narrow():
    x = sample().interval
    x = x[x.is_bounded & ~x.is_empty & ~x.is_point & (x.mag < 1e300)]
    again = text_to_interval(interval_to_text(x, ".3?"), precision=200)
    assert all(
        d - c <= (b - a) * 102 / 100 for (a, b), (c, d) in zip(*map(oracle.ends, (x, again)), strict=True)
    )


@pytest.mark.parametrize("precision", [53, 100])
def test_exact_text_round_trips(precision):
    x = sample(precision).reshape(20, 10)
    for texts in ieee1788.interval_to_exact(x), interval_to_text(x, "r"):
        again = ieee1788.exact_to_interval(texts, decorated=True, precision=precision)
        assert (again == x).all()
        assert np.array_equal(again.decoration, x.decoration)
    assert ieee1788.exact_to_interval(
        ieee1788.interval_to_exact(DecoratedInterval.nai()), decorated=True
    ).is_nai


def test_exact_text_is_never_rounded():
    with pytest.warns(ieee1788.UndefinedOperation, match="53 bits"):
        assert ieee1788.exact_to_interval(["[0.1]", "[0.5]"]).is_empty.tolist() == [True, False]


def test_only_a_bad_literal_gives_the_empty_set():
    with pytest.warns(ieee1788.UndefinedOperation):
        assert text_to_interval(["inf", "", "[1;2]"]).is_empty.all()
    with pytest.raises(LimitError):
        text_to_interval("[1e999999999]")
    with pytest.raises(InputError):
        text_to_interval(1.5)
    with pytest.raises(InputError):
        interval_to_text(Interval(1), "q")


def test_the_encoding_is_that_of_the_standard():
    assert ieee1788.interval_to_bytes(Interval(0)) == struct.pack(">dd", -0.0, 0.0)
    x = DecoratedInterval(["[-1, 3]", "[1,]_def", "[empty]"])
    fields = (-1, 3, 16), (1, inf, 8), (inf, -inf, 4)
    assert ieee1788.interval_to_bytes(x, byteorder="little") == b"".join(
        struct.pack("<ddB", *f) for f in fields
    )
    nai = ieee1788.interval_to_bytes(DecoratedInterval.nai())
    assert np.array_equal(struct.unpack(">ddB", nai), (nan, nan, 0), equal_nan=True)
    assert ieee1788.bytes_to_interval(nai, decorated=True).is_nai.all()


@pytest.mark.parametrize("byteorder", ["big", "little"])
def test_bytes_round_trip(byteorder):
    for x, decorated in (sample(), True), (sample().interval, False):
        data = ieee1788.interval_to_bytes(x, byteorder=byteorder)
        again = ieee1788.bytes_to_interval(data, decorated=decorated, byteorder=byteorder)
        assert np.array_equal(ieee1788.interval_to_exact(again), ieee1788.interval_to_exact(x))


@pytest.mark.parametrize(
    "fields",
    [(2, 1, 4), (inf, inf, 4), (0.0, 1, 4), (nan, 1, 0), (1, 2, 0), (1, 2, 5), (1, inf, 16), (inf, -inf, 8)],
)
def test_invalid_bytes_signal(fields):
    with pytest.warns(ieee1788.InvalidOperand):
        assert ieee1788.bytes_to_interval(struct.pack(">ddB", *fields), decorated=True).is_nai.all()


def test_what_the_encoding_cannot_hold_is_refused():
    with pytest.raises(InputError, match="whole number"):
        ieee1788.bytes_to_interval(bytes(17))
    with pytest.raises(InputError, match="doubles"):
        ieee1788.interval_to_bytes(Interval(1, precision=60))
    with pytest.raises(InputError, match="byteorder"):
        ieee1788.interval_to_bytes(Interval(1), byteorder="native")
