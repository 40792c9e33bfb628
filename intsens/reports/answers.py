"""What `compare`, `prune`, `verify`, `indices` and `check` print: the certificate's claims."""

import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from decimal import Context
from textwrap import shorten
from typing import Any

import numpy as np

from intsens.arithmetic import Interval
from intsens.formats.tables import InputTable
from intsens.reports.certificate import Certificate
from intsens.reports.claims import exact_point
from intsens.reports.jobs import Comparison, ParameterIndices, Pruning, Verification
from intsens.reports.layout import Section, Table, as_text, down, given, span, up, worded
from intsens.reports.sections import MOST_ROWS, inputs_table
from intsens.reports.sensitivity import Sensitivity
from intsens.search import ProofError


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


def _point(caption: str, names: Any, point: np.ndarray) -> Table:
    rows = [[name, repr(value)] for name, value in zip(names, point[:MOST_ROWS].tolist(), strict=False)]
    rest = f"--json gives all {len(point):,} inputs." * (len(point) > MOST_ROWS)
    return Table(["Input", "Value"], rows, caption, rest)


def _difference(certificate: Certificate, question: Comparison) -> Section:
    (lower, upper), verdicts = certificate.claims["difference"], certificate.verdicts
    rows = [[f"y{o}", down(lower[o], 6), up(upper[o], 6)] for o in range(len(lower))]
    for row, verdict, limit in zip(rows, verdicts, question.limits or (), strict=False):
        row += given(limit), verdict
    header = ["Output", "Attained", "Proved at most", "Limit", "Verdict"][: len(rows[0])]
    witnesses = [
        _point(
            f"Witness that y{o} exceeds its limit", question.box.names, certificate.witnesses["difference"][o]
        )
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


def _verification(certificate: Certificate) -> Section:
    tables = []
    if (point := certificate.witnesses.get("counterexample")) is not None:
        ends = enumerate(zip(*certificate.claims["witness_outputs"], strict=True))
        outputs = Table(
            ["Output", "Enclosure"], [[f"Y_{o}", span(*pair, digits=7)] for o, pair in ends], "There"
        )
        tables = [_point("Counterexample", (f"X_{i}" for i in range(len(point))), point), outputs]
    return Section(f"{certificate.status.capitalize()}: {worded(certificate.notes['reached'])}", "", tables)


def vnncomp_text(certificate: Certificate) -> str:
    """The result file of VNN-COMP. Inputs have all their digits, so that they are in the box."""
    assert isinstance(certificate.question, Verification)
    if certificate.status != "refuted":
        return "unsat" if certificate.status == "proved" else "unknown"
    point = certificate.witnesses["counterexample"]
    for case in certificate.question.unsafe.cases:
        with suppress(ProofError):
            exact = exact_point(point, case.box)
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
    return as_text(title, [*_asked(certificate), claims])


def _asked(certificate: Certificate) -> Iterator[Section]:
    question = certificate.question
    if isinstance(question, Sensitivity):
        table, remarks = (
            question.table,
            [f"With the rounding of {question.runtime}."] * bool(question.runtime),
        )
    elif isinstance(question, Comparison):
        table, remarks = InputTable(question.box, None, None, ()), []
    else:
        return
    limits = zip(question.limits or (), certificate.verdicts, strict=True)
    rows = [[str(o), given(limit), verdict] for o, (limit, verdict) in enumerate(limits)]
    tables = [inputs_table(table), *[Table(["Output", "Limit", "Verdict"], rows)] * bool(rows)]
    yield Section("Question", "", tables, remarks)
