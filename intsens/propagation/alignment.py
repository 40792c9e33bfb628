"""Give two networks the same shape where that can be done, so their difference can be carried through."""

import numpy as np

from intsens.arithmetic import Interval, Matrix
from intsens.arithmetic.linear import AffineMap
from intsens.propagation.elementwise import Activate
from intsens.propagation.program import Program, Step


def aligned(first: Program, second: Program) -> tuple[Program, Program] | None:
    """Programs for the same two functions whose steps correspond, or None. The narrower gains idle units."""
    steps = first.steps, second.steps
    if len(first.steps) != len(second.steps) or not all(map(_same_kind, *steps, strict=True)):
        return None
    if first.sizes == second.sizes:
        return (first, second) if all(map(_same_pattern, *steps, strict=True)) else None
    if not (_is_dense_chain(first) and _is_dense_chain(second)):
        return None
    if np.all(np.less_equal(second.sizes, first.sizes)):
        return first, _padded(second, first)
    return (_padded(first, second), second) if np.all(np.less_equal(first.sizes, second.sizes)) else None


def _same_kind(a: Step, b: Step) -> bool:
    return a.sources == b.sources and (
        a.op == b.op or (isinstance(a.op, AffineMap) and isinstance(b.op, AffineMap))
    )


def _same_pattern(a: Step, b: Step) -> bool:
    if not (isinstance(a.op, AffineMap) and isinstance(b.op, AffineMap)):
        return True
    return np.array_equal(a.op.matrix.pattern, b.op.matrix.pattern)  # type: ignore[arg-type]


def _is_dense_chain(program: Program) -> bool:
    return all(
        sources == (index,)
        and (isinstance(op, Activate) or (isinstance(op, AffineMap) and op.matrix.pattern is None))
        for index, (op, sources) in enumerate(program.steps)
    )


def _padded(narrow: Program, wide: Program) -> Program:
    """`narrow` with each unit in the place of its likest unit of `wide`.

    The other places get the weights of `wide`, and no unit of `narrow` reads them. So the function is
    unchanged, whichever places are chosen.
    """
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    last = max(index for index, step in enumerate(wide.steps) if isinstance(step.op, AffineMap))
    places, steps = np.arange(wide.sizes[0]), []
    for index, ((op, sources), (model, _)) in enumerate(zip(narrow.steps, wide.steps, strict=True)):
        if isinstance(op, AffineMap) and isinstance(model, AffineMap):
            rows = np.arange(op.matrix.shape[0])
            if index != last:
                own, theirs = (
                    np.c_[m.matrix.mid[:, kept], 2.0**-20 * _offset(m).mid]
                    for m, kept in ((op, slice(None)), (model, places))
                )
                rows = linear_sum_assignment(np.nan_to_num(cdist(own, theirs, "cityblock")))[1]
            values = model.matrix.values.replace(rows, 0.0).replace(np.ix_(rows, places), op.matrix.values)
            op, places = AffineMap(Matrix(values), _offset(model).replace(rows, _offset(op))), rows
        steps.append(Step(op, sources))
    return Program(tuple(steps), wide.sizes, wide.precision)


def _offset(step: AffineMap) -> Interval:
    zero = Interval(np.zeros(step.matrix.shape[0]), precision=step.matrix.precision)
    return zero if step.offset is None else step.offset
