"""Lemmas in which sets add up, because each has parameters that the earlier ones do not depend on."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from shatter.checker import fields
from shatter.checker.lemmas.step import DIM, VC, Lemma, Step, require
from shatter.model.network import Network
from shatter.model.polling import poll
from shatter.networks.cutting import LEFT_OUT, Part, cut
from shatter.networks.graph import holders

Spelling = tuple[tuple[int, ...], ...]
"""Pairs (index, bond): a core that has both sets the index to a digit of the bond's value."""
Move = tuple[int, int, Spelling]


def _move(value: Any) -> Move:
    mode, size, spelling = fields.listed(value, "a move", 3)
    mode, size = fields.integers([mode, size], "a move")
    return mode, size, fields.integer_lists(spelling, "a spelling")


def _moves(value: Any, what: str) -> tuple[Move, ...]:
    return tuple(map(_move, fields.listed(value, what)))


def _require_same_bonds(inner: Network, network: Network) -> None:
    same = (inner.cores, inner.output) == (network.cores, network.output)
    bonds = set(range(len(network.sizes))) - set(network.output)
    require(
        same and all(inner.sizes[i] == network.sizes[i] for i in bonds),
        "a premise that differs in modes only",
    )


def spelt(
    legs: Sequence[int], pairs: Spelling, sizes: Sequence[int], modes: Collection[int]
) -> dict[int, int]:
    """For each index of a spelling, how many of its values the modes below it can tell apart."""
    found: dict[int, int] = {}
    below: dict[int, int] = {}
    for index, parent in reversed([*((leg, -1) for leg in legs), *pairs]):
        found[index] = sizes[index] if index in modes else min(sizes[index], below.get(index, 1))
        below[parent] = below.get(parent, 1) * found[index]
    return found


def free_in_slice(
    network: Network, ends: Mapping[int, set[int]], sizes: Sequence[int], mode: int, pairs: Spelling
) -> int:
    """How many entries of a slice of W the spelling makes entries of the mode's core, when the indices have
    these `sizes`. `ends` has the cores on each index."""
    require(mode in network.modes and len(ends[mode]) == 1, "a mode that lies on one core")
    (core,) = ends[mode]
    used = set(network.cores[core])
    for pair in pairs:
        require(len(pair) == 2, "a digit and a bond in each pair of a spelling")
        digit, bond = pair
        require(bond in used and bond not in network.modes, "to spell a bond in use")
        require(digit in ends and digit not in used, "a new index for each digit")
        require(ends[digit] & ends[bond], "a core that has both a bond and its digit")
        used.add(digit)
    legs = [index for index in network.cores[core] if index != mode]
    shown = spelt(legs, pairs, sizes, network.modes)
    return math.prod(shown[leg] for leg in legs)


def cores_on_indices(network: Network) -> dict[int, set[int]]:
    return {index: set(cores) for index, cores in holders(network).items()}


@dataclass(frozen=True)
class Slices(Lemma):
    """Each move (mode's index, new size, spelling) adds slices to a mode that lies on one core.

    The spelling lets the other modes show the values of that core's other indices, so that each of so many
    entries of a new slice is a parameter of its own.
    """

    moves: tuple[Move, ...]

    quantities = (*VC, DIM)
    cites = 1
    keys = {"moves": _moves}

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        _require_same_bonds(premises[0].network, network)
        total = premises[0].at_least(quantity)
        sizes = list(premises[0].network.sizes)
        ends = cores_on_indices(network)
        for mode, size, pairs in self.moves:
            poll()
            free = free_in_slice(network, ends, sizes, mode, pairs)
            require(sizes[mode] < size <= network.sizes[mode], "each move to widen its mode, up to its size")
            total += (size - sizes[mode]) * free
            sizes[mode] = size
        require(all(sizes[m] <= network.sizes[m] for m in network.modes), "a premise with no larger mode")
        return total


@dataclass(frozen=True)
class Blocks(Lemma):
    """If every core has a mode, `copies` of a set on separate slices of every mode share no parameter."""

    copies: int

    quantities = (*VC, DIM)
    cites = 1
    keys = {"copies": fields.integer}

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        inner = premises[0].network
        modes = set(network.output)
        _require_same_bonds(inner, network)
        require(all(modes.intersection(core) for core in network.cores), "a mode on every core")
        fits = all(0 < self.copies * small <= large for small, large in zip(inner.shape, network.shape))
        require(fits, "room for the copies in every mode")
        return self.copies * premises[0].at_least(quantity)


@dataclass(frozen=True)
class Terms(Lemma):
    """If `bond` lies on every core, W is a sum of independent terms, one for each of its values. The modes
    with the indices `selectors` spell that value, so an input that has a term's word sees that term alone."""

    bond: int
    selectors: tuple[int, ...]

    quantities = (*VC, DIM)
    cites = 1
    keys = {"bond": fields.integer, "selectors": fields.integers}

    def term(self, network: Network) -> Part:
        """One term, without the cores of the selectors."""
        sizes = tuple(1 if index == self.bond else size for index, size in enumerate(network.sizes))
        chosen = set(self.selectors)
        return cut(
            replace(network, sizes=sizes), [LEFT_OUT if chosen & set(core) else 0 for core in network.cores]
        )[0]

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        modes = set(network.output)
        chosen = set(self.selectors)
        everywhere = self.bond not in modes and network.degrees[self.bond] == len(network.cores)
        require(everywhere, "a bond that lies on every core")
        require(len(chosen & modes) == len(self.selectors), "distinct modes as selectors")
        terms = network.sizes[self.bond]
        require(math.prod(network.sizes[index] for index in chosen) >= terms, "a word for each term")
        return terms * premises[0].at_least(quantity, self.term(network).network)
