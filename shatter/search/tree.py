"""A tree under construction, and the certificate that it makes at any moment."""

from dataclasses import dataclass, field

from shatter.trusted.certificate import Box, Certificate, Identity, Leaf, Node, Open, Split
from shatter.trusted.checker import Path, Tally, check_leaf, signs_of, tally, walk
from shatter.trusted.exact import Evaluator
from shatter.trusted.network import Network
from shatter.trusted.points import Points


@dataclass
class Tree:
    """Nodes by their path; a path that is missing is an open leaf.

    Only leaves that `check_leaf` has accepted under their path's signs may be put in `nodes`.
    """

    network: Network
    points: Points
    pinned: Path = ()
    nodes: dict[Path, Node] = field(default_factory=dict)
    _counts: dict[Path, tuple[Leaf, int]] = field(default_factory=dict)

    @staticmethod
    def of(certificate: Certificate) -> "Tree":
        """The tree of a certificate that has been checked."""
        tree = Tree(certificate.network, certificate.points, certificate.pinned)
        for path, leaf in walk(certificate.points, certificate.pinned, certificate.tree):
            tree.add(tuple(path), leaf)
        return tree

    def add(self, path: Path, leaf: Leaf) -> None:
        """Put a leaf at the end of its path, with whatever splits are missing above it."""
        if not isinstance(leaf, Open):
            self.nodes[path] = leaf
        for depth in reversed(range(len(self.pinned), len(path))):
            if path[:depth] in self.nodes:
                break
            self.nodes[path[:depth]] = Split(path[depth][0])

    def preorder(self) -> list[tuple[Path, Node]]:
        found, stack = [], [self.pinned]
        while stack:
            path = stack.pop()
            found.append((path, node := self.nodes.get(path, Open())))
            if isinstance(node, Split):
                stack += [(*path, (node.point, 1)), (*path, (node.point, -1))]
        return found

    def certificate(self) -> tuple[Certificate, Tally]:
        """The checker adds the tree up itself. Its arithmetic on each leaf is not repeated."""
        nodes, k = tuple(node for _, node in self.preorder()), len(self.points)

        def realised(path: Path, leaf: Leaf) -> int:
            assert self.nodes[path] is leaf
            if isinstance(leaf, Box | Identity):
                return isinstance(leaf, Box) << (k - len(path))
            # Only its rule can say how many patterns such a leaf has, so the answer is kept.
            if path not in self._counts or self._counts[path][0] is not leaf:
                evaluator = Evaluator(self.network, self.points)
                self._counts[path] = leaf, check_leaf(evaluator, signs_of(path, k), leaf)
            return self._counts[path][1]

        result = tally(self.points, self.pinned, nodes, realised)
        return Certificate(self.network, self.points, self.pinned, nodes, result.verdict), result
