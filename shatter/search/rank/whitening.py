"""Coordinates in which each mode's vectors are well spread, for a search in doubles."""

import numpy as np

from shatter.model.network import Network
from shatter.model.points import Points, rounded_numbers
from shatter.numerics.lapack import Doubles
from shatter.search.rank.data import Mode


class Whitening:
    """The points' `numbers` and each mode's `steady` vector in those coordinates.

    Only the modes whose blocks can take up a change of basis are changed.
    """

    def __init__(self, network: Network, points: Points, modes: dict[int, Mode]) -> None:
        self._layout = network.layout
        self._axes = []
        self.numbers = rounded_numbers(points).copy()
        self.steady = {index: mode.steady for index, mode in modes.items()}
        spans = points.spans
        for axis in network.layout.mode_axes:
            indices = {mode: network.output[mode] for mode in axis.modes}
            spread = modes[indices[axis.modes[0]]].spread
            if spread is not None and all(network.degrees[index] == 1 for index in indices.values()):
                self._axes.append((axis, spread))
                for mode, index in indices.items():
                    self.numbers[:, spans[mode]] = self.numbers[:, spans[mode]] @ spread
                    self.steady[index] = np.linalg.solve(spread, self.steady[index])

    def restored(self, theta: Doubles) -> Doubles:
        """The θ that gives the user's points the values that this one gives `numbers`."""
        theta = theta.copy()
        for (_, carrier, axis), spread in self._axes:
            core = np.moveaxis(self._layout.core(theta, carrier), axis, -1)
            core[...] = core @ spread.T
        return theta
