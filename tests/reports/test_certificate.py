import base64
import json
import os
import zlib
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import jsonschema_rs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import intsens
from intsens.arithmetic.text import exact_text
from intsens.errors import InputError, IntsensError, LimitError
from intsens.formats.models.identity import Model
from intsens.reports.certificates.checker import schema
from intsens.reports.certificates.encoding import Unpacker, array_json, packed, record_json
from intsens.search import Proof, ProofError, Search
from intsens.search.boxes import LEAF
from tests.reports.examples import controller, python, save_example

STORED = sorted(Path(__file__).parent.glob("version_*"))


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificate")
    intsens.report(*save_example(folder), limit=["0.1", "0.01"], max_boxes=60).write(folder)
    return folder


@pytest.fixture
def data(made):
    return json.loads((made / "certificate.json").read_text())


@pytest.fixture
def check(made, tmp_path):
    def run(content):
        (tmp_path / "changed.json").write_text(content if isinstance(content, str) else json.dumps(content))
        return intsens.check_certificate(tmp_path / "changed.json", made / "model.onnx")

    return run


def test_a_certificate_checks_with_no_search(data, check, monkeypatch):
    monkeypatch.delattr(Search, "maximize")
    assert jsonschema_rs.meta.is_valid(schema())
    assert check(data).verdicts == data["verdicts"] == ["proved", "refuted"]


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_a_stored_certificate_of_each_version_checks(folder):
    assert intsens.check_certificate(folder / "certificate.json").verdicts == ["proved", "refuted"]


def test_every_claim_is_checked(data, check, made, monkeypatch):
    from intsens.reports.certificates import checker

    found = []  # one replay serves all the cases, since the claims play no part in it
    monkeypatch.setattr(
        checker, "Findings", lambda *given, new=checker.Findings: found.append(new(*given)) or found[0]
    )
    check(data)
    monkeypatch.setattr(checker.Sensitivity, "prove", lambda self, _, nets: None)
    monkeypatch.setattr(checker, "Replay", lambda **_: found[0].search)
    assert len(data["claims"]) == 17
    for name, claim in data["claims"].items():
        for side, way in (("lower", 1), ("upper", -1)):
            values = claim[side]["values"]
            kept, values[-1] = values[-1], values[-1] + way * 1e-3 * (abs(values[-1]) + 1e-6)
            with pytest.raises(ProofError, match=rf"^{name}\[.*is claimed"):
                check(data)
            values[-1] = kept


def _with_first_proof(data, change):
    record = Unpacker().record(data["record"])
    place = next(k for k, entry in enumerate(record) if isinstance(entry, Proof))
    assert len(record[place].splits) > len(record[place].claims)
    record[place] = replace(record[place], **change(record[place]))
    return data | {"record": record_json(record)}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda p: {"claims": p.claims * 0.99}, "above the claim|leaves out"),
        (lambda p: {"splits": p.splits[:-1], "trims": p.trims[:-1]}, "piece of the box is missing"),
        (
            lambda p: {"splits": np.full(len(p.claims), LEAF), "trims": p.trims[: len(p.claims)]},
            "above the claim",
        ),
        (lambda p: {"trims": np.full_like(p.trims, 127)}, "leaves out"),
        (lambda p: {"witness": p.witness + len(p.points)}, "doesn't fit"),
    ],
    ids=["tightened", "missing piece", "no splits", "trimmed too far", "no such witness"],
)
def test_a_changed_proof_fails(data, check, change, message):
    with pytest.raises(ProofError, match=message):
        check(_with_first_proof(data, change))


@pytest.mark.parametrize("shape", [(), (2, 0), (2, 1)])
def test_splits_must_be_a_list(data, check, shape):
    with pytest.raises(InputError, match="splits"):
        check(_with_first_proof(data, lambda _: {"splits": np.full(shape, LEAF)}))


def test_the_check_reuses_the_grid_of_the_rounding_bound(tmp_path):
    intsens.report(*save_example(tmp_path), runtime="float32", max_boxes=4).write(tmp_path)
    assert intsens.check_certificate(tmp_path / "certificate.json").record[0].tolist() in ([1], [4])


def _set(data, path, value):
    for key in path[:-1]:
        data = data[key]
    if value is None:
        del data[path[-1]]
    else:
        data[path[-1]] = value(data[path[-1]]) if callable(value) else value


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (("witnesses", "error", "values"), lambda x: [0.0, 0.4] * (len(x) // 2), "error"),
        (("witnesses", "error", "values", 0), 0.41, "outside the box"),
        (("witnesses", "error", "values", 2), lambda x: x + 0.03, "outside the box or the tolerances"),
        (("witnesses", "error"), None, "witness 'error' is missing"),
        (("question", "box", "upper", 0), "0.9", "proof|claim"),
        (("question", "tolerances", 0, 0), "0.02", "proof|claim"),
        (("question", "limits", 1), "1", "proof|claim|verdicts"),
        (("question", "outputs"), ["a"] * 2 + ["b"], "limits"),
        (("verdicts", 1), "proved", "verdicts don't follow"),
        (("claims", "error"), None, "claim 'error' is missing"),
        (("claims",), lambda c: c | {"safe": c["error"]}, "doesn't belong"),
        (("claims", "error", "upper", "values", 0), float("nan"), "schema"),
        (("claims", "error", "upper"), packed(np.full(2, np.nan)), "is claimed"),
        (("question", "runtime"), float("inf"), "runtime|float type"),
        (("options", "max_boxes"), float("nan"), "max_boxes"),
        (("claims", "error", "upper"), {"shape": [], "values": [9]}, "wrong shape"),
        (("record", -1), None, "proof is missing"),
        (("record",), lambda r: r + r[:1], "doesn't use"),
    ],
    ids=lambda each: ".".join(map(str, each)) if isinstance(each, tuple) else "",
)
def test_a_changed_entry_fails(data, check, path, value, message):
    _set(data, path, value)
    with pytest.raises((ProofError, InputError), match=message):
        check(data)


def test_a_changed_weight_fails_by_its_hash_and_by_its_proof(made, data, tmp_path):
    net = controller()
    model, _ = save_example(tmp_path, net.with_parameters({"W2": net.parameters[2].values * 1.01}))
    with pytest.raises(ProofError, match="SHA-256 differs"):
        intsens.check_certificate(made / "certificate.json", model)
    data["models"][0]["sha256"] = Model.read(model).fingerprint.sha256
    (tmp_path / "certificate.json").write_text(json.dumps(data))
    with pytest.raises(ProofError, match="claim"):
        intsens.check_certificate(tmp_path / "certificate.json", model)


def test_a_file_that_is_no_certificate_is_bad_input(made, data, check):
    text = (made / "certificate.json").read_text()
    for content, message in [
        *((text[: len(text) * tenths // 10], "whole JSON") for tenths in range(10)),
        ("[" * 100_000, "whole JSON"),
        ([1], "isn't an intsens certificate"),
        (data | {"version": 2}, "reads version 1"),
        (data | {"job": "other"}, "job doesn't follow the schema"),
        (data | {"record": [{"choice": {"shape": [-1], "zlib": "A" * 9999}}]}, r"record/0 doesn't .{,150}$"),
        (data | {"options": data["options"] | {"rtol": np.nan}}, "options/rtol doesn't follow the schema"),
        (
            text.replace('"versions": {', '"versions": {"x": ' + "[" * 500 + "]" * 500 + ",", 1),
            "changed.json",
        ),
        (data | {"models": data["models"] * 2}, "names 1 model"),
        (text.replace('"job"', '"claims": {}, "job"', 1), "twice"),
    ]:
        with pytest.raises(InputError, match=message):
            check(content)


def test_a_size_may_be_written_with_a_point(data, check):
    data["claims"]["error"]["upper"]["shape"] = [2.0]
    assert check(data).claims["error"].upper.shape == (2,)


def test_compressed_arrays_are_limited(data, check):
    bomb = base64.b64encode(zlib.compress(bytes(2**24))).decode()
    for shape, content, error, message in [
        ([2**40], bomb, LimitError, "unpacked bytes"),
        ([4], bomb, InputError, "size that it states"),
        ([4], "AAAA", InputError, "damaged"),
    ]:
        with pytest.raises(error, match=message):
            check(data | {"record": [{"choice": {"shape": shape, "zlib": content}}]})


def test_mutated_text_gives_an_answer_or_our_own_error(check):
    text, rng = (STORED[-1] / "certificate.json").read_text(), np.random.default_rng(0)
    failures = 0
    for place in rng.integers(len(text), size=25):
        try:
            check(text[:place] + rng.choice(list('09-e"[}A')) + text[place + 1 :])
        except IntsensError:
            failures += 1
    assert failures > 12


@given(st.fractions(), st.lists(st.floats(allow_nan=False), max_size=3), st.sampled_from([1, 5000]))
def test_numbers_survive_exactly(number, floats, repeats):
    assert Fraction(exact_text(number)) == number
    values = np.tile(floats, repeats)
    assert np.array_equal(Unpacker().array(json.loads(json.dumps(array_json(values)))), values)


def test_it_checks_on_another_blas_kernel_and_thread_count(tmp_path):
    box = intsens.Box(["0.1"] * 3, ["0.3"] * 3)
    intsens.report(controller(2, (3, 48, 48, 1)), box, tolerance="1%", limit="0.05", max_boxes=30).write(
        tmp_path
    )
    other = os.environ | {"OPENBLAS_CORETYPE": "Nehalem", "OPENBLAS_NUM_THREADS": "3"}
    run = python("-m", "intsens", "check", tmp_path / "certificate.json", env=other)
    assert (run.returncode, run.stdout[:6]) == (0, "Valid:"), run.stdout + run.stderr


def test_arb_alone_checks_it_in_parallel(tmp_path):
    (tmp_path / "numba.py").write_text("raise SystemError('Numba was imported')")  # in the workers too
    hidden = os.environ | {"PYTHONPATH": str(tmp_path)}
    run = python(
        "-m", "intsens", "check", STORED[-1] / "certificate.json", "--arb", "--workers", 2, env=hidden
    )
    assert run.returncode == 0 and "on Arb alone" in run.stdout, run.stdout + run.stderr


def test_a_box_too_long_for_the_checker_gets_no_certificate():
    net = intsens.Network.dense([[[1.0]]], [[0.0]], "relu")
    with pytest.raises(LimitError, match=r"'x0'.*bits in a number"):
        intsens.report(net, intsens.Box(["1e-3000"], [1]))
