"""Sparse vectors of integers, and positions in C order (the last axis runs fastest)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from shatter.model import memory
from shatter.model.polling import poll


@dataclass(frozen=True, eq=False)
class Vector:
    """`values[n]` stands at position `at[n]`, `at` is strictly increasing, and all else is zero."""

    at: np.ndarray
    values: np.ndarray

    @staticmethod
    def of(dense: np.ndarray) -> "Vector":
        at = np.flatnonzero(dense)
        return Vector(at, dense.ravel()[at])

    @staticmethod
    def summing(at: np.ndarray, values: np.ndarray) -> "Vector":
        """From positions in any order; values at the same position are added as Python integers."""
        order, starts = runs(at)
        return Vector(at[order[starts]], np.add.reduceat(values.astype(object)[order], starts))

    def dense(self, length: int) -> np.ndarray:
        """As an array of Python integers."""
        memory.require(8 * length + 40 * len(self.at), "a dense vector")
        result = np.zeros(length, object)
        result[self.at] = self.values.astype(object)
        return result


def runs(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The order that sorts non-negative keys, and where in it each run of equal keys starts."""
    poll()
    memory.require(32 * len(keys), "sorting")
    order = np.argsort(keys, kind="stable")
    return order, np.flatnonzero(np.diff(keys[order], prepend=-1))


def flatten(
    coordinates: Mapping[int, Any], axes: Sequence[int], sizes: Mapping[int, int], n: int
) -> np.ndarray:
    """The positions of n entries in an array with these axes, which must have fewer than 2^63 entries."""
    memory.require(24 * n, "the positions of a tensor's entries")
    flat = np.zeros(n, np.int64)
    for index in axes:
        flat = flat * sizes[index] + coordinates.get(index, 0)
    return flat


def unflatten(flat: np.ndarray, axes: Sequence[int], sizes: Mapping[int, int]) -> dict[int, np.ndarray]:
    """The inverse of `flatten`. An axis of size 1 takes no memory, since a core may have thousands."""
    coordinates = {}
    for index in reversed(axes):
        if sizes[index] == 1:
            coordinates[index] = np.broadcast_to(np.int64(0), flat.shape)
        else:
            memory.require(16 * flat.size, "the coordinates of a tensor's entries")
            flat, coordinates[index] = np.divmod(flat, sizes[index])
    return coordinates
