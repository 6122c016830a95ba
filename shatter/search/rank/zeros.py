"""A θ at which all the points are zero although W is not, by damped Gauss-Newton in doubles.

The easiest way to zero the points is to shrink all of W, and there the Jacobian loses rank. So the values
are measured against those of *anchors*, which are mixtures of two points, and only that ratio is reduced.

A network of squares has no such θ. There the values are taken to their positive thresholds, by logarithms.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import scipy  # which loads the slow `linalg` at its first use

from shatter.model.doubles import rounded
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.vector import Vector
from shatter.networks.variants import unsquared
from shatter.numerics.dense_doubles import linearise, values_at
from shatter.numerics.lapack import Doubles
from shatter.numerics.least_change import equilibrate
from shatter.numerics.near_identity import links, near_rotations, passing_core
from shatter.search.rank.data import Mode
from shatter.search.rank.whitening import Whitening

_PATIENCE = 15  # steps in which the cost must halve
_CLOSE = 1e-20  # a cost that counts as zero
_LEAST_DAMPING, _MOST_DAMPING = 0.01, 1e6  # times the cost
_MARGIN = 0.1  # in the logarithm of a value


def _positive_start(network: Network, steady: dict[int, Doubles], rng: np.random.Generator) -> Doubles:
    """Random cores that leak little, since a product of positive matrices soon forgets its first factors."""
    size = min(0.5, 0.8 / math.sqrt(max(1, len(links(network)))))
    theta = network.layout.theta(
        passing_core(network, core, steady, size) for core in range(len(network.cores))
    )
    return theta * np.exp(1.5 * size * rng.standard_normal(len(theta)))


def _with_anchors(points: Points, numbers: np.ndarray, rng: np.random.Generator) -> Points:
    count = len(points) // 2 + 8
    widths = points.widths
    if len(widths) == 1:
        widths = [1] * numbers.shape[1]
    first, second = numbers[rng.integers(len(points), size=(2, 4 * count))]
    mixtures = np.where(np.repeat(rng.random((4 * count, len(widths))) < 0.5, widths, axis=1), first, second)
    # A mixture that is one of the points will be zero with them.
    known = set(map(np.ndarray.tobytes, numbers))
    anchors = mixtures[np.argsort([row.tobytes() in known for row in mixtures], kind="stable")[:count]]
    return Points(points.kind, points.shape, np.vstack([numbers, anchors]), (0,) * (len(points) + count))


class _Step:
    """The problem linearised at θ, for k points and their anchors. `cost` is the mean squared ratio."""

    def __init__(self, network: Network, points: Points, k: int, theta: Doubles) -> None:
        self._network = network
        self._points = points
        self._k = k
        self._theta = theta
        at = np.arange(len(theta))
        values, rows = linearise(network, points, Vector(at, theta), at)
        rows *= self._rates()
        self._slopes, self._units = equilibrate(rows, np.searchsorted(network.layout.bounds[1:], at, "right"))
        self._values, self._rows = self._linearised(values, rows)
        self.cost = self._cost(self._values)
        self._gram = self._rows @ self._rows.T

    def _rates(self) -> Doubles | float:
        """How fast each parameter changes with the coordinate in which steps are taken."""
        return 1.0

    def _linearised(self, values: Doubles, rows: Doubles) -> tuple[Doubles, Doubles]:
        """The errors, and the rows of their derivatives."""
        errors = self._errors(values)
        k = self._k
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
        best = None
        theta = self._theta
        values = self._values
        cost = self.cost
        for _ in range(3):
            theta = self._moved(theta, -scipy.linalg.cho_solve(factor, values[: self._k]) @ self._rows)
            values = self._errors(
                values_at(self._network, self._points, Vector(np.arange(len(theta)), theta))
            )
            if not self._cost(values) < cost:
                break
            best = theta
            cost = self._cost(values)
        return best


class _LevelStep(_Step):
    """For positive thresholds, and no anchors. `cost` is the mean squared logarithm of value / threshold.

    Given `signs`, each value need only pass its threshold on that side, and `cost` is 0 once all do.
    """

    def __init__(self, network: Network, points: Points, k: int, theta: Doubles, signs: np.ndarray) -> None:
        self._signs = signs
        super().__init__(network, points, k, theta)

    def _linearised(self, values: Doubles, rows: Doubles) -> tuple[Doubles, Doubles]:
        self._levels = rounded(self._points.thresholds)
        self._slopes = self._slopes / values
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
    whitening = Whitening(network, points, modes)
    layout = network.layout
    k = len(points)
    numbers = whitening.numbers
    steady = whitening.steady
    if not np.isfinite(numbers).all():
        return
    white = Points(points.kind, points.shape, numbers, points.thresholds)
    is_positive = unsquared(network) is not None
    kind: Callable[..., _Step] = _Step
    if levels is not None:
        kind = partial(_GrowthStep if is_positive else _LevelStep, signs=levels)
        roots = {
            i: (np.abs(x) + 0.02 * np.abs(x).max()) ** (1 / network.degrees[i]) for i, x in steady.items()
        }
        theta = (
            _positive_start(network, roots, rng) if is_positive else near_rotations(network, roots, turn, rng)
        )
        values = values_at(network, white, Vector(np.arange(len(theta)), theta))
        theta *= np.exp(np.log(rounded(points.thresholds) / values).mean() / layout.degree)
    else:
        white = _with_anchors(white, numbers, rng)
        theta = near_rotations(network, steady, turn, rng)
    norms = layout.norms(theta)
    damping = _LEAST_DAMPING
    costs = [math.inf] * _PATIENCE
    while (step := kind(network, white, k, theta)).cost > _CLOSE:
        costs.append(min(step.cost, costs[-1]))
        if not costs[-1] < costs[-1 - _PATIENCE] / 2:
            return
        while (moved := step.take(damping)) is None:
            damping *= 4
            if damping > _MOST_DAMPING:
                return
        theta = moved
        if levels is None:
            theta = moved * np.repeat(norms / layout.norms(moved), np.diff(layout.bounds))
        damping = max(damping / 2, _LEAST_DAMPING)
        yield None
    if step.cost <= _CLOSE:
        yield whitening.restored(theta)
