"""Drivers that are killed or interrupted. Each test waits for a state on disk, never for a length of time."""

import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import shatter
from shatter.batches.plan import read_plan
from shatter.testing import assert_valid
from tests.support.batch_faults import ENDLESS, files_in, job_file, small, wait_for


@contextlib.contextmanager
def driver(*words):
    command = [sys.executable, "-m", "shatter", *map(str, words)]
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes, text=True, start_new_session=True) as process:
        try:
            yield process
        finally:
            process.kill()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def stop_at(process, condition, how, delay=0.0):
    """Signal the driver once the condition holds, and see that its workers end with it.

    As from a terminal, any signal but SIGKILL goes to the workers too.
    """
    children = psutil.Process(process.pid).children
    wait_for(lambda: process.poll() is not None or (condition() and children()))
    assert process.poll() is None, process.communicate()
    workers = children()
    time.sleep(delay)
    (os.kill if how == signal.SIGKILL else os.killpg)(process.pid, how)
    process.wait()
    wait_for(lambda: all(map(has_ended, workers)), 20)


def stamps(folder):
    """A record that is written again gets a new inode or time."""
    return {
        path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.glob("records/*.json")
    }


@pytest.mark.parametrize("kills", [3, pytest.param(25, marks=pytest.mark.slow)])
def test_kill_9_at_random_moments_loses_and_repeats_nothing(tmp_path, kills):
    rng, folder, total = random.Random(kills), tmp_path / "jobs.results", 40 * kills
    path, finished = job_file(tmp_path, small(range(total)), ENDLESS), {}
    for _ in range(kills):
        target = min(total, len(finished) + rng.randint(1, 10))
        with driver("batch", path, "--jobs", 2) as process:
            stop_at(process, lambda n=target: len(stamps(folder)) >= n, signal.SIGKILL, rng.uniform(0, 0.01))
        assert stamps(folder).items() >= finished.items()
        finished = stamps(folder)
        assert shatter.batch(path, dry_run=True).counts["done"] == len(finished)

    result = shatter.batch(job_file(tmp_path, small(range(total))), jobs=2)
    assert result.ok and result.ran == total - len(finished) and stamps(folder).items() >= finished.items()
    assert len(set(files_in(folder / "certificates").values())) == 1 and not list(folder.rglob("*.part"))
    assert_valid(next(folder.glob("certificates/*")), verdict="shattered", k=8)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_keeps_what_is_done_and_writes_the_table(tmp_path, how):
    folder = tmp_path / "jobs.results"
    with driver("batch", job_file(tmp_path, small(range(50)), ENDLESS), "--jobs", 1) as process:
        stop_at(process, lambda: stamps(folder), how)
        output, errors = process.communicate()
    assert process.returncode == 130 and not errors and "pending" in output
    assert (folder / "results.csv").read_text().count(",done,") == len(stamps(folder)) > 0


@pytest.mark.slow
def test_ctrl_c_while_the_workers_start_prints_no_traceback(tmp_path):
    with driver("batch", job_file(tmp_path, ENDLESS)) as process:
        children = psutil.Process(process.pid).children
        stop_at(process, lambda: any(child.cpu_times().user > 0.15 for child in children()), signal.SIGINT)
        assert process.communicate()[1] == ""


def test_the_workers_of_one_search_end_with_a_killed_driver():
    line = "count matrix --shape 6,5 --r 2 --budget 1000000000 --jobs 2"
    with driver(*line.split()) as process:
        children = psutil.Process(process.pid).children
        stop_at(process, lambda: sum(child.cpu_times().user > 1 for child in children()) > 1, signal.SIGKILL)


def test_hard_jobs_with_timeouts_and_grow_all_checkpoint(tmp_path):
    grow = '[[job]]\ncommand = "grow"\nnetwork = "tt"\nd = 3\nr = 2\np = 4\ninputs = "factors"'
    path = job_file(tmp_path, "[defaults]\ntimeout = 600", ENDLESS + "seed = [1, 2]", grow)
    checkpoints = [tmp_path / "jobs.results" / "checkpoints" / f"{job.id}.json" for job in read_plan(path)]
    with driver("batch", path, "--jobs", 3) as process:
        stop_at(process, lambda: all(map(Path.exists, checkpoints)), signal.SIGINT)
    *counts, grown = map(shatter.check, checkpoints)
    assert all(found.tally.lower > 0 for found in counts) and grown.verdict == "shattered" and grown.k > 1


def boxes(path):
    return {json.dumps(node) for node in json.loads(path.read_text())["tree"] if "box" in json.dumps(node)}


def test_a_killed_hard_job_resumes_from_its_open_leaves(tmp_path):
    path = job_file(tmp_path, ENDLESS + "spread = true")
    (job,) = read_plan(path)
    checkpoint = tmp_path / "jobs.results" / "checkpoints" / f"{job.id}.json"
    with driver("batch", path, "--jobs", 2) as process:
        stop_at(process, checkpoint.exists, signal.SIGKILL)
    before, proved = shatter.check(checkpoint).tally, boxes(checkpoint)

    (row,) = shatter.batch(job_file(tmp_path, ENDLESS + "timeout = 0.5"), jobs=1).rows()
    after = shatter.check(checkpoint).tally
    assert row["status"] == "timeout" and proved and boxes(checkpoint) >= proved
    assert before.lower <= after.lower == int(row["lower"]) and after.upper <= before.upper
    assert json.loads((tmp_path / "jobs.results" / "records" / checkpoint.name).read_text())["resumed"]
