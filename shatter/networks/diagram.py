"""A user's arrays and the labels of their axes, as a `Network`; and a network's cores as those arrays.

Libraries order a core's axes as they like, and leave out axes of size 1. A family has one order, and only a
network in that order has the family's name, constructions and records. So the order is changed on the way in,
and changed back on the way out. The cores themselves keep their numbers.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.networks.graph import holders
from shatter.networks.identifying import frame_of, skeletons
from shatter.networks.notation import labelled, sizes_from_shapes
from shatter.networks.variants import unsquared


@dataclass(frozen=True)
class Diagram:
    """`terms[c]` labels the axes of `arrays[c]`, and `output` has the labels of the modes.

    `rebuild` makes the user's kind of object from new arrays. `family` is tried first as the network's name.
    The object's tensor is that of the arrays, once the first is multiplied by the `weights`.
    """

    arrays: Sequence[Any]
    terms: Sequence[Sequence[Hashable]]
    output: Sequence[Hashable]
    rebuild: Callable[[list[np.ndarray]], Any]
    family: str | None = None
    weights: Any = 1

    @property
    def network(self) -> Network:
        """The plain network whose cores have the arrays' own shapes."""
        return labelled(self.terms, self.output, sizes_from_shapes(self.terms, self.arrays))

    @property
    def sharing(self) -> list[list[int]]:
        """The groups of two or more cores whose arrays are one object, or equal views of one."""
        users = defaultdict(list)
        for core, array in enumerate(self.arrays):
            view = (array.ctypes.data, array.shape, array.strides) if isinstance(array, np.ndarray) else None
            users[view or id(array)].append(core)
        return [cores for cores in users.values() if len(cores) > 1]


def _indices_by_place(network: Network) -> dict[tuple[tuple[int, ...], int], int]:
    """The indices longer than 1. The key of each is the cores that it lies on, and how many other such
    indices on those very cores come before it."""
    seen = defaultdict[tuple[int, ...], int](int)
    found = {}
    for index, cores in holders(network).items():
        if network.sizes[index] > 1:
            found[tuple(cores), seen[tuple(cores)]] = index
            seen[tuple(cores)] += 1
    return found


def _partners(source: Network, target: Network) -> dict[int, int] | None:
    """For each index of `source` that is longer than 1, the index in the same place in `target`."""
    mine = _indices_by_place(source)
    theirs = _indices_by_place(target)
    if len(source.cores) != len(target.cores) or not mine.keys() <= theirs.keys():
        return None
    return {index: theirs[place] for place, index in mine.items()}


def _axes(source: Network, target: Network, partners: dict[int, int]) -> Iterator[list[int]]:
    """For each core, the transposition that puts its axes in the order of `target`, any of size 1 last."""
    for mine, theirs in zip(source.cores, target.cores):
        order = {partners[index]: axis for axis, index in enumerate(mine) if index in partners}
        yield [order[index] for index in theirs if index in order] + [
            axis for axis, index in enumerate(mine) if index not in partners
        ]


def _in_order_of(network: Network, skeleton: Network) -> Network | None:
    """The same network with its indices numbered and ordered as in `skeleton`, whatever sizes that has.

    None if the graphs differ, or if tied cores would be transposed in different ways.
    """
    partners = _partners(network, skeleton)
    if partners is None or any(partners.get(mode, n) != n for n, mode in enumerate(network.output)):
        return None
    given = {partner: network.sizes[index] for index, partner in partners.items()}
    plain = replace(skeleton, sizes=tuple(given.get(index, 1) for index in range(len(skeleton.sizes))))
    ways = list(zip(_axes(network, plain, partners), plain.core_shapes))
    first = [network.block_numbers.index(block) for block in network.block_numbers]
    if plain.shape != network.shape or any(way != ways[core] for way, core in zip(ways, first)):
        return None
    constants = []
    for block, values in network.constants:
        core = network.block_numbers.index(block)
        array = np.array(values, object).reshape(network.core_shapes[core])
        constants.append((block, tuple(array.transpose(ways[core][0]).flat)))
    return replace(plain, blocks=network.blocks, constants=tuple(constants))


def as_family(network: Network, preferred: str | None) -> Network:
    """The network with its axes in a family's order, if it has the graph of one. Otherwise unchanged."""
    families = sorted(skeletons(network.shape), key=lambda family: family.name != preferred)
    for family in families:
        found = _in_order_of(network, replace(family.network, blocks=()))
        if found and frame_of(found):
            return found
    return network


def arrays_for(own: Network, network: Network, cores: Sequence[np.ndarray]) -> list[np.ndarray] | None:
    """The `cores` of `network` in the shapes of `own`, or None if the two have different graphs or sizes.

    A non-negative network gives the product of the two copies of each core.
    """
    if len(network.cores) > len(own.cores) and (root := unsquared(network)):
        free = set(root.layout.free_cores)
        network = root
        cores = [cores[c] ** 2 if c in free else cores[c] for c in range(len(root.cores))]
    partners = _partners(network, own)
    if partners is None or _partners(own, network) is None:
        return None
    if any(network.sizes[index] != own.sizes[partner] for index, partner in partners.items()):
        return None
    moves = zip(cores, _axes(network, own, partners), own.core_shapes)
    return [np.array(np.transpose(core, axes).reshape(shape)) for core, axes, shape in moves]


def require_real(diagram: Diagram) -> None:
    """What is proved of real cores need not hold for complex ones."""
    for core, array in enumerate(diagram.arrays):
        if "complex" in str(getattr(array, "dtype", "")):
            raise InputError(f"core {core} is complex, and shatter's cores are real: pass a real network")
