"""The product of two sparse tensors.

Which entries meet depends only on where the non-zeros are. That is worked out once, as a wiring, which can
then be applied to any values. Doubles may have a second axis, with one column for each set of values.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from shatter.model import limits, memory
from shatter.model.arithmetic import CHUNK, chunks, matrix_product
from shatter.model.polling import poll
from shatter.model.vector import flatten, runs, unflatten

_LONG = 2**10  # products from which a step is held in short integers, which are slower to make and to use


def _shortened(coordinates: np.ndarray, size: int, products: int) -> np.ndarray:
    """The coordinates at an index of this size. A long step has them in the shortest signed type."""
    return coordinates.astype(np.min_scalar_type(-size), copy=False) if products > _LONG else coordinates


def _stored(places: np.ndarray) -> np.ndarray:
    """Numbers of entries or of products, as a wiring holds them. The limits keep them below 2^31."""
    return places.astype(np.int32) if len(places) > _LONG else places


class Support(NamedTuple):
    """Where a tensor may be non-zero: entry n < `size` has `coordinates[index][n]` at each index.

    Coordinates may have any signed type, however short, so arithmetic on them must start from an int64.
    """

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
            ends = np.array([part.start + 1, min(part.stop, self.products)], self.starts.dtype)
            first, last = np.searchsorted(self.starts, ends)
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
        memory.require(8 * self.products, "a contraction")
        first = np.zeros(self.shape[:2], object)
        second = np.zeros(self.shape[1:], object)
        first.ravel()[self.left] = a
        second.ravel()[self.right] = b
        return matrix_product(first, second).ravel()


Joined = tuple[Support, Wiring | MatrixWiring]


def _keys(count: int, coordinates: Iterable[tuple[int, np.ndarray]], sizes: Mapping[int, int]) -> np.ndarray:
    """One integer per entry, equal exactly where all the coordinates are. It is renumbered before it could
    overflow."""
    keys = np.zeros(count, np.int64)
    span = 1
    for index, column in coordinates:
        if span * sizes[index] >= 2**62:
            keys = np.unique(keys, return_inverse=True)[1]
            span = count
        keys *= sizes[index]
        keys += column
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
    coordinates = unflatten(np.arange(count), above + beside, sizes)
    result = Support(count, {i: _shortened(column, sizes[i], count) for i, column in coordinates.items()})
    return result, MatrixWiring(_stored(left), _stored(right), shape, numbers)


def _require_room(count: int, keep: set[int]) -> None:
    limits.require_within(count, limits.STEP_PRODUCTS, "multiplications in one contraction")
    limits.require_within(count * len(keep), limits.PRODUCTS, "coordinates in one contraction")
    memory.require(count * (32 + 2 * len(keep)), "a contraction")


def _pairs(a: Support, b: Support, keep: set[int], sizes: Mapping[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The entries of `a` and of `b` that meet: those that agree at every index that both have."""
    shared = ((i, np.append(x, b.coordinates[i])) for i, x in a.coordinates.items() if i in b.coordinates)
    keys = _keys(a.size + b.size, shared, sizes)
    by_key = np.argsort(keys[a.size :], kind="stable")
    ordered = keys[a.size :][by_key]
    first, last = (ordered.searchsorted(keys[: a.size], side) for side in ("left", "right"))
    matches = last - first
    _require_room(total := int(matches.sum()), keep)
    poll()
    left = _stored(np.repeat(np.arange(a.size), matches))
    right = _stored(by_key[np.arange(total) - np.repeat(np.cumsum(matches) - last, matches)])
    return left, right


def join(
    a: Support, b: Support, keep: Iterable[int], sizes: Mapping[int, int], gain: float = math.inf
) -> Joined:
    """Multiply two tensors and sum every index that is not in `keep`.

    A product of dense matrices goes to FLINT if it has `gain` times as many multiplications as numbers to
    convert. So with a finite `gain`, the values must be integers or columns of doubles.
    """
    keep = set(keep)
    limits.require_entries(max(a.size, b.size), "one tensor")
    memory.require(40 * (a.size + b.size), "a contraction")
    poll()
    if gain < math.inf and (matrices := _as_matrices(a, b, keep, sizes, gain)):
        return matrices
    left, right = _pairs(a, b, keep, sizes)
    total = len(left)
    owned = [(i, i in a.coordinates) for i in sorted(keep)]

    def kept(left: np.ndarray, right: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """The coordinates of the products of these entries, for one index at a time."""
        for i, is_left in owned:
            memory.require(16 * len(left), "a contraction")
            column = a.coordinates[i] if is_left else b.coordinates[i]
            yield i, _shortened(column, sizes[i], total)[left if is_left else right]

    order, starts = runs(_keys(total, kept(left, right), sizes))
    left = left[order]
    right = right[order]
    result = Support(len(starts), dict(kept(left[starts], right[starts])))
    return result, Wiring(left, right, _stored(starts), total)
