"""Points as integer vectors, and the exact linear algebra that counting needs."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from shatter.inputs.samples import coordinates
from shatter.inputs.tables import Table
from shatter.model.arithmetic import clear_denominators
from shatter.numerics.linear import column_basis, echelon_support, primitive

Coordinates = tuple[int, ...]


def integer_vectors(points: Any, affine: bool) -> list[Coordinates]:
    """Each point, with a last coordinate 1 if `affine`, times a positive number that makes it integral."""
    rows = points.rows if isinstance(points, Table) else coordinates(points)
    return [primitive(clear_denominators((*row, 1) if affine else row)[0]) for row in rows]


def direction(vector: Coordinates) -> Coordinates:
    """The same tuple for a primitive vector and for its negative."""
    return max(vector, tuple(-value for value in vector))


def essential(vectors: Iterable[Coordinates]) -> list[Coordinates]:
    """Non-zero vectors with as many sign patterns as the given ones: none parallel, and spanning."""
    distinct = list(dict.fromkeys(map(direction, vectors)))
    columns = list(zip(*distinct))
    return list(zip(*(primitive(columns[c]) for c in column_basis(distinct))))


def summands(vectors: list[Coordinates]) -> list[list[Coordinates]]:
    """Essential vectors split into essential parts whose spans are independent, so that counts multiply."""
    echelon = echelon_support(list(zip(*vectors)), exact=False)
    rank, groups = len(echelon), list[set[int]]()
    for linked in map(set, echelon):
        groups = [group for group in groups if linked.isdisjoint(group)] + [
            linked.union(*(group for group in groups if not linked.isdisjoint(group)))
        ]
    if len(groups) == 1 or rank < len(vectors[0]) or sum(map(len, groups)) < len(vectors):
        return [vectors]
    parts = [essential(vectors[position] for position in sorted(group)) for group in groups]
    # The prime only proposes the split. It holds if the exact ranks add up.
    return sorted(parts, key=len) if sum(len(part[0]) for part in parts) == rank else [vectors]


def circuit(vectors: Sequence[Coordinates], subset: Iterable[int]) -> tuple[int, ...] | None:
    """Some of these rows that are dependent while any fewer of them are not; None if all are independent."""
    rows = sorted(subset)
    matrix = list(zip(*(vectors[row] for row in rows)))
    for exact in (False, True):
        if len(echelon := echelon_support(matrix, exact)) == len(rows):
            return None
    # The first column that is no pivot is a combination of those before it, and holds the coefficients.
    last = min(set(range(len(echelon) + 1)) - {row[0] for row in echelon})
    return (*(rows[k] for k in range(last) if last in echelon[k]), rows[last])


def minor_bound(vectors: Sequence[Coordinates]) -> int:
    """No maximal minor is larger than this: Hadamard's inequality, by rows or by columns."""
    rank = len(vectors[0])
    squares = [[value * value for value in vector] for vector in vectors]
    by_rows = math.prod(sorted(map(sum, squares))[-rank:])
    by_columns = math.prod(sum(sorted(column)[-rank:]) for column in zip(*squares))
    return math.isqrt(min(by_rows, by_columns))
