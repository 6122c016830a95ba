"""How far the count of one set of vectors has got, and what that proves."""

import math
import threading
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from shatter.counting.formulas import cover
from shatter.counting.walk.walker import Branches, reciprocals
from shatter.model.arithmetic import Rational


@dataclass(frozen=True, eq=False)
class Layer:
    """Flats of one rank, one or more from each orbit. Row f of `bases` has the positions of f's basis.

    In each orbit, the `weights` over the `denominator` add up to Σ |μ| over all its flats. `whitney` has the
    Whitney numbers up to this rank. The default is the empty flat.
    """

    bases: np.ndarray = field(default_factory=lambda: np.empty((1, 0), np.uint16))
    weights: tuple[int, ...] = (1,)
    denominator: int = 1
    whitney: tuple[Rational, ...] = (1,)

    @property
    def rank(self) -> int:
        return self.bases.shape[1]


Covers = dict[bytes, list[int]]
"""Flats one rank above a layer. The key is an image of the flat under a symmetry, with a bit for each vector.
The value has a flat of the layer, a vector that extends it to this one, and Σ weight · (vectors added)."""


@dataclass(frozen=True)
class Slicing:
    """The layer above is too large to hold, so it is built and walked in `count` slices.

    `group` has the fields of the `Group` that deals its flats into them. The first `done` slices, and what
    the next has above the first `covered` flats, have added `found` to the Whitney numbers.
    """

    group: tuple[Any, ...]
    count: int
    found: tuple[Fraction, ...]
    done: int = 0
    covered: int = 0


@dataclass(eq=False)
class Census:
    """The count of n spanning vectors of this `rank`, none parallel. Hold `lock` to change it or to save it.

    At first `layer` rises: `covers` has those of its first `covered` flats. Then the tree below it is walked:
    `pending` has the spans that are left, the next one last, and `sums` has what `Walker.count` gave for the
    rest. Spans mean something only with the primes of this `attempt`. With a `slicing`, that takes the place
    of the walk.
    """

    n: int
    rank: int
    attempt: int = 0
    layer: Layer = field(default_factory=Layer)
    covered: int = 0
    covers: Covers = field(default_factory=dict)
    pending: tuple[Branches, ...] | None = None
    sums: tuple[int, ...] = ()
    slicing: Slicing | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def begun(self) -> bool:
        return self.layer.rank > 0 or self.settled

    @property
    def settled(self) -> bool:
        """Whether the layer has stopped rising."""
        return self.pending is not None or self.slicing is not None

    @property
    def finished(self) -> bool:
        return self.pending == ()

    def start_from(self, layer: Layer) -> None:
        """Forget all that was done above this layer."""
        with self.lock:
            self.layer, self.covered, self.covers, self.pending, self.sums = layer, 0, {}, None, ()
            self.slicing = None

    def found(self) -> list[Fraction]:
        """The Whitney numbers so far. Above flats that are not empty, the last stays 0."""
        layer, sums = self.layer, self.sums or (0,) * (self.rank + 1)
        if not layer.rank:
            return list(map(Fraction, sums))
        if self.slicing:
            return [*map(Fraction, layer.whitney), *self.slicing.found[layer.rank + 1 :]]
        scale = layer.denominator * reciprocals(self.n)[1]
        return [*map(Fraction, layer.whitney), *(Fraction(each, scale) for each in sums[layer.rank + 1 :])]

    def whitney(self) -> list[int]:
        """The Whitney numbers, without their signs, of a finished count."""
        *found, _ = self.found()
        if any(each.denominator > 1 for each in found):
            raise AssertionError("the weights of the flats do not add up to integers")
        # The characteristic polynomial is zero at 1.
        return [*map(int, found), int(sum(found[::-2]) - sum(found[-2::-2]))]

    def bounds(self) -> tuple[int, int]:
        """The number of sign patterns lies between these."""
        with self.lock:
            lower, upper = self._above_layer() if self.layer.rank else self._of_tree()
        return max(lower, 1 << self.rank), min(upper, cover(self.n, self.rank))

    def _of_tree(self) -> tuple[int, int]:
        """By Cover's recurrence, a span has at most C(stop, rank) − C(start, rank) patterns."""
        if self.pending is None:
            return 0, cover(self.n, self.rank)
        ends = [(each.start, each.stop, each.rank) for each in self.pending if each.stop]
        left = sum(cover(stop, rank) - (start and cover(start, rank)) for start, stop, rank in ends)
        return sum(self.sums), sum(self.sums) + left

    def _above_layer(self) -> tuple[int, int]:
        """The patterns number twice the Whitney numbers of every other rank. A flat of rank k adds most to
        that of rank j, its weight times binom(n, j)/binom(n, k), if the vectors are in general position."""
        layer, ranks = self.layer, range(self.rank - 1, -1, -2)
        first = 0 if self.pending is None else min((each.first for each in self.pending), default=None)
        weight = 0 if first is None else Fraction(sum(layer.weights[first:]), layer.denominator)
        growth = Fraction(
            sum(math.comb(self.n, j) for j in ranks if j > layer.rank), math.comb(self.n, layer.rank)
        )
        half = sum(self.found()[self.rank - 1 :: -2])
        return 2 * math.ceil(half), 2 * math.floor(half + weight * growth)
