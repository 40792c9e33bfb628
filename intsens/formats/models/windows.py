"""Convolution and pooling as sparse patterns that remember their geometry."""

from dataclasses import dataclass
from functools import reduce
from math import prod

import numpy as np

from intsens.errors import InputError
from intsens.formats.limits import MAX_UNITS, check_limit
from intsens.network import Pattern


@dataclass(frozen=True)
class Window:
    """A kernel that slides over a zero-padded tensor of shape (batch, channels, *space)."""

    input: tuple[int, ...]
    channels: int  # of the output
    groups: int
    kernel: tuple[int, ...]
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    before: tuple[int, ...]  # padding
    after: tuple[int, ...]

    def __post_init__(self) -> None:
        settings = self.kernel, self.strides, self.dilations, self.before, self.after
        if {len(setting) for setting in settings} != {len(self.input) - 2} or not self.kernel:
            raise InputError(
                f"the kernel, strides, dilations or pads don't fit an input of shape {self.input}"
            )
        sizes = *self.input, self.channels, self.groups, *self.kernel, *self.strides, *self.dilations
        if min(sizes) < 1 or min(self.before + self.after) < 0:
            raise InputError("a size, stride or dilation is below 1, or a pad is negative")
        check_limit(max(sizes + self.before + self.after), MAX_UNITS, "steps along an axis")
        if self.input[1] % self.groups or self.channels % self.groups:
            raise InputError(f"the channels don't divide into {self.groups} groups")
        if min(self.output) < 1:
            raise InputError(f"the kernel {self.kernel} is larger than the padded input {self.padded[2:]}")

    @property
    def padded(self) -> tuple[int, ...]:
        return *self.input[:2], *map(sum, zip(self.before, self.input[2:], self.after, strict=True))

    @property
    def output(self) -> tuple[int, ...]:
        axes = zip(self.padded[2:], self.kernel, self.strides, self.dilations, strict=True)
        return self.input[0], self.channels, *((n - d * (k - 1) - 1) // s + 1 for n, k, s, d in axes)

    @property
    def weight_shape(self) -> tuple[int, ...]:
        return self.channels, self.input[1] // self.groups, *self.kernel

    @property
    def matrix_shape(self) -> tuple[int, int]:
        return prod(self.output), prod(self.input)

    @property
    def products(self) -> int:
        return prod(self.output) * prod(self.weight_shape[1:])

    def reach(self) -> list[np.ndarray]:
        """For each axis of space, the input coordinate that each (position, kernel element) reads."""
        axes = zip(self.output[2:], self.kernel, self.strides, self.dilations, self.before, strict=True)
        return [np.arange(n)[:, None] * s + np.arange(k) * d - pad for n, k, s, d, pad in axes]

    def counts(self, before: tuple[int, ...], after: tuple[int, ...]) -> np.ndarray:
        """How many elements of each window lie in the input, or in this much of its padding."""
        axes = zip(self.reach(), before, self.input[2:], after, strict=True)
        return reduce(np.multiply.outer, [((at >= -b) & (at < n + a)).sum(axis=1) for at, b, n, a in axes])

    def pattern(self, weighted: bool) -> WindowPattern:
        position = tap = source = np.zeros(1, dtype=np.int64)
        for at, size in zip(self.reach(), self.input[2:], strict=True):
            p, k = np.nonzero((at >= 0) & (at < size))
            position = np.add.outer(position * at.shape[0], p).ravel()
            tap = np.add.outer(tap * at.shape[1], k).ravel()
            source = np.add.outer(source * size, at[p, k]).ravel()
        batch, channels, depth = self.input[0], self.channels, self.weight_shape[1]
        n, m, c, _ = np.ogrid[:batch, :channels, :depth, :1]
        channel = m // (channels // self.groups) * depth + c
        rows, columns, elements = np.broadcast_arrays(
            (n * channels + m) * prod(self.output[2:]) + position,
            (n * self.input[1] + channel) * prod(self.input[2:]) + source,
            (m * depth + c) * prod(self.kernel) + tap,
        )
        weights = elements.flatten() if weighted else None
        return WindowPattern(self.matrix_shape, rows.flatten(), columns.flatten(), weights, self)


@dataclass(frozen=True, eq=False)
class WindowPattern(Pattern):
    """A pattern that a file can hold in a few numbers."""

    window: Window | None = None


def window_of(pattern: Pattern | None) -> Window | None:
    """The geometry that gives exactly this pattern, if it came from one and hasn't been edited since."""
    if not isinstance(pattern, WindowPattern) or pattern.window is None:
        return None
    fresh = pattern.window.pattern(pattern.elements is not None)
    parts = "shape", "rows", "columns", "elements"
    unchanged = all(np.array_equal(getattr(fresh, part), getattr(pattern, part)) for part in parts)
    return fresh.window if unchanged else None


def ceiling_pads(
    space: tuple[int, ...],
    spans: tuple[int, ...],
    strides: tuple[int, ...],
    before: tuple[int, ...],
    after: tuple[int, ...],
) -> tuple[int, ...]:
    """The end padding that rounds the number of windows up. No added window starts beyond the input."""
    pads = []
    for size, span, stride, first, last in zip(space, spans, strides, before, after, strict=True):
        start = -((span - size - first - last) // stride) * stride  # of the last window
        pads.append(start + span - size - first if start < size + first else last)
    return tuple(pads)
