"""The poster's two experiments: a flat method and its tensor counterpart, against their predicted errors."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from shatter.learn.clustering import LinearClustering, OneClusterWarning, TensorClustering
from shatter.learn.experiments.repeats import Estimate, repeat
from shatter.learn.experiments.spiked_result import Comparison, PosterResult
from shatter.learn.ridge import FlatRidge, TensorRidge
from shatter.learn.settings import as_list, require_shape
from shatter.learn.synthetic import draw_samples, rank_one_data
from shatter.learn.theory import METHODS, Prediction, normal_tail, predicted_error
from shatter.model.limits import require_entries
from shatter.runtime.arguments import whole_number
from shatter.runtime.stopping import Progress, stopping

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
        trials.append(
            _Trial.of(model, error, None if fresh is None else model.decision_function(fresh), truth)
        )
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
    sizes: tuple[Sequence[int], int, float | Sequence[float]],
    runs: int,
    restarts: int,
    timeout: float | None,
    **work: Any,
) -> PosterResult:
    shape, samples = require_shape(sizes[0]), whole_number("the number of samples", sizes[1], 2)
    require_entries(samples * math.prod(shape))
    norms = as_list("the norms", sizes[2])
    methods = [method for method in METHODS if method.endswith(name)]
    theories = [[predicted_error(method, shape, samples, norm) for method in methods] for norm in norms]

    def task(norm: float, run: int, rng: np.random.Generator) -> list[_Trial]:
        data = rank_one_data(shape, samples, norm, seed=rng)
        return one_run(data, restarts, run * samples < _SCORES_KEPT, rng)

    with stopping(timeout) as stop, warnings.catch_warnings():
        warnings.simplefilter("ignore", OneClusterWarning)
        outcomes = repeat(task, norms, runs, stop=stop, **work)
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
    """Flat and tensor ridge on `rank_one_data`, with a new signal in each run: the poster's Figure 1.

    >>> flat, tensor = ridge_experiment((10, 12, 8), 300, 2, runs=5).results
    >>> round(flat.theory.error, 3), round(tensor.theory.error, 3), round(tensor.simulation.mean, 3)
    (0.068, 0.024, 0.024)
    """
    work = {"seed": seed, "jobs": jobs, "progress": progress}
    return _experiment("ridge", _ridge_run, (shape, samples, norms), runs, restarts, timeout, **work)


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
    """Linear and tensor clustering of `rank_one_data`: the poster's Figure 2, whose errors need n = 500.

    >>> linear, tensor = clustering_experiment((10, 12, 8), 300, 2, runs=5).results
    >>> tensor.simulation.mean < linear.simulation.mean
    True
    """
    work = {"seed": seed, "jobs": jobs, "progress": progress}
    return _experiment(
        "clustering", _clustering_run, (shape, samples, norms), runs, restarts, timeout, **work
    )
