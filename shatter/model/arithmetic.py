"""Exact arithmetic on long integers and fractions. Each function refuses work that is past the limits."""

import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from shatter.model import limits, memory
from shatter.model.errors import InputError, LimitError
from shatter.model.polling import advance, poll

Rational = int | Fraction
_TOO_LARGE = 10**limits.DIGITS
CHUNK = 2**12  # products in one call to NumPy
_TILE = 2**8  # the most rows and columns in the result of one call to FLINT
_CALL_COST = 2**36  # products times their `product_cost` in one such call: a second at most


def chunks(count: int, size: int) -> Iterator[slice]:
    """`range(count)` in slices. A call on long integers holds the GIL, so a stop is seen only between two."""
    for start in range(0, count, size):
        poll()
        yield slice(start, start + size)


def require_rational(values: Sequence[Any]) -> None:
    """Refuse anything but `int` and `Fraction`, so that no double can enter a proof."""
    kinds = set(map(type, values))
    for other in kinds - {int, Fraction}:
        raise InputError(f"coordinates and thresholds must be int or Fraction, got {other.__name__}")
    parts = values if kinds == {int} else [part for value in values for part in value.as_integer_ratio()]
    if max(parts) >= _TOO_LARGE or min(parts) <= -_TOO_LARGE:
        raise LimitError(f"a number is past the limit of {limits.DIGITS:,} digits")


def magnitude_bits(values: np.ndarray) -> int:
    """The least b with |v| ≤ 2^b for all the integers."""
    return (max(int(values.max(initial=1)), -int(values.min(initial=0))) - 1).bit_length()


def product_cost(bits: int) -> int:
    """How the cost of one multiplication grows with the bits of its result."""
    return bits * math.isqrt(1 + bits // 1024)


def bounded(value: Rational) -> Fraction:
    """The same value, as a step of a running sum or product that must not grow without limit."""
    poll()
    limits.require_values(1, (abs(value.numerator) | value.denominator).bit_length())
    return value if type(value) is Fraction else Fraction(value)


def power(base: int, exponent: int) -> int:
    """base^exponent, unless the result would be past the limit on bits."""
    limits.require_values(1, exponent * base.bit_length())
    return base**exponent


def clear_denominators(values: Iterable[Any]) -> tuple[list[int], int]:
    """Integers n and the least q ≥ 1 with values = n / q."""
    values = list(values)
    if set(map(type, values)) == {int}:
        return values, 1
    denominator = 1
    for other in {value.denominator for value in values}:
        denominator = math.lcm(denominator, other)
        poll()
        limits.require_values(1, denominator.bit_length())
    limits.require_values(len(values), denominator.bit_length())
    return [value.numerator * (denominator // value.denominator) for value in values], denominator


def coprime(values: Iterable[Rational]) -> tuple[list[int], Fraction]:
    """Integers with no common factor, and the positive number that the values were multiplied by."""
    poll()
    values = list(values)
    integers, denominator = clear_denominators(values)
    # The numerators have the same common factor as the integers, and may be far shorter.
    common = math.gcd(*(value.numerator for value in values)) or 1
    if common > 1:
        integers = [value // common for value in integers]
    return integers, Fraction(denominator, common)


def total_bits(integers: Iterable[int]) -> int:
    return sum(map(int.bit_length, integers))


def ones(count: int) -> np.ndarray:
    """An array of Python integers that are all 1."""
    return np.ones(count, object)


def multiply(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Entry by entry, for arrays of Python integers that broadcast."""
    count = np.broadcast(a, b).size
    limits.require_products(count, magnitude_bits(a) + magnitude_bits(b))
    memory.require(24 * count, "a product of arrays")
    left, right = map(np.ravel, np.broadcast_arrays(a, b))
    result = np.empty(len(left), object)
    for part in chunks(len(left), CHUNK):
        np.multiply(left[part], right[part], out=result[part])
    return result.reshape(np.broadcast(a, b).shape)


def require_copies(values: np.ndarray, copies: int) -> None:
    """Refuse unless there is memory for so many new arrays of integers as long as these."""
    if values.size > CHUNK and memory.is_limited():
        memory.require(copies * (40 * values.size + total_bits(map(int, values.flat)) // 7), "long numbers")


def _in_flint(matrix: np.ndarray) -> Any:
    from flint import fmpz_mat

    require_copies(matrix, 4)  # FLINT may multiply modulo many primes.
    return fmpz_mat(len(matrix), matrix.shape[1], matrix.ravel().tolist())


def matrix_product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """a @ b for matrices of Python integers."""
    rows, inner = a.shape
    columns = b.shape[1]
    bits = magnitude_bits(a) + magnitude_bits(b)
    size = rows * columns * bits * max(inner, 64) // 64
    limits.require_within(size, limits.PRODUCT_BITS, "bits in a matrix product")
    tile = min(_TILE, 1 + math.isqrt(_CALL_COST // (1 + inner * product_cost(bits))))
    result = np.empty((rows, columns), object)
    rights = [(part, _in_flint(b[:, part])) for part in chunks(columns, tile)]
    for above in chunks(rows, tile):
        left = _in_flint(a[above])
        for beside, right in rights:
            advance((above.start + left.nrows() * beside.start / columns) / rows)
            entries = np.fromiter(map(int, (left * right).entries()), object)
            result[above, beside] = entries.reshape(left.nrows(), -1)
    return result
