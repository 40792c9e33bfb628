"""Generated networks, boxes and points against the mpmath oracle: sound, and tight."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import intsens
from intsens import Box, Interval, Tolerance
from intsens.network import Linear, Sum, Tanh
from intsens.testing import assert_conforms, boxes, networks, points
from tests.networks import holds, number, truth

BUDGET = {"max_boxes": 100}
FEW = settings(max_examples=20)
TOLERANCES = st.builds(Tolerance, st.sampled_from([0.125, 0, "0.01", 2]), st.sampled_from([0, "0.02"]))


def draw_case(data, dtype="float64"):
    net = data.draw(networks(dtype=dtype), label="net")
    return net, data.draw(boxes(net.n_inputs, dtype=dtype), label="box")


def draw_points(data, box, net=None, **options):
    return data.draw(
        st.lists(points(box, net, search=False, **options), min_size=3, max_size=3), label="points"
    )


def rounding_scale(net, x):
    """The size of the sums in a run, times how much later layers can magnify an error in them."""
    scale = np.abs(x).max() + 1
    for node in net.nodes:
        if isinstance(node.op, Linear):
            scale *= 2 + np.abs(node.op.floats[0]).sum(axis=1).max() + np.abs(node.op.floats[1]).max()
    return scale


def run(net, x):
    """The network in the type of x, with NumPy's own sums and activations."""
    values = [x]
    for node in net.nodes:
        z, op = values[node.sources[0]], node.op
        if isinstance(op, Linear):
            values.append(op.floats[0].astype(x.dtype) @ z + op.floats[1].astype(x.dtype))
        elif isinstance(op, Sum):
            values.append(z + values[node.sources[1]])
        elif op.name in ("sigmoid", "tanh"):
            values.append(np.tanh(z) if isinstance(op, Tanh) else (1 + np.tanh(z / 2)) / 2)
        else:
            values.append(np.minimum(z, op.kink) if op.kink else np.where(z > 0, z, z * op.left))
    return values[-1]


@pytest.mark.parametrize("precision", [53, 128])
@FEW
@given(st.data())
def test_the_sweep_and_the_jacobian_hold_the_truth(precision, data):
    net, box = draw_case(data)
    whole = box.outer(precision)
    for x in draw_points(data, box, net):
        thin, (y, jacobian) = Interval(x, precision=precision), truth(net, x)
        assert holds(net(whole), y) and holds(net.jacobian(whole), jacobian)
        assert holds(net(thin), y) and holds(net.jacobian(thin), jacobian)
        assert np.all(net(thin).width <= 2.0 ** (8 - precision) * rounding_scale(net, x))


@given(st.data())
def test_the_jacobian_of_a_smooth_network_is_thin_at_a_point(data):
    net = data.draw(networks(activations=("sigmoid", "tanh")))
    x = data.draw(points(data.draw(boxes(net.n_inputs)), net, search=False))
    enclosure = net.jacobian(Interval(x))
    assert holds(enclosure, truth(net, x)[1]) and np.all(
        enclosure.width <= 2.0**-45 * rounding_scale(net, x) ** 2
    )


@FEW
@given(st.data())
def test_output_range_holds_the_truth_and_its_witnesses_attain_the_rest(data):
    net, box = draw_case(data)
    found = intsens.output_range(net, box, **BUDGET)
    for x in draw_points(data, box, net, near=[found.argmin, found.argmax]):
        assert holds(found.outer, truth(net, x)[0])
    for output, (low, high) in enumerate(zip(found.argmin, found.argmax, strict=True)):
        least, greatest = truth(net, low)[0][output], truth(net, high)[0][output]
        assert box.contains(low) and box.contains(high)
        assert holds(found.inner.least[output], least) and holds(found.inner.greatest[output], greatest)
        if found.converged:
            assert found.outer.width[output] <= 1.0021 * (greatest - least) + 1e-11


@FEW
@given(st.data())
def test_jacobian_range_holds_the_derivatives_and_the_difference_quotients(data):
    net, box = draw_case(data)
    found = intsens.jacobian_range(net, box, **BUDGET)
    first, *others = draw_points(
        data, box, net, near=np.stack([Interval(found.argmin), Interval(found.argmax)])
    )
    for x in others:
        y, jacobian = truth(net, x)
        assert holds(found.outer, jacobian)
        assert holds(found.outer @ (Interval(x) - first), y - truth(net, first)[0])
    assert np.all(found.outer.lo <= found.inner.lo) and np.all(found.inner.hi <= found.outer.hi)
    if found.converged:
        assert np.all(found.outer.width <= 1.0021 * np.fmax(found.inner.width, 0) + 1e-9)


@FEW
@given(st.data())
def test_error_bound_holds_every_error_and_its_witnesses_attain_the_rest(data):
    net, box = draw_case(data)
    allowed = [data.draw(TOLERANCES) for _ in range(net.n_inputs)]
    found = intsens.error_bound(net, box, allowed, shares=False, **BUDGET)
    for x in draw_points(data, box, net, near=found.witness[:, 0]):
        errors = Box(*zip(*map(Tolerance.errors, allowed, x, strict=True), strict=True))
        reading = [Fraction(v) + Fraction(e) for v, e in zip(x, data.draw(points(errors)), strict=True)]
        assert holds(found.value | 0.0, abs(truth(net, reading)[0] - truth(net, x)[0]))
    for output, (x, reading) in enumerate(found.witness):
        assert box.contains(x)
        assert all(
            t.allows(v, Fraction(r) - Fraction(v)) for t, v, r in zip(allowed, x, reading, strict=True)
        )
        attained = abs(truth(net, reading)[0] - truth(net, x)[0])[output]
        assert holds(found.value[output], attained)
        if found.converged:
            assert number(found.value.hi[output]) <= 1.0011 * attained + 1e-11


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@FEW
@given(st.data())
def test_float_enclosure_holds_the_truth_and_a_run(dtype, data):
    net, box = draw_case(data, dtype)
    whole, x = intsens.float_enclosure(net, box, dtype), np.array(draw_points(data, box, net, dtype=dtype))
    thin = intsens.float_enclosure(net, x.astype(float), dtype)
    for point, enclosure in zip(x, thin, strict=True):
        y = truth(net, point.astype(float))[0]
        assert holds(whole, y) and holds(enclosure, y)
        if enclosure.is_bounded.all():
            assert_conforms(lambda v: run(net, v), net, point, dtype)
            assert np.all(whole.contains(run(net, point)))
        if dtype != "float16":
            assert np.all(enclosure.width <= 32 * np.finfo(dtype).eps * rounding_scale(net, point))
