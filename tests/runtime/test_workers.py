"""The one map, and the processes and backends below it."""

import itertools
import math
import multiprocessing
import os
import signal
import sys
import threading
import time

import joblib
import pytest
from threadpoolctl import threadpool_info

import shatter
from shatter.model.threads import thread_count
from shatter.runtime import workers
from shatter.runtime.processes import Lost, call_in_child, pack_call, value_of
from shatter.runtime.stopping import Stop, stopping
from shatter.runtime.workers import Workers
from tests.support.arrangements import threshold
from tests.support.backends import Counting, WithoutCallbacks


def in_child(function, *arguments, limit=math.inf):
    return value_of(call_in_child(pack_call(function, *arguments), limit, lambda: True))


def started(jobs, stop, **options):
    found = Workers(jobs, stop, **options)
    found.start()
    return found


def square_or_die(task, stop):
    number, marker = task
    if number == 3 and not (marker and marker.exists()):
        if marker:
            marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return number * number


def test_tasks_survive_one_dead_worker_but_not_a_task_that_always_kills(tmp_path):
    def run(marker):
        return list(started(2, Stop()).map(square_or_die, [(number, marker) for number in range(8)]))

    assert run(tmp_path / "died") == [number * number for number in range(8)] and (tmp_path / "died").exists()
    with pytest.raises(Lost, match="SIGKILL"):
        run(None)


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_map_of_endless_tasks_ends_at_its_stop(jobs):
    stop, found = Stop(), []
    for number in started(jobs, stop, releases_gil=True).map(lambda task, _: task, itertools.count()):
        found.append(number)
        stop.interrupted = len(found) >= 20
    assert len(found) >= 20 and found == list(range(len(found)))


def test_tasks_stay_in_this_process_until_the_work_proves_long(monkeypatch):
    monkeypatch.setattr(workers, "SECONDS_BEFORE_PROCESSES", -1.0)
    places = []
    for place in Workers(2, Stop()).map(lambda *_: os.getpid(), range(6), lambda: len(places) >= 3):
        places.append(place)
    assert [place == os.getpid() for place in places] == [True] * 3 + [False] * 3


def test_a_call_that_overruns_its_limit_is_killed():
    with pytest.raises(Lost, match="did not stop"):
        in_child(time.sleep, 1000, limit=0.1)


def test_what_a_call_reads_or_prints_does_not_touch_its_pipes():
    assert in_child(lambda: (print("noise", flush=True), sys.stdin.read())) == (None, "")


def test_a_worker_uses_one_core(monkeypatch):
    def threads():
        import scipy.linalg  # noqa: F401

        return {thread_count(), joblib.cpu_count(), *(each["num_threads"] for each in threadpool_info())}

    assert in_child(threads) == {1}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_has_workers_of_its_own():
    def places():
        return set(started(2, Stop()).map(lambda *_: os.getppid(), range(4)))

    assert places() == {os.getpid()}
    fork = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(places() != {os.getpid()}))
    fork.start()
    fork.join(120)
    fork.kill()
    assert fork.exitcode == 0 and places() == {os.getpid()}


@pytest.mark.parametrize("kind", [Counting, WithoutCallbacks])
def test_a_count_goes_to_the_backend_that_the_calling_thread_chose(kind, monkeypatch):
    monkeypatch.setattr(workers, "SECONDS_BEFORE_PROCESSES", -1.0)
    with joblib.parallel_config(backend := kind(), n_jobs=2):
        assert shatter.count_halfspaces(threshold(4), jobs=1).count == 1882 and not backend.calls
        assert shatter.count_halfspaces(threshold(4)).count == 1882
    assert backend.calls and backend.sizes == [2] and not backend.is_running


@pytest.mark.parametrize(("n_jobs", "jobs", "size"), [(3, None, 3), (3, 2, 2), (1, None, 1), (None, 5, 5)])
@pytest.mark.parametrize("settings", [{}, {"backend": "threading"}])
def test_n_jobs_counts_unless_jobs_is_given(settings, n_jobs, jobs, size):
    with joblib.parallel_config(**settings, n_jobs=n_jobs), stopping() as stop:
        assert stop.wait_for(lambda: Workers(jobs, stop).size) == size


def test_a_task_of_joblib_does_not_send_work_back_to_its_backend():
    def task():
        with stopping() as stop:
            return threading.current_thread().name, Workers(2, stop, releases_gil=True).are_threads

    with joblib.parallel_config(Counting(), n_jobs=2):
        ((thread, stays),) = joblib.Parallel()([joblib.delayed(task)()])
    assert thread != "MainThread" and stays


def test_a_worker_starts_threads_for_its_steps_only_under_a_deadline():
    def is_on_this_thread(deadline):
        return Stop(deadline).wait_for(threading.get_ident) == threading.get_ident()

    assert in_child(is_on_this_thread, math.inf) and not is_on_this_thread(math.inf)
    assert not in_child(is_on_this_thread, time.time() + 1000)
