"""The width of the float32 enclosure, against the largest error of 2,000 runs in onnxruntime."""

import json
from collections.abc import Iterator

import numpy as np
import onnxruntime

import intsens
from benchmarks.measure import NETWORKS, Row, seconds

RUNS = 2000


def boxes() -> Iterator[tuple[str, str, intsens.Box]]:
    """A label, a file and a box: each controller's initial set, and the other benchmark cases."""
    initial = json.loads((NETWORKS / "boxes.json").read_text())
    for file, box in initial.items():
        yield file.split("/", 1)[1], file, intsens.Box(box["lo"], box["hi"])
    for name, case in json.loads((NETWORKS / "benchmark-cases.json").read_text()).items():
        if name.endswith(("envelope", "prop3")):
            yield name, case["network"], intsens.Box(case["lo"], case["hi"])


def run(file: str, points: np.ndarray) -> np.ndarray:
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 3, 1
    session = onnxruntime.InferenceSession(NETWORKS / file, options)
    (given,) = session.get_inputs()
    shape = [size if isinstance(size, int) else 1 for size in given.shape]
    return np.array([session.run(None, {given.name: x.reshape(shape)})[0].ravel() for x in points])


def rows() -> Iterator[Row]:
    for label, file, box in boxes():
        net, ends = intsens.load(NETWORKS / file), box.outer()
        x = np.random.default_rng(0).uniform(ends.lo, ends.hi, (RUNS, len(box))).astype(np.float32)
        y, enclosure = run(file, x), intsens.float_enclosure(net, x, "float32")
        assert enclosure.contains(y).all()
        error = np.abs(y - net(x)).max(axis=0)
        widest, over_box = enclosure.width.max(axis=0), intsens.rounding_error(net, box, "float32").hi
        yield Row(
            f"float32 enclosure at {RUNS:,} points, {label}",
            seconds(lambda net=net, x=x: intsens.float_enclosure(net, x, "float32")),
            note=f"largest error {error.max():.1e}; widest enclosure {(widest / error).max():,.0f}× it, "
            f"rounding_error {(over_box / error).max():,.0f}×",
        )
