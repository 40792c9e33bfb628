import numpy as np
import pytest

from intsens import Interval
from intsens.network import Hinge, Sigmoid, Tanh
from intsens.network.activations import _tangent_through
from tests.networks import ACTIVATIONS, activate, holds, mp

LANDMARKS = [0.0, 0.5, 1.3169578969248168, -1.3169578969248168, 0.658, 2.2924, -1.146, 5.0, -45.0, 800.0]
each_activation = pytest.mark.parametrize("activation", ACTIVATIONS.values(), ids=ACTIVATIONS)
each_precision = pytest.mark.parametrize("precision", [53, 200])


def intervals(precision, count=120):
    rng = np.random.default_rng(3)
    scales = [0, 1e-12, 1e-5, 0.03, 0.7, 4, 60, 3e6 if precision == 53 else 900]
    reach = rng.choice(scales, (2, count)) * rng.random((2, count))
    centres = rng.choice(LANDMARKS, count)
    return Interval(centres - reach[0], centres + reach[1], precision=precision)


def members(lo, hi):
    return [mp.mpf(z) for z in [*np.linspace(lo, hi, 9).clip(lo, hi), *np.clip(LANDMARKS, lo, hi)]]


@each_activation
@each_precision
def test_every_relaxation_holds_the_function(activation, precision):
    z = intervals(precision)
    values, slopes = activation(z), activation.slope(z)
    below, above, floor, ceiling = activation.lines(z)
    tilt, band = activation.slope_band(z)
    tilt = np.broadcast_to(tilt, z.shape)
    for k in range(len(z)):
        at = np.array(members(z.lo[k], z.hi[k]))
        value, slope = np.array([activate(activation, t) for t in at]).T
        assert holds(values[k], value)
        assert holds(slopes[k], slope)
        assert holds(band[k], slope - at * tilt[k])
        assert holds(Interval(floor[k], np.inf), value - at * below[k])
        assert holds(Interval(-np.inf, ceiling[k]), value - at * above[k])


@pytest.mark.parametrize("activation", [Sigmoid(), Tanh()], ids=["sigmoid", "tanh"])
@each_precision
def test_smooth_derivatives_are_the_true_ranges(activation, precision):
    z = intervals(precision, 40)
    slopes, curvatures = activation.slope(z), activation.curvature(z)
    turns = np.array([0, 1, -1]) * mp.log(2 + mp.sqrt(3)) / activation.rate
    for k in range(len(z)):
        at = [min(max(t, mp.mpf(z.lo[k])), mp.mpf(z.hi[k])) for t in [*turns, -mp.inf, mp.inf]]
        first = [activate(activation, t)[1] for t in at]
        second = [
            -d * activation.rate * mp.tanh(t * activation.rate / 2) for d, t in zip(first, at, strict=True)
        ]
        for enclosure, true in ((slopes[k], first), (curvatures[k], second)):
            assert holds(enclosure, true)
            assert enclosure.width <= max(true) - min(true) + 1e-12


@pytest.mark.parametrize("activation", [Sigmoid(), Tanh()], ids=["sigmoid", "tanh"])
def test_smooth_relaxations_close_in_with_the_square_of_the_width(activation):
    centres = np.linspace(-4, 4, 81)
    for radius in (0.1, 0.001):
        z = Interval.around(centres, radius)
        below, above, floor, ceiling = activation.lines(z)
        assert np.max((above - below) * centres + ceiling - floor) < 0.4 * radius**2
        assert np.max(activation.slope_band(z)[1].width) < 1.1 * radius**2


@each_activation
@each_precision
def test_unbounded_intervals_give_sound_lines(activation, precision):
    huge = np.finfo(float).max
    z = Interval(
        [-np.inf, -np.inf, 1.0, huge, -np.inf], [np.inf, 2.0, np.inf, np.inf, -huge], precision=precision
    )
    below, above, floor, ceiling = activation.lines(z)
    for k in range(len(z)):
        at = np.array([t for t in map(mp.mpf, ("-1e400", "-3", "1.5", "1e400")) if z.lo[k] <= t <= z.hi[k]])
        near = at if isinstance(activation, Hinge) else [max(min(t, 999), -999) for t in at]
        value = np.array([activate(activation, t)[0] for t in near])
        assert holds(Interval(floor[k], np.inf), value - at * below[k])
        assert holds(Interval(-np.inf, ceiling[k]), value - at * above[k])


@pytest.mark.parametrize(
    "activation", [Hinge(0.3, 1.7, 0.7), Hinge(0.9, -0.3, 0.1)], ids=["convex", "concave"]
)
@each_precision
def test_hinges_whose_offsets_are_no_doubles(activation, precision):
    test_every_relaxation_holds_the_function(activation, precision)


@each_precision
def test_a_kink_has_no_bounded_curvature(precision):
    curvature = Hinge().curvature(Interval([-1, 0, 1], [1, 1, 2], precision=precision))
    assert curvature.hi.tolist() == [np.inf, np.inf, 0]


def test_a_chord_that_ends_just_past_its_tangent_point_is_raised():
    low = np.linspace(-20, -0.5, 40)
    high = _tangent_through(-low)
    _, above, _, ceiling = Sigmoid().lines(Interval(low, high))
    peak = np.minimum(2 * np.arccosh(0.5 / np.sqrt(above)), high)  # where the sigmoid has the chord's slope
    assert np.any(peak < high)
    gaps = [activate(Sigmoid(), mp.mpf(z))[0] - mp.mpf(z) * a for z, a in zip(peak, above, strict=True)]
    assert holds(Interval(-np.inf, ceiling), gaps)


def test_relu_lines_are_the_triangle():
    lines = Hinge().lines(Interval([-1.0, -3.0, 1.0, -2.0], [3.0, 1.0, 2.0, -1.0]))
    assert np.array_equal(lines, [[1, 0, 1, 0], [0.75, 0.25, 1, 0], [0, 0, 0, 0], [0.75, 0.75, 0, 0]])


@each_precision
def test_hard_cases(precision):
    def over(lo, hi):
        return Interval(lo, hi, precision=precision)

    sigmoid = Sigmoid()
    assert sigmoid(over(40, 50)).lo < 1
    assert 0 < sigmoid.slope(over(40, 50)).hi < 4.3e-18
    beside = sigmoid.slope(over("-1.38", "-1.315"))
    assert (beside.lo, beside.hi) == pytest.approx((0.160604, 0.166855), abs=1e-6)
    assert sigmoid.slope(over(-1000, 1000)).hi == 0.25
    assert sigmoid.slope(over(-1000, 1000)).lo == 0
    assert Hinge().slope(over(-1, 1)) == Interval(0, 1)
    assert Hinge(left=-1.0)(over(-1, 2)) == Interval(0, 2)
    assert Hinge().slope(over(0, 0)) == Interval(0, 1)
