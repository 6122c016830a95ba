"""Points: the exact inputs that a network is asked to shatter."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from shatter.trusted import limits
from shatter.trusted.errors import InputError

Rational = int | Fraction
KINDS = ("indices", "factors", "dense")
_INTEGER_BITS = int(limits.DIGITS * math.log2(10))


def row_width(kind: str, shape: Sequence[int]) -> int:
    """How many numbers one point of this kind has."""
    if kind not in KINDS:
        raise InputError(f"the kind of points must be one of {', '.join(KINDS)}")
    return {"indices": len(shape), "factors": sum(shape), "dense": math.prod(shape)}[kind]


def clear_denominators(values: Iterable[Rational]) -> tuple[list[int], int]:
    """Integers n and the least q ≥ 1 with values = n / q."""
    values = list(values)
    denominator = 1
    for other in {value.denominator for value in values}:
        denominator = math.lcm(denominator, other)
        limits.require_within(denominator.bit_length(), limits.VALUE_BITS, "bits in a common denominator")
    limits.require_within(len(values) * denominator.bit_length(), limits.PRODUCT_BITS, "bits in a row")
    return [value.numerator * (denominator // value.denominator) for value in values], denominator


def _require_rational(values: Iterable[object]) -> None:
    for value in values:
        if type(value) is not int and type(value) is not Fraction:
            raise InputError(
                f"coordinates and thresholds must be int or Fraction, got {type(value).__name__}"
            )
        if (abs(value.numerator) | value.denominator).bit_length() > _INTEGER_BITS:
            limits.require_within(limits.DIGITS + 1, limits.DIGITS, "digits in a number")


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
        _require_rational(self.thresholds)
        if self.kind != "indices":
            _require_rational(self.rows.flat)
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
        scales = [Fraction(1)] * len(self)
        blocks = []
        for span in () if self.kind == "indices" else self.spans:
            block = np.empty(self.rows[:, span].shape, object)
            for i, row in enumerate(self.rows[:, span]):
                integers, denominator = clear_denominators(row)
                common = math.gcd(*integers) or 1
                block[i] = [value // common for value in integers]
                scales[i] *= Fraction(denominator, common)
                size = (scales[i].numerator | scales[i].denominator).bit_length()
                limits.require_within(size, limits.VALUE_BITS, "bits in the scale of a point")
            blocks.append(block)
        scaled = [scale * threshold for scale, threshold in zip(scales, self.thresholds)]
        weights = np.array([threshold.denominator for threshold in scaled], object)
        thresholds = np.array([threshold.numerator for threshold in scaled], object)
        return IntegralPoints(blocks, weights, thresholds, list(weights * scales))


@dataclass(frozen=True, eq=False)
class IntegralPoints:
    """`scales[i] > 0` times point i is `weights[i]` times the outer product of row i of each block.

    Indices have no blocks: theirs are unit vectors. `thresholds[i]` is scaled in the same way.
    """

    blocks: list[np.ndarray]
    weights: np.ndarray
    thresholds: np.ndarray
    scales: list[Fraction]
