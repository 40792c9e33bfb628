"""The questions behind `compare`, `prune`, `verify` and `indices`, each with the code that answers it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar, Self

import numpy as np

from intsens.analyses.difference_bound import difference_bound
from intsens.analyses.indices import Indices, parameter_indices
from intsens.analyses.indices.result import Extension
from intsens.analyses.verify import verify
from intsens.arithmetic import Box, Interval
from intsens.arithmetic.text import exact_text
from intsens.errors import InputError
from intsens.formats.properties.formulas import Constraint
from intsens.formats.properties.vnnlib import Case, Property
from intsens.formats.tables.points import Points
from intsens.formats.text import finite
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
from intsens.search import ProofError


@dataclass(frozen=True)
class Comparison:
    """How far can two networks differ over a box, and is that within a limit for each output?"""

    job: ClassVar[str] = "compare"
    n_models: ClassVar[int] = 2
    box: Box
    limits: tuple[Fraction, ...] | None = None

    def prove(self, found: Findings, nets: Sequence[Network]) -> None:
        net, other = nets
        check_count(self.limits, net.n_outputs, "limits")
        options: Any = {"limit": self.limits, "precision": found.precision, "search": found.search}
        bound = difference_bound(net, other, self.box, **options)
        proved, worst, most = bound.value, bound.witness, ceilings(self.limits)
        if found.decision(lambda: np.any(proved.hi > most) and np.all(proved.lo <= most)):
            # The budget went on a tight bound. Spend another on the verdict alone.
            again = difference_bound(net, other, self.box, only_limit=True, **options)
            proved, worst = proved & again.value, better_witness(bound, again)
        points = [exact_point(x, self.box) for x in found.witness("difference", worst)]
        values: Any = np.stack([each(Interval(points, precision=found.precision)) for each in nets])
        noise, own = noise_of(values), np.arange(net.n_outputs)
        pairs = values[:, own, own].T
        value = Interval(abs(pairs[:, 0] - pairs[:, 1]), proved)
        found.claim("difference", value, noise, 0.0, most)
        found.claim("witness_outputs", pairs, noise[:, None])
        found.notes["difference"] = bound.advice

    def verdicts(self, claims: Claims) -> list[str]:
        return against(claims["difference"], self.limits)

    def to_json(self) -> dict[str, Any]:
        return {"box": box_json(self.box), "limits": texts(self.limits)}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        return cls(box_from_json(data["box"]), fractions(data["limits"]))


class Pruning(Comparison):
    """The same, for a network and its pruned copy as it was saved."""

    job = "prune"


@dataclass(frozen=True)
class Verification:
    """Can the network reach an unsafe set? The claim `reached` encloses 1 for yes and 0 for no."""

    job: ClassVar[str] = "verify"
    n_models: ClassVar[int] = 1
    unsafe: Property

    def prove(self, found: Findings, nets: Sequence[Network]) -> None:
        verdict = verify(nets[0], self.unsafe, precision=found.precision, search=found.search)
        ends = int(verdict.status == "refuted"), int(verdict.status != "proved")
        found.claim("reached", Interval(*ends, precision=found.precision), 0.0, *ends)
        found.notes["reached"] = verdict.message
        if verdict.outputs is not None:
            found.results["witness"] = witness = Interval(verdict.witness, precision=found.precision)
            point = witness.lo
            if not np.array_equal(found.witness("counterexample", point), point):
                raise ProofError("the counterexample isn't the point that was checked")
            found.results["outputs"] = verdict.outputs
            found.claim("witness_outputs", verdict.outputs, noise_of(verdict.outputs))

    def verdicts(self, claims: Claims) -> list[str]:
        lower, upper = claims["reached"]
        return ["proved" if upper < 1 else "refuted" if lower > 0 else "undecided"]

    def to_json(self) -> dict[str, Any]:
        def terms(coefficients: Mapping[int, Fraction]) -> list[list[Any]]:
            return [[index, exact_text(value)] for index, value in coefficients.items()]

        def constraint(c: Constraint) -> dict[str, Any]:
            return {
                "x": terms(c.inputs),
                "y": terms(c.outputs),
                "c": exact_text(c.constant),
                "strict": c.strict,
            }

        cases = [
            {"box": box_json(case.box), "clauses": [list(map(constraint, clause)) for clause in case.clauses]}
            for case in self.unsafe.cases
        ]
        return {"n_inputs": self.unsafe.n_inputs, "n_outputs": self.unsafe.n_outputs, "cases": cases}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        def terms(pairs: list[list[Any]], count: int) -> dict[int, Fraction]:
            coefficients = {int(index): finite(value, "a coefficient") for index, value in pairs}
            if len(coefficients) < len(pairs) or max(coefficients, default=0) >= count:
                raise InputError("a constraint repeats a variable, or names one that doesn't exist")
            return coefficients

        def constraint(c: Mapping[str, Any]) -> Constraint:
            return Constraint(
                terms(c["x"], n_inputs), terms(c["y"], n_outputs), finite(c["c"], "a constant"), c["strict"]
            )

        n_inputs, n_outputs = int(data["n_inputs"]), int(data["n_outputs"])
        cases = tuple(
            Case(box_from_json(case["box"]), tuple(tuple(map(constraint, each)) for each in case["clauses"]))
            for case in data["cases"]
        )
        for case in cases:
            check_count(case.box.names, n_inputs, "sides of a box")
        return cls(Property(n_inputs, n_outputs, cases))


@dataclass(frozen=True)
class ParameterIndices:
    """The second paper's index of every weight and bias, at each point."""

    job: ClassVar[str] = "indices"
    n_models: ClassVar[int] = 1
    points: Points
    radius: Fraction
    relative: Fraction = Fraction(0)
    parts: int = 30
    extension: Extension = "exact"

    def prove(self, found: Findings, nets: Sequence[Network]) -> None:
        x = self.points.enclose(found.precision)
        found.results["indices"] = indices = parameter_indices(
            nets[0],
            x,
            radius=self.radius,
            relative=self.relative,
            parts=self.parts,
            extension=self.extension,
            precision=found.precision,
            search=found.search,
        )
        claim_indices(found, "indices", indices, noise_of(nets[0](x)))

    def verdicts(self, claims: Claims) -> list[str]:
        return []

    def to_json(self) -> dict[str, Any]:
        return {
            "points": [texts(row) for row in self.points.rows],
            "radius": exact_text(self.radius),
            "relative": exact_text(self.relative),
            "parts": self.parts,
            "extension": self.extension,
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        points = Points(tuple(fractions(row) or () for row in data["points"]))
        radius, relative = (finite(data[key], key) for key in ("radius", "relative"))
        return cls(points, radius, relative, int(data["parts"]), data["extension"])


def claim_indices(found: Findings, name: str, indices: Indices, noise: np.ndarray) -> None:
    """An index is a ratio of widths, so the outputs' rounding counts beside their whole width."""
    with np.errstate(all="ignore"):
        blur = 2.0**-40 + noise / np.maximum(indices.width.lo, 0.0)
    found.claim(name, indices.values, blur[..., None], 0.0, 1.0)
    found.notes[name] = indices.advice
