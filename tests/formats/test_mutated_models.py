"""A damaged model gives a network that works, or one line of our own."""

import io
import json
from random import Random

import numpy as np
import onnx
import pytest

import intsens
from intsens.formats import model_bytes
from tests.formats.test_nnet import TEXT
from tests.formats.test_onnx_operators import CASES
from tests.formats.test_saving import VERSION_1, assorted

ROUNDS = 500
NUMBERS = [-(2**63), -2, -1, 0, 1, 2, 3, 7, 2**31, 2**63 - 1]
GRAPHS = [case.values[0].SerializeToString() for case in CASES]
ARCHIVES = [VERSION_1.read_bytes(), model_bytes(assorted(), "a.npz")]


def damaged_bytes(rng, content):
    content = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(content))
        content[at : at + rng.choice([0, 1, 1, 1, 1, 5])] = [rng.choice([rng.randrange(256), *content])]
    return bytes(content[: rng.choice([None] * 9 + [rng.randrange(len(content))])])


def damaged_graph(rng):
    model = onnx.load_from_string(rng.choice(GRAPHS))
    graph, node = model.graph, rng.choice(model.graph.node)
    lists = [item.ints for item in node.attribute if item.ints] + [
        t.dims for t in graph.initializer if t.dims
    ]
    integers = [tensor for tensor in graph.initializer if tensor.data_type == onnx.TensorProto.INT64]
    match rng.randrange(7):
        case 0 if lists:
            numbers = rng.choice(lists)
            numbers[rng.randrange(len(numbers))] = rng.choice(NUMBERS)
        case 1 if integers:
            tensor = rng.choice(integers)
            tensor.raw_data = np.int64(rng.choices(NUMBERS, k=len(tensor.raw_data) // 8)).tobytes()
        case 2 if node.input:
            node.input[rng.randrange(len(node.input))] = rng.choice(
                ["", "x", *(t.name for t in graph.initializer)]
            )
        case 3 if node.attribute:
            del node.attribute[rng.randrange(len(node.attribute))]
        case 4:
            del graph.input[0].type.tensor_type.shape.dim[rng.randrange(4) :]
        case 5:
            model.opset_import[0].version = rng.randrange(6, 22)
        case _:
            node.op_type = rng.choice(onnx.load_from_string(rng.choice(GRAPHS)).graph.node).op_type
    return model.SerializeToString()


def damaged_description(rng):
    arrays = dict(np.load(io.BytesIO(rng.choice(ARCHIVES))))
    graph = item = json.loads(arrays["intsens_graph"].item())
    while isinstance(item, dict | list) and item and (item is graph or rng.random() < 0.9):
        parent, key = item, rng.choice(list(item) if isinstance(item, dict) else range(len(item)))
        item = parent[key]
    parent[key] = rng.choice([*NUMBERS, None, True, 0.5, np.nan, "Sum", "array3", [], [1], [[1]], {}])
    np.savez(buffer := io.BytesIO(), **arrays | {"intsens_graph": json.dumps(graph)})
    return buffer.getvalue()


DAMAGE = {
    "bytes.onnx": lambda rng: damaged_bytes(rng, rng.choice(GRAPHS)),
    "graph.onnx": damaged_graph,
    "bytes.nnet": lambda rng: damaged_bytes(rng, TEXT.encode()),
    "bytes.npz": lambda rng: damaged_bytes(rng, rng.choice(ARCHIVES)),
    "description.npz": damaged_description,
}


@pytest.mark.parametrize("name", DAMAGE)
def test_damage(tmp_path, name):
    rng, path, refused = Random(name), tmp_path / name, 0
    for _ in range(ROUNDS):
        path.write_bytes(DAMAGE[name](rng))
        try:
            network = intsens.load(path)
        except intsens.InputError as error:
            assert str(error).startswith(str(path))
            assert str(error).isprintable()
            refused += 1
        else:
            with np.errstate(all="ignore"):
                assert network(np.ones(network.n_inputs)).shape == (network.n_outputs,)
    assert 0 < refused < ROUNDS
