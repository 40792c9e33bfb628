"""The elementary functions: the kernels against Arb, Arb against mpmath, and what must not reach Arb."""

import math
import pickle
import tracemalloc
from fractions import Fraction

import mpmath
import numpy as np
import pytest

from intsens import Interval
from intsens.arithmetic import elementary
from intsens.arithmetic.elementary import dispatch
from intsens.errors import InputError
from tests.arithmetic.oracle import INF, MAX, ends, outward

PERIODIC = ["sin", "cos", "tan", "cot", "sec", "csc"]
# Each function of one argument, with the ends of a part of its domain.
UNARY = {
    **dict.fromkeys(["exp", "exp2", "exp10", "expm1", "sigmoid", "cbrt", "atan", "acot"], (-30, 30)),
    **dict.fromkeys(["sinh", "cosh", "tanh", "coth", "sech", "csch", "asinh", *PERIODIC], (-30, 30)),
    **dict.fromkeys(["log", "log2", "log10"], (0, 9)),
    **dict.fromkeys(["asin", "acos", "atanh", "log1p"], (-1, 1)),
    **dict.fromkeys(["acosh", "acoth"], (1, 9)),
}
REFERENCES = {
    "exp2": lambda x: 2**x,
    "exp10": lambda x: 10**x,
    "log2": lambda x: mpmath.log(x, 2),
    "sigmoid": lambda x: 1 / (1 + mpmath.exp(-x)),
    "acot": lambda x: mpmath.pi / 2 - mpmath.atan(x),
    "cbrt": lambda x: mpmath.sign(x) * mpmath.cbrt(abs(x)),
    "pow": lambda x, y: x**y,
    "pown": lambda x, k: x**k,
    "rootn": lambda x, k: x ** (mpmath.mpf(1) / k),
}
EDGES = [
    *(0, 5e-324, 2.0**-1024, 2.0**-1022, 1e-300, 2.0**-60, 2.0**-54, 2.0**-53, 2.0**-52, 2.0**-27, 2.0**-26),
    *(0.1, 0.5, 1 - 2.0**-53, 1, 1 + 2.0**-52, 2, 3, 8, 10, 20, 22, 23, 27, 40, 308, 324, 709.78, 710, 745),
    *(746, 1024, 1074, 1075, 1090.5, 2.0**27, 2.0**32, 2.0**60, 1e22, 1e23, 1e300, 2.0**1023, MAX, INF),
    *(math.pi / 2 * np.arange(1, 6)),
]


def awkward(rng, count):
    """Intervals whose ends are ordinary, subnormal, huge, next to 1, short, or where a kernel changes way."""

    def values():
        sizes = [
            *(rng.uniform(0, top, count) for top in (1, 10, 800)),
            *(2 ** rng.uniform(*span, count) for span in ((-1074, 1023), (-64, 56))),
            1 + rng.choice([-1, 1], count) * 2 ** rng.uniform(-53, 0, count),
            rng.integers(40, size=count) / 4,
            *rng.choice(EDGES, (2, count)),
        ]
        return np.choose(rng.integers(len(sizes), size=count), sizes) * rng.choice([-1, 1], count)

    a = values()
    b = np.choose(rng.integers(3, size=count), [a, values(), a + rng.uniform(0, 8, count)])
    lo, hi = np.minimum(a, b), np.maximum(a, b)
    empty = (lo == INF) | (hi == -INF)
    return Interval(np.where(empty, INF, lo), np.where(empty, -INF, hi))


def pair(x):
    return x.lo.tolist(), x.hi.tolist()


def assert_same_as_arb(name, *operands, order=()):
    result = getattr(elementary, name)(*operands, *order)
    rows = zip(*(end.tolist() for x in operands for end in (x.lo, x.hi)), strict=True)
    for row, lo, hi in zip(rows, *pair(result), strict=True):
        assert (lo, hi) == dispatch.settled(name, order, *row), row


@pytest.fixture
def to_arb(monkeypatch):
    """The float64 arguments that the kernels have left to Arb."""
    seen, settled = [], dispatch.settled
    monkeypatch.setattr(dispatch, "settled", lambda *call: seen.append(call) or settled(*call))
    return seen


@pytest.mark.parametrize("name", UNARY)
def test_kernel_matches_arb(name):
    assert_same_as_arb(name, awkward(np.random.default_rng(1), 1200))


@pytest.mark.parametrize("name", ["pow", "atan2", "hypot"])
def test_binary_kernel_matches_arb(name):
    rng = np.random.default_rng(2)
    assert_same_as_arb(name, awkward(rng, 3000), awkward(rng, 3000))


@pytest.mark.parametrize("name", ["pown", "rootn"])
@pytest.mark.parametrize("k", [1, 2, 3, 4, 5, 6, -1, -2, -3, 1000, -(2**40) - 1, 2**70 + 1])
def test_power_kernel_matches_arb(name, k):
    assert_same_as_arb(name, awkward(np.random.default_rng(3), 300), order=(k,))


def reference(name, precision, *arguments):
    """The tightest interval around mpmath's value."""
    with mpmath.workprec(precision + 300):
        value = (REFERENCES.get(name) or getattr(mpmath, name))(*map(mpmath.mpmathify, arguments))
    exact = Fraction(*mpmath.libmp.to_rational(value._mpf_))
    return outward((exact, exact), precision)


@pytest.mark.parametrize("precision", [53, 54, 200])
def test_tightest_around_mpmath(precision):
    rng = np.random.default_rng(4)
    for name, (start, end) in UNARY.items():
        points = rng.uniform(start, end, 30)
        if start < 0:
            points[:10] *= 2.0 ** rng.integers(-70, 0, 10)
        if name in PERIODIC:
            points[-10:] *= 2.0 ** rng.integers(20, 1018, 10)
        result = getattr(elementary, name)(Interval(points, precision=precision))
        assert result.precision == precision
        assert ends(result) == [reference(name, precision, x) for x in points], name
    x, y = rng.uniform(0, 9, 30), rng.uniform(-9, 9, 30)
    for name in ("pow", "atan2", "hypot"):
        result = getattr(elementary, name)(Interval(x, precision=precision), Interval(y))
        assert ends(result) == [reference(name, precision, *point) for point in zip(x, y, strict=True)], name
    for name, k in [("pown", 3), ("pown", -7), ("rootn", 5), ("rootn", -4)]:
        result = getattr(elementary, name)(Interval(x, precision=precision), k)
        assert ends(result) == [reference(name, precision, point, k) for point in x], name


EXACT = [
    *((name, [0.0], [0.0]) for name in ("expm1", "log1p", "sin", "tan", "asin", "atan", "sinh", "tanh")),
    *((name, [0.0], [1.0]) for name in ("exp", "cos", "sec", "cosh", "sech")),
    *((name, [1.0], [0.0]) for name in ("log", "acos", "acosh")),
    ("sigmoid", [0.0], [0.5]),
    ("exp2", np.arange(-1074.0, 1024), np.ldexp(1.0, np.arange(-1074, 1024))),
    ("log2", np.ldexp(1.0, np.arange(-1074, 1024)), np.arange(-1074.0, 1024)),
    ("exp10", np.arange(23.0), [float(10**k) for k in range(23)]),
    ("log10", [float(10**k) for k in range(23)], np.arange(23.0)),
    ("cbrt", (np.arange(-200_000, 200_000, 997) ** 3) / 8, np.arange(-200_000, 200_000, 997) / 2),
]


@pytest.mark.parametrize("precision", [53, 80])
def test_exact_cases(precision, to_arb):
    def check(result, values):
        assert ends(result) == [(Fraction(v), Fraction(v)) for v in np.asarray(values, float).tolist()]

    for name, points, values in EXACT:
        check(getattr(elementary, name)(Interval(points, precision=precision)), values)
    n = np.arange(400)
    x = Interval(n, precision=precision)
    for k in range(7):
        check(elementary.pown(-x, k), (-n) ** k)
        check(elementary.pow(x[1:], k), n[1:] ** k)
        check(elementary.rootn(Interval(n ** (k + 1))[:150] + x[0], k + 1), n[:150])
    check(elementary.pow(x * x, 1.5), n**3)
    check(elementary.pow(x[16], [-0.25, -3.0, 0.75]), [0.5, 2.0**-12, 8])
    check(elementary.pown(x[[2, 8]], -3), [1 / 8, 1 / 512])
    check(elementary.rootn(x[[1, 64]], -3), [1, 0.25])
    check(elementary.hypot(3 * x, -4 * x), 5 * n)
    check(elementary.hypot(0, x[1:] * 0 + 0.1), [0.1] * 399)
    assert not to_arb


@pytest.mark.parametrize("name", UNARY)
def test_everyday_inputs_stay_in_the_kernel(name, to_arb):
    sizes = np.array([0, 5e-324, 1e-300, 1e-20, 1e-16, 1e-9, 1e-4, 0.5, 1, 2, 10, 50, 800, 1e9, 1e15, 1e300])
    points = np.concatenate([sizes, -sizes, math.pi / 2 * np.arange(-8, 9)])
    function = getattr(elementary, name)
    for x in Interval(points), Interval(points, INF), Interval(-INF, points), Interval.entire(9):
        function(x)
    assert function(Interval.empty(9)).is_empty.all()
    assert not to_arb
    function(Interval(np.random.default_rng(5).uniform(*UNARY[name], 20_000)))
    assert len(to_arb) <= 3


@pytest.mark.parametrize(
    ("name", "point"),
    [  # each value has more than 45 equal bits after its 53rd
        ("exp", "0x1.83d4bcdebb3f4p+2"),
        ("log", "0x1.62a88613629b6p+678"),
        ("sin", "0x1.fe767739d0f6dp-2"),
        ("cos", "0x1p-26"),
        ("log1p", "0x1p-52"),
    ],
)
def test_hard_to_round(name, point, to_arb):
    x, function = float.fromhex(point), getattr(elementary, name)
    expected = [reference(name, 53, x)]
    assert ends(function(Interval(x))) == expected
    assert ends(function(Interval([0.5] * 20 + [x] * 3))[20:]) == expected * 3
    assert len(to_arb) == 4


@pytest.mark.parametrize(
    ("name", "divisor", "degree"),
    [
        *((name, 2, 2) for name in ("expm1", "log1p")),
        *((name, 6, 3) for name in ("sin", "sinh", "asin", "asinh")),
        *((name, 3, 3) for name in ("tan", "tanh", "atan", "atanh")),
    ],
)
def test_small_arguments_whose_second_term_is_whole_ulps(name, divisor, degree):
    """f(x) = x ± x^degree / divisor + ..., so there it is all but a double, and a short radius shows."""
    rng = np.random.default_rng(5)
    size = 2 ** rng.uniform(-52 / (degree - 1) + 2, -18, 300)
    ulp = np.spacing(size)
    x = (np.rint(size**degree / divisor / ulp) * ulp * divisor) ** (1 / degree)
    x += ulp * np.rint(2 ** rng.uniform(-2, 30, x.size)) * rng.choice([-1, 1], x.size)
    assert_same_as_arb(name, Interval(x * rng.choice([-1, 1], x.size)))


@pytest.mark.parametrize("name", ["exp", "tanh", "sin", "acos", "pow", "atan2", "pown"])
def test_scalars_match_arrays(name):
    rng, function = np.random.default_rng(6), getattr(elementary, name)
    operands = [awkward(rng, 400) for _ in range(2 if name in ("pow", "atan2") else 1)]
    order = (3,) if name == "pown" else ()
    scalars = [function(*row, *order) for row in zip(*operands, strict=True)]
    assert {z.shape for z in scalars} == {()}
    assert ([z.lo for z in scalars], [z.hi for z in scalars]) == pair(function(*operands, *order))


def test_hard_cases():
    assert ends(np.exp(Interval(2.0**-52))) == [(1 + 2.0**-52, 1 + 2.0**-51)]
    assert ends(np.cos(8 * np.arctan(Interval(1.0)) * Interval(0.25, 1.25))) == [(-1, 1)]
    sine = np.sin(Interval(2.0**1000))
    assert sine.lo < Fraction("-0.159201703086242438") < sine.hi == math.nextafter(sine.lo, 1)
    assert elementary.sigmoid(Interval(40, 50)).lo < 1


def test_saturation_at_high_precision():
    far, step = Interval([-1e300, 1e300], precision=100), Fraction(1, 2**100)
    assert ends(elementary.tanh(far)) == [(-1, -1 + step), (1 - step, 1)]
    assert ends(elementary.sigmoid(far[1])) == [(1 - step, 1)]
    assert pair(elementary.exp(far)) == pair(elementary.pow(3, far)) == ([0, MAX], [5e-324, INF])


def test_shapes_strides_and_broadcasting():
    rng = np.random.default_rng(7)
    x, y = awkward(rng, 12_000).reshape(4000, 3), awkward(rng, 3)
    assert pair(elementary.cos(x.T)) == pair(elementary.cos(x).T)
    for other in y, y[0], x[:, :1]:
        full = Interval(np.broadcast_to(other.lo, x.shape), np.broadcast_to(other.hi, x.shape))
        assert pair(elementary.pow(x, other)) == pair(elementary.pow(x, full))
        assert pair(elementary.pow(other, x)) == pair(elementary.pow(full, x))
    assert elementary.exp(x[:0]).shape == elementary.pow(x[:0], y).shape == (0, 3)


def test_a_repeated_operand_is_settled_by_its_own_element(to_arb):
    result = elementary.pow(Interval(np.full((5000, 2), 81.0)), Interval([2.0, 0.25]))
    assert pair(result) == ([[6561, 3]] * 5000,) * 2
    assert to_arb


def test_memory_is_little_more_than_the_result():
    wide = Interval(np.full((400_000, 2), 1e100))
    for work in (lambda: np.sin(wide), lambda: np.sin(wide.T), lambda: elementary.pow(wide, Interval(0.5))):
        work()
        tracemalloc.start()
        work()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert 1 <= peak / (16 * wide.size) < 1.7


@pytest.mark.parametrize(("name", "k"), [("pown", 0.5), ("pown", [1, 2]), ("rootn", 0)])
def test_bad_orders_are_refused(name, k):
    with pytest.raises(InputError):
        getattr(elementary, name)(Interval(2.0), k)


def test_functions_pickle():
    assert pickle.loads(pickle.dumps(elementary.exp)) is elementary.exp
