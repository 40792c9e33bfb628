"""Prune a model, and certify the file that results."""

import math
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from intsens.analyses.prune import prune
from intsens.arithmetic import Box
from intsens.formats import save
from intsens.formats.models.identity import Model
from intsens.reports.certificates.certificate import Certificate, certify
from intsens.reports.certificates.jobs import Pruning
from intsens.search import Search

PRUNED_NAME = "pruned.onnx"


def certified_pruning(
    model: Model, box: Box, limits: tuple[Fraction, ...] | None, search: Search
) -> tuple[Certificate, bytes]:
    """The certificate, and the ONNX file. The claims are about that file as it reads back."""
    pruned = prune(model.net, box, limits, search=search)
    with TemporaryDirectory() as folder:
        save(pruned.network, path := Path(folder, PRUNED_NAME))
        saved, content = Model.read(path), path.read_bytes()
    # This repeats a proof that was just found, so its size is the budget and the clock isn't.
    again = search.but(
        max_boxes=2 * pruned.error.boxes + 16, time_limit=None, deadline=math.inf, interrupt=Event()
    )
    certificate = certify(Pruning(box, limits), [model, saved], again)
    facts = {"removed": [unit._asdict() for unit in pruned.removed], "widths": list(pruned.widths)}
    return replace(certificate, facts=facts), content
