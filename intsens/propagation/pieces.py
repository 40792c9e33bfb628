"""Cut a box into a grid, for bounds that are taken piece by piece with no search."""

from typing import Any

import numpy as np

from intsens.arithmetic import Box, Interval

MAX_PIECES = 2**16


def pieces(box: Box, wanted: Any, precision: int) -> Interval:
    """Boxes, (pieces, inputs), that cover the box. Its bounded sides are halved in turn.

    There are at most `wanted` of them. That may be any array, as a recorded choice is.
    """
    ends, most = box.outer(), int(np.clip(np.nan_to_num(np.resize(wanted, 1)[0]), 1, MAX_PIECES))
    sides = np.flatnonzero(ends.is_bounded & (np.array(box.lower) != box.upper))
    lo, hi = np.array([ends.lo]), np.array([ends.hi])
    for side in np.resize(sides, most.bit_length() - 1 if len(sides) else 0):
        # Both halves share the cut, so any float between the ends will do.
        cuts = np.clip(0.5 * lo[:, side] + 0.5 * hi[:, side], lo[:, side], hi[:, side])
        lo, hi = lo.repeat(2, axis=0), hi.repeat(2, axis=0)
        hi[0::2, side] = lo[1::2, side] = cuts
    return Interval(lo, hi, precision=precision)
