"""Natural indices of single variables from slopes, at a cost that hardly grows with the number of slices.

Slicing a weight moves the two ends of one neuron. So the slopes of the outputs' widths in those ends,
enclosed once for each neuron, serve all of its weights and slices. Where that is too coarse, the slices'
ends are computed one by one; and then sorted into ever finer cells, each with a sweep and slopes of its own.
"""

from collections.abc import Callable

import numpy as np

from intsens.analyses.indices.cuts import Cuts
from intsens.arithmetic import Interval
from intsens.arithmetic.twin import Twin
from intsens.network import Activation, Hinge
from intsens.propagation.arrays import batches, concatenate, stack
from intsens.propagation.indices.narrowing import (
    Inward,
    Narrowing,
    mean_through_hinge,
    region,
    through_activation,
    through_product,
)
from intsens.propagation.indices.natural import NaturalSweep, activate
from intsens.propagation.indices.wiring import adder, with_constant

Misses = Callable[[Interval, np.ndarray], np.ndarray]  # from drops (items, outputs) and their points

_CELLS = 1024  # along each of a neuron's two ends, at the finest
_GRIDS = (2, 4, 8, 16, 32, 64, 128, 256, _CELLS)
_NUMBERS = 2**16  # in an array, at a time


class LayerSlopes:
    """For the variables of one layer: enclosures of the mean drop in the outputs' widths.

    An item is a variable at one of the sweep's points.
    """

    def __init__(self, sweep: NaturalSweep, narrowing: Narrowing, cuts: Cuts, value: int) -> None:
        self.sweep, self.narrowing, self.cuts, self.value = sweep, narrowing, cuts, value
        steps = sweep.wiring.steps
        self.layer, self.precision = sweep.wiring.layers[value], sweep.width.precision
        self.inputs = sweep.values[steps[value - 1].sources[0]].map(with_constant)
        # A neuron's ends are taken after its activation, where nothing else reads them before it.
        readers = [later for later, step in enumerate(steps, start=1) if value in step.sources]
        op = steps[readers[0] - 1].op if len(readers) == 1 else None
        self.activation = op if isinstance(op, Activation) and not np.ndim(getattr(op, "kink", 0)) else None
        self.site = readers[0] if self.activation else value
        self.rows_at_once = _NUMBERS // max(sweep.wiring.sizes[value:])

    def of_shared(self, at: np.ndarray, slots: np.ndarray) -> Interval:
        """Variables that each serve many neurons, as in a convolution. Slopes are in their own two ends."""
        parts = batches(len(at), self.rows_at_once)
        return concatenate([self._of_shared(at[part], slots[part]) for part in parts])

    def _of_shared(self, at: np.ndarray, slots: np.ndarray) -> Interval:
        layer, sides = self.layer, self.sweep.wiring.box[slots]
        owner, entry = layer.entries_of(slots)
        outer, unit = sides.outer[owner], Interval(np.eye(2)[..., None], precision=self.precision)
        x = self.inputs[at[owner], layer.columns[entry]]
        terms = through_product(x, Twin(outer, outer), Inward(*unit))
        total = adder(owner * layer.shape[0] + layer.rows[entry], len(at) * layer.shape[0])
        seed = Inward(*(total.apply(part).reshape(2, len(at), -1) for part in terms))
        mean = self.cuts.mean_move(sides)
        slopes = self.narrowing(self.sweep.states(at, {}), self.value, seed, stack([mean * 2] * 2))
        return (slopes[0] + slopes[1]) * mean[:, None]

    def of_own(self, at: np.ndarray, entries: np.ndarray, misses: Misses, refine: bool) -> Interval:
        """Variables that each have one entry. Cells are tried only with `refine`."""
        layer, neurons = self.layer, self.layer.rows[entries]
        x, z = self.inputs[at, layer.columns[entries]], self.sweep.values[self.value][at, neurons]
        move, farthest = self._mean_moves(layer.weights[entries], x, z)
        sites, site = np.unique(at * layer.shape[0] + neurons, return_inverse=True)
        reach = np.array([_greatest(part.hi, site, len(sites)) for part in farthest])
        slopes = self._expansions(sites, None, reach)
        drops = slopes[0][site] * move.rise[:, None] + slopes[1][site] * move.fall[:, None]

        missed, found = np.flatnonzero(misses(drops, at)), []
        for own in (missed[part] for part in batches(len(missed), 16 * _NUMBERS // self.cuts.parts)):
            moves = self._slice_moves(entries[own], x[own], z[own], at[own])
            better = (slopes[:, site[own]] * moves.mean(-1)[..., None]).sum(0) & drops[own]
            left = np.arange(len(own))
            for grid in _GRIDS if refine else ():
                if not len(left := left[misses(better[left], at[own[left]])]):
                    break
                where = site[own[left]]
                cells = self._by_cells(moves[:, left], sites[where], reach[:, where] / grid)
                better = better.replace(left, better[left] & cells)
            found.append(better)
        return drops.replace(missed, concatenate(found)) if found else drops

    def _mean_moves(self, weights: Twin, x: Twin, z: Twin) -> tuple[Inward, Inward]:
        """How far each weight's slices move its neuron's ends inward: on average, and at most."""
        # Each move is a slope times the weight's own, so the mean over the slices passes through it.
        mean, outer, activation = self.cuts.mean_move(weights), weights.outer, self.activation
        summed = through_product(x, Twin(outer, outer), Inward(mean, mean))
        move = through_activation(activation, region(z, summed.doubled()), summed) if activation else summed
        if not isinstance(activation, Hinge) or activation.slopes[0] < 0:
            return move, move.doubled()
        # Where x has one sign, each end of z follows one end of the weight, whose moves are evenly spaced.
        one_sign = (x.lo.lo >= 0) | (x.hi.hi <= 0)
        own = np.flatnonzero(one_sign & (z.lo.lo <= activation.kink) & (z.hi.hi >= activation.kink))
        if not len(own):
            return move, move.doubled()
        bent = mean_through_hinge(activation, z[own], Inward(*(end[own] for end in summed)), self.cuts.parts)
        better = (old.replace(own, old[own] & new) for old, new in zip(move, bent, strict=True))
        return Inward(*better), move.doubled()

    def _slice_moves(self, entries: np.ndarray, x: Twin, z: Twin, at: np.ndarray) -> Interval:
        """How far each slice moves its neuron's ends inward, (2, items, slices)."""
        moves = []
        for own in batches(len(at), _NUMBERS // self.cuts.parts):
            old = self.layer.weights[entries[own]] * x[own]
            new = self.cuts.of_places(self.layer.weights, entries[own]) * x[own]
            moved = new + Twin(z.lo[own] - old.lo, z.hi[own] - old.hi)
            moved = activate(self.activation, moved) if self.activation else moved
            before = self.sweep.values[self.site][at[own], self.layer.rows[entries[own]]]
            moves.append(stack([(moved.lo - before.lo).T, (before.hi - moved.hi).T]).maximum(0.0))
        return concatenate(moves, axis=1)

    def _by_cells(self, moves: Interval, sites: np.ndarray, sides: np.ndarray) -> Interval:
        """The mean drop, from the mean value form about the least corner of each cell.

        Floats sort the slices into cells. A cell's extent comes from the enclosures of its members.
        """
        parts, lo, hi = self.cuts.parts, moves.lo, moves.hi
        with np.errstate(all="ignore"):
            place = np.clip(np.nan_to_num(lo / sides[..., None]), 0, _CELLS - 1).astype(int)
        keys = ((sites[:, None] * _CELLS + place[0]) * _CELLS + place[1]).ravel()
        is_first = (keys != np.roll(keys, 1)) | (np.arange(len(keys)) % parts == 0)
        firsts = np.flatnonzero(is_first)  # of each run of one item's slices in one cell
        cells, cell = np.unique(keys[firsts], return_inverse=True)

        def greatest(ends: np.ndarray) -> np.ndarray:
            by_run = np.maximum.reduceat(ends.reshape(2, -1), firsts, axis=1)
            return np.array([_greatest(each, cell, len(cells)) for each in by_run])

        corner, far = -greatest(-lo), greatest(hi)
        reach = (Interval(corner, far, precision=self.precision) - corner).hi
        *slopes, at_corner = self._expansions(cells // _CELLS**2, corner, reach)
        counts = np.diff(firsts, append=len(keys))
        beyond = adder(np.cumsum(is_first) - 1, len(firsts)).apply(moves.reshape(2, -1))
        beyond = (beyond - Interval(corner[:, cell], precision=self.precision) * counts)[..., None]
        total = at_corner[cell] * counts[:, None] + slopes[0][cell] * beyond[0] + slopes[1][cell] * beyond[1]
        return adder(firsts // parts, len(sites)).apply(total.T).T / parts

    def _expansions(self, sites: np.ndarray, corner: np.ndarray | None, reach: np.ndarray) -> Interval:
        """The slopes in each site's two ends, (2, sites, outputs). From a corner, also the drop there."""
        found, size = [], self.layer.shape[0]
        for part in batches(len(sites), self.rows_at_once):
            at, neurons = np.divmod(sites[part], size)
            mark = np.arange(size) == neurons[:, None]
            seed = Inward(*Interval(np.eye(2)[..., None, None] * mark, precision=self.precision))
            state, drop = self.sweep.states(at, {}), []
            if corner is not None:
                start, shift = state(self.site), np.where(mark, corner[:, part, None], 0.0)
                state = self.sweep.resumed(at, self.site, Twin(start.lo + shift[0], start.hi - shift[1]))
                drop = [self.sweep.width[at] - state(len(self.sweep.wiring.steps)).width]
            amounts = Interval(0, reach[:, part], precision=self.precision)
            found.append(stack([*self.narrowing(state, self.site, seed, amounts, neurons), *drop]))
        return concatenate(found, axis=1)


def _greatest(values: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    result = np.full(count, -np.inf)
    np.maximum.at(result, labels, values)
    return result
