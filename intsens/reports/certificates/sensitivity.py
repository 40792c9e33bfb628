"""The question behind the report, and the analyses that answer it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from intsens.analyses.derivative_bound import derivative_bound
from intsens.analyses.error_bound import error_bound
from intsens.analyses.float_enclosure import rounding_error
from intsens.analyses.indices import input_indices
from intsens.analyses.jacobian_range import jacobian_range
from intsens.analyses.linearised import linear_error, linear_variance
from intsens.analyses.output_range import output_range
from intsens.analyses.results import Range, advice_for
from intsens.analyses.tolerance_margin import tolerance_margin
from intsens.analyses.variance_bound import variance_bound
from intsens.arithmetic import Box, Interval
from intsens.errors import InputError
from intsens.formats.tables.inputs import InputTable
from intsens.formats.tables.tolerance import Tolerance, widened
from intsens.formats.text import finite, quoted
from intsens.network import Network
from intsens.reports.certificates.claims import (
    Claims,
    Findings,
    against,
    better_witness,
    ceilings,
    check_count,
    exact_point,
    noise_of,
)
from intsens.reports.certificates.encoding import box_from_json, box_json, fractions, texts
from intsens.reports.certificates.jobs import claim_indices
from intsens.search import Search

PARTS = 30
_FEW_INPUTS = 16  # with more, the margin and exact-range indices would cost more than all the rest
_WORK = 2 * 10**7  # boxes for one quantity, times the size of the network
_MOST_BOXES = 4000
_LARGEST = 10**100
_LOOSE_SLACK = 2.0**-12  # for a bound from a relaxation whose float choices aren't recorded
_SUM_NOISE = 2.0**-34  # of the largest derivative, for one in which terms cancel
_AIM = 1 - 2.0**-20  # of a limit, so that the slack has room below it


@dataclass(frozen=True)
class Sensitivity:
    """How do the outputs respond to the inputs and their errors, and is the error within a limit?"""

    job: ClassVar[str] = "report"
    n_models: ClassVar[int] = 1
    table: InputTable
    outputs: tuple[str, ...]
    limits: tuple[Fraction, ...] | None = None
    runtime: str | None = None

    def __post_init__(self) -> None:
        table, box = self.table, self.table.box
        for what in ("tolerances", "sigmas", "units"):
            check_count(getattr(table, what), len(box), what)
        for i, name in enumerate(box.names):
            sizes = -self.readings.lower[i], self.readings.upper[i], table.sigmas[i] if table.sigmas else 0
            if max(sizes) > _LARGEST:
                raise InputError(
                    f"a report needs a finite range, tolerance and sigma, within ±1e100; see {quoted(name)}"
                )
            for end in box.lower[i], box.upper[i]:  # the checker would refuse one that is too long
                finite(end, f"input {quoted(name)}")
        check_count(self.limits, len(self.outputs), "limits")
        if table.tolerances is None and (self.limits or self.runtime):
            what = "a limit on the error" if self.limits else "adding a runtime's rounding to the error"
            raise InputError(f"{what} needs tolerances; add that column, or give --tolerance")

    @cached_property
    def readings(self) -> Box:
        """All that the network may see."""
        return widened(self.table.box, self.table.tolerances) if self.table.tolerances else self.table.box

    @cached_property
    def centre(self) -> list[Any]:
        box = self.table.box
        return [(lower + upper) / 2 for lower, upper in zip(box.lower, box.upper, strict=True)]

    @cached_property
    def sigmas(self) -> Sequence[Fraction] | None:
        """The table's, or else a third of the largest error that each tolerance allows at the centre."""
        if self.table.sigmas or not self.table.tolerances:
            return self.table.sigmas
        return [_largest(each, x) / 3 for each, x in zip(self.table.tolerances, self.centre, strict=True)]

    def prove(self, found: Findings, nets: Sequence[Network]) -> None:
        [net], box, precision = nets, self.table.box, found.precision
        check_count(box.names, net.n_inputs, "inputs")
        check_count(self.outputs, net.n_outputs, "output names")
        size = net.n_parameters + 40 * sum(net.sizes) + 20 * net.n_inputs**2  # a derivative per input
        boxes = found.search.max_boxes or min(_MOST_BOXES, 1 + _WORK // size)
        search = found.search.but(max_boxes=boxes)
        options: Any = {"precision": precision, "search": search}
        corners = [self.readings.lower, self.centre, self.readings.upper]
        noise = noise_of(net(Interval(corners, precision=precision)))

        # The verdict comes first, so that a time limit or an interrupt cuts the rest short instead.
        formula = derivative_bound(net, precision=precision)
        rounding = self._rounding(found, net)
        if self.table.tolerances:
            self._errors(found, net, search, formula, rounding, noise)
        _claim_range(found, "output", output_range(net, box, **options), noise)
        slopes = jacobian_range(net, self.readings, **options)
        slope_noise = _SUM_NOISE * _attained_size(slopes)
        _claim_range(found, "derivative", slopes, slope_noise)
        found.claim("derivative_formula", formula, least=0.0)
        self._estimates(found, net, slope_noise)
        if self.sigmas:
            moments = variance_bound(net, box, self.sigmas, **options)
            for name in ("variance", "bias", "mean_square"):
                value = getattr(moments, name)
                found.claim(name, value, _LOOSE_SLACK * value.mag, -np.inf if name == "bias" else 0.0)
        # Each slice is a box to start from, and an index isn't in the outputs' units.
        options |= {"parts": PARTS, "max_boxes": boxes + PARTS * len(box), "atol": max(search.atol, 1e-9)}
        natural = input_indices(net, box, extension="natural", **options)
        claim_indices(found, "natural_indices", natural, noise)
        if len(box) <= _FEW_INPUTS:
            claim_indices(found, "indices", input_indices(net, box, extension="exact", **options), noise)

    def _rounding(self, found: Findings, net: Network) -> Interval | None:
        """A bound on how far a float run may be from the real function, at any reading."""
        if self.runtime is None:
            return None
        rounding = rounding_error(
            net, self.readings, self.runtime, precision=found.precision, search=found.search
        )
        found.claim("rounding", rounding, _LOOSE_SLACK * rounding.mag, 0.0)
        return rounding

    def _errors(
        self,
        found: Findings,
        net: Network,
        search: Search,
        formula: Interval,
        rounding: Interval | None,
        noise: np.ndarray,
    ) -> None:
        box, allowed, precision = self.table.box, self.table.tolerances or (), found.precision
        spare = 0.0 if rounding is None else found.stated["rounding"].upper
        aim = None if self.limits is None else np.fmax(ceilings(self.limits) * _AIM - spare - 2 * noise, 0.0)
        bound = error_bound(net, box, allowed, limit=aim, precision=precision, search=search)
        assert bound.shares is not None
        shares, proved, worst = bound.shares, bound.value, bound.witness
        found.notes |= {"error": bound.advice, "error_shares": shares.advice}
        if aim is not None and found.decision(lambda: np.any((proved.lo <= aim) & (aim < proved.hi))):
            # Only a verdict is worth a full budget, and this search asks for nothing more.
            full = found.search.but(atol=1e300)
            again = error_bound(net, box, allowed, limit=aim, shares=False, precision=precision, search=full)
            proved, worst = proved & again.value, better_witness(bound, again)
            found.notes["verdict"] = advice_for(again.stopped)

        points = [self._pair(*pair) for pair in found.witness("error", worst)]
        values = net(Interval(points, precision=precision))
        own = np.arange(net.n_outputs)
        pairs, noise = values[own, :, own], np.maximum(noise, noise_of(values))
        error = Interval(abs(pairs[:, 1] - pairs[:, 0]), proved)
        found.claim("error", error, noise, 0.0, ceilings(self.limits))
        found.claim("witness_outputs", pairs, noise[:, None])
        found.claim("error_shares", shares.value & (error | 0.0)[:, None], noise[:, None], 0.0)
        if rounding is not None:
            total = abs(error + (rounding | -rounding))
            found.claim("total_error", total, noise + _LOOSE_SLACK * rounding.mag, 0.0)
        sizes = [
            max(_largest(each, lower), _largest(each, upper))
            for each, lower, upper in zip(allowed, box.lower, box.upper, strict=True)
        ]
        found.claim("error_formula", (formula * Interval(sizes, precision=precision)).sum(axis=1), least=0.0)
        if self.limits is not None and len(box) <= _FEW_INPUTS:
            quick = search.but(rtol=max(search.rtol, 0.02), max_boxes=(search.max_boxes or 1) // 4 + 1)
            margin = tolerance_margin(net, box, allowed, self.limits, precision=precision, search=quick)
            found.claim("tolerance_margin", margin, 0.0, margin.lo, margin.hi)  # both ends are recorded

    def _pair(self, true: np.ndarray, reading: np.ndarray) -> list[list[Any]]:
        """A witness as exact numbers, which are confirmed to meet the box and the tolerances."""
        x = exact_point(true, self.table.box)
        return [x, exact_point(reading, widened(Box(x, x), self.table.tolerances or ()))]

    def _estimates(self, found: Findings, net: Network, slope_noise: np.ndarray) -> None:
        """Formulas (7) and (8) at the centre of the box."""
        if allowed := self.table.tolerances:
            value = linear_error(net, self.centre, allowed, precision=found.precision)
            found.claim("linear_error", value, _SUM_NOISE * found.stated["error"].lower, 0.0)
        if self.sigmas:
            value = linear_variance(net, self.centre, self.sigmas, precision=found.precision)
            with np.errstate(over="ignore"):
                noise = (slope_noise[:, 0] * float(max(self.sigmas))) ** 2
            found.claim("linear_variance", value, noise, 0.0)

    def verdicts(self, claims: Claims) -> list[str]:
        return against(claims["total_error" if self.runtime else "error"], self.limits) if self.limits else []

    def to_json(self) -> dict[str, Any]:
        allowed = self.table.tolerances
        return {
            "box": box_json(self.table.box),
            "units": list(self.table.units),
            "tolerances": allowed and [texts([each.absolute, each.relative]) for each in allowed],
            "sigmas": texts(self.table.sigmas),
            "outputs": list(self.outputs),
            "limits": texts(self.limits),
            "runtime": self.runtime,
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        allowed = data["tolerances"] and tuple(Tolerance(*pair) for pair in data["tolerances"])
        box = box_from_json(data["box"])
        table = InputTable(box, allowed, fractions(data["sigmas"]), tuple(data["units"]))
        return cls(table, tuple(data["outputs"]), fractions(data["limits"]), data["runtime"])


def _largest(tolerance: Tolerance, x: Any) -> Fraction:
    return max(map(abs, tolerance.errors(x)))


def _attained_size(result: Range) -> np.ndarray:
    """The greatest magnitude attained along the last axis."""
    sizes = np.maximum(result.inner.least.mig, result.inner.greatest.mig)
    return np.nan_to_num(sizes).max(axis=-1, keepdims=True)


def _claim_range(found: Findings, name: str, result: Range, noise: np.ndarray) -> None:
    """The least and the greatest value, each between a proved end and an attained one."""
    outer, least, greatest = result.outer, result.inner.least, result.inner.greatest
    # A witness's enclosure is as wide as its rounding, which another machine may move by as much.
    # A kink widens it too, and the cap keeps that out.
    blur = np.fmin(2 * np.fmax(least.width, greatest.width), _LOOSE_SLACK * _attained_size(result))
    found.claim(f"{name}_min", outer & Interval(outer, least), (noise, noise + blur))
    found.claim(f"{name}_max", outer & Interval(greatest, outer), (noise + blur, noise))
    found.notes[name] = result.advice
