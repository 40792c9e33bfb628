"""The certificate: a question, the claims that answer it, and what a checker needs to prove them again."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib import metadata
from typing import Any

import numpy as np

import intsens
from intsens.errors import InternalError
from intsens.formats.models.identity import Fingerprint, Model
from intsens.reports.certificates.claims import SLACK, Claims, Findings, Question
from intsens.reports.certificates.encoding import array_json, listed, record_json
from intsens.search import ProofError, Search

FORMAT, VERSION = "intsens certificate", 1
FILE_NAME = "certificate.json"


@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    question: Question
    models: tuple[Fingerprint, ...]
    claims: Claims
    witnesses: Mapping[str, np.ndarray]
    record: Sequence[Any]
    options: Mapping[str, Any]  # of the search, which a replay must share
    versions: Mapping[str, str]
    # Not stored in the file:
    notes: Mapping[str, str] = field(default_factory=dict)
    results: Mapping[str, Any] = field(default_factory=dict)
    facts: Mapping[str, Any] = field(default_factory=dict)  # further entries of the summary
    original: bytes | None = None  # the file that this was read from

    @property
    def verdicts(self) -> list[str]:
        return self.question.verdicts(self.claims)

    @property
    def status(self) -> str:
        """The worst verdict, or "done" where the question set no limit."""
        verdicts = self.verdicts
        return next((word for word in ("refuted", "undecided", "proved") if word in verdicts), "done")

    def summary(self) -> dict[str, Any]:
        """The answer for programs: no proof, and arrays as nested lists."""
        return self._head() | {
            "status": self.status,
            "claims": {
                name: {"lower": listed(lower), "upper": listed(upper)}
                for name, (lower, upper) in self.claims.items()
            },
            "witnesses": {name: listed(points) for name, points in self.witnesses.items()},
            "searches": dict(self.notes),
            **self.facts,
        }

    @cached_property
    def content(self) -> bytes:
        """The file, with a line for each claim, witness and proof."""
        if self.original is not None:
            return self.original
        claims = {
            name: {"lower": array_json(lower), "upper": array_json(upper)}
            for name, (lower, upper) in self.claims.items()
        }
        document = {
            "format": FORMAT,
            "version": VERSION,
            "versions": self.versions,
            **self._head(),
            "options": self.options,
            "slack": SLACK,
            "claims": claims,
            "witnesses": {name: array_json(points) for name, points in self.witnesses.items()},
            "record": record_json(self.record),
        }
        return (_laid_out(document, 2) + "\n").encode()

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    def _head(self) -> dict[str, Any]:
        return {
            "job": self.question.job,
            "models": [model._asdict() for model in self.models],
            "question": self.question.to_json(),
            "verdicts": self.verdicts,
        }

    def __repr__(self) -> str:
        return f"<Certificate of {self.question.job}: {self.status}; {len(self.claims)} claims>"


def _laid_out(value: Any, levels: int, indent: str = "\n") -> str:
    """JSON in which only the outer levels are spread over lines."""
    inner = indent + " "
    if levels and value and isinstance(value, dict):
        items = (f"{json.dumps(key)}: {_laid_out(item, levels - 1, inner)}" for key, item in value.items())
        return "{" + inner + ("," + inner).join(items) + indent + "}"
    if levels and value and isinstance(value, list):
        return "[" + inner + ("," + inner).join(_laid_out(item, 0) for item in value) + indent + "]"
    return json.dumps(value, allow_nan=False)


def certify(question: Question, models: Sequence[Model], search: Search) -> Certificate:
    """Answer a question, and keep the proof."""
    found = Findings(search.but(record=[]))
    try:
        question.prove(found, [model.net for model in models])
    except ProofError as error:  # no file is being checked, so the fault is ours
        raise InternalError(str(error)) from error
    versions = {name: metadata.version(name) for name in ("numpy", "numba", "python-flint")}
    return Certificate(
        question,
        tuple(model.fingerprint for model in models),
        found.stated,
        found.witnesses,
        found.search.record,
        {
            "rtol": float(search.rtol),
            "atol": float(search.atol),
            "max_boxes": search.max_boxes and int(search.max_boxes),
        },
        {"intsens": intsens.__version__} | versions,
        found.notes,
        found.results,
    )
