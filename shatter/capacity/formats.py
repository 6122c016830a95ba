"""The standard formats that a network contains, read from its structure.

Records and the lemmas that extend them are stated for these, so they reach any network, named or not.
"""

from dataclasses import dataclass
from itertools import pairwise

from shatter.model.network import Network
from shatter.structure.families import Family, family
from shatter.structure.gauge import fused
from shatter.structure.graph import bond_ends, spanning_forest, widest_first

Links = list[dict[int, int]]
"""For each core, the size of its widest ordinary bond to each neighbour."""


@dataclass(frozen=True)
class Format:
    """rank-one, cp, tucker, tt or tr, with one rank on every bond. A matrix is cp."""

    name: str
    shape: tuple[int, ...]
    rank: int = 1

    @property
    def family(self) -> Family:
        name = "matrix" if self.name == "cp" and len(self.shape) == 2 else self.name
        return family(name, shape=self.shape, r=None if name == "rank-one" else self.rank)

    def __str__(self) -> str:
        return str(self.family)


def _cp_rank(network: Network) -> int:
    """The narrowest bond that is needed to join all cores. Diagonal cores then give any CP tensor."""
    forest = spanning_forest(network, widest_first(network), len(network.cores))
    joined = 1 + sum(len(cores) - 1 for cores in forest.values())
    return min((network.sizes[bond] for bond in forest), default=1) if joined == len(network.cores) else 1


def _links(network: Network) -> Links:
    links: Links = [{} for _ in network.cores]
    for bond, ends in bond_ends(network).items():
        if len(ends) == 2:
            a, b = ends
            links[a][b] = links[b][a] = max(links[a].get(b, 1), network.sizes[bond])
    return links


def _walk(links: Links) -> list[int]:
    """A path that always goes to the neighbour with the fewest ways on. It covers chains, rings and grids."""
    left, path = set(range(len(links))), list[int]()
    choices = list(range(len(links)))
    while choices:
        path.append(min(choices, key=lambda core: (len(left & links[core].keys()), core)))
        left.remove(path[-1])
        choices = [core for core in links[path[-1]] if core in left]
    return path


def _chains(sizes: dict[int, int], links: Links) -> list[Format]:
    path = _walk(links)
    if not len(path) == len(sizes) == len(links) > 2:
        return []
    shape = tuple(sizes[core] for core in path)
    rank, closing = min(links[a][b] for a, b in pairwise(path)), links[path[0]].get(path[-1], 1)
    return [Format("tt", shape, rank), Format("tr", shape, min(rank, closing))]


def _stars(sizes: dict[int, int], links: Links) -> list[Format]:
    return [
        Format("tucker", tuple(sizes.values()), min(own[core] for core in sizes))
        for own in links
        if sizes.keys() <= own.keys()
    ]


def formats_in(network: Network) -> list[Format]:
    """Formats whose tensors the network can all give, once its modes are put in their order."""
    network = fused(network)
    found = [Format("cp", network.shape, _cp_rank(network))]
    sizes = dict(zip(network.layout.carriers, network.shape))
    if len(sizes) == len(network.shape):
        links = _links(network)
        found += _chains(sizes, links) + _stars(sizes, links)
    return [
        *(each for each in found if each.rank > 1 and len(each.shape) > 1),
        Format("rank-one", network.shape),
    ]
