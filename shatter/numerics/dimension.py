"""dim, the dimension of the set of tensors that a network gives: the largest rank of ∂W/∂θ."""

from functools import lru_cache

import numpy as np

from shatter.checker.evaluator import Evaluator
from shatter.model.errors import LimitError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.vector import Vector
from shatter.structure.gauge import tree_dimension

_MOST_PARAMETERS = 1200


def generic_rank(network: Network) -> int:
    """The rank at one pseudo-random point. It proves dim ≥ rank, and is dim as a rule."""
    from shatter.numerics.linear import jacobian_rank  # FLINT is slow to load, and trees do without it

    rng, k = np.random.default_rng(0), min(network.parameters, network.entries) + 2
    rows = rng.integers(1, 2**12, (k, sum(network.shape))).astype(object)
    evaluator = Evaluator(network, Points("factors", network.shape, rows, (0,) * k))
    return jacobian_rank(evaluator.linearise(Vector.of(rng.integers(1, 2**12, network.parameters)))[1], k)


@lru_cache(maxsize=1024)
def dimension(network: Network) -> int | None:
    """dim by formula for trees, else by a rank; None where that would take too long."""
    if (known := tree_dimension(network)) is not None or network.parameters > _MOST_PARAMETERS:
        return known
    try:
        return generic_rank(network)
    except LimitError:
        return None
