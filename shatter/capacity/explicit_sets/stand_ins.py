"""The three ways in which a tree stands in for modes of atoms. Each is a proof in `docs/lemmas.md`.

A stand-in hands out its coordinates one after another. `inputs` gives the tensors of the points that use
some, `steer` sets those coordinates for one pattern, and `cores` then meets all that were set.
"""

import bisect
import math
import random
from fractions import Fraction

import numpy as np

from shatter.capacity.explicit_sets.cross import Cross
from shatter.capacity.explicit_sets.named_set import assembled, corner, modes_of
from shatter.checker.lemmas.parts import counter_and_rest
from shatter.model.network import Network
from shatter.networks.graph import bond_ends


class AtomMode:
    """One mode of an atom, in a basis where its first point is (1, 0, …, 0).

    With size 2, a point's sign is `signs[i]` if its place is at most the realiser's cut, and else the other.
    """

    def __init__(self, vectors: np.ndarray) -> None:
        self._first, lead = vectors[0], int(np.argmax(vectors[0] != 0))
        self._rest = [j for j in range(vectors.shape[1]) if j != lead]
        along = vectors[:, lead] * np.sign(self._first[lead])
        across = abs(self._first[lead]) * vectors[:, self._rest] - np.outer(along, self._first[self._rest])
        self.coordinates, self.width = np.column_stack([along, across]), len(self._rest)
        zeros = [Fraction(-a, b) if b else None for a, b in zip(along, across.sum(axis=1))]
        self._zeros = sorted({zero for zero in zeros if zero is not None})
        self.places = np.array([0 if zero is None else 1 + self._zeros.index(zero) for zero in zeros])
        self.signs = np.array([np.sign(b or a) for a, b in zip(along, across.sum(axis=1))], np.int8)

    def slopes(self, realiser: np.ndarray) -> list[Fraction]:
        """The realiser in this basis, scaled to begin with 1, and without that 1."""
        return [Fraction(realiser[j], realiser @ self._first) for j in self._rest]

    def cut(self, realiser: np.ndarray) -> int:
        return bisect.bisect_left(self._zeros, self.slopes(realiser)[0])


class Linear:
    """The cross takes the realiser's own values, so an input is a combination of its entries."""

    first, uses_places = 1, False

    def __init__(self, part: Network) -> None:
        self.cross = Cross(part)

    def entries(self, which: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The entries that the numbers from `inputs` stand for, and those numbers as their rows."""
        return self.cross.entries, which

    def inputs(self, mode: AtomMode, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`which` and `weights` for copies that start at these coordinates, by (copy, point, term)."""
        which = np.where(np.arange(mode.width + 1) > 0, starts[:, None] + np.arange(-1, mode.width), 0)
        return which[:, None], mode.coordinates[None]

    def steer(self, mode: AtomMode, realiser: np.ndarray) -> list[Fraction]:
        return mode.slopes(realiser)

    def _jittered(self, wanted: list[Fraction], bits: int, spread: int) -> np.ndarray:
        """Integers over 2^bits for the wanted values, and 1 for the others. Noise below `spread` makes them
        generic."""
        rng, wanted = random.Random(bits), wanted + [Fraction(1)] * (len(self.cross.entries) - len(wanted))
        return np.array([math.floor(value * 2**bits) + rng.randrange(spread) for value in wanted], object)

    def cores(self, wanted: list[Fraction], bits: int) -> list[np.ndarray]:
        return self.cross.cores(self._jittered([Fraction(1), *wanted], bits, 1 << 3 * bits // 4), bits)


class Ratios(Linear):
    """All values are positive, and each entry's ratio to its parent says where one mode of size 2 is cut. The
    two differ in one mode, so a combination of them is a product input."""

    uses_places = True

    def __init__(self, part: Network, most_points: int) -> None:
        super().__init__(part)
        self._scale = most_points

    def inputs(self, mode: AtomMode, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weights = np.column_stack([np.full(len(mode.places), self._scale), -self._scale - mode.places])
        return np.column_stack([starts, self.cross.parents[starts]])[:, None], weights[None]

    def steer(self, mode: AtomMode, realiser: np.ndarray) -> list[Fraction]:
        return [1 + (mode.cut(realiser) + Fraction(1, 4)) / self._scale]

    def cores(self, wanted: list[Fraction], bits: int) -> list[np.ndarray]:
        values = self._jittered([Fraction(1), *wanted], bits, (1 << bits) // (2 * self._scale))
        for entry in np.argsort((self.cross.entries != 0).sum(axis=1))[1:]:
            values[entry] = values[entry] * values[self.cross.parents[entry]] >> bits
        return self.cross.cores(values, bits)


class Counter(Linear):
    """The tree gives W′(e) − t, where the counter's modes spell t. So W′(e) says where one mode is cut."""

    first, uses_places = 0, True

    def __init__(self, part: Network, junction: tuple[int, ...], most_points: int) -> None:
        self._part, (self._bond, self._top), self._words = part, junction, most_points
        self._counter, self._rest = counter_and_rest(part, *junction)
        super().__init__(self._rest.network)
        self._strides, stride = dict[int, int](), 1
        for index in sorted({i for core in self._counter for i in part.cores[core]} & set(part.output)):
            self._strides[index], stride = stride, min(stride * part.sizes[index], most_points)

    def entries(self, which: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        used, rows = np.unique(which, return_inverse=True)
        entries = np.zeros((len(used), len(self._part.output)), np.min_scalar_type(max(self._part.shape)))
        entries[:, modes_of(self._part, self._rest)] = self.cross.entries[used // self._words]
        for index, stride in self._strides.items():
            entries[:, index] = used % self._words // stride % self._part.sizes[index]
        return entries, rows.reshape(which.shape)

    def inputs(self, mode: AtomMode, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (starts[:, None] * self._words + mode.places)[:, :, None], np.ones((1, 1, 1), np.int64)

    def steer(self, mode: AtomMode, realiser: np.ndarray) -> list[Fraction]:
        return [mode.cut(realiser) + Fraction(1, 4)]

    def _count(self, cores: list[np.ndarray], one: int) -> None:
        """Each core of the counter passes (1, t) towards the junction, where t is what is spelt below it."""
        part, ends, stack = self._part, bond_ends(self._part), [(self._top, self._bond)]
        while stack:
            core, up = stack.pop()
            axes = dict(zip(part.cores[core], np.indices(part.core_shapes[core], sparse=True)))
            below = [index for index in axes if index in ends and index != up]
            stack += [(sum(ends[bond]) - core, bond) for bond in below]
            taken, own = (
                sum(axes[bond] for bond in below),
                sum(axes[i] * self._strides[i] for i in axes if i not in ends),
            )
            passed = (axes[up] == taken) * (taken < 2) + (axes[up] == 1) * (taken == 0) * own
            cores[core] = np.broadcast_to(passed, part.core_shapes[core]).astype(object) * one

    def cores(self, wanted: list[Fraction], bits: int) -> list[np.ndarray]:
        part, one, ends = self._part, 1 << bits, bond_ends(self._part)
        inner = self.cross.cores(self._jittered(wanted, bits, one // 2), bits)
        cores = assembled(part, [], [], 0)
        for core, values in zip(self._rest.cores, inner):
            # W′ has all values of a bond but the last, which carries the constant that meets t.
            cores[core][corner(part, core, set(self._rest.indices))][tuple(map(slice, values.shape))] = values
            spare = tuple(
                1 if i == self._bond else -1 if i in ends else slice(None) for i in part.cores[core]
            )
            cores[core][spare] = -one if self._bond in part.cores[core] else one
        self._count(cores, one)
        return cores
