"""`verify` as a whole process: `python -m benchmarks.verifying`. Add `--long` for one worker against two."""

import argparse
import contextlib
import shutil
import tempfile

import numpy as np

from benchmarks.clock import CASES, whole_process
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
    "count matrix --shape 4,3 --r 2",
    "count matrix --shape 4,4 --r 2",
    "count matrix --shape 5,5 --r 3",
)


def row(label: str, line: str, runs: int, **environment: str) -> float:
    """The median of the runs."""
    timing = sorted((whole_process(line, **environment) for _ in range(runs)), key=lambda t: t.wall)[
        runs // 2
    ]
    if timing.status:
        raise SystemExit(f"{line} ended with status {timing.status}")
    print(f"| {label} | {timing.wall:.2f} | {timing.megabytes:.0f} |", flush=True)
    return timing.wall


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        shutil.copytree(CASES, folder, dirs_exist_ok=True)
        print("| Command | Seconds | MB |\n|---|--:|--:|")
        row(f"`{LINES[0]}`, first run", LINES[0], 1, NUMBA_CACHE_DIR=f"{folder}/first")
        row(f"`{LINES[3]}`, first run", LINES[3], 1, NUMBA_CACHE_DIR=f"{folder}/second")
        for line in LINES:
            row(f"`{line}`", line, 3)
        cells = np.random.default_rng(0).choice(1000**2, 1500, replace=False)
        np.save("sparse.npy", np.column_stack(np.divmod(cells, 1000)))
        for line in ("verify matrix --d 1000 --r 2 --indices sparse.npy", "count matrix --shape 5,5 --r 2"):
            row(f"`{line}`", line, 1)
        if args.long:
            np.save("k36.npy", cases()["k36"][1])
            line = f"verify {SMALL} --factors k36.npy --jobs"
            one, two = (row(f"`{line} {jobs}`", f"{line} {jobs}", 1) for jobs in (1, 2))
            print(f"\nTwo workers are {one / two:.2f} times as fast as one.")


if __name__ == "__main__":
    main()
