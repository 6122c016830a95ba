"""Jobs that misbehave, chosen by their name, and what the batch tests share. Workers import this module."""

import json
import os
import signal
import time
from pathlib import Path

import shatter
from shatter.batches.perform import Order, perform
from shatter.batches.plan import read_plan
from tests.conftest import CASES

HARD = f"""
[[job]]
command = "verify"
network = "tt"
d = 3
r = 2
p = 4
factors = {json.dumps(str(CASES / "tt-3-2-4-k30.factors.csv"))}
"""


# A count that cannot end keeps the driver alive until its signal, however late that comes.
ENDLESS = '[[job]]\ncommand = "count"\nnetwork = "matrix"\nshape = [6, 5]\nr = 2\nbudget = 1_000_000_000\n'


def small(seeds=0, name="", more=""):
    """A [[job]] table of quick jobs, one for each seed."""
    return f"""
[[job]]
name = {json.dumps(name)}
command = "verify"
network = "tt"
d = 2
r = 2
p = 3
witness = "middle-core"
seed = {list(seeds) if isinstance(seeds, range) else seeds}
{more}
"""


def job_file(folder, *tables):
    (path := folder / "jobs.toml").write_text("\n".join(tables))
    return path


def order_for(path, **more):
    """The order for the one job of a file."""
    (job,) = read_plan(path)
    return Order(job, {key: (path.parent / job.arguments[key]).read_bytes() for key in job.files}, **more)


def mixed_batch(folder, **options):
    """The rows, less their times, and the certificates of a batch with input files and a job that spreads."""
    (folder / "points.csv").write_text("0,0\n0,1\n1,0\n1,1\n")
    square = '[[job]]\ncommand = "count"\nnetwork = "matrix"\nd = 2\nr = 1\nindices = "points.csv"\n'
    spread = '[[job]]\ncommand = "count"\nnetwork = "matrix"\nshape = [4, 4]\nr = 2\nspread = true\n'
    path = job_file(folder, small(range(4)), square, square.replace("count", "verify"), spread)
    result = shatter.batch(path, **options)
    assert result.ok and result.ran == 7
    return [row | {"seconds": 0} for row in result.rows()], files_in(result.folder / "certificates")


def files_in(folder):
    """The content of each whole file, by name."""
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


def statuses(result):
    return [row["status"] for row in result.rows()]


def wait_for(condition, seconds=300):
    """The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return found


def faulty(order, *more):
    """`perform`, after the fault that the job's name gives. With `:PATH`, only until that file is made."""
    fault, _, marker = order.job.name.partition(":")
    if not fault or (marker and os.path.exists(marker)):
        return perform(order, *more)
    if marker:
        Path(marker).touch()
    if fault == "raise":
        raise ZeroDivisionError("=on purpose")
    if fault in ("die", "kill-worker"):
        os.kill(os.getpid() if fault == "die" else os.getppid(), signal.SIGKILL)
    while True:
        time.sleep(1)
