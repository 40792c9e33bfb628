"""`InnerInterval`: values that are proved to be reached, which round the other way."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from intsens.arithmetic.interval import Interval
from intsens.arithmetic.operators import NotAFloatError
from intsens.arithmetic.text import format_ends


@dataclass(frozen=True, init=False, repr=False, eq=False)
class InnerInterval:
    """The numbers that certainly lie between two attained values, given an enclosure of each.

    It is empty, with lo > hi, where the enclosures overlap. Even then some attained value is at most `lo`,
    and some attained value is at least `hi`.
    """

    least: Interval
    greatest: Interval

    def __init__(self, lo: Interval, hi: Interval) -> None:
        ends: Any = np.broadcast_arrays(Interval(lo), Interval(hi))
        # An empty enclosure shows nothing attained, though its ends would claim the whole line.
        least, greatest = (x.replace(x.is_empty, Interval.entire()) for x in ends)
        vars(self).update(least=least, greatest=greatest)

    @property
    def lo(self) -> Any:
        """The lower ends as doubles, rounded up."""
        return self.least.hi

    @property
    def hi(self) -> Any:
        """The upper ends as doubles, rounded down."""
        return self.greatest.lo

    @property
    def width(self) -> Any:
        """hi − lo rounded down, or 0 where the interval is empty."""
        return np.maximum((self.greatest - self.least).lo, 0.0)

    @property
    def is_empty(self) -> Any:
        return ~self.least.precedes(self.greatest)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.least.shape

    @property
    def precision(self) -> int:
        return self.least.precision

    def contains(self, values: Any) -> Any:
        """Whether each number, taken exactly, is a member."""
        return Interval.unchecked(self.least._hi, self.greatest._lo, self.precision).contains(values)

    def exact_bounds(self) -> tuple[Any, Any]:
        """The ends as Fractions."""
        return self.least.exact_bounds()[1], self.greatest.exact_bounds()[0]

    def reshape(self, *shape: Any) -> InnerInterval:
        return InnerInterval(self.least.reshape(*shape), self.greatest.reshape(*shape))

    def __getitem__(self, index: Any) -> InnerInterval:
        return InnerInterval(self.least[index], self.greatest[index])

    def __len__(self) -> int:
        return len(self.least)

    def __iter__(self) -> Iterator[InnerInterval]:
        return (self[i] for i in range(len(self)))

    def __bool__(self) -> bool:
        raise NotAFloatError("an inner interval has no truth value; use x.is_empty")

    def __format__(self, spec: str) -> str:
        return format_ends(self.least._hi, self.greatest._lo, spec, inward=True)

    def __str__(self) -> str:
        return format(self)

    def __repr__(self) -> str:
        return f"InnerInterval({self.least!r}, {self.greatest!r})"
