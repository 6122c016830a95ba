"""The thesis's Figure 3.3. The bound is about a hundred times the gap, so each has its own row of panels."""

from typing import Any

import numpy as np

_LABELS = {"samples": "training samples n", "rank": "rank r"}
_SYMBOLS = {"samples": "n", "rank": "r"}


def _column(above: Any, below: Any, result: Any, along: str, by: str) -> None:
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


def draw_gap(figure: Any, result: Any) -> None:
    """The bound above the gap, against the sample size on the left and the rank on the right."""
    figure.set_size_inches(10, 6.5)
    above, below = figure.subplots(2, 2, sharex="col", sharey="row", height_ratios=(2, 3))
    _column(above[0], below[0], result, "samples", "rank")
    _column(above[1], below[1], result, "rank", "samples")
    above[0].set_ylabel("bound of Theorem 10")
    above[0].legend(fontsize="small")
    below[0].set_ylabel("gap (mean ± standard deviation)")
    figure.suptitle(result.title + ("\nthe bound is vacuous at these sizes" if result.vacuous else ""))
