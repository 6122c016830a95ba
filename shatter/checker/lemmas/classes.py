"""The Natarajan dimension of a network whose last mode lists the classes, and that predicts the largest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from shatter.checker import fields
from shatter.checker.lemmas.constrained import plain_under
from shatter.checker.lemmas.step import NATARAJAN, Lemma, Step, require
from shatter.checker.lemmas.sums import Spelling, cores_on_indices, free_in_slice
from shatter.model.network import Network
from shatter.networks.variants import root_of, without_classes


def _binary(network: Network) -> Network:
    found = without_classes(network)
    require(found and network.shape[-1] >= 2, "a last mode of two or more classes, on one free block")
    return found or network


def has_own_label_core(network: Network) -> bool:
    """Whether the classes lie on just one core of the root."""
    root = root_of(network).network
    return root.degrees[root.output[-1]] == 1


def differences(network: Network) -> Network:
    """A network whose outputs give the differences of this one's. If W is linear in the block that holds
    the classes, then the first class's slice can be taken from each of the others."""
    if network.degrees[network.output[-1]] > 1:
        return network
    return replace(network, sizes=(*network.sizes[:-1], network.sizes[-1] - 1))


@dataclass(frozen=True)
class TwoClasses(Lemma):
    """Let the classes' slices be positive multiples of one. The sign of W then picks one of two classes."""

    quantities = NATARAJAN
    cites = 1
    needs_plain = False

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        return premises[0].at_least(quantity.replace("natarajan", "vc"), _binary(network))


@dataclass(frozen=True)
class LabelSlices(Lemma):
    """With zeros and ones in the other cores, the `spelling` makes entries of W read entries of the core that
    holds the classes. There two classes' slices can be compared one entry at a time."""

    spelling: Spelling

    quantities = (NATARAJAN[0],)
    needs_plain = False
    keys = {"spelling": fields.integer_lists}

    def version(self, network: Network) -> int:
        return 2

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        _binary(network)
        require(has_own_label_core(network), "classes on a core of the root that is not tied")
        plain = plain_under(network)
        return free_in_slice(plain, cores_on_indices(plain), plain.sizes, plain.output[-1], self.spelling)


@dataclass(frozen=True)
class ClassDifferences(Lemma):
    """Which of two classes a point gets is the sign of the difference of their outputs."""

    side = "upper"
    quantities = (NATARAJAN[-1],)
    cites = 1
    needs_plain = False

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        _binary(network)
        return premises[0].at_most("pseudo-dense", differences(network))
