"""Natural indices of a network: slopes first, and the definition itself for whatever they leave too wide."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from intsens.analyses.indices.cuts import Cuts
from intsens.analyses.indices.estimate import Estimate, Question, is_positive, share
from intsens.analyses.indices.slopes import LayerSlopes
from intsens.arithmetic import Interval
from intsens.arithmetic.twin import Twin
from intsens.propagation.arrays import batches, concatenate, where
from intsens.propagation.indices.narrowing import Narrowing
from intsens.propagation.indices.natural import NaturalSweep, natural_values
from intsens.propagation.indices.wiring import Wiring
from intsens.search.executors import Workers

_FEW = 64  # up to this many variables, indices are as narrow as rounding allows
_VALUES = 2**17  # of a task
_WAVE = 32  # local tasks between two looks at the interrupt
_NUMBERS = 2**17  # in an array of the direct sweep


@dataclass(frozen=True, eq=False)
class _Job:
    """What every task shares."""

    wiring: Wiring
    cuts: Cuts
    pinching: bool
    rtol: float
    atol: float

    @cached_property
    def narrowing(self) -> Narrowing:
        return Narrowing(self.wiring)


class NaturalIndices:
    """Shares out the work on blocks of points."""

    def __init__(self, question: Question, wiring: Wiring) -> None:
        cuts, self.search, self.wiring = question.cuts, question.search, wiring
        scale = 0.0 if len(wiring.varies) <= _FEW else 2.0 ** (53 - wiring.box.precision)
        job = _Job(wiring, cuts, question.pinching, self.search.rtol * scale, self.search.atol * scale)
        self.workers = Workers(self.search.executor, job)
        # Cuts go in the order of their neurons, so that those which share slopes share a task.
        home, entry = (part[cuts.first_slots()] for part in wiring.places)
        neuron = np.zeros(len(cuts), dtype=int)
        for value, layer in wiring.layers.items():
            own = (home == value) & (entry >= 0)
            neuron[own] = layer.rows[entry[own]]
        order = np.lexsort((neuron, home))
        direct = question.pinching | (cuts.sizes > 1) | ((entry < 0) & (home != 0))
        costs = np.where(direct, max(wiring.sizes), wiring.sizes[-1])[order]
        self.chunks = np.split(order, np.flatnonzero(np.diff(np.cumsum(costs) // _VALUES)) + 1)
        self.back = np.argsort(order)
        self.points_in_task = _VALUES // 8 // int(costs.sum())

    def _until(self) -> float:
        """When refinement must end, on the wall clock, which is the one that other machines share."""
        if self.search.max_boxes == 1 or self.search.interrupt.is_set():
            return 0.0
        return time.time() + self.search.deadline - time.monotonic()

    def __call__(self, x: Interval) -> Estimate:
        values = natural_values(self.wiring, x)
        blocks = [[value[part] for value in values] for part in batches(len(x), self.points_in_task)]
        tasks = list(product(blocks, self.chunks))
        found: list[Any] = []
        for wave in batches(len(tasks), _WAVE if self.search.executor is None else len(tasks)):
            found += self.workers.map(_task, [(*task, self._until()) for task in tasks[wave]])

        def joined(field: int) -> Interval:
            rows = [found[row] for row in batches(len(found), len(self.chunks))]
            whole = concatenate([concatenate([part[field] for part in row], 2) for row in rows])
            return whole[:, :, self.back]

        return Estimate(joined(0), values[-1].width, None if found[0].pinching is None else joined(2))


def _task(job: _Job, values: list[Twin], chosen: np.ndarray, until: float) -> Estimate:
    """The chosen cuts at a block of points. Nothing is refined after `until`."""
    sweep, cuts = NaturalSweep(job.wiring, values), job.cuts
    width = sweep.width
    at, cut = np.arange(len(width)).repeat(len(chosen)), np.tile(chosen, len(width))
    if job.pinching:
        widths = concatenate(list(_sliced(sweep, cuts, at, cut)), axis=1)
        widths = widths.reshape(cuts.slices, len(width), len(chosen), -1)
        return Estimate.of_slices(widths.transpose(1, 3, 2, 0), width, True)

    # What rounding leaves of the whole width, no refinement can remove from a drop in it.
    with np.errstate(all="ignore"):
        noise = np.fmax(width.width, width.hi * 2.0 ** (1 - width.precision))
        floor = np.where(is_positive(width), 0.9 * job.atol * width.lo + 4 * noise, np.inf)

    def misses(drops: Interval, at: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            missed = (drops.width > 0.9 * job.rtol * drops.lo + floor[at]).any(axis=1)
        return missed & (time.time() < until)

    slots = cuts.first_slots(cut)
    home, entry = (part[slots] for part in job.wiring.places)
    home = np.where(cuts.sizes[cut] > 1, -1, home)
    # A variable with no home changes nothing, and any other drop lies between 0 and the whole width.
    drops = where((home == 0)[:, None], 0.0, width[at] | 0.0)
    for value in np.unique(home[home > 0]) if width.is_bounded.all() else ():
        slopes = LayerSlopes(sweep, job.narrowing, cuts, value)
        if len(own := np.flatnonzero((home == value) & (entry >= 0))):
            drops = drops.replace(own, slopes.of_own(at[own], entry[own], misses, refine=job.rtol > 1e-9))
        if len(own := np.flatnonzero((home == value) & (entry < 0))):
            drops = drops.replace(own, slopes.of_shared(at[own], slots[own]))
    # The rest are swept slice by slice. Only those that have slopes to fall back on may be cut short.
    missed, means = np.flatnonzero(misses(drops, at) | (home < 0)), []
    for widths in _sliced(sweep, cuts, at[missed], cut[missed]):
        means.append(widths.mean(0))
        if time.time() >= until and (home[missed] > 0).all():
            break
    if means:
        missed = missed[: sum(map(len, means))]
        drops = drops.replace(missed, drops[missed] & (width[at[missed]] - concatenate(means)))
    return Estimate(share(drops.reshape(len(width), len(chosen), -1).swapaxes(1, 2), width[..., None]), width)


def _sliced(sweep: NaturalSweep, cuts: Cuts, at: np.ndarray, cut: np.ndarray) -> Iterator[Interval]:
    """The width over every slice, (slices, items, outputs), for a few items at a time."""
    wiring = sweep.wiring
    size = max(*wiring.sizes[min(wiring.layers, default=0) :], int(cuts.sizes[cut].max(initial=0)))
    parts = batches(cuts.slices, _NUMBERS // size)
    for items in batches(len(at), _NUMBERS // (size * cuts.slices)):
        owner, slots = cuts.members(cut[items])
        slices = (cuts.of_places(wiring.box, slots, part) for part in parts)
        yield concatenate([sweep.sliced(at[items], owner, slots, each) for each in slices])
