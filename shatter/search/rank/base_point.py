"""Integers for a pattern of non-zeros.

Any random ones would do for the rank. These are also near the identity, in the data's own units, so that the
Jacobian is well conditioned in doubles and the same θ serves to find cores.
"""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np

from shatter.model.network import Network
from shatter.model.vector import Vector
from shatter.numerics.conversion import exponent_of
from shatter.numerics.lapack import Doubles
from shatter.numerics.near_identity import links
from shatter.search.rank.data import Mode
from shatter.search.rank.patterns import Block, Pattern, Ranges

_NOISE_BITS = 12  # random bits in each entry, which keep it generic
_MOST_BITS = 50
_GROWTH = 12.0  # bounds the logarithm of the factor by which cancellation along a chain magnifies rounding


def positions(network: Network, core: int, ranges: Ranges) -> np.ndarray:
    """Where in θ a block of the core lies, in the C order of `ranges`."""
    shape = [len(values) for values in ranges.values()]
    places = np.indices(shape).reshape(len(shape), math.prod(shape))
    coordinates = {
        index: np.array(values, np.int64)[own] for (index, values), own in zip(ranges.items(), places)
    }
    return network.layout.positions(core, coordinates, math.prod(shape))


def inner_positions(network: Network, narrow: Network) -> np.ndarray:
    """Where in θ the parameters lie of the same network with narrower bonds."""
    firsts = [block.cores[0] for block in narrow.layout.free]
    return np.concatenate(
        [positions(network, core, {i: range(narrow.sizes[i]) for i in narrow.cores[core]}) for core in firsts]
    )


def _carrier(block: Block, bonds: list[int]) -> np.ndarray:
    """Over the bonds: value 0 stands for the number 1, and any other value that comes in is passed on."""
    places = dict(zip(bonds, np.indices([len(block.ranges[bond]) for bond in bonds])))
    if block.outgoing is None:
        return np.ones([len(block.ranges[bond]) for bond in bonds])
    sent = places.pop(block.outgoing)
    return (sum(places.values()) == sent) & (sum(place > 0 for place in places.values()) <= 1)


def block_values(
    block: Block, modes: dict[int, Mode], length: int, rng: np.random.Generator
) -> tuple[Doubles, float]:
    """The block's entries, and the least size of their noise. `length` blocks multiply along a chain."""
    own, bonds = ([i for i in block.ranges if (i in modes) == is_mode] for is_mode in (True, False))
    incoming = math.prod(len(block.ranges[bond]) for bond in bonds if bond != block.outgoing)
    size = min(0.5, 1 / math.sqrt(length))
    if block.outgoing is not None and incoming > 1:
        size = min(size / math.sqrt(incoming), _GROWTH / (length * incoming))
    noise = size * rng.standard_normal([len(values) for values in block.ranges.values()])
    least = size
    for axis, spread in enumerate(modes[index].spread for index in own):
        if spread is not None:
            noise = np.moveaxis(np.tensordot(spread, noise, (1, axis)), 0, axis)
            least *= np.abs(spread).max(axis=0).min()
    steady = reduce(np.multiply.outer, [*(modes[index].steady for index in own), _carrier(block, bonds)])
    return (steady + noise).ravel(), least


def base_point(
    network: Network,
    pattern: Pattern,
    modes: dict[int, Mode],
    rng: np.random.Generator,
    residues: Sequence[np.ndarray] = (),
    prime: int = 1,
) -> tuple[Vector, int]:
    """θ as integers and their denominator. Each block may be given its `residues` modulo a small `prime`."""
    length = max(1, len(links(network)))
    drawn = [block_values(block, modes, length, rng) for block in pattern.blocks]
    bits = max([0, *(_NOISE_BITS - math.frexp(least)[1] for _, least in drawn)])
    at = [np.zeros(0, np.int64)]
    values = [np.zeros(0, np.int64)]
    for n, ((core, ranges, _), (entries, _)) in enumerate(zip(pattern.blocks, drawn)):
        # Where a mode's units are extreme, short numbers matter more than a W of size 1.
        own = min(bits, _MOST_BITS - exponent_of(entries))
        at.append(positions(network, core, ranges))
        values.append(np.rint(np.ldexp(entries, own)).astype(np.int64) + rng.integers(-8, 9, len(entries)))
        if residues:
            values[-1] += (
                residues[n].ravel().astype(np.int64) - values[-1] + prime // 2
            ) % prime - prime // 2
        if (bond := pattern.paired) is not None:
            at.append(positions(network, core, ranges | {bond: [value + 1 for value in ranges[bond]]}))
            values.append(values[-1] * (-1 if core == network.layout.odd_core else 1))
    every = np.concatenate(at)
    order = np.argsort(every)
    order = order[np.concatenate(values)[order] != 0]
    return Vector(every[order], np.concatenate(values)[order]), 1 << bits
