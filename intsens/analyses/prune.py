"""Which units can go, if the outputs may move by so much anywhere in the box?"""

import time
from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Unpack

import numpy as np

from intsens.analyses.difference_bound import difference_bound
from intsens.analyses.error_bound import checked_limits
from intsens.analyses.prune_candidates import Plan, Samples, probes, proved_widths, unchanged
from intsens.analyses.questions import checked_box, ends_of
from intsens.analyses.results import Maximum, table
from intsens.arithmetic import Box, Interval
from intsens.arithmetic.threads import on_threads
from intsens.errors import UnsupportedError
from intsens.network import Network
from intsens.network.units import HiddenLayer, hidden_layers
from intsens.propagation import derived
from intsens.search import Problem, ProofError, Search, SearchOptions
from intsens.search.loop import default_budget

# From a free refit of the remaining weights to none. A stiffer one removes less, and is easier to prove.
_RIDGES = 1e-9, 1e-5, 1e-2, np.inf
_MOST_TRIALS = 16
_TRIALS_PER_BUDGET = 12  # by default, this many proofs share the boxes of one search
_LEAST_NOTICED = 0.5


class Unit(NamedTuple):
    """A unit of the original network. Both count from 0, and `layer` counts the layers that can be pruned."""

    layer: int
    unit: int


@dataclass(frozen=True, eq=False, repr=False)
class Pruned:
    """A smaller `network`, without the `removed` units. `error` is how far it is from the original."""

    network: Network
    removed: tuple[Unit, ...]
    error: Maximum
    widths: tuple[int, ...]  # of the original's layers that can be pruned

    def __repr__(self) -> str:
        gone = Counter(unit.layer for unit in self.removed)
        rows = ((str(n), str(width), str(width - gone[n])) for n, width in enumerate(self.widths))
        title = f"Removed {len(self.removed):,} of the {sum(self.widths):,} units between dense layers"
        return f"{table(title, ('layer', 'before', 'after'), rows, len(self.widths))}\n{self.error!r}"


def prune(
    net: Network,
    box: Box | Interval,
    max_error: Any,
    *,
    precision: int = 53,
    **options: Unpack[SearchOptions],
) -> Pruned:
    """Remove units between dense layers, while no output is moved by more than `max_error` over the box.

    What a unit gave goes into the next bias and the other units' outgoing weights. The error is proved for
    the weights as `save` stores them. `max_error` is one number, or one for each output.
    """
    box, search, limits = checked_box(net, box), Search.of(**options), checked_limits(net, max_error)
    if net.is_uncertain:
        raise UnsupportedError("a network whose weights are intervals can't be pruned")
    layers = hidden_layers(net)
    whole = unchanged(net, layers)
    usual = default_budget(Problem.two_sided(derived.outputs(net, 53), *ends_of(box, 53)))
    trials = search.but(max_boxes=search.max_boxes or usual // _TRIALS_PER_BUDGET + 1)
    search = search.but(max_boxes=search.max_boxes or usual // _TRIALS_PER_BUDGET * 2 + 1)
    plan = whole.unpacked(search.choose(lambda: _best_plan(net, layers, box, limits.lo, trials).packed()))
    smaller = plan.network(net, layers)
    # If the budget ends before the tight bound is within the limit, prove only that. An interrupt may cut
    # that short too, and then nothing is removed.
    stops = []
    for candidate, only_limit in ((smaller, False), (smaller, True), (net, False)):
        error = difference_bound(
            net, candidate, box, limit=limits, only_limit=only_limit, precision=precision, search=search
        )
        stops.append(error.stopped)
        error = replace(error, stopped=stops[0]) if only_limit else error  # why it is no tighter
        if search.choose(lambda error=error: error.value.hi <= limits.lo).all():  # type: ignore[misc]
            break
    if not np.all(error.value.hi <= limits.lo):  # only a record can stop the loop too soon
        raise ProofError("the pruned network's error isn't proved to be within the limit")
    kept = whole.kept if candidate is net else plan.kept
    removed = tuple(Unit(n, int(unit)) for n, mask in enumerate(kept) for unit in np.flatnonzero(~mask))
    return Pruned(candidate, removed, error, tuple(map(len, kept)))


def _best_plan(net: Network, layers: list[HiddenLayer], box: Box, limits: np.ndarray, search: Search) -> Plan:
    """Try to prove ever better plans, off the record and in part of the time."""
    now = time.monotonic()
    search = search.but(record=[], deadline=now + (search.deadline - now) * 0.6)
    best, proved = unchanged(net, layers), 0
    ceilings = dict.fromkeys(_RIDGES, sum(map(len, best.kept)))  # counts that each ridge must stay below
    x, widths, allowed, samples = probes(net, layers, box), proved_widths(net, layers, box), limits, None
    for _ in range(_MOST_TRIALS):
        if search.interrupt.is_set() or time.monotonic() >= search.deadline:
            break
        samples = samples or Samples(net, layers, x, limits, widths)
        counts = on_threads(partial(_most_allowed, samples, allowed, proved, ceilings), _RIDGES)
        count, ridge = max(zip(counts, _RIDGES, strict=True))  # the stiffer wins a tie
        if count <= proved + proved // 32:  # too little more to be worth a proof
            break
        plan, seen = samples.without(count, ridge)
        error = difference_bound(
            net, plan.network(net, layers), box, limit=limits, only_limit=True, search=search
        )
        if np.all(error.value.hi <= limits):
            best, proved = plan, count
        elif (refuted := error.value.lo > limits).any():
            # Allow the samples only the share of the error that they notice, unless they missed its cause.
            noticed = np.divide(seen, error.value.lo, out=np.ones_like(seen), where=refuted)
            allowed = np.minimum(allowed, limits * np.fmax(noticed, _LEAST_NOTICED))
            if not noticed.min() >= _LEAST_NOTICED:
                x, samples = np.r_[Interval(error.witness).mid, x], None
        else:
            ceilings = {r: min(c, count) if r <= ridge else c for r, c in ceilings.items()}
    return best


def _most_allowed(
    samples: Samples, allowed: np.ndarray, proved: int, ceilings: dict[float, int], ridge: float
) -> int:
    """The most units that the samples let go, up to halfway from the proved count to an undecided one."""
    top = samples.removable if ceilings[ridge] > samples.removable else (proved + ceilings[ridge]) // 2

    def fails(count: int) -> bool:
        return count > top or (count > proved and not np.all(samples.without(count, ridge)[1] <= allowed))

    # The whole range is bisected each time, so that the samples are asked what they have answered before.
    try:
        return bisect_left(range(samples.removable + 1), True, key=fails) - 1 if fails(top) else top
    except np.linalg.LinAlgError:  # the samples overflow or underflow in a refit, so this ridge has no plan
        return proved
