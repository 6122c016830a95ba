"""Batches on a real dask scheduler with two worker processes, all on 127.0.0.1."""

import logging
import os
import signal
import threading
from pathlib import Path

import joblib
import psutil
import pytest

import shatter
from shatter.batches import running
from shatter.batches.folder import Checkpoints
from tests.support.batch_faults import ENDLESS, faulty, job_file, mixed_batch, small, statuses, wait_for

dask, distributed = pytest.importorskip("dask"), pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """dask gives a task up when a second worker dies with it."""
    addresses = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    options = {"local_directory": str(tmp_path_factory.mktemp("dask")), "silence_logs": logging.CRITICAL}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 1}),
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **addresses, **options) as started,
    ):
        own = [psutil.Process(), *(psutil.Process(nanny.pid) for nanny in started.workers.values())]
        sockets = [socket for process in own for socket in process.net_connections()]
        assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}
        yield started


def test_a_cluster_gives_the_results_of_a_local_run(cluster, tmp_path, tmp_path_factory, monkeypatch):
    here = mixed_batch(tmp_path_factory.mktemp("here"), jobs=1)
    monkeypatch.chdir(tmp_path)  # which the workers do not follow
    with (
        distributed.Client(cluster, set_as_default=False) as client,
        joblib.parallel_config("dask", client=client),
    ):
        assert mixed_batch(Path()) == here
    assert cluster.scheduler.n_tasks >= len(here[0])


def test_faults_on_a_cluster_cost_only_their_own_jobs(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(running, "perform", faulty)
    faults = [small(100, "raise"), small(101, "die"), small(102, "hang", "timeout = 0.1\ngrace = 0.4")]
    once = small(103, f"kill-worker:{tmp_path / 'once'}")
    with distributed.Client(cluster, set_as_default=False) as client:
        result = shatter.batch(
            job_file(tmp_path, small(range(9)), *faults, once, small(range(9, 18))), scheduler=client
        )
    assert statuses(result) == [*["done"] * 9, "error", "crashed", "timeout", *["done"] * 10]
    assert (tmp_path / "once").exists()


@pytest.mark.slow
def test_a_job_that_always_kills_its_dask_worker_is_blamed_alone(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(running, "perform", faulty)
    path = job_file(tmp_path, small(100, "kill-worker"), small(range(6)))
    result = shatter.batch(path, scheduler=cluster.scheduler_address)
    assert statuses(result) == ["crashed", *["done"] * 6]


@pytest.mark.slow
def test_slices_bring_checkpoints_with_no_shared_disk_and_outlive_their_worker(
    cluster, tmp_path, monkeypatch
):
    checkpoints, keep = [], Checkpoints.keep

    def kept(self, job, saved):
        keep(self, job, saved)
        checkpoints.append(
            shatter.check(tmp_path / "jobs.results" / "checkpoints" / f"{job.id}.json").tally.lower
        )
        if len(checkpoints) == 2:
            raise KeyboardInterrupt
        threading.Timer(1, kill_the_busy_worker).start()

    def kill_the_busy_worker():
        (busy,) = wait_for(lambda: [each for each in cluster.scheduler.workers.values() if each.processing])
        os.kill(cluster.workers[busy.name].pid, signal.SIGKILL)

    monkeypatch.setattr(Checkpoints, "keep", kept)
    monkeypatch.setattr(
        Path, "touch", lambda _: None
    )  # with no ticket, the folder is out of the workers' reach
    with pytest.raises(shatter.Interrupted):
        shatter.batch(job_file(tmp_path, ENDLESS + "spread = false"), scheduler=cluster.scheduler_address)
    assert 0 < checkpoints[0] < checkpoints[1]
    with distributed.Client(cluster, set_as_default=False) as client:
        wait_for(
            lambda: not any(client.run(lambda dask_worker: dask_worker.state.executing_count).values()), 20
        )


@pytest.fixture
def empty_cluster():
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as started:
        yield started


def test_a_batch_with_no_workers_says_so_while_it_waits(empty_cluster, tmp_path):
    def leave(note):
        notes.append(note)
        os.kill(os.getpid(), signal.SIGINT)

    notes = []
    with pytest.raises(shatter.Interrupted):
        shatter.batch(job_file(tmp_path, small()), scheduler=empty_cluster.scheduler_address, note=leave)
    assert "no workers" in notes[0]


@pytest.mark.slow
def test_a_batch_ends_with_its_scheduler(empty_cluster, tmp_path):
    with pytest.raises(shatter.InputError, match="cluster failed"):
        shatter.batch(
            job_file(tmp_path, small()),
            scheduler=empty_cluster.scheduler_address,
            note=lambda _: empty_cluster.sync(empty_cluster.scheduler.close),
        )


def test_a_bad_address_is_a_clear_error(tmp_path):
    with pytest.raises(shatter.InputError, match="cannot reach a dask scheduler"):
        shatter.batch(job_file(tmp_path, small()), scheduler="nonsense://127.0.0.1")
