"""Real labels at real size, as whole processes: `python -m benchmarks.labels [SEED]`."""

import contextlib
import math
import sys
import tempfile

import numpy as np
from sklearn.datasets import load_digits

from benchmarks.clock import whole_process


def plant(shape: tuple[int, ...], rank: int, count: int, rng: np.random.Generator) -> None:
    """Write entries.csv: random entries of a Gaussian CP tensor, each with its sign."""
    entries = np.unravel_index(rng.choice(math.prod(shape), count, replace=False), shape)
    terms = math.prod(rng.normal(size=(size, rank))[chosen] for size, chosen in zip(shape, entries))
    header = ",".join([*"ijk"[: len(shape)], "sign"])
    rows = np.column_stack([*entries, np.sign(np.sum(terms, axis=1))])
    np.savetxt("entries.csv", rows, "%d", ",", header=header, comments="")


def row(label: str, line: str) -> None:
    timing = whole_process(line)
    print(f"| {label} | {timing.status} | {timing.cpu:.1f} | {timing.megabytes:.0f} |", flush=True)


def completion(rng: np.random.Generator) -> None:
    table = "--indices entries.csv --label-column sign --force"
    plant((200, 300), 3, 8000, rng)
    row(
        "8,000 entries of 200 × 300, rank 3: `realise` at rank 3",
        f"realise matrix --shape 200,300 --r 3 {table} --out a.json",
    )
    row(
        "the same entries, all +",
        f"realise matrix --shape 200,300 --r 3 {table} --positive 1,-1 --out a.json",
    )
    plant((50, 40, 10), 2, 2000, rng)
    row(
        "2,000 entries of CP 50 × 40 × 10, rank 2: `rank` is exactly 2",
        f"rank cp --shape 50,40,10 {table} --out ends",
    )
    plant((6000, 4000), 5, 10**6, rng)
    row(
        "1,000,000 entries of 6,000 × 4,000, rank 5: `realise` at rank 8",
        f"realise matrix --shape 6000,4000 --r 8 {table} --out b.json",
    )
    row("`check` of that certificate", "check b.json")


def classes(rng: np.random.Generator) -> None:
    images, digits = load_digits(return_X_y=True)
    np.save("digits.npy", images)
    np.save("labels.npy", digits)
    np.save("some.npy", rng.permutation(images)[:500])
    train = "tt --r 20 --range 0,16 --classes 10"
    row("500 digits, ten classes: `verify` at bond 20", f"verify {train} --data some.npy --out c.json")
    row(
        "the ten labels of all 1,797: `realise`",
        f"realise {train} --data digits.npy --labels labels.npy --out d.json",
    )


def main() -> None:
    rng = np.random.default_rng(int(sys.argv[1]) if sys.argv[1:] else 0)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        print("| Question | Exit status | CPU seconds | MB |\n|---|--:|--:|--:|")
        completion(rng)
        classes(rng)


if __name__ == "__main__":
    main()
