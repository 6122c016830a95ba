"""Finding the permutations of unit vectors and their negatives that keep all the angles.

Of n vectors, *point* i < n is vector i and point n + i is its negative. A *colouring* gives each point a hash
of what is known about it, so that a symmetry keeps colours. Singling out one point after another, the *base*,
ends with all colours different. Singling out other points in their place then gives a permutation.

A graph library would need a vertex for each pair of vectors, and takes longer to load than most counts take.
"""

from collections.abc import Callable

import numpy as np

from shatter.counting.symmetry.group import Group, orbit_labels, scrambled

_ANGLE_STEPS = 2**18
_OFF_CENTRE = 0.381966  # so that no simple fraction lies where the rounding of a cosine changes


class _Search:
    def __init__(
        self, units: np.ndarray, holds: Callable[[np.ndarray], bool], go_on: Callable[[], bool]
    ) -> None:
        self.n, self.holds, self.go_on = len(units), holds, go_on
        cosines = units @ units.T
        angles = (np.abs(cosines) * _ANGLE_STEPS + _OFF_CENTRE).astype(np.uint64)
        self.even = scrambled(angles)
        self.odd = scrambled(self.even) * (np.sign(cosines) * (angles > 0)).astype(np.int64).view(np.uint64)
        self.base: list[int] = []
        self.colourings = [self.refined(np.ones(2 * self.n, np.uint64))]
        while True:
            _, firsts, counts = np.unique(self.colourings[-1], return_index=True, return_counts=True)
            if counts.max() == 1:
                break
            self.base.append(int(firsts[counts.argmax()]))
            self.colourings.append(self.singled_out(self.colourings[-1], self.base[-1]))

    def refined(self, colours: np.ndarray) -> np.ndarray:
        """Add to each point's colour the colours of the others, with their angles to it."""
        for _ in range(2):
            plus, minus = colours[: self.n], colours[self.n :]
            even, odd = self.even @ (plus + minus), self.odd @ (plus - minus)
            colours = scrambled(colours + np.concatenate([even + odd, even - odd]))
        return colours

    def singled_out(self, colours: np.ndarray, point: int) -> np.ndarray:
        colours = colours.copy()
        colours[point] ^= np.uint64(1)
        return self.refined(colours)

    def candidates(self, colours: np.ndarray, depth: int) -> list[int]:
        """The points that have the colour of base point `depth`."""
        return np.flatnonzero(colours == self.colourings[depth][self.base[depth]]).tolist()

    def extended(self, colours: np.ndarray, depth: int, point: int) -> np.ndarray | None:
        """A symmetry that takes the base's colouring at `depth` to this one, and its point to `point`."""
        if not self.go_on():
            return None
        colours, model = self.singled_out(colours, point), self.colourings[depth + 1]
        if not np.array_equal(np.sort(colours), np.sort(model)):
            return None
        if depth + 1 == len(self.base):
            permutation = np.argsort(colours)[np.argsort(np.argsort(model))]
            lines = permutation.reshape(2, -1) % self.n
            return permutation if np.array_equal(*lines) and self.holds(lines[0]) else None
        for following in self.candidates(colours, depth + 1):
            if (found := self.extended(colours, depth + 1, following)) is not None:
                return found
        return None


def find_group(units: np.ndarray, holds: Callable[[np.ndarray], bool], go_on: Callable[[], bool]) -> Group:
    """The symmetries of these unit vectors, or some of them if `go_on()` turns false.

    Each generator has passed `holds`, which is given the position that each vector goes to.
    """
    search, n = _Search(units, holds, go_on), len(units)
    generators: list[np.ndarray] = []
    order = 1
    for depth, point in reversed(list(enumerate(search.base))):
        if depth == 0:  # negating every vector moves no line
            generators.append(np.roll(np.arange(2 * n), n))
        colours, tried = search.colourings[depth], [point]
        orbits = orbit_labels(generators, 2 * n)
        for target in search.candidates(colours, depth):
            if orbits[target] in orbits[tried]:
                continue
            if (found := search.extended(colours, depth, target)) is None:
                tried.append(target)
            else:
                generators.append(found)
                orbits = orbit_labels(generators, 2 * n)
        order *= int(np.count_nonzero(orbits == orbits[point]))
    return Group(tuple(search.base), tuple(tuple(each.tolist()) for each in generators), order // 2)
