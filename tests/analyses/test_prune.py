import pickle
from dataclasses import replace

import numpy as np
import pytest

import intsens
from intsens import Box, Interval, Network, Search, prune
from intsens.network import Divide, Hinge, Linear, Node, Parameter, Pattern
from intsens.search import ProofError, Replay
from tests.networks import number, points_in, random_network, truth

SQUARE = Box([-1, -1], [1, 1])


def largest_difference(net, other, box):
    x = points_in(box, 3000, seed=7)
    return np.abs(net(x) - other(x)).max(axis=0)


@pytest.mark.parametrize("max_error", [0, 1e-9, "0.5"])
def test_the_papers_example_loses_unit_3_alone(max_error):
    weights = [np.array([[-1, -1, 0, 1, 1]]).T, [[-13, -5, 0, 5, 13]]]
    result = prune(Network.dense(weights, [[-1, 0, 0, -2, -3], [5]], "relu"), Box([-3], [5]), max_error)
    assert result.removed == ((0, 2),) and result.error.value == 0 and result.network.sizes == (1, 4, 4, 1)
    assert "Removed 1 of the 5 units" in repr(pickle.loads(pickle.dumps(result)))


@pytest.mark.parametrize("seed", range(9))
def test_the_error_is_proved_and_attained(seed):
    net, limits = random_network(seed, width=8, gain=1.0), np.array([0.02, 0.05])
    box = Box([-0.4, 0], [0.4, 0.6])
    result = prune(net, box, limits, max_boxes=200)
    error = result.error.value
    assert np.all(largest_difference(net, result.network, box) <= error.hi + 1e-14) and np.all(
        error.hi <= limits
    )
    for output, x in enumerate(result.error.witness):
        assert abs(truth(net, x)[0] - truth(result.network, x)[0])[output] >= number(error.lo[output])
    # A residual sum pins the units of every layer in it.
    assert len(result.removed) >= 5 if seed % 3 else result.widths == ()


def test_dead_constant_and_linear_units():
    first = [[1, 1], [0, 0], [1, 0], [0, 1], [2, -1], [1, 3], [1, -1]]
    net = Network.dense([first, [[3, 2, 1, -2, 0.5, 1, 4]]], [[-5, 2, 9, 9, 9, 9, 0], [1]], "relu")
    assert {(0, 0), (0, 1)} <= set(prune(net, SQUARE, 1e-12).removed)
    result = prune(net, SQUARE, 1e-4)
    assert result.network.sizes[1] == 3 and (0, 6) not in result.removed


def test_a_spike_that_samples_miss_is_kept():
    peak, width = 0.3183, 1e-7
    first, last = [[1, 0]] * 3 + [[0, 0]], [[1 / width, -2 / width, 1 / width, 1]]
    net = Network.dense([first, last], [[width - peak, -peak, -width - peak, -1], [0]], "relu")
    result = prune(net, SQUARE, 0.1, max_boxes=100)
    assert result.removed == ((0, 3),) and result.network([peak, 0]) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_saved_network_is_the_one_proved(tmp_path, dtype):
    net = random_network(1, ("sigmoid",), width=10)
    net = net.with_parameters({p.name: p.values.astype(dtype) for p in net.parameters})
    result = prune(net, SQUARE, 0.02, max_boxes=200)
    intsens.save(result.network, tmp_path / "pruned.onnx")
    for saved, proved in zip(
        intsens.load(tmp_path / "pruned.onnx").parameters, result.network.parameters, strict=True
    ):
        assert np.array_equal(saved.values, proved.values.astype(dtype)) and saved.name == proved.name
    assert len(result.removed) >= 10


def test_batch_norm_transposed_weights_and_no_bias():
    rng, places = np.random.default_rng(0), np.arange(6)
    ops = [
        Linear(Parameter("W", rng.normal(size=(2, 6))), transposed=True),
        Divide(Parameter("variance", rng.uniform(1, 2, 6), False), places, 1e-5),
        Linear(
            Parameter("scale", [2.0]),
            Parameter("shift", [-9, 0, 9, 9, 9, 9]),
            Pattern.diagonal(6, places * 0),
        ),
        Hinge(),
        Linear(Parameter("V", rng.normal(size=(1, 6)))),
    ]
    net = Network(2, tuple(Node(op, (k,)) for k, op in enumerate(ops)))
    result = prune(net, SQUARE, 1e-4)
    assert (
        result.network.sizes == (2, 3, 3, 3, 3, 1) and largest_difference(net, result.network, SQUARE) <= 1e-4
    )


def test_a_replay_repeats_the_result_and_survives_a_forged_plan():
    net, search = random_network(1, ("tanh",), width=4, depth=1), Search(max_boxes=12)
    box = Box([0, 0], [0.2, 0.2])
    found = prune(net, box, 0.01, search=search)
    checked = prune(net, box, 0.01, precision=128, search=Replay(record=list(search.record)))
    assert checked.removed == found.removed != () and np.all(checked.error.value.hi <= 0.01)
    with pytest.raises(intsens.IntsensError):
        prune(net, box, 0.01, search=Replay(record=[search.record[0] * 2, *search.record[1:]]))


def test_with_no_time_nothing_goes_and_an_unbounded_box_works():
    net = random_network(1, ("sigmoid",), width=6, depth=1)
    assert prune(net, SQUARE, 0.1, time_limit=0).removed == ()
    faint = net.with_parameters({"W1": net.parameters[2].values * [1, 1, 1, 1, 1, 1e-4]})
    assert prune(faint, Box([-np.inf] * 2, [np.inf] * 2), 1e-3, max_boxes=10).removed == ((0, 5),)


def test_bad_questions():
    net = random_network(1)
    with pytest.raises(intsens.InputError, match="negative"):
        prune(net, SQUARE, -1)
    with pytest.raises(intsens.UnsupportedError, match="intervals"):
        prune(net.with_parameters({"b0": Interval.around(np.zeros(5), 1)}), SQUARE, 1)
    assert prune(replace(net, nodes=net.nodes[:2]), SQUARE, 1).removed == ()


@pytest.mark.parametrize("verdict", [[1.0], []])
def test_a_record_cannot_accept_an_error_past_the_limit(verdict):
    net, search = random_network(1, ("tanh",), width=4, depth=1), Search(max_boxes=12)
    assert np.any(prune(net, SQUARE, 0.5, search=search).error.value.lo > 1e-3)
    with pytest.raises(ProofError, match="within the limit"):
        prune(net, SQUARE, 1e-3, search=Replay(record=[*search.record[:2], np.array(verdict)]))


def test_samples_too_large_to_refit_leave_the_plan_that_needs_no_refit():
    net = random_network(2, ("relu",), width=4, gain=1)
    assert prune(net, Box([0, 0], [1e154, 1e154]), 0, max_boxes=4).removed == ((0, 1),)
