"""Flips: changes of θ that negate some of the F_i and keep the rest, when all thresholds are zero."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from shatter.trusted import work
from shatter.trusted.points import Points


def flip_vector(points: Points, row: int) -> set[tuple[int, int]]:
    """The flips that negate this point: (mode, value) slices for indices, else the one global flip."""
    if points.has_thresholds:
        return set()
    return set(enumerate(points.rows[row].tolist())) if points.kind == "indices" else {(0, 0)}


def _eliminate(vectors: Iterable[set[Any]]) -> Iterator[int]:
    """Gaussian elimination over GF(2), on integers as rows of bits. Yields 0, or a dependence as bits."""
    bit_of: dict[Hashable, int] = {}
    basis: dict[int, tuple[int, int]] = {}
    for number, places in enumerate(vectors):
        cost = 300 + (len(bit_of) + len(places) + number) // 8
        work.spend(cost * (len(places) + 4))
        vector, used = sum(1 << bit_of.setdefault(place, len(bit_of)) for place in places), 1 << number
        while (pivot := vector.bit_length()) in basis:
            work.spend(cost)
            vector, used = vector ^ basis[pivot][0], used ^ basis[pivot][1]
        if vector:
            basis[pivot] = vector, used
        yield 0 if vector else used


def parity_dependencies(vectors: Iterable[set[Any]]) -> Iterator[set[int] | None]:
    """Dependences over GF(2), with a vector given as the set of its non-zero places.

    Yields None for a vector that is independent of the earlier ones. Otherwise it yields the numbers of
    some vectors that sum to zero, this one among them.
    """
    for used in _eliminate(vectors):
        yield {number for number, bit in enumerate(reversed(f"{used:b}")) if bit == "1"} if used else None


def independent_rows(points: Points, rows: Iterable[int]) -> list[int]:
    """Those of `rows` whose flip vectors are independent of the ones before them."""
    rows = list(rows)
    found = _eliminate(flip_vector(points, row) for row in rows)
    return [row for row, dependence in zip(rows, found) if not dependence]
