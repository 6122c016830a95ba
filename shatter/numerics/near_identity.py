"""Random cores that pass values along a chain, to start Gauss-Newton from.

A long product of random matrices is nearly of rank one, which would hide all but one bond state, and its size
spreads over many orders of magnitude. So a *link*, a core that multiplies along a chain, starts near a
multiple of the identity.
"""

import itertools
import math

import numpy as np

from shatter.model.network import Network
from shatter.networks.graph import bonds_agree
from shatter.numerics.lapack import Doubles


def _bond_sizes(network: Network, core: int) -> dict[int, int]:
    sizes = {index: network.sizes[index] for index in network.cores[core] if index not in network.modes}
    return {index: size for index, size in sizes.items() if size > 1}


def links(network: Network) -> list[int]:
    """The cores that are no ends or forks of a tree."""
    found = []
    for core in range(len(network.cores)):
        bonds = _bond_sizes(network, core)
        if len(bonds) in (0, 2) or any(network.degrees[index] > 3 for index in bonds):
            found.append(core)
    return found


def passing_core(network: Network, core: int, directions: dict[int, Doubles], leak: float = 0.0) -> Doubles:
    """A core that is 1 where its bonds are equal and `leak` elsewhere, times the vector of each of its
    indices that has one in `directions`."""
    values = np.where(bonds_agree(network, core), 1.0, leak)
    for index, axis in zip(network.cores[core], np.indices(network.core_shapes[core], sparse=True)):
        if index in directions:
            values = values * directions[index][axis]
    return values


def noise_sizes(network: Network, turn: float) -> Doubles:
    """For each parameter, the standard deviation of noise with which all the links together turn a bond's
    vector through about `turn` radians."""
    chain = set(links(network))
    sizes = []
    for core, shape in enumerate(network.core_shapes):
        bonds = _bond_sizes(network, core).values()
        size = math.sqrt(max(bonds, default=1) / math.prod(bonds))
        if core in chain:
            # Where there is no second bond, noise only makes the values' sizes differ.
            total = turn if len(bonds) == 2 else turn / 3
            size *= min(1.0, total / math.sqrt(len(chain)))
        sizes.append(np.full(shape, size))
    return network.layout.theta(sizes)


class PassingLinks:
    """θ with a `passing_core` at each link and zero elsewhere, made quickly for many directions."""

    def __init__(self, network: Network) -> None:
        starts = dict(zip(network.output, itertools.accumulate(network.shape, initial=0)))
        firsts = {block.cores[0] for block in network.layout.free}
        self._identity = np.zeros(network.parameters)
        positions, coordinates = [np.zeros(0, int)], [np.zeros(0, int)]
        for core in sorted(firsts.intersection(links(network))):
            agree = bonds_agree(network, core)
            entries = dict(zip(network.cores[core], np.nonzero(np.atleast_1d(agree))))
            own = network.layout.places(core)[agree.ravel()]
            self._identity[own] = 1.0
            for mode in network.modes.intersection(entries):
                positions.append(own)
                coordinates.append(starts[mode] + entries[mode])
        self._positions = np.concatenate(positions)
        self._coordinates = np.concatenate(coordinates)

    def along(self, directions: Doubles) -> Doubles:
        """`directions` has the modes' vectors one after another."""
        theta = self._identity.copy()
        np.multiply.at(theta, self._positions, directions[self._coordinates])
        return theta


def near_rotations(
    network: Network, directions: dict[int, Doubles], turn: float, rng: np.random.Generator
) -> Doubles:
    """A random θ. But for noise, a link passes values on unchanged if its mode's vector x has
    ⟨`directions`, x⟩ = 1. The noise on a square matrix is antisymmetric, so it keeps lengths too."""
    layout = network.layout
    noise = rng.standard_normal(network.parameters)
    for block in layout.free:
        core = block.cores[0]
        bonds = _bond_sizes(network, core)
        if len(bonds) == 2 and len(set(bonds.values())) == 1:
            own = layout.core(noise, core)
            own[...] = (own - own.swapaxes(*map(network.cores[core].index, bonds))) / math.sqrt(2)
    passing = PassingLinks(network).along(np.concatenate([directions[mode] for mode in network.output]))
    return passing + noise_sizes(network, turn) * noise
