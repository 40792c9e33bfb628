"""Interval as a Python and NumPy citizen: construction, comparison, conversion and refusal."""

import copy
import math
import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from flint import arb

from intsens import InputError, Interval, LimitError, ieee1788
from tests.arithmetic.oracle import INF, ends, intervals, outward

both_kinds = pytest.mark.parametrize("precision", [53, 80])


@both_kinds
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((2, 1), "above"),
        (([0, 2], [1, 1]), "index 1"),
        ((math.nan,), "NaN"),
        (([0.0, math.nan], 1), "NaN"),
        ((np.array([Fraction(1), math.nan]),), "NaN .at index 1"),
        ((INF,), "not a real number"),
        (([1, 2], [1, 2, 3]), "shapes"),
        (([[1], [1, 2]],), "one length"),
        ((1j,), "real number"),
        ((np.array([1j]),), "real numbers"),
        ((None,), "real number"),
        ((mpmath.pi,), "mpmath.iv.pi"),
        ((np.ma.array([1.0], mask=True),), "masked"),
        (("0.10000000000000000000000000000002", "0.10000000000000000000000000000001"), "above"),
    ],
)
def test_bad_ends_are_named(arguments, message, precision):
    with pytest.raises(InputError, match=message):
        Interval(*arguments, precision=precision)


def test_precision():
    third = Interval("1/3", precision=200)
    assert Interval(third).precision == Interval([third, 1]).precision == Interval(0, third).precision == 200
    assert Interval([0.5, third]).precision == (Interval(1) + [0.5, third]).precision == 200  # noqa: RUF005
    for bits in (53, 54, 100):
        assert ends(Interval(third, precision=bits)) == [outward((Fraction(1, 3),) * 2, bits)]
    for bad in (52, 60.0, "60"):
        with pytest.raises(InputError):
            Interval(1, precision=bad)
    with pytest.raises(LimitError):
        Interval(1, precision=10**9)


@both_kinds
def test_around(precision):
    x = Interval.around(["0.3", 1], ["0.1", 0], precision=precision)
    assert x[0].contains(["0.2", "0.4"]).all() and x[0].width < 0.2 + 2e-16 and x[1] == 1
    assert Interval.around(0, INF, precision=precision) == Interval.entire()
    for radius in (-1, "-1e-400"):
        with pytest.raises(InputError, match="negative"):
            Interval.around(0, radius, precision=precision)


def test_nothing_can_change_an_interval():
    source = np.ones(3)
    made = [Interval(source), Interval(0, source), np.broadcast_arrays(source, Interval(1))[0]]
    made += [np.clip(source, None, Interval(1)), np.stack([source, made[0]]), ieee1788.pos(source)]
    source[:] = 5
    for x in made:
        assert (x.hi == 1).all()
        with pytest.raises(ValueError, match="read-only"):
            x.lo[0] = 0
        with pytest.raises(TypeError, match="replace"):
            x[0] = 0
        with pytest.raises(AttributeError):
            x.precision = 60


@both_kinds
def test_membership_and_order_are_exact(precision):
    x = Interval(0.1, 0.5, precision=precision)  # the double 0.1 is above one tenth
    tiny = Fraction(1, 10**40)
    assert x.contains([0.1, "0.1", Fraction(1, 2) - tiny, Fraction(1, 2) + tiny]).tolist() == [1, 0, 1, 0]
    assert not Interval.entire(precision=precision).contains([INF, -INF, math.nan]).any()
    mixed = np.array([math.nan, np.float32("nan"), INF, Fraction(1, 4)], object)
    assert x.contains(mixed).tolist() == [False, False, False, True]
    assert Interval.entire(precision=precision).contains(10**400)
    assert 0.25 in x and Interval(0.2, 0.3) in x and Interval(0, 0.3) not in x
    assert x.precedes(0.5) and not x.strictly_precedes(0.5) and not x.precedes(Fraction(1, 2) - tiny)
    assert Interval.empty().subset(x) and Interval.empty().strictly_precedes(Interval.entire())
    assert x != Interval(0.1, Fraction(1, 2) + tiny, precision=200)


@pytest.mark.parametrize(
    ("attempt", "advice"),
    [
        (lambda x: x > 0.5, "x.lo"),
        (lambda x: np.array([0.5]) <= x, "x.lo"),
        (lambda x: max(x, x), "x.lo"),
        (bool, "x.is_empty"),
        (float, "x.mid"),
        (int, "x.mid"),
        (math.exp, "x.mid"),
        (np.asarray, "x.mid"),
        (lambda x: np.array([x, x], dtype=float), "np.stack"),
        (lambda x: np.ones(1).__iadd__(x), "a = a \\+ x"),
        (lambda x: np.ones(2).__setitem__(0, x), "x.mid"),
        (np.isnan, "isnan"),
        (lambda x: np.ravel(x, "K"), "order of memory"),
        (lambda x: np.reshape(x, 1, order="A"), "order of memory"),
        (np.sort, "sort"),
        (np.linalg.norm, "norm"),
        (lambda x: np.add(x, x, dtype=float), "dtype"),
        (lambda x: np.stack([x, x], 0, np.ones(2)), "out"),
        (lambda x: np.stack([x, x], dtype=np.float32), "dtype"),
    ],
)
def test_nothing_becomes_a_float_silently(attempt, advice):
    with pytest.raises((TypeError, ValueError)) as caught:
        attempt(Interval(0, 1))
    assert pytest.RaisesExc(TypeError, match=advice).matches(caught.value.__cause__ or caught.value)


INCREASING = [
    lambda x: x[1, ::-1],
    lambda x: x[[1, 0], 2],
    lambda x: x[np.eye(2, 3, dtype=bool)],
    lambda x: x.T.reshape(2, -1),
    lambda x: np.moveaxis(np.expand_dims(x, 0), 0, -1).squeeze(),
    lambda x: np.stack([x, np.ones((2, 3))], axis=1),
    lambda x: np.concatenate([x, x], axis=None),
    lambda x: np.append(x, [1.0]),
    lambda x: np.where([True, False, True], x, 7),
    lambda x: np.broadcast_to(x[0, 0], (2, 2)),
    lambda x: np.take(x, [2, 0], axis=1),
    lambda x: np.take_along_axis(x, np.array([[1], [2]]), 1),
    lambda x: np.roll(np.tile(np.flip(x), 2), 1),
    lambda x: np.split(x, 3, axis=1)[1],
    lambda x: np.atleast_2d(x[0], x)[0],
    lambda x: np.diag(x[0]) + np.tril(np.outer(x[1], x[0])),
    lambda x: np.trace(x) + np.mean(x, 0),
    lambda x: np.cumsum(x) + np.cumprod(x, 1).ravel(),
    lambda x: np.add.reduce(x) + np.maximum.reduce(x, axis=1, keepdims=True),
    lambda x: np.clip(x, 2, 4) + np.zeros_like(x) + np.ones_like(x) + np.full_like(x, 3),
    lambda x: np.dot(x, np.ones(3)) + np.ones((2, 2)) @ x[:, 0] + np.dot(2, x[:, 1]),
    lambda x: np.floor(x / 4) + np.ceil(x / 4) + np.trunc(x / 2 - 2) + np.rint(x / 2 - 2) + np.sign(x - 3),
    lambda x: np.square(x) + x**2.0 + np.ones(3) / np.reciprocal(x * 0 + 4),
]


@both_kinds
@pytest.mark.parametrize("function", INCREASING)
def test_numpy_functions_act_on_both_ends(function, precision):
    lo = np.arange(6.0).reshape(2, 3)
    got = function(Interval(lo, lo + 1, precision=precision))
    assert got.precision == precision
    assert np.array_equal(got, Interval(function(lo), function(lo + 1)))


UFUNCS = (
    "exp exp2 expm1 log log2 log10 log1p cbrt sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arctanh"
)


def test_ufuncs_reach_the_function_of_that_name():
    x = Interval(0.3, precision=80)
    for name in [*UFUNCS.split(), "deg2rad", "rad2deg"]:
        assert getattr(np, name)(x).mid == pytest.approx(getattr(np, name)(0.3), rel=1e-14)
    for function in (np.arctan2, np.hypot, np.power):
        assert function(x, 1.5).mid == pytest.approx(function(0.3, 1.5), rel=1e-14)
        assert function(1.5, x).mid == pytest.approx(function(1.5, 0.3), rel=1e-14)
    assert np.arccosh(x + 1).mid == pytest.approx(np.arccosh(1.3), rel=1e-14)


@both_kinds
def test_step_functions_keep_empty_and_unbounded_intervals(precision):
    x = Interval(["[empty]", "[entire]"], precision=precision)
    assert all(np.array_equal(step(x), x) for step in (np.floor, np.ceil, np.trunc, np.rint))
    assert np.array_equal(np.sign(x), Interval(["[empty]", "[-1, 1]"])) and np.sign(x[0]).is_empty


def test_whole_exponents_take_negative_bases():
    x = Interval(-2, 4, precision=80)
    assert x**3 == x**3.0 == x ** np.int64(3) == Interval(-8, 64)
    assert np.array_equal(x ** np.array([2, 0.5, 1]), Interval([0, 0, -2], [16, 2, 4]))
    assert x ** Interval(3) == Interval(0, 64)
    assert (x ** (2**53 + 1)).lo == -INF
    assert (Interval(-1, precision=80) ** Fraction(2**60 + 1)) == -1


@both_kinds
def test_pickles_and_copies(precision):
    x = Interval(intervals(np.random.default_rng(14), 60), precision=precision).reshape(3, 20) / 3
    for value in (x, x[0, 0], x[:0]):
        for again in (pickle.loads(pickle.dumps(value)), copy.deepcopy(value)):
            assert np.array_equal(again, value) and again.precision == precision


@both_kinds
def test_to_and_from_arb_and_mpmath(precision):
    x = Interval(["1/3", "[-1, 2]", "[0,]", "0.5"], precision=precision)
    assert np.array_equal(Interval(x.to_mpmath(), precision=precision), x)
    balls = Interval(x.to_arb(), precision=precision)
    assert x.subset(balls).all() and balls[3] == 0.5 and balls[1].width < 3.0001
    assert balls[0].width < 4 * 2.0**-precision
    assert Interval(mpmath.iv.mpf([1, 2])) + mpmath.iv.mpf([0, 1]) == Interval(1, 3)
    assert Interval(arb.pi()).contains("3.14159265358979323846") and Interval(arb.pi()).width < 2e-15
    assert Interval(arb.nan()) == Interval.entire()
    with pytest.raises(InputError, match="empty"):
        Interval.empty().to_arb()


@both_kinds
def test_a_fraction_is_not_rounded_before_it_is_raised_to_an_interval(precision):
    one, third = Interval(1, precision=precision), Interval("1/3", precision=precision)
    assert Fraction(1, 3) ** one == third
    assert (Fraction(1, 3) ** ieee1788.new_dec(one)).interval == third
    assert 0.1**one == 0.1


def test_no_test_of_sets_is_decided_by_rounding_its_operand():
    assert Interval(0.3).strictly_precedes(Fraction(1, 3)) and np.array_equal("0.5", Interval(0.5))
    assert Interval(0.1).subset(0.1) and Interval(0.1).subset(Interval("[0, 0.1]"))
    for attempt in (
        lambda: Interval(0.1).subset("[0, 0.1]"),  # the double is above one tenth
        lambda: Interval(2**60).subset(2**60 + 1),
        lambda: Interval("1/3") == Fraction(1, 3),
        lambda: np.array_equal(Interval("1/3"), Fraction(1, 3)),
        lambda: Interval(1 / 3).strictly_precedes(Fraction(1, 3)),  # it does, but not its enclosure
    ):
        with pytest.raises(InputError, match="wrap it"):
            attempt()
