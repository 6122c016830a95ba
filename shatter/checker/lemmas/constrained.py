"""Bounds on a network with tied or constant blocks, from a simpler network or from its squares."""

from collections.abc import Sequence
from dataclasses import dataclass

from shatter.checker.lemmas.step import CAPACITIES, DIM, Lemma, Step, require
from shatter.model.network import Network
from shatter.structure.variants import root_of, unsquared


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
