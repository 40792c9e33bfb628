from fractions import Fraction

import numpy as np
import pytest

import intsens
from intsens import Box, Interval, Network, Tolerance
from tests.networks import points_in, random_box, random_network, truth

SIGMOID = Network.dense([[[1.0]]], [[0.0]], ["sigmoid"])
TOLERANCES = [Tolerance("0.01"), Tolerance("0.4"), Tolerance("0.02", "0.05")]


def change(net, x, reading):
    return abs(truth(net, reading)[0] - truth(net, x)[0])


@pytest.mark.parametrize("seed", range(12))
def test_the_worst_error_is_above_every_case_and_attained_by_its_witness(seed):
    net = random_network(seed, ["sigmoid", "tanh"]) if seed % 2 else random_network(seed)
    box, allowed = random_box(seed, net), TOLERANCES[seed % 3]
    result = intsens.error_bound(net, box, allowed, max_boxes=1500)
    for k, x in enumerate(points_in(box, 12)):
        errors = [allowed.errors(value)[k >> i & 1] for i, value in enumerate(x)]
        assert np.all(
            change(net, x, [Fraction(v) + e for v, e in zip(x, errors, strict=True)]) <= result.value.hi
        )
        assert np.all(change(net, x, [Fraction(x[0]) + errors[0], x[1]]) <= result.shares.value.hi[:, 0])
    for found in (result, result.shares):
        for index in np.ndindex(found.value.shape):
            x, reading = found.witness[index]
            assert box.contains(x)
            assert all(allowed.allows(a, Fraction(b) - Fraction(a)) for a, b in zip(x, reading, strict=True))
            assert change(net, x, reading)[index[0]] >= found.value.lo[index]
    assert np.all(result.shares.witness[:, 0, 0, 1] == result.shares.witness[:, 0, 1, 1])
    assert np.all(result.value.hi <= (1.002 if seed % 2 else 1.2) * result.value.lo + 1e-11)


@pytest.mark.parametrize("precision", [53, 128])
def test_the_true_change_exceeds_the_linear_estimate(precision):
    result = intsens.error_bound(SIGMOID, Box([-5], [-5]), 1, precision=precision)
    assert result.value.contains("0.0112933590378067025")
    assert result.value.width < 2e-5


def test_a_share_of_the_reading_is_not_a_share_of_the_true_value():
    double = Network.dense([[[2.0]]], [[0.0]])
    result = intsens.error_bound(double, Box(["-0.9"], ["0.3"]), "10%")
    assert result.value.contains("0.2")  # the reading −1 is off by 10% of itself
    assert result.converged


def test_many_sensors_get_their_shares_from_derivatives():
    weights = np.random.default_rng(0).normal(size=(2, 40))
    result = intsens.error_bound(Network.dense([weights], [[0, 0]]), Box([0] * 40, [1] * 40), 0.125)
    assert result.shares.value.contains(abs(weights) / 8).all()
    assert result.shares.converged
    assert result.value.hi == pytest.approx(abs(weights).sum(axis=1) / 8)


def test_a_limit_inside_the_usual_gap_is_still_decided():
    net, box = random_network(1, ["tanh"], outputs=1), Box([-1, -1], [1, 1])
    limit = intsens.error_bound(net, box, 0.1, rtol=1e-6, shares=False).value.hi[0] * 1.001
    assert intsens.error_bound(net, box, 0.1, rtol=0.1, shares=False).value.hi > limit
    assert intsens.error_bound(net, box, 0.1, rtol=0.1, shares=False, limit=limit).value.hi <= limit


def test_the_largest_multiple_of_the_tolerances():
    # At worst the sigmoid moves by tanh(e/4), so a limit of 1/2 allows e = 4·atanh(1/2) = 2.1972245773….
    margin = intsens.tolerance_margin(SIGMOID, Box([-3], [3]), "0.1", "0.5")
    assert margin.contains("21.972245773362")
    assert margin.width < 0.05
    assert intsens.tolerance_margin(SIGMOID, Box([-3], [3]), "0.1", 2).hi == np.inf


@pytest.mark.parametrize("seed", range(8))
def test_differences_are_above_every_case_and_attained(seed):
    net = random_network(seed)
    other = [
        net.with_parameters({p.name: p.values.astype(np.float16) for p in net.parameters}),
        random_network(seed, width=3),
        random_network(seed + 50, depth=1),
    ][seed % 3]
    box = random_box(seed, net)
    result = intsens.difference_bound(net, other, box, max_boxes=3000)
    for x in points_in(box, 10):
        assert np.all(abs(truth(net, x)[0] - truth(other, x)[0]) <= result.value.hi)
    for output, x in enumerate(result.witness):
        assert abs(truth(net, x)[0] - truth(other, x)[0])[output] >= result.value.lo[output]
    assert np.all(result.value.hi <= 1.05 * result.value.lo + 1e-11)


def test_equal_networks_differ_by_nothing_with_no_search():
    result = intsens.difference_bound(
        random_network(3, depth=4), random_network(3, depth=4), Box([-9, -9], [9, 9])
    )
    assert (result.value == Interval(0)).all()
    assert result.boxes == 1


def test_a_removed_unit_costs_only_its_own_contribution():
    rng = np.random.default_rng(0)
    first, second, last = rng.normal(size=(9, 2)), rng.normal(size=(9, 9)), rng.normal(size=(1, 9))
    second[:, 4] = 1e-9
    kept = np.arange(9) != 4
    net = Network.dense([first, second, last], [np.zeros(9), np.zeros(9), [0]], "tanh")
    pruned = Network.dense([first[kept], second[:, kept], last], [np.zeros(8), np.zeros(9), [0]], "tanh")
    assert intsens.difference_bound(net, pruned, Box([-1, -1], [1, 1]), max_boxes=1).value.hi < 1e-7


def test_the_worst_case_is_sought_where_the_network_is_steepest():
    # A step a millionth wide, far from any random sample, beside a gentle slope.
    net = Network.dense([[[1e6], [1.0]], [[1.0, 0.01]]], [[-318309.0, 0.0], [0.0]], "sigmoid")
    result = intsens.error_bound(net, Box([0], [1]), "1e-7", shares=False, max_boxes=300)
    assert result.value.lo == pytest.approx(np.tanh(0.025), rel=0.01)
