"""Formulas over linear constraints, and their disjunctive normal form, which is counted before it is made."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, product
from typing import NamedTuple

from intsens.formats.limits import MAX_CLAUSES, MAX_EXPANSION, check_limit


@dataclass(frozen=True)
class Constraint:
    """inputs·x + outputs·y + constant ≥ 0, or > 0 if `strict`. The mappings go from index to coefficient."""

    inputs: Mapping[int, Fraction]
    outputs: Mapping[int, Fraction]
    constant: Fraction
    strict: bool = False

    @property
    def is_bound(self) -> bool:
        """Whether it speaks of one input and nothing else."""
        return len(self.inputs) == 1 and not self.outputs


class Junction(NamedTuple):
    """All of the parts, or any of them. With no parts, the first is true and the second false."""

    conjoined: bool
    parts: list[Formula]


Formula = Constraint | Junction
Clause = tuple[Constraint, ...]


class Size(NamedTuple):
    """What a formula has once it is multiplied out."""

    clauses: int
    constraints: int
    has_bound: bool


def size_of(formula: Formula) -> Size:
    """The size of the expansion. One past a limit is refused."""
    if isinstance(formula, Constraint):
        return Size(1, 1, formula.is_bound)
    clauses, constraints, has_bound = int(formula.conjoined), 0, False
    for part in map(size_of, formula.parts):
        if formula.conjoined:
            constraints = constraints * part.clauses + part.constraints * clauses
            clauses *= part.clauses
        else:
            constraints += part.constraints
            clauses += part.clauses
        has_bound |= part.has_bound
        check_clauses(clauses)
        check_limit(constraints, MAX_EXPANSION, "comparisons in the expanded formula")
    return Size(clauses, constraints, has_bound)


def check_clauses(count: int) -> None:
    check_limit(count, MAX_CLAUSES, "clauses in the expanded formula")


def conjuncts(formula: Formula) -> Iterator[Formula]:
    """The parts that must all hold, however they are nested."""
    if isinstance(formula, Junction) and (formula.conjoined or len(formula.parts) == 1):
        for part in formula.parts:
            yield from conjuncts(part)
    else:
        yield formula


def expanded(formula: Formula) -> list[Clause]:
    """The disjunctive normal form."""
    if isinstance(formula, Constraint):
        return [(formula,)]
    if not formula.conjoined:
        return [clause for part in formula.parts for clause in expanded(part)]
    if not size_of(formula).clauses:  # one part is false, so the others, which may be large, don't count
        return []
    factors = [clauses for clauses in map(expanded, formula.parts) if clauses != [()]]
    return [tuple(chain.from_iterable(choice)) for choice in product(*factors)]
