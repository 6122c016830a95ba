"""The orientation rule: the determinants of the vectors on one side of a cut can have no signs at all.

As for a span, a point's value is its weight times ⟨a, b⟩ in R^ρ. Signs are strict, so a realiser's vectors a
can be moved until no ρ of them are dependent. Each *variable* says whether one determinant is positive. Two
kinds of identity hold among the determinants, and terms that sum to 0 cannot all have one sign. That gives
*clauses*, which a chain of resolutions shows to be contradictory.

Variables count from 1, and −x is the negation of x. A clause says that at least one of its literals is true.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, product
from typing import Any

import numpy as np

from shatter.checker import fields
from shatter.checker.evaluator import Evaluator
from shatter.checker.merging import cells_of, cut_width
from shatter.checker.rules.leaf import Refuting
from shatter.model import limits
from shatter.model.errors import InvalidCertificate
from shatter.model.polling import advance, poll

Clause = tuple[int, ...]
Resolution = tuple[Clause, tuple[int, ...]]
"""A new clause, and its *hints*: the numbers of the earlier clauses from which it follows."""


def _resolutions(value: Any, what: str) -> tuple[Resolution, ...]:
    pairs = (fields.listed(pair, "a resolution", 2) for pair in fields.listed(value, what))
    return tuple(
        (fields.integers(clause, "a clause"), fields.integers(hints, "hints")) for clause, hints in pairs
    )


class Determinants:
    """The clauses of identities. A variable is numbered when its set of vectors first appears."""

    def __init__(self) -> None:
        self.variables: dict[tuple[int, ...], int] = {}

    def positive(self, *vectors: int) -> int:
        """The literal that says that these distinct vectors, in this order, have a positive determinant."""
        variable = self.variables.setdefault(tuple(sorted(vectors)), len(self.variables) + 1)
        inversions = sum(first > second for first, second in combinations(vectors, 2))
        return -variable if inversions % 2 else variable

    def line(self, vectors: Sequence[int], signs: Sequence[int]) -> list[Clause]:
        """Σ_t (−1)^t det(all but a_t) ⟨a_t, b⟩ = 0, where ⟨a_t, b⟩ has the sign `signs[t]`."""
        terms = tuple(
            (-1) ** t * sign * self.positive(*vectors[:t], *vectors[t + 1 :]) for t, sign in enumerate(signs)
        )
        return [terms, tuple(-term for term in terms)]

    def exchange(self, vectors: Sequence[int]) -> list[Clause]:
        """[pq][rs] − [pr][qs] + [ps][qr] = 0, where each determinant starts with the other vectors."""
        *others, p, q, r, s = vectors
        pq, rs, pr, qs, ps, qr = (
            self.positive(*others, *pair) for pair in ((p, q), (r, s), (p, r), (q, s), (p, s), (q, r))
        )
        # A clause is false only if all three terms have the sign `common`.
        return [
            (x * pq, common * x * rs, y * pr, -common * y * qs, z * ps, common * z * qr)
            for common, x, y, z in product((1, -1), repeat=4)
        ]


def _follows(clause: Clause, hints: Iterable[Clause]) -> bool:
    """Suppose that the clause is false. Each hint forces one more literal, until the last is false too."""
    false = set(clause)
    *forcing, last = hints
    for hint in forcing:
        left = [literal for literal in hint if literal not in false]
        if len(left) != 1:
            return False
        false.add(-left[0])
    return false.issuperset(last)


def _replay(clauses: list[Clause], resolutions: Sequence[Resolution]) -> None:
    """Raise unless the resolutions lead from the clauses to the empty clause."""
    for number, (clause, hints) in enumerate(resolutions):
        advance(number / len(resolutions))
        if not all(type(literal) is int and literal for literal in clause):
            raise InvalidCertificate(f"resolution {number} has a literal that names no variable")
        if len(set(map(abs, clause))) < len(clause):
            raise InvalidCertificate(f"resolution {number} names a variable twice")
        if set(map(type, hints)) != {int} or min(hints) < 0 or max(hints) >= len(clauses):
            raise InvalidCertificate(f"resolution {number} needs hints, which name earlier clauses")
        if not _follows(clause, (clauses[hint] for hint in hints)):
            raise InvalidCertificate(f"resolution {number} does not follow from its hints")
        clauses.append(clause)
    if not resolutions or resolutions[-1][0]:
        raise InvalidCertificate("the last resolution of an orientation leaf must give the empty clause")


@dataclass(frozen=True, eq=False)
class Orientation(Refuting):
    """`groups` has the side, 0 or 1, of each core. Each of the `lines` lists ρ + 1 points that have one share
    of side 1. The shares of side 0 are the vectors, which are numbered as the lines first show them. Each of
    the `exchanges` lists ρ + 2 vectors."""

    groups: tuple[int, ...]
    lines: tuple[tuple[int, ...], ...]
    exchanges: tuple[tuple[int, ...], ...]
    resolutions: tuple[Resolution, ...]

    keys = {
        "groups": fields.integers,
        "lines": fields.integer_lists,
        "exchanges": fields.integer_lists,
        "resolutions": _resolutions,
    }
    since = 3
    needs_plain = False

    @property
    def points(self) -> list[int]:
        return sorted(set(chain(*self.lines)))

    def _clauses(self, evaluator: Evaluator, signs: np.ndarray) -> Iterator[Clause]:
        width = cut_width(evaluator.network, self.groups)
        if {len(line) for line in self.lines} != {width + 1}:
            raise InvalidCertificate("an orientation across a cut of width ρ needs lines of ρ + 1 points")
        limits.require_within(width, limits.ORIENTATION_WIDTH, "the width of an orientation's cut")
        identities = len(self.lines) + len(self.exchanges)
        limits.require_within(identities, limits.ORIENTATION_IDENTITIES, "an orientation's identities")
        table = Determinants()
        for vectors, own in zip(*cells_of(evaluator, signs, self.groups, self.lines)):
            poll()
            if len(set(vectors)) < len(vectors):
                raise InvalidCertificate("the points of a line must have distinct shares of group 0")
            yield from table.line(vectors.tolist(), own.tolist())
        for exchange in self.exchanges:
            poll()
            are_numbers = all(type(vector) is int and vector >= 0 for vector in exchange)
            if not (are_numbers and width >= 2 and len(set(exchange)) == len(exchange) == width + 2):
                raise InvalidCertificate("an exchange needs ρ + 2 distinct vectors, where ρ is at least 2")
            yield from table.exchange(exchange)

    def check(self, evaluator: Evaluator, signs: np.ndarray) -> None:
        _replay(list(self._clauses(evaluator, signs)), self.resolutions)
