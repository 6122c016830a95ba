"""Closed forms for numbers of sign patterns, as exact integers.

A result may be longer than the 4,300 digits that `str` accepts: `runtime.wording` prints any length.
"""

import math
from collections.abc import Sequence

from flint import arb, fmpz

from shatter.model.errors import InputError, LimitError
from shatter.model.precision import working_precision
from shatter.runtime.apart import apart_if_long
from shatter.runtime.arguments import whole_number
from shatter.runtime.wording import big_number

MAX_BITS = 2**30
"""A result that would be longer than this (128 MB) raises `LimitError`."""

_WORK_PER_BIT = 100  # multiplications of words for each bit of a long result


def cover(n: int, d: int) -> int:
    """Cover's number C(n, d) = 2 Σ_{i<d} binom(n − 1, i), for n ≥ 1 and d ≥ 0.

    Hyperplanes through the origin cut n points of R^d in at most this many ways, and in exactly this many
    if and only if the points are in general position.

    >>> cover(4, 3)
    14
    """
    return 2 * _binomial_sum(whole_number("n", n, 1) - 1, whole_number("d", d, 0))


def sauer(n: int, vc: int) -> int:
    """Sauer's bound Σ_{i≤vc} binom(n, i) on the patterns of n points, if the VC-dimension is at most `vc`.

    >>> sauer(4, 3)
    15
    """
    return _binomial_sum(whole_number("n", n, 0), whole_number("vc", vc, 0) + 1)


def warren(n: int, parameters: int, cores: int) -> int | None:
    """Warren's bound ⌊(4evn/N)^N⌋ on the strict sign patterns of n polynomials of degree v in N variables.

    N is `parameters` and v is `cores`. The theorem needs n > N > 2: otherwise the result is None.

    >>> warren(4, 3, 1), warren(3, 3, 1)
    (3047, None)
    """
    n = whole_number("n", n, 0)
    size = whole_number("parameters", parameters, 1)
    degree = whole_number("cores", cores, 1)
    if not n > size > 2:
        return None
    precision = _warren_bits(n, size, degree)
    return apart_if_long(_WORK_PER_BIT * precision, _warren_floor, n, size, degree, precision)


def _warren_floor(n: int, size: int, degree: int, precision: int) -> int:
    guard = 64
    # The power is irrational, so a narrow enough enclosure lies between two integers.
    while True:
        with working_precision(precision + guard):
            floor = ((arb.const_e() * (4 * degree * n) / size) ** size).floor().unique_fmpz()
        if floor is not None:
            return int(floor)
        guard *= 2


def rough_warren(n: int, parameters: int, cores: int) -> int | None:
    """A power of two that is no less than `warren`, and takes no time however long it is.

    >>> rough_warren(4, 3, 1)
    4096
    """
    return 1 << _warren_bits(n, parameters, cores) if n > parameters > 2 else None


def _warren_bits(n: int, size: int, degree: int) -> int:
    # 4e < 11.
    return _affordable(size * (11 * degree * n // size + 1).bit_length())


def train_lower_bound(shape: Sequence[int], bond: int) -> int:
    """Appendix D's bound C(d_2⋯d_p, r)^{d_1} on the strict sign patterns of all entries, from below.

    It holds at zero thresholds for a matrix, tensor train or tensor ring whose smallest bond is r = `bond`.

    >>> train_lower_bound((4, 4), 2)
    4096
    """
    sizes = [whole_number("a mode's size", size, 1) for size in shape]
    if not sizes:
        raise InputError("the shape must have at least one mode")
    per_slice = cover(math.prod(sizes[1:]), whole_number("the bond", bond, 1))
    bits = _affordable((per_slice.bit_length() - 1) * sizes[0])
    return apart_if_long(_WORK_PER_BIT * bits // 10, _power, per_slice, sizes[0])


def _power(base: int, exponent: int) -> int:
    return int(fmpz(base) ** exponent)


def _affordable(bits: int) -> int:
    if bits > MAX_BITS:
        raise LimitError(f"this number could have {big_number(bits)} bits, and the limit is {MAX_BITS:,}")
    return bits


def _binomial_sum(n: int, terms: int) -> int:
    """Σ_{i<terms} binom(n, i)."""
    if terms <= 0:
        return 0
    if 2 * terms > n + 1:
        return (1 << _affordable(n)) - _binomial_sum(n, n + 1 - terms)
    return apart_if_long(_WORK_PER_BIT * _affordable(terms * n.bit_length()), _sum_by_series, n, terms)


def _sum_by_series(n: int, terms: int) -> int:
    _, denominator, total = _split_series(n, 0, terms)
    return int(total // denominator)


def _split_series(n: int, start: int, stop: int) -> tuple[fmpz, fmpz, fmpz]:
    """(P, Q, T) with P/Q = b_stop/b_start and T/Q = Σ_{start≤i<stop} b_i/b_start, for b_i = binom(n, i).

    Halving keeps the factors balanced, so a million terms take a second and not minutes.
    """
    if stop - start == 1:
        return fmpz(n - start), fmpz(stop), fmpz(stop)
    middle = (start + stop) // 2
    p, q, t = _split_series(n, start, middle)
    later_p, later_q, later_t = _split_series(n, middle, stop)
    return p * later_p, q * later_q, t * later_q + p * later_t
