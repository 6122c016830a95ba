"""Figures for `--plot`, drawn without a display. A plot replaces only one of ours that nobody has edited."""

import hashlib
import io
import math
import zlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from shatter.model.errors import InputError
from shatter.runtime.arguments import require_path
from shatter.runtime.atomic import PathLike
from shatter.runtime.extras import import_extra
from shatter.runtime.guard import Output

_FORMATS = ("png", "pdf", "svg")
_PNG_END = 12  # bytes in the chunk that must come last


def _sealed(picture: bytes, suffix: str) -> bytes:
    """The picture with a comment of fixed length that holds its hash."""
    seal = b"drawn by shatter, sha256 " + hashlib.sha256(picture).hexdigest().encode()
    if suffix != "png":
        return picture + (b"<!-- %s -->\n" if suffix == "svg" else b"%% %s\n") % seal
    chunk = b"tEXtComment\0" + seal
    framed = (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
    return picture[:-_PNG_END] + framed + picture[-_PNG_END:]


def _unsealed(data: bytes, suffix: str) -> bytes:
    end = len(data) - _PNG_END if suffix == "png" else len(data)
    picture = data[: end - len(_sealed(b"", suffix))] + data[end:]
    if _sealed(picture, suffix) != data:
        raise InputError("it is not a plot as this release of shatter drew it")
    return picture


class Curve(NamedTuple):
    """`style` is matplotlib's, such as `o-`. A y of NaN leaves a gap.

    With `upper`, each y is the lower end of an interval. That is a bar, or an arrow if it has no end.
    """

    label: str
    x: Sequence[float]
    y: Sequence[float]
    style: str
    colour: str | None = None
    upper: Sequence[float] = ()
    hollow: bool = False


class Band(NamedTuple):
    label: str | None
    x: Sequence[float]
    lower: Sequence[float]
    upper: Sequence[float]


class Chart(NamedTuple):
    """Curves over whole numbers, of which the first is the main one. `scale` and `limits` are those of y.
    On the scale `bits`, y is the logarithm of a count, and is labelled as a power of two.
    `log_x` is for values of x that are far apart."""

    title: str
    x_label: str
    y_label: str
    curves: Sequence[Curve]
    band: Band | None = None
    scale: Literal["linear", "log", "bits"] = "linear"
    limits: tuple[float, float] | None = None
    log_x: bool = False


def _draw_curve(axes: Any, curve: Curve, is_main: bool) -> None:
    fill = "none" if curve.hollow else "full"
    (line,) = axes.plot(curve.x, curve.y, curve.style, label=curve.label, color=curve.colour, fillstyle=fill)
    line.set(markersize=5 if curve.upper else 3.5, zorder=3 if is_main else 2)
    colour = line.get_color()
    for x, lower, upper in zip(curve.x, curve.y, curve.upper):
        if upper == math.inf:
            arrow = {"arrowstyle": "<-", "color": colour}
            axes.annotate("", (x, lower), (0, 20), textcoords="offset points", arrowprops=arrow)
        elif upper > lower:
            axes.plot([x, x], [lower, upper], "_-", color=colour, linewidth=1, alpha=0.7)


def _draw_chart(axes: Any, chart: Chart) -> None:
    for number, curve in enumerate(chart.curves):
        if not all(map(math.isnan, curve.y)):
            _draw_curve(axes, curve, is_main=number == 0)
        if number == 0 and (band := chart.band):
            axes.fill_between(band.x, band.lower, band.upper, alpha=0.15, linewidth=0, label=band.label)
    # A title may hold the name of a user's file, in which $ starts no formula.
    axes.set_title(chart.title, parse_math=False)
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    if chart.limits:
        axes.set_ylim(chart.limits)
    if chart.scale == "log":
        axes.set_yscale("log")
    elif chart.scale == "bits":
        axes.locator_params("y", integer=True, min_n_ticks=1)
        axes.yaxis.set_major_formatter(lambda bits, _: f"$2^{{{bits:.12g}}}$")
    elif all(y % 1 == 0 for curve in chart.curves for y in curve.y):
        axes.locator_params("y", integer=True, min_n_ticks=1)
    x = chart.curves[0].x
    if chart.log_x or (x and x[-1] > 4 * x[len(x) // 2]):  # such as powers of two, which crowd at the left
        axes.set_xscale("log")
    else:
        axes.locator_params("x", integer=True, min_n_ticks=1)
    axes.grid(alpha=0.25)
    if axes.lines:
        axes.legend(fontsize="small", loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=2, frameon=False)


class PlotFile:
    """The file for a plot, in the format that its name asks for. Make it before the work, as it may raise."""

    def __init__(self, path: PathLike, force: bool = False) -> None:
        require_path("plot", path)
        self._suffix = suffix = Path(path).suffix[1:].lower()
        if suffix not in _FORMATS:
            raise InputError(f"a plot's name must end in .png, .pdf or .svg, got {path}")
        self._output = Output(
            path, partial(_sealed, suffix=suffix), partial(_unsealed, suffix=suffix), force=force
        )
        self._figures = import_extra("matplotlib.figure", "plot")

    @property
    def note(self) -> str:
        """Why the plot is not in its file, if it is not."""
        return self._output.note

    def new_figure(self, width: float = 6.4, height: float = 4.2) -> Any:
        """An empty matplotlib figure of this size in inches."""
        return self._figures.Figure(figsize=(width, height), layout="constrained")

    def draw(self, figure: Any) -> None:
        """Store the figure in the file."""
        buffer = io.BytesIO()
        figure.savefig(buffer, format=self._suffix, dpi=150)
        self._output.offer(buffer.getvalue())

    def plot(self, *charts: Chart, size: tuple[float, float] = (6.4, 4.2)) -> Any:
        """Store the charts in the file, in rows of up to three, and return their figure.

        `size` is that of each chart, in inches.
        """
        columns = 2 if len(charts) == 4 else min(3, len(charts))
        rows = math.ceil(len(charts) / columns)
        figure = self.new_figure(size[0] * columns, size[1] * rows)
        for number, chart in enumerate(charts, 1):
            _draw_chart(figure.add_subplot(rows, columns, number), chart)
        self.draw(figure)
        return figure
