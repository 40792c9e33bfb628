"""The inverse question: how much larger may the tolerances be before the error passes a limit?"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from typing import Any, Unpack

import numpy as np

from intsens.analyses.error_bound import (
    change_at,
    checked_limits,
    mean_value_bounds,
    search_errors,
    witness_pairs,
)
from intsens.analyses.questions import checked_box, proved_range
from intsens.arithmetic import Box, Interval
from intsens.formats.tables.tolerance import Tolerance, tolerances
from intsens.network import Network
from intsens.search import Magnitude, Search, SearchOptions

_MOST_TRIALS = 24
_LARGEST_FACTOR = Fraction(2**30)


def tolerance_margin(
    net: Network,
    box: Box | Interval,
    tolerance: Any,
    limit: Any,
    *,
    precision: int = 53,
    **options: Unpack[SearchOptions],
) -> Interval:
    """Encloses the largest multiple of the tolerances at which every output's worst error meets its limit.

    The lower end is proved to meet the limit. At the upper end a witness passes it, or else that end is ∞.
    """
    box, search = checked_box(net, box), Search.of(**options)
    allowed, limits = tolerances(tolerance, box), checked_limits(net, limit)
    share = max(each.relative for each in allowed)
    most = float(min(_LARGEST_FACTOR, (1 - Fraction(1, 2**20)) / share) if share else _LARGEST_FACTOR)
    safe, unsafe, factor = 0.0, math.inf, min(1.0, most)
    unclear: list[float] = []  # factors at which the search could say neither
    for _ in range(_MOST_TRIALS):
        met, passed, ratios = _trial(net, box, allowed, factor, limits, precision, search)
        safe, unsafe = max(safe, factor) if met else safe, min(unsafe, factor) if passed else unsafe
        unclear = [
            other for other in [*unclear, *[factor] * (not met and not passed)] if safe < other < unsafe
        ]
        upward = met or (not passed and unsafe == math.inf)
        low, high = (max([safe, *unclear]), unsafe) if upward else (safe, min([unsafe, *unclear]))
        # The error is about proportional to the factor. Aim just past the limit or just short of it, by
        # the attained error, unless it is the proved one that has to come down.
        ratio = ratios[0] if upward or passed else ratios[1]
        with np.errstate(all="ignore"):
            guess = factor / ratio * (1 + (search.rtol if upward else -search.rtol) / 4)
        guess = min(most, guess if low < guess < high else (low + high) / 2 if high < math.inf else 16 * low)
        done = search.meets(unsafe - safe, safe) or len(unclear) > 2 or not safe < guess < unsafe
        # Whether a witness passes depends on rounding, so stopping is a choice too. It is recorded as 0.
        chosen = search.choose(partial(np.array, 0.0 if done else guess))
        if not (chosen.shape == () and 0 < (factor := float(chosen)) <= most):
            break
    return Interval(safe, unsafe)


def _trial(
    net: Network,
    box: Box,
    allowed: Sequence[Tolerance],
    factor: float,
    limits: Interval,
    precision: int,
    search: Search,
) -> tuple[bool, bool, np.ndarray]:
    """Whether the limits are proved, whether one is refuted, and the attained and proved errors ÷ limit."""
    scaled = [each.scaled(factor) for each in allowed]
    first = mean_value_bounds(
        net, box, scaled, Magnitude(limits.lo[:, None], True), precision, search, terms=False
    )
    outcome = search_errors(net, box, scaled, first, Magnitude(limits.lo, only_limit=True), search)
    proved, attained = (
        abs(proved_range(outcome)[0]),
        abs(change_at(net, witness_pairs(box, scaled, outcome)[0])),
    )
    with np.errstate(all="ignore"):
        ratios = np.array([np.max(attained.lo / limits.lo), np.max(proved.hi / limits.lo)])
    return bool(proved.precedes(limits).all()), bool(limits.strictly_precedes(attained).any()), ratios
