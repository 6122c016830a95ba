"""Margins: `python -m benchmarks.margins`, or with some of `widening reporting` after it."""

import contextlib
import sys
import tempfile
import time
from collections.abc import Iterator

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits, load_wine

import shatter
from benchmarks.clock import whole_process
from benchmarks.images import images
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.search.margins.measuring import ceiling

SEEDS = range(10, 15)
TABLES = (
    ("wine", load_wine, 8),
    ("200 of breast cancer", load_breast_cancer, 10),
    ("200 digits", load_digits, 10),
)


def widening() -> None:
    print(
        "| Random labels on | Bond | Margin without | With `--margin` | Ceiling | Most CPU s |\n|---|"
        + "--:|" * 5
    )
    for name, load, bond in TABLES:
        rows = []
        for seed in SEEDS:
            rng = np.random.default_rng(seed)
            data = rng.permutation(load().data)[:200]
            signs = rng.choice([-1, 1], len(data))
            np.save("data.npy", data)
            np.save("labels.npy", signs)
            train = shatter.network("tt", d=2, r=bond, p=data.shape[1])
            points = shatter.points(train, data=data)
            files = "--data data.npy --labels labels.npy --out proof.json --force"
            run = whole_process(f"realise tt --r {bond} {files} --margin")
            plain = shatter.realise(train, signs, points)
            wide = shatter.realise(train, signs, points, cores=shatter.check("proof.json").exact_cores(signs))
            rows.append((plain.margin, wide.margin, ceiling(points, signs, None), run.cpu))
        *margins, seconds = np.transpose(rows)
        spans = " | ".join(f"{column.min():.2g} to {column.max():.2g}" for column in margins)
        print(f"| {name} | {bond} | {spans} | {seconds.max():.1f} |", flush=True)


def _large_questions() -> Iterator[tuple[str, Network, Points, np.ndarray]]:
    rng = np.random.default_rng(0)
    matrix = shatter.network("matrix", shape=(6000, 4000), r=8)
    entries = np.unravel_index(rng.choice(matrix.entries, 10**6, replace=False), matrix.shape)
    left, right = (rng.normal(size=(size, 5))[places] for size, places in zip(matrix.shape, entries))
    signs = np.where((left * right).sum(axis=1) > 0, 1, -1)
    yield "1,000,000 entries, rank 8", matrix, shatter.points(matrix, indices=np.transpose(entries)), signs
    if (rows := images("MNIST")) is not None:
        train = shatter.network("tt", d=2, r=10, p=784)
        yield (
            "3,000 MNIST images, bond 10",
            train,
            shatter.points(train, factors=rows[:3000]),
            rng.choice([-1, 1], 3000),
        )


def reporting() -> None:
    print("| Question | `realise`, CPU s | Its margin, CPU s |\n|---|--:|--:|")
    for name, network, points, signs in _large_questions():
        began = time.process_time()
        found = shatter.realise(network, signs, points)
        realised = time.process_time()
        if found.log10_margin is None:
            raise SystemExit(f"{name} has no margin")
        print(f"| {name} | {realised - began:.1f} | {time.process_time() - realised:.2f} |", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (widening, reporting)}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in sys.argv[1:] or parts:
            parts[name]()
            print()


if __name__ == "__main__":
    main()
