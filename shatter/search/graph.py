"""A network as a graph: which cores its bonds join."""

from collections import defaultdict
from collections.abc import Iterable

from shatter.trusted.network import Network

Forest = dict[int, list[int]]
"""For each bond that is kept, the cores that it still joins."""


class _Parts:
    """Sets of cores that can be merged."""

    def __init__(self, network: Network) -> None:
        self._parent = list(range(len(network.cores)))

    def root(self, core: int) -> int:
        while self._parent[core] != core:
            self._parent[core] = self._parent[self._parent[core]]
            core = self._parent[core]
        return core

    def merge(self, cores: list[int]) -> None:
        for core in cores:
            self._parent[self.root(core)] = self.root(cores[0])


def holders(network: Network) -> dict[int, list[int]]:
    """The cores on each index."""
    found = defaultdict(list)
    for c, core in enumerate(network.cores):
        for index in core:
            found[index].append(c)
    return dict(found)


def bond_ends(network: Network) -> dict[int, list[int]]:
    """The cores on each summed index."""
    modes = set(network.output)
    return {index: cores for index, cores in holders(network).items() if index not in modes}


def widest_first(network: Network) -> list[int]:
    return sorted(bond_ends(network), key=lambda bond: -network.sizes[bond])


def spanning_forest(network: Network, bonds: Iterable[int], most_ends: int = 2) -> Forest:
    """Keep each bond in turn on up to `most_ends` of its cores, where that closes no loop."""
    ends, parts, forest = bond_ends(network), _Parts(network), {}
    for bond in bonds:
        apart = list({parts.root(core): core for core in ends[bond]}.values())[:most_ends]
        if len(apart) > 1:
            forest[bond] = apart
            parts.merge(apart)
    return forest


def independent_parts(network: Network) -> tuple[int, ...]:
    """For each core, its part: parts share no mode, and no bond larger than 1."""
    parts, modes, numbers = _Parts(network), set(network.output), dict[int, int]()
    for index, cores in holders(network).items():
        if network.sizes[index] > 1 or index in modes:
            parts.merge(cores)
    return tuple(numbers.setdefault(parts.root(c), len(numbers)) for c in range(len(network.cores)))


def connected_order(network: Network) -> list[int]:
    """The cores depth first, so that each meets an earlier one where it can."""
    unseen, order = holders(network), dict[int, None]()
    stack = list(reversed(range(len(network.cores))))
    while stack:
        if (c := stack.pop()) not in order:
            order[c] = None
            stack += [other for index in network.cores[c] for other in reversed(unseen.pop(index, []))]
    return list(order)
