"""How far can measurement errors move the outputs, anywhere in the operating box?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Unpack

import numpy as np

from intsens.analyses.questions import checked_box, ends_of, farthest, joined, maximum_fields, proved_range
from intsens.analyses.results import Maximum
from intsens.arithmetic import Box, Interval
from intsens.errors import InputError
from intsens.formats.tables.tolerance import Tolerance, tolerances, widened
from intsens.network import Network
from intsens.propagation import derived
from intsens.propagation.arrays import where
from intsens.propagation.relaxation import MAX_VARIABLES
from intsens.search import Magnitude, Outcome, Problem, Search, SearchOptions
from intsens.search.loop import default_budget


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ErrorBound(Maximum):
    """The worst |f(x + e) − f(x)|. `witness[o]` is a pair: the true value x and the reading x + e.

    `shares.value[o, i]` is the worst error with only sensor i wrong. Shares need not add up.
    """

    shares: Maximum | None


def error_bound(
    net: Network,
    box: Box | Interval,
    tolerance: Any,
    *,
    limit: Any = None,
    shares: bool = True,
    precision: int = 53,
    **options: Unpack[SearchOptions],
) -> ErrorBound:
    """The maximum of |f(x + e) − f(x)| for x in the box and e within the tolerance, for each output.

    A tolerance is a number, a `Tolerance` or datasheet text such as "2% + 0.05": one, or one for each input.
    Given a `limit` (one, or one for each output), the search goes on until the maximum is on one side of it.
    """
    box, search = checked_box(net, box), Search.of(**options)
    allowed = tolerances(tolerance, box)
    limits = None if limit is None else checked_limits(net, limit).lo
    first = mean_value_bounds(net, box, allowed, Magnitude(), precision, search, terms=shares)
    outcome = search_errors(net, box, allowed, first, Magnitude(limits), search)
    proved, pairs = proved_range(outcome)[0], witness_pairs(box, allowed, outcome)[0]
    by_sensor = _shares(net, box, allowed, first, proved, pairs, search) if shares else None
    return ErrorBound(
        **maximum_fields(search, outcome, proved, change_at(net, pairs), pairs), shares=by_sensor
    )


def checked_limits(net: Network, limit: Any) -> Interval:
    """An enclosure of one limit for each output."""
    limits = Interval(limit)
    if limits.shape not in ((), (net.n_outputs,)) or np.any((limits.lo < 0) | limits.is_empty):
        raise InputError(
            f"give one limit that isn't negative, or one for each of the {net.n_outputs} outputs"
        )
    return np.broadcast_to(limits, (net.n_outputs,))  # type: ignore[return-value]


def mean_value_bounds(
    net: Network,
    box: Box,
    allowed: Sequence[Tolerance],
    goal: Magnitude,
    precision: int,
    search: Search,
    *,
    terms: bool,
) -> Outcome:
    """For each output, bound the error (and each sensor's term) by the derivatives over all readings.

    This search has half the variables of the exact one, and is tight where tolerances are small.
    """
    lower, upper = (joined(end, np.eye(net.n_outputs)) for end in ends_of(widened(box, allowed), precision))
    problem = Problem.two_sided(derived.mean_value_error(net, allowed, precision, terms=terms), lower, upper)
    budget = max(1, (search.max_boxes or default_budget(problem)) * 2 // 3)
    return search.but(max_boxes=budget, rtol=search.rtol / 2).maximize(problem, goal, "mean-value bound")


def search_errors(
    net: Network,
    box: Box,
    allowed: Sequence[Tolerance],
    first: Outcome,
    goal: Magnitude,
    search: Search,
    *,
    alone: bool = False,
) -> Outcome:
    """Search over (x, t), starting from the bounds and the witnesses of `mean_value_bounds`.

    There is one root, in which all sensors may err, or one for each sensor `alone`.
    """
    n, precision = len(box), first.attained.precision
    wrong, terms = (np.eye(n), slice(3, None, 2)) if alone else (np.ones((1, n)), slice(1, 2))
    reach = wrong * [bool(each.absolute or each.relative) for each in allowed]
    lower, upper = ends_of(box, precision)
    known, places = (part[:, terms].T.repeat(2, axis=1) for part in (first.upper, first.witness))
    steepest = first.points.mid[places, :n]
    program = derived.measurement_error(net, allowed, precision)
    problem = Problem.two_sided(program, joined(lower, -reach), joined(upper, reach), known)
    problem = replace(problem, hints=np.concatenate([steepest, np.zeros_like(steepest)], axis=2))
    search = search.but(max_boxes=search.max_boxes or default_budget(problem) // 5 + 1)
    return search.maximize(problem, goal, "sensors' shares" if alone else "worst error")


def witness_pairs(box: Box, allowed: Sequence[Tolerance], outcome: Outcome) -> Interval:
    """True values and readings, (roots, outputs, 2, inputs), that meet the box and the tolerances exactly."""
    found, n, precision = farthest(outcome).mid, len(box), outcome.attained.precision
    # Where a side holds no double, `snap` stands for its lower end, or else for the finite one.
    stand_ins = [high if low == -np.inf else low for low, high in zip(box.lower, box.upper, strict=True)]
    pairs = []
    for point in found.reshape(-1, 2 * n):
        x = box.snap(point[:n], precision)
        exact = [
            Fraction(low) if low == high else end
            for low, high, end in zip(x.lo, x.hi, stand_ins, strict=True)
        ]
        errors = [each.errors(value) for each, value in zip(allowed, exact, strict=True)]
        readings = Box(*(np.array(exact) + np.array(errors).T))
        ends, t = readings.outer(), point[n:]
        with np.errstate(all="ignore"):
            aim = np.where(
                np.abs(t) < 1, x.lo + np.abs(t) * (np.where(t > 0, ends.hi, ends.lo) - x.lo), t * np.inf
            )
        pairs.append(np.stack([x, np.where(t == 0, x, readings.snap(aim, precision))]))
    return np.stack(pairs).reshape(*found.shape[:2], 2, n)  # type: ignore[return-value]


def change_at(net: Network, pairs: Interval) -> Interval:
    """f(reading) − f(true value) in output o, for pairs of shape (outputs, ..., 2, inputs)."""
    outputs = np.arange(net.n_outputs)
    values = net(pairs)[outputs, ..., outputs]
    return values[..., 1] - values[..., 0]


def _shares(
    net: Network,
    box: Box,
    allowed: Sequence[Tolerance],
    outcome: Outcome,
    total: Interval,
    pairs: Interval,
    search: Search,
) -> Maximum:
    """From the outcome of `mean_value_bounds`, and the range and the worst pairs with all sensors wrong."""
    n = len(box)
    if 2 * n <= MAX_VARIABLES:
        outcome = search_errors(net, box, allowed, outcome, Magnitude(), search, alone=True)
        proved, pairs = proved_range(outcome).T, witness_pairs(box, allowed, outcome).swapaxes(0, 1)
    else:  # too many sensors for a search each; a witness is the worst case with one sensor left wrong
        alone = np.stack([np.zeros((n, n), dtype=bool), np.eye(n, dtype=bool)], axis=1)
        proved, pairs = proved_range(outcome)[:, 1:], where(alone, pairs[:, None, 1:], pairs[:, None, :1])
    proved = abs(proved).upper.minimum(abs(total).upper[:, None])
    return Maximum(**maximum_fields(search, outcome, proved, change_at(net, pairs), pairs))
