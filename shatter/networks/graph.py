"""A network as a graph: which cores its bonds join."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, reduce

import numpy as np

from shatter.model.network import Network


class Components:
    """Sets of cores that can be merged. At first each core is alone."""

    def __init__(self) -> None:
        self._parent: dict[int, int] = {}

    def root(self, core: int) -> int:
        """The same core for all the members of a set."""
        while (parent := self._parent.get(core, core)) != core:
            self._parent[core] = core = self._parent.get(parent, parent)
        return core

    def merge(self, cores: Sequence[int]) -> None:
        for core in cores:
            self._parent[self.root(core)] = self.root(cores[0])


def holders(network: Network) -> dict[int, list[int]]:
    """The cores on each index."""
    found = defaultdict(list)
    for c, core in enumerate(network.cores):
        for index in core:
            found[index].append(c)
    return dict(found)


def tied_indices(network: Network) -> Components:
    """Sets of indices that must keep one size, because they lie on one axis of tied cores."""
    alike = Components()
    for block in network.layout.free:
        for indices in zip(*(network.cores[core] for core in block.cores)):
            alike.merge(indices)
    return alike


def bond_ends(network: Network) -> dict[int, list[int]]:
    """The cores on each summed index."""
    modes = set(network.output)
    return {index: cores for index, cores in holders(network).items() if index not in modes}


def widest_first(network: Network) -> list[int]:
    """The bonds, from the largest size to the smallest."""
    return sorted(bond_ends(network), key=lambda bond: -network.sizes[bond])


def spanning_forest(network: Network, bonds: Iterable[int], most_ends: int = 2) -> dict[int, list[int]]:
    """Keep each bond in turn on up to `most_ends` of its cores, where that closes no loop. Returns the cores
    that each kept bond still joins."""
    ends = bond_ends(network)
    joined = Components()
    forest = {}
    for bond in bonds:
        apart = list({joined.root(core): core for core in ends[bond]}.values())[:most_ends]
        if len(apart) > 1:
            forest[bond] = apart
            joined.merge(apart)
    return forest


def independent_parts(network: Network) -> tuple[int, ...]:
    """For each core, its part: parts share no mode, and no bond larger than 1."""
    joined = Components()
    modes = set(network.output)
    numbers = dict[int, int]()
    for index, cores in holders(network).items():
        if network.sizes[index] > 1 or index in modes:
            joined.merge(cores)
    return tuple(numbers.setdefault(joined.root(c), len(numbers)) for c in range(len(network.cores)))


def connected_order(network: Network) -> list[int]:
    """The cores depth first, so that each meets an earlier one where it can."""
    unseen = holders(network)
    order = dict[int, None]()
    stack = list(reversed(range(len(network.cores))))
    while stack:
        if (c := stack.pop()) not in order:
            order[c] = None
            stack += [other for index in network.cores[c] for other in reversed(unseen.pop(index, []))]
    return list(order)


def cuts(network: Network) -> Iterator[tuple[int, ...]]:
    """Ways to put each core on side 0 or 1: all ways for a few cores, and otherwise runs of neighbours."""
    count = len(network.cores)
    order = connected_order(network)
    sides: Iterator[Sequence[int]] = (order[a:b] for a in range(1, count) for b in range(a + 1, count + 1))
    if count <= 6:
        sides = (side for n in range(1, count) for side in itertools.combinations(order[1:], n))
    elif count > 16:
        sides = (order[a:] for a in range(1, count))
    for side in map(set, sides):
        yield tuple(int(c in side) for c in range(count))


def links(network: Network) -> list[dict[int, int]]:
    """For each core, the size of its widest bond to each neighbour, among those on two cores."""
    found: list[dict[int, int]] = [{} for _ in network.cores]
    for bond, ends in bond_ends(network).items():
        if len(ends) == 2:
            a, b = ends
            found[a][b] = found[b][a] = max(found[a].get(b, 1), network.sizes[bond])
    return found


@lru_cache(maxsize=256)
def covering_path(network: Network) -> list[int] | None:
    """A path through all the cores, if always going to the neighbour with the fewest ways on finds one. It
    does on chains, rings and grids."""
    near = links(network)
    path = list[int]()
    left = set(range(len(near)))
    choices = list(range(len(near)))
    while choices:
        path.append(min(choices, key=lambda core: (len(left.intersection(near[core])), core)))
        left.remove(path[-1])
        choices = [core for core in near[path[-1]] if core in left]
    return None if left else path


def bonds_agree(network: Network, core: int) -> np.ndarray:
    """For each entry of the core, whether all its bonds larger than 1 have the same value there."""
    shape = network.core_shapes[core]
    indices = network.cores[core]
    axes = zip(np.indices(shape, sparse=True), indices, shape)
    bonds = [axis for axis, index, size in axes if size > 1 and index not in network.output]
    return reduce(np.logical_and, (axis == bonds[0] for axis in bonds), np.ones(shape, bool))
