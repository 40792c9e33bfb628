"""What `examine` keeps of a box, against exact rationals and against dense samples."""

from fractions import Fraction

import numpy as np
import pytest

from intsens import Interval, Network
from intsens.propagation import derived
from intsens.propagation.relaxation import Relaxation
from intsens.search import Problem
from intsens.search.examine import _above_level, examine
from tests.networks import random_network

exact = np.vectorize(Fraction, otypes=[object])


@pytest.mark.parametrize("precision", [53, 128])
def test_a_box_is_cut_just_outside_where_a_line_meets_its_level(precision):
    rng = np.random.default_rng(0)
    slopes, maxima = rng.normal(size=(200, 2)), rng.random(200)
    level, (lo, hi) = maxima * rng.random(200) ** 4, np.sort(rng.normal(size=(2, 200, 2)), axis=0)
    steps = (exact(maxima) - exact(level))[:, None] / abs(exact(slopes))
    low, high = map(exact, _above_level(slopes, maxima, level, lo, hi, precision))
    spare = (
        np.where(slopes > 0, np.maximum(exact(lo), exact(hi) - steps), exact(lo)) - low,
        high - np.where(slopes < 0, np.minimum(exact(hi), exact(lo) + steps), exact(hi)),
    )
    assert 0 <= np.min(spare) <= np.max(spare) < 1e-14


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("starts", [[0], [0, 1, 2, 3], [0, 3]], ids=["one", "several", "minima"])
@pytest.mark.parametrize("order", [1, 2])
def test_the_kept_part_holds_the_maximum_of_every_open_objective(seed, starts, order):
    net, rng = random_network(seed, width=6, gain=2.5), np.random.default_rng(seed)
    rows = 1 if starts == [0] else 4
    whole = Interval([[-9.0, -9.0]]), Interval([[9.0, 9.0]])
    elements, signs = np.array([0, 1, 0, 1])[:rows], np.array([1.0, -1, -1, 1])[:rows]
    problem = Problem(derived.outputs(net, 53), *whole, elements, signs, np.array(starts))
    lo = rng.normal(size=(60, 2))
    hi = lo + rng.choice([0, 0.02, 0.3, 1.5], (60, 2), p=[0.1, 0.3, 0.3, 0.3])
    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, 17)] * 2), axis=-1).reshape(-1, 1, 2)
    points = np.clip(lo + grid * (hi - lo), lo, hi)
    values = problem.least(net(points)[..., elements] * signs)  # (points, boxes, objectives)
    levels = values.max(axis=0) - np.ptp(values, axis=0) * rng.choice([-0.2, 0.01, 0.3], values.shape[1:])
    found = examine(problem, lo, hi, np.full(levels.shape, np.inf), levels, order)
    assert np.all(values <= found.upper + 1e-12)
    assert np.any(found.keep_lo > lo)
    # A point above its level is kept, or else it is no higher than the nearest one that is.
    nearest = problem.least(net(np.clip(points, found.keep_lo, found.keep_hi))[..., elements] * signs)
    assert np.all((values <= levels + 1e-12) | (values <= nearest + 1e-12))


def test_a_rising_objective_keeps_an_unbounded_side():
    net, lo, hi = Network.dense([[[1.0, -1.0]]], [[0.0]], ["tanh"]), [[0.0, -np.inf]], [[np.inf, 0.0]]
    ends = Interval(lo, hi)
    problem = Problem(derived.outputs(net, 53), ends.lower, ends.upper, *map(np.array, ([0], [1.0], [0])))
    found = examine(problem, np.array(lo), np.array(hi), np.array([[np.inf]]), np.array([[0.5]]))
    assert (found.keep_lo.tolist(), found.keep_hi.tolist()) == (lo, hi)


def test_a_box_closes_when_the_face_that_its_objective_rises_to_is_below_the_level(monkeypatch):
    """A loose line that falls leaves only x < 0.25 above the level, while f(x) = x rises."""
    lo, hi = np.array([[0.0]]), np.array([[1.0]])
    monkeypatch.setattr(Relaxation, "lines", lambda *_: (np.array([[-4.0]]), np.array([5.0])))
    monkeypatch.setattr(Problem, "row_ends", lambda *_: np.array([[9.0]]))
    program = derived.outputs(Network.dense([[[1.0]]], [[0.0]]), 53)
    problem = Problem(program, Interval(lo), Interval(hi), *map(np.array, ([0], [1.0], [0])))
    assert examine(problem, lo, hi, np.array([[np.inf]]), np.array([[4.0]])).upper == 4
