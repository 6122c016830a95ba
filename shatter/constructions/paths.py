"""Sparse cores as unions of paths. A path gives a value to every index, and so picks one entry per core."""

import numpy as np

from shatter.constructions.movable_entries import Arrays, arrays_of, position_on
from shatter.model import limits
from shatter.model.network import Network
from shatter.runtime.kernels import kernel


@kernel
def _lay(arrays: Arrays, paths: np.ndarray, theta: np.ndarray) -> None:
    for path in paths:
        for core in arrays.order:
            theta[position_on(arrays, core, path)] = 1


def blank_paths(network: Network, count: int) -> np.ndarray:
    """`count` paths with every index at 0."""
    arrays_of(network)
    limits.require_within(count * len(network.sizes), limits.COORDINATES, "values in a construction's paths")
    return np.zeros((count, len(network.sizes)), np.int64)


def cores_along(network: Network, paths: np.ndarray) -> np.ndarray:
    """θ with a 1 on every path, and 0 elsewhere."""
    arrays = arrays_of(network)
    theta = np.zeros(network.parameters, np.int8)
    _lay(arrays, np.ascontiguousarray(paths), theta)
    return theta
