"""Unusual graphs and extreme numbers. No NumPy warning may reach the user."""

from fractions import Fraction

import numpy as np
import pytest

import intsens
from intsens import Box, InputError, Interval, Network, Search, Tolerance
from intsens.network import Divide, Hinge, Linear, Node, Parameter, Pattern, Tanh
from intsens.search import Replay
from tests.networks import random_network

pytestmark = pytest.mark.filterwarnings("error")
TANH = Network.dense([[[1.0]]], [[0.0]], ["tanh"])


def chain(inputs, *ops):
    return Network(inputs, tuple(Node(op, (k,)) for k, op in enumerate(ops)))


def test_clipping_with_a_limit_for_each_input():
    clip, box = chain(2, Hinge(0, 1, (-1, 0)), Hinge(1, 0, [1, 0.25])), Box([-2, -2], [2, 2])
    assert (intsens.output_range(clip, box).outer == Interval([-1, 0], [1, 0.25])).all()
    assert intsens.error_bound(clip, box, 0.5, max_boxes=20).value.contains([0.5, 0.25]).all()
    leaky = chain(2, Hinge(0.5, 1, (-1, 0)))
    assert intsens.output_range(leaky, box).inner.lo.tolist() == [-1.5, -1]


@pytest.mark.parametrize("precision", [53, 128])
def test_weights_whose_product_overflows(precision):
    folded = Network.dense([[[1e200]], [[1e200]]], [[0], [0]], [None, "tanh"])
    divided = chain(1, Divide(Parameter("d", [1e-310]), np.array([0])), Tanh())
    for net in (folded, divided):
        assert intsens.output_range(net, Box([-1], [1]), precision=precision, max_boxes=3).outer.contains(
            0.99
        )


@pytest.mark.parametrize(
    ("low", "high"), [(1e308, 1.7e308), (-1.7e308, 1.7e308), (-np.inf, "-1e400"), ("1e400", "1e401")]
)
def test_boxes_at_and_past_the_largest_double(low, high):
    net, box = chain(1, Hinge(1, 1), Tanh()), Box([low], [high])
    assert intsens.output_range(net, box, max_boxes=3).outer.mag == 1
    assert intsens.jacobian_range(net, box, max_boxes=3).outer.contains(0)
    assert intsens.error_bound(net, box, 0.1, max_boxes=3).value.hi < 0.11


def test_linear_bounds_on_a_box_that_holds_no_double():
    tenth, step = Fraction(1, 10), Fraction(1, 10**30)
    for sign in (1, -1):
        net = Network.dense([[[sign]], [[1.0]], [[1.0]]], [[-sign * tenth], [0], [0]], "relu")
        bound = intsens.linear_bounds(net, Interval([tenth - 3 * step], [tenth + 3 * step], precision=200))
        assert bound.contains([0, 3 * step]).all()
        assert bound.width < 1e-29


def test_networks_with_no_nodes_or_no_entries():
    assert intsens.layer_bounds(Network(1, ()), Box([0], [1])) == {}
    none = np.array([], dtype=int)
    constant = Linear(Parameter("W", [1.0]), Parameter("b", Interval([1], [2])), Pattern((1, 1), *[none] * 3))
    assert intsens.output_range(chain(1, constant), Box([0], [1])).inner.width == 1


def test_numbers_that_are_no_doubles_are_never_rounded():
    net = Network.dense([[[2**53 + 1, 0.5]]], [[-(2**53)]])
    assert intsens.output_range(net, Box([1, 0], [1, 0])).outer.contains(1)
    assert intsens.output_range(Network.dense([[["1e400"]]], [[0]]), Box([1], [2])).outer.lo > 1e308
    with pytest.raises(InputError, match="must be doubles"):
        Hinge(0, 1, 2**53 + 1)


def test_malformed_graphs_are_refused():
    with pytest.raises(InputError, match="two different tensors named 'W'"):
        chain(1, Linear(Parameter("W", [[1.0]])), Linear(Parameter("W", [[10.0]])))
    with pytest.raises(InputError, match="takes 2 values but is given 1"):
        chain(1, Hinge(0, 1, (0, 1)))
    with pytest.raises(InputError, match="only a sum"):
        Network(1, (Node(Tanh(), (0, 0)),))


def test_unusual_options():
    box = Box([0], [1])
    assert intsens.output_range(TANH, box, rtol=Fraction(1, 100)).converged
    assert intsens.tolerance_margin(TANH, box, Tolerance(0, "1e-400"), 1, max_boxes=3).lo >= 1
    with pytest.raises(InputError, match="limit"):
        intsens.tolerance_margin(TANH, box, 0.1, Interval.empty())


def test_more_bits_use_up_the_same_record():
    """At 53 bits the first witness can't be told from the kink, and the second's error is rounded off."""
    near_kink = Network.dense([[[3.0]]], [[-(3 * 0.1)]], ["relu"])
    for analysis, *question in [
        (intsens.jacobian_range, near_kink, Box([0.1], [0.1])),
        (intsens.tolerance_margin, TANH, Box([30], [30]), 1, 1e-40),
    ]:
        search = Search(max_boxes=1)
        analysis(*question, search=search)
        analysis(*question, precision=128, search=Replay(record=search.record))
        assert not search.record


@pytest.mark.parametrize("choice", [[], [np.nan], [-1.0], [1e300], 1e300, 1e-3, 40.0])
def test_any_recorded_choice_gives_a_sound_result(choice):
    class Misled(Search):
        def choose(self, _):
            return np.array(choice)

    net, box = random_network(1, ["relu"], inputs=1, outputs=1), Box([-1], [1])
    slopes = intsens.jacobian_range(net, box, search=Misled(max_boxes=9))
    assert slopes.outer.lo <= slopes.inner.lo
    assert slopes.inner.hi <= slopes.outer.hi
    double = Network.dense([[[2.0]]], [[0.0]])
    assert intsens.tolerance_margin(double, box, 1, 6, search=Misled(max_boxes=1)).contains(3)
