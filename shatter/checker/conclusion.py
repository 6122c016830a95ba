"""What follows from a certificate that has been checked: which patterns it settles, and which subsets.

A tally only counts patterns. Whatever is said of a particular pattern or row is worked out here, from the
leaves that the checker accepted.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from shatter.checker.certificate import Certificate, OnePattern, Path, Tally, check_leaf, signs_of
from shatter.checker.evaluator import Evaluator
from shatter.checker.parity import dependences, independent_rows
from shatter.checker.rules.identity import Identity
from shatter.checker.rules.leaf import Leaf, Realising, Refuting
from shatter.checker.rules.multiplying import Multiplying
from shatter.checker.rules.open import Open
from shatter.checker.rules.square import Square
from shatter.model import limits
from shatter.model.errors import InputError, InvalidCertificate
from shatter.model.layout import Flip
from shatter.model.network import Network
from shatter.model.points import Points


class Place(NamedTuple):
    """Where a pattern lies in the tree. The `flips` turn it into `flipped`, which has the pinned signs and
    belongs to the `leaf` with the `fixed` signs."""

    leaf: Leaf
    fixed: np.ndarray
    flipped: np.ndarray
    flips: set[Flip]


def _flips_to_pins(certificate: Certificate, pattern: np.ndarray) -> set[Flip]:
    """Flips that bring the pattern to the pinned signs: a linear system over GF(2)."""
    negated: dict[Flip, set[int]] = {}
    for point, _ in certificate.pinned:
        for flip in certificate.network.layout.flips(certificate.points, point):
            negated.setdefault(flip, set()).add(point)
    wrong = {point for point, sign in certificate.pinned if pattern[point] != sign}
    *_, used = dependences([*negated.values(), wrong])
    return {flip for number, flip in enumerate(negated) if used >> number & 1}


def place_of(certificate: Certificate, pattern: np.ndarray) -> Place:
    points = certificate.points
    flips = _flips_to_pins(certificate, pattern)
    flipped = pattern
    if flips:
        odd = [len(certificate.network.layout.flips(points, row) & flips) % 2 for row in range(len(points))]
        flipped = np.where(odd, -pattern, pattern)
    if isinstance(root := certificate.tree[0], OnePattern):
        if not np.array_equal(root.signs, pattern):
            return Place(Open(), pattern, pattern, flips)
        return Place(next(certificate.walk())[1], pattern, pattern, flips)
    for path, leaf in certificate.walk():
        if all(flipped[point] == sign for point, sign in reversed(path)):
            return Place(leaf, signs_of(path, len(points)), flipped, flips)
    raise InvalidCertificate("the tree does not cover this pattern")


class Refutation(NamedTuple):
    """A leaf that rules out every pattern with these `signs`, of which 0 stands for either."""

    signs: np.ndarray
    leaf: Refuting | Multiplying

    @property
    def culprits(self) -> tuple[int, ...]:
        """The rows whose signs are already impossible together. A complete product needs them all."""
        return tuple(self.leaf.points if isinstance(self.leaf, Refuting) else range(len(self.signs)))


def _at_any_bond(network: Network, leaf: Leaf) -> Network | None:
    """A network on which the leaf, if it holds there, says nothing about the sizes of the bonds."""
    if isinstance(leaf, Square):
        # The rule looks only at whether a bond has size 1.
        sizes = (size if index in network.modes else size + 1 for index, size in enumerate(network.sizes))
        return replace(network, sizes=tuple(sizes))
    if isinstance(leaf, Identity) and leaf.groups is None and not leaf.squares:
        # With tied cores, an identity of degree 1 may hold by expansion, and so at this bond only.
        return network.untied if all(len(factors) < 2 for _, factors in leaf.terms) else None
    return None


@dataclass(frozen=True, eq=False, repr=False)
class Conclusion:
    """A certificate, with the tally that the checker gives it. Rows count from 0."""

    certificate: Certificate
    tally: Tally

    @property
    def network(self) -> Network:
        return self.certificate.network

    @property
    def points(self) -> Points:
        return self.certificate.points

    @property
    def k(self) -> int:
        return self.tally.k

    @property
    def verdict(self) -> str:
        """`shattered`, `refuted` or `undecided`."""
        return self.tally.verdict

    @property
    def settled(self) -> int:
        """How many patterns are proved realised or impossible."""
        return self.tally.lower + (1 << self.k) - self.tally.upper

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(self.network, self.points)

    def verdict_on(self, pattern: np.ndarray) -> str:
        """`realised`, `refuted` or `undecided`. A product may realise only some of the patterns below it."""
        if self.verdict == "shattered":
            return "realised"
        place = place_of(self.certificate, pattern)
        settled = place.leaf.tally(self._evaluator, place.flipped)
        if settled.realised:
            return "realised"
        return "refuted" if settled.refuted else "undecided"

    @cached_property
    def only_pattern(self) -> np.ndarray | None:
        """The pattern, if just one is settled and its leaf fixes every sign, as in a proof of `realise`."""
        if self.settled == 1:
            for path, leaf in self.certificate.walk():
                if len(path) == self.k and not isinstance(leaf, Open):
                    signs = signs_of(path, self.k)
                    if any(leaf.tally(self._evaluator, signs)):
                        return signs
        return None

    def _refutations(self, pattern: np.ndarray | None) -> Iterator[Refutation]:
        """A complete product rules out only the patterns that it misses, so one of those is named."""
        if pattern is not None:
            place = place_of(self.certificate, pattern)
            if isinstance(place.leaf, Refuting):
                yield Refutation(place.fixed, place.leaf)
            elif isinstance(place.leaf, Multiplying) and self.verdict_on(pattern) == "refuted":
                yield Refutation(place.flipped, place.leaf)
            return
        for path, leaf in self.certificate.walk():
            if isinstance(leaf, Refuting):
                yield Refutation(signs_of(path, self.k), leaf)
            elif isinstance(leaf, Multiplying) and leaf.complete:
                missed = leaf.missed(self._evaluator, signs_of(path, self.k))
                if missed is not None:
                    yield Refutation(missed, leaf)

    def refutation(self, pattern: np.ndarray | None = None) -> Refutation | None:
        """The one that rules out this pattern, or else the first. Its signs are those after the flips."""
        return next(self._refutations(pattern), None) if self.verdict == "refuted" else None

    def refutation_at_every_bond(self, pattern: np.ndarray | None = None) -> Refutation | None:
        """As `refutation`, but one that no bond escapes: a square, or an identity of degree 1."""
        for found in self._refutations(pattern):
            try:
                # A bond that is fixed, or tied to a mode, cannot be widened.
                network = _at_any_bond(self.network, found.leaf)
                if network is None:
                    continue
                if network is not self.network:
                    check_leaf(Evaluator(network, self.points), found.signs, found.leaf)
            except InputError:
                continue
            return found
        return None

    def refutes_every_bond(self, pattern: np.ndarray | None = None) -> bool:
        return self.refutation_at_every_bond(pattern) is not None

    def open_pattern(self) -> np.ndarray:
        """A pattern that an undecided certificate does not settle. A sign of 0 may be either."""
        for path, leaf in self.certificate.walk():
            signs = signs_of(path, self.k)
            if isinstance(leaf, Open):
                return signs
            if isinstance(leaf, Multiplying) and not leaf.complete:
                missed = leaf.missed(self._evaluator, signs)
                if missed is not None:
                    return missed
        raise InvalidCertificate("the certificate leaves no pattern open")

    def _widest_path(self) -> Path | None:
        """The highest node below which every leaf realises all its patterns."""
        best: Path | None = None
        finished: list[int] = []  # the depths of such nodes, which together end at the latest leaf
        for path, leaf in self.certificate.walk():
            if not isinstance(leaf, Realising):
                finished.clear()
                continue
            depth = len(path)
            # A positive child comes just after its sibling.
            while finished and finished[-1] == depth and path[depth - 1][1] > 0:
                depth = finished.pop() - 1
            finished.append(depth)
            if best is None or depth < len(best):
                best = tuple(islice(path, depth))
        return best

    @cached_property
    def shattered_rows(self) -> tuple[int, ...]:
        """The largest subset that is proved shattered: the free points of a finished subtree, and fixed
        ones with independent flips."""
        path = () if self.verdict == "shattered" else self._widest_path()
        if path is None:
            return ()
        free = np.flatnonzero(signs_of(path, self.k) == 0).tolist()
        # Elimination is quadratic, so it takes no more points than could be pinned.
        flippable = independent_rows(self.network, self.points, (point for point, _ in path[: limits.DEPTH]))
        return tuple(sorted(free + flippable))
