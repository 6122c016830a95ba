"""Speed of counts with symmetry, on rows that are shuffled, rescaled and in a random integer basis.

Run `python -m benchmarks.symmetry`. `--long` adds 9 variables. `--ten` times the first slice of the
threshold functions of 10 variables, and estimates the whole. Times are after start-up, with two threads.
"""

import argparse
import contextlib
import math
import resource
import tempfile
import time
from collections.abc import Iterator
from typing import Any

from shatter import Interrupted, count_halfspaces
from shatter.runtime.stopping import current_stop
from tests.support import arrangements as known

Case = tuple[str, tuple[Any, Any], int, str]


def cases(long: bool) -> Iterator[Case]:
    """A name, points with thresholds, the number of regions, and a target. The first counts are OEIS A000609
    and A034997, and the others follow from closed forms."""
    yield "resonance 7", (known.resonance(7), None), 347_326_352, "0.25 s"
    yield "threshold 7", (known.threshold(7), None), 8_378_070_864, "0.5 s"
    yield "resonance 8", (known.resonance(8), None), 419_172_756_930, "10 s"
    yield "threshold 8", (known.threshold(8), None), 17_561_539_552_946, "10 s"
    if long:
        yield "resonance 9", (known.resonance(9), None), 1_955_230_985_997_140, "600 s of wall time"
        yield "threshold 9", (known.threshold(9), None), 144_130_531_453_121_108, "600 s of wall time"
    yield "E8", (known.type_e(8), None), 696_729_600, ""
    yield "braid, 20 coordinates", (known.braid(20), None), math.factorial(20), ""
    yield "Shi, 9 coordinates", known.deformed_braid(9, (0, 1)), 10**8, ""
    yield "Catalan, 9 coordinates", known.deformed_braid(9, (-1, 0, 1)), math.perm(18, 8), ""


def timed(case: Case) -> str:
    name, arrangement, expected, target = case
    points, thresholds = known.disguised(*arrangement)
    wall, cpu = time.perf_counter(), time.process_time()
    if (found := count_halfspaces(points, thresholds=thresholds, jobs=2).count) != expected:
        raise SystemExit(f"{name}: expected {expected}, got {found}")
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    return f"| {name} | {found:,} | {cpu:.3g} | {wall:.3g} | {target} |"


def estimate_ten() -> None:
    """The slices are dealt by a hash, so each takes about as long as the first. A checkpoint is kept."""
    started, times = time.process_time(), dict[float, float]()

    def record(share: float) -> None:
        times.setdefault(share, time.process_time() - started)
        print(f"{share:.1%} of the slices after {times[share]:.0f} CPU seconds", flush=True)
        current_stop().interrupted = share > 0

    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(Interrupted):
        count_halfspaces(known.threshold(10), jobs=2, progress=record, out=f"{folder}/state.json")
    share, megabytes = max(times), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    seconds = times[0] + (times[share] - times[0]) / share
    print(f"threshold 10: about {seconds:,.0f} CPU seconds, and {megabytes:,} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", action="store_true", help="also count with 9 variables")
    parser.add_argument("--ten", action="store_true", help="only estimate the cost of 10 variables")
    args = parser.parse_args()
    count_halfspaces(known.threshold(8), jobs=2)  # loads the kernels and the threads' library
    if args.ten:
        estimate_ten()
        return
    print("| Arrangement | Regions | CPU seconds | Wall seconds | Target |\n|---|--:|--:|--:|---|")
    for case in cases(args.long):
        print(timed(case), flush=True)


if __name__ == "__main__":
    main()
