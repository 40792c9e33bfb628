from fractions import Fraction as F

import numpy as np
import pytest

from intsens import Box, InputError, Network, Tolerance, linear_change, linear_error, linear_variance
from tests.analyses.paper import check, exact, jacobian, random_layers, random_network


@pytest.mark.parametrize("precision", [53, 200])
@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu"])
@pytest.mark.parametrize("sizes", [[3, 6, 1], [3, 4, 4, 2]])
def test_formulas_6_to_8(sizes, activation, precision):
    layers = random_layers(1, sizes)
    net = Network.dense(*layers, activation)
    x = np.random.default_rng(2).integers(-30, 30, (2, 2, 3)).astype(object) * F(1, 10)
    slopes = np.array([[jacobian(*layers, activation, point) for point in row] for row in x])
    given = ["0.1", "0.3", "0.07"]
    sizes, signed = exact(given), exact(given) * [1, -1, 1]
    check(linear_change(net, x, signed, precision=precision), slopes @ signed, precision)
    check(linear_error(net, x, given, precision=precision), abs(slopes) @ sizes, precision)
    check(linear_variance(net, x, given, precision=precision), slopes**2 @ sizes**2, precision)
    check(
        linear_variance(net, x[0, 0], "0.1", precision=precision),
        (slopes[0, 0] ** 2).sum(-1) / 100,
        precision,
    )


@pytest.mark.parametrize("x", ["-7.1", "0", "0.3"])
def test_datasheet_tolerances(x):
    net = Network.dense([[[-3.0]]], [[0.0]])
    largest = max(map(abs, Tolerance(F(1, 5), F(1, 50)).errors(x)))
    check(linear_error(net, [x], "2% + 1%FS", box=Box([-10], [10])), np.array([3 * largest]), 53, slack=0)


def test_formula_7_is_not_a_bound():
    net = Network.dense([[[1.0]]], [[0.0]], ["sigmoid"])
    assert linear_error(net, [-5], 1).hi < 0.00665 < 0.01129 < net([-4]) - net([-5])


def test_a_box_and_a_kink():
    net = Network.dense([[[2.0]]], [[0.0]], ["relu"])
    assert linear_error(net, [0], 1).contains([0, 2]).all()
    assert linear_error(net, Box([1], [3]), "50%FS").contains(2).all()


@pytest.mark.parametrize("function", [linear_change, linear_error, linear_variance])
@pytest.mark.parametrize(
    ("x", "given"), [([0, 0, 0], 1), ([0, np.nan], 1), ([0, 0], [1, 2, 3]), ([0, 0], [1])]
)
def test_bad_arguments(function, x, given):
    with pytest.raises(InputError):
        function(random_network(0, [2, 2, 1]), x, given)


def test_a_negative_sigma():
    with pytest.raises(InputError, match="negative"):
        linear_variance(random_network(0, [2, 2, 1]), [0, 0], [1, -1])


def test_a_deep_network_stays_narrow_at_a_point():
    rng = np.random.default_rng(0)
    layers = list(rng.normal(size=(30, 16, 16)) * 0.4), list(rng.normal(size=(30, 16)) * 0.1)
    net, x = Network.dense(*layers, "tanh"), ["0.1"] * 16
    found, truth = linear_variance(net, x, 1), linear_variance(net, x, 1, precision=400)
    assert truth.subset(found).all() and (found.width < 1e-7 * found.lo).all()


@pytest.mark.filterwarnings("error")
def test_numbers_past_the_doubles_at_a_high_precision():
    net = Network.dense([[[1e308]], [[1e308]]], [[0], [0]], "relu")
    for x in (1, "1e400"):
        assert linear_change(net, [x], 1, precision=2200).contains(F(1e308) ** 2).all()
