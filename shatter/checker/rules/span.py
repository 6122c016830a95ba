"""The span rule: ρ + 1 vectors of R^ρ are dependent, so linear forms cannot give them every pattern.

Cut the network in two. A point's value is its weight times ⟨a, b⟩, where a ∈ R^ρ depends only on its share of
the first side, and b only on its share of the second (see `merging.py`). Among ρ + 1 vectors a there is a
relation Σ λ_u a_u = 0. No b gives them strict signs that agree with λ wherever λ is not zero, or that are
opposite to it there. So of the 2^ρ pairs of opposite patterns, one is impossible.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from shatter.checker import fields
from shatter.checker.evaluator import Evaluator
from shatter.checker.merging import group_indices, merge_cores
from shatter.checker.rules.leaf import Refuting
from shatter.model.errors import InvalidCertificate
from shatter.model.network import Network


def _lines(value: Any, what: str) -> tuple[tuple[int, ...], ...]:
    return tuple(fields.integers(line, "a line of a span") for line in fields.listed(value, what))


def cut_width(network: Network, groups: tuple[int, ...]) -> int:
    """ρ, the product of the sizes of the indices that lie on both sides. `groups[c]` is core c's side."""
    sides = group_indices(network, groups)
    if len(sides) != 2 or sides[0] & sides[1] & set(network.output):
        raise InvalidCertificate("a span needs two groups, with no mode in both")
    return math.prod(network.sizes[index] for index in sides[0] & sides[1])


@dataclass(frozen=True)
class Span(Refuting):
    """`groups` has the side, 0 or 1, of each core. Each of the 2^ρ `lines` lists ρ + 1 points that have one
    share of side 1. All lines have the same shares of side 0, in the same order."""

    groups: tuple[int, ...]
    lines: tuple[tuple[int, ...], ...]

    nouns = ("span", "spans")
    keys = {"groups": fields.integers, "lines": _lines}
    since = 2
    needs_plain = False

    @property
    def points(self) -> list[int]:
        return sorted({point for line in self.lines for point in line})

    def check(self, evaluator: Evaluator, signs: np.ndarray) -> None:
        width = cut_width(evaluator.network, self.groups)
        if {len(line) for line in self.lines} != {width + 1} or len(self.lines) != 1 << width:
            raise InvalidCertificate("a span across a cut of width ρ needs 2^ρ lines of ρ + 1 points")
        listed = [point for line in self.lines for point in line]
        if not all(type(point) is int and 0 <= point < len(signs) and signs[point] for point in listed):
            raise InvalidCertificate("a span may use fixed points only")
        if evaluator.points.has_thresholds:
            raise InvalidCertificate("a span needs all thresholds to be zero")
        _, merged, weights = merge_cores(evaluator.network, evaluator.points.take(listed), self.groups)
        first, second = merged.rows.T.reshape(2, len(self.lines), width + 1)
        if (first != first[0]).any() or (second != second[:, :1]).any():
            raise InvalidCertificate(
                "a span's lines must all have the same shares of group 0, and each one share of group 1"
            )
        positive = ((signs[listed] > 0) == [weight > 0 for weight in weights]).reshape(first.shape)
        if len({line.tobytes() for line in positive == positive[:, :1]}) < len(self.lines):
            raise InvalidCertificate("two lines of a span show the same pattern, or opposite ones")
