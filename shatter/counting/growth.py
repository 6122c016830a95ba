"""The growth curve: sign patterns against the number of points, beside 2^n and the bounds."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from shatter.runtime.figures import PlotFile

_DASHES = ("--", "-.", (0, (5, 1, 1, 1, 1, 1)))


def sample_sizes(n: int, most: int = 32) -> list[int]:
    """Up to `most` evenly spaced numbers of points, from 1 to n."""
    return sorted({1 + (n - 1) * step // (most - 1) for step in range(most)})


def _bits(counts: Iterable[int | None]) -> list[float]:
    """Logarithms, since a count may be past the range of a double. None and 0 leave a gap."""
    return [math.log2(count) if count else math.nan for count in counts]


def plot_growth(
    file: PlotFile,
    n: Sequence[int],
    lower: Sequence[int],
    upper: Sequence[int],
    bounds: Mapping[str, Sequence[int | None]],
    *,
    title: str = "",
) -> Any:
    """Draw lower[i] ≤ patterns of the first n[i] points ≤ upper[i], save the figure and return it.

    `bounds` maps a label to one value for each n, or None where that bound does not hold.
    """
    figure = file.new_figure()
    axes = figure.subplots()
    low, high = _bits(lower), _bits(upper)
    curves = {label: _bits(values) for label, values in bounds.items() if any(values)}
    exact = list(lower) == list(upper)
    axes.plot(
        n,
        low,
        "o-",
        color="C0",
        markersize=3.5,
        zorder=3,
        label="exact count" if exact else "proved lower bound",
    )
    if not exact:
        axes.fill_between(
            n, _bits(max(count, 1) for count in lower), high, alpha=0.2, label="range of the true count"
        )
    for (label, curve), dashes, colour in zip(curves.items(), itertools.cycle(_DASHES), itertools.count(1)):
        axes.plot(n, curve, linestyle=dashes, color=f"C{colour}", label=label)
    axes.plot(n, n, ":", color="black", label="all $2^n$ patterns")
    # 2^n soon dwarfs the rest, so it may leave the frame.
    top = max((bits for bits in itertools.chain(high, *curves.values()) if not math.isnan(bits)), default=1)
    axes.set(
        xlabel="number of points, n",
        ylabel="number of sign patterns",
        title=title,
        ylim=(0, 1.08 * top + 0.5),
    )
    axes.locator_params(integer=True)
    axes.yaxis.set_major_formatter(lambda bits, _: f"$2^{{{bits:.0f}}}$")
    axes.grid(alpha=0.25)
    axes.legend(fontsize="small", loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=2, frameon=False)
    file.draw(figure)
    return figure
