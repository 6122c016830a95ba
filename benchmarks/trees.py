"""Trees of many boxes, found and checked by one worker: `python -m benchmarks.trees`.

With `--beside FOLDER`, that checkout of another release does the same, and its file is checked here too.
"""

import argparse
import contextlib
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.clock import CASES, whole_process
from shatter.checker.reading import read_certificate

TRAIN = "tt --d 3 --r 2 --p 4"


def cases() -> dict[str, tuple[str, np.ndarray]]:
    """By name: the network with the option that takes the points, and the points."""
    rng = np.random.default_rng(1)
    means = [5.8, 3.0, 170.0, 3.7, 1.2, 60.0] * 2
    deviations = [0.8, 0.4, 10.0, 1.7, 0.7, 15.0] * 2
    blocks = np.loadtxt(CASES / "tt-3-2-5-k27.indices.csv", int, delimiter=",")
    return {
        "k36": (f"{TRAIN} --factors", np.random.default_rng(0).integers(-99, 100, (36, 12))),
        "k27": ("tt --d 3 --r 2 --p 5 --indices", blocks),
        "cp": ("cp --d 3 --r 3 --p 4 --factors", rng.standard_normal((36, 12))),
        "tucker": ("tucker --d 4 --r 2 --p 3 --factors", rng.integers(-99, 100, (29, 12))),
        "ring": ("tr --d 3 --r 2 --p 4 --factors", rng.standard_normal((41, 12))),
        "dense": (f"{TRAIN} --points", rng.integers(-9, 10, (33, 81))),
        "raw units": (f"{TRAIN} --factors", rng.normal(means, deviations, (33, 12)).round(1)),
    }


def seconds(line: str, **environment: str) -> str:
    timing = whole_process(line, **environment)
    return f"status {timing.status}" if timing.status else f"{timing.cpu:.2f}"


def measured(question: str, file: str, **environment: str) -> list[str]:
    """The leaves, and the CPU seconds to find and to check them."""
    finding = seconds(f"verify {question} --jobs 1 --out {file}", **environment)
    return [f"{read_certificate(file).leaves:,}", finding, seconds(f"check {file}", **environment)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", type=lambda folder: str(Path(folder).resolve()))
    args = parser.parse_args()
    columns = ["Points", "Boxes", "`verify`", "`check`"]
    if args.beside:
        columns += ["Its boxes", "Its `verify`", "Its `check`", "Its file, checked here"]
    print(f"| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}")
    for name, (network, points) in cases().items():
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            np.save("points.npy", points)
            cells = measured(f"{network} points.npy", "own.json")
            if args.beside:
                cells += measured(f"{network} points.npy", "other.json", PYTHONPATH=args.beside)
                cells.append(seconds("check other.json"))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
