"""What the analyses return. Every result speaks of the network as a function on the reals."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

import numpy as np

from intsens.arithmetic import InnerInterval, Interval
from intsens.arithmetic.text import format_down, format_up
from intsens.search.problem import Stop

_SHOWN_ROWS = 12
_ADVICE = {
    "finished": (
        "splitting can't close the gap, which comes from rounding, a kink, uncertain weights "
        "or an unbounded side"
    ),
    "max_boxes": "raise max_boxes to narrow the gap",
    "time_limit": "raise time_limit to narrow the gap",
    "interrupted": "the search was interrupted",
}


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]], count: int) -> str:
    """A title over aligned columns, with only the first few of `count` rows."""
    lines = [header, *islice(rows, _SHOWN_ROWS)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    body = ["  " + "  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines]
    return "\n".join(
        [title, *body, *([f"  … and {count - _SHOWN_ROWS:,} more"] if count > _SHOWN_ROWS else [])]
    )


def position(index: tuple[int, ...]) -> str:
    return ", ".join(map(str, index))


def as_witness(points: Interval) -> Any:
    """Read-only doubles where every coordinate is one, and otherwise the thin intervals themselves."""
    return points.lo if np.array_equal(points.lo, points.hi) else points


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Searched:
    """How a search ended. It has `converged` when every gap is within the tolerances."""

    converged: bool
    stopped: Stop
    boxes: int

    @property
    def advice(self) -> str:
        """One line on how the search ended, and what to do about a gap."""
        count = f"{self.boxes:,} box{'es' * (self.boxes != 1)}"
        return (
            f"converged after {count}"
            if self.converged
            else f"not converged after {count}: {_ADVICE[self.stopped]}"
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Range(Searched):
    """The true range lies in `outer` and holds `inner`, whose ends are attained at `argmin` and `argmax`."""

    outer: Interval
    inner: InnerInterval
    argmin: Any
    argmax: Any

    def __repr__(self) -> str:
        rows = (
            (position(i), f"{self.outer[i]:.6g}", f"{self.inner[i]:.6g}")
            for i in np.ndindex(self.outer.shape)
        )
        return table(
            f"Range in real arithmetic; {self.advice}", ("", "proved", "attained"), rows, self.outer.size
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Maximum(Searched):
    """The true maximum lies in `value`: `witness` attains at least its lower end, and the upper is proved."""

    value: Interval
    witness: Any

    def __repr__(self) -> str:
        lo, hi = np.asarray(self.value.lo), np.asarray(self.value.hi)
        rows = ((position(i), format_down(lo[i], 6), format_up(hi[i], 6)) for i in np.ndindex(lo.shape))
        return table(f"Maximum in real arithmetic; {self.advice}", ("", "attained", "proved"), rows, lo.size)


@dataclass(frozen=True, eq=False, repr=False)
class Verdict:
    """Whether the unsafe set is out of reach. A refutation has a `witness` and its enclosed `outputs`."""

    status: Literal["proved", "refuted", "undecided"]
    witness: Any = None
    outputs: Interval | None = None
    message: str = ""
    boxes: int = 0

    def __bool__(self) -> bool:
        raise TypeError('a verdict has three values; compare its status with "proved"')

    def __repr__(self) -> str:
        title = f"{self.status.capitalize()} in real arithmetic: {self.message}"
        if self.witness is None:
            return title
        return table(
            title,
            ("input", "witness"),
            ((str(i), str(x)) for i, x in enumerate(self.witness)),
            len(self.witness),
        )


def advice_for(stopped: Stop) -> str:
    return _ADVICE[stopped]
