"""Each term of the error bounds of long sums and matrix products, on inputs that need it."""

from fractions import Fraction

import numpy as np
import pytest

from intsens import Interval, LimitError
from intsens.arithmetic import Matrix, matrix
from intsens.arithmetic.doubles import product_kernels as kernels
from intsens.arithmetic.doubles.products import DenseFactor, SparseFactor
from intsens.arithmetic.matrix import product_error
from tests.arithmetic import oracle
from tests.arithmetic.oracle import INF, MIN, doubles, ends, outward

exact = np.frompyfunc(Fraction, 1, 1)


def finite_ends(seed):
    """Ends of every size, and ends that are a few doubles apart."""
    rng = np.random.default_rng(seed)
    a, b = doubles(rng, 1200).reshape(2, -1) / 4
    b[::3] = a[::3] + np.spacing(a[::3]) * rng.integers(6, size=200)
    return np.minimum(a, b), np.maximum(a, b)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    "terms",
    [
        [2.0**120, 2.0**60, -1.0, -(2.0**60), -(2.0**120)],  # the errors themselves cancel
        [2.0**120, 1.0, *[-(2.0**-54)] * 500, -(2.0**120), -1.0],  # adding them up errs at every step
    ],
)
def test_a_sum_pays_for_adding_up_its_own_errors(terms, sign):
    assert Interval(sign * np.array(terms)).sum().contains(sign * sum(map(Fraction, terms)))


def test_the_prepared_factor_lies_in_its_parts():
    lo, hi = finite_ends(1)
    planes, listed = np.empty((4, lo.size)), np.empty(lo.size, bool)
    least = kernels.split_factor(lo, hi, *planes, listed)
    mid, size, signed, radius = exact(planes[:, ~listed])
    assert ((mid - radius <= exact(lo[~listed])) & (exact(hi[~listed]) <= mid + radius)).all()
    assert (radius <= size).all() and (size == abs(mid)).all() and (signed == np.sign(mid) * radius).all()
    assert not planes[:, listed].any() and listed[(lo < 0) & (hi > 0)].all()
    assert abs(planes[planes != 0]).min() >= MIN  # BLAS may read a subnormal number as zero
    assert 0 < least <= size[size > 0].min()


def test_an_unbounded_entry_of_the_factor_becomes_nan():
    lo, hi, planes = np.array([1.0, -INF, -INF, INF]), np.array([INF, 1.0, INF, -INF]), np.empty((4, 4))
    kernels.split_factor(lo, hi, *planes, np.empty(4, bool))
    assert np.isnan(planes[:2]).all()


def test_the_other_operand_lies_in_its_parts():
    (lo, hi), planes = finite_ends(2), np.empty((4, 600))
    kernels.split_for_thick(lo, hi, 0.0, planes.ravel())
    mid, widened, inner, outer = exact(planes)
    radius = np.where(outer > abs(mid), outer, abs(inner))
    assert ((mid - radius <= exact(lo)) & (exact(hi) <= mid + radius) & (radius <= widened)).all()
    assert ((widened >= kernels.TINY) == ((lo != 0) | (hi != 0))).all()


def test_centres_and_radii_are_joined_outward():
    center, radius = np.random.default_rng(3).random((2, 200)) * [[1.0], [1e-9]]
    lo, hi, zero = center.copy(), radius.copy(), np.zeros(1)
    assert not kernels.join(lo, hi, 1.0, zero, zero)
    pairs = zip(exact(center), exact(radius), strict=True)
    assert ends(Interval(lo, hi)) == [outward((c - r, c + r)) for c, r in pairs]
    lo, hi = np.array([INF, 1.0, 1.0]), np.array([1.0, 1e290, np.nan])
    assert kernels.join(lo, hi, 1.0, zero, zero) and np.isnan(lo).all()


def flushed(values):
    return np.where(abs(values) < MIN, 0, values)


def worst_blas(side):
    """A product that flushes subnormals and makes all the error allowed: radii fall, centres go to `side`."""

    def multiply(self, factor, plane, out):
        factor = factor.toarray().T if isinstance(self, SparseFactor) else factor
        left, right = (factor, plane) if self._on_left else (plane, factor)
        terms = flushed(exact(flushed(left))[:, :, None] * exact(flushed(right)))
        count = np.count_nonzero(terms, axis=1).astype(object)
        toward = side if multiply.calls % 2 == 0 else -1  # centres and radii alternate
        worst = terms.sum(1) + toward * abs(terms).sum(1) * count * Fraction(1, 2**52)
        out[...] = toward * np.frompyfunc(oracle.down, 1, 1)(toward * worst)
        multiply.calls += 1
        return out

    multiply.calls = 0
    return multiply


# The ends of the entries of w and of x, before each is scaled by a number just above 1.
OPERANDS = {
    "points": ((1, 1), (1, 1)),
    "wide x": ((1, 1), (-1, 1)),
    "wide w": ((0, 1), (1, 1)),
    "both wide": ((0, 1), (0, 1)),
    "narrow w": ((1, 1 + 2.0**-50), (1, 1)),
    "both narrow": ((1, 1 + 2.0**-20), (1, 1 + 2.0**-20)),
    "each term underflows": ((2.0**-511, 2.0**-511), (2.0**-512, 2.0**-512)),
    "from zero, underflows": ((0, 2.0**-511), (0, 2.0**-512)),
    "about zero, underflows": ((2.0**-511, 2.0**-511), (-(2.0**-512), 2.0**-512)),
    "subnormal w": ((1e-310, 1e-310), (1e200, 1e200)),
    "subnormal radius of w": ((1e-300, 1.000000001e-300), (1e200, 1e200)),
    "subnormal x": ((1e200, 1e200), (0, 1e-310)),
}


@pytest.mark.parametrize("operands", OPERANDS.values(), ids=OPERANDS)
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(("terms", "count"), [(2, 10), (50, 2)])
def test_products_hold_under_the_worst_blas(operands, sparse, terms, count, monkeypatch):
    monkeypatch.setattr(matrix, "_DIRECT_TERMS", 0)
    scales = 1 + np.random.default_rng(4).random((2, count, terms)) / 8
    scales[0, 1, 1:] = scales[1, 1, -1] = 0  # a row of one entry, and a vector with a zero
    w, x = (Interval(lo * scale, hi * scale) for (lo, hi), scale in zip(operands, scales, strict=True))
    kept = np.nonzero(scales[0])
    prepared = Matrix.sparse(w[kept], *kept, w.shape) if sparse else Matrix(w)
    truth = [
        oracle.total(map(oracle.multiply, ends(row), ends(vector), strict=True)) for vector in x for row in w
    ]
    for side in (-1, 1):
        monkeypatch.setattr(SparseFactor if sparse else DenseFactor, "_multiply", worst_blas(side))
        for (lo, hi), (low, high) in zip(ends(prepared.apply(x)), truth, strict=True):
            assert lo <= low and high <= hi


def test_a_sum_too_long_for_the_bound_is_refused():
    with pytest.raises(LimitError):
        product_error(2**31 + 1)


def test_an_unbounded_weight_spoils_only_one_end_on_arb():
    w = Interval([[1.0, 0.0]], [[INF, 1.0]], precision=90)
    assert Matrix(w).apply(Interval([[2.0, 1.0], [0.0, 1.0]])).ravel().exact_bounds()[0].tolist() == [2, 0]
