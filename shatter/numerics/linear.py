"""Exact linear algebra on matrices of integers, in FLINT.

What is independent modulo a prime is independent, so a rank modulo a prime is never too large.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import arb_mat, fmpz_mat, nmod_mat

from shatter.checker.evaluator import Jacobian
from shatter.model.arithmetic import product_cost
from shatter.model.precision import working_precision
from shatter.runtime.apart import apart_if_long, elimination_work

WORD_PRIME = 2**61 - 1


def primitive(values: Sequence[int]) -> tuple[int, ...]:
    """The shortest integer vector that points the same way."""
    common = math.gcd(*values)
    return tuple(value // common for value in values) if common > 1 else tuple(values)


def _echelon(rows: Sequence[Sequence[int]], prime: int | None) -> list[list[int]]:
    matrix = fmpz_mat(rows)
    reduced, *_, rank = matrix.rref() if prime is None else nmod_mat(matrix, prime).rref()
    return [[column for column, value in enumerate(row) if value] for row in reduced.tolist()[:rank]]


def echelon_support(rows: Sequence[Sequence[int]], exact: bool, prime: int = WORD_PRIME) -> list[list[int]]:
    """The non-zero columns of each non-zero row of the reduced echelon form, its pivot first. Unless `exact`,
    this is modulo the prime."""
    return apart_if_long(elimination_work(rows, exact), _echelon, rows, None if exact else prime)


def column_basis(rows: Sequence[Sequence[int]]) -> list[int]:
    """The positions of some columns that are a basis of them all."""
    echelon = echelon_support(rows, exact=False)
    if len(echelon) < min(len(rows), sum(map(any, zip(*rows)))):
        echelon = echelon_support(rows, exact=True)
    return [row[0] for row in echelon]


def _null_vector(rows: Sequence[Sequence[int]]) -> tuple[int, ...] | None:
    basis, nullity = fmpz_mat(rows).nullspace()
    return primitive([int(basis[row, 0]) for row in range(basis.nrows())]) if nullity else None


def null_vector(matrix: np.ndarray) -> tuple[int, ...] | None:
    """Coprime integers x ≠ 0 with matrix @ x = 0, if there are any."""
    rows = matrix.tolist()
    # With long entries, to find none takes minutes over the integers, and no time modulo a prime.
    if len(echelon_support(rows, exact=False)) == matrix.shape[1]:
        return None
    return apart_if_long(elimination_work(rows, True), _null_vector, rows)


def _midpoints(matrix: Any, bits: int) -> np.ndarray:
    """An Arb matrix times 2^bits, in integers."""
    parts = [entry.mid().man_exp() for entry in matrix.entries()]
    values = [int(m) << int(e + bits) if e + bits >= 0 else int(m) >> int(-e - bits) for m, e in parts]
    return np.array(values, object).reshape(matrix.nrows(), matrix.ncols())


def _least_change(rows: np.ndarray, slack: np.ndarray, errors: np.ndarray, bits: int) -> np.ndarray:
    a = fmpz_mat(rows.tolist())
    if a.nrows() == a.ncols() and not slack.any():
        with working_precision(bits):
            rounded = arb_mat(a) * 1  # A product is rounded to the precision.
            return _midpoints(rounded.solve(arb_mat(errors.tolist()) * 1, algorithm="approx"), bits)
    # The normal equations lose twice as many bits.
    gram = a * a.transpose() + fmpz_mat(np.diag(slack + 1).tolist())
    with working_precision(2 * bits + 64):
        weights = arb_mat(gram).solve(arb_mat(errors.tolist()), algorithm="approx")
        return _midpoints(arb_mat(a.transpose()) * weights, bits)


def precise_least_change(rows: np.ndarray, slack: np.ndarray, errors: np.ndarray, bits: int) -> np.ndarray:
    """2^bits times Aᵀ (A Aᵀ + diag(slack))⁻¹ errors, for integers: the shortest change that gives the rows of
    A those errors, the less strictly the larger their slack. Raises `ZeroDivisionError` for too few bits."""
    work = len(rows) * rows.size * (1 + product_cost(bits) // 64)
    return apart_if_long(work, _least_change, rows, slack, errors, bits)


def dense_jacobian(jacobian: Jacobian, k: int, columns: np.ndarray) -> np.ndarray:
    """The Jacobian's k rows at these increasing columns, which must include all that it lists."""
    matrix = np.zeros((k, len(columns)), jacobian.values.dtype)
    np.add.at(matrix, (jacobian.rows, np.searchsorted(columns, jacobian.columns)), jacobian.values)
    return matrix


def jacobian_rank(jacobian: Jacobian, k: int) -> int:
    """The rank of the Jacobian of k points, modulo `WORD_PRIME`."""
    matrix = dense_jacobian(jacobian, k, np.union1d(jacobian.columns, [0]))
    return nmod_mat(fmpz_mat(matrix.tolist()), WORD_PRIME).rank()
