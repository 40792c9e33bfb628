"""What `compare`, `prune`, `verify` and `indices` print: the certificate's claims."""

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
from intsens.arithmetic.text import exact_text
from intsens.formats.files import Content
from intsens.reports.certificates.certificate import Certificate
from intsens.reports.certificates.claims import exact_point
from intsens.reports.certificates.jobs import Comparison, ParameterIndices, Pruning, Verification
from intsens.reports.display.layout import Section, Table, as_text, down, given, span, up, worded
from intsens.reports.display.sections import MOST_ROWS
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
        rows = [[f"Y_{o}", span(*pair, digits=7)] for o, pair in ends]
        outputs = Table(["Output", "Enclosure"], rows, "Outputs there")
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


def index_files(certificate: Certificate) -> dict[str, Content]:
    """All indices as a table, and a plot for the first output: curves over a sweep, or bars at one point."""
    from intsens.reports import plots

    indices, picture = _claimed_indices(certificate), io.BytesIO()
    (plots.curves if len(indices.values) > 1 else plots.bars)(indices).savefig(picture, format="png")
    return {"indices.csv": indices.csv_pieces(), "indices.png": picture.getvalue()}
