"""Flips: changes of θ that negate some of the F_i and keep the rest, when all thresholds are zero."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from shatter.trusted.points import Points


def flip_vector(points: Points, row: int) -> set[tuple[int, int]]:
    """The flips that negate this point: (mode, value) slices for indices, else the one global flip."""
    if points.has_thresholds:
        return set()
    return set(enumerate(points.rows[row].tolist())) if points.kind == "indices" else {(0, 0)}


def parity_dependencies(vectors: Iterable[set[Any]]) -> Iterator[set[int] | None]:
    """Gaussian elimination over GF(2), with a vector given as the set of its non-zero places.

    Yields None for a vector that is independent of the earlier ones. Otherwise it yields the numbers of
    some vectors that sum to zero, this one among them.
    """
    basis: dict[Hashable, tuple[set[Any], set[int]]] = {}
    for number, vector in enumerate(vectors):
        used = {number}
        while vector and (pivot := max(vector)) in basis:
            vector, used = vector ^ basis[pivot][0], used ^ basis[pivot][1]
        if vector:
            basis[pivot] = vector, used
        yield None if vector else used


def independent_rows(points: Points, rows: Iterable[int]) -> list[int]:
    """Those of `rows` whose flip vectors are independent of the ones before them."""
    rows = list(rows)
    found = parity_dependencies(flip_vector(points, row) for row in rows)
    return [row for row, dependency in zip(rows, found) if dependency is None]
