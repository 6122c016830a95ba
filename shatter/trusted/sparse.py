"""Sparse tensors of exact numbers, and their pairwise contraction.

Which entries meet depends only on where the non-zeros are. That is worked out once, as a `Wiring`, and
can then be applied to any values.
"""

from collections.abc import Iterable, Mapping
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

    def apply(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        products = a[self.left] * b[self.right]
        return products if len(self.starts) == len(products) else np.add.reduceat(products, self.starts)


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


def join(a: Support, b: Support, keep: Iterable[int], sizes: Mapping[int, int]) -> tuple[Support, Wiring]:
    """Multiply two tensors and sum every index that is not in `keep`."""
    axes = len(a.coordinates) + len(b.coordinates)
    work.spend(100_000 + 2000 * axes + (a.count + b.count) * (60 + 5 * axes))
    shared = {
        i: np.concatenate([x, b.coordinates[i]]) for i, x in a.coordinates.items() if i in b.coordinates
    }
    keys_a, keys_b = np.split(_keys(a.count + b.count, shared, sizes), [a.count])
    by_key = np.argsort(keys_b, kind="stable")
    first, last = (np.searchsorted(keys_b[by_key], keys_a, side) for side in ("left", "right"))
    matches = last - first
    total, keep = int(matches.sum()), sorted(keep)
    limits.require_within(total, limits.STEP_PRODUCTS, "multiplications in one contraction")
    limits.require_within(total * len(keep), limits.PRODUCTS, "coordinates in one contraction")
    work.spend(total * (120 + 30 * len(keep)))
    left = np.repeat(np.arange(a.count), matches)
    right = by_key[np.arange(total) - np.repeat(np.cumsum(matches) - last, matches)]
    kept = {i: a.coordinates[i][left] if i in a.coordinates else b.coordinates[i][right] for i in keep}
    order, starts = _groups(_keys(total, kept, sizes))
    result = Support(len(starts), {i: column[order[starts]] for i, column in kept.items()})
    return result, Wiring(left[order], right[order], starts)
