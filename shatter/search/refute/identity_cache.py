"""Identities that a search has already found, tried again at other nodes before anything is solved."""

from collections.abc import Iterable, Iterator

import numpy as np

from shatter.checker.rules.identity import Identity

Accepted = tuple[Identity, int]
"""An identity, and as a bit mask the points that were negative where it passed the checker."""

_MOST = 2000


def _mask(rows: Iterable[int]) -> int:
    """The rows that occur an odd number of times."""
    mask = 0
    for row in rows:
        mask ^= 1 << int(row)
    return mask


class IdentityCache:
    """An identity holds again wherever its points are fixed and each of its terms has the sign that it had.
    Without squares, every term may have the opposite sign instead."""

    def __init__(self, known: Iterable[Accepted] = ()) -> None:
        self.known: list[Accepted] = []
        self._masks: list[tuple[int, list[int]]] = []
        for accepted in known:
            self.add(accepted)

    def add(self, accepted: Accepted) -> None:
        identity, negative = accepted
        if len(self.known) < _MOST and not any(self._matching(_mask(identity.points), negative)):
            self.known.append(accepted)
            self._masks.append((_mask(identity.points), [_mask(factors) for _, factors in identity.terms]))

    def _matching(self, fixed: int, negative: int) -> Iterator[Identity]:
        for (identity, before), (points, terms) in zip(self.known, self._masks):
            if points & fixed == points:
                first, *rest = (((negative ^ before) & term).bit_count() & 1 for term in terms)
                if all(other == first for other in rest) and not (first and identity.squares):
                    yield identity

    def proposals(self, signs: np.ndarray) -> Iterator[Identity]:
        if self.known:
            yield from self._matching(_mask(np.flatnonzero(signs)), _mask(np.flatnonzero(signs < 0)))


def accepted_at(identity: Identity, signs: np.ndarray) -> Accepted:
    """The cache's entry for an identity that has passed the checker under these fixed signs."""
    return identity, _mask(np.flatnonzero(signs < 0))
