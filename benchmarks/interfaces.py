"""Every command, family and kind of point, small and about ten times as large.

Run `python -m benchmarks.interfaces`.
Each cell is the wall time of the whole warm process, then that of the Python function alone.
"""

import argparse
import contextlib
import tempfile
from collections.abc import Iterator

import numpy as np

import shatter
from benchmarks.clock import in_process, whole_process
from shatter.numerics.dimension import dimension

# (d, r, p), small and large. The large one has about ten times the parameters.
SIZES = {
    "rank-one": ((3, None, 4), (24, None, 3)),
    "matrix": ((5, 2, 2), (25, 4, 2)),
    "cp": ((3, 3, 4), (7, 12, 4)),
    "tucker": ((4, 2, 3), (12, 6, 3)),
    "tt": ((3, 2, 4), (4, 5, 6)),
    "tr": ((3, 2, 4), (5, 4, 5)),
    "ht": ((3, 2, 4), (8, 5, 4)),
    "cac": ((3, 2, 4), (8, 8, 4)),
    "peps": ((3, 2, 4), (7, 4, 4)),
}
_COLUMNS = ("constructions", "indices", "factors", "dense", "realise", "check", "bounds")


def cell(line: str) -> str:
    """An exit status other than 0 is shown, since a refutation or a timeout is a different job."""
    timing = whole_process(line)
    return f"{timing.wall:.2f} / {in_process(line):.3f}" + (
        f" (exit {timing.status})" if timing.status else ""
    )


def family_row(name: str, d: int, r: int | None, p: int, rng: np.random.Generator) -> list[str]:
    """Random points, three fifths as many as the dimension."""
    network = shatter.network(name, d=d, r=r, p=p)
    k, words = 3 * (dimension(network) or 0) // 5, f"{name} --d {d} --p {p}" + (f" --r {r}" if r else "")
    np.save(
        "indices.npy", np.transpose(np.unravel_index(rng.permutation(network.entries)[:k], network.shape))
    )
    np.save("factors.npy", rng.standard_normal((k, d * p)))
    np.save("points.npy", rng.integers(-99, 100, (k, network.entries)))
    lines = [f"verify {words} --timeout 20"]
    lines += [
        f"{lines[0]} --{kind} {kind}.npy --out {kind}.json --force"
        for kind in ("indices", "factors", "points")
    ]
    lines += [f"realise {words} --factors factors.npy --pattern={''.join(rng.choice(['+', '-'], k))}"]
    lines += ["check factors.json", f"bounds {words}"]
    return [f"{name} ({d}, {r or 1}, {p}), {k} points", *map(cell, lines)]


def other_commands(rng: np.random.Generator) -> Iterator[tuple[str, str]]:
    for count, width in ((20, 4), (200, 4), (30, 6)):
        np.save(f"{count}x{width}.npy", rng.standard_normal((count, width)))
    yield "count matrix --shape 3,3 --r 2", "count matrix --shape 5,4 --r 2"
    yield "count halfspaces --points 20x4.npy", "count halfspaces --points 200x4.npy"
    yield "position --points 20x4.npy", "position --points 200x4.npy"
    yield "position moment-curve --d 3 --r 3 --p 4", "position moment-curve --d 3 --r 3 --p 40"
    yield "show factors.json --points", "show points.json --points"
    yield (
        "grow tt --d 2 --r 2 --p 4 --inputs dense --timeout 2",
        "grow tt --d 4 --r 3 --p 4 --inputs dense --timeout 2",
    )
    yield "--help", "verify --help"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=list(SIZES))
    rng = np.random.default_rng(2)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        in_process("verify tr --d 2 --r 2 --p 4 --method search")
        print(f"| Network (d, r, p) | {' | '.join(_COLUMNS)} |\n|---|{'--:|' * len(_COLUMNS)}")
        for name in parser.parse_args().families:
            for sizes in SIZES[name]:
                print(f"| {' | '.join(family_row(name, *sizes, rng))} |", flush=True)
        print("\n| Small | Seconds | Large | Seconds |\n|---|--:|---|--:|")
        for pair in other_commands(rng):
            times = [f"{whole_process(line).wall:.2f}" if "--help" in line else cell(line) for line in pair]
            print(f"| `{pair[0]}` | {times[0]} | `{pair[1]}` | {times[1]} |", flush=True)


if __name__ == "__main__":
    main()
