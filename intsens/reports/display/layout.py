"""Sections, tables and bars: what the terminal and the HTML page both show. Digits round the safe way."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Context
from fractions import Fraction
from typing import Any, NamedTuple

from rich.cells import cell_len, set_cell_size

from intsens.arithmetic.text import format_down, format_ends, format_up
from intsens.formats.tables.tolerance import Tolerance

DIGITS = 5


class Bar(NamedTuple):
    """A proved interval, the attained one inside it, and a mark, in percent of the width of a cell."""

    outer: tuple[float, float]
    inner: tuple[float, float] | None
    mark: float | None = None


@dataclass(frozen=True)
class Table:
    """The first column labels a row. Where rows are left out, `profile` has all, as heights up to 1."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    note: str = ""
    bars: Sequence[Bar] = ()
    profile: Sequence[float] = ()


@dataclass(frozen=True)
class Section:
    """Only the page has the explanation `about`. The terminal has the `remarks` too."""

    title: str
    about: str
    tables: Sequence[Table]
    remarks: Sequence[str] = ()


def plain(text: object) -> str:
    """A user's text with control characters spelled out, so that a terminal or a page only shows it."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(text))


def worded(advice: str) -> str:
    """A search's advice, with options named as on the command line."""
    return advice.replace("max_boxes", "--max-boxes").replace("time_limit", "--time-limit")


def up(number: Any, digits: int = DIGITS) -> str:
    return format_up(float(number), digits)


def down(number: Any, digits: int = DIGITS) -> str:
    return format_down(float(number), digits)


def span(lo: Any, hi: Any, *, inward: bool = False, digits: int = DIGITS) -> str:
    """An interval, with more digits if it is narrow. An inner one that is empty is a dash."""
    lo, hi = float(lo), float(hi)
    if 0 < hi - lo < math.inf and digits == DIGITS:
        digits = min(max(digits, 3 + math.ceil(math.log10(max(-lo, hi) / (hi - lo)))), 9)
    return format_ends(lo, hi, f".{digits}g", inward=inward).replace("[empty]", "–")


def about(lo: Any, hi: Any) -> str:
    """A formula's value to a few digits, or its enclosure where that is wide, as at a kink."""
    return f"≈ {(lo + hi) / 2:.{DIGITS}g}" if hi - lo <= 1e-5 * abs(hi) else span(lo, hi, digits=3)


def given(number: Any) -> str:
    """An exact number of the question. One with many digits is marked as shortened."""
    if not isinstance(number, Fraction):
        return str(number)
    short = Context(prec=12).divide(number.numerator, number.denominator).normalize()
    text = format(short, "f" if -5 < short.adjusted() < 12 else "g")
    return text if Fraction(short) == number else f"≈ {text}"


def tolerance_text(tolerance: Tolerance) -> str:
    parts = [given(tolerance.absolute)] if tolerance.absolute or not tolerance.relative else []
    return " + ".join(parts + [f"{given(100 * tolerance.relative)}% of reading"] * bool(tolerance.relative))


def bars(
    outers: Iterable[tuple[Any, Any]],
    inners: Iterable[tuple[Any, Any]],
    mark: float | None = None,
    reach: float | None = None,
) -> list[Bar]:
    """Bars on one axis, which reaches over every finite end, the mark, and `reach`."""
    outers = list(outers)
    ends = [float(end) for end in (*(end for pair in outers for end in pair), reach, mark) if end is not None]
    finite = [end / 4 for end in ends if math.isfinite(end)] or [0.0]
    low, width = min(finite), (max(finite) - min(finite)) or 1.0

    def place(value: Any) -> float:
        return round(min(max((float(value) / 4 - low) / width, 0.0), 1.0) * 99 + 0.5, 2)

    return [
        Bar(
            (place(a), place(b)),
            (place(c), place(d)) if c <= d else None,
            None if mark is None else place(mark),
        )
        for (a, b), (c, d) in zip(outers, inners, strict=True)
    ]


def bars_from_zero(
    attained: Iterable[Any], proved: Iterable[Any], mark: float | None = None, reach: float | None = None
) -> list[Bar]:
    return bars([(0, end) for end in proved], [(0, end) for end in attained], mark, reach)


def as_text(title: str, sections: Iterable[Section]) -> str:
    """Aligned plain text."""
    lines = [title]
    for section in sections:
        lines += ["", section.title, *(f"  {line}" for line in _section_lines(section))]
    return "\n".join(map(plain, lines))


def _section_lines(section: Section) -> Iterator[str]:
    for table in section.tables:
        rows = [[plain(cell) for cell in row] for row in (table.header, *table.rows)]
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
        indent = "  " if table.caption else ""
        yield from [table.caption] if table.caption else []
        yield from (indent + "  ".join(map(set_cell_size, row, widths, strict=True)).rstrip() for row in rows)
        yield from [indent + table.note] if table.note else []
    yield from section.remarks
