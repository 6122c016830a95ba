"""The kernel that walks the flats spanned by a set of vectors, modulo primes, and is never wrong.

**The recursion.** Let v_0 … v_{m−1} be non-zero vectors, no two parallel: a *node*. Its i-th *child* is
v_0 … v_{i−1} modulo v_i, with parallel vectors merged. Adding the hyperplanes one by one shows that a node
whose first t vectors are independent has 2^t + Σ_{i≥t} (patterns of child i) sign patterns. In a plane it
has 2m. So all that matters is which vectors become parallel. With z for a step down, the same recursion gives
the Whitney numbers, as the coefficients of (1 + z)^t + z·Σ_{i≥t} (polynomial of child i).

**Below a flat.** A walk may start from all the vectors modulo a flat. Each row then stands for a number of
vectors, its *size*, and a step to its child counts (1 − q^size)·z. `walker.py` says what q means.

`levels.py` has the workspace, `children.py` builds the nodes, and `tallies.py` adds them up.
"""

import numpy as np

from shatter.counting.walk.children import build_children, invert_gaps, swap
from shatter.counting.walk.levels import BASE, DONE, ENTERED, INSIDE, TRUST, UNLUCKY, Levels
from shatter.counting.walk.tallies import count_in_planes, tally_nodes, weigh_in_planes
from shatter.runtime.kernels import kernel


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
            size = tally_nodes(levels, level, size, tally if start == len(path) == 0 else ignored)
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
    swap(levels, level, row, last)
    levels.first[level, last] = 0
    made = UNLUCKY
    if invert_gaps(levels, level, last, last + 1) >= 0:
        made = build_children(levels, policy, level, last, last + 1)
    swap(levels, level, row, last)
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
def _expand(levels: Levels, policy: int, level: int, start: int, stop: int, tally: np.ndarray) -> int:
    """Tally the children of rows start … stop − 1, put them on the next level, and return their rows."""
    pairs = invert_gaps(levels, level, start, stop)
    if pairs < 0:
        return pairs
    if level + 2 == len(levels.first) and levels.notes[BASE] == 1:
        distinct = count_in_planes(levels, level, start, stop)
        if policy == TRUST or distinct == pairs:
            for row in range(start, stop):
                tally[level, 1] += levels.first[level, row] < row
                distinct -= levels.first[level, row] < row
            tally[level + 1, 1] += distinct
            return DONE
    elif level + 2 == len(levels.first) and policy == TRUST:
        weigh_in_planes(levels, level, start, stop, tally)
        return DONE
    made = build_children(levels, policy, level, start, stop)
    return made if made < 0 else tally_nodes(levels, level + 1, made, tally)
