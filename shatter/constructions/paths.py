"""Sparse cores as unions of paths. A path gives a value to every index, and so picks one entry per core."""

import numpy as np

from shatter.runtime.kernels import kernel
from shatter.search.reachable import Layout, layout_of, position_on
from shatter.trusted import limits
from shatter.trusted.network import Network


@kernel
def _lay(layout: Layout, paths: np.ndarray, theta: np.ndarray) -> None:
    for path in paths:
        for core in layout.order:
            theta[position_on(layout, core, path)] = 1


def blank_paths(network: Network, count: int) -> np.ndarray:
    """`count` paths with every index at 0."""
    layout_of(network)
    limits.require_within(count * len(network.sizes), limits.COORDINATES, "values in a construction's paths")
    return np.zeros((count, len(network.sizes)), np.int64)


def cores_along(network: Network, paths: np.ndarray) -> np.ndarray:
    """θ with a 1 on every path, and 0 elsewhere."""
    layout = layout_of(network)
    theta = np.zeros(network.parameters, np.int8)
    _lay(layout, np.ascontiguousarray(paths), theta)
    return theta


def core_of(network: Network, theta: np.ndarray, core: int) -> np.ndarray:
    """A writable view of one core."""
    return theta[network.offsets[core] : network.offsets[core + 1]].reshape(network.core_shapes[core])
