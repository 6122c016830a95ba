"""Dominant terms: in a CP tensor, scale can select a term, so that no mode has to be given up for that."""

from collections.abc import Sequence
from dataclasses import dataclass

from shatter.checker import fields
from shatter.checker.lemmas.foundations import is_cp
from shatter.checker.lemmas.parts import Placement, read_placements, take_room
from shatter.checker.lemmas.step import Lemma, Step, require
from shatter.model.network import Network


def pairs_in_band(rank: int, groups: int, extra: int) -> int:
    """The pairs I < groups + extra and J < groups with 0 ≤ I − J + ⌊(rank − extra)/2⌋ < rank.

    Each of the extra + 1 middle diagonals has `groups` pairs, and each one further out has one less.

    >>> pairs_in_band(8, 126, 0), pairs_in_band(8, 126, 7)
    (992, 1008)
    """
    below = (rank - extra) // 2
    above = rank - extra - 1 - below
    outer = (min(diagonals, groups) for diagonals in (below, above))
    return (extra + 1) * groups + sum(n * groups - n * (n + 1) // 2 for n in outer)


def entries_at_diagonal_cores(shape: Sequence[int], rank: int) -> int:
    """How many entries have a parameter of their own where each core begins with the identity: CP's dim."""
    return rank * (sum(shape) - rank) if len(shape) == 2 else rank * (1 + sum(shape) - len(shape))


def gain(shape: Sequence[int], points: int) -> int:
    """The points of an atom, less its first, and less the entries of the cores that a copy of it uses."""
    return points - 1 - sum(size - 1 for size in shape)


@dataclass(frozen=True)
class DominantTerms(Lemma):
    """Each core begins with the identity. Its other rows are its room, and a placement takes `copies` groups
    of them in each of its modes, and `extra` more in the first. The cited steps are the atoms.

    An atom that leaves out a mode has that many copies in every term. One on all the modes has a copy for
    each pair of groups in a band, where their scales make one term dominant.
    """

    placements: tuple[Placement, ...]
    extra: tuple[int, ...]

    quantities = ("vc-factors",)
    cites = None
    keys = {"placements": read_placements, "extra": fields.integers}

    def version(self, network: Network) -> int:
        return 2

    def copies(self, network: Network) -> list[int]:
        """How many copies of its atom each placement makes, in all the terms."""
        rank = network.sizes[-1]
        return [
            pairs_in_band(rank, groups, extra) if len(modes) == len(network.shape) else rank * groups
            for (_, groups, modes), extra in zip(self.placements, self.extra)
        ]

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        require(is_cp(network) and len(network.shape) >= 2, "CP with p >= 2")
        rank = network.sizes[-1]
        room = [size - rank for size in network.shape]
        total = entries_at_diagonal_cores(network.shape, rank)
        take_room(self.placements, premises, room, [True] * len(room))
        require(len(self.extra) == len(self.placements), "a number of extra groups for each placement")
        for (number, _, modes), extra, copies in zip(self.placements, self.extra, self.copies(network)):
            atom = premises[number]
            room[modes[0]] -= extra * (atom.network.shape[0] - 1)
            require(0 <= extra < rank and room[modes[0]] >= 0, "fewer than r extra groups, and room for them")
            total += copies * gain(atom.network.shape, atom.at_least("vc-factors"))
        return total
