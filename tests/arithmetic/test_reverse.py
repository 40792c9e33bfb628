"""The reverse functions against mpmath: no solution is lost, and the ends are where they should be."""

import math
from fractions import Fraction

import numpy as np
import pytest
from mpmath import mp

from intsens import Interval, ieee1788
from tests.arithmetic import oracle

UNARY = {
    "sqr_rev": lambda t: t * t,
    "abs_rev": abs,
    "cosh_rev": mp.cosh,
    "sin_rev": mp.sin,
    "cos_rev": mp.cos,
    "tan_rev": mp.tan,
}
BINARY = {"mul_rev": lambda b, t: b * t, "pow_rev1": lambda b, t: t**b, "pow_rev2": lambda a, t: a**t}
BINARY |= {"atan2_rev1": lambda b, t: mp.atan2(t, b), "atan2_rev2": mp.atan2}
PRECISIONS = [53, 120]


@pytest.fixture(autouse=True)
def _many_bits():
    with mp.workprec(1600):
        yield


def around(rng, values, precision=53):
    """Intervals that hold the values, often as an end or as their only member."""
    x = Interval(list(values), precision=precision)
    reach = rng.choice([0, 0, 1e-15, 1e-6, 0.3, 8, math.inf], (2, len(values)))
    return x + Interval(-reach[0], reach[1])


def points(rng, count, largest):
    sizes = rng.choice([1e-200, 1e-8, 1, 1, 1, 10, largest], count)
    return np.where(rng.random(count) < 0.1, rng.integers(-2, 3, count), rng.uniform(-1, 1, count) * sizes)


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("name", UNARY)
def test_a_solution_is_never_lost(name, precision):
    rng = np.random.default_rng(1)
    t = points(rng, 1000 if precision == 53 else 150, 700 if name == "cosh_rev" else 1e18)
    c, x = around(rng, [UNARY[name](mp.mpf(v)) for v in t], precision), around(rng, t, precision)
    result = getattr(ieee1788, name)(c, x)
    assert result.precision == precision
    assert result.contains(t).all()
    assert result.subset(x).all()
    assert getattr(ieee1788, name)(c).contains(t).all()


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("name", BINARY)
def test_a_solution_with_a_second_operand_is_never_lost(name, precision):
    rng = np.random.default_rng(2)
    other, t = points(rng, 2 * (600 if precision == 53 else 100), 100).reshape(2, -1)
    base = {"pow_rev1": t, "pow_rev2": other}.get(name, np.ones(1))
    base[:] = np.where(base == 0, 1.0, abs(base))
    t[(t == 0) & (other == 0)] = 1.0  # the origin has no angle
    images = [BINARY[name](mp.mpf(a), mp.mpf(v)) for a, v in zip(other, t, strict=True)]
    x = around(rng, t, precision)
    result = getattr(ieee1788, name)(around(rng, other, precision), around(rng, images, precision), x)
    assert result.contains(t).all()
    assert result.subset(x).all()


@pytest.mark.parametrize("k", [-4, -3, -1, 0, 1, 2, 5])
def test_a_solution_of_a_whole_power_is_never_lost(k):
    rng = np.random.default_rng(3)
    t = points(rng, 200, 1e30)
    t = t[(t != 0) | (k >= 0)]
    c = around(rng, [Fraction(v) ** k for v in t])
    assert ieee1788.pown_rev(c, around(rng, t), k).contains(t).all()
    assert ieee1788.pown_rev(c, k).contains(t).all()
    assert (ieee1788.pown_rev(c, k=k) == ieee1788.pown_rev(c, Interval.entire(), k)).all()


def periodic_hull(name, c, x):
    """The solutions in x, found by listing every branch that is near it."""
    a, b = (mp.mpf(end if name == "tan_rev" else np.clip(end, -1, 1)) for end in (c.lo, c.hi))
    period = mp.pi if name == "tan_rev" else 2 * mp.pi
    branches = {
        "sin_rev": lambda: [(mp.asin(a), mp.asin(b)), (mp.pi - mp.asin(b), mp.pi - mp.asin(a))],
        "cos_rev": lambda: [(mp.acos(b), mp.acos(a)), (-mp.acos(a), -mp.acos(b))],
        "tan_rev": lambda: [(mp.atan(a), mp.atan(b))],
    }[name]()
    lo, hi = mp.mpf(x.lo), mp.mpf(x.hi)
    turns = range(int(lo / period) - 2, int(hi / period) + 3)
    pieces = [(max(p + k * period, lo), min(q + k * period, hi)) for p, q in branches for k in turns]
    pieces = [(p, q) for p, q in pieces if p <= q]
    return Interval(min(pieces)[0], max(q for _, q in pieces)) if pieces else Interval.empty()


@pytest.mark.parametrize("name", ["sin_rev", "cos_rev", "tan_rev"])
def test_the_periodic_ones_are_tightest(name):
    rng = np.random.default_rng(4)
    values = np.where(rng.random((2, 400)) < 0.3, rng.integers(-1, 2, (2, 400)), rng.uniform(-1, 1, (2, 400)))
    c = Interval(values.min(0), np.where(rng.random(400) < 0.3, values.min(0), values.max(0)))
    start = rng.uniform(-1, 1, 400) * rng.choice([5, 100, 1e9, 1e15], 400)
    x = Interval(start, start + rng.uniform(0, 12, 400))
    result = getattr(ieee1788, name)(c, x)
    assert (result == np.stack([periodic_hull(name, *pair) for pair in zip(c, x, strict=True)])).all()
    # Start again from a few doubles at an end of the answer, where the solutions begin or just fail to.
    c, edge = c[~result.is_empty], result.hi[~result.is_empty]
    x = Interval(
        edge - rng.integers(0, 3, edge.size) * np.spacing(abs(edge)), edge + rng.integers(0, 2, edge.size)
    )
    expected = np.stack([periodic_hull(name, *pair) for pair in zip(c, x, strict=True)])
    assert (getattr(ieee1788, name)(c, x) == expected).all()


@pytest.mark.parametrize(
    ("known", "c", "y", "x"),
    [
        ("[1, 2]", "[0]", "[0]", "[empty]"),
        ("[0]", "[0]", "[empty]", "[0,]"),
        ("[0]", "[1, 2]", "[0,]", "[empty]"),
        ("[0]", "[-2, -1]", "[,0]", "[empty]"),
        ("[0, 1]", "[3, 4]", "[empty]", "[,0]"),
        ("[0, 1]", "[-4, -3]", "[empty]", "[empty]"),
        ("[-1, 0]", "[3.2, 4]", "[empty]", "[empty]"),
        ("[1, 2]", "[0, 2]", "[0,]", "[-0.915315108720572,]"),
        ("[-2, -1]", "[-4, -2]", "[-4.37007972652304, 0]", "[,-0.457657554360286]"),
        (
            "[1, 2]",
            "[0.5, 1]",
            "[0.546302489843791, 3.1148154493098]",
            "[0.642092615934331, 3.6609754434249]",
        ),
    ],
)
def test_the_reverse_functions_of_atan2_are_narrow(known, c, y, x):
    for got, want in (
        (ieee1788.atan2_rev1(known, c), Interval(y)),
        (ieee1788.atan2_rev2(known, c), Interval(x)),
    ):
        assert (got.lo, got.hi) == pytest.approx((want.lo, want.hi), rel=1e-14, abs=0)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_a_huge_point_is_kept_or_dropped(precision):
    x = Interval(2.0**1000, precision=precision)  # its sine is −0.1592…
    assert ieee1788.sin_rev(Interval([-0.16, -0.15], [-0.15, 1]), x).is_empty.tolist() == [False, True]


def test_high_precision_results_are_narrow():
    half, two, window = (Interval(*ends, precision=200) for ends in [(0.5,), (2,), (0.1, 1.5)])
    for result, truth in [
        (ieee1788.sin_rev(half, window + 2), 5 * mp.pi / 6),
        (ieee1788.cos_rev(half, window + 4), 5 * mp.pi / 3),
        (ieee1788.tan_rev(two, window + 3), mp.atan(2) + mp.pi),
        (ieee1788.cosh_rev(two, window), mp.acosh(2)),
        (ieee1788.sqr_rev(two, window), mp.sqrt(2)),
        (ieee1788.pown_rev(two, -3), 1 / mp.cbrt(2)),
        (ieee1788.mul_rev(3, two), mp.mpf(2) / 3),
        (ieee1788.pow_rev1(3, two), mp.cbrt(2)),
        (ieee1788.pow_rev2(3, two), mp.log(2, 3)),
        (ieee1788.atan2_rev1(-1, two), -mp.tan(2)),
        (ieee1788.atan2_rev2(-1, -half), mp.cot(0.5)),
    ]:
        assert result.contains(truth)
        assert result.width < 2.0**-196


@pytest.mark.parametrize("name", [*UNARY, *BINARY, "cancel_minus", "fma"])
def test_operands_broadcast(name):
    rng, function = np.random.default_rng(5), getattr(ieee1788, name)
    first = [Interval(0.5, 2)] * (name in (*BINARY, "fma"))
    c, x = oracle.intervals(rng, 6).reshape(6, 1), oracle.intervals(rng, 5)
    result = function(*first, c, x)
    assert result.shape == (6, 5)
    assert all(result[i, j] == function(*first, c[i, 0], x[j]) for i, j in np.ndindex(6, 5))
    assert function(*first, c[:0], x).shape == (0, 5)
