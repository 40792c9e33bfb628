"""Delimited text as people and spreadsheets save it: rows of cells, and the numbers in them."""

import csv
import re
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import islice, takewhile
from typing import Any, NamedTuple

from intsens.arithmetic import to_exact
from intsens.errors import InputError
from intsens.formats.files import PathLike
from intsens.formats.limits import MAX_CELLS, check_limit
from intsens.formats.text import DECIMAL, checked_size, located, quoted

DELIMITERS = "\t;,| "  # a space stands for any run of white space
_TOP_LINES, _TOP_WIDTH = 100, 10_000  # how much of a file is searched for its header and its delimiter

_GAPS = "'’ \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"  # between thousands
_NUMERAL = re.compile(rf"[.,]?[0-9](?:[.,]?[0-9]|[{_GAPS}][0-9]{{3}})*+")
_NUMERIC = re.compile(rf"[+−-]?(?:{_NUMERAL.pattern}\.?(?:e[+−-]?[0-9]+)?|inf(?:inity)?|∞|nan)", re.I)
# What spreadsheets and programs write in place of a number. It is neither a comment nor a heading.
MISSING = re.compile(r"#(?:[A-Z/0]+[!?]|N/A|NV\b)|(?i:n/?a|null|none|[-?])$")
_EITHER = re.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}")  # a decimal, or a whole number in thousands
_SPELLINGS = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}([{other}{_GAPS}])[0-9]{{3}}(?:\1[0-9]{{3}})*)(?:[{mark}][0-9]+)?"
    )
    for mark, other in (".,", ",.")
}


class Row(NamedTuple):
    line: int
    cells: list[str]  # stripped, with no empty one at the end


def top_rows(lines: Sequence[str], delimiter: str) -> list[Row]:
    """The first lines that aren't empty, comments included, each split on its own."""
    filled = ((number, line) for number, line in enumerate(lines, start=1) if line.strip(DELIMITERS))
    return [
        Row(number, _trimmed(next(_reader([line[:_TOP_WIDTH]], delimiter, strict=False), [])))
        for number, line in islice(filled, _TOP_LINES)
    ]


def split_rows(path: PathLike, lines: Sequence[str], delimiter: str, after: int = 0) -> list[Row]:
    """The rows below line `after`, without empty rows and comment lines."""
    with located(path):
        separators = (len(line.split()) if delimiter == " " else line.count(delimiter) + 1 for line in lines)
        check_limit(sum(separators), MAX_CELLS, "cells")
    reader = _reader(("" if _is_comment(line.lstrip()) else line for line in lines[after:]), delimiter)
    rows, line = [], after + 1
    try:
        for cells in reader:
            if cells := _trimmed(takewhile(lambda cell: delimiter != " " or not _is_comment(cell), cells)):
                rows.append(Row(line, cells))
            line = after + reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{path}, line {line}: a quote is misplaced or never closed, or a cell is too long"
        ) from None
    return rows


def _is_comment(text: str) -> bool:
    return text.startswith("#") and not MISSING.match(text)


def _reader(lines: Iterable[str], delimiter: str, strict: bool = True) -> Any:
    if delimiter == " ":
        lines = (" ".join(line.split()) for line in lines)
    else:
        lines = (re.sub(rf'" +(?=[{delimiter}]|$)', '"', line) if '" ' in line else line for line in lines)
    return csv.reader(
        (line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True, strict=strict
    )


def _trimmed(cells: Iterable[str]) -> list[str]:
    stripped = [cell.strip() for cell in cells]
    while stripped and not stripped[-1]:
        stripped.pop()
    return stripped


def without_comment(row: Row, first: int) -> Row:
    """The row up to a lone `#` in cell `first` or later. In earlier cells, such as names, it is text."""
    for index, cell in enumerate(row.cells[first:], start=first):
        if "#" in cell and (found := re.search(r"(?<!\S)#(?!\S)", cell)):
            return Row(row.line, _trimmed([*row.cells[:index], cell[: found.start()]]))
    return row


def is_numeric(cell: str) -> bool:
    """Whether the cell is meant as a number, in whichever spelling."""
    return _NUMERIC.fullmatch(cell) is not None


def numeric_delimiter(lines: Sequence[str]) -> str:
    """The delimiter that brings out the most numbers, for a file that may have no header."""
    content = [line.partition("#")[0] for line in lines]

    def numbers(delimiter: str) -> int:
        rows = top_rows(content, delimiter)
        return sum(is_numeric(cell) for row in rows for cell in row.cells)

    return max(DELIMITERS, key=numbers)  # a tie, as for `1,5;2,5`, goes to the earlier one


class Numbers:
    """Reads a table's numbers. `1,234` and `1.234` are read only where the table settles what they mean."""

    def __init__(self, cells: Iterable[str], delimiter: str) -> None:
        marks, self._groupers = set(), set()
        for numeral in _NUMERAL.findall("\0".join(cells)):
            if not _EITHER.fullmatch(numeral):
                readings = [(mark, spelling.fullmatch(numeral)) for mark, spelling in _SPELLINGS.items()]
                possible = [(mark, found[1]) for mark, found in readings if found]
                if len(possible) == 1:
                    marks.add(possible[0][0])
                    self._groupers.add(possible[0][1])
        self._marks = marks or {"," if delimiter == ";" else "."}

    def plain(self, cell: str) -> str:
        """The text with decimal points, no thousands separators and ASCII minus signs."""
        return _NUMERAL.sub(lambda found: self._plain(found[0]), cell.replace("−", "-"))

    def _plain(self, numeral: str) -> str:
        if either := _EITHER.fullmatch(numeral):
            if either[1] in self._groupers - self._marks:
                return numeral.replace(either[1], "")
            if self._marks != {either[1]}:
                raise InputError(
                    f"{quoted(numeral)} may be a decimal or a number of thousands; "
                    f"write {numeral}0 or {numeral.replace(either[1], '')}"
                )
            return numeral.replace(",", ".")
        for mark, spelling in _SPELLINGS.items():
            if found := spelling.fullmatch(numeral):
                return (numeral.replace(found[1], "") if found[1] else numeral).replace(mark, ".")
        raise InputError(f"{quoted(numeral)} is not a number")

    def read(self, cell: str) -> Fraction | float:
        """The cell's exact value, which may be infinite."""
        text = self.plain(cell)
        if text.lower().lstrip("+-") == "nan":
            raise InputError("NaN is not a number")
        if not (DECIMAL.fullmatch(text) or is_numeric(cell)):
            raise InputError(f"{quoted(cell)} is not a number" if cell else "the cell is empty")
        number = to_exact(text.replace("∞", "inf"))
        return checked_size(number) if isinstance(number, Fraction) else number
