"""A group of symmetries, and the tables with which a kernel moves a set of vectors to a standard place.

Step i of that move uses the symmetries that fix base points 0 … i − 1. Of the points that they can take to
base point i, it chooses by a score that does not depend on where the set is, and takes the best one there.
Sets that a symmetry joins so nearly always end in one place. The converse always holds, whatever the scores:
every move is a product of generators.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shatter.runtime.kernels import kernel

MOST_VECTORS = 4096
"""The tables take some tens of bytes for each pair of vectors, and scores must fit in 31 bits."""

_MARK_BITS = 19
_ALL_AT_ONCE = 8  # how many moves in a row are scored in the time of one by itself
_TIES = 8  # how many equally good images are followed to the next step


@dataclass(frozen=True)
class Group:
    """`generators` permute 2n points: n vectors and then their negatives. They make `order` permutations of
    the lines. For each i, those that fix the first i points of `base` generate all that do."""

    base: tuple[int, ...]
    generators: tuple[tuple[int, ...], ...]
    order: int


class Chain(NamedTuple):
    """Moves starts[i] … starts[i + 1] − 1 belong to step i."""

    starts: np.ndarray
    moves: np.ndarray  # (move, vector): where the vector goes
    marks: np.ndarray  # (vector, move): what the vector adds to the move's score
    takers: np.ndarray  # (step, point): the move that takes the point to the base point, or −1
    pairs: np.ndarray  # (vector, vector): a hash of the pair's orbit, the same either way round


def scrambled(values: np.ndarray) -> np.ndarray:
    """A hash of each unsigned 64-bit integer."""
    for factor in (0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93):
        values = (values + np.uint64(1)) * np.uint64(factor)
        values ^= values >> np.uint64(32)
    return values


def orbit_labels(permutations: Sequence[np.ndarray], size: int) -> np.ndarray:
    """For each point, the least one that the permutations can take it to."""
    labels, before = np.arange(size), None
    while not np.array_equal(labels, before):  # type: ignore[arg-type]
        before = labels
        for permutation in permutations:
            labels = np.minimum(labels, labels[permutation])
        labels = labels[labels]
    return labels


def _moves_to(point: int, generators: Sequence[np.ndarray], n: int) -> dict[int, np.ndarray]:
    """For each point in the orbit of `point`, the lines' permutation under a symmetry that takes it there."""
    moves, queue = {point: np.arange(n, dtype=np.uint16)}, [point]
    inverses = [np.argsort(each)[:n] % n for each in generators]
    for reached in queue:
        for generator, inverse in zip(generators, inverses):
            if (further := int(generator[reached])) not in moves:
                moves[further] = moves[reached][inverse]
                queue.append(further)
    return moves


@functools.lru_cache(maxsize=1)
def chain_of(group: Group) -> Chain:
    """The group's tables, built one point of its base at a time from the generators that fix the earlier
    ones."""
    generators = [np.array(each) for each in group.generators]
    n = len(generators[0]) // 2
    moves, marks, pairs = list[np.ndarray](), [], np.zeros((n, n), np.uint32)
    takers = np.full((len(group.base), 2 * n), -1, np.int32)
    for step, point in enumerate(group.base):
        # At first, a point and its negative need only one move between them.
        found = {start: move for start, move in _moves_to(point, generators, n).items() if step or start < n}
        takers[step, list(found)] = sum(map(len, moves)) + np.arange(len(found))
        moves.append(np.array(list(found.values())))
        generators = [each for each in generators if each[point] == point]
        orbits = orbit_labels([each[:n] % n for each in generators], n)
        worth = (scrambled(orbits.astype(np.uint64) + np.uint64(step * n)) % 2**_MARK_BITS).astype(np.uint32)
        worth[point % n] = 2**31  # a point of the set itself tells most about it
        marks.append(worth[moves[-1]])
        if step == 0:
            pairs[list(found)] = marks[0] % 2**_MARK_BITS
    starts = np.cumsum([0, *map(len, moves)])
    by_vector = np.ascontiguousarray(np.concatenate(marks).T)
    return Chain(starts, np.concatenate(moves), by_vector, takers, pairs + pairs.T)


@kernel
def cover_images(
    chain: Chain, own: int, slices: int, homes: np.ndarray, covers: np.ndarray, images: np.ndarray
) -> int:
    """List the covers of some flats, which are the flats one rank above them, and return how many there are.

    homes[f, v] is −1 if vector v is in flat f, and else numbers its cover, from 0. A row of `covers` gets f,
    a vector that the cover adds, and how many it adds. That row of `images`, which must be zero, gets the
    cover's image under some symmetry, with one bit for each vector.

    A hash of their pairs of vectors deals the covers into `slices`, and only those of slice `own` are listed.
    """
    n, made = homes.shape[1], 0
    sets, members = np.empty((2, _TIES, n), np.uint16), np.empty(n, np.uint16)
    scores, hashes = np.empty((2, 2 * n), np.uint32), np.empty(_TIES, np.uint64)
    heads, following = np.empty(n, np.int64), np.empty(n, np.int64)
    links, pairs = np.zeros(n, np.uint32), chain.pairs
    for f in range(len(homes)):
        inside = 0
        for vector in range(n):
            heads[vector] = -1
        for vector in range(n):
            if homes[f, vector] < 0:
                members[inside] = vector
                inside += 1
            else:
                following[vector], heads[homes[f, vector]] = heads[homes[f, vector]], vector
        within = _link(pairs, members[: inside if slices > 1 else 0], links)
        for head in heads:
            if head < 0:
                break
            size, added = inside, head
            while added >= 0:
                members[size], size, added = added, size + 1, following[added]
            hashed = within
            for k in range(inside, size if slices > 1 else 0):
                hashed += 2 * np.int64(links[members[k]])
                for other in range(inside, size):
                    hashed += pairs[members[k], members[other]]
            if (hashed & 0xFFFFFFFF) * 0x61C88647 % 2**32 * slices >> 32 != own:
                continue
            covers[made, 0], covers[made, 1], covers[made, 2] = f, head, size - inside
            for member in _image(chain, members[:size], sets, scores, hashes):
                images[made, member >> 3] |= 1 << (member & 7)
            made += 1
    return made


@kernel
def _link(pairs: np.ndarray, members: np.ndarray, links: np.ndarray) -> int:
    """Sum the hashes of each vector's pairs with `members` into `links`, and return the sum within them."""
    for vector in range(len(links)):
        links[vector] = 0
    for member in members:
        for vector in range(len(links)):
            links[vector] += pairs[member, vector]
    within = 0
    for member in members:
        within += links[member]
    return within


@kernel
def _image(
    chain: Chain, members: np.ndarray, sets: np.ndarray, scores: np.ndarray, hashes: np.ndarray
) -> np.ndarray:
    """The vectors `members` in their standard place. The other arguments are scratch space."""
    size, count, (starts, moves, marks, takers, _) = len(members), 1, chain
    for k in range(size):
        sets[0, 0, k] = members[k]
    for step in range(len(takers)):
        old, new, start = step % 2, 1 - step % 2, starts[step]
        best, kept, width = np.uint32(0), 0, starts[step + 1] - start
        for tie in range(count):
            # A move that takes a member to the base point beats all that do not, so as a rule few are scored.
            listed = 0
            for k in range(size):
                for point in (np.int64(sets[old, tie, k]), sets[old, tie, k] + len(marks)):
                    if takers[step, point] >= 0:
                        scores[1, listed], listed = takers[step, point], listed + 1
            if 0 < listed * _ALL_AT_ONCE < width:
                for place in range(listed):
                    scores[0, place] = 0
                    for k in range(size):
                        scores[0, place] += marks[sets[old, tie, k], scores[1, place]]
            else:
                listed = width
                for place in range(width):
                    scores[0, place], scores[1, place] = 0, start + place
                for k in range(size):
                    member = sets[old, tie, k]
                    for place in range(width):
                        scores[0, place] += marks[member, np.uint64(start + place)]
            top = best
            for place in range(listed):
                top = max(top, scores[0, place])
            if top > best:
                best, kept = top, 0
            for place in range(listed):
                if scores[0, place] != best:
                    continue
                if kept == _TIES:
                    break
                hashed, move = np.uint64(0), scores[1, place]
                for k in range(size):
                    vector = sets[new, kept, k] = moves[move, sets[old, tie, k]]
                    mixed = np.uint64(vector + 1) * np.uint64(0x9E3779B97F4A7C15)
                    hashed += (mixed ^ (mixed >> np.uint64(29))) * mixed
                hashes[kept], seen = hashed, False
                for other in range(kept):
                    seen |= hashes[other] == hashed
                kept += not seen
        count = kept
    least = 0
    for tie in range(count):
        least = tie if hashes[tie] < hashes[least] else least
    return sets[len(takers) % 2, least, :size]
