"""Writes tables of millions of rows as CSV, in which a user's text stays text."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from types import SimpleNamespace

import numpy as np

_BLOCK_ROWS = 2**16

# What a spreadsheet would take for a formula, a number, a date or a truth value.
_NOT_TEXT = re.compile(
    r"[=+\-@\s'#]|[\W\d]+(e[+-]?\d+|[ap]m)?$|(true|false)$"
    r"|[\W\d]*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W?\d+$",
    re.IGNORECASE,
)


def text_cells(texts: Iterable[str]) -> list[str]:
    """Each text as a cell: in quotes where CSV needs them, after an apostrophe where a spreadsheet does."""
    line = csv.writer(SimpleNamespace(write=str)).writerow  # it returns what `write` returns
    return [line([f"'{text}" if _NOT_TEXT.match(text) else text]).removesuffix("\r\n") for text in texts]


def csv_blocks(columns: Mapping[str, np.ndarray]) -> Iterator[bytes]:
    """The header, and then blocks of rows, in UTF-8. Columns hold numbers, or `text_cells` as objects."""
    yield (",".join(columns) + "\r\n").encode()
    for start in range(0, max(column.size for column in columns.values()), _BLOCK_ROWS):
        cells = (_cells(column.flat[start : start + _BLOCK_ROWS]) for column in columns.values())
        yield ("\r\n".join(map(",".join, zip(*cells, strict=True))) + "\r\n").encode()


def _cells(values: np.ndarray) -> list[str]:
    """Printing numbers is most of the work, so each distinct one is printed once."""
    if values.dtype == object:
        return values.tolist()
    distinct, places = np.unique(values, return_inverse=True)
    return np.array(list(map(repr, distinct.tolist())), dtype=object)[places].tolist()
