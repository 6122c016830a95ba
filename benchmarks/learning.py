"""The estimators and experiments, with tensorly's `parafac` as the peer.

python -m benchmarks.learning            the rank-one fit and the digits classifiers
python -m benchmarks.learning --long     also failed clusterings, the reference problems and Figure 3.3
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from tensorly.decomposition import parafac
from threadpoolctl import threadpool_limits

from shatter import learn

Row = tuple[str, str, str]
POSTER = (15, 30, 20)
PROBLEMS = [
    (POSTER, 200, 3),
    (POSTER, 500, 3),
    ((30, 40), 400, 1.8),
    ((10, 12, 8), 300, 2),
    (POSTER, 200, 1.8),
]


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    """The result, and the CPU seconds of all threads."""
    start = time.process_time()
    return work(), time.process_time() - start


def poster_tensor(seed: int) -> tuple[np.ndarray, np.ndarray]:
    """A 15×30×20×200 tensor at norm 3, and its labels."""
    samples, labels, _ = learn.rank_one_data(POSTER, 200, 3, seed=seed)
    return np.ascontiguousarray(np.moveaxis(samples, 0, -1)), labels


def rank_one_fit() -> Iterator[Row]:
    ours, theirs, shortfall = [], [], 0.0
    for seed in range(11):
        tensor, _ = poster_tensor(seed)
        fit, seconds = timed(partial(learn.fit_rank_one, tensor, restarts=8))
        peer, peer_seconds = timed(partial(parafac, tensor, 1, normalize_factors=True))
        ours.append(seconds)
        theirs.append(peer_seconds)
        shortfall = max(shortfall, 1 - fit.value / abs(peer.weights[0]))
    seconds, peer_seconds = np.median(ours), np.median(theirs)
    yield (
        "rank-one fit of 15×30×20×200, median of 11",
        f"{1e3 * seconds:.1f} ms; value at most {shortfall:.0e} under the peer's",
        f"`parafac` {1e3 * peer_seconds:.0f} ms: {peer_seconds / seconds:.0f} times as long",
    )


def digits() -> Iterator[Row]:
    images, classes = load_digits(return_X_y=True)
    learn.NetworkClassifier(epochs=1).fit(images, classes % 2)  # Compiles the kernels.
    tasks = [("even against odd", classes % 2, name, 6) for name in ("tt", "cp", "cac")]
    tasks += [("ten classes", classes, name, rank) for name, rank in (("tt", 6), ("cp", 20))]
    for task, targets, name, rank in tasks:
        scores, times = [], []
        for seed in range(10):
            known, held_out, labels, truth = train_test_split(images, targets, random_state=seed)
            model, seconds = timed(
                partial(learn.NetworkClassifier(name, rank, random_state=seed).fit, known, labels)
            )
            scores.append(model.score(held_out, truth))
            times.append(seconds)
        result = f"{np.mean(scores):.1%} held out, worst {min(scores):.1%}; {np.median(times):.2f} s a fit"
        yield f"8×8 digits, {task}, {name} of rank {rank}, 10 splits", result, ""


def failed_clusterings(runs: int = 700) -> Iterator[Row]:
    failures = np.zeros(3, int)
    for seed in range(runs):
        tensor, labels = poster_tensor(seed)
        samples = np.moveaxis(tensor, -1, 0)
        scores = [learn.TensorClustering(restarts=restarts).fit(samples).scores_ for restarts in (8, 0)]
        scores.append(parafac(tensor, 1).factors[-1][:, 0])
        failures += [0.25 < np.mean(score * labels < 0) < 0.75 for score in scores]
    ours, once, theirs = failures
    yield (
        f"tensor clusterings near chance, of {runs}",
        f"{ours} ({once} with no restart)",
        f"`parafac` {theirs}",
    )


def reference_problems(runs: int = 100) -> Iterator[Row]:
    for shape, samples, norm in PROBLEMS:
        for experiment in (learn.ridge_experiment, learn.clustering_experiment):
            for row in experiment(shape, samples, norm, runs=runs, jobs=1).results:
                task = f"{row.theory.method}, {shape}, n = {samples}, norm {norm}, {runs} runs"
                yield task, f"error {row.simulation.text(100)}%", f"theory {100 * row.theory.error:.4g}%"


def figure_3_3() -> Iterator[Row]:
    start = time.perf_counter()
    result, seconds = timed(learn.generalisation_experiment)
    task = f"Figure 3.3, {len(result.results)} points of {result.runs} runs"
    yield task, f"{time.perf_counter() - start:.0f} s on every core, {seconds:.0f} s of CPU", ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--long", action="store_true", help="add the parts that take minutes")
    longer = [failed_clusterings, reference_problems, figure_3_3] if parser.parse_args().long else []
    print("| Task (CPU time, one BLAS thread) | shatter | Beside it |\n|---|---|---|")
    with threadpool_limits(1):
        for part in (rank_one_fit, digits, *longer):
            for row in part():
                print("| " + " | ".join(row) + " |", flush=True)


if __name__ == "__main__":
    main()
