"""How two intervals lie to each other (10.6.4): Allen's thirteen relations, and the empty cases."""

from enum import Enum
from typing import Any

import numpy as np

from intsens.arithmetic.interval import Interval, common
from intsens.arithmetic.standard.lifting import for_nai


class Overlap(Enum):
    """The states of Table 10.7, with the standard's names as values, in the order that they are tried."""

    BOTH_EMPTY = "bothEmpty"
    FIRST_EMPTY = "firstEmpty"
    SECOND_EMPTY = "secondEmpty"
    BEFORE = "before"
    AFTER = "after"
    EQUALS = "equals"
    STARTS = "starts"
    STARTED_BY = "startedBy"
    FINISHES = "finishes"
    FINISHED_BY = "finishedBy"
    MEETS = "meets"
    MET_BY = "metBy"
    CONTAINED_BY = "containedBy"
    CONTAINS = "contains"
    OVERLAPS = "overlaps"
    OVERLAPPED_BY = "overlappedBy"
    UNDEFINED = "undefined"  #: an operand is NaI


_STATES = np.array(list(Overlap), object)


@for_nai(Overlap.UNDEFINED)
def overlap(x: Interval, y: Interval) -> Any:
    """The `Overlap` of x with y, or an array of them."""
    x, y = common(x, y)
    a, b, c, d = map(np.asarray, (x._lo, x._hi, y._lo, y._hi))
    tests = [
        *((a > b) & (c > d), a > b, c > d),
        *(b < c, d < a, (a == c) & (b == d)),
        *((a == c) & (b < d), a == c, (b == d) & (c < a), b == d),
        *(b == c, d == a),
        *((c < a) & (b < d), (a < c) & (d < b), a < c, c < a),
    ]
    return _STATES[np.select(tests, list(range(len(tests))))]
