"""The product of two sparse tensors.

Which entries meet depends only on where the non-zeros are. That is worked out once, as a wiring, which can
then be applied to any values. Doubles may have a second axis, with one column for each set of values.
"""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from shatter.model import limits
from shatter.model.arithmetic import CHUNK, chunks, matrix_product
from shatter.model.polling import poll
from shatter.model.vector import flatten, runs, unflatten


class Support(NamedTuple):
    """Where a tensor may be non-zero: entry n < `size` has `coordinates[index][n]` at each index."""

    size: int
    coordinates: dict[int, np.ndarray]


def _sums(terms: np.ndarray, starts: np.ndarray) -> np.ndarray:
    return terms if len(starts) == len(terms) else np.add.reduceat(terms, starts)


class Wiring(NamedTuple):
    """Entry n of the result is the sum of `a[left[t]] * b[right[t]]` for t from `starts[n]` to the next."""

    left: np.ndarray
    right: np.ndarray
    starts: np.ndarray
    products: int

    @property
    def longest_sum(self) -> int:
        return int(np.diff(self.starts, append=self.products).max(initial=0))

    def apply(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        if self.products <= CHUNK or a.dtype != object:
            return _sums(a[self.left] * b[self.right], self.starts)
        result = np.zeros(len(self.starts), object)
        for part in chunks(self.products, CHUNK):
            first, last = np.searchsorted(self.starts, [part.start + 1, part.stop])
            terms = a[self.left[part]] * b[self.right[part]]
            # Entry `first - 1` may have begun in an earlier chunk.
            terms[0] = terms[0] + result[first - 1]
            result[first - 1 : last] = _sums(terms, np.append(0, self.starts[first:last] - part.start))
        return result


class MatrixWiring(NamedTuple):
    """`left` and `right` place the entries in two matrices, in C order. The result is their product."""

    left: np.ndarray
    right: np.ndarray
    shape: list[int]
    products: int

    @property
    def longest_sum(self) -> int:
        return self.shape[1]

    def _apply_to_columns(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        rows, middle, columns = self.shape
        count = a.shape[1]
        first = np.zeros((count, rows, middle))
        second = np.zeros((count, middle, columns))
        first.reshape(count, -1)[:, self.left] = a.T
        second.reshape(count, -1)[:, self.right] = b.T
        return np.einsum("bij,bjk->bik", first, second).reshape(count, -1).T

    def apply(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        if a.ndim == 2:
            return self._apply_to_columns(a, b)
        first = np.zeros(self.shape[:2], object)
        second = np.zeros(self.shape[1:], object)
        first.ravel()[self.left] = a
        second.ravel()[self.right] = b
        return matrix_product(first, second).ravel()


Joined = tuple[Support, Wiring | MatrixWiring]


def _keys(count: int, coordinates: Mapping[int, np.ndarray], sizes: Mapping[int, int]) -> np.ndarray:
    """One integer per entry, equal exactly where all the coordinates are. It is renumbered before it could
    overflow."""
    keys = np.zeros(count, np.int64)
    span = 1
    for index, column in coordinates.items():
        if span * sizes[index] >= 2**62:
            keys = np.unique(keys, return_inverse=True)[1]
            span = count
        keys = keys * sizes[index] + column
        span = span * sizes[index]
    return keys


def _as_matrices(
    a: Support, b: Support, keep: set[int], sizes: Mapping[int, int], gain: float
) -> Joined | None:
    inner = [i for i in a.coordinates if i in b.coordinates]
    above, beside = ([i for i in tensor.coordinates if i not in inner] for tensor in (a, b))
    rows, middle, columns = shape = [math.prod(sizes[i] for i in axes) for axes in (above, inner, beside)]
    numbers = (rows + columns) * middle + rows * columns
    count = rows * columns
    dense = rows * middle <= 4 * a.size and middle * columns <= 4 * b.size
    if not dense or keep != {*above, *beside} or count * middle < gain * numbers:
        return None
    _require_room(count, keep)
    left = flatten(a.coordinates, above + inner, sizes, a.size)
    right = flatten(b.coordinates, inner + beside, sizes, b.size)
    result = Support(count, unflatten(np.arange(count), above + beside, sizes))
    return result, MatrixWiring(left, right, shape, numbers)


def _require_room(count: int, keep: set[int]) -> None:
    limits.require_within(count, limits.STEP_PRODUCTS, "multiplications in one contraction")
    limits.require_within(count * len(keep), limits.PRODUCTS, "coordinates in one contraction")


def join(
    a: Support, b: Support, keep: Iterable[int], sizes: Mapping[int, int], gain: float = math.inf
) -> Joined:
    """Multiply two tensors and sum every index that is not in `keep`.

    A product of dense matrices goes to FLINT if it has `gain` times as many multiplications as numbers to
    convert. So with a finite `gain`, the values must be integers or columns of doubles.
    """
    keep = set(keep)
    poll()
    if gain < math.inf and (matrices := _as_matrices(a, b, keep, sizes, gain)):
        return matrices
    shared = {i: np.append(x, b.coordinates[i]) for i, x in a.coordinates.items() if i in b.coordinates}
    keys_a, keys_b = np.split(_keys(a.size + b.size, shared, sizes), [a.size])
    by_key = np.argsort(keys_b, kind="stable")
    first, last = (np.searchsorted(keys_b[by_key], keys_a, side) for side in ("left", "right"))
    matches = last - first
    _require_room(total := int(matches.sum()), keep)
    poll()
    left = np.repeat(np.arange(a.size), matches)
    right = by_key[np.arange(total) - np.repeat(np.cumsum(matches) - last, matches)]
    kept = {
        i: a.coordinates[i][left] if i in a.coordinates else b.coordinates[i][right] for i in sorted(keep)
    }
    order, starts = runs(_keys(total, kept, sizes))
    result = Support(len(starts), {i: column[order[starts]] for i, column in kept.items()})
    return result, Wiring(left[order], right[order], starts, total)
