"""Random starting states for the solver."""

import numpy as np

from shatter.model.network import Network
from shatter.numerics.near_identity import PassingLinks, noise_sizes
from shatter.search.boxes.float_problem import FloatProblem

_SHORT_CHAIN = 6  # matrices, whose product keeps its rank well enough if they are merely random
_TURN = 1.5  # radians


def _is_long_chain(network: Network) -> bool:
    bonds = ([i for i in core if network.sizes[i] > 1 and i not in network.modes] for core in network.cores)
    return sum(len(own) == 2 for own in bonds) > _SHORT_CHAIN


class Starts:
    """Along a long chain the links start near random multiples of the identity.

    They are not near rotations, since those of the plane commute, which would cripple a ring of bond 2.
    A short chain starts from noise alone.
    """

    def __init__(self, network: Network, problem: FloatProblem) -> None:
        self._network = network
        self._problem = problem
        self._links = PassingLinks(network) if _is_long_chain(network) else None
        self._noise = np.ones(network.parameters) if self._links is None else noise_sizes(network, _TURN)
        self._thresholds = np.abs(problem.thresholds[np.abs(problem.thresholds) > 1e-100])

    def noise(self, rng: np.random.Generator) -> np.ndarray:
        """A random change of the state, small along a long chain, that leaves τ alone."""
        return np.append(self._noise * rng.standard_normal(len(self._noise)), 0.0)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """A random state (θ, τ). τ makes the largest threshold, or at times another, nearly a value."""
        network, layout = self._network, self._network.layout
        state = self.noise(rng)
        if self._links is not None:
            directions = rng.uniform(-0.5, 0.5, sum(network.shape))
            state[:-1] += self._links.along(directions + np.copysign(0.75, directions))
        state[:-1] *= np.repeat(self._problem.norms / layout.norms(state[:-1]), np.diff(layout.bounds))
        state[-1] = 1.0
        if len(self._thresholds):
            factor = 2 ** rng.uniform(-3, 1)
            aim = rng.choice(self._thresholds) if rng.random() < 0.25 else self._thresholds.max()
            state[-1] = factor / aim
        return state
