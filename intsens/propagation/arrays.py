"""Small array helpers, and NumPy's functions on intervals under names that tell a type checker so."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from intsens.arithmetic import Box, Interval

broadcast_to, stack, where = (cast(Callable[..., Interval], f) for f in (np.broadcast_to, np.stack, np.where))


def concatenate(parts: Sequence[Any], axis: int = 0) -> Interval:
    """Intervals are immutable, so a lone one needs no copy."""
    lone = len(parts) == 1 and isinstance(parts[0], Interval)
    return cast(Interval, parts[0] if lone else np.concatenate(parts, axis))


def enclosed(x: Any, precision: int) -> Interval:
    """A Box, or anything that `Interval` takes, at this precision."""
    return x.outer(precision) if isinstance(x, Box) else Interval(x, precision=precision)


def batches(count: int, size: int) -> list[slice]:
    """Slices that take `count` items, `size` at a time, and one at a time if `size` is less."""
    size = max(1, size)
    return [slice(start, start + size) for start in range(0, count, size)]


def runs(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every number from each start up to its end, and before that, which of them it belongs to."""
    owner = np.repeat(np.arange(len(starts)), ends - starts)
    return owner, np.arange(len(owner)) + (ends - np.cumsum(ends - starts))[owner]


def either_sign(size: Interval) -> Interval:
    """The numbers whose magnitude is at most that of `size`."""
    return size | -size
