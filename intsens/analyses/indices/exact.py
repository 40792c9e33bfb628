"""Exact-range indices of a network: monotone reduction, and then a search for what stays wide.

Slicing a variable lowers an output's maximum by a derivative, somewhere on the face that holds that maximum,
times the distance from the variable's better end to the slice. So bounds on the derivatives over the two
faces, of the maximum and of the minimum, bound the drop in width without any cancellation.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from intsens.analyses.indices.cuts import Cuts
from intsens.analyses.indices.estimate import Estimate, Question, is_positive, share
from intsens.analyses.indices.searched import Subject, searched
from intsens.arithmetic import Interval
from intsens.arithmetic.twin import Twin
from intsens.formats.limits import MAX_SEARCHED_SLICES
from intsens.propagation.arrays import batches, concatenate, where
from intsens.propagation.indices.faces import Faces
from intsens.propagation.indices.wiring import Layer, Wiring, adder
from intsens.propagation.relaxation import MAX_VARIABLES
from intsens.search.executors import Workers

_ENTRIES = 2**17  # of all the rows in a task
_SINGLE_ENTRIES, _GROUP_ENTRIES = 2**21, 2**24  # spent on a point's widest cuts; less in a sweep


class Searchable(NamedTuple):
    """What a search would take. It is built only if one runs."""

    build: Callable[[], Subject]
    takes_points: bool


@dataclass(frozen=True, eq=False)
class _Job:
    """What every task shares. A task's items each have a point, an output and perhaps a cut and a slice."""

    faces: Faces
    cuts: Cuts

    def reduced(
        self, x: Interval, outputs: np.ndarray, box: Twin, kept: np.ndarray | None
    ) -> tuple[Interval, Interval]:
        """The true width, and how fast it drops as each variable's two ends move inward together."""
        seeds, both = np.eye(self.faces.wiring.sizes[-1])[outputs], np.tile(np.arange(len(x)), 2)
        box = box[both] if len(box.shape) == 2 else box
        kept = kept[both] if kept is not None and kept.ndim == 2 else kept
        maximum, gradient = self.faces(x[both], np.r_[seeds, -seeds], box, kept)
        # Where the sign is open, the maximum may lie on either side of a slice, and each side has its slope.
        rates = gradient.maximum(0.0) + (-gradient).maximum(0.0)
        return (maximum[: len(x)] + maximum[len(x) :]).maximum(0.0), rates[: len(x)] + rates[len(x) :]


def _all_cuts(job: _Job, x: Interval, outputs: np.ndarray) -> Interval:
    """The width, and then every cut's mean drop."""
    cuts, wiring = job.cuts, job.faces.wiring
    singles = cuts.sizes.max() == 1
    kept = None if singles else np.isin(np.arange(len(wiring.varies)), cuts.slots)
    width, rates = job.reduced(x, outputs, wiring.box, kept)
    drops = (rates * where(wiring.varies, cuts.mean_move(wiring.box), 0.0))[:, cuts.slots]
    if not singles:
        drops = adder(np.arange(len(cuts)).repeat(cuts.sizes), len(cuts)).apply(drops)
        width &= job.reduced(x, outputs, wiring.box, np.zeros_like(wiring.varies))[0]
    return concatenate([width[:, None], drops], axis=1)


def _one_cut(job: _Job, x: Interval, outputs: np.ndarray, cut: np.ndarray) -> Interval:
    """The mean drop, from faces on which only this cut's variables are kept free."""
    wiring = job.faces.wiring
    kept = np.zeros((len(x), len(wiring.varies)), dtype=bool)
    kept[job.cuts.members(cut)] = True
    rates = job.reduced(x, outputs, wiring.box, kept)[1]
    return where(kept, rates * job.cuts.mean_move(wiring.box), 0.0).sum(-1)


def _one_slice(job: _Job, x: Interval, outputs: np.ndarray, cut: np.ndarray, number: np.ndarray) -> Interval:
    """The true width over one slice."""
    wiring, (owner, slots) = job.faces.wiring, job.cuts.members(cut)
    numbers = np.broadcast_to(job.cuts.numbers(len(slots)), (job.cuts.slices, len(slots)))
    own = job.cuts.part(wiring.box[slots], numbers[number[owner], np.arange(len(slots))])
    box = wiring.box.broadcast_to((len(x), len(wiring.varies)))
    box = Twin(box.lo.replace((owner, slots), own.lo), box.hi.replace((owner, slots), own.hi))
    return job.reduced(x, outputs, box, np.zeros_like(wiring.varies))[0]


class ExactIndices:
    """Shares out the work on blocks of points."""

    def __init__(self, question: Question, wiring: Wiring, searchable: Searchable) -> None:
        self.question, self.wiring, self.searchable = question, wiring, searchable
        self.workers = Workers(question.search.executor, _Job(Faces(wiring), question.cuts))
        self.entries = 2 * sum(len(op.rows) for op, _ in wiring.steps if isinstance(op, Layer))
        self.few = wiring.varies.sum() <= MAX_VARIABLES

    def _each(self, task: Callable[..., Interval], x: Interval, *choices: np.ndarray) -> Interval:
        """The task for every point, output and combination of choices, along axes in that order."""
        axes = np.arange(len(x)), np.arange(self.wiring.sizes[-1]), *choices
        at, *rest = (axis.ravel() for axis in np.meshgrid(*axes, indexing="ij"))
        parts = batches(len(at), _ENTRIES // self.entries)
        tasks = [(x[at[part]], *(axis[part] for axis in rest)) for part in parts]
        found = concatenate(self.workers.map(task, tasks))
        return found.reshape(*map(len, axes), *found.shape[1:])

    def __call__(self, x: Interval) -> Estimate:
        question, every = self.question, np.arange(len(self.question.cuts))
        found = self._each(_all_cuts, x)
        width, drops = found[..., 0], found[..., 1:]
        if not (self.few or self.searchable.takes_points):  # linear bounds and a witness narrow the width
            whole = replace(question, search=question.search.but(max_boxes=question.search.max_boxes or 1))
            width &= searched(whole, self.searchable.build(), every[:0], x[:, :0]).width
        estimate = Estimate(share(drops, width[..., None]), width)
        if question.pinching:
            sliced = Estimate.of_slices(self._slices(x, width, every), width, True)
            estimate = sliced._replace(values=sliced.values & estimate.values)
        if self.few:
            return self._searched(estimate, x)
        for point in range(len(x)):
            estimate = self._refined(estimate, x, np.array([point]))
        return estimate

    def _slices(self, x: Interval, width: Interval, chosen: np.ndarray) -> Interval:
        widths = self._each(_one_slice, x, chosen, np.arange(self.question.cuts.slices))
        return widths.minimum(width[..., None, None])

    def _gaps(self, estimate: Estimate) -> np.ndarray:
        """How wide each cut is at each point, or 0 if it meets the tolerance."""
        wide = self.question.wide(estimate, relative=self.searchable.takes_points)
        return (wide * estimate.values.width).max(axis=1)

    def _refined(self, estimate: Estimate, x: Interval, at: np.ndarray) -> Estimate:
        """The widest cuts again: each with faces of its own, and then slice by slice."""
        search, width = self.question.search, estimate.width[at]
        entries = _GROUP_ENTRIES if self.question.cuts.sizes.max() > 1 else _SINGLE_ENTRIES
        entries //= max(1, len(x) // 4)
        budget = (search.max_boxes or entries // self.entries) // width.shape[1]
        for by_slices in (False,) if self.question.pinching else (False, True):  # pinching has the slices
            gaps = self._gaps(Estimate(estimate.values[at], width))[0]
            chosen = _widest(gaps, budget // (self.question.cuts.slices if by_slices else 1))
            if not len(chosen) or search.interrupt.is_set() or time.monotonic() >= search.deadline:
                break
            if by_slices:
                better = Estimate.of_slices(self._slices(x[at], width, chosen), width, False)
            else:
                better = Estimate(share(self._each(_one_cut, x[at], chosen), width[..., None]), width)
            estimate = estimate.narrowed(at, chosen, better)
        return estimate

    def _searched(self, estimate: Estimate, x: Interval) -> Estimate:
        """One search, for the widest cuts at the widest points. Any choice of those is sound."""
        cuts = self.question.cuts
        # Where the output isn't yet proved to vary, the search may prove it.
        open_ = (~is_positive(estimate.width) & (estimate.width.hi > 0)).any(axis=1, keepdims=True)
        gaps = self.question.search.choose(lambda: np.maximum(self._gaps(estimate), open_))
        gaps = np.clip(np.nan_to_num(np.resize(gaps, (len(x), len(cuts)))), 0.0, 1.0)
        chosen = _widest(gaps.sum(axis=0), MAX_SEARCHED_SLICES // cuts.slices)
        if not len(chosen):
            return estimate
        at = _widest(gaps[:, chosen].sum(axis=1), MAX_SEARCHED_SLICES // (len(chosen) * cuts.slices))
        points = x[at] if self.searchable.takes_points else x[:, :0]
        better = searched(self.question, self.searchable.build(), chosen, points)
        return estimate.narrowed(at, chosen, better)


def _widest(gaps: np.ndarray, count: int) -> np.ndarray:
    order = np.argsort(-gaps, kind="stable")[:count]
    return np.sort(order[gaps[order] > 0])
