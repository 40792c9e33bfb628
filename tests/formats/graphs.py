"""Small ONNX models from text, and ONNX Runtime as their oracle."""

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

onnxruntime.set_default_logger_severity(4)


def model(body, shape=(1, 4), opset=17, inputs=None, outputs="float[?] y", **tensors):
    """A graph from x to y. A tensor is a tuple (random, of that shape), a list of integers, or an array."""
    inputs = inputs or f"float[{','.join(map(str, shape))}] x"
    header = f'<ir_version: 8, opset_import: ["": {opset}, "ai.onnx.ml": 1]>'
    result = onnx.parser.parse_model(f"{header} g ({inputs}) => ({outputs}) {{ {body.replace(';', ' ')} }}")
    for output in result.graph.output:
        output.type.tensor_type.ClearField("shape")
    rng = np.random.default_rng(0)
    for name, values in tensors.items():
        if isinstance(values, tuple):
            values = rng.uniform(0.5, 1.5, values) * (1 if name == "var" else rng.choice([-1, 1], values))
        values = np.float32(values) if type(tensors[name]) in (tuple, float) else values
        result.graph.initializer.append(numpy_helper.from_array(np.asarray(values), name))
    return result


def written(folder, graph):
    path = folder / "model.onnx"
    path.write_bytes(graph.SerializeToString())
    return path


def runtime(path):
    """The file as ONNX Runtime computes it, from one flat input to one flat output."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(path), options)

    def run(x):
        feed = {}
        for item in session.get_inputs():
            shape = [size if isinstance(size, int) else 1 for size in item.shape]
            head, x = np.split(x, [np.prod(shape, dtype=int)])
            feed[item.name] = head.reshape(shape).astype("d" if "double" in item.type else "f")
        assert not x.size
        return np.concatenate([y.ravel() for y in session.run(None, feed)])

    return run


def points(network, count=4):
    return np.random.default_rng(1).normal(size=(count, network.n_inputs)).astype("f").astype("d")


def assert_agrees(network, path, tolerance=2e-5):
    run = runtime(path)
    for x in points(network):
        expected = run(x)
        assert network(x).shape == expected.shape
        np.testing.assert_allclose(network(x), expected, rtol=0, atol=tolerance * (1 + abs(expected).max()))


def named(network):
    return [(tensor.name, tensor.values.tolist()) for tensor in network.parameters]
