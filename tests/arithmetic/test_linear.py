"""Each step of a linear bound against exact rationals, on data where only the rounding terms save it."""

from fractions import Fraction

import numpy as np
import pytest

from intsens import Interval
from intsens.arithmetic import Matrix
from intsens.arithmetic.linear import AffineMap, Envelope, Planes, Rows

exact = np.vectorize(Fraction, otypes=[object])
each_precision = pytest.mark.parametrize("precision", [53, 128])
COUNT, SIZE = 60, 7
OWNER = np.arange(COUNT)


def noise(seed, *shape):
    rng = np.random.default_rng(seed)
    return rng.normal(size=shape) * 10.0 ** rng.integers(-2, 3, shape)


def rows_of(**terms):
    rows = Rows(OWNER, np.zeros(COUNT))
    rows.terms.update(terms)
    return rows


def assert_tight_upper_bound(rows, z, true):
    """The linear bound, evaluated exactly at the point z, is just above the true value."""
    excess = exact(rows.constant) + (exact(rows.terms["z"]) * exact(z)).sum(axis=1) - true
    assert excess.min() >= 0
    assert excess.max() < 1e-6


@each_precision
@pytest.mark.parametrize("sparse", [False, True])
def test_rows_through_a_map(precision, sparse):
    a, w, z = noise(0, COUNT, SIZE), noise(1, SIZE, SIZE), noise(2, COUNT, SIZE)
    values, at = Interval(w, precision=precision), Interval(z, precision=precision)
    step = AffineMap(
        Matrix.sparse(values.ravel(), *np.indices(w.shape).reshape(2, -1), w.shape)
        if sparse
        else Matrix(values)
    )
    rows = rows_of(y=a)
    rows.through_map("y", step, "z", at, step.charge(at))
    assert_tight_upper_bound(rows, z, (exact(a) @ exact(w) * exact(z)).sum(axis=1))


@each_precision
@pytest.mark.parametrize("offset", [0.0, 1.0])
def test_rows_through_planes(precision, offset):
    a, slopes, z = noise(0, COUNT, SIZE), noise(1, COUNT, SIZE) * (1 - offset), noise(2, COUNT, SIZE)
    shift = noise(3, COUNT, SIZE) * offset
    rows = rows_of(y=a)
    rows.through_planes(
        "y", Planes((slopes,), (slopes,), shift, shift), ["z"], [Interval(z, precision=precision)]
    )
    assert_tight_upper_bound(rows, z, (exact(a) * (exact(slopes) * exact(z) + exact(shift))).sum(axis=1))


@each_precision
def test_rows_that_meet_at_a_source(precision):
    a, b, z = (noise(seed, COUNT, SIZE) for seed in range(3))
    rows = rows_of(y=a, z=b)
    rows.through_sum("y", ["z"], [Interval(z, precision=precision)])
    assert_tight_upper_bound(rows, z, ((exact(a) + exact(b)) * exact(z)).sum(axis=1))


@each_precision
@pytest.mark.parametrize("scale", [1.0, 1e-165])
def test_the_maximum_over_a_box(precision, scale):
    a, z = noise(0, COUNT, SIZE) * scale, np.sort(noise(1, 2, COUNT, SIZE), axis=0) * scale
    excess = exact(rows_of(z=a).maximum("z", Interval(*z, precision=precision)))
    excess -= (exact(a) * exact(np.where(a > 0, z[1], z[0]))).sum(axis=1)
    assert 0 <= excess.min() <= excess.max() < 1e-8


def test_a_coefficient_that_underflows_still_meets_a_huge_value():
    step, z = AffineMap(Matrix(Interval([[1e-200]]))), Interval(np.full((COUNT, 1), 1e300))
    rows = rows_of(y=np.full((COUNT, 1), 1e-200))
    rows.through_map("y", step, "z", z, step.charge(z))
    assert rows.maximum("z", z).min() >= 1e-100


def test_overflow_claims_nothing():
    rows = rows_of(z=np.tile([-1e200, 1e200], (COUNT, 1)))
    assert np.all(rows.maximum("z", Interval(np.tile([1e200, 1e100], (COUNT, 1)))) > -1e308)
    assert np.all(rows.maximum("z", Interval(np.full((COUNT, 2), 1e200))) > 0)


def assert_envelope_holds(envelope, slopes):
    """The true function slopes·ξ stays between the envelope's two, for the worst ξ."""
    centre, spread = exact(envelope.slopes)
    lo, hi = envelope.rest.exact_bounds()
    assert np.all(abs(centre + spread - slopes).sum(axis=1) <= hi)
    assert np.all(abs(centre - spread - slopes).sum(axis=1) <= -lo)
    assert np.all(abs(slopes).sum(axis=1) <= envelope.range.exact_bounds()[1])
    assert envelope.rest.width.max() < 1e-7


@each_precision
def test_envelopes_pay_for_their_rounding(precision):
    slopes, w, factor = noise(0, 8, 3, SIZE), noise(1, SIZE, SIZE), noise(2, 8, SIZE)
    zeros = np.zeros((8, SIZE))
    start = Envelope(np.stack([slopes, 0 * slopes]), Interval(zeros, precision=precision))
    assert_envelope_holds(start, exact(slopes))
    step = AffineMap(Matrix(Interval(w, precision=precision)))
    assert_envelope_holds(start.through_map(step), exact(slopes) @ exact(w).T)
    planes = Planes((factor, factor + 1), (factor, factor + 1), zeros, zeros)
    total = exact(slopes) * (exact(factor) + exact(factor + 1))[:, None]
    assert_envelope_holds(Envelope.through_planes(planes, [start, start]), total)
