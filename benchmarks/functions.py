"""Every public function of a network on fresh random ones, each ten times the size of the last."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import intsens
from benchmarks.measure import Calls, Row, random_network, timed
from intsens import Box, Interval, Network, testing

WIDTHS = (7, 28, 96, 312, 996)  # 4-w-w-2 has about 10², 10³, … 10⁶ parameters
BOX, X, SEARCH = Box([-0.1] * 4, [0.1] * 4), np.full(4, 0.05), {"max_boxes": 200, "progress": False}
POINTS, TARGETS = np.random.default_rng(0).uniform(-0.1, 0.1, (1000, 4)), np.zeros((1000, 2))


def files_and_adapters(net: Network, folder: Path) -> Calls:
    import torch
    from sklearn.neural_network import MLPRegressor

    width = net.sizes[1]
    layers = [torch.nn.Linear(4, width), torch.nn.Linear(width, width), torch.nn.Linear(width, 2)]
    module = torch.nn.Sequential(layers[0], torch.nn.Tanh(), layers[1], torch.nn.Tanh(), layers[2])
    model = MLPRegressor(hidden_layer_sizes=(width, width)).partial_fit(POINTS[:8], TARGETS[:8])
    return {
        "save (ONNX)": lambda: intsens.save(net, folder / "net.onnx"),
        "load (ONNX)": lambda: intsens.load(folder / "net.onnx"),
        "save (npz)": lambda: intsens.save(net, folder / "net.npz"),
        "load (npz)": lambda: intsens.load(folder / "net.npz"),
        "from_torch": lambda: intsens.from_torch(module),
        "from_sklearn": lambda: intsens.from_sklearn(model),
    }


def single_passes(net: Network) -> Calls:
    width, boxes = net.sizes[1], Interval.around(POINTS, 0.01)
    shallow = random_network([width, width, 1], "sigmoid")  # as many parameters, in the first paper's shape
    gradients = intsens.training_gradients(net, X, [9.0], output=0)
    return {
        "net, 1,000 boxes": lambda: net(boxes),
        "net.jacobian, 1,000 boxes": lambda: net.jacobian(boxes),
        "training_gradients, 1,000 points": lambda: intsens.training_gradients(net, POINTS, TARGETS),
        "train, 10 steps on those": lambda: intsens.train(net, POINTS, TARGETS, steps=10, rate=1e-6),
        "fit, likewise": lambda: intsens.fit(POINTS, POINTS[:, :2], [width] * 2, steps=10, rate=1e-3),
        "recovered_derivative": lambda: intsens.recovered_derivative(net, gradients),
        "derivative_bound": lambda: intsens.derivative_bound(net),
        "derivative_sums": lambda: intsens.derivative_sums(net),
        "derivative_witness, on w-w-1": lambda: intsens.derivative_witness(shallow, 0, 0, "0.001"),
        "linear_change": lambda: intsens.linear_change(net, X, X / 10),
        "linear_error": lambda: intsens.linear_error(net, X, "0.01"),
        "linear_variance": lambda: intsens.linear_variance(net, X, "0.01"),
        "linear_bounds": lambda: intsens.linear_bounds(net, BOX),
        "layer_bounds": lambda: intsens.layer_bounds(net, BOX),
        "float_enclosure": lambda: intsens.float_enclosure(net, BOX, "float32"),
        "rounding_error": lambda: intsens.rounding_error(net, BOX, "float32", **SEARCH),
        "assert_conforms": lambda: testing.assert_conforms(net, net, BOX, "float64"),
        "parameter_indices, natural": lambda: intsens.parameter_indices(
            net, X, relative=0.001, extension="natural"
        ),
        "parameter_indices, exact": lambda: intsens.parameter_indices(net, X, relative=0.001),
    }


def searches(net: Network, folder: Path) -> Calls:
    rounded = net.with_parameters({each.name: each.values.astype(np.float16) for each in net.parameters})
    declarations = [f"(declare-const {name} Real)" for name in ("X_0", "X_1", "X_2", "X_3", "Y_0", "Y_1")]
    bounds = [f"(assert (<= X_{i} 0.1)) (assert (>= X_{i} -0.1))" for i in range(4)]
    unsafe = f"(assert (>= Y_0 {intsens.linear_bounds(net, BOX).hi[0]:.9f}))"
    (folder / "unsafe.vnnlib").write_text("\n".join([*declarations, *bounds, unsafe]))
    return {
        "output_range": lambda: intsens.output_range(net, BOX, **SEARCH),
        "jacobian_range": lambda: intsens.jacobian_range(net, BOX, **SEARCH),
        "error_bound": lambda: intsens.error_bound(net, BOX, "0.01", **SEARCH),
        "tolerance_margin": lambda: intsens.tolerance_margin(net, BOX, "0.01", "0.05", **SEARCH),
        "variance_bound": lambda: intsens.variance_bound(net, BOX, "0.01", **SEARCH),
        "difference_bound": lambda: intsens.difference_bound(net, rounded, BOX, **SEARCH),
        "verify": lambda: intsens.verify(net, folder / "unsafe.vnnlib", **SEARCH),
        "input_indices": lambda: intsens.input_indices(net, BOX, **SEARCH),
        "prune, given 20 s": lambda: intsens.prune(net, BOX, "0.01", time_limit=20, **SEARCH),
        "assert_error_below": lambda: testing.assert_error_below(net, BOX, "0.01", "0.2", **SEARCH),
        "assert_derivative_below": lambda: testing.assert_derivative_below(net, BOX, 5, **SEARCH),
        "assert_close": lambda: testing.assert_close(net, rounded, BOX, "0.01", **SEARCH),
    }


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        for width in (30, *WIDTHS):
            net = random_network([4, width, width, 2], "tanh", seed=width)
            calls = files_and_adapters(net, Path(name)) | single_passes(net) | searches(net, Path(name))
            found = list(timed(calls, f"{net.n_parameters:,} parameters"))
            yield from found if width in WIDTHS else ()  # the first only loads the kernels
