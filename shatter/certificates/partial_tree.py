"""A tree under construction, and the certificate that it makes at any moment."""

from dataclasses import dataclass, field, replace

import numpy as np

from shatter.checker.certificate import (
    Certificate,
    Node,
    OnePattern,
    Path,
    Split,
    Tally,
    check_leaf,
    signs_of,
)
from shatter.checker.evaluator import Evaluator
from shatter.checker.rules.leaf import Leaf
from shatter.checker.rules.open import Open
from shatter.model import limits
from shatter.model.network import Network
from shatter.model.points import Points


def claimed_tally(certificate: Certificate, evaluator: Evaluator | None = None) -> Tally:
    """What the tree proves if each of its leaves passes `check_leaf`, which is not repeated here."""
    own = evaluator or Evaluator(certificate.network, certificate.points)
    certificate.require_pins()
    return certificate.add_up(lambda signs, leaf: leaf.tally(own, signs))


def _with_verdict(evaluator: Evaluator, pinned: Path, nodes: tuple[Node, ...]) -> tuple[Certificate, Tally]:
    found = Certificate(evaluator.network, evaluator.points, pinned, nodes, "undecided")
    tally = claimed_tally(found, evaluator)
    return replace(found, verdict=tally.verdict), tally


def one_path(path: Path, leaf: Leaf) -> tuple[Node, ...]:
    """The tree with this leaf and all else open, in preorder. A `Tree` would hold each prefix of `path`."""
    nodes: list[Node] = []
    for point, sign in path:
        nodes += [Split(point), Open()] if sign > 0 else [Split(point)]
    return (*nodes, leaf, *[Open()] * sum(sign < 0 for _, sign in path))


def pattern_tree(pattern: np.ndarray, leaf: Leaf) -> tuple[Node, ...]:
    """The tree with this leaf for one pattern. While splits will do, it needs no later format."""
    if len(pattern) > limits.DEPTH:
        return OnePattern(pattern), leaf
    return one_path(tuple(enumerate(pattern.tolist())), leaf)


def proof_of_pattern(evaluator: Evaluator, pattern: np.ndarray, leaf: Leaf) -> tuple[Certificate, Tally]:
    """A leaf that `check_leaf` has accepted for one pattern, at the end of a path that fixes every point."""
    return _with_verdict(evaluator, (), pattern_tree(pattern, leaf))


@dataclass
class Tree:
    """Nodes by their path, for the evaluator's network and points. A path that is missing is an open leaf.

    Only leaves that `check_leaf` has accepted under their path's signs may be put in `nodes`.
    """

    evaluator: Evaluator
    pinned: Path = ()
    nodes: dict[Path, Node] = field(default_factory=dict)

    @property
    def network(self) -> Network:
        return self.evaluator.network

    @property
    def points(self) -> Points:
        return self.evaluator.points

    @staticmethod
    def of(certificate: Certificate) -> "Tree":
        """The tree of a certificate that has been checked."""
        tree = Tree(Evaluator(certificate.network, certificate.points), certificate.pinned)
        for path, leaf in certificate.walk():
            tree.add(tuple(path), leaf)
        return tree

    def accept(self, path: Path, leaf: Leaf) -> None:
        """Check a leaf, and add it."""
        check_leaf(self.evaluator, signs_of(path, len(self.points)), leaf)
        self.add(path, leaf)

    def add(self, path: Path, leaf: Leaf) -> None:
        """Put a checked leaf at the end of its path, with whatever splits are missing above it."""
        limits.require_within(len(path), limits.DEPTH, "the depth of a proof by cases")
        if not isinstance(leaf, Open):
            self.nodes[path] = leaf
        for depth in reversed(range(len(self.pinned), len(path))):
            if path[:depth] in self.nodes:
                break
            self.nodes[path[:depth]] = Split(path[depth][0])

    def preorder(self) -> list[tuple[Path, Node]]:
        found = []
        stack = [self.pinned]
        while stack:
            path = stack.pop()
            found.append((path, node := self.nodes.get(path, Open())))
            if isinstance(node, Split):
                stack += [(*path, (node.point, 1)), (*path, (node.point, -1))]
        return found

    def certificate(self) -> tuple[Certificate, Tally]:
        return _with_verdict(self.evaluator, self.pinned, tuple(node for _, node in self.preorder()))
