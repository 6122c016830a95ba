"""What nodes add to the tally of a walk. `flats.walk` says what a tally holds."""

import numpy as np

from shatter.counting.walk.children import find, move_basis_first, taken
from shatter.counting.walk.levels import BASE, INSIDE, SERIAL, UNLUCKY, Levels
from shatter.counting.walk.modular import canonical, multiply
from shatter.runtime.kernels import kernel

BASIS_FIRST_RANK = 5
"""From this rank up, a node's basis is moved to its front. Below it, t = 2 is as quick."""


@kernel
def tally_nodes(levels: Levels, level: int, rows: int, tally: np.ndarray) -> int:
    """Tally the own term of each new node, and give children to all but its first t rows."""
    rank = len(levels.first) + 1 - level
    first, pivot, sizes = levels.first[level], levels.pivot[level], levels.sizes[level]
    start = np.int64(0)
    while start < rows:
        stop = start + 1
        while stop < rows and pivot[stop] == pivot[start]:
            stop += 1
        independent = 1
        if levels.notes[BASE] > 1:
            degree = np.int64(0)
            for row in range(start, stop):
                levels.terms[0] += 1
                levels.terms[sizes[row]] -= 1
                degree = max(degree, sizes[row])
            _tally_terms(levels, level, pivot[start], degree, tally[level + 1 - levels.notes[BASE]])
        elif rank == 2:
            tally[level - 1, 1] += 1
            tally[level, 1] += stop - start - 1
        else:
            independent = min(2, int(stop - start))
            if rank >= BASIS_FIRST_RANK:
                # Every such node spans its space, since its parent's basis is in it.
                if not move_basis_first(levels, level, start, stop):
                    return UNLUCKY
                independent = rank
            tally[level - 1, independent] += 1
        for row in range(start, stop):
            first[row] = row if row < start + independent else start
        start = stop
    return rows


@kernel
def _tally_terms(levels: Levels, level: int, pivot: int, degree: int, sums: np.ndarray) -> None:
    """Move `terms` to a row of the tally, times the steps down to the child of `pivot` on this level."""
    terms, base, inside = levels.terms, levels.notes[BASE], levels.notes[INSIDE]
    for above in range(level - 1, base - 1, -1):
        size = levels.sizes[above, pivot]
        for e in range(degree, -1, -1):
            terms[np.uint64(e + size)] -= terms[np.uint64(e)]
        degree, pivot = degree + size, levels.pivot[above, pivot]
    for e in range(degree + 1):
        sums[np.uint64(inside + e)] += inside * terms[np.uint64(e)]
        terms[np.uint64(e)] = 0


@kernel
def _slopes_in_planes(levels: Levels, level: int, start: int, stop: int) -> None:
    """From the inverses in gaps[0], put the one coordinate of each vector of the children in gaps[1].

    Looking each up as it is made would take twice as long: the products would wait for the table.
    """
    p, twist = levels.moduli[0, 0], levels.moduli[0, 1]
    heights, first = levels.slopes[level, 1], levels.first[level]
    inverses, keys = levels.gaps[0], levels.gaps[1]
    pair = 0
    for i in range(start, stop):
        height = heights[i]
        for j in range(first[i], i):
            at = np.uint64(pair)
            keys[at] = canonical(multiply(heights[np.uint64(j)] - height, inverses[at], p, twist), p)
            pair += 1


@kernel
def count_in_planes(levels: Levels, level: int, start: int, stop: int) -> int:
    """The number of vectors in children of rank 2, which need not be stored. Most time is spent here."""
    _slopes_in_planes(levels, level, start, stop)
    keys, first, table = levels.gaps[1], levels.first[level], levels.table
    mask, serial = len(table) - 1, levels.notes[SERIAL]
    distinct = pair = 0
    for i in range(start, stop):
        serial += 1
        for _ in range(first[i], i):
            key = keys[np.uint64(pair)]
            slot = find(table, mask, serial, key)
            distinct += table[slot, 0] != serial
            table[slot, 0], table[slot, 1] = serial, key
            pair += 1
    levels.notes[SERIAL] = serial
    return distinct


@kernel
def weigh_in_planes(levels: Levels, level: int, start: int, stop: int, tally: np.ndarray) -> None:
    """As `count_in_planes`, below a flat, where the sizes of the children's rows matter."""
    _slopes_in_planes(levels, level, start, stop)
    keys, first, table = levels.gaps[1], levels.first[level], levels.table
    sizes, pivot, terms, slots = levels.sizes[level], levels.pivot[level], levels.terms, levels.images
    mask, serial = len(table) - 1, levels.notes[SERIAL]
    pair = degree = np.int64(0)
    for i in range(start, stop):
        serial += 1
        size, distinct = sizes[i], 0
        for j in range(first[i], i):
            key = keys[np.uint64(pair)]
            slot = find(table, mask, serial, key)
            known = taken(table[slot, 0], serial)
            table[slot, 2] = (table[slot, 2] & known) + sizes[np.uint64(j)]
            table[slot, 0], table[slot, 1], slots[np.uint64(distinct)] = serial, key, slot
            distinct += 1 + known
            pair += 1
        # Each row of the child adds (1 − q^size)(1 − q^own).
        terms[0] += distinct
        terms[size] -= distinct
        for row in range(distinct):
            own = table[np.uint64(slots[row]), 2]
            terms[np.uint64(own)] -= 1
            terms[np.uint64(own + size)] += 1
            degree = max(degree, own + size)
        if i + 1 == stop or pivot[i + 1] != pivot[i]:
            _tally_terms(levels, level, pivot[i], degree, tally[level + 2 - levels.notes[BASE]])
            degree = np.int64(0)
    levels.notes[SERIAL] = serial
