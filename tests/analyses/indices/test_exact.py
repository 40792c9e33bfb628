import json
from functools import partial

import numpy as np
import pytest

import intsens
from intsens import Box, Network, Search, input_indices, parameter_indices
from intsens.analyses.indices import exact
from intsens.search import Replay
from intsens.search.proof import ProofError
from tests.analyses.indices import oracle
from tests.analyses.indices.oracle import definition, encloses, true_width
from tests.networks import ACTIVATIONS, random_network


def true_of_parameters(net, x, radius, parts, groups=None):
    centre, function = oracle.parameters_of(net), partial(oracle.outputs_at, net, x)
    return definition(partial(true_width, function), centre - radius, centre + radius, parts, groups)


@pytest.mark.parametrize("seed", range(12))
def test_monotone_reduction_holds_the_true_indices(seed, monkeypatch):
    monkeypatch.setattr(exact, "MAX_VARIABLES", 0)
    net = random_network(seed, (list(ACTIVATIONS)[seed % 6],), inputs=1, width=2, outputs=1, gain=2.5)
    x, radius = np.array([0.7]), [0.003, 0.03, 0.15][seed // 4]
    truth = true_of_parameters(net, x, radius, 3)
    for options in ({"max_boxes": 1}, {}):
        assert encloses(result := parameter_indices(net, x, radius=radius, parts=3, **options), truth, 1e-5)
    assert result.values.width.max() < 10 * radius and (result.overestimate.hi >= 1).all()


@pytest.mark.parametrize("tied", [False, True])
def test_shared_weights_and_groups(tied):
    net, x = oracle.convolutional(3, "tanh", tied), np.linspace(-1, 1, 7)
    groups = [[0], [7], [42], [*range(8)]]
    truth = true_of_parameters(net, x, 0.002, 2, groups)
    every = parameter_indices(net, x, radius=0.002, parts=2, max_boxes=1)
    lo, hi = (end[:, [0, 7, 42]] for end in (every.values.lo, every.values.hi))
    assert (lo - 1e-6 <= truth[:, :3]).all() and (truth[:, :3] <= hi + 1e-6).all() and (hi - lo).max() < 0.01
    for pinching in (False, True):
        result = parameter_indices(net, x, radius=0.002, parts=2, groups=groups, pinching=pinching)
        assert encloses(result, truth, 1e-6) and result.values.width.max() < 0.003


def test_the_search_narrows_what_reduction_leaves_wide():
    net, x = random_network(1, ("tanh",), inputs=1, width=3, outputs=1, gain=3), np.array([[0.4], [-1.0]])
    radius = 1.5 * np.isin(np.arange(net.n_parameters), [0, 4, 7])
    run = partial(parameter_indices, net, x, radius=radius, parts=4)
    result, truth = run(), np.array([true_of_parameters(net, point, radius, 4) for point in x])
    assert encloses(result, truth, 1e-4) and result.values.width.max() < 0.01
    assert encloses(single := run(max_boxes=1), truth, 1e-4) and single.values.width.max() > 0.05
    assert not single.converged and "stay wide" in repr(single)


@pytest.mark.parametrize(("seed", "precision"), [*((seed, 53) for seed in range(8)), (1, 100), (2, 100)])
def test_input_indices_hold_the_true_ones(seed, precision):
    net = random_network(seed, (list(ACTIVATIONS)[seed % 6],), width=4)
    lo, hi = np.array([-0.5, 0.1]), np.array([0.25, 0.1 + (1.0 if precision == 53 else 0.3)])
    result = input_indices(net, Box(lo, hi), parts=4, precision=precision)
    assert encloses(result, definition(partial(true_width, net), lo, hi, 4), 1e-3)
    assert result.converged and result.values.width[result.defined].max() <= 0.01


def test_exact_indices_ignore_what_the_arithmetic_adds():
    net = Network.dense([[[2, 1], [1, 0]], [[1, -1]]], [[0, 0], [0]], "linear")  # 2x₁ + x₂ − x₁
    box = Box([2, 2], [4, 4])
    true, natural = (input_indices(net, box, parts=50, extension=name) for name in ("exact", "natural"))
    assert true.values.contains(["0.49", "0.49"]).all() and true.values.width.max() < 1e-12
    assert natural.values.contains(["0.735", "0.245"]).all()
    assert true.overestimate.contains(2).all() and natural.overestimate is None
    assert input_indices(net, box, parts=5, pairs=True).values.contains("0.8").all()


def test_a_replay_on_arb_checks_the_search():
    net, box = random_network(1, ("tanh",), width=3, outputs=1), Box(["-0.7", "0.1"], ["0.3", "0.9"])
    search = Search()
    found = input_indices(net, box, parts=3, search=search)
    replay = Replay(record=list(search.record))
    checked = input_indices(net, box, parts=3, search=replay, precision=128)
    assert len(search.record) == 2 and not replay.record
    assert checked.values.lo == pytest.approx(found.values.lo) and checked.values.hi == pytest.approx(
        found.values.hi
    )


def test_many_inputs_need_no_root_for_each_slice():
    net = random_network(1, ("sigmoid",), inputs=784, width=12)
    search, x = Search(), np.random.default_rng(0).random(784)
    result = input_indices(net, Box(x - 1e-4, x + 1e-4), search=search)
    slopes = np.abs(net.jacobian(x))
    assert encloses(result, slopes / slopes.sum(axis=1, keepdims=True) * 29 / 30, 1e-7)
    assert result.values.width.max() < 1e-4 and [len(proof.claims) for proof in search.record] == [1]


def controller(shared, path):
    ends = json.loads((shared / "networks/boxes.json").read_text())[path]
    return intsens.load(shared / "networks" / path), Box(ends["lo"], ends["hi"])


@pytest.mark.parametrize(
    "path", ["polar/nn_1_tanh.onnx", "polar/nn_6_sigmoid.onnx", "archcomp2024/CartPole/model.onnx"]
)
def test_smooth_controllers_meet_the_width_target(shared, path):
    result = input_indices(*controller(shared, path))
    assert result.converged and result.values.width.max() <= 0.01


def test_the_attitude_controllers_largest_indices_are_within_a_tenth(shared):
    net, box = controller(shared, "archcomp2024/Attitude-Control/attitude_control_3_64_torch.onnx")
    result = parameter_indices(net, box.outer().mid, relative="0.001")
    top = np.argsort(-result.values.hi)[:, :100]
    assert (
        np.take_along_axis(result.values.hi, top, 1) <= 1.1 * np.take_along_axis(result.values.lo, top, 1)
    ).all()
    assert (result.overestimate.lo > 2).all()


def test_pairs_may_be_an_array():
    result = input_indices(random_network(1), Box([0, 0], [1, 1]), parts=2, pairs=np.array([[0, 1]]))
    assert result.names == ("x0 × x1",)


@pytest.mark.filterwarnings("error")
def test_derivatives_that_overflow_raise_no_warning():
    net = Network.dense([[[1e300], [1e300]], [[1e300, 1e300]]], [[0, 0], [0]], "relu")
    assert input_indices(net, Box([1], [2]), parts=2, max_boxes=1).values.contains(0.5).all()


@pytest.mark.parametrize("choice", [[], np.nan, [1, 0], [0, 1], [-1, -1], np.full((3, 3), np.inf)])
def test_a_doctored_choice_is_refused_or_changes_no_truth(choice):
    net, lo, hi = random_network(1, ("tanh",), width=3, outputs=1), np.array([-0.7, 0.1]), np.ones(2)
    run, search = partial(input_indices, net, Box(lo, hi), parts=3), Search()
    found, replay = run(search=search), Replay(record=[np.array(choice, dtype=float), *search.record[1:]])
    if np.count_nonzero(choice) == 1 and np.size(choice) == 2:
        with pytest.raises(ProofError):
            run(search=replay)
    else:
        assert found.converged and found.values.subset(run(search=replay).values).all()
