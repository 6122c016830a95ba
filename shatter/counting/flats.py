"""The kernel that walks the flats spanned by a set of vectors, modulo primes, and is never wrong.

**The recursion.** Let v_0 … v_{m−1} be non-zero vectors, no two parallel: a *node*. Its i-th *child* is
v_0 … v_{i−1} modulo v_i, with parallel vectors merged. Adding the hyperplanes one by one shows that a node
whose first t vectors are independent has 2^t + Σ_{i≥t} (patterns of child i) sign patterns. In a plane it
has 2m. So all that matters is which vectors become parallel.

**Coordinates.** After a random linear map modulo p, each vector is scaled to begin with 1, and the 1 is
dropped. A child's vectors are then the slopes (v_j[1:] − v_i[1:]) / (v_j[0] − v_i[0]), and parallel means
equal. One *level* holds many nodes side by side, so that a thousand divisions share one inversion.

**Why it is exact.** Vectors that differ modulo p are not parallel over the rationals. Vectors that agree are
parallel if certain minors vanish, and these are multiples of p. If p exceeds a bound on every minor, that
settles it (`TRUST`). Otherwise the merge is repeated in *lanes* modulo further primes, whose product with p
exceeds the bound (`CONFIRM`). A zero divisor, or a lane that disagrees, ends the walk as `UNLUCKY`.
"""

from typing import NamedTuple

import numpy as np

from shatter.counting.modular import CHAINS, canonical, cross, invert_all, multiply
from shatter.runtime.kernels import kernel

# What to do when two vectors agree modulo p.
TRUST, CONFIRM, HALT = range(3)

# How a walk ends. After HALTED, `notes` has the level and the two rows that agree.
DONE, HALTED, UNLUCKY = 0, -1, -2

# Places in `Levels.notes`.
SERIAL, LEVEL, ROW, TWIN = range(4)

BASIS_FIRST_RANK = 5
"""From this rank up, a node's basis is moved to its front. Below it, t = 2 is as quick."""


class Levels(NamedTuple):
    """One thread's workspace, for n vectors of rank r. Level l has rank r + 1 − l, and r − l coordinates.

    Level 0 holds (1, v) for every vector v and then (1, 0), whose child is the root.
    """

    slopes: np.ndarray  # (level, coordinate, row)
    first: np.ndarray  # (level, row): a row's child is made of the rows from `first` up to itself
    source: np.ndarray  # (level, row): the row one level up of which this is the image
    pivot: np.ndarray  # (level, row): the row one level up that was divided out
    lanes: np.ndarray  # (level, row, lane, coordinate): the same vectors, unscaled, modulo the other primes
    lifted: np.ndarray  # (level, row): whether `lanes` is up to date
    moduli: np.ndarray  # (1 + lanes, 2)
    gaps: np.ndarray  # (2, rows + CHAINS)
    table: np.ndarray  # (a power of two, 3): serial number of a node, key, row
    merges: np.ndarray  # (rows, 3): two rows whose images agree, and the pivot
    echelon: np.ndarray  # (r, r)
    notes: np.ndarray


def new_levels(vectors: np.ndarray, moduli: np.ndarray, rows: int) -> Levels:
    """A workspace of `rows` > n rows a level, for residues of shape (prime, n, r)."""
    primes, n, rank = vectors.shape
    levels = Levels(
        slopes=np.empty((rank, rank, rows), np.int64),
        first=np.zeros((rank, rows), np.int64),
        source=np.empty((rank, rows), np.int64),
        pivot=np.empty((rank, rows), np.int64),
        lanes=np.empty((rank, rows, primes - 1, rank + 1), np.int64),
        lifted=np.ones((rank, rows), np.bool_),
        moduli=moduli,
        gaps=np.empty((2, rows + CHAINS), np.int64),
        table=np.zeros((1 << max(10, (4 * n).bit_length()), 3), np.int64),
        merges=np.empty((rows, 3), np.int64),
        echelon=np.empty((rank, rank), np.int64),
        notes=np.zeros(4, np.int64),
    )
    levels.slopes[0, :, :n], levels.slopes[0, :, n] = vectors[0].T, 0
    levels.lanes[0, : n + 1, :, 0] = 1
    levels.lanes[0, :n, :, 1:], levels.lanes[0, n, :, 1:] = vectors[1:].swapaxes(0, 1), 0
    return levels


@kernel
def walk(levels: Levels, policy: int, path: np.ndarray, start: int, stop: int, tally: np.ndarray) -> int:
    """Count the patterns of children start … stop − 1 of the node that `path` leads to from level 0.

    They number Σ_t tally[t]·2^t. Returns how many vectors that node has, or HALTED or UNLUCKY.
    """
    depth, last = len(path), len(levels.first) - 1
    size = 0
    for level in range(depth):
        size = _expand(levels, policy, level, path[level], path[level] + 1, tally)
        if size < 0:
            return size
    for t in range(len(tally)):
        tally[t] = 0
    cursor, end = np.zeros(last + 1, np.int64), np.zeros(last + 1, np.int64)
    level = depth
    cursor[level], end[level] = start, stop
    while level >= depth:
        begin = cursor[level]
        if begin == end[level]:
            level -= 1
            continue
        cursor[level] = _batch_end(levels.first[level], begin, end[level])
        made = _expand(levels, policy, level, begin, cursor[level], tally)
        if made < 0:
            return made
        if level + 1 < last:
            level += 1
            cursor[level], end[level] = 0, made
    return size


@kernel
def _batch_end(first: np.ndarray, row: int, end: int) -> int:
    """Where to stop so that the children of the rows from `row` on fit into one level."""
    room = len(first)
    while row < end and row - first[row] <= room:
        room -= row - first[row]
        row += 1
    return row


@kernel
def _expand(levels: Levels, policy: int, level: int, start: int, stop: int, tally: np.ndarray) -> int:
    """Tally the children of rows start … stop − 1, put them on the next level, and return their rows."""
    p, twist = levels.moduli[0, 0], levels.moduli[0, 1]
    leading, first, gaps = levels.slopes[level, 0], levels.first[level], levels.gaps[0]
    pairs = 0
    for i in range(start, stop):
        for j in range(first[i], i):
            gaps[np.uint64(pairs)] = leading[np.uint64(j)] - leading[i]
            pairs += 1
    if not invert_all(gaps, pairs, levels.gaps[1], p, twist):
        return UNLUCKY
    if level + 2 == len(levels.first):
        distinct = _count_in_planes(levels, level, start, stop)
        if policy == TRUST or distinct == pairs:
            tally[1] += distinct
            return DONE
    made = _build_children(levels, policy, level, start, stop)
    return made if made < 0 else _tally_nodes(levels, level + 1, made, tally)


@kernel
def _count_in_planes(levels: Levels, level: int, start: int, stop: int) -> int:
    """The number of vectors in children of rank 2, which need not be stored. Most time is spent here."""
    p, twist = levels.moduli[0, 0], levels.moduli[0, 1]
    heights, first, inverses, table = (
        levels.slopes[level, 1],
        levels.first[level],
        levels.gaps[0],
        levels.table,
    )
    mask, serial = len(table) - 1, levels.notes[SERIAL]
    distinct = pair = 0
    for i in range(start, stop):
        serial += 1
        height = heights[i]
        for j in range(first[i], i):
            key = canonical(multiply(heights[np.uint64(j)] - height, inverses[np.uint64(pair)], p, twist), p)
            slot = _find(table, mask, serial, key)
            distinct += table[slot, 0] != serial
            table[slot, 0], table[slot, 1] = serial, key
            pair += 1
    levels.notes[SERIAL] = serial
    return distinct


@kernel
def _find(table: np.ndarray, mask: int, serial: int, key: int) -> np.uint64:
    """The slot that holds `key` for this node, or else a free one."""
    slot = np.uint64(key & mask)
    # One test that is nearly always false, where two would each be unpredictable.
    while (table[slot, 1] ^ key) * (table[slot, 0] == serial):
        slot = (slot + np.uint64(1)) & np.uint64(mask)
    return slot


@kernel
def _build_children(levels: Levels, policy: int, level: int, start: int, stop: int) -> int:
    """Write the children's distinct vectors to the next level, given the inverses of their gaps."""
    p, twist = levels.moduli[0, 0], levels.moduli[0, 1]
    parent, child, width = levels.slopes[level], levels.slopes[level + 1], len(levels.first) - level - 1
    first, inverses, table, notes = levels.first[level], levels.gaps[0], levels.table, levels.notes
    source, pivot, lifted = levels.source[level + 1], levels.pivot[level + 1], levels.lifted[level + 1]
    merges = levels.merges
    row = pair = merged = 0
    for i in range(start, stop):
        notes[SERIAL] += 1
        for j in range(first[i], i):
            for c in range(width):
                child[c, row] = canonical(
                    multiply(parent[c + 1, j] - parent[c + 1, i], inverses[pair], p, twist), p
                )
            pair += 1
            source[row], pivot[row], lifted[row] = j, i, False
            slot = _find(table, len(table) - 1, notes[SERIAL], child[0, row])
            if table[slot, 0] != notes[SERIAL]:
                table[slot, 0], table[slot, 1], table[slot, 2] = notes[SERIAL], child[0, row], row
                row += 1
                continue
            twin = table[slot, 2]
            for c in range(1, width):
                if child[c, row] != child[c, twin]:
                    return UNLUCKY
            if policy == HALT:
                notes[LEVEL], notes[ROW], notes[TWIN] = level + 1, row, twin
                return HALTED
            merges[merged, 0], merges[merged, 1], merges[merged, 2] = j, source[twin], i
            merged += 1
    return row if policy != CONFIRM or _confirm_merges(levels, level, merged) else UNLUCKY


@kernel
def _tally_nodes(levels: Levels, level: int, rows: int, tally: np.ndarray) -> int:
    """Tally 2^t for each new node, and give children to all but its first t rows."""
    rank = len(levels.first) + 1 - level
    if rank == 2:
        tally[1] += rows
        return rows
    first, pivot = levels.first[level], levels.pivot[level]
    start = 0
    while start < rows:
        stop = start + 1
        while stop < rows and pivot[stop] == pivot[start]:
            stop += 1
        independent = min(2, stop - start)
        if rank >= BASIS_FIRST_RANK:
            # Every such node spans its space, since its parent's basis is in it.
            if not _move_basis_first(levels, level, start, stop):
                return UNLUCKY
            independent = rank
        tally[independent] += 1
        for row in range(start, stop):
            first[row] = row if row < start + independent else start
        start = stop
    return rows


@kernel
def _move_basis_first(levels: Levels, level: int, start: int, stop: int) -> bool:
    """Reorder a node's rows so that it begins with a basis, or return False if none is found."""
    p, twist = levels.moduli[0, 0], levels.moduli[0, 1]
    slopes, echelon, width = levels.slopes[level], levels.echelon, len(levels.first) - level
    source, lifted = levels.source[level], levels.lifted[level]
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
        place = start + found
        for c in range(width):
            slopes[c, row], slopes[c, place] = slopes[c, place], slopes[c, row]
        source[row], source[place] = source[place], source[row]
        lifted[row] = lifted[place] = False
        if found == width:
            return True
    return False


@kernel
def _confirm_merges(levels: Levels, level: int, merges: int) -> bool:
    """Whether each listed merge holds modulo every other prime too.

    A merge is two rows of one level and the pivot of that level modulo which they should be parallel. The
    lanes are eliminated without division, which is valid as long as no leading coordinate is zero.
    """
    lanes, lifted, moduli, rank = levels.lanes, levels.lifted, levels.moduli, len(levels.first)
    for merge in range(merges):
        for k in range(3):
            row = levels.merges[merge, k]
            if not (lifted[level, row] or _lift(levels, level, row)):
                return False
        a, b, i = levels.merges[merge, 0], levels.merges[merge, 1], levels.merges[merge, 2]
        for lane in range(len(moduli) - 1):
            p, twist = moduli[lane + 1, 0], moduli[lane + 1, 1]
            lead, a_lead, b_lead = (
                lanes[level, i, lane, 0],
                lanes[level, a, lane, 0],
                lanes[level, b, lane, 0],
            )
            a_first = b_first = 0
            for c in range(1, rank + 1 - level):
                x = cross(lanes[level, a, lane, c], lead, lanes[level, i, lane, c], a_lead, p, twist)
                y = cross(lanes[level, b, lane, c], lead, lanes[level, i, lane, c], b_lead, p, twist)
                if c == 1:
                    a_first, b_first = x, y
                elif a_first == 0 or cross(x, b_first, y, a_first, p, twist):
                    return False
    return True


@kernel
def _lift(levels: Levels, target_level: int, target: int) -> bool:
    """Bring a row's lanes up to date, ancestors first. False if a leading coordinate is zero in a lane."""
    lanes, lifted, moduli, source, pivot = (
        levels.lanes,
        levels.lifted,
        levels.moduli,
        levels.source,
        levels.pivot,
    )
    level, row = target_level, target
    while not lifted[target_level, target]:
        j, i = source[level, row], pivot[level, row]
        if not (lifted[level - 1, j] and lifted[level - 1, i]):
            level, row = level - 1, (i if lifted[level - 1, j] else j)
            continue
        for lane in range(len(moduli) - 1):
            p, twist = moduli[lane + 1, 0], moduli[lane + 1, 1]
            lead, pivot_lead = lanes[level - 1, j, lane, 0], lanes[level - 1, i, lane, 0]
            for c in range(len(lanes) + 1 - level):
                entry, pivot_entry = lanes[level - 1, j, lane, c + 1], lanes[level - 1, i, lane, c + 1]
                lanes[level, row, lane, c] = cross(entry, pivot_lead, pivot_entry, lead, p, twist)
            if lanes[level, row, lane, 0] == 0:
                return False
        lifted[level, row] = True
        level, row = target_level, target
    return True
