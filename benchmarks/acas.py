"""The 38 ACAS Xu instances as whole processes, beside nnenum's recorded times and a sample of Marabou's."""

import csv
import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import NETWORKS, Row, once, process

FOLDER, LIMIT = NETWORKS / "vnncomp2021" / "acasxu", 116
MARABOU = """
import sys
from maraboupy import Marabou
options = Marabou.createOptions(verbosity=0, snc=True, numWorkers=2)
Marabou.read_onnx(sys.argv[1]).solve(propertyFilename=sys.argv[2], options=options, verbose=False)
"""


def read(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((NETWORKS / name).read_text().splitlines()))


def files(row: dict[str, str]) -> tuple[Path, Path]:
    return FOLDER / row["network"], FOLDER / row["property"]


def python_with_marabou(folder: Path) -> Path:
    """Marabou has no build for a Python past 3.11, so it gets an environment of its own."""
    uv, python = [sys.executable, "-m", "uv", "--quiet"], folder / "bin" / "python"
    subprocess.run([*uv, "venv", "--python", "3.11", folder], check=True)
    packages = "maraboupy", "onnx", "onnxruntime"
    subprocess.run([*uv, "pip", "install", "--compile-bytecode", "--python", python, *packages], check=True)
    return python


def marabou(python: Path, row: dict[str, str]) -> None:
    command = [python, "-W", "ignore", "-c", MARABOU, *files(row)]
    with suppress(subprocess.TimeoutExpired):
        subprocess.run(command, timeout=LIMIT, check=True, capture_output=True)


def rows() -> Iterator[Row]:
    expected = {
        (Path(row["network"]).name, Path(row["property"]).name): row["verdict"]
        for row in read("verdicts.csv")
    }
    instances, times, right = read("nnenum-times.csv"), [], 0
    for row in instances:
        output, time, _ = process("-m", "intsens", "verify", *files(row), "--time-limit", LIMIT, "--json")
        verdict = {"sat": "refuted", "unsat": "proved"}[expected[row["network"], row["property"]]]
        right += json.loads(output)["status"] == verdict
        times.append(time)
    recorded = sum(float(row["seconds"]) for row in instances)
    yield Row(
        "all 38",
        sum(times),
        "nnenum (recorded)",
        recorded,
        f"{right} decided and right; slowest {max(times):.1f} s",
    )
    with TemporaryDirectory() as folder:
        python = python_with_marabou(Path(folder))
        peer = sum(once(partial(marabou, python, row))[1] for row in instances[::10])
    yield Row("every tenth", sum(times[::10]), "Marabou, 2 workers", peer, f"each stopped at {LIMIT} s")
