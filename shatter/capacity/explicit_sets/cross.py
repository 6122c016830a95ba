"""Cross interpolation: entries that a tree network can give any generic values, and the cores that do so."""

import math
from functools import cached_property

import numpy as np
from flint import fmpz_mat

from shatter.model import limits
from shatter.model.network import Network
from shatter.networks.gauge import useful_sizes
from shatter.networks.graph import bond_ends

_MOST_INDICES = 25 * limits.COORDINATES  # most take one byte


class Cross:
    """`entries` has a row for each free parameter, and the first is all zeros.

    Each side of a bond takes the first tuples in mixed radix. So lowering any digit of an entry gives another
    entry, and the entries are all linked by changes of one mode.
    """

    def __init__(self, network: Network) -> None:
        self.network = network
        self.sizes = useful_sizes(network)
        self._modes = network.mode_of
        self._ends = {bond: cores for bond, cores in bond_ends(network).items() if self.sizes[bond] > 1}
        entries = sum(math.prod(self.sizes[index] for index in core) for core in network.cores)
        limits.require_within(entries * len(self._modes), _MOST_INDICES, "indices in the cross of a tree")
        self._dtype = np.min_scalar_type(max(network.shape))
        self._up = self._bonds_to_parents()
        # `_far[core, bond]` are the tuples for the far side of the bond, as seen from the core.
        self._far: dict[tuple[int, int], np.ndarray] = {}
        children = [(core, bond) for core, bond in self._up.items() if bond is not None]
        parents = [(self._across(core, bond), bond) for core, bond in children]
        for core, bond in [*reversed(children), *parents]:
            others = sorted(set(network.cores[core]) - {bond}, key=lambda i: (i not in self._modes, i))
            self._far[self._across(core, bond), bond] = self._tuples(core, others, self.sizes[bond])
        self._numbers: dict[bytes, int] = {}
        self._crosses = [self._number(self._tuples(c, [*core])) for c, core in enumerate(network.cores)]
        self.entries = np.frombuffer(b"".join(self._numbers), self._dtype).reshape(-1, len(self._modes))

    def _across(self, core: int, bond: int) -> int:
        """The core at the other end of the bond."""
        return sum(self._ends[bond]) - core

    def _bonds_to_parents(self) -> dict[int, int | None]:
        """The bond from each core towards the first core of its tree. Parents come before their children."""
        up: dict[int, int | None] = {}
        stack: list[tuple[int, int | None]] = [(c, None) for c in reversed(range(len(self.network.cores)))]
        while stack:
            core, bond = stack.pop()
            if core not in up:
                up[core] = bond
                stack += [(self._across(core, i), i) for i in self.network.cores[core] if i in self._ends]
        return up

    def _tuples(self, core: int, indices: list[int], count: int | None = None) -> np.ndarray:
        """The first combinations, in C order, of a value for each mode and a far tuple for each bond."""
        left = np.arange(count or math.prod(self.sizes[index] for index in indices))
        tuples = np.zeros((len(left), len(self._modes)), self._dtype)
        for index in reversed(indices):
            left, digits = np.divmod(left, self.sizes[index])
            if index in self._modes:
                tuples[:, self._modes[index]] = digits
            elif index in self._ends:
                tuples += self._far[core, index][digits]
        return tuples

    def _number(self, tuples: np.ndarray) -> np.ndarray:
        return np.array([self._numbers.setdefault(row.tobytes(), len(self._numbers)) for row in tuples])

    @cached_property
    def parents(self) -> np.ndarray:
        """For each entry, the one with its last non-zero digit set to 0."""
        lowered = self.entries.copy()
        lowered[np.arange(len(lowered)), -1 - (lowered[:, ::-1] != 0).argmax(axis=1)] = 0
        return self._number(lowered)

    def _over_pivot(self, block: np.ndarray, values: np.ndarray, core: int, bond: int) -> np.ndarray:
        """The core's block, times the inverse of the bond's pivot, rounded down."""
        near = self._far[self._across(core, bond), bond]
        far = self._far[core, bond]
        pivot = values[self._number((far[:, None] + near).reshape(-1, far.shape[1]))].reshape(len(far), -1)
        axis = self.network.cores[core].index(bond)
        columns = np.moveaxis(block, axis, 0)
        solved = fmpz_mat(pivot.tolist()).solve(fmpz_mat(columns.reshape(len(far), -1).tolist()))
        rounded = np.array([int(entry.floor()) for entry in solved.entries()], object)
        return np.moveaxis(rounded.reshape(columns.shape), 0, axis)

    def cores(self, values: np.ndarray, bits: int) -> list[np.ndarray]:
        """Cores for these values of the entries, both as integers over 2^bits and so rounded. Raises
        `ZeroDivisionError` if the values are not generic."""
        found = []
        for core, (indices, cross) in enumerate(zip(self.network.cores, self._crosses)):
            block = values[cross].reshape([self.sizes[index] for index in indices])
            if (bond := self._up[core]) is not None:
                block = self._over_pivot(block << bits, values, core, bond)
            elif core:  # the root of another tree, which a bond of size 1 joins to the first
                block = np.asarray((block << bits) // values[0], object)
            found.append(np.zeros(self.network.core_shapes[core], object))
            found[-1][tuple(map(slice, block.shape))] = block
        return found
