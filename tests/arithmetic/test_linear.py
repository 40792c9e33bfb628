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


def assert_covers(rows, slopes, constant, **boxes):
    """Throughout the boxes, the bound is just above constant + Σ slopes[key]·key."""
    excess = exact(rows.constant) - constant
    for key, (lo, hi) in boxes.items():
        lost = slopes[key] - exact(rows.terms[key])
        excess -= np.maximum(lost * exact(lo), lost * exact(hi)).sum(axis=1)
    assert 0 <= excess.min() <= excess.max() < 1e-6


@each_precision
@pytest.mark.parametrize(
    ("scale", "reach", "shift"), [(1, 1, 0), (1, 1, 1), (1e-165, 1e160, 0), (1e-165, 0, 1e-165)]
)
def test_rows_take_the_plane_on_their_side_for_each_source(precision, scale, reach, shift):
    a, below, above = (noise(seed, 2, COUNT, SIZE) * scale for seed in range(3))
    (floor, ceiling), a = np.sort(noise(3, 2, COUNT, SIZE), axis=0) * shift, a[0]
    boxes = {key: np.sort(noise(seed, 2, COUNT, SIZE), axis=0) * reach for seed, key in enumerate("zv", 4)}
    rows, zs = rows_of(y=a), [Interval(*ends, precision=precision) for ends in boxes.values()]
    rows.through_planes("y", Planes(tuple(below), tuple(above), floor, ceiling), list(boxes), zs)
    slopes = dict(zip(boxes, exact(a) * exact(np.where(a > 0, above, below)), strict=True))
    assert_covers(rows, slopes, (exact(a) * exact(np.where(a > 0, ceiling, floor))).sum(axis=1), **boxes)


@each_precision
def test_rows_of_outputs_pay_for_uncertain_weights(precision):
    w, (lo, hi) = noise(0, SIZE, SIZE), np.sort(noise(1, 2, COUNT, SIZE), axis=0)
    step = AffineMap(Matrix(Interval(w - 1e-11, w + 1e-11, precision=precision)))
    elements, signs = OWNER % SIZE, np.resize([1.0, -1.0], COUNT)
    charge = step.charge(Interval(lo, hi, precision=precision))
    rows = Rows.of_outputs(OWNER, elements, signs, step, "z", charge)
    assert_covers(rows, {"z": exact((w + 1e-11)[elements] * signs[:, None])}, 0, z=(lo, hi))


@each_precision
def test_the_constant_is_rounded_up_and_an_infinite_one_stays(precision):
    rows = rows_of(z=np.full((COUNT, 1), 1e-20))
    rows.constant = np.resize([1.0, np.inf], COUNT)
    maxima = rows.maximum("z", Interval(np.ones((COUNT, 1)), precision=precision))
    assert maxima[:2].tolist() == [np.nextafter(1, 2), np.inf]


def test_a_long_sum_pays_for_every_addition():
    a = np.r_[np.ones(4), np.full(400, 2.0**-54)]
    rows = rows_of(z=np.tile(a, (COUNT, 1)))
    assert rows.maximum("z", Interval(np.ones((COUNT, len(a)))))[0] >= exact(a).sum()


@pytest.mark.parametrize(
    ("a", "w", "z"), [(1e-200, 1e-200, 1e300), (1e-300, 1e-30, 1e300), (1e-30, 1e-300, 1e80)]
)
def test_what_underflows_in_a_map_is_paid_at_that_step(a, w, z):
    step, at = AffineMap(Matrix(Interval([[w]]))), Interval(np.full((COUNT, 1), z))
    rows = rows_of(y=np.full((COUNT, 1), a))
    rows.through_map("y", step, "z", at, step.charge(at))
    assert rows.constant[0] >= (exact(a) * exact(w) - exact(rows.terms["z"][0, 0])) * exact(z)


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


@each_precision
@pytest.mark.parametrize("scale", [1.0, 1e-165])
@pytest.mark.parametrize("share", [1.0, 0.0], ids=["both", "spread alone"])
def test_a_negative_factor_swaps_the_two_functions(precision, scale, share):
    centre, spread = noise(0, 8, 3, SIZE) * scale * share, noise(1, 8, 3, SIZE) * scale
    w, (below, above), zeros = noise(2, SIZE, SIZE) * scale, noise(3, 2, 8, SIZE) * scale, np.zeros((8, SIZE))
    start = Envelope(np.stack([centre, spread]), Interval(zeros, precision=precision))
    mapped = start.through_map(AffineMap(Matrix(Interval(w, precision=precision))))
    bent = Envelope.through_planes(Planes((below,), (above,), zeros, zeros), [start])
    centre, spread, w, below, above = map(exact, (centre, spread, w, below[:, None], above[:, None]))
    for envelope, lower, upper in [
        (mapped, centre @ w.T - spread @ abs(w).T, centre @ w.T + spread @ abs(w).T),
        (bent, centre * below - spread * abs(below), centre * above + spread * abs(above)),
    ]:
        (middle, half), (lo, hi) = exact(envelope.slopes), envelope.rest.exact_bounds()
        assert np.all(abs(middle + half - upper).sum(axis=1) <= hi)
        assert np.all(abs(middle - half - lower).sum(axis=1) <= -lo)
        assert envelope.rest.width.max() < 1e-7


@each_precision
def test_an_envelope_of_boxes_reaches_their_ends(precision):
    lo, hi = np.sort(noise(0, 2, COUNT, SIZE), axis=0)
    envelope = Envelope.of_boxes(Interval(lo, hi, precision=precision), np.arange(SIZE))
    (low, high), radius = envelope.rest.exact_bounds(), exact(envelope.slopes[0].sum(axis=1))
    assert np.all((low - radius <= exact(lo)) & (exact(hi) <= high + radius))


def test_an_envelope_claims_nothing_after_an_overflow_or_an_infinite_offset():
    zero, one = np.zeros((1, 1)), np.ones((1, 1))
    assert Envelope(np.full((2, 1, 1, 1), np.inf), Interval(zero)).range == Interval.entire()
    start = Envelope(np.zeros((2, 1, 1, 1)), Interval(1e300 * one))
    planes = Planes((one,), (-one,), -np.inf * one, np.inf * one)
    assert Envelope.through_planes(planes, [start]).rest == Interval.entire()


def test_slopes_that_underflow_in_many_variables_are_paid_for():
    slopes, factor, zero = np.full((1, 32, 1), 2.0**-538), np.full((1, 1), 2.0**-538), np.zeros((1, 1))
    start = Envelope(np.stack([slopes, 0 * slopes]), Interval(zero))
    planes = Planes((factor,), (factor,), zero, zero)
    assert_envelope_holds(Envelope.through_planes(planes, [start]), exact(slopes) * exact(factor))


@each_precision
def test_the_reach_holds_each_function_on_its_own_side(precision):
    slopes = noise(0, 2, COUNT, 1, SIZE)
    reach = Envelope(slopes, Interval(np.zeros((COUNT, SIZE)), precision=precision)).reach
    centre, spread = exact(slopes[:, :, 0])
    assert reach.contains(-abs(centre - spread)).all() and reach.contains(abs(centre + spread)).all()


@each_precision
def test_a_term_too_small_for_the_working_precision_is_paid_for(precision):
    one, tiny = np.ones((COUNT, 1)), np.full((COUNT, 1), 2.0**-400)
    rows, z = rows_of(z=tiny), Interval(one, precision=precision)
    rows.constant = np.ones(COUNT)
    assert np.all(rows.maximum("z", z) > 1)
    rows = rows_of(y=tiny, z=one)
    rows.through_sum("y", ["z"], [z])
    assert_tight_upper_bound(rows, one, 1 + Fraction(2) ** -400)
