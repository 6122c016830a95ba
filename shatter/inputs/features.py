"""Local feature maps: each number in [0, 1] becomes a short vector, and a sample their outer product."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from shatter.inputs.arrays import real_array
from shatter.model.errors import InputError
from shatter.model.limits import require_within


def _monomials(first: np.ndarray, second: np.ndarray, size: int, power: float) -> np.ndarray:
    """The terms of (first + second)^(size − 1) along a new last axis, with each coefficient to this power."""
    terms = np.empty((*first.shape, size))
    for n in range(size):
        terms[..., n] = float(math.comb(size - 1, n)) ** power * first ** (size - 1 - n) * second**n
    return terms


def _trig(x: np.ndarray, size: int) -> np.ndarray:
    """(cos πx/2, sin πx/2), the thesis's Figure 1.9. Larger sizes keep the Euclidean length at 1."""
    angle = np.pi / 2 * x
    return _monomials(np.cos(angle), np.sin(angle), size, 0.5)


def _linear(x: np.ndarray, size: int) -> np.ndarray:
    """(1 − x, x). Larger sizes give the Bernstein polynomials."""
    return _monomials(1 - x, x, size, 1.0)


FEATURE_MAPS = {"trig": _trig, "linear": _linear}
_TWO_FEATURES = {"trig": ("cos(pi x/2)", "sin(pi x/2)"), "linear": ("1 - x", "x")}
LARGEST_LOCAL_SIZE = 256
_BLOCK = 2**16  # numbers mapped at a time, so that the temporary arrays stay in the cache


def map_in_words(name: str, shape: Sequence[int]) -> str:
    """The feature map with its formula, for modes of these sizes."""
    first, second = _TWO_FEATURES[name]
    if set(shape) == {2}:
        return f"{name}: x -> ({first}, {second})"
    weight = "sqrt(C(d-1, n))" if name == "trig" else "C(d-1, n)"
    return f"{name}: x -> {weight} a^(d-1-n) b^n for n = 0 to d-1, where a = {first} and b = {second}"


def to_unit_interval(rows: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Each column mapped from [low, high] onto [0, 1], and clipped. A column with low = high becomes 0."""
    # Halves, because the difference of two doubles can overflow.
    span = high / 2 - low / 2
    return (np.clip(rows, low, high) / 2 - low / 2) / np.where(span > 0, span, 1.0)


def mapped(
    rows: np.ndarray, name: str, shape: Sequence[int], low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """Rows of the modes' vectors, one after another. Column j of `rows` is scaled from [low, high] onto
    [0, 1], and the feature map `name` turns it into `shape[j]` numbers."""
    sizes = np.array(shape)
    require_within(int(sizes.max()), LARGEST_LOCAL_SIZE, "the size of a feature vector")
    groups: list[tuple[int, Any, Any]] = [(shape[0], slice(None), slice(None))]
    if len(set(shape)) > 1:
        groups = [(size, sizes == size, np.repeat(sizes, sizes) == size) for size in set(shape)]
    vectors, step = np.empty((len(rows), sizes.sum())), _BLOCK // len(shape) + 1
    for start in range(0, len(rows), step):
        unit = to_unit_interval(rows[start : start + step], low, high)
        for size, columns, places in groups:
            vectors[start : start + step, places] = FEATURE_MAPS[name](unit[:, columns], size).reshape(
                len(unit), -1
            )
    return vectors


def mapped_by(function: Callable[[float], Any], unit: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """As `mapped`, for rows on [0, 1] and a user's function, which is called once for each distinct
    number."""
    distinct, places = np.unique(unit, return_inverse=True)
    vectors = [real_array(function(number), "a feature vector") for number in distinct]
    for number, vector in zip(distinct, vectors):
        if {vector.shape} != {(size,) for size in shape} or vector.dtype.kind not in "biuf":
            sizes = ", ".join(map(str, sorted(set(shape))))
            found = f"at {number:g} it gave {vector.tolist()!r:.60}"
            raise InputError(f"features must give as many numbers as each mode's size ({sizes}), but {found}")
    return np.array(vectors, float)[places].reshape(len(unit), -1)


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
