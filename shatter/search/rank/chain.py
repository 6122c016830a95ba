"""A split of a train or ring modulo a small prime, with the Jacobian that it gives.

The cores are [[A, 0], [0, B]]. A point's *left vector* at a site is the product of the A(x) before it, and
its *right vector* that of the B(x) after it. At the site's corner, its row of the Jacobian is
left ⊗ x ⊗ right.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from flint import nmod_poly

from shatter.checker.residues import Residues, reduce, residue_type, residues_of
from shatter.model.network import Network
from shatter.model.polling import poll
from shatter.networks.graph import holders
from shatter.search.rank.patterns import Block, Ranges


class Site(NamedTuple):
    """A core with its mode, and its bonds to the sites before and after it. An end has None for one."""

    core: int
    mode: int
    before: int | None
    after: int | None


def sites_of(network: Network) -> list[Site] | None:
    """Those of a plain train or ring, in order. A ring is opened at a bond of its first core."""
    ends = holders(network)
    modes = [[index for index in core if index in network.modes] for core in network.cores]
    bonds = [
        [index for index in core if index not in network.modes and network.sizes[index] > 1]
        for core in network.cores
    ]
    is_simple = all(len(own) == 1 and len(ends[own[0]]) == 1 for own in modes)
    is_linked = all(1 <= len(own) <= 2 and all(len(ends[bond]) == 2 for bond in own) for own in bonds)
    if not (network.is_plain and is_simple and is_linked):
        return None
    first = min(range(len(bonds)), key=lambda core: len(bonds[core]))
    sites = [Site(first, modes[first][0], None, bonds[first][-1])]
    while (before := sites[-1].after) is not None:
        (core,) = set(ends[before]) - {sites[-1].core}
        onward = (bond for bond in bonds[core] if bond != before and first not in ends[bond])
        sites.append(Site(core, modes[core][0], before, next(onward, None)))
    return sites if len(sites) == len(network.cores) else None


def _shares(network: Network, sites: Sequence[Site], width: int) -> tuple[list[int], list[int]]:
    """The lengths of the left and the right vectors before each site, and after the last.

    Each has half of a bond, or as much as its sites can fill. Near an end, the one that starts there is
    served first.
    """
    sizes = [min(width, network.sizes[site.after]) for site in sites if site.after is not None]
    modes = [network.sizes[site.mode] for site in sites]
    left = [1]
    for mode, size in zip(modes, sizes):
        left.append(min(left[-1] * mode, size, (width + 1) // 2))
    right = [1]
    for mode, size in zip(modes[::-1], sizes[::-1]):
        right.append(min(right[-1] * mode, size, width // 2))
    left = [*left, 1]
    right = [1, *right[::-1]]
    for bond, size in enumerate(sizes, 1):
        shorter, longer = (left, right) if left[bond] <= right[bond] else (right, left)
        if shorter[bond] == longer[bond]:
            shorter[bond] = min(shorter[bond], size // 2)
        longer[bond] = min(longer[bond], size - shorter[bond])
    return left, right


def new_columns(network: Network, sites: Sequence[Site], width: int) -> np.ndarray:
    """How many columns each site's corner adds to those of the site before it."""
    left, right = map(np.array, _shares(network, sites, width))
    modes = np.array([network.sizes[site.mode] for site in sites])
    return left[:-1] * np.maximum(modes * right[1:] - right[:-1], 0)


def _field_powers(n: int, count: int, prime: int, rng: np.random.Generator) -> Residues:
    """Powers of a matrix that generates the field with prime^n elements. So a combination of the first n is
    zero or invertible."""
    while True:
        lower = rng.integers(prime, size=n)
        first_factor, _ = nmod_poly([*lower.tolist(), 1], prime).factor()[1][0]
        if first_factor.degree() == n:
            break
    companion = np.eye(n, k=1)
    companion[-1] = residues_of(-lower, prime)
    powers: list[Residues] = [np.eye(n)]
    while len(powers) < count:
        powers.append(reduce(powers[-1] @ companion, prime))
    return np.array(powers)


def _invertible(count: int, n: int, prime: int, rng: np.random.Generator) -> Residues:
    """Random n × n matrices, each as the product of its two triangular factors."""
    entries = rng.integers(prime, size=(count, n, n))
    return reduce((np.tril(entries, -1) + np.eye(n)) @ (np.triu(entries, 1) + np.eye(n)), prime)


def _transfers(
    modes: Sequence[int], lengths: Sequence[int], prime: int, rng: np.random.Generator
) -> list[Residues]:
    """For each site but the last, M[x, in, out], which takes a vector from one of the `lengths` to the next.

    Random matrices modulo a small prime would take some vectors to zero. Multiplying in a field takes none.
    """
    shapes = list(zip(modes[:-1], lengths, lengths[1:]))
    drawn = {}
    for (mode, before, after), count in Counter(shapes).items():
        poll()
        n = max(before, after, 1)
        powers = _field_powers(n, mode, prime, rng)[:, :, :after]
        pencils = np.tensordot(_invertible(count, mode, prime, rng), powers, 1)
        matrices = reduce(_invertible(count, n, prime, rng)[:, None, :before] @ pencils, prime)
        drawn[mode, before, after] = iter(matrices.astype(residue_type(prime)))
    return [next(drawn[shape]) for shape in shapes]


class Chain:
    """`forward[j]` is A at site j, and `backward[j]` is B there, each as M[x, in, out].

    No bond has more than `width` values in use. `vectors[j]` has the points' residues at site j as columns.
    """

    def __init__(
        self,
        network: Network,
        sites: Sequence[Site],
        width: int,
        vectors: Sequence[np.ndarray],
        prime: int,
        rng: np.random.Generator,
    ) -> None:
        self.network = network
        self.sites = sites
        self.vectors = vectors
        self.prime = prime
        self.left, self.right = _shares(network, sites, width)
        modes = [len(own) for own in vectors]
        self.forward = dict(enumerate(_transfers(modes, self.left, prime, rng)))
        backward = _transfers(modes[::-1], self.right[::-1], prime, rng)
        self.backward = dict(zip(reversed(range(len(sites))), backward))

    def _sweep(
        self, transfers: dict[int, Residues], order: Sequence[int], rows: np.ndarray
    ) -> Iterator[tuple[int, Residues]]:
        """The vectors of these points, as columns, on reaching each site."""
        running = np.ones((1, len(rows)), residue_type(self.prime))
        for site in order:
            poll()
            yield site, running
            if site in transfers:
                matrix = np.concatenate(transfers[site])
                outer = self.vectors[site].take(rows, axis=1)[:, None] * running
                running = reduce(matrix.T @ outer.reshape(len(matrix), len(rows)), self.prime)

    def jacobian(
        self, rows: np.ndarray, entries: dict[int, np.ndarray], gates: dict[int, Residues]
    ) -> Residues:
        """At some `entries` of some sites' corners, in the C order of `corner`. `gates` replace their A."""
        backward = self._sweep(self.backward, range(len(self.sites) - 1, min(entries) - 1, -1), rows)
        rights = {site: vectors for site, vectors in backward if site in entries}
        matrix = np.empty((len(rows), sum(map(len, entries.values()))), residue_type(self.prime))
        done = 0
        for site, lefts in self._sweep(self.forward | gates, range(max(entries) + 1), rows):
            if site in entries:
                vectors = self.vectors[site].take(rows, axis=1)
                x, b, a = np.unravel_index(entries[site], (len(vectors), len(rights[site]), len(lefts)))
                matrix[:, done : done + len(x)] = reduce(
                    vectors[x] * lefts[a] * rights[site][b], self.prime
                ).T
                done += len(x)
        return matrix

    def _ranges(self, site: int, *bonds: tuple[int | None, range]) -> Ranges:
        """The mode first, and then these bonds. Any other bond has only its value 0."""
        core, mode, _, _ = self.sites[site]
        given = {mode: range(self.network.sizes[mode])} | {i: own for i, own in bonds if i is not None}
        return {**given, **{i: range(1) for i in self.network.cores[core] if i not in given}}

    def _on_left(self, bond: int) -> range:
        return range(self.left[bond])

    def _on_right(self, bond: int) -> range:
        return range(self.left[bond], self.left[bond] + self.right[bond])

    def corner(self, site: int) -> Ranges:
        """Its axes are the mode, the right vector and the left vector."""
        _, _, before, after = self.sites[site]
        return self._ranges(site, (after, self._on_right(site + 1)), (before, self._on_left(site)))

    def blocks(self, gates: dict[int, Residues]) -> Iterator[tuple[Block, Residues]]:
        """The parts of θ that are not zero, with their residues."""
        forward = self.forward | gates
        for site, (core, _, before, after) in enumerate(self.sites):
            if after is not None and forward[site].size:
                ranges = self._ranges(site, (before, self._on_left(site)), (after, self._on_left(site + 1)))
                yield Block(core, ranges, after), forward[site]
            if before is not None and self.backward[site].size:
                ranges = self._ranges(site, (after, self._on_right(site + 1)), (before, self._on_right(site)))
                yield Block(core, ranges, before), self.backward[site]
