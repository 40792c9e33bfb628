"""Each step of a Taylor model against exact rationals, on data where only the rounding terms save it."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from intsens import Interval
from intsens.arithmetic import Matrix
from intsens.arithmetic.fusion.formula import centre, point
from intsens.arithmetic.linear import AffineMap, Expansion, Quadratic
from intsens.arithmetic.linear.ceilings import Choice, line_above
from intsens.arithmetic.linear.polynomials import pairs
from intsens.network import Sum
from intsens.propagation.elementwise import Product
from intsens.propagation.expansions import Expander
from tests.arithmetic.test_linear import each_precision, exact, noise

COUNT, SIZE, VARIABLES, TERMS = 12, 5, 3, 9
PLACES = [np.array(place) for place in product([-1, 0, 1], repeat=VARIABLES)]


def monomials(place):
    left, right = pairs(len(place))
    return np.r_[place, place[left] * place[right]].astype(object)


def polynomial(model, place):
    return (exact(model.coefficients) * monomials(place)[:, None]).sum(axis=1)


def inside(interval, values):
    lo, hi = interval.exact_bounds()
    return np.all((lo <= values) & (values <= hi))


def model_of(seed, precision, higher=1.0, rest=0.0, linear=1.0):
    coefficients = noise(seed, COUNT, TERMS, SIZE)
    coefficients[:, :VARIABLES] *= linear
    coefficients[:, VARIABLES:] *= higher
    return Quadratic(
        coefficients, VARIABLES, Interval(noise(seed + 9, COUNT, SIZE) * rest, precision=precision)
    )


@each_precision
def test_the_range_holds_the_polynomial(precision):
    aligned = np.abs(noise(0, COUNT, TERMS, SIZE)) * np.resize([1, -1], SIZE)  # the ends are then attained
    for model in model_of(0, precision), Quadratic(aligned, VARIABLES, model_of(0, precision).rest):
        assert all(inside(model.range, polynomial(model, place)) for place in PLACES)
    assert model.range.mag == pytest.approx(np.abs(aligned).sum(axis=1), rel=1e-13)


@each_precision
@pytest.mark.parametrize("sign", [-1, 1])
def test_each_extent_is_rounded_outward(precision, sign):
    coefficients = np.abs(noise(0, COUNT, TERMS, SIZE)) * sign
    model, sizes = Quadratic(coefficients, VARIABLES, model_of(0, precision).rest), abs(exact(coefficients))
    assert np.all(exact(model.linear) >= sizes[:, :VARIABLES].sum(axis=1))
    assert np.all(exact(model.size) >= sizes.sum(axis=1))
    assert inside(model.curve, sizes[:, VARIABLES:].sum(axis=1) * sign)


@each_precision
@pytest.mark.parametrize(
    ("linear", "higher", "rest", "weight", "doubt"),
    [(0, 1, 0, 1, 0), (0, 0, 1, 1, 0.1), (1e-320, 0, 0, 1, 0), (1e-200, 0, 0, 1e-200, 0)],
)
def test_a_map_charges_for_each_part_of_a_model(precision, linear, higher, rest, weight, doubt):
    w, model = noise(1, SIZE, SIZE) * weight, model_of(0, precision, higher, rest, linear)
    after, _ = model.through_map(AffineMap(Matrix(Interval(w, w + abs(w) * doubt, precision=precision))))
    for place in PLACES[:3]:
        true = (polynomial(model, place) + exact(model.rest.lo)) @ exact(w).T
        assert inside(after.rest, true - polynomial(after, place))


@each_precision
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("scale", [1.0, 1e-320])
def test_a_model_through_a_map(precision, sparse, scale):
    w, model = noise(1, SIZE, SIZE) * scale, model_of(0, precision)
    values = Interval(w, precision=precision)
    places = np.indices(w.shape).reshape(2, -1)
    step = AffineMap(Matrix.sparse(values.ravel(), *places, w.shape) if sparse else Matrix(values))
    after, charge = model.through_map(step)
    for place in PLACES:
        remainder = polynomial(model, place) @ exact(w).T - polynomial(after, place)
        assert inside(after.rest, remainder) and inside(charge, remainder)
    assert after.rest.width.max() < 1e-8


@each_precision
@pytest.mark.parametrize(
    ("op", "higher", "rest"), [(Sum(), 1, 0), (Product(), 0, 0), (Product(), 0, 1), (Product(), 1, 1)]
)
def test_a_model_through_a_step(precision, op, higher, rest):
    sources = [model_of(seed, precision, higher, rest) for seed in (0, 1)]
    after, planes = Quadratic.through(Expander(op), sources)
    rests = [exact(source.rest.lo) for source in sources]
    for place in PLACES:
        p, q = (polynomial(source, place) + e for source, e in zip(sources, rests, strict=True))
        remainder = (p + q if isinstance(op, Sum) else p * q) - polynomial(after, place)
        local = remainder - sum(exact(slope) * e for slope, e in zip(planes.above, rests, strict=True))
        assert inside(after.rest, remainder) and inside(Interval(planes.floor, planes.ceiling), local)
    if not (higher and rest):
        assert after.rest.width.max() < 1e-8


@dataclass(frozen=True)
class Exactly:
    """A step that is its own expansion, so that no band hides a missing term."""

    factors: tuple[float, ...]

    def expansion(self, p, q, p0, q0):
        return Expansion(self.factors[:2], self.factors[2:], point(0.0, p))


@each_precision
@pytest.mark.parametrize(
    ("factors", "linear", "higher", "rest"),
    [
        *((np.eye(5)[k] * 0.3, (1, 1), 0, 0) for k in range(5)),
        *((np.eye(5)[k] * 0.3, (linear, linear), 1, 0) for k in range(2, 5) for linear in (0, 100)),
        ([0.3, -0.3, 0, 0, 0], (0, 0), 0, 1),
        ([0.3, 0, 0, 0, 0], (1e-320, 0), 0, 0),
        ([0, 0, 0, 5e-324, 0], (1, 1e200), 0, 0),
    ],
)
def test_each_term_of_a_step_is_paid_for(precision, factors, linear, higher, rest):
    sources = [model_of(seed, precision, higher, linear=linear[seed]) for seed in (0, 1)]
    for source, share in zip(sources, (1, 1 + 1e-9), strict=True):  # so that the two nearly cancel
        source.rest = Interval(noise(5, COUNT, SIZE) * rest * share, precision=precision)
    after, planes = Quadratic.through(Exactly(tuple(map(float, factors))), sources)
    (a, b, aa, ab, bb), (e, f) = exact(factors), (exact(source.rest.lo) for source in sources)
    anchors = [exact(centre(source.rest + source.curve)) for source in sources]
    for place in PLACES[0], PLACES[2], PLACES[-1]:
        u, w = (
            polynomial(sources[0], place) + e - anchors[0],
            polynomial(sources[1], place) + f - anchors[1],
        )
        remainder = a * u + b * w + aa * u * u + ab * u * w + bb * w * w - polynomial(after, place)
        assert inside(Interval(planes.floor, planes.ceiling), remainder - a * e - b * f)


@each_precision
@pytest.mark.parametrize(("ridged", "tilt", "far"), [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 1, 1)])
def test_a_tangent_stays_above_where_it_touches(precision, ridged, tilt, far, monkeypatch):
    """Parabolas in one variable, with every choice made to touch them at `place`."""
    rng = np.random.default_rng(0)
    place, ridge, radius, middle, bend, slope = rng.uniform(0.1, 1, (6, 200, 1))
    ridge, bend, middle = ridge * ridged, -bend * (1 - ridged) - ridge * ridge * ridged, middle * far * 1e6
    choice = Choice(ridge, (ridge * place)[:, 0], np.stack([place, place]))
    monkeypatch.setattr("intsens.arithmetic.linear.ceilings._choose", lambda *_: choice)
    rows = np.c_[slope * tilt - 2 * bend * place, bend]
    slopes, constants = line_above(rows, Interval(middle, precision=precision), radius)
    at = exact(place)
    line = (exact(slopes) * (exact(middle) + exact(radius) * at))[:, 0] + constants.exact_bounds()[1]
    gaps = line - (exact(rows) * np.c_[at, at * at]).sum(axis=1)
    assert 0 <= gaps.min() <= gaps.max() < 1e-14 * (1 + far * 1e7)


@each_precision
@pytest.mark.parametrize("kind", ["any", "flat", "ridge"])
def test_a_line_lies_above_its_polynomial(precision, kind):
    rng, (left, right) = np.random.default_rng(0), pairs(VARIABLES)
    rows, ridge = noise(0, 60, TERMS), rng.normal(size=(60, VARIABLES))
    if kind == "flat":
        rows[:, VARIABLES:] = 0
    if kind == "ridge":  # −(r·ξ − c)² + c², whose crest crosses the box
        crest = rng.uniform(-0.5, 0.5, (60, 1)) * np.abs(ridge).sum(axis=1, keepdims=True)
        rows = np.c_[2 * crest * ridge, -ridge[:, left] * ridge[:, right] * np.where(left == right, 1, 2)]
    middle, radius = noise(1, 60, VARIABLES), np.abs(noise(2, 60, VARIABLES))
    slopes, constants = line_above(rows, Interval(middle, precision=precision), radius)
    gaps = np.array(
        [
            (exact(slopes) * (exact(middle) + exact(radius) * place)).sum(axis=1)
            + constants.exact_bounds()[1]
            - exact(rows) @ monomials(place)
            for place in product(*[[Fraction(k, 2) for k in range(-2, 3)]] * VARIABLES)
            for place in [np.array(place)]
        ]
    )
    assert gaps.min() >= 0
    if kind == "flat":
        assert gaps.max() < 1e-8
    if kind == "ridge":
        top = (slopes * middle + np.abs(slopes) * radius).sum(axis=1) + constants.hi
        assert top == pytest.approx(crest[:, 0] ** 2, abs=1e-4)


def test_a_polynomial_that_overflowed_has_no_line_above_it():
    rows = np.array([[1.0, np.nan], [np.inf, 0.0], [1.0, 0.0]])
    _, constants = line_above(rows, Interval(np.zeros((3, 1))), np.ones((3, 1)))
    assert (constants.hi == np.inf).tolist() == [True, True, False]


@each_precision
def test_a_model_that_overflowed_has_no_bound(precision):
    model = Quadratic(
        np.array([[[1e308], [1e308], [0], [0], [0]]]), 2, Interval([[-1e308]], precision=precision)
    )
    assert model.range.hi >= 1e308
