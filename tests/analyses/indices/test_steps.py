"""Each step of the methods against its own claim, where the slack in a whole index would hide a slip."""

from fractions import Fraction
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from intsens import Box, Interval, Network, function_indices
from intsens.analyses.indices.cuts import Cuts
from intsens.analyses.indices.searched import Subject, _roots
from intsens.analyses.indices.slopes import LayerSlopes
from intsens.analyses.indices.variables import Radii
from intsens.arithmetic.twin import Twin
from intsens.network import Hinge, Linear, Node, Parameter, Pattern, Sum
from intsens.propagation.indices.faces import Faces
from intsens.propagation.indices.formulas import Unary
from intsens.propagation.indices.narrowing import Inward, _sum_past, mean_through_hinge, through_product
from intsens.propagation.indices.natural import image
from intsens.propagation.indices.wiring import Wiring
from tests.analyses.indices import oracle
from tests.networks import random_network


def wired(net, radius):
    return Wiring.of_parameters(net, *Radii(net, radius, 0).sides(53))


def chain(*ops):
    return Network(ops[0].shape[1], tuple(Node(op, (k,)) for k, op in enumerate(ops)))


def linear(name, weight, bias, **options):
    return Linear(Parameter(name, weight), Parameter(name.lower(), bias), **options)


def branching():
    """A filter whose two results add up, and then a sum that reads one value twice."""
    pattern = Pattern.diagonal(2, np.zeros(2, dtype=int))
    first = linear("K", [1.0], [0.5], pattern=pattern, bias_elements=np.zeros(2, dtype=int))
    nodes = chain(first, linear("W", [[1.0, 1.0]], [0.0]), Hinge()).nodes
    return Network(2, (*nodes, Node(Sum(), (3, 3)), Node(linear("V", [[1.0]], [0.0]), (4,))))


@pytest.mark.parametrize("net", [branching(), random_network(3, ("tanh",), width=2, outputs=1)])
def test_a_face_with_slack_holds_what_letting_one_variable_go_gives(net):
    faces, centre, x = Faces(wired(net, 0.25)), oracle.parameters_of(net), Interval([[1.0, 1.0]])
    seeds, count = np.ones((1, 1)), len(centre)
    moved = Interval(centre + np.r_[np.eye(count), -np.eye(count)] / 2)
    each = faces._gradient(x[[0] * 2 * count], seeds.repeat(2 * count, 0), moved, None)
    for k in range(count):
        slack = Interval(np.eye(count)[[k]] / 2)
        for found, own in zip(faces._gradient(x, seeds, Interval([centre]), slack), each, strict=True):
            assert not (own[[k, count + k]] & found).is_empty.any()


def test_a_variable_that_meets_one_sum_twice_is_entangled():
    rows, columns = np.array([0, 0, 1, 1, 2]), np.array([0, 1, 1, 2, 2])
    pattern = Pattern((3, 3), rows, columns, np.array([0, 0, 1, 2, 2]))
    net = chain(linear("K", np.ones(3), np.ones(3), pattern=pattern))
    assert Faces(wired(net, 1)).entangled.tolist() == [True, False, True, False, False, False]


def test_an_image_holds_a_turning_point_that_was_not_named():
    result = image(np.square, Twin.of(Interval(-1, 2)))
    assert result.lo.contains(0) and image(np.cos, Twin.of(Interval(-1, 2))).hi.contains(1)


def test_a_slope_across_a_pole_is_unknown():
    assert Unary("reciprocal").partials(Interval([-1], [1]))[0] == Interval.entire()


@pytest.mark.parametrize("precision", [53, 200])
def test_searched_slices_end_at_real_cut_points(precision):
    run = partial(function_indices, parts=3, pinching=True, precision=precision)
    result = run(lambda x: np.maximum(x[0] * 3 - 1, 0) * 2.0**60, Box([0], [1]))
    assert result.pinching.contains([0, 2**60, 2**60]).all()


def test_a_searched_width_holds_for_every_value_of_an_uncertain_constant():
    result = function_indices(lambda x: x[0] * Interval(1, 2), Box([0], [1]), parts=2, pinching=True)
    assert result.width.contains([1, 2]).all() and result.pinching[0, 0, 0].contains([0.5, 1]).all()


def test_a_mean_move_passes_through_a_product_whose_factors_straddle_zero():
    # [−1, 1]·[−½, 1] and [−1, 1]·[−1, ½] are both [−1, 1], though each end moves by ¼ on average.
    ends, mean = Twin(Interval([-1], [-0.5]), Interval([0.5], [1])), Interval([0.25])
    moved = through_product(Twin.of(Interval([-1], [1])), ends, Inward(mean, mean))
    assert moved.rise.contains(0).all() and moved.fall.contains(0).all()


@pytest.mark.parametrize("precision", [53, 200])
@pytest.mark.parametrize("count", [1, 2, 7, 30])
@pytest.mark.parametrize("hinge", [Hinge(), Hinge(left=0.1), Hinge(left=1.0, right=0.0, kink=0.25)])
def test_evenly_spaced_moves_pass_a_kink_in_closed_form(hinge, count, precision):
    ends = np.random.default_rng(count).integers(-8, 9, (2, 60)).astype(object) * Fraction(1, 12)
    steps = np.array([[Fraction(1, 24)], [Fraction(-1, 36)]]) * (np.arange(60) % 4)

    def image(z):
        kink = Fraction(hinge.kink)
        return np.minimum(z - kink, 0) * Fraction(hinge.left) + np.maximum(z - kink, 0) * Fraction(
            hinge.right
        )

    truth = abs(sum(image(ends + n * steps) - image(ends) for n in range(count))) / Fraction(count)
    z, mean = (Interval(each, precision=precision) for each in (ends, abs(steps) * Fraction(count - 1, 2)))
    found = np.stack(mean_through_hinge(hinge, Twin(*z), Inward(*mean), count))
    assert found.contains(truth).all() and found.width.max() < 2.0 ** (7 - precision)


def test_a_series_past_a_kink_holds_wherever_it_is_said_to_start():
    first, one = np.arange(7.0), Interval(np.ones(7))
    total = _sum_past(one * 2.5, one, first, 6 - first, first - 1, (first + 5) / 2)
    assert total.contains(0.5 + 1.5 + 2.5).all() and total.is_point.tolist() == (first == 3).tolist()


@pytest.mark.parametrize("hinge", [Hinge(), Hinge(left=1.0, right=0.0, kink=0.25), Hinge(left=-1.0)])
def test_the_mean_and_the_farthest_move_hold_those_of_the_slices(hinge):
    given = np.sort(np.random.default_rng(0).integers(-8, 9, (3, 2, 400)), axis=1).astype(object)
    (w, x, rest), parts, kink = given * Fraction(1, 4), 5, Fraction(hinge.kink)
    rest = np.array([rest[0]] * 2)

    def neuron(weight):
        products = (weight[:, None] * x).reshape(4, -1)
        return np.array([products.min(axis=0), products.max(axis=0)]) + rest

    def activated(z):
        gaps = np.array([*z, np.clip(kink, *z)]) - kink
        values = np.minimum(gaps, 0) * Fraction(hinge.left) + np.maximum(gaps, 0) * Fraction(hinge.right)
        return np.array([values.min(axis=0), values.max(axis=0)])

    points = np.array([w[0] + (w[1] - w[0]) * Fraction(n, parts) for n in range(parts + 1)])
    moves = abs(np.array([activated(neuron(points[n : n + 2])) for n in range(parts)]) - activated(neuron(w)))
    layer = SimpleNamespace(cuts=Cuts.of(["w"], parts, None, None), activation=hinge)
    mean, farthest = LayerSlopes._mean_moves(layer, *(Twin(*Interval(ends)) for ends in (w, x, neuron(w))))
    assert np.stack(mean).contains(moves.sum(axis=0) / Fraction(parts)).all()
    assert np.all(moves.max(axis=0) <= np.stack(farthest).exact_bounds()[1])


def test_the_ends_of_weights_given_as_text_are_enclosed_past_the_stored_bits():
    lo = np.array([Fraction(k, 31) for k in range(-30, 31)])
    hi, radius = lo + Fraction(1, 3), Fraction(1, 7)
    net = chain(Linear(Parameter("W", [[f"[{a}, {b}]" for a, b in zip(lo, hi, strict=True)]])))
    radii, slots = Radii(net, radius, 0), np.arange(len(lo))
    sides, _ = radii.sides(800)
    subject = Subject(SimpleNamespace(precision=800), radii.exact_sides(slots), slots)
    lower, upper = _roots(Cuts.of(list(map(str, slots)), 1, None, None), subject, slots[:0])
    for found, truth in [
        (sides.lo, lo - radius),
        (sides.hi, hi + radius),
        (lower, lo - radius),
        (upper, hi + radius),
    ]:
        assert found.contains(truth).all() and found.width.max() < 2.0**-508
