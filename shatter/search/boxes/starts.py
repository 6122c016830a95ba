"""Random starting states for the solver."""

import math

import numpy as np

from shatter.model.network import Network
from shatter.networks.graph import bonds_agree
from shatter.search.boxes.float_problem import FloatProblem

_SHORT_CHAIN = 6


def _identity_entries(network: Network, core: int) -> tuple[np.ndarray, np.ndarray] | None:
    """For a core with two bonds and at most one mode: the positions in θ where the bonds agree, and the
    mode's value at each."""
    indices, shape = network.cores[core], network.core_shapes[core]
    modes = [axis for axis, index in enumerate(indices) if index in network.output]
    bonds = [axis for axis, size in enumerate(shape) if size > 1 and axis not in modes]
    if len(bonds) != 2 or len(modes) > 1:
        return None
    coordinates = dict(zip(indices, np.nonzero(bonds_agree(network, core))))
    positions = network.layout.positions(core, coordinates, len(coordinates[indices[0]]))
    return positions, coordinates[indices[modes[0]]] if modes else 0 * positions


class Starts:
    """A long product of random matrices is nearly of rank one, which would hide all but one bond state.
    So along a long chain, each slice starts near a multiple of the identity."""

    def __init__(self, network: Network, problem: FloatProblem) -> None:
        self._problem, self._layout = problem, network.layout
        links = {c: found for c in self._layout.free_cores if (found := _identity_entries(network, c))}
        firsts = (block.cores[0] for block in self._layout.free)
        self._links = {c: links[c] for c in firsts if c in links and len(links) > _SHORT_CHAIN}
        self._noise = np.ones(network.parameters)
        for c, (_, values) in self._links.items():
            states = len(values) / (values.max() + 1)
            self._noise[network.layout.spans[c]] = 1.5 / math.sqrt(len(links) * states)
        self._thresholds = np.abs(problem.thresholds[np.abs(problem.thresholds) > 1e-100])

    def noise(self, rng: np.random.Generator) -> np.ndarray:
        """A random change of the state, small along a long chain, that leaves τ alone."""
        return np.append(self._noise * rng.standard_normal(len(self._noise)), 0.0)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """A random state (θ, τ). τ makes the largest threshold, or at times another, nearly a value."""
        state, layout, sizes = self.noise(rng), self._layout, self._thresholds
        for positions, values in self._links.values():
            multiples = rng.uniform(-0.5, 0.5, values.max() + 1)
            state[positions] += (multiples + np.copysign(0.75, multiples))[values]
        state[:-1] *= np.repeat(self._problem.norms / layout.norms(state[:-1]), np.diff(layout.bounds))
        state[-1] = 1.0
        if len(sizes):
            state[-1] = 2 ** rng.uniform(-3, 1) / (rng.choice(sizes) if rng.random() < 0.25 else sizes.max())
        return state
