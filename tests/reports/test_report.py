import html
import json
import os
import re
import shutil
import subprocess
from fractions import Fraction

import numpy as np
import pytest

import intsens
from intsens import Box, Network
from intsens.errors import InputError, InternalError
from intsens.reports.certificates.claims import Claim
from intsens.reports.display.layout import Section, Table, as_text, bars, given, span
from intsens.reports.float_check import check_floats
from tests.reports.examples import controller, save_example

LINEAR = Network.dense([[[3.0, -0.5]]], [[1.0]])
BOX = Box(["0.1", "-1"], ["0.3", "1"], ["a", "b"])
HOSTILE = "<script>document.title='x'</script>\x1b[2J[red]"


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    return intsens.report(*save_example(tmp_path_factory.mktemp("report")), limit=["0.1", "0.01"])


def test_every_claim_about_a_linear_network_is_its_known_value():
    claims = intsens.report(LINEAR, BOX, tolerance=["0.03", "0.06"], limit="0.3").certificate.claims
    known = {
        "error": "0.12",
        "error_formula": "0.12",
        "linear_error": "0.12",
        "error_shares": "0.09 0.03",
        "output_min": "0.8",
        "output_max": "2.4",
        "derivative_min": "3 -0.5",
        "derivative_max": "3 -0.5",
        "derivative_formula": "3 0.5",
        "linear_variance": "0.001",
        "variance": "0.001",
        "mean_square": "0.001",
        "bias": "0",
        "tolerance_margin": "2.5",
        "indices": "29/80 29/48",
        "natural_indices": "29/80 29/48",
    }
    assert set(claims) == {*known, "witness_outputs"}
    for name, values in known.items():
        for lower, upper, value in zip(
            *(end.ravel().tolist() for end in claims[name]), values.split(), strict=True
        ):
            assert lower <= Fraction(value) <= upper, name
            assert upper - lower <= 1e-9 + (0.03 if name == "tolerance_margin" else 1e-3) * abs(upper), name


@pytest.mark.parametrize(
    ("limit", "runtime", "status", "words"),
    [
        ("0.12001", None, "proved", "Margin: every limit is met at 1 times"),
        ("0.11999", None, "refuted", "Witness that y0 exceeds its limit"),
        ("0.12", None, "undecided", "the limit lies between"),
        ("0.12001", "float32", "proved", "Rounding in float32"),
        ("0.12001", "float16", "undecided", "rounding may decide"),
        (None, None, "done", "Improve a first: its share is proved to be the largest"),
    ],
)
def test_the_verdict(limit, runtime, status, words, tmp_path):
    found = intsens.report(LINEAR, BOX, tolerance=["0.03", "0.06"], limit=limit, runtime=runtime)
    assert found.status == status and words in repr(found) and words in found.html()
    found.write(tmp_path)
    assert intsens.check_certificate(tmp_path / "certificate.json").status == status


def test_possible_overflow_is_undecided():
    found = intsens.report(LINEAR, Box([0, 0], [60000, 1]), tolerance=0, limit=1, runtime="float16")
    assert found.status == "undecided" and "may overflow" in repr(found)


def test_a_witness_meets_the_question_and_exceeds_the_limit(found):
    (x, reading), table = found.certificate.witnesses["error"][1], found.certificate.question.table
    assert table.box.contains(x)
    assert all(
        t.allows(a, Fraction(b) - Fraction(a)) for t, a, b in zip(table.tolerances, x, reading, strict=True)
    )
    assert abs(controller()(reading) - controller()(x))[1] > 0.01


def test_sides_that_hold_no_double_and_constant_outputs(tmp_path):
    net = Network.dense([[[1.0, 1.0]], [[1.0], [0.0]]], [[0.0], [0.0, 5.0]], "relu")
    found = intsens.report(net, Box(["0.1", "-0.3"], ["0.1", "0.3"]), tolerance=[0, "1%"], limit=1)
    found.write(tmp_path)
    assert intsens.check_certificate(tmp_path / "certificate.json").status == "proved"
    assert "y1 may not vary" in repr(found)


def test_without_tolerances_there_is_no_error_and_no_limit():
    assert "No tolerances were given" in repr(intsens.report(LINEAR, BOX))
    for options, message in [
        ({"limit": 1}, "needs tolerances"),
        ({"runtime": "float16"}, "rounding to the error needs tolerances"),
        ({"tolerance": 1, "limit": [1, 2]}, "one limit"),
        ({"tolerance": 1, "limit": -1}, "negative"),
        ({"outputs": ["p", "q"]}, "output names is 2"),
    ]:
        with pytest.raises(InputError, match=message):
            intsens.report(LINEAR, BOX, **options)
    with pytest.raises(InputError, match="finite range"):
        intsens.report(LINEAR, Box([0, 0], [1, np.inf]))
    with pytest.raises(InputError, match="finite range"):
        intsens.report(LINEAR, BOX, tolerance="1e400")
    with pytest.raises(InputError, match="exact weights"):
        intsens.report(LINEAR.with_parameters({"b1": intsens.Interval([0], [1])}), BOX)


def test_printed_digits_are_on_the_safe_side_of_the_claims(found):
    lower, upper = found.certificate.claims["error"]
    for o in range(2):
        proved, attained = map(Fraction, re.search(rf"y{o} +\w+ +\S+ +(\S+) +(\S+)\n", repr(found)).groups())
        assert (
            0.9999 * lower[o] < attained <= float(lower[o]) and float(upper[o]) <= proved < 1.0001 * upper[o]
        )
    assert (span(1 / 3, 2 / 3), span(1 / 3, 2 / 3, inward=True)) == (
        "[0.33333, 0.66667]",
        "[0.33334, 0.66666]",
    )
    assert span(1000.0001, 1000.0002) == "[1000.00009, 1000.0002]" and span(2, 1, inward=True) == "–"
    assert (given(Fraction(1200)), given(Fraction(1, 3))) == ("1200", "≈ 0.333333333333")
    assert bars([(0, np.inf), (0, 2)], [(0, 1), (1, 0)]) == [
        ((0.5, 99.5), (0.5, 50), None),
        ((0.5, 99.5), None, None),
    ]


@pytest.mark.parametrize(
    ("name", "shift", "message"),
    [
        ("output_max", -0.02, "the proved range"),
        ("output_min", 0.02, "the proved range"),
        ("derivative_max", -0.02, "derivative bounds"),
        ("derivative_formula", -0.9, r"formula \(13\)"),
        ("error", -0.1, "worst error"),
        ("error_shares", -0.1, "share"),
        ("linear_error", 1e-6, r"formula \(7\)"),
        ("linear_variance", 1e-6, r"formula \(8\)"),
        ("variance", -0.99, "moments of sampled noise"),
        ("mean_square", 100, "moments of sampled noise"),
        ("natural_indices", 1e-6, "natural indices"),
        ("indices", 0.1, "sampled ceilings"),
    ],
)
def test_the_float_check_catches_a_wrong_claim(found, name, shift, message):
    certificate = found.certificate
    wrong = Claim(*(end + shift * abs(end) for end in certificate.claims[name]))
    with pytest.raises(InternalError, match=message):
        check_floats(found.model, certificate.question, {**certificate.claims, name: wrong})


def test_sides_that_contradict_each_other_in_a_run_are_an_internal_error(monkeypatch):
    monkeypatch.setattr(
        "intsens.reports.certificates.sensitivity.derivative_bound",
        lambda *_, **__: intsens.Interval.empty((1, 2)),
    )
    with pytest.raises(InternalError, match="contradict"):
        intsens.report(LINEAR, BOX)


def test_a_users_model_beside_the_report_is_kept(tmp_path):
    intsens.save(controller(), path := tmp_path / "model.npz")
    before = path.read_bytes()
    intsens.report(LINEAR, BOX).write(tmp_path)
    assert path.read_bytes() == before


def test_the_pages_command_can_be_pasted_into_a_shell(tmp_path):
    intsens.save(LINEAR, path := tmp_path / "my net;1.onnx")
    assert "--model 'my net;1.onnx'<" in html.unescape(intsens.report(path, BOX).html())


def test_columns_line_up_under_wide_and_combining_letters():
    text = as_text("", [Section("", "", [Table(["name", "1"], [["角度", "2"], ["e\u0301", "3"]])])])
    assert text.splitlines()[-3:] == ["  name  1", "  角度  2", "  e\u0301     3"]


def test_onnxruntime_catches_a_misread_model(found, tmp_path):
    assert [each.values for each in found.checks if "onnxruntime" in each.floats] == [64]
    other = found.model._replace(files=save_example(tmp_path, controller(seed=2))[:1])
    with pytest.raises(InternalError, match="onnxruntime"):
        check_floats(other, found.certificate.question, found.certificate.claims)


def _wide_report(n_inputs):
    box = Box([0] * n_inputs, ["0.01"] * n_inputs, [HOSTILE, *(f"input {i}" for i in range(1, n_inputs))])
    net = controller(3, (n_inputs, 3, 2), "sigmoid")
    return intsens.report(
        net, box, tolerance="0.001", limit=["1", "1e-9"], outputs=["<b>", HOSTILE], max_boxes=1
    )


def test_many_inputs_give_a_short_report_in_which_names_stay_text():
    found = _wide_report(784)
    assert "The certificate has the inputs of each witness" in repr(found)
    assert len(found.html()) < 100_000 and len(repr(found).splitlines()) < 150
    assert "None of the other 778 inputs" in repr(found) and "only natural indices" in repr(found)
    assert "\x1b" not in repr(found) + found.html() and "\\x1b[2J[red]" in repr(found)
    assert "<script" not in found.html() and "&lt;script&gt;" in found.html()


_PROBE = """<iframe src="report.html" width="800" onload="
  const page = this.contentDocument, all = query => [...page.querySelectorAll(query)];
  document.body.textContent = JSON.stringify({
    titles: all('h2').map(h => h.textContent),
    text: page.body.innerText,
    foreign: all('script, b, [src], [href]').length,
    overflow: all('html, .scroll').some(e => e.scrollWidth > e.clientWidth),
    thinnest: Math.min(...all('.bar rect').map(bar => bar.getBoundingClientRect().width))})"></iframe>"""


def test_the_page_in_chromium(tmp_path):
    if not (
        browser := next(
            filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
        )
    ):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs Chromium on PATH")
    _wide_report(12).write(tmp_path)
    (tmp_path / "probe.html").write_text(_PROBE)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
    flags += " disable-component-update allow-file-access-from-files dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [browser, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    run = subprocess.run([*command, (tmp_path / "probe.html").as_uri()], capture_output=True, timeout=120)
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", run.stdout.decode(), re.DOTALL)[1]))
    assert (
        seen["titles"][:2] == ["Verdict", "Error budget by sensor"]
        and seen["titles"][-1] == "What is claimed"
    )
    assert "Refuted." in seen["text"] and "<script>document.title='x'</script>" in seen["text"]
    assert not seen["foreign"] and not seen["overflow"] and seen["thinnest"] > 0
