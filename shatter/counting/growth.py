"""The sign patterns of the first n rows against n, beside 2^n and the bounds.

That is a lower bound on the growth function, which takes the best n points of all.
"""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from shatter.runtime.figures import Band, Chart, Curve, PlotFile

FIRST_ROWS = "n, for the first n rows of the points"

_DASHES = ("--", "-.")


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
    exact = list(lower) == list(upper)
    counts = Curve("exact count" if exact else "proved lower bound", n, _bits(lower), "o-")
    band = Band("range of the true count", n, _bits(max(count, 1) for count in lower), _bits(upper))
    theory = [
        Curve(label, n, _bits(values), dashes)
        for (label, values), dashes in zip(bounds.items(), itertools.cycle(_DASHES))
    ]
    # 2^n soon dwarfs the rest, so it may leave the frame.
    heights = itertools.chain(band.upper, *(curve.y for curve in theory))
    top = max((bits for bits in heights if not math.isnan(bits)), default=1)
    chart = Chart(
        f"{title}\npatterns of the first n rows, not the growth function".strip(),
        FIRST_ROWS,
        "number of sign patterns",
        [counts, *theory, Curve("all $2^n$ patterns", n, n, ":", "black")],
        None if exact else band,
        scale="bits",
        limits=(0, 1.08 * top + 0.5),
    )
    return file.plot(chart)
