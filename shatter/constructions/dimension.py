"""dim: the largest rank of the Jacobian of θ ↦ W(θ)."""

import math
from collections import defaultdict
from functools import lru_cache

import numpy as np

from shatter.trusted.errors import LimitError
from shatter.trusted.exact import Evaluator
from shatter.trusted.network import Network
from shatter.trusted.points import Points
from shatter.trusted.sparse import Vector

_PRIME = 2**61 - 1
_MOST_PARAMETERS = 1200


def bond_ends(network: Network) -> dict[int, list[int]]:
    """The cores on each summed index."""
    ends = defaultdict(list)
    for c, core in enumerate(network.cores):
        for index in core:
            ends[index].append(c)
    modes = set(network.output)
    return {index: cores for index, cores in ends.items() if index not in modes}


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


def tree_dimension(network: Network) -> int | None:
    """The parameters less the gauge, if the bonds form a forest and no index is a hyperedge."""
    sizes, part = useful_sizes(network), list(range(len(network.cores)))
    if any(network.degrees[index] > 1 and sizes[index] > 1 for index in network.output):
        return None

    def root(c: int) -> int:
        while part[c] != c:
            part[c] = part[part[c]]
            c = part[c]
        return c

    gauge = len(network.cores) - 1
    for index, cores in bond_ends(network).items():
        if sizes[index] > 1:
            if len(cores) > 2 or root(cores[0]) == root(cores[1]):
                return None
            part[root(cores[0])] = root(cores[1])
            gauge += sizes[index] ** 2 - 1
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
