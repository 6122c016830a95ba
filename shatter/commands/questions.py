"""What a certificate answers, and which of two answers to one question proves more."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from shatter.certificates.realiser import Realiser
from shatter.checker.certificate import Certificate, Tally, signs_of
from shatter.checker.rules.open import Open
from shatter.model.network import Network
from shatter.model.points import KINDS, Points
from shatter.runtime.guard import Keep
from shatter.runtime.stopping import Stop


def same_points(a: Points, b: Points) -> bool:
    if (a.kind, a.thresholds, a.numbers.shape) != (b.kind, b.thresholds, b.numbers.shape):
        return False
    # Python compares a double with an `int` or a `Fraction` exactly.
    return a is b or bool((a.numbers == b.numbers).all())


@dataclass
class Proof:
    """A certificate with the bounds on its patterns, which are only its claim until it is `checked`."""

    certificate: Certificate
    tally: Tally
    checked: bool = True

    def settles(self, pattern: np.ndarray) -> bool:
        return not isinstance(Realiser(self.certificate).leaf(pattern), Open)

    @property
    def is_empty(self) -> bool:
        return self.tally.upper - self.tally.lower == 1 << self.tally.k

    @property
    def only_pattern(self) -> np.ndarray | None:
        """The pattern, if it settles exactly one, as a certificate of `realise` does."""
        found, points = self.certificate, self.certificate.points
        if self.tally.upper - self.tally.lower != (1 << len(points)) - 1:
            return None
        leaves = found.walk()
        return next(signs_of(path, len(points)) for path, leaf in leaves if not isinstance(leaf, Open))


def _includes(a: Proof, b: Proof) -> bool:
    """Whether `a` bounds the patterns of the same points at least as tightly as `b`, on both sides."""
    if a.tally.lower < b.tally.lower or a.tally.upper > b.tally.upper:
        return False
    return (pattern := b.only_pattern) is None or a.settles(pattern)


def _by_bounds(old: Proof, new: Proof) -> Keep:
    return Keep.between(old, new, _includes)


def _by_verdict(old: Proof, new: Proof) -> Keep:
    """As by bounds, but where those conflict a verdict is worth more than an unfinished search."""
    if (keep := _by_bounds(old, new)) is Keep.BOTH:
        if old.tally.verdict != "undecided":
            return Keep.OLD
        if new.tally.verdict != "undecided" and old.only_pattern is None:
            return Keep.NEW
    return keep


class Question(ABC):
    """What a certificate for `network` is to answer."""

    network: Network

    def is_for(self, network: Network) -> bool:
        return network == self.network

    @abstractmethod
    def objection(self, old: Proof) -> str | None:
        """Why a certificate for the same network is about another question, if it is."""

    @abstractmethod
    def compare(self, old: Proof, new: Proof) -> Keep:
        """Which of two answers to keep."""


@dataclass
class Patterns(Question):
    """How many patterns do these points have?"""

    network: Network
    points: Points

    def objection(self, old: Proof) -> str | None:
        return None if same_points(old.certificate.points, self.points) else "it is for other points"

    def compare(self, old: Proof, new: Proof) -> Keep:
        return _by_bounds(old, new)


class Shattering(Patterns):
    """Are these points shattered?"""

    def compare(self, old: Proof, new: Proof) -> Keep:
        return _by_verdict(old, new)


@dataclass
class OnePattern(Patterns):
    """Can these points have the signs in `pattern`?"""

    pattern: np.ndarray

    def objection(self, old: Proof) -> str | None:
        if other := super().objection(old):
            return other
        return None if old.is_empty or old.settles(self.pattern) else "it is about other patterns"


@dataclass
class LargestSet(Question):
    """How many points of the kind `inputs`, or a narrower kind, are shattered at zero thresholds?"""

    network: Network
    inputs: str

    def objection(self, old: Proof) -> str | None:
        points = old.certificate.points
        if KINDS.index(points.kind) > KINDS.index(self.inputs):
            return f"its points are {points.kind}, not {self.inputs}"
        if points.has_thresholds or old.tally.verdict != "shattered":
            return "it does not shatter its points at zero thresholds"
        return None

    def compare(self, old: Proof, new: Proof) -> Keep:
        return Keep.NEW if new.tally.k >= old.tally.k else Keep.OLD


@dataclass
class LargestConstruction(Question):
    """How many points does a construction shatter? `seed`, `budget` and `stop` are those of the run.

    `known` are points that are known to be a construction's.
    """

    network: Network
    seed: int
    budget: int | None
    stop: Stop
    known: Points | None = None

    def objection(self, old: Proof) -> str | None:
        from shatter.constructions.recognition import is_constructed

        if self.known and same_points(old.certificate.points, self.known):
            return None
        if is_constructed(old.certificate, self.seed, self.budget, self.stop):
            return None
        return "it is for other points than a construction's"

    def compare(self, old: Proof, new: Proof) -> Keep:
        if same_points(old.certificate.points, new.certificate.points):
            return _by_verdict(old, new)
        if old.tally.verdict == "shattered":
            return Keep.NEW if new.tally.verdict == "shattered" and new.tally.k >= old.tally.k else Keep.OLD
        return Keep.NEW if new.tally.k >= old.tally.k or old.is_empty else Keep.BOTH
