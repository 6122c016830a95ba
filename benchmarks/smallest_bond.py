"""`rank` as a whole process, with both certificates written: `python -m benchmarks.smallest_bond`."""

import contextlib
import tempfile
from pathlib import Path

import numpy as np
from scipy.linalg import hadamard
from sklearn.datasets import load_digits

from benchmarks.clock import whole_process
from shatter.checker.reading import read_certificate
from tests.support.grids import circulant


def matrices() -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    paley = circulant(11, (1, 3, 4, 5, 9))
    product = np.sign(rng.normal(size=(100, 5)) @ rng.normal(size=(5, 100)))
    return {
        "2I − J, 32 × 32": 2 * np.eye(32) - 1,
        "the Fano plane": circulant(7, (0, 1, 3)),
        "Paley, 11 × 11": paley,
        "the projective plane of order 3": circulant(13, (0, 1, 3, 9)),
        "Hadamard, 8 × 8": hadamard(8),
        "Hadamard, 12 × 12": np.pad(paley, (1, 0), constant_values=1),
        "Hadamard, 64 × 64": hadamard(64),
        "signs of a product of rank 5, 100 × 100": product,
        "the same with 30% of the cells free": product * (rng.random(product.shape) > 0.3),
        "random signs, 100 × 100": rng.choice([-1, 1], (100, 100)),
    }


def bond_in(path: Path) -> int:
    """The bond of a certificate's network; 0 if there is no such file."""
    network = read_certificate(path).network if path.exists() else None
    return max(network.sizes[len(network.shape) :]) if network else 0


def row(label: str, line: str) -> None:
    with tempfile.TemporaryDirectory() as out:
        timing = whole_process(f"rank {line} --out {out}")
        lower, upper = bond_in(Path(out, "lower.json")) + 1, bond_in(Path(out, "upper.json"))
    print(f"| {label} | {lower} | {upper or 'none'} | {timing.cpu:.1f} |", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        print("| Question | Lower | Upper | CPU seconds |\n|---|--:|--:|--:|")
        for label, signs in matrices().items():
            np.save("signs.npy", signs)
            row(label, "matrix --signs signs.npy")
        for name, array in zip(("digits", "labels"), load_digits(return_X_y=True)):
            np.save(name, array[:1000])
        row("tt shatters 1,000 digits", "tt --data digits.npy")
        row(
            "tt tells their odd digits from the even",
            "tt --data digits.npy --labels labels.npy --positive 1,3,5,7,9",
        )


if __name__ == "__main__":
    main()
