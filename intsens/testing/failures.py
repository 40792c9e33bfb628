"""How an assertion fails, and the source text of a line that makes it fail again."""

import inspect
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from intsens.arithmetic import Box, Interval, to_exact
from intsens.arithmetic.exact import Exact, double_down
from intsens.arithmetic.text import exact_text
from intsens.formats.tables.tolerance import Tolerance

_PASTE = "To repeat this failure, paste:\n    "
_LONGEST_DECIMAL = 1100  # enough for any double


class Failure(AssertionError):
    """An assertion of `intsens.testing` didn't hold."""

    @classmethod
    def of(cls, headline: str, facts: Mapping[str, str], line: str) -> Failure:
        rows = [f"  {name + ':':<11}{fact}" for name, fact in facts.items()]
        return cls("\n".join([headline, *rows, _PASTE + line]))

    @property
    def line(self) -> str:
        """The call to paste as a regression case."""
        return str(self).partition(_PASTE)[2]


class Refuted(Failure):
    """What was asserted is proved false."""


class Undecided(Failure):
    """What was asserted is neither proved nor refuted."""


def call(function: str, *arguments: str, **options: Any) -> str:
    """The source of a call, with those options that are numbers or dicts of them."""
    keywords = [
        f"{name}={source(value)}"
        for name, value in options.items()
        if isinstance(value, Real | str | Mapping)
    ]
    return f"{function}({', '.join([*arguments, *keywords])})"


def name_of(thing: object, default: str) -> str:
    """What the test that called this package calls the object."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    variables = frame.f_globals | dict(frame.f_locals) if frame else {}
    names = [name for name, value in variables.items() if value is thing and name.isidentifier()]
    return names[-1] if names else default


def source(value: Any) -> str:
    """One line of Python that gives exactly this value. A number that isn't a double becomes text."""
    if isinstance(value, Box):
        return f"Box({source(value.lower)}, {source(value.upper)})"
    if isinstance(value, Interval):
        lo, hi = value.exact_bounds()
        precision = None if value.precision == 53 else value.precision
        return call("Interval", source(lo), source(hi), precision=precision)
    if isinstance(value, Tolerance):
        return _tolerance(value)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key!r}: {source(item)}" for key, item in value.items()) + "}"
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(source, value)) + "]"
    if isinstance(value, float) and not np.isfinite(value):
        return f"float('{value}')"
    if isinstance(value, int | float | str):
        return repr(value)
    exact = to_exact(value)
    return source(double_down(exact)) if double_down(exact) == exact else repr(_text(exact))


def _tolerance(tolerance: Tolerance) -> str:
    absolute, percent = _text(tolerance.absolute), _text(tolerance.relative * 100)
    if "/" in absolute + percent:
        return call("Tolerance", source(tolerance.absolute), source(tolerance.relative))
    return repr(f"{percent}% + {absolute}") if tolerance.relative else source(tolerance.absolute)


def _text(number: Exact) -> str:
    return exact_text(number, _LONGEST_DECIMAL)
