"""Sparse cores whose Jacobian has full rank, or nearly, by design. `tangent` tries them in order."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from shatter.constructions.movable_entries import arrays_of
from shatter.constructions.paths import blank_paths, cores_along
from shatter.model.network import Network
from shatter.networks.gauge import useful_sizes
from shatter.networks.graph import bond_ends, spanning_forest, widest_first


def _diagonal(network: Network, rng: np.random.Generator | None) -> np.ndarray:
    """Σ_a e_a ⊗ … ⊗ e_a. With `rng`, modes too small for that get a random, balanced digit per term."""
    sizes = np.array(useful_sizes(network))
    modes = list(network.output)
    paths = blank_paths(network, int(np.delete(sizes, modes).max(initial=1)))
    paths[:] = np.arange(len(paths))[:, None] % sizes
    for mode in modes:
        if rng and sizes[mode] < len(paths):
            paths[:, mode] = rng.permutation(paths[:, mode])
    return cores_along(network, paths)


def _strings(network: Network, sizes: list[int], rng: np.random.Generator) -> np.ndarray:
    """A tree inside the network, with these sizes, whose bond states are distinct pieces of a few strings.

    In each core, every state of the widest bond gets one entry, and no two get the same values of the other
    indices. Those cover each other bond, so the core has full rank towards every bond. The modes' digits are
    otherwise random, to make the strings' flip vectors independent.
    """
    theta = np.zeros(network.parameters, np.int8)
    modes = set(network.output)
    for c, core in enumerate(network.cores):
        widest, *others = sorted(core, key=lambda index: (index in modes, -sizes[index]))
        states = np.arange(1 if widest in modes else sizes[widest])
        values = {widest: states}
        place = 1
        for index in others:
            size = sizes[index]
            shifts = rng.integers(size, size=place) if index in modes else rng.permutation(place)
            values[index] = (states // place + shifts[states % place]) % size
            place = min(place * size, len(states))
        network.layout.core(theta, c)[tuple(values[index] for index in core)] = 1
    return theta


def _tree_sizes(network: Network) -> list[int] | None:
    """Useful sizes once the bonds that close loops are cut to 1; None if there is a hyperedge."""
    ends = bond_ends(network)
    if not all(network.cores) or any(degree > 1 + (i in ends) for i, degree in network.degrees.items()):
        return None
    cut = set(ends) - set(spanning_forest(network, widest_first(network)))
    return useful_sizes(
        replace(network, sizes=tuple(1 if i in cut else n for i, n in enumerate(network.sizes)))
    )


def seeds(network: Network, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Vectors θ of zeros and ones, the most promising first."""
    arrays_of(network)  # refuses a network with too many parameters
    fits = max(np.delete(useful_sizes(network), network.output), default=1) <= min(network.shape)
    tree = _tree_sizes(network)
    if fits or not tree:
        yield _diagonal(network, None)
    for _ in range(max(1, min(12, 10**6 // (network.parameters * len(network.cores))))):
        if tree:
            yield _strings(network, tree, rng)
        elif not fits:
            yield _diagonal(network, rng)
