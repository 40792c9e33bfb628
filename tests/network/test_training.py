import numpy as np
import pytest

from intsens import InputError, Network, fit, recovered_derivative, train, training_gradients
from intsens.network import Linear, Node, Parameter, Pattern, Sum, Tanh
from tests.analyses.paper import (
    check,
    difference_quotients,
    forward,
    jacobian,
    random_layers,
    random_network,
    reals,
)

X, TARGET = [["0.1", "-0.7"], ["1.3", "0.2"]], [["0.3", "1"], ["-2", "0.9"]]


@pytest.mark.parametrize("precision", [53, 200])
@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu"])
def test_gradients_of_the_squared_error(activation, precision):
    net = random_network(1, [2, 3, 3, 2], activation)
    gradients = training_gradients(net, X, TARGET, precision=precision)
    tensors = {parameter.name: reals(parameter.values) for parameter in net.parameters}
    for name, values in tensors.items():

        def loss(changed, name=name):
            layers = list((tensors | {name: changed}).values())
            outputs = np.array([forward(layers[::2], layers[1::2], activation, x) for x in reals(X)])
            return np.array([((outputs - reals(TARGET)) ** 2).sum()])

        check(gradients.values[name], difference_quotients(loss, values)[0], precision)


def test_gradients_with_shared_transposed_and_patterned_weights():
    w, bias, gain = Parameter("w", [[0.5, -1], [2, 0.3]]), Parameter("b", [0.2]), Parameter("g", [0.7])
    nodes = (
        Node(Linear(w, bias, bias_elements=np.zeros(2, int)), (0,)),
        Node(Tanh(), (1,)),
        Node(Linear(w, transposed=True), (2,)),
        Node(Linear(gain, pattern=Pattern.diagonal(2, np.zeros(2, int))), (3,)),
        Node(Sum(), (4, 2)),
    )
    net, x, target = Network(2, nodes), np.array(X, float), np.array(TARGET, float)
    gradients = training_gradients(net, x, target).values
    for tensor in net.parameters:
        move = np.random.default_rng(0).normal(size=tensor.values.shape) * 1e-6
        up, down = (net.with_parameters({tensor.name: tensor.values + m})(x) - target for m in (move, -move))
        assert (up**2 - down**2).sum() / 2 == pytest.approx((gradients[tensor.name] * move).sum(), rel=1e-6)


@pytest.mark.parametrize("precision", [53, 200])
@pytest.mark.parametrize("sizes", [[2, 5, 1], [2, 3, 3, 2]])
def test_formula_12_recovers_formula_11(sizes, precision):
    layers = random_layers(2, sizes)
    net, truth = Network.dense(*layers), jacobian(*layers, "sigmoid", X[0])[0]
    gradients = training_gradients(net, X[0], 10, output=0, precision=precision)
    check(recovered_derivative(net, gradients), truth, precision)
    floats = recovered_derivative(net, training_gradients(net, X[0], 10, output=0))
    assert floats == pytest.approx(truth.astype(float))


@pytest.mark.parametrize("precision", [None, 53, 200])
def test_formula_12_fails_at_a_zero_residual(precision):
    net = Network.dense([[[1.0]], [[2.0]]], [[0.0], [0.0]])
    with pytest.raises(InputError, match=r"residual .* is zero"):
        recovered_derivative(net, training_gradients(net, [0], 1, precision=precision))


def test_formula_12_needs_one_output_and_no_way_round_the_first_layer():
    net = random_network(0, [2, 2, 2])
    with pytest.raises(InputError, match="one output"):
        recovered_derivative(net, training_gradients(net, X[0], TARGET[0]))
    net = Network(2, (*net.nodes, Node(Sum(), (0, 3))))
    with pytest.raises(InputError, match="one layer only"):
        recovered_derivative(net, training_gradients(net, X[0], 5, output=0))


def test_one_step_is_formulas_3_and_4():
    net = random_network(3, [2, 3, 2])
    gradients = training_gradients(net, X[0], TARGET[0]).values
    stepped = train(net, X[:1], TARGET[:1], steps=1, rate=0.1)
    for before, after in zip(net.parameters, stepped.parameters, strict=True):
        assert after.values == pytest.approx(before.values - 0.1 * gradients[before.name])


def test_the_seed_decides_the_result():
    first, again, other = (fit(X, TARGET, [3], steps=20, batch_size=1, seed=s)([0, 0]) for s in (1, 1, 2))
    assert (first == again).all() and (first != other).all()


def test_five_relu_units_learn_the_cubic():
    t = np.linspace(-3, 5, 81)
    y = t**3 - 3 * t**2 + 2 * t + 5
    assert np.sqrt(np.mean((fit(t, y, [5], "relu")(t[:, None])[:, 0] - y) ** 2)) < 0.1 * y.std()


def test_a_sigmoid_controller_in_physical_units():
    x = np.random.default_rng(0).uniform([900, -0.01], [1100, 0.01], (100, 2))
    y = 50 * np.tanh((x[:, 0] - 1000) / 100 - 80 * x[:, 1])
    assert np.sqrt(np.mean((fit(x, y, [6])(x)[:, 0] - y) ** 2)) < 0.05 * y.std()


@pytest.mark.parametrize(
    ("x", "target", "options", "message"),
    [
        (X, TARGET, {"rate": 1e6}, "diverged"),
        (X, TARGET, {"rate": -1}, "rate > 0"),
        (X, TARGET, {"steps": 1e3}, "whole numbers"),
        (X, TARGET[:1], {}, "a row for each pattern"),
        (X, [1, 2], {}, "2 outputs"),
        (X, [[1, 2], [3, np.nan]], {}, "NaN"),
    ],
)
def test_bad_training(x, target, options, message):
    with pytest.raises(InputError, match=message):
        train(random_network(0, [2, 3, 2]), x, target, **options)


@pytest.mark.parametrize("hidden", [3, [2.5], [4, 0]])
def test_bad_hidden_layers(hidden):
    with pytest.raises(InputError, match="units of each layer"):
        fit(X, TARGET, hidden)
