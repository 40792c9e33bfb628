from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from functools import partial
from multiprocessing import get_context

import numpy as np
import pytest

import intsens
from intsens import Box, Network, input_indices, parameter_indices
from intsens.analyses.indices import natural, networks
from intsens.analyses.indices.variables import Radii
from tests.analyses.indices import oracle
from tests.analyses.indices.oracle import encloses, exactly, natural_of_parameters
from tests.networks import ACTIVATIONS, random_box, random_network

natural_indices = partial(parameter_indices, extension="natural")
RADII = [(0, 0.01), (0.02, 0), (0.1, 0.1), (0.7, 0)]


def case(seed, **shape):
    kinds = tuple(ACTIVATIONS) if seed % 7 == 6 else (list(ACTIVATIONS)[seed % 7],)
    net = random_network(seed, kinds, **shape)
    return net, np.random.default_rng(seed).normal(size=net.n_inputs), *RADII[seed % 4]


@pytest.mark.parametrize(("precision", "width"), [(53, 1e-10), (200, 1e-50)])
@pytest.mark.parametrize("seed", range(7))
def test_small_networks_are_as_narrow_as_rounding_allows(seed, precision, width):
    net, x, radius, relative = case(seed, width=2)
    result = natural_indices(net, x, radius=radius, relative=relative, parts=3, precision=precision)
    assert encloses(result, natural_of_parameters(net, x, radius, relative, 3, numbers=exactly), 1e-100)
    assert result.values.width[result.defined].max() < width


@pytest.mark.parametrize("seed", range(28))
def test_slopes_hold_the_definition_and_refinement_meets_the_tolerance(seed):
    net, x, radius, relative = case(seed, inputs=3, width=6, depth=3)
    truth = natural_of_parameters(net, x, radius, relative, 7)
    run = partial(natural_indices, net, x, radius=radius, relative=relative, parts=7)
    assert encloses(run(max_boxes=1), truth, 1e-11)
    result = run()
    assert encloses(result, truth, 1e-11) and result.converged
    assert (result.values.width <= 1e-3 * truth + 1e-9)[result.defined].all()


@pytest.mark.parametrize("kind", ["relu", "sigmoid", "tanh"])
def test_slopes_and_cells_leave_little_to_direct_sweeps(kind, monkeypatch):
    swept, sliced = [], natural._sliced
    monkeypatch.setattr(natural, "_sliced", lambda *given: swept.append(len(given[2])) or sliced(*given))
    net = random_network(1, (kind,), inputs=20, width=30)
    assert natural_indices(net, np.linspace(-1, 1, 20), radius=0.01, relative=0.02).converged
    assert sum(swept) < net.n_parameters / 100


@pytest.mark.parametrize("seed", range(8))
def test_slopes_where_a_weight_and_its_input_both_straddle_zero(seed):
    rng = np.random.default_rng(seed)
    net = Network.dense([[[0.0]], rng.normal(size=(1, 1)) / 4], [rng.normal(size=1) / 4, [0.0]], "linear")
    result = natural_indices(net, [0.5], radius=1, max_boxes=1)
    assert encloses(result, natural_of_parameters(net, [0.5], 1, 0, 30), 1e-13)


def test_a_single_pass_says_where_it_stays_wide():
    net, x, *_ = case(1, width=8)
    result = natural_indices(net, x, radius=0.3, max_boxes=1)
    assert not result.converged and "stay wide" in result.advice
    assert np.array_equal(result.wide, result.values.width > 1e-3 * result.values.lo + 1e-9)


def test_an_interrupt_or_a_time_limit_ends_refinement():
    net, x, *_ = case(1, width=8)
    search, run = intsens.Search(), partial(natural_indices, net, x, radius=0.3)
    search.interrupt.set()
    assert (run(search=search).values == run(max_boxes=1).values).all()
    assert not run(time_limit=0).converged and run(time_limit=600).converged


def test_a_higher_precision_goes_below_the_default_tolerance():
    net, x, *_ = case(0, inputs=8, width=7, depth=1, outputs=1)
    assert natural_indices(net, x, relative=0.01, parts=2, precision=128).values.width.max() < 1e-24


@pytest.mark.parametrize("seed", range(12))
def test_shared_weights_add_their_effects(seed):
    net = oracle.convolutional(seed, list(ACTIVATIONS)[seed % 6], tied=seed % 5 < 2)
    x, (radius, relative) = np.random.default_rng(seed).normal(size=7), RADII[seed % 4]
    truth = natural_of_parameters(net, x, radius, relative, 4)
    run = partial(natural_indices, net, x, radius=radius, relative=relative, parts=4)
    assert encloses(run(max_boxes=1), truth, 1e-11)
    assert encloses(result := run(), truth, 1e-11) and result.converged


@pytest.mark.parametrize("precision", [53, 120])
@pytest.mark.parametrize("seed", range(6))
def test_natural_input_indices(seed, precision):
    net = case(seed, inputs=3, width=3)[0]
    box, weights = random_box(seed + 1, net), exactly(oracle.parameters_of(net))
    width = lambda lo, hi: oracle.natural_width(net, lo, hi, weights, weights)  # noqa: E731
    truth = oracle.definition(width, exactly(box.lower), exactly(box.upper), 3)
    result = input_indices(net, box, parts=3, extension="natural", precision=precision)
    assert encloses(result, truth, 1e-80)
    assert (result.values.width * result.width.lo[:, None])[result.defined].max() < 2.0 ** (12 - precision)


def test_cut_points_and_radii_are_reals():
    net = Network.dense([[[1.0]], [[1.0]]], [[0.0], [0.0]], "relu")
    box = Box(["-0.1"], ["0.2"])  # a third of it ends exactly at the kink
    result = input_indices(net, box, parts=3, extension="natural", pinching=True, precision=100)
    assert result.pinching[0, 0].contains([0, Fraction(1, 10), Fraction(1, 10)]).all()
    assert natural_indices(net, ["0.3"], radius={"b2": "0.1"}, precision=100).width.contains(Fraction(1, 5))


def test_radii_for_each_parameter_and_each_tensor():
    net, x, *_ = case(1, width=3)
    radius = np.random.default_rng(0).random(net.n_parameters) * (np.arange(net.n_parameters) % 3 > 0)
    result = natural_indices(net, x, radius=radius, parts=4)
    assert encloses(result, natural_of_parameters(net, x, radius, 0, 4), 1e-11)
    assert (result.values[:, ::3] == 0).all()
    by_name = natural_indices(net, x, radius={"W0": radius[:6].reshape(3, 2)}, relative={"b1": 0.5}, parts=4)
    places = np.arange(net.n_parameters)
    truth = natural_of_parameters(net, x, radius * (places < 6), 0.5 * ((places >= 18) & (places < 21)), 4)
    assert encloses(by_name, truth, 1e-11)


def test_interval_weights_are_their_own_ranges():
    net, x, *_ = case(0, width=3)
    wide = {t.name: intsens.Interval.around(t.values, 0.125) for t in net.parameters}
    result = natural_indices(net.with_parameters(wide), x, parts=4)
    assert encloses(result, natural_of_parameters(net, x, 0.125, 0, 4), 1e-11)


def test_groups_neurons_and_layers():
    net, x = oracle.convolutional(0, "tanh"), np.linspace(-1, 1, 7)
    run = partial(natural_indices, net, x, relative=0.05, parts=4)
    neurons = run(groups="neuron")
    assert neurons.names[:3] == ("node0[0]", "node0[1]", "node2[0]") and len(neurons.names) == 10
    members = [[0, 1, 2, 6], [3, 4, 5, 7], [*range(8, 38, 3), 38]]
    assert neurons.values[:, :3].mid == pytest.approx(natural_of_parameters(net, x, 0, 0.05, 4, members))
    mixed = run(groups={"filters": ["K", "k"], "two": ["S[0,1]", 3], "one": "t[0]"})
    assert encloses(mixed, natural_of_parameters(net, x, 0, 0.05, 4, [range(8), [3, 42], [59]]), 1e-11)
    assert run(groups="layer").values.mid[:, 0] == pytest.approx(mixed.values.mid[:, 0])
    assert run(groups="tensor").names == tuple("KkWwSsTt")


def test_pairs_and_pinching_curves():
    net = Network.dense([[[1.0]], [[2.0]]], [[0.0], [0.0]], "linear")
    result = natural_indices(
        net, [1], radius={"W1": 1, "W2": 2}, parts=2, pairs=[(2, "W1[0,0]")], pinching=True
    )
    assert result.names == ("W1[0,0] × W2[0,0]",)  # the product of [0, 2] and [0, 4]
    assert result.pinching[0, 0].contains([2, 4, 4, 6]).all() and result.values.contains(0.5).all()


@pytest.mark.parametrize("how", ["max", "mean"])
def test_a_sweep_is_reduced_block_by_block_over_the_points_that_vary(how, monkeypatch):
    net = Network.dense([[[1.0], [-2.0]], [[1.0, 3.0]]], [[0.0, 0.0], [0.0]], "relu")
    t = np.linspace(-2, 2, 9)
    whole = natural_indices(net, t, relative=0.25)
    assert whole.values.shape == (9, 1, 7) and whole.defined[:, 0].tolist() == (t != 0).tolist()
    monkeypatch.setattr(networks, "_BLOCK", 14)
    reduced = natural_indices(net, t, relative=0.25, reduce=how)
    assert reduced.values.mid == pytest.approx(getattr(whole.values.mid[t != 0], how)(axis=0))
    assert reduced.converged and natural_indices(net, t, relative=0.25).values.mid == pytest.approx(
        whole.values.mid
    )


def test_an_executor_gives_the_same_enclosures(monkeypatch):
    monkeypatch.setattr(natural, "_VALUES", 64)
    net, x, *_ = case(2, width=6)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        remote = natural_indices(net, x, relative=0.1, executor=pool)
    assert (remote.values == natural_indices(net, x, relative=0.1).values).all()


def test_every_weight_of_a_real_network(shared):
    net = intsens.load(shared / "networks/vnncomp2021/mnistfc/mnist-net_256x2.onnx")
    x = np.random.default_rng(0).random(784)
    result = natural_indices(net, x, relative=0.01)
    assert result.values.shape == (10, 269_322) and result.converged
    assert result.names[785] == f"{net.parameters[0].name}[1,1]"
    top = [int(result.values.lo[0].argmax()), int(result.values.lo[0, :200_000].argmax())]
    direct = natural_indices(net, x, relative=0.01, groups=top, pinching=True)
    assert direct.values.width.max() < 1e-9 and not (direct.values & result.values[:, top]).is_empty.any()


@pytest.mark.parametrize("precision", [53, 200])
def test_the_ends_of_an_interval_weight_need_not_be_doubles(precision):
    tiny = Fraction(1, 2**60)
    weights = intsens.Interval([[1, 1]], [[1 + tiny, 1 + 3 * tiny]], precision=200)
    result = natural_indices(Network.dense([weights], [[0]]), [1, 1], parts=2, precision=precision)
    assert result.values.contains([0.125, 0.375, 0]).all() and result.width.contains(4 * tiny)
    assert result.defined.all() == (precision == 200)


@pytest.mark.parametrize("precision", [53, 800])
@pytest.mark.parametrize("weight", ["0.1", 1 + Fraction(1, 2**600)])
def test_a_weight_that_is_no_double_is_one_number_and_no_range(weight, precision):
    net, exact = Network.dense([[[weight]]], [[0]]), Fraction(weight)
    result = natural_indices(net, [1], relative=0.5, parts=2, precision=precision)
    assert result.width.contains(exact) and result.values.contains([0.5, 0]).all()
    assert result.values.width.max() < 2.0 ** (8 - min(precision, 512))
    assert not natural_indices(net, [1], precision=precision).defined.any()
    assert intsens.derivative_bound(net, precision=precision).contains(exact)
    for (least, greatest), end in zip(Radii(net, 0, 2).exact_sides(np.arange(1)), (-1, 3), strict=True):
        assert least <= end * exact <= greatest


@pytest.mark.parametrize("how", ["max", "mean"])
def test_a_reduction_allows_for_a_point_whose_width_is_lost_in_rounding(how):
    net, radius = Network.dense([[[1.0]], [[1.0]]], [[0.0], [0.0]], "sigmoid"), np.array([0.25, 0.25, 0, 0])
    each = np.array([natural_of_parameters(net, [t], radius, 0, 3, numbers=exactly) for t in (0.001, 60)])
    run = partial(natural_indices, net, [0.001, 60], radius=radius, parts=3, reduce=how)
    assert encloses(coarse := run(), getattr(each, how)(axis=0), 0) and not coarse.converged
    assert encloses(fine := run(precision=200), getattr(each, how)(axis=0), 1e-80) and fine.converged


@pytest.mark.parametrize("extension", ["natural", "exact"])
def test_a_reduction_leaves_out_a_point_where_no_variable_reaches_the_output(extension):
    weights = [[[1.0], [2.0]], [[0.3, 0.1], [0.7, -0.2]], [[0.1, 0.7]]]
    net = Network.dense(weights, [[0.0, 0.0], [0.1, 0.3], [0.1]], "relu")
    run = partial(parameter_indices, net, relative={"W1": 0.1}, extension=extension)
    assert (run([-1, 0]).width == 0).all()  # the units are dead, and then the input is zero
    assert run([-1, 0, 1], reduce="mean").values.mid == pytest.approx(run([1]).values.mid, abs=1e-9)


@pytest.mark.filterwarnings("error")
def test_a_width_past_the_doubles_at_a_high_precision():
    net = Network.dense([[[1e308]]], [[0]], "linear")
    result = natural_indices(net, [1e308], radius=8, parts=2, precision=1100)
    assert result.width.contains(16 * (Fraction(1e308) + 1)).all()
