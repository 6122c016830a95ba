"""Upper bounds. Most count patterns: no n points are shattered if there are fewer than 2^n.

Each holds whatever sign is given to 0. Logarithms are taken in interval arithmetic, where a comparison is
true only if it is certain.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from flint import arb

from shatter.checker import fields
from shatter.checker.lemmas.step import DIM, PATTERN_BITS, Lemma, Step, require
from shatter.model import limits
from shatter.model.network import Network
from shatter.model.polling import poll
from shatter.model.precision import working_precision
from shatter.networks.gauge import is_rank_one, reduced, shed
from shatter.networks.variants import root_of

Edges = tuple[tuple[int, ...], ...]
"""Pairs (child, parent) of cores, from the leaves up. Each child sheds its gauge into its parent."""
LARGEST_COUNTED_MODE = 32


def free_entries(network: Network, edges: Edges) -> list[int]:
    """How many entries of each free block of the network's root are still free once the gauge is fixed along
    these edges. Only a plain root has a gauge to fix."""
    network = reduced(root_of(network).network)
    done = set[int]()
    require(network.is_plain or not edges, "no edges where cores are tied or constant")
    free = [span.stop - span.start for span, _ in network.layout.free]
    for edge in edges:
        waiting = len(set(edge) - done) == len(edge) == 2 and all(0 <= core < len(free) for core in edge)
        require(waiting, "edges of a forest of cores, from the leaves up")
        poll()
        free[edge[0]] -= shed(network, *edge)
        done.add(edge[0])
    return free


def degrees(network: Network) -> list[int]:
    """The degree of W in each of those groups of free entries."""
    root, power = root_of(network)
    return [power * uses for uses in root.layout.uses]


def _precise(*numbers: int) -> Any:
    bits = max(numbers).bit_length()
    limits.require_within(bits, limits.PARAMETER_BITS, "bits in a number of points or parameters")
    poll()
    return working_precision(2 * bits + 96)


def nearest_points_bits(n: int, free: Sequence[int], degrees: Sequence[int]) -> int:
    """An integer above log₂ of (n + N)! Π m_k^N_k / (n! Π N_k!), for groups of N_k variables that number N in
    all, and polynomials of degree m_k in group k."""
    groups = Counter(zip(free, degrees, strict=True))
    with _precise(n, *(size for size, _ in groups)):
        count = arb(n + sum(free) + 1).lgamma() - arb(n + 1).lgamma()
        for (size, degree), alike in groups.items():
            count += alike * (size * arb(degree).log() - arb(size + 1).lgamma())
        return int((count / arb.const_log2()).upper().floor().fmpz()) + 1


def warren_excludes(n: int, free: Sequence[int], degrees: Sequence[int]) -> bool:
    """Whether (4evn/N)^N < 2^n, at the total degree v. The theorem needs n > N > 2, so a smaller N gets
    unused variables."""
    size = max(sum(free), 3)
    with _precise(n, size):
        growth = 1 + (arb(4 * sum(degrees) * n) / size).log()
        return n > size and bool(size * growth < n * arb.const_log2())


def theorem_8(parameters: int, cores: int) -> int:
    """⌊2N log₂(12v)⌋, with the logarithm rounded up.

    >>> theorem_8(126, 6)
    1554
    """
    with _precise(parameters):
        return int((2 * parameters * arb(12 * cores).log() / arb.const_log2()).upper().floor().fmpz())


def cover_excludes(n: int, shape: Sequence[int]) -> bool:
    """Whether a rank-one tensor has fewer than 2^n vectors of signs −, 0, + on any n ≥ d product inputs."""

    def opposite_pairs(d: int) -> int:
        regions = (sum(math.comb(n - zeros - 1, i) for i in range(d - zeros)) for zeros in range(d))
        return sum(math.comb(n, zeros) * count for zeros, count in enumerate(regions))

    limits.require_within(n, 10**7, "points in Cover's count")
    poll()
    return (
        1 + 2 * math.prod(opposite_pairs(d) ** modes for d, modes in Counter(shape).items())
    ).bit_length() <= n


class _Upper(Lemma):
    side = "upper"


@dataclass(frozen=True)
class Entries(_Upper):
    """More points than W has entries are linearly dependent."""

    quantities = ("pseudo-dense", DIM)
    needs_plain = False

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        return network.entries


@dataclass(frozen=True)
class Gauge(_Upper):
    """Generic tensors need only the free entries."""

    edges: Edges

    quantities = (DIM,)
    needs_plain = False
    keys = {"edges": fields.integer_lists}

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        return sum(free_entries(network, self.edges))


@dataclass(frozen=True)
class NearestPoints(_Upper):
    """Each pattern of so many `points` has its own critical point of a distance, and Bézout counts those.
    `log2-patterns` is the logarithm of the most patterns that this many points can have."""

    edges: Edges
    points: int

    quantities = ("pseudo-dense", PATTERN_BITS)
    needs_plain = False
    keys = {"edges": fields.integer_lists, "points": fields.integer}

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        require(self.points >= 1, "a point")
        bits = nearest_points_bits(self.points, free_entries(network, self.edges), degrees(network))
        if quantity == PATTERN_BITS:
            return bits
        require(bits <= self.points, "fewer than 2^n patterns")
        return self.points - 1


@dataclass(frozen=True)
class Warren(_Upper):
    """Warren's count of the patterns of so many `points`, in the free entries."""

    edges: Edges
    points: int

    quantities = ("pseudo-dense",)
    needs_plain = False
    keys = {"edges": fields.integer_lists, "points": fields.integer}

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        free = free_entries(network, self.edges)
        require(warren_excludes(self.points, free, degrees(network)), "fewer than 2^n patterns")
        return self.points - 1


@dataclass(frozen=True)
class Theorem8(_Upper):
    """The closed form that Khavari's thesis takes from Warren's count."""

    quantities = ("pseudo-dense",)

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        return theorem_8(network.parameters, len(network.cores))


@dataclass(frozen=True)
class Parity(_Upper):
    """Among more entries of a rank-one tensor than flips can reach, some have a square as their product."""

    quantities = ("vc-indices",)

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        require(is_rank_one(network), "a rank-one network")
        return 1 + sum(network.shape) - len(network.shape)


@dataclass(frozen=True)
class CoverInEachMode(_Upper):
    """A rank-one tensor's pattern on so many `points` is a product of one half-space's for each mode."""

    points: int

    quantities = ("vc-factors",)
    keys = {"points": fields.integer}

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        require(is_rank_one(network), "a rank-one network")
        require(max(network.shape) <= min(self.points, LARGEST_COUNTED_MODE), "d <= n and d <= 32")
        require(cover_excludes(self.points, network.shape), "fewer than 2^n patterns")
        return self.points - 1
