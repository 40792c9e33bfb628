"""The elementary functions beside crival, on arrays and on one interval at a time."""

from collections.abc import Iterator
from functools import partial

import ival
import numpy as np
from measure import Row, seconds

from intsens.arithmetic import Interval, elementary

# Each function, with the range of the lower ends of its arguments.
UNARY = {
    **dict.fromkeys(["exp", "exp2", "exp10", "expm1", "sinh", "cosh", "tanh", "asinh"], (-5, 5)),
    **dict.fromkeys(["sin", "cos", "tan", "atan", "cbrt"], (-5, 5)),
    **dict.fromkeys(["log", "log2", "log10", "log1p"], (0.01, 100)),
    **dict.fromkeys(["asin", "acos", "atanh"], (-0.9, 0.8)),
    "acosh": (1, 100),
}
BINARY = {"pow": (0.1, 5), "atan2": (-5, 5), "hypot": (-5, 5)}
ORDERS = [("pown", 3), ("pown", 7), ("pown", -2), ("pown", 25), ("rootn", 5)]


def _row(name: str, spans: list[tuple[float, float]], size: int | None, spend: float, *order: int) -> Row:
    random = np.random.default_rng(0)
    ends = [(lo := random.uniform(*span, size), lo + random.uniform(0, 0.1, size)) for span in spans]
    ours = partial(getattr(elementary, name), *(Interval(*pair) for pair in ends), *order)
    theirs = partial(getattr(ival, name), *(ival.Interval(*pair) for pair in ends), *order)
    ours()  # compiles
    work = " ".join([name, *map(str, order)]) + (f", {size:,} intervals" if size else ", one interval")
    return Row(work, seconds(ours, spend=spend), "crival", seconds(theirs, spend=spend))


def rows(size: int = 30_000, spend: float = 0.1) -> Iterator[Row]:
    for count in (size, None):
        for name, span in UNARY.items():
            yield _row(name, [span], count, spend)
        for name, span in BINARY.items():
            yield _row(name, [span, span], count, spend)
        for name, k in ORDERS:
            yield _row(name, [(0.1, 5)], count, spend, k)
