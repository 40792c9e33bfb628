"""What every benchmark shares: a row of the table, ways to measure, and networks to measure on."""

import os
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from intsens import Network

Calls = dict[str, Callable[[], object]]
NETWORKS = Path(__file__).resolve().parents[2] / "shared" / "networks"
# A child's peak memory starts from its parent's, so a small parent starts it. 1 and 3 are verdicts.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
assert subprocess.call(sys.argv[1:]) in (0, 1, 3)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass(frozen=True)
class Row:
    """One measurement. `peer_seconds` comes from the same run, unless `note` says otherwise."""

    work: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    note: str = ""


def seconds(work: Callable[[], object], *, spend: float = 0.3) -> float:
    """The best time of one call, after a warm-up call, repeating for about `spend` seconds."""
    work()
    start = time.perf_counter()
    work()
    calls = max(1, int(0.002 / (time.perf_counter() - start)))
    best, deadline = float("inf"), time.perf_counter() + spend
    while best == float("inf") or time.perf_counter() < deadline:
        start = time.perf_counter()
        for _ in range(calls):
            work()
        best = min(best, (time.perf_counter() - start) / calls)
    return best


def in_turn(ours: Callable[[], object], theirs: Callable[[], object], *, spend: float) -> tuple[float, float]:
    """The best `seconds` of each over three turns, so that a busy spell on the machine slows both."""
    turns = [(seconds(ours, spend=spend / 3), seconds(theirs, spend=spend / 3)) for _ in range(3)]
    return min(turn[0] for turn in turns), min(turn[1] for turn in turns)


def once[T](work: Callable[[], T]) -> tuple[T, float]:
    """The result and the time of a single call."""
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def peak_mib(work: Callable[[], object]) -> float:
    """The most that Python and NumPy hold at once during a call."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def timed(calls: Calls, size: str) -> Iterator[Row]:
    """Each call's time and peak of arrays, from two runs, as tracing memory adds time."""
    for name, call in calls.items():
        memory = peak_mib(call)
        yield Row(f"{name}; {size}", once(call)[1], note=f"{memory:.0f} MiB")


def process(*arguments: object, **environment: str) -> tuple[str, float, float]:
    """Run Python with these arguments. Returns its output, its time and its peak resident MiB."""
    command = [sys.executable, "-S", "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    lines = subprocess.check_output(command, text=True, env=os.environ | environment).splitlines()
    elapsed, peak = map(float, lines[-1].split())
    return "\n".join(lines[:-1]), elapsed, peak / 2**10


def random_network(sizes: Sequence[int], activation: str, seed: int = 0) -> Network:
    """Dense layers with Gaussian weights, scaled as trained ones tend to be."""
    rng = np.random.default_rng(seed)
    weights = [rng.normal(size=(after, before)) * 1.5 / before**0.5 for before, after in pairwise(sizes)]
    return Network.dense(weights, [rng.normal(size=size) / 4 for size in sizes[1:]], activation)
