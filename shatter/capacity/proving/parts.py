"""The search for the best cut of a network into parts, and the best packing of atoms into them."""

import itertools
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
from typing import NamedTuple

from shatter.capacity.proving.atoms import Atom, stored_atoms
from shatter.capacity.proving.cuts import Cutter, Groups, PartShapes, Way, is_layered
from shatter.capacity.proving.dims import estimated_dim, has_hidden_gauge, proved_dim
from shatter.capacity.proving.packing import pack, placements
from shatter.capacity.proving.random_atoms import random_atoms
from shatter.checker.lemmas.parts import Counters, Packing, counter_and_rest, counter_words, is_outer_product
from shatter.checker.lemmas.step import Step
from shatter.model import limits
from shatter.model.errors import InvalidCertificate
from shatter.model.network import Network
from shatter.networks.cutting import cut
from shatter.networks.gauge import tree_dimension
from shatter.networks.graph import bond_ends

_EFFORT = 4000  # stages of a final packing, times its parts
_FINALISTS = 3
# On a grid this wide, tiles beat all but a few bands.
_WIDE_GRID = 6
_MOST_BANDS = 5
_MOST_TILES = 100
_NARROWED_PARTS = 4
_POLISHED_CORES = 128  # With more, each shift gains little and costs ranks.
_ROUGH_REACH = 4  # strides in the number of parts
# How far the estimate of a packing may be out: for large atoms, and where parts have hidden gauge.
_ESTIMATE_ERROR = 0.002
_HIDDEN_GAUGE_ERROR = 0.1
_FEWEST_MODES = 7  # With fewer, random orders are no match for the records.
_COUNTS = (*range(2, 10), *(int(8 * 1.4**n) for n in range(20)))  # of parts, in the coarse scan
# Past the records' number of modes, more parts only lose room. The scan ends at this share of its best.
_FEW_PARTS = 16
_PAST_THE_BEST = 0.9


class _Cut(NamedTuple):
    way: Way
    parts: int
    singles: int


class _Offer(NamedTuple):
    """The room of each part and the atoms that may go there. Counters also have their junctions."""

    room: list[int]
    atoms: list[Atom]
    junctions: tuple[tuple[int, int], ...] = ()


@lru_cache(maxsize=1024)
def _junction(part: Network, points: int) -> tuple[tuple[int, int], int] | None:
    """Where to cut off the smallest counter with an entry for each point: the junction, and the room left."""
    ends = bond_ends(part)
    if not tree_dimension(part) or len(ends) != len(part.cores) - 1:
        return None
    bonds_left = [sum(index in ends for index in core) for core in part.cores]
    entries_below = [counter_words(part, [core]) for core in range(len(part.cores))]
    leaves = [core for core, bonds in enumerate(bonds_left) if bonds == 1]
    options = []
    for core in leaves:
        bond = next((index for index in part.cores[core] if index in ends), None)
        if bond is None:
            continue
        if entries_below[core] >= points:
            options.append((entries_below[core], bond, core))
            continue
        parent = sum(ends.pop(bond)) - core
        entries_below[parent] *= entries_below[core]
        bonds_left[parent] -= 1
        if bonds_left[parent] == 1:
            leaves.append(parent)
    for _, bond, core in sorted(options)[:2]:
        try:
            return (bond, core), tree_dimension(counter_and_rest(part, bond, core)[1].network) or 0
        except InvalidCertificate:
            continue  # The other side has no mode, or the part is not connected.
    return None


def _narrows(parts: list[Network]) -> bool:
    """Whether parts whose ranks are too slow take smaller sizes. If they are many, one more serves."""
    return len(parts) <= _NARROWED_PARTS


def _shape(room: list[int]) -> tuple[int, ...]:
    """That of one atom which takes all the room."""
    return tuple(sorted((min(each + 1, limits.SIZE) for each in room if each), reverse=True))


class Parts:
    """Packings for one network. With `explicit`, only atoms whose points are known are used, and with
    `brief` only those that are checked at once."""

    def __init__(self, network: Network, explicit: bool = False, brief: bool = False) -> None:
        self.network = network
        self.explicit = explicit
        self.brief = brief
        self.cutter = Cutter(network)
        self._modes = len(network.shape)
        self._groups = cache(lambda choice: choice.way(choice.parts, choice.singles))
        self._parts = cache(PartShapes(network).of)

    def _atoms(self, room: list[int], wide: bool) -> list[Atom]:
        allowed = (atom for atom in stored_atoms() if not (self.brief and atom.costly))
        found = [atom for atom in allowed if wide or max(atom.shape) == 2]
        shape = _shape(room)
        if len(shape) >= _FEWEST_MODES and not self.explicit:
            found += random_atoms((2,) * len(shape))
            if wide and shape[0] > 2:
                found += random_atoms(shape)
        return found

    def _offer(
        self, quantity: str, parts: list[Network], dim: Callable[[Network, bool], int]
    ) -> _Offer | None:
        if quantity != "vc-indices":
            room = [dim(part, _narrows(parts)) - 1 for part in parts]
            linear = all(len(part.cores) == 1 and is_outer_product(part) for part in parts)
            return _Offer(room, self._atoms(room, linear or quantity == "vc-dense"))
        if any(part.entries < 4 for part in parts):
            return None
        atoms = [atom for atom in self._atoms([1] * len(parts), False) if len(atom.shape) <= len(parts)]
        # The estimate of random orders may be a few points short.
        most = max(x.points if x in stored_atoms() else x.points + 2 + x.points // 200 for x in atoms)
        found = [_junction(part, most) for part in parts]
        if not all(found):
            return None
        junctions, rooms = zip(*filter(None, found))
        return _Offer(list(rooms), atoms, junctions)

    def _value(self, quantity: str, groups: Groups, effort: int = 0) -> int:
        offer = self._offer(quantity, self._parts(groups), estimated_dim)
        return pack(offer.room, offer.atoms, effort // len(offer.room))[0] if offer else 0

    def _prove(self, quantity: str, groups: Groups) -> Step | None:
        parts = [part.network for part in cut(self.network, groups)]
        if (offer := self._offer(quantity, parts, lambda *each: proved_dim(*each).value)) is None:
            return None
        placed, atoms = placements(pack(offer.room, offer.atoms, _EFFORT // len(offer.room))[1])
        if quantity == "vc-indices":
            return Counters(groups, offer.junctions, placed).apply(self.network, quantity, *atoms)
        dims = (proved_dim(part, _narrows(parts)) for part in parts)
        return Packing(groups, placed).apply(self.network, quantity, *dims, *atoms)

    def _near(self, choice: _Cut, stride: int) -> Iterator[_Cut]:
        """The cut itself, and then its neighbours.

        Where there are several ways, the value jumps about with the number of parts, so they reach further.
        """
        reach = _ROUGH_REACH if len(self.cutter.ways) > 1 else 1
        singles = (choice.singles, choice.singles - 1, choice.singles + 1) if choice.singles else (0,)
        counts = [choice.parts + stride * n for n in sorted(range(-reach, reach + 1), key=abs)]
        near = [
            *itertools.product([choice.way], counts[:3], singles),
            *itertools.product(self.cutter.ways, counts, [choice.singles]),
        ]
        for way, count, further in near:
            if count >= 2 and (not further or count + further <= self._modes):
                yield _Cut(way, count, further)

    def _climb(self, value: Callable[[Groups], int], singles: int) -> None:
        """Scan the number of parts coarsely, and then try cuts near the best, in ever shorter strides."""

        def value_of(choice: _Cut) -> int:
            return value(self._groups(choice))

        scanned: list[_Cut] = []
        for count in sorted({min(self._modes - singles, count) for count in _COUNTS}):
            scanned.append(max((_Cut(way, count, singles) for way in self.cutter.ways), key=value_of))
            best = max(scanned, key=value_of)
            if count > _FEW_PARTS and value_of(scanned[-1]) < _PAST_THE_BEST * value_of(best):
                break
        stride = max(1, best.parts // 8)
        while stride:
            found = max(self._near(best, stride), key=value_of, default=best)
            if found == best:
                stride //= 2
            best = found

    def _polish(self, value: Callable[[Groups], int], groups: Groups) -> None:
        """Shift the ends of runs of modes for as long as that gains, since layers favour some places."""
        while (better := max([groups, *self.cutter.shifted(groups)], key=value)) != groups:
            groups = better

    def _ranked(self, worth: Callable[[Groups], int], singles: int) -> list[Groups]:
        """The cuts that were tried, the best first."""
        tried: dict[Groups, int] = {}

        def value(groups: Groups) -> int:
            if groups not in tried:
                tried[groups] = worth(groups)
            return tried[groups]

        if min(self.cutter.grid or [0]) < _WIDE_GRID:
            self._climb(value, singles)
        else:
            for count in range(2, _MOST_BANDS + 1):
                value(self.cutter.branches(count, singles))
        for down, across in self.cutter.tilings():
            if 1 < down * across <= _MOST_TILES:
                value(self.cutter.tiles(down, across, singles))
        if is_layered(self.network) and len(self.network.cores) <= _POLISHED_CORES and not singles:
            for start in sorted(tried, key=value, reverse=True)[:2]:
                self._polish(value, start)
        return sorted(tried, key=value, reverse=True)

    def _one_random_atom(self, groups: Groups) -> int:
        shape = _shape([estimated_dim(part) - 1 for part in self._parts(groups)])
        return random_atoms(shape)[0].points if len(shape) >= _FEWEST_MODES else 0

    def _cuts(self, quantity: str) -> list[Groups]:
        """The most promising."""
        value = cache(partial(self._value, quantity))
        found = self._ranked(value, 0)[:_FINALISTS]
        if quantity == "vc-dense" and not self.explicit and self._modes >= 12:
            # Random orders want a few parts of one mode, about as many as the bits of their number of points.
            # They are judged alone, since the records would hide the way to their best cut.
            flips = min(self._modes // 3, max(1, self.network.parameters.bit_length() - 2))
            found += self._ranked(self._one_random_atom, flips)[:_FINALISTS]
        return sorted(dict.fromkeys(found), key=value, reverse=True)[:_FINALISTS]

    def best(self, quantity: str, known: int = 0) -> Step | None:
        """A bound on vc-indices, vc-factors or vc-dense, if one promises to be above what is `known`."""
        if is_outer_product(self.network):
            return self._prove(quantity, self.cutter.branches(self._modes, self._modes))
        values = {groups: self._value(quantity, groups, _EFFORT) for groups in self._cuts(quantity)}
        margin = 1 - (_HIDDEN_GAUGE_ERROR if has_hidden_gauge(self.network) else _ESTIMATE_ERROR)
        if self.cutter.grid:  # Its ranks cost too much to try more than one cut.
            margin = 1
        close = (groups for groups in values if values[groups] >= max(known + 1, *values.values()) * margin)
        steps = filter(None, (self._prove(quantity, groups) for groups in close))
        return max(steps, key=lambda step: step.value, default=None)
