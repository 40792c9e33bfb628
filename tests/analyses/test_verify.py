import csv

import numpy as np
import pytest

import intsens
from intsens import Box, InputError, Network
from intsens.formats.properties.vnnlib import Case, Property

IDENTITY = Network.dense([[[1.0]]], [[0.0]])
UNIT = "(assert (>= X_0 0)) (assert (<= X_0 1))"


def verdict(tmp_path, assertions, net=IDENTITY, **options):
    path = tmp_path / "property.vnnlib"
    path.write_text(f"(declare-const X_0 Real) (declare-const Y_0 Real) {assertions}")
    return intsens.verify(net, path, **options)


@pytest.mark.parametrize(
    ("assertions", "status"),
    [
        (f"{UNIT} (assert (or (>= Y_0 0.9) (<= Y_0 -1))) (assert (<= Y_0 0.5))", "proved"),
        (f"{UNIT} (assert (or (>= Y_0 0.9) (<= Y_0 -1)))", "refuted"),
        (f"{UNIT} (assert (>= Y_0 1))", "refuted"),
        (f"{UNIT} (assert (>= Y_0 0.30001)) (assert (<= Y_0 0.30002))", "refuted"),
        (f"{UNIT} (assert (>= Y_0 (+ X_0 0.001)))", "proved"),
        (UNIT, "refuted"),
        ("(assert (>= Y_0 1000))", "refuted"),
        ("(assert (>= X_0 0.1)) (assert (<= X_0 0.1)) (assert (>= Y_0 0.05))", "refuted"),
    ],
)
@pytest.mark.parametrize("precision", [53, 128])
def test_small_properties(tmp_path, assertions, status, precision):
    assert verdict(tmp_path, assertions, precision=precision).status == status


@pytest.mark.parametrize("unsafe", ["(>= Y_0 1.00000000000001)", "(> Y_0 1)"])
def test_a_near_miss_is_no_counterexample(tmp_path, unsafe):
    assert verdict(tmp_path, f"{UNIT} (assert {unsafe})", max_boxes=500).status != "refuted"


def test_an_empty_box_is_named(tmp_path):
    result = verdict(tmp_path, "(assert (>= X_0 1.5)) (assert (<= X_0 0.5)) (assert (>= Y_0 0))")
    assert result.status == "proved"
    assert "X_0" in result.message


def test_a_case_with_no_clauses_holds_no_point():
    nothing, everything = (Case(Box([0], [1]), clauses) for clauses in ((), ((),)))
    assert intsens.verify(IDENTITY, Property(1, 1, (nothing,))).status == "proved"
    assert intsens.verify(IDENTITY, Property(1, 1, (nothing, everything))).status == "refuted"


def test_a_narrow_spike_is_found_and_a_spent_budget_proves_nothing(tmp_path):
    peak, width = 0.3183, 1e-7
    spike = Network.dense(
        [np.ones((3, 1)), np.array([[1, -2, 1]]) / width], [[width - peak, -peak, -width - peak], [0]], "relu"
    )
    assertions = f"{UNIT} (assert (>= Y_0 0.9))"
    assert verdict(tmp_path, assertions, spike, max_boxes=1).status == "undecided"
    result = verdict(tmp_path, assertions, spike)
    assert result.status == "refuted"
    assert result.outputs.lo >= 0.9
    assert abs(result.witness[0] - peak) < width


def test_a_property_for_another_network_is_refused(tmp_path):
    with pytest.raises(InputError, match="1 inputs and 1 outputs"):
        verdict(tmp_path, UNIT, Network.dense([[[1.0, 1.0]]], [[0.0]]))


def test_no_shared_verdict_is_wrong(shared):
    folder, undecided = shared / "networks", 0
    for row in csv.DictReader((folder / "verdicts.csv").read_text().splitlines()):
        net = intsens.load(folder / row["network"])
        result = intsens.verify(net, folder / row["property"], max_boxes=600 if net.n_inputs < 100 else 1)
        assert result.status in ("undecided", {"sat": "refuted", "unsat": "proved"}[row["verdict"]]), row
        undecided += result.status == "undecided"
    assert undecided <= 10
