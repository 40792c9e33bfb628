"""Input tables: each input's range, tolerance and noise."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

from intsens.arithmetic import Box, to_exact
from intsens.errors import InputError
from intsens.formats.files import PathLike
from intsens.formats.properties.vnnlib import read_property
from intsens.formats.tables.cells import (
    DELIMITERS,
    Numbers,
    Row,
    is_numeric,
    numeric_delimiter,
    split_rows,
    top_rows,
    without_comment,
)
from intsens.formats.tables.tolerance import Tolerance, full_scale
from intsens.formats.text import finite, located, quoted, read_lines

_HEADINGS = {
    "name": "name names input variable parameter sensor signal",
    "lower": "lower lowerbound lowerlimit min minimum low lo lb",
    "upper": "upper upperbound upperlimit max maximum high hi ub",
    "tolerance": "tolerance tolerances tol accuracy",
    "sigma": "sigma σ std stdev stddev standarddeviation",
    "unit": "unit units",
    "group": "group groups",
    "distribution": "distribution dist dists",
}
_ROLE_OF = {heading: role for role, headings in _HEADINGS.items() for heading in headings.split()}
_NUMERIC_ROLES = "lower", "upper", "tolerance", "sigma"
_SALIB_COLUMNS = {"name": 0, "lower": 1, "upper": 2, "group": 3, "distribution": 4}
# SALib's distributions whose first two parameters are the ends of a range, and how many parameters they have.
_SALIB_RANGES = {"unif": 2, "uniform": 2, "logunif": 2, "triang": 3, "truncnorm": 4}
_SALIB_MOMENTS = "norm", "normal", "lognorm"


@dataclass(frozen=True)
class InputTable:
    """The true values' box, with the inputs' names. A column that the file lacks is None, or "" for units."""

    box: Box
    tolerances: tuple[Tolerance, ...] | None
    sigmas: tuple[Fraction, ...] | None
    units: tuple[str, ...]

    @classmethod
    def of(cls, box: Box) -> Self:
        """The table that gives only ranges."""
        return cls(box, None, None, ("",) * len(box))


def read_inputs(path: PathLike, n_inputs: int | None = None) -> InputTable:
    """Read a CSV or TSV table, a SALib parameter file, or the box of a `.vnnlib` file."""
    table = _property_box(path) if Path(path).suffix.lower() == ".vnnlib" else _table(path)
    if n_inputs is not None and len(table.box) != n_inputs:
        raise InputError(f"{path}: the file gives {len(table.box)} inputs, but the model has {n_inputs}")
    return table


def _property_box(path: PathLike) -> InputTable:
    found = read_property(path)
    if not found.cases:
        raise InputError(f"{path}: {found.empty[0] if found.empty else 'no input meets the property'}")
    if len(found.cases) > 1:
        raise InputError(
            f"{path}: the property has {len(found.cases)} input boxes; give one of them as a table"
        )
    return InputTable.of(found.cases[0].box)


def _table(path: PathLike) -> InputTable:
    lines = read_lines(path)
    if found := _header(lines):
        header, delimiter = found
        columns, width = _columns(path, header), len(header.cells)
        for row in top_rows(lines[: header.line - 1], delimiter):
            if _has_range(row, columns) and not row.cells[0].startswith("#"):
                raise InputError(f"{path}, line {row.line}: this row stands above the header")
        rows = [without_comment(row, width - 1) for row in split_rows(path, lines, delimiter, header.line)]
    else:
        columns, width, delimiter = _SALIB_COLUMNS, len(_SALIB_COLUMNS), numeric_delimiter(lines)
        rows = [without_comment(row, 2) for row in split_rows(path, lines, delimiter)]
        _check_headerless(path, rows)
    records = {}
    for line, cells in rows:
        if len(cells) > width:
            raise InputError(
                f"{path}, line {line}: the row has {len(cells)} cells, but there are {width} columns; "
                f"put quotes around a cell that holds {'a space' if delimiter == ' ' else repr(delimiter)}"
            )
        if cells:
            records[line] = {role: cells[place] for role, place in columns.items() if place < len(cells)}
    if not records:
        raise InputError(f"{path}: the table has no rows")
    numbers = Numbers((row.get(role, "") for row in records.values() for role in _NUMERIC_ROLES), delimiter)
    return _assembled(path, records, numbers, named="name" in columns)


def _key(heading: str) -> str:
    return re.sub(r"[\s_.#*:±()\[\]-]", "", heading.lower())


def _header(lines: Sequence[str]) -> tuple[Row, str] | None:
    """The row near the top that names the most columns, `lower` and `upper` among them, and its delimiter."""
    candidates = []
    for delimiter in DELIMITERS:
        for line, cells in top_rows(lines, delimiter):
            commented = lines[line - 1].lstrip().startswith("#")
            if commented and delimiter == " " and cells[0] == "#":
                cells = cells[1:]
            row = without_comment(Row(line, cells), 2)
            roles = [_ROLE_OF.get(_key(cell)) for cell in row.cells]
            # A comment or a sentence may speak of lower and upper too, so these need the first columns right.
            first_roles = roles[1:4] if row.cells[:1] == ["#"] else roles[:3]
            prose = (commented or delimiter == " ") and None in first_roles
            if {"lower", "upper"} <= set(roles) and not prose:
                merit = not commented, len(roles) - roles.count(None), -line
                candidates.append((merit, row, delimiter))
    return max(candidates, key=lambda candidate: candidate[0])[1:] if candidates else None


def _columns(path: PathLike, header: Row) -> dict[str, int]:
    """Where each column stands. Unknown ones are skipped, unless that might drop part of an error."""
    keys = [_key(heading) for heading in header.cells]
    columns: dict[str, int] = {"name": keys.index("name")} if "name" in keys else {}
    with located(path, header.line):
        for place, (heading, key) in enumerate(zip(header.cells, keys, strict=True)):
            if role := _ROLE_OF.get(key):
                if columns.setdefault(role, place) != place and role != "name":
                    raise InputError(f"two columns give the {role}")
                continue
            words = re.findall(r"[^\W\d_]+", heading.lower())
            meant = [_ROLE_OF.get(word) for word in words] + get_close_matches(key, _NUMERIC_ROLES, 1, 0.8)
            for role in {"tolerance", "sigma"}.intersection(meant):
                raise InputError(
                    f"the column {quoted(heading)} is unclear; have one column named {role!r}, "
                    f"whose cells say all of it"
                )
    return columns


def _has_range(row: Row, columns: Mapping[str, int]) -> bool:
    places = columns["lower"], columns["upper"]
    return all(place < len(row.cells) and is_numeric(row.cells[place]) for place in places)


def _check_headerless(path: PathLike, rows: list[Row]) -> None:
    """Without a header the file is SALib's. Refuse what may be meant as something else."""
    if rows and not any(map(is_numeric, rows[0].cells[1:3])):
        raise InputError(
            f"{path}, line {rows[0].line}: found no header with the columns name, lower and upper, "
            f"and this is not a row of a SALib parameter file"
        )
    for line, cells in rows:
        if len(cells) > 3 and (re.match(r"[±+(.\d]", cells[3]) or cells[3].lower() in _SALIB_MOMENTS):
            raise InputError(
                f"{path}, line {line}: with no header, the fourth cell {quoted(cells[3])} would be a SALib "
                f"group; add a header such as name,lower,upper,tolerance"
            )


def _assembled(
    path: PathLike, records: Mapping[int, Mapping[str, str]], numbers: Numbers, named: bool
) -> InputTable:
    filled = {role for record in records.values() for role, cell in record.items() if cell}
    lines_of: dict[str, int] = {}
    ends, tolerances, sigmas = [], [], []
    for index, (line, record) in enumerate(records.items()):
        with located(path, line):
            name = record.get("name", "") if named else f"x{index}"
            if not name:
                raise InputError("the input has no name")
            if lines_of.setdefault(name, line) != line:
                raise InputError(f"the name {quoted(name)} is already used on line {lines_of[name]}")
            _check_distribution(record.get("distribution") or "unif", 2)
            for role in _NUMERIC_ROLES:
                if not record.get(role) and role in filled | {"lower", "upper"}:
                    raise InputError(f"the cell for {role} is empty")
            lower, upper = (_number(numbers, record, role) for role in ("lower", "upper"))
            _check_range(lower, upper, record["lower"], record["upper"])
            ends.append((lower, upper))
            if "tolerance" in filled:
                text = numbers.plain(record["tolerance"])
                tolerances.append(Tolerance.parse(text, full_scale(lower, upper), record.get("unit", "")))
            if "sigma" in filled:
                sigmas.append(finite(_number(numbers, record, "sigma"), "sigma"))
                if sigmas[-1] < 0:
                    raise InputError("sigma can't be negative")
    box = Box([end[0] for end in ends], [end[1] for end in ends], list(lines_of))
    units = tuple(record.get("unit", "") for record in records.values())
    return InputTable(box, tuple(tolerances) or None, tuple(sigmas) or None, units)


def _number(numbers: Numbers, record: Mapping[str, str], role: str) -> Fraction | float:
    with located(role):
        return numbers.read(record[role])


def _check_range(lower: Fraction | float, upper: Fraction | float, *written: object) -> None:
    if lower > upper:
        raise InputError("the ends are swapped: lower {} is above upper {}".format(*map(quoted, written)))
    if lower == math.inf or upper == -math.inf:
        raise InputError("the range holds no real number")


def _check_distribution(name: str, n_parameters: int) -> None:
    if name.lower() in _SALIB_MOMENTS:
        raise InputError(
            f"the distribution {quoted(name)} gives a mean and a deviation, which are not a range"
        )
    if _SALIB_RANGES.get(name.lower()) != n_parameters:
        raise InputError(f"the distribution {quoted(name)} with {n_parameters} parameters gives no range")


def box_from_salib(problem: Mapping[str, Any]) -> Box:
    """The box of a SALib problem dict. Each distribution must be one that is given by its range."""
    try:
        bounds = [list(parameters) for parameters in problem["bounds"]]
        names = _texts(problem.get("names"), [f"x{index}" for index in range(len(bounds))])
        distributions = _texts(problem.get("dists"), ["unif"] * len(bounds))
    except KeyError, TypeError:
        raise InputError("a SALib problem needs 'bounds', a list with a pair for each input") from None
    if not len(bounds) == len(names) == len(distributions) == problem.get("num_vars", len(bounds)):
        raise InputError("the SALib problem's 'num_vars', 'names', 'bounds' and 'dists' differ in length")
    for name, parameters, distribution in zip(names, bounds, distributions, strict=True):
        with located(f"input {quoted(name)}"):
            _check_distribution(distribution, len(parameters))
            _check_range(to_exact(parameters[0]), to_exact(parameters[1]), *parameters[:2])
    return Box([each[0] for each in bounds], [each[1] for each in bounds], names)


def _texts(items: Any, default: list[str]) -> list[str]:
    return default if items is None else [str(item) for item in items]
