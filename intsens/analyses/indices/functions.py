"""Which inputs account for the width of a function that is written with NumPy operations?"""

from collections.abc import Callable, Mapping
from typing import Any, Unpack

import numpy as np

from intsens.analyses.indices.cuts import Cuts
from intsens.analyses.indices.domain import is_defined_by_sweep
from intsens.analyses.indices.estimate import Estimate, Question
from intsens.analyses.indices.result import Extension, Indices
from intsens.analyses.indices.searched import Subject, searched
from intsens.analyses.indices.variables import ExactSides, sides_of
from intsens.arithmetic import Box, Interval
from intsens.arithmetic.twin import Twin
from intsens.errors import InputError
from intsens.formats.limits import MAX_SEARCHED_SLICES, check_limit
from intsens.formats.tables.inputs import box_from_salib
from intsens.propagation.arrays import batches, concatenate
from intsens.propagation.indices.formulas import natural_sweep
from intsens.propagation.indices.tracing import trace
from intsens.propagation.program import Program
from intsens.search import SearchOptions

_NUMBERS = 2**20  # in all the values of one sweep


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
    if is_defined_by_sweep(written, box):
        natural = natural_sweep(written, sides[None])[-1].width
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
        found.append(natural_sweep(program, boxes)[-1].width)
    return concatenate(found, axis=1).T
