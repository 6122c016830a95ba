"""One batch on each kind of joblib backend, and jobs that are cut into slices."""

import json
from dataclasses import replace

import joblib
import numpy as np
import pytest

import shatter
from shatter.batches import perform, running
from shatter.batches.folder import Checkpoints
from tests.support.backends import Counting
from tests.support.batch_faults import CASES, faulty, job_file, mixed_batch, order_for, small, statuses


@pytest.fixture(scope="module")
def local_results(tmp_path_factory):
    return mixed_batch(tmp_path_factory.mktemp("local"), jobs=1)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("name", ["loky", "threading", "multiprocessing", "sequential"])
def test_joblibs_own_backends_give_the_results_of_a_local_run(name, local_results, tmp_path):
    with joblib.parallel_config(name, n_jobs=2):
        assert mixed_batch(tmp_path) == local_results


def test_a_registered_backend_gets_the_jobs_and_the_subtrees(local_results, tmp_path, monkeypatch):
    monkeypatch.setattr("shatter.runtime.workers.SECONDS_BEFORE_PROCESSES", -1.0)
    monkeypatch.setattr("shatter.search.tree.driver._WORTH_SPREADING", -1.0)
    backend = Counting()
    monkeypatch.setitem(joblib.parallel.BACKENDS, "ours", None)  # so that it is removed again
    joblib.register_parallel_backend("ours", lambda **_: backend)
    assert mixed_batch(tmp_path, backend="ours", jobs=2) == local_results
    assert backend.calls > len(local_results[0]) + 1 and backend.sizes == [2] and not backend.is_running


def test_the_command_line_names_a_backend(tmp_path, cli):
    path = job_file(tmp_path, small())
    refused = cli("batch --backend nonsense", path)
    assert refused.status == 2 and "nonsense" in refused.err and "loky" in refused.err
    assert "is for the backend dask" in cli("batch --backend loky --scheduler tcp://127.0.0.1:1", path).err
    assert cli("batch --backend threading --jobs 2", path).status == 0


def test_a_dead_worker_of_loky_costs_no_job(tmp_path, monkeypatch):
    monkeypatch.setattr(running, "perform", faulty)
    path = job_file(tmp_path, small(range(3)), small(100, f"kill-worker:{tmp_path / 'once'}"), small(3))
    assert statuses(shatter.batch(path, backend="loky", jobs=2)) == ["done"] * 5
    assert (tmp_path / "once").exists()


def in_slices(order, seconds):
    """The outcome of a job on a worker with no shared disk, and its checkpoint after each slice."""
    order, checkpoints = replace(order, seconds=seconds), []
    while not (reply := perform.perform(order)).outcome:
        checkpoints.append(reply.saved)
        saved = order.saved if reply.search else reply.saved
        order = replace(order, saved=saved, search=reply.search, spent=reply.spent)
    return reply.outcome, checkpoints


FACTORS = json.dumps(str(CASES / "tt-3-2-4-k20.factors.csv"))
POINTS = json.dumps(str(CASES / "random-30x6.points.csv"))


@pytest.mark.parametrize(
    "job",
    [
        'command = "count"\nnetwork = "matrix"\nshape = [4, 4]\nr = 2\nbudget = 300_000',
        f'command = "count"\nnetwork = "halfspaces"\npoints = {POINTS}',
    ],
    ids=["budget", "halfspaces"],
)
def test_a_result_does_not_depend_on_where_its_slices_end(tmp_path, job, monkeypatch):
    monkeypatch.setattr("shatter.counting.walk.tree._PIECE", 200_000)
    order = order_for(job_file(tmp_path, f"[[job]]\n{job}"))
    whole, _ = in_slices(order, 1e9)
    sliced, checkpoints = in_slices(order, 0.0)
    assert len(checkpoints) > 2 and checkpoints[0] != checkpoints[-1]
    assert sliced.status == "done" and sliced.certificate == whole.certificate
    assert sliced.result | {"seconds": 0} == whole.result | {"seconds": 0}


def test_slices_share_one_timeout(tmp_path):
    text = '[[job]]\ncommand = "count"\nnetwork = "matrix"\nshape = [6, 5]\nr = 2\ntimeout = 1000'
    reply = perform.perform(order_for(job_file(tmp_path, text), spent=999.9))
    assert (reply.outcome.status, reply.outcome.message) == ("timeout", "stopped after 1000 s")
    assert 1000 <= reply.outcome.seconds < 1100


def test_grow_hands_back_a_larger_set_where_there_is_no_shared_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(perform, "_GROW_SLICE_SECONDS", 0.0)
    text = '[[job]]\ncommand = "grow"\nnetwork = "tt"\nd = 3\nr = 2\np = 4\ninputs = "factors"\ntimeout = 600'
    elsewhere = Checkpoints(tmp_path / "absent", tmp_path / "absent" / "ticket")
    reply = perform.perform(order_for(job_file(tmp_path, text), checkpoints=elsewhere))
    (tmp_path / "set.json").write_bytes(reply.saved[".json"])
    assert reply.outcome is None and shatter.check(tmp_path / "set.json").verdict == "shattered"


def test_a_count_of_half_spaces_that_is_to_spread_is_judged_by_all_the_workers(tmp_path):
    np.savetxt(tmp_path / "many.csv", np.random.default_rng(0).integers(-99, 99, (300, 12)), "%d", ",")
    text = '[[job]]\ncommand = "count"\nnetwork = "halfspaces"\npoints = "many.csv"\nspread = true'
    (row,) = shatter.batch(job_file(tmp_path, text), backend="threading", jobs=3).rows()
    assert row["status"] == "error" and "on 3 cores" in row["note"]
