"""Sensor tolerances as datasheets write them, and the exact errors that they allow."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

from intsens.arithmetic import Box
from intsens.errors import InputError
from intsens.formats.text import UNSIGNED, finite, located, quoted

_PLUS = re.compile(r"(?<![0-9.][eE])\+")  # not the sign of an exponent
_TERM = re.compile(rf"({UNSIGNED})(.*)", re.DOTALL)
_SHARE = re.compile(
    r"(%|ppm)(?:of)?(?:the)?(?:(?P<scale>fs[ors]?|fullscale|span)|(?P<reading>reading|rdg|rd|value))?"
)
_PARTS = {"%": 100, "ppm": 1_000_000}


@dataclass(frozen=True)
class Tolerance:
    """The errors e with |e| ≤ absolute + relative·|x + e|, for a true value x and a reading x + e."""

    absolute: Fraction = Fraction(0)
    relative: Fraction = Fraction(0)

    def __post_init__(self) -> None:
        object.__setattr__(self, "absolute", finite(self.absolute, "a tolerance"))
        object.__setattr__(self, "relative", finite(self.relative, "a tolerance"))
        if self.absolute < 0 or self.relative < 0:
            raise InputError("a tolerance can't be negative")
        if self.relative >= 1:
            raise InputError("a tolerance of 100% of the reading or more allows errors of any size")

    @classmethod
    def parse(cls, text: str, span: Fraction | float = math.inf, unit: str = "") -> Self:
        """Read `0.05`, `2%`, `0.5%FS` or a sum of these. `span` is the full scale, if there is one."""
        terms = text.strip().replace("+/-", "±").replace("+-", "±")
        if terms.startswith("±"):  # then "±2% ±0.05" is a sum, whereas "5 ± 0.1" is no tolerance
            terms = re.sub(r"(?:\+ *)?±", "+", terms[1:].strip())
        if terms.startswith("(") and terms.endswith(")"):
            terms = terms[1:-1]
        absolute = relative = Fraction(0)
        for term in _PLUS.split(terms):
            found = _TERM.fullmatch(term.strip().removeprefix("±").lstrip())
            suffix = found[2].strip() if found else ""
            share = _SHARE.fullmatch(re.sub(r"[\s.-]", "", suffix.lower()))
            if not found or not (share or suffix in ("", unit)):
                raise InputError(
                    f"{quoted(text)} is not a tolerance; write a size such as 0.05, 2%, 0.5%FS or 2% + 0.05"
                )
            number = finite(found[1], "a tolerance")
            if not share:
                absolute += number
            elif share["scale"]:
                if not isinstance(span, Fraction):
                    raise InputError(f"the tolerance {quoted(text)} needs a finite range for its full scale")
                absolute += number * span / _PARTS[share[1]]
            elif not share["reading"] and unit.lower().startswith(share[1]):
                raise InputError(
                    f"the tolerance {quoted(text)} is ambiguous when the unit is {quoted(unit)}; "
                    f"write a plain number, or add 'of reading'"
                )
            else:
                relative += number / _PARTS[share[1]]
        return cls(absolute, relative)

    def scaled(self, factor: Any) -> Self:
        """Both parts times an exact factor."""
        times = finite(factor, "the factor of a tolerance")
        return type(self)(self.absolute * times, self.relative * times)

    def allows(self, x: Any, e: Any) -> bool:
        """Whether the error e is within the tolerance at the true value x."""
        value, error = finite(x, "the true value"), finite(e, "the error")
        return abs(error) <= self.absolute + self.relative * abs(value + error)

    def errors(self, x: Any) -> tuple[Fraction, Fraction]:
        """The least and the greatest error at the true value x. Every error between them is allowed."""
        value = finite(x, "the true value")
        return -self._highest_reading(-value) - value, self._highest_reading(value) - value

    def _highest_reading(self, x: Any) -> Any:
        # A reading y needs y − relative·|y| ≤ x + absolute, and the left side rises with y.
        if not isinstance(x, Fraction):
            return x  # an infinite end stays
        reach = x + self.absolute
        return reach / (1 - self.relative if reach >= 0 else 1 + self.relative)


def tolerances(given: Any, box: Box | None, n_inputs: int | None = None) -> tuple[Tolerance, ...]:
    """A tolerance for each input, from one number, text or Tolerance, or from one for each input.

    Without a box, `n_inputs` says how many there are; without either, as many as are given.
    """
    box = None if box is None else Box.of(box)
    if isinstance(given, Mapping | set | frozenset):
        raise InputError("give the tolerances in the order of the inputs, as a list")
    single = isinstance(given, str) or not isinstance(given, Iterable) or getattr(given, "ndim", 1) == 0
    count = n_inputs if box is None else len(box)
    items = [given] * (1 if count is None else count) if single else list(given)
    if count is not None and len(items) != count:
        raise InputError(f"there are {count} inputs, but {len(items)} tolerances")
    result = []
    for index, item in enumerate(items):
        with located(f"input {index if box is None else quoted(box.names[index])}"):
            if isinstance(item, str):
                span = math.inf if box is None else full_scale(box.lower[index], box.upper[index])
                item = Tolerance.parse(item, span)
            result.append(item if isinstance(item, Tolerance) else Tolerance(item))
    return tuple(result)


def full_scale(lower: Fraction | float, upper: Fraction | float) -> Fraction | float:
    """upper − lower, which is infinite if either is."""
    return upper - lower if isinstance(lower, Fraction) and isinstance(upper, Fraction) else math.inf


def widened(box: Box, tolerances: Sequence[Tolerance]) -> Box:
    """Exactly the readings that true values in the box can give. Both extreme readings rise with x."""
    if len(tolerances) != len(box):
        raise InputError(f"there are {len(box)} inputs, but {len(tolerances)} tolerances")
    lower = [-each._highest_reading(-end) for each, end in zip(tolerances, box.lower, strict=True)]
    upper = [each._highest_reading(end) for each, end in zip(tolerances, box.upper, strict=True)]
    return Box(lower, upper, box.names)
