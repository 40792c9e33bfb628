"""What the readers of text files share: the text, exact numbers, and errors that say where."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

from intsens.arithmetic import to_exact
from intsens.errors import InputError
from intsens.formats.files import PathLike, read_bytes
from intsens.formats.limits import MAX_LINES, MAX_NUMBER_BITS, MAX_TEXT_BYTES, check_limit

UNSIGNED = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
DECIMAL = re.compile(rf"[+-]?{UNSIGNED}")


def read_lines(path: PathLike) -> list[str]:
    """The lines of a UTF-8 file, without their ends."""
    try:
        text = io.TextIOWrapper(io.BytesIO(read_bytes(path, MAX_TEXT_BYTES)), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        advice = "save the file as UTF-8 (in a spreadsheet, 'CSV UTF-8')"
        raise InputError(f"{path}, line {line}: this is not UTF-8 text; {advice}") from None
    with located(path):
        if "\0" in text:
            raise InputError("the file holds a NUL character; save it as plain UTF-8 text")
        check_limit(text.count("\n"), MAX_LINES, "lines")
    return text.split("\n")


@contextmanager
def located(place: PathLike, line: int | None = None) -> Iterator[None]:
    """Put the place, and the line if there is one, before the message of an InputError."""
    try:
        yield
    except InputError as error:
        where = place if line is None else f"{place}, line {line}"
        raise type(error)(f"{where}: {error}") from None


def quoted(text: object) -> str:
    """A user's text as it goes into a message: short, on one line, with control characters escaped."""
    text = str(text)
    return repr(text if len(text) <= 40 else text[:40] + "…")


def finite(value: Any, what: str) -> Fraction:
    """A finite number, exactly."""
    with located(what):
        number = to_exact(value)
        if not isinstance(number, Fraction):
            raise InputError(f"{number} is not finite")
        return checked_size(number)


def checked_size(number: Fraction) -> Fraction:
    """The number, unless it is too long. A few characters, such as 1e9999, can stand for many bits."""
    bits = max(number.numerator.bit_length(), number.denominator.bit_length())
    check_limit(bits, MAX_NUMBER_BITS, "bits in a number")
    return number
