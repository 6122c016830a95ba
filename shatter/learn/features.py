"""Local feature maps: each number in [0, 1] becomes a short vector, and a sample their outer product."""

from collections.abc import Sequence

import numpy as np
from scipy.special import comb


def _monomials(first: np.ndarray, second: np.ndarray, size: int) -> np.ndarray:
    powers = np.arange(size)
    return first[..., None] ** powers[::-1] * second[..., None] ** powers


def _trig(x: np.ndarray, size: int) -> np.ndarray:
    """(cos πx/2, sin πx/2), the thesis's Figure 1.9. Larger sizes keep the Euclidean length at 1."""
    angle = np.pi / 2 * x
    return np.sqrt(comb(size - 1, np.arange(size))) * _monomials(np.cos(angle), np.sin(angle), size)


def _linear(x: np.ndarray, size: int) -> np.ndarray:
    """(1 − x, x). Larger sizes give the Bernstein polynomials."""
    return comb(size - 1, np.arange(size)) * _monomials(1 - x, x, size)


FEATURE_MAPS = {"trig": _trig, "linear": _linear}


def to_unit_interval(rows: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Each column mapped from [low, high] onto [0, 1], and clipped. A column with low = high becomes 0."""
    # Halves, because the difference of two doubles can overflow.
    span = high / 2 - low / 2
    return (np.clip(rows, low, high) / 2 - low / 2) / np.where(span > 0, span, 1.0)


def normalised(rows: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """Rows of the modes' vectors, with each vector scaled so that its absolute values sum to 1.

    A positive factor changes no sign, so the classifiers are the same. But their values no longer spread
    exponentially in the number of modes: over 784 pixels, Π (cos + sin) alone ranges from 1 to 2^392.
    """
    starts = np.cumsum([0, *shape[:-1]])
    # By the largest entry first, so that the sum cannot overflow.
    for measure in (np.maximum, np.add):
        sizes = measure.reduceat(np.abs(rows), starts, axis=1)
        rows = rows / np.repeat(np.where(sizes > 0, sizes, 1.0), shape, axis=1)
    return rows
