import pickle
from fractions import Fraction

import numpy as np
import pytest
from mpmath import fp, mp

from intsens import Box, InputError, Interval, Network, Search, linear_variance, variance_bound
from intsens.arithmetic.arb.gaussian import tail_mass
from intsens.network import Hinge
from intsens.propagation import derived
from intsens.propagation.noise import expand
from intsens.search import Replay
from tests.networks import ACTIVATIONS, points_in, random_box, random_network

FIELDS = "variance", "bias", "mean_square"


def moments(change, mean):
    bias, mean_square = mean(change), mean(lambda e: change(e) ** 2)
    return mean_square - bias**2, bias, mean_square


def assert_holds(bound, truths, slack):
    for field, truth in zip(FIELDS, truths, strict=True):
        enclosure = getattr(bound, field)
        size = truths[2] + 1e-18  # the oracle subtracts doubles
        margin = slack * (np.sqrt(size) if field == "bias" else size)
        assert np.all(enclosure.lo - margin <= truth), field
        assert np.all(truth <= enclosure.hi + margin), field


@pytest.mark.parametrize(("dimension", "directions"), [(1, 1), (2, 50), (784, 1000)])
def test_tail_masses(dimension, directions):
    for k in (0.5, 3.0, 8.0, 36.0):
        ball = mp.gammainc(dimension / 2, k * k / 2, regularized=True)
        truth = min(ball, directions * mp.erfc(k / mp.sqrt(2)), 1)
        assert tail_mass(k, dimension, directions) == pytest.approx(float(truth), rel=1e-12, abs=0)


@pytest.mark.parametrize("name", ACTIVATIONS)
@pytest.mark.parametrize(("x", "sigma"), [(0, 1), (0.5, 0.01), (-1.317, 0.3), (0.02, 0.01), (-9, 4)])
def test_one_unit_against_quadrature(name, x, sigma):
    phi = ACTIVATIONS[name]
    kink = (getattr(phi, "kink", 0.0) - x) / sigma

    def mean(g):
        cuts = sorted([-14, -5, -2, 0, 2, 5, 14, min(max(kink, -14), 14)])
        return fp.quad(lambda t: g(t * sigma) * fp.exp(-t * t / 2), cuts) / fp.sqrt(2 * fp.pi)

    net = Network.dense([[[1.0]]], [[0.0]], [phi])
    truths = moments(lambda e: float(phi(np.float64(x + e)) - phi(np.float64(x))), mean)
    assert_holds(variance_bound(net, Box([x], [x]), sigma, max_boxes=1), truths, 1e-9)


@pytest.mark.parametrize("seed", range(24))
def test_random_networks_against_a_product_rule(seed):
    net = random_network(seed, ("sigmoid", "tanh") if seed % 2 else tuple(ACTIVATIONS))
    box = random_box(seed, net)
    sigma = np.array([1.0, 0.4]) * [1e-3, 0.05, 1.0][seed // 2 % 3]
    t = np.linspace(-7, 7, 141)
    nodes = np.stack(np.meshgrid(t, t), axis=-1).reshape(-1, 2)
    weights = np.exp(-np.square(nodes).sum(axis=1) / 2)
    bound = variance_bound(net, box, sigma, max_boxes=[1, 40][seed % 4 // 2])
    for x in points_in(box, 4):
        change = net(x + nodes * sigma) - net(x)
        truths = moments(lambda _: change, lambda g: weights @ g(None) / weights.sum())  # noqa: B023
        assert_holds(bound, truths, 1e-6 if seed % 2 else 2e-3)


def test_the_mean_square_adds_the_bias_to_poincare():
    net = Network.dense([np.eye(4), np.ones((1, 4))], [np.zeros(4), [0]], Hinge(left=-1.0))
    bound = variance_bound(net, Box([0] * 4, [0] * 4), 1, max_boxes=1)
    assert_holds(bound, (4 - 8 / np.pi, 4 * np.sqrt(2 / np.pi), 4 + 24 / np.pi), 1e-15)
    assert bound.variance.hi < 4.0001 and bound.bias.width < 1e-9 and bound.mean_square.lo > 10


@pytest.mark.parametrize("seed", range(3))
def test_small_errors_give_formula_8_and_half_the_laplacian(seed):
    net, x = random_network(seed, ("sigmoid", "tanh")), np.array([0.3, -0.2])
    steps = 1e-4 * np.eye(2)
    laplacian = (net(x + steps) + net(x - steps) - 2 * net(x)).sum(axis=0) / 1e-8
    for sigma in (1e-4, 1e-6):
        bound = variance_bound(net, Box(x, x).widened(sigma), sigma, max_boxes=16)
        formula = linear_variance(net, x, sigma).mid
        for each in (bound.variance, bound.mean_square):
            np.testing.assert_allclose([each.lo, each.hi], [formula] * 2, rtol=200 * sigma)
        ends = np.array([bound.bias.lo, bound.bias.hi]) / sigma**2
        np.testing.assert_allclose(ends, [laplacian / 2] * 2, atol=100 * sigma)


def test_on_a_wide_box_the_bias_is_of_second_order_and_the_variance_meets_its_peak():
    net, box = random_network(1, ("tanh",)), Box([-1, -1], [1, 1])
    coarse, fine = (variance_bound(net, box, sigma, max_boxes=600) for sigma in (1e-3, 1e-5))
    assert np.all(fine.bias.mag < 1.1e-4 * coarse.bias.mag)
    peak = (np.square(net.jacobian(points_in(box, 5000))).sum(axis=-1) * 1e-10).max(axis=0)
    assert np.all((peak <= fine.variance.hi) & (fine.mean_square.hi < 1.05 * peak))


@pytest.mark.parametrize(
    ("kind", "inputs", "depth"), [("relu", 784, 2), ("sigmoid", 784, 2), ("leaky", 3, 30)]
)
def test_many_inputs_and_huge_global_slopes(kind, inputs, depth):
    net = random_network(1, (kind,), inputs=inputs, width=30, depth=depth)
    x, sigma = np.full(inputs, 0.5), 1e-5 if inputs > 3 else 1e-7
    bound = variance_bound(net, Box(x, x), sigma, max_boxes=1)
    formula = np.square(net.jacobian(x) * sigma).sum(axis=1)
    np.testing.assert_allclose([bound.variance.lo, bound.mean_square.hi], [formula] * 2, rtol=0.01)


def test_zero_sigmas_and_unbounded_boxes():
    net, plane = (
        Network.dense([[[2.0, 7.0]], [[3.0]]], [[0], [0]], "sigmoid"),
        Box([-np.inf] * 2, [np.inf] * 2),
    )
    assert all(np.all(getattr(variance_bound(net, plane, 0), field) == 0) for field in FIELDS)
    bound = variance_bound(net, plane, [1e-3, 0], max_boxes=20)
    assert bound.mean_square.hi == pytest.approx(1.5e-3**2, rel=1e-3) and bound.bias.mag < 1e-6
    assert variance_bound(net, plane, 1e6, max_boxes=1).variance.hi == pytest.approx(9 / 4)


def test_a_linear_network_is_exact_and_sigma_is_enclosed():
    bound = variance_bound(Network.dense([[[3.0, 4.0]]], [[1]]), Box([0, 0], [1, 1]), "0.1")
    assert (
        bound.variance.contains(Fraction(1, 4)) and bound.mean_square.width < 1e-13 and bound.bias.mag < 1e-99
    )
    assert "mean square" in repr(pickle.loads(pickle.dumps(bound)))


def test_a_replay_on_arb_agrees():
    net, box, search = random_network(1, width=3), Box(["0.1", "0.1"], ["0.2", "0.7"]), Search(max_boxes=4)
    found = variance_bound(net, box, "0.001", search=search)
    checked = variance_bound(net, box, "0.001", precision=128, search=Replay(record=search.record))
    assert not search.record
    for field in FIELDS:
        np.testing.assert_allclose(getattr(checked, field).hi, getattr(found, field).hi, rtol=1e-6)


@pytest.mark.parametrize("sigma", [-1, [1, 2, 3], np.nan, "[1, inf]", "much"])
def test_bad_sigmas(sigma):
    with pytest.raises(InputError):
        variance_bound(random_network(0), Box([0, 0], [1, 1]), sigma)


def test_a_rare_step_in_any_of_many_directions():
    """The output is 1 outside a polygon between the circles of radius 3.01 and 3.03, and 0 inside."""
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    weights = [np.c_[np.cos(angles), np.sin(angles)], np.full((1, 40), 1e6)]
    net = Network.dense(weights, [np.full(40, -3.01), [0]], ["relu", Hinge(1.0, 0.0, 1.0)])
    bound = variance_bound(net, Box([0, 0], [0, 0]), 1, max_boxes=1)
    assert np.exp(-(3.03**2) / 2) < bound.mean_square.hi < 0.012 and np.exp(-(3.03**2) / 2) < bound.bias.hi


def test_a_kink_past_the_last_event_still_counts():
    bound = variance_bound(Network.dense([[[1e100]]], [[-36.5e100]], ["relu"]), Box([0], [0]), 1, max_boxes=1)
    bias = 1e100 * (mp.npdf(36.5) - 36.5 * mp.ncdf(-36.5))
    assert bias < bound.bias.hi[0] < 1e-40 and 1e200 * mp.ncdf(-37.5) < bound.mean_square.hi[0]


@pytest.mark.parametrize("outer", ["tanh", "relu"])
@pytest.mark.parametrize("sigma", [0.003, 0.1])
def test_the_remainders_hold_at_each_error(outer, sigma):
    """For φ(3·(tanh(x) − tanh(0.6)) + shift), whose second unit sees the first one's remainder."""
    x, shift, phi = 0.6, {"tanh": -0.658, "relu": -sigma}[outer], ACTIVATIONS[outer]
    net = Network.dense([[[1.0]], [[3.0]]], [[0], [shift - 3 * np.tanh(x)]], ["tanh", outer])
    found = expand(derived.outputs(net, 53), Interval([[x]]), Interval([sigma]), np.array([2.0])).remainder
    e, slope, z = np.linspace(-2, 2, 41) * sigma, np.cosh(x) ** -2, np.float64(shift)
    whole = net(x + e[:, None])[:, 0] - net([x]) - phi.slope(z) * 3 * slope * e
    own = phi.curvature(z) * (3 * slope * e) ** 2 / 2 + (outer == "relu") * np.maximum(z + 3 * slope * e, 0)
    leading = own - phi.slope(z) * 3 * np.tanh(x) * slope * e**2
    for enclosure, true in ((found.whole, whole), (found.beyond_leading, whole - leading)):
        assert (enclosure.ravel() + Interval(-1e-14, 1e-14)).contains(true).all()
        assert enclosure.width < 12 * np.abs(true).max()
