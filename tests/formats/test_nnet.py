import numpy as np
import pytest

import intsens
from intsens import InputError, LimitError
from tests.formats.graphs import points

TEXT = """// Two inputs, two hidden units, one output
2,2,1,2,
2,2,1,
0,
0.0,-1.0,
20.0,1.0,
10.0,0.0,5.0,
2.0,0.5,3.0,
1.0,0.0,
0.0,-0.5,
0.0,
0.25,
1.0,2.0,
0.5,
"""


@pytest.fixture
def read(tmp_path):
    def load(text):
        (path := tmp_path / "net.NNet").write_bytes(text.encode())
        return intsens.load(path)

    return load


def test_the_first_layer_sees_normalised_inputs(read):
    network = read(TEXT)
    first = next(node for node in network.nodes if node.name == "layer1")
    assert network.sweep([12, 0])[first.sources[0]].tolist() == [1, 0]
    assert [tensor.name for tensor in network.parameters] == ["W1", "b1", "W2", "b2"]


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        "2 layers, version 7\n\n" + TEXT.replace("\n", "\n\n") + ",,,\n",
        TEXT.replace(",\n", "\n").replace(",", "\t"),
        TEXT.replace(",", " "),
        TEXT.replace(",", ";").replace(".", ","),
        TEXT.replace("\n", ",,,  // padded by a spreadsheet\n"),
    ],
)
def test_physical_units_and_clipping(read, text):
    assert read(text)([[12, 0], [99, -99], [20, -1], [-5, 1]]).ravel().tolist() == [11, 29, 29, 6.5]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.0,-0.5,", "0.0,", "line 10: expected 2 numbers for row 2 of W1, but found 1"),
        ("2,2,1,2,", "N/A,2,1,2,", "line 2: 'N/A' in the counts"),
        ("0.25", "x", "line 12: 'x' in element 2 of b1 is not a number"),
        ("0.25", "nan", "tensor 'b1' holds a value that is NaN"),
        ("0.25", "1e999", "tensor 'b1' holds a value that is NaN or infinite"),
        ("2.0,\n0.5,\n", "2.0,\n", "ends before element 1 of b2"),
        ("2.0,\n0.5,\n", "2.0,\n0.5,\n1,\n", "line 15: there is more after the last layer"),
        ("2.0,0.5,3.0", "0,0.5,3.0", "'input_range' makes the network divide by zero"),
        ("20.0,1.0", "20.0,-2", "minimum of input 1 is NaN or above its maximum"),
        ("10.0,0.0,5.0", "0", "or a 0 for each"),
        ("\n2,2,1,\n", "\n3,2,1,\n", "line 3: the layer sizes must run from the 2 inputs"),
        ("2,2,1,2,", "2;2;1;2,", "both points and commas"),
    ],
)
def test_errors_name_the_line_and_the_cause(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read(TEXT.replace(old, new))


def test_a_huge_declared_layer(read):
    with pytest.raises(LimitError, match="line 3"):
        read(TEXT.replace("\n2,2,1,\n", "\n2,2000000000,1,\n"))


def test_shared_files_agree_with_their_onnx_twins(shared):
    networks = {path: intsens.load(path) for path in shared.glob("networks/**/*.nnet")}
    pendulums = [path for path in networks if "pendulum" in path.name]
    assert len(pendulums) == 3
    for path in pendulums:
        x = points(networks[path])
        np.testing.assert_allclose(networks[path](x), intsens.load(path.with_suffix(".onnx"))(x), atol=1e-3)
    physical = networks[shared / "networks/marabou/acasxu/ACASXU_experimental_v2a_1_1.nnet"]
    plain = intsens.load(shared / "networks/vnncomp2021/acasxu/ACASXU_run2a_1_1_batch_2000.onnx")
    x = np.array([15000, 0.3, -1, 600, 500])
    z = (x - [19791.091, 0, 0, 650, 600]) / [60261, 6.28318530718, 6.28318530718, 1100, 1200]
    np.testing.assert_allclose(physical(x), plain(z) * 373.94992 + 7.5188840201, atol=1e-3)
