"""DecoratedInterval as a Python type, the rules that the ITF suite leaves out, and the signals."""

import copy
import operator
import pickle
import warnings
from fractions import Fraction
from math import inf, nan

import numpy as np
import pytest
from flint import arb

import intsens
from intsens import InputError, Interval, ieee1788
from intsens.ieee1788 import DecoratedInterval, Decoration, Overlap

TEXTS = [["[1, 2]", "[-1, 4]_def", "[0,]"], ["[empty]", "[nai]", "[0.1, 0.2]_trv"]]
X = DecoratedInterval(TEXTS)


def texts(x):
    return np.asarray(ieee1788.interval_to_exact(x)).tolist()


def test_construction():
    assert X.decoration.tolist() == [[16, 8, 12], [4, 0, 4]]
    assert texts(X) == texts(ieee1788.text_to_interval(TEXTS, decorated=True))
    assert (
        texts(DecoratedInterval(np.array(TEXTS))) == texts(DecoratedInterval(list(map(list, X)))) == texts(X)
    )
    assert str(DecoratedInterval(1, "inf")) == "[1, inf]_dac"
    assert str(DecoratedInterval(1, 2, decoration=["DEF", "ill"])) == "[[1, 2]_def [nai]]"
    assert DecoratedInterval(X[0, 1]).decoration is Decoration.DEF
    assert DecoratedInterval("[0.1]_dac", precision=200).width < 1e-60


@pytest.mark.parametrize("arguments", [(2, 1), (nan,), ("[1,]_com",), ("[1, 2]_good",), ([[1], [1, 2]],)])
def test_bad_input_raises(arguments):
    with pytest.raises(InputError):
        DecoratedInterval(*arguments)


@pytest.mark.parametrize("decoration", ["good", 5, 16.0, None, [16, 272]])
def test_an_unknown_decoration_is_refused(decoration):
    with pytest.raises(InputError, match="not a decoration"):
        ieee1788.set_dec(Interval(1), decoration)


@pytest.mark.parametrize(
    ("expression", "decoration"),
    [
        ("cot(D(5e-324, 3))", "dac"),
        ("csc(D(3, 4))", "trv"),
        ("csc(D(0, 1))", "trv"),
        ("sec(D(-1, 1))", "com"),
        ("sec(D(1, 2))", "trv"),
        ("coth(D(0, 1))", "trv"),
        ("csch(D(1, 2))", "com"),
        ("acoth(D(1, 2))", "trv"),
        ("acoth(D(-3, -2))", "com"),
        ("acot(D(-1, 1))", "com"),
        ("logp1(D(-1, 0))", "trv"),
        ("logp1(D(-0.5, 0))", "com"),
        ("rootn(D(-1, 1), 3)", "com"),
        ("rootn(D(-1, 1), 2)", "trv"),
        ("rootn(D(0, 1), 2)", "com"),
        ("rootn(D(-2, -1), -3)", "com"),
        ("rootn(D(0, 1), -3)", "trv"),
        ("r_sqrt(D(0, 1))", "trv"),
        ("trunc(D(-0.5, 0.5))", "com"),
        ("trunc(D(1, 1.5))", "dac"),
        ("round_ties_to_even(D(0, 0.5))", "dac"),
        ("round_ties_to_away(D(1, 1.25))", "com"),
        ("D(-1, 1) ** 3", "com"),
        ("D(-1, 1) ** 3.0", "com"),
        ("D(-1, 1) ** -1", "trv"),
        ("D(-1, 1) ** 0.5", "trv"),
        ("D(-1, 1) ** D(3)", "trv"),
        ("2 ** D(-1, 1)", "com"),
        ("0 ** D(-1, 1)", "trv"),
        ("1 / D(-1, 1) * 0", "trv"),
        ("D(0) * '[1,]'", "dac"),
        ("D(0) + '[1, 2]_def'", "def"),
        ("D(1e308) * 10", "dac"),
        ("convex_hull(D('[nai]'), D(1))", "ill"),
    ],
)
def test_decorations(expression, decoration):
    assert eval(expression, {"D": DecoratedInterval, **vars(ieee1788)}).decoration.name.lower() == decoration


def test_operators_and_ufuncs_are_the_standards_operations():
    y = DecoratedInterval([0.25, -1, 2], [0.5, 1, 3])
    for ours, standard in [
        (operator.add, "add"),
        (operator.sub, "sub"),
        (operator.mul, "mul"),
        (operator.truediv, "div"),
        (operator.and_, "intersection"),
        (operator.or_, "convex_hull"),
        (np.arctan2, "atan2"),
        (np.minimum, "min"),
    ]:
        for left, right in [(X, y), (X, 3), (3, X), (np.arange(3.0), X)]:
            assert texts(ours(left, right)) == texts(getattr(ieee1788, standard)(left, right))
    for ours in [np.negative, np.abs, np.sqrt, np.log1p, np.arcsin, np.rint, np.reciprocal, intsens.sigmoid]:
        assert (ours(y).interval == ours(y.interval)).all()
    assert (intsens.relu(y).interval == intsens.relu(y.interval)).all()
    assert (X == X).tolist() == [[True] * 3, [True, False, True]]
    assert (X != X).tolist() == X.is_nai.tolist()


def test_numbers_are_enclosed_at_the_operands_precision():
    assert (DecoratedInterval(1, precision=200) * Fraction(1, 3)).width < 1e-59


def test_arrays_move_with_their_decorations():
    plain = np.array(texts(X))
    for move in [
        lambda a: a[1, ::2],
        lambda a: a.T,
        lambda a: a.reshape(3, 2),
        lambda a: np.roll(a, 1, axis=1),
        lambda a: np.stack([a, a], axis=-1),
        lambda a: np.concatenate([a, a[:1]]),
        lambda a: np.where([True, False, True], a[0], a[1]),
    ]:
        assert texts(move(X)) == move(plain).tolist()
    assert (len(X), X.shape, X.ndim, X.size) == (2, (2, 3), 2, 6)


def test_sums_and_products_keep_the_least_decoration():
    assert str(np.sum(X, axis=1)) == "[[0, inf]_def [nai]]"
    assert str(X[0, :2].prod()) == "[-2, 8]_def"
    assert (X @ np.ones(3)).decoration.tolist() == [Decoration.DEF, Decoration.ILL]
    assert (np.ones((4, 2)) @ X).decoration.tolist() == [[Decoration.TRV, Decoration.ILL, Decoration.TRV]] * 4
    assert (X[0, :1] @ X[0, :1]).decoration is Decoration.COM


@pytest.mark.parametrize(
    "x", [X, X[0, 1], X[1, 1], X[1, :2], DecoratedInterval(TEXTS, precision=80)], ids=range(5)
)
def test_pickle_and_repr_round_trip(x):
    for again in pickle.loads(pickle.dumps(x)), copy.deepcopy(x), eval(repr(x), vars(ieee1788).copy()):
        assert (texts(again), again.precision) == (texts(x), x.precision)


def test_nothing_is_lost_silently():
    x = X[0, 0]
    for call in [
        lambda: x + Interval(1),
        lambda: Interval(1) + x,
        lambda: np.stack([x, Interval(1)]),
        lambda: Interval(x),
        lambda: ieee1788.new_dec(x),
        lambda: ieee1788.decoration_part(Interval(1)),
        lambda: float(x),
        lambda: bool(x),
        lambda: x < 1,
        lambda: np.asarray(X),
        lambda: np.median(X),
        lambda: np.add(X, 1, out=np.zeros(3)),
    ]:
        with pytest.raises(InputError):
            call()
    X.decoration[:] = Decoration.COM
    assert X.is_nai.any()


def test_nai_has_no_overlap_and_no_numbers():
    assert ieee1788.overlap(X[1], X[0]).tolist() == [
        Overlap.FIRST_EMPTY,
        Overlap.UNDEFINED,
        Overlap.CONTAINED_BY,
    ]
    assert ieee1788.overlap(X[1, 1], 1) is Overlap.UNDEFINED
    assert np.array_equal(X[1, :2].lo, [inf, nan], equal_nan=True)


def test_signals_point_at_the_caller_and_can_be_errors():
    with pytest.warns(ieee1788.IntvlPartOfNaI) as caught:
        assert ieee1788.interval_part(X)[1, 1].is_empty
    assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings():
        warnings.simplefilter("error", ieee1788.Signal)
        with pytest.raises(ieee1788.UndefinedOperation, match="above its upper end"):
            ieee1788.text_to_interval("[2, 1]")


@pytest.mark.parametrize("precision", [53, 60])
def test_nums_to_interval_orders_its_ends_exactly(precision):
    third, tiny = Fraction(1, 3), Fraction(1, 10**40)
    with pytest.warns(ieee1788.UndefinedOperation):
        x = ieee1788.nums_to_interval(
            [third - tiny, third + tiny, nan], third, decorated=True, precision=precision
        )
    assert x.is_nai.tolist() == [False, True, True]
    assert x[0].interval == Interval(third, precision=precision)


def test_a_ball_as_exponent_is_undefined_on_negative_bases():
    result = ieee1788.DecoratedInterval(-1, 2) ** arb(3)
    assert result.interval == Interval(0, 8) and result.decoration == ieee1788.Decoration.TRV
