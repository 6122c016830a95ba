"""The question that `rank` asks of each bond, and how evidence for one bond becomes a result."""

from dataclasses import dataclass, replace

import numpy as np

from shatter.certificates.partial_tree import proof_of_pattern
from shatter.certificates.vector_tables import first_equal, number_keys
from shatter.checker.certificate import Certificate
from shatter.checker.evaluator import Evaluator
from shatter.checker.rules.box import Box
from shatter.checker.rules.identity import Identity
from shatter.checker.rules.leaf import Leaf
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.proofs.result import Result
from shatter.search.rank.plain import shortened
from shatter.structure.families import Family


@dataclass(frozen=True, eq=False)
class BondQuestion:
    """At which bonds does the `family` shatter `points`, or give them the signs in `pattern` if there is one?

    At bond r every bond of the family has size r. Padding the cores with zeros shows that a larger bond gives
    all the tensors of a smaller one. So a proof holds for all larger bonds, and a refutation for all smaller.
    If repeats were left out, `rows` has the place of each point among those that were given.
    """

    family: Family
    points: Points
    pattern: np.ndarray | None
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
        return BondQuestion(self.family, self.points.take(rows), self.pattern[rows], tuple(rows))

    def network(self, bond: int) -> Network:
        return replace(self.family, ranks=(bond,) * len(self.family.ranks)).network

    def bond_of(self, network: Network) -> int | None:
        """The bond at which the family is this network, if there is one."""
        bond = max(network.sizes[len(network.shape) :], default=1)
        return bond if network == self.network(bond) else None

    def settled_by(self, network: Network, leaf: Leaf) -> Result:
        """Check a leaf for the one pattern, and put it at the end of a path that fixes every point."""
        assert self.pattern is not None
        evaluator = Evaluator(network, self.points)
        leaf = shortened(evaluator, leaf) if isinstance(leaf, Box) else leaf
        return Result(*proof_of_pattern(evaluator, self.pattern, leaf), 0.0)


def refutes_every_bond(certificate: Certificate) -> bool:
    """Whether it has an identity of degree 1 in the points themselves, which holds for any tensor."""
    # With tied or fixed cores such an identity may hold by expansion, and so at this bond only.
    return certificate.network.is_plain and any(
        isinstance(leaf, Identity)
        and leaf.groups is None
        and not leaf.squares
        and all(len(factors) < 2 for _, factors in leaf.terms)
        for leaf in certificate.tree
    )
