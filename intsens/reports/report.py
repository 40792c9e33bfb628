"""The main job: from a model and a table of its inputs to a report and its certificate."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import jinja2

from intsens.analyses.questions import checked_box
from intsens.arithmetic import Box
from intsens.errors import UnsupportedError
from intsens.formats import model_bytes
from intsens.formats.files import PathLike, write_atomically
from intsens.formats.models.identity import Fingerprint, Model
from intsens.formats.tables.inputs import InputTable, read_inputs
from intsens.formats.tables.tolerance import tolerances
from intsens.network import Network
from intsens.reports.certificates.certificate import FILE_NAME, Certificate, certify
from intsens.reports.certificates.claims import exact_limits
from intsens.reports.certificates.sensitivity import Sensitivity
from intsens.reports.display.layout import as_text, plain
from intsens.reports.display.sections import inputs_table, sections
from intsens.reports.float_check import Check, check_floats
from intsens.search import Search, SearchOptions

PAGE_NAME = "report.html"
_MODEL_NAME = "certified-model.npz"  # not a name that a model of the user's is likely to have


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """Prints as the terminal report. `status` is "proved", "refuted", "undecided" or "done"."""

    model: Model
    certificate: Certificate
    checks: Sequence[Check]
    sources: Sequence[PathLike] = ()

    @property
    def status(self) -> str:
        return self.certificate.status

    def html(self) -> str:
        """One page that needs no other file."""
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("intsens.reports.display"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters |= {"plain": plain, "shell_word": shlex.quote}
        certificate: Any = self.certificate
        return environment.get_template(PAGE_NAME).render(
            certificate=certificate,
            model=self.model.fingerprint,
            shape=repr(self.model.net).removeprefix("<Network ").removesuffix(">").replace("->", "→"),
            sections=sections(certificate, self.checks),
            inputs=inputs_table(certificate.question.table),
        )

    def files(self, folder: PathLike) -> dict[Path, bytes]:
        """What `write` writes. A network that came from no file is saved too, for the checker."""
        contents = {PAGE_NAME: self.html().encode(), FILE_NAME: self.certificate.content}
        if not self.model.files:
            contents[self.model.fingerprint.name] = model_bytes(self.model.net, self.model.fingerprint.name)
        return {Path(folder, name): content for name, content in contents.items()}

    def write(self, folder: PathLike) -> list[Path]:
        """Write report.html and certificate.json. If either can't be written, earlier files stay whole."""
        write_atomically(contents := self.files(folder), self.sources)
        return list(contents)

    def __repr__(self) -> str:
        title = f"Sensitivity of {self.model.fingerprint.name}, as a function on the reals"
        if runtime := getattr(self.certificate.question, "runtime", None):
            title += f"; the first section adds the rounding of {runtime}"
        return as_text(title, sections(self.certificate, self.checks))


def report(
    model: Network | Model | PathLike,
    inputs: InputTable | Box | PathLike,
    *,
    tolerance: Any = None,
    limit: Any = None,
    runtime: str | None = None,
    outputs: Sequence[str] | None = None,
    **options: Unpack[SearchOptions],
) -> Report:
    """Ranges, derivatives, worst errors, variances and indices, proved and then checked against floats.

    `tolerance` replaces the table's. `limit` bounds the worst error: one, or one for each output. With a
    `runtime` such as "float32", that error includes the rounding of a run. `outputs` names the outputs.
    """
    if isinstance(model, Network):
        model = Model(model, Fingerprint.of(_MODEL_NAME, model_bytes(model, _MODEL_NAME)))
    elif not isinstance(model, Model):
        model = Model.read(model)
    net, sources = model.net, list[PathLike](model.files)
    if net.is_uncertain:
        raise UnsupportedError("a report needs exact weights, and this network has intervals")
    if isinstance(inputs, str | os.PathLike):
        sources.append(inputs)
        inputs = read_inputs(inputs, net.n_inputs)
    elif not isinstance(inputs, InputTable):
        inputs = InputTable.of(checked_box(net, inputs))
    if tolerance is not None:
        inputs = replace(inputs, tolerances=tolerances(tolerance, inputs.box))
    names = tuple(map(str, outputs or (f"y{o}" for o in range(net.n_outputs))))
    question = Sensitivity(inputs, names, exact_limits(limit, net.n_outputs), runtime)
    certificate = certify(question, [model], Search.of(**options))
    return Report(model, certificate, check_floats(model, question, certificate.claims), sources)
