import math
import random
from fractions import Fraction as F

import numpy as np
import pytest

from intsens import Box, InputError
from intsens.formats.tables.tolerance import Tolerance, tolerances, widened

BOX = Box([-10, 0], [30, math.inf], ["angle", "speed"])


@pytest.mark.parametrize(
    ("text", "absolute", "relative"),
    [
        ("0.05", "0.05", 0),
        ("± 5e-2", "0.05", 0),
        ("1e+2+2%", 100, "0.02"),
        ("+/-2 %", 0, "0.02"),
        ("±2% ±0.05", "0.05", "0.02"),
        ("2% + ±0.05", "0.05", "0.02"),
        ("0.5%FS", "0.2", 0),
        ("0.5 % of full scale", "0.2", 0),
        ("±(2% of reading + 0.5% F.S. + 0.1)", "0.3", "0.02"),
        ("50 ppm rdg + 1% span", "0.4", "0.00005"),
    ],
)
def test_datasheet_text(text, absolute, relative):
    assert tolerances([text, 0], BOX)[0] == Tolerance(F(absolute), F(relative))


@pytest.mark.parametrize(
    "given",
    [
        "",
        "-1",
        "2%%",
        "1±2",
        "1 +",
        "5 mV",
        "0,5",
        "100%",
        "1%FS",
        -0.1,
        math.nan,
        math.inf,
        None,
        [1],
        {0: 1, 1: 1},
    ],
)
def test_refusals(given):
    with pytest.raises(InputError):
        tolerances(given, BOX)


def test_one_for_all_or_one_for_each():
    assert tolerances(0.1, BOX) == (Tolerance(F(0.1)),) * 2
    assert tolerances(np.array([1, 2]), None) == (Tolerance(1), Tolerance(2))
    assert tolerances(Tolerance(1, "0.25").scaled("0.1"), None, 3) == (Tolerance(F(1, 10), F(1, 40)),) * 3
    with pytest.raises(InputError, match="full scale"):
        tolerances("1%FS", None)


def test_the_extreme_errors_are_allowed_and_nothing_beyond():
    rng, step = random.Random(1), F(1, 10**30)
    for _ in range(200):
        tolerance = Tolerance(F(rng.randrange(4), 3), F(rng.randrange(10), 10))
        x = F(rng.randrange(-9, 10), 6)
        least, greatest = tolerance.errors(x)
        assert all(tolerance.allows(x, least + (greatest - least) * F(k, 8)) for k in range(9))
        assert not tolerance.allows(x, least - step)
        assert not tolerance.allows(x, greatest + step)


def test_widened_is_the_set_of_readings():
    assert widened(BOX, tolerances("1 + 50%", BOX)) == Box([-22, -2], [62, math.inf], BOX.names)
    assert widened(Box([4], [7]), tolerances("1 + 50%", None)) == Box([2], [16])
