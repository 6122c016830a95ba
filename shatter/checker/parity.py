"""Linear algebra over GF(2). A vector is the set of its non-zero places."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from shatter.model import limits
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.polling import poll


def dependences(vectors: Iterable[set[Any]]) -> Iterator[int]:
    """For each vector, 0 if it is independent of those before it. Otherwise an integer whose set bits are
    the numbers of some vectors that sum to zero, this one among them."""
    bit_of: dict[Hashable, int] = {}
    basis: dict[int, tuple[int, int]] = {}
    held = 0
    for number, places in enumerate(vectors):
        poll()
        vector = sum(1 << bit_of.setdefault(place, len(bit_of)) for place in places)
        used = 1 << number
        while (pivot := vector.bit_length()) in basis:
            vector ^= basis[pivot][0]
            used ^= basis[pivot][1]
        if vector:
            basis[pivot] = vector, used
            held += pivot + number
            limits.require_held(held)
        yield 0 if vector else used


def independent_rows(network: Network, points: Points, rows: Iterable[int]) -> list[int]:
    """Those of `rows` whose flips are independent of the ones before them: flips give them any signs."""
    rows = list(rows)
    found = dependences(network.layout.flips(points, row) for row in rows)
    return [row for row, dependence in zip(rows, found) if not dependence]
