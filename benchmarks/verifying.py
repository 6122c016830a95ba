"""`verify` as a whole process: `python -m benchmarks.verifying`.

`--long` adds one worker against two. With `--beside FOLDER`, that checkout of another release runs in turn.
"""

import argparse
import contextlib
import shutil
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.clock import CASES, Timing, whole_process
from benchmarks.trees import cases

SMALL, LARGE = "tt --d 3 --r 2 --p 4", "tt --d 3 --r 3 --p 6"
LINES = (
    f"verify {LARGE}",
    f"verify {LARGE} --method search",
    "verify tt --d 2 --r 10 --p 196 --witness tangent",
    f"verify {SMALL} --factors tt-3-2-4-k30.factors.csv",
    f"verify {LARGE} --factors tt-3-3-6-k81.factors.csv",
    f"verify {LARGE} --indices tt-3-3-6-k52.indices.csv",
    f"verify {LARGE} --indices tt-3-3-6-k81.indices.csv",
    "verify rank-one --d 2 --p 4 --factors rank-one-2-4-k12.factors.csv",
    "bounds tt --d 3 --r 3 --p 6",
    "count matrix --shape 4,3 --r 2",
    "count matrix --shape 4,4 --r 2",
    "count matrix --shape 5,5 --r 3",
)


def timed(line: str, **environment: str) -> Timing:
    timing = whole_process(line, **environment)
    if timing.status:
        raise SystemExit(f"{line} ended with status {timing.status}")
    return timing


def median(timings: list[Timing]) -> Timing:
    return sorted(timings, key=lambda timing: timing.wall)[len(timings) // 2]


def row(label: str, line: str, runs: int, beside: str | None, **environment: str) -> None:
    ours, theirs = [], []
    for _ in range(runs):
        ours.append(timed(line, **environment))
        if beside:
            theirs.append(timed(line, PYTHONPATH=beside, **environment))
    timing = median(ours)
    cells = [label, f"{timing.wall:.2f}", f"{timing.megabytes:.0f}"]
    if beside:
        cells.append(f"{timing.wall / median(theirs).wall:.2f}")
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", action="store_true")
    parser.add_argument("--beside", type=lambda folder: str(Path(folder).resolve()), metavar="FOLDER")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        shutil.copytree(CASES, folder, dirs_exist_ok=True)
        columns = ["Seconds", "MB"]
        if args.beside:
            columns.append("Time over the other's")
        print(f"| Command | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
        for line in (LINES[0], LINES[3]):
            row(f"`{line}`, first run", line, 1, args.beside, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder))
        for line in LINES:
            row(f"`{line}`", line, 5, args.beside)
        cells = np.random.default_rng(0).choice(1000**2, 1500, replace=False)
        np.save("sparse.npy", np.column_stack(np.divmod(cells, 1000)))
        for line in ("verify matrix --d 1000 --r 2 --indices sparse.npy", "count matrix --shape 5,5 --r 2"):
            row(f"`{line}`", line, 1, args.beside)
        if args.long:
            np.save("k36.npy", cases()["k36"][1])
            line = f"verify {SMALL} --factors k36.npy --jobs"
            one, two = (timed(f"{line} {jobs}").wall for jobs in (1, 2))
            print(f"\nTwo workers are {one / two:.2f} times as fast as one.")


if __name__ == "__main__":
    main()
