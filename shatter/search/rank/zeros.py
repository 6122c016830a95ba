"""A θ at which all the points are zero although W is not, by damped Gauss-Newton in doubles.

The easiest way to zero the points is to shrink all of W, and there the Jacobian loses rank. So the values
are measured against those of *anchors*, which are mixtures of two points, and only that ratio is reduced.

A network of squares has no such θ. There the values are taken to their positive thresholds, by logarithms.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import scipy  # which loads the slow `linalg` at its first use

from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.vector import Vector
from shatter.networks.variants import unsquared
from shatter.numerics.conversion import rounded
from shatter.numerics.dense_doubles import linearise, values_at
from shatter.numerics.lapack import Doubles
from shatter.numerics.training_start import passing_core
from shatter.search.rank.base_point import chain_length
from shatter.search.rank.data import Mode
from shatter.search.rank.whitening import Whitening

_PATIENCE = 15  # steps in which the cost must halve
_CLOSE = 1e-20
_MARGIN = 0.1  # in the logarithm of a value


def _positive_start(network: Network, steady: dict[int, Doubles], rng: np.random.Generator) -> Doubles:
    """Random cores that leak little, since a product of positive matrices soon forgets its first factors."""
    size = min(0.5, 0.8 / math.sqrt(chain_length(network)))
    theta = network.layout.theta(
        passing_core(network, core, steady, size) for core in range(len(network.cores))
    )
    return theta * np.exp(1.5 * size * rng.standard_normal(len(theta)))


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
        main = passing_core(network, core, steady)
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
        rows *= self._rates()
        self._slopes, self._units = equilibrate(rows, np.searchsorted(network.layout.bounds[1:], at, "right"))
        self._values, self._rows = self._linearised(values, rows)
        self.cost, self._gram = self._cost(self._values), self._rows @ self._rows.T

    def _rates(self) -> Doubles | float:
        """How fast each parameter changes with the coordinate in which steps are taken."""
        return 1.0

    def _linearised(self, values: Doubles, rows: Doubles) -> tuple[Doubles, Doubles]:
        """The errors, and the rows of their derivatives."""
        errors, k = self._errors(values), self._k
        anchors = errors[k:]
        self._floor = (0.1 * np.median(np.abs(anchors))) ** 2
        growth = anchors / (anchors**2 + self._floor) @ rows[k:] / len(anchors)
        return errors, rows[:k] - np.outer(errors[:k], growth)

    def _errors(self, values: Doubles) -> Doubles:
        return values / self._slopes

    def _cost(self, values: Doubles) -> float:
        """The anchors count by their geometric mean, so that a few large ones cannot stand for all."""
        level = np.exp(np.log(values[self._k :] ** 2 + self._floor).mean())
        return float((values[: self._k] ** 2).mean() / level)

    def _moved(self, theta: Doubles, step: Doubles) -> Doubles:
        return theta + step / self._units

    def take(self, damping: float) -> Doubles | None:
        """A θ of lower cost, after up to three steps with this one Jacobian."""
        factor = scipy.linalg.cho_factor(self._gram + (damping * self.cost + 1e-12) * np.eye(self._k))
        best, theta, values, cost = None, self._theta, self._values, self.cost
        for _ in range(3):
            theta = self._moved(theta, -scipy.linalg.cho_solve(factor, values[: self._k]) @ self._rows)
            values = self._errors(
                values_at(self._network, self._points, Vector(np.arange(len(theta)), theta))
            )
            if not self._cost(values) < cost:
                break
            best, cost = theta, self._cost(values)
        return best


class _LevelStep(_Step):
    """For positive thresholds, and no anchors. `cost` is the mean squared logarithm of value / threshold.

    Given `signs`, each value need only pass its threshold on that side, and `cost` is 0 once all do.
    """

    def __init__(self, network: Network, points: Points, k: int, theta: Doubles, signs: np.ndarray) -> None:
        self._signs = signs
        super().__init__(network, points, k, theta)

    def _linearised(self, values: Doubles, rows: Doubles) -> tuple[Doubles, Doubles]:
        self._levels, self._slopes = rounded(self._points.thresholds), self._slopes / values
        errors = self._errors(values)
        rows[(errors == 0) & (self._signs != 0)] = 0
        return errors, rows

    def _errors(self, values: Doubles) -> Doubles:
        errors = np.log(values / self._levels) - _MARGIN * self._signs
        return np.where(errors * self._signs > 0, 0, errors) / self._slopes

    def _cost(self, values: Doubles) -> float:
        squares = (values * self._slopes) ** 2
        return 0.0 if self._signs.all() and squares.max() < _MARGIN**2 / 2 else float(squares.mean())


class _GrowthStep(_LevelStep):
    """For a non-negative network. The steps are in the logarithms of θ, where values are nearer to linear."""

    def _rates(self) -> Doubles | float:
        return self._theta

    def _moved(self, theta: Doubles, step: Doubles) -> Doubles:
        return theta * np.exp(step / self._units)


def towards_zero(
    network: Network,
    points: Points,
    modes: dict[int, Mode],
    turn: float,
    rng: np.random.Generator,
    levels: np.ndarray | None = None,
) -> Iterator[Doubles | None]:
    """None after each step, and at last θ, unless the steps stall. They are taken in whitened coordinates.

    With `levels`, the values go to the thresholds and not to 0; or past them, where `levels` has a sign.
    """
    whitening, layout, k = Whitening(network, points, modes), network.layout, len(points)
    numbers, steady = whitening.numbers, whitening.steady
    if not np.isfinite(numbers).all():
        return
    white, is_positive = replace(points, numbers=numbers), bool(unsquared(network))
    kind: Callable[..., _Step] = _Step
    if levels is not None:
        kind = partial(_GrowthStep if is_positive else _LevelStep, signs=levels)
        roots = {
            i: (np.abs(x) + 0.02 * np.abs(x).max()) ** (1 / network.degrees[i]) for i, x in steady.items()
        }
        theta = _positive_start(network, roots, rng) if is_positive else _start(network, roots, turn, rng)
        values = values_at(network, white, Vector(np.arange(len(theta)), theta))
        theta *= np.exp(np.log(rounded(points.thresholds) / values).mean() / layout.degree)
    else:
        white, theta = _with_anchors(white, numbers, rng), _start(network, steady, turn, rng)
    norms, damping, costs = layout.norms(theta), 0.01, [math.inf] * _PATIENCE
    while (step := kind(network, white, k, theta)).cost > _CLOSE:
        costs.append(min(step.cost, costs[-1]))
        if not costs[-1] < costs[-1 - _PATIENCE] / 2:
            return
        while (moved := step.take(damping)) is None:
            if (damping := 4 * damping) > 1e6:
                return
        theta = moved
        if levels is None:
            theta = moved * np.repeat(norms / layout.norms(moved), np.diff(layout.bounds))
        damping = max(damping / 2, 0.01)
        yield None
    if step.cost <= _CLOSE:
        yield whitening.restored(theta)
