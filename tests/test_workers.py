"""One search's tasks on joblib's processes."""

import os
import signal
from concurrent.futures import BrokenExecutor

import pytest

from shatter.runtime import workers
from shatter.runtime.stopping import Stop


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
        return list(workers.Workers(2, Stop()).run(square_or_die, tasks, lambda: True))

    monkeypatch.setattr(workers, "SECONDS_ALONE", -1.0)
    assert run(tmp_path / "died") == [number * number for number in range(8)] and (tmp_path / "died").exists()
    with pytest.raises(BrokenExecutor):
        run(None)
