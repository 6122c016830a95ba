"""The regions and Whitney numbers of the hyperplanes through 0 that are orthogonal to some vectors."""

import functools
import math
import time
from collections.abc import Sequence

from flint import fmpz_poly

from shatter.counting.formulas import cover
from shatter.counting.position import find_dependent, position_work
from shatter.counting.vectors import Coordinates, essential, minor_bound, summands, whole_multiple
from shatter.counting.walk.census import Census, Layer
from shatter.counting.walk.schedule import SECOND, Schedule
from shatter.counting.walk.tree import walk_tree
from shatter.counting.walk.walker import DEEPEST, ModularVectors, Unlucky, Walker, tree_work
from shatter.model.errors import InputError

_LONGEST_SHORTCUT = 3600.0
_WORTH_SYMMETRY = SECOND // 4
_SHORTEST_SEARCH, _LONGEST_SEARCH = 0.05, 60.0  # seconds, for symmetries


class Regions:
    """A count that can be stopped and taken up again.

    The vectors split into parts with independent spans, whose counts multiply. `censuses` has one for each
    part, or none before they are split. It may be set to those of an earlier run on the same vectors.
    """

    def __init__(self, vectors: Sequence[Coordinates]) -> None:
        self.vectors = vectors
        self.censuses: list[Census] = []
        self._has_zero = not all(map(any, vectors))

    def count(self, schedule: Schedule) -> None:
        """Go on until the count is finished or the stop falls due."""
        if self.finished:
            return
        parts = summands(essential(self.vectors))
        sizes = [(len(part), len(part[0])) for part in parts]
        self.censuses = self.censuses or [Census(*size) for size in sizes]
        if sizes != [(census.n, census.rank) for census in self.censuses]:
            raise InputError("the checkpoint does not fit these points")
        for part, census in zip(parts, self.censuses):
            if not census.finished:
                _count_part(part, census, schedule)

    @property
    def finished(self) -> bool:
        return self._has_zero or (bool(self.censuses) and all(each.finished for each in self.censuses))

    def bounds(self) -> tuple[int, int]:
        """The number of regions lies between these."""
        if self._has_zero:
            return 0, 0
        if not self.censuses:
            # Some hyperplane misses all the points, and its two sides give two dichotomies.
            return 2, cover(len(self.vectors), len(self.vectors[0]))
        lower, upper = zip(*(census.bounds() for census in self.censuses))
        return math.prod(lower), math.prod(upper)

    def whitney(self) -> fmpz_poly:
        """The polynomial whose coefficients are the Whitney numbers, of a count that is finished."""
        start = fmpz_poly([0 if self._has_zero else 1])
        return math.prod((fmpz_poly(each.whitney()) for each in self.censuses), start=start)


def _count_part(vectors: Sequence[Coordinates], census: Census, schedule: Schedule) -> None:
    n, rank = census.n, census.rank
    if rank <= 2 or n == rank or (not census.begun and _general_by_shortcut(vectors, schedule)):
        with census.lock:
            census.sums = (*(math.comb(n, k) for k in range(rank)), math.comb(n - 1, rank - 1))
            census.pending = ()
        return None
    while True:
        try:
            return _walk_part(vectors, census, schedule)
        except Unlucky:
            census.start_from(census.layer)
            census.attempt += 1


def _pays(order: int, rank: int) -> bool:
    """A walk from flats meets each subset of the vectors several times, which the group must make up for."""
    return order > math.comb(rank - 1, 2)


def _walk_part(vectors: Sequence[Coordinates], census: Census, schedule: Schedule) -> None:
    """Rise through the orbits of the flats if that pays, and walk the tree from where that ends."""
    n, rank = census.n, census.rank

    @functools.cache
    def small() -> ModularVectors:
        from shatter.counting.symmetry.coordinates import with_small_minors

        bound, rows = with_small_minors(vectors)
        return ModularVectors(rows, rank, census.attempt, bound)

    # Looking for symmetries compares every pair of vectors.
    if not census.settled and rank > 3 and tree_work(n, rank) > _WORTH_SYMMETRY + 1000 * n * n:
        from shatter.counting.symmetry.finding import find_symmetries

        seconds = _SHORTEST_SEARCH + min(tree_work(n, rank) // 20, _LONGEST_SEARCH * SECOND) / SECOND
        group = find_symmetries(vectors, small, seconds, schedule.stop)
        if group and _pays(group.order, rank):
            from shatter.counting.symmetry.orbits import choose_layer

            choose_layer(Walker(small()), group, census, schedule)
    if census.layer.rank and rank - census.layer.rank > DEEPEST and not schedule.stop.due():
        census.start_from(Layer())  # it was resumed, and the symmetries were not found again
    if census.slicing:
        from shatter.counting.symmetry.orbits import walk_in_slices

        walk_in_slices(Walker(small()), census, schedule)
    elif not schedule.stop.due() and census.layer.rank:
        walk_tree(small(), census, schedule)
    elif not schedule.stop.due():  # Below the empty flat, the tree's shape may depend on the coordinates.
        walk_tree(ModularVectors(vectors, rank, census.attempt, minor_bound(vectors)), census, schedule)


def _general_by_shortcut(vectors: Sequence[Coordinates], schedule: Schedule) -> bool:
    """With few points for their dimension, proving general position is far quicker than counting."""
    n, rank = len(vectors), len(vectors[0])
    seconds = min(_LONGEST_SHORTCUT, (schedule.stop.deadline - time.time()) / 2)
    if n >= 2 * rank or position_work(n, rank) > max(seconds, 0) * SECOND:
        return False
    return bool(find_dependent(list(map(whole_multiple, vectors)), schedule)[0])
