"""A few product inputs on a long network: one box in which a single core moves.

The values are linear in one core, so such a box has no remainder. All cores but its neighbours keep their
bonds at 0 and hold short integers, so the exact numbers stay hardly longer than the points themselves.
"""

import numpy as np

from shatter.checker.evaluator import Evaluator
from shatter.checker.rules.box import Box
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.vector import Vector
from shatter.numerics import lapack
from shatter.numerics.linear import dense_jacobian
from shatter.structure.graph import connected_order

_LONG = 64  # cores; with fewer, the search finds a box as quickly
_NEIGHBOURS = 6  # on each side, filled at random so that they use every value of their bonds
_MOST_ENTRIES = 5 * 10**7  # points times parameters
_BITS = 50


def _resting_cores(network: Network, points: Points, near: list[int], rng: np.random.Generator) -> np.ndarray:
    """θ with the cores in `near` at random, and the others as sparse as leaves every point a value."""
    theta, blocks = np.zeros(network.parameters, np.int64), dict(zip(network.output, points.integral.blocks))
    for c, indices in enumerate(network.cores):
        core = network.layout.core(theta, c)
        if c in near:
            core[...] = rng.integers(-(2**8), 2**8, core.shape)
            continue
        place: list[int | slice] = [0] * len(indices)
        for axis, index in enumerate(indices):
            if index in blocks:
                never_zero = np.flatnonzero((blocks[index] != 0).all(axis=0))
                place[axis] = int(never_zero[0]) if len(never_zero) else slice(None)
        shape = np.shape(core[tuple(place)])
        core[tuple(place)] = rng.integers(1, 2**16, shape) if shape else 1
    return theta


def one_core_box(network: Network, points: Points, seed: int) -> Box | None:
    """A proposal for a box in which every point is free, if one core has enough entries for that."""
    k, n, sizes = len(points), network.parameters, np.array(network.layout.sizes)
    if points.kind != "factors" or len(sizes) < _LONG or k > sizes.max() or k * n > _MOST_ENTRIES:
        return None
    order = connected_order(network)
    at = max(range(len(order)), key=lambda i: (sizes[order[i]], -abs(2 * i - len(order))))
    near, moving = order[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS + 1], order[at]
    places = network.layout.places(moving)
    theta = _resting_cores(network, points, near, np.random.default_rng(seed))
    theta[places] = 0
    evaluator, centre = Evaluator(network, points), Vector.of(theta)
    jacobian = evaluator.linearise(centre, moving=places)[1]
    rows = dense_jacobian(jacobian, k, places)
    slopes = np.maximum(np.abs(rows).max(axis=1), 1)
    unit = (rows / slopes[:, None]).astype(float)
    if lapack.rank(unit, 1e-10) < k:
        return None
    inverse = lapack.least_squares(unit, np.eye(k)).T
    # Column i of B moves value i by at least its slope, and the shift takes it past its threshold.
    shift = 2 + int((np.abs(evaluator.thresholds(1)) // slopes).max()).bit_length()
    moves = np.array([int(value) << shift for value in np.ldexp(inverse, _BITS).flat], object)
    positions = (n * np.arange(k)[:, None] + places).ravel()
    return Box(centre, Vector(positions[moves != 0], moves[moves != 0]))
