from fractions import Fraction as F

import numpy as np
import pytest

from intsens import InputError, Interval, Network, derivative_bound, derivative_sums, derivative_witness
from intsens.network import Divide, Hinge, Linear, Node, Parameter, Sigmoid, Sum
from tests.analyses.paper import check, exact, jacobian, random_layers, random_network

both_precisions = pytest.mark.parametrize("precision", [53, 200])
STEEPEST = {"sigmoid": F(1, 4), "tanh": 1, "relu": 1}


def times(x, y):
    products = np.array([a * b for a in x for b in y])
    return products.min(axis=0), products.max(axis=0)


def exact_bound(lows, highs, steepest):
    """The chain rule in rational interval arithmetic."""
    rows = exact(lows[-1]), exact(highs[-1])
    for low, high in zip(lows[-2::-1], highs[-2::-1], strict=True):
        rows = [end[..., None] for end in times(rows, (0, steepest))]
        rows = [end.sum(axis=1) for end in times(rows, (exact(low), exact(high)))]
    return np.maximum(-rows[0], rows[1])


@both_precisions
@pytest.mark.parametrize("seed", range(3))
def test_formula_13(seed, precision):
    (w, outer), biases = random_layers(seed, [3, 7, 2])
    terms = exact(outer)[:, :, None] * exact(w)
    positive, negative = np.maximum(terms, 0).sum(axis=1), np.maximum(-terms, 0).sum(axis=1)
    net = Network.dense([w, outer], biases)
    check(derivative_sums(net, precision=precision).positive, positive, precision, slack=0)
    check(derivative_sums(net, precision=precision).negative, negative, precision, slack=0)
    check(derivative_bound(net, precision=precision), np.maximum(positive, negative) / 4, precision, slack=0)


@both_precisions
@pytest.mark.parametrize("activation", STEEPEST)
@pytest.mark.parametrize("radius", [0, 0.5])
def test_deep_networks_and_interval_weights(activation, radius, precision):
    weights, biases = random_layers(4, [3, 5, 4, 4, 2])
    lows, highs = [w - radius for w in weights], [w + radius for w in weights]
    net = Network.dense(
        list(map(Interval, lows, highs, strict=True)) if radius else weights, biases, activation
    )
    bound = derivative_bound(net, precision=precision)
    check(bound, exact_bound(lows, highs, STEEPEST[activation]), precision, slack=0)
    for x in np.random.default_rng(5).normal(size=(3, 3)):
        assert (abs(jacobian(highs, biases, activation, x)) <= bound.hi).all()


@both_precisions
def test_a_graph_with_a_division_and_a_residual_sum(precision):
    nodes = (
        Node(Divide(Parameter("scale", Interval([3.0], [7.0])), np.zeros(1, int)), (0,)),
        Node(Linear(Parameter("w", [[-8.0]])), (1,)),
        Node(Hinge(left=0.25), (2,)),
        Node(Sum(), (3, 0)),
    )
    sums = derivative_sums(Network(1, nodes), precision=precision)
    check(sums.positive, np.array([[4 * (1 - F(2, 7))]]), precision, slack=0)
    check(sums.negative, np.array([[4 * (F(8, 3) - 1)]]), precision, slack=0)


def test_overflow_gives_a_wide_bound():
    net = Network.dense([[[1e300]], [[1e300]]], [[0], [0]])
    assert derivative_bound(net).contains(F(1e300) ** 2 / 4).all()


@pytest.mark.parametrize(("precision", "epsilon"), [(53, "1e-9"), (200, "1e-9"), (200, "1e-50")])
@pytest.mark.parametrize("activation", STEEPEST)
@pytest.mark.parametrize("sizes", [[4, 4, 2], [5, 3, 2], [2, 1, 2]])
def test_the_witness_attains_the_bound(sizes, activation, precision, epsilon):
    weights, biases = random_layers(6, sizes)
    net, bound = (
        Network.dense(weights, biases, activation),
        exact_bound(weights, weights, STEEPEST[activation]),
    )
    for entry in [(0, 1), (1, 0)]:
        x = derivative_witness(net, *entry, epsilon, precision=precision)
        assert abs(jacobian(weights, biases, activation, x)[entry]) >= bound[entry] - F(epsilon)
        assert x.dtype == float or epsilon == "1e-50"


def test_the_witness_with_inputs_in_very_different_units():
    (w, outer), biases = random_layers(7, [3, 3, 1])
    net = Network.dense([w * [1e-12, 1, 1e12], outer], biases)
    assert (
        abs(net.jacobian(derivative_witness(net, 0, 1, 1e-6))[0, 1]) > derivative_bound(net).hi[0, 1] - 1e-6
    )


@pytest.mark.parametrize(
    ("net", "arguments", "message"),
    [
        (random_network(0, [2, 3, 1]), (0, 0, 0.1), "K > n"),
        (Network.dense([[[1, 2], [2, 4]], [[1, -1]]], [[0, 1], [0]]), (0, 0, 0.1), "dependent"),
        (Network.dense([[[1, 2], [0, 0]], [[1, -1]]], [[0, 1], [0]]), (0, 0, 0.1), "dependent"),
        (random_network(0, [3, 2, 2, 1]), (0, 0, 0.1), "one hidden layer"),
        (Network(1, (Node(Sigmoid(), (0,)), Node(Sum(), (0, 1)))), (0, 0, 0.1), "branches"),
        (random_network(0, [2, 2, 1]), (0, 0, "1e-30"), "raise epsilon or the precision"),
        (random_network(0, [2, 2, 1]), (0, 0, 0), "above zero"),
        (random_network(0, [2, 2, 1]), (0, 2, 0.1), "input must be"),
    ],
)
def test_no_witness(net, arguments, message):
    with pytest.raises(InputError, match=message):
        derivative_witness(net, *arguments)
