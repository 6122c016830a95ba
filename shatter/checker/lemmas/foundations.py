"""The lower bounds that a derivation starts from, and the step from dim to a capacity."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from shatter.checker import fields
from shatter.checker.certificate import Certificate, check_certificate
from shatter.checker.lemmas.step import CAPACITIES, DIM, NATARAJAN, Lemma, Step, at_most, require
from shatter.checker.modular_rank import generic_rank
from shatter.checker.reading import certificate_of
from shatter.model.network import Network
from shatter.networks.gauge import tree_dimension


def _certificate(value: Any, what: str) -> Certificate:
    return certificate_of(value)


@dataclass(frozen=True, eq=False)
class PointSet(Lemma):
    """A certificate that the network shatters its points."""

    certificate: Certificate

    quantities = CAPACITIES
    needs_plain = False
    keys = {"certificate": _certificate}

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        points = self.certificate.points
        require(self.certificate.network == network, "a certificate for the same network")
        own = f"{'pseudo' if points.has_thresholds else 'vc'}-{points.kind}"
        require(at_most(own, quantity), f"points that count for {quantity}")
        # Points keep their exact forms, which may be large. Those of a copy are freed after the check.
        copy = replace(self.certificate, points=replace(points))
        require(check_certificate(copy).verdict == "shattered", "the verdict shattered")
        return len(points)


@dataclass(frozen=True)
class EmptySet(Lemma):
    """Some networks shatter no point at all."""

    quantities = (*CAPACITIES, *NATARAJAN, DIM)
    needs_plain = False

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        return 0


@dataclass(frozen=True)
class CrossInterpolation(Lemma):
    """A tree network can give as many entries as it has free parameters any generic values."""

    quantities = ("vc-indices", DIM)

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        found = tree_dimension(network)
        require(found, "a tree network")
        return found or 0


def is_cp(network: Network) -> bool:
    """Whether core m is a matrix with the mode m for its rows, and the last index for its columns."""
    p = len(network.shape)
    return network.cores == tuple((mode, p) for mode in range(p)) and network.output == tuple(range(p))


@dataclass(frozen=True)
class DiagonalCores(Lemma):
    """CP of rank r on three or more modes, none smaller than r, has a tight box at Σ e_a ⊗ … ⊗ e_a."""

    quantities = ("vc-indices", DIM)

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        p = len(network.shape)
        rank = network.sizes[-1]
        require(is_cp(network) and p >= 3 and rank <= min(network.shape), "CP with p >= 3 and r <= d")
        return rank * (1 + sum(network.shape) - p)


# A run takes the rank to find its bound, and again to check it.
_generic_rank = lru_cache(maxsize=256)(generic_rank)


@dataclass(frozen=True)
class JacobianRank(Lemma):
    """The rank of the Jacobian, on this many product inputs at any θ and modulo any prime, is at most dim."""

    rows: int

    quantities = (DIM,)
    needs_plain = False
    keys = {"rows": fields.integer}

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        require(1 <= self.rows <= network.parameters, "at least one row, and no more than the parameters")
        return _generic_rank(network, self.rows)


@dataclass(frozen=True)
class Tangent(Lemma):
    """dim points with independent rows of the Jacobian make a tight box. It is not claimed for vc-indices."""

    quantities = ("vc-factors", "pseudo-indices")
    cites = 1
    needs_plain = False

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        # At zero thresholds one of the points is pinned, which takes a block that can negate W.
        unpinned = quantity == "vc-factors" and network.layout.odd_core is None
        return premises[0].at_least(DIM, network) - unpinned


@dataclass(frozen=True)
class Inclusion(Lemma):
    """An entry is a product input, a product input is a dense one, and zero is a threshold."""

    quantities = CAPACITIES
    cites = 1
    needs_plain = False

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        return premises[0].at_least(quantity, network)
