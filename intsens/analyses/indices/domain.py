"""Is a traced function defined on the whole box? If not, say where and why."""

from functools import reduce

import numpy as np

from intsens.arithmetic import Box, Interval
from intsens.arithmetic.linear import AffineMap
from intsens.arithmetic.twin import Twin
from intsens.errors import InputError
from intsens.propagation.indices.formulas import Unary, natural_sweep
from intsens.propagation.program import Program
from intsens.search.boxes import children

_MOST_BOXES, _ROUNDS = 256, 80


def _faults(program: Program, boxes: Interval) -> tuple[np.ndarray, np.ndarray]:
    """For each box, the first step that may leave its domain, or 0; and whether one certainly does."""
    values = natural_sweep(program, Twin.of(boxes))
    first, certain = np.zeros(len(boxes), dtype=int), np.zeros(len(boxes), dtype=bool)
    for value, (op, sources) in enumerate(program.steps, start=1):
        if isinstance(op, Unary) and op.rule.domain:
            inside, outside = (test(values[sources[0]].outer) for test in op.rule.domain)
            first = np.where((first == 0) & ~inside.all(axis=1), value, first)
            certain |= (first == value) & outside.any(axis=1)
    return first, certain


def is_defined_by_sweep(program: Program, box: Box) -> bool:
    """Whether one sweep proves the function defined on the box. If halving the box can't either, raises."""
    outer = box.outer(program.precision)
    lo, hi, scale = outer.lo[None], outer.hi[None], np.maximum(outer.width, 2.0**-1000)
    for round_ in range(_ROUNDS + len(box) * 8):
        boxes = Interval(lo, hi, precision=program.precision) & outer
        first, certain = _faults(program, boxes)
        if not first.any():
            return round_ == 0
        left = first > 0
        lo, hi, boxes, certain, first = lo[left], hi[left], boxes[left], certain[left], first[left]
        if certain.any() or len(lo) > _MOST_BOXES * len(box):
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
