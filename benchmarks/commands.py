"""Start-up, every subcommand as a whole process, and the gain from a second worker."""

import multiprocessing
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import intsens
from benchmarks.measure import NETWORKS, Row, once, process, random_network
from intsens import Box


def command(work: str, *arguments: object, **environment: str) -> Row:
    _, time, memory = process("-m", "intsens", *arguments, **environment)
    return Row(work, time, note=f"{memory:.0f} MiB")


def start_up(folder: Path) -> Iterator[Row]:
    def best(*arguments: str) -> float:
        return min(process(*arguments)[1] for _ in range(5))

    numpy = best("-c", "import numpy")
    yield Row("import intsens", best("-c", "import intsens"), "import numpy", numpy)
    yield Row("intsens --help", best("-m", "intsens", "--help"), "import numpy", numpy)
    for work in ("demo, compiling its kernels", "demo"):
        yield command(work, "demo", "-o", folder / "demo", INTSENS_CACHE_DIR=str(folder / "cache"))


def subcommands(name: str, model: Path, radius: float, folder: Path) -> Iterator[Row]:
    count = intsens.load(model).n_inputs
    table, points, out = folder / "inputs.csv", folder / "points.csv", folder / "out"
    table.write_text(
        "name,lower,upper,tolerance\n" + "".join(f"x{i},{-radius},{radius},1%FS\n" for i in range(count))
    )
    points.write_text(",".join(["0.01"] * count) + "\n")
    yield command(f"inspect, {name}", "inspect", model)
    yield command(f"report, {name}", "report", model, "--inputs", table, "-o", out)
    yield command(f"check of that report, {name}", "check", out / "certificate.json", "--model", model)
    yield command(f"indices, {name}", "indices", model, "--at", points, "--radius", "0.1%", "-o", out)
    yield command(f"prune, {name}", "prune", model, "--inputs", table, "--max-error", "0.01", "-o", out)
    yield command(f"compare, {name}", "compare", model, out / "pruned.onnx", "--inputs", table)


def workers() -> Iterator[Row]:
    net, box, times = random_network([6, 50, 50, 50, 50, 3], "relu"), Box(-np.ones(6), np.ones(6)), []
    for count in (1, 2):
        with ProcessPoolExecutor(count, multiprocessing.get_context("spawn")) as pool:
            search = partial(intsens.jacobian_range, net, box, executor=pool, progress=False)
            search(max_boxes=5_000)  # starts the workers
            times.append(once(partial(search, max_boxes=50_000))[1])
    yield Row("a search of 50,000 boxes on two processes", times[1], "one process", times[0])


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        process("-m", "intsens", "demo", "-o", folder / "demo")  # fills the usual cache
        yield from start_up(folder)
        yield from subcommands("POLAR 4-20-20-20-1", NETWORKS / "polar/nn_6_sigmoid.onnx", 0.05, folder)
        for width in (96, 312):
            intsens.save(random_network([4, width, width, 2], "tanh"), folder / "random.onnx")
            yield from subcommands(f"random tanh 4-{width}-{width}-2", folder / "random.onnx", 0.1, folder)
        yield from subcommands(
            "MNIST 784-256-256-10", NETWORKS / "vnncomp2021/mnistfc/mnist-net_256x2.onnx", 0.002, folder
        )
    yield from workers()
