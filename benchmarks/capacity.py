"""Speed of `bounds`, and how far `grow` gets from nothing.

Run `python -m benchmarks.capacity`, and add `--long` for larger rank-one networks. Times are CPU seconds.
Those of `bounds` are for the whole command, start-up included, and the least of three runs.
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from unittest import mock

import shatter

BOUNDS = {
    "tt --d 3 --r 3 --p 6": "1 s",
    "tt --d 2 --r 10 --p 196": "2 s",
    "rank-one --d 2 --p 64": "",
    "tr --d 3 --r 3 --p 6": "",
    "tr --d 2 --r 3 --p 200": "",
    "peps --d 2 --r 2 --p 9": "",
}
GROW = [("matrix", 5, 2, 2), ("cp", 3, 3, 4), ("tucker", 4, 2, 3), ("tt", 3, 3, 6), ("tr", 3, 2, 4)]
ATOMS = [(2, 4), (2, 5), (2, 6), (3, 3), (5, 2)]
LARGE_ATOMS = [(2, 7), (2, 8), (3, 4), (7, 2)]


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def bounds_row(arguments: str) -> str:
    times = []
    for _ in range(3):
        began, command = _children_seconds(), [sys.executable, "-m", "shatter", "bounds", *arguments.split()]
        found = json.loads(subprocess.run([*command, "--json"], check=True, capture_output=True).stdout)
        times.append(_children_seconds() - began)
    ours, thesis = found["vc"]["dense"], found["thesis"]
    return (
        f"| `bounds {arguments}` | {min(times):.2f} | {ours['lower']:,} to {ours['upper']:,} "
        f"| {thesis['lower'] or 'none'} to {thesis['upper']:,} | {BOUNDS[arguments]} |"
    )


def grow_row(name: str, d: int, r: int | None, p: int, budget: int) -> str:
    """The stored records are hidden, so that the search is what is measured."""
    network, began = shatter.network(name, d=d, r=r, p=p), time.process_time()
    with mock.patch("shatter.records.grow.records", tuple):
        found = shatter.grow(network, "factors", budget=budget, jobs=1)
    seconds = time.process_time() - began
    name = found.as_json()["network"]
    return f"| {name} | {budget:,} | {seconds:.1f} | {found.k} | {found.dim} | {found.known} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", action="store_true", help="also search larger rank-one networks")
    long = parser.parse_args().long
    print("| Command | CPU seconds | vc-dense | Thesis | Target |\n|---|--:|--:|--:|--:|")
    for arguments in BOUNDS:
        print(bounds_row(arguments), flush=True)
    print("\n| `grow`, product inputs | Budget | CPU seconds | Shattered | dim | Record |")
    print("|---|--:|--:|--:|--:|--:|")
    cases = [(*sizes, 400_000) for sizes in GROW] + [("rank-one", d, None, p, 200_000) for d, p in ATOMS]
    for case in cases + [("rank-one", d, None, p, 3_000_000) for d, p in LARGE_ATOMS if long]:
        print(grow_row(*case), flush=True)


if __name__ == "__main__":
    main()
