"""The product rule: if the network falls into parts, the patterns of the parts multiply."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from shatter.checker import fields
from shatter.checker.bitsets import pattern_bits, require_collectable
from shatter.checker.evaluator import Evaluator
from shatter.checker.merging import group_indices, merge_cores
from shatter.checker.rules.multiplying import Multiplying
from shatter.model.errors import InvalidCertificate
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.polling import stage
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
class Product(Multiplying):
    """`groups` gives the part of each core, and `realisers[g]` lists values of θ for part g alone. Every
    product of one realiser's signs from each part is realised, and so is its negative."""

    groups: tuple[int, ...]
    realisers: tuple[tuple[tuple[int, ...], ...], ...]
    complete: bool | None = None

    keys = {"groups": fields.integers, "realisers": _realisers, "complete": fields.true}

    @classmethod
    def require_affordable(cls, leaves: Sequence["Product"], k: int) -> None:
        require_collectable([len(part) for leaf in leaves for part in leaf.realisers], k)

    def sign_lists(self, evaluator: Evaluator) -> list[np.ndarray]:
        """For each part and each of its realisers, the exact signs on the points."""
        if self in evaluator.memo:
            return evaluator.memo[self]
        network = evaluator.network
        points = evaluator.points
        if points.has_thresholds or points.kind == "dense":
            raise InvalidCertificate("a product needs indices or factors, and zero thresholds")
        indices = group_indices(network, self.groups)
        modes = set(network.output)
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
            thetas = (Vector(np.arange(n), np.array(theta, object)) for theta in realisers)
            with stage(0, 0):  # Nearly all the work is in `tally`.
                result.append(np.array([part.signs(theta) for theta in thetas]))
        return evaluator.memo.setdefault(self, result)

    def check(self, evaluator: Evaluator, signs: np.ndarray) -> None:
        self.require_affordable([self], len(signs))
        for group, found in enumerate(self.sign_lists(evaluator)):
            if not np.all(found):
                raise InvalidCertificate(f"a realiser of part {group} is zero on a point")
        if self.complete:
            self._require_all_patterns(evaluator)

    def _require_all_patterns(self, evaluator: Evaluator) -> None:
        """A part's tensor is a linear form on R^D, where D is the product of its modes' sizes. So on n
        directions it has at most Cover's number of patterns, which is twice Σ_{j<D} binom(n − 1, j)."""
        network = evaluator.network
        directions = merge_cores(network, evaluator.points, self.groups)[1].shape
        parts = zip(group_indices(network, self.groups), directions, self.sign_lists(evaluator))
        for group, (own, n, found) in enumerate(parts):
            entries = math.prod(network.sizes[index] for index in network.output if index in own)
            pairs = sum(math.comb(n - 1, j) for j in range(min(entries, n)))
            if len(np.unique(pattern_bits(found))) != pairs:
                raise InvalidCertificate(f"part {group} of a complete product needs {2 * pairs:,} patterns")
