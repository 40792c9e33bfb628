"""Matrix products hold the exact range of each entry, and exceed it only by rounding error."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from intsens import InputError, Interval
from intsens.arithmetic import Matrix, matrix
from intsens.arithmetic.arrays import products
from intsens.arithmetic.matrix import product_error
from tests.arithmetic import oracle
from tests.arithmetic.oracle import EMPTY, INF, MAX, ends, intervals


@pytest.fixture(params=["direct", "blas", "arb"])
def precision(request, monkeypatch):
    """Each way to multiply, whatever the size."""
    for module in (matrix, products):
        monkeypatch.setattr(module, "_DIRECT_TERMS", INF if request.param == "direct" else 0)
    return 90 if request.param == "arb" else 53


def sample(kind, rng, *shape):
    center, count = rng.normal(size=shape), np.prod(shape)
    if kind == "wild":
        return intervals(rng, count).reshape(shape)
    if kind == "extreme":
        return Interval(*np.sort(oracle.doubles(rng, 2 * count).reshape(2, *shape), axis=0))
    if kind == "relu":
        return np.maximum(Interval.around(center, 0.5), 0.0)
    if kind == "tiny":
        return Interval.around(center, 0.5) * 2.0**-535
    if kind == "subnormal":
        return Interval(center * 2.0**-1060)
    return Interval.around(center, {"thin": 0.0, "narrow": 1e-15, "mixed": 0.7, "straddling": 9.0}[kind])


KINDS = ["thin", "narrow", "mixed", "straddling", "relu", "tiny", "subnormal", "extreme", "wild"]


def check(got, x, y, *, tight=True):
    """Compare the matrix `got` with x @ y in exact arithmetic."""
    rows, columns, results = [ends(row) for row in x], [ends(column) for column in y.T], iter(ends(got))
    assert got.shape == (len(rows), len(columns))
    for row in rows:
        for column in columns:
            terms = list(map(oracle.multiply, row, column, strict=True))
            (low, high), (lo, hi) = oracle.total(terms), next(results)
            assert lo <= low and high <= hi and (low > high) == ((lo, hi) == EMPTY)
            if tight:
                size = sum(max(-a, b) for a, b in terms)
                slack = size * (len(terms) + 5) * Fraction(16, 2**got.precision) + Fraction(1, 2**1000)
                assert low - slack <= lo and hi <= high + slack


@pytest.mark.parametrize("left", KINDS)
def test_every_pairing_of_signs_and_sizes(left, precision):
    rng = np.random.default_rng(KINDS.index(left))
    for right in KINDS:
        x, y = Interval(sample(left, rng, 3, 5), precision=precision), sample(right, rng, 5, 4)
        tight = not {left, right} & {"wild", "extreme"}
        check(x @ y, x, y, tight=tight)
        check(Matrix(x).apply(y.T).T, x, y, tight=tight)


@pytest.mark.parametrize("kind", KINDS)
def test_sparse_matrices_and_offsets(kind, precision):
    rng = np.random.default_rng(8)
    rows, columns = np.divmod(rng.permutation(24)[:14], 6)
    values, offset = Interval(sample(kind, rng, 14), precision=precision), sample("mixed", rng, 5)
    sparse = Matrix.sparse(values, rows, columns, (5, 6))
    dense = Interval(np.zeros((5, 6))).replace((rows, columns), values)
    x, tight = sample("mixed", rng, 3, 6), kind not in ("wild", "extreme")
    x_and_one, dense_and_offset = np.hstack([x, np.ones((3, 1))]), np.vstack([dense.T, offset])
    for m in (sparse, Matrix(dense), pickle.loads(pickle.dumps(sparse))):
        check(m.apply(x, offset), x_and_one, dense_and_offset, tight=tight)
        check(m.T.apply(x[:, :5]), x[:, :5], dense, tight=tight)
    assert sparse.terms == np.bincount(rows).max()


def test_zeros_give_exactly_the_offset(precision):
    rng = np.random.default_rng(9)
    offset = sample("mixed", rng, 4)
    for left in ("thin", "mixed", "tiny", "subnormal"):
        for right in ("mixed", "tiny", "subnormal"):
            w, x = sample(left, rng, 4, 6).replace(1, 0.0), sample(right, rng, 3, 6).replace(2, 0.0)
            y = Matrix(Interval(w, precision=precision)).apply(x, offset)
            assert (y[2] == offset).all() and (y[:, 1] == offset[1]).all()


def test_unbounded_entries_spoil_only_what_they_must(precision):
    x = Interval([0.0, 1.0], [INF, 2.0], precision=precision)
    y = np.array([[0.0, 1.0], [1.0, 1.0], [-1.0, 0.0]]) @ x
    assert np.allclose(y.lo, [1, 1, -INF]) and np.allclose(y.hi, [2, INF, 0])
    assert (Interval([MAX, MAX], precision=precision) @ np.array([2.0, -2.0])).contains(0)


@pytest.mark.parametrize(
    "shapes",
    [((3,), (3,)), ((2, 3), (3,)), ((3,), (4, 3, 2)), ((4, 2, 3), (3, 5)), ((2, 3), (4, 3, 5)),
     ((4, 1, 2, 3), (5, 3, 2)), ((2, 0), (0, 3)), ((0, 2, 3), (1, 3, 2))],
)  # fmt: skip
def test_vectors_and_batches_follow_numpy(shapes, precision):
    rng = np.random.default_rng(10)
    for kinds in (("mixed", "straddling"), ("straddling", "mixed"), ("thin", "mixed")):
        x, y = (Interval(sample(k, rng, *s), precision=precision) for k, s in zip(kinds, shapes, strict=True))
        a, b = x[None] if x.ndim == 1 else x, y[:, None] if y.ndim == 1 else y
        expected = (a[..., None] * b[..., None, :, :]).sum(-2).reshape((x.lo @ y.lo).shape)
        got = x @ y
        assert got.shape == expected.shape and got.precision == precision
        assert np.allclose([got.lo, got.hi], [expected.lo, expected.hi], rtol=0, atol=1e-11)
    assert np.allclose(np.dot(x.midpoint, y.midpoint).mid, np.dot(x.mid, y.mid))


@pytest.mark.parametrize("kind", ["mixed", "straddling"])
def test_threads_share_the_entries_that_straddle_zero(kind, monkeypatch):
    monkeypatch.setattr("intsens.arithmetic.doubles.products._TERMS_IN_TASK", 300)
    rng = np.random.default_rng(0)
    x, y = sample(kind, rng, 11, 12), sample(kind, rng, 12, 13)
    check(x @ y, x, y)


def test_matrices_with_nothing_in_them(precision):
    x, none = Interval([[1, 2]], precision=precision), Interval([])
    assert np.array_equal(Matrix.sparse(none, [], [], (3, 2)).apply(x), np.zeros((1, 3)))
    assert np.array_equal(Matrix(none.reshape(3, 0)).apply(x[:, :0]), np.zeros((1, 3)))
    assert Matrix(none.reshape(0, 2)).apply(x).shape == (1, 0)
    assert Matrix(x).apply(x[:0]).shape == (0, 1)


def test_small_exact_products_stay_exact():
    assert Interval([-1], [1]) @ Interval([-1], [1]) == Interval(-1, 1)
    w = np.array([[1, 2], [3, 4]])
    assert np.array_equal(w @ Interval([0, -1], [1, 1]), Interval([-2, -4], [3, 7]))
    assert np.array_equal(Matrix(Interval(w)).apply(Interval([1, 0]), Interval([1, 1])), [2, 4])


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("scale", [1.0, 2.0**-540])
def test_long_products_that_cancel_or_underflow(threads, scale):
    rng = np.random.default_rng(11)
    half, column = rng.normal(size=(64, 1000)) * scale, rng.normal(size=(1000, 64)) * scale
    w, x = np.hstack([half, -half * (1 + 2.0**-50)]), Interval(np.vstack([column, column]))
    with threadpool_limits(threads):
        got = w @ x
    check(got[::63, -1:], Interval(w[::63]), x[:, -1:])


def test_prepared_floats_hold_the_matrix():
    values = Interval([["0.1", "2"], ["[-1, 3]", "0"]], precision=90)
    m = Matrix(values)
    assert values.subset(Interval.around(m.mid, values.rad)).all() and (m.abs_mid == abs(m.mid)).all()
    assert Matrix.sparse(Interval([-2.0]), [1], [0], (2, 2)).abs_mid.toarray().tolist() == [[0, 0], [2, 0]]


def test_product_error_bounds_gamma():
    for n in (1, 5, 1000, 2**31):
        gamma = Fraction(n, 2**52 - n)
        assert gamma <= product_error(n) <= gamma * Fraction(1001, 1000)


def test_shapes_that_do_not_fit_are_refused():
    x = Interval(np.ones((2, 3)))
    for attempt in (
        lambda: x @ x,
        lambda: x @ 2.0,
        lambda: Matrix(x[0]),
        lambda: Matrix(x).apply(x.T),
        lambda: Matrix(x).apply(x, x[0]),
        lambda: Matrix.sparse(x[0], [0, 0, 1], [1, 1, 0], (2, 2)),
        lambda: Matrix.sparse(x[0], [0, 0.5, 1], [0, 1, 0], (2, 2)),
        lambda: Matrix.sparse(x[0], [0, 1, 2], [0, 0, 0], (2, 2)),
    ):
        with pytest.raises(InputError):
            attempt()
