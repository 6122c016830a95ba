"""Exact sums of powers of one number z, for cores whose entries are not rational."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class PowerSum:
    """Σ c·z^k over the pairs (k, c) in `terms`, where z^half_turn = −1 unless `half_turn` is None.

    Sums that compare equal are equal numbers. Exponents may be of any size.
    """

    terms: frozenset[tuple[int, int]]
    half_turn: int | None

    @staticmethod
    def of(terms: Iterable[tuple[int, int]], half_turn: int | None = None) -> "PowerSum":
        total: Counter[int] = Counter()
        for exponent, coefficient in terms:
            turns, rest = divmod(exponent, half_turn) if half_turn else (0, exponent)
            total[rest] += -coefficient if turns % 2 else coefficient
        return PowerSum(frozenset(term for term in total.items() if term[1]), half_turn)

    def __add__(self, other: "PowerSum | int") -> "PowerSum":
        added = other.terms if isinstance(other, PowerSum) else [(0, other)]
        return PowerSum.of([*self.terms, *added], self.half_turn)

    def __mul__(self, other: "PowerSum | int") -> "PowerSum":
        if other == 1:
            return self
        factor = other.terms if isinstance(other, PowerSum) else [(0, other)]
        return PowerSum.of(((k + m, a * b) for k, a in self.terms for m, b in factor), self.half_turn)

    __rmul__ = __mul__
