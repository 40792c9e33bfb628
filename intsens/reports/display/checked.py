"""What `check` prints: the question as the certificate has it, and the claims that were confirmed."""

from dataclasses import replace

from intsens.formats.properties.formulas import Constraint
from intsens.formats.properties.vnnlib import Property
from intsens.formats.tables.inputs import InputTable
from intsens.reports.certificates.certificate import Certificate
from intsens.reports.certificates.jobs import Comparison, ParameterIndices, Verification
from intsens.reports.certificates.sensitivity import Sensitivity
from intsens.reports.display.layout import Section, Table, as_text, given, span
from intsens.reports.display.sections import MOST_ROWS, inputs_table

_MOST_CASES = 4  # of a property, that are printed


def checked_text(certificate: Certificate, arb: bool) -> str:
    """What was asked, what was confirmed, and how."""
    rows = [
        [name, f"{lower.size:,}", span(lower.min(), upper.max())]
        for name, (lower, upper) in certificate.claims.items()
    ]
    remarks = [f"Verdict: {certificate.status}."] * bool(certificate.verdicts)
    remarks += [f"{model.name} has the SHA-256 {model.sha256[0]}" for model in certificate.models]
    remarks += [f"The certificate has the SHA-256 {certificate.sha256}"]
    table = Table(["Claim", "Values", "All within"], rows)
    claims = Section(f"Claims of {certificate.question.job}", "", [table], remarks)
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
        table, outputs = question.table, question.outputs
        remarks += [f"With the rounding of {question.runtime}."] * bool(question.runtime)
    else:
        assert isinstance(question, Comparison)
        table = InputTable.of(question.box)
        outputs = tuple(f"y{o}" for o in range(len(certificate.verdicts)))
    limits = zip(question.limits or (), certificate.verdicts, strict=True)
    rows = [[outputs[o], given(limit), verdict] for o, (limit, verdict) in enumerate(limits)]
    tables = [inputs_table(table), *[Table(["Output", "Limit", "Verdict"], rows)] * bool(rows)]
    return Section("Question", "", tables, remarks)


def _unsafe_set(unsafe: Property) -> Section:
    tables = []
    for number, case in enumerate(unsafe.cases[:_MOST_CASES], start=1):
        rows = [[" and ".join(map(_inequality, clause)) or "always"] for clause in case.clauses[:MOST_ROWS]]
        rest = f"--json gives all {len(case.clauses):,}." * (len(case.clauses) > MOST_ROWS)
        box = inputs_table(InputTable.of(case.box))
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
    rest = f"--json gives all {len(points):,}." * (len(points) > MOST_ROWS)
    remark = (
        f"Each parameter moves by up to {given(question.radius)} + {given(100 * question.relative)}% of its "
        f"size, in {question.parts:,} slices, under the {question.extension} extension."
    )
    return Section("Question", "", [Table(["Point", "Inputs"], rows, note=rest)], [remark])
