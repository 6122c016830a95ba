"""The gauge: changes of the cores that leave the tensor as it is, and the parameters that remain."""

import math
from dataclasses import replace

from shatter.model import limits
from shatter.model.network import Network
from shatter.structure.graph import bond_ends, spanning_forest, widest_first


def useful_sizes(network: Network) -> list[int]:
    """The sizes, with each ordinary bond cut down to what the other indices of its cores can fill.

    The set of tensors is unchanged: a QR factorisation of the core moves the excess into its neighbour.
    """
    sizes, ends = list(network.sizes), bond_ends(network)
    pending = [index for index, cores in ends.items() if len(cores) <= 2]
    ordinary = set(pending)
    while pending:
        index = pending.pop()
        room = [math.prod(sizes[i] for i in network.cores[c] if i != index) for c in ends[index]]
        size = min(room) if len(room) == 2 else 1
        if size < sizes[index]:
            sizes[index] = size
            pending += [i for c in ends[index] for i in network.cores[c] if i in ordinary and i != index]
    return sizes


def is_rank_one(network: Network) -> bool:
    """Whether every tensor of the network is an outer product of vectors."""
    sizes, bonds = useful_sizes(network), bond_ends(network)
    alone = all(sum(i not in bonds and sizes[i] > 1 for i in core) <= 1 for core in network.cores)
    return alone and all(sizes[bond] == 1 for bond in bonds)


def tree_dimension(network: Network) -> int | None:
    """The parameters less the gauge, if the bonds form a forest and no index is a hyperedge."""
    sizes, ends = useful_sizes(network), bond_ends(network)
    bonds = [bond for bond in ends if sizes[bond] > 1]
    if any(network.degrees[i] > (2 if i in ends else 1) and size > 1 for i, size in enumerate(sizes)):
        return None
    if len(spanning_forest(network, bonds)) < len(bonds):
        return None
    gauge = len(network.cores) - 1 + sum(sizes[bond] ** 2 - 1 for bond in bonds)
    return sum(math.prod(sizes[index] for index in core) for core in network.cores) - gauge


def fused(network: Network) -> Network:
    """The same tensors, with bonds that join the same cores made into one. The others get size 1."""
    sizes, first = list(network.sizes), dict[tuple[int, ...], int]()
    for bond, cores in bond_ends(network).items():
        main = first.setdefault(tuple(cores), bond)
        if main != bond and sizes[main] * sizes[bond] <= limits.SIZE:
            sizes[main], sizes[bond] = sizes[main] * sizes[bond], 1
    return replace(network, sizes=tuple(sizes))


def _stars_first(network: Network) -> list[int]:
    """First the bonds of cores whose neighbours are all unused, as such a core keeps all its entries."""
    ends, used, first = bond_ends(network), set[int](), list[int]()
    for core in sorted(network.cores, key=len, reverse=True):
        bonds = [index for index in core if len(ends.get(index, ())) == 2]
        star = {c for bond in bonds for c in ends[bond]}
        if not star & used:
            used |= star
            first += bonds
    return first + widest_first(network)


def _tree_inside(network: Network, bonds: list[int]) -> Network:
    """Each mode stays on its first core. Bonds outside the forest get size 1 and stay on one core."""
    forest = spanning_forest(network, bonds)
    holders = {bond: forest.get(bond, cores[:1]) for bond, cores in bond_ends(network).items()}
    holders |= {mode: [core] for mode, core in zip(network.output, network.layout.carriers)}
    cores = tuple(tuple(i for i in core if c in holders[i]) for c, core in enumerate(network.cores))
    kept = {*forest, *network.output}
    return Network(
        cores, network.output, tuple(size if i in kept else 1 for i, size in enumerate(network.sizes))
    )


def inner_tree_dimension(network: Network) -> int:
    """dim of a large tree network whose tensors this network can all give."""
    network = fused(network)
    orders = widest_first(network), _stars_first(network)
    return max(tree_dimension(_tree_inside(network, bonds)) or 0 for bonds in orders)


def free_parameters(network: Network) -> int:
    """The parameters that remain when the gauge is fixed along a spanning tree. dim is at most this."""
    network = replace(network, sizes=tuple(useful_sizes(fused(network))))
    ordinary = [bond for bond in widest_first(network) if network.degrees[bond] == 2]
    gauge = sum(network.sizes[bond] ** 2 - 1 for bond in spanning_forest(network, ordinary))
    everywhere = [
        network.sizes[bond] for bond in bond_ends(network) if network.degrees[bond] == len(network.cores)
    ]
    scalings = (len(network.cores) - 1) * (max(everywhere, default=1) - 1)
    return network.parameters - (len(network.cores) - 1) - max(gauge, scalings)
