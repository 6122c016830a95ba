"""The generalisation gap of tensor trains against its bound: Khavari (2022), Figure 3.3 and Theorem 10."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from shatter.capacity.generalisation import GeneralisationBound, generalisation_bound
from shatter.learn.experiments.repeats import Estimate, repeat
from shatter.learn.settings import as_list, require_number, require_shape
from shatter.model.limits import require_entries
from shatter.model.network import Network
from shatter.networks.sizing import family
from shatter.numerics.tape import tape_for
from shatter.numerics.training import Descent, full_weight, train
from shatter.runtime.arguments import whole_number
from shatter.runtime.report import Report
from shatter.runtime.stopping import Progress, Stop, stopping
from shatter.runtime.wording import plural, table

_LABELS = {"samples": "training samples n", "rank": "rank r"}


@dataclass(frozen=True)
class GapPoint:
    """One rank at one sample size. `gap` is the error on test points minus the training error, and
    `exact_gap` has the true risk, angle(fit, target)/π, in place of the first."""

    rank: int
    samples: int
    parameters: int
    training_error: Estimate
    gap: Estimate
    exact_gap: Estimate
    bound: GeneralisationBound

    @property
    def vacuous(self) -> bool:
        return self.bound.vacuous_at(self.training_error.mean)

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"bound": self.bound.value, "vacuous": self.vacuous}


@dataclass(frozen=True, repr=False)
class GapResult(Report):
    """Every rank at every sample size, both rising. `runs` is the number that finished."""

    shape: tuple[int, ...]
    target_rank: int
    delta: float
    runs: int
    results: tuple[GapPoint, ...]

    @property
    def title(self) -> str:
        shape = "x".join(map(str, self.shape))
        return (
            f"tensor trains of shape {shape}, target of rank {self.target_rank}, {plural(self.runs, 'run')}"
        )

    @property
    def vacuous(self) -> bool:
        """Whether the bound is vacuous at every point."""
        return all(point.vacuous for point in self.results)

    def _conclusion(self) -> str:
        count = sum(point.vacuous for point in self.results)
        if not count:
            return "The bound is informative at these sizes: training error + bound is under 1 in every row."
        where = "at these sizes" if self.vacuous else f"in {count} of {len(self.results)} rows"
        return f"The bound is vacuous {where}: training error + bound is not under 1."

    def summary(self) -> str:
        return f"generalisation: {self.title}"

    def lines(self) -> list[str]:
        header = ("rank", "parameters", "n", "training error", "gap", "exact gap", "bound", "")
        rows = [
            (
                point.rank,
                point.parameters,
                point.samples,
                f"{point.training_error.mean:.3f}",
                point.gap.text(digits=4),
                point.exact_gap.text(digits=4),
                "none" if point.bound.value is None else f"{point.bound.value:.3f}",
                "vacuous" if point.vacuous else "",
            )
            for point in self.results
        ]
        return [
            f"{self.summary()}; mean ± standard error",
            table([header, *rows], ">>>>>>><"),
            "gap: test error - training error; exact gap: true risk - training error.",
            f"bound: Khavari (2022), Theorem 10, with delta = {self.delta:g}.",
            self._conclusion(),
        ]

    def draw(self, figure: Any) -> None:
        """Draw on an empty matplotlib figure, against the sample size (left) and the rank (right).

        The bound is about a hundred times the gap, so each has its own row of panels.
        """
        figure.set_size_inches(10, 6.5)
        above, below = figure.subplots(2, 2, sharex="col", sharey="row", height_ratios=(2, 3))
        _column(above[0], below[0], self, "samples", "rank")
        _column(above[1], below[1], self, "rank", "samples")
        above[0].set_ylabel("bound on the gap\n(Khavari, 2022, Theorem 10)")
        above[0].legend(fontsize="small")
        below[0].set_ylabel("gap: test error − training error\n(mean ± standard deviation)")
        figure.suptitle(self.title + ("\nthe bound is vacuous at these sizes" if self.vacuous else ""))

    def as_json(self) -> dict[str, Any]:
        return {
            "experiment": "generalisation",
            "shape": list(self.shape),
            "target_rank": self.target_rank,
            "delta": self.delta,
            "runs": self.runs,
            "vacuous": self.vacuous,
            "results": [point.as_json() for point in self.results],
        }


def _column(above: Any, below: Any, result: GapResult, along: str, by: str) -> None:
    """One curve against the attribute `along` for each value of the attribute `by`."""
    for value in sorted({getattr(point, by) for point in result.results}):
        points = [point for point in result.results if getattr(point, by) == value]
        x = [getattr(point, along) for point in points]
        gap = np.array([point.gap.mean for point in points])
        spread = np.array([point.gap.deviation or 0 for point in points])
        (line,) = below.plot(x, gap, "o-", markersize=4, label=f"{_LABELS[by]} = {value}")
        below.fill_between(x, gap - spread, gap + spread, color=line.get_color(), alpha=0.15, linewidth=0)
        bounds = np.array([point.bound.value for point in points], dtype=float)
        above.plot(x, bounds, "o--", markersize=3, color=line.get_color())
    above.axhline(1, color="black", linewidth=0.8, label="no gap can exceed 1")
    above.set_ylim(bottom=0)
    below.set_xlabel(_LABELS[along])
    below.locator_params(axis="x", integer=True)
    below.legend(fontsize="small")


def _error(weight: np.ndarray, rows: np.ndarray, truth: np.ndarray) -> float:
    return float(np.mean((rows @ weight > 0) != (rows @ truth > 0)))


def _run(
    target: Network, model: Network, samples: int, test_samples: int, descent: Descent, rng: Any, stop: Stop
) -> tuple[float, float, float] | None:
    """Training error, gap and exact gap. Separate streams give all settings of a run the same target, test
    points and first training points, which makes their differences less noisy."""
    for_target, for_training, for_test, for_fit = rng.spawn(4)
    truth = full_weight(target, for_target.uniform(-1, 1, target.parameters))
    rows = for_training.standard_normal((samples, model.entries))
    theta = for_fit.uniform(-1, 1, model.parameters)
    signs = np.where(rows @ truth > 0, 1.0, -1.0)
    if len(train(model, True, theta, rows, signs, descent, for_fit, stop)) < descent.epochs:
        return None
    weight = full_weight(model, theta)
    weight /= np.abs(weight).max()
    training = _error(weight, rows, truth)
    test = _error(weight, for_test.standard_normal((test_samples, model.entries)), truth)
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
        rank, n = setting
        model = models[rank]
        descent = Descent(np.full(model.parameters, rate), epochs, batch_size, adam=False)
        return _run(target, model, n, test_samples, descent, rng, stop)

    with stopping(timeout) as stop:
        outcomes = repeat(task, grid, runs, seed=seed, jobs=jobs, stop=stop, progress=progress)
    points = []
    for (rank, n), bound, by_run in zip(grid, bounds, outcomes):
        training, gap, exact = map(Estimate.of, zip(*by_run))
        points.append(GapPoint(rank, n, models[rank].parameters, training, gap, exact, bound))
    return stop.deliver(GapResult(shape, target_rank, float(delta), len(outcomes[0]), tuple(points)))
