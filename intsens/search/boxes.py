"""How boxes are trimmed and halved. Only IEEE basic operations occur, so all machines get the same boxes."""

import numpy as np

GRID = 255  # a trim takes a whole number of these parts off a side, so that it is stored in a byte
LEAF, AGAIN = (
    -2,
    -1,
)  # in place of an input to halve: the box has no children, or one that is its trimmed self
_FAR = 2.0**60  # an unbounded side is halved until its finite end is this large


def trimmed(lo: np.ndarray, hi: np.ndarray, trims: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Boxes less their trims, which are (boxes, 2, inputs): from below and from above."""
    low = _grid_point(lo, hi, trims[:, 0])
    return low, np.maximum(low, -_grid_point(-hi, -lo, trims[:, 1]))


def trims_to(lo: np.ndarray, hi: np.ndarray, keep_lo: np.ndarray, keep_hi: np.ndarray) -> np.ndarray:
    """The largest trims that leave [keep_lo, keep_hi] in each box."""
    trims = []
    for start, end, keep in ((lo, hi, keep_lo), (-hi, -lo, -keep_hi)):
        with np.errstate(all="ignore"):
            parts = np.nan_to_num(np.floor((keep - start) / (end - start) * GRID)).astype(np.uint8)
        trims.append(np.where(_grid_point(start, end, parts) <= keep, parts, 0))
    return np.stack(trims, axis=1)


def _grid_point(start: np.ndarray, end: np.ndarray, parts: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        width = end - start
        inside = np.where(parts == GRID, end, np.minimum(start + width * (parts / GRID), end))
    return np.where((parts > 0) & (width < np.inf), inside, start)


def middle(lo: np.ndarray, hi: np.ndarray) -> np.ndarray:
    """Where a side is halved. An unbounded one is cut at 0, and then ever further out."""
    with np.errstate(all="ignore"):
        outward = np.where(lo >= 0, 4 * lo + 1, np.where(hi <= 0, 4 * hi - 1, 0.0))
        point = np.where(np.isfinite(lo) & np.isfinite(hi), 0.5 * lo + 0.5 * hi, np.nan_to_num(outward))
    return np.clip(point, lo, hi)


def can_halve(lo: np.ndarray, hi: np.ndarray) -> np.ndarray:
    point = middle(lo, hi)
    return (lo < point) & (point < hi) & ((np.isfinite(lo) & np.isfinite(hi)) | (np.abs(point) < _FAR))


def child_counts(splits: np.ndarray) -> np.ndarray:
    return np.where(splits >= 0, 2, splits == AGAIN)


def children(lo: np.ndarray, hi: np.ndarray, splits: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The children of each box in turn, which cover it, and for each child its parent."""
    counts = child_counts(splits)
    parent = np.repeat(np.arange(len(lo)), counts)
    halved = np.flatnonzero(splits >= 0)
    first, side = (np.cumsum(counts) - counts)[halved], splits[halved]
    child_lo, child_hi = lo[parent], hi[parent]
    child_hi[first, side] = child_lo[first + 1, side] = middle(lo[halved, side], hi[halved, side])
    return child_lo, child_hi, parent
