"""Dense contraction in doubles, for many points on a large network: Jacobians, and signs beyond doubt."""

import contextlib
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from shatter.checker.dense import DensePlan, Tensor, blocks_of, contract, plan_for
from shatter.checker.evaluator import Evaluator
from shatter.checker.residues import run_tasks
from shatter.checker.rules.ball import Ball
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.vector import Vector
from shatter.numerics.conversion import rounded, rounded_numbers, rounded_vector
from shatter.numerics.lapack import Doubles

_ROUNDING = 2.0**-52  # twice the most that one operation errs by, as a share of its result
_TINY = 2.0**-1000  # more than underflow can take from one sum
_BALL_BITS = 256
_LONG = 10**5  # points times non-zero parameters, from where exact evaluation is slow


def multiply(a: Doubles, b: Doubles) -> Doubles:
    """a @ b for two stacks of matrices. For outer products, `einsum` is the faster."""
    return np.einsum("...ij,...jk->...ik", a, b) if a.shape[-1] == 1 else a @ b


def linearise(
    network: Network, points: Points, theta: Vector, columns: np.ndarray
) -> tuple[Doubles, Doubles]:
    """⟨W, X_i⟩ and these columns of its Jacobian, at a θ whose values are doubles."""
    plan, numbers = plan_for(network, points, theta, columns), rounded_numbers(points)
    cores, values, rows = (
        plan.cores(theta.values, rounded),
        np.zeros(len(points)),
        np.zeros((len(points), len(columns))),
    )

    def fill(start: int) -> None:
        part = slice(start, start + plan.chunk)
        with np.errstate(all="ignore"):
            values[part] = plan.linearise(cores, blocks_of(points, numbers[part]), multiply, rows[part])

    run_tasks(fill, range(0, len(points), plan.chunk), plan.work(len(points)))
    return values, rows


def values_at(network: Network, points: Points, theta: Vector) -> Doubles:
    """⟨W, X_i⟩ alone, with no bound on its error."""
    return linearise(network, points, theta, theta.at[:0])[0]


class _Ball(NamedTuple):
    """The true tensor differs from `middle` by at most `radius`, entry by entry."""

    middle: Tensor
    radius: Doubles


def _around(tensor: Tensor) -> _Ball:
    """For entries that were rounded once."""
    return _Ball(tensor, _ROUNDING * np.abs(tensor.entries) + _TINY)


def _product(a: _Ball, b: _Ball, keep: Collection[int]) -> _Ball:
    """A sum of n products errs by at most n roundings of the sum of their sizes, in any order."""

    def times(first: Doubles, second: Doubles) -> Tensor:
        return contract(Tensor(first, a.middle.axes), Tensor(second, b.middle.axes), keep, multiply)

    shape = zip(a.middle.axes, a.middle.entries.shape)
    error = _ROUNDING * (4 + np.prod([size for index, size in shape if index not in keep]))
    first, second = np.abs(a.middle.entries), np.abs(b.middle.entries)
    radius = times(first, b.radius + error * second).entries + times(a.radius, second + b.radius).entries
    return _Ball(times(a.middle.entries, b.middle.entries), radius * (1 + error) + _TINY)


def enclosed_values(network: Network, points: Points, theta: Vector) -> tuple[Doubles, Doubles]:
    """Each ⟨W, X_i⟩, and a bound on its error that holds for any exact θ that rounds to these doubles."""
    plan, numbers = DensePlan(network, points.kind, theta.at, theta.at[:0]), rounded_numbers(points)
    cores, (values, radii) = list(map(_around, plan.cores(theta.values, rounded))), np.zeros((2, len(points)))

    def fill(start: int) -> None:
        part = slice(start, start + plan.chunk)
        with np.errstate(all="ignore"):
            inputs = map(_around, plan.inputs(blocks_of(points, numbers[part])))
            (values[part], _), radii[part] = next(plan.run([*cores, *inputs], _product))[1]

    run_tasks(fill, range(0, len(points), plan.chunk), 4 * plan.work(len(points)))
    return values, radii


def certain_signs(network: Network, points: Points, theta: Vector, safety: float = 1.0) -> np.ndarray:
    """The sign of each F_i where it is `safety` times as far from 0 as rounding can reach, and else 0."""
    (values, radii), thresholds = enclosed_values(network, points, theta), rounded(points.thresholds)
    with np.errstate(all="ignore"):
        gaps, doubt = values - thresholds, radii + _ROUNDING * np.abs(thresholds)
        return np.where(np.abs(gaps) > 2 * safety * doubt, np.sign(gaps), 0).astype(np.int8)


def is_long(network: Network, points: Points, theta: Vector) -> bool:
    """Whether exact evaluation would take a second or more."""
    return len(points) * len(theta.at) * max(network.layout.uses) > _LONG and points.kind != "indices"


def gives_signs(evaluator: Evaluator, theta: Vector, denominator: int, signs: np.ndarray) -> bool:
    """Whether the exact θ / denominator gives the points these signs, of which 0 claims nothing.

    On a large problem, long integers are spent only on the points that doubles and balls leave in doubt.
    """
    network, points, doubtful = evaluator.network, evaluator.points, signs != 0
    if is_long(network, points, theta):
        found = certain_signs(network, points, rounded_vector(theta, denominator))
        if (found * signs < 0).any():
            return False
        if not (doubtful := doubtful & (found == 0)).any():
            return True
        evaluator, signs = Evaluator(network, points.take(np.flatnonzero(doubtful))), signs[doubtful]
        with contextlib.suppress(InputError):
            Ball(theta, Vector.of(theta.at[:0]), denominator, _BALL_BITS).check(evaluator, signs)
            return True
    return bool((evaluator.signs(theta, denominator) == signs)[signs != 0].all())
