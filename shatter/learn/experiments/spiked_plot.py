"""The poster's figures: the two methods' scores beside their theory, and the error against the norm."""

import math
from typing import Any

import numpy as np

from shatter.learn.theory import predicted_error

_CLASSES = ((-1, "class 1", "tab:blue"), (1, "class 2", "tab:orange"))
_METHOD_COLOURS = ("tab:purple", "tab:green")


def _histograms(axes: Any, row: Any) -> None:
    mean, deviation = row.theory.score_mean, row.theory.score_deviation
    reach = max(mean + 4 * deviation, np.abs(row.scores).max())
    grid = np.linspace(-reach, reach, 400)
    for sign, name, colour in _CLASSES:
        scores = row.scores[row.labels == sign]
        axes.hist(scores, bins=60, range=(-reach, reach), density=True, color=colour, alpha=0.5, label=name)
        density = np.exp(-(((grid - sign * mean) / deviation) ** 2) / 2) / (
            deviation * math.sqrt(2 * math.pi)
        )
        axes.plot(grid, density, color="black", linewidth=1, label="theory" if sign > 0 else None)
    axes.axvline(0, color="grey", linewidth=0.8)
    axes.set(xlabel="score of a test sample", ylabel="density")


def _entries(axes: Any, row: Any) -> None:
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
    axes.set(xlabel="sample (first run)", ylabel="√n × entry of the sample factor")


def _errors(axes: Any, result: Any) -> None:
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
            axes.axvspan(*span, color=colour, alpha=0.1, linewidth=0, label="HOSVD start fails")
    axes.set(xlabel="norm of the signal", ylabel="error (%)", title="theory (lines) and simulation (dots)")
    axes.legend(fontsize="small")


def draw_poster(figure: Any, result: Any) -> None:
    """Three panels on a matplotlib figure. The scores shown are those at the last norm."""
    figure.set_size_inches(12, 4)
    *panels, errors = figure.subplots(1, 3)
    for axes, row in zip(panels, result.results[-2:]):
        (_histograms if result.experiment == "ridge" else _entries)(axes, row)
        axes.set_title(
            f"{row.theory.method}, norm {row.norm:g}\n"
            f"error {100 * row.simulation.mean:.3g}% (theory {100 * row.theory.error:.3g}%)"
        )
        axes.margins(y=0.18)
        axes.legend(fontsize="small", ncols=3, loc="upper center")
    _errors(errors, result)
    figure.suptitle(result.title)
