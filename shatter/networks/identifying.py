"""Which named family a network belongs to, going by its structure alone."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from shatter.model.network import Network
from shatter.networks.families import FAMILIES, TRAINS, Family, Sizes, rank_count, unmet_need


def skeletons(shape: Sizes) -> Iterator[Family]:
    """Each family that has a member of this shape, on each of its grids, with every rank 2."""
    p = len(shape)
    for name in (name for name in FAMILIES if not unmet_need(name, shape)):
        grids = [(rows, p // rows) for rows in range(1, p + 1) if p % rows == 0] if name == "peps" else [()]
        yield from (Family(name, shape, (2,) * rank_count(name, p), grid) for grid in grids)


def _candidates(network: Network) -> Iterator[Family]:
    bonds = network.sizes[len(network.shape) :]
    for each in skeletons(network.shape):
        ranks = bonds[-1 if each.name == "mera" else int(each.name in TRAINS) :][: len(each.ranks)]
        if len(ranks) == len(each.ranks):
            yield replace(each, ranks=ranks)


@lru_cache(maxsize=256)
def frame_of(network: Network) -> Family | None:
    """A family that gives this network, once perhaps more of its cores are tied, and some are fixed."""
    for candidate in _candidates(network):
        still_tied = len(set(zip(candidate.blocks, network.block_numbers))) == len(set(candidate.blocks))
        if still_tied and candidate.wiring == (network.cores, network.output, network.sizes):
            return candidate
    return None


@lru_cache(maxsize=256)
def identify(network: Network) -> Family | None:
    """The family that builds exactly this network, if any. A certificate's network is named in this way,
    from its structure, so a file cannot pass one network off as another."""
    found = frame_of(network)
    return found if found and found.network == network else None
