"""Each kind of node alone, on many operands at once, so that runs come close to every term of its bound."""

import numpy as np
import pytest

from intsens import Interval, Network, float_enclosure, rounding_error
from intsens.arithmetic.float_types import float_type
from intsens.network import Divide, Hinge, Linear, Node, Parameter, Pattern, Sum
from intsens.propagation.floats.roundings import Roundings

HALF, COUNT = float_type("float16"), 300


def chain(size, *ops):
    return Network(size, tuple(Node(op, (k,)) for k, op in enumerate(ops)))


def scaling(name, weight=None, bias=None):
    size = len(bias if weight is None else weight)
    return Linear(
        None if weight is None else Parameter(f"{name}.weight", weight),
        None if bias is None else Parameter(f"{name}.bias", bias),
        Pattern.diagonal(size, None if weight is None else np.arange(size)),
    )


def rounder(flushes):
    """Rounding to float16 by NumPy. Sums and products of two such numbers are exact in doubles."""

    def rounded(x):
        x = np.asarray(x, dtype=np.float64).astype(np.float16).astype(np.float64)
        return np.where(flushes & (np.abs(x) < 2.0**-14), 0.0, x)

    return rounded


def draws(rng, low, high, stored):
    """Either sign, with exponents in this range, and half of them just below a power of two."""
    exponents = rng.uniform(low, high, COUNT)
    x = np.where(
        rng.random(COUNT) < 0.5, 2**exponents, 2 ** np.ceil(exponents) * (1 - rng.random(COUNT) / 99)
    )
    x *= rng.choice([-1, 1], COUNT)
    return HALF.nearest(x) if stored else x


def assert_holds(net, x, run):
    enclosure = float_enclosure(net, x, "float16")
    assert enclosure.is_bounded.all() and enclosure.contains(run).all()
    assert np.all(np.abs(run - net(x)) <= rounding_error(net, Interval(x), "float16").hi * (1 + 1e-9))


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("flushes", [False, True])
@pytest.mark.parametrize("exponents", [(-2, 2), (-18, 4)])
def test_products_sums_divisions_and_hinges(exponents, flushes, stored):
    rng, r = np.random.default_rng(0), rounder(flushes)
    x, w, b = (draws(rng, *exponents, stored) for _ in range(3))
    d, places = draws(rng, -8, 12, stored), np.arange(COUNT)
    z = r(r(x) - r(b))
    for op, run in [
        (scaling("product", w), r(r(w) * r(x))),
        (scaling("shift", None, b), r(r(x) + r(b))),
        (scaling("both", w, b), r(r(r(w) * r(x)) + r(b))),
        (Divide(Parameter("d", d), places), r(r(x) * r(1 / r(d)))),
        (Divide(Parameter("d", d), places), r(r(x) / r(d))),
        (Hinge(), np.maximum(r(x), 0)),
        (Hinge(0.0, 1.0, tuple(b)), np.maximum(r(x), r(b))),
        (Hinge(0.3, 90.0), r(r(x) * r(np.where(x > 0, 90, 0.3)))),
        (Hinge(-1.0, 1.0, tuple(b)), r(np.abs(z) + r(b))),
    ]:
        assert_holds(chain(COUNT, op), x, run)
    assert_holds(Network(COUNT, (Node(Sum(), (0, 0, 0)),)), x, r(r(r(x) + r(x)) + r(x)))


def batch_norm(mean, variance, scale, bias, flushes, t):
    """The network as a file gives it, and its run as a·t + (bias − a·mean)."""
    r, divide = rounder(flushes), Divide(Parameter("variance", variance), np.arange(len(t)), 2.0**-10)
    last = [] if scale is None and bias is None else [scaling("last", scale, bias)]
    a = r((1 if scale is None else r(scale)) * r(1 / r(np.sqrt(r(r(variance) + 2.0**-10)))))
    run = r(r(a * r(t)) + r((0 if bias is None else r(bias)) - r(a * r(mean))))
    return chain(len(t), scaling("mean", None, -np.array(mean)), divide, *last), run


@pytest.mark.parametrize("flushes", [False, True])
@pytest.mark.parametrize(("scaled", "shifted"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_a_batch_norm_folded_into_one_product_and_one_sum(scaled, shifted, flushes):
    rng = np.random.default_rng(0)
    mean, variance, scale, bias = (draws(rng, *ends, True) for ends in [(-9, 6), (-2, 14), (-13, 2), (-3, 3)])
    t = np.where(rng.random(COUNT) < 0.5, mean * rng.normal(1, 0.1, COUNT), draws(rng, -9, 9, True))
    t = HALF.nearest(t)
    net, run = batch_norm(
        mean, abs(variance), scale if scaled else None, bias if shifted else None, flushes, t
    )
    assert_holds(net, t, run)


@pytest.mark.parametrize(("t", "mean", "variance", "scale"), [(100, 99, 1, 1000), (2**-9, 0, 2**-10, 4000)])
def test_a_batch_norm_that_overflows_only_when_folded(t, mean, variance, scale):
    with np.errstate(all="ignore"):
        net, run = batch_norm([mean], [variance], [scale], [0], False, [t])
    assert not np.isfinite(run) and net([t]) < 2000 and not float_enclosure(net, [t], "float16").is_bounded


def test_an_input_that_is_rounded_twice():
    x = 1 + 2.0**-11 + 2.0**-30  # past the tie, but float32 moves it back there
    run, net = float(np.float16(np.float32(x))), chain(1, Hinge())
    assert run == 1 and float_enclosure(net, [x], "float16").contains([[1], [1 + 2.0**-10]]).all()
    assert rounding_error(net, Interval([x], [x + 2.0**-30]), "float16").hi >= x - run


def test_roundings_can_carry_a_sum_past_the_largest_number():
    x = np.r_[64000.0, np.full(60, 16.25)]  # each term is rounded up to 32
    net = Network.dense([np.ones((1, 61))], [[0]])
    with np.errstate(over="ignore"):
        assert x.sum() < 65000 and np.cumsum(x, dtype=np.float16)[-1] == np.inf
    assert not float_enclosure(net, x, "float16").is_bounded


def test_a_folded_bias_that_is_rounded_in_the_next_binade():
    t, ones = HALF.nearest(np.linspace(-0.7, -0.52, COUNT)), np.ones(COUNT)
    mean = HALF.nearest(np.random.default_rng(0).permutation(t))
    net, run = batch_norm(mean, ones, None, ones * 127.5, False, t)
    assert_holds(net, t, run)


def test_a_lone_subnormal_term_of_a_sum_may_be_flushed():
    net = Network(1, (Node(scaling("zero", [0.0]), (0,)), Node(Sum(), (0, 1))))
    assert float_enclosure(net, [2.0**-15], "float16").contains([[0], [2.0**-15]]).all()


def test_subnormal_numbers_are_rounded_to_a_fixed_grid():
    x = Interval(2.0**-26, 2.0**-25)  # float16 turns all of them into 0
    assert HALF.conversion_error(x).contains(-(2.0**-25))


def test_the_reciprocal_root_holds_its_three_roundings():
    variance, r = np.arange(1024, 4096, 2) / 1024, rounder(False)
    op = Divide(Parameter("variance", variance), np.arange(len(variance)), 2.0**-11)
    factor, _ = Roundings(chain(len(variance), op), HALF, {}, 53)._reciprocal(op)
    assert factor.contains(r(1 / r(np.sqrt(r(variance + 2.0**-11))))).all()
