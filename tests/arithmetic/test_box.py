"""A Box is exact, and an InnerInterval rounds inward."""

import math
import pickle
from fractions import Fraction

import pytest

from intsens import Box, InnerInterval, InputError, Interval


def test_ends_are_exact_and_proofs_round_them_outward():
    box = Box(["0.3", 0.1, "-inf"], ["0.4", 1, 2**70 + 1], ["a", "b", "c"])
    assert box.lower == (Fraction(3, 10), Fraction(0.1), -math.inf) and box.upper[2] == 2**70 + 1
    for precision in (53, 100):
        assert box.outer(precision)[0] == Interval("[0.3, 0.4]", precision=precision)
    assert eval(repr(box)) == pickle.loads(pickle.dumps(box)) == Box.of(box) == box
    assert Box.of(Interval([0.1], [0.2])) == Box([0.1], [0.2], ["x0"])


def test_widening_is_exact():
    box = Box(["0.3", "-inf"], ["0.4", 0])
    assert box.widened("0.1") == Box(["0.2", "-inf"], ["0.5", "0.1"])
    assert box.widened([0, "inf"]) == Box(["0.3", "-inf"], ["0.4", "inf"])


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Box([1.5], [0.5], ["speed"]), "empty: 'speed'"),
        (lambda: Box(["inf"], ["inf"]), "empty"),
        (lambda: Box.of(Interval.empty(1)), "empty"),
        (lambda: Box([0], [1, 2]), "upper ends"),
        (lambda: Box([0], [1], ["a", "b"]), "names"),
        (lambda: Box([0, 0], [1, 1], ["a", "a"]), "named 'a'"),
        (lambda: Box([[0]], [[1]]), "shape"),
        (lambda: Box([math.nan], [1]), "NaN"),
        (lambda: Box([0], [1]).widened(-1), "negative"),
        (lambda: Box([0], [1]).widened([1, 1]), "amounts"),
        (lambda: Box([0], [1]).contains([0, 0]), "coordinates"),
        (lambda: Box.of([0, 1]), "expected a Box"),
    ],
)
def test_bad_boxes_are_named(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()


def test_membership_is_exact():
    box = Box(["0.3"], ["0.4"])
    assert box.contains(["0.3"]) and box.contains(Interval([0.31], [0.39]))
    assert not box.contains([0.3]) and not box.contains([0.4]) and not box.contains(box.outer())
    single = Box(["0.1"], ["0.1"])
    assert single.contains(Interval(["0.1"]))
    assert not any(
        single.contains(x) for x in ([0.1], Interval([0.1]), Interval([0], [1]), Interval.empty(1))
    )


@pytest.mark.parametrize("precision", [53, 100])
def test_snapped_points_lie_in_the_exact_box(precision):
    box = Box(["0.3", "0.1", "-inf"], ["0.4", "0.1", 0])
    points = box.snap([[0, 0, -math.inf], [1, 1, 1], [0.35, math.nan, -1]], precision)
    assert points.lo[:, 0].tolist() == [math.nextafter(0.3, 1), math.nextafter(0.4, 0), 0.35]
    assert (points[:, 1] == Interval("0.1", precision=precision)).all() and points[:, ::2].is_point.all()
    assert all(box.contains(point) for point in points)


@pytest.mark.parametrize("precision", [53, 100])
def test_inner_intervals_round_inward(precision):
    lo, hi = (Interval(ends, precision=precision) for ends in (["1/3", "0.1"], ["2/3", "0.1"]))
    inner = pickle.loads(pickle.dumps(InnerInterval(lo, hi)))
    assert inner.lo[0] == math.nextafter(1 / 3, 1) and inner.hi[0] == 2 / 3
    assert Fraction(1, 3) - Fraction(1, 10**15) < inner.width[0] < Fraction(1, 3) and inner.width[1] == 0
    assert inner.is_empty.tolist() == [False, True]
    assert f"{inner:.3g}" == "[[0.334, 0.666] [empty]]" and f"{inner[0]:.0f}" == "[empty]"
    assert inner[0].contains(["1/3", 0.5, 0.7, math.nan]).tolist() == [False, True, False, False]
    assert InnerInterval(Interval.empty(), Interval.empty()).is_empty
    assert InnerInterval(Interval(1), Interval(1)).contains(1)


def test_repr_keeps_ends_of_thousands_of_digits():
    box = Box([Fraction(1, 3**10_000)], [3**10_000])
    assert eval(repr(box)) == box
