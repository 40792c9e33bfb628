"""How far can two networks differ over a box?"""

from typing import Any, Unpack

from intsens.analyses.error_bound import checked_limits
from intsens.analyses.questions import checked_box, ends_of, farthest, maximum_fields, proved_range
from intsens.analyses.results import Maximum
from intsens.arithmetic import Box, Interval
from intsens.errors import InputError
from intsens.network import Network
from intsens.propagation import derived
from intsens.search import Magnitude, Problem, Search, SearchOptions


def difference_bound(
    net: Network,
    other: Network,
    box: Box | Interval,
    *,
    limit: Any = None,
    only_limit: bool = False,
    precision: int = 53,
    **options: Unpack[SearchOptions],
) -> Maximum:
    """The maximum of |f(x) − g(x)| over the box, for each output.

    Given a `limit`, the search goes on until the maximum is on one side of it; with `only_limit`, no further.
    """
    box, search = checked_box(net, box), Search.of(**options)
    checked_box(other, box)
    if net.n_outputs != other.n_outputs:
        raise InputError(f"one network has {net.n_outputs} outputs, and the other has {other.n_outputs}")
    goal = Magnitude(None if limit is None else checked_limits(net, limit).lo, only_limit)
    problem = Problem.two_sided(derived.difference(net, other, precision), *ends_of(box, precision))
    outcome = search.maximize(problem, goal, "difference")
    attained = outcome.attained[0, 0::2].maximum(outcome.attained[0, 1::2]).maximum(0.0)
    proved = proved_range(outcome)[0] & problem.program.sweep(box.outer(precision)[None])[-1][0]
    return Maximum(**maximum_fields(search, outcome, proved, attained, farthest(outcome)[0]))
