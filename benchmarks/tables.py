"""Reading raw data, and deciding half-spaces on it: `python -m benchmarks.tables`."""

import contextlib
import tempfile
import time

import numpy as np
from sklearn import datasets

import shatter
from benchmarks.clock import whole_process

SETS = {"wine": "1", "breast_cancer": "1", "iris": "1", "digits": "0,2,4,6,8"}


def reading() -> None:
    rng, train = np.random.default_rng(0), shatter.network("tt", d=2, r=2, p=784)
    np.save("pixels.npy", pixels := rng.integers(0, 256, (10_000, 784), np.uint8))
    np.savetxt("pixels.csv", pixels, "%d", ",")
    for name in ("pixels.npy", "pixels.csv"):
        began = time.process_time()
        shatter.points(train, data=name)
        print(f"| read and map 10,000 × 784 pixels from `{name}` | {time.process_time() - began:.1f} |")


def separating() -> None:
    for name, positive in SETS.items():
        rows, classes = getattr(datasets, f"load_{name}")(return_X_y=True)
        np.savetxt("table.csv", np.column_stack([rows, classes]), "%.10g", ",")
        options = f"--label-column -1 --positive {positive} --affine --out {name}.json"
        timing = whole_process(f"realise halfspaces --points table.csv {options}")
        verdict = ("realised", "refuted")[timing.status]
        print(f"| `realise halfspaces`: {name}, {positive} against the rest, {verdict} | {timing.cpu:.1f} |")


if __name__ == "__main__":
    print("| Job | CPU seconds |\n|---|--:|")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        reading()
        separating()
