import pickle
from fractions import Fraction

import numpy as np
import pytest

import intsens
from intsens import Box, InputError, Interval, Network
from intsens.network import Hinge, Node
from tests.networks import holds, number, points_in, random_box, random_network, truth

SMOOTH = ["sigmoid", "tanh"]


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.parametrize("part", [0, 1], ids=["outputs", "jacobian"])
def test_ranges_hold_the_truth_and_their_witnesses_attain_the_inner_ends(seed, part):
    net = random_network(seed, SMOOTH) if seed % 2 else random_network(seed)
    box = random_box(seed, net)
    result = (intsens.output_range, intsens.jacobian_range)[part](net, box, max_boxes=1500)
    assert all(holds(result.outer, truth(net, x)[part]) for x in points_in(box, 12))
    if seed % 2 or part == 0:
        assert result.converged
        assert np.all(result.outer.width <= 1.002 * result.inner.width + 1e-11)
        for index in np.ndindex(result.outer.shape):
            assert box.contains(result.argmin[index])
            assert box.contains(result.argmax[index])
            assert truth(net, result.argmin[index])[part][index] <= result.inner.lo[index]
            assert truth(net, result.argmax[index])[part][index] >= result.inner.hi[index]


@pytest.mark.parametrize("seed", range(8))
def test_a_search_without_good_witnesses_is_still_sound(seed, monkeypatch):
    """Trims and closed boxes then lie beside the true maximum, so a wrong one would cut it off."""
    net = random_network(seed, width=8, gain=3)
    box = Box([-2, -2], [2, 2])
    best = intsens.output_range(net, box, rtol=1e-6, max_boxes=2000).inner
    monkeypatch.setattr("intsens.search.witness.climb", lambda problem, start, *steps: start)
    for budget in (1, 9, 200):
        outer = intsens.output_range(net, box, rtol=0.05, max_boxes=budget).outer
        assert np.all((outer.lo <= best.lo) & (best.hi <= outer.hi))


@pytest.mark.parametrize("analysis", [intsens.output_range, intsens.jacobian_range])
def test_a_point_that_is_no_double_is_met_at_high_precision(analysis):
    net, box = random_network(1, SMOOTH), Box(["0.3", "0.1"], ["0.3", "0.1"])
    result = analysis(net, box, precision=200)
    assert holds(result.outer, truth(net, box.lower)[analysis is intsens.jacobian_range])
    assert result.outer.width.max() < 1e-50
    assert isinstance(result.argmax, Interval)


def test_a_search_on_arb_converges():
    net, box = random_network(1, SMOOTH, width=3, outputs=1), Box([-1, -1], [1, 1])
    quick, exact = (intsens.output_range(net, box, precision=bits) for bits in (53, 128))
    assert exact.converged
    assert exact.outer.precision == 128
    assert exact.outer.lo <= quick.inner.lo
    assert exact.outer.hi >= quick.inner.hi


def test_witnesses_lie_in_the_exact_box():
    result = intsens.output_range(Network.dense([[[1.0]]], [[0.0]]), Box(["0.3"], ["0.4"]))
    assert (
        Fraction(result.outer.lo[0]) < Fraction("0.3") < Fraction(result.argmin[0, 0]) == result.inner.lo[0]
    )
    assert (
        Fraction(result.outer.hi[0]) > Fraction("0.4") > Fraction(result.argmax[0, 0]) == result.inner.hi[0]
    )


@pytest.mark.parametrize("inputs", [1, 2])
def test_more_units_than_inputs_give_a_bound_below_formula_13_over_all_inputs(inputs):
    net = random_network(4, ["sigmoid"], inputs=inputs, width=8, depth=1, outputs=1, gain=3)
    result = intsens.jacobian_range(net, Interval.entire(inputs), max_boxes=3000)
    assert np.all(result.outer.mag < 0.98 * intsens.derivative_bound(net).lo)
    assert result.outer.contains(net.jacobian(np.random.default_rng(0).standard_cauchy((5000, inputs)))).all()


def test_an_unbounded_range_stays_unbounded():
    net = Network.dense([[[1.0]]], [[0.0]], ["relu"])
    result = intsens.output_range(net, Interval.entire(1))
    assert result.outer == Interval(0, np.inf)
    assert not result.converged


def test_a_network_that_sits_on_a_kink_gets_its_inner_slopes_from_quotients():
    # relu(x − x) hides every point from interval evaluation; the function is 3x.
    net = Network.dense(
        [[[1.0], [1.0]], [[1.0, -1.0], [1.0, 0.0]], [[1.0, 3.0]]], [[0, 0], [0, 0], [0]], [None, "relu", None]
    )
    fork = Network.dense(
        [[[1.0], [1.0]], [[1.0, -1.0], [1.0, 0.0]], [[1.0, 3.0]]], [[0, 0], [0, 0], [0]], "relu"
    )
    for each in (net, fork):
        result = intsens.jacobian_range(each, Box([1], [2]), max_boxes=50)
        assert result.outer.contains(3).all()
        assert [result.inner.lo.item(), result.inner.hi.item()] == pytest.approx([3, 3])


def test_hard_cases():
    clip = Network(1, (Node(Hinge(0, 1, 0.5), (0,)), Node(Hinge(1, 0, 0.75), (1,))))
    assert intsens.output_range(clip, Box([0], [1])).outer == Interval(0.5, 0.75)
    relu = Network.dense([[[1.0]]], [[0.0]], ["relu"])
    assert intsens.jacobian_range(relu, Box([-1], [1])).outer == Interval(0, 1)
    shifted = Network.dense([[[1.0]], [[1.0]]], [[2.0**53], [-(2.0**53)]], "relu")
    assert Interval(0, 1).subset(intsens.output_range(shifted, Box([0], [1])).outer)


def test_the_derivative_near_an_inflection_point(shared):
    net = intsens.load(shared / "networks/polar/nn_1_tanh.onnx")
    result = intsens.jacobian_range(net, Box(["-0.30", "0.46"], ["-0.28", "0.48"]))
    assert result.outer[0, 1].contains("-11.895")
    assert result.converged


def test_results_pickle_print_and_are_frozen():
    result = intsens.output_range(random_network(1), Box([0, 0], [1, 1]), max_boxes=1)
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    assert "raise max_boxes" in repr(result)
    assert number(result.outer.hi[0]) > result.inner.hi[0]
    with pytest.raises(AttributeError):
        result.converged = True


@pytest.mark.parametrize(
    "options", [{"rtol": -1}, {"rtol": np.nan}, {"max_boxes": 0}, {"time_limit": "1"}, {"precision": 8}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        intsens.output_range(random_network(1), Box([0, 0], [1, 1]), **options)
