"""Sparse cores whose Jacobian has full rank, or nearly, by design. `tangent` tries them in order."""

from collections.abc import Iterator

import numpy as np

from shatter.constructions.dimension import useful_sizes
from shatter.constructions.paths import blank_paths, core_of, cores_along
from shatter.inputs.families import Family, identify
from shatter.search.reachable import layout_of
from shatter.trusted.network import Network


def _diagonal(network: Network, rng: np.random.Generator | None) -> np.ndarray:
    """Σ_a e_a ⊗ … ⊗ e_a. With `rng`, modes too small for that get a random, balanced digit per term."""
    sizes, modes = np.array(useful_sizes(network)), list(network.output)
    paths = blank_paths(network, int(np.delete(sizes, modes).max(initial=1)))
    paths[:] = np.arange(len(paths))[:, None] % sizes
    for mode in modes if rng else ():
        if rng and sizes[mode] < len(paths):
            paths[:, mode] = rng.permutation(paths[:, mode])
    return cores_along(network, paths)


def _strings(family: Family, rng: np.random.Generator) -> np.ndarray:
    """A tensor train, on its own or inside a ring, whose bond states are distinct prefixes or suffixes.

    Across each core, every state of the wider bond gets one edge to the narrower one. Edges that meet
    there carry different digits, so both unfoldings of the core have full rank. The digits are otherwise
    random, to make the strings' flip vectors independent.
    """
    network, p = family.network, len(family.shape)
    train = Family("tt", family.shape, family.ranks[family.name == "tr" :]).network
    ranks, theta = useful_sizes(train)[p:], np.zeros(layout_of(network).offsets[-1], np.int8)
    for c, size in enumerate(family.shape):
        left, right = ranks[c : c + 2]
        states, narrow = np.arange(max(left, right)), min(left, right)
        digits = (states // narrow + rng.integers(size, size=narrow)[states % narrow]) % size
        core_of(network, theta, c)[states % left, digits, states % right] = 1
    return theta


def seeds(network: Network, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The most promising first."""
    family = identify(network)
    sizes = useful_sizes(network)
    fits = max(np.delete(sizes, network.output), default=1) <= min(network.shape)
    chain = family is not None and family.name in ("tt", "tr")
    if fits or not chain:
        yield _diagonal(network, None)
    for _ in range(max(1, min(12, 10**6 // (network.parameters * len(network.cores))))):
        if family and chain:
            yield _strings(family, rng)
        elif not fits:
            yield _diagonal(network, rng)
