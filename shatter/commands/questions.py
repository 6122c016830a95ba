"""Which certificates answer a command's question, and which of two answers proves more."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from shatter.checker.conclusion import Conclusion
from shatter.model.doubles import bits_of
from shatter.model.network import Network
from shatter.model.points import KIND_WORDS, KINDS, Points
from shatter.networks.notation import title
from shatter.runtime.stopping import Stop

Order = Callable[[Conclusion, Conclusion], bool]


class Subject(NamedTuple):
    """What a file of certificates is about. `objection` says why one is about something else, if it is.
    The two orders are those of `Output`."""

    objection: Callable[[Conclusion], str | None]
    includes: Order
    as_good: Order


def same_points(a: Points, b: Points) -> bool:
    if (a.kind, a.thresholds, a.numbers.shape) != (b.kind, b.thresholds, b.numbers.shape):
        return False
    if a is b:
        return True
    if a.in_doubles and b.in_doubles:
        return np.array_equal(bits_of(a.numbers), bits_of(b.numbers))
    return np.array_equal(a.rows, b.rows)


def _other_network(old: Conclusion, network: Network | None) -> str | None:
    return None if old.network == network else f"it is for {title(old.network)}"


def _other_points(old: Conclusion, network: Network | None, points: Points) -> str | None:
    if reason := _other_network(old, network):
        return reason
    return None if same_points(old.points, points) else "it is for other points"


def _keeps_pattern(a: Conclusion, b: Conclusion) -> bool:
    """Whether `a` settles the pattern of `b`, if that is about just one."""
    return b.only_pattern is None or a.verdict_on(b.only_pattern) != "undecided"


def _is_as_tight(a: Conclusion, b: Conclusion) -> bool:
    return a.tally.lower >= b.tally.lower and a.tally.upper <= b.tally.upper and _keeps_pattern(a, b)


def _finishes(a: Conclusion, b: Conclusion) -> bool:
    """A verdict is worth more than an unfinished search, though not than another pattern's proof."""
    is_unfinished = b.verdict == "undecided" and b.only_pattern is None
    return (is_unfinished and a.verdict != "undecided") or _is_as_tight(a, b)


def _is_as_decided(a: Conclusion, b: Conclusion) -> bool:
    return a.verdict != "undecided" or _is_as_tight(a, b)


def _is_as_large(a: Conclusion, b: Conclusion) -> bool:
    return a.k >= b.k


def _bounds_as_much(a: Conclusion, b: Conclusion) -> bool:
    """Of two shattered sets. One bounds the capacities on its own kind of points, and on wider kinds."""
    return a.k >= b.k and KINDS.index(a.points.kind) <= KINDS.index(b.points.kind)


def patterns(network: Network, points: Points) -> Subject:
    """How many patterns do these points have?"""
    return Subject(lambda old: _other_points(old, network, points), _is_as_tight, _is_as_tight)


def shattering(network: Network, points: Points) -> Subject:
    """Are these points shattered?"""
    return Subject(lambda old: _other_points(old, network, points), _finishes, _is_as_decided)


def one_pattern(network: Network, points: Points, pattern: np.ndarray) -> Subject:
    """Can these points have the signs in `pattern`?"""

    def objection(old: Conclusion) -> str | None:
        if reason := _other_points(old, network, points):
            return reason
        if old.settled and old.verdict_on(pattern) == "undecided":
            return "it is about other patterns"
        return None

    return Subject(objection, _is_as_tight, _is_as_tight)


def largest_set(network: Network, inputs: str, any_kind: bool = False) -> Subject:
    """How many points of the kind `inputs`, or a narrower kind, are shattered at zero thresholds?

    With `any_kind`, a larger set replaces one of a narrower kind, whose bound on that kind is then lost.
    """

    def objection(old: Conclusion) -> str | None:
        if reason := _other_network(old, network):
            return reason
        if KINDS.index(old.points.kind) > KINDS.index(inputs):
            return f"its points are {KIND_WORDS[old.points.kind]}, not {KIND_WORDS[inputs]}"
        if old.points.has_thresholds or old.verdict != "shattered":
            return "it does not shatter its points at zero thresholds"
        return None

    return Subject(objection, _is_as_large if any_kind else _bounds_as_much, _is_as_large)


def largest_construction(
    network: Network, seed: int, budget: int | None, stop: Stop, known: Points | None = None
) -> Subject:
    """How many points does a construction shatter? `seed`, `budget` and `stop` are those of the run.

    `known` are points that are known to be a construction's.
    """

    def objection(old: Conclusion) -> str | None:
        from shatter.constructions.catalogue import is_constructed

        if reason := _other_network(old, network):
            return reason
        if known is not None and same_points(old.points, known):
            return None
        if is_constructed(old.certificate, seed, budget, stop):
            return None
        return "it is for other points than a construction's"

    def includes(a: Conclusion, b: Conclusion) -> bool:
        if same_points(a.points, b.points):
            return _finishes(a, b)
        if b.verdict == "shattered":
            return a.verdict == "shattered" and _bounds_as_much(a, b)
        return a.k >= b.k or not b.settled

    def as_good(a: Conclusion, b: Conclusion) -> bool:
        if same_points(a.points, b.points):
            return _is_as_decided(a, b)
        return a.verdict == "shattered" and (b.verdict != "shattered" or a.k >= b.k)

    return Subject(objection, includes, as_good)


def end_of_bonds(
    end: str, bond_of: Callable[[Network], int | None], points: Points, pattern: np.ndarray | None
) -> Subject:
    """How large a bond is refuted, if the `end` is `lower`? Or else how small a bond is proved?

    That is for `pattern`, or for all the patterns. `bond_of` is None for a network outside the family.
    """

    def objection(old: Conclusion) -> str | None:
        network = None if bond_of(old.network) is None else old.network
        if reason := _other_points(old, network, points):
            return reason
        verdict = old.verdict if pattern is None else old.verdict_on(pattern)
        wanted = ("refuted",) if end == "lower" else ("shattered", "realised")
        return None if verdict in wanted else "it is about other patterns, or the other end"

    def strength(proved: Conclusion) -> float:
        bond = bond_of(proved.network) or 0
        if end == "upper":
            return -bond
        return math.inf if proved.refutes_every_bond(pattern) else bond

    def as_good(a: Conclusion, b: Conclusion) -> bool:
        return strength(a) >= strength(b)

    def includes(a: Conclusion, b: Conclusion) -> bool:
        """A better bond does not make up for covering fewer patterns, or another one."""
        covers = end == "lower" or a.tally.lower >= b.tally.lower
        return covers and _keeps_pattern(a, b) and as_good(a, b)

    return Subject(objection, includes, as_good)
