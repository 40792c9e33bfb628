import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest

import intsens
from intsens import InputError, Interval, LimitError, Network, UnsupportedError
from intsens.formats.files import read_bytes, write_atomically
from intsens.network import Divide, Hinge, Linear, Node, Parameter, Pattern, Sigmoid, Sum, Tanh
from tests.formats.graphs import assert_agrees, model, named, points, written

VERSION_1 = Path(__file__).parent / "network_version_1.npz"


def assorted():
    """A network with names that clash with the writer's own, and numbers that need float64."""
    rng = np.random.default_rng(0)
    w, b = Parameter("input", rng.normal(size=(3, 3))), Parameter("output", rng.normal(size=(1, 3)))
    sparse = Pattern((3, 3), np.array([2, 0, 2]), np.array([1, 1, 0]), np.array([8, 0, 3]))
    ops = [
        Linear(w, b),
        Hinge(0.01),
        Linear(w, Parameter("fixed", [0.1, 0.2], False), transposed=True, bias_elements=np.array([1, 1, 0])),
        Hinge(0.3, -1.7, (0.1, 0.0, -0.2)),
        Divide(Parameter("variance", [2.0, 3.0], False), np.array([0, 1, 0]), 1e-5),
        Tanh(),
        Linear(w, pattern=sparse),
        Sigmoid(),
    ]
    nodes = [Node(op, (at,), "input") for at, op in enumerate(ops)]
    return Network(3, (*nodes, Node(Sum(), (8, 4, 4, 0))))


@pytest.mark.parametrize("name", ["a.onnx", "a.ONNX", "a.npz", "a.Npz"])
def test_round_trip(tmp_path, name):
    network = assorted()
    intsens.save(network, path := tmp_path / "new" / name)
    again = intsens.load(str(path))
    assert named(again) == named(network)
    np.testing.assert_allclose(again(points(network)), network(points(network)), rtol=0, atol=1e-14)
    assert not again.is_uncertain
    assert list(path.parent.iterdir()) == [path]
    if "onnx" in name.lower():
        assert_agrees(network, path, 1e-13)


@pytest.mark.parametrize(("weight", "kind"), [(0.5, "FLOAT"), (0.1, "DOUBLE"), (1e300, "DOUBLE")])
def test_float32_only_where_it_is_exact(tmp_path, weight, kind):
    intsens.save(Network.dense([[[weight]]], [[1.0]]), path := tmp_path / "a.onnx")
    assert onnx.TensorProto.DataType.Name(onnx.load(path).graph.input[0].type.tensor_type.elem_type) == kind
    assert intsens.load(path).parameters[0].values.item() == weight


@pytest.mark.parametrize("suffix", ["onnx", "npz"])
@pytest.mark.parametrize("divisor", [1, 3])
def test_convolutions_are_saved_compactly(tmp_path, suffix, divisor):
    body = (
        "c = Conv(x, w, b); n = BatchNormalization(c, b, b, b, var); y = AveragePool<kernel_shape=[3,3]>(n)"
    )
    network = intsens.load(written(tmp_path, model(body, (1, 3, 20, 20), w=(8, 3, 3, 3), b=(8,), var=(8,))))
    network = network.with_parameters({"w": network.parameters[0].values / divisor})
    intsens.save(network, path := tmp_path / f"saved.{suffix}")
    assert path.stat().st_size < 30_000  # the convolution alone has 70,000 products
    assert intsens.load(path).sizes == network.sizes


@pytest.mark.parametrize("suffix", ["onnx", "npz"])
def test_an_edited_convolution_is_saved_as_edited(tmp_path, suffix):
    network = intsens.load(written(tmp_path, model("y = Conv(x, w)", (1, 1, 4), w=(1, 1, 2))))
    (node,) = network.nodes
    pattern = replace(node.op.pattern, elements=1 - node.op.pattern.elements)
    edited = Network(4, (replace(node, op=replace(node.op, pattern=pattern)),))
    intsens.save(edited, path := tmp_path / f"saved.{suffix}")
    np.testing.assert_array_equal(intsens.load(path)(np.eye(4)), edited(np.eye(4)))


@pytest.mark.parametrize("precision", [53, 200])
def test_interval_weights(tmp_path, precision):
    weight = Interval([["0.1", "-2"]], [["0.1", "3e-400"]], precision=precision)
    network = Network.dense([weight], [[1.0]])
    intsens.save(network, tmp_path / "a.npz")
    again = intsens.load(tmp_path / "a.npz").parameters[0].values
    assert again.precision == precision
    assert np.array_equal(again.exact_bounds(), weight.exact_bounds())
    with pytest.raises(UnsupportedError, match=r"save the network as \.npz"):
        intsens.save(network, tmp_path / "a.onnx")


def test_format_version_1_stays_readable():
    network = intsens.load(VERSION_1)
    x = np.array([0.5, -1.0, 2.0, 3.0])
    hidden = np.maximum((x[:-1] - 2 * x[1:] + 0.5) / 4, -0.5)
    expected = np.tanh(hidden + x[1:]) @ [1, 2, 3]
    y = network(Interval(x))
    assert [tensor.name for tensor in network.parameters] == ["kernel", "bias", "w", "b"]
    np.testing.assert_allclose([y.lo.item(), y.hi.item()], [expected - 0.25, expected + 0.25], rtol=1e-13)


def test_arrays_saved_by_numpy(tmp_path):
    arrays = {"W1": [[1.0], [-1.0]], "b1": [0, 0], "W2": [[1, 2]], "b2": [1]}
    np.savez(path := tmp_path / "a.npz", **arrays, activation="relu")
    assert intsens.load(path)([-2]).tolist() == [5]
    np.savez(path, **arrays)
    with pytest.raises(InputError, match="W1, b1, W2, b2"):
        intsens.load(path)


def test_nothing_is_unpickled(tmp_path):
    np.savez(path := tmp_path / "a.npz", W1=np.array([print], dtype=object))
    with pytest.raises(UnsupportedError, match="nothing is unpickled"):
        intsens.load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda graph, arrays, pattern: graph.update(version=2), "format version 2"),
        (lambda graph, arrays, pattern: graph.update(inputs=10**12), "past the limit"),
        (lambda graph, arrays, pattern: graph["tensors"][1].update(name="input"), "same name"),
        (lambda graph, arrays, pattern: arrays[pattern["rows"]].fill(0), "position of its pattern repeats"),
        (lambda graph, arrays, pattern: arrays[pattern["columns"]].fill(-1), "out of range"),
        (lambda graph, arrays, pattern: arrays["array0"].fill(np.nan), "'input' holds a value that is NaN"),
    ],
)
def test_an_inconsistent_npz_file(tmp_path, change, message):
    intsens.save(assorted(), path := tmp_path / "a.npz")
    arrays = dict(np.load(io.BytesIO(path.read_bytes())))
    graph = json.loads(arrays["intsens_graph"].item())
    change(graph, arrays, graph["nodes"][6]["op"]["pattern"])
    np.savez(path, **arrays | {"intsens_graph": json.dumps(graph)})
    with pytest.raises(InputError, match=message):
        intsens.load(path)


@pytest.mark.parametrize(("size", "message"), [(None, "size that it declares"), (2**40, "past the limit")])
def test_a_huge_declared_array_is_not_unpacked(tmp_path, size, message):
    with zipfile.ZipFile(path := tmp_path / "a.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        with archive.open("W1.npy", "w") as file:
            np.lib.format.write_array_header_1_0(
                file, {"descr": "<f8", "fortran_order": False, "shape": (2**37,)}
            )
        archive.infolist()[0].file_size = size or archive.infolist()[0].file_size
    with pytest.raises(InputError, match=message):
        intsens.load(path)


def test_a_failed_write_changes_no_file(tmp_path):
    (old := tmp_path / "old").write_bytes(b"kept")
    with pytest.raises(InputError, match="can't write"):
        write_atomically({old: b"new", old / "below a file": b""})
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"kept"]


def test_an_input_is_not_overwritten_under_another_name(tmp_path):
    (source := tmp_path / "model").write_bytes(b"kept")
    (tmp_path / "link").symlink_to(tmp_path, target_is_directory=True)
    with pytest.raises(InputError, match="is an input"):
        write_atomically({tmp_path / "link/model": b"new"}, inputs=[source])
    assert source.read_bytes() == b"kept"


def test_files_that_cannot_be_used(tmp_path):
    (tmp_path / "folder.onnx").mkdir()
    (tmp_path / "empty.onnx").touch()
    (tmp_path / "text.npz").write_text("hello")
    causes = {"missing.nnet": "can't read", "folder.onnx": "a folder", "empty.onnx": "not an ONNX model"}
    for name, cause in (causes | {"text.npz": "not an npz file", "a.pt": "must end in"}).items():
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            intsens.load(tmp_path / name)
    with pytest.raises(LimitError):
        read_bytes(tmp_path / "text.npz", limit=4)
    with pytest.raises(UnsupportedError, match=r"\.onnx or \.npz"):
        intsens.save(assorted(), tmp_path / "a.nnet")
