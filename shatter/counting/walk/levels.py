"""The workspace of the kernel in `flats`, which says what nodes and children are.

After a random linear map modulo p, each vector is scaled to begin with 1, and the 1 is dropped. A child's
vectors are then the slopes (v_j[1:] − v_i[1:]) / (v_j[0] − v_i[0]), and parallel means equal. One *level*
holds many nodes side by side, so that a thousand divisions share one inversion.
"""

from typing import NamedTuple

import numpy as np

from shatter.counting.walk.modular import CHAINS

# What to do when two vectors agree modulo p.
TRUST, CONFIRM, HALT = range(3)

# How a walk ends. After HALTED, `notes` has the level and the two rows that agree.
DONE, HALTED, UNLUCKY = 0, -1, -2

# Places in `Levels.notes`. The walk starts on level BASE, from a flat of INSIDE vectors. Levels 1 … ENTERED
# still hold the nodes on the way to the last flat.
SERIAL, LEVEL, ROW, TWIN, BASE, INSIDE, ENTERED = range(7)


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
    copies: np.ndarray  # (level, row, copy, coordinate): the same vectors, unscaled, modulo the other primes
    lifted: np.ndarray  # (level, row): whether `copies` is up to date
    moduli: np.ndarray  # (1 + copies, 2)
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
        copies=np.empty((rank, rows, primes - 1, rank + 1), np.int64),
        lifted=np.ones((rank, rows), np.bool_),
        moduli=moduli,
        gaps=np.empty((2, rows + CHAINS), np.int64),
        table=np.zeros((1 << max(10, (4 * n).bit_length()), 3), np.int64),
        merges=np.empty((rows, 3), np.int64),
        echelon=np.empty((rank, rank), np.int64),
        notes=np.zeros(7, np.int64),
    )
    levels.slopes[0, :, :n], levels.slopes[0, :, n] = vectors[0].T, 0
    levels.copies[0, : n + 1, :, 0] = 1
    levels.copies[0, :n, :, 1:], levels.copies[0, n, :, 1:] = vectors[1:].swapaxes(0, 1), 0
    return levels
