"""Figures for `--plot`, drawn without a display. A plot replaces only one of ours that nobody has edited."""

import hashlib
import io
import itertools
import math
import zlib
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from shatter.model.errors import InputError
from shatter.runtime.arguments import require_path
from shatter.runtime.atomic import PathLike
from shatter.runtime.extras import import_extra
from shatter.runtime.guard import Output

_FORMATS = ("png", "pdf", "svg")
_PNG_END = 12  # bytes in the chunk that must come last
# Lengths in a figure are in points.
_MARK_SIZE = 5
_MARK_STEP = 6.5  # between marks that would otherwise coincide
_LABEL_GAP = 2
_FEW_ROWS = 10  # with more, a step up or down could be read as another value
# The sides of a mark on which its label is tried, as directions with their alignments.
_ACROSS = {1: "left", -1: "right", 0: "center"}
_UP = {1: "bottom", -1: "top", 0: "center"}
_SIDES = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))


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
    """`style` and `fill` are matplotlib's, such as `o-` and `none`. A y of NaN leaves a gap.

    With `upper`, each y is the lower end of an interval. That is a bar, or an arrow if it has no end.
    """

    label: str
    x: Sequence[float]
    y: Sequence[float]
    style: str
    colour: str | None = None
    upper: Sequence[float] = ()
    fill: str = "full"


class Labels(NamedTuple):
    """Small `texts` to set beside the marks at these places (x, y), and a `key` that says what they mean."""

    key: str
    texts: dict[tuple[float, float], str]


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
    labels: Labels | None = None


def _shifts(curves: Sequence[Curve]) -> list[list[tuple[float, float]]]:
    """How far to the right and up each interval is drawn, so that no curve hides another.

    Marks that meet stand abreast, as do all at the x of a bar. If y has only a few whole values, there is
    more room between those than along x, and they stand one under another.
    """
    ends = [end for curve in curves if curve.upper for end in (*curve.y, *curve.upper)]
    is_roomy = all(end % 1 == 0 for end in ends) and max(ends, default=0) - min(ends, default=0) <= _FEW_ROWS
    with_bars = {x for curve in curves for x, y, upper in zip(curve.x, curve.y, curve.upper) if upper > y}
    places = [[(x, None if x in with_bars else y) for x, y in zip(curve.x, curve.y)] for curve in curves]
    meeting = defaultdict(list)
    for number, own in enumerate(places):
        for place in set(own):
            meeting[place].append(number)

    def shift(number: int, place: tuple[float, float | None]) -> tuple[float, float]:
        length = _MARK_STEP * (meeting[place].index(number) - (len(meeting[place]) - 1) / 2)
        return (0, -length) if is_roomy and place[0] not in with_bars else (length, 0)

    return [[shift(number, place) for place in own] for number, own in enumerate(places)]


def _draw_intervals(axes: Any, curve: Curve, shifts: list[tuple[float, float]]) -> None:
    from matplotlib.transforms import offset_copy

    looks = {"color": curve.colour, "fillstyle": curve.fill, "markersize": _MARK_SIZE}
    axes.plot([], [], curve.style, label=curve.label, **looks)
    by_shift = defaultdict(list)
    for shift, *interval in zip(shifts, curve.x, curve.y, curve.upper):
        by_shift[shift].append(interval)
    for shift, intervals in by_shift.items():
        moved = offset_copy(axes.transData, axes.figure, *shift, units="points")
        xs, lowers, _ = zip(*intervals)
        axes.plot(xs, lowers, curve.style, transform=moved, clip_on=False, **looks)
        for x, lower, upper in intervals:
            # What is drawn shifted does not widen the axes by itself.
            axes.update_datalim([(x, lower), (x, upper)])
            if upper == math.inf:
                arrow = {"arrowstyle": "<-", "color": curve.colour}
                axes.annotate("", (x, lower), (0, 20), moved, "offset points", arrowprops=arrow)
            elif upper > lower:
                axes.plot([x, x], [lower, upper], "_-", c=curve.colour, lw=1, alpha=0.7, transform=moved)


def _draw_labels(axes: Any, labels: Labels) -> None:
    """Each goes on the first side of its marks where it covers nothing, or else is left out.

    The figure must have its final layout.
    """
    from matplotlib.transforms import Bbox

    pixels = axes.figure.dpi / 72
    taken = [arrow.get_window_extent() for arrow in axes.texts]
    for line in axes.lines:
        centres = line.get_transform().transform(line.get_xydata())
        is_bar = line.get_linestyle() == "-"
        spans = [centres] if is_bar else [[centre, centre] for centre in centres]
        taken += [Bbox(span).padded(pixels * _MARK_SIZE / 2) for span in spans]
    for place, words in labels.texts.items():
        for reach, (across, up) in itertools.product((1, 2, 3), _SIDES):
            offset = reach * (_MARK_SIZE / 2 + _LABEL_GAP) * np.array([across, up]) / math.hypot(across, up)
            looks = {
                "ha": _ACROSS[across],
                "va": _UP[up],
                "fontsize": 6.5,
                "linespacing": 1,
                "in_layout": False,
            }
            text = axes.annotate(words, place, offset, textcoords="offset points", **looks)
            box = text.get_window_extent()
            if axes.bbox.count_contains(box.corners()) == 4 and not box.count_overlaps(taken):
                taken.append(box)
                break
            text.remove()


def _draw_chart(axes: Any, chart: Chart) -> None:
    for number, (curve, shifts) in enumerate(zip(chart.curves, _shifts(chart.curves))):
        if curve.upper:
            _draw_intervals(axes, curve, shifts)
        elif not all(map(math.isnan, curve.y)):
            looks = {"color": curve.colour, "markersize": 3.5, "zorder": 2 if number else 3}
            axes.plot(curve.x, curve.y, curve.style, label=curve.label, **looks)
        if number == 0 and (band := chart.band):
            axes.fill_between(band.x, band.lower, band.upper, alpha=0.15, linewidth=0, label=band.label)
    # A title may hold the name of a user's file, in which $ starts no formula.
    axes.set_title(chart.title, parse_math=False)
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    if chart.labels:
        axes.margins(0.1, 0.07)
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
        below = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.16), "ncols": 2, "frameon": False}
        axes.legend(
            title=chart.labels and chart.labels.key, title_fontsize="small", fontsize="small", **below
        )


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
        return self._figures.Figure(figsize=(width, height), dpi=150, layout="constrained")

    def draw(self, figure: Any) -> None:
        """Store the figure in the file."""
        buffer = io.BytesIO()
        figure.savefig(buffer, format=self._suffix, dpi="figure")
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
        if any(chart.labels for chart in charts):
            figure.draw_without_rendering()
        for axes, chart in zip(figure.axes, charts):
            if chart.labels:
                _draw_labels(axes, chart.labels)
        self.draw(figure)
        return figure
