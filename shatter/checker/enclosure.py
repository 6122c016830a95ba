"""Values and slopes in doubles, each with a proved bound on its error.

A number is held as a *ball*: a middle m and a radius r, with the true number within r of m. Then a sum of n
products Σ a b is within

    Σ |m_a| r_b + r_a (|m_b| + r_b)  +  ε Σ |m_a| |m_b|

of the sum of the middles' products as computed, in any order, where ε bounds n roundings. A process may have
been set to round up or down, which errs as much as two roundings to nearest, or to flush subnormals to zero.
The bounds hold then too.
"""

from typing import NamedTuple

import numpy as np

from shatter.checker.dense import DensePlan, blocks_of
from shatter.model import memory
from shatter.model.doubles import error_bound, rounded
from shatter.model.network import Network
from shatter.model.points import Points, rounded_numbers
from shatter.model.threads import run_tasks
from shatter.model.vector import Vector

_TINY = 2.0**-990  # in every radius: over twice what underflow can take from one sum and its factors
_HUGE = 2.0**960  # A sum that overflows has a larger radius, even if rounding down has kept it finite.


def multiply(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """a @ b for two stacks of matrices. For outer products, `einsum` is the faster."""
    return np.einsum("...ij,...jk->...ik", a, b) if a.shape[-1] == 1 else a @ b


def _balls(middle: np.ndarray, radius: np.ndarray) -> np.ndarray:
    """Numbers that are within `radius` of `middle`. The two are packed as the parts of one complex array, so
    that a plan can reshape and add them as it does any numbers."""
    packed = np.empty(np.shape(middle), complex)
    packed.real = middle
    packed.imag = np.where(radius < _HUGE, radius, np.inf)
    return packed


def _around(doubles: np.ndarray, moves: np.ndarray | float = 0.0) -> np.ndarray:
    """Balls for numbers that were rounded once, and may move by so much, which was rounded once too."""
    memory.require(48 * doubles.size, "interval arithmetic")
    with np.errstate(all="ignore"):
        return _balls(doubles, moves + error_bound(4, np.abs(doubles) + moves) + _TINY)


def _multiply_balls(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The formula above. The radius is itself rounded, by less than the same share `error` of it."""
    error = error_bound(2 * (4 + a.shape[-1]), 1.0)
    first = a.real.copy()
    second = b.real.copy()
    middle = multiply(first, second)
    first = np.abs(first, out=first)
    second = np.abs(second, out=second)
    radius = multiply(first, b.imag + error * second) + multiply(a.imag.copy(), second + b.imag)
    return _balls(middle, radius * (1 + error) + _TINY)


class Enclosure(NamedTuple):
    """The values ⟨W, X_i⟩ and some columns of their Jacobian, with bounds on the errors of both."""

    values: np.ndarray
    radii: np.ndarray
    slopes: np.ndarray
    slope_radii: np.ndarray


def enclose(
    network: Network,
    points: Points,
    theta: Vector,
    columns: np.ndarray,
    theta_radii: np.ndarray | float = 0.0,
    input_radii: np.ndarray | float = 0.0,
) -> Enclosure:
    """The bounds hold for any exact θ that rounds to these doubles, and still hold if each of its values
    moves by its own of the `theta_radii`, and each number of a point by its column's `input_radii`."""
    plan = DensePlan(network, points.kind, theta.at, columns)
    numbers = rounded_numbers(points)
    cores = plan.cores(
        _around(theta.values.astype(float), theta_radii), lambda whole, below: _around(rounded(whole, below))
    )
    values = np.zeros(len(points), complex)
    rows = np.zeros((len(points), len(columns)), complex)

    def fill(start: int) -> None:
        part = slice(start, start + plan.chunk)
        own = numbers[part] if points.kind == "indices" else _around(numbers[part], input_radii)
        with np.errstate(all="ignore"):
            values[part] = plan.linearise(cores, blocks_of(points, own, complex), _multiply_balls, rows[part])

    run_tasks(fill, range(0, len(points), plan.chunk), 4 * plan.work(len(points)), 2 * plan.chunk_bytes)
    # A sum that has overflowed says nothing of the true one, not even its sign.
    for balls in (values, rows):
        balls.imag[~np.isfinite(balls)] = np.inf
    # A column is a sum over tied cores. Each term's radius is more than that sum's rounding can add to it.
    return Enclosure(values.real, values.imag, rows.real.copy(), rows.imag * max(network.layout.uses))


def enclosed_values(network: Network, points: Points, theta: Vector) -> tuple[np.ndarray, np.ndarray]:
    """Each ⟨W, X_i⟩, and a bound on its error that holds for any exact θ that rounds to these doubles."""
    return enclose(network, points, theta, theta.at[:0])[:2]


def certain_signs(
    network: Network,
    points: Points,
    theta: Vector,
    safety: float = 1.0,
    theta_radii: np.ndarray | float = 0.0,
) -> np.ndarray:
    """The sign of each F_i where it is `safety` times as far from 0 as rounding and the radii can reach, and
    else 0."""
    values, radii, _, _ = enclose(network, points, theta, theta.at[:0], theta_radii)
    thresholds = rounded(points.thresholds)
    with np.errstate(all="ignore"):
        gaps = values - thresholds
        doubt = radii + error_bound(2, np.abs(thresholds))
        return np.where(np.abs(gaps) > 2 * safety * doubt, np.sign(gaps), 0).astype(np.int8)
