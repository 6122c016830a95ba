"""Tied networks beside plain ones, and constrained networks on digits: `python -m benchmarks.blocks`."""

import argparse
import contextlib
import statistics
import tempfile

import numpy as np
from sklearn.datasets import load_digits

from benchmarks.clock import whole_process

# A tied network, the plain one, and the points: a file, or how many random product inputs of what length.
PAIRS = (
    ("umps --d 2 --r 3 --p 12", "tt --d 2 --r 3 --p 12", (10, 24)),
    ("umps --d 3 --r 4 --p 8", "tt --d 3 --r 4 --p 8", (30, 24)),
    ("symmetric-cp --d 6 --r 4 --p 4", "cp --d 6 --r 4 --p 4", (20, 24)),
    ("tr --d 3 --r 3 --p 6 --tie 0,2,4", "tr --d 3 --r 3 --p 6", (50, 18)),
    ("tt --d 3 --r 3 --p 6 --tie 1,2,3,4", "tt --d 3 --r 3 --p 6", (30, 18)),
    ("umps --r 40", "tt --r 40", "digits.npy"),
)
DIGITS = (
    "born --r 6",
    "born --r 6 --thresholds ones.npy",
    "tt --r 8 --nonnegative",
    "tt --r 8 --nonnegative --thresholds ones.npy",
    "umps --r 24",
)
_IMAGES = 300


def seconds(line: str, runs: int, statuses: tuple[int, ...] = (0,)) -> tuple[float, int]:
    """The median CPU time of `verify` as a whole process, and its status."""
    timings = [whole_process(f"verify {line} --jobs 1") for _ in range(runs)]
    if timings[0].status not in statuses:
        raise SystemExit(f"verify {line} ended with status {timings[0].status}")
    return statistics.median(timing.cpu for timing in timings), timings[0].status


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--digits", action="store_true", help="add the runs that take half a minute each")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        np.save("digits.npy", load_digits().data[:_IMAGES])
        np.save("ones.npy", np.ones(_IMAGES))
        print("| Tied | Plain | Points | Tied, s | Plain, s | Ratio |\n|---|---|--:|--:|--:|--:|")
        for tied, plain, points in PAIRS:
            source, k = f"--data {points} --range 0,16", f"{_IMAGES} digits"
            if not isinstance(points, str):
                np.save("random.npy", np.random.default_rng(0).normal(size=points))
                source, k = "--factors random.npy", str(points[0])
            ours, theirs = (seconds(f"{network} {source}", 3)[0] for network in (tied, plain))
            print(
                f"| `{tied}` | `{plain}` | {k} | {ours:.2f} | {theirs:.2f} | {ours / theirs:.1f} |",
                flush=True,
            )
        if args.digits:
            print(f"\n| On {_IMAGES} digits | Verdict | Seconds |\n|---|---|--:|")
            for line in DIGITS:
                cpu, status = seconds(f"{line} --data digits.npy --range 0,16", 1, (0, 1))
                print(f"| `{line}` | {('shattered', 'refuted')[status]} | {cpu:.1f} |", flush=True)


if __name__ == "__main__":
    main()
