"""Sparse tensors of exact numbers, and their pairwise contraction.

Which entries meet depends only on where the non-zeros are. That is worked out once, as a `Wiring`, and
can then be applied to any values.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from shatter.trusted import limits, work


@dataclass(frozen=True, eq=False)
class Vector:
    """A sparse integer vector: `values[n]` stands at position `at[n]`, and `at` is strictly increasing."""

    at: np.ndarray
    values: np.ndarray

    @staticmethod
    def of(dense: np.ndarray) -> "Vector":
        at = np.flatnonzero(dense)
        return Vector(at, dense.ravel()[at])

    @staticmethod
    def summing(at: np.ndarray, values: np.ndarray) -> "Vector":
        """From positions in any order; values at the same position are added as Python integers."""
        order, starts = _groups(at)
        return Vector(at[order[starts]], np.add.reduceat(values.astype(object)[order], starts))

    def dense(self, length: int) -> np.ndarray:
        """As an array of Python integers."""
        result = np.zeros(length, object)
        result[self.at] = self.values.astype(object)
        return result


@dataclass(frozen=True, eq=False)
class Support:
    """Where a tensor may be non-zero: entry n has the value `coordinates[index][n]` at each index."""

    count: int
    coordinates: dict[int, np.ndarray]


@dataclass(frozen=True, eq=False)
class Wiring:
    """Entry n of the result is the sum of `a[left[t]] * b[right[t]]` for t from `starts[n]` to the next."""

    left: np.ndarray
    right: np.ndarray
    starts: np.ndarray

    @property
    def products(self) -> int:
        return len(self.left)

    def apply(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        products = a[self.left] * b[self.right]
        return products if len(self.starts) == len(products) else np.add.reduceat(products, self.starts)


@dataclass(frozen=True, eq=False)
class MatrixWiring:
    """`left` and `right` place the entries in two matrices, in C order. The result is their product."""

    left: np.ndarray
    right: np.ndarray
    shape: Sequence[int]
    products: int

    def apply(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        from flint import fmpz_mat

        (rows, inner, columns), bits = self.shape, magnitude_bits(a) + magnitude_bits(b)
        limits.require_within(
            rows * inner * columns * bits, 64 * limits.PRODUCT_BITS, "work in a matrix product"
        )
        limits.require_within(rows * columns * bits, limits.PRODUCT_BITS, "bits in a matrix product")
        work.spend_matrix_product(rows, inner, columns, bits)
        first, second = np.zeros(rows * inner, object), np.zeros(inner * columns, object)
        first[self.left], second[self.right] = a, b
        product = fmpz_mat(rows, inner, first.tolist()) * fmpz_mat(inner, columns, second.tolist())
        return np.array(list(map(int, product.entries())), object)


Joined = tuple[Support, Wiring | MatrixWiring]


def magnitude_bits(values: np.ndarray) -> int:
    """The least b with |v| ≤ 2^b for all the integers."""
    return (max(int(values.max(initial=1)), -int(values.min(initial=0))) - 1).bit_length()


def unflatten(flat: np.ndarray, indices: Sequence[int], sizes: Mapping[int, int]) -> dict[int, np.ndarray]:
    """The coordinates of positions in C order."""
    work.spend(len(indices) * (2000 + 20 * len(flat)))
    coordinates = {}
    for index in reversed(indices):
        flat, coordinates[index] = np.divmod(flat, sizes[index])
    return coordinates


def _groups(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The order that sorts non-negative keys, and where in it each run of equal keys starts."""
    order = np.argsort(keys, kind="stable")
    return order, np.flatnonzero(np.diff(keys[order], prepend=-1))


def _keys(count: int, coordinates: Mapping[int, np.ndarray], sizes: Mapping[int, int]) -> np.ndarray:
    """One integer per entry, equal exactly where all the coordinates are."""
    keys, span = np.zeros(count, np.int64), 1
    for index, column in coordinates.items():
        if span * sizes[index] >= 2**62:
            keys, span = np.unique(keys, return_inverse=True)[1], count
        keys, span = keys * sizes[index] + column, span * sizes[index]
    return keys


def _as_matrices(
    a: Support, b: Support, keep: set[int], sizes: Mapping[int, int], gain: float
) -> Joined | None:
    """The contraction as one product of dense matrices, if it is one and that is at least `gain` times as
    many multiplications as there are numbers to convert."""
    inner = [i for i in a.coordinates if i in b.coordinates]
    outer = [[i for i in tensor.coordinates if i not in inner] for tensor in (a, b)]
    rows, middle, columns = shape = [
        math.prod(sizes[i] for i in axes) for axes in (outer[0], inner, outer[1])
    ]
    numbers = (rows + columns) * middle + rows * columns
    dense = rows * middle <= 4 * a.count and middle * columns <= 4 * b.count
    if not dense or keep != {*outer[0], *outer[1]} or rows * middle * columns < gain * numbers:
        return None
    limits.require_within(rows * columns, limits.STEP_PRODUCTS, "entries in one product of matrices")
    limits.require_within(rows * columns * len(keep), limits.PRODUCTS, "coordinates in one contraction")
    left = _keys(a.count, {i: a.coordinates[i] for i in outer[0] + inner}, sizes)
    right = _keys(b.count, {i: b.coordinates[i] for i in inner + outer[1]}, sizes)
    coordinates = unflatten(np.arange(rows * columns), outer[0] + outer[1], sizes)
    return Support(rows * columns, coordinates), MatrixWiring(left, right, shape, numbers)


def join(
    a: Support, b: Support, keep: Iterable[int], sizes: Mapping[int, int], gain: float = math.inf
) -> Joined:
    """Multiply two tensors and sum every index that is not in `keep`. With a finite `gain` the values must be
    integers, so that FLINT can multiply the dense ones."""
    axes, keep = len(a.coordinates) + len(b.coordinates), set(keep)
    work.spend(100_000 + 2000 * axes + (a.count + b.count) * (60 + 5 * axes))
    if gain < math.inf and (matrices := _as_matrices(a, b, keep, sizes, gain)):
        return matrices
    shared = {
        i: np.concatenate([x, b.coordinates[i]]) for i, x in a.coordinates.items() if i in b.coordinates
    }
    keys_a, keys_b = np.split(_keys(a.count + b.count, shared, sizes), [a.count])
    by_key = np.argsort(keys_b, kind="stable")
    first, last = (np.searchsorted(keys_b[by_key], keys_a, side) for side in ("left", "right"))
    matches = last - first
    total = int(matches.sum())
    limits.require_within(total, limits.STEP_PRODUCTS, "multiplications in one contraction")
    limits.require_within(total * len(keep), limits.PRODUCTS, "coordinates in one contraction")
    work.spend(total * (120 + 30 * len(keep)))
    left = np.repeat(np.arange(a.count), matches)
    right = by_key[np.arange(total) - np.repeat(np.cumsum(matches) - last, matches)]
    kept = {
        i: a.coordinates[i][left] if i in a.coordinates else b.coordinates[i][right] for i in sorted(keep)
    }
    order, starts = _groups(_keys(total, kept, sizes))
    result = Support(len(starts), {i: column[order[starts]] for i, column in kept.items()})
    return result, Wiring(left[order], right[order], starts)
