"""Arithmetic modulo a prime, held in doubles so that BLAS can do it.

A *residue* is an integer of size at most 2^21 in a double. A product of two is at most 2^42, and any partial
sum of `TERMS` such products and one more residue is below 2^53. Doubles hold all those integers, so nothing
is ever rounded, in whatever order BLAS adds. Callers hold BLAS to `one_thread`, as `run_tasks` does.
"""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shatter.model.arithmetic import chunks, coprime
from shatter.model.blas import one_thread
from shatter.model.doubles import GREATEST_EXPONENT, LEAST_EXPONENT, exact_value, significands_and_exponents
from shatter.model.errors import InvalidCertificate
from shatter.model.points import Points
from shatter.model.polling import advance

Residues = NDArray[np.float64]

PRIME = 4_194_287
"""The largest prime that may be used."""
TERMS = 1024
_CACHED = 2**15  # doubles that are converted together
_WORTH_THREADS = 10**7  # work of one task, in nanoseconds


def is_usable(prime: int) -> bool:
    """Whether this is a prime that the arithmetic here is exact for."""
    return 5 <= prime <= PRIME and all(prime % factor for factor in range(2, math.isqrt(prime) + 1))


def primes() -> Iterator[int]:
    """The usable primes, largest first."""
    return filter(is_usable, range(PRIME, 0, -2))


def reduce(values: Residues, prime: int) -> Residues:
    """Turn integers of size at most 2^52 + 2^21 into residues, in place.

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
    return reduce((integers % prime).astype(float), prime)


@lru_cache(maxsize=4)
def _powers_of_two(prime: int) -> np.ndarray:
    """Those that a double can have, from the least."""
    return np.array([pow(2, power, prime) for power in range(LEAST_EXPONENT, GREATEST_EXPONENT + 1)], float)


def _residues_of_doubles(doubles: np.ndarray, prime: int) -> Residues:
    """A double is an integer of 53 bits times a power of 2, and 2 has an inverse."""
    powers = _powers_of_two(prime)
    result = np.empty(doubles.shape)
    for part in chunks(len(doubles), max(1, _CACHED // doubles.shape[1])):
        significands, own = significands_and_exponents(doubles[part])
        result[part] = reduce(residues_of(significands, prime) * powers[own - LEAST_EXPONENT], prime)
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
        is_seen = np.logical_or.reduceat(numbers != 0, [span.start for span in points.spans], axis=1)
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


def thread_count() -> int:
    """One for each core, up to 16. A worker that has been given one core is told so by OMP_NUM_THREADS."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    return min(16, cores, int(allowed) or cores) if allowed.isdecimal() else min(16, cores)


def run_tasks(task: Callable[[Any], None], arguments: Sequence[Any], work: int) -> None:
    """Call `task` on each argument, on every core if that pays. Each call takes about `work` nanoseconds.

    BLAS is held to one thread in each.
    """

    def run(argument: Any) -> None:
        with one_thread():
            task(argument)

    threads = min(thread_count(), len(arguments)) if work >= _WORTH_THREADS else 1
    if threads <= 1:
        for number, argument in enumerate(arguments):
            advance(number / len(arguments))
            run(argument)
        return
    with one_thread(), ThreadPoolExecutor(threads) as pool:
        running = []
        for number, argument in enumerate(arguments):
            # Only this thread can be stopped, so it must not get far ahead of the tasks.
            advance(max(0, number - threads) / len(arguments))
            running.append(pool.submit(run, argument))
            if len(running) > threads:
                running.pop(0).result()
        for future in running:
            future.result()
