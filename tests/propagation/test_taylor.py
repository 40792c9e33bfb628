"""Expansions and Taylor models against mpmath: the truth is inside, and the excess is of third order."""

import numpy as np
import pytest

from intsens import Box, Interval, Network, Tolerance
from intsens.arithmetic import Matrix
from intsens.arithmetic.fusion.formula import fused
from intsens.arithmetic.linear import AffineMap
from intsens.arithmetic.linear.backward import support
from intsens.network import Hinge, Sigmoid, Sum, Tanh
from intsens.propagation import derived
from intsens.propagation.elementwise import Activate, Increment, Product, Tangent
from intsens.propagation.expansions import Expander
from intsens.propagation.program import Builder
from intsens.propagation.taylor import Taylor, suits
from tests.networks import activate, holds, mp, number, points_in, random_box, random_network, truth

numbers = np.vectorize(number, otypes=[object])
SMOOTH = Sigmoid(), Tanh()
STEPS = [
    (Sum(), lambda p, q: p + q),
    (Product(), lambda p, q: p * q),
    *(
        (Activate(f), lambda p, q, f=f: activate(f, p)[0])
        for f in (*SMOOTH, Hinge(-1.0), Hinge(0.2), Hinge(1.0, 0.0, 0.5))
    ),
    *((Tangent(f), lambda p, q, f=f: activate(f, p)[1] * q) for f in SMOOTH),
    *((Increment(f), lambda p, q, f=f: activate(f, p + q)[0] - activate(f, p)[0]) for f in SMOOTH),
]


@fused
def expand(expander, p, q, p0, q0):
    return expander.expansion(p, q, p0, q0)


@pytest.mark.parametrize("activation", SMOOTH, ids=str)
def test_series_and_tails_hold_the_taylor_coefficients(activation):
    z = np.linspace(-6, 6, 49) / activation.rate
    true = np.array([mp.taylor(lambda t: activate(activation, t)[0], at, 6, method="step") for at in z]).T
    series, tails = activation.series(Interval(z)), activation.tails(Interval.around(z, 0.1))
    for enclosure, values in zip(activation.series(Interval(z, precision=128)), true[:6], strict=True):
        assert holds(enclosure + Interval(-1e-60, 1e-60), values)
    for enclosure, values in zip([*series, *tails], [*true[:6], *true[5:]], strict=True):
        assert holds(enclosure + Interval(-1e-60, 1e-60), values)
    assert max(each.width.max() for each in series) < 1e-13
    assert all(tail.mag.max() < 1.3 * max(abs(values)) for tail, values in zip(tails, true[5:], strict=True))


@pytest.mark.parametrize("precision", [53, 128])
@pytest.mark.parametrize(("op", "function"), STEPS, ids=[str(op) for op, _ in STEPS])
def test_an_expansion_holds_its_step(op, function, precision):
    rng, count = np.random.default_rng(0), 120 if precision == 53 else 20
    anchors = rng.normal(size=(2, count)) * rng.choice([1e-3, 1, 4], (2, count))
    reach = rng.choice([0, 1e-6, 0.05, 0.5, 1.5, 30], (2, count)) * rng.uniform(0.7, 1, (2, 2, count))
    lo, hi = anchors - reach[0], anchors + reach[1]
    slopes, curves, band = expand(Expander(op), *Interval(lo, hi, precision=precision), *anchors)
    (a, b), (aa, ab, bb) = numbers(slopes), numbers(curves)
    for shares in [(0, 0), (0, 1), (1, 0), (1, 1), (0.25, 1), (0.75, 0), (0.5, 0.5), (0.15, 0.85)]:
        at = numbers(np.clip(lo + np.array(shares)[:, None] * (hi - lo), lo, hi))
        u, w = at - numbers(anchors)
        true = np.array([function(*each) for each in at.T])
        assert holds(band, true - (a * u + b * w + aa * u * u + ab * u * w + bb * w * w))
    if not getattr(op, "has_kink", False):
        assert np.all(band.width <= 4 * reach.max(axis=(0, 1)) ** 3 * (1 + abs(anchors[1])) + 1e-12)


@pytest.mark.parametrize(("op", "function"), STEPS, ids=[str(op) for op, _ in STEPS])
def test_an_expansion_pays_for_its_float_choices(op, function):
    """At 256 bits and at the ends of the first source, where a band has nothing to spare."""
    rng = np.random.default_rng(0)
    anchors = np.c_[rng.normal(size=(2, 32)), [0.0, 0.9], [0.0, 1.8]]
    radius = np.r_[np.full(16, 1e-22), rng.uniform(1, 4, 16), 0.1, 0.1]
    ends = np.stack([radius * np.r_[np.full(28, -1.0), np.full(4, 0.5), -1, -1], radius])  # some miss p₀
    p, q = Interval(anchors, precision=256)
    (a, _), (aa, _, _), band = expand(Expander(op), p + Interval(*ends), q, *anchors)
    for u in numbers(ends):
        true = np.array([*map(function, numbers(anchors[0]) + u, numbers(anchors[1]), strict=True)])
        assert holds(band, true - numbers(a) * u - numbers(aa) * u * u)


def test_a_band_holds_a_leaky_unit_where_its_lower_line_is_exact():
    lo, zero = -np.random.default_rng(0).uniform(1.1, 1.3, 40), np.zeros(40)
    z = Interval(lo, 1.0, precision=128)
    (a, _), _, band = expand(Expander(Activate(Hinge(0.01))), z, z, zero, zero)
    assert holds(band, 0.01 - numbers(a))


def test_a_kink_on_an_unbounded_side_has_an_unbounded_band():
    z, zero = Interval([-np.inf], [np.inf]), np.zeros(1)
    assert expand(Expander(Activate(Hinge(0.0, 1.0))), z, z, zero, zero).band.hi == np.inf


def questions(net, other, box, precision):
    """Each derived program, with its box, and its true result at a point."""
    errors = derived.measurement_error(net, [Tolerance(0.25)] * 2, precision)
    steepness = derived.mean_value_error(net, [Tolerance(0.25)] * 2, precision, terms=False)

    def beside(lower, upper):
        return Box([*box.lower, *lower], [*box.upper, *upper])

    def change(x):
        return truth(net, numbers(x[:2]) + numbers(x[2:]) / 4)[0] - truth(net, x[:2])[0]

    yield derived.outputs(net, precision), box, lambda x: truth(net, x)[0]
    yield derived.gradient(net, precision), beside([0, 1], [0, 1]), lambda x: truth(net, x[:2])[1][1]
    yield steepness, beside([1, 0], [1, 0]), lambda x: abs(truth(net, x[:2])[1][:1]).sum(axis=1) / 4
    yield errors, beside([0.75, -1], [1, -0.75]), change
    yield derived.difference(net, other, precision), box, lambda x: truth(other, x)[0] - truth(net, x)[0]


def lines_of(program, box):
    ends, size = box.outer(program.precision)[None], program.sizes[-1]
    taylor = Taylor(program, ends, np.flatnonzero(~ends.is_point[0]))
    owner, signs = np.zeros(2 * size, dtype=int), np.tile([-1.0, 1.0], size)
    slopes, constants = taylor.lines(owner, np.arange(size).repeat(2), signs)
    return taylor, slopes, constants, support(slopes, owner, ends, constants)


@pytest.mark.parametrize(("seed", "precision"), [*((seed, 53) for seed in range(24)), (0, 128), (1, 128)])
def test_bounds_and_lines_hold_every_program(seed, precision):
    net, other = (random_network(seed, ["sigmoid", "tanh"], depth=3, gain=gain) for gain in (1.5, 1.45))
    for program, box, function in questions(net, other, random_box(seed, net), precision):
        taylor, slopes, constants, _ = lines_of(program, box)
        for x in points_in(box, 6):
            true = function(x)
            assert holds(taylor.bounds[-1][0], true)
            assert np.all(np.c_[-true, true].ravel() <= numbers(slopes) @ numbers(x) + numbers(constants))
        for bound, value in zip(taylor.bounds, program.sweep(points_in(box, 500)), strict=True):
            assert (bound + Interval(-1e-9, 1e-9)).contains(value).all()


@pytest.mark.parametrize("precision", [53, 128])
@pytest.mark.parametrize("doubt", [0.0, 0.1])
def test_lines_hold_an_affine_map_for_each_of_its_weights(doubt, precision):
    w, b = np.random.default_rng(0).normal(size=(2, 60))
    net = Network.dense([Interval(w, w + doubt)[:, None]], [b * 100], [None])
    _, slopes, constants, _ = lines_of(derived.outputs(net, precision), Box([-0.25], [0.75]))
    for x in numbers([-0.25, 0.75]):
        true = numbers(w) * x + numbers(b * 100)
        assert np.all(np.c_[-true, true].ravel() <= numbers(slopes[:, 0]) * x + numbers(constants))


@pytest.mark.parametrize("precision", [53, 128])
def test_a_line_rounds_the_sum_of_polynomial_and_remainder_upward(precision):
    (w, b), builder = np.random.default_rng(0).uniform(1, 2, (2, 40)) * [[64], [1]], Builder(1, precision)
    last = AffineMap(Matrix(Interval(w[:, None], precision=precision)), Interval(b, precision=precision))
    program = builder.finish(builder.add(last, builder.add(Product(), 0, 0)))
    _, slopes, constants, _ = lines_of(program, Box([-1], [1]))
    assert np.all(numbers(slopes[1::2, 0]) + numbers(constants[1::2]) >= numbers(w) + numbers(b))
    assert constants[1::2] == pytest.approx(w + b, rel=1e-13)


@pytest.mark.parametrize("kind", ["sigmoid", "tanh"])
def test_the_excess_shrinks_with_the_cube_of_the_box(kind):
    net, other = (random_network(1, [kind], width=12, depth=3, gain=gain) for gain in (1.5, 1.45))
    excess = []
    for radius in (1e-2, 1e-3):
        around = Box([0.3 - radius] * 2, [0.3 + radius] * 2)
        excess.append([])
        for program, box, _ in questions(net, other, around, 53):
            if not box.outer().width[2:].any():
                values = program.sweep(points_in(box, 400))[-1]
                attained = np.c_[-values.min(axis=0), values.max(axis=0)].ravel()
                excess[-1].append(np.max(lines_of(program, box)[3] - attained))
    assert len(excess[0]) == 4
    assert np.all((np.array(excess[1]) > 0) & (np.array(excess[1]) < np.array(excess[0]) / 700))


@pytest.mark.parametrize("precision", [53, 128])
@pytest.mark.parametrize(("scale", "end"), [(1.0, np.inf), (1e200, 1e200), (1.0, 1e308), (1e-200, 1e-200)])
def test_overflow_and_underflow_prove_nothing_false(scale, end, precision):
    net = Network.dense([[[scale, -scale], [scale, scale]], [[1.0, 2.0]]], [[0.0, 0.0], [0.0]], "tanh")
    box, x = Box([-end, -end], [end, end]), np.array([1.0, 0.25]) * min(end, 1e300)
    taylor, _, _, maxima = lines_of(derived.outputs(net, precision), box)
    true = truth(net, x)[0]
    assert holds(taylor.bounds[-1][0], true)
    assert np.all(numbers(maxima) >= true)


@pytest.mark.parametrize("kind", ["sigmoid", "tanh"])
def test_arb_is_no_wider_than_doubles_on_saturated_units(kind):
    """Otherwise an honest proof could fail its check."""
    centres, radii = (v.reshape(-1, 1) for v in np.meshgrid(np.linspace(8, 90, 15), np.geomspace(2, 80, 20)))
    net = Network.dense([[[1.0]], [[1.0]]], [[0.0], [0.0]], kind)
    doubles, arb = (
        Taylor(derived.outputs(net, p), Interval(centres - radii, centres + radii, precision=p), np.arange(1))
        .bounds[-1]
        .width
        for p in (53, 128)
    )
    assert np.all(arb <= doubles + 1e-14)


def test_networks_with_many_kinks_or_variables_keep_to_linear_bounds():
    smooth, kinked = (derived.outputs(random_network(1, [kind]), 53) for kind in ("tanh", "relu"))
    assert [suits(smooth, 2), suits(smooth, 13), suits(kinked, 2)] == [True, False, False]
