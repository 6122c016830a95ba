"""Coordinates that undo a user's choice of basis and of lengths. No subset changes its rank."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpz_mat

from shatter.counting.surds import Surd
from shatter.counting.vectors import Coordinates, as_rational, minor_bound, radicand_of
from shatter.model.arithmetic import clear_denominators
from shatter.numerics.linear import primitive

_ONE_PRIME = 2**60


def _rows(matrix: Any) -> list[Coordinates]:
    return [tuple(map(int, row)) for row in matrix.tolist()]


def _in_first_basis(vectors: Sequence[Coordinates]) -> list[Coordinates]:
    """One multiple of the coordinates of spanning vectors in the first basis among them."""
    reduced = _rows(fmpz_mat(as_rational(list(zip(*vectors)))).rref()[0])
    if radicand := radicand_of(vectors[0]):
        reduced = [tuple(Surd(a, b, radicand) for a, b in zip(row[::2], row[1::2])) for row in reduced[::2]]
    return list(zip(*reduced))


def as_doubles(vectors: Sequence[Coordinates]) -> np.ndarray:
    """Rows of doubles that hold the same lines, in coordinates that do not depend on the user's."""
    exact = np.array(_in_first_basis(vectors), object)
    if radicand_of(vectors[0]):
        exact = np.frompyfunc(Surd.approximation, 1, 1)(exact)
    scales = np.array(clear_denominators(axis_scales(exact.tolist(), exact.shape[1], Fraction))[0], object)
    # Row by row, since NumPy keeps Python's global lock for a whole array of long integers.
    return np.array([(row := each * scales) / np.abs(row).max() for each in exact], float)


def axis_scales(vectors: Sequence[Sequence[int]], rank: int, divide: Callable[[Any, Any], Any]) -> list[Any]:
    """Factors for the axes, with which the vectors' lines no longer depend on how the axes were scaled.

    An axis takes its factor from the first vector that links it to an axis which has one: the two coordinates
    become equal. `divide` is the division of the field.
    """
    scales: dict[int, Any] = {}
    for root in range(rank):
        queue = [] if root in scales else [root]
        scales.setdefault(root, 1)
        for axis in queue:
            for vector in vectors:
                for other in range(rank if vector[axis] and len(scales) < rank else 0):
                    if vector[other] and other not in scales:
                        scales[other] = divide(scales[axis] * vector[axis], vector[other])
                        queue.append(other)
    return [scales[axis] for axis in range(rank)]


def _in_own_lattice(vectors: Sequence[Coordinates]) -> tuple[int, list[Coordinates]]:
    """A bound on the minors, and the coordinates in a basis of the lattice that the vectors generate.

    With Q = Σ x xᵀ, Hadamard's inequality in the norm of Q⁻¹ bounds a squared minor by det Q · Π xᵀQ⁻¹x.
    """
    rank, matrix = len(vectors[0]), fmpz_mat(vectors)
    basis: Any = fmpz_mat(matrix.hnf().tolist()[:rank])
    matrix = (matrix * basis.inv()).numer_denom()[0]
    form: Any = matrix.transpose() * matrix
    inverse, denominator = form.inv().numer_denom()
    rows = _rows(matrix)
    norms = sorted(sum(a * b for a, b in zip(*pair)) for pair in zip(rows, _rows(matrix * inverse)))
    return math.isqrt(int(form.det()) * math.prod(norms[-rank:]) // int(denominator) ** rank), rows


def with_small_minors(vectors: Sequence[Coordinates]) -> tuple[int, Sequence[Coordinates]]:
    """A bound on the minors of some vectors whose subsets have the same ranks as these, and those vectors."""
    best = minor_bound(vectors), vectors
    if best[0] <= _ONE_PRIME or radicand_of(vectors[0]):
        return best
    best = min(best, _in_own_lattice(vectors), key=lambda each: each[0])
    if best[0] > _ONE_PRIME:
        rows = _in_first_basis(vectors)
        scales = clear_denominators(axis_scales(rows, len(rows[0]), Fraction))[0]
        scaled = [primitive([a * b for a, b in zip(row, scales)]) for row in rows]
        best = min(best, _in_own_lattice(scaled), key=lambda each: each[0])
    return best
