"""Batches on a real dask scheduler with two worker processes, all on 127.0.0.1."""

import logging
import os
import signal

import psutil
import pytest

import shatter
from shatter.batches import running
from tests.support.batch_faults import ENDLESS, HARD, faulty, files_in, job_file, small, statuses, wait_for

dask, distributed = pytest.importorskip("dask"), pytest.importorskip("distributed")

COUNT = '[[job]]\ncommand = "count"\nnetwork = "matrix"\nd = 2\nr = 1\nindices = "points.csv"\n'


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


def without_times(result):
    return [row | {"seconds": 0} for row in result.rows()]


def test_a_cluster_gives_the_verdicts_and_certificates_of_a_local_run(cluster, tmp_path, monkeypatch):
    (tmp_path / "points.csv").write_text("0,0\n0,1\n1,0\n1,1\n")
    job_file(tmp_path, small(range(20)), COUNT, COUNT.replace("count", "verify"), HARD + "spread = true")
    monkeypatch.chdir(tmp_path)  # which the workers do not follow
    there = shatter.batch("jobs.toml", out="there", scheduler=cluster.scheduler_address)
    here = shatter.batch("jobs.toml", out="here", jobs=1)
    assert there.ok and there.ran == 23 and without_times(there) == without_times(here)
    assert files_in(there.folder / "certificates") == files_in(here.folder / "certificates")
    assert cluster.scheduler.n_tasks > 23 + 2


def test_faults_on_a_cluster_cost_only_their_own_jobs(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(running, "perform", faulty)
    faults = [small(100, "raise"), small(101, "die"), small(102, "hang", "timeout = 0.1\ngrace = 0.4")]
    once = small(103, f"kill-dask-worker:{tmp_path / 'once'}")
    with distributed.Client(cluster, set_as_default=False) as client:
        result = shatter.batch(
            job_file(tmp_path, small(range(9)), *faults, once, small(range(9, 18))), scheduler=client
        )
    assert statuses(result) == [*["done"] * 9, "error", "crashed", "timeout", *["done"] * 10]
    assert (tmp_path / "once").exists()


def test_a_job_that_always_kills_its_dask_worker_is_blamed_alone(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(running, "perform", faulty)
    path = job_file(tmp_path, small(100, "kill-dask-worker"), small(range(6)))
    result = shatter.batch(path, scheduler=cluster.scheduler_address)
    assert statuses(result) == ["crashed", *["done"] * 6]


@pytest.mark.slow
def test_checkpoints_reach_the_driver_and_a_moved_job_goes_on_from_them(cluster, tmp_path, monkeypatch):
    path, orders, begin = job_file(tmp_path, ENDLESS + "spread = false"), [], running.Run._begin
    killed = []

    def noted(run, job):
        attempt = begin(run, job)
        orders.append(attempt.order)
        return attempt

    def watch(share):
        if not killed and files_in(tmp_path / "jobs.results" / "checkpoints"):
            (busy,) = (each for each in cluster.scheduler.workers.values() if each.processing)
            killed.append(cluster.workers[busy.name].pid)
            os.kill(killed[0], signal.SIGKILL)
        if len(orders) > 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(running.Run, "_begin", noted)
    with pytest.raises(shatter.Interrupted):
        shatter.batch(path, scheduler=cluster.scheduler_address, progress=watch)
    assert not orders[0].checkpoint and b"box" in orders[1].checkpoint
    with distributed.Client(cluster, set_as_default=False) as client:
        wait_for(
            lambda: not any(client.run(lambda dask_worker: dask_worker.state.executing_count).values()), 20
        )


def test_a_batch_with_no_workers_says_so_while_it_waits(tmp_path, capsys):
    def leave(share):
        raise KeyboardInterrupt

    with (
        distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as empty,
        pytest.raises(shatter.Interrupted),
    ):
        shatter.batch(job_file(tmp_path, small()), scheduler=empty.scheduler_address, progress=leave)
    assert "no workers" in capsys.readouterr().err


def test_a_bad_address_is_a_clear_error(tmp_path):
    with pytest.raises(shatter.InputError, match="cannot reach a dask scheduler"):
        shatter.batch(job_file(tmp_path, small()), scheduler="nonsense://127.0.0.1")
