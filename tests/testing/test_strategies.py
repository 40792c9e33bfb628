import math
from collections.abc import Sized
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import Phase, find, given, seed, settings
from hypothesis import strategies as st

from intsens import Box, InputError, Interval, Network
from intsens.network import Sum
from intsens.testing import boxes, intervals, networks, points
from tests.networks import random_network
from tests.testing import spikes

DTYPES = ["float16", "bfloat16", "float32", "float64"]
SHRINK = settings(phases=[Phase.generate, Phase.shrink])


def cube(size):
    return Box([-1] * size, [1] * size)


def finds(strategy, condition, number=0):
    """Whether a run of Hypothesis's default 100 examples meets the condition."""

    @seed(number)
    @settings(max_examples=100, phases=[Phase.generate], derandomize=False)
    @given(strategy)
    def never(x):
        assert not condition(x)

    try:
        never()
    except AssertionError:
        return True
    return False


def is_of_type(x, dtype):
    if dtype == "bfloat16":
        return x.dtype == np.float32 and not np.any(x.view(np.uint32) & 0xFFFF)
    return x.dtype == dtype


@pytest.mark.parametrize("spike", [spikes.in_first_layer, spikes.in_deeper_layer, spikes.in_several_inputs])
def test_points_find_a_spike_in_ten_runs_of_ten(spike):
    for number in range(10):
        net = spike(number)
        strategy = points(cube(net.n_inputs), net, dtype=DTYPES[2 + number % 2])
        assert finds(strategy, lambda x, net=net: net(x)[0] > 0.5, number), number


def test_points_find_a_spike_that_is_no_extreme_among_many_kinks():
    spike, rng = spikes.in_first_layer(0), np.random.default_rng(0)
    w1, b1, w2, b2 = (tensor.values for tensor in spike.parameters)
    weights = [np.r_[w1, rng.normal(size=(100, 1))], np.c_[w2, rng.normal(size=(1, 100))]]
    net = Network.dense(weights, [np.r_[b1, rng.normal(size=100) / 2], b2], "relu")
    assert finds(points(cube(1), net), lambda x: spike(x)[0] > 0.99)


def test_points_lie_on_the_kinks_of_a_deep_layer_without_a_search():
    net = random_network(1, ("relu",))
    assert finds(points(cube(2), net, search=False), lambda x: np.abs(net.sweep(x)[3]).min() < 1e-14)


def test_plain_floats_miss_the_spike():
    for number in range(10):
        net = spikes.in_first_layer(number)
        assert not finds(st.floats(-1, 1), lambda x, net=net: net([x])[0] > 0.5, number)


def test_points_favour_the_witnesses_of_a_search():
    bump = Network.dense([[[3.0], [1.0]], [[1.0, -1.0]]], [[0.0, -2.0], [0.0]], "tanh")
    grid = np.linspace(0, 2, 20001)[:, None]
    top = grid[bump(grid).argmax()]  # near no unit's steepest point

    def at_top(x):
        return abs(x - top)[0] < 1e-3

    assert finds(points(Box([-100], [100]), bump), at_top)
    assert not finds(points(Box([-100], [100]), bump, search=False), at_top)


def test_points_favour_corners_and_given_points():
    box, special = Box([-0.37] * 12, [0.81] * 12), np.linspace(0.1, 0.7, 12) ** 3
    assert finds(points(box), lambda x: set(x) == {-0.37, 0.81})
    assert finds(points(box, near=Interval(special)), lambda x: np.array_equal(x, special))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    "box",
    [
        Box(["0.1", "-0.7"], ["0.3", "-0.6"]),
        Box(["-inf", "1e-320"], ["inf", "1e400"]),
        Box(["-1e-50", "2"], ["1e-50", "2"]),
        Box(["-1.7e308", "-inf"], ["1.7e308", "-6e4"]),
    ],
)
@pytest.mark.filterwarnings("error")
def test_points_are_of_the_type_and_in_the_exact_box(box, dtype):
    @settings(max_examples=25)
    @given(points(box, random_network(3), dtype=dtype, search=False))
    def check(x):
        assert is_of_type(x, dtype) and box.contains(x)

    check()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: points(Box(["0.1"], ["0.1"], ["speed"])), "no float64 number .* 'speed'"),
        (lambda: points(Box([1.0001], [1.0002]), dtype="float16"), "no float16 number"),
        (lambda: points(Box([1e5], [1e6]), dtype=np.float16), "no float16 number"),
        (lambda: points(cube(3), random_network(1)), "2 inputs"),
        (lambda: points(cube(3), near=[0.0, 1.0]), "near"),
        (lambda: points(cube(1), dtype="int8"), "float type"),
        (lambda: intervals(2, 1), "empty"),
        (lambda: find(networks(0), bool), "n_inputs"),
        (lambda: find(networks(max_weight=math.nan), bool), "max_weight"),
        (lambda: find(networks(activations="swish"), bool), "unknown activation"),
    ],
)
def test_bad_arguments_are_named(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_points_shrink_to_zeros_and_short_decimals():
    assert find(points(Box([-1, 2, -9], [1, 5, "-0.5"])), lambda x: True).tolist() == [0, 2, -0.5]
    first, second, third = find(points(cube(3)), lambda x: x[1] > 0.3)
    assert first == third == 0 and second == round(second, 1)
    assert np.count_nonzero(find(points(cube(784)), lambda x: x[400] > 0.3)) <= 784 // 16


def test_a_point_on_a_spike_shrinks_in_the_inputs_that_do_not_matter():
    line = spikes.in_first_layer(0)
    (first, *rest), biases = ([t.values for t in line.parameters[part::2]] for part in (0, 1))
    net = Network.dense([first * [0, 1, 0], *rest], biases, "relu")
    x = find(points(cube(3), net), lambda x: net(x)[0] > 0.5)
    assert x[0] == x[2] == 0 and x[1] == round(x[1], 5)


def test_the_other_strategies_shrink():
    assert find(intervals(), lambda x: True) == Interval(0)
    assert find(boxes(), lambda box: True, settings=SHRINK) == Box([0], [0])
    net = find(networks(), lambda net: net(np.zeros(net.n_inputs))[0] > 0.5, settings=SHRINK)
    assert net.sizes == (1, 1, 1, 1)
    assert sum(np.count_nonzero(tensor.values) for tensor in net.parameters) <= 2


@given(intervals("0.1", 7, shape=(2, 3), precision=80))
def test_intervals_keep_to_their_limits(x):
    lo, hi = x.exact_bounds()
    assert x.shape == (2, 3) and x.precision == 80
    assert np.all(Fraction("0.1") <= lo) and np.all(lo <= hi) and np.all(hi <= 7)


def test_intervals_come_in_every_sort():
    every = st.from_type(Interval)
    assert finds(every, lambda x: x.is_empty) and finds(every, lambda x: x.is_point)
    assert finds(every, lambda x: not x.is_bounded) and finds(every, lambda x: 1 < x.width < math.inf)
    assert not finds(
        intervals(allow_empty=False, allow_unbounded=False), lambda x: x.is_empty | ~x.is_bounded
    )


def test_the_types_do_not_stand_in_for_their_base_classes():
    assert not finds(st.from_type(Sized), lambda x: isinstance(x, Interval | Box))


@given(st.data(), st.sampled_from(DTYPES))
def test_boxes_lie_within_and_hold_a_point(data, dtype):
    within = Box(["0.1", "-inf"], ["0.3", 5], ["a", "b"])
    box = data.draw(boxes(within, dtype=dtype))
    assert box.names == within.names and within.contains(box.lower) and within.contains(box.upper)
    assert box.contains(data.draw(points(box, dtype=dtype)))


@given(networks(2, 3, depth=2, width=4, activations="tanh", max_weight=0.3, residual=False, dtype="float16"))
def test_networks_have_the_shape_and_weights_asked_for(net):
    assert net.sizes == (2, 4, 4, 4, 4, 3) and net.nodes[1].op.name == "tanh"
    for tensor in net.parameters:
        assert np.array_equal(tensor.values, tensor.values.astype(np.float16))
        assert np.abs(tensor.values).max() <= 0.3


def test_networks_may_be_residual():
    assert finds(st.from_type(Network), lambda net: any(isinstance(node.op, Sum) for node in net.nodes))
