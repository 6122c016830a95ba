"""Building the children of nodes: divide out one row, and merge the rows that become parallel."""

import numpy as np

from shatter.counting.walk.lanes import confirm_merges
from shatter.counting.walk.levels import CONFIRM, HALT, HALTED, LEVEL, ROW, SERIAL, TWIN, UNLUCKY, Levels
from shatter.counting.walk.modular import canonical, cross, invert_all, multiply, opaque
from shatter.runtime.kernels import kernel


@kernel
def invert_gaps(levels: Levels, level: int, start: int, stop: int) -> int:
    """Invert the divisors for the children of rows start … stop − 1. Returns their number, or UNLUCKY."""
    p, twist = levels.moduli[0, 0], levels.moduli[0, 1]
    leading, first, gaps = levels.slopes[level, 0], levels.first[level], levels.gaps[0]
    pairs = np.int64(0)
    for i in range(start, stop):
        for j in range(first[i], i):
            gaps[np.uint64(pairs)] = leading[np.uint64(j)] - leading[i]
            pairs += 1
    return int(pairs) if invert_all(gaps, pairs, levels.gaps[1], p, twist) else UNLUCKY


@kernel
def build_children(levels: Levels, policy: int, level: int, start: int, stop: int) -> int:
    """Write the children's distinct vectors to the next level, given the inverses of their gaps."""
    p, twist = levels.moduli[0, 0], levels.moduli[0, 1]
    parent, child, width = levels.slopes[level], levels.slopes[level + 1], len(levels.first) - level - 1
    first, inverses, table, notes = levels.first[level], levels.gaps[0], levels.table, levels.notes
    source, pivot, lifted = levels.source[level + 1], levels.pivot[level + 1], levels.lifted[level + 1]
    merges, images, sizes, child_sizes = (
        levels.merges,
        levels.images,
        levels.sizes[level],
        levels.sizes[level + 1],
    )
    row = pair = merged = np.int64(0)
    for i in range(start, stop):
        notes[SERIAL] += 1
        for j in range(first[i], i):
            for c in range(width):
                child[c, row] = canonical(
                    multiply(parent[c + 1, j] - parent[c + 1, i], inverses[pair], p, twist), p
                )
            pair += 1
            source[row], pivot[row], lifted[row] = j, i, False
            slot = find(table, len(table) - 1, notes[SERIAL], child[0, row])
            if table[slot, 0] != notes[SERIAL]:
                table[slot, 0], table[slot, 1], table[slot, 2] = notes[SERIAL], child[0, row], row
                images[j], child_sizes[row] = row, sizes[j]
                row += 1
                continue
            twin = images[j] = table[slot, 2]
            child_sizes[twin] += sizes[j]
            for c in range(1, width):
                if child[c, row] != child[c, twin]:
                    return UNLUCKY
            if policy == HALT:
                notes[LEVEL], notes[ROW], notes[TWIN] = level + 1, row, twin
                return HALTED
            merges[merged, 0], merges[merged, 1], merges[merged, 2] = j, source[twin], i
            merged += 1
    return int(row) if policy != CONFIRM or confirm_merges(levels, level, merged) else UNLUCKY


@kernel
def find(table: np.ndarray, mask: int, serial: int, key: int) -> np.uint64:
    """The slot that holds `key` for this node, or else a free one."""
    slot = np.uint64(key & mask)
    # One test that is nearly always false, where two would each be unpredictable.
    while (table[slot, 1] ^ key) & taken(table[slot, 0], serial):
        slot = (slot + np.uint64(1)) & np.uint64(mask)
    return slot


@kernel
def taken(last_user: int, serial: int) -> int:
    """All bits set if a slot was last used by this node, and else 0. A comparison would become a branch."""
    return opaque((serial - 1 - last_user) >> 63)


@kernel
def swap(levels: Levels, level: int, a: int, b: int) -> None:
    """Exchange two rows of one node."""
    slopes, source, sizes = levels.slopes, levels.source, levels.sizes
    for c in range(len(levels.first) - level):
        slopes[level, c, a], slopes[level, c, b] = slopes[level, c, b], slopes[level, c, a]
    source[level, a], source[level, b] = source[level, b], source[level, a]
    sizes[level, a], sizes[level, b] = sizes[level, b], sizes[level, a]
    levels.lifted[level, a] = levels.lifted[level, b] = level == 0


@kernel
def move_basis_first(levels: Levels, level: int, start: int, stop: int) -> bool:
    """Reorder a node's rows so that it begins with a basis, or return False if none is found."""
    p, twist = levels.moduli[0, 0], levels.moduli[0, 1]
    slopes, echelon, width = levels.slopes[level], levels.echelon, len(levels.first) - level
    found = 0
    for row in range(start + 1, stop):
        for c in range(width):
            echelon[found, c] = slopes[c, row] - slopes[c, start]
        for k in range(found):
            for c in range(k + 1, width):
                echelon[found, c] = cross(
                    echelon[found, c], echelon[k, k], echelon[k, c], echelon[found, k], p, twist
                )
        if echelon[found, found] == 0:
            continue
        found += 1
        if row != start + found:
            swap(levels, level, row, start + found)
        if found == width:
            return True
    return False
