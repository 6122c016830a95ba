"""The product lemma: cut the modes into runs, and let each run carry a record."""

from collections import Counter
from dataclasses import replace

from shatter.capacity.blocks import record_bounds
from shatter.capacity.bound import Bound, at_most, value_of
from shatter.capacity.formats import Format
from shatter.capacity.slices import lifted
from shatter.capacity.stored_records import records

# CP and TR of one rank do not contain their own outer products.
_CLOSED = ("rank-one", "tt", "tucker")
_LONGEST_RUN = 16


def _runs(whole: Format, capacity: str) -> dict[int, Bound]:
    """For each length, the best record on a run of that many modes."""
    d, usable = whole.shape[0], [r for r in records() if at_most(r.bound.capacity, capacity)]
    best = {1: Bound(capacity, d, "one mode")}
    for length in range(2, min(len(whole.shape), _LONGEST_RUN) + 1):
        run = replace(whole, shape=(d,) * length)
        if found := [bound for record in usable for bound in record_bounds(record, run)]:
            best[length] = max(found, key=value_of)
    return best


def _best_cut(runs: dict[int, Bound], p: int) -> Counter[int]:
    """How many runs of each length: a knapsack, in which a run is worth its points less one."""
    worth, last = [0], [0]
    for n in range(1, p + 1):
        total, length = max((worth[n - m] + run.value - 1, m) for m, run in runs.items() if m <= n)
        worth.append(total)
        last.append(length)
    lengths = Counter[int]()
    while p:
        lengths[last[p]] += 1
        p -= last[p]
    return lengths


def product_bound(large: Format, capacity: str) -> list[Bound]:
    """A lower bound on a vc capacity, where the format contains its products."""
    sizes = [size for size in large.shape if size > 1 or large.name == "tt"]
    if large.name not in _CLOSED or not sizes:
        return []
    whole = replace(large, shape=(min(sizes),) * len(sizes))
    runs = _runs(whole, capacity)
    lengths = _best_cut(runs, len(sizes))
    value = 1 + sum(count * (runs[length].value - 1) for length, count in lengths.items())
    parts = " and ".join(f"{count} x ({runs[length].reason})" for length, count in lengths.items())
    return lifted(Bound(capacity, value, f"product lemma on {parts}"), whole, large)
