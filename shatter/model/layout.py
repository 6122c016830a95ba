"""The map from the parameter vector θ to a network's cores, and all that follows from it.

Nothing else knows where a core lies in θ, what degree W has, or which changes of sign are symmetries.
"""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from shatter.model.points import Points
from shatter.model.vector import flatten, unflatten

Flip = tuple[int, int]
"""(mode, value): negate the slice of W where that mode has that value. `WHOLE` negates all of W."""
WHOLE: Flip = (-1, 0)


class Layout:
    """θ is the cores one after another, each flattened in C order. So every entry of a core is a parameter of
    its own, and each entry of W is a homogeneous polynomial whose `degree` is the number of cores.

    Core c is `θ[spans[c]]` and has `sizes[c]` entries; compiled code reads the spans' ends, `bounds`.
    `carriers[m]` is the first core that mode m lies on. Multiplying `θ[linear]` by c multiplies W by c.
    """

    def __init__(self, cores: Sequence[tuple[int, ...]], output: Sequence[int], sizes: Sequence[int]) -> None:
        self._cores, self._output, self._extents = cores, output, dict(enumerate(sizes))
        self.shapes = tuple(tuple(sizes[index] for index in core) for core in cores)
        self.sizes = tuple(map(math.prod, self.shapes))
        self.bounds = (0, *itertools.accumulate(self.sizes))
        self.spans = tuple(itertools.starmap(slice, itertools.pairwise(self.bounds)))
        self.size, self.degree, self.linear = self.bounds[-1], len(cores), self.spans[0]
        first = {index: c for c, core in reversed(list(enumerate(cores))) for index in core}
        self.carriers = tuple(first[index] for index in output)

    def core(self, theta: np.ndarray, core: int) -> np.ndarray:
        """The core as a view of θ."""
        return theta[self.spans[core]].reshape(self.shapes[core])

    def cores(self, theta: np.ndarray) -> list[np.ndarray]:
        return [self.core(theta, core) for core in range(len(self.shapes))]

    def theta(self, cores: Iterable[Any]) -> np.ndarray:
        """The inverse of `cores`."""
        return np.concatenate([np.ravel(core) for core in cores])

    def places(self, core: int) -> np.ndarray:
        """The positions in θ of all the core's entries."""
        return np.arange(*self.bounds[core : core + 2])

    def norms(self, theta: np.ndarray) -> np.ndarray:
        """The Euclidean norm of each core."""
        return np.sqrt(np.add.reduceat(theta**2, self.bounds[:-1]))

    def positions(self, core: int, coordinates: Mapping[int, Any], count: int) -> np.ndarray:
        """Where in θ the core has `count` entries, given each index's values. A missing index is 0."""
        return self.bounds[core] + flatten(coordinates, self._cores[core], self._extents, count)

    def entries(self, core: int, at: np.ndarray) -> tuple[slice, dict[int, np.ndarray]]:
        """Which of the increasing positions `at` the core reads, and each index's values there."""
        part = slice(*np.searchsorted(at, self.bounds[core : core + 2]).tolist())
        return part, unflatten(at[part] - self.bounds[core], self._cores[core], self._extents)

    def readers(self, at: np.ndarray) -> tuple[int, ...]:
        """The cores that read any of these positions."""
        return tuple(np.flatnonzero(np.bincount(np.searchsorted(self.bounds[1:], at, "right"))).tolist())

    def flips(self, points: Points, row: int) -> set[Flip]:
        """The flips that negate F at this point. Each flip negates or keeps F at every other point.

        A threshold is not negated with W, so points that have one allow no flips.
        """
        if points.has_thresholds:
            return set()
        return set(enumerate(points.rows[row].tolist())) if points.kind == "indices" else {WHOLE}

    def negated(self, flip: Flip, at: np.ndarray) -> np.ndarray:
        """The places in `at`, which are increasing positions in θ, whose values the flip negates."""
        mode, value = flip
        part, coordinates = self.entries(self.carriers[max(mode, 0)], at)
        places = np.arange(part.start, part.stop)
        return places if flip == WHOLE else places[coordinates[self._output[mode]] == value]
