"""Vectors of whole numbers, and the exact linear algebra that counting needs.

The entries of some vectors are all integers, or else all surds a + b·√r with integers a and b and one r.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from flint import fmpz, fmpz_mat, nmod_mat

from shatter.counting.surds import Surd
from shatter.model.arithmetic import clear_denominators
from shatter.numerics.linear import column_basis, echelon_support, primitive

Coordinates = tuple[Any, ...]


def radicand_of(vector: Sequence[Any]) -> int:
    """The r of a vector of surds, and 0 for one of rational numbers."""
    return vector[0].radicand if type(vector[0]) is Surd else 0


def parts_of(vector: Sequence[Any]) -> Sequence[Any]:
    """The vector with a and b in place of each surd."""
    return [part for value in vector for part in (value.a, value.b)] if radicand_of(vector) else vector


def whole_multiple(vector: Sequence[Any]) -> Coordinates:
    """The vector times the least positive rational number that makes it whole."""
    parts = primitive(clear_denominators(parts_of(vector))[0])
    radicand = radicand_of(vector)
    return tuple(Surd(a, b, radicand) for a, b in zip(parts[::2], parts[1::2])) if radicand else parts


def as_rational(rows: Sequence[Coordinates]) -> Sequence[Sequence[int]]:
    """The same linear map over the rationals. For surds, each entry becomes the block [[a, b], [r·b, a]]."""
    if not (radicand := radicand_of(rows[0])):
        return rows
    root = Surd(0, 1, radicand)
    return [parts_of(each) for row in rows for each in (row, [root * value for value in row])]


def modulo(rows: Sequence[Coordinates], prime: int) -> nmod_mat:
    """The matrix modulo a prime. For surds, r must be a square there."""
    if radicand := radicand_of(rows[0]):
        root = int(fmpz(radicand).sqrtmod(prime))
        rows = [tuple(value.a + value.b * root for value in row) for row in rows]
    return nmod_mat(fmpz_mat(rows), prime)


def echelon(rows: Sequence[Coordinates], exact: bool) -> list[list[int]]:
    """As `echelon_support`, for surds too. For them it is always exact."""
    if not radicand_of(rows[0]):
        return echelon_support(rows, exact)
    return [sorted({column // 2 for column in row}) for row in echelon_support(as_rational(rows), True)[::2]]


def direction(vector: Coordinates) -> Coordinates:
    """The same tuple for all the results of `whole_multiple` that lie on one line."""
    if not radicand_of(vector):
        return max(vector, tuple(-value for value in vector))
    lead = next(filter(None, vector))
    factor = lead.conjugate if (lead * lead.conjugate).a > 0 else -lead.conjugate
    return whole_multiple([value * factor for value in vector])


def essential(vectors: Iterable[Coordinates]) -> list[Coordinates]:
    """Non-zero vectors with as many sign patterns as the given ones: none parallel, and spanning."""
    distinct = list(dict.fromkeys(map(direction, vectors)))
    columns = list(zip(*distinct))
    if radicand_of(distinct[0]):
        return list(zip(*(columns[row[0]] for row in echelon(distinct, exact=True))))
    return list(zip(*(primitive(columns[c]) for c in column_basis(distinct))))


def summands(vectors: list[Coordinates]) -> list[list[Coordinates]]:
    """Essential vectors split into essential parts whose spans are independent, so that counts multiply."""
    supports = echelon(list(zip(*vectors)), exact=False)
    rank, groups = len(supports), list[set[int]]()
    for linked in map(set, supports):
        joined = linked.union(*(group for group in groups if not linked.isdisjoint(group)))
        groups = [*filter(linked.isdisjoint, groups), joined]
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
        if len(supports := echelon(matrix, exact)) == len(rows):
            return None
    # The first column that is no pivot is a combination of those before it, and holds the coefficients.
    last = min(set(range(len(supports) + 1)) - {row[0] for row in supports})
    return (*(rows[k] for k in range(last) if last in supports[k]), rows[last])


def minor_bound(vectors: Sequence[Coordinates]) -> int:
    """A maximal minor is zero if it is so modulo primes whose product is larger than this.

    That is Hadamard's bound, by rows or by columns. For surds it is squared, to bound the minor times its
    conjugate: an integer, which each of those primes divides.
    """
    rank = len(vectors[0])
    if radicand := radicand_of(vectors[0]):
        squares = [[2 * (value.a**2 + radicand * value.b**2) for value in vector] for vector in vectors]
    else:
        squares = [[value * value for value in vector] for vector in vectors]
    by_rows = math.prod(sorted(map(sum, squares))[-rank:])
    by_columns = math.prod(sum(sorted(column)[-rank:]) for column in zip(*squares))
    return min(by_rows, by_columns) if radicand else math.isqrt(min(by_rows, by_columns))
