"""A rank leaf whose Jacobian is block triangular, for many product inputs on a train or ring.

At a *gate*, A(x) = ⟨c, x⟩ A′ modulo the prime. It *stops* the points with ⟨c, x⟩ = 0: their left vectors are
zero from there on, and so are their rows at all later sites. A block is a run of sites with the points that
its gates stop. The last block has no gates, and takes all the points that are left.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from shatter.checker.modular_rank import Pivots, pivots
from shatter.checker.residues import PointResidues, Residues, is_usable, reduce, residue_type
from shatter.checker.rules.rank import Rank, RankTooLow
from shatter.model import limits
from shatter.model.blas import one_thread
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.threads import run_tasks
from shatter.search.rank.base_point import base_point, positions
from shatter.search.rank.chain import Chain, Site, new_columns
from shatter.search.rank.data import Mode
from shatter.search.rank.patterns import Pattern

_ROWS = 1000  # of a block. Fewer are quicker to eliminate, but each block has its own pass along the chain.
_LEADS = (0.5, 1, 1, 1.5, 1.5, 2, 2, 3, 4, 4)  # columns before its first gate, for each row, in each attempt
_FILL = 0.92  # points that a block takes for each column that it is expected to have
_SPARE = 1.25  # columns that are offered for each row, where there are more
_LARGEST_BLOCK = math.isqrt(int(limits.BLOCK_ENTRIES / _SPARE))  # rows
_LAST_SHARE = 0.7  # of the points. A block is eliminated twice, so with more a single matrix is quicker.
_LAST_GROWTH = 1.4  # of the last block from one attempt to the next
_SITES_PER_CLASS = 20  # at which a point varies, for each class that the prime makes
_LARGEST_CLASS = 4000  # points
_LARGEST_PRIME = 251  # whose residues fit a byte
_CONVERTED = 2**20  # numbers that are turned into residues together


class _Block(NamedTuple):
    """Its points, the `entries` of each site's corner that make it invertible, and its gates' matrices."""

    rows: np.ndarray
    entries: dict[int, np.ndarray]
    gates: dict[int, Residues]


def small_primes(points: Points, varying: int) -> Iterator[int]:
    """Primes to try, if `varying` of the points' vectors differ from the usual one of their mode.

    A gate stops about one in `prime` of the points that vary at its site. So a large prime lets too many
    pass all the gates, and a small one makes large blocks.
    """
    k = len(points)
    denominators = {1} if points.in_doubles else {value.denominator for value in points.distinct[0]}
    least = max(varying // (k * _SITES_PER_CLASS), k // _LARGEST_CLASS, 7)
    usable = filter(is_usable, range(min(least, _LARGEST_PRIME // 2), _LARGEST_PRIME + 1))
    return (prime for prime in usable if all(denominator % prime for denominator in denominators))


def _site_vectors(network: Network, points: Points, sites: Sequence[Site], prime: int) -> list[np.ndarray]:
    """For each site, the points' residues as columns."""
    residues = PointResidues(points, prime)
    every = np.arange(len(points))
    columns = np.empty(points.numbers.shape[::-1], np.int8)
    step = 1 + _CONVERTED // len(columns)

    def convert(start: int) -> None:
        part = slice(start, start + step)
        columns[:, part] = residues.scaled(every[part]).astype(np.int8).T

    run_tasks(convert, range(0, len(points), step), 10 * _CONVERTED)
    spans = dict(zip(network.output, points.spans))
    return [columns[spans[site.mode]] for site in sites]


def _classes(vectors: Sequence[np.ndarray], prime: int) -> np.ndarray:
    """For each site and point, x_1 / x_0 modulo the prime; `prime` if x_0 = 0; one more if both are."""
    inverses = np.array([0, *(pow(x, -1, prime) for x in range(1, prime))])
    ratios = (inverses[:, None] * np.arange(prime) % prime).astype(np.uint8)
    ratios[0] = prime
    ratios[0, 0] = prime + 1
    return np.array([ratios[own[0], own[min(1, len(own) - 1)]] for own in vectors])


class _Division:
    """Divides the points among blocks, from the first site on. `_waiting` are those that have none yet."""

    def __init__(self, chain: Chain, room: np.ndarray, rng: np.random.Generator) -> None:
        self._chain = chain
        self._room = room
        self._rng = rng
        self._classes = _classes(chain.vectors, chain.prime)
        self._usual = np.array([np.bincount(own).argmax() for own in self._classes], np.uint8)
        self._waiting = np.arange(self._classes.shape[1])
        self._blocks: list[_Block] = []

    @property
    def _start(self) -> int:
        """The first site that no block has."""
        return max(self._blocks[-1].gates) + 1 if self._blocks else 0

    def _gate(self, site: int, ratio: int) -> Residues:
        """The matrices that stop one class."""
        prime = self._chain.prime
        weights = np.zeros(len(self._chain.vectors[site]), residue_type(prime))
        weights[:2] = (1, 0) if ratio == prime else (-ratio, 1)
        return reduce(np.multiply.outer(weights, self._chain.forward[site][0]), prime)

    def _proposal(self, lead: float, failed: set[int]) -> Iterator[tuple[int, int, np.ndarray]]:
        """Gates for the next block: each one's site, its class, and the points that it stops.

        The first sites, with about `lead` columns, have none: a gate puts nothing of x into the left vector.
        Nor have the sites whose gates have `failed`.
        """
        prime = self._chain.prime
        waiting = self._waiting
        columns = 0.0
        taken = 0
        for site in range(self._start, len(self._room) - 1):
            classes = self._classes[site, waiting]
            counts = np.bincount(classes, minlength=prime + 2)
            # Points with the usual vector say little here, and are as a rule far too many to stop.
            varying = 1 - counts[self._usual[site]] / len(waiting)
            counts[self._usual[site]] = 0
            columns += min(self._room[site], _ROWS * varying)
            counts = counts[:-1] * (counts[:-1] + counts[-1] + taken <= _FILL * columns)
            if columns < lead or site in failed or not counts.any() or len(self._chain.vectors[site]) == 1:
                continue
            ratio = int(counts.argmax())
            is_stopped = (classes == ratio) | (classes == prime + 1)
            yield site, ratio, waiting[is_stopped]
            taken += int(is_stopped.sum())
            waiting = waiting[~is_stopped]
            if taken >= _ROWS or len(waiting) <= _ROWS:
                return

    def _entries(self, rows: np.ndarray, last: np.ndarray) -> dict[int, np.ndarray]:
        """About `_SPARE` columns for each row. A row reaches the sites up to its `last`, and spreads its
        demand over those where it varies."""
        sites = np.arange(self._start, last.max() + 1)
        varies = self._classes[sites[:, None], rows] != self._usual[sites, None]
        varies &= sites[:, None] <= last
        demand = varies @ (1 / np.maximum(varies.sum(axis=0), 1))
        room = self._room[sites]
        for factor in _SPARE * 1.1 ** np.arange(60):
            counts = np.minimum(room, np.ceil(factor * demand)).astype(int)
            if counts.sum() >= _SPARE * len(rows):
                break
        found = {}
        for site, count, new in zip(sites.tolist(), counts, room):
            size = len(self._chain.vectors[site]) * self._chain.left[site] * self._chain.right[site + 1]
            # The first entries repeat the site before, unless that is another block's.
            repeated = np.arange(size - new if site == self._start else 0)
            own = np.append(repeated, size - 1 - self._rng.choice(new, count, replace=False))
            if len(own):
                found[site] = own
        return found

    def _eliminate(self, block: _Block) -> Pivots:
        if not 0 < len(block.rows) * sum(map(len, block.entries.values())) <= limits.BLOCK_ENTRIES:
            return Pivots([], [])
        gates = _gates_of([*self._blocks, block])
        return pivots(self._chain.jacobian(block.rows, block.entries, gates), self._chain.prime)

    def _keep(self, block: _Block, columns: Sequence[int]) -> None:
        """With only these of its columns."""
        sites = np.concatenate([np.full(len(own), site) for site, own in block.entries.items()])[columns]
        entries = np.concatenate(list(block.entries.values()))[columns]
        self._blocks.append(
            block._replace(entries={site: entries[sites == site] for site in set(sites.tolist())})
        )
        self._waiting = np.setdiff1d(self._waiting, block.rows, assume_unique=True)

    def _add_block(self) -> bool:
        """It ends before any gate that stops a dependent row. If that is its first, it gets more sites."""
        failed: set[int] = set()
        for lead in _LEADS:
            proposal = list(self._proposal(lead * _ROWS, failed))
            if not proposal:
                return False
            rows = np.concatenate([stopped for _, _, stopped in proposal])
            last = np.concatenate([np.full(len(stopped), site) for site, _, stopped in proposal])
            gates = {site: self._gate(site, ratio) for site, ratio, _ in proposal}
            block = _Block(rows, self._entries(rows, last), gates)
            found = self._eliminate(block)
            end = np.delete(last, found.rows).min(initial=len(self._room))
            count = int((last < end).sum())
            if count:
                gates = {site: gate for site, gate in gates.items() if site < end}
                self._keep(_Block(rows[:count], block.entries, gates), found.columns[:count])
                return True
            failed.add(int(end))
        return False

    def _undo_block(self) -> None:
        self._waiting = np.append(self._waiting, self._blocks.pop().rows)

    def _has_too_many_alike(self) -> bool:
        """Points with the usual vectors at all the sites that are left differ only in their left vectors."""
        varies = self._classes[self._start :, self._waiting] != self._usual[self._start :, None]
        return int((~varies.any(axis=0)).sum()) > self._chain.left[self._start]

    def _add_last_block(self) -> None:
        """While its rank falls short, it takes over the blocks before it, for as long as that helps."""
        k = self._classes.shape[1]
        while self._blocks and self._has_too_many_alike():
            self._undo_block()
        shortfalls = [len(self._waiting)]
        while len(rows := self._waiting) <= min(_LAST_SHARE * k, _LARGEST_BLOCK):
            last = np.full(len(rows), len(self._room) - 1)
            block = _Block(rows, self._entries(rows, last), {})
            found = self._eliminate(block)
            if len(found.rows) == len(rows):
                self._keep(block, found.columns)
                return
            shortfalls.append(len(rows) - len(found.rows))
            if shortfalls[-1] >= min(shortfalls[:-2], default=k):
                break
            while self._blocks and len(self._waiting) < _LAST_GROWTH * len(rows):
                self._undo_block()
        raise RankTooLow(k - min(shortfalls), k)

    def blocks(self) -> list[_Block]:
        """Blocks of full rank that have all the points. Raises `RankTooLow` if none are found."""
        while len(self._waiting) > _ROWS and self._add_block():
            pass
        if len(self._waiting):
            self._add_last_block()
        return self._blocks


def _gates_of(blocks: Sequence[_Block]) -> dict[int, Residues]:
    return {site: gate for block in blocks for site, gate in block.gates.items()}


def _as_leaf(chain: Chain, blocks: list[_Block], modes: dict[int, Mode], rng: np.random.Generator) -> Rank:
    network = chain.network
    parts, residues = zip(*chain.blocks(_gates_of(blocks)))
    theta, denominator = base_point(network, Pattern(list(parts), []), modes, rng, residues, chain.prime)
    row_blocks = np.empty(sum(len(block.rows) for block in blocks), int)
    column_blocks: dict[int, int] = {}
    for number, block in enumerate(blocks):
        row_blocks[block.rows] = number
        for site, entries in block.entries.items():
            own = positions(network, chain.sites[site].core, chain.corner(site))[entries]
            column_blocks |= dict.fromkeys(own.tolist(), number)
    columns, numbers = zip(*sorted(column_blocks.items()))
    return Rank(theta, columns, chain.prime, denominator, tuple(row_blocks.tolist()), numbers)


def gated_leaf(
    network: Network,
    points: Points,
    sites: Sequence[Site],
    modes: dict[int, Mode],
    width: int,
    prime: int,
    rng: np.random.Generator,
) -> Rank:
    """A leaf for all the patterns that uses at most `width` values of any bond. It has yet to be checked.

    Raises `RankTooLow` if none is found.
    """
    with one_thread():
        chain = Chain(network, sites, width, _site_vectors(network, points, sites, prime), prime, rng)
        blocks = _Division(chain, new_columns(network, sites, width), rng).blocks()
    return _as_leaf(chain, blocks, modes, rng)
