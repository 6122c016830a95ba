"""The product rule: if the network falls into parts, the patterns of the parts multiply."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from shatter.checker import fields
from shatter.checker.bitsets import pattern_bits, reached_patterns, require_collectable
from shatter.checker.evaluator import Evaluator
from shatter.checker.merging import group_indices
from shatter.checker.rules.leaf import Leaf, Settled, free_points
from shatter.model.errors import InvalidCertificate
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.vector import Vector


def _realisers(value: Any, what: str) -> tuple[tuple[tuple[int, ...], ...], ...]:
    parts = [fields.listed(part, "a part") for part in fields.listed(value, what)]
    return tuple(tuple(fields.integers(theta, "a realiser") for theta in part) for part in parts)


def _part(network: Network, points: Points, cores: Sequence[tuple[int, ...]], own: set[int]) -> Evaluator:
    """These cores, which have the indices `own`, as a network of their own on their modes of the points."""
    modes = [mode for mode, index in enumerate(network.output) if index in own]
    if not modes:
        raise InvalidCertificate("every part of a product needs a mode")
    number = {index: n for n, index in enumerate(sorted(own))}
    part = Network(
        tuple(tuple(number[index] for index in core) for core in cores),
        tuple(number[network.output[mode]] for mode in modes),
        tuple(network.sizes[index] for index in number),
    )
    rows = np.hstack([points.rows[:, points.spans[mode]] for mode in modes])
    return Evaluator(part, Points(points.kind, part.shape, rows, points.thresholds))


@dataclass(frozen=True, eq=False)
class Product(Leaf):
    """`groups` gives the part of each core, and `realisers[g]` lists values of θ for part g alone. Every
    product of one realiser's signs from each part is realised, and so is its negative."""

    groups: tuple[int, ...]
    realisers: tuple[tuple[tuple[int, ...], ...], ...]

    nouns = ("product", "products")
    keys = {"groups": fields.integers, "realisers": _realisers}

    @classmethod
    def require_affordable(cls, leaves: Sequence["Product"], k: int) -> None:
        require_collectable([part for leaf in leaves for part in leaf.realisers], k)

    def part_signs(self, evaluator: Evaluator) -> list[list[np.ndarray]]:
        """For each part and each of its realisers, the exact signs on the points."""
        if self in evaluator.memo:
            return evaluator.memo[self]
        network, points = evaluator.network, evaluator.points
        if points.has_thresholds or points.kind == "dense":
            raise InvalidCertificate("a product needs indices or factors, and zero thresholds")
        indices, modes = group_indices(network, self.groups), set(network.output)
        linking = [index for own in indices for index in own if network.sizes[index] > 1 or index in modes]
        if len(set(linking)) < len(linking):
            raise InvalidCertificate("the parts of a product may share no mode, and no bond larger than 1")
        if len(self.realisers) != len(indices) or not all(self.realisers):
            raise InvalidCertificate("a product needs at least one realiser for each part")
        result = []
        for group, (own, realisers) in enumerate(zip(indices, self.realisers)):
            part = _part(network, points, [c for c, g in zip(network.cores, self.groups) if g == group], own)
            n = part.network.parameters
            if any(len(theta) != n or set(map(type, theta)) != {int} for theta in realisers):
                raise InvalidCertificate(f"a realiser of part {group} must be {n} integers")
            result.append([part.signs(Vector(np.arange(n), np.array(theta, object))) for theta in realisers])
        return evaluator.memo.setdefault(self, result)

    def check(self, evaluator: Evaluator, signs: np.ndarray) -> None:
        self.require_affordable([self], len(signs))
        for group, found in enumerate(self.part_signs(evaluator)):
            if not np.all(found):
                raise InvalidCertificate(f"a realiser of part {group} is zero on a point")

    def reached(self, evaluator: Evaluator, signs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points with the free ones first, and the set of realised patterns times the fixed signs. So
        the members that agree with the fixed signs come first: they have no fixed point's bit set."""
        order = np.argsort(signs != 0, kind="stable")
        parts = [[pattern_bits(found, order) for found in part] for part in self.part_signs(evaluator)]
        return order, deque(reached_patterns(pattern_bits(signs, order), parts, len(signs)), maxlen=1)[0]

    def tally(self, evaluator: Evaluator, signs: np.ndarray) -> Settled:
        if (key := (self, signs.tobytes())) not in evaluator.memo:
            free, words = free_points(signs), self.reached(evaluator, signs)[1]
            words = words[: 1 << (free - 6)] if free >= 6 else words[:1] & np.uint64((1 << (1 << free)) - 1)
            members = int(np.bitwise_count(words).sum(dtype=np.int64))
            # A member stands for two opposite patterns, and both count only if no sign is fixed.
            evaluator.memo[key] = members if signs.any() else 2 * members
        return Settled(evaluator.memo[key], 0)
