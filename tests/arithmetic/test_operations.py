"""The basic operations are the tightest possible, on both kinds of endpoint, in every layout."""

import math
import operator
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest

from intsens import InputError, Interval, relu, sigmoid
from intsens.arithmetic import rounding
from tests.arithmetic import oracle
from tests.arithmetic.oracle import EMPTY, INF, MAX, doubles, ends, intervals, outward

both_kinds = pytest.mark.parametrize("precision", [53, 80])


def pointwise(choose):
    return lambda x, y: EMPTY if EMPTY in (x, y) else (choose(x[0], y[0]), choose(x[1], y[1]))


def meet(x, y):
    lo, hi = max(x[0], y[0]), min(x[1], y[1])
    return (lo, hi) if lo <= hi else EMPTY


BINARY = {
    operator.add: oracle.add,
    operator.sub: oracle.subtract,
    operator.mul: oracle.multiply,
    operator.truediv: oracle.divide,
    np.minimum: pointwise(min),
    np.maximum: pointwise(max),
    operator.or_: lambda x, y: (min(x[0], y[0]), max(x[1], y[1])),
    operator.and_: meet,
}


@both_kinds
@pytest.mark.parametrize("operation", BINARY, ids=lambda f: f.__name__)
def test_binary_operations_are_tightest(operation, precision):
    rng = np.random.default_rng(1)
    x, y = (Interval(intervals(rng, 2000 if precision == 53 else 600), precision=precision) for _ in "xy")
    if precision > 53:
        x = x / 3
    expected = [outward(BINARY[operation](a, b), precision) for a, b in zip(ends(x), ends(y), strict=True)]
    assert ends(operation(x, y)) == expected
    assert [ends(operation(x[i], y[i]))[0] for i in range(100)] == expected[:100]


@both_kinds
def test_unary_operations_are_tightest(precision):
    x = Interval(intervals(np.random.default_rng(2), 800), precision=precision)
    rows = zip(ends(x), ends(-x), ends(abs(x)), ends(x**2), ends(np.sqrt(x)), strict=True)
    for (a, b), negative, size, square, (low, high) in rows:
        assert negative == (-b, -a)
        assert size == (EMPTY if a > b else (max(a, -b, 0), max(-a, b)))
        assert square == outward(oracle.multiply(size, size), precision)
        if b < 0:
            assert (low, high) == EMPTY
            continue
        nudge = Fraction(1, 2**3000)
        assert low == 0 if a <= 0 else low**2 <= a < oracle.down(-low - nudge, precision) ** 2
        assert high == b if b in (0, INF) else oracle.down(high - nudge, precision) ** 2 < b <= high**2


def test_error_free_steps():
    rng = np.random.default_rng(3)
    for x in [*doubles(rng, 200), INF, -INF]:
        assert rounding.next_up(x) == math.nextafter(x, INF)
        assert rounding.next_down(x) == math.nextafter(x, -INF)
    for a, b in rng.normal(size=(100, 2)) * [1e5, 1e-5]:
        assert sum(map(Fraction, rounding.two_sum(b, a))) == Fraction(a) + Fraction(b)
        assert sum(map(Fraction, rounding.fast_two_sum(a, b))) == Fraction(a) + Fraction(b)
        assert sum(map(Fraction, rounding.two_product(a, b))) == Fraction(a) * Fraction(b)


@both_kinds
def test_hard_cases(precision):
    def make(lo, hi):
        return Interval(lo, hi, precision=precision)

    assert make(-1, 1) ** 2 == make(0, 1)
    assert make(0, INF) * make(-1, INF) == Interval.entire()
    assert make(0, 0) * make(1, INF) == make(0, 0)


SHAPES = [(), (1,), (7,), (3, 1), (1, 7), (3, 7), (0, 1, 1, 1, 1)]
SHAPES += [(700, 1, 1), (700, 1, 7), (700, 3, 7), (2, 700, 3, 7)]


def test_broadcasting_gives_what_whole_arrays_give():
    rng = np.random.default_rng(4)
    arrays = [intervals(rng, math.prod(shape)).reshape(shape) for shape in SHAPES]
    arrays += [intervals(rng, 14700).reshape(7, 3, 700).T, intervals(rng, 14)[::-2]]
    for x in arrays:
        assert np.array_equal(x.sqrt(), x.ravel().sqrt().reshape(x.shape))
        for y in arrays:
            a, b = np.broadcast_arrays(x, y)
            assert np.array_equal(x - y, (a.ravel() - b.ravel()).reshape(a.shape))


def test_broadcasting_copies_no_operand():
    x = Interval(np.zeros((500, 400)), 1.0)
    for other in (x, 2.0, x[0], x[:, :1], x.reshape(400, 500).T):
        x * other
        tracemalloc.start()
        x * other
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 1.15 * 16 * x.size


@both_kinds
def test_numbers_mix_in_exactly(precision):
    zero = Interval(0, precision=precision)
    for value in (0.1, 3, 2**80 + 1, Fraction(1, 3), "0.1", np.float32(0.1), np.int64(2**60 + 1), 1e300):
        exact = Fraction(value.item() if isinstance(value, np.generic) else value)
        assert ends(zero + value) == [outward((exact, exact), precision)]
        assert ends(value - zero) == ends(zero + value)
    assert (Interval(1) / Interval(3, precision=precision)).precision == precision
    for bad in (math.nan, INF, np.array([1.0, math.nan]), np.array([-INF])):
        with pytest.raises(InputError):
            zero + bad
    with pytest.raises(TypeError):
        zero + None


@both_kinds
def test_sums_hold_the_exact_sum_and_little_else(precision):
    rng = np.random.default_rng(5)
    x = Interval(intervals(rng, 600), precision=precision).reshape(150, 4)
    for row, (lo, hi) in zip(x, ends(x.sum(1)), strict=True):
        low, high = oracle.total(ends(row))
        assert lo <= low and high <= hi and (low > high) == ((lo, hi) == EMPTY)
    values = rng.normal(size=2000) * 1e8
    cancelling = Interval(np.concatenate([values, [0.1], -values]), precision=precision).sum()
    assert cancelling.contains(0.1) and cancelling.width < 1e-14
    assert Interval([MAX, MAX, -MAX], precision=precision).sum().contains(MAX)


@both_kinds
@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2), (2, 1), ()])
@pytest.mark.parametrize("reduce", [np.sum, np.prod, np.max, np.min])
def test_reductions_follow_numpy_and_keep_exact_cases(reduce, axis, precision):
    lo = np.random.default_rng(6).integers(1, 4, (2, 3, 4)).astype(float)
    for keepdims in (False, True):
        got = reduce(Interval(lo, lo + 1, precision=precision), axis, keepdims=keepdims)
        assert np.array_equal(got, Interval(*(reduce(end, axis, keepdims=keepdims) for end in (lo, lo + 1))))


@both_kinds
def test_reductions_of_nothing_and_of_the_empty_set(precision):
    nothing = Interval([], precision=precision)
    assert nothing.sum() == 0 and nothing.prod() == 1
    holed = Interval(["[entire]", "[empty]", "1"], precision=precision)
    assert all(f(holed) == Interval.empty() for f in (np.sum, np.prod, np.max, np.min, np.mean))
    with pytest.raises(InputError):
        nothing.max()


@both_kinds
def test_measures_round_the_safe_way(precision):
    x = Interval(intervals(np.random.default_rng(7), 400), precision=precision) / 3
    rows = zip(ends(x), x.mid, x.rad, x.width, x.mag, x.mig, x.lo, x.hi, strict=True)
    for (a, b), mid, rad, width, mag, mig, lo, hi in rows:
        assert (lo, hi) == outward((a, b))
        if a > b:
            assert np.isnan([mid, rad, width, mag, mig]).all()
            continue
        assert lo <= mid <= hi and math.isfinite(mid)
        assert width == outward(oracle.subtract((a, b), (a, b)))[1]
        assert rad == max(map(abs, outward(oracle.subtract((a, b), (Fraction(mid),) * 2))))
        assert (mig, mag) == outward((max(a, -b, 0), max(-a, b)))
    for part in (x.lower, x.upper, x.midpoint):
        assert part.subset(x).all() and (part.is_empty == x.is_empty).all() and part.precision == precision
        assert part.is_point[x.is_bounded & ~x.is_empty].all()
    assert np.array_equal(x.lower | x.upper, x)
    assert Interval.entire(precision=precision).mid == 0
    assert Interval(1, 2, precision=precision).midpoint == 1.5


def test_activations_take_floats_or_intervals():
    assert sigmoid(np.array([-1000.0, 0.0, 1000.0])).tolist() == [0.0, 0.5, 1.0]
    assert sigmoid(-40.0) == pytest.approx(math.exp(-40), rel=1e-14, abs=0)
    assert sigmoid(Interval(0, INF, precision=80)) == Interval(0.5, 1)
    assert relu(-2.0) == 0 and relu(Interval(-1, 2)) == Interval(0, 2)
