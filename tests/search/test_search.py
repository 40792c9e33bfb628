import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import intsens
from intsens import Box, Search
from intsens.network import Hinge, Node
from intsens.search import ProofError, Replay
from intsens.search.boxes import LEAF, children, trimmed, trims_to
from intsens.search.executors import Workers
from tests.networks import random_box, random_network

NET, BOX = random_network(2, ["tanh"], inputs=3, width=12, gain=3), Box([-1] * 3, [1] * 3)


def derivatives(**options):
    return intsens.jacobian_range(NET, BOX, **options)


@pytest.fixture(scope="module")
def proof():
    search = Search(max_boxes=400)
    intsens.output_range(NET, BOX, search=search)
    return search.record[0]


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("analysis", [intsens.output_range, intsens.jacobian_range, intsens.error_bound])
def test_a_recorded_proof_replays_to_the_same_result(seed, analysis):
    net, search = random_network(seed, outputs=1), Search(max_boxes=150 if seed else 12)
    question = (net, random_box(seed, net), *["1% + 0.1"] * (analysis is intsens.error_bound))
    result = analysis(*question, search=search)
    assert repr(analysis(*question, search=Replay(record=list(search.record)))) == repr(result)
    if not seed:
        assert analysis(*question, precision=128, search=Replay(record=search.record)).boxes == result.boxes


@pytest.mark.parametrize("analysis", [intsens.jacobian_range, intsens.error_bound])
def test_a_proof_with_taylor_models_replays_on_arb(analysis):
    net, search = random_network(4, ["tanh"], inputs=3, width=4, outputs=1), Search(max_boxes=40)
    question = (net, Box([-0.3] * 3, [0.3] * 3), *["0.01"] * (analysis is intsens.error_bound))
    result = analysis(*question, search=search)
    assert 2 in search.record[0].orders
    assert analysis(*question, precision=128, search=Replay(record=search.record)).boxes == result.boxes


def test_a_maximum_along_a_ridge_takes_few_boxes():
    """tanh′ peaks on a whole plane here, which bounds of the first order would have to cover finely."""
    net = intsens.Network.dense([[[0.5, -0.4, 0.3, 0.6]], [[1.0]]], [[0.1], [0.0]], "tanh")
    result = intsens.jacobian_range(net, Box([-0.3] * 4, [0.3] * 4), rtol=1e-4, max_boxes=2000)
    assert result.converged
    assert result.outer[0, 0].hi >= 0.5


def damages(proof):
    last_split = np.flatnonzero(proof.splits >= 0)[-1]
    yield "tightened claim", replace(proof, claims=proof.claims - 0.01)
    yield (
        "missing piece",
        replace(proof, splits=proof.splits[:-1], trims=proof.trims[:-1], orders=proof.orders[:-1]),
    )
    yield "no splits", replace(proof, splits=np.array([LEAF]), trims=proof.trims[:1], orders=proof.orders[:1])
    yield (
        "another split",
        replace(
            proof,
            splits=np.where(
                np.arange(len(proof.splits)) <= last_split, np.minimum(proof.splits, 0), proof.splits
            ),
        ),
    )
    yield "greedy trims", replace(proof, trims=np.maximum(proof.trims, 100))
    yield "unknown order", replace(proof, orders=proof.orders + 2)
    yield "NaN claim", replace(proof, claims=proof.claims * np.nan)
    yield "stray witness", replace(proof, witness=proof.witness + 99)


def test_damaged_proofs_fail(proof):
    assert proof.trims.any()
    for name, damaged in damages(proof):
        with pytest.raises(ProofError):
            intsens.output_range(NET, BOX, search=Replay(record=[damaged]))
            pytest.fail(f"accepted: {name}")


def test_claims_leave_room_for_another_blas_where_every_probe_is_flat():
    net = random_network(1, ["relu"], width=20, outputs=1, gain=3)
    box, search = Box([-1, -1], [1, 1]), Search(max_boxes=1)
    top = intsens.linear_bounds(net, box).hi
    net = net.with_parameters({"b2": net.parameters[-1].values - top + 0.01})
    net = replace(net, nodes=(*net.nodes, Node(Hinge(), (len(net.nodes),))))
    assert intsens.output_range(net, box, search=search).inner.hi == 0
    lowered = replace(search.record[0], claims=search.record[0].claims - [0, 1e-12])
    assert intsens.output_range(net, box, search=Replay(record=[lowered])).outer.hi > 0


def test_claims_leave_room_for_another_blas_where_twin_units_cancel():
    """The output is 0, so its bound is all rounding, and a share of its value is no room."""
    net = intsens.Network.dense([[[0.3], [0.3]], [[0.7, -0.7]]], [[0.1, 0.1], [0.0]], "tanh")
    box, search = Box([0.5], [0.5001]), Search(max_boxes=3, atol=0)
    assert intsens.output_range(net, box, search=search).outer.mag < 1e-12
    assert 2 in search.record[0].orders
    lowered = replace(search.record[0], claims=search.record[0].claims * (1 - 1e-4))
    assert intsens.output_range(net, box, search=Replay(record=[lowered])).outer.contains(0)


def test_each_way_of_stopping_says_so_and_is_sound():
    inner, stopped = derivatives(max_boxes=300).inner, Search()
    stopped.interrupt.set()
    for reason, options in [
        ("max_boxes", {"max_boxes": 7}),
        ("time_limit", {"time_limit": 0}),
        ("interrupted", {"search": stopped}),
    ]:
        result = derivatives(**options)
        assert (result.stopped, result.converged) == (reason, False)
        assert result.boxes <= 7
        assert np.all((result.outer.lo <= inner.lo) & (inner.hi <= result.outer.hi))


def test_progress_is_reported_and_a_bar_is_drawn(capsys, monkeypatch):
    seen = []
    derivatives(max_boxes=50, progress=seen.append)
    assert [state.boxes for state in seen] == sorted({state.boxes for state in seen})
    assert seen[0].max_boxes == 50
    monkeypatch.setattr("intsens.search.progress._QUIET_SECONDS", 0)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    derivatives(max_boxes=50, progress=True)
    assert "derivatives" in capsys.readouterr().err


def test_the_result_does_not_depend_on_the_executor():
    alone = derivatives(max_boxes=1500)
    spawn = multiprocessing.get_context("spawn")
    for executor in (ThreadPoolExecutor(1), ProcessPoolExecutor(2, spawn)):
        with executor:
            result = derivatives(max_boxes=1500, executor=executor)
        assert (result.outer == alone.outer).all()
        assert np.array_equal(result.argmax, alone.argmax)


def die_elsewhere(parent, number):
    return number if os.getpid() == parent else os._exit(1)


def test_a_dead_process_loses_no_task():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        assert Workers(executor, os.getpid()).map(die_elsewhere, [(1,), (2,)]) == [1, 2]


def test_open_boxes_stay_few_once_memory_is_short(monkeypatch):
    most = []
    for room in (2**24, 600):
        monkeypatch.setattr("intsens.search.loop._OPEN_NUMBERS", room)
        monkeypatch.setattr("intsens.search.loop._MOST_IN_ROUND", 16)
        seen = []
        derivatives(max_boxes=1500, rtol=1e-6, progress=seen.append)
        most.append(max(state.open_boxes for state in seen))
    assert most[1] < most[0] / 1.5


def test_trims_keep_what_they_must_and_children_cover_their_parent():
    rng = np.random.default_rng(0)
    lo, keep_lo, keep_hi, hi = np.sort(
        rng.choice([-np.inf, -1e308, -1, 0.1, 0.1 + 2e-17, 0.7, 3, 1e308, np.inf], (4, 900, 2)), axis=0
    )
    proper = ((keep_lo < np.inf) & (keep_hi > -np.inf)).all(axis=1)
    lo, keep_lo, keep_hi, hi = lo[proper], keep_lo[proper], keep_hi[proper], hi[proper]
    low, high = trimmed(lo, hi, trims_to(lo, hi, keep_lo, keep_hi))
    assert np.all((lo <= low) & (low <= keep_lo) & (keep_hi <= high) & (high <= hi))
    assert (low > lo).any()
    child_lo, child_hi, _ = children(lo, hi, np.ones(len(lo), dtype=int))
    assert np.array_equal([child_lo[0::2], child_hi[1::2]], [lo, hi])
    assert np.array_equal(child_hi[0::2, 1], child_lo[1::2, 1])
