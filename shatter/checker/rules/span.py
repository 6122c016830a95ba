"""The span rule: ρ + 1 vectors of R^ρ are dependent, so linear forms cannot give them every pattern.

Cut the network in two. A point's value is its weight times ⟨a, b⟩, where a ∈ R^ρ depends only on its share of
the first side, and b only on its share of the second (see `merging.py`). Among ρ + 1 vectors a there is a
relation Σ λ_u a_u = 0. No b gives them strict signs that agree with λ wherever λ is not zero, or that are
opposite to it there. So of the 2^ρ pairs of opposite patterns, one is impossible.
"""

from dataclasses import dataclass

import numpy as np

from shatter.checker import fields
from shatter.checker.evaluator import Evaluator
from shatter.checker.merging import cells_of, cut_width
from shatter.checker.rules.leaf import Refuting
from shatter.model.errors import InvalidCertificate


@dataclass(frozen=True)
class Span(Refuting):
    """`groups` has the side, 0 or 1, of each core. Each of the 2^ρ `lines` lists ρ + 1 points that have one
    share of side 1. All lines have the same shares of side 0, in the same order."""

    groups: tuple[int, ...]
    lines: tuple[tuple[int, ...], ...]

    keys = {"groups": fields.integers, "lines": fields.integer_lists}
    since = 2
    needs_plain = False

    @property
    def points(self) -> list[int]:
        return sorted({point for line in self.lines for point in line})

    def check(self, evaluator: Evaluator, signs: np.ndarray) -> None:
        width = cut_width(evaluator.network, self.groups)
        if {len(line) for line in self.lines} != {width + 1} or len(self.lines) != 1 << width:
            raise InvalidCertificate("a span across a cut of width ρ needs 2^ρ lines of ρ + 1 points")
        vectors, own = cells_of(evaluator, signs, self.groups, self.lines)
        if (vectors != vectors[0]).any():
            raise InvalidCertificate("a span's lines must all have the same shares of group 0")
        if len({line.tobytes() for line in own == own[:, :1]}) < len(self.lines):
            raise InvalidCertificate("two lines of a span show the same pattern, or opposite ones")
