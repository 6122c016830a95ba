"""The points of a packing: one that all atoms share, and then the others of each copy of each atom."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from shatter.capacity.explicit_sets.explicit_set import ExplicitSet, Factor, assembled, modes_of
from shatter.capacity.explicit_sets.tree_modes import LinearTree, OffsetTree, RatioTree, atom_modes
from shatter.checker import fields
from shatter.checker.lemmas.parts import Counters, Packing, is_outer_product
from shatter.checker.lemmas.step import Step
from shatter.model import limits
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.networks.cutting import cut
from shatter.networks.gauge import tree_dimension


def _tree(step: Step, number: int, part: Network, most_points: int) -> LinearTree:
    """How the part with this number plays its atoms' modes."""
    if isinstance(step.lemma, Counters):
        return OffsetTree(part, step.lemma.junctions[number], most_points)
    if not tree_dimension(part):
        raise InputError("the points of a packing can be written out only if its parts are trees")
    is_vector = len(part.cores) == 1 and is_outer_product(part)
    return LinearTree(part) if is_vector or step.quantity == "vc-dense" else RatioTree(part, most_points)


def _without_first_point(table: np.ndarray, copies: int, points: int) -> np.ndarray:
    """From a table by (copy, point, term), a row for each point of each copy but its first."""
    terms = table.shape[2]
    return np.broadcast_to(table, (copies, points, terms))[:, 1:].reshape(-1, terms)


def packed(step: Step, atoms: Sequence[ExplicitSet]) -> ExplicitSet:
    """The set of a step of `Packing` or `Counters`, given those of its atoms."""
    lemma = step.lemma
    assert isinstance(lemma, Packing | Counters)
    parts = cut(step.network, lemma.groups)
    modes = [atom_modes(atom) for atom in atoms]
    k = 1 + sum(copies * (len(atoms[atom]) - 1) for atom, copies, _ in lemma.placements)
    limits.require_within(k * len(parts), 2 * limits.COORDINATES, "points times parts of an explicit set")
    most_points = max(map(len, atoms), default=1)
    trees = [_tree(step, number, part.network, most_points) for number, part in enumerate(parts)]

    terms = 1 if isinstance(lemma, Counters) else max((max(atom.network.shape) for atom in atoms), default=1)
    which = np.zeros((len(parts), k, terms), np.int64)
    weights = np.zeros((len(parts), k, terms), object)
    weights[:, :, 0] = 1
    signs = np.ones(k, np.int8)  # by which each point's sign differs from that in its atom
    next_coordinate = [tree.first_coordinate for tree in trees]
    rows = slice(0, 1)
    for atom, copies, chosen in lemma.placements:
        rows = slice(rows.stop, rows.stop + copies * (len(atoms[atom]) - 1))
        for part, mode in zip(chosen, modes[atom]):
            starts = next_coordinate[part] + mode.width * np.arange(copies)
            next_coordinate[part] += mode.width * copies
            own_which, own_weights = (
                _without_first_point(table, copies, len(atoms[atom]))
                for table in trees[part].inputs(mode, starts)
            )
            # A term that is not needed repeats the first one's entry, with weight 0.
            which[part, rows] = own_which[:, :1]
            which[part, rows, : own_which.shape[1]] = own_which
            weights[part, rows, : own_weights.shape[1]] = own_weights
            if trees[part].uses_places:
                signs[rows] *= np.tile(mode.signs[1:], copies)

    def propose(pattern: np.ndarray, bits: int) -> list[np.ndarray]:
        wanted: list[list[Fraction]] = [[] for _ in parts]
        left = (pattern * signs * pattern[0])[1:]
        for atom, copies, chosen in lemma.placements:
            placed, left = np.split(left, [copies * (len(atoms[atom]) - 1)])
            for own in placed.reshape(copies, -1):
                realisers = atoms[atom].propose(np.append(1, own), bits)
                for part, mode, realiser in zip(chosen, modes[atom], realisers):
                    wanted[part] += trees[part].coordinates(mode, realiser)
        values = [tree.cores(own, bits) for tree, own in zip(trees, wanted)]
        cores = assembled(step.network, parts, values, 1 << bits)
        cores[0] *= int(pattern[0])
        return cores

    factors = [
        Factor(modes_of(step.network, part), *tree.entries(own_which), fields.array(own_weights))
        for part, tree, own_which, own_weights in zip(parts, trees, which, weights)
    ]
    return ExplicitSet(step.network, step.quantity.removeprefix("vc-"), factors, propose)
