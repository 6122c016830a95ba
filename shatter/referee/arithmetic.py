"""Arithmetic: three kinds of number besides the integers, and two operations on matrices.

The next section contracts a network with + and * alone, so it works on all of them.
"""

import decimal
import operator
import struct
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from decimal import Decimal
from itertools import repeat
from typing import Any

from shatter.referee.fields import afford


class Batch(tuple):
    """One number for each of several points. It is only for speed: operations act on each number alone."""

    def each(self, operation: Any, other: Any) -> "Batch":
        return Batch(map(operation, self, other if type(other) is Batch else repeat(other)))

    def __add__(self, other: Any) -> Any:
        return self.each(operator.add, other)

    def __mul__(self, other: Any) -> Any:
        return self.each(operator.mul, other)

    def __mod__(self, other: int) -> Any:
        return self.each(operator.mod, other)

    def __abs__(self) -> Any:
        return Batch(map(abs, self))

    def __bool__(self) -> bool:
        return any(self)

    __radd__ = __add__
    __rmul__ = __mul__


class Polynomial:
    """`terms` maps each monomial, as the sorted tuple of its variables, to its coefficient.

    It does not mix with a Batch, so polynomials are made for one point at a time.
    """

    def __init__(self, terms: Iterable[tuple[Iterable[int], Any]]) -> None:
        total: dict[tuple[int, ...], Any] = {}
        for variables, c in terms:
            monomial = tuple(sorted(variables))
            total[monomial] = total.get(monomial, 0) + c
        self.terms = {monomial: c for monomial, c in total.items() if c}

    def __add__(self, other: Any) -> "Polynomial":
        afford(len(self.terms) * 1e-6)
        return Polynomial([*self.terms.items(), *terms_of(other)])

    def __mul__(self, other: Any) -> "Polynomial":
        afford(len(self.terms) * len(terms_of(other)) * 5e-6)
        return Polynomial((m + n, a * b) for m, a in self.terms.items() for n, b in terms_of(other))

    def __bool__(self) -> bool:
        return bool(self.terms)

    __radd__ = __add__
    __rmul__ = __mul__


def terms_of(x: Any) -> Any:
    """The pairs (monomial, coefficient) of a polynomial or of a number."""
    return x.terms.items() if type(x) is Polynomial else [((), x)]


def rounding_up(digits: int) -> AbstractContextManager[decimal.Context]:
    """In this block, each sum, product and quotient of Decimals is rounded up to so many digits."""
    return decimal.localcontext(
        decimal.Context(digits, decimal.ROUND_CEILING, decimal.MIN_EMIN, decimal.MAX_EMAX)
    )


class Ball:
    """Stands for a polynomial P such that the sizes of the coefficients of P - mid add up to at most
    `radius`.

    That sum is subadditive and submultiplicative, which gives the two formulas. Use it under `rounding_up`:
    then a radius can only come out too large, and `rounded` adds the error of the midpoint.
    """

    def __init__(self, mid: Any, radius: Any) -> None:
        self.mid = mid
        self.radius = radius

    @staticmethod
    def rounded(mid: Any, radius: Any) -> "Ball":
        return Ball(mid, radius + abs(mid) * Decimal(10).scaleb(1 - decimal.getcontext().prec))

    def __add__(self, other: "Ball") -> "Ball":
        return Ball.rounded(self.mid + other.mid, self.radius + other.radius)

    def __mul__(self, other: "Ball") -> "Ball":
        radius = abs(self.mid) * other.radius + self.radius * (abs(other.mid) + other.radius)
        return Ball.rounded(self.mid * other.mid, radius)


def as_ball(x: Any) -> Ball:
    if type(x) is Ball:
        return x
    return Ball(Batch(map(Decimal, x)) if type(x) is Batch else Decimal(x), 0)


def spread(x: Any, count: int) -> Sequence[Any]:
    """The number of each of `count` points. What is not a Batch is the same for all of them."""
    if type(x) is Ball:
        return list(map(Ball, spread(x.mid, count), spread(x.radius, count)))
    return x if type(x) is Batch else [x] * count


def matrix_product(
    left: Sequence[Sequence[int]], right: Sequence[dict[int, int]], columns: Sequence[int]
) -> list[Sequence[int]]:
    """The exact product. Each row of `right` is a dict from some of the `columns` to its entries there.

    A row is kept as one integer whose digits, in a large base, are its entries. No entry of the product
    reaches half the base, so with that half added to each, the digits are the entries again.
    """
    largest = max((max(max(row), -min(row)) for row in left if row), default=0)
    bound = largest * sum(max(map(abs, row.values()), default=0) for row in right)
    width = max(8, bound.bit_length() // 8 + 1)  # bytes in a digit
    shift = {c: 8 * width * n for n, c in enumerate(columns)}
    size = width * len(columns)
    packed = [sum(map(operator.lshift, row.values(), map(shift.__getitem__, row))) for row in right]
    halves = int.from_bytes((bytes(width - 1) + b"\x80") * len(columns), "little")

    def entries(row: Sequence[int]) -> Sequence[int]:
        afford(0)
        # XOR takes the halves off again, and leaves each digit in two's complement.
        data = (sum(map(operator.mul, row, packed), halves) ^ halves).to_bytes(size, "little")
        if width == 8:
            return struct.unpack(f"<{len(columns)}q", data)
        return [int.from_bytes(data[at : at + width], "little", signed=True) for at in range(0, size, width)]

    return list(map(entries, left))


def rank_modulo(rows: Iterable[Sequence[int]], p: int) -> int:
    """The rank modulo a prime below 2^22, by Gaussian elimination.

    A row is kept as one integer with 64 bits for each entry. Each pivot adds less than 2^44 to an entry, so
    none overflows while there are fewer than 2^20 pivots.
    """

    def pack(entries: Iterable[int]) -> int:
        residues = [x % p for x in entries]
        return int.from_bytes(struct.pack(f"<{len(residues)}Q", *residues), "little")

    pivots: list[tuple[int, int]] = []  # a column, and a row that is -1 there and 0 at the earlier pivots
    for row in rows:
        afford(len(pivots) * len(row) * 1e-8)
        packed = pack(row)
        for column, pivot in pivots:
            packed += (packed >> 64 * column & 2**64 - 1) % p * pivot
        entries = struct.unpack(f"<{len(row)}Q", packed.to_bytes(8 * len(row), "little"))
        for column, x in enumerate(entries):
            if x % p and len(pivots) < 2**20 - 1:
                factor = -pow(x, -1, p)
                pivots.append((column, pack(factor * y for y in entries)))
                break
    return len(pivots)
