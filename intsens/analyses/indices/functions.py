"""Which inputs account for the width of a function that is written with NumPy operations?"""

from collections.abc import Callable, Mapping
from functools import reduce
from operator import add
from typing import Any, Unpack

import numpy as np

from intsens.analyses.indices.cuts import Cuts
from intsens.analyses.indices.estimate import Estimate, Question
from intsens.analyses.indices.result import Extension, Indices
from intsens.analyses.indices.searched import Subject, searched
from intsens.analyses.indices.variables import ExactSides, sides_of
from intsens.arithmetic import Box, Interval
from intsens.arithmetic.linear import AffineMap
from intsens.arithmetic.twin import Twin, TwinMatrix
from intsens.errors import InputError
from intsens.formats.limits import MAX_SEARCHED_SLICES, check_limit
from intsens.formats.tables.inputs import box_from_salib
from intsens.network import Sum
from intsens.propagation.arrays import batches, concatenate
from intsens.propagation.elementwise import Activate
from intsens.propagation.indices.formulas import Formula, Unary
from intsens.propagation.indices.natural import activate
from intsens.propagation.indices.tracing import trace
from intsens.propagation.program import Program
from intsens.search import SearchOptions
from intsens.search.boxes import children

_NUMBERS = 2**20  # in all the values of one sweep
_DOMAIN_BOXES, _DOMAIN_ROUNDS = 256, 80


def function_indices(
    f: Callable[[Any], Any],
    box: Box | Interval | Mapping[str, Any],
    *,
    parts: int = 30,
    extension: Extension = "exact",
    groups: Any = None,
    pairs: Any = None,
    pinching: bool = False,
    precision: int = 53,
    **options: Unpack[SearchOptions],
) -> Indices:
    """Formula (1) for each input of f over a box or a SALib problem, of shape (outputs, inputs).

    f is called once. It applies NumPy operations to x[0], x[1], … and returns a value or a list of them.
    """
    if not callable(f):
        raise InputError(f"expected a function of x, not a {type(f).__name__}")
    box = box_from_salib(box) if isinstance(box, Mapping) else Box.of(box)
    question = Question.of(cuts := Cuts.of(box.names, parts, groups, pairs), extension, pinching, options)
    sides = sides_of(box, precision)[0]
    builder, result = trace(f, len(box), precision)
    written = Program(tuple(builder.steps), tuple(builder.sizes), precision)
    cuts.check_size(written.sizes[-1], True)
    if extension == "exact":
        check_limit(len(cuts) * cuts.slices, MAX_SEARCHED_SLICES, "slices in one search")
    if _is_defined_by_sweep(written, box):
        natural = _sweep(written, sides[None])[-1].width
    elif extension == "exact":
        natural = Interval(np.zeros((1, written.sizes[-1])), np.inf, precision=precision)
    else:
        raise InputError(
            'the function is defined, but plain interval evaluation leaves its domain; use extension="exact"'
        )
    if extension == "exact":
        subject = Subject(builder.finish(result), ExactSides.of(box), np.arange(len(box)))
        estimate = searched(question, subject, np.arange(len(cuts)), sides.lo[None, :0])
    else:
        estimate = Estimate.of_slices(_sliced(written, cuts, sides)[None], natural, pinching)
    return question.result(estimate, natural, question.wide(estimate), ())


def _sweep(program: Program, x: Twin) -> list[Twin]:
    values = [x]
    for op, sources in program.steps:
        operands = [values[source] for source in sources]
        if isinstance(op, AffineMap):
            values.append(TwinMatrix.of(op.matrix).apply(operands[0], op.offset))
        elif isinstance(op, Formula):
            values.append(op.natural(*operands))
        elif isinstance(op, Activate):
            values.append(activate(op.activation, *operands))
        else:
            values.append(reduce(add, operands) if isinstance(op, Sum) else op(*operands))
    return values


def _sliced(program: Program, cuts: Cuts, sides: Twin) -> Interval:
    """The natural width over every slice, (outputs, cuts, slices)."""
    found = []
    for part in batches(len(cuts), _NUMBERS // (sum(program.sizes) * cuts.slices)):
        chosen = np.arange(len(cuts))[part]
        owner, slots = cuts.members(chosen)
        boxes, slices = (
            sides.broadcast_to((cuts.slices, len(chosen), *sides.shape)),
            cuts.of_box(sides[slots]),
        )
        place = slice(None), owner, slots
        boxes = Twin(boxes.lo.replace(place, slices.lo), boxes.hi.replace(place, slices.hi))
        found.append(_sweep(program, boxes)[-1].width)
    return concatenate(found, axis=1).T


def _faults(program: Program, boxes: Interval) -> tuple[np.ndarray, np.ndarray]:
    """For each box, the first step that may leave its domain, or 0; and whether one certainly does."""
    values = _sweep(program, Twin.of(boxes))
    first, certain = np.zeros(len(boxes), dtype=int), np.zeros(len(boxes), dtype=bool)
    for value, (op, sources) in enumerate(program.steps, start=1):
        if isinstance(op, Unary) and op.rule.domain:
            inside, outside = (test(values[sources[0]].outer) for test in op.rule.domain)
            first = np.where((first == 0) & ~inside.all(axis=1), value, first)
            certain |= (first == value) & outside.any(axis=1)
    return first, certain


def _is_defined_by_sweep(program: Program, box: Box) -> bool:
    """Whether one sweep proves the function defined on the box. If halving the box can't either, raises."""
    outer = box.outer(program.precision)
    lo, hi, scale = outer.lo[None], outer.hi[None], np.maximum(outer.width, 2.0**-1000)
    for round_ in range(_DOMAIN_ROUNDS + len(box) * 8):
        boxes = Interval(lo, hi, precision=program.precision) & outer
        first, certain = _faults(program, boxes)
        if not first.any():
            return round_ == 0
        left = first > 0
        lo, hi, boxes, certain, first = lo[left], hi[left], boxes[left], certain[left], first[left]
        if certain.any() or len(lo) > _DOMAIN_BOXES * len(box):
            break
        lo, hi, _ = children(lo, hi, _culprits(program, boxes, first, (hi - lo) / scale))
    shown = np.flatnonzero(certain)[:1] if certain.any() else np.flatnonzero(first == first[0])
    hull, op = boxes[shown].min(0) | boxes[shown].max(0), program.steps[first[shown[0]] - 1].op
    narrowed = np.flatnonzero(hull != outer)
    sides = [f"{box.names[i]} in {hull[i]:.6g}" for i in (narrowed if len(narrowed) else range(len(box)))][:8]
    assert isinstance(op, Unary)
    what = "a division" if op.name == "reciprocal" else op.name
    claim = "is undefined within" if certain.any() else "may be undefined within"
    raise InputError(f"the function {claim} {', '.join(sides)}, because of {what}")


def _culprits(program: Program, boxes: Interval, first: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """For each box, the widest input among those that the failing step depends on."""
    reads = [np.eye(boxes.shape[1], dtype=bool)]
    for op, sources in program.steps[: first.max()]:
        own = reduce(np.logical_or, (reads[source] for source in sources))
        reads.append(op.matrix.abs_mid @ own > 0 if isinstance(op, AffineMap) else own)
    return np.argmax(widths * np.array([own.any(axis=0) for own in reads])[first], axis=1)
