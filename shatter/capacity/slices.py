"""The slice lemma: one more slice in a mode adds as many points as the slice has free entries.

A new mode starts from size 1, so this carries any bound on a small format to a larger one of its kind.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from shatter.capacity.bound import BY_THEOREM, Bound
from shatter.capacity.formats import Format
from shatter.structure.families import Family


def _reach(sizes: Iterator[int], rank: int) -> int:
    """min(rank, the product of the sizes), taking no more sizes than that needs."""
    product = 1
    while product < rank and (size := next(sizes, 0)):
        product *= size
    return min(product, rank)


def slice_freedom(name: str, rank: int, before: list[int], after: list[int]) -> int:
    """How many entries of a slice its own parameters can set at will, given the other modes' sizes."""
    if name == "tt":
        return _reach(iter(before), rank) * _reach(iter(after), rank)
    if name == "tr":
        ring = iter(after + before)
        return _reach(ring, rank) * _reach(ring, rank)
    return _reach((min(size, rank) if name == "tucker" else size for size in before + after), rank)


def _widening_gain(small: Format, shape: Sequence[int]) -> int:
    """Modes grow in turn and slowly, since each frees the slices of the others, until that stops helping."""
    sizes, end, gain = list(small.shape), list(shape), 0
    while sizes != end:
        for mode in (mode for mode, size in enumerate(end) if sizes[mode] < size):
            now, last = (slice_freedom(small.name, small.rank, s[:mode], s[mode + 1 :]) for s in (sizes, end))
            step = end[mode] - sizes[mode]
            step = step if now == last else min(step, 1 + sizes[mode] // 8)
            gain, sizes[mode] = gain + step * now, sizes[mode] + step
    return gain


def slice_gain(small: Format, large: Format) -> int | None:
    """The points that `large` shatters beyond those of `small`, or None if it does not contain it."""
    p, extra = len(small.shape), len(large.shape) - len(small.shape)
    if small.name != large.name or small.rank > large.rank or extra < 0:
        return None
    shape, middle = list(large.shape), (p + 1) // 2
    if small.name not in ("tt", "tr"):
        small, middle = replace(small, shape=tuple(sorted(small.shape, reverse=True))), p
        shape.sort(reverse=True)
    own, new = shape[:middle] + shape[middle + extra :], shape[middle : middle + extra]
    if any(size < least for size, least in zip(own, small.shape)):
        return None
    freedom = (
        1 if small.name == "tucker" else slice_freedom(small.name, small.rank, own[:middle], own[middle:])
    )
    return _widening_gain(small, own) + freedom * (sum(new) - len(new))


def contained(bound: Bound) -> Bound:
    """The same bound for a network that contains the one on which it was certified or computed."""
    if bound.standing == BY_THEOREM:
        return bound
    return replace(bound, reason=f"{bound.reason}; containment", standing=BY_THEOREM)


def lifted(bound: Bound, small: Format, large: Format) -> list[Bound]:
    """What a lower bound on `small` says about `large`: one bound, or none."""
    gain = slice_gain(small, large)
    if not gain:
        return [] if gain is None else [bound if small == large else contained(bound)]
    return [Bound(bound.capacity, bound.value + gain, f"{bound.reason}; slice lemma", BY_THEOREM)]


def grid_entries(peps: Family) -> int:
    """The entries that a PEPS gains as its modes grow from size 1, the outer ones first.

    Each bond of a core runs straight on through its row or column, where the modes spell it.
    """
    (rows, columns), (rank,), total = peps.grid, peps.ranks, 1
    sizes, wanted = np.ones(peps.grid, object), np.array(peps.shape, object).reshape(peps.grid)
    for y, x in sorted(
        np.ndindex(rows, columns), key=lambda at: min(*at, rows - 1 - at[0], columns - 1 - at[1])
    ):
        rays = sizes[y, :x], sizes[y, x + 1 :], sizes[:y, x], sizes[y + 1 :, x]
        total += (wanted[y, x] - 1) * math.prod(_reach(iter(ray), rank) for ray in rays)
        sizes[y, x] = wanted[y, x]
    return total
