"""`Indices`: enclosures of formula (1) of Ochnio and de Angelis, with their ranking and their export."""

import codecs
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from intsens.analyses.results import position, table
from intsens.arithmetic import Interval
from intsens.errors import InputError, UnsupportedError
from intsens.formats.files import PathLike, write_atomically
from intsens.formats.tables.writing import csv_blocks, text_cells

Extension = Literal["exact", "natural"]

_FEW = 12  # indices print in their own order; of more, the largest do


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Indices:
    """`values[..., o, i]` holds Sᵢ = 1 − (mean width of output o over the slices of i) / (its whole width).

    Where an output is not proved to vary it is not `defined`, and its values are [0, 1].
    """

    values: Interval  # (..., outputs, len(names))
    names: tuple[str, ...]
    defined: np.ndarray  # (..., outputs)
    wide: np.ndarray  # like `values`: where an enclosure misses the tolerance
    extension: Extension
    parts: int
    width: Interval  # (..., outputs): each output's whole width under this extension
    overestimate: Interval | None = None  # like `width`: the natural width over the true one, if exact
    pinching: Interval | None = None  # (..., outputs, len(names), slices): the width over each slice
    points: np.ndarray | None = None  # (..., inputs): where parameter indices were taken
    tensors: tuple[tuple[str, tuple[int, ...]], ...] = ()  # names and shapes, if each parameter has an index

    @property
    def converged(self) -> bool:
        return not self.wide.any()

    @property
    def advice(self) -> str:
        """One line on the enclosures that stay wide, and on the outputs that have no indices."""
        notes = ["every enclosure meets the tolerance"] if self.defined.any() else []
        if not self.converged:
            widest = self.values.width[self.wide].max()
            notes = [f"{self.wide.sum():,} of {self.wide.size:,} enclosures stay wide, up to {widest:.2g}"]
        if not self.defined.all():
            notes.append(f"{(~self.defined).sum():,} of {self.defined.size:,} outputs are not proved to vary")
        return "; ".join(notes)

    @property
    def ranks(self) -> np.ndarray:
        """1 for the largest index. Enclosures that overlap, even through others, share a rank."""
        order = np.argsort(-self.values.hi, axis=-1, kind="stable")
        lo, hi = (np.take_along_axis(end, order, -1) for end in (self.values.lo, self.values.hi))
        apart = hi < np.roll(np.minimum.accumulate(lo, axis=-1), 1, axis=-1)
        in_order = np.maximum.accumulate(apart * np.arange(hi.shape[-1]), axis=-1) + 1
        ranks = np.empty_like(order)
        np.put_along_axis(ranks, order, in_order, -1)
        return ranks

    def place(self, output: int = 0, point: int | None = None) -> tuple[int, ...]:
        """Where in `values` an output's indices are. Points count row by row; a lone one needs none."""
        *shape, outputs = self.defined.shape
        count = math.prod(shape)
        if point is None and count > 1:
            raise InputError(f"there are {count:,} points; choose one with point=")
        for what, number, size in (("output", output, outputs), ("point", point or 0, count)):
            if not (isinstance(number, int | np.integer) and 0 <= number < size):
                raise InputError(f"{what} must be a whole number from 0 to {size - 1}, not {number!r}")
        return (*map(int, np.unravel_index(point or 0, shape)), output)

    def ranking(self, output: int = 0, point: int | None = None) -> list[tuple[str, ...]]:
        """The names from the largest index down, with those that tie together."""
        ranks = self.ranks[self.place(output, point)]
        order = np.argsort(ranks, kind="stable")
        tiers = np.split(order, np.flatnonzero(np.diff(ranks[order])) + 1)
        return [tuple(self.names[i] for i in tier) for tier in tiers]

    def by_tensor(self) -> dict[str, Interval]:
        """The values for each tensor of the model, of shape (..., outputs, *its shape)."""
        if not self.tensors:
            raise InputError("only indices of single parameters can be arranged by tensor")
        ends = np.cumsum([math.prod(shape) for _, shape in self.tensors])
        return {
            name: self.values[..., end - math.prod(shape) : end].reshape(*self.defined.shape, *shape)
            for (name, shape), end in zip(self.tensors, ends, strict=True)
        }

    def _columns(self, names: Any, lo: np.ndarray, hi: np.ndarray) -> dict[str, np.ndarray]:
        """Views of the shape (points, outputs, names)."""
        *grid, outputs, count = self.values.shape
        shape = math.prod(grid), outputs, count
        point, output, _ = np.indices(shape, sparse=True)
        columns = {"point": point} if grid else {}
        if grid and self.points is not None and self.points.shape[-1] == 1:
            columns["t"] = self.points.reshape(point.shape)
        columns |= {
            "output": output,
            "name": np.array(names, dtype=object),
            "lower": lo.reshape(shape),
            "upper": hi.reshape(shape),
            "rank": self.ranks.reshape(shape),
            "defined": self.defined.reshape(*shape[:2], 1),
            "wide": self.wide.reshape(shape),
        }
        return {title: np.broadcast_to(column, shape) for title, column in columns.items()}

    def to_frame(self) -> Any:
        """A pandas DataFrame with one row for each point, output and name."""
        try:
            import pandas
        except ImportError:
            raise UnsupportedError("to_frame needs pandas: pip install pandas") from None
        columns = self._columns(self.names, self.values.lo, self.values.hi)
        return pandas.DataFrame({title: column.ravel() for title, column in columns.items()})

    def to_csv(self, path: PathLike | None = None) -> str:
        """The rows of `to_frame` as CSV, also written to `path` if one is given.

        A name that a spreadsheet would not keep as text gets a leading apostrophe.
        """
        content = b"".join(self.csv_pieces())
        if path is not None:
            write_atomically({path: content})
        return content.decode("utf-8-sig")

    def csv_pieces(self) -> Iterator[bytes]:
        """The file of `to_csv`, a block of rows at a time."""
        # A double prints to within half a step, so the next double outward prints outside the enclosure.
        lo, hi = self.values.lo, self.values.hi
        lo, hi = np.where(lo == 1, 1.0, np.nextafter(lo, 0.0)), np.where(hi == 0, 0.0, np.nextafter(hi, 1.0))
        if not all(map(str.isascii, self.names)):
            yield codecs.BOM_UTF8  # without the mark, Excel misreads UTF-8
        yield from csv_blocks(self._columns(text_cells(self.names), lo, hi))

    def _row(self, place: tuple[int, ...]) -> tuple[str, ...]:
        output, name = place[:-1], self.names[place[-1]]
        return (
            position(output),
            name if name.isprintable() else ascii(name),
            f"{self.values[place]:.6g}" if self.defined[output] else "not defined",
            "wide" if self.wide[place] else "",
        )

    def __repr__(self) -> str:
        hi = np.where(self.defined[..., None], self.values.hi, -1.0)
        shown = _largest(hi.ravel(), _FEW) if hi.size > _FEW else range(hi.size)
        rows = (self._row(tuple(map(int, np.unravel_index(number, hi.shape)))) for number in shown)
        title = f"Indices in real arithmetic, {self.extension} extension, N = {self.parts}; {self.advice}"
        header = "point, output" if hi.ndim > 2 else "output", "name", "index", ""
        return table(title, header, rows, hi.size)


def _largest(values: np.ndarray, count: int) -> Sequence[int]:
    """Where the `count` largest values are, from the top down, without sorting them all."""
    leading = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return leading[np.argsort(-values[leading], kind="stable")[:count]].tolist()
