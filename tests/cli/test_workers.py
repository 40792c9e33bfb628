"""The same certificate must come from threads, from processes, and from a cluster that loses a worker."""

import os
import socket

import dask
import pytest
from distributed import Client, LocalCluster

import intsens
from intsens.cli import main
from intsens.search.loop import BranchAndBound
from tests.reports.examples import controller, save_example


@pytest.fixture
def compare(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_example(tmp_path, controller(1, (4, 40, 40, 1)), "a -2 2\nb -2 2\nc -2 2\nd -2 2\n")
    intsens.save(controller(2, (4, 40, 40, 1)), "other.onnx")

    def run(*options):
        line = "compare model.onnx other.onnx --inputs inputs.csv -o . --max-boxes 2500"
        assert main([*line.split(), *options]) == 0
        return (tmp_path / "certificate.json").read_bytes()

    return run


def test_processes(compare, monkeypatch):
    from concurrent.futures import ProcessPoolExecutor

    submit, sent = ProcessPoolExecutor.submit, []
    monkeypatch.setattr(ProcessPoolExecutor, "submit", lambda *call: sent.append(1) or submit(*call))
    assert compare("--workers", "2") == compare() and sent


def test_a_cluster_in_which_a_worker_dies(compare, monkeypatch):
    local, expand, killed = compare(), BranchAndBound._expand, []

    def die_on_the_next_task():
        from intsens.search import executors

        executors.single_blas_thread = lambda: os._exit(1)

    def expand_and_kill(self):
        if self.count > 300 and not killed:
            killed.append(min(client.nthreads()))
            client.run(die_on_the_next_task, workers=killed)
        expand(self)

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        monkeypatch.setattr(BranchAndBound, "_expand", expand_and_kill)
        assert compare("--scheduler", cluster.scheduler_address) == local
        assert killed[0] not in client.nthreads()
        assert main(["check", "certificate.json", "--scheduler", cluster.scheduler_address]) == 0


def test_a_scheduler_that_does_not_answer_is_bad_input(capsys):
    with socket.socket() as ours, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        ours.bind(("127.0.0.1", 0))
        assert (
            main(["check", "certificate.json", "--scheduler", f"tcp://127.0.0.1:{ours.getsockname()[1]}"])
            == 2
        )
    assert "can't reach the scheduler" in capsys.readouterr().err
