"""From exact numbers to doubles, and back."""

import math
from collections.abc import Collection
from fractions import Fraction

import numpy as np

from shatter.model.arithmetic import Rational, clear_denominators
from shatter.model.doubles import exact_value
from shatter.model.points import Points
from shatter.model.vector import Vector
from shatter.numerics.lapack import Doubles


def _rounded(value: Rational, denominator: int = 1) -> float:
    try:
        return value.numerator / (value.denominator * denominator)
    except OverflowError:
        return np.inf if value > 0 else -np.inf


def rounded(values: Collection[Rational] | np.ndarray, denominator: int = 1) -> Doubles:
    """The nearest doubles to values / denominator, and ±∞ beyond their range."""
    return np.array([_rounded(value, denominator) for value in np.array(values, object)], float)


def rounded_vector(vector: Vector, denominator: int = 1) -> Vector:
    """As `rounded`, for a sparse vector."""
    return Vector(vector.at, rounded(vector.values, denominator))


def rounded_numbers(points: Points) -> np.ndarray:
    """The points' numbers as the nearest doubles. Indices stay as they are."""
    if points.numbers.dtype != object:
        return points.numbers
    return rounded(points.distinct[0])[points.distinct[1]]


def unit_rows(rows: np.ndarray) -> Doubles:
    """Rows of doubles or of integers of any length, in doubles with norm 1. A zero row stays zero."""
    peaks = np.abs(rows).max(axis=1, keepdims=True)
    unit = (rows / np.where(peaks > 0, peaks, 1)).astype(float)
    return unit / np.maximum(np.linalg.norm(unit, axis=1, keepdims=True), 1.0)


def exponent_of(values: Doubles) -> int:
    """The e for which the largest size is in [2^(e−1), 2^e); 0 if all are zero."""
    return math.frexp(np.abs(values).max(initial=0.0))[1]


def fixed_point(doubles: Doubles, bits: int) -> np.ndarray:
    """The doubles times 2^bits, rounded to Python integers."""
    return np.array([round(exact_value(value) * Fraction(2) ** bits) for value in doubles.tolist()], object)


def exact_vector(vector: Vector) -> tuple[Vector, int]:
    """Python integers and their denominator, which have exactly the values of these finite doubles."""
    integers, denominator = clear_denominators(map(exact_value, vector.values.tolist()))
    return Vector(vector.at, np.array(integers, object)), denominator
