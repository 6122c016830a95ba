"""The cost of a batch: overhead for each job, the driver's memory, and what a second worker gains.

Run `python -m benchmarks.batch`, with the names of some measures or else all. dask runs on 127.0.0.1. Each
batch is a fresh `shatter batch` process. Times are wall-clock and include start-up: use a quiet machine.
"""

import argparse
import contextlib
import logging
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import shatter

Row = tuple[str, str]

SMALL = 'command = "verify"\nnetwork = "tt"\nd = 2\nr = 2\np = 3\nwitness = "middle-core"'
MEDIUM = 'command = "count"\nnetwork = "matrix"\nshape = [4, 3]\nr = 2'
HARD = 'command = "count"\nnetwork = "matrix"\nshape = [5, 5]\nr = 2\nspread = true'
HARDER = 'command = "count"\nnetwork = "matrix"\nshape = [7, 4]\nr = 2\nspread = true'
# A child's peak memory starts at its parent's, so the driver reads its own from /proc.
DRIVER = """
import re, sys
from shatter.cli.main import program
status = program()
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
sys.exit(status)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


def run_batch(job: str, count: int, *options: str) -> Cost:
    """`count` copies of the job, with different seeds, in an empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "jobs.toml")
        path.write_text(f"[[job]]\n{job}\nseed = {{ from = 1, to = {count} }}")
        before, began = os.times(), time.perf_counter()
        command = [sys.executable, "-c", DRIVER, "batch", str(path), *options]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        seconds, after = time.perf_counter() - began, os.times()
    return Cost(seconds, sum(after[2:4]) - sum(before[2:4]), int(output.split()[-1]) / 1024)


def plain_loop_seconds(count: int) -> float:
    """The small jobs by direct calls in a warm process, with nothing written."""
    network = shatter.network("tt", d=2, r=2, p=3)
    shatter.verify(network, witness="middle-core")
    began = time.perf_counter()
    for seed in range(count):
        shatter.verify(network, witness="middle-core", seed=seed)
    return time.perf_counter() - began


def overhead(where: str, workers: int, *options: str) -> Row:
    plain = plain_loop_seconds(1000) / workers
    cost = run_batch(SMALL, 1000, "--jobs", str(workers), *options)
    figure = (
        f"{cost.seconds - plain:.1f} ms a job ({cost.seconds:.1f} s against {plain:.1f} s in a plain loop)"
    )
    cpu = f"; {cost.cpu_seconds:.1f} s of CPU in the driver and its children"
    return f"overhead of 1,000 small jobs, {where}", figure + cpu


def speed_up(what: str, job: str, count: int, *options: str) -> Row:
    one, two = (run_batch(job, count, "--jobs", workers, *options) for workers in "12")
    figure = f"{one.seconds / two.seconds:.2f} times ({one.seconds:.1f} s to {two.seconds:.1f} s"
    return (
        f"two workers against one, {what}",
        f"{figure}; {two.cpu_seconds / two.seconds:.2f} cores busy)",
    )


@contextlib.contextmanager
def dask_cluster() -> Iterator[str]:
    from distributed import LocalCluster

    ports = dict.fromkeys(("dashboard_address", "worker_dashboard_address"), "127.0.0.1:0")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "silence_logs": logging.ERROR}
    with LocalCluster(**options, **ports) as cluster:
        yield cluster.scheduler_address


def overhead_on_dask() -> Row:
    with dask_cluster() as address:
        return overhead("two dask workers", 2, "--scheduler", address)


def memory() -> Row:
    few, many = (run_batch(SMALL, count).megabytes for count in (1000, 10_000))
    return "the driver's peak memory at 1,000 and 10,000 jobs", f"{few:.0f} MB and {many:.0f} MB"


MEASURES: dict[str, Callable[[], Row]] = {
    "overhead": lambda: overhead("one process", 1),
    "overhead-loky": lambda: overhead("two loky workers", 2, "--backend", "loky"),
    "overhead-dask": overhead_on_dask,
    "memory": memory,
    "many": lambda: speed_up("400 counts", MEDIUM, 400),
    "hard": lambda: speed_up("one hard count", HARD, 1),
    "harder": lambda: speed_up("one harder count", HARDER, 1),
    "hard-loky": lambda: speed_up("one hard count on loky", HARD, 1, "--backend", "loky"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=", ".join(MEASURES))
    names = parser.parse_args().measures or list(MEASURES)
    if unknown := set(names) - set(MEASURES):
        parser.error(f"there is no measure {unknown.pop()}")
    run_batch(MEDIUM, 1)  # fills the Numba cache
    print("| Measure | Result |\n|---|---|")
    for name in names:
        print("| " + " | ".join(MEASURES[name]()) + " |", flush=True)


if __name__ == "__main__":
    main()
