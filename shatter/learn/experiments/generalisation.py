"""The thesis's Figure 3.3: the generalisation gap of tensor-train classifiers, against Theorem 10."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from shatter.capacity.generalisation import generalisation_bound
from shatter.learn.experiments.generalisation_result import GapPoint, GapResult
from shatter.learn.experiments.repeats import Estimate, repeat
from shatter.learn.settings import as_list, require_number, require_shape
from shatter.model.limits import require_entries
from shatter.model.network import Network
from shatter.networks.sizing import family
from shatter.numerics.tape import tape_for
from shatter.numerics.training import Descent, full_weight, train
from shatter.runtime.arguments import whole_number
from shatter.runtime.stopping import Progress, Stop, stopping


def _error(weight: np.ndarray, rows: np.ndarray, truth: np.ndarray) -> float:
    return float(np.mean((rows @ weight > 0) != (rows @ truth > 0)))


def _run(
    target: Network, model: Network, sizes: tuple[int, int], descent: Descent, rng: Any, stop: Stop
) -> tuple[float, float, float] | None:
    """Training error, gap and exact gap. Separate streams give all settings of a run the same target, test
    points and first training points, which makes their differences less noisy."""
    for_target, for_training, for_test, for_fit = rng.spawn(4)
    truth = full_weight(target, for_target.uniform(-1, 1, target.parameters))
    rows = for_training.standard_normal((sizes[0], model.entries))
    theta = for_fit.uniform(-1, 1, model.parameters)
    signs = np.where(rows @ truth > 0, 1.0, -1.0)
    if len(train(model, True, theta, rows, signs, descent, for_fit, stop)) < descent.epochs:
        return None
    weight = full_weight(model, theta)
    weight /= np.abs(weight).max()
    training = _error(weight, rows, truth)
    test = _error(weight, for_test.standard_normal((sizes[1], model.entries)), truth)
    cosine = weight @ truth / (np.linalg.norm(weight) * np.linalg.norm(truth))
    return training, test - training, math.acos(np.clip(cosine, -1, 1)) / math.pi - training


def _rising(name: str, values: int | Sequence[int]) -> list[int]:
    return sorted({whole_number(f"each of {name}", value) for value in as_list(name, values)})


def generalisation_experiment(
    ranks: int | Sequence[int] = (2, 4, 6, 8),
    samples: int | Sequence[int] = (500, 1000, 2000, 4000),
    *,
    shape: Sequence[int] = (4, 4, 4, 4),
    target_rank: int = 8,
    test_samples: int = 4000,
    epochs: int = 100,
    batch_size: int = 20,
    learning_rate: float = 0.01,
    delta: float = 0.05,
    runs: int = 20,
    seed: int = 0,
    jobs: int | None = None,
    timeout: float | None = None,
    progress: Progress | None = None,
) -> GapResult:
    """Fit a train of each rank to each number of samples, by plain SGD on the cross-entropy.

    Inputs are standard normal, and labels are their signs under a target train that is new in each run. The
    cores of the target and of the start are uniform on (−1, 1).

    >>> result = generalisation_experiment(2, 2000, runs=2, epochs=5)
    >>> round(result.results[0].bound.value, 3), result.vacuous
    (1.261, True)
    """
    shape, target_rank = require_shape(shape), whole_number("the target rank", target_rank)
    ranks, samples = _rising("the ranks", ranks), _rising("the sample sizes", samples)
    test_samples = whole_number("the number of test samples", test_samples)
    require_entries(max(*samples, test_samples) * math.prod(shape))
    rate = require_number("the learning rate", learning_rate)
    target = family("tt", shape=shape, r=target_rank).network
    models = {rank: family("tt", shape=shape, r=rank).network for rank in ranks}
    grid = list(itertools.product(ranks, samples))
    bounds = [generalisation_bound(models[rank].parameters, len(shape), n, delta) for rank, n in grid]
    for network in (target, *models.values()):
        tape_for(network, True)  # A network past the tape's limits is refused before anything is drawn.

    def task(setting: tuple[int, int], _: int, rng: np.random.Generator) -> tuple[float, float, float] | None:
        model = models[setting[0]]
        descent = Descent(np.full(model.parameters, rate), epochs, batch_size, adam=False)
        return _run(target, model, (setting[1], test_samples), descent, rng, stop)

    with stopping(timeout) as stop:
        outcomes = repeat(task, grid, runs, seed=seed, jobs=jobs, stop=stop, progress=progress)
    points = []
    for (rank, n), bound, by_run in zip(grid, bounds, outcomes):
        training, gap, exact = map(Estimate.of, zip(*by_run))
        points.append(GapPoint(rank, n, models[rank].parameters, training, gap, exact, bound))
    return stop.deliver(GapResult(shape, target_rank, float(delta), len(outcomes[0]), tuple(points)))
