"""The exact values of doubles, read from their bits, and the bound on the error of computing with them.

A *subnormal* double is one of size below 2^-1022 that is not zero. Any library can switch a process to take
those for zero. Then comparisons, `frexp` and `Fraction` all misread them, but their bits stay as they are.
"""

import struct
import sys
from collections.abc import Collection
from fractions import Fraction
from typing import Any

import numpy as np

from shatter.model.arithmetic import Rational

LEAST_EXPONENT = -1074
GREATEST_EXPONENT = 971
_STORED_BITS = 52  # of the significand
_LEADING_ONE = 1 << _STORED_BITS
_ALL_BUT_SIGN = 2**63 - 1


def error_bound(roundings: int, size: Any) -> Any:
    """Twice the most that a sum of products errs by, unless it underflows or overflows.

    No term meets more than so many `roundings` to nearest, and the terms' absolute values add up to `size`.
    The factor of two leaves room for the rounding of `size` and of this bound.
    """
    return roundings * 2.0**-_STORED_BITS * size


def bits_of(doubles: np.ndarray) -> np.ndarray:
    """An int64 for each double, equal exactly where their values are: −0 gets the bits of 0."""
    bits = doubles.view(np.int64)
    return np.where(bits & _ALL_BUT_SIGN, bits, 0)


def signed_bits(doubles: np.ndarray) -> np.ndarray:
    """As `bits_of`, but negating a double negates its integer."""
    bits = doubles.view(np.int64)
    return np.where(bits < 0, -(bits & _ALL_BUT_SIGN), bits)


def is_subnormal(doubles: np.ndarray) -> np.ndarray:
    sizes = doubles.view(np.int64) & _ALL_BUT_SIGN
    return (sizes > 0) & (sizes < _LEADING_ONE)


def significands_and_exponents(doubles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Integers n and e with double = n 2^e, for finite doubles."""
    bits = doubles.view(np.int64)
    sizes = bits & _ALL_BUT_SIGN
    # Exponent fields 0 and 1 both mean the least exponent. From 1 on, the significand has a leading one.
    above_least = np.maximum(sizes >> _STORED_BITS, 1) - 1
    significands = sizes - (above_least << _STORED_BITS)
    return np.where(bits < 0, -significands, significands), LEAST_EXPONENT + above_least


def exact_value(double: float) -> Rational:
    """The value of a finite double.

    >>> exact_value(0.75), exact_value(-2.0)
    (Fraction(3, 4), -2)
    """
    if abs(double) < sys.float_info.min:
        (bits,) = struct.unpack("<q", struct.pack("<d", double))
        if size := bits & _ALL_BUT_SIGN:
            return Fraction(size if bits > 0 else -size, 2**-LEAST_EXPONENT)
    return int(double) if double.is_integer() else Fraction(double)


def _rounded(value: Rational, denominator: int = 1) -> float:
    try:
        return value.numerator / (value.denominator * denominator)
    except OverflowError:
        return np.inf if value > 0 else -np.inf


def rounded(values: Collection[Rational] | np.ndarray, denominator: int = 1) -> np.ndarray:
    """The nearest doubles to values / denominator, and ±∞ beyond their range."""
    return np.array([_rounded(value, denominator) for value in np.array(values, object)], float)


def widened_if_subnormal(numbers: np.ndarray) -> np.ndarray:
    """The array itself, unless it has subnormals of single precision: a later conversion might lose those, so
    it is made here."""
    if numbers.dtype.kind != "f" or numbers.itemsize != 4:
        return numbers
    bits = numbers.astype(np.float32, copy=False).view(np.int32)
    sizes = bits & 2**31 - 1
    subnormal = (sizes > 0) & (sizes < 2**23)
    if not subnormal.any():
        return numbers
    return np.where(subnormal, np.sign(bits) * sizes * 2.0**-149, numbers.astype(float))
