"""dim: the largest rank of the Jacobian of θ ↦ W(θ)."""

import math
from functools import lru_cache

import numpy as np

from shatter.search.graph import bond_ends, spanning_forest
from shatter.trusted.errors import LimitError
from shatter.trusted.exact import Evaluator
from shatter.trusted.network import Network
from shatter.trusted.points import Points
from shatter.trusted.sparse import Vector

_PRIME = 2**61 - 1
_MOST_PARAMETERS = 1200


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


def jacobian_rank(network: Network) -> int:
    """The exact rank mod a prime at one pseudo-random point. It proves dim ≥ rank, and is dim as a rule."""
    from flint import nmod_mat

    rng = np.random.default_rng(0)
    n, k = network.parameters, min(network.parameters, network.entries) + 2
    rows = rng.integers(1, 2**12, (k, sum(network.shape))).astype(object)
    evaluator = Evaluator(network, Points("factors", network.shape, rows, (0,) * k))
    _, jacobian = evaluator.linearise(Vector.of(rng.integers(1, 2**12, n)))
    matrix = np.zeros((k, n), np.int64)
    matrix[jacobian.rows, jacobian.columns] = jacobian.values % _PRIME
    return int(nmod_mat(k, n, matrix.ravel().tolist(), _PRIME).rank())


@lru_cache(maxsize=1024)
def dimension(network: Network) -> int | None:
    """dim by formula for trees, else by `jacobian_rank`; None where that would take too long."""
    if (known := tree_dimension(network)) is not None or network.parameters > _MOST_PARAMETERS:
        return known
    try:
        return jacobian_rank(network)
    except LimitError:
        return None
