"""Every public analysis, reader and writer on fresh random networks, each ten times the size of the last."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import intsens
from benchmarks.measure import Row, once, peak_mib, random_network
from intsens import Box, Interval, Network

WIDTHS = (7, 28, 96, 312, 996)  # 4-w-w-2 has about 10², 10³, … 10⁶ parameters
BOXES = 200


def calls(net: Network, folder: Path) -> dict[str, Callable[[], object]]:
    box, x, search = Box([-0.1] * 4, [0.1] * 4), np.full(4, 0.05), {"max_boxes": BOXES, "progress": False}
    points = np.random.default_rng(0).uniform(-0.1, 0.1, (1000, 4))
    rounded = net.with_parameters(
        {tensor.name: tensor.values.astype(np.float16) for tensor in net.parameters}
    )
    top = intsens.linear_bounds(net, box).hi[0]
    declarations = [f"(declare-const {name} Real)" for name in ("X_0", "X_1", "X_2", "X_3", "Y_0", "Y_1")]
    bounds = [f"(assert (<= X_{i} 0.1)) (assert (>= X_{i} -0.1))" for i in range(4)]
    (folder / "unsafe.vnnlib").write_text("\n".join([*declarations, *bounds, f"(assert (>= Y_0 {top:.9f}))"]))
    return {
        "save (ONNX)": lambda: intsens.save(net, folder / "net.onnx"),
        "load (ONNX)": lambda: intsens.load(folder / "net.onnx"),
        "save (npz)": lambda: intsens.save(net, folder / "net.npz"),
        "load (npz)": lambda: intsens.load(folder / "net.npz"),
        "net, 1,000 boxes": lambda: net(Interval.around(points, 0.01)),
        "net.jacobian, 1,000 boxes": lambda: net.jacobian(Interval.around(points, 0.01)),
        "training_gradients, 1,000 points": lambda: intsens.training_gradients(
            net, points, np.zeros((1000, 2))
        ),
        "derivative_bound": lambda: intsens.derivative_bound(net),
        "linear_error": lambda: intsens.linear_error(net, x, "0.01"),
        "linear_variance": lambda: intsens.linear_variance(net, x, "0.01"),
        "layer_bounds": lambda: intsens.layer_bounds(net, box),
        "output_range": lambda: intsens.output_range(net, box, **search),
        "jacobian_range": lambda: intsens.jacobian_range(net, box, **search),
        "error_bound": lambda: intsens.error_bound(net, box, "0.01", **search),
        "tolerance_margin": lambda: intsens.tolerance_margin(net, box, "0.01", "0.05", **search),
        "variance_bound": lambda: intsens.variance_bound(net, box, "0.01", **search),
        "difference_bound": lambda: intsens.difference_bound(net, rounded, box, **search),
        "verify": lambda: intsens.verify(net, folder / "unsafe.vnnlib", **search),
        "input_indices": lambda: intsens.input_indices(net, box, **search),
        "parameter_indices, natural": lambda: intsens.parameter_indices(
            net, x, relative=0.001, extension="natural"
        ),
        "parameter_indices, exact": lambda: intsens.parameter_indices(net, x, relative=0.001),
        "prune, given 20 s": lambda: intsens.prune(net, box, "0.01", time_limit=20, **search),
        "float_enclosure": lambda: intsens.float_enclosure(net, box, "float32"),
    }


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for call in calls(random_network([4, 30, 30, 2], "tanh"), Path(folder)).values():
            call()  # loads the kernels
        for width in WIDTHS:
            net = random_network([4, width, width, 2], "tanh", seed=width)
            for name, call in calls(net, Path(folder)).items():
                memory, time = peak_mib(call), once(call)[1]
                yield Row(f"{name}; {net.n_parameters:,} parameters", time, note=f"{memory:.0f} MiB")
