"""The public functions that take no network, on inputs that are each ten times the size of the last."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import intsens
from benchmarks.measure import Calls, Row, timed
from intsens import Box, Interval, testing

SIZES = (10, 100, 1_000, 10_000)


def calls(size: int, folder: Path) -> Calls:
    x = np.random.default_rng(size).uniform(0.1, 1, size).round(6)
    table, points, unsafe = folder / "inputs.csv", folder / "points.csv", folder / "unsafe.vnnlib"
    table.write_text("name,lower,upper,tolerance\n" + "".join(f"x{i},0,{v},1%\n" for i, v in enumerate(x)))
    points.write_text("".join(f"{v},0.5,-{v},2\n" for v in x))
    sides = [
        f"(declare-const X_{i} Real)(assert (>= X_{i} 0))(assert (<= X_{i} {v}))" for i, v in enumerate(x)
    ]
    unsafe.write_text("\n".join([*sides, "(declare-const Y_0 Real)(assert (>= Y_0 1))"]))
    salib = {"num_vars": size, "names": [f"x{i}" for i in range(size)], "bounds": [[0, v] for v in x]}
    box, enclosure = Box([-1] * 3, [2] * 3), Interval.around(x, 0.1)
    return {
        "read_inputs, rows": lambda: intsens.read_inputs(table),
        "read_points, rows of 4": lambda: intsens.read_points(points, 4),
        "read_property, inputs": lambda: intsens.read_property(unsafe),
        "box_from_salib, inputs": lambda: intsens.box_from_salib(salib),
        "assert_enclosed, values": lambda: testing.assert_enclosed(x, enclosure),
        "function_indices of Ishigami's function, a quarter as many parts": lambda: intsens.function_indices(
            lambda v: np.sin(v[0]) * (1 + 0.1 * v[2] ** 4) + 7 * np.sin(v[1]) ** 2, box, parts=size // 4
        ),
    }


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        list(timed(calls(5, Path(name)), ""))  # loads the kernels
        for size in SIZES:
            yield from timed(calls(size, Path(name)), f"{size:,}")
