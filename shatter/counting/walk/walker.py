"""From integer vectors to the kernel in `flats` and back: primes, workspaces, and pieces of the tree.

**Starting from flats.** The Whitney number of rank k is Σ |μ(Y)| over the flats Y of that rank. Put the
vectors in a random order. Then that of rank k + d is Σ |μ(Y)| times the expected Whitney number of rank d of
the vectors that come before all of Y, taken modulo Y. If each comes before Y with chance 1 − q, a row of some
size is there with chance 1 − q^size, and the kernel's tally is that expectation as a polynomial in q. For a
flat of s vectors, q^e averages to s/(s + e). From the empty flat, all the vectors are there.
"""

import functools
import itertools
import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from flint import fmpz, fmpz_mat, nmod_mat

from shatter.counting.vectors import Coordinates, modulo, radicand_of
from shatter.counting.walk import flats
from shatter.counting.walk.levels import CONFIRM, HALT, HALTED, LEVEL, ROW, TRUST, TWIN, UNLUCKY, new_levels
from shatter.counting.walk.modular import moduli, nth_prime
from shatter.counting.walk.tallies import BASIS_FIRST_RANK
from shatter.model.limits import require_within

WORKSPACE_BYTES = 2**31
"""The most that one thread may set aside. About a third of it is ever touched."""

DEEPEST = 20
"""The most ranks that a walk may climb from a flat that is not empty. Each may double a tally."""

_BATCH_ROWS = 2048
_BATCH_WORDS = 2**19


class Unlucky(Exception):
    """These primes or coordinates cannot decide the matter. Start again with the next attempt."""


class Coincidence(Exception):
    """The vectors at these positions are dependent modulo the first prime."""

    def __init__(self, rows: set[int]) -> None:
        super().__init__()
        self.rows = rows


def attempts(vectors: Sequence[Coordinates], first: int = 0) -> Iterator[int]:
    """The positions, from `first` on, of the primes modulo which the vectors' square root exists."""
    radicand = fmpz(radicand_of(vectors[0]) or 1)
    return (each for each in itertools.count(first) if radicand.jacobi(nth_prime(each)) == 1)


@dataclass(frozen=True)
class ModularVectors:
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
        product, positions = 1, attempts(self.vectors, self.attempt)
        while not primes or product <= (self.bound or 0):
            primes.append(nth_prime(next(positions)))
            product *= primes[-1]
        return primes

    def modulo(self, primes: Sequence[int]) -> np.ndarray:
        """Shape (prime, vector, coordinate). Raises `Unlucky` if the random coordinates are dependent."""
        generator = random.Random(self.attempt)
        mixing = fmpz_mat([[generator.getrandbits(64) for _ in range(self.rank)] for _ in self.vectors[0]])
        # A singular mixing would make independent vectors parallel, and no bound on their minors covers that.
        if any(nmod_mat(mixing, p).rank() < self.rank for p in primes):
            raise Unlucky
        tables = [list(map(int, (modulo(self.vectors, p) * nmod_mat(mixing, p)).entries())) for p in primes]
        return np.array(tables, np.int64).reshape(len(primes), len(self.vectors), self.rank)


@dataclass(frozen=True)
class Branches:
    """Below flats first … last − 1 of a list: children start … stop − 1 of the node that `path` leads to.

    That node has this `rank`, and its own term belongs to child 0. Of several flats, some may have fewer
    children. `weighted` says that the flats are not the empty one.
    """

    first: int
    last: int
    path: tuple[int, ...]
    rank: int
    start: int
    stop: int
    weighted: bool

    @property
    def is_one_child(self) -> bool:
        return self.last - self.first == self.stop - self.start == 1

    @functools.cached_property
    def work(self) -> int:
        """About how many nanoseconds the walk takes if no vectors merge. Merges shorten it."""
        work = _weighted_work if self.weighted else tree_work
        return (self.last - self.first) * (work(self.stop, self.rank) - work(self.start, self.rank))


def _independent(size: int, rank: int) -> int:
    """How many of a node's first vectors the kernel knows to be independent."""
    return min(size, rank if rank >= BASIS_FIRST_RANK else 2)


@functools.lru_cache(maxsize=2**16)
def tree_work(size: int, rank: int) -> int:
    """About how many nanoseconds it takes to walk below a node of `size` vectors in general position."""
    spare, nodes, work = size - _independent(size, rank), 1, 0
    for depth in range(1, rank - 1):
        nodes, left = nodes * (spare + depth - 1) // depth, rank - depth
        rows = left + spare // (depth + 1)
        work += nodes * (3 * rows * left + (left**3 if left >= BASIS_FIRST_RANK else 0))
    return work


@functools.lru_cache(maxsize=2**16)
def _weighted_work(size: int, rank: int) -> int:
    """As `tree_work`, below a flat. It exceeds the number of rows there, which keeps tallies in 64 bits."""
    return sum(3 * math.comb(size, depth) * (rank - depth) for depth in range(1, rank))


@functools.lru_cache(maxsize=4)
def reciprocals(n: int) -> np.ndarray:
    """Entry j ≥ 1 is lcm(1, …, n)/j. So entry 1 is a denominator for all that lies below a flat."""
    common = math.lcm(*range(1, n + 1))
    return np.array([0, *(common // j for j in range(1, n + 1))], object)


def workspace_bytes(n: int, rank: int, copies: int = 0) -> int:
    """About how much memory one walk of n vectors of this rank needs."""
    return 8 * (n + 1) * rank * (rank + 1) * (copies + 1)


class Walker:
    """One thread's access to the tree. All walkers of one `ModularVectors` see the same tree."""

    def __init__(self, residues: ModularVectors) -> None:
        self.residues = residues
        trusted = residues.bound is not None and len(residues.primes) == 1
        # Most points with large entries have no coincidence at all, so the copies wait for the first one.
        self._prepare(TRUST if trusted else HALT, residues.primes[:1])

    def _prepare(self, policy: int, primes: list[int]) -> None:
        n, rank = len(self.residues.vectors), self.residues.rank
        what = f"bytes of workspace for {n:,} points of rank {rank:,}"
        require_within(workspace_bytes(n, rank, len(primes) - 1), WORKSPACE_BYTES, what)
        rows = max(n + 1, min(_BATCH_ROWS, _BATCH_WORDS // (rank * rank * math.isqrt(len(primes)))))
        self._policy = policy
        self._levels = new_levels(self.residues.modulo(primes), moduli(primes), rows)

    def whole(self, bases: np.ndarray) -> Branches:
        """All that lies below some flats of one rank. Each row of `bases` has the positions of a basis."""
        (count, rank), n = bases.shape, len(self.residues.vectors)
        span = Branches(0, count, (), self.residues.rank - rank, 0, n - rank, rank > 0)
        return self._all_children(bases, span) if rank else span

    def split(self, bases: np.ndarray, span: Branches) -> list[Branches]:
        """One or two spans of less work that cover the same. `bases` are those of all the flats."""
        if span.is_one_child:
            parts = [replace(span, path=(*span.path, span.start), rank=span.rank - 1)]
        elif span.last - span.first == 1:
            middle = (span.start + span.stop) // 2
            return [replace(span, stop=middle), replace(span, start=middle)]
        else:
            middle = (span.first + span.last) // 2
            parts = [replace(span, last=middle), replace(span, first=middle)]
        return [self._all_children(bases, part) for part in parts]

    def _all_children(self, bases: np.ndarray, span: Branches) -> Branches:
        if span.last - span.first > 1:
            return span
        empty = replace(span, start=0, stop=0)
        return replace(empty, stop=self._walk(bases[span.first : span.last], [0], empty)[0])

    def count(self, bases: np.ndarray, weights: Sequence[int], span: Branches) -> list[int]:
        """What a span adds to the Whitney number of each rank. `bases` and `weights` are those of its flats.

        Below flats that are not empty, the numbers are multiplied by `reciprocals(n)[1]`, and the last is 0.
        """
        slots = {weight: slot for slot, weight in enumerate(set(weights))}
        tallies = self._walk(bases, [slots[weight] for weight in weights], span)[1]
        sums = [0] * (self.residues.rank + 1)
        if not span.weighted:
            for depth, t in np.argwhere(tallies[0]).tolist():
                for k in range(t + 1):
                    sums[depth + k] += int(tallies[0, depth, t]) * math.comb(t, k)
            return sums
        factors, shares = np.array(list(slots), object), reciprocals(len(self.residues.vectors))
        for depth in range(1, tallies.shape[1]):
            used = np.flatnonzero(tallies[:, depth].any(axis=0))
            sums[bases.shape[1] + depth] = factors @ tallies[:, depth, used].astype(object) @ shares[used]
        return sums

    def homes(self, bases: np.ndarray) -> np.ndarray:
        """Shape (flat, vector): −1 for a vector in the flat, and else a number for their span, from 0."""
        homes = np.empty((len(bases), len(self.residues.vectors)), np.int64)
        self._call(flats.locate, bases.astype(np.int64), homes)
        return homes

    def _walk(self, bases: np.ndarray, slots: list[int], span: Branches) -> tuple[int, np.ndarray]:
        n, rank = len(self.residues.vectors), self.residues.rank
        tallies = np.zeros(
            (max(slots) + 1, rank - bases.shape[1], (n if span.weighted else rank) + 1), np.int64
        )
        places = bases.astype(np.int64), np.array(slots, np.int64), np.array(span.path, np.int64)
        return self._call(flats.walk, *places, span.start, span.stop, tallies), tallies

    def _call(self, kernel: Callable[..., int], *arguments: Any) -> int:
        """Run a kernel of `flats`, whose last argument is for its results."""
        ending = kernel(self._levels, self._policy, *arguments)
        if ending == UNLUCKY:
            raise Unlucky
        if ending != HALTED:
            return ending
        if self.residues.bound is None:
            raise Coincidence(self._culprits())
        self._prepare(CONFIRM, self.residues.primes)
        arguments[-1].fill(0)
        return self._call(kernel, *arguments)

    def _culprits(self) -> set[int]:
        """The two rows that agreed and the pivots above them, as positions among the vectors."""
        levels = self._levels
        rows = levels.notes[[ROW, TWIN]]
        for level in range(levels.notes[LEVEL], 0, -1):
            rows = np.append(levels.source[level, rows], levels.pivot[level, rows[0]])
        return set(rows[:-1].tolist())
