"""Lemmas about a network that is cut into parts, where `groups[c]` is the part of core c.

An *atom* is a set of product inputs that a rank-one tensor shatters. A part plays one of its modes.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from shatter.checker import fields
from shatter.checker.lemmas.constrained import is_nonnegative, plain_under
from shatter.checker.lemmas.step import DIM, VC, Lemma, Step, require
from shatter.model.network import Network
from shatter.networks.cutting import LEFT_OUT, Part, cut
from shatter.networks.gauge import tree_dimension
from shatter.networks.graph import Components, bond_ends


class Placement(NamedTuple):
    """`copies` of the atom with this number, whose mode j goes to `parts[j]`."""

    atom: int
    copies: int
    parts: tuple[int, ...]


def _placement(value: Any) -> Placement:
    atom, copies, parts = fields.listed(value, "a placement", 3)
    atom, copies = fields.integers([atom, copies], "an atom and its copies")
    return Placement(atom, copies, fields.integers(parts, "parts"))


def read_placements(value: Any, what: str) -> tuple[Placement, ...]:
    return tuple(map(_placement, fields.listed(value, what)))


def is_outer_product(network: Network) -> bool:
    """Whether the network is one vector for each mode, in order. With one mode, it is a linear function."""
    return network.cores == tuple((mode,) for mode in network.output)


def take_room(
    placements: Sequence[Placement], atoms: Sequence[Step], room: list[int], wide: Sequence[bool]
) -> int:
    """The points of atoms that share one. A mode of size d takes d − 1 out of its part's `room`, and only a
    part that is `wide` takes a mode larger than 2."""
    total = 1
    for number, copies, parts in placements:
        require(0 <= number < len(atoms) and copies >= 1, "each placement to name an atom, and copies")
        shape = atoms[number].network.shape
        require(is_outer_product(atoms[number].network), "atoms on rank-one networks")
        require(len(set(parts)) == len(parts) == len(shape), "a part of its own for each mode of an atom")
        for part, size in zip(parts, shape):
            require(0 <= part < len(room) and (size <= 2 or wide[part]), "parts that can take these modes")
            room[part] -= copies * (size - 1)
        total += copies * (atoms[number].at_least("vc-factors") - 1)
    require(min(room) >= 0, "room in each part for its atoms")
    return total


@dataclass(frozen=True)
class OuterProduct(Lemma):
    """Sets of the parts, one cited for each, share one point."""

    groups: tuple[int, ...]

    quantities = (*VC, DIM)
    cites = None
    keys = {"groups": fields.integers}

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        parts = cut(network, self.groups)
        require(len(premises) == len(parts), "one cited step for each part")
        return 1 + sum(step.at_least(quantity, part.network) - 1 for step, part in zip(premises, parts))


@dataclass(frozen=True)
class Packing(Lemma):
    """A part of dim D has room for D − 1. The cited steps are the dim of each part, and then the atoms.

    With non-negative cores the parts are those of the plain network, and the point that the atoms share
    is lost, since no core can be negated.
    """

    groups: tuple[int, ...]
    placements: tuple[Placement, ...]

    quantities = ("vc-factors", "vc-dense")
    cites = None
    needs_plain = False
    keys = {"groups": fields.integers, "placements": read_placements}

    def version(self, network: Network) -> int:
        return 1 if network.is_plain else 2

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        require(network.is_plain or is_nonnegative(network), "a plain network, or a non-negative form")
        require(all(step.network.is_plain for step in premises), "cited steps about plain networks")
        parts = [part.network for part in cut(plain_under(network), self.groups)]
        require(len(premises) >= len(parts), "one cited step for each part")
        room = [step.at_least(DIM, part) - 1 for step, part in zip(premises, parts)]
        wide = [quantity == "vc-dense" or (len(part.cores) == 1 and is_outer_product(part)) for part in parts]
        points = take_room(self.placements, premises[len(parts) :], room, wide)
        return points if network.is_plain else points - 1


def counter_and_rest(part: Network, bond: int, core: int) -> tuple[list[int], Part]:
    """Cut a tree at `bond`: the cores on the side of `core`, and the other side with each bond less 1."""
    ends = bond_ends(part)
    joined = Components()
    require(core in ends.get(bond, ()), "each junction to be a bond of its part, and a core on it")
    for other in ends.keys() - {bond}:
        joined.merge(ends[other])
    sides = set(map(joined.root, range(len(part.cores))))
    split = len(sides) == len(ends[bond]) == 2 and sides == set(map(joined.root, ends[bond]))
    require(split and tree_dimension(part) and len(ends) == len(part.cores) - 1, "each part to be one tree")
    groups = [LEFT_OUT if joined.root(c) == joined.root(core) else 0 for c in range(len(part.cores))]
    narrower = replace(part, sizes=tuple(size - (index in ends) for index, size in enumerate(part.sizes)))
    return [c for c, group in enumerate(groups) if group == LEFT_OUT], cut(narrower, groups)[0]


def counter_words(part: Network, counter: Sequence[int]) -> int:
    """How many numbers the modes on these cores can spell."""
    return math.prod(part.sizes[i] for i in {i for c in counter for i in part.cores[c]} & set(part.output))


@dataclass(frozen=True)
class Counters(Lemma):
    """Each part is a tree that gives W′(e) − t. Its junction (bond, core), in the part's own numbering, cuts
    off the cores that spell t; the others hold W′, and have room for its dim. The cited steps are atoms."""

    groups: tuple[int, ...]
    junctions: tuple[tuple[int, ...], ...]
    placements: tuple[Placement, ...]

    quantities = ("vc-indices",)
    cites = None
    keys = {"groups": fields.integers, "junctions": fields.integer_lists, "placements": read_placements}

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        parts = cut(network, self.groups)
        room = []
        require([*map(len, self.junctions)] == [2] * len(parts), "a bond and a core for each part")
        most = max((atom.value for atom in premises), default=0)
        for part, junction in zip(parts, self.junctions):
            counter, rest = counter_and_rest(part.network, *junction)
            require(counter_words(part.network, counter) >= most, "a word for each point of an atom")
            room.append(tree_dimension(rest.network) or 0)
        return take_room(self.placements, premises, room, [False] * len(parts))
