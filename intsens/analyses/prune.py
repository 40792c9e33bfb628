"""Which units can go, if the outputs may move by so much anywhere in the box?"""

import time
from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple, Unpack

import numpy as np

from intsens.analyses.difference_bound import difference_bound
from intsens.analyses.error_bound import checked_limits
from intsens.analyses.prune_candidates import Plan, Samples, unchanged
from intsens.analyses.questions import checked_box, ends_of
from intsens.analyses.results import Maximum, table
from intsens.arithmetic import Box, Interval
from intsens.errors import UnsupportedError
from intsens.network import Network
from intsens.network.threads import single_blas_thread
from intsens.network.units import HiddenLayer, hidden_layers
from intsens.propagation import derived
from intsens.search import Problem, ProofError, Search, SearchOptions
from intsens.search.loop import default_budget
from intsens.search.witness import finite_part

# From a free refit of the remaining weights to none. A stiffer one removes less, and is easier to prove.
_RIDGES = 1e-9, 1e-5, 1e-2, np.inf
_MOST_TRIALS = 16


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
    plan = whole.unpacked(search.choose(lambda: _Trials(net, layers, box, limits.lo, search).best().packed()))
    smaller = plan.network(net, layers)
    # If the budget ends before the tight bound is within the limit, prove only that. An interrupt may cut
    # that short too, and then nothing is removed.
    for candidate, only_limit in ((smaller, False), (smaller, True), (net, False)):
        error = difference_bound(
            net, candidate, box, limit=limits, only_limit=only_limit, precision=precision, search=search
        )
        if search.choose(lambda error=error: error.value.hi <= limits.lo).all():  # type: ignore[misc]
            break
    if not np.all(error.value.hi <= limits.lo):  # only a record can stop the loop too soon
        raise ProofError("the pruned network's error isn't proved to be within the limit")
    kept = whole.kept if candidate is net else plan.kept
    removed = tuple(Unit(n, int(unit)) for n, mask in enumerate(kept) for unit in np.flatnonzero(~mask))
    return Pruned(candidate, removed, error, tuple(map(len, kept)))


class _Trials:
    """Try to prove ever better plans, off the record. A refutation's witness joins the samples."""

    def __init__(
        self, net: Network, layers: list[HiddenLayer], box: Box, limits: np.ndarray, search: Search
    ) -> None:
        self.net, self.layers, self.box, self.limits = net, layers, box, limits
        problem = Problem.two_sided(derived.outputs(net, 53), *ends_of(box, 53))
        now = time.monotonic()
        self.search = search.but(
            record=[],
            max_boxes=search.max_boxes or max(1, default_budget(problem) // 12),
            deadline=now + (search.deadline - now) * 0.6,
        )
        low, high = finite_part(box.outer().lo, box.outer().hi)
        shares = np.random.default_rng(0).random((int(np.clip(2**22 // sum(net.sizes), 64, 4096)), len(box)))
        shares[::2] = np.clip(3 * shares[::2] - 1, 0.0, 1.0)  # the largest errors tend to lie on faces
        self.x = low + shares * (high - low)

    def best(self) -> Plan:
        best, proved = unchanged(self.net, self.layers), 0
        ceilings = dict.fromkeys(_RIDGES, sum(map(len, best.kept)))  # counts that each ridge must stay below
        for _ in range(_MOST_TRIALS):
            if self.search.interrupt.is_set() or time.monotonic() >= self.search.deadline:
                break
            with np.errstate(all="ignore"), single_blas_thread():
                offer = self._offer(proved, ceilings)
            if offer is None:
                break
            count, ridge, plan = offer
            other = plan.network(self.net, self.layers)
            error = difference_bound(
                self.net, other, self.box, limit=self.limits, only_limit=True, search=self.search
            )
            if np.all(error.value.hi <= self.limits):
                best, proved = plan, count
            elif np.any(error.value.lo > self.limits):
                self.x = np.r_[Interval(error.witness).mid, self.x]
            else:
                ceilings = {r: min(c, count) if r <= ridge else c for r, c in ceilings.items()}
        return best

    def _offer(self, proved: int, ceilings: dict[float, int]) -> tuple[int, float, Plan] | None:
        """The most units that the samples allow, up to halfway to an undecided count. Stiffer wins a tie."""
        samples, offer, floor = Samples(self.net, self.layers, self.x, self.limits), None, proved
        for ridge in reversed(_RIDGES):
            ranking = samples.ranking(ridge)
            count = most = len(ranking) if ceilings[ridge] > len(ranking) else (proved + ceilings[ridge]) // 2
            while floor < most:  # a bisection that tries the top first
                plan, errors = samples.without(ranking[:count], ridge)
                if np.all(errors <= self.limits):
                    offer, floor = (count, ridge, plan), count
                else:
                    most = count - 1
                count = (floor + most + 1) // 2
        return offer
