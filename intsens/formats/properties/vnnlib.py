"""VNN-LIB properties: the unsafe set, as boxes that each carry clauses of linear constraints."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Context
from fractions import Fraction

from intsens.arithmetic import Box
from intsens.formats.files import PathLike
from intsens.formats.limits import MAX_EXPANSION, check_limit
from intsens.formats.properties.formulas import Clause, Constraint, Junction, expanded, size_of
from intsens.formats.properties.smtlib import Script
from intsens.formats.text import located

_Ends = tuple[Fraction | float, Fraction | float]
_UNBOUNDED = -math.inf, math.inf


@dataclass(frozen=True)
class Case:
    """The x in the box at which every constraint of some clause holds. An empty clause always holds."""

    box: Box
    clauses: tuple[Clause, ...]


@dataclass(frozen=True)
class Property:
    """The unsafe set, which is the union of the cases. `empty` describes the boxes that hold no point."""

    n_inputs: int
    n_outputs: int
    cases: tuple[Case, ...]
    empty: tuple[str, ...] = ()


def read_property(path: PathLike) -> Property:
    """Read a VNN-LIB file. Its assertions are conjoined, and its numbers are exact.

    A bound on one input goes into the box. A strict one stays in its clause as well, since a box is closed.
    """
    script = Script(path)
    parts = script.conjuncts
    shared, common = _bounds((part for part in parts if isinstance(part, Constraint)), {})
    rest = Junction(True, [*common, *(part for part in parts if isinstance(part, Junction))])
    with located(path):
        size = size_of(rest)
        n_bounds = size.clauses * script.n_inputs if size.has_bound else 0
        check_limit(
            size.constraints + n_bounds, MAX_EXPANSION, "comparisons and bounds in the expanded formula"
        )
    if message := _emptiness(shared):
        return Property(script.n_inputs, script.n_outputs, (), (message,))

    groups: dict[frozenset[tuple[int, _Ends]], list[Clause]] = {}
    for conjunction in expanded(rest):
        changed, clause = _bounds(conjunction, shared)
        groups.setdefault(frozenset(changed.items()), []).append(clause)
    names = [f"X_{index}" for index in range(script.n_inputs)]
    cases, empty = [], []
    for key, clauses in groups.items():
        if message := _emptiness(dict(key)):
            empty.append(message)
            continue
        bounds = shared | dict(key)
        lower, upper = zip(*(bounds.get(index, _UNBOUNDED) for index in range(script.n_inputs)), strict=True)
        cases.append(Case(Box(lower, upper, names), tuple(clauses)))
    return Property(script.n_inputs, script.n_outputs, tuple(cases), tuple(dict.fromkeys(empty)))


def _bounds(constraints: Iterable[Constraint], start: dict[int, _Ends]) -> tuple[dict[int, _Ends], Clause]:
    """The ends that the constraints make tighter than `start`, and the constraints that no box expresses."""
    changed: dict[int, _Ends] = {}
    kept = []
    for constraint in constraints:
        if constraint.strict or not constraint.is_bound:
            kept.append(constraint)
        if constraint.is_bound:
            [(index, coefficient)] = constraint.inputs.items()
            end = -constraint.constant / coefficient
            lower, upper = changed.get(index) or start.get(index, _UNBOUNDED)
            if coefficient > 0 and end > lower:
                changed[index] = end, upper
            elif coefficient < 0 and end < upper:
                changed[index] = lower, end
    return changed, tuple(kept)


def _emptiness(bounds: dict[int, _Ends]) -> str | None:
    for index, (lower, upper) in sorted(bounds.items()):
        if lower > upper:
            low, high = (Context(prec=30).divide(*end.as_integer_ratio()) for end in (lower, upper))
            return f"the input box is empty: {low} ≤ X_{index} ≤ {high}"
    return None
