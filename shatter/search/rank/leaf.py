"""The search for a rank leaf: from the narrowest bonds that should do, up to the network's own."""

import math
from collections.abc import Iterator

import numpy as np

from shatter.checker.certificate import check_leaf
from shatter.checker.evaluator import Evaluator
from shatter.checker.residues import primes
from shatter.checker.rules.rank import Rank, RankTooLow
from shatter.model import limits
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.runtime.stopping import Stop
from shatter.search.rank.base_point import base_point, positions
from shatter.search.rank.chain import Site, new_columns, sites_of
from shatter.search.rank.data import describe_modes
from shatter.search.rank.gates import gated_leaf, small_primes
from shatter.search.rank.patterns import Pattern, patterns, uneven_patterns

_SLACK = 2  # columns for each point at a base point, so that cores for a pattern are well conditioned
_MOST_ENTRIES = 4 * 10**6  # of θ and its corners
_CHEAP = 300  # points, with which every attempt is made
_CHEAP_ENTRIES = 10**7  # of a Jacobian
_WORTH_BLOCKS = 2500  # points. For fewer, one matrix is about as quick.
_FEW_DEPENDENT = 10  # points
_BLOCK_SLACK = 4  # columns for each point, with which a narrower bond is tried in blocks


def widths(network: Network, k: int) -> list[int]:
    """1, 2, 3, 4, 6, 8, 12, … up to the widest bond, or as far as could matter for k points."""
    widest = min(
        2 * k, max((size for i, size in enumerate(network.sizes) if i not in network.modes), default=1)
    )
    ladder = (step << shift for shift in range(widest.bit_length()) for step in (2, 3))
    return [*(width for width in (1, *ladder) if width < widest), widest]


class RankSearch:
    """Once `find` has failed, `reach` is the largest rank that it saw or, with no attempt, expected.

    `uneven` splits reach further, but their cores for a pattern are worse than trained ones.
    """

    def __init__(self, evaluator: Evaluator, seed: int, uneven: bool = False) -> None:
        self.evaluator = evaluator
        self.network = evaluator.network
        self.k = len(evaluator.points)
        self.reach = 0
        self._uneven = uneven
        self._rng = np.random.default_rng(seed)
        self._modes = describe_modes(self.network, evaluator.points)
        counts = ([self._modes[i].varying for i in core if i in self._modes] for core in self.network.cores)
        self._varying = [sum(own) if own else self.k for own in counts]
        for _, cores in self.network.layout.free:
            self._varying[cores[0]] = sum(self._varying[core] for core in cores)

    def _usable(self, pattern: Pattern) -> list[int]:
        """The most that each corner adds to the rank. Where points agree, only the root's corner counts."""
        return [min(x.size, self._varying[x.core] if n else self.k) for n, x in enumerate(pattern.corners)]

    def _estimate(self, pattern: Pattern) -> int:
        blocks = [x.ranges for x in pattern.blocks] + [x.ranges for x in pattern.corners]
        entries = sum(math.prod(map(len, ranges.values())) for ranges in blocks)
        return sum(self._usable(pattern)) if entries <= _MOST_ENTRIES else 0

    def _candidates(self) -> Iterator[Pattern]:
        """Each is twice as large as the last, until those for the network's own bonds."""
        network = self.network
        wanted = _SLACK * self.k
        ranked: list[tuple[int, Pattern]] = []
        for width in widths(network, self.k):
            found = {self._estimate(x): x for x in reversed([*patterns(network, width, self._varying)])}
            if any(found):
                ranked = sorted(found.items(), key=lambda pair: -pair[0])
                if ranked[0][0] >= wanted:
                    wanted = 2 * ranked[0][0]
                    yield ranked.pop(0)[1]
        yield from self._promising(ranked[:1])
        if self._uneven:
            uneven = [(self._estimate(x), x) for x in uneven_patterns(network, width, self._varying)]
            yield from self._promising(sorted(uneven, key=lambda pair: -pair[0])[:2])
        yield from self._promising(ranked[1:3])

    def _promising(self, ranked: list[tuple[int, Pattern]]) -> Iterator[Pattern]:
        for estimate, pattern in ranked:
            if estimate >= self.k:
                yield pattern
            else:
                self.reach = max(self.reach, estimate)

    def _columns(self, pattern: Pattern, wanted: int) -> tuple[int, ...]:
        """About this many useful ones: the root's, and then those of the cores where the data vary most."""
        found = []
        usable = self._usable(pattern)
        for n in sorted(range(len(usable)), key=lambda n: (n > 0, -self._varying[pattern.corners[n].core])):
            core, ranges, redundant = pattern.corners[n]
            if wanted > 0 and usable[n]:
                own = positions(self.network, core, ranges)[redundant:]
                found.append(self._rng.permutation(own)[: wanted + 16])
                wanted -= usable[n] if len(own) < self.k else len(own)
        return tuple(np.sort(np.concatenate(found)).tolist())

    def _block_widths(self, sites: list[Site]) -> list[int]:
        """The narrowest bond that has columns to spare; and then the widest, twice, if it has enough."""
        varying = [self._modes[site.mode].varying for site in sites]
        found: list[int] = []
        widest = []
        for width in widths(self.network, self.k):
            if width**2 * sum(self.network.shape) > 2 * _MOST_ENTRIES:
                break
            columns = np.minimum(new_columns(self.network, sites, width), varying).sum()
            if columns >= _BLOCK_SLACK * self.k and not found:
                found.append(width)
            widest = [width, width] if columns >= self.k else []
        return found + widest

    def _in_blocks(self, stop: Stop, ranks: list[int]) -> Rank | None:
        """Each attempt that fails adds its rank to `ranks`."""
        points = self.evaluator.points
        if self.k < _WORTH_BLOCKS or points.kind != "factors" or not (sites := sites_of(self.network)):
            return None
        unused = small_primes(points, sum(mode.varying for mode in self._modes.values()))
        for width, prime in zip(self._block_widths(sites), unused):
            try:
                leaf = gated_leaf(self.network, points, sites, self._modes, width, prime, self._rng)
                check_leaf(self.evaluator, np.zeros(self.k, np.int8), leaf)
                return leaf
            except RankTooLow as low:
                ranks.append(low.rank)
            except InputError:
                pass  # It is past a limit.
            if stop.due():
                break
        return None

    def find(self, stop: Stop) -> Rank | None:
        """A leaf for all the patterns, which the checker has accepted."""
        ranks: list[int] = []
        if leaf := self._in_blocks(stop, ranks):
            return leaf
        self.reach = max(ranks, default=0)
        # Where every prime leaves out the same few points, those are the likely cause.
        is_dependent = ranks[-3:] == [self.reach] * 3 and self.k - self.reach <= _FEW_DEPENDENT
        if is_dependent or stop.due():
            return None
        if self.k**2 > limits.MATRIX_ENTRIES:
            next(self._candidates(), None)  # If there is none, that notes how far a pattern would reach.
            return None
        return self._in_one_block(stop)

    def _in_one_block(self, stop: Stop) -> Rank | None:
        k = self.k
        ranks: list[int] = []
        unused = primes()
        counts = k + k // 20 + 16, max(3 * k, _CHEAP_ENTRIES // k)
        for pattern, wanted in ((x, count) for x in self._candidates() for count in counts):
            theta, denominator = base_point(self.network, pattern, self._modes, self._rng)
            leaf = Rank(theta, self._columns(pattern, wanted), next(unused), denominator)
            try:
                check_leaf(self.evaluator, np.zeros(k, np.int8), leaf)
                return leaf
            except RankTooLow as low:
                ranks.append(low.rank)
                self.reach = max(self.reach, low.rank)
            except InputError:
                pass  # It is past a limit, or the prime divides a denominator.
            # Where more columns change nothing twice over, the points themselves are the likely cause.
            if stop.due() or (k > _CHEAP and ranks[-3:] == [max(ranks, default=0)] * 3):
                break
        return None
