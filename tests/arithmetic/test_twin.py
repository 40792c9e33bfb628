import pickle
from fractions import Fraction

import numpy as np
import pytest

from intsens.arithmetic import Interval, Matrix, relu
from intsens.arithmetic.twin import Twin, TwinMatrix

pytestmark = pytest.mark.parametrize("precision", [53, 200])


def exact_ends(rng, shape):
    """Ends in sevenths, which no binary number is, with zeros and every pattern of signs."""
    return tuple(np.sort(rng.integers(-4, 5, (2, *shape)), axis=0).astype(object) * Fraction(1, 7))


def twin(ends, precision):
    return Twin(*(Interval(end, precision=precision) for end in ends))


def product(x, y):
    products = np.array([a * b for a in x for b in y])
    return products.min(axis=0), products.max(axis=0)


def matrix_product(matrix, x):
    return [end.sum(axis=-1) for end in product(matrix, [end[..., None, :] for end in x])]


def check(enclosure, exact, precision):
    assert enclosure.precision == precision
    assert enclosure.shape == exact.shape
    assert enclosure.contains(exact).all()
    assert (enclosure.width <= 2.0 ** (12 - precision)).all()


def check_twin(result, ends, precision):
    check(result.lo, ends[0], precision)
    check(result.hi, ends[1], precision)


def test_elementwise_operations(precision):
    rng = np.random.default_rng(1)
    (a, b), (c, d) = exact_ends(rng, (12, 1)), exact_ends(rng, (15,))
    x, y = twin((a, b), precision), twin((c, d), precision)
    check_twin(x + y, (a + c, b + d), precision)
    check_twin(x - y, (a - d, b - c), precision)
    check_twin(x * y, product((a, b), (c, d)), precision)
    check_twin(-y[2:5], (-d[2:5], -c[2:5]), precision)
    check_twin(np.ones(15) - y * "-0.1", (1 + c / 10, 1 + d / 10), precision)
    check_twin(y.map(relu).broadcast_to((2, 15))[1], (np.maximum(c, 0), np.maximum(d, 0)), precision)
    check(y.width, d - c, precision)
    check(y.mag, np.maximum(-c, d), precision)
    assert y.outer.contains(c).all() and y.outer.contains(d).all()
    check_twin(pickle.loads(pickle.dumps(y)), (c, d), precision)


def test_an_intervals_ends_are_kept_at_a_lower_precision(precision):
    x = Interval(["0.1"], ["0.3"], precision=300)
    check_twin(Twin.of(x, precision), x.exact_bounds(), precision)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("thin", [False, True])
@pytest.mark.parametrize("batch", [(), (2, 5)])
def test_matrix_products(precision, sparse, thin, batch, monkeypatch):
    monkeypatch.setattr("intsens.arithmetic.twin._BLOCK", 50)
    rng = np.random.default_rng(2)
    kept = rng.random((6, 9)) < (0.5 if sparse else 2)
    a, b = (end * kept for end in exact_ends(rng, (6, 9)))
    b = a if thin else b
    values = twin((a[kept], b[kept]) if sparse else (a, b), precision)
    like = Matrix.sparse(values.lo, *np.nonzero(kept), kept.shape) if sparse else Matrix(values.lo)
    matrix = TwinMatrix.of(like) if thin else TwinMatrix(values, like)
    x, rows, offset = exact_ends(rng, (*batch, 9)), exact_ends(rng, (*batch, 6)), exact_ends(rng, (6,))

    lo, hi = matrix_product((a, b), x)
    result = matrix.apply(twin(x, precision), twin(offset, precision))
    check_twin(result, (lo + offset[0], hi + offset[1]), precision)
    pulled_back = matrix_product((a.T, b.T), rows)
    check_twin(matrix.T.apply(twin(rows, precision)), pulled_back, precision)
