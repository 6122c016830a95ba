"""What a researcher would use today to realise sign patterns: JAX, SciPy and z3.

Each returns patterns realised per CPU second, on random patterns and with compilation left out. None of
them proves anything: a pattern counts as soon as its signs are right in floating point.
"""

import itertools
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import opt_einsum

from shatter.model.network import Network
from shatter.model.points import Points
from shatter.numerics.tape import forward, reverse
from shatter.search.boxes.float_problem import round_problem
from shatter.search.boxes.starts import Starts

_BATCH = 1024
_STEPS = (10, 20, 40, 80, 160)
_RATES = (0.03, 0.1, 0.3)
_MARGINS = (0.1, 1.0)


def _starts(network: Network, points: Points, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Unit inputs, well-scaled starting cores and random patterns: the same head start that we have."""
    problem, rng = round_problem(network, points)[0], np.random.default_rng(0)
    width = network.entries if points.kind == "dense" else sum(network.shape)
    inputs = problem.w[network.parameters :][:width, : len(points)].T
    source = Starts(network, problem)
    starts = np.array([source.draw(rng)[:-1] for _ in range(count)])
    return inputs, starts, rng.choice([-1.0, 1.0], (count, len(points)))


def _jax_models(network: Network, points: Points, inputs: np.ndarray) -> list[Callable[[Any], Any]]:
    """Two ways to write the model: contract core by core, or build the tensor once. The faster one counts."""
    import jax.numpy as jnp

    row, inputs = len(network.sizes), inputs.astype(np.float32)
    vectors = np.split(inputs, np.cumsum(network.shape)[:-1], axis=1)

    def operands(cores: list[Any]) -> list[Any]:
        return [item for core, indices in zip(cores, network.cores) for item in (core, list(indices))]

    def by_cores(cores: list[Any]) -> Any:
        items = []
        for core, indices in zip(cores, network.cores):
            for mode in set(indices) & set(network.output):
                axis, indices = indices.index(mode), tuple(row if i == mode else i for i in indices)
                if points.kind == "indices":
                    core = jnp.take(core, points.rows[:, mode], axis=axis)
                else:
                    core = jnp.moveaxis(jnp.tensordot(vectors[mode], core, (1, axis)), 0, axis)
            items += [core, list(indices)]
        return opt_einsum.contract(*items, [row], backend="jax")

    dense = inputs
    if points.kind != "dense":
        dense = opt_einsum.contract(
            *(x for n, v in enumerate(vectors) for x in (v, [row, n])), [row, *network.output]
        )

    def by_tensor(cores: list[Any]) -> Any:
        tensor = opt_einsum.contract(*operands(cores), list(network.output), backend="jax").ravel()
        return dense.reshape(len(points), -1) @ tensor

    return [by_tensor] if points.kind == "dense" else [by_cores, by_tensor]


def _jax_solver(model: Callable[[Any], Any]) -> Any:
    import jax
    import jax.numpy as jnp

    def solve(cores: list[Any], signs: Any, steps: Any, rate: Any, margin: Any) -> Any:
        def loss(cores: list[Any]) -> tuple[Any, Any]:
            margins = signs * model(cores)
            return jnp.sum(jnp.maximum(0, margin - margins) ** 2), (margins > 0).all()

        def adam(t: Any, state: Any) -> Any:
            cores, mean, square, found = state
            gradient, now = jax.grad(loss, has_aux=True)(cores)
            mean = [0.8 * m + 0.2 * g for m, g in zip(mean, gradient)]
            square = [0.99 * v + 0.01 * g * g for v, g in zip(square, gradient)]
            size = rate * jnp.sqrt(1 - 0.99 ** (t + 1)) / (1 - 0.8 ** (t + 1))
            cores = [c - size * m / (jnp.sqrt(v) + 1e-8) for c, m, v in zip(cores, mean, square)]
            return cores, mean, square, found | now

        zeros = [jnp.zeros_like(core) for core in cores]
        return jax.lax.fori_loop(0, steps, adam, (cores, zeros, zeros, False))[3]

    return jax.jit(jax.vmap(solve, in_axes=(0, 0, None, None, None)))


def jax_rate(network: Network, points: Points) -> tuple[float, float]:
    """Adam on a squared hinge in float32, at its best step count, rate and margin; and the share it finds."""
    inputs, starts, signs = _starts(network, points, _BATCH)
    flat = np.split(starts.astype(np.float32), network.layout.bounds[1:-1], axis=1)
    cores = [core.reshape(-1, *shape) for core, shape in zip(flat, network.core_shapes)]

    def trial(solver: Any, *settings: float) -> tuple[float, float]:
        began = time.process_time()
        found = int(solver(cores, signs.astype(np.float32), *settings).sum())
        return found / (time.process_time() - began), found / _BATCH

    solvers = [_jax_solver(model) for model in _jax_models(network, points, inputs)]
    for solver in solvers:
        trial(solver, 1, 0.1, 0.1)
    fastest = max(solvers, key=lambda solver: trial(solver, 40, 0.1, 0.1))
    return max(trial(fastest, *settings) for settings in itertools.product(_STEPS, _RATES, _MARGINS))


def scipy_rate(network: Network, points: Points, seconds: float = 1.0) -> float:
    """L-BFGS on a squared hinge, with exact gradients from our evaluator, stopped at the first hit."""
    from scipy.optimize import minimize

    problem, n, k = round_problem(network, points)[0], network.parameters, len(points)
    _, starts, patterns = _starts(network, points, 20_000)

    def loss(theta: np.ndarray, signs: np.ndarray) -> tuple[float, np.ndarray]:
        problem.w[:n] = theta[:, None]
        forward(problem.steps, problem.w)
        margins = signs * problem.w[-1, :k]
        if (margins > 0).all():
            return 0.0, np.zeros(n)
        shortfall = np.maximum(0, 0.3 - margins)
        problem.g[-1, :k] = -2 * signs * shortfall
        reverse(problem.steps, problem.w, problem.g)
        return shortfall @ shortfall, problem.g[:n, :k].sum(axis=1)

    loss(starts[0], patterns[0])
    began, found = time.process_time(), 0
    for start, signs in zip(starts, patterns):
        found += minimize(loss, start, (signs,), "L-BFGS-B", jac=True, options={"maxiter": 200}).fun == 0
        if time.process_time() - began > seconds:
            break
    return found / (time.process_time() - began)


def z3_rate(network: Network, points: Points, seconds: float = 4.0) -> float:
    """z3's procedure for non-linear real arithmetic, with a second for each pattern."""
    from tests.support.oracles import z3_answers

    rng = np.random.default_rng(0)
    patterns = ("".join(rng.choice(["+", "-"], len(points))) for _ in itertools.count())
    answers = z3_answers(network, points, patterns, 1000)
    next(answers)
    began, found = time.process_time(), 0
    while time.process_time() - began < seconds:
        found += bool(next(answers))
    return found / (time.process_time() - began)
