"""Dense contraction in doubles, for many points on a large network: Jacobians, and signs beyond doubt."""

import contextlib
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from shatter.checker.dense import DensePlan, Tensor, blocks_of, contract, plan_for
from shatter.checker.entries import exact_values
from shatter.checker.evaluator import Evaluator
from shatter.checker.residues import run_tasks
from shatter.checker.rules.ball import Ball
from shatter.model.arithmetic import chunks
from shatter.model.contraction import POINT
from shatter.model.doubles import error_bound
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.vector import Vector
from shatter.numerics.conversion import exponent_of, rounded, rounded_numbers, rounded_vector
from shatter.numerics.lapack import Doubles

T = TypeVar("T")

_TINY = 2.0**-990  # more than underflow can take from one sum, even if subnormals are flushed to zero
_WIDE = 32  # values of a mode
_BALL_BITS = 256
_LONG = 10**5  # points times non-zero parameters, from where exact evaluation is slow


def multiply(a: Doubles, b: Doubles) -> Doubles:
    """a @ b for two stacks of matrices. For outer products, `einsum` is the faster."""
    return np.einsum("...ij,...jk->...ik", a, b) if a.shape[-1] == 1 else a @ b


def linearise(
    network: Network, points: Points, theta: Vector, columns: np.ndarray
) -> tuple[Doubles, Doubles]:
    """⟨W, X_i⟩ and these columns of its Jacobian, at a θ whose values are doubles."""
    plan = plan_for(network, points, theta, columns)
    numbers = rounded_numbers(points)
    cores = plan.cores(theta.values, rounded)
    values = np.zeros(len(points))
    rows = np.zeros((len(points), len(columns)))

    def fill(start: int) -> None:
        part = slice(start, start + plan.chunk)
        with np.errstate(all="ignore"):
            values[part] = plan.linearise(cores, blocks_of(points, numbers[part]), multiply, rows[part])

    run_tasks(fill, range(0, len(points), plan.chunk), plan.work(len(points)))
    return values, rows


def values_at(network: Network, points: Points, theta: Vector) -> Doubles:
    """⟨W, X_i⟩ alone, with no bound on its error."""
    return linearise(network, points, theta, theta.at[:0])[0]


def _slices(core: Tensor, chosen: dict[int, np.ndarray]) -> Tensor:
    """The core for each of some points, at the values that they have `chosen` for its modes."""
    modes = [index for index in core.axes if index in chosen]
    if not modes:
        return core
    others = [index for index in core.axes if index not in chosen]
    entries = core.entries.transpose([core.axes.index(index) for index in modes + others])
    return Tensor(entries[tuple(chosen[mode] for mode in modes)], [POINT, *others])


def _blocks_but(points: Points, rows: np.ndarray, unused: list[int]) -> list[np.ndarray]:
    """As `blocks_of`, but the `unused` blocks of indices have only their shapes, and cost nothing."""
    if not unused:
        return blocks_of(points, rows)
    return [
        np.broadcast_to(0.0, (len(rows), size)) if n in unused else np.eye(size)[rows[:, n]]
        for n, size in enumerate(points.shape)
    ]


def _contracted(
    network: Network,
    points: Points,
    theta: Vector,
    given: Callable[[Tensor], T],
    step: Callable[[T, T, Collection[int]], T],
) -> Iterator[T]:
    """The values of one chunk of points after another, in an arithmetic whose numbers `given` makes.

    An index into a wide mode picks its slice, which is far cheaper than a product with a unit vector.
    """
    plan = plan_for(network, points, theta, theta.at[:0])
    numbers = rounded_numbers(points)
    cores = plan.cores(theta.values, rounded)
    wide = [n for n, size in enumerate(points.shape) if size > _WIDE and points.kind == "indices"]
    for part in chunks(len(points), plan.chunk):
        rows = numbers[part]
        chosen = {network.output[n]: rows[:, n] for n in wide}
        inputs = plan.inputs(_blocks_but(points, rows, wide))
        for n in wide:
            inputs[n] = Tensor(np.ones(len(rows)), [POINT])
        tensors = [*(_slices(core, chosen) for core in cores), *inputs]
        yield next(plan.run(list(map(given, tensors)), lambda a, b, keep: step(a, b, {*keep, POINT})))[1]


def sum_of_terms(
    network: Network, points: Points, theta: Vector, change: Callable[[Doubles], Doubles]
) -> Doubles:
    """For each point, the sum of `change`(term) over all the products that make up its value. `change` must
    respect products, as `abs` and squaring do."""

    def changed(tensor: Tensor) -> Tensor:
        return Tensor(change(tensor.entries), tensor.axes)

    found = _contracted(network, points, theta, changed, partial(contract, multiply=multiply))
    return np.concatenate([tensor.entries for tensor in found])


class _Shifted(NamedTuple):
    """Stands for `tensor` × 2^`exponent`."""

    tensor: Tensor
    exponent: int


def _normalised(tensor: Tensor, exponent: int = 0) -> _Shifted:
    shift = exponent_of(tensor.entries)
    return _Shifted(Tensor(np.ldexp(tensor.entries, -shift), tensor.axes), exponent + shift)


def level_of(network: Network, points: Points, theta: Vector) -> int:
    """log₂ of a size midway between the largest and smallest value, even if those are no doubles."""

    def step(a: _Shifted, b: _Shifted, keep: Collection[int]) -> _Shifted:
        return _normalised(contract(a.tensor, b.tensor, keep, multiply), a.exponent + b.exponent)

    exponents = []
    for (values, _), exponent in _contracted(network, points, theta, _normalised, step):
        exponents += (np.frexp(values[values != 0])[1] + exponent).tolist()
    return (min(exponents) + max(exponents)) // 2 if exponents else 0


def _balls(middle: Doubles, radius: Doubles) -> np.ndarray:
    """Numbers that are within `radius` of `middle`. The two are packed as the parts of one complex array, so
    that a plan can reshape and add them as it does any numbers."""
    packed = np.empty(np.shape(middle), complex)
    packed.real, packed.imag = middle, radius
    return packed


def _around(doubles: Doubles, moves: Doubles | float = 0.0) -> np.ndarray:
    """Balls for numbers that were rounded once, and may move by so much."""
    return _balls(doubles, error_bound(1, np.abs(doubles)) + _TINY + moves)


def _multiply_balls(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """A sum of n products errs by at most n roundings of the sum of their sizes, in any order."""
    error = error_bound(4 + a.shape[-1], 1.0)
    first = a.real.copy()
    second = b.real.copy()
    middle = multiply(first, second)
    first = np.abs(first, out=first)
    second = np.abs(second, out=second)
    radius = multiply(first, b.imag + error * second) + multiply(a.imag.copy(), second + b.imag)
    return _balls(middle, radius * (1 + error) + _TINY)


class Enclosure(NamedTuple):
    """The values ⟨W, X_i⟩ and some columns of their Jacobian, with bounds on the errors of both."""

    values: Doubles
    radii: Doubles
    slopes: Doubles
    slope_radii: Doubles


def enclose(
    network: Network,
    points: Points,
    theta: Vector,
    columns: np.ndarray,
    theta_radii: Doubles | float = 0.0,
    input_radii: Doubles | float = 0.0,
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

    run_tasks(fill, range(0, len(points), plan.chunk), 4 * plan.work(len(points)))
    # A sum that has overflowed says nothing of the true one, not even its sign.
    for balls in (values, rows):
        balls.imag[~np.isfinite(balls)] = np.inf
    # A column is a sum over tied cores. Each term's radius is more than that sum's rounding can add to it.
    return Enclosure(values.real, values.imag, rows.real.copy(), rows.imag * max(network.layout.uses))


def enclosed_values(network: Network, points: Points, theta: Vector) -> tuple[Doubles, Doubles]:
    """Each ⟨W, X_i⟩, and a bound on its error that holds for any exact θ that rounds to these doubles."""
    return enclose(network, points, theta, theta.at[:0])[:2]


def certain_signs(network: Network, points: Points, theta: Vector, safety: float = 1.0) -> np.ndarray:
    """The sign of each F_i where it is `safety` times as far from 0 as rounding can reach, and else 0."""
    values, radii = enclosed_values(network, points, theta)
    thresholds = rounded(points.thresholds)
    with np.errstate(all="ignore"):
        gaps = values - thresholds
        doubt = radii + error_bound(1, np.abs(thresholds))
        return np.where(np.abs(gaps) > 2 * safety * doubt, np.sign(gaps), 0).astype(np.int8)


def is_long(network: Network, points: Points, theta: Vector) -> bool:
    """Whether exact evaluation would take a second or more."""
    return len(points) * len(theta.at) * max(network.layout.uses) > _LONG and points.kind != "indices"


def gives_signs(evaluator: Evaluator, theta: Vector, denominator: int, signs: np.ndarray) -> bool:
    """Whether the exact θ / denominator gives the points these signs, of which 0 claims nothing.

    On a large problem, long integers are spent only on the points that doubles and balls leave in doubt.
    """
    network = evaluator.network
    points = evaluator.points
    doubtful = signs != 0
    if is_long(network, points, theta):
        found = certain_signs(network, points, rounded_vector(theta, denominator))
        if (found * signs < 0).any():
            return False
        if not (doubtful := doubtful & (found == 0)).any():
            return True
        evaluator = Evaluator(network, points.take(np.flatnonzero(doubtful)))
        signs = signs[doubtful]
        with contextlib.suppress(InputError):
            Ball(theta, Vector.of(theta.at[:0]), denominator, _BALL_BITS).check(evaluator, signs)
            return True
    values = exact_values(evaluator, theta) - evaluator.thresholds(denominator)
    return bool((np.sign(values) == signs)[signs != 0].all())
