"""The result of the generalisation experiment, as a table, as JSON and as the thesis's Figure 3.3."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shatter.capacity.generalisation import GeneralisationBound
from shatter.learn.experiments.repeats import Estimate
from shatter.runtime.report import Report
from shatter.runtime.wording import plural, table

_LABELS = {"samples": "training samples n", "rank": "rank r"}
_SYMBOLS = {"samples": "samples n", "rank": "rank r"}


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
        return {
            "rank": self.rank,
            "samples": self.samples,
            "parameters": self.parameters,
            "training_error": self.training_error.as_json(),
            "gap": self.gap.as_json(),
            "exact_gap": self.exact_gap.as_json(),
            "bound": self.bound.value,
            "vacuous": self.vacuous,
        }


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
            "gap: test error - training error; exact gap: true risk - training error; "
            f"bound: Theorem 10, delta = {self.delta:g}.",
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
        (line,) = below.plot(x, gap, "o-", markersize=4, label=f"{_SYMBOLS[by]} = {value}")
        below.fill_between(x, gap - spread, gap + spread, color=line.get_color(), alpha=0.15, linewidth=0)
        bounds = np.array([point.bound.value for point in points], dtype=float)
        above.plot(x, bounds, "o--", markersize=3, color=line.get_color())
    above.axhline(1, color="black", linewidth=0.8, label="no gap can exceed 1")
    above.set_ylim(bottom=0)
    below.set_xlabel(_LABELS[along])
    below.locator_params(axis="x", integer=True)
    below.legend(fontsize="small")
