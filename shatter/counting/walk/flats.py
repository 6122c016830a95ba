"""The kernel that walks the flats spanned by a set of vectors, modulo primes, and is never wrong.

**The recursion.** Let v_0 … v_{m−1} be non-zero vectors, no two parallel: a *node*. Its i-th *child* is
v_0 … v_{i−1} modulo v_i, with parallel vectors merged. Adding the hyperplanes one by one shows that a node
whose first t vectors are independent has 2^t + Σ_{i≥t} (patterns of child i) sign patterns. In a plane it
has 2m. So all that matters is which vectors become parallel. With z for a step down, the same recursion gives
the Whitney numbers, as the coefficients of (1 + z)^t + z·Σ_{i≥t} (polynomial of child i).

**Below a flat.** A walk may start from all the vectors modulo a flat. Each row then stands for a number of
vectors, its *size*, and a step to its child counts (1 − q^size)·z. `walker.py` says what q means.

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

from shatter.counting.walk.modular import CHAINS, canonical, cross, invert_all, multiply
from shatter.runtime.kernels import kernel

# What to do when two vectors agree modulo p.
TRUST, CONFIRM, HALT = range(3)

# How a walk ends. After HALTED, `notes` has the level and the two rows that agree.
DONE, HALTED, UNLUCKY = 0, -1, -2

# Places in `Levels.notes`. The walk starts on level BASE, from a flat of INSIDE vectors. Levels 1 … ENTERED
# still hold the nodes on the way to the last flat.
SERIAL, LEVEL, ROW, TWIN, BASE, INSIDE, ENTERED = range(7)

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
    sizes: np.ndarray  # (level, row): how many vectors the row stands for
    homes: np.ndarray  # (level, vector): its row on the way to a flat, or −1 once it is in the flat
    trail: np.ndarray  # (level, 2): on that way, the vector that was divided out last, and the number of rows
    images: np.ndarray  # (rows,): where each row went in the child that was built last
    terms: np.ndarray  # (n + 1,): a polynomial in q, zero between uses
    lanes: np.ndarray  # (level, row, lane, coordinate): the same vectors, unscaled, modulo the other primes
    lifted: np.ndarray  # (level, row): whether `lanes` is up to date
    moduli: np.ndarray  # (1 + lanes, 2)
    gaps: np.ndarray  # (2, rows + CHAINS)
    table: np.ndarray  # (a power of two, 3): serial number of a node, key, row or size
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
        sizes=np.ones((rank, rows), np.int64),
        homes=np.tile(np.arange(n), (rank, 1)),
        trail=np.full((rank, 2), n + 1),
        images=np.empty(rows, np.int64),
        terms=np.zeros(n + 1, np.int64),
        lanes=np.empty((rank, rows, primes - 1, rank + 1), np.int64),
        lifted=np.ones((rank, rows), np.bool_),
        moduli=moduli,
        gaps=np.empty((2, rows + CHAINS), np.int64),
        table=np.zeros((1 << max(10, (4 * n).bit_length()), 3), np.int64),
        merges=np.empty((rows, 3), np.int64),
        echelon=np.empty((rank, rank), np.int64),
        notes=np.zeros(7, np.int64),
    )
    levels.slopes[0, :, :n], levels.slopes[0, :, n] = vectors[0].T, 0
    levels.lanes[0, : n + 1, :, 0] = 1
    levels.lanes[0, :n, :, 1:], levels.lanes[0, n, :, 1:] = vectors[1:].swapaxes(0, 1), 0
    return levels


@kernel
def walk(
    levels: Levels,
    policy: int,
    flats: np.ndarray,
    slots: np.ndarray,
    path: np.ndarray,
    start: int,
    stop: int,
    tallies: np.ndarray,
) -> int:
    """Below each flat, walk children start … stop − 1 of the node that `path` leads to.

    Row f of `flats` has the positions of a basis, and its results are added to tally = tallies[slots[f]].
    With start = 0 they include the node's own term. Below the empty flat, tally[d, t] is the coefficient of
    z^d (1 + z)^t. Below a flat of s vectors, tally[d, s + e] is s times that of z^d q^e, where d > 0 and
    the highest d is left out. Returns how many rows the last node has, or HALTED or UNLUCKY.
    """
    size, ignored = 0, np.zeros_like(tallies[0])
    for f in range(len(flats)):
        level, tally = flats.shape[1] + 1, tallies[slots[f]]
        size = _enter(levels, policy, flats[f])
        if size >= 0:
            size = _tally_nodes(levels, level, size, tally if start == len(path) == 0 else ignored)
        for step in range(len(path)):
            if size > 0:
                own = tally if start == 0 and step + 1 == len(path) else ignored
                row = min(path[step], size - 1)
                size = _expand(levels, policy, level + step, row, row + 1, own)
        if size < 0:
            return size
        ending = _walk_node(levels, policy, level + len(path), min(start, size), min(stop, size), tally)
        if ending < 0:
            return ending
    return size


@kernel
def locate(levels: Levels, policy: int, flats: np.ndarray, homes: np.ndarray) -> int:
    """Set homes[f, v] to −1 if vector v is in flat f, and else to a number for the flat that they span."""
    for f in range(len(flats)):
        size = _enter(levels, policy, flats[f])
        if size < 0:
            return size
        for vector in range(homes.shape[1]):
            homes[f, vector] = levels.homes[flats.shape[1] + 1, vector]
    return DONE


@kernel
def _enter(levels: Levels, policy: int, flat: np.ndarray) -> int:
    """Put all the vectors modulo a flat on level 1 + its rank, and return the number of rows there."""
    notes, trail, homes = levels.notes, levels.trail, levels.homes
    base = len(flat) + 1
    level = min(notes[ENTERED], 1)
    while 0 < level < min(notes[ENTERED], base) and trail[level + 1, 0] == flat[level - 1]:
        level += 1
    notes[ENTERED], notes[BASE] = 0, base
    while level < base:
        vector = flat[level - 1] if level else homes.shape[1]
        made = _divide_out(levels, policy, level, homes[level, vector] if level else vector)
        if made < 0:
            return made
        level += 1
        trail[level, 0], trail[level, 1] = vector, made
    # A walk from the empty flat reorders level 1.
    notes[ENTERED], notes[INSIDE] = base if base > 1 else 0, homes.shape[1]
    for row in range(trail[base, 1]):
        notes[INSIDE] -= levels.sizes[base, row]
    return trail[base, 1]


@kernel
def _divide_out(levels: Levels, policy: int, level: int, row: int) -> int:
    """Put all the other rows modulo this one on the next level. They are its child if it comes last."""
    last, homes, images = levels.trail[level, 1] - 1, levels.homes, levels.images
    if row < 0:
        return UNLUCKY
    _swap(levels, level, row, last)
    levels.first[level, last] = 0
    made = UNLUCKY
    if _invert_gaps(levels, level, last, last + 1) >= 0:
        made = _build_children(levels, policy, level, last, last + 1)
    _swap(levels, level, row, last)
    for child in range(made):
        levels.pivot[level + 1, child] = row
        if levels.source[level + 1, child] == row:
            levels.source[level + 1, child] = last
    images[last] = images[row]
    images[row] = -1
    for vector in range(homes.shape[1] if made >= 0 else 0):
        homes[level + 1, vector] = images[homes[level, vector]] if homes[level, vector] >= 0 else -1
    return made


@kernel
def _swap(levels: Levels, level: int, a: int, b: int) -> None:
    """Exchange two rows of one node."""
    slopes, source, sizes = levels.slopes, levels.source, levels.sizes
    for c in range(len(levels.first) - level):
        slopes[level, c, a], slopes[level, c, b] = slopes[level, c, b], slopes[level, c, a]
    source[level, a], source[level, b] = source[level, b], source[level, a]
    sizes[level, a], sizes[level, b] = sizes[level, b], sizes[level, a]
    levels.lifted[level, a] = levels.lifted[level, b] = level == 0


@kernel
def _walk_node(levels: Levels, policy: int, depth: int, start: int, stop: int, tally: np.ndarray) -> int:
    """Tally all that lies below rows start … stop − 1 of level `depth`."""
    last = len(levels.first) - 1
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
    return DONE


@kernel
def _batch_end(first: np.ndarray, row: int, end: int) -> int:
    """Where to stop so that the children of the rows from `row` on fit into one level."""
    room = len(first)
    while row < end and row - first[row] <= room:
        room -= row - first[row]
        row += 1
    return row


@kernel
def _invert_gaps(levels: Levels, level: int, start: int, stop: int) -> int:
    """Invert the divisors for the children of rows start … stop − 1. Returns their number, or UNLUCKY."""
    p, twist = levels.moduli[0, 0], levels.moduli[0, 1]
    leading, first, gaps = levels.slopes[level, 0], levels.first[level], levels.gaps[0]
    pairs = 0
    for i in range(start, stop):
        for j in range(first[i], i):
            gaps[np.uint64(pairs)] = leading[np.uint64(j)] - leading[i]
            pairs += 1
    return pairs if invert_all(gaps, pairs, levels.gaps[1], p, twist) else UNLUCKY


@kernel
def _expand(levels: Levels, policy: int, level: int, start: int, stop: int, tally: np.ndarray) -> int:
    """Tally the children of rows start … stop − 1, put them on the next level, and return their rows."""
    pairs = _invert_gaps(levels, level, start, stop)
    if pairs < 0:
        return pairs
    if level + 2 == len(levels.first) and levels.notes[BASE] == 1:
        distinct = _count_in_planes(levels, level, start, stop)
        if policy == TRUST or distinct == pairs:
            for row in range(start, stop):
                tally[level, 1] += levels.first[level, row] < row
                distinct -= levels.first[level, row] < row
            tally[level + 1, 1] += distinct
            return DONE
    elif level + 2 == len(levels.first) and policy == TRUST:
        _weigh_in_planes(levels, level, start, stop, tally)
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
def _weigh_in_planes(levels: Levels, level: int, start: int, stop: int, tally: np.ndarray) -> None:
    """As `_count_in_planes`, below a flat, where the sizes of the children's rows matter."""
    p, twist = levels.moduli[0, 0], levels.moduli[0, 1]
    heights, first, sizes = levels.slopes[level, 1], levels.first[level], levels.sizes[level]
    inverses, table, terms = levels.gaps[0], levels.table, levels.terms
    mask, serial = len(table) - 1, levels.notes[SERIAL]
    pair = 0
    for i in range(start, stop):
        serial += 1
        height, degree = heights[i], 0
        for j in range(first[i], i):
            key = canonical(multiply(heights[np.uint64(j)] - height, inverses[np.uint64(pair)], p, twist), p)
            slot = _find(table, mask, serial, key)
            old = table[slot, 2] * (table[slot, 0] == serial)
            new = old + sizes[np.uint64(j)]
            table[slot, 0], table[slot, 1], table[slot, 2] = serial, key, new
            terms[np.uint64(old)] += 1
            terms[np.uint64(new)] -= 1
            degree = max(degree, new)
            pair += 1
        _tally_terms(levels, level + 1, i, degree, tally)
    levels.notes[SERIAL] = serial


@kernel
def _tally_terms(levels: Levels, level: int, pivot: int, degree: int, tally: np.ndarray) -> None:
    """Tally and clear `terms`, the sum over the rows of the child of `pivot`, times the steps down to it."""
    terms, base, inside = levels.terms, levels.notes[BASE], levels.notes[INSIDE]
    for above in range(level - 1, base - 1, -1):
        size = levels.sizes[above, pivot]
        for e in range(degree, -1, -1):
            terms[np.uint64(e + size)] -= terms[np.uint64(e)]
        degree, pivot = degree + size, levels.pivot[above, pivot]
    for e in range(degree + 1):
        tally[level + 1 - base, np.uint64(inside + e)] += inside * terms[np.uint64(e)]
        terms[np.uint64(e)] = 0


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
    merges, images, sizes, child_sizes = (
        levels.merges,
        levels.images,
        levels.sizes[level],
        levels.sizes[level + 1],
    )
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
    return row if policy != CONFIRM or _confirm_merges(levels, level, merged) else UNLUCKY


@kernel
def _tally_nodes(levels: Levels, level: int, rows: int, tally: np.ndarray) -> int:
    """Tally the own term of each new node, and give children to all but its first t rows."""
    rank = len(levels.first) + 1 - level
    first, pivot, sizes = levels.first[level], levels.pivot[level], levels.sizes[level]
    start = 0
    while start < rows:
        stop = start + 1
        while stop < rows and pivot[stop] == pivot[start]:
            stop += 1
        independent = 1
        if levels.notes[BASE] > 1:
            degree = 0
            for row in range(start, stop):
                levels.terms[0] += 1
                levels.terms[sizes[row]] -= 1
                degree = max(degree, sizes[row])
            _tally_terms(levels, level, pivot[start], degree, tally)
        elif rank == 2:
            tally[level - 1, 1] += 1
            tally[level, 1] += stop - start - 1
        else:
            independent = min(2, stop - start)
            if rank >= BASIS_FIRST_RANK:
                # Every such node spans its space, since its parent's basis is in it.
                if not _move_basis_first(levels, level, start, stop):
                    return UNLUCKY
                independent = rank
            tally[level - 1, independent] += 1
        for row in range(start, stop):
            first[row] = row if row < start + independent else start
        start = stop
    return rows


@kernel
def _move_basis_first(levels: Levels, level: int, start: int, stop: int) -> bool:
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
            _swap(levels, level, row, start + found)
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
