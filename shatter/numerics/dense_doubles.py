"""Dense contraction in doubles, for many points on a large network: Jacobians, sizes of values, and signs."""

import contextlib
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from shatter.checker.dense import Tensor, blocks_of, contract, plan_for
from shatter.checker.enclosure import certain_signs, multiply
from shatter.checker.entries import arranged, exact_values
from shatter.checker.evaluator import Evaluator
from shatter.checker.rules.ball import Ball
from shatter.model.arithmetic import chunks
from shatter.model.contraction import POINT
from shatter.model.doubles import rounded
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.model.points import Points, rounded_numbers
from shatter.model.threads import run_tasks
from shatter.model.vector import Vector
from shatter.numerics.conversion import exponent_of, rounded_vector
from shatter.numerics.lapack import Doubles

T = TypeVar("T")

_WIDE = 32  # values of a mode
_BALL_BITS = 256
_LONG = 10**5  # points times non-zero parameters, from where exact evaluation is slow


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


def sliced(core: Tensor, chosen: dict[int, np.ndarray]) -> Tensor:
    """The core for each of some points, at the values that they have `chosen` for its modes."""
    modes = [index for index in core.axes if index in chosen]
    if not modes:
        return core
    others = [index for index in core.axes if index not in chosen]
    entries = arranged(core, modes + others)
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
        tensors = [*(sliced(core, chosen) for core in cores), *inputs]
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


def is_long(network: Network, points: Points, theta: Vector) -> bool:
    """Whether exact evaluation would take a second or more."""
    numbers = max(len(theta.at) * max(network.layout.uses), points.numbers.shape[1])
    return len(points) * numbers > _LONG and points.kind != "indices"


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
