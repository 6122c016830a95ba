"""The three ways in which a tree network plays the modes of atoms. `docs/reference/lemmas.md` proves each.

The entries of the tree's cross are its *coordinates*, and each mode of an atom's copy takes the next few.
`inputs` gives the tensors of that copy's points, `coordinates` the values that realise one pattern of them,
and `cores` gives the cross all the values that were asked for.
"""

import bisect
import math
import random
from fractions import Fraction

import numpy as np

from shatter.capacity.explicit_sets.cross import Cross
from shatter.capacity.explicit_sets.explicit_set import ExplicitSet, assembled, corner, modes_of
from shatter.checker.lemmas.parts import counter_and_rest
from shatter.model.network import Network
from shatter.networks.graph import bond_ends


class AtomMode:
    """One mode of an atom, in a basis where its first point is (1, 0, …, 0).

    `vectors` has the points in that basis, with `width` entries after the first. In a mode of size 2, the
    realiser (1, u) changes the sign of the point (a, b) at u = −a/b. A point's *place* is the rank of that
    number, from 1, or 0 if b = 0. It has the sign `signs[i]` if u lies above it, and else the other.
    """

    def __init__(self, vectors: np.ndarray) -> None:
        self._first = vectors[0]
        lead = int(np.argmax(self._first != 0))
        self._rest = [j for j in range(vectors.shape[1]) if j != lead]
        self.width = len(self._rest)
        along = vectors[:, lead] * np.sign(self._first[lead])
        across = abs(self._first[lead]) * vectors[:, self._rest] - np.outer(along, self._first[self._rest])
        self.vectors = np.column_stack([along, across])
        pairs = list(zip(along, across.sum(axis=1)))
        self._zeros = sorted({Fraction(-a, b) for a, b in pairs if b})
        self.places = np.array([1 + self._zeros.index(Fraction(-a, b)) if b else 0 for a, b in pairs])
        self.signs = np.array([np.sign(b or a) for a, b in pairs], np.int8)

    def slopes(self, realiser: np.ndarray) -> list[Fraction]:
        """The realiser in this basis, scaled to begin with 1, and without that 1."""
        return [Fraction(realiser[j], realiser @ self._first) for j in self._rest]

    def cut(self, realiser: np.ndarray) -> int:
        """How many places lie below the realiser."""
        return bisect.bisect_left(self._zeros, self.slopes(realiser)[0])


def atom_modes(atom: ExplicitSet) -> list[AtomMode]:
    rows = atom.rows("factors").astype(object)
    return [AtomMode(vectors) for vectors in np.split(rows, np.cumsum(atom.network.shape[:-1]), axis=1)]


class LinearTree:
    """The cross takes the realiser's own values, so an input is a linear combination of its entries."""

    first_coordinate = 1
    uses_places = False

    def __init__(self, part: Network) -> None:
        self.cross = Cross(part)

    def entries(self, which: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The entries that the numbers from `inputs` stand for, and those numbers as their rows."""
        return self.cross.entries, which

    def inputs(self, mode: AtomMode, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`which` and `weights` for copies that start at these coordinates, by (copy, point, term)."""
        which = starts[:, None] + np.arange(-1, mode.width)
        which[:, 0] = 0
        return which[:, None], mode.vectors[None]

    def coordinates(self, mode: AtomMode, realiser: np.ndarray) -> list[Fraction]:
        return mode.slopes(realiser)

    def _generic_values(self, wanted: list[Fraction], bits: int, noise: int) -> np.ndarray:
        """Integers over 2^bits for the wanted values, and 1 for the others, each plus less than `noise`."""
        rng = random.Random(bits)
        values = wanted + [Fraction(1)] * (len(self.cross.entries) - len(wanted))
        return np.array([math.floor(value * 2**bits) + rng.randrange(noise) for value in values], object)

    def cores(self, wanted: list[Fraction], bits: int) -> list[np.ndarray]:
        return self.cross.cores(self._generic_values([Fraction(1), *wanted], bits, 1 << 3 * bits // 4), bits)


class RatioTree(LinearTree):
    """All values are positive, and each entry's ratio to its parent says where one mode of size 2 is cut. The
    two differ in one mode, so a combination of them is a product input."""

    uses_places = True

    def __init__(self, part: Network, most_points: int) -> None:
        super().__init__(part)
        self._scale = most_points

    def inputs(self, mode: AtomMode, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        which = np.column_stack([starts, self.cross.parents[starts]])
        weights = np.column_stack([np.full(len(mode.places), self._scale), -self._scale - mode.places])
        return which[:, None], weights[None]

    def coordinates(self, mode: AtomMode, realiser: np.ndarray) -> list[Fraction]:
        return [1 + (mode.cut(realiser) + Fraction(1, 4)) / self._scale]

    def cores(self, wanted: list[Fraction], bits: int) -> list[np.ndarray]:
        values = self._generic_values([Fraction(1), *wanted], bits, (1 << bits) // (2 * self._scale))
        parents_first = np.argsort((self.cross.entries != 0).sum(axis=1))
        for entry in parents_first[1:]:
            values[entry] = values[entry] * values[self.cross.parents[entry]] >> bits
        return self.cross.cores(values, bits)


class OffsetTree(LinearTree):
    """The tree gives W′(e) − t, where the modes of one branch, its counter, hold the digits of the offset t.
    So W′(e) says where one mode of size 2 is cut."""

    first_coordinate = 0
    uses_places = True

    def __init__(self, part: Network, junction: tuple[int, ...], most_points: int) -> None:
        self._part = part
        self._bond, self._top = junction
        self._offsets = most_points
        counter, self._rest = counter_and_rest(part, *junction)
        super().__init__(self._rest.network)
        self._strides: dict[int, int] = {}
        stride = 1
        for index in sorted({i for core in counter for i in part.cores[core]} & part.modes):
            self._strides[index] = stride
            stride = min(stride * part.sizes[index], most_points)

    def entries(self, which: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        used, rows = np.unique(which, return_inverse=True)
        coordinates, offsets = np.divmod(used, self._offsets)
        entries = np.zeros((len(used), len(self._part.output)), np.min_scalar_type(max(self._part.shape)))
        entries[:, modes_of(self._part, self._rest)] = self.cross.entries[coordinates]
        for index, stride in self._strides.items():
            entries[:, index] = offsets // stride % self._part.sizes[index]
        return entries, rows.reshape(which.shape)

    def inputs(self, mode: AtomMode, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        which = starts[:, None] * self._offsets + mode.places
        return which[:, :, None], np.ones((1, 1, 1), np.int64)

    def coordinates(self, mode: AtomMode, realiser: np.ndarray) -> list[Fraction]:
        return [mode.cut(realiser) + Fraction(1, 4)]

    def _fill_counter(self, cores: list[np.ndarray], one: int) -> None:
        """Each core of the counter passes (1, t) towards the junction, where t sums the digits below it."""
        part = self._part
        ends = bond_ends(part)
        stack = [(self._top, self._bond)]
        while stack:
            core, up = stack.pop()
            axes = dict(zip(part.cores[core], np.indices(part.core_shapes[core], sparse=True)))
            below = [index for index in axes if index in ends and index != up]
            stack += [(sum(ends[bond]) - core, bond) for bond in below]
            incoming = sum(axes[bond] for bond in below)
            digits = sum(axes[index] * self._strides[index] for index in axes if index not in ends)
            passed_on = (axes[up] == incoming) & (incoming < 2)
            added = np.where((axes[up] == 1) & (incoming == 0), digits, 0)
            cores[core] = np.broadcast_to(passed_on + added, part.core_shapes[core]).astype(object) * one

    def cores(self, wanted: list[Fraction], bits: int) -> list[np.ndarray]:
        part = self._part
        one = 1 << bits
        narrower = self.cross.cores(self._generic_values(wanted, bits, one // 2), bits)
        cores = assembled(part, [], [], 0)
        # W′ has all values of a bond but the last, which carries the constant that meets t.
        spare = dict.fromkeys(bond_ends(part), -1) | {self._bond: 1}
        for core, values in zip(self._rest.cores, narrower):
            cores[core][corner(part, core, set(self._rest.indices))][tuple(map(slice, values.shape))] = values
            constant = tuple(spare.get(index, slice(None)) for index in part.cores[core])
            cores[core][constant] = -one if self._bond in part.cores[core] else one
        self._fill_counter(cores, one)
        return cores
