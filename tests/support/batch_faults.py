"""Jobs that misbehave, chosen by their name, and what the batch tests share. Workers import this module."""

import json
import os
import signal
import time
from pathlib import Path

from shatter.batches.perform import perform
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
    if fault in ("die", "kill-dask-worker"):
        os.kill(os.getpid() if fault == "die" else os.getppid(), signal.SIGKILL)
    while True:
        time.sleep(1)
