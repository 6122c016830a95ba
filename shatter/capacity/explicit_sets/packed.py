"""The points of a packing: one that all atoms share, and then the others of each copy of each atom."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from shatter.capacity.explicit_sets.named_set import Factor, NamedSet, assembled, modes_of
from shatter.capacity.explicit_sets.stand_ins import AtomMode, Counter, Linear, Ratios
from shatter.checker import fields
from shatter.checker.lemmas.parts import Counters, Packing, is_outer_product
from shatter.checker.lemmas.step import Step
from shatter.model import limits
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.networks.cutting import cut
from shatter.networks.gauge import tree_dimension


def _stand_in(step: Step, number: int, part: Network, most_points: int) -> Linear:
    if isinstance(step.lemma, Counters):
        return Counter(part, step.lemma.junctions[number], most_points)
    if not tree_dimension(part):
        raise InputError("the points of a packing can be named only if its parts are trees")
    linear = step.quantity == "vc-dense" or (len(part.cores) == 1 and is_outer_product(part))
    return Linear(part) if linear else Ratios(part, most_points)


def _modes(atom: NamedSet) -> list[AtomMode]:
    rows = atom.rows("factors").astype(object)
    return list(map(AtomMode, np.split(rows, np.cumsum(atom.network.shape[:-1]), axis=1)))


def packed(step: Step, atoms: Sequence[NamedSet]) -> NamedSet:
    """The set of a step of `Packing` or `Counters`, given those of its atoms."""
    lemma, network = step.lemma, step.network
    assert isinstance(lemma, Packing | Counters)
    parts, modes = cut(network, lemma.groups), list(map(_modes, atoms))
    k = 1 + sum(copies * (len(atoms[atom]) - 1) for atom, copies, _ in lemma.placements)
    limits.require_within(k * len(parts), 2 * limits.COORDINATES, "points times parts of a named set")
    stand_ins = [
        _stand_in(step, n, part.network, max(map(len, atoms), default=1)) for n, part in enumerate(parts)
    ]
    width = 1 if isinstance(lemma, Counters) else max((max(atom.network.shape) for atom in atoms), default=1)
    which, weights = np.zeros((len(parts), k, width), np.int64), np.zeros((len(parts), k, width), object)
    weights[:, :, 0], signs = 1, np.ones(k, np.int8)
    used, first = [each.first for each in stand_ins], 1
    for atom, copies, chosen in lemma.placements:
        rows = slice(first, first := first + copies * (len(atoms[atom]) - 1))
        for part, mode in zip(chosen, modes[atom]):
            starts, used[part] = used[part] + mode.width * np.arange(copies), used[part] + mode.width * copies
            for whole, own in zip((which, weights), stand_ins[part].inputs(mode, starts)):
                own = np.broadcast_to(own, (copies, len(atoms[atom]), own.shape[2]))[:, 1:].reshape(
                    -1, own.shape[2]
                )
                # A term that is not needed repeats the first one's entry, with weight 0.
                whole[part, rows] = own[:, :1] * (whole is which)
                whole[part, rows, : own.shape[1]] = own
            signs[rows] *= np.tile(mode.signs[1:], copies) if stand_ins[part].uses_places else 1

    def propose(pattern: np.ndarray, bits: int) -> list[np.ndarray]:
        wanted, left = [list[Fraction]() for _ in parts], (pattern * signs * pattern[0])[1:]
        for atom, copies, chosen in lemma.placements:
            own, left = np.split(left, [copies * (len(atoms[atom]) - 1)])
            for each in own.reshape(copies, -1):
                for part, mode, vector in zip(
                    chosen, modes[atom], atoms[atom].propose(np.append(1, each), bits)
                ):
                    wanted[part] += stand_ins[part].steer(mode, vector)
        cores = assembled(
            network, parts, [x.cores(own, bits) for x, own in zip(stand_ins, wanted)], 1 << bits
        )
        cores[0] *= int(pattern[0])
        return cores

    factors = [
        Factor(modes_of(network, part), *stand_in.entries(own), fields.array(amounts))
        for part, stand_in, own, amounts in zip(parts, stand_ins, which, weights)
    ]
    return NamedSet(network, step.quantity.removeprefix("vc-"), factors, propose)
