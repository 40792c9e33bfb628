"""Each step of a Taylor model against exact rationals, on data where only the rounding terms save it."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from intsens import Interval
from intsens.arithmetic import Matrix
from intsens.arithmetic.linear import AffineMap, Quadratic
from intsens.arithmetic.linear.ceilings import line_above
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


def model_of(seed, precision, higher=1.0, rest=0.0):
    coefficients = noise(seed, COUNT, TERMS, SIZE)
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
