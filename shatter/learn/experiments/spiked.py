"""The experiments of Seddik et al. (2023): a flat method and its tensor counterpart, against theory."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from shatter.learn.clustering import LinearClustering, OneClusterWarning, TensorClustering
from shatter.learn.experiments.repeats import Estimate, repeat
from shatter.learn.ridge import FlatRidge, TensorRidge
from shatter.learn.settings import as_list, require_shape
from shatter.learn.synthetic import draw_samples, rank_one_data
from shatter.learn.theory import METHODS, Prediction, normal_tail, predicted_error
from shatter.model.limits import require_entries
from shatter.runtime.arguments import whole_number
from shatter.runtime.report import Report
from shatter.runtime.stopping import Progress, stopping
from shatter.runtime.wording import plural, table

_CLASSES = ((-1, "class 1", "tab:blue"), (1, "class 2", "tab:orange"))
_METHOD_COLOURS = ("tab:purple", "tab:green")


@dataclass(frozen=True)
class Comparison:
    """One method at one norm. Errors are shares, from 0 to 1.

    `restarted` counts the runs that needed a second start, and `undetected` those whose fit stayed under the
    noise edge. `scores` and `labels` have one row for each of the first few runs.
    """

    norm: float
    theory: Prediction
    simulation: Estimate
    restarted: int
    undetected: int
    scores: np.ndarray = field(repr=False, compare=False)
    labels: np.ndarray = field(repr=False, compare=False)

    @property
    def hard(self) -> bool:
        """Whether the signal can be found in theory, but not from a spectral start."""
        return self.theory.threshold < self.norm < self.theory.start_threshold

    def as_json(self) -> dict[str, Any]:
        return {
            "method": self.theory.method,
            "norm": self.norm,
            "theory": self.theory.error,
            "simulation": self.simulation.mean,
            "standard_error": self.simulation.standard_error,
            "threshold": self.theory.threshold,
            "start_threshold": self.theory.start_threshold,
            "restarted": self.restarted,
            "undetected": self.undetected,
        }


@dataclass(frozen=True, repr=False)
class PosterResult(Report):
    """For each norm, the flat method and then the tensor one. `runs` is the number that finished."""

    experiment: str
    shape: tuple[int, ...]
    samples: int
    runs: int
    results: tuple[Comparison, ...]

    @property
    def title(self) -> str:
        return f"shape {'x'.join(map(str, self.shape))}, n = {self.samples}, {plural(self.runs, 'run')}"

    def _notes(self) -> list[str]:
        notes = []
        for row in self.results[1::2]:
            where = f"{row.theory.method} at norm {row.norm:g}"
            if row.restarted or row.undetected:
                notes.append(
                    f"{where}: {row.restarted} of {self.runs} runs restarted, "
                    f"and {row.undetected} ended under the noise edge."
                )
            if row.hard:
                notes.append(
                    f"{where}: under norm {row.theory.start_threshold:.3f}, "
                    "theory describes a best fit that the first start usually misses, and restarts may too."
                )
        if self.experiment == "clustering" and any(row.theory.error > 0.45 for row in self.results):
            chance = 50 - 100 / math.sqrt(2 * math.pi * self.samples)
            notes.append(f"A clustering is scored up to its global sign, so chance is about {chance:.0f}%.")
        return notes

    def summary(self) -> str:
        return f"{self.experiment}: {self.title}"

    def lines(self) -> list[str]:
        rows = [
            (
                row.theory.method,
                f"{row.norm:g}",
                f"{100 * row.theory.error:#.4g}",
                row.simulation.text(100),
                f"{row.theory.threshold:.3f}" if row.theory.threshold else "none",
            )
            for row in self.results
        ]
        header = ("method", "norm", "theory", "simulation", "transition at norm")
        heading = f"{self.summary()}; error in %, ± its standard error"
        return [heading, table([header, *rows], "<>>>>"), *self._notes()]

    def draw(self, figure: Any) -> None:
        """Three panels on a matplotlib figure. The scores shown are those at the last norm."""
        figure.set_size_inches(12, 4)
        *panels, errors = figure.subplots(1, 3)
        for axes, row in zip(panels, self.results[-2:]):
            (_histograms if self.experiment == "ridge" else _entries)(axes, row)
            axes.set_title(
                f"{row.theory.method}, signal of norm {row.norm:g}\n"
                f"error {100 * row.simulation.mean:.3g}% (theory {100 * row.theory.error:.3g}%)"
            )
            axes.margins(y=0.18)
            axes.legend(fontsize="small", ncols=3, loc="upper center")
        _errors(errors, self)
        figure.suptitle(f"Two classes, ± a rank-one tensor in Gaussian noise: {self.title}")

    def as_json(self) -> dict[str, Any]:
        return {
            "experiment": self.experiment,
            "shape": list(self.shape),
            "samples": self.samples,
            "runs": self.runs,
            "results": [row.as_json() for row in self.results],
        }


def _histograms(axes: Any, row: Comparison) -> None:
    mean, deviation = row.theory.score_mean, row.theory.score_deviation
    reach = max(mean + 4 * deviation, np.abs(row.scores).max())
    grid = np.linspace(-reach, reach, 400)
    for sign, name, colour in _CLASSES:
        scores = row.scores[row.labels == sign]
        axes.hist(scores, bins=60, range=(-reach, reach), density=True, color=colour, alpha=0.5, label=name)
        standard = (grid - sign * mean) / deviation
        density = np.exp(-(standard**2) / 2) / (deviation * math.sqrt(2 * math.pi))
        axes.plot(grid, density, color="black", linewidth=1, label="theory" if sign > 0 else None)
    axes.axvline(0, color="grey", linewidth=0.8)
    axes.set(xlabel="score of a test sample", ylabel="density")


def _entries(axes: Any, row: Comparison) -> None:
    """The first run's scores, class by class, over the predicted mean ± one standard deviation."""
    start, deviation = 0, row.theory.score_deviation
    for sign, name, colour in _CLASSES:
        scores = row.scores[0][row.labels[0] == sign]
        ends, mean = (start, start + len(scores)), sign * row.theory.score_mean
        axes.plot(np.arange(*ends), scores, ".", color=colour, markersize=4, label=name)
        axes.plot(ends, (mean, mean), color="black", linewidth=1, label="theory" if sign > 0 else None)
        axes.fill_between(ends, mean - deviation, mean + deviation, color="black", alpha=0.1, linewidth=0)
        start = ends[1]
    axes.axhline(0, color="grey", linewidth=0.8)
    axes.set(
        xlabel="sample of the first run\n(band: ± one standard deviation in theory)",
        ylabel="clustering score",
    )


def _errors(axes: Any, result: PosterResult) -> None:
    top = 1.15 * max(max(row.norm, row.theory.start_threshold) for row in result.results) or 1.0
    grid = np.linspace(0, top, 300)
    for first, colour in enumerate(_METHOD_COLOURS):
        rows = result.results[first::2]
        theory = rows[0].theory
        curve = [100 * predicted_error(theory.method, result.shape, result.samples, m).error for m in grid]
        axes.plot(grid, curve, color=colour, label=theory.method)
        axes.errorbar(
            [row.norm for row in rows],
            [100 * row.simulation.mean for row in rows],
            [100 * (row.simulation.standard_error or 0) for row in rows],
            fmt="o",
            color=colour,
            markersize=4,
            capsize=3,
        )
        if theory.start_threshold > theory.threshold:
            span = theory.threshold, theory.start_threshold
            axes.axvspan(
                *span, color=colour, alpha=0.1, linewidth=0, label="detectable, but not\nfrom an SVD start"
            )
    axes.set(xlabel="norm of the signal", ylabel="error (%)", title="theory (lines) and simulation (dots)")
    axes.legend(fontsize="small")


# The first runs keep their scores for the figure, until there are this many.
_SCORES_KEPT = 2000


@dataclass(frozen=True)
class _Trial:
    """One method in one run. `scores` and `labels` are None unless the run keeps them."""

    error: float
    restarted: bool
    undetected: bool
    scores: np.ndarray | None
    labels: np.ndarray | None

    @classmethod
    def of(cls, model: Any, error: float, scores: Any = None, labels: Any = None) -> "_Trial":
        fit = getattr(model, "rank_one_", None)
        return cls(error, bool(fit and fit.starts > 1), bool(fit and not fit.detected), scores, labels)


_Data = tuple[np.ndarray, np.ndarray, np.ndarray]
_Simulation = Callable[[_Data, int, bool, np.random.Generator], list[_Trial]]


def _ridge_run(data: _Data, restarts: int, keep: bool, rng: np.random.Generator) -> list[_Trial]:
    """The error is the exact one of the fitted weight V, Q(⟨V, M⟩/|V|); fresh samples give the scores."""
    tensors, labels, signal = data
    fresh, truth = draw_samples(signal, len(labels), rng) if keep else (None, None)
    trials = []
    for model in (FlatRidge(), TensorRidge(restarts=restarts)):
        weight = model.fit(tensors, labels).weight_
        error = normal_tail(float(np.vdot(weight / np.linalg.norm(weight), signal)))
        scores = None if fresh is None else model.decision_function(fresh)
        trials.append(_Trial.of(model, error, scores, truth))
    return trials


def _clustering_run(data: _Data, restarts: int, keep: bool, _: np.random.Generator) -> list[_Trial]:
    """A clustering has no preferred sign, so it takes the one that agrees more with the labels."""
    tensors, labels, _signal = data
    trials = []
    for model in (LinearClustering(), TensorClustering(restarts=restarts)):
        scores = model.fit(tensors).scores_
        wrong = float(np.mean(scores * labels < 0))
        kept = (-scores if wrong > 0.5 else scores, labels) if keep else ()
        trials.append(_Trial.of(model, min(wrong, 1 - wrong), *kept))
    return trials


def _comparison(norm: float, theory: Prediction, trials: Sequence[_Trial]) -> Comparison:
    return Comparison(
        norm=float(norm),
        theory=theory,
        simulation=Estimate.of([trial.error for trial in trials]),
        restarted=sum(trial.restarted for trial in trials),
        undetected=sum(trial.undetected for trial in trials),
        scores=np.array([trial.scores for trial in trials if trial.scores is not None]),
        labels=np.array([trial.labels for trial in trials if trial.labels is not None]),
    )


def _experiment(
    name: str,
    one_run: _Simulation,
    shape: Sequence[int],
    samples: int,
    norms: float | Sequence[float],
    restarts: int,
    timeout: float | None,
    **work: Any,
) -> PosterResult:
    """`work` has the keywords of `repeat`."""
    shape = require_shape(shape)
    samples = whole_number("the number of samples", samples, 2)
    require_entries(samples * math.prod(shape))
    norms = as_list("the norms", norms)
    methods = [method for method in METHODS if method.endswith(name)]
    theories = [[predicted_error(method, shape, samples, norm) for method in methods] for norm in norms]

    def task(norm: float, run: int, rng: np.random.Generator) -> list[_Trial]:
        data = rank_one_data(shape, samples, norm, seed=rng)
        return one_run(data, restarts, run * samples < _SCORES_KEPT, rng)

    with stopping(timeout) as stop, warnings.catch_warnings():
        warnings.simplefilter("ignore", OneClusterWarning)
        outcomes = repeat(task, norms, stop=stop, **work)
    results = tuple(
        _comparison(norm, theory, trials)
        for norm, pair, by_run in zip(norms, theories, outcomes)
        for theory, trials in zip(pair, zip(*by_run))
    )
    return stop.deliver(PosterResult(name, shape, samples, len(outcomes[0]), results))


def ridge_experiment(
    shape: Sequence[int] = (15, 30, 20),
    samples: int = 200,
    norms: float | Sequence[float] = 3.0,
    *,
    runs: int = 100,
    restarts: int = 8,
    seed: int = 0,
    jobs: int | None = None,
    timeout: float | None = None,
    progress: Progress | None = None,
) -> PosterResult:
    """Flat and tensor ridge on `rank_one_data`, new in each run: Figure 1 of Seddik et al. (2023).

    >>> flat, tensor = ridge_experiment((10, 12, 8), 300, 2, runs=5).results
    >>> round(flat.theory.error, 3), round(tensor.theory.error, 3), round(tensor.simulation.mean, 3)
    (0.068, 0.024, 0.024)
    """
    work = {"runs": runs, "seed": seed, "jobs": jobs, "progress": progress}
    return _experiment("ridge", _ridge_run, shape, samples, norms, restarts, timeout, **work)


def clustering_experiment(
    shape: Sequence[int] = (15, 30, 20),
    samples: int = 200,
    norms: float | Sequence[float] = 3.0,
    *,
    runs: int = 100,
    restarts: int = 8,
    seed: int = 0,
    jobs: int | None = None,
    timeout: float | None = None,
    progress: Progress | None = None,
) -> PosterResult:
    """Linear and tensor clustering of `rank_one_data`: Figure 2 of Seddik et al. (2023), at n = 500.

    >>> linear, tensor = clustering_experiment((10, 12, 8), 300, 2, runs=5).results
    >>> tensor.simulation.mean < linear.simulation.mean
    True
    """
    work = {"runs": runs, "seed": seed, "jobs": jobs, "progress": progress}
    return _experiment("clustering", _clustering_run, shape, samples, norms, restarts, timeout, **work)
