"""Spanning forests of a network's bonds: the trees that it contains, and the gauge that it can shed."""

from dataclasses import replace

from shatter.constructions.dimension import tree_dimension, useful_sizes
from shatter.search.graph import bond_ends, spanning_forest, widest_first
from shatter.trusted import limits
from shatter.trusted.network import Network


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
    holders |= {mode: [core] for mode, core in zip(network.output, network.carriers)}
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
