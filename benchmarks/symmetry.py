"""Speed of counts with symmetry, on rows that are shuffled, rescaled and in a random integer basis.

Run `python -m benchmarks.symmetry`. `--long` adds 9 variables. Times are after start-up, with two threads.
"""

import argparse
import math
import time
from collections.abc import Iterator
from typing import Any

from shatter import count_halfspaces
from tests.support import arrangements as known

Case = tuple[str, tuple[Any, Any], int]


def cases(long: bool) -> Iterator[Case]:
    """A name, points with thresholds, and the number of regions.

    The first counts are OEIS A000609 and A034997, and the others follow from closed forms.
    """
    yield "resonance 7", (known.resonance(7), None), 347_326_352
    yield "threshold 7", (known.threshold(7), None), 8_378_070_864
    yield "resonance 8", (known.resonance(8), None), 419_172_756_930
    yield "threshold 8", (known.threshold(8), None), 17_561_539_552_946
    if long:
        yield "resonance 9", (known.resonance(9), None), 1_955_230_985_997_140
        yield "threshold 9", (known.threshold(9), None), 144_130_531_453_121_108
    yield "E8", (known.type_e(8), None), 696_729_600
    yield "braid, 20 coordinates", (known.braid(20), None), math.factorial(20)
    yield "Shi, 9 coordinates", known.deformed_braid(9, (0, 1)), 10**8
    yield "Catalan, 9 coordinates", known.deformed_braid(9, (-1, 0, 1)), math.perm(18, 8)


def timed(case: Case) -> str:
    name, arrangement, expected = case
    points, thresholds = known.disguised(*arrangement)
    wall, cpu = time.perf_counter(), time.process_time()
    if (found := count_halfspaces(points, thresholds=thresholds, jobs=2).count) != expected:
        raise SystemExit(f"{name}: expected {expected}, got {found}")
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    return f"| {name} | {found:,} | {cpu:.3g} | {wall:.3g} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", action="store_true", help="also count with 9 variables")
    args = parser.parse_args()
    count_halfspaces(known.threshold(8), jobs=2)  # loads the kernels and the threads' library
    print("| Arrangement | Regions | CPU seconds | Wall seconds |\n|---|--:|--:|--:|")
    for case in cases(args.long):
        print(timed(case), flush=True)


if __name__ == "__main__":
    main()
