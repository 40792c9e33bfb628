"""Tables with an input point in each row."""

import re
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from intsens.arithmetic import Interval
from intsens.errors import InputError
from intsens.formats.files import PathLike
from intsens.formats.tables.cells import (
    MISSING,
    Numbers,
    Row,
    is_numeric,
    numeric_delimiter,
    split_rows,
    without_comment,
)
from intsens.formats.text import finite, located, read_lines


@dataclass(frozen=True)
class Points:
    """Exact points, one to a row."""

    rows: tuple[tuple[Fraction, ...], ...]

    def __len__(self) -> int:
        return len(self.rows)

    def enclose(self, precision: int = 53) -> Interval:
        """The thinnest enclosure, of shape (points, n_inputs)."""
        return Interval(np.array(self.rows, dtype=object), precision=precision)


def read_points(path: PathLike, n_inputs: int) -> Points:
    """Read one point from each row. A header, and a title above that, are optional."""
    lines = read_lines(path)
    delimiter = numeric_delimiter(lines)
    rows = [without_comment(row, 0) for row in split_rows(path, lines, delimiter)]
    rows = [row for row in rows if row.cells]
    start = next((place for place, row in enumerate(rows) if all(map(is_numeric, row.cells))), len(rows))
    # The header is the last row before the points in which nothing looks like a number.
    while start and any(map(_stands_for_number, rows[start - 1].cells)):
        start -= 1
    header, rows = rows[start - 1].cells if start else [], rows[start:]
    if not rows:
        raise InputError(f"{path}: the file has no row of numbers")
    if len(header) == n_inputs + 1 and not header[0]:  # the row labels that pandas and R write
        rows = [Row(line, cells[1:]) for line, cells in rows]
    numbers = Numbers((cell for row in rows for cell in row.cells), delimiter)
    points = []
    for line, cells in rows:
        with located(path, line):
            if len(cells) != n_inputs:
                raise InputError(f"the row has {len(cells)} cells, but the model has {n_inputs} inputs")
            points.append(tuple(finite(numbers.read(cell), "a point") for cell in cells))
    return Points(tuple(points))


def _stands_for_number(cell: str) -> bool:
    return bool(re.match(r"[+−(-]?[.,]?\d", cell) or is_numeric(cell) or MISSING.match(cell))
