"""What is sliced for each index: one variable, a group of them together, or a pair on a grid."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from numbers import Integral
from typing import Any, Self

import numpy as np

from intsens.arithmetic import Interval
from intsens.arithmetic.twin import Twin
from intsens.errors import InputError
from intsens.formats.limits import MAX_INDICES, MAX_PAIRS, MAX_PARTS, MAX_SLICES, check_limit
from intsens.propagation.arrays import runs


@dataclass(frozen=True, eq=False)
class Cuts:
    """Cut c slices the variables `slots[starts[c]:starts[c + 1]]` into `parts` equal parts each.

    Its nth slice has every one of them in its own nth part. On a `grid`, its two variables take every
    combination of parts instead.
    """

    names: tuple[str, ...]
    starts: np.ndarray
    slots: np.ndarray
    parts: int
    grid: bool = False

    @classmethod
    def of(
        cls, names: Sequence[str], parts: int, groups: Any, pairs: Any, sets: Mapping[str, Any] | None = None
    ) -> Self:
        """From an analysis's arguments. `sets` has further names, each for several variables."""
        if isinstance(parts, bool) or not isinstance(parts, Integral) or parts < 1:
            raise InputError(f"parts must be a whole number of at least 1, not {parts!r}")
        check_limit(parts := int(parts), MAX_PARTS, "parts")
        no_pairs = pairs is None or pairs is False
        if groups is None and no_pairs:
            starts = np.arange(len(names) + 1)
            return cls(tuple(names), starts, starts[:-1], parts)
        find = _Finder(names, sets or {})
        if groups is None:
            check_limit(parts**2, MAX_SLICES, "slices of a pair")
            members = find.pairs(pairs)
        elif no_pairs:
            members = find.groups(groups)
        else:
            raise InputError("give groups or pairs, not both")
        if not members:
            raise InputError("the list of groups or pairs is empty")
        starts = np.cumsum([0, *map(len, members.values())])
        return cls(tuple(members), starts, np.concatenate(list(members.values())), parts, groups is None)

    def __len__(self) -> int:
        return len(self.names)

    @property
    def slices(self) -> int:
        return self.parts**2 if self.grid else self.parts

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)

    def first_slots(self, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
        return self.slots[self.starts[:-1][chosen]]

    def check_size(self, rows: int, pinching: bool) -> None:
        check_limit(rows * len(self) * (self.slices if pinching else 1), MAX_INDICES, "values in one result")

    def members(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Positions in `chosen`, and beside each a variable of that cut."""
        owner, places = runs(self.starts[chosen], self.starts[chosen + 1])
        return owner, self.slots[places]

    def numbers(self, count: int) -> np.ndarray:
        """The part that each of `count` members takes in each slice. It broadcasts to (slices, count)."""
        if not self.grid:
            return np.arange(self.parts)[:, None]
        return np.tile(np.stack(np.divmod(np.arange(self.slices), self.parts), axis=1), count // 2)

    def of_box(self, sides: Twin, which: slice = slice(None)) -> Twin:
        """The slices of the members' sides, (slices, members)."""
        return self.part(sides, self.numbers(sides.shape[0])[which])

    def of_places(self, sides: Twin, places: np.ndarray, which: slice = slice(None)) -> Twin:
        """`of_box(sides[places])`, which cuts a side only once though it recurs at every point."""
        if self.grid:
            return self.of_box(sides[places], which)
        distinct, back = np.unique(places, return_inverse=True)
        return self.of_box(sides[distinct], which).map(lambda ends: ends.map_ends(np.take, back, axis=1))

    def part(self, sides: Twin, numbers: np.ndarray) -> Twin:
        """Parts of sides, by number. The cut points are reals, so they are enclosed."""
        width, outer = sides.width, sides.outer
        lo = sides.lo + width * (Interval(numbers, precision=sides.precision) / self.parts)
        hi = sides.hi - width * (Interval(self.parts - 1 - numbers, precision=sides.precision) / self.parts)
        return Twin(lo & outer, hi & outer)

    def mean_move(self, sides: Twin) -> Interval:
        """How far inward each end of a side lies, on average over its parts. The most is twice that."""
        return sides.width * (Interval(self.parts - 1, precision=sides.precision) / (2 * self.parts))


class _Finder:
    def __init__(self, names: Sequence[str], sets: Mapping[str, Any]) -> None:
        self.names, self.sets = names, sets

    @cached_property
    def places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}

    def slots(self, given: Any) -> np.ndarray:
        """The variables that a name, a position or a collection of them stands for."""
        if isinstance(given, str):
            if given not in self.sets and given not in self.places:
                raise InputError(f"nothing is named {given!r}; names look like {self.names[0]!r}")
            return np.atleast_1d(self.sets[given] if given in self.sets else self.places[given])
        if isinstance(given, Integral) and not isinstance(given, bool) and 0 <= int(given) < len(self.names):
            return np.array([given], dtype=int)
        if isinstance(given, np.ndarray) and given.dtype.kind == "i" and given.size:
            self.slots(given.min()), self.slots(given.max())
            return np.unique(given)
        if not isinstance(given, Iterable) or not (found := [self.slots(member) for member in given]):
            raise InputError(f"expected names, or positions from 0 to {len(self.names) - 1}, not {given!r}")
        return np.unique(np.concatenate(found))

    def _label(self, given: Any) -> str:
        if isinstance(given, str):
            return given
        return " + ".join(self.names[slot] for slot in self.slots(given))

    def groups(self, groups: Any) -> dict[str, np.ndarray]:
        if isinstance(groups, Mapping):
            return {str(name): self.slots(members) for name, members in groups.items()}
        if isinstance(groups, str) or not isinstance(groups, Iterable):
            raise InputError(f"groups must be a list, or a dict from names to members, not {groups!r}")
        return {self._label(members): self.slots(members) for members in groups}

    def pairs(self, pairs: Any) -> dict[str, np.ndarray]:
        if pairs is True:
            check_limit(len(self.names) * (len(self.names) - 1) // 2, MAX_PAIRS, "pairs")
            pairs = combinations(range(len(self.names)), 2)
        found = [self.slots(pair) for pair in pairs] if isinstance(pairs, Iterable) else [np.arange(0)]
        if any(len(pair) != 2 for pair in found):
            raise InputError("pairs must be True, or a list in which each item names two different variables")
        check_limit(len(found), MAX_PAIRS, "pairs")
        return {" × ".join(self.names[int(slot)] for slot in pair): pair for pair in found}
