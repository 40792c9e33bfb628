"""What every method yields, how narrow it should be, and how it becomes a result."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from intsens.analyses.indices.cuts import Cuts
from intsens.analyses.indices.result import Extension, Indices
from intsens.arithmetic import Interval
from intsens.arithmetic.fusion.formula import fused
from intsens.errors import InputError
from intsens.propagation.arrays import where
from intsens.search import Search, SearchOptions

EXACT_FACTOR = 10  # an exact index may be this many times `rtol` wide, since it rests on four searched ends


def is_positive(width: Interval) -> np.ndarray:
    return np.asarray(~Interval(0, precision=width.precision).contains(width.lower) & (width.lo >= 0))


def share(part: Interval, whole: Interval) -> Interval:
    """part / whole, which is known to lie in [0, 1]. That is all there is to say where `whole` may be 0."""
    known = is_positive(whole)
    return _share(part, where(known, 1 / where(known, whole, 1.0), Interval.entire()), known * 1.0)


@fused
def _share(part: Any, inverse: Any, known: Any) -> Any:
    ratio = np.minimum(np.maximum(part * inverse, 0.0), 1.0)
    return np.where(known > 0, ratio, ratio | 0.0 | 1.0)


class Estimate(NamedTuple):
    values: Interval  # (points, outputs, cuts)
    width: Interval  # (points, outputs)
    pinching: Interval | None = None  # (points, outputs, cuts, slices)

    @classmethod
    def of_slices(cls, widths: Interval, width: Interval, keep: bool) -> Self:
        """Formula (1), from the width over each slice and the whole width."""
        return cls(1 - share(widths.mean(-1), width[..., None]), width, widths if keep else None)

    def narrowed(self, points: np.ndarray, chosen: np.ndarray, other: Estimate) -> Estimate:
        """Intersected with another estimate of the chosen cuts at some of the points."""
        place = np.ix_(points, np.arange(self.width.shape[1]), chosen)
        places = place, points, place
        fields: Any = zip(self, other, places, strict=True)
        return Estimate(*(own if new is None else own.replace(at, own[at] & new) for own, new, at in fields))


@dataclass(frozen=True, eq=False)
class Question:
    """What is asked, apart from the function that it is asked of."""

    cuts: Cuts
    extension: Extension
    pinching: bool
    search: Search

    @classmethod
    def of(cls, cuts: Cuts, extension: Extension, pinching: bool, options: SearchOptions) -> Self:
        if extension not in ("exact", "natural"):
            raise InputError(f'extension must be "exact" or "natural", not {extension!r}')
        defaults: SearchOptions = {} if "search" in options else {"atol": 1e-9}
        return cls(cuts, extension, pinching, Search.of(**(defaults | options)))

    def wide(self, estimate: Estimate, *, relative: bool = False) -> np.ndarray:
        """Where an enclosure misses the tolerance.

        An exact index is judged beside 1 or, if `relative`, beside itself and the output's largest index.
        """
        size = estimate.values.lo
        if self.extension == "exact":
            size = EXACT_FACTOR * size + size.max(axis=-1, keepdims=True) if relative else EXACT_FACTOR
        allowed = self.search.atol + self.search.rtol * size
        return (estimate.values.width > allowed) & is_positive(estimate.width)[..., None]

    def result(
        self, estimate: Estimate, natural: Interval, wide: np.ndarray, shape: tuple[int, ...], **fields: Any
    ) -> Indices:
        """The result, with its points arranged in `shape`."""

        def arranged(x: Any) -> Any:
            return None if x is None else x.reshape(*shape, *x.shape[1:])

        defined = is_positive(estimate.width)
        ratio = where(defined, natural / where(defined, estimate.width, 1.0), Interval(1, np.inf))
        return Indices(
            values=arranged(where(defined[..., None], estimate.values, Interval(0, 1))),
            names=self.cuts.names,
            defined=arranged(defined),
            wide=arranged(wide),
            extension=self.extension,
            parts=self.cuts.parts,
            width=arranged(estimate.width),
            overestimate=arranged(np.maximum(ratio, 1.0)) if self.extension == "exact" else None,
            pinching=arranged(estimate.pinching),
            **fields,
        )
