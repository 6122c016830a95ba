"""Pools of threads and of processes."""

import itertools
import os
import signal
import time
from contextlib import closing

import pytest

from shatter.runtime import workers
from shatter.runtime.processes import Lost, Processes
from shatter.runtime.stopping import Stop
from shatter.search.tree import rounds


def square_or_die(task, stop):
    number, driver, marker = task
    assert os.getpid() != driver
    if number == 3 and not (marker and marker.exists()):
        if marker:
            marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return number * number


def test_tasks_survive_one_dead_worker_but_not_a_task_that_always_kills(tmp_path, monkeypatch):
    def run(marker):
        tasks = [(number, os.getpid(), marker) for number in range(8)]
        return list(rounds.Workers(2, Stop()).run(square_or_die, tasks, lambda: True))

    monkeypatch.setattr(rounds, "SECONDS_ALONE", -1.0)
    assert run(tmp_path / "died") == [number * number for number in range(8)] and (tmp_path / "died").exists()
    with pytest.raises(Lost, match="SIGKILL"):
        run(None)


@pytest.mark.parametrize("jobs", [1, 3])
@pytest.mark.parametrize("ordered", [True, False])
def test_a_map_of_endless_tasks_ends_at_its_stop(jobs, ordered):
    stop, found = Stop(), []
    for number in workers.Pool(jobs).map(lambda task, _: task, itertools.count(), stop, ordered):
        found.append(number)
        stop.interrupted = len(found) >= 20
    assert len(found) == len(set(found)) >= 20
    assert not ordered or found == list(range(len(found)))


def hang(task, stop):
    time.sleep(1000)


def read_input(task, stop):
    return os.path.samestat(os.fstat(0), task)


def test_a_task_that_ignores_its_deadline_is_killed_after_its_grace():
    with closing(Processes(1)) as pool, pytest.raises(Lost, match="did not stop"):
        list(pool.map(hang, [0], Stop(time.time() + 0.5), grace=0.1))


def test_calls_do_not_arrive_on_standard_input():
    """On Windows, a thread that waits on a piped stdin can hang the import of NumPy."""
    with closing(Processes(1)) as pool:
        assert list(pool.map(read_input, [os.fstat(0)], Stop())) == [True]
