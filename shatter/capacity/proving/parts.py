"""The search for the best cut of a network into parts, and the best packing of atoms into them."""

import itertools
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
from typing import NamedTuple

from shatter.capacity.proving.atoms import FEWEST_MODES, LARGEST_MODE, Atom, random_atom, stored_atoms
from shatter.capacity.proving.cuts import Cutter, Groups
from shatter.capacity.proving.dims import Dims
from shatter.capacity.proving.packing import pack, placements
from shatter.checker.lemmas.parts import Counters, Packing, counter_and_rest, counter_words, is_outer_product
from shatter.checker.lemmas.step import Step
from shatter.model.errors import InvalidCertificate
from shatter.model.network import Network
from shatter.networks.cutting import cut
from shatter.networks.gauge import tree_dimension
from shatter.networks.graph import bond_ends

_EFFORT = 4000  # stages of a final packing, times its parts
_FINALISTS = 3


class _Offer(NamedTuple):
    """The room of each part and the atoms that may go there. Counters also have their junctions."""

    room: list[int]
    atoms: list[Atom]
    junctions: tuple[tuple[int, int], ...] = ()


@lru_cache(maxsize=1024)
def _junction(part: Network, words: int) -> tuple[tuple[int, int], int, int] | None:
    """Where to cut off the smallest counter of so many words: the junction, the room left, and its words."""
    ends = bond_ends(part)
    if not tree_dimension(part) or len(ends) != len(part.cores) - 1:
        return None
    waiting = [sum(index in ends for index in core) for core in part.cores]
    below = [counter_words(part, [core]) for core in range(len(part.cores))]
    leaves, options = [core for core, bonds in enumerate(waiting) if bonds == 1], []
    for core in leaves:
        bond = next((index for index in part.cores[core] if index in ends), None)
        if bond is not None and below[core] >= words:
            options.append((below[core], bond, core))
        elif bond is not None:
            parent = sum(ends.pop(bond)) - core
            below[parent], waiting[parent] = below[parent] * below[core], waiting[parent] - 1
            leaves += [parent] * (waiting[parent] == 1)
    for spelt, bond, core in sorted(options)[:2]:
        try:
            return (bond, core), tree_dimension(counter_and_rest(part, bond, core)[1].network) or 0, spelt
        except InvalidCertificate:
            continue  # The other side has no mode, or the part is not connected.
    return None


class Parts:
    """Packings for one network. With `named`, only atoms whose points are known are used, and with
    `brief` only those that are checked at once."""

    def __init__(self, network: Network, dims: Dims, named: bool = False, brief: bool = False) -> None:
        self.network, self.dims, self.named, self.brief = network, dims, named, brief
        self.cutter = Cutter(network)
        self._parts = cache(lambda groups: [part.network for part in cut(network, groups)])
        self._estimate = cache(dims.estimate)

    def _atoms(self, room: list[int], wide: bool) -> list[Atom]:
        allowed = (atom for atom in stored_atoms() if not (self.brief and atom.costly))
        found = [atom for atom in allowed if wide or max(atom.shape) == 2]
        shape = tuple(sorted((min(each + 1, LARGEST_MODE) for each in room if each), reverse=True))
        if len(shape) >= FEWEST_MODES and not self.named:
            found += map(random_atom, {(2,) * len(shape), shape if wide else (2,) * len(shape)})
        return found

    def _offer(self, quantity: str, groups: Groups, dim: Callable[[Network], int]) -> _Offer | None:
        parts = self._parts(groups)
        if quantity != "vc-indices":
            room = [dim(part) - 1 for part in parts]
            linear = all(len(part.cores) == 1 and is_outer_product(part) for part in parts)
            return _Offer(room, self._atoms(room, linear or quantity == "vc-dense"))
        if any(part.entries < 4 for part in parts):
            return None
        atoms = [atom for atom in self._atoms([1] * len(parts), False) if len(atom.shape) <= len(parts)]
        # The estimate of random orders may be a few points short.
        most = max(atom.points + (atom not in stored_atoms()) * (2 + atom.points // 200) for atom in atoms)
        found = [_junction(part, most) for part in parts]
        if not all(found):
            return None
        junctions, rooms, _ = zip(*filter(None, found))
        return _Offer(list(rooms), atoms, junctions)

    def _value(self, quantity: str, groups: Groups) -> int:
        offer = self._offer(quantity, groups, self._estimate)
        return pack(offer.room, offer.atoms)[0] if offer else 0

    def _prove(self, quantity: str, groups: Groups) -> Step | None:
        if (offer := self._offer(quantity, groups, lambda part: self.dims.prove(part).value)) is None:
            return None
        placed, atoms = placements(pack(offer.room, offer.atoms, _EFFORT // len(offer.room))[1])
        if quantity == "vc-indices":
            return Counters(groups, offer.junctions, placed).apply(self.network, quantity, *atoms)
        dims = map(self.dims.prove, self._parts(groups))
        return Packing(groups, placed).apply(self.network, quantity, *dims, *atoms)

    def _cuts(self, quantity: str) -> list[Groups]:
        """The most promising, from a coarse scan of the number of parts and then a climb from its best."""
        modes, cutter = len(self.network.shape), self.cutter
        values = cache(partial(self._value, quantity))
        branches, tried = cache(cutter.branches), dict[Groups, int]()

        def value(groups: Groups) -> int:
            return tried.setdefault(groups, values(groups))

        def climb(count: int, singles: int) -> None:
            stride = max(1, count // 8)
            while stride:
                near = itertools.product(
                    (count, count - stride, count + stride), (singles, singles - 1, singles + 1)
                )
                allowed = (
                    each
                    for each in near
                    if each[0] >= 2 and 0 <= each[1] <= (modes - each[0]) * (singles > 0)
                )
                found = max(allowed, key=lambda each: value(branches(*each)), default=(count, singles))
                stride //= 1 + (found == (count, singles))
                count, singles = found

        counts = sorted(
            {min(modes, count) for count in (*range(2, 10), *(int(8 * 1.4**n) for n in range(20)))}
        )
        # Random orders want a few parts of one mode, about as many as the bits of their number of points.
        flips = min(modes // 3, max(1, self.network.parameters.bit_length() - 4))
        for singles in {0, flips if quantity == "vc-dense" and not self.named and modes >= 12 else 0}:
            options = [count for count in counts if count + singles <= modes] or [1]
            climb(max(options, key=lambda count: value(branches(count, singles))), singles)
            for tiling in cutter.tilings():
                if 1 < tiling[0] * tiling[1] <= 100:
                    value(cutter.tiles(*tiling, singles))
        # A rank costs far more than a packing.
        finalists = _FINALISTS if tree_dimension(self.network) or not cutter.grid else 1
        return sorted(tried, key=lambda groups: -tried[groups])[:finalists]

    def steps(self, quantity: str) -> Iterator[Step | None]:
        """Bounds on vc-indices, vc-factors or vc-dense."""
        singles = self.cutter.branches(len(self.network.shape), len(self.network.shape))
        for groups in [singles] if is_outer_product(self.network) else self._cuts(quantity):
            yield self._prove(quantity, groups)
