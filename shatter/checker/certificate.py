"""A certificate, and `check_certificate`, the one function that decides whether it proves its claim.

Its tree divides the 2^k sign patterns by one point's sign at a time, and each leaf has evidence for its own.
Flips give the *pinned* points any signs, so the tree fixes theirs and stands for 2^pins copies of itself.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from shatter.checker.evaluator import Evaluator
from shatter.checker.parity import independent_rows
from shatter.checker.rules.box import Box, check_boxes
from shatter.checker.rules.box_in_doubles import batch_size
from shatter.checker.rules.leaf import Leaf, Settled
from shatter.checker.rules.open import Open
from shatter.checker.rules.table import rule_of
from shatter.model import limits
from shatter.model.errors import InvalidCertificate
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.polling import nth_stage, poll, reporting

VERDICTS = ("shattered", "refuted", "undecided")

Path = tuple[tuple[int, int], ...]
"""The fixed (point, sign) pairs of a node: the pinned ones, then one for each split above it."""


@dataclass(frozen=True)
class Split:
    """An inner node. The subtree where the point is negative follows, then the one where it is positive."""

    point: int


@dataclass(frozen=True, eq=False)
class OnePattern(Sequence[tuple[int, int]]):
    """A root that gives every point its sign. One leaf follows, and all the other patterns are open.

    It is also that leaf's path, without a pair in memory for each of perhaps a million points.
    """

    signs: np.ndarray

    since = 3

    def __len__(self) -> int:
        return len(self.signs)

    def __getitem__(self, point: Any) -> Any:
        return range(len(self))[point], int(self.signs[point])

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return enumerate(self.signs.tolist())


Node = Split | OnePattern | Leaf


class Tally(NamedTuple):
    """`lower` ≤ the number of realised patterns of k points ≤ `upper`."""

    k: int
    lower: int
    upper: int

    @property
    def verdict(self) -> str:
        if self.lower == 1 << self.k:
            return "shattered"
        return "refuted" if self.upper < 1 << self.k else "undecided"


@dataclass(frozen=True, eq=False)
class Certificate:
    """A network, points, pinned (point, sign) pairs, a tree in preorder, and the verdict that it claims."""

    network: Network
    points: Points
    pinned: Path
    tree: tuple[Node, ...]
    verdict: str

    def __repr__(self) -> str:
        return f"<certificate claiming {self.verdict}: {len(self.points)} points, {self.leaves} leaves>"

    @property
    def leaves(self) -> int:
        return (len(self.tree) + 1) // 2

    def require_pins(self) -> None:
        """Raise unless flips can give the pinned points any signs."""
        k = len(self.points)
        rows = [point for point, _ in self.pinned]
        limits.require_within(len(rows), limits.DEPTH, "points signed by symmetry")
        if not all(type(point) is int and 0 <= point < k and sign in (-1, 1) for point, sign in self.pinned):
            raise InvalidCertificate(f"a pin needs a point in 0…{k - 1} and a sign of -1 or 1")
        if rows and self.points.has_thresholds:
            raise InvalidCertificate("no point may be pinned when a threshold is not zero")
        if independent_rows(self.network, self.points, rows) != rows:
            raise InvalidCertificate("the pinned points must be distinct, with independent flip vectors")

    def _below(self, root: OnePattern) -> Iterator[tuple[Sequence[tuple[int, int]], Leaf]]:
        """Its leaf, and then the largest of the open leaves that it stands for."""
        if self.pinned or len(self.tree) != 2:
            raise InvalidCertificate("a pattern must be followed by just one leaf, and allows no pins")
        if root.signs.shape != (len(self.points),) or not np.isin(root.signs, (-1, 1)).all():
            raise InvalidCertificate("a pattern must have one sign for each point")
        leaf: Any = self.tree[1]
        rule_of(leaf, self.network)
        yield root, leaf
        yield [(0, -int(root.signs[0]))], Open()

    def walk(self) -> Iterator[tuple[Sequence[tuple[int, int]], Leaf]]:
        """Each leaf with its path, which is valid until the next one. Raises if the tree is ill-formed or
        has a leaf of no known rule."""
        if self.tree and isinstance(self.tree[0], OnePattern):
            yield from self._below(self.tree[0])
            return
        k = len(self.points)
        pins = len(self.pinned)
        path = list(self.pinned)
        fixed = {point for point, _ in self.pinned}
        for position, node in enumerate(self.tree):
            if isinstance(node, Split):
                if type(node.point) is not int or not 0 <= node.point < k or node.point in fixed:
                    raise InvalidCertificate(f"node {position} must split on a free point")
                path.append((node.point, -1))
                fixed.add(node.point)
                limits.require_within(len(path), limits.DEPTH, "the depth of a proof by cases")
                continue
            if isinstance(node, OnePattern):
                raise InvalidCertificate("a pattern must be the first node")
            rule_of(node, self.network)
            yield path, node
            while len(path) > pins and path[-1][1] > 0:
                fixed.remove(path.pop()[0])
            if len(path) == pins:
                if position != len(self.tree) - 1:
                    raise InvalidCertificate(
                        f"the tree is complete at node {position}, but more nodes follow"
                    )
                return
            path[-1] = (path[-1][0], 1)
        raise InvalidCertificate("the tree ends before every split has two children")

    def add_up(self, settle: Callable[[np.ndarray, Leaf], Settled]) -> Tally:
        """The sum over the tree of what `settle(signs, leaf)` gives for each leaf that is not open."""
        k = len(self.points)
        pins = len(self.pinned)
        realised = refuted = 0
        for path, leaf in self.walk():
            if type(leaf) is not Open:
                settled = settle(signs_of(path, k), leaf)
                realised += settled.realised
                refuted += settled.refuted
        return Tally(k, realised << pins, (1 << k) - (refuted << pins))


def signs_of(path: Sequence[tuple[int, int]], k: int) -> np.ndarray:
    """−1 or 1 at each fixed point, and 0 at each free one."""
    poll()
    if isinstance(path, OnePattern):
        return path.signs.astype(np.int8)
    signs = np.zeros(k, np.int8)
    signs[[point for point, _ in path]] = [sign for _, sign in path]
    return signs


def prepare(evaluator: Evaluator, leaves: Sequence[Leaf]) -> None:
    """Hold the network to its limits, and do the work that these leaves share."""
    _ = evaluator.contraction
    if any(isinstance(leaf, Box) for leaf in leaves):
        _ = evaluator.inputs


def check_leaf(evaluator: Evaluator, signs: np.ndarray, leaf: Leaf) -> None:
    """Raise unless the leaf has a known rule, and passes it, on a network and points within the limits."""
    prepare(evaluator, [leaf])
    rule_of(leaf, evaluator.network).check(leaf, evaluator, signs)


def check_certificate(certificate: Certificate, progress: Callable[[float], None] | None = None) -> Tally:
    """What the certificate proves. Raises `InvalidCertificate` unless that is the verdict that it claims."""
    evaluator = Evaluator(certificate.network, certificate.points)
    # The shape of the tree and the limits are cheap to check, so their faults are found first.
    certificate.require_pins()
    claims = [leaf for _, leaf in certificate.walk() if type(leaf) is not Open]
    for rule in dict.fromkeys(type(leaf) for leaf in claims):
        rule.require_affordable([leaf for leaf in claims if type(leaf) is rule], len(certificate.points))
    prepare(evaluator, claims)
    done = 0
    unchecked: list[tuple[np.ndarray, Box]] = []  # Boxes are checked many at a time.
    batch = batch_size(evaluator)

    def settle(signs: np.ndarray, leaf: Leaf) -> Settled:
        nonlocal done
        with nth_stage(done, len(claims)):
            if type(leaf) is Box:
                unchecked.append((signs, leaf))
            else:
                check_leaf(evaluator, signs, leaf)
            if len(unchecked) == batch:
                check_boxes(evaluator, unchecked)
                unchecked.clear()
            done += 1
            return leaf.tally(evaluator, signs)

    with reporting(progress):
        tally = certificate.add_up(settle)
        check_boxes(evaluator, unchecked)
    if tally.verdict != certificate.verdict:
        raise InvalidCertificate(f"the tree proves {tally.verdict}, which is not the verdict claimed")
    return tally
