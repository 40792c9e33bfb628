"""The standard's own arithmetic against Fractions, and its forward functions at high precision."""

import math
import pickle
import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from mpmath import mp

from intsens import InputError, Interval, ieee1788
from tests.arithmetic import oracle
from tests.arithmetic.itl import snake_case
from tests.arithmetic.oracle import INF, MAX

HALF = Fraction(1, 2)
STEPS = {
    "ceil": math.ceil,
    "floor": math.floor,
    "trunc": math.trunc,
    "round_ties_to_even": round,
    "round_ties_to_away": lambda t: math.trunc(t + (HALF if t > 0 else -HALF)),
    "sign": lambda t: (t > 0) - (t < 0),
}


@pytest.mark.parametrize("precision", [53, 90])
def test_fma_is_tightest(precision):
    rng, count = np.random.default_rng(1), 4000 if precision == 53 else 300
    x, y, z = (Interval(oracle.intervals(rng, count), precision=precision) for _ in range(3))
    x = x / 3 if precision > 53 else x
    cancelling = -(x * y).lower  # leaves only the rounding error of the product
    z = np.where(rng.random(count) < 0.3, cancelling, z)
    triples = zip(*map(oracle.ends, (x, y, z)), strict=True)
    expected = [oracle.outward(oracle.add(oracle.multiply(a, b), c), precision) for a, b, c in triples]
    assert oracle.ends(ieee1788.fma(x, y, z)) == expected
    assert [ieee1788.fma(x[i], y[i], z[i]).exact_bounds() for i in range(200)] == expected[:200]


def test_fma_settles_zeros_tiny_and_infinite_operands_without_arb(monkeypatch):
    monkeypatch.setattr("intsens.arithmetic.standard.forward._fma_in_arb", None)
    x = Interval([0, 5e-324, 1e-200, -1, -INF, INF], [0, 5e-324, 1e-170, 1, 2, -INF])
    result = ieee1788.fma(x[:, None, None], x[:, None], x)
    assert result[1, 1, 0] == Interval(0, 5e-324)
    y = np.random.default_rng(0).random(100)
    assert ieee1788.fma(y, y, -y * y).is_point.all()  # the rounding errors of products are doubles


def test_fma_on_points_that_nearly_tie():
    """Sparse mantissas, around each size at which the kernels change their reasoning."""
    rng, count = np.random.default_rng(5), 5000
    size = rng.choice([-1500, -1074, -1022, -960, 0, 1015], count) + rng.integers(-60, 8, count)
    first = np.clip(size // 2 + rng.integers(-500, 500, count), -1074, 1022)
    powers = np.clip([first, size - first, size + rng.integers(-110, 110, count)], -1074, 1022)
    mantissas = 1 + rng.integers(0, 4, (3, count)) * 2.0 ** -rng.integers(2, 53, (3, count))
    a, b, c = np.ldexp(mantissas * rng.choice([-1, 1], (3, count)), powers)
    with np.errstate(over="ignore"):
        c = np.where((rng.random(count) < 0.3) & np.isfinite(a * b), -a * b, c)
    exact = [Fraction(p) * Fraction(q) + Fraction(r) for p, q, r in zip(a, b, c, strict=True)]
    assert oracle.ends(ieee1788.fma(a, b, c)) == [oracle.outward((value, value)) for value in exact]


@pytest.mark.parametrize("precision", [53, 90])
@pytest.mark.parametrize("name", STEPS)
def test_step_functions_are_exact(name, precision):
    ties = Interval([0.5, 1.5, 2.5, 2.0**51 + 0.5, 2.0**52 - 0.5, 2.0**52 + 1, 7], precision=precision)
    near = ties * Interval(1 - Fraction(1, 2**precision), 1 + Fraction(1, 2**precision), precision=precision)
    x = np.concatenate([ties, near.lower, near.upper, oracle.doubles(np.random.default_rng(2), 200)])
    x = np.concatenate([x, -x])
    assert oracle.ends(getattr(ieee1788, name)(x)) == [(STEPS[name](t),) * 2 for t, _ in oracle.ends(x)]


@pytest.mark.parametrize("precision", [53, 90])
def test_cancel_minus_is_tightest(precision):
    rng = np.random.default_rng(3)
    x, y = (Interval(oracle.intervals(rng, 1000), precision=precision) for _ in range(2))
    x = np.where(rng.random(1000) < 0.5, -y + y.midpoint * 2.0**-70, x)  # nearly as wide as y

    def exact(x, y):
        if x == oracle.EMPTY and y[0] > -INF and y[1] < INF:
            return oracle.EMPTY
        if float in map(type, (*x, *y)) or x[1] - x[0] < y[1] - y[0]:
            return -INF, INF
        return oracle.outward((x[0] - y[0], x[1] - y[1]), precision)

    assert oracle.ends(ieee1788.cancel_minus(x, y)) == list(
        map(exact, oracle.ends(x), oracle.ends(y), strict=True)
    )


ORACLES = {
    **{name: getattr(mp, name) for name in ("sqrt", "cbrt", "exp", "expm1", "log", "log10", "sigmoid")},
    **{f + h: getattr(mp, f + h) for f in ("sin", "cos", "tan", "cot", "sec", "csc") for h in ("", "h")},
    **{f + h: getattr(mp, f + h) for f in ("asin", "acos", "atan", "acot") for h in ("", "h")},
    "recip": lambda t: 1 / t,
    "sqr": lambda t: t * t,
    "r_sqrt": lambda t: 1 / mp.sqrt(t),
    "exp2": lambda t: 2**t,
    "exp10": lambda t: 10**t,
    "log2": lambda t: mp.log(t, 2),
    "logp1": mp.log1p,
    "pow": lambda t: t**t,
    "atan2": lambda t: mp.atan2(t, t),
    "hypot": lambda t: mp.hypot(t, t),
}


@pytest.mark.parametrize("precision", [54, 300])
@pytest.mark.parametrize("name", ORACLES)
def test_forward_functions_are_tightest_at_high_precision(name, precision):
    x = Interval("10/7" if name in ("acosh", "acoth") else "5/7", precision=precision).lower
    with mp.workprec(1000):
        expected = Interval(ORACLES[name](mp.mpf(x.to_mpmath().a._mpi_[0])), precision=precision)
    result = getattr(ieee1788, name)(*[ieee1788.new_dec(x)] * (2 if name in ("pow", "atan2", "hypot") else 1))
    assert result.interval.exact_bounds() == expected.exact_bounds()
    assert result.decoration == ieee1788.Decoration.COM


def test_reductions_round_once_in_each_direction():
    rng = np.random.default_rng(4)
    x, y = oracle.doubles(rng, 2400).reshape(2, 300, 4)
    x, y = np.hstack([x, x[:, :3]]), np.hstack([y, -y[:, :3] * (rng.random((300, 1)) < 0.5)])
    exact = np.vectorize(Fraction, otypes=[object])
    for name, operands, terms in [
        ("dot", (x, y), exact(x) * exact(y)),
        ("sum", (y,), exact(y)),
        ("sum_abs", (y,), abs(exact(y))),
        ("sum_square", (y,), exact(y) ** 2),
    ]:
        totals, reduce = terms.sum(1), getattr(ieee1788, name)
        down, up = np.array([oracle.outward((t, t)) for t in totals], float).T
        assert np.array_equal(reduce(*operands, rounding="down"), down)
        assert np.array_equal(reduce(*operands, rounding="up"), up)
        assert np.array_equal(reduce(*operands, rounding="zero"), np.where(totals < 0, up, down))
        finite = abs(totals) <= MAX
        assert np.array_equal(reduce(*operands)[finite], totals[finite].astype(float))


def test_reductions_at_the_edges():
    assert ieee1788.sum([MAX, MAX, -MAX]) == MAX
    assert ieee1788.sum([MAX, MAX]) == INF
    assert ieee1788.dot([MAX, 1.0], [MAX, -INF]) == -INF
    assert ieee1788.sum([]) == 0
    assert np.signbit(ieee1788.sum([1, -1], rounding="down"))
    for call in [
        lambda: ieee1788.sum(["0.1"]),
        lambda: ieee1788.sum(1.0),
        lambda: ieee1788.sum(Interval([0], [1])),
        lambda: ieee1788.sum([1.0], rounding="outward"),
        lambda: ieee1788.dot([1.0], [1.0, 2.0]),
    ]:
        with pytest.raises(InputError):
            call()


def test_operations_take_numbers_and_keywords_and_pickle():
    assert ieee1788.div(1, 3) == Interval("1/3")
    assert ieee1788.sub(y=Interval(1), x=3) == Interval(2)
    assert ieee1788.atan2(x=1, y=0) == ieee1788.atan2(y=Interval(0), x=Interval(1)) == 0
    assert ieee1788.pow(y=3, x=2) == 8
    assert ieee1788.sqr_rev(4, x="[0,]") == Interval(2)
    for name in ieee1788.__all__:
        assert pickle.loads(pickle.dumps(getattr(ieee1788, name))) is getattr(ieee1788, name)


def test_the_docs_page_and_the_module_agree():
    page = (Path(__file__).parents[2] / "docs" / "ieee1788.md").read_text(encoding="utf-8")
    listed = []
    for theirs, ours in re.findall(
        r"^\| ([^|`]*?) \| (`[^|]*) \|", page.partition("## Names")[2], re.MULTILINE
    ):
        names = re.findall(r"`(\w+)", ours)
        listed += names
        if theirs != "none":
            expected = [name if name[0].isupper() else snake_case(name) for name in theirs.split(", ")]
            assert names == expected
    assert sorted(listed) == sorted(ieee1788.__all__)
