"""Which inputs, and which weights, account for the width of a network's outputs?"""

import math
from collections.abc import Iterator
from typing import Any, Literal, Unpack

import numpy as np

from intsens.analyses.indices.cuts import Cuts
from intsens.analyses.indices.estimate import Estimate, Question, is_positive
from intsens.analyses.indices.exact import ExactIndices, Searchable
from intsens.analyses.indices.natural import NaturalIndices
from intsens.analyses.indices.result import Extension, Indices
from intsens.analyses.indices.searched import Subject
from intsens.analyses.indices.variables import ExactSides, Radii, named_groups, sides_of, tensor_slots
from intsens.analyses.questions import checked_box
from intsens.arithmetic import Box, Interval
from intsens.arithmetic.threads import single_blas_thread
from intsens.errors import InputError
from intsens.network import Network
from intsens.propagation import derived
from intsens.propagation.arrays import concatenate, enclosed, where
from intsens.propagation.indices.natural import may_vary, natural_values
from intsens.propagation.indices.programs import as_program
from intsens.propagation.indices.wiring import Wiring
from intsens.search import Progress, SearchOptions
from intsens.search.progress import reporter

_BLOCK = 2**20  # indices that are computed before any is reduced


def input_indices(
    net: Network,
    box: Box | Interval,
    *,
    parts: int = 30,
    extension: Extension = "exact",
    groups: Any = None,
    pairs: Any = None,
    pinching: bool = False,
    precision: int = 53,
    **options: Unpack[SearchOptions],
) -> Indices:
    """Formula (1) for each input over the box, of shape (outputs, inputs).

    `groups` (a list, or a dict by name) slices each group's members together, and `pairs` (True, or a list)
    slices two inputs on a grid. `pinching` keeps the width over every slice.
    """
    box = checked_box(net, box)
    question = Question.of(Cuts.of(box.names, parts, groups, pairs), extension, pinching, options)
    question.cuts.check_size(net.n_outputs, pinching)
    wiring = Wiring.of_inputs(net, *sides_of(box, precision))
    sides, slots = ExactSides.of(box), np.arange(len(box))
    searchable = Searchable(lambda: Subject(derived.outputs(net, precision), sides, slots), False)
    ((estimate, natural),) = _blocks(question, wiring, Interval([[0]], precision=precision), searchable)
    return question.result(estimate, natural, question.wide(estimate), ())


def parameter_indices(
    net: Network,
    x: Any,
    *,
    radius: Any = 0,
    relative: Any = 0,
    parts: int = 30,
    extension: Extension = "exact",
    groups: Any = None,
    pairs: Any = None,
    pinching: bool = False,
    reduce: Literal["max", "mean"] | None = None,
    precision: int = 53,
    **options: Unpack[SearchOptions],
) -> Indices:
    """Formula (1) for each weight and bias, at points x (..., n_inputs), of shape (..., outputs, parameters).

    A parameter θ ranges over θ ± (radius + relative·|θ|). Each of the two is one number, one for each
    parameter, or a dict by tensor name. `groups` may also be "neuron", "layer" or "tensor"; see
    `input_indices`. `reduce` keeps only the maximum or the mean over the points where the output varies.
    """
    if not isinstance(net, Network) or not net.n_parameters:
        raise InputError("expected a Network that has parameters, such as intsens.load(path) gives")
    if reduce not in (None, "max", "mean"):
        raise InputError(f'reduce must be "max", "mean" or None, not {reduce!r}')
    if reduce and pinching:
        raise InputError("pinching curves can't be reduced over the points")
    x, radii = _checked_points(net, x, precision), Radii(net, radius, relative)
    tensors = tuple((tensor.name, tensor.values.shape) for tensor in net.parameters)
    cuts = Cuts.of(_names(tensors), parts, named_groups(net, groups), pairs, tensor_slots(net))
    question, shape = Question.of(cuts, extension, pinching, options), x.shape[:-1]
    cuts.check_size(net.n_outputs * (1 if reduce else math.prod(shape)), pinching)
    wiring = Wiring.of_parameters(net, *radii.sides(precision))

    def subject() -> Subject:
        slots = np.flatnonzero(wiring.varies)
        return Subject(as_program(wiring), radii.exact_sides(slots), slots)

    blocks = _blocks(question, wiring, x.reshape(-1, net.n_inputs), Searchable(subject, True))
    estimate, natural = _reduced(blocks, reduce) if reduce else _joined(blocks)
    return question.result(
        estimate,
        natural,
        question.wide(estimate, relative=True),
        () if reduce else shape,
        points=None if reduce else x.mid,
        tensors=tensors if groups is None and not cuts.grid else (),
    )


def _checked_points(net: Network, x: Any, precision: int) -> Interval:
    """For a network of one input, a plain list of numbers is a sweep over t."""
    x = enclosed(x, precision)
    x = net.checked_input(x[..., None] if net.n_inputs == 1 and x.ndim < 2 and x.shape != (1,) else x)
    if not (x.size and x.is_bounded.all()):
        raise InputError("give at least one point, and only finite ones")
    return x


def _names(tensors: tuple[tuple[str, tuple[int, ...]], ...]) -> list[str]:
    names = []
    for name, shape in tensors:
        own = [name]
        for axis, size in enumerate(shape):
            labels = [f"{',' if axis else '['}{i}{']' * (axis == len(shape) - 1)}" for i in range(size)]
            own = [start + label for start in own for label in labels]
        names += own
    return names


def _blocks(
    question: Question, wiring: Wiring, x: Interval, searchable: Searchable
) -> Iterator[tuple[Estimate, Interval]]:
    """The indices and the natural widths at a few points at a time."""
    is_natural = question.extension == "natural" or wiring.reads_once
    method = NaturalIndices(question, wiring) if is_natural else ExactIndices(question, wiring, searchable)
    step = max(1, _BLOCK // (len(question.cuts) * wiring.sizes[-1]))
    with single_blas_thread(), reporter(question.search.progress if len(x) > step else None) as report:
        for start in range(0, len(x), step):
            report(Progress("indices", start, len(x), len(x) - start))
            estimate = method(block := x[start : start + step])
            if len(at := np.flatnonzero(~is_positive(estimate.width).all(axis=1))):
                width = where(may_vary(wiring, natural_values(wiring, block[at])), estimate.width[at], 0.0)
                estimate = estimate._replace(width=estimate.width.replace(at, width))
            yield estimate, estimate.width if is_natural else natural_values(wiring, block)[-1].width


def _joined(blocks: Iterator[tuple[Estimate, Interval]]) -> tuple[Estimate, Interval]:
    estimates, natural = zip(*blocks, strict=True)
    values, width, pinching = zip(*estimates, strict=True)
    curves = None if pinching[0] is None else concatenate(pinching)
    return Estimate(concatenate(values), concatenate(width), curves), concatenate(natural)


def _reduced(blocks: Iterator[tuple[Estimate, Interval]], how: str) -> tuple[Estimate, Interval]:
    """Indices over the points where an output varies, and widths over all, without keeping the points.

    A point where it may or may not vary counts as an index in [0, 1]. Leaving such a point out would give a
    maximum or a mean that lies between those for 0 and for 1, so the enclosure holds either way.
    """
    over, combine = (Interval.max, Interval.maximum) if how == "max" else (Interval.sum, Interval.__add__)
    totals: list[Interval] = []
    count = points = 0
    for estimate, natural in blocks:
        counted = (estimate.width.hi > 0)[..., None]
        values = where(is_positive(estimate.width)[..., None], estimate.values, Interval(0, counted * 1.0))
        parts = [over(field, 0, keepdims=True) for field in (values, estimate.width, natural)]
        totals = list(map(combine, totals, parts, strict=True)) if totals else parts
        count, points = count + counted.sum(axis=0), points + len(counted)
    values, width, natural = totals
    if how == "mean":
        values, width, natural = values / np.maximum(count, 1), width / points, natural / points
    return Estimate(values.minimum(1.0), width), natural
