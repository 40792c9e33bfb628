import json
import os
import shutil
from pathlib import Path

import pytest

from intsens import Box, InputError, Network
from intsens.testing import Baseline, Failure, Refuted, Undecided
from tests.networks import random_network

VERSION_1 = Path(__file__).with_name("baseline_version_1.json")
BOX, TOLERANCE = Box([-1, 0], [1, "0.3"]), [0.125, "2% + 0.01"]


def linear(gain=1.0):
    """Its worst error is gain · (2 · 0.125 + 3 · (0.31 / 0.98 − 0.3)) = gain · 0.2989795…"""
    return Network.dense([[[2 * gain, -3 * gain]]], [[0.0]])


@pytest.fixture
def stored(tmp_path):
    return Path(shutil.copy(VERSION_1, tmp_path / "test.error.json"))


def test_version_1_is_what_is_written(tmp_path):
    Baseline(tmp_path / "new", "test", update=True).error(linear(), BOX, TOLERANCE)
    (path,) = (tmp_path / "new").iterdir()
    assert path.name == "test.error.json" and path.read_text() == VERSION_1.read_text()


@pytest.mark.parametrize(
    ("gain", "options"), [(0.5, {}), (1.009, {}), (1, {"slack": 0}), (2, {"margin": 0.3})]
)
def test_proved_fine(stored, gain, options):
    verdicts = []
    Baseline(stored.parent, "test", on_verdict=verdicts.append).error(linear(gain), BOX, TOLERANCE, **options)
    assert verdicts == ["proved fine"] and stored.read_text() == VERSION_1.read_text()


@pytest.mark.parametrize(("gain", "options"), [(1.011, {}), (1.00001, {"slack": 0})])
def test_proved_worse(stored, gain, options):
    with pytest.raises(Refuted, match=r"^proved worse: the error of output 0 .* test\.error\.json") as caught:
        Baseline(stored.parent, "test").error(linear(gain), BOX, TOLERANCE, **options)
    assert caught.value.line.startswith("assert_error_below(net, [")
    assert stored.read_text() == VERSION_1.read_text()


def test_every_quantity_passes_unchanged_and_is_undecided_without_a_budget(tmp_path):
    net, other = random_network(1, ("tanh",)), random_network(2, ("tanh",))
    for method, arguments in ("error", (BOX, 0.1)), ("derivative", (BOX,)), ("difference", (other, BOX)):
        getattr(Baseline(tmp_path, "test", update=True), method)(net, *arguments)
        getattr(Baseline(tmp_path, "test"), method)(net, *arguments)
        with pytest.raises(Undecided):
            getattr(Baseline(tmp_path, "test"), method)(net, *arguments, max_boxes=1)


def test_a_missing_baseline_fails_and_is_not_written(tmp_path):
    with pytest.raises(Failure, match=r"no baseline .* --intsens-update"):
        Baseline(tmp_path, "test").derivative(linear(), BOX)
    assert not any(tmp_path.iterdir())


def test_another_question_fails(stored):
    two_outputs = Network.dense([[[0, 0], [0, 0]]], [[0, 0]])
    for question in (
        (linear(), Box([0, 0], [1, "0.3"]), TOLERANCE),
        (linear(), BOX, 0),
        (two_outputs, BOX, TOLERANCE),
    ):
        with pytest.raises(Failure, match=r"recorded with different (in|out)puts"):
            Baseline(stored.parent, "test").error(*question)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"version": 1', '"version": 2'),
        ('"0.29898"', "NaN"),
        ('"0.29898"', '"inf"'),
        ('"0.29898"', '"[entire]"'),
        ('"0.29898"', "null"),
        ('"bounds"', '"limits"'),
        ('  "bounds"', '<<<<<<< HEAD\n  "bounds"'),
    ],
)
def test_a_damaged_or_newer_file_is_named(stored, old, new):
    stored.write_text(stored.read_text().replace(old, new))
    with pytest.raises(InputError, match=r"test\.error\.json: "):
        Baseline(stored.parent, "test").error(linear(), BOX, TOLERANCE)


def test_a_failed_update_keeps_the_old_file(stored, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    with pytest.raises(Undecided, match="no finite bound"):
        Baseline(stored.parent, "test", update=True).error(
            linear(), Box([0, 0], [1, "inf"]), TOLERANCE, max_boxes=1
        )
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space"):
        Baseline(stored.parent, "test", update=True).error(linear(2), BOX, TOLERANCE)
    assert list(stored.parent.iterdir()) == [stored] and stored.read_text() == VERSION_1.read_text()


def test_each_check_has_a_file_of_its_own_in_the_folder(tmp_path):
    tests = ["test[a]", "test[A]", "test[a/b]", "test[a:b]", "test[../../x]", f"test[{'long' * 99}]"]
    for test in tests:
        baseline = Baseline(tmp_path, test, update=True)
        baseline.derivative(linear(), BOX)
        baseline.derivative(linear(), BOX, name="again")
    assert len({path.name.lower() for path in tmp_path.glob("*.json")}) == 2 * len(tests)
    assert list(json.loads(next(tmp_path.iterdir()).read_text())["bounds"])[1] == "output 0 in input 1"
    with pytest.raises(InputError, match="its own name"):
        baseline.derivative(linear(), BOX)
