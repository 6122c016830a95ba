"""From exact numbers to doubles, and back."""

import math
from fractions import Fraction

import numpy as np

from shatter.model.arithmetic import clear_denominators
from shatter.model.doubles import exact_value, rounded
from shatter.model.vector import Vector
from shatter.numerics.lapack import Doubles


def rounded_vector(vector: Vector, denominator: int = 1) -> Vector:
    """As `rounded`, for a sparse vector."""
    return Vector(vector.at, rounded(vector.values, denominator))


def unit_rows(rows: np.ndarray) -> Doubles:
    """Rows of doubles or of integers of any length, in doubles with norm 1. A zero row stays zero."""
    peaks = np.abs(rows).max(axis=1, keepdims=True)
    unit = (rows / np.where(peaks > 0, peaks, 1)).astype(float)
    return unit / np.maximum(np.linalg.norm(unit, axis=1, keepdims=True), 1.0)


def outer_rows(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The outer product of each row of one matrix with that of the other, flattened."""
    return (first[:, :, None] * second[:, None, :]).reshape(len(first), -1)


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
