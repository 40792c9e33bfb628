import csv
import json
import os
import re
import signal
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

import intsens
from intsens import Network
from intsens.analyses.examples import cubic_network
from intsens.cli import main
from intsens.errors import InternalError
from intsens.reports import report as report_module
from intsens.search.loop import BranchAndBound
from tests.reports.examples import controller, python, save_example

REPORT = "report model.onnx --inputs inputs.csv -o out --max-boxes 30"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder with a model and a table, and gives its status and its output."""
    monkeypatch.chdir(tmp_path)
    save_example(tmp_path)

    def command(line):
        status, (out, err) = main(line.split()), capsys.readouterr()
        err = re.sub("Compiling.*\n", "", err)
        return status, json.loads(out) if "--json" in line and out else out + err

    return command


def _contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_help_imports_nothing_heavy():
    done = python("-X", "importtime", "-m", "intsens", "--help")
    assert done.returncode == 0
    assert not re.search(r"\| +(numpy|numba|onnx|jinja2)$", done.stderr, re.MULTILINE)
    listed = re.findall(r"^  ([a-z]+) ", done.stdout.partition("Commands:")[2], re.MULTILINE)
    assert listed == ["check", "compare", "demo", "indices", "inspect", "prune", "report", "verify"]


@pytest.mark.parametrize(("line", "status"), [("inspect model.onnx", 0), ("summon", 2), ("--help", 141)])
def test_a_closed_pipe_gives_no_false_status(tmp_path, line, status):
    save_example(tmp_path)
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "intsens", *line.split()]
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    done = subprocess.run(command, stdout=writer, stderr=writer, cwd=tmp_path, env=buffered)
    os.close(writer)
    assert done.returncode == status


def test_inspect(run):
    status, found = run("inspect model.onnx --json")
    assert (status, found["n_inputs"], found["n_outputs"], found["n_parameters"]) == (0, 2, 2, 22)
    assert [node["operation"] for node in found["nodes"]] == ["dense", "tanh", "dense"]
    assert "W1 [4, 2], b1 [4]" in run("inspect model.onnx")[1]


def test_inspect_imports_no_analysis(tmp_path):
    intsens.save(controller(), model := tmp_path / "model.npz")
    done = python("-X", "importtime", "-m", "intsens", "inspect", str(model))
    assert done.returncode == 0 and "intsens.network" in done.stderr
    assert not re.search(r"\| +(numba|onnx|scipy|intsens.search)$", done.stderr, re.MULTILINE)


def test_report_and_check(run, tmp_path):
    status, text = run(f"{REPORT} --limit 0.1 --name left --name right")
    assert status == 0 and re.search(r"right +proved", text) and "Estimate (7)" in text
    status, checked = run("check out/certificate.json --model model.onnx")
    digest = re.search(r"certificate has the SHA-256 (\w{64})", checked)[1]
    assert re.search(r"rate +0.1 +0.7 +0.005 \+ 2% of reading", checked)
    assert re.search("right +0.1 +proved", checked)
    assert status == 0 and digest in (tmp_path / "out/report.html").read_text(encoding="utf-8")

    status, found = run(f"{REPORT} --limit 0.1 --limit 0.01 --json")
    assert (status, found["status"], found["verdicts"]) == (1, "refuted", ["proved", "refuted"])
    assert run("check out/certificate.json --model model.onnx --json")[1]["claims"] == found["claims"]
    between = (found["claims"]["error"]["lower"][1] + found["claims"]["error"]["upper"][1]) / 2
    status, text = run(f"{REPORT} --limit 1 --limit {between} --max-boxes 1")
    assert status == 3 and "raise --max-boxes" in text

    intsens.save(controller(seed=2), "other.onnx")
    assert run("check out/certificate.json --model other.onnx")[0] == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("report model.onnx -o out", "Missing option '--inputs'"),
        ("report absent.onnx --inputs inputs.csv -o out", "absent.onnx: can't read"),
        ("report model.onnx --inputs swapped.csv -o out", "swapped.csv, line 2: the ends are swapped"),
        ("report model.onnx --inputs inputs.csv -o inputs.csv", "is a file"),
        ("report model.onnx --inputs out/report.html -o out", "an input and won't be overwritten"),
        (f"{REPORT} --limit much", "'much' is not a number"),
        (f"{REPORT} --rtol nan", "--rtol must be"),
        (f"{REPORT} --time-limit -1", "--time-limit must be"),
        (f"{REPORT} --workers 2 --scheduler there", "not both"),
        ("check out/certificate.json", "isn't a whole JSON file"),
        ("indices model.onnx --at inputs.csv --radius -1 -o out", "--radius"),
        ("verify model.onnx inputs.csv", "inputs.csv"),
        ("summon", "No such command"),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(run, tmp_path, line, message):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/report.html").write_bytes((tmp_path / "inputs.csv").read_bytes())
    (tmp_path / "out/certificate.json").write_text("earlier")
    (tmp_path / "swapped.csv").write_text("name,lower,upper\na,1,0\nb,0,1\n")
    before = _contents(tmp_path)
    status, text = run(line)
    assert (status, text.count("\n")) == (2, 1) and message in text
    assert _contents(tmp_path) == before


@pytest.mark.parametrize("error", [InternalError("a float is outside"), ZeroDivisionError()])
def test_a_fault_is_no_verdict_and_writes_nothing(run, tmp_path, monkeypatch, error):
    def fail(*_):
        raise error

    monkeypatch.setattr(report_module, "check_floats", fail)
    assert run(REPORT)[0] == 4 and not (tmp_path / "out").exists()


@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c_gives_the_sound_answer_so_far_and_a_second_quits(run, monkeypatch, presses):
    expand = BranchAndBound._expand
    monkeypatch.setattr(
        BranchAndBound,
        "_expand",
        lambda self: [*map(signal.raise_signal, [signal.SIGINT] * presses), expand(self)],
    )
    status, text = run(f"{REPORT} --rtol 0 --max-boxes 1000000")
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if presses == 1:
        assert status == 0 and "the search was interrupted" in text
        assert run("check out/certificate.json --model model.onnx")[0] == 0
    else:
        assert status == 130 and not os.path.exists("out")


def test_compiling_is_announced_once(tmp_path):
    program = (
        "from intsens.cli.running import announce_compiling; from intsens.arithmetic.jit import kernel\n"
        "announce_compiling(); kernel(lambda: 1)(); kernel(lambda: 2)()"
    )
    env = os.environ | {"INTSENS_CACHE_DIR": str(tmp_path)}
    assert [python("-c", program, env=env).stderr.count("Compiling") for _ in range(2)] == [1, 0]


def _property(tmp_path, least):
    declared = "".join(f"(declare-const {name} Real)" for name in ("X_0", "X_1", "Y_0"))
    bounds = "(assert (>= X_0 0))(assert (<= X_0 0.7))(assert (>= X_1 0.1))(assert (<= X_1 0.1))"
    (tmp_path / "unsafe.vnnlib").write_text(f"{declared}{bounds}(assert (>= Y_0 {least}))")
    intsens.save(Network.dense([[[1.0, 1.0]]], [[0.0]]), "sum.onnx")


@pytest.mark.parametrize(
    ("least", "status", "word", "theirs"),
    [("0.81", 0, "Proved", "unsat"), ("0.79", 1, "Refuted", "sat"), ("0.8", 3, "Undecided", "unknown")],
)
def test_verify(run, tmp_path, least, status, word, theirs):
    _property(tmp_path, least)
    line = "verify sum.onnx unsafe.vnnlib --max-boxes 20"
    found, text = run(f"{line} -o out")
    assert found == status and f"\n{word}: " in text
    assert bool(re.search(r"X_1 +0\.1\n", text)) == (status == 1)  # no double is in this side
    checked = run("check out/certificate.json --model sum.onnx")[1]
    assert f"Verdict: {word.lower()}" in checked and f"1 Y_0 >= {least}\n" in checked
    assert re.search(r"X_0 +0 +0\.7\n", checked)
    found, text = run(f"{line} --vnncomp")
    assert (found, text.split()[0]) == (status, theirs)
    if status == 1:
        x0, x1, y = map(
            Fraction, re.fullmatch(r"sat\n\(\(X_0 (.+)\)\n \(X_1 (.+)\)\n \(Y_0 (.+)\)\)\n", text).groups()
        )
        assert (
            Fraction("0.69") <= x0 <= Fraction("0.7") and x1 == Fraction("0.1") and abs(x0 + x1 - y) < 1e-15
        )


@pytest.mark.parametrize(
    ("least", "old", "new"),
    [("0.81", '"-0.81"', '"-0.79"'), ("0.79", '"-0.79"', '"-0.81"'), ("0.79", "[0.7", "[0.6")],
)
def test_a_changed_property_or_counterexample_fails(run, tmp_path, least, old, new):
    _property(tmp_path, least)
    run("verify sum.onnx unsafe.vnnlib -o .")
    text = (tmp_path / "certificate.json").read_text()
    assert old in text
    (tmp_path / "certificate.json").write_text(text.replace(old, new))
    assert run("check certificate.json")[0] == 1


def test_compare(run):
    net = controller()
    intsens.save(net.with_parameters({"b2": net.parameters[3].values + np.array([0.25, 0])}), "other.onnx")
    status, found = run("compare model.onnx other.onnx --inputs inputs.csv --json")
    assert status == 0 and found["claims"]["difference"]["upper"] == pytest.approx([0.25, 0], abs=1e-6)
    status, text = run("compare model.onnx other.onnx --inputs inputs.csv --limit 0.2 -o out")
    assert status == 1 and "Witness that y0 exceeds its limit" in text
    assert run("check out/certificate.json --model other.onnx --model model.onnx")[0] == 0
    assert run("check out/certificate.json --model model.onnx") == (
        2,
        "intsens: the certificate needs the model 'other.onnx'; give it with --model\n",
    )


def test_prune(run, tmp_path):
    save_example(tmp_path, cubic_network(), "name,lower,upper\nt,-3,5\n")
    status, found = run("prune model.onnx --inputs inputs.csv --max-error 0 -o out --json")
    assert (status, found["status"], found["claims"]["difference"]["upper"]) == (0, "proved", [0])
    assert intsens.load("out/pruned.onnx").n_parameters == 13
    assert run("check out/certificate.json --model model.onnx")[0] == 0
    assert "won't be overwritten" in run("prune out/pruned.onnx --inputs inputs.csv --max-error 0 -o out")[1]


def test_indices(run, tmp_path):
    save_example(tmp_path, cubic_network(), "t\n1\n2.5\n")
    status, text = run("indices model.onnx --at inputs.csv --radius 1 -o out")
    assert status == 0 and "W1[1,0]" in text
    with open("out/indices.csv", newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    lower, upper = Fraction(rows[1]["lower"]), Fraction(rows[1]["upper"])
    assert len(rows) == 32 and lower <= Fraction(11, 45) <= upper < lower + 1e-6
    assert (tmp_path / "out/indices.png").read_bytes().startswith(b"\x89PNG")
    status, checked = run("check out/certificate.json --model model.onnx")
    assert status == 0 and re.search(r"1 +2\.5\n.*up to 1 \+ 0% of its size, in 30 slices", checked)


def test_demo(run, tmp_path):
    status, found = run("demo -o shown --json")
    assert (status, found["report"]["status"]) == (0, "proved")
    first, open_question, second = (section["tables"][0]["rows"] for section in found["papers"])
    assert all(0 <= float(row[3]) - float(row[4]) < 2e-6 for row in first)
    assert all(float(row[3]) < float(row[2]) for row in open_question)
    assert float(open_question[0][4]) < 0.26 < 0.5 == float(open_question[0][2])
    assert len(second) == 16 and (tmp_path / "shown/figure1.png").stat().st_size > 10_000
    assert run("check shown/certificate.json")[0] == 0


@pytest.mark.parametrize(
    ("model", "inputs"),
    [
        ("polar/nn_6_sigmoid.onnx", None),
        ("archcomp2024/Attitude-Control/model.onnx", None),
        ("vnncomp2021/acasxu/ACASXU_run2a_1_1_batch_2000.onnx", "vnncomp2021/acasxu/prop_3.vnnlib"),
    ],
)
def test_real_controllers(run, tmp_path, shared, model, inputs):
    networks = shared / "networks"
    if inputs is None:
        box = json.loads((networks / "boxes.json").read_text())[model]
        rows = (f"x{i},{lo},{hi}\n" for i, (lo, hi) in enumerate(zip(box["lo"], box["hi"], strict=True)))
        (tmp_path / "inputs.csv").write_text("name,lower,upper\n" + "".join(rows))
    table = networks / inputs if inputs else "inputs.csv"
    status, found = run(
        f"report {networks / model} --inputs {table} --tolerance 1%FS --max-boxes 8 -o out --json"
    )
    assert status == 0 and all(check["values"] for check in found["float_checks"])
    assert run(f"check out/certificate.json --model {networks / model}")[0] == 0
