"""Speed of half-space counts and of the general-position test.

Run `python -m benchmarks.counting`. Times are CPU seconds after start-up, from rows in memory to the result,
and the least of several runs. `benchmarks.symmetry` has the larger symmetric cases.
"""

import itertools
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import highspy
import numpy as np

from shatter.counting.dichotomies import dichotomies
from shatter.counting.formulas import cover
from shatter.counting.halfspaces import count_halfspaces
from shatter.counting.position import position
from tests.support.arrangements import threshold

Row = tuple[str, str, str]
THRESHOLD_FUNCTIONS = {5: 94_572, 6: 15_028_134}


def cpu_seconds(work: Callable[[], Any], expected: Any, runs: int = 5) -> float:
    """The least time of several runs, each of which must give the expected answer."""
    times = []
    for _ in range(runs):
        started = time.process_time()
        answer = work()
        times.append(time.process_time() - started)
        if answer != expected:
            raise SystemExit(f"expected {expected}, got {answer}")
    return min(times)


def count(points: Any) -> int | None:
    return count_halfspaces(points).count


def count_by_lps(points: np.ndarray) -> int:
    """The peer: a tree of sign prefixes on one warm HiGHS model, in floating point.

    The parent's separator settles one child of each node, and symmetry settles half of the tree.
    """
    (n, d), infinity = points.shape, highspy.kHighsInf
    model = highspy.Highs()
    model.setOptionValue("output_flag", False)
    model.setOptionValue("presolve", "off")
    model.addVars(d, np.full(d, -infinity), np.full(d, infinity))
    for point in points:
        model.addRow(-infinity, infinity, d, np.arange(d, dtype=np.int32), point.astype(float))

    def solve() -> np.ndarray | None:
        model.run()
        if model.getModelStatus() == highspy.HighsModelStatus.kUnknown:
            model.clearSolver()
            model.run()
        feasible = model.getModelStatus() == highspy.HighsModelStatus.kOptimal
        return points @ model.getSolution().col_value if feasible else None

    def below(i: int, values: np.ndarray) -> int:
        if i == n:
            return 1
        total = 0
        for sign in (1, -1) if i else (1,):
            model.changeRowBounds(i, *((1, infinity) if sign > 0 else (-infinity, -1)))
            found = values if sign * values[i] > 1e-6 else solve()
            total += 0 if found is None else below(i + 1, found)
        model.changeRowBounds(i, -infinity, infinity)
        return total

    return 2 * below(0, np.zeros(n))


def threshold_rows() -> Iterator[Row]:
    five, expected = np.array(threshold(5)), THRESHOLD_FUNCTIONS[5]
    ours = cpu_seconds(partial(count, five), expected, runs=20)
    peer = cpu_seconds(partial(count_by_lps, five), expected, runs=1)
    yield "threshold 5, tree of warm HiGHS LPs", f"{peer:.2f}", ""
    yield "threshold 5", f"{ours:.4f}", f"{peer / ours:,.0f} times as fast"
    listing = cpu_seconds(lambda: sum(1 for _ in dichotomies(five)), expected, runs=1)
    yield "threshold 5, listed with separators", f"{listing:.2f}", f"{expected / listing:,.0f} a second"
    six = cpu_seconds(partial(count, np.array(threshold(6))), THRESHOLD_FUNCTIONS[6])
    yield "threshold 6", f"{six:.3f}", ""


def entry_size_rows() -> Iterator[Row]:
    generator = np.random.default_rng(0)
    small, doubles = generator.integers(-9, 10, (30, 6)), generator.normal(size=(30, 6))
    base = cpu_seconds(partial(count, small), count(small), runs=20)
    yield "30 points in R^6, entries up to 9", f"{base:.4f}", ""
    sparse = np.maximum(doubles + 0.5, 0)
    kinds = {
        "entries up to 10^6": (generator.integers(-(10**6), 10**6, (30, 6)), cover(30, 6)),
        "doubles": (doubles, cover(30, 6)),
        "doubles, a third of them zero": (sparse, count(sparse)),
    }
    for kind, (points, expected) in kinds.items():
        seconds = cpu_seconds(partial(count, points), expected, runs=20)
        yield f"30 points in R^6, {kind}", f"{seconds:.4f}", f"{seconds / base:.1f} times as long"
    seconds = cpu_seconds(lambda: position(doubles).general, True)
    yield "position, 30 doubles in R^6", f"{seconds:.4f}", ""


def main() -> None:
    print("| Case | CPU seconds | Comparison |\n|---|---:|---|")
    for row in itertools.chain(threshold_rows(), entry_size_rows()):
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
