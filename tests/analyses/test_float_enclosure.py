from fractions import Fraction

import numpy as np
import onnxruntime
import pytest

import intsens
from intsens import Box, InputError, Interval, Network, float_enclosure, rounding_error
from intsens.arithmetic.float_types import float_type
from intsens.network import Divide, Hinge, Node, Parameter
from intsens.search import Replay
from tests.analyses.float_runs import FORMATS, Runtime
from tests.networks import number, points_in, random_box, random_network, truth


def linear(weights, bias=0.0):
    return Network.dense([np.array([weights], dtype=float)], [[bias]])


def session(model):
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    return onnxruntime.InferenceSession(model, options)


def onnx_outputs(path, x):
    runtime, outputs = session(path), []
    shapes = {i.name: [n if isinstance(n, int) else 1 for n in i.shape] for i in runtime.get_inputs()}
    cuts = np.cumsum([np.prod(shape, dtype=int) for shape in shapes.values()])
    for row in x:
        feed = {
            name: part.reshape(shapes[name]) for name, part in zip(shapes, np.split(row, cuts), strict=False)
        }
        outputs.append(np.concatenate([y.ravel() for y in runtime.run(None, feed)]))
    return np.array(outputs)


@pytest.mark.parametrize("dtype", FORMATS)
def test_rounding_to_a_type(dtype):
    rng, kind = np.random.default_rng(0), float_type(dtype)
    runtime = Runtime(dtype, rng)
    runtime.flushes = False
    ties = (1 + kind.unit * np.arange(8)) * 4
    x = np.r_[rng.normal(size=50), rng.normal(size=50) * kind.least_normal, ties, 0.0, kind.largest]
    assert list(map(Fraction, kind.nearest(x))) == list(map(runtime.round, x))
    assert dtype == "bfloat16" or kind.largest == np.finfo(dtype).max


@pytest.mark.parametrize("dtype", FORMATS)
@pytest.mark.parametrize("seed", range(12))
def test_simulated_runs_are_enclosed(dtype, seed):
    net, rng = random_network(seed), np.random.default_rng(seed)
    if seed % 2:
        divide = Divide(Parameter("d", [0.7, 3.1]), np.arange(2), [None, 1e-3][seed % 4 // 2])
        last = [divide, Hinge(0.3, -1.7, 0.1), Hinge(0.0, 1.0, 0.1)]
        net = Network(2, (*net.nodes, *(Node(op, (len(net.nodes) + k,)) for k, op in enumerate(last))))
    box = random_box(seed, net)
    x = points_in(box, 5)
    at_points, over_box = float_enclosure(net, x, dtype), float_enclosure(net, box, dtype)
    error, real = rounding_error(net, box, dtype), net(Interval(x, precision=200))
    for point, enclosure, exact in zip(x, at_points, real, strict=True):
        run = Runtime(dtype, rng)(net, point)
        assert enclosure.contains(run).all() and over_box.contains(run).all()
        assert abs(exact - Interval(run, precision=200)).subset(error).all()
    assert np.all(at_points.width < 2000 * 2.0 ** -FORMATS[dtype][0] * (1 + np.abs(x).max()))


@pytest.mark.parametrize("dtype", FORMATS)
def test_subnormal_weights_inputs_and_products(dtype):
    rng, tiny = np.random.default_rng(0), 2.0 ** FORMATS[dtype][1]
    root = tiny**0.5
    cases = [([tiny / 2, 1], [900, 0]), ([900, 0], [tiny / 2, 1]), ([root] * 2, [root * 0.9] * 2)]
    for weights, x in [*cases, ([1, -1], [1.9 * tiny, tiny]), ([1, 0], [tiny / 2, 0])]:
        enclosure = float_enclosure(linear(weights), x, dtype)
        assert all(enclosure.contains(Runtime(dtype, rng)(linear(weights), x)) for _ in range(12))


def test_a_sum_that_loses_every_term_nearly_attains_the_bound():
    x = np.r_[1.0, np.full(63, 2.0**-24)]
    enclosure = float_enclosure(linear(np.ones(64)), x, "float32")
    assert np.cumsum(x, dtype=np.float32)[-1] == 1 and 1 - 2.0**-23 < enclosure.lo[0] <= 1


def test_a_long_bfloat16_sum_that_stalls_is_enclosed():
    net, x = linear(np.ones(600)), np.ones(600)
    runtime = Runtime("bfloat16", np.random.default_rng(0))
    runtime.chain = True
    enclosure = float_enclosure(net, x, "bfloat16")
    assert runtime(net, x) == [256] and enclosure.contains([[256], [600]]).all() and enclosure.is_bounded


def test_possible_overflow_gives_the_whole_line():
    capped = Network.dense([[[1.0, 1.0, -1.0]], [[1.0]]], [[0], [0]], "tanh")
    runs = float_enclosure(capped, [[4e4, 4e4, 4e4], [1, 1, 1], [7e4, 0, 0]], "float16")
    assert runs.is_bounded[:, 0].tolist() == [False, True, False] and runs.lo[0] == -np.inf
    assert not float_enclosure(linear([1e5]), [0], "float16").is_bounded
    for dtype, end, bound in (("float16", 4e4, np.inf), ("float32", 4e4, 0.1), ("float64", np.inf, np.inf)):
        found = rounding_error(capped, Box([0] * 3, [end] * 3), dtype).hi
        assert found == bound if bound == np.inf else 0 < found < bound


def test_a_clip_that_is_never_reached_costs_nothing():
    net = Network.dense([[[1.0]]], [[0]], [Hinge(0.0, 1.0, -3e38)])
    assert float_enclosure(net, [1], "bfloat16").width < 1e-9


def test_a_box_is_carried_through_the_relaxation():
    net, box = random_network(1, ("tanh",), width=20, depth=4), Box([0, 0], [0.01, 0.01])
    widths = float_enclosure(net, box, "float32").width
    assert np.all(widths < 1.1 * intsens.linear_bounds(net, box).width) and np.all(
        20 * widths < net(box).width
    )


def test_pieces_tighten_the_rounding_error_and_a_replay_repeats_them():
    net, box = random_network(1, ("tanh",), width=3, depth=3, gain=3), Box([-9, -9], [9, 9])
    search = intsens.Search(max_boxes=4)
    whole, found, finest = (
        rounding_error(net, box, "float32", **o).hi for o in ({"max_boxes": 1}, {"search": search}, {})
    )
    assert np.all(found <= whole) and np.all(2 * finest < whole)
    checked = rounding_error(net, box, "float32", precision=128, search=Replay(record=search.record))
    np.testing.assert_allclose(checked.hi, found, rtol=1e-6)


def test_shapes_precisions_and_allowances():
    net, x = random_network(1, ("sigmoid",)), np.full((3, 1, 2), 0.1)
    plain = float_enclosure(net, x, np.float32)
    assert plain.shape == (3, 1, 2) and float_enclosure(net, x[:0], "float32").shape == (0, 1, 2)
    assert np.all(float_enclosure(net, x, np.dtype("float32"), allowance={"tanh": 1}) == plain)
    assert np.all(float_enclosure(net, x, "float32", allowance=1e-3).width > 100 * plain.width)
    on_arb = float_enclosure(net, x, "torch.float32", precision=128)
    np.testing.assert_allclose(on_arb.width, plain.width, rtol=1e-6)
    assert np.all(truth(net, x[0, 0])[0] <= [number(end) for end in on_arb.hi[0, 0]])
    for bad in ({"dtype": "int8"}, {"allowance": -1}, {"allowance": {"relu": 0}}, {"box": [1.0]}):
        with pytest.raises(InputError):
            float_enclosure(net, **{"box": x, "dtype": "float32", **bad})


@pytest.mark.parametrize("name", ["sigmoid", "tanh"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_onnxruntimes_activations_are_within_the_allowance(tmp_path, name, dtype):
    net = Network.dense([[[1.0]]], [[0.0 if dtype == "float32" else 1e-300]], [name])
    intsens.save(net, tmp_path / "unit.onnx")
    x = np.linspace(-19, 19, 20001, dtype=dtype)[:, None]
    (y,) = session(tmp_path / "unit.onnx").run(None, {"input": x})
    enclosure = float_enclosure(net, x, dtype)
    assert enclosure.contains(y).all() and (dtype == "float64" or enclosure.hi.max() > 1)


def test_onnxruntime_is_enclosed_on_every_shared_network(shared):
    checked = 0
    for path in sorted((shared / "networks").rglob("*.onnx")):
        try:
            net = intsens.load(path)
            x = np.random.default_rng(0).random((3, net.n_inputs), dtype=np.float32)
            y = onnx_outputs(path, x)
        except intsens.UnsupportedError, onnxruntime.capi.onnxruntime_pybind11_state.Fail:
            continue
        enclosure, checked = float_enclosure(net, x, "float32"), checked + 1
        assert enclosure.contains(y).all() and enclosure.is_bounded.all(), path.name
    assert checked >= 40


def test_the_enclosure_is_narrow_and_catches_a_wrong_weight(shared):
    path = shared / "networks/polar/nn_6_tanh.onnx"
    net = intsens.load(path)
    x = np.random.default_rng(0).uniform(-1, 1, (500, 4)).astype(np.float32)
    y, enclosure = onnx_outputs(path, x), float_enclosure(net, x, "float32")
    assert enclosure.width.max() < 300 * np.abs(y - net(x)).max()
    tensor = net.parameters[0]
    wrong = tensor.values.copy()
    wrong.flat[0] += 0.01
    assert not enclosure.contains(net.with_parameters({tensor.name: wrong})(x)).all()
