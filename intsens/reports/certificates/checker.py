"""Check a certificate: derive its claims again from the recorded proofs, with no search."""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
from jsonschema_rs import Draft202012Validator, ValidationError

from intsens.errors import InputError, LimitError, UnsupportedError
from intsens.formats.files import PathLike, read_bytes, reading
from intsens.formats.models.identity import Fingerprint, Model
from intsens.formats.text import quoted
from intsens.reports.certificates.certificate import FORMAT, VERSION, Certificate
from intsens.reports.certificates.claims import Claim, Findings, Question
from intsens.reports.certificates.encoding import Unpacker
from intsens.reports.certificates.jobs import Comparison, ParameterIndices, Pruning, Verification
from intsens.reports.certificates.sensitivity import Sensitivity
from intsens.search import Progress, ProofError, Replay

ARB_PRECISION = 128
_QUESTIONS: dict[str, type[Question]] = {
    kind.job: kind for kind in (Sensitivity, Comparison, Pruning, Verification, ParameterIndices)
}


def schema() -> dict[str, Any]:
    """The JSON Schema of a certificate."""
    return json.loads(resources.files(__package__).joinpath("certificate.schema.json").read_bytes())


def check_certificate(
    path: PathLike,
    *models: PathLike,
    arb: bool = False,
    executor: Executor | None = None,
    progress: bool | Callable[[Progress], object] | None = None,
) -> Certificate:
    """The certificate in a file, once every claim in it is proved again. Raises ProofError if one isn't.

    A model that isn't given is looked for beside the certificate. With `arb`, no kernel and no BLAS is used.
    """
    certificate, verdicts = _read(path)
    nets = [model.net for model in _matched(certificate.models, models, Path(path).parent)]
    replay = Replay(
        **certificate.options, executor=executor, progress=progress, record=list(certificate.record)
    )
    found = Findings(replay, ARB_PRECISION if arb else 53, certificate.witnesses)
    try:
        certificate.question.prove(found, nets)
    except LimitError:
        raise
    except (ValueError, LookupError) as error:
        raise ProofError(f"the question or a proof doesn't fit the model: {error}") from error
    if replay.record:
        raise ProofError("the certificate holds a proof that the question doesn't use")
    for kind, stated, derived in (
        ("claim", certificate.claims, found.proved),
        ("witness", certificate.witnesses, found.witnesses),
    ):
        for name in sorted(set(stated) ^ set(derived)):
            problem = "doesn't belong to the question" if name in stated else "is missing"
            raise ProofError(f"the {kind} {quoted(name)} {problem}")
    for name, claim in certificate.claims.items():
        _confirm(name, claim, found.proved[name])
    if verdicts != certificate.verdicts:
        raise ProofError("the verdicts don't follow from the claims")
    return certificate


def _confirm(name: str, claim: Claim, proved: Claim) -> None:
    if not claim.lower.shape == claim.upper.shape == proved.lower.shape:
        raise ProofError(f"the claim {name!r} has the wrong shape")
    holds = (claim.lower <= proved.lower) & (proved.upper <= claim.upper)
    if not holds.all():
        at = np.unravel_index(holds.argmin(), holds.shape)
        stated, derived = ([float(end[at]) for end in ends] for ends in (claim, proved))
        raise ProofError(
            f"{name}{[*map(int, at)]} is claimed to lie in {stated}, but the proof gives {derived}"
        )


def _matched(wanted: Sequence[Fingerprint], paths: Sequence[PathLike], folder: Path) -> list[Model]:
    """The model with each fingerprint."""
    hashes = [fingerprint.sha256 for fingerprint in wanted]
    known: dict[tuple[str, ...], Model] = {}

    def add(path: PathLike) -> None:
        model = Model.read(path)
        if model.fingerprint.sha256 not in hashes:
            raise ProofError(f"{path} isn't the model that was certified: its SHA-256 differs")
        known[model.fingerprint.sha256] = model

    for path in paths:
        add(path)
    for name, sha256 in wanted:
        if sha256 not in known and (beside := folder / Path(name).name).is_file():
            add(beside)
        if sha256 not in known:
            raise InputError(f"the certificate needs the model {quoted(name)}; give it with --model")
    return [known[sha256] for sha256 in hashes]


def _read(path: PathLike) -> tuple[Certificate, list[str]]:
    """The certificate, unchecked, and the verdicts that the file states."""
    content = read_bytes(path)
    with reading(path):
        try:
            data = json.loads(content, object_pairs_hook=_without_repeats)
            _validate(data)
        except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
            raise InputError(f"this isn't a whole JSON file ({error})") from None
        kind, unpack = _QUESTIONS[data["job"]], Unpacker()
        if len(data["models"]) != kind.n_models:
            raise InputError(f"a certificate of {kind.job} names {kind.n_models} models")
        certificate = Certificate(
            kind.from_json(data["question"]),
            tuple(Fingerprint(model["name"], tuple(model["sha256"])) for model in data["models"]),
            {
                name: Claim(unpack.array(claim["lower"]), unpack.array(claim["upper"]))
                for name, claim in data["claims"].items()
            },
            {name: unpack.array(points) for name, points in data["witnesses"].items()},
            unpack.record(data["record"]),
            data["options"],
            data["versions"],
            original=content,
        )
    return certificate, data["verdicts"]


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A reader might see the first of two entries, while the checker sees the last."""
    if len(entries := dict(pairs)) < len(pairs):
        raise InputError("a key occurs twice in one object")
    return entries


def _validate(data: Any) -> None:
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise InputError("this isn't an intsens certificate")
    if data.get("version") != VERSION:
        raise UnsupportedError(
            f"the format's version is {quoted(data.get('version'))}, and this intsens reads version {VERSION}"
        )
    try:
        Draft202012Validator(schema(), mask="the value").validate(data)  # the value may be megabytes long
    except ValidationError as error:
        place = "/".join(map(str, error.instance_path)) or "the file"
        raise InputError(f"{place} doesn't follow the schema: {error.message}") from None
