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
from shatter.runtime.figures import PlotFile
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


def _draw(axes: Any, values: list[int], found: list[Bounds], measure: str) -> None:
    rows = [each.vc if measure == "VC-dimension" else each.pseudo for each in found]

    def line(label: str, heights: list[int | None], style: str, colour: str) -> np.ndarray:
        floats = np.array(heights, float)
        if not np.isnan(floats).all():
            axes.plot(values, floats, style, color=colour, label=label, markersize=4, linewidth=1.4)
        return floats

    line(
        "upper bound of Khavari (2022)",
        [each.thesis.upper if each.thesis else None for each in found],
        "v--",
        "0.5",
    )
    upper = line(
        "upper bound, arbitrary tensors as inputs", [each.pseudo["dense"].upper for each in found], "v-", "C3"
    )
    lower = line(
        "lower bound, arbitrary tensors as inputs", [each["dense"].lower for each in rows], "^-", "C0"
    )
    line("lower bound, single entries as inputs", [each["indices"].lower for each in rows], ".:", "C2")
    line(
        "lower bound of Khavari (2022)",
        [each.thesis.lower if each.thesis else None for each in found],
        "^--",
        "0.5",
    )
    axes.fill_between(values, lower, upper, color="C0", alpha=0.1, linewidth=0)
    axes.set_yscale("log")
    axes.set_ylabel(measure)
    if values[-1] > 4 * np.median(values):  # such as powers of two, which would crowd at the left
        axes.set_xscale("log")
    else:
        axes.locator_params(axis="x", integer=True)
    axes.grid(alpha=0.25)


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
    figure = file.new_figure(7.0, 5.0)
    axes = figure.subplots()
    measure = "pseudo-dimension" if is_born(networks[0]) else "VC-dimension"
    _draw(axes, steps[: len(found)], found, measure)
    held = (
        f"{key} = {','.join(map(str, np.ravel(n)))}"
        for key, n in sizes.items()
        if n is not None and key != vary and key not in ("tie", "fix", "nonnegative")
    )
    limits = Constraints.of(sizes.get("tie"), sizes.get("nonnegative", False)).words(
        sorted(sizes.get("fix") or ())
    )
    axes.set(
        xlabel=_LABELS[vary],
        title=", ".join([f"{measure} of {name}", *held]) + limits + " (stopped early)" * cut,
    )
    figure.legend(loc="outside lower center", ncols=2, fontsize="small", frameon=False)
    file.draw(figure)
    return dict(zip(steps, found))
