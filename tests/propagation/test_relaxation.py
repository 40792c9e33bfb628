import numpy as np
import pytest

import intsens
from intsens import Box, Interval, Network, Tolerance
from intsens.network import Divide, Linear, Node, Parameter, Pattern, Sigmoid
from intsens.propagation import derived
from intsens.propagation.relaxation import Relaxation, relax
from tests.networks import holds, points_in, random_box, random_network, truth


def one_pass(program, box, precision=53):
    return relax(program, box.outer(precision), every_value=False)[0]


def extended(box, lower, upper):
    return Box([*box.lower, *lower], [*box.upper, *upper])


@pytest.mark.parametrize(
    ("seed", "precision"), [*((seed, 53) for seed in range(40)), (0, 128), (1, 128), (5, 128)]
)
def test_one_pass_holds_outputs_gradients_errors_and_differences(seed, precision):
    net, other = random_network(seed, depth=3), random_network(seed, depth=3, gain=1.45)
    box, tolerance = random_box(seed, net), [1e-3, 0.5][seed % 2]
    outputs = one_pass(derived.outputs(net, precision), box, precision)
    gradient = one_pass(derived.gradient(net, precision), extended(box, [0, 1], [0, 1]), precision)
    difference = one_pass(derived.difference(net, other, precision), box, precision)
    errors = derived.measurement_error(net, [Tolerance(tolerance)] * 2, precision)
    error = one_pass(errors, extended(box, [0.75, -1], [1, -0.75]), precision)
    for x in points_in(box, 8):
        value, jacobian = truth(net, x)
        assert holds(outputs, value)
        assert holds(gradient, jacobian[1])
        assert holds(difference, truth(other, x)[0] - value)
        reading = (Interval(x, precision=200) + np.array([tolerance, -tolerance])).exact_bounds()[0]
        assert holds(error, truth(net, reading)[0] - value)


@pytest.mark.parametrize("seed", range(30))
def test_every_value_and_its_gradient_stay_in_their_bounds(seed):
    """Thousands of float runs of each derived program, to find a wrong plane that a few exact ones miss."""
    net, rng = random_network(seed, width=8, depth=3), np.random.default_rng(seed)
    box = random_box(seed, net)
    narrower = random_network(seed, width=6, depth=3)
    questions = [
        (derived.gradient(net, 53), extended(box, [1, 0], [1, 0])),
        (
            derived.measurement_error(net, [Tolerance(0.2, 0.1), Tolerance(0.01)], 53),
            extended(box, [-1, 0.5], [1, 1]),
        ),
        (derived.difference(net, narrower, 53), box),
    ]
    for program, region in questions:
        variables = np.arange(len(region) if seed % 4 else 40)  # too many for forward bounds
        relaxation = Relaxation(program, region.outer()[None], variables)
        values = program.sweep(points_in(region, 2000, seed))
        row = rng.normal(size=(1, program.sizes[-1]))
        slopes = (
            program.gradient(relaxation.bounds, Interval(row)),
            program.gradient(values, row.repeat(2000, 0)),
        )
        for bound, value in [*zip(relaxation.bounds, values, strict=True), slopes]:
            assert (bound + Interval(-1e-9, 1e-9)).contains(value).all()


@pytest.mark.parametrize("kind", ["sigmoid", "tanh"])
def test_the_excess_shrinks_with_the_square_of_the_box(kind):
    net = random_network(1, [kind], width=12, depth=3)
    for program, fixed in ((derived.outputs(net, 53), []), (derived.gradient(net, 53), [1, 0])):
        excess = []
        for radius in (1e-2, 1e-3):
            box = extended(Box([0.3 - radius] * 2, [0.3 + radius] * 2), fixed, fixed)
            attained = np.ptp(program.sweep(points_in(box, 200))[-1], axis=0)
            excess.append(np.max(one_pass(program, box).width - attained))
        assert 0 < excess[1] < excess[0] / 70


def test_the_excess_from_uncertain_weights_is_of_second_order():
    net, x, excess = random_network(1, ["tanh"], width=8, depth=3, outputs=1), np.array([0.3, -0.2]), []
    for radius in (1e-3, 1e-4):
        uncertain = net.with_parameters({p.name: Interval.around(p.values, radius) for p in net.parameters})
        result = intsens.output_range(uncertain, Box(x, x))
        excess.append((result.outer.width - result.inner.width)[0])
        assert result.inner.width[0] > 10 * radius
    assert 0 < excess[1] < excess[0] / 70


def test_scalings_and_reorderings_fold_without_changing_the_function():
    rng = np.random.default_rng(0)
    shuffle = Pattern((3, 3), np.arange(3), np.array([2, 0, 1]))
    ops = [
        Linear(None, Parameter("mean", rng.normal(size=3)), Pattern.diagonal(3)),
        Divide(Parameter("variance", [3.0, 0.7]), np.array([0, 1, 1]), 0.25),
        Linear(Parameter("W", rng.normal(size=(3, 3))), Parameter("b", rng.normal(size=3))),
        Linear(None, None, shuffle),
        Sigmoid(),
        Linear(Parameter("U", rng.normal(size=(3, 4))), transposed=True),
        Linear(Parameter("V", rng.normal(size=(2, 4)))),
    ]
    net, x = Network(3, tuple(Node(op, (k,)) for k, op in enumerate(ops))), rng.normal(size=(5, 3))
    assert len(derived.outputs(net, 53).steps) == 3
    folded = intsens.linear_bounds(net, Interval(x))
    assert net(Interval(x, precision=200)).subset(folded).all()
    assert folded.width.max() < 1e-12


def test_layer_bounds_name_every_node_and_beat_the_sweep():
    net = random_network(1, ["relu"], width=20, depth=3)
    boxes = Interval.around(np.random.default_rng(0).normal(size=(300, 2)), 0.1)
    layers, sweep = intsens.layer_bounds(net, boxes), net.sweep(boxes)[1:]
    for bound, plain, value in zip(layers.values(), sweep, net.sweep(boxes.mid)[1:], strict=True):
        assert bound.contains(value).all()
        assert np.all(bound.width <= plain.width + 1e-12)
    assert list(layers.values())[-1].width.mean() < sweep[-1].width.mean() / 5
