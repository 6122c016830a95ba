"""From integer vectors to the kernel in `flats` and back: primes, workspaces, and pieces of the tree."""

import functools
import math
import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from flint import fmpz_mat, nmod_mat

from shatter.counting import flats
from shatter.counting.modular import moduli, nth_prime
from shatter.counting.vectors import Coordinates
from shatter.model.limits import require_within

WORKSPACE_BYTES = 2**31
"""The most that one thread may set aside. About a third of it is ever touched."""

_BATCH_ROWS = 2048
_BATCH_WORDS = 2**19


class Unlucky(Exception):
    """These primes or coordinates cannot decide the matter. Start again with the next attempt."""


class Coincidence(Exception):
    """The vectors at these positions are dependent modulo the first prime."""

    def __init__(self, rows: set[int]) -> None:
        super().__init__()
        self.rows = rows


@dataclass(frozen=True)
class Residues:
    """Vectors in `rank` random coordinates, modulo primes. `attempt` picks the coordinates and primes.

    The primes' product exceeds `bound`, which must be no less than any maximal minor. Without a bound nothing
    is merged: a walk raises `Coincidence` instead.
    """

    vectors: Sequence[Coordinates]
    rank: int
    attempt: int
    bound: int | None = None

    @functools.cached_property
    def primes(self) -> list[int]:
        # Each attempt leaves one more prime behind, and only finitely many divide a non-zero minor.
        primes: list[int] = []
        product = 1
        while not primes or product <= (self.bound or 0):
            primes.append(nth_prime(self.attempt + len(primes)))
            product *= primes[-1]
        return primes

    def modulo(self, primes: Sequence[int]) -> np.ndarray:
        """Shape (prime, vector, coordinate). Raises `Unlucky` if the random coordinates are dependent."""
        matrix, generator = fmpz_mat(self.vectors), random.Random(self.attempt)
        mixing = fmpz_mat([[generator.getrandbits(64) for _ in range(self.rank)] for _ in self.vectors[0]])
        # A singular mixing would make independent vectors parallel, and no bound on their minors covers that.
        if any(nmod_mat(mixing, p).rank() < self.rank for p in primes):
            raise Unlucky
        tables = [list(map(int, (nmod_mat(matrix, p) * nmod_mat(mixing, p)).entries())) for p in primes]
        return np.array(tables, np.int64).reshape(len(primes), len(self.vectors), self.rank)


@dataclass(frozen=True)
class Span:
    """Children start … stop − 1 of the node that `path` leads to, which has this `rank`."""

    path: tuple[int, ...]
    rank: int
    start: int
    stop: int

    def halves(self) -> tuple["Span", "Span"]:
        middle = (self.start + self.stop) // 2
        return Span(self.path, self.rank, self.start, middle), Span(self.path, self.rank, middle, self.stop)

    @property
    def work(self) -> int:
        """About how many nanoseconds the walk takes if no vectors merge. Merges shorten it."""
        return tree_work(self.stop, self.rank) - tree_work(self.start, self.rank)


def _independent(size: int, rank: int) -> int:
    """How many of a node's first vectors the kernel knows to be independent."""
    return min(size, rank if rank >= flats.BASIS_FIRST_RANK else 2)


@functools.lru_cache(maxsize=2**16)
def tree_work(size: int, rank: int) -> int:
    """About how many nanoseconds it takes to walk below a node of `size` vectors in general position."""
    spare, nodes, work = size - _independent(size, rank), 1, 0
    for depth in range(1, rank - 1):
        nodes, left = nodes * (spare + depth - 1) // depth, rank - depth
        rows = left + spare // (depth + 1)
        work += nodes * (3 * rows * left + (left**3 if left >= flats.BASIS_FIRST_RANK else 0))
    return work


def workspace_bytes(n: int, rank: int, lanes: int = 0) -> int:
    return 8 * (n + 1) * rank * (rank + 1) * (lanes + 1)


class Walker:
    """One thread's access to the tree. All walkers of one `Residues` see the same tree."""

    def __init__(self, residues: Residues) -> None:
        self.residues = residues
        trusted = residues.bound is not None and len(residues.primes) == 1
        # Most points with large entries have no coincidence at all, so the lanes wait for the first one.
        self._prepare(flats.TRUST if trusted else flats.HALT, residues.primes[:1])

    def _prepare(self, policy: int, primes: list[int]) -> None:
        n, rank = len(self.residues.vectors), self.residues.rank
        what = f"bytes of workspace for {n:,} points of rank {rank:,}"
        require_within(workspace_bytes(n, rank, len(primes) - 1), WORKSPACE_BYTES, what)
        rows = max(n + 1, min(_BATCH_ROWS, _BATCH_WORDS // (rank * rank * math.isqrt(len(primes)))))
        self._policy = policy
        self._levels = flats.new_levels(self.residues.modulo(primes), moduli(primes), rows)

    def root(self) -> Span:
        return self._children((len(self.residues.vectors),), self.residues.rank)

    def descend(self, span: Span) -> Span:
        """The children of the span's first child. That child has 2^start patterns besides theirs."""
        return self._children((*span.path, span.start), span.rank - 1)

    def count(self, span: Span) -> int:
        """The number of sign patterns of all the span's children together."""
        return sum(nodes << t for t, nodes in enumerate(self._walk(span)[1].tolist()))

    def _children(self, path: tuple[int, ...], rank: int) -> Span:
        size, _ = self._walk(Span(path, rank, 0, 0))
        return Span(path, rank, _independent(size, rank), size)

    def _walk(self, span: Span) -> tuple[int, np.ndarray]:
        tally = np.zeros(self.residues.rank + 1, np.int64)
        size = flats.walk(
            self._levels, self._policy, np.array(span.path, np.int64), span.start, span.stop, tally
        )
        if size == flats.UNLUCKY:
            raise Unlucky
        if size != flats.HALTED:
            return size, tally
        if self.residues.bound is None:
            raise Coincidence(self._culprits())
        self._prepare(flats.CONFIRM, self.residues.primes)
        return self._walk(span)

    def _culprits(self) -> set[int]:
        """The two rows that agreed and the pivots above them, as positions among the vectors."""
        levels = self._levels
        rows = levels.notes[[flats.ROW, flats.TWIN]]
        for level in range(levels.notes[flats.LEVEL], 0, -1):
            rows = np.append(levels.source[level, rows], levels.pivot[level, rows[0]])
        return set(rows[:-1].tolist())
