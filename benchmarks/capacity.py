"""Speed of `bounds`, and how far `grow` gets from nothing.

Run `python -m benchmarks.capacity`, and add `--long` for larger rank-one networks. The figures of `bounds`
are read back from its file, and its times are wall seconds of a whole warm process.
"""

import argparse
import tempfile
import time
from unittest import mock

import numpy as np

import shatter
from benchmarks.clock import whole_process

BOUNDS = [
    "tt --d 3 --r 3 --p 6",
    "tt --d 2 --r 4 --p 64",
    "tt --d 2 --r 10 --p 196",
    "tt --d 2 --r 20 --p 784",
    "tr --d 2 --r 3 --p 200",
    "ht --d 2 --r 8 --p 256",
    "peps --d 2 --r 2 --grid 14x14",
    "cp --d 3 --r 3 --p 4",
    "cp --d 16 --r 16 --p 8",
    "rank-one --d 2 --p 64",
    "rank-one --d 2 --p 784",
    "matrix --d 768 --r 8",
    "block-term --d 100 --r 4,5,5,5 --p 3",
    "umps --d 2 --r 10 --p 784",
    "born --d 2 --r 10 --p 196",
]
GROW = [("matrix", 5, 2, 2), ("cp", 3, 3, 4), ("tucker", 4, 2, 3), ("tt", 3, 3, 6), ("tr", 3, 2, 4)]
ATOMS = [(2, 4), (2, 5), (2, 6), (3, 3), (5, 2)]
LARGE_ATOMS = [(2, 7), (2, 8), (3, 4), (7, 2)]


def bounds_row(arguments: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        out = f"{folder}/bounds.json"
        runs = [whole_process(f"bounds {arguments} --out {out}") for _ in range(2)]
        runs.append(whole_process(f"check {out}"))
        assert not any(run.status for run in runs)
        found = shatter.check(out)
    lower, upper = found.intervals["vc-dense"]
    ends = (found.intervals[name][0] for name in ("dim", "vc-indices", "vc-factors"))
    cells = [f"`{arguments}`", *(f"{end:,}" for end in ends), f"{lower:,} to {upper:,}"]
    return "| " + " | ".join([*cells, f"{min(runs[0].wall, runs[1].wall):.1f}", f"{runs[2].wall:.1f}"]) + " |"


def named_set_line() -> str:
    """Cores for one random pattern of the largest named set of product inputs, each sign confirmed."""
    with tempfile.TemporaryDirectory() as folder:
        shatter.bounds(shatter.network("tt", d=2, r=10, p=196), inputs="factors", out=f"{folder}/set.json")
        began, named = time.perf_counter(), shatter.check(f"{folder}/set.json")
    named.exact_cores(np.random.default_rng(0).choice([-1, 1], named.k))
    seconds = time.perf_counter() - began
    return f"{named.k:,} named points of tt (2, 10, 196): checked, with cores, in {seconds:.0f} s"


def grow_row(name: str, d: int, r: int | None, p: int, budget: int) -> str:
    """The stored records are hidden, so that the search is what is measured."""
    network, began = shatter.network(name, d=d, r=r, p=p), time.process_time()
    with mock.patch("shatter.commands.grow.records", tuple):
        found = shatter.grow(network, "factors", budget=budget, jobs=1)
    seconds = time.process_time() - began
    name = found.as_json()["network"]
    return f"| {name} | {budget:,} | {seconds:.1f} | {found.k} | {found.dim} | {found.known} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", action="store_true", help="also search larger rank-one networks")
    long = parser.parse_args().long
    print(
        "| Network | dim | vc-indices | vc-factors | vc-dense | `bounds` | `check` |\n|---" + "|--:" * 6 + "|"
    )
    for arguments in BOUNDS:
        print(bounds_row(arguments), flush=True)
    print("", named_set_line(), sep="\n")
    print("\n| `grow`, product inputs | Budget | CPU seconds | Shattered | dim | Best known |")
    print("|---|--:|--:|--:|--:|--:|")
    cases = [(*sizes, 400_000) for sizes in GROW] + [("rank-one", d, None, p, 200_000) for d, p in ATOMS]
    for case in cases + [("rank-one", d, None, p, 3_000_000) for d, p in LARGE_ATOMS if long]:
        print(grow_row(*case), flush=True)


if __name__ == "__main__":
    main()
