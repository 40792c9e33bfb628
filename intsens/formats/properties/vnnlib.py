"""VNN-LIB properties: the unsafe set, as boxes that each carry clauses of linear constraints."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Context
from fractions import Fraction
from itertools import chain, product

from intsens.arithmetic import Box
from intsens.formats.files import PathLike
from intsens.formats.limits import MAX_CLAUSES, MAX_EXPANSION, check_limit
from intsens.formats.properties.smtlib import Constraint, Formula, Junction, Script
from intsens.formats.text import located

__all__ = ["Case", "Constraint", "Property", "read_property"]

Clause = tuple[Constraint, ...]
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
    parts = list(_conjuncts(script.formula))
    shared, common = _bounds((part for part in parts if isinstance(part, Constraint)), {})
    rest = Junction(True, [*common, *(part for part in parts if isinstance(part, Junction))])
    with located(path):
        n_clauses, n_constraints, moves_box = _size(rest)
        n_bounds = n_clauses * script.n_inputs if moves_box else 0
        check_limit(n_constraints + n_bounds, MAX_EXPANSION, "comparisons and bounds in the expanded formula")
    if message := _emptiness(shared):
        return Property(script.n_inputs, script.n_outputs, (), (message,))

    groups: dict[frozenset[tuple[int, _Ends]], list[Clause]] = {}
    for conjunction in _expanded(rest):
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


def _conjuncts(formula: Formula) -> Iterator[Formula]:
    if isinstance(formula, Junction) and (formula.conjoined or len(formula.parts) == 1):
        for part in formula.parts:
            yield from _conjuncts(part)
    else:
        yield formula


def _is_bound(constraint: Constraint) -> bool:
    return len(constraint.inputs) == 1 and not constraint.outputs


def _size(formula: Formula) -> tuple[int, int, bool]:
    """The clauses and the constraints in the expansion, and whether any of them bounds an input."""
    if isinstance(formula, Constraint):
        return 1, 1, _is_bound(formula)
    clauses, constraints, moves_box = int(formula.conjoined), 0, False
    for count, size, moves in map(_size, formula.parts):
        if formula.conjoined:
            clauses, constraints = clauses * count, constraints * count + size * clauses
        else:
            clauses, constraints = clauses + count, constraints + size
        moves_box |= moves
        check_limit(clauses, MAX_CLAUSES, "clauses in the expanded formula")
        check_limit(constraints, MAX_EXPANSION, "comparisons in the expanded formula")
    return clauses, constraints, moves_box


def _expanded(formula: Formula) -> list[Clause]:
    """The disjunctive normal form."""
    if isinstance(formula, Constraint):
        return [(formula,)]
    if not formula.conjoined:
        return [clause for part in formula.parts for clause in _expanded(part)]
    if not _size(formula)[0]:  # one part is false, so the others, which may be large, don't count
        return []
    factors = [clauses for clauses in map(_expanded, formula.parts) if clauses != [()]]
    return [tuple(chain.from_iterable(choice)) for choice in product(*factors)]


def _bounds(constraints: Iterable[Constraint], start: dict[int, _Ends]) -> tuple[dict[int, _Ends], Clause]:
    """The ends that the constraints make tighter than `start`, and the constraints that no box expresses."""
    changed: dict[int, _Ends] = {}
    kept = []
    for constraint in constraints:
        if constraint.strict or not _is_bound(constraint):
            kept.append(constraint)
        if _is_bound(constraint):
            [(index, coefficient)] = constraint.inputs.items()
            end = -constraint.constant / coefficient
            lower, upper = changed.get(index) or start.get(index, _UNBOUNDED)
            if end > lower if coefficient > 0 else end < upper:
                changed[index] = (end, upper) if coefficient > 0 else (lower, end)
    return changed, tuple(kept)


def _emptiness(bounds: dict[int, _Ends]) -> str | None:
    for index, (lower, upper) in sorted(bounds.items()):
        if lower > upper:
            low, high = (Context(prec=30).divide(*end.as_integer_ratio()) for end in (lower, upper))
            return f"the input box is empty: {low} ≤ X_{index} ≤ {high}"
    return None
