"""A θ at which all the points are zero although W is not, by damped Gauss-Newton in doubles.

The easiest way to zero the points is to shrink all of W, and there the Jacobian loses rank. So the values
are measured against those of *anchors*, which are mixtures of two points, and only that ratio is reduced.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import scipy.linalg

from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.vector import Vector
from shatter.numerics.dense_doubles import linearise, rounded_numbers
from shatter.numerics.lapack import Doubles
from shatter.search.rank.base_point import chain_length
from shatter.search.rank.data import Mode
from shatter.structure.graph import bonds_agree

_PATIENCE = 15  # steps in which the cost must halve
_CLOSE = 1e-20


def _start(network: Network, steady: dict[int, Doubles], turn: float, rng: np.random.Generator) -> Doubles:
    """Random cores. Those of a chain are near rotations, through about `turn` radians in all, since a product
    of general matrices would be nearly of rank one."""
    length, cores = chain_length(network), []
    for core, (legs, shape) in enumerate(zip(network.cores, network.core_shapes)):
        bonds = [axis for axis, index in enumerate(legs) if index not in network.modes and shape[axis] > 1]
        sizes, noise = [shape[axis] for axis in bonds], rng.standard_normal(shape)
        noise /= math.sqrt(math.prod(sizes) / max(sizes, default=1))
        if len(bonds) not in (0, 2) and not any(network.degrees[legs[axis]] > 3 for axis in bonds):
            cores.append(noise)
            continue
        if len(bonds) == 2 and sizes[0] == sizes[1]:
            noise = (noise - noise.swapaxes(*bonds)) / math.sqrt(2)
        main = bonds_agree(network, core).astype(float)
        for axis, index in enumerate(legs):
            main = np.moveaxis(np.moveaxis(main, axis, -1) * steady.get(index, 1.0), -1, axis)
        cores.append(main + noise * min(1.0, (turn if len(bonds) == 2 else turn / 3) / math.sqrt(length)))
    return network.layout.theta(cores)


def _with_anchors(points: Points, numbers: np.ndarray, rng: np.random.Generator) -> Points:
    count, widths = len(points) // 2 + 8, [span.stop - span.start for span in points.spans]
    widths = [1] * numbers.shape[1] if len(widths) == 1 else widths
    first, second = numbers[rng.integers(len(points), size=(2, 4 * count))]
    mixtures = np.where(np.repeat(rng.random((4 * count, len(widths))) < 0.5, widths, axis=1), first, second)
    # A mixture that is one of the points will be zero with them.
    known = set(map(np.ndarray.tobytes, numbers))
    anchors = mixtures[np.argsort([row.tobytes() in known for row in mixtures], kind="stable")[:count]]
    return Points(points.kind, points.shape, np.vstack([numbers, anchors]), (0,) * (len(points) + count))


def equilibrate(rows: Doubles, groups: np.ndarray) -> tuple[Doubles, Doubles]:
    """Divide the rows and the columns, in place, by the two results, so that all have like norms.

    A column is not made much larger than the others of its group, which is its core.
    """
    rows /= (first := np.sqrt(np.einsum("ij,ij->i", rows, rows)))[:, None]
    squares = np.einsum("ij,ij->j", rows, rows)
    means = (np.bincount(groups, squares) / np.maximum(np.bincount(groups), 1))[groups]
    rows /= (units := np.sqrt(squares + 0.1 * means + 1e-300))
    rows /= (second := np.sqrt(np.einsum("ij,ij->i", rows, rows)))[:, None]
    return first * second, units


class _Step:
    """The problem linearised at θ, for k points and their anchors. `cost` is the mean squared ratio."""

    def __init__(self, network: Network, points: Points, k: int, theta: Doubles) -> None:
        self._network, self._points, self._k, self._theta = network, points, k, theta
        values, rows = linearise(network, points, Vector(at := np.arange(len(theta)), theta), at)
        self._slopes, self._units = equilibrate(
            rows, np.repeat(range(len(network.cores)), network.layout.sizes)
        )
        self._values = values / self._slopes
        anchors = self._values[k:]
        self._floor = (0.1 * np.median(np.abs(anchors))) ** 2
        self.cost = self._cost(self._values)
        growth = anchors / (anchors**2 + self._floor) @ rows[k:] / len(anchors)
        self._rows = rows[:k] - np.outer(self._values[:k], growth)
        self._gram = self._rows @ self._rows.T

    def _cost(self, values: Doubles) -> float:
        """The anchors count by their geometric mean, so that a few large ones cannot stand for all."""
        level = np.exp(np.log(values[self._k :] ** 2 + self._floor).mean())
        return float((values[: self._k] ** 2).mean() / level)

    def take(self, damping: float) -> Doubles | None:
        """A θ of lower cost, after up to three steps with this one Jacobian."""
        factor = scipy.linalg.cho_factor(self._gram + (damping * self.cost + 1e-12) * np.eye(self._k))
        best, theta, values, cost = None, self._theta, self._values, self.cost
        for _ in range(3):
            theta = theta - scipy.linalg.cho_solve(factor, values[: self._k]) @ self._rows / self._units
            at = np.arange(len(theta))
            values = linearise(self._network, self._points, Vector(at, theta), at[:0])[0] / self._slopes
            if not self._cost(values) < cost:
                break
            best, cost = theta, self._cost(values)
        return best


def towards_zero(
    network: Network, points: Points, modes: dict[int, Mode], turn: float, rng: np.random.Generator
) -> Iterator[Doubles | None]:
    """None after each step, and at last θ, unless the steps stall. They are taken in whitened coordinates."""
    spreads = {i: x.spread for i, x in modes.items() if x.spread is not None and network.degrees[i] == 1}
    numbers, steady = rounded_numbers(points).copy(), {index: mode.steady for index, mode in modes.items()}
    for index, span in zip(network.output, points.spans):
        if index in spreads:
            numbers[:, span] = numbers[:, span] @ spreads[index]
            steady[index] = np.linalg.solve(spreads[index], steady[index])
    if not np.isfinite(numbers).all():
        return
    white, layout = _with_anchors(replace(points, numbers=numbers), numbers, rng), network.layout
    theta, damping, costs = _start(network, steady, turn, rng), 0.01, [math.inf] * _PATIENCE
    norms = layout.norms(theta)
    while (step := _Step(network, white, len(points), theta)).cost > _CLOSE:
        costs.append(min(step.cost, costs[-1]))
        if not costs[-1] < costs[-1 - _PATIENCE] / 2:
            return
        while (moved := step.take(damping)) is None:
            if (damping := 4 * damping) > 1e6:
                return
        theta, damping = moved * np.repeat(norms / layout.norms(moved), layout.sizes), max(damping / 2, 0.01)
        yield None
    if step.cost <= _CLOSE:
        for index, carrier in zip(network.output, layout.carriers):
            if index in spreads:
                core = np.moveaxis(layout.core(theta, carrier), network.cores[carrier].index(index), -1)
                core[...] = core @ spreads[index].T
        yield theta
