"""Points: the exact inputs that a network is asked to shatter."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from shatter.trusted import limits, work
from shatter.trusted.errors import InputError, LimitError

Rational = int | Fraction
KINDS = ("indices", "factors", "dense")
_TOO_LARGE = 10**limits.DIGITS


def row_width(kind: str, shape: Sequence[int]) -> int:
    """How many numbers one point of this kind has."""
    if kind not in KINDS:
        raise InputError(f"the kind of points must be one of {', '.join(KINDS)}")
    return len(shape) if kind == "indices" else sum(shape) if kind == "factors" else math.prod(shape)


def clear_denominators(values: Iterable[Any]) -> tuple[list[int], int]:
    """Integers n and the least q ≥ 1 with values = n / q."""
    values = list(values)
    if set(map(type, values)) == {int}:
        work.spend(100 * len(values))
        return values, 1
    denominator = 1
    for other in {value.denominator for value in values}:
        work.spend_fractions(1, denominator.bit_length() + other.bit_length())
        denominator = math.lcm(denominator, other)
        limits.require_within(denominator.bit_length(), limits.VALUE_BITS, "bits in a common denominator")
    limits.require_within(len(values) * denominator.bit_length(), limits.PRODUCT_BITS, "bits in a row")
    work.spend_fractions(len(values), denominator.bit_length())
    return [value.numerator * (denominator // value.denominator) for value in values], denominator


def bounded(value: Rational) -> Fraction:
    """A step of a running sum or product, which must not grow without limit."""
    bits = (abs(value.numerator) | value.denominator).bit_length()
    limits.require_within(bits, limits.VALUE_BITS, "bits in one value")
    work.spend_fractions(3, bits)
    return Fraction(value)


def _coprime(values: Iterable[Rational]) -> tuple[list[int], Fraction]:
    """Integers with no common factor, and the positive number that the values were multiplied by."""
    integers, denominator = clear_denominators(values)
    work.spend_fractions(len(integers), max(map(abs, integers)).bit_length())
    common = math.gcd(*integers) or 1
    return [value // common for value in integers] if common > 1 else integers, Fraction(denominator, common)


def _require_rational(values: Sequence[Any]) -> None:
    kinds = set(map(type, values))
    for other in kinds - {int, Fraction}:
        raise InputError(f"coordinates and thresholds must be int or Fraction, got {other.__name__}")
    parts = values if kinds == {int} else [part for value in values for part in value.as_integer_ratio()]
    if max(parts) >= _TOO_LARGE or min(parts) <= -_TOO_LARGE:
        raise LimitError(f"a number is past the limit of {limits.DIGITS:,} digits")


@dataclass(frozen=True, eq=False)
class Points:
    """k points for tensors of a given shape, each with a threshold.

    A row is an index tuple counted from 0 (`indices`, an int64 array), the modes' vectors one after another
    (`factors`), or a tensor flattened in C order (`dense`). The last two hold `int` and `Fraction`.
    """

    kind: str
    shape: tuple[int, ...]
    rows: np.ndarray
    thresholds: tuple[Rational, ...]

    def __post_init__(self) -> None:
        width = row_width(self.kind, self.shape)
        if self.rows.ndim != 2 or not len(self.rows) or self.rows.shape[1] != width:
            raise InputError(f"there must be at least one point, each of the length that {self.kind} need")
        limits.require_within(len(self), limits.POINTS, "points")
        limits.require_within(self.rows.size, limits.COORDINATES, "coordinates of all points")
        if len(self.thresholds) != len(self):
            raise InputError(f"{len(self)} points need {len(self)} thresholds, got {len(self.thresholds)}")
        work.spend(
            20_000 + 200 * (len(self) + width) + (5 if self.kind == "indices" else 200) * self.rows.size
        )
        _require_rational(self.thresholds)
        if self.kind != "indices":
            _require_rational(list(self.rows.flat))
        elif self.rows.dtype != np.int64 or ((self.rows < 0) | (self.rows >= self.shape)).any():
            raise InputError("every index value must be an integer from 0 to its mode's size less 1")

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"<{len(self)} points: {self.kind}, {'with' if self.has_thresholds else 'zero'} thresholds>"

    @cached_property
    def has_thresholds(self) -> bool:
        return any(self.thresholds)

    def take(self, rows: Iterable[int]) -> "Points":
        """The given points, in the given order."""
        rows = list(rows)
        return Points(self.kind, self.shape, self.rows[rows], tuple(self.thresholds[i] for i in rows))

    @cached_property
    def spans(self) -> list[slice]:
        """The columns of each block: a point is the outer product of its blocks."""
        widths = {"indices": [1] * len(self.shape), "factors": self.shape, "dense": [self.rows.shape[1]]}
        ends = itertools.accumulate(widths[self.kind], initial=0)
        return list(itertools.starmap(slice, itertools.pairwise(ends)))

    @cached_property
    def integral(self) -> "IntegralPoints":
        """The points rescaled to integers, which changes no sign."""
        spans = [] if self.kind == "indices" else self.spans
        work.spend(len(self) * (500 + 8000 * len(spans)))
        blocks = [np.empty(self.rows[:, span].shape, object) for span in spans]
        scales = [Fraction(1)] * len(self)
        for block, span in zip(blocks, spans):
            for i, row in enumerate(self.rows[:, span]):
                block[i], scale = _coprime(row)
                scales[i] = bounded(scales[i] * scale)
        weights, thresholds = np.ones(len(self), object), np.zeros(len(self), object)
        for i, threshold in enumerate(self.thresholds):
            if threshold:
                thresholds[i], weights[i] = bounded(scales[i] * threshold).as_integer_ratio()
                scales[i] *= weights[i]
        return IntegralPoints(blocks, weights, thresholds, scales)


@dataclass(frozen=True, eq=False)
class IntegralPoints:
    """`scales[i] > 0` times point i is `weights[i]` times the outer product of row i of each block.

    Indices have no blocks: theirs are unit vectors. `thresholds[i]` is scaled in the same way.
    """

    blocks: list[np.ndarray]
    weights: np.ndarray
    thresholds: np.ndarray
    scales: list[Fraction]
