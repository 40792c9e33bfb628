"""Can the network reach the unsafe set of a VNN-LIB property?"""

from collections.abc import Mapping
from fractions import Fraction
from itertools import chain
from typing import Unpack

import numpy as np

from intsens.analyses.questions import ends_of
from intsens.analyses.results import Verdict, advice_for, as_witness
from intsens.arithmetic import Interval, Matrix
from intsens.arithmetic.linear import AffineMap
from intsens.errors import InputError
from intsens.formats.files import PathLike
from intsens.formats.properties.vnnlib import Case, Constraint, Property, read_property
from intsens.network import Network, Sum
from intsens.propagation import derived
from intsens.propagation.program import Builder, Program, densified
from intsens.search import Decide, Problem, Search, SearchOptions
from intsens.search.loop import default_budget

_ALWAYS = Constraint({}, {}, Fraction(1))
_LEAST = 2.0**-1074
_PATIENCE = 25  # times the usual budget of boxes, since half an answer is none


def verify(
    net: Network, property: Property | PathLike, *, precision: int = 53, **options: Unpack[SearchOptions]
) -> Verdict:
    """Prove that no input reaches the unsafe set, or give one that does, checked in interval arithmetic."""
    search = Search.of(**options)
    unsafe = property if isinstance(property, Property) else read_property(property)
    if (unsafe.n_inputs, unsafe.n_outputs) != (net.n_inputs, net.n_outputs):
        raise InputError(
            f"the property has {unsafe.n_inputs} inputs and {unsafe.n_outputs} outputs, "
            f"but the network has {net.n_inputs} and {net.n_outputs}"
        )
    boxes, doubts = 0, []
    for case in unsafe.cases:
        if not case.clauses:  # then none holds anywhere
            continue
        problem, goal = _question(net, case, precision)
        budget = search.max_boxes or _PATIENCE * default_budget(problem)
        outcome = search.but(max_boxes=budget).maximize(problem, goal, "verify")
        boxes += outcome.boxes
        if (reached := np.flatnonzero(outcome.attained.lo[0] >= goal.unsafe)).size:
            x = outcome.points[outcome.witness[0, reached[0]]]
            return Verdict("refuted", as_witness(x), net(x), "the witness reaches the unsafe set", boxes)
        if not (outcome.upper[0] <= goal.safe).all():
            doubts.append(advice_for(outcome.stopped))
    if doubts:
        return Verdict("undecided", message=doubts[0], boxes=boxes)
    message = "; ".join(["no input reaches the unsafe set", *unsafe.empty])
    return Verdict("proved", message=message, boxes=boxes)


def _question(net: Network, case: Case, precision: int) -> tuple[Problem, Decide]:
    """One objective for each clause: the least of its constraints' values, which is ≥ 0 where all hold."""
    clauses = [clause or (_ALWAYS,) for clause in case.clauses]
    constraints = list(chain(*clauses))
    starts = np.cumsum([0, *map(len, clauses[:-1])])
    strict = np.array([constraint.strict for constraint in constraints])
    goal = Decide(
        safe=np.where(np.logical_and.reduceat(strict, starts), 0.0, -_LEAST),
        unsafe=np.where(np.logical_or.reduceat(strict, starts), _LEAST, 0.0),
    )
    program = _constraint_values(net, constraints, precision)
    elements = np.arange(len(constraints))
    return Problem(program, *ends_of(case.box, precision), elements, np.ones(len(elements)), starts), goal


def _constraint_values(net: Network, constraints: list[Constraint], precision: int) -> Program:
    """x ↦ the left side of each constraint."""
    builder = Builder(net.n_inputs, precision)
    y = builder.inline(derived.outputs(net, precision), 0)[-1]
    constants = Interval([c.constant for c in constraints], precision=precision)
    on_outputs = _matrix([c.outputs for c in constraints], net.n_outputs, precision)
    parts = [builder.add(AffineMap(on_outputs, constants), y)]
    if any(c.inputs for c in constraints):
        on_inputs = _matrix([c.inputs for c in constraints], net.n_inputs, precision)
        parts.append(builder.add(AffineMap(on_inputs), 0))
    return builder.finish(builder.add(Sum(), *parts))


def _matrix(terms: list[Mapping[int, Fraction]], size: int, precision: int) -> Matrix:
    """From each row's coefficients by column."""
    rows = [number for number, row in enumerate(terms) for _ in row]
    values = Interval([value for row in terms for value in row.values()], precision=precision)
    return densified(Matrix.sparse(values, rows, list(chain(*terms)), (len(terms), size)))
