"""The subcommands. Each returns its exit status."""

from __future__ import annotations  # so that `inspect.signature` needs none of the TYPE_CHECKING names

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

import intsens
from intsens.cli.running import (
    EXIT_STATUS,
    FILE,
    FOLDER,
    announce_compiling,
    emit,
    executor_for,
    json_option,
    say,
    searching,
    worker_options,
)

if TYPE_CHECKING:
    from intsens.formats.files import Content
    from intsens.reports.certificates.certificate import Certificate
    from intsens.search import Search

_model = click.argument("model", type=FILE)
_inputs = click.option(
    "--inputs",
    type=FILE,
    required=True,
    metavar="TABLE",
    help="Each input's name, lower, upper and tolerance.",
)
_folder = partial(click.option, "-o", "--out", type=FOLDER, metavar="DIR", help="The folder to write to.")
_EACH = "Give it once, or once for each output."


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(intsens.__version__, message="intsens %(version)s")
def cli() -> None:
    """Prove how sensitive a neural network is to its inputs and weights.

    Exit status: 0 done or proved, 1 refuted, 2 bad input, 3 undecided, 4 internal error.
    """


@cli.command()
@_folder(default="intsens-demo", show_default=True)
@json_option
@searching
def demo(out: Path, as_json: bool, search: Search) -> int:
    """Reproduce both papers, and report on a small controller."""
    from intsens.reports.demo import run_demo

    found = run_demo(out, search)
    emit(as_json, found.summary, found.text, found.files)
    return 0


@cli.command()
@_model
@json_option
def inspect(model: Path, as_json: bool) -> int:
    """Show a model's layers and parameters, as intsens reads them."""
    from intsens.formats.models.identity import Model
    from intsens.reports.display.inspection import description, description_text

    found = description(Model.read(model))
    emit(as_json, lambda: found, lambda: description_text(found))
    return 0


@cli.command()
@_model
@_inputs
@click.option("--limit", multiple=True, metavar="X", help=f"The worst error that is acceptable. {_EACH}")
@click.option("--tolerance", metavar="T", help="One tolerance for all inputs, in place of the table's.")
@click.option(
    "--runtime",
    type=click.Choice(["float16", "bfloat16", "float32", "float64"], case_sensitive=False),
    help="Add the rounding of a run in this type to the error.",
)
@click.option("--name", "outputs", multiple=True, metavar="NAME", help="An output's name. Give one for each.")
@_folder(required=True)
@json_option
@searching
def report(model: Path, inputs: Path, limit: Sequence[str], out: Path, as_json: bool, **options: Any) -> int:
    """Bound the effect of sensor errors: the main job.

    Writes DIR/report.html and DIR/certificate.json.
    """
    from intsens.reports.report import report

    found = report(model, inputs, limit=limit or None, **options)
    files = found.write(out)
    checks = [each._asdict() for each in found.checks]
    emit(as_json, lambda: found.certificate.summary() | {"float_checks": checks}, found.__repr__, files)
    return EXIT_STATUS[found.status]


@cli.command()
@click.argument("certificate", type=FILE)
@click.option(
    "--model",
    "models",
    type=FILE,
    multiple=True,
    metavar="MODEL",
    help="A model that was certified. One that isn't given is looked for beside the certificate.",
)
@click.option("--arb", is_flag=True, help="Use only Arb, at 128 bits, on every core: no kernel and no BLAS.")
@json_option
@worker_options
def check(
    certificate: Path,
    models: Sequence[Path],
    arb: bool,
    as_json: bool,
    workers: int | None,
    scheduler: str | None,
) -> int:
    """Prove a certificate's claims again, with no search.

    Exits with 0 if they all hold, whatever verdict they give, and with 1 if not.
    """
    from intsens.reports.certificates.checker import check_certificate
    from intsens.reports.display.checked import checked_text
    from intsens.reports.display.layout import plain
    from intsens.search import ProofError

    if not arb:
        announce_compiling()
    elif not scheduler:
        workers = workers or os.process_cpu_count()  # Arb holds the GIL, so threads wouldn't help
    try:
        with executor_for(workers, scheduler) as executor:
            found = check_certificate(certificate, *models, arb=arb, executor=executor)
    except ProofError as error:
        reason = plain(error)
        emit(as_json, lambda: {"valid": False, "reason": reason}, lambda: f"Not valid: {reason}")
        return 1
    emit(as_json, lambda: {"valid": True, **found.summary()}, lambda: checked_text(found, arb))
    return 0


@cli.command()
@_model
@click.option(
    "--at", type=FILE, required=True, metavar="POINTS", help="A table with an input point in each row."
)
@click.option(
    "--radius", required=True, metavar="R", help="How far each parameter may move: 0.01, 1% or a sum."
)
@click.option(
    "--parts",
    type=click.IntRange(1),
    default=30,
    show_default=True,
    metavar="N",
    help="Slices of each parameter's range.",
)
@click.option(
    "--extension",
    type=click.Choice(["exact", "natural"], case_sensitive=False),
    default="exact",
    show_default=True,
    help="True ranges, or plain interval evaluation.",
)
@_folder(required=True)
@json_option
@searching
def indices(
    model: Path, at: Path, radius: str, parts: int, extension: Any, out: Path, as_json: bool, search: Search
) -> int:
    """Enclose the sensitivity index of every weight and bias.

    Writes DIR/indices.csv, DIR/indices.png and DIR/certificate.json.
    """
    from intsens.formats.models.identity import Model
    from intsens.formats.tables.points import read_points
    from intsens.formats.tables.tolerance import Tolerance
    from intsens.formats.text import located
    from intsens.reports.certificates.certificate import certify
    from intsens.reports.certificates.jobs import ParameterIndices
    from intsens.reports.display.answers import index_files

    with located("--radius"):
        reach = Tolerance.parse(radius)
    loaded = Model.read(model)
    points = read_points(at, loaded.net.n_inputs)
    question = ParameterIndices(points, reach.absolute, reach.relative, parts, extension)
    if click.get_current_context().get_parameter_source("atol") is ParameterSource.DEFAULT:
        search = search.but(atol=1e-9)  # an index isn't in the outputs' units
    found = certify(question, [loaded], search)
    found = replace(found, facts={"names": found.results["indices"].names})
    return _answer(found, as_json, out, [*loaded.files, at], index_files(found))


@cli.command()
@_model
@_inputs
@click.option(
    "--max-error", required=True, multiple=True, metavar="X", help=f"How far it may differ. {_EACH}"
)
@_folder(required=True)
@json_option
@searching
def prune(
    model: Path, inputs: Path, max_error: Sequence[str], out: Path, as_json: bool, search: Search
) -> int:
    """Remove units, with a proved bound on what that changes.

    Writes DIR/pruned.onnx and DIR/certificate.json.
    """
    from intsens.formats.models.identity import Model
    from intsens.formats.tables.inputs import read_inputs
    from intsens.reports.certificates.claims import exact_limits
    from intsens.reports.pruning import certified_pruning

    loaded = Model.read(model)
    box, limits = read_inputs(inputs, loaded.net.n_inputs).box, exact_limits(max_error, loaded.net.n_outputs)
    found, content = certified_pruning(loaded, box, limits, search)
    return _answer(found, as_json, out, [*loaded.files, inputs], {found.models[1].name: content})


@cli.command()
@_model
@click.argument("other", type=FILE)
@_inputs
@click.option("--limit", multiple=True, metavar="X", help=f"The difference that is acceptable. {_EACH}")
@_folder(help="Write DIR/certificate.json.")
@json_option
@searching
def compare(
    model: Path,
    other: Path,
    inputs: Path,
    limit: Sequence[str],
    out: Path | None,
    as_json: bool,
    search: Search,
) -> int:
    """Bound how far two networks differ over a box."""
    from intsens.formats.models.identity import Model
    from intsens.formats.tables.inputs import read_inputs
    from intsens.reports.certificates.certificate import certify
    from intsens.reports.certificates.claims import exact_limits
    from intsens.reports.certificates.jobs import Comparison

    first, second = Model.read(model), Model.read(other)
    box = read_inputs(inputs, first.net.n_inputs).box
    limits = exact_limits(limit or None, first.net.n_outputs)
    found = certify(Comparison(box, limits), [first, second], search)
    return _answer(found, as_json, out, [*first.files, *second.files, inputs])


@cli.command()
@_model
@click.argument("property", type=FILE)
@click.option(
    "--vnncomp", is_flag=True, help="Print sat, unsat or unknown, and a counterexample, as VNN-COMP does."
)
@_folder(help="Write DIR/certificate.json.")
@json_option
@searching
def verify(
    model: Path, property: Path, vnncomp: bool, out: Path | None, as_json: bool, search: Search
) -> int:
    """Prove or refute a VNN-LIB property."""
    from intsens.formats.models.identity import Model
    from intsens.formats.properties.vnnlib import read_property
    from intsens.reports.certificates.certificate import certify
    from intsens.reports.certificates.jobs import Verification

    if vnncomp and as_json:
        raise click.UsageError("give --vnncomp or --json, not both")
    loaded = Model.read(model)
    found = certify(Verification(read_property(property)), [loaded], search)
    return _answer(found, as_json, out, [*loaded.files, property], vnncomp=vnncomp)


def _answer(
    found: Certificate,
    as_json: bool,
    out: Path | None,
    sources: Sequence[Path],
    others: Mapping[str, Content] | None = None,
    vnncomp: bool = False,
) -> int:
    """Write the certificate and any other files together, and print the answer."""
    from intsens.formats.files import write_atomically
    from intsens.reports.certificates.certificate import FILE_NAME
    from intsens.reports.display.answers import answer_text, vnncomp_text

    files = {}
    if out:
        files = {out / name: content for name, content in (others or {}).items()}
        files[out / FILE_NAME] = found.content
        write_atomically(files, sources)
    if vnncomp:
        say(vnncomp_text(found))
    else:
        emit(as_json, found.summary, lambda: answer_text(found), files)
    return EXIT_STATUS[found.status]
