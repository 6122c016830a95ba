"""Points: the exact inputs that a network is asked to shatter."""

import functools
import itertools
import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from shatter.model import limits, memory
from shatter.model.arithmetic import CHUNK, Rational, bounded, chunks, coprime, require_rational, total_bits
from shatter.model.doubles import bits_of, exact_value, rounded, significands_and_exponents
from shatter.model.errors import InputError
from shatter.model.polling import poll

KINDS = ("indices", "factors", "dense")
KIND_WORDS = {"indices": "entries", "factors": "product inputs", "dense": "dense inputs"}
_NARROW = 8  # numbers in a block, up to which NumPy is quicker across the blocks than along each


def row_width(kind: str, shape: Sequence[int]) -> int:
    """How many numbers one point of this kind has."""
    if kind not in KINDS:
        raise InputError(f"the kind of points must be one of {', '.join(KINDS)}")
    return len(shape) if kind == "indices" else sum(shape) if kind == "factors" else math.prod(shape)


def require_room(k: int, width: int, doubles: bool) -> None:
    """Raise `LimitError` if k points of this many numbers each are too many to hold."""
    limits.require_within(k, limits.POINTS, "points")
    most = limits.DOUBLES if doubles else limits.COORDINATES
    limits.require_within(k * width, most, "coordinates of all points")


def numbered_as_seen(items: Iterable[Hashable]) -> list[int]:
    """Each item's number among the distinct ones, in order of first appearance."""
    seen: dict[Hashable, int] = {}
    return [seen.setdefault(item, len(seen)) for item in items]


def _numbered(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys in increasing order, and the place of each key among them."""
    ordered = np.sort(keys, axis=None)
    distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])]
    # A search in a large table misses the cache at every step.
    if len(distinct) > 2**16:
        return distinct, np.unique(keys, return_inverse=True)[1].reshape(keys.shape)
    return distinct, np.searchsorted(distinct, keys)


class IntegralPoints(NamedTuple):
    """`scales[i] > 0` times point i is `weights[i]` times the outer product of row i of each block.

    Indices have no blocks: theirs are unit vectors. `thresholds[i]` is scaled in the same way.
    """

    blocks: list[np.ndarray]
    weights: np.ndarray
    thresholds: np.ndarray
    scales: list[Fraction]


def coprime_rows(block: np.ndarray) -> Iterator[tuple[Sequence[int], Fraction]]:
    """`coprime` of each row. Doubles are taken as odd integers times powers of two, many rows at a time."""
    if block.dtype == object:
        yield from map(coprime, block)
        return
    for part in chunks(len(block), 1 + CHUNK // block.shape[1]):
        memory.require(64 * block[part].size, "the points' exact values")
        significands, exponents = significands_and_exponents(np.ascontiguousarray(block[part]))
        lowest_bits = np.maximum(significands & -significands, 1)
        odd = significands // lowest_bits
        exponents += np.frexp(lowest_bits)[1] - 1
        least = exponents.min(axis=1, where=odd != 0, initial=exponents.max(), keepdims=True)
        least[~odd.any(axis=1)] = 0
        common = np.maximum(np.gcd.reduce(np.abs(odd), axis=1, keepdims=True), 1)
        shifts = np.where(odd != 0, exponents - least, 0)
        memory.require(96 * shifts.size + int(shifts.sum()) // 7, "the points' exact values")
        rows = (odd // common).astype(object) << shifts.astype(object)
        for row, exponent, divisor in zip(rows.tolist(), least.ravel().tolist(), common.ravel().tolist()):
            yield row, Fraction(1 << max(-exponent, 0), divisor << max(exponent, 0))


@dataclass(frozen=True, eq=False)
class Points:
    """k tensors X_i of a given shape, each with a threshold t_i. A network gives F_i = ⟨W, X_i⟩ − t_i.

    A row is an index tuple counted from 0 (`indices`, an int64 array), the modes' vectors one after another
    (`factors`), or a tensor flattened in C order (`dense`). For the last two, `numbers` holds `int` and
    `Fraction`, or is an array of doubles, each of which means its exact binary value.
    """

    kind: str
    shape: tuple[int, ...]
    numbers: np.ndarray
    thresholds: tuple[Rational, ...]

    def __post_init__(self) -> None:
        numbers = self.numbers
        if numbers.ndim != 2 or not len(self) or numbers.shape[1] != row_width(self.kind, self.shape):
            raise InputError(f"there must be at least one point, each of the length that {self.kind} need")
        require_room(len(self), numbers.shape[1], self.in_doubles)
        if len(self.thresholds) != len(self):
            raise InputError(f"{len(self)} points need {len(self)} thresholds, got {len(self.thresholds)}")
        require_rational([*self.thresholds, *self.shape])
        if self.kind == "indices":
            if numbers.dtype != np.int64 or ((numbers < 0) | (numbers >= self.shape)).any():
                raise InputError("every index value must be an integer from 0 to its mode's size less 1")
        elif not self.in_doubles:
            require_rational(list(self.distinct[0] if numbers.dtype == object else numbers.flat))
        elif not np.isfinite(numbers).all():
            raise InputError("every coordinate must be a finite number")

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: Any) -> "Points":
        """Some of the points, chosen as NumPy would choose rows: by a slice, numbers or a mask."""
        return self.take(np.ravel(np.arange(len(self))[rows]).tolist())

    @property
    def in_doubles(self) -> bool:
        return self.numbers.dtype == np.float64

    @cached_property
    def distinct(self) -> tuple[np.ndarray, np.ndarray]:
        """Exact `values` and `places`, with `values[places]` equal to the numbers of factors or dense points.

        Data repeat their numbers, so work is best done once for each value. Python objects are told apart by
        identity, which is much faster than by value: equal ones may be listed twice.
        """
        require_room(len(self), self.numbers.shape[1], False)
        poll()
        memory.require(32 * self.numbers.size, "the points' exact values")
        if self.in_doubles:
            bits, places = _numbered(bits_of(self.numbers))
            values = np.empty(len(bits), object)
            for part in chunks(len(bits), CHUNK):
                values[part] = list(map(exact_value, bits[part].view(float).tolist()))
            return values, places
        identities = np.fromiter(map(id, self.numbers.flat), np.uint64, self.numbers.size)
        known, places = _numbered(identities.reshape(self.numbers.shape))
        values = np.empty(len(known), object)
        values[places] = self.numbers
        return values, places

    @cached_property
    def rows(self) -> np.ndarray:
        """The numbers, with each double turned into an `int` or a `Fraction`."""
        return self.distinct[0][self.distinct[1]] if self.in_doubles else self.numbers

    def __repr__(self) -> str:
        return f"<{len(self)} points: {self.kind}, {'with' if self.has_thresholds else 'zero'} thresholds>"

    @cached_property
    def has_thresholds(self) -> bool:
        return any(self.thresholds)

    def take(self, rows: Iterable[int]) -> "Points":
        """The given points, in the given order."""
        rows = list(rows)
        require_room(len(rows), self.numbers.shape[1], self.in_doubles)
        memory.require(9 * len(rows) * self.numbers.shape[1], "the points")
        return Points(self.kind, self.shape, self.numbers[rows], tuple(self.thresholds[i] for i in rows))

    @cached_property
    def widths(self) -> list[int]:
        """How many numbers each block has: a point is the outer product of its blocks."""
        if self.kind == "indices":
            return [1] * len(self.shape)
        return list(self.shape) if self.kind == "factors" else [self.numbers.shape[1]]

    @cached_property
    def spans(self) -> list[slice]:
        """The columns of each block."""
        ends = itertools.accumulate(self.widths, initial=0)
        return list(itertools.starmap(slice, itertools.pairwise(ends)))

    def over_blocks(self, operation: np.ufunc, rows: np.ndarray) -> np.ndarray:
        """For rows that are laid out like the points': each block of each, reduced to one number."""
        width = self.spans[0].stop
        if width <= _NARROW and self.widths == [width] * len(self.widths):
            return functools.reduce(operation, (rows[:, place::width] for place in range(width)))
        return operation.reduceat(rows, [span.start for span in self.spans], axis=1)

    @cached_property
    def integral(self) -> IntegralPoints:
        """The points rescaled to integers, which changes no sign."""
        if self.kind != "indices":
            require_room(len(self), self.numbers.shape[1], False)
        blocks = []
        scales = [Fraction(1)] * len(self)
        held = 0
        for span in [] if self.kind == "indices" else self.spans:
            blocks.append(np.empty(self.numbers[:, span].shape, object))
            for i, (integers, scale) in enumerate(coprime_rows(self.numbers[:, span])):
                blocks[-1][i] = integers
                scales[i] = bounded(scales[i] * scale)
                held += total_bits(integers)
                limits.require_held(held)
        weights = np.ones(len(self), object)
        thresholds = np.zeros(len(self), object)
        for i, threshold in enumerate(self.thresholds if blocks or self.has_thresholds else ()):
            if threshold:
                thresholds[i], weights[i] = bounded(scales[i] * threshold).as_integer_ratio()
                scales[i] *= weights[i]
            if blocks or threshold:
                held += total_bits([thresholds[i], weights[i], *scales[i].as_integer_ratio()])
                limits.require_held(held)
        return IntegralPoints(blocks, weights, thresholds, scales)


def rounded_numbers(points: Points) -> np.ndarray:
    """The points' numbers as the nearest doubles. Indices stay as they are."""
    if points.numbers.dtype != object:
        return points.numbers
    return rounded(points.distinct[0])[points.distinct[1]]
