"""The question that `rank` asks of each bond, and how evidence for one bond becomes a result."""

import contextlib
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from shatter.certificates.partial_tree import proof_of_pattern
from shatter.certificates.vector_tables import first_equal, number_keys
from shatter.checker.certificate import Certificate, check_leaf, signs_of
from shatter.checker.evaluator import Evaluator
from shatter.checker.rules.box import Box
from shatter.checker.rules.identity import Identity
from shatter.checker.rules.leaf import Leaf
from shatter.checker.rules.square import Square
from shatter.commands.result import Result
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.networks.constraints import Constraints
from shatter.networks.families import Family
from shatter.search.rank.plain import shortened


@dataclass(frozen=True, eq=False)
class BondQuestion:
    """At which bonds does the `family` shatter `points`, or give them the signs in `pattern` if there is one?

    At bond r every bond of the family has size r, and the `constraints` hold. Padding the cores with zeros
    shows that a larger bond gives all the tensors of a smaller one. So a proof holds for all larger bonds,
    and a refutation for all smaller.
    If repeats were left out, `rows` has the place of each point among those that were given.
    """

    family: Family
    points: Points
    pattern: np.ndarray | None
    constraints: Constraints = field(default_factory=Constraints)
    rows: tuple[int, ...] = ()

    def without_repeats(self) -> "BondQuestion":
        """The same question with each labelled point once, since a repeat would defeat the rank rule."""
        if self.pattern is None:
            return self
        keys = zip(
            first_equal(number_keys(self.points)).tolist(), self.points.thresholds, self.pattern.tolist()
        )
        first: dict[object, int] = {}
        rows = [row for row, key in enumerate(keys) if first.setdefault(key, row) == row]
        if len(rows) == len(self.points):
            return self
        return replace(self, points=self.points.take(rows), pattern=self.pattern[rows], rows=tuple(rows))

    @property
    def words(self) -> str:
        """The family at any bond, with its constraints."""
        return self.family.without_ranks + self.constraints.words()

    def network(self, bond: int) -> Network:
        return self.constraints.on(replace(self.family, ranks=(bond,) * len(self.family.ranks)).network)

    def bond_of(self, network: Network) -> int | None:
        """The bond at which the family is this network, if there is one."""
        sizes = zip(network.sizes, self.network(1).sizes, self.network(2).sizes)
        bond = next((size for size, narrow, wide in sizes if narrow != wide), 1)
        return bond if network == self.network(bond) else None

    def settled_by(self, network: Network, leaf: Leaf) -> Result:
        """Check a leaf for the one pattern, and put it at the end of a path that fixes every point."""
        assert self.pattern is not None
        evaluator = Evaluator(network, self.points)
        leaf = shortened(evaluator, leaf) if isinstance(leaf, Box) else leaf
        return Result(*proof_of_pattern(evaluator, self.pattern, leaf), 0.0)


def _at_any_bond(network: Network, leaf: Leaf) -> Network | None:
    """A network on which the leaf, if it holds there, says nothing about the sizes of the bonds."""
    if isinstance(leaf, Square):
        # The rule looks only at whether a bond has size 1.
        return replace(
            network, sizes=tuple(n + (i not in network.modes) for i, n in enumerate(network.sizes))
        )
    if isinstance(leaf, Identity) and leaf.groups is None and not leaf.squares:
        # With tied cores, an identity of degree 1 may hold by expansion, and so at this bond only.
        return network.untied if all(len(factors) < 2 for _, factors in leaf.terms) else None
    return None


@lru_cache(maxsize=4)
def refutes_every_bond(certificate: Certificate) -> bool:
    """Whether it has a square, or an identity of degree 1 in the points themselves, that no bond escapes."""
    for path, leaf in certificate.walk():
        with contextlib.suppress(InputError):
            if network := _at_any_bond(certificate.network, leaf):
                points = certificate.points
                if network is not certificate.network:
                    check_leaf(Evaluator(network, points), signs_of(path, len(points)), leaf)
                return True
    return False
