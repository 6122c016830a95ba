"""Bounds on a network with tied or constant blocks, from a simpler network or from its squares."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from shatter.checker.lemmas.step import CAPACITIES, DIM, Lemma, Step, require
from shatter.model.network import Network
from shatter.networks.cutting import LEFT_OUT, cut
from shatter.networks.variants import root_of, unsquared


def free_part(network: Network) -> Network:
    """The cores that have a free block to themselves, as one part. Raises unless the others can be made a
    non-zero factor: a tied block by filling it with ones, and a constant one by picking an entry."""
    layout = network.layout
    alone = set(layout.untied_cores)
    groups = [0 if core in alone else LEFT_OUT for core in range(len(network.cores))]
    (part,) = cut(replace(network, blocks=(), constants=()), groups)
    picked = [i for core in layout.constant_cores for i in network.cores[core] if network.sizes[i] > 1]
    pickable = network.modes.union(*(network.cores[core] for core in alone)).difference(part.indices)
    require(len(pickable.intersection(picked)) == len(picked), "constant cores whose entries can be picked")
    require(all(any(values) for _, values in network.constants), "constant cores that are not zero")
    return part.network


def is_nonnegative(network: Network) -> bool:
    """Whether its tensors are those of its root at a non-negative θ."""
    root, power = root_of(network)
    return power == 1 and root != network


def plain_under(network: Network) -> Network:
    """The network's root if that is plain, and else the root's free part."""
    root = root_of(network).network
    return root if root.is_plain else free_part(root)


@dataclass(frozen=True)
class FreePart(Lemma):
    """The network gives every tensor of its `free_part`."""

    quantities = (*CAPACITIES, DIM)
    cites = 1
    needs_plain = False

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        return premises[0].at_least(quantity, free_part(network))


@dataclass(frozen=True)
class SquareRoot(Lemma):
    """Squaring the entries of cores, or of the tensor, keeps the rank of the Jacobian at a generic θ."""

    quantities = (DIM,)
    cites = 1
    needs_plain = False

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        return premises[0].at_least(DIM, root_of(network).network)


@dataclass(frozen=True)
class Untying(Lemma):
    """With every core free and independent, the network still gives each of its tensors."""

    side = "upper"
    quantities = (*CAPACITIES, DIM)
    cites = 1
    needs_plain = False

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        return premises[0].at_most(quantity, network.untied)


def has_no_negative_entry(network: Network) -> bool:
    """Whether each entry is a square, or a sum of products of squares and of non-negative constants."""
    signed = any(min(values) < 0 for _, values in network.constants)
    return root_of(network).power > 1 or (unsquared(network) is not None and not signed)


@dataclass(frozen=True)
class NoNegativeEntry(Lemma):
    """Not even one entry takes both signs."""

    side = "upper"
    quantities = ("vc-indices",)
    needs_plain = False

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        require(has_no_negative_entry(network), "a square, or a non-negative form with no negative constant")
        return 0
