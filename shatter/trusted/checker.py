"""The checker: walks a certificate's tree and applies each leaf's rule."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from shatter.trusted import limits
from shatter.trusted.box import check_box
from shatter.trusted.certificate import Box, Certificate, Identity, Leaf, Node, Open, Product, Split
from shatter.trusted.errors import InvalidCertificate
from shatter.trusted.exact import Evaluator
from shatter.trusted.identity import check_identity
from shatter.trusted.points import Points
from shatter.trusted.product import check_product
from shatter.trusted.symmetry import independent_rows

Path = tuple[tuple[int, int], ...]
"""The fixed (point, sign) pairs of a node: the pinned ones, then one for each split above it."""


@dataclass(frozen=True)
class Tally:
    """`lower` ≤ the number of realised patterns of k points ≤ `upper`."""

    k: int
    lower: int
    upper: int

    @property
    def verdict(self) -> str:
        return (
            "shattered"
            if self.lower == 1 << self.k
            else "refuted"
            if self.upper < 1 << self.k
            else "undecided"
        )


def walk(points: Points, pinned: Path, tree: Sequence[Node]) -> Iterator[tuple[list[tuple[int, int]], Leaf]]:
    """Each leaf with its path, which is valid until the next one. Raises if the pins or tree are ill-formed."""
    k, rows = len(points), [point for point, _ in pinned]
    limits.require_within(len(pinned), limits.DEPTH, "pinned points")
    if not all(type(point) is int and 0 <= point < k and sign in (-1, 1) for point, sign in pinned):
        raise InvalidCertificate(f"a pin needs a point in 0…{k - 1} and a sign of -1 or 1")
    if pinned and points.has_thresholds:
        raise InvalidCertificate("no point may be pinned when a threshold is not zero")
    if independent_rows(points, rows) != rows:
        raise InvalidCertificate("the pinned points must be distinct, with independent flip vectors")
    path, fixed = list(pinned), set(rows)
    for position, node in enumerate(tree):
        if isinstance(node, Split):
            if type(node.point) is not int or not 0 <= node.point < k or node.point in fixed:
                raise InvalidCertificate(f"node {position} must split on a free point")
            path.append((node.point, -1))
            fixed.add(node.point)
            limits.require_within(len(path), limits.DEPTH, "the depth of the tree")
            continue
        yield path, node
        while len(path) > len(pinned) and path[-1][1] > 0:
            fixed.remove(path.pop()[0])
        if len(path) == len(pinned):
            if position != len(tree) - 1:
                raise InvalidCertificate(f"the tree is complete at node {position}, but more nodes follow")
            return
        path[-1] = (path[-1][0], 1)
    raise InvalidCertificate("the tree ends before every split has two children")


def signs_of(path: Sequence[tuple[int, int]], k: int) -> np.ndarray:
    """−1 or 1 at each fixed point, and 0 at each free one."""
    signs = np.zeros(k, np.int8)
    signs[[point for point, _ in path]] = [sign for _, sign in path]
    return signs


def check_leaf(evaluator: Evaluator, signs: np.ndarray, leaf: Leaf) -> int:
    """Apply the leaf's rule. Returns the number of its patterns that it proves realised, or raises."""
    if isinstance(leaf, Box):
        check_box(evaluator, signs, leaf)
        return 1 << int((signs == 0).sum())
    if isinstance(leaf, Identity):
        check_identity(evaluator.network, evaluator.points, signs, leaf)
        return 0
    if isinstance(leaf, Product):
        return check_product(evaluator.network, evaluator.points, signs, leaf)
    raise InvalidCertificate("a leaf must be open, a box, an identity or a product")


def tally(points: Points, pinned: Path, tree: Sequence[Node], realised: Callable[[Path, Leaf], int]) -> Tally:
    """Add up a tree, given the result of `check_leaf` for each leaf that is not open."""
    lower, refuted = 0, Counter[int]()
    for path, leaf in walk(points, pinned, tree):
        if not isinstance(leaf, Open):
            lower += realised(tuple(path), leaf)
            refuted[len(points) - len(path)] += isinstance(leaf, Identity)
    impossible = sum(count << free for free, count in refuted.items())
    return Tally(len(points), lower << len(pinned), (1 << len(points)) - (impossible << len(pinned)))


def check_certificate(certificate: Certificate, progress: Callable[[float], None] | None = None) -> Tally:
    """What the certificate proves. Raises `InvalidCertificate` unless that is the verdict that it claims."""
    points = certificate.points
    # The shape of the tree is cheap to check, so its faults are found before any arithmetic.
    for _ in walk(points, certificate.pinned, certificate.tree):
        pass
    evaluator, done = Evaluator(certificate.network, points), itertools.count()

    def realised(path: Path, leaf: Leaf) -> int:
        if progress:
            progress(next(done) / certificate.leaves)
        return check_leaf(evaluator, signs_of(path, len(points)), leaf)

    result = tally(points, certificate.pinned, certificate.tree, realised)
    if result.verdict != certificate.verdict:
        raise InvalidCertificate(f"the tree proves {result.verdict}, which is not the verdict claimed")
    return result
