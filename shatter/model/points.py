"""Points: the exact inputs that a network is asked to shatter."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from shatter.model import limits, meter
from shatter.model.arithmetic import Rational, bounded, coprime, require_rational
from shatter.model.errors import InputError

KINDS = ("indices", "factors", "dense")


def row_width(kind: str, shape: Sequence[int]) -> int:
    """How many numbers one point of this kind has."""
    if kind not in KINDS:
        raise InputError(f"the kind of points must be one of {', '.join(KINDS)}")
    return len(shape) if kind == "indices" else sum(shape) if kind == "factors" else math.prod(shape)


class IntegralPoints(NamedTuple):
    """`scales[i] > 0` times point i is `weights[i]` times the outer product of row i of each block.

    Indices have no blocks: theirs are unit vectors. `thresholds[i]` is scaled in the same way.
    """

    blocks: list[np.ndarray]
    weights: np.ndarray
    thresholds: np.ndarray
    scales: list[Fraction]


@dataclass(frozen=True, eq=False)
class Points:
    """k tensors X_i of a given shape, each with a threshold t_i. A network gives F_i = ⟨W, X_i⟩ − t_i.

    A row is an index tuple counted from 0 (`indices`, an int64 array), the modes' vectors one after another
    (`factors`), or a tensor flattened in C order (`dense`). The last two hold `int` and `Fraction`.
    """

    kind: str
    shape: tuple[int, ...]
    rows: np.ndarray
    thresholds: tuple[Rational, ...]

    def __post_init__(self) -> None:
        if self.rows.ndim != 2 or not len(self) or self.rows.shape[1] != row_width(self.kind, self.shape):
            raise InputError(f"there must be at least one point, each of the length that {self.kind} need")
        limits.require_within(len(self), limits.POINTS, "points")
        limits.require_within(self.rows.size, limits.COORDINATES, "coordinates of all points")
        if len(self.thresholds) != len(self):
            raise InputError(f"{len(self)} points need {len(self)} thresholds, got {len(self.thresholds)}")
        require_rational([*self.thresholds, *(self.shape if self.kind == "indices" else self.rows.flat)])
        if self.kind == "indices" and (
            self.rows.dtype != np.int64 or ((self.rows < 0) | (self.rows >= self.shape)).any()
        ):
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
        meter.spend(5 * len(rows) * self.rows.shape[1])
        return Points(self.kind, self.shape, self.rows[rows], tuple(self.thresholds[i] for i in rows))

    @cached_property
    def spans(self) -> list[slice]:
        """The columns of each block: a point is the outer product of its blocks."""
        widths = {"indices": [1] * len(self.shape), "factors": self.shape, "dense": [self.rows.shape[1]]}
        ends = itertools.accumulate(widths[self.kind], initial=0)
        return list(itertools.starmap(slice, itertools.pairwise(ends)))

    @cached_property
    def integral(self) -> IntegralPoints:
        """The points rescaled to integers, which changes no sign."""
        spans = [] if self.kind == "indices" else self.spans
        blocks = [np.empty(self.rows[:, span].shape, object) for span in spans]
        scales = [Fraction(1)] * len(self)
        for block, span in zip(blocks, spans):
            for i, row in enumerate(self.rows[:, span]):
                block[i], scale = coprime(row)
                scales[i] = bounded(scales[i] * scale)
        weights, thresholds = np.ones(len(self), object), np.zeros(len(self), object)
        for i, threshold in enumerate(self.thresholds):
            if threshold:
                thresholds[i], weights[i] = bounded(scales[i] * threshold).as_integer_ratio()
                scales[i] *= weights[i]
        return IntegralPoints(blocks, weights, thresholds, scales)
