"""The planes and derivatives of each nonlinear step, against mpmath. On points only rounding saves them."""

import numpy as np
import pytest

from intsens import Interval
from intsens.network import Hinge
from intsens.propagation.elementwise import Increment, Product, Tangent, _product_planes
from tests.networks import ACTIVATIONS, activate, holds, mp

COUNT = 150
exact = np.vectorize(mp.mpf, otypes=[object])
each_activation = pytest.mark.parametrize("activation", ACTIVATIONS.values(), ids=ACTIVATIONS)


def operands(seed):
    """Intervals from points to wide ones, and a member of each, which is often an end."""
    rng = np.random.default_rng(seed)
    radius = np.resize([0, 0, 1e-9, 0.05, 0.5, 3], COUNT) * rng.random(COUNT) * (rng.random(COUNT) < 0.8)
    lo, hi = 1.5 * rng.normal(size=COUNT) + np.array([-radius, radius])
    return Interval(lo, hi), exact(np.clip(lo + (hi - lo) * rng.uniform(-0.7, 1.7, COUNT), lo, hi))


def values_and_slopes(activation, z):
    return np.array([activate(activation, t) for t in z]).T


def assert_step_holds(step, sources, members, value):
    below, above, floor, ceiling = step.planes(*sources)
    assert holds(step(*sources), value)
    assert holds(Interval(floor, np.inf), value - sum(map(np.multiply, members, below, strict=True)))
    assert holds(Interval(-np.inf, ceiling), value - sum(map(np.multiply, members, above, strict=True)))
    gap = ceiling - floor + sum(z * (a - b) for z, a, b in zip(members, above, below, strict=True))
    assert np.all(gap[::6] < 1e-10)  # these operands are points


def test_products():
    (zs, z), (vs, v) = operands(0), operands(1)
    assert_step_holds(Product(), (zs, vs), (z, v), z * v)
    assert all(map(holds, Product().partials(zs, vs), (v, z), strict=True))


@np.errstate(all="ignore")
def test_a_tilted_factor_is_rounded_outward():
    z, v, tilt = np.random.default_rng(0).normal(size=(3, COUNT))
    shift = -(tilt * z)  # what is left of the factor is its rounding error
    (p, below), (_, above), floor, ceiling = _product_planes(tilt, Interval(shift), Interval(z), Interval(v))
    rest = (exact(tilt) * z + shift) * v - exact(p) * z
    assert holds(Interval(floor, np.inf), rest - exact(below) * v)
    assert holds(Interval(-np.inf, ceiling), rest - exact(above) * v)


@each_activation
def test_tangents(activation):
    (zs, z), (vs, v) = operands(0), operands(1)
    slope, ahead = (values_and_slopes(activation, at)[1] for at in (z, z + mp.mpf(2) ** -150))
    assert_step_holds(Tangent(activation), (zs, vs), (z, v), slope * v)
    in_z, in_v = Tangent(activation).partials(zs, vs)
    assert holds(in_z + Interval(-1e-30, 1e-30), (ahead - slope) * 2**150 * v)
    assert holds(in_v, slope)


@each_activation
@pytest.mark.parametrize("scale", [2.0**-40, 2.0**-4, 1.0])
def test_increments(activation, scale):
    (zs, z), (ds, d) = operands(0), operands(1)
    sources, y = (zs, zs + ds * scale, ds * scale), z + d * scale
    (before, slope_before), (after, slope_after) = (values_and_slopes(activation, at) for at in (z, y))
    step = Increment(activation)
    assert_step_holds(step, sources, (z, y, d * scale), after - before)
    assert all(map(holds, step.partials(*sources), (slope_after - slope_before, 0, slope_after), strict=True))


@pytest.mark.parametrize("seed", range(8))
def test_increments_across_a_kink_round_their_offsets_outward(seed):
    # Each line's offset is a double, and the difference of the two is not.
    hinge = Hinge(*np.random.default_rng(seed).integers(1, 2**10, 3) * 2.0 ** np.array([20, -40, -10]))
    z, y = np.array([-1.0, 2.0]), np.array([2.0, -1.0])
    below, above, floor, ceiling = Increment(hinge).planes(Interval(z), Interval(y), Interval(y - z))
    members = exact([z, y, y - z])
    value = values_and_slopes(hinge, members[1])[0] - values_and_slopes(hinge, members[0])[0]
    assert holds(Interval(floor, np.inf), value - (members * below).sum(axis=0))
    assert holds(Interval(-np.inf, ceiling), value - (members * above).sum(axis=0))


def test_an_unbounded_increment_has_no_finite_offset():
    zero, line = Interval([0.0]), Interval.entire(1)
    assert Increment(Hinge()).planes(zero, line, line).ceiling == np.inf
    assert Increment(Hinge()).planes(line, zero, line).floor == -np.inf


def test_a_jump_in_the_slope_has_no_bounded_derivative():
    in_z, _ = Tangent(ACTIVATIONS["relu"]).partials(Interval([-1.0, 0.0], [1.0, 1.0]), Interval([1.0, 1.0]))
    assert np.all(in_z.hi == np.inf)
