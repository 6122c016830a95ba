"""The checker: walks a certificate's tree and applies each leaf's rule."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from shatter.trusted import limits, work
from shatter.trusted.box import check_box
from shatter.trusted.certificate import Box, Certificate, Identity, Leaf, Node, Open, Product, Split
from shatter.trusted.errors import InvalidCertificate
from shatter.trusted.exact import Evaluator
from shatter.trusted.identity import check_identity
from shatter.trusted.points import Points
from shatter.trusted.product import check_product, require_collectable
from shatter.trusted.symmetry import independent_rows

Path = tuple[tuple[int, int], ...]
"""The fixed (point, sign) pairs of a node: the pinned ones, then one for each split above it."""

_Visit = tuple[list[tuple[int, int]], Leaf]


@dataclass(frozen=True)
class Tally:
    """`lower` ≤ the number of realised patterns of k points ≤ `upper`."""

    k: int
    lower: int
    upper: int

    @property
    def verdict(self) -> str:
        if self.lower == 1 << self.k:
            return "shattered"
        return "refuted" if self.upper < 1 << self.k else "undecided"


def walk(points: Points, pinned: Path, tree: Sequence[Node]) -> Iterator[_Visit]:
    """Each leaf with its path, which is valid until the next one. Raises on ill-formed pins or tree."""
    k, rows = len(points), [point for point, _ in pinned]
    limits.require_within(len(pinned), limits.DEPTH, "pinned points")
    if not all(type(point) is int and 0 <= point < k and sign in (-1, 1) for point, sign in pinned):
        raise InvalidCertificate(f"a pin needs a point in 0…{k - 1} and a sign of -1 or 1")
    if pinned and points.has_thresholds:
        raise InvalidCertificate("no point may be pinned when a threshold is not zero")
    if independent_rows(points, rows) != rows:
        raise InvalidCertificate("the pinned points must be distinct, with independent flip vectors")
    yield from _leaves(k, pinned, tree)


def _leaves(k: int, pinned: Path, tree: Sequence[Node]) -> Iterator[_Visit]:
    path, fixed = list(pinned), {point for point, _ in pinned}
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


def _add_up(k: int, pins: int, leaves: Iterable[_Visit], realised: Callable[[Path, Leaf], int]) -> Tally:
    lower, refuted = 0, Counter[int]()
    for path, leaf in leaves:
        if not isinstance(leaf, Open):
            lower += realised(tuple(path), leaf)
            refuted[k - len(path)] += isinstance(leaf, Identity)
    impossible = sum(count << free for free, count in refuted.items())
    return Tally(k, lower << pins, (1 << k) - (impossible << pins))


def tally(points: Points, pinned: Path, tree: Sequence[Node], realised: Callable[[Path, Leaf], int]) -> Tally:
    """Add up a tree, given the result of `check_leaf` for each leaf that is not open."""
    return _add_up(len(points), len(pinned), walk(points, pinned, tree), realised)


def check_certificate(certificate: Certificate, progress: Callable[[float], None] | None = None) -> Tally:
    """What the certificate proves. Raises `InvalidCertificate` unless that is the verdict that it claims."""
    points, pinned, tree = certificate.points, certificate.pinned, certificate.tree
    size = math.inf if certificate.file_bytes is None else certificate.file_bytes
    allowance = size * limits.WORK_PER_BYTE
    with work.metered(limits.WORK + allowance):
        # The shape of the tree is cheap to check, so its faults are found before any arithmetic.
        claims = [leaf for _, leaf in walk(points, pinned, tree) if not isinstance(leaf, Open)]
        if parts := [part for leaf in claims if isinstance(leaf, Product) for part in leaf.realisers]:
            require_collectable(parts, len(points))
        evaluator, done = Evaluator(certificate.network, points), itertools.count()
    accepted: set[tuple[Identity, bytes]] = set()

    def realised(path: Path, leaf: Leaf) -> int:
        if progress:
            progress(next(done) / len(claims))
        # Leaves bring their allowance with them, so a tree of costly ones is stopped at its first few.
        work.grant(allowance / len(claims))
        work.spend(10_000 + len(points) + 200 * len(path))
        signs = signs_of(path, len(points))
        if not isinstance(leaf, Identity):
            return check_leaf(evaluator, signs, leaf)
        # A count repeats its identities, and whether one holds depends only on the signs of its own points.
        use = leaf, signs.take([point for point in leaf.points if 0 <= point < len(signs)]).tobytes()
        if use not in accepted:
            check_leaf(evaluator, signs, leaf)
            accepted.add(use)
        return 0

    with work.metered(limits.WORK):
        result = _add_up(len(points), len(pinned), _leaves(len(points), pinned, tree), realised)
    if result.verdict != certificate.verdict:
        raise InvalidCertificate(f"the tree proves {result.verdict}, which is not the verdict claimed")
    return result
