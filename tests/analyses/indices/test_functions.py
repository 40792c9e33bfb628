import math
from fractions import Fraction
from functools import partial

import numpy as np
import pytest

import intsens
from intsens import Box, InputError, LimitError, UnsupportedError, function_indices
from intsens.propagation.indices.formulas import RULES
from tests.analyses.indices.oracle import definition, encloses, exactly, true_width
from tests.networks import mp

both = pytest.mark.parametrize("extension", ["natural", "exact"])
SQUARE = Box([2, 2], [4, 4])


def ishigami(x):
    return np.sin(x[0]) + 5 * np.sin(x[1]) ** 2 + 0.1 * x[2] ** 4 * np.sin(x[0])


@both
def test_an_output_that_does_not_vary_has_no_indices(extension):
    result = function_indices(lambda x: (x[0], 5), SQUARE, extension=extension)
    assert result.defined.tolist() == [True, False] and (result.values[1] == intsens.Interval(0, 1)).all()
    assert result.values[0].contains([Fraction(29, 30), 0]).all() and result.values[0].width.max() < 1e-12


@both
def test_a_fixed_input_has_the_index_zero(extension):
    result = function_indices(lambda x: x[0] + x[1], Box([1, 1], [1, 5]), extension=extension)
    assert result.values.contains([0, Fraction(29, 30)]).all() and result.values.width.max() < 1e-12


@pytest.mark.parametrize(
    ("extension", "expected"), [("natural", ["0.735", "0.245"]), ("exact", ["0.49", "0.49"])]
)
def test_a_repeated_input_tells_the_extensions_apart(extension, expected):
    result = function_indices(lambda x: 2 * x[0] + x[1] - x[0], SQUARE, parts=50, extension=extension)
    assert result.values.contains(expected).all() and result.values.width.max() < 1e-11


@pytest.mark.parametrize(
    ("parts", "published", "digits"),
    [(100, [0.568, 0.181, 0.581], 3), (50, [0.55959783, 0.17373386, 0.57342851], 8)],
)
def test_the_published_ishigami_indices(parts, published, digits):
    problem = {"num_vars": 3, "names": ["a", "b", "c"], "bounds": [[-np.pi, np.pi]] * 3}
    natural = function_indices(ishigami, problem, parts=parts, extension="natural")
    assert natural.values.mid.round(digits).tolist() == [published] and natural.values.width.max() < 1e-12
    exact = function_indices(ishigami, problem, parts=parts)
    assert exact.names == ("a", "b", "c") and exact.converged
    assert not (exact.values & natural.values).is_empty.any()


def test_ranges_from_a_table_row_and_not_from_a_normal_distribution(tmp_path):
    (tmp_path / "inputs.txt").write_text("a 500 800 # mA\n")
    assert function_indices(lambda x: x[0], intsens.read_inputs(tmp_path / "inputs.txt").box).width.contains(
        300
    )
    with pytest.raises(InputError, match="norm"):
        function_indices(lambda x: x[0], {"names": ["a"], "bounds": [[10, 2]], "dists": ["norm"]})


@both
@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda x: np.log(x[1]) + x[0], r"is undefined within b in \[-1, 0\], because of log"),
        (lambda x: 0 * np.sqrt(x[0] - 3), r"is undefined within a in \[2, 2.5\], because of sqrt"),
        (lambda x: x[1] / (x[0] - 2.7), r"within a in \[2.7, 2.70001\], because of a div"),
        (lambda x: np.tan(x[0] / 2), r"a in \[3.14159, 3.1416\], because of tan"),
        (lambda x: x[1] ** 1.5, "is undefined within b in"),
        (lambda x: np.arcsin(x[0] / 3), "is undefined within a in"),
    ],
)
def test_an_undefined_region_is_named(f, message, extension):
    with pytest.raises(InputError, match=message):
        function_indices(f, Box([2, -1], [4, 1], ["a", "b"]), extension=extension)


def test_only_the_arithmetic_leaves_the_domain():
    run = partial(function_indices, lambda x: 1 / (x[0] * x[0] + 1), Box([-1], [1]), parts=4)
    assert run().values.contains(0.5).all() and run().overestimate.hi == np.inf
    with pytest.raises(InputError, match='use extension="exact"'):
        run(extension="natural")


@both
def test_a_box_may_reach_the_edge_of_the_domain(extension):
    run = partial(function_indices, parts=2, extension=extension)
    assert run(lambda x: np.sum(np.sqrt(x)), Box([0] * 30, [1] * 30)).values.contains(Fraction(1, 60)).all()
    result = run(lambda x: np.arcsin(abs(x[0])) + np.sqrt(1 - x[1] ** 2), Box([-1, -1], [1, 1]))
    assert result.values.contains(0).all() and result.converged


MPMATH = {"reciprocal": lambda z: 1 / z, "exp2": lambda z: 2**z, "log2": lambda z: mp.log(z, 2)}


@pytest.mark.parametrize("name", RULES)
def test_each_elementary_function(name):
    scalar = MPMATH.get(name) or getattr(mp, name.replace("arc", "a"))
    lo, hi = ([1.25, 1], [2.5, 2]) if name == "arccosh" else ([0.125, 1], [0.875, 2])

    def width(low, high):  # the function is monotone and positive, or monotone and negative
        ends = np.array([[scalar(z) for z in end[:, 0]] for end in (low, high)])[:, None] * [
            low[:, 1],
            high[:, 1],
        ]
        return (ends.max(axis=(0, 1)) - ends.min(axis=(0, 1)))[:, None]

    truth = definition(width, exactly(lo), exactly(hi), 3)
    run = partial(function_indices, lambda x: getattr(np, name)(x[0]) * x[1], Box(lo, hi), parts=3)
    for precision, most in ((53, 1e-13), (200, 1e-55)):
        result = run(extension="natural", precision=precision)
        assert encloses(result, truth, 1e-100) and result.values.width.max() < most
    assert encloses(result := run(), truth, 1e-100) and result.converged
    z = np.linspace(lo[0], hi[0], 5)
    assert RULES[name].slope(z) == pytest.approx([float(mp.diff(scalar, v)) for v in z])


MATRIX = np.array([[1.0, -2.0], [0.5, 1.0]])
ONCE = [
    lambda x: np.sin(3 * x[0]) * np.cos(4 * x[1]),
    lambda x: np.cosh(x[0]) - abs(x[1]) ** 1.5,
    lambda x: np.maximum(x[0] ** 3, np.minimum(x[1], 0.5) ** 2),
    lambda x: (x[0] + 2) ** x[1],
    lambda x: np.hypot(x[0], x[1]) / 3,
    lambda x: np.prod(np.clip(x, -0.5, 0.75)),
]
REPEATED = [
    lambda x: np.tanh(MATRIX @ x) @ [1, 2] + intsens.sigmoid(x[0]),
    lambda x: np.sum(np.cos(np.array([x[0], x[0] * x[1]]))) - 2 ** x[1],
    lambda x: np.mean(np.concatenate([x**2, -x])) + np.linalg.norm(x + 3) * np.max(x),
    lambda x: x[0] * (1 - x[0]) + np.dot(x, x[::-1]) / (3 + x[1]),
]


@pytest.mark.parametrize("f", ONCE + REPEATED)
def test_indices_of_functions_against_a_grid(f):
    lo, hi = np.array([-1.0, -0.5]), np.array([1.0, 1.5])
    axes = np.linspace(lo, hi, 97).T
    values = np.array([[f(np.array([u, v])) for v in axes[1]] for u in axes[0]])
    widths = [[np.ptp(v[24 * n : 24 * n + 25]) for n in range(4)] for v in (values, values.T)]
    truth = 1 - np.mean(widths, axis=1)[None] / np.ptp(values)
    result = function_indices(f, Box(lo, hi), parts=4)
    assert encloses(result, truth, 2e-3) and result.values.width.max() <= 0.01
    if f in ONCE:
        natural = function_indices(f, Box(lo, hi), parts=4, extension="natural")
        assert not (natural.values & result.values).is_empty.any() and natural.values.width.max() < 1e-12


def test_exact_indices_on_arb():
    f = lambda x: x[..., :1] * np.exp(-x[..., :1] * x[..., 1:])  # noqa: E731
    lo, hi = np.array([0.5, 1.0]), np.array([1.0, 1.5])
    result = function_indices(f, Box(lo, hi), parts=2, precision=100)
    assert encloses(result, definition(partial(true_width, f), lo, hi, 2), 1e-5) and result.converged


@both
def test_groups_pairs_and_pinching(extension):
    run = partial(
        function_indices, lambda x: x[0] * x[1] + x[2], Box([0] * 3, [2] * 3), parts=2, extension=extension
    )
    pairs = run(pairs=True, pinching=True)
    assert pairs.names == ("x0 × x1", "x0 × x2", "x1 × x2")
    assert pairs.pinching[0, 0].contains([3, 4, 4, 5]).all() and pairs.values[0, 0].contains(Fraction(1, 3))
    groups = run(groups={"product": ["x0", "x1"], "all": range(3)}, pinching=True)
    assert groups.pinching.contains([[3, 5], [2, 4]]).all() and groups.values.width.max() < 0.01


@pytest.mark.parametrize(
    ("f", "error", "message"),
    [
        (lambda x: math.sin(x[0]), UnsupportedError, "math module"),
        (lambda x: x[0] if x[0] > 3 else x[1], UnsupportedError, "branches"),
        (lambda x: np.floor(x[0]), UnsupportedError, "numpy.floor"),
        (lambda x: np.sort(x), UnsupportedError, "numpy.sort"),
        (lambda x: np.linalg.norm(x, 1), UnsupportedError, "numpy.norm"),
        (lambda x: x[0] / 0, InputError, "zero"),
        (lambda x: x[0] + np.inf, InputError, "not a real number"),
        (lambda x: x[2], InputError, "2 inputs"),
        (lambda x: None, InputError, "must return"),
        (lambda x: x[:, None] * x, InputError, "must return"),
        (3, InputError, "expected a function"),
    ],
)
def test_what_cannot_be_traced_is_refused(f, error, message):
    with pytest.raises(error, match=message):
        function_indices(f, SQUARE)


def test_too_many_slices_for_one_search():
    with pytest.raises(LimitError, match="slices in one search"):
        function_indices(np.sum, SQUARE, parts=9000)


def test_updates_in_place_reach_views_and_aliases_but_not_copies():
    def f(x):
        y = x * 1
        alias, view, kept, copy, scalar = y, y[:1], +y, y.copy(), y[0]
        other = scalar
        alias += 3 * x[::-1]
        view *= 2
        scalar += x[1]
        y[1] = x[0] - 5
        return [*y, *kept, *copy, scalar, other]

    slopes = np.array([np.subtract(f(unit), f(np.zeros(2))) for unit in np.eye(2)]).T
    result = function_indices(f, SQUARE, parts=2)
    assert encloses(result, abs(slopes) / abs(slopes).sum(axis=1, keepdims=True) / 2, 1e-15)
    assert result.defined.all() and result.converged
