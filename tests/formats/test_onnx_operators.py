"""Each operator's attributes and defaults against ONNX Runtime; then the same graph, saved and read back."""

from itertools import product

import numpy as np
import onnx
import pytest

import intsens
from tests.formats.graphs import assert_agrees, model, named, points, written

IMAGE = (1, 4, 5, 6)
NORM = {"s": (4,), "b": (4,), "mean": (4,), "var": (4,)}


def case(body, shape=(1, 4), opset=17, **rest):
    return pytest.param(model(body, shape, opset, **rest), id=f"{opset}: {body[:70]}")


CASES = [
    case("y = Gemm(x, w)", w=(4, 3)),
    case("y = Gemm<transB=1, alpha=0.3, beta=-0.7>(x, w, b)", w=(3, 4), b=(3,)),
    case("y = Gemm<transA=1, beta=0.0>(x, w, b)", (4, 2), w=(4, 3), b=(3,)),
    case("y = Gemm<transB=1>(w, x, b)", (2, 4), w=(3, 4), b=(3, 1)),
    case("y = Gemm<beta=2.0>(x, w, x)", w=(4, 4)),
    case("y = Gemm(x, w, b)", opset=7, w=(4, 3), b=()),
    case("y = MatMul(x, w)", (2, 3, 4), w=(4, 2)),
    case("y = MatMul(w, x)", (3, 1, 4, 2), w=(2, 5, 4)),
    case("y = MatMul(x, w)", (4,), w=(4,)),
    case("y = MatMul(w, x)", (4, 3), w=(4,)),
    case("y = MatMul(x, w)", (4,), w=(2, 4, 3)),
    case("t = Tile(x, r); y = MatMul(t, w)", (2, 2), r=[1, 2], w=(4, 3)),
    case("y = Add(c, x)", c=(3, 1)),
    case("y = Sub(c, x)", c=(4,)),
    case("t = Transpose(x); u = Sub(t, c); v = Mul(c, u); y = Div(v, c)", (2, 3), c=(3, 2)),
    case("t = Neg(x); u = Tanh(x); y = Sub(t, u)"),
    case("t = Transpose(x); y = Sum(x, t, c, x)", c=(4,)),
    case("t = MatMul(x, w); u = Add(t, b); y = Add(u, t)", w=(4, 4), b=(4,)),
    case("y = Conv(x, w, b)", IMAGE, w=(3, 4, 2, 3), b=(3,)),
    case("y = Conv<group=2, strides=[2,1], dilations=[1,2], pads=[1,0,2,1]>(x, w)", IMAGE, w=(6, 2, 3, 2)),
    case('y = Conv<auto_pad="SAME_UPPER", strides=[2,2]>(x, w)', IMAGE, w=(2, 4, 2, 3)),
    case('y = Conv<auto_pad="SAME_LOWER">(x, w)', IMAGE, w=(2, 4, 2, 4)),
    case('y = Conv<auto_pad="VALID">(x, w, b)', (2, 2, 7), w=(3, 2, 3), b=(3,)),
    case("y = Conv<pads=[1,1,1,0,0,0]>(x, w)", (1, 1, 3, 3, 3), w=(2, 1, 2, 2, 2)),
    case("y = Conv(x, w, b)", IMAGE, w=(3, 4, 5, 6), b=(3,)),
    case("k = Transpose<perm=[3,2,0,1]>(w); y = Conv(x, k)", IMAGE, w=(2, 3, 4, 5)),
    *(
        case(
            f"y = AveragePool<kernel_shape=[3,2], strides=[2,3], pads=[1,0,0,1], ceil_mode={ceiling}, "
            f"count_include_pad={counted}>(x)",
            IMAGE,
            19,
        )
        for ceiling, counted in product((0, 1), (0, 1))
    ),
    case("y = AveragePool<kernel_shape=[2,2]>(x)", IMAGE, 7),
    case("y = AveragePool<kernel_shape=[2,2], dilations=[2,1]>(x)", IMAGE, 19),
    case('y = AveragePool<kernel_shape=[2,3], auto_pad="SAME_LOWER", strides=[2,2]>(x)', IMAGE),
    case("y = GlobalAveragePool(x)", IMAGE),
    case("y = ReduceMean<axes=[-1,1], keepdims=0>(x)", IMAGE),
    case("t = ReduceSum(x, a); y = Sub(x, t)", IMAGE, a=[2]),
    case("y = ReduceMean(x)", IMAGE, 18),
    case("y = ReduceSum<noop_with_empty_axes=1>(x)"),
    case("y = BatchNormalization(x, s, b, mean, var)", IMAGE, **NORM),
    case("y = BatchNormalization<epsilon=0.5>(x, s, b, mean, var)", opset=9, **NORM),
    case(
        "y = BatchNormalization<spatial=0>(x, s, b, mean, var)", (1, 2, 3), 7, **dict.fromkeys(NORM, (2, 3))
    ),
    case("y = ai.onnx.ml.Scaler<offset=[1.0,2.0,3.0,4.0], scale=[0.5,2.0,3.0,1.0]>(x)"),
    case("y = LeakyRelu(x)"),
    case("y = LeakyRelu<alpha=-1.5>(x)"),
    case("y = PRelu(x, s)", IMAGE, s=(4, 1, 1)),
    case("t = Abs(x); y = Sigmoid(t)"),
    case("y = HardSigmoid<alpha=0.9>(x)"),
    case("y = Clip<min=-0.3, max=0.4>(x)", opset=7),
    case("y = Clip<max=0.4>(x)", opset=10),
    case("y = Clip(x, , high)", high=0.25),
    case("y = Clip(x, low, high)", low=0.5, high=-0.5),
    case("y = Clip(x)"),
    case("t = Transpose(x); u = Max(c, t); y = Min(u, d, e)", (2, 3), c=(3, 2), d=(2,), e=1.0),
    case("y = Max(x, c)", c=np.float32([-np.inf, 0.5, -np.inf, 0])),
    case("y = Pad<pads=[0,1,0,2], value=1.5>(x)", opset=7),
    case("y = Pad(x, p)", (3, 4), p=[1, -1, -1, 2]),
    case("y = Pad(x, p, v, a)", (3, 4), 18, p=[1, 2], v=0.5, a=[-1]),
    *(
        case(f'y = Pad<mode="{mode}">(x, p)', (3, 4), 19, p=[1, 2, 2, 0])
        for mode in ("reflect", "edge", "wrap")
    ),
    case("y = Transpose<perm=[0,2,3,1]>(x)", IMAGE),
    case("t = Cast<to=11>(x); y = Relu(t)", outputs="double[?] y"),
    case("c = CastLike(k, x); y = Mul(x, c)", k=[1, 2, 3, 4]),
    case("y, mask = Dropout<ratio=0.9>(x)", opset=10),
    case("y = Dropout(x, r, t)", r=0.5, t=np.False_),
    case("t = Squeeze(x); u = Unsqueeze(t, a); y = Add(u, c)", (1, 3, 1), a=[-1, 0], c=(2,)),
    case("t = Squeeze<axes=[0]>(x); u = Unsqueeze<axes=[0,1]>(t); y = Add(u, c)", (1, 3, 1), 11, c=(2,)),
    case("t = Reshape(x, s); y = MatMul(t, w)", (2, 3, 4), s=[0, -1, 2], w=(2, 1)),
    case("t = Flatten<axis=-1>(x); u = Transpose(t); y = Flatten<axis=0>(u)", (2, 3, 4)),
    case("t = Relu(x); y = Concat<axis=-1>(t, c, x)", (2, 3), c=(2, 1)),
    case("y = Slice<starts=[1,-3], ends=[1000,-1]>(x)", (3, 4), 9),
    case("y = Slice(x, s, e, a, k)", (3, 4), s=[-1, 0], e=[-(2**63), 2**63 - 1], a=[-1, 0], k=[-2, 2]),
    case("y = Slice(x, s, e, a, k)", s=[-9], e=[-9], a=[1], k=[-1]),
    case("a, b = Split<axis=1>(x); y = Sub(a, b)", opset=11),
    case("a, b, y = Split<axis=1, num_outputs=3>(x)", (2, 5), 18),
    case("a, y = Split(x, s)", (4, 2), s=[1, 3]),
    case("y = Gather<axis=1>(x, i)", i=[[-1, 0], [0, 2]]),
    case("y = Expand(x, s)", s=[2, 3, 1]),
    case("y = Where(k, x, c)", k=np.array([True, False, False, True]), c=(1,)),
    case("y = Identity(x)"),
    case(
        "s = Shape(x); n = Gather(s, i); h = Div(n, two); m = Constant<value_ints=[-1]>(); "
        "t = Concat<axis=0>(m, h); u = Reshape(x, t); y = MatMul(u, w)",
        i=[1],
        two=[2],
        w=(2, 3),
    ),
    case("s = Shape<start=1>(x); c = ConstantOfShape<value=float[1]{2.5}>(s); y = Add(x, c)"),
    case("r = Range(a, b, d); y = Gather<axis=1>(x, r)", a=np.int64(3), b=np.int64(0), d=np.int64(-2)),
    case("s = Shape(x); n = ReduceProd(s); y = Reshape(x, n)", IMAGE),
    case("v = Mul(w, two); k = Concat<axis=1>(v, w); y = MatMul(x, k)", w=(4, 2), two=2.0),
    case("t = Gemm(c, w, b); u = Relu(t); v = Gemm(x, w, b); y = Sub(v, u)", c=(1, 4), w=(4, 3), b=(3,)),
    case("t = Tanh(c); y = Add(x, t)", c=(4,)),
    case("t = Add(var, e); r = Sqrt(t); y = Div(x, r)", var=(4,), e=0.1),
    case("y = Add(x, z); t = Tanh(z)", inputs="float[N,1] z, float[N,4] x", outputs="float[?] t, float[?] y"),
]


@pytest.mark.parametrize("graph", CASES)
def test_reading_and_saving_agree_with_onnx_runtime(graph, tmp_path):
    network = intsens.load(path := written(tmp_path, graph))
    assert_agrees(network, path)
    x = points(network)
    # Weights that no float32 holds make the saved model a float64 one.
    double = network.with_parameters({p.name: p.values / 3 for p in network.parameters})
    for original, tolerance in ((network, 2e-5), (double, 1e-13))[: 1 + bool(network.parameters)]:
        for suffix in ("npz", "onnx"):
            intsens.save(original, saved := tmp_path / f"saved.{suffix}")
            again = intsens.load(saved)
            np.testing.assert_allclose(again(x), original(x), rtol=0, atol=1e-14)
            assert named(again) == named(original)
        onnx.checker.check_model(saved, full_check=True)
        assert_agrees(original, saved, tolerance)


def test_opset_6_broadcasts_from_an_axis(tmp_path):
    graph = model("y = Add<broadcast=1, axis=1>(x, c)", (1, 2, 3), 6, c=np.float32([10, 20]))
    assert intsens.load(written(tmp_path, graph))(np.arange(6)).tolist() == [10, 11, 12, 23, 24, 25]


def test_same_padding_counts_the_dilation(tmp_path):
    graph = model(
        'y = Conv<auto_pad="SAME_UPPER", dilations=[2]>(x, w)', (1, 1, 4), w=np.float32([[[1, 10]]])
    )
    assert intsens.load(written(tmp_path, graph))([1, 2, 3, 4]).tolist() == [20, 31, 42, 3]
