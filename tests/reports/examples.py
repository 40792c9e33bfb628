"""A small controller and its files, for the tests of reports and of the command."""

import subprocess
import sys

import numpy as np

import intsens

TABLE = """\
name,lower,upper,tolerance,sigma,unit
angle,-0.3,0.4,0.01,0.003,rad
rate,0.1,0.7,2% + 0.005,0.004,rad/s
"""


def controller(seed=1, sizes=(2, 4, 2), activation="tanh"):
    rng = np.random.default_rng(seed)
    weights = [rng.normal(size=shape).astype(np.float32) for shape in zip(sizes[1:], sizes, strict=False)]
    return intsens.Network.dense(
        weights, [rng.normal(size=n).astype(np.float32) / 2 for n in sizes[1:]], activation
    )


def save_example(folder, net=None, table=TABLE):
    """The paths of the model and of the table."""
    intsens.save(net or controller(), folder / "model.onnx")
    (folder / "inputs.csv").write_text(table, encoding="utf-8")
    return folder / "model.onnx", folder / "inputs.csv"


def python(*arguments, **options):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, **options)
