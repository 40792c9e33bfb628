"""Claims, and the findings that a job collects while it proves them or checks them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from intsens.analyses.results import Maximum
from intsens.arithmetic import Box, Interval
from intsens.arithmetic.exact import double_down, double_up
from intsens.errors import InputError
from intsens.formats.text import finite
from intsens.network import Network
from intsens.search import ProofError, Search

SLACK = 2.0**-24  # the share of its own size by which each end of a claim is moved outward


class Claim(NamedTuple):
    """Each element of a named quantity lies between these doubles."""

    lower: np.ndarray
    upper: np.ndarray


Claims = Mapping[str, Claim]


@dataclass(eq=False)
class Findings:
    """What a job has proved so far. A checker gives a `Replay`, and the certificate's witnesses."""

    search: Search
    precision: int = 53
    given: Mapping[str, np.ndarray] = field(default_factory=dict)
    witnesses: dict[str, np.ndarray] = field(default_factory=dict)
    proved: dict[str, Claim] = field(default_factory=dict)
    stated: dict[str, Claim] = field(default_factory=dict)  # the same, with slack
    notes: dict[str, str] = field(default_factory=dict)  # how each search ended
    results: dict[str, Any] = field(default_factory=dict)  # of analyses, where a claim alone says too little

    def claim(
        self, name: str, value: Interval, noise: Any = 0.0, least: Any = -np.inf, most: Any = np.inf
    ) -> None:
        """State an enclosure, with room for the `noise` that another machine's rounding may add.

        A tuple gives the noise below and above. The slack takes no end past `least` or `most`. It only
        widens, so its own rounding can't be unsound.
        """
        lo, hi = self.proved[name] = Claim(np.asarray(value.lo), np.asarray(value.hi))
        if not np.all(lo <= hi):
            raise ProofError(f"the two sides of {name!r} contradict each other")
        below, above = noise if isinstance(noise, tuple) else (noise, noise)
        with np.errstate(all="ignore"):
            lower, upper = lo - (SLACK * abs(lo) + below), hi + (SLACK * abs(hi) + above)
        self.stated[name] = Claim(
            np.where(lo >= least, np.fmax(lower, least), np.fmax(lower, -np.inf)),
            np.where(hi <= most, np.fmin(upper, most), np.fmin(upper, np.inf)),
        )

    def witness(self, name: str, found: Any) -> np.ndarray:
        """The certificate's witness if one is being checked, or else the one just found."""
        points = np.asarray(found.lo if isinstance(found, Interval) else found)
        self.witnesses[name] = self.given.get(name, points)
        if self.witnesses[name].shape != points.shape:
            raise ProofError(f"the witness {name!r} doesn't fit the question")
        return self.witnesses[name]

    def decision(self, choice: Callable[[], Any]) -> bool:
        """A yes or no that depends on rounding, recorded so that a check goes the same way."""
        return bool(self.search.choose(lambda: np.array(bool(choice()))).any())


class Question(Protocol):
    """One job. `prove` is the only code that derives its claims, for the run and for the check alike."""

    job: ClassVar[str]
    n_models: ClassVar[int]

    def prove(self, found: Findings, nets: Sequence[Network]) -> None: ...

    def verdicts(self, claims: Claims) -> list[str]:
        """For each thing that was asked: "proved", "refuted" or "undecided"."""
        ...

    def to_json(self) -> dict[str, Any]: ...

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self: ...


def against(claim: Claim, limits: Sequence[Fraction] | None) -> list[str]:
    """Whether each element is within its limit. Python compares a float and a Fraction exactly."""

    def verdict(k: int, limit: Fraction) -> str:
        if float(claim.upper[k]) <= limit:
            return "proved"
        return "refuted" if float(claim.lower[k]) > limit else "undecided"

    return [verdict(k, limit) for k, limit in enumerate(limits or ())]


def exact_limits(given: Any, n_outputs: int) -> tuple[Fraction, ...] | None:
    """A limit for each output, from none, one, or one each."""
    if given is None:
        return None
    several = isinstance(given, Iterable) and not isinstance(given, str)
    limits = tuple(finite(each, "the limit") for each in (given if several else [given]))
    if len(limits) not in (1, n_outputs):
        raise InputError(f"give one limit, or one for each of the {n_outputs} outputs, not {len(limits)}")
    if min(limits) < 0:
        raise InputError("a limit can't be negative")
    return limits * (n_outputs // len(limits))


def ceilings(limits: Sequence[Fraction] | None) -> Any:
    """The greatest doubles that meet the limits."""
    return np.inf if limits is None else np.array([double_down(limit) for limit in limits])


def check_count(items: Sequence[Any] | None, count: int, what: str) -> None:
    if items is not None and len(items) != count:
        raise InputError(f"the number of {what} is {len(items)}, but the model needs {count}")


def exact_point(point: np.ndarray, box: Box) -> list[Any]:
    """The point of the box that these doubles stand for: themselves, or an exact end next to one."""
    exact = []
    for value, lower, upper in zip(point.tolist(), box.lower, box.upper, strict=True):
        if not (np.isfinite(value) and double_down(lower) <= value <= double_up(upper)):
            raise ProofError("a witness lies outside the box or the tolerances")
        exact.append(min(max(Fraction(value), lower), upper))
    return exact


def better_witness(first: Maximum, second: Maximum) -> np.ndarray:
    """For each output, the witness that attains more."""
    one, other = (Interval(each.witness, precision=each.value.precision).lo for each in (first, second))
    return np.where(second.value.lo > first.value.lo, other.T, one.T).T


def noise_of(at_points: Interval) -> np.ndarray:
    """For each output, a generous allowance for rounding, from the widths of enclosures at single points."""
    with np.errstate(all="ignore"):
        return 16 * np.asarray(at_points.width).reshape(-1, at_points.shape[-1]).max(axis=0)
