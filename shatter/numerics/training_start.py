"""Starting cores under which a network's values are of order 1, however many cores it has.

Random cores do that only on average: along a chain their product spreads over many orders of magnitude.
So where the data allow it, a core starts as "all my bonds are equal" times a vector u with ⟨u, φ⟩ ≈ 1 for
the feature vectors φ of its mode. Each core then passes values on unchanged, and a train starts as a product
of identity matrices. Noise makes up the share of the variance that u cannot explain, which is all of it for
dense inputs.
"""

import math

import numpy as np

from shatter.model.network import Network
from shatter.numerics import lapack
from shatter.numerics.near_identity import passing_core

# The variance of the noise that tells a bond's channels apart, in all cores together and at most in one.
_TOTAL_NOISE, _CORE_NOISE = 2.0, 0.05


def _constant_direction(vectors: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The least-squares u, the share of the constant 1 that it explains, and the vectors' mean square."""
    # Of the vectors that fit equally well, the one nearest all ones also suits values not seen in training.
    direction = 1 + lapack.least_squares(vectors, 1 - vectors.sum(axis=1), 1e-6)
    explained = min(float(np.mean((vectors @ direction) ** 2)), 1.0)
    return direction, explained, float(np.vdot(vectors, vectors)) / len(vectors) or 1.0


def starting_point(
    network: Network, dense: bool, rows: np.ndarray, rng: np.random.Generator, labelled: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """θ, and for each parameter its share of a step of size 1. Dense rows must have mean square 1.

    If the network is `labelled`, the rows leave out its last mode, which has the classes.
    """
    directions = {}
    explained = {}
    energy = dict(enumerate(map(float, network.sizes)))
    if not dense:
        ends = np.cumsum(network.shape[: -2 if labelled else -1], dtype=int)
        modes = dict(zip(network.output, np.split(rows, ends, axis=1)))
        for index, vectors in modes.items():
            directions[index], explained[index], energy[index] = _constant_direction(vectors)
        # Tied cores need one direction for all their modes.
        for tied in ([network.output[mode] for mode in axis.modes] for axis in network.layout.mode_axes):
            if len(set(tied)) > 1 and modes.keys() >= set(tied):
                direction, share, square = _constant_direction(np.vstack([modes[index] for index in tied]))
                for index in tied:
                    directions[index], explained[index], energy[index] = direction, share, square
    count = len(network.cores)
    untied = network.layout.untied_cores
    final = max(untied, default=None)
    if labelled:
        energy[network.output[-1]] = 1.0
        final = next((core for core in untied if network.output[-1] in network.cores[core]), final)
    noise = min(_TOTAL_NOISE / count, _CORE_NOISE)
    passing = float(np.mean(list(explained.values()))) if explained else 0.0
    cores = []
    scales = []
    carriers = dict(zip(network.output, network.layout.carriers))
    for core, (indices, shape) in enumerate(zip(network.cores, network.core_shapes)):
        # With entries of this size, a core keeps the variance of the values as it is.
        scale = math.prod(energy[index] ** (-0.5 / network.degrees[index]) for index in indices)
        share = min((explained[index] for index in indices if index in explained), default=passing)
        values = scale * math.sqrt(1 - share + noise) * rng.standard_normal(shape)
        # One untied core, the labels' or else the last, passes nothing, so that the first values favour no
        # class. It must also learn fastest: else the others would cure a wrong sign by shrinking all to 0.
        last = core == final
        if share and not last:
            # A mode that several cores share has its direction on one of them only.
            own = (index for index in indices if index in directions and carriers[index] == core)
            values += passing_core(network, core, {index: directions[index] for index in own})
        cores.append(values)
        scales.append(np.full(values.size, scale / (math.sqrt(count) if last else count)))
    return network.layout.theta(cores), network.layout.theta(scales)
