"""What the report says. Every proved number here is read from the certificate's claims."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from intsens.formats.tables.inputs import InputTable
from intsens.reports.certificates.certificate import Certificate
from intsens.reports.certificates.claims import ceilings
from intsens.reports.certificates.sensitivity import PARTS, Sensitivity
from intsens.reports.display.layout import (
    Section,
    Table,
    about,
    bars,
    bars_from_zero,
    down,
    given,
    span,
    tolerance_text,
    up,
    worded,
)
from intsens.reports.float_check import Check

MOST_ROWS = 16  # with more inputs than this, a table has only the leading ones
_LEADING_ROWS = 6
_MOST_OUTPUTS = 16  # that get tables of their own
_MOST_WITNESSES = 3  # whose inputs are listed
_PROFILE_BARS = 800
_ABOUT = {
    "verdict": "The worst error is the greatest gap between {}, for any true value in the box and any "
    "reading within the tolerances. It lies between the attained value, which a witness reaches, and the "
    "proved bound.",
    "budget": "A sensor's share is the worst error with only that sensor wrong. Shares need not add up. "
    "Formula (7) is linearised at the centre of the box: it is an estimate, not a bound.",
    "range": "Over the box of true values, each output stays in the proved range and takes every attained "
    "value.",
    "derivatives": "Each derivative over all readings: the box widened by the tolerances. Formula (13) "
    "bounds its size for any input at all. At a kink the proved range holds both slopes.",
    "variance": "With independent Gaussian errors, the enclosures hold at every true value in the box. "
    "Formula (8) is linearised at the centre: it is an estimate of the mean square error, not a bound.",
    "indices": "An index is the part of an output's range that goes, on average, when one input is held to "
    f"one of {PARTS} slices of its own range. It is a share, not a size. Natural indices use plain interval "
    "evaluation, and on a deep network they mostly describe that arithmetic.",
    "floats": "The network was also run in ordinary floats, at seeded points and corners of the box. A float "
    "may miss a bound by its own rounding; one that missed by more would have stopped the run. This check "
    "looks for faults in intsens. The proof doesn't rest on it.",
}


def sections(certificate: Certificate, checks: Sequence[Check]) -> list[Section]:
    report, claims = _Sections(certificate), certificate.claims
    found = [report.verdict(), report.budget()] if "error" in claims else []
    found += [report.ranges(), report.derivatives()]
    found += [report.variance()] if "variance" in claims else []
    return [*found, report.indices(), _float_check(checks)]


def inputs_table(table: InputTable) -> Table:
    """The question, for up to a few pages of inputs."""
    box = table.box
    columns: dict[str, Callable[[int], str]] = {
        "Input": lambda i: box.names[i],
        "Lower": lambda i: given(box.lower[i]),
        "Upper": lambda i: given(box.upper[i]),
    }
    if allowed := table.tolerances:
        columns["Tolerance"] = lambda i: tolerance_text(allowed[i])
    if sigmas := table.sigmas:
        columns["Sigma"] = lambda i: given(sigmas[i])
    if any(table.units):
        columns["Unit"] = lambda i: table.units[i]
    count = len(box) if len(box) <= 4 * MOST_ROWS else MOST_ROWS
    rows = [[cell(i) for cell in columns.values()] for i in range(count)]
    rest = f"The certificate lists the other {len(box) - count:,} inputs." * (count < len(box))
    return Table(list(columns), rows, note=rest)


def _float_check(checks: Sequence[Check]) -> Section:
    header = ["Float results", "Held against", "Values", "Out by rounding", "Result"]
    rows = [
        [floats, claim, f"{values:,}", f"{rounded:,}", "passed" if values else "not run"]
        for floats, claim, values, rounded in checks
    ]
    return Section("Check against float results", _ABOUT["floats"], [Table(header, rows)])


class _Sections:
    def __init__(self, certificate: Certificate) -> None:
        assert isinstance(certificate.question, Sensitivity)
        self.certificate, self.question, self.claims = certificate, certificate.question, certificate.claims
        table = self.question.table
        self.outputs, self.names = self.question.outputs, table.box.names
        self.labels = [
            f"{name} ({unit})" if unit else name for name, unit in zip(self.names, table.units, strict=True)
        ]

    def _searched(self, name: str, what: str) -> list[str]:
        advice = worded(self.certificate.notes[name])
        return [] if advice.startswith("converged") else [f"The search for {what} had {advice}."]

    def _ends(self, claim: str, o: int) -> list[Any]:
        """The lower and the upper end of a claim, for one output."""
        return [end[o] for end in self.claims[claim]]

    def _each_output(self) -> Iterator[tuple[int, str]]:
        return enumerate(self.outputs[:_MOST_OUTPUTS])

    def _other_outputs(self) -> list[str]:
        more = len(self.outputs) - _MOST_OUTPUTS
        return [f"The certificate has the other {more:,} outputs."] * (more > 0)

    def _by_input(
        self,
        caption: str,
        header: Sequence[str],
        size: np.ndarray,
        row: Callable[[int], Sequence[str]],
        bar: Callable[[np.ndarray], Any],
        note: str = "",
        ranked: bool = True,
    ) -> Table:
        """A row for each input, or for the few with the greatest `size` and a profile of all."""
        order, profile = np.argsort(-size, kind="stable"), []
        if len(size) > MOST_ROWS:
            rest = f"None of the other {len(size) - _LEADING_ROWS:,} inputs is above "
            rest += f"{up(size[order[_LEADING_ROWS]])}."
            order, note = order[:_LEADING_ROWS], f"{note} {rest}".strip()
            heights = np.nan_to_num(size, posinf=0.0)
            heights = np.maximum.reduceat(heights, np.arange(0, len(size), -(-len(size) // _PROFILE_BARS)))
            profile = (heights / (heights.max() or 1.0)).tolist()
        elif not ranked:
            order = np.arange(len(size))
        rows = [[self.labels[i], *row(i)] for i in order]
        return Table(["Input", *header], rows, caption, note, bar(order), profile)

    def verdict(self) -> Section:
        question, claims, verdicts = self.question, self.claims, self.certificate.verdicts
        lower, upper = claims["total_error" if question.runtime else "error"]
        header = ["Output", "Proved at most", "At least" if question.runtime else "Attained"]
        rows = [[name, up(upper[o], 6), down(lower[o], 6)] for o, name in enumerate(self.outputs)]
        marks: Any = ceilings(question.limits).tolist() if question.limits else [None] * len(rows)
        if question.limits:
            header = ["Output", "Verdict", "Limit", *header[1:]]
            for row, verdict, limit in zip(rows, verdicts, question.limits, strict=True):
                row[1:1] = verdict, given(limit)
        drawn = [bars_from_zero([lower[o]], [upper[o]], marks[o])[0] for o in range(len(rows))]
        gap = "the output at the reading and the output at the true value"
        if question.runtime:
            gap = f"a {question.runtime} run at the reading and the exact output at the true value"
        return Section(
            "Verdict" if question.limits else "Worst error",
            _ABOUT["verdict"].format(gap),
            [Table(header, rows, bars=drawn), *self._witnesses()],
            [*self._undecided(), *self._margin()],
        )

    def _witnesses(self) -> Iterator[Table]:
        refuted = [o for o, verdict in enumerate(self.certificate.verdicts) if verdict == "refuted"]
        listed = refuted[:_MOST_WITNESSES] if len(self.names) <= MOST_ROWS else []

        def outputs(o: int) -> list[str]:
            ends = zip(*self._ends("witness_outputs", o), strict=True)
            return [span(*pair, digits=7) for pair in ends]

        for o in listed:
            inputs = zip(self.labels, *self.certificate.witnesses["error"][o], strict=True)
            rows = [[label, f"≈ {true:.9g}", f"≈ {reading:.9g}"] for label, true, reading in inputs]
            rows.append([f"{self.outputs[o]}, the output", *outputs(o)])
            yield Table(
                ["Input", "True value", "Reading"], rows, f"Witness that {self.outputs[o]} exceeds its limit"
            )
        if rest := refuted[len(listed) :]:
            yield Table(
                ["Output", "At the true value", "At the reading"],
                [[self.outputs[o], *outputs(o)] for o in rest],
                "Witnesses that exceed a limit",
                "The certificate has the inputs of each witness.",
            )

    def _undecided(self) -> Iterator[str]:
        runtime, reasons = self.question.runtime, defaultdict(list)
        advice = self.certificate.notes.get("verdict", "they differ only by rounding")
        for o, verdict in enumerate(self.certificate.verdicts):
            if verdict == "undecided":
                rounding = self.claims["rounding"].upper[o] if runtime else 0.0
                if rounding == np.inf:
                    reason = f"a {runtime} run may overflow"
                elif runtime and self.claims["error"].lower[o] + rounding > ceilings(self.question.limits)[o]:
                    reason = "rounding may decide it. Raise the limit, or run in a wider type"
                else:
                    reason = f"the limit lies between the two sides; {worded(advice)}"
                reasons[reason].append(self.outputs[o])
        return (f"Undecided for {', '.join(names)}: {reason}." for reason, names in reasons.items())

    def _margin(self) -> Iterator[str]:
        if "tolerance_margin" in self.claims:
            safe, unsafe = self.claims["tolerance_margin"]
            real = " in real arithmetic" if self.question.runtime else ""
            parts = [f"every limit is met{real} at {down(safe, 3)} times the tolerances"] * bool(safe > 0)
            parts += [f"a limit is exceeded at {up(unsafe, 3)} times the tolerances"] * bool(unsafe < np.inf)
            yield from [f"Margin: {', and '.join(parts)}."] if parts else []

    def budget(self) -> Section:
        claims, runtime = self.claims, self.question.runtime
        header = ["Output", "Estimate (7)", "Attained", "Proved at most", "Bound from (13)"]
        rows = [
            [
                name,
                about(*self._ends("linear_error", o)),
                down(claims["error"].lower[o]),
                up(claims["error"].upper[o]),
                up(claims["error_formula"].upper[o]),
                *([up(claims["rounding"].upper[o])] if runtime else []),
            ]
            for o, name in enumerate(self.outputs)
        ]
        total = Table(header + [f"Rounding in {runtime}"] * bool(runtime), rows, "All sensors wrong at once")
        return Section(
            "Error budget by sensor",
            _ABOUT["budget"],
            [total, *(self._shares(o, name) for o, name in self._each_output())],
            self._other_outputs()
            + self._searched("error", "the worst error")
            + self._searched("error_shares", "the shares"),
        )

    def _shares(self, o: int, name: str) -> Table:
        lower, upper = self._ends("error_shares", o)
        allowed, first = self.question.table.tolerances or (), int(np.argmax(lower))
        rivals = [self.names[i] for i in np.argsort(-upper) if i != first and upper[i] >= lower[first]]
        reason = "its share is proved to be the largest"
        if rivals:
            others = ", ".join(rivals) if len(rivals) <= 3 else f"{len(rivals):,} others"
            reason = f"it attains the most, though {others} may reach more"
        advice = f"Improve {self.names[first]} first: {reason}."
        return self._by_input(
            f"Shares of the error in {name}",
            ["Tolerance", "Attained", "Proved at most"],
            upper,
            lambda i: [tolerance_text(allowed[i]), down(lower[i]), up(upper[i])],
            lambda rows: bars_from_zero(lower[rows], upper[rows]),
            advice if lower[first] > 0 and len(lower) > 1 else "",
        )

    def ranges(self) -> Section:
        (low, least), (greatest, high) = self.claims["output_min"], self.claims["output_max"]
        rows = [
            [name, span(least[o], greatest[o], inward=True), span(low[o], high[o])]
            for o, name in enumerate(self.outputs)
        ]
        drawn = [bars([(low[o], high[o])], [(least[o], greatest[o])])[0] for o in range(len(rows))]
        return Section(
            "Output range",
            _ABOUT["range"],
            [Table(["Output", "Attained", "Proved"], rows, bars=drawn)],
            self._searched("output", "the range")
            + ["No tolerances were given, so no error is bounded."] * ("error" not in self.claims),
        )

    def derivatives(self) -> Section:
        return Section(
            "Derivative bounds",
            _ABOUT["derivatives"],
            [self._derivatives(o, name) for o, name in self._each_output()],
            self._other_outputs() + self._searched("derivative", "the derivatives"),
        )

    def _derivatives(self, o: int, name: str) -> Table:
        low, least = self._ends("derivative_min", o)
        greatest, high = self._ends("derivative_max", o)
        _, formula = self._ends("derivative_formula", o)
        return self._by_input(
            f"Derivatives of {name}",
            ["Formula (13)", "Attained", "Proved"],
            np.maximum(-low, high),
            lambda i: [f"±{up(formula[i])}", span(least[i], greatest[i], inward=True), span(low[i], high[i])],
            lambda rows: bars(np.c_[low, high][rows], np.c_[least, greatest][rows], mark=0.0),
            ranked=False,
        )

    def variance(self) -> Section:
        rows = [
            [
                name,
                about(*self._ends("linear_variance", o)),
                *(span(*self._ends(key, o), digits=4) for key in ("mean_square", "variance", "bias")),
            ]
            for o, name in enumerate(self.outputs)
        ]
        assumed = "The table gives no sigma, so each is taken as a third of its tolerance at the centre."
        return Section(
            "Variance under Gaussian noise",
            _ABOUT["variance"],
            [Table(["Output", "Estimate (8)", "Mean square error", "Variance", "Bias"], rows)],
            [assumed] * (self.question.table.sigmas is None),
        )

    def indices(self) -> Section:
        many = ["With this many inputs, only natural indices are computed."] * ("indices" not in self.claims)
        return Section(
            "Sensitivity indices",
            _ABOUT["indices"],
            [self._indices(o, name) for o, name in self._each_output()],
            self._other_outputs() + many,
        )

    def _indices(self, o: int, name: str) -> Table:
        keys = {"indices": "From true ranges", "natural_indices": "Natural"}
        columns = {title: self._ends(key, o) for key, title in keys.items() if key in self.claims}
        lower, upper = next(iter(columns.values()))
        reach = 1.0 if len(upper) <= MOST_ROWS else None  # among many inputs, every index is small
        note = f"Some stay wide: {name} may not vary, or the search needs more --max-boxes."
        return self._by_input(
            f"Indices for {name}",
            list(columns),
            upper,
            lambda i: [span(ends[0][i], ends[1][i], digits=4) for ends in columns.values()],
            lambda rows: bars_from_zero(lower[rows], upper[rows], reach=reach),
            note if (upper - lower).max() > 0.1 else "",
        )
