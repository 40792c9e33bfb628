"""What `compare`, `prune`, `verify`, `indices` and `check` print: the certificate's claims."""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Context
from fractions import Fraction
from textwrap import shorten
from typing import Any

import numpy as np

from intsens.arithmetic import Interval
from intsens.formats.properties.vnnlib import Constraint, Property
from intsens.formats.tables.inputs import InputTable
from intsens.reports.certificates.certificate import Certificate
from intsens.reports.certificates.claims import exact_point
from intsens.reports.certificates.encoding import exact_text
from intsens.reports.certificates.jobs import Comparison, ParameterIndices, Pruning, Verification
from intsens.reports.certificates.sensitivity import Sensitivity
from intsens.reports.display.layout import Section, Table, as_text, down, given, span, up, worded
from intsens.reports.display.sections import MOST_ROWS, inputs_table
from intsens.search import ProofError

_MOST_CASES = 4  # of a property, that `check` prints


def answer_text(certificate: Certificate) -> str:
    names = " and ".join(model.name for model in certificate.models)
    return as_text(f"{names}, in real arithmetic", _sections(certificate))


def _sections(certificate: Certificate) -> Iterator[Section]:
    match question := certificate.question:
        case Pruning():
            yield from (_removed(**certificate.facts), _difference(certificate, question))
        case Comparison():
            yield _difference(certificate, question)
        case Verification():
            yield _verification(certificate)
        case ParameterIndices():
            yield _indices(certificate)


def _point(caption: str, names: Any, point: Sequence[Fraction]) -> Table:
    values = (repr(float(x)) if float(x) == x else exact_text(x) for x in point[:MOST_ROWS])
    rows = [[name, value] for name, value in zip(names, values, strict=False)]
    rest = f"--json gives all {len(point):,} inputs." * (len(point) > MOST_ROWS)
    return Table(["Input", "Value"], rows, caption, rest)


def _difference(certificate: Certificate, question: Comparison) -> Section:
    (lower, upper), verdicts = certificate.claims["difference"], certificate.verdicts
    rows = [[f"y{o}", down(lower[o], 6), up(upper[o], 6)] for o in range(len(lower))]
    for row, verdict, limit in zip(rows, verdicts, question.limits or (), strict=False):
        row += given(limit), verdict
    header = ["Output", "Attained", "Proved at most", "Limit", "Verdict"][: len(rows[0])]
    box, points = question.box, certificate.witnesses["difference"]
    witnesses = [
        _point(f"Witness that y{o} exceeds its limit", box.names, exact_point(points[o], box))
        for o, verdict in enumerate(verdicts)
        if verdict == "refuted"
    ]
    remarks = [f"The search had {worded(certificate.notes['difference'])}."]
    return Section("Greatest difference", "", [Table(header, rows), *witnesses], remarks)


def _removed(removed: list[dict[str, int]], widths: list[int]) -> Section:
    gone = [[str(each["unit"]) for each in removed if each["layer"] == layer] for layer in range(len(widths))]
    rows = [
        [str(layer), str(width), str(width - len(units)), shorten(", ".join(units), 70, placeholder=" …")]
        for layer, (width, units) in enumerate(zip(widths, gone, strict=True))
    ]
    title = f"Removed {len(removed):,} of the {sum(widths):,} units between dense layers"
    return Section(title, "", [Table(["Layer", "Before", "After", "Units removed, counting from 0"], rows)])


def _counterexample(certificate: Certificate) -> list[Fraction]:
    """The exact point of a case's box that lies in the enclosure that was evaluated."""
    assert isinstance(certificate.question, Verification)
    witness, points = certificate.results["witness"], []
    for case in certificate.question.unsafe.cases:
        with suppress(ProofError):
            points.append(exact_point(witness.lo, case.box))
    ends = list(zip(witness.lo.tolist(), witness.hi.tolist(), strict=True))
    return next(p for p in points if all(lo <= x <= hi for x, (lo, hi) in zip(p, ends, strict=True)))


def _verification(certificate: Certificate) -> Section:
    tables = []
    if certificate.status == "refuted":
        point = _counterexample(certificate)
        ends = enumerate(zip(*certificate.claims["witness_outputs"], strict=True))
        outputs = Table(
            ["Output", "Enclosure"], [[f"Y_{o}", span(*pair, digits=7)] for o, pair in ends], "There"
        )
        tables = [_point("Counterexample", (f"X_{i}" for i in range(len(point))), point), outputs]
    return Section(f"{certificate.status.capitalize()}: {worded(certificate.notes['reached'])}", "", tables)


def vnncomp_text(certificate: Certificate) -> str:
    """The result file of VNN-COMP. Inputs have all their digits, so that they are in the box."""
    if certificate.status != "refuted":
        return "unsat" if certificate.status == "proved" else "unknown"
    exact = _counterexample(certificate)
    lines = [f"(X_{i} {Context(prec=800).divide(x.numerator, x.denominator):f})" for i, x in enumerate(exact)]
    lines += [
        f"(Y_{o} {np.format_float_positional(y, trim='0')})"
        for o, y in enumerate(certificate.results["outputs"].mid)
    ]
    return "sat\n(" + "\n ".join(lines) + ")"


def _claimed_indices(certificate: Certificate) -> Any:
    """The analysis's result, with the claims for its values."""
    return replace(certificate.results["indices"], values=Interval(*certificate.claims["indices"]))


def _indices(certificate: Certificate) -> Section:
    title, *lines = repr(_claimed_indices(certificate)).splitlines()
    return Section(title, "", [], [line.removeprefix("  ") for line in lines])


def index_files(certificate: Certificate) -> dict[str, bytes]:
    """All indices as a table, and a plot for the first output: curves over a sweep, or bars at one point."""
    from intsens.reports import plots

    indices, picture = _claimed_indices(certificate), io.BytesIO()
    (plots.curves if len(indices.values) > 1 else plots.bars)(indices).savefig(picture, format="png")
    table = indices.to_csv()
    encoding = "utf-8" if table.isascii() else "utf-8-sig"  # without the mark, Excel misreads UTF-8
    return {"indices.csv": table.encode(encoding), "indices.png": picture.getvalue()}


def checked_text(certificate: Certificate, arb: bool) -> str:
    """What was asked, what was confirmed, and how."""
    rows = [
        [name, f"{lower.size:,}", span(lower.min(), upper.max())]
        for name, (lower, upper) in certificate.claims.items()
    ]
    remarks = [f"Verdict: {certificate.status}."] * bool(certificate.verdicts)
    remarks += [f"{model.name} has the SHA-256 {model.sha256[0]}" for model in certificate.models]
    remarks += [f"The certificate has the SHA-256 {certificate.sha256}"]
    claims = Section(
        f"Claims of {certificate.question.job}", "", [Table(["Claim", "Values", "All within"], rows)], remarks
    )
    title = f"Valid: every claim was proved again {'on Arb alone' if arb else 'in float64 intervals'}."
    return as_text(title, [_asked(certificate), claims])


def _asked(certificate: Certificate) -> Section:
    """The question as the file has it. A verdict means nothing without it."""
    question, remarks = certificate.question, []
    if isinstance(question, Verification):
        return _unsafe_set(question.unsafe)
    if isinstance(question, ParameterIndices):
        return _asked_indices(question)
    if isinstance(question, Sensitivity):
        table = question.table
        remarks += [f"With the rounding of {question.runtime}."] * bool(question.runtime)
    else:
        assert isinstance(question, Comparison)
        table = InputTable(question.box, None, None, ())
    limits = zip(question.limits or (), certificate.verdicts, strict=True)
    rows = [[str(o), given(limit), verdict] for o, (limit, verdict) in enumerate(limits)]
    tables = [inputs_table(table), *[Table(["Output", "Limit", "Verdict"], rows)] * bool(rows)]
    return Section("Question", "", tables, remarks)


def _unsafe_set(unsafe: Property) -> Section:
    tables = []
    for number, case in enumerate(unsafe.cases[:_MOST_CASES], start=1):
        rows = [[" and ".join(map(_inequality, clause)) or "always"] for clause in case.clauses[:MOST_ROWS]]
        rest = f"--json gives all {len(case.clauses):,}." * (len(case.clauses) > MOST_ROWS)
        box = inputs_table(InputTable(case.box, None, None, ()))
        tables += [
            replace(box, caption=f"Box {number} of {len(unsafe.cases):,}"),
            Table(["Unsafe there if any line holds"], rows, note=rest),
        ]
    remarks = ["--json gives the other boxes."] * (len(unsafe.cases) > _MOST_CASES)
    return Section("Question", "", tables, remarks if tables else ["The unsafe set is empty as written."])


def _inequality(c: Constraint) -> str:
    sides = ("X", c.inputs), ("Y", c.outputs)
    terms = [f"{given(value)} {name}_{k}" for name, side in sides for k, value in side.items()]
    return f"{' + '.join(terms).replace('+ -', '- ') or 0} {'>' if c.strict else '>='} {given(-c.constant)}"


def _asked_indices(question: ParameterIndices) -> Section:
    points = question.points.rows
    rows = [
        [str(number), ", ".join(map(given, point[:MOST_ROWS])) + ", …" * (len(point) > MOST_ROWS)]
        for number, point in enumerate(points[:MOST_ROWS])
    ]
    table = Table(
        ["Point", "Inputs"], rows, note=f"--json gives all {len(points):,}." * (len(points) > MOST_ROWS)
    )
    remark = (
        f"Each parameter moves by up to {given(question.radius)} + {given(100 * question.relative)}% of its "
        f"size, in {question.parts:,} slices, under the {question.extension} extension."
    )
    return Section("Question", "", [table], [remark])
