"""The gauge: changes of the cores that leave the tensor as it is, and the parameters that remain.

Each needs cores that can change by themselves, so none is claimed for a network that is not plain.
"""

import math
from dataclasses import replace
from functools import lru_cache

from shatter.model import limits
from shatter.model.network import Network
from shatter.model.polling import poll
from shatter.networks.graph import bond_ends, spanning_forest


def useful_sizes(network: Network) -> list[int]:
    """The sizes, with each ordinary bond cut down to what the other indices of its cores can fill.

    The set of tensors is unchanged: a QR factorisation of the core moves the excess into its neighbour.
    """
    sizes = list(network.sizes)
    ends = bond_ends(network)
    if not network.is_plain:
        return sizes
    for bond, cores in ends.items():
        sizes[bond] = sizes[bond] if len(cores) > 1 else 1
    pending = set(range(len(network.cores)))
    while pending:
        cores_now = [network.cores[core] for core in sorted(pending)]
        pending = set()
        poll()
        for core in cores_now:
            # Only a core's widest index can be larger than the product of its others.
            widest = max(core, key=sizes.__getitem__, default=None)
            if widest in ends and len(ends[widest]) == 2:
                room = math.prod(sizes[index] for index in core if index != widest)
                if room < sizes[widest]:
                    sizes[widest] = room
                    pending.update(ends[widest])
    return sizes


def is_rank_one(network: Network) -> bool:
    """Whether the tensors of the network are exactly the outer products of vectors."""
    sizes = useful_sizes(network)
    bonds = bond_ends(network)
    alone = all(sum(i not in bonds and sizes[i] > 1 for i in core) <= 1 for core in network.cores)
    return network.is_plain and alone and all(sizes[bond] == 1 for bond in bonds)


@lru_cache(maxsize=1024)
def tree_dimension(network: Network) -> int | None:
    """The parameters less the gauge, if the bonds form a forest and no index is a hyperedge."""
    if not network.is_plain:
        return None
    sizes = useful_sizes(network)
    ends = bond_ends(network)
    bonds = [bond for bond in ends if sizes[bond] > 1]
    if any(network.degrees[i] > (2 if i in ends else 1) and size > 1 for i, size in enumerate(sizes)):
        return None
    if len(spanning_forest(network, bonds)) < len(bonds):
        return None
    gauge = len(network.cores) - 1 + sum(sizes[bond] ** 2 - 1 for bond in bonds)
    return sum(math.prod(sizes[index] for index in core) for core in network.cores) - gauge


def parallel_bonds(network: Network) -> dict[int, list[int]]:
    """Each set of bonds that join the same cores, by its first. One past the limit on sizes is left."""
    groups = dict[int, list[int]]()
    first = dict[tuple[int, ...], int]()
    sizes = dict[int, int]()
    for bond, cores in bond_ends(network).items():
        head = first.setdefault(tuple(cores), bond)
        if (size := sizes.get(head, 1) * network.sizes[bond]) <= limits.SIZE:
            sizes[head] = size
            groups.setdefault(head, []).append(bond)
    return groups


@lru_cache(maxsize=256)
def fused(network: Network) -> Network:
    """The same tensors, with bonds that join the same cores made into one. The others get size 1."""
    sizes = list(network.sizes)
    for first, *others in parallel_bonds(network).values() if network.is_plain else ():
        for bond in others:
            sizes[first], sizes[bond] = sizes[first] * sizes[bond], 1
    return network if tuple(sizes) == network.sizes else replace(network, sizes=tuple(sizes))


@lru_cache(maxsize=256)
def reduced(network: Network) -> Network:
    """The same tensors, with fused bonds of useful sizes."""
    return replace(network, sizes=tuple(useful_sizes(fused(network))))


def shed(network: Network, child: int, parent: int) -> int:
    """How many entries of one core can be fixed, for generic θ, by moving a factor into another.

    For each value of the other indices that the two share, the child is a matrix with a column for each of
    the r values of their own bonds. Its first r rows can become the identity; with fewer, its first row ones.
    """
    if not network.is_plain:
        return 0
    shared = set(network.cores[child]) & set(network.cores[parent])
    own = {i for i in shared if network.degrees[i] == 2 and i not in network.modes}
    columns, rows = (
        math.prod(network.sizes[i] for i in x) for x in (own, set(network.cores[child]) - shared)
    )
    return math.prod(network.sizes[i] for i in shared) * (columns if rows >= columns else 1)
