import subprocess
import sys
import tracemalloc
from fractions import Fraction

import numpy as np
import onnx
import pytest

import intsens
from intsens import InputError, Interval, LimitError, UnsupportedError
from intsens.formats import model_files
from intsens.network import Divide
from tests.formats.graphs import assert_agrees, model, points, written

REFUSED = {
    "conv_mp1.onnx": r"node '9' \(MaxPool\)",
    "quadrotor2d_state.onnx": r"node '/Mul' \(Mul\): a product of two variables",
}


@pytest.fixture
def read(tmp_path):
    return lambda *args, **kwargs: intsens.load(written(tmp_path, model(*args, **kwargs)))


def test_every_shared_file_agrees_with_onnx_runtime(shared):
    paths = [path for path in shared.glob("networks/**/*.onnx") if path.name not in REFUSED]
    assert len(paths) >= 40
    for path in paths:
        network = intsens.load(path)
        assert not network.is_uncertain
        if path.parent.name != "ACC":
            assert_agrees(network, path, 1e-4)


@pytest.mark.parametrize("name", REFUSED)
def test_shared_files_that_are_refused(shared, name):
    with pytest.raises(UnsupportedError, match=REFUSED[name]):
        intsens.load(next(shared.glob(f"networks/**/{name}")))


def test_the_file_that_onnx_runtime_refuses(shared):
    path = shared / "networks/archcomp2024/ACC/controller_5_20.onnx"
    graph, network = onnx.load(path).graph, intsens.load(path)
    tensors = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    y = points(network) - 1
    for node in graph.node[1:]:
        y = (
            np.maximum(y, 0)
            if node.op_type == "Relu"
            else y @ tensors[node.input[1]].T + tensors[node.input[2]]
        )
    np.testing.assert_allclose(network(points(network)), y, rtol=1e-12)


def test_gemm_with_alpha_and_a_transposed_weight(read):
    network = read("y = Gemm<transB=1, alpha=2.0>(x, B)", (1, 2), B=np.float32([[1, 2], [3, 4]]))
    assert network([1, 0]).tolist() == [2, 6]
    assert network.parameters[0].values.tolist() == [[1, 2], [3, 4]]


def test_clip_is_exact(read):
    y = read("y = Clip(x, low, high)", (1,), low=0.5, high=0.75)(Interval([0.0], [1.0]))
    assert (y.lo[0], y.hi[0]) == (0.5, 0.75)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("body", ["y = MatMul(x, w)", "y = Sub(x, w)", "v = Mul(w, w); y = Add(x, v)"])
def test_a_weight_that_is_not_finite_is_named(read, body, bad):
    with pytest.raises(InputError, match=r"tensor '-?w' holds a value that is NaN or infinite"):
        read(body, w=np.float32([1, 2, bad, 4]))


def test_a_keras_graph_keeps_its_layers_and_names(read):
    network = read(
        "a = Sub(x, mean); t = Transpose<perm=[0,3,1,2]>(a); c = Conv(t, kernel); "
        "u = Transpose<perm=[0,2,3,1]>(c); v = Add(u, bias); r = Relu(v); s = Transpose<perm=[0,3,1,2]>(r); "
        "f = Flatten(s); unused = Softmax(f); k = Transpose(w); m = MatMul(f, k); y = Add(b, m)",
        ("N", 3, 3, 2),
        mean=(2,),
        kernel=(5, 2, 2, 2),
        bias=(5,),
        w=(3, 20),
        b=(3,),
    )
    assert network.sizes == (18, 18, 18, 20, 20, 3)
    shapes = [(tensor.name, tensor.values.shape) for tensor in network.parameters]
    assert shapes == [("kernel", (5, 2, 2, 2)), ("bias", (5,)), ("w", (3, 20)), ("b", (3,))]
    assert len(network.nodes[2].op.pattern.rows) == 20 * 8
    assert network.nodes[-1].op.pattern is None


def test_a_matlab_convolution_is_a_dense_layer(read):
    network = read("a = Sub(x, m); y = Conv(a, w, b)", (1, 1, 1, 4), m=0.0, w=(3, 1, 1, 4), b=(3,))
    assert [node.op.pattern for node in network.nodes] == [None]


def test_batch_normalisation_is_not_folded(read):
    network = read("y = BatchNormalization(x, s, b, m, var)", s=(4,), b=(4,), m=(4,), var=(4,))
    assert [tensor.name for tensor in network.parameters] == ["s", "b"]
    assert isinstance(network.nodes[1].op, Divide)
    assert network.nodes[1].op.epsilon == float(np.float32(1e-5))


def test_a_shared_weight_is_one_parameter(read):
    network = read("h = MatMul(x, w); t = Transpose(w); y = MatMul(h, t)", w=(4, 2))
    assert network.n_parameters == 8


def test_a_computed_weight_holds_the_real_value_and_the_rounded_one(read):
    w, three = np.float32([[1], [2], [3], [-7]]), np.float32(3)
    weight = read("v = Div(w, three); y = MatMul(x, v)", w=w, three=3.0).nodes[0].op.weight
    assert weight.values.contains(w / three).all()
    for lo, hi, top in zip(weight.values.lo.flat, weight.values.hi.flat, w.flat, strict=True):
        assert Fraction(lo) <= Fraction(int(top), 3) <= Fraction(hi)
        assert hi == lo if top == 3 else hi == np.nextafter(np.float32(lo), np.float32(np.inf))


def test_a_product_of_constants_holds_every_order_of_summation(read):
    a, b = np.float32([[2**24, 1, -(2**24)]]), np.ones((3, 1), "f")
    weight = read("v = MatMul(a, b); y = MatMul(x, v)", (1, 1), a=a, b=b).nodes[0].op.weight
    assert -7 < weight.values.lo.item() <= 0 < 1 <= weight.values.hi.item() < 8


def test_a_computed_term_stays_exact(read):
    network = read("c = Add(a, b); y = Add(x, c)", (1,), a=np.float32([1]), b=np.float32([2**-40]))
    assert not network.is_uncertain
    assert network([0]).item() == 1 + 2**-40


def test_nodes_out_of_order(read):
    assert read("y = Neg(t); t = Relu(x)")([1, -1, 2, 0]).tolist() == [-1, 0, -2, 0]


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (model("y = Softmax(x)"), "Softmax.*export the logits"),
        (model("y = Cast<to=10>(x)"), "cast of a variable to FLOAT16"),
        (model("y = Cast<to=7>(x)"), "cast of a variable to INT64"),
        (model("t = Cast<to=11>(x); y = Cast<to=1>(t)"), "cast of a variable to FLOAT "),
        (model("y = Div(c, x)", c=1.0), r"node 'y' \(Div\): a divisor must be constant"),
        (model("y = Div(x, c)", c=0.0), "'c' makes the network divide by zero"),
        (model("y = Max(x, x)"), "must be constant"),
        (model("y = Dropout(x, r, t)", r=0.5, t=np.True_), "training mode"),
        (model("y = BatchNormalization<training_mode=1>(x, c, c, c, c)", c=(4,)), "training mode"),
        (model("y = custom.Relu(x)"), "custom.Relu"),
        (model("y = Relu(x)", opset=5), "opset 5"),
        (model("y = Relu<alpha=0.1>(x)"), "attribute: alpha"),
        (model("y = Relu(x)", ("N", 1, "H", "W")), "no fixed shape"),
        (model("y = Relu(x)", inputs="int64[4] x"), "not a tensor of floats"),
        (model("y = MatMul(x, w)", w=(3, 2)), r"\(1, 4\) and \(3, 2\) can't be multiplied"),
        (model("y = Relu(t); t = Relu(y)"), "cycle"),
        (model("y = Sum(x, , x)"), "an operand is left out"),
        (model("y = Relu(t)"), "'t' is never computed"),
        (model("y = Relu(x); y = Tanh(x)"), "same name"),
    ],
)
def test_refusals_name_the_cause(tmp_path, graph, message):
    with pytest.raises(InputError, match=f"model.onnx: .*{message}"):
        intsens.load(written(tmp_path, graph))


def declared_huge():
    graph = model("y = MatMul(x, w)", w=(4, 1))
    graph.graph.initializer[0].dims[1] = 10**10
    return graph


@pytest.mark.parametrize(
    "graph",
    [
        declared_huge(),
        model("y = Relu(x)", (10**6, 10**6)),
        model("y = Expand(x, s)", s=[10**9, 4]),
        model("y = Tile(x, s)", s=[10**5, 10**5]),
        model("y = Pad(x, p)", p=[10**5] * 4),
        model("c = ConstantOfShape(s); y = Add(x, c)", s=[10**5, 10**5]),
        model("c = Add(a, b); y = Add(x, c)", (1,), a=(10**4, 1), b=(10**4,)),
        model("y = Add(x, c)", (10**4, 1), c=(10**4,)),
        model("y = Conv<pads=[9999,9999,9999,9999]>(x, w)", (1, 1, 2, 2), w=(1, 1, 1, 1)),
        model("t = Conv(x, w); u = Conv(x, w); y = Add(t, u)", (1, 1, 150, 150), w=(1, 1, 60, 60)),
        model("t = Relu(x); " * 20_000 + "y = Relu(x)"),
    ],
)
def test_past_a_limit_nothing_large_is_allocated(tmp_path, graph):
    intsens.load(written(tmp_path, model("y = Relu(x)")))  # so that no import is measured
    path = written(tmp_path, graph)
    tracemalloc.start()
    try:
        with pytest.raises(LimitError, match="past the limit"):
            intsens.load(path)
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()


@pytest.fixture
def external(tmp_path):
    (tmp_path / "inner").mkdir()
    path, graph = tmp_path / "inner/model.onnx", model("y = Gemm(x, w, b)", w=(4, 3), b=(3,))
    onnx.save(graph, path, save_as_external_data=True, location="weights.data", size_threshold=0)
    return path


def test_external_data(external):
    assert_agrees(intsens.load(external), external)
    data = external.resolve().with_name("weights.data")
    assert model_files(external) == [external, data]
    data.write_bytes(data.read_bytes()[:-1])
    with pytest.raises(InputError, match="too short"):
        intsens.load(external)
    data.unlink()
    with pytest.raises(InputError, match=r"'weights\.data' is missing"):
        intsens.load(external)


@pytest.mark.parametrize("way", ["relative", "absolute", "link"])
def test_external_data_stays_in_the_folder(external, tmp_path, way):
    outside = external.with_name("weights.data").rename(tmp_path / "weights.data")
    if way == "link":
        external.with_name("link").symlink_to(outside)
    graph = onnx.load(external, load_external_data=False)
    for tensor in graph.graph.initializer:
        tensor.external_data[0].value = {"relative": "../weights.data", "absolute": str(outside)}.get(
            way, way
        )
    with pytest.raises(InputError, match="outside the model's folder"):
        intsens.load(written(external.parent, graph))


def test_other_formats_import_no_framework(tmp_path):
    script = (
        "import sys, intsens; intsens.save(intsens.Network.dense([[[1.0]]], [[0.0]]), 'a.npz'); "
        "intsens.load('a.npz'); assert not {'onnx', 'torch', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_a_computed_weight_is_one_number_and_not_a_range_to_attain(read):
    network = read("w = Mul(a, b)\ny = MatMul(x, w)", (1, 1), a=np.float32([[0.1]]), b=np.float32([[0.3]]))
    result = intsens.output_range(network, intsens.Box([1], [1]))
    assert result.outer.contains(Fraction(float(np.float32(0.1))) * Fraction(float(np.float32(0.3)))).all()
    assert result.inner.width == 0
