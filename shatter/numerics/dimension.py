"""dim, the dimension of the set of tensors that a network gives: the largest rank of ∂W/∂θ."""

from functools import lru_cache

from shatter.checker import modular_rank
from shatter.model.errors import LimitError
from shatter.model.network import Network
from shatter.networks.gauge import tree_dimension

_LONGEST_SECONDS = 1.0  # modelled


def _rows(network: Network) -> int:
    return min(network.parameters, network.entries) + 2


def dimension_by_rank(network: Network) -> int:
    """The rank at one pseudo-random point. It proves dim ≥ rank, and is dim as a rule."""
    return modular_rank.generic_rank(network, _rows(network))


@lru_cache(maxsize=1024)
def dimension(network: Network) -> int | None:
    """dim by formula for trees, else by a rank; None where that would take too long."""
    if (known := tree_dimension(network)) is not None:
        return known
    try:
        quick = modular_rank.generic_rank_seconds(network, _rows(network)) <= _LONGEST_SECONDS
        return dimension_by_rank(network) if quick else None
    except LimitError:
        return None
