"""What every benchmark shares: one row of the table, and one way to time."""

import time
from collections.abc import Callable
from dataclasses import dataclass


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
