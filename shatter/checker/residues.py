"""Arithmetic modulo a prime, held in floating point so that BLAS can do it.

A *residue* is an integer smaller in size than prime / 2 + 2. Any partial sum of `TERMS` products of two
residues, and one more residue, is at most 2^52 + 2^21 for any usable prime, and at most 2^23 for a prime up
to `SHORT_PRIME`. Doubles hold all the first integers, and singles all the second. So nothing is ever rounded,
in whatever order BLAS adds. Callers hold BLAS to `one_thread`, as `run_tasks` does.
"""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from shatter.model.arithmetic import chunks, coprime
from shatter.model.doubles import GREATEST_EXPONENT, LEAST_EXPONENT, exact_value, significands_and_exponents
from shatter.model.errors import InvalidCertificate
from shatter.model.points import Points

Residues = NDArray[np.floating]

PRIME = 4_194_287
"""The largest prime that may be used."""
SHORT_PRIME = 173
"""The largest whose residues are held in singles, which are twice as quick."""
TERMS = 1024
_CACHED = 2**15  # doubles that are converted together


def is_usable(prime: int) -> bool:
    """Whether this is a prime that the arithmetic here is exact for."""
    return 5 <= prime <= PRIME and all(prime % factor for factor in range(2, math.isqrt(prime) + 1))


def primes() -> Iterator[int]:
    """The usable primes, largest first."""
    return filter(is_usable, range(PRIME, 0, -2))


def residue_type(prime: int) -> np.dtype:
    """The shortest type that the arithmetic is exact in. Doubles always do."""
    return np.dtype(np.float32 if prime <= SHORT_PRIME else np.float64)


def reduce(values: Residues, prime: int) -> Residues:
    """Turn integers into residues, in place: doubles of size at most 2^52 + 2^21, or singles of at most 2^23.

    The quotient is off by less than 2 / prime before it is rounded, so what remains is smaller than
    prime / 2 + 2. That is less than the prime: a multiple of it becomes exactly 0.
    """
    multiples = values * (1 / prime)
    np.rint(multiples, out=multiples)
    multiples *= prime
    values -= multiples
    return values


def residues_of(integers: np.ndarray, prime: int) -> Residues:
    """From an array of integers of any size."""
    # On machine integers, NumPy is several times quicker at // than at %.
    remainders = integers % prime if integers.dtype == object else integers - integers // prime * prime
    return reduce(remainders.astype(residue_type(prime)), prime)


@lru_cache(maxsize=4)
def _powers_of_two(prime: int) -> np.ndarray:
    """Those that a double can have, from the least."""
    exponents = range(LEAST_EXPONENT, GREATEST_EXPONENT + 1)
    return residues_of(np.array([pow(2, exponent, prime) for exponent in exponents]), prime)


def _residues_of_doubles(doubles: np.ndarray, prime: int) -> Residues:
    """A double is an integer of 53 bits times a power of 2, and 2 has an inverse."""
    powers = _powers_of_two(prime)
    result = np.empty(doubles.shape, powers.dtype)
    for part in chunks(len(doubles), max(1, _CACHED // doubles.shape[1])):
        significands, own = significands_and_exponents(doubles[part])
        result[part] = reduce(residues_of(significands, prime) * powers.take(own - LEAST_EXPONENT), prime)
    return result


class PointResidues:
    """The points' numbers modulo a prime, for some rows at a time. Indices stay as they are."""

    def __init__(self, points: Points, prime: int) -> None:
        self._points = points
        self._prime = prime
        if points.numbers.dtype == object:
            values = points.distinct[0]
            if any(value.denominator % prime == 0 for value in values):
                raise InvalidCertificate("the prime divides a denominator of the points")
            whole = [value.numerator % prime * pow(value.denominator % prime, -1, prime) for value in values]
            self._distinct = residues_of(np.array(whole, np.int64), prime)

    def as_written(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        points = self._points
        if points.kind == "indices":
            return points.numbers[rows]
        if points.in_doubles:
            return _residues_of_doubles(points.numbers[rows], self._prime)
        return self._distinct[points.distinct[1][rows]]

    def scaled(self, rows: np.ndarray) -> np.ndarray:
        """A vector that is zero modulo the prime is first scaled to integers with no common factor.

        That scales its point's row of the Jacobian, which changes no rank. With a small prime, most long
        points have such a vector, and would have a row of zeros.
        """
        points = self._points
        numbers = self.as_written(rows)
        if points.kind == "indices":
            return numbers
        is_seen = points.over_blocks(np.logical_or, numbers != 0)
        known: dict[bytes, Residues] = {}  # Data repeat their vectors.
        for row, block in zip(*np.nonzero(~is_seen)):
            span = points.spans[block]
            vector = points.numbers[rows[row], span]
            if (key := vector.tobytes()) not in known:
                integers, _ = coprime(map(exact_value, vector.tolist()) if points.in_doubles else vector)
                known[key] = residues_of(np.array(integers, object), self._prime)
            numbers[row, span] = known[key]
        return numbers


def point_residues(points: Points, prime: int) -> np.ndarray:
    """All the points' numbers modulo the prime."""
    return PointResidues(points, prime).as_written()


def product(a: Residues, b: Residues, prime: int) -> Residues:
    """a @ b, for matrices or stacks of them."""
    if a.shape[-1] == 1:
        return reduce(np.einsum("...ij,...jk->...ik", a, b), prime)
    total = reduce(a[..., :TERMS] @ b[..., :TERMS, :], prime)
    for start in range(TERMS, a.shape[-1], TERMS):
        total += a[..., start : start + TERMS] @ b[..., start : start + TERMS, :]
        reduce(total, prime)
    return total
