import pickle

import numpy as np
import pytest

from intsens import InputError, Interval, Network
from intsens.network import Hinge, Node
from tests.networks import holds, points_in, random_box, random_network, truth


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(("precision", "width"), [(53, 1e-11), (200, 1e-50)])
def test_sweep_and_jacobian_hold_the_truth_and_are_thin_at_a_point(seed, precision, width):
    net = random_network(seed)
    box = random_box(seed, net)
    over_box = net(box.outer(precision)), net.jacobian(box.outer(precision))
    for x in points_in(box, 4):
        at = Interval(x, precision=precision)
        results = zip(
            over_box, (net(at), net.jacobian(at)), (net(x), net.jacobian(x)), truth(net, x), strict=True
        )
        for wide, thin, estimate, true in results:
            assert holds(wide, true)
            assert holds(thin, true)
            assert thin.width.max() < width
            assert estimate == pytest.approx(true.astype(float), abs=1e-11)


def test_batches_keep_their_shape():
    net, x = random_network(0, inputs=3), np.zeros((4, 5, 3))
    for given in (x, Interval(x)):
        assert net(given).shape == (4, 5, 2)
        assert net.jacobian(given).shape == (4, 5, 2, 3)


def test_a_large_batch_gives_each_box_its_own_result():
    net, x = random_network(1, width=40), np.random.default_rng(0).normal(size=(3, 1500, 2))
    together = net(Interval.around(x, 0.01))
    assert together.shape == (3, 1500, 2)
    assert together[2, 1400].lo == pytest.approx(net(Interval.around(x[2, 1400], 0.01)).lo, abs=1e-12)


def test_cancellation_keeps_the_truth():
    net = Network.dense([[[1.0]], [[1.0]]], [[2.0**53], [-(2.0**53)]], "relu")
    assert Interval(0, 1).subset(net(Interval([0], [1]))).all()


def test_uncertain_weights_cover_every_choice():
    net = random_network(1)
    uncertain = net.with_parameters({p.name: Interval.around(p.values, 0.125) for p in net.parameters})
    moved = net.with_parameters(
        {p.name: p.values + 0.12 * np.sign(np.sin(40 * p.values)) for p in net.parameters}
    )
    value, jacobian = truth(moved, [0.5, -1.0])
    assert holds(uncertain(Interval([0.5, -1.0])), value)
    assert holds(uncertain.jacobian(Interval([0.5, -1.0])), jacobian)


def test_a_network_pickles_and_keeps_its_own_copy_of_the_weights():
    weights = np.ones((1, 2))
    net = Network.dense([weights], [[0.0]])
    weights[:] = 7
    assert net(Interval([1, 2])) == Interval(3)
    assert pickle.loads(pickle.dumps(net))([1, 2]) == 3


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Network.dense([[[np.nan]]], [[0]]), "'W1'.*NaN"),
        (lambda: Network.dense([[[1.0]]], [[0, 0]]), "one bias for each output"),
        (lambda: Network.dense([[[1.0], [1.0, 2.0]]], [[0, 0]]), "'W1'"),
        (lambda: Network.dense([[[1.0]], [[1.0, 1.0]]], [[0], [0]]), "takes 2 values but is given 1"),
        (lambda: Network(3, (Node(Hinge(kink=(0.0, 1.0)), (0,)),)), "takes 2 values but is given 3"),
        (lambda: Network.dense([[[1.0]]], [[0]], ["swish"]), "unknown activation"),
        (lambda: Network.dense([[[1.0]]], [[0]])([1, 2]), "has 1 inputs"),
        (lambda: Network.dense([[[1.0]]], [[0]])(Interval.empty(1)), "empty"),
    ],
)
def test_bad_networks_and_inputs_are_refused(build, message):
    with pytest.raises(InputError, match=message):
        build()
