"""Building the children of nodes: divide out one row, and merge the rows that become parallel.

Vectors that differ modulo p are not parallel over the rationals. Vectors that agree are parallel if certain
minors vanish, and these are multiples of p. If p exceeds a bound on every minor, that settles it (`TRUST`).
Otherwise the merge is repeated on copies modulo further primes, whose product with p exceeds the bound
(`CONFIRM`). A zero divisor, or a copy that disagrees, ends the walk as `UNLUCKY`.
"""

import numpy as np

from shatter.counting.walk.levels import CONFIRM, HALT, HALTED, LEVEL, ROW, SERIAL, TWIN, UNLUCKY, Levels
from shatter.counting.walk.modular import canonical, cross, invert_all, multiply, opaque
from shatter.runtime.kernels import kernel


@kernel
def confirm_merges(levels: Levels, level: int, merges: int) -> bool:
    """Whether each listed merge holds modulo every other prime too.

    A merge is two rows of one level and the pivot of that level modulo which they should be parallel. The
    copies are eliminated without division, which is valid as long as no leading coordinate is zero.
    """
    copies, lifted, moduli, rank = levels.copies, levels.lifted, levels.moduli, len(levels.first)
    for merge in range(merges):
        for k in range(3):
            row = levels.merges[merge, k]
            if not (lifted[level, row] or _lift(levels, level, row)):
                return False
        a, b, i = levels.merges[merge, 0], levels.merges[merge, 1], levels.merges[merge, 2]
        for copy in range(len(moduli) - 1):
            p, twist = moduli[copy + 1, 0], moduli[copy + 1, 1]
            lead = copies[level, i, copy, 0]
            a_lead, b_lead = copies[level, a, copy, 0], copies[level, b, copy, 0]
            a_first = b_first = np.int64(0)
            for c in range(1, rank + 1 - level):
                x = cross(copies[level, a, copy, c], lead, copies[level, i, copy, c], a_lead, p, twist)
                y = cross(copies[level, b, copy, c], lead, copies[level, i, copy, c], b_lead, p, twist)
                if c == 1:
                    a_first, b_first = x, y
                elif a_first == 0 or cross(x, b_first, y, a_first, p, twist):
                    return False
    return True


@kernel
def _lift(levels: Levels, target_level: int, target: int) -> bool:
    """Bring a row's copies up to date, ancestors first. False if a leading coordinate is zero in a copy."""
    copies, lifted, moduli = levels.copies, levels.lifted, levels.moduli
    source, pivot = levels.source, levels.pivot
    level, row = target_level, target
    while not lifted[target_level, target]:
        j, i = source[level, row], pivot[level, row]
        if not (lifted[level - 1, j] and lifted[level - 1, i]):
            level, row = level - 1, (i if lifted[level - 1, j] else j)
            continue
        for copy in range(len(moduli) - 1):
            p, twist = moduli[copy + 1, 0], moduli[copy + 1, 1]
            lead, pivot_lead = copies[level - 1, j, copy, 0], copies[level - 1, i, copy, 0]
            for c in range(len(copies) + 1 - level):
                entry, pivot_entry = copies[level - 1, j, copy, c + 1], copies[level - 1, i, copy, c + 1]
                copies[level, row, copy, c] = cross(entry, pivot_lead, pivot_entry, lead, p, twist)
            if copies[level, row, copy, 0] == 0:
                return False
        lifted[level, row] = True
        level, row = target_level, target
    return True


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
    merges, images = levels.merges, levels.images
    sizes, child_sizes = levels.sizes[level], levels.sizes[level + 1]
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
