"""The example of Ochnio and de Angelis, and each of the paper's claims about it."""

from fractions import Fraction

import numpy as np
import pytest

import intsens
from intsens import Box, Interval, Network, function_indices, parameter_indices
from intsens.analyses.examples import cubic, cubic_network, cubic_sweep
from tests.analyses.indices.oracle import encloses, exactly, natural_of_parameters

NET, T = cubic_network(), cubic_sweep(161)
AT_ONE = "0 11/45 29/270 11/45 0 0 11/45 29/270 11/45 0 0 29/540 22/135 29/540 0 29/270"


@pytest.fixture(scope="module")
def figure():
    return parameter_indices(NET, T, radius=1)


def unit(figure, number):
    """The indices of a unit's two weights and its bias, (points, 3). The paper counts units from 1."""
    return figure.values[:, 0, number - 1 : 15 : 5]


@pytest.mark.parametrize("extension", ["natural", "exact"])
@pytest.mark.parametrize(("precision", "width"), [(53, 1e-12), (200, 1e-50)])
def test_the_indices_at_one(extension, precision, width):
    result = parameter_indices(NET, [1], radius=1, extension=extension, precision=precision)
    assert result.values.shape == (1, 16) and result.values.width.max() <= width
    assert result.values.contains([Fraction(value) for value in AT_ONE.split()]).all()


def test_the_whole_figure_is_narrow_and_holds_the_definition(figure):
    assert (
        figure.values.width.max() <= 1e-12 and figure.defined.all() and figure.overestimate.contains(1).all()
    )
    for k in (7, 66, 77, 131):
        truth = natural_of_parameters(NET, T[k], 1, 0, 30, numbers=exactly)
        lo, hi = map(exactly, figure.values[k].exact_bounds())
        assert ((lo - 1e-100 <= truth) & (truth <= hi + 1e-100)).all()


@pytest.mark.parametrize(("number", "side", "edge"), [(1, -1, 0), (4, 1, Fraction(1, 2)), (5, 1, 1)])
def test_units_matter_on_their_own_side_only(figure, number, side, edge):
    own = side * (T[:, 0] - edge) > 0
    assert (unit(figure, number).lo[own] > 0).all() and unit(figure, number).hi[~own].max() < 1e-13


def test_the_input_weights_and_biases_are_high_there_but_the_output_weights_are_not(figure):
    for number in (1, 4, 5):
        weight, bias, outgoing = unit(figure, number).max(0)
        assert weight.lo > 0.24 and bias.lo > 0.24 and outgoing.hi < 0.06


def test_it_is_the_curvature_that_changes_sign_at_one():
    assert cubic(Interval("[0.9, 1.1]")).lo > 4
    assert [cubic(t + 1) - 2 * cubic(t) + cubic(t - 1) for t in (0, 1, 2)] == [-6, 0, 6]


def test_not_every_index_peaks_near_one(figure):
    peaks = dict(zip(figure.names, T[figure.values.mid[:, 0].argmax(axis=0), 0], strict=True))
    assert [name for name, t in peaks.items() if not -1 <= t <= 2] == [
        "W1[0,0]",
        "W1[4,0]",
        "W2[0,0]",
        "W2[0,4]",
    ]
    assert (figure.values[T[:, 0] == 1].hi < 1e-13).sum() == 6


def test_the_third_unit_is_removable_although_its_indices_are_not_small(figure):
    smaller = Network.dense([[[-1], [-1], [1], [1]], [[-13, -5, 5, 13]]], [[-1, 0, -2, -3], [5]], "relu")
    assert intsens.difference_bound(NET, smaller, Box([-3], [5])).value.hi < 1e-11
    assert unit(figure, 3)[T[:, 0] == 1][0, 2].contains(Fraction(22, 135))


def test_an_index_shows_what_may_be_active_within_the_radius(figure):
    assert not NET.sweep([1.0])[2].any()
    assert figure.ranking(point=80)[0] == ("W1[1,0]", "W1[3,0]", "b1[1]", "b1[3]")


def test_zero_need_not_mean_independence_and_full_dependence_is_below_one():
    box = Box([-1], [1])
    assert function_indices(lambda x: x[0] ** 2, box, parts=2, extension="natural").values.hi < 1e-14
    assert function_indices(lambda x: x[0] ** 3, box, extension="natural").values.contains(Fraction(29, 30))


def test_a_network_trained_on_the_cubic():
    t = T.astype(float)
    trained = intsens.fit(t, cubic(t), [5], "relu")
    ours, papers = (np.sqrt(np.mean((net(t) - cubic(t)) ** 2)) for net in (trained, NET))
    assert ours < papers
    result = parameter_indices(trained, [0.5], radius=1)
    assert encloses(result, natural_of_parameters(trained, [0.5], 1, 0, 30), 1e-13)
    assert result.values.width.max() <= 1e-12
