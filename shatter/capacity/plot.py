"""The bounds, and the thesis's, as one of d, r or p varies."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from shatter.capacity.bounds import bounds
from shatter.capacity.intervals import Bounds
from shatter.inputs.network import network
from shatter.model.errors import InputError
from shatter.networks.born import is_born
from shatter.networks.constraints import Constraints
from shatter.networks.families import FAMILIES, OTHER_NAMES
from shatter.runtime.arguments import positive_integers
from shatter.runtime.atomic import PathLike
from shatter.runtime.figures import Band, Chart, Curve, PlotFile
from shatter.runtime.stopping import Progress, current_stop

_LABELS = {"d": "mode size d", "r": "rank r", "p": "number of modes p"}
_MOST_VALUES = 16


def _varied(name: str, vary: str | None, sizes: dict[str, Any]) -> str:
    if name not in (*FAMILIES, *OTHER_NAMES):
        raise InputError("a plot needs a named family, whose d, r or p can vary")
    possible = [key for key in "pdr" if sizes.get(key) is not None and np.size(sizes[key]) == 1]
    if name == "matrix" or sizes.get("shape") is not None or sizes.get("grid") is not None:
        possible = [key for key in possible if key != "p"]
    if not possible:
        raise InputError("a plot needs one of d, r or p to be given as a single number")
    if vary is not None and vary not in possible:
        raise InputError(f"only {' or '.join(possible)} can vary here, got {vary!r}")
    return vary or possible[0]


def _default_values(name: str, vary: str, given: int) -> list[int]:
    """From the smallest case to the given one, and at least to 8."""
    if name == "peps" and vary == "p":
        return [side * side for side in range(2, max(3, round(given**0.5)) + 1)]
    spaced = np.linspace(
        1 if vary == "r" else 2 + (name == "mera" and vary == "p"), max(given, 8), _MOST_VALUES
    )
    return sorted({int(value) for value in np.rint(spaced)})


def _chart(title: str, vary: str, values: list[int], found: list[Bounds], measure: str) -> Chart:
    def curve(label: str, heights: Sequence[int | None], style: str, colour: str) -> Curve:
        return Curve(label, values, np.array(heights, float).tolist(), style, colour)

    rows = [each.vc if measure == "VC-dimension" else each.pseudo for each in found]
    dense = "arbitrary tensors as inputs"
    upper = curve(f"upper bound, {dense}", [each.pseudo["dense"].upper for each in found], "v-", "C3")
    lower = curve(f"lower bound, {dense}", [row["dense"].lower for row in rows], "^-", "C0")
    entries = [row["indices"].lower for row in rows]
    thesis_upper = [each.thesis.upper if each.thesis else None for each in found]
    thesis_lower = [each.thesis.lower if each.thesis else None for each in found]
    curves = [
        upper,
        lower,
        curve("lower bound, single entries as inputs", entries, ".:", "C2"),
        curve("upper bound of Khavari (2022)", thesis_upper, "v--", "0.5"),
        curve("lower bound of Khavari (2022)", thesis_lower, "^--", "0.5"),
    ]
    return Chart(title, _LABELS[vary], measure, curves, Band(None, values, lower.y, upper.y), scale="log")


def plot_bounds(
    path: PathLike,
    name: str,
    *,
    vary: str | None = None,
    values: Sequence[int] | None = None,
    force: bool = False,
    budget: int | None = None,
    progress: Progress | None = None,
    **sizes: Any,
) -> dict[int, Bounds]:
    """Draw the family `name` with the `sizes` of `shatter.network`, and return the bounds that were drawn.

    `vary` is "d", "r" or "p", by default the first of p, d and r that was given; it runs over `values`.
    `force` lets the plot replace a file that is not one of our plots. `budget` is that of `bounds`, for each
    value. A command's timeout ends the curves at the last value that was finished, and the title says so.
    """
    vary = _varied(name, vary, sizes)
    network(name, **sizes)
    given = positive_integers(sizes[vary], vary)[0]
    steps = sorted(set(positive_integers(values, vary))) if values else _default_values(name, vary, given)
    file = PlotFile(path, force)
    networks = [network(name, **dict(sizes, **{vary: n})) for n in steps]
    found: list[Bounds] = []
    for each in networks:
        latest = bounds(each, budget=budget)
        if cut := current_stop().due():  # its lower bounds would look like a fall in capacity
            found = found or [latest]
            break
        found.append(latest)
        if progress:
            progress(len(found) / len(steps))
    measure = "pseudo-dimension" if is_born(networks[0]) else "VC-dimension"
    held = (
        f"{key} = {','.join(map(str, np.ravel(n)))}"
        for key, n in sizes.items()
        if n is not None and key != vary and key not in ("tie", "fix", "nonnegative")
    )
    limits = Constraints.of(sizes.get("tie"), sizes.get("nonnegative", False)).words(
        sorted(sizes.get("fix") or ())
    )
    title = ", ".join([f"{measure} of {name}", *held]) + limits
    if cut:
        title += " (stopped early)"
    file.plot(_chart(title, vary, steps[: len(found)], found, measure), size=(7.0, 5.0))
    return dict(zip(steps, found))
