"""The options that every search takes, and the record of what the searches under them proved."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from threading import Event
from typing import Any, Self, TypedDict, Unpack

import numpy as np

from intsens.errors import InputError
from intsens.search.goals import Goal
from intsens.search.problem import Outcome, Problem
from intsens.search.progress import Progress


class SearchOptions(TypedDict, total=False):
    """The keyword options of an analysis. `search` names a `Search` for the others to amend."""

    rtol: float
    atol: float
    max_boxes: int | None
    time_limit: float | None
    executor: Executor | None
    progress: bool | Callable[[Progress], object] | None
    search: Search


@dataclass(frozen=True, eq=False)
class Search:
    """How hard to search, and a record of every proof and choice that `Replay` needs to repeat the work.

    `max_boxes` holds for each search; by default it is less for larger networks. `time_limit` runs from
    now, for all of them together. Setting `interrupt` ends the running search and cuts later ones short.
    """

    rtol: float = 1e-3
    atol: float = 1e-12
    max_boxes: int | None = None
    time_limit: float | None = None
    executor: Executor | None = None
    progress: bool | Callable[[Progress], object] | None = None
    record: list[Any] = field(default_factory=list, repr=False)
    interrupt: Event = field(default_factory=Event, repr=False)
    deadline: float = field(default=math.inf, repr=False)

    def __post_init__(self) -> None:
        for name in ("rtol", "atol", "time_limit"):
            value: Any = getattr(self, name)
            if not (isinstance(value, Real) and float(value) >= 0) and (
                value is not None or name != "time_limit"
            ):
                raise InputError(f"{name} must be a number that isn't negative, not {value!r}")
        vars(self).update(rtol=float(self.rtol), atol=float(self.atol))
        if self.max_boxes is not None and not (isinstance(self.max_boxes, Integral) and self.max_boxes >= 1):
            raise InputError(f"max_boxes must be a whole number of at least 1, not {self.max_boxes!r}")
        if self.time_limit is not None:
            object.__setattr__(self, "deadline", min(self.deadline, time.monotonic() + self.time_limit))

    @classmethod
    def of(cls, **options: Unpack[SearchOptions]) -> Search:
        base = options.pop("search", None)
        return cls(**options) if base is None else base.but(**options)  # type: ignore[misc]

    def but(self, **changes: Any) -> Self:
        """Other options, with the same record and interrupt, and no later a deadline."""
        return replace(self, **changes)

    def maximize(self, problem: Problem, goal: Goal, label: str) -> Outcome:
        """Refine until the goal is met or a budget is spent. The answer is sound either way."""
        from intsens.search.loop import BranchAndBound

        proof = BranchAndBound(problem, goal, self, label).run()
        self.record.append(proof)
        return proof.outcome(problem)

    def choose(self, choice: Callable[[], np.ndarray]) -> np.ndarray:
        """Make and record a float choice that another machine might make differently.

        A replay reads it from a file, so the caller must stay sound for any array at all.
        """
        self.record.append(np.asarray(choice(), dtype=np.float64))
        return self.record[-1]

    def meets(self, gaps: Any, sizes: Any) -> bool:
        """Whether each gap is within `atol` plus `rtol` times its size."""
        with np.errstate(all="ignore"):
            return bool(np.all(gaps <= self.atol + self.rtol * np.maximum(sizes, 0.0)))
