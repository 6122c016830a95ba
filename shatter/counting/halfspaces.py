"""The exact number of ways in which a hyperplane can split a set of points."""

import contextlib
import itertools
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from flint import fmpz_poly

from shatter.counting.arrangement import Arrangement, read_arrangement
from shatter.counting.formulas import cover, sauer, warren
from shatter.counting.growth import plot_growth, sample_sizes
from shatter.counting.regions import Regions
from shatter.counting.rounding import nearly_dependent, rounding_note
from shatter.counting.walk.schedule import Schedule
from shatter.runtime.atomic import PathLike
from shatter.runtime.figures import PlotFile
from shatter.runtime.guard import require_distinct
from shatter.runtime.options import checked_arguments
from shatter.runtime.report import JSON, OK, UNDECIDED, PatternCount
from shatter.runtime.stopping import Overdue, Progress, stopping
from shatter.runtime.wording import big_number, decimal_text, plural, table


@dataclass(frozen=True, repr=False)
class HalfspaceCount(PatternCount):
    """Between `lower` and `upper` dichotomies of k points in R^d are strictly separable.

    The two are equal unless the count was stopped early. With `thresholds`, the dichotomies are the regions
    of the hyperplanes ⟨w, x_i⟩ = t_i. If the `polynomial` was asked for and found, `whitney` has the sizes of
    its coefficients, from rank 0. `nearly_dependent` has rows that are dependent to within the rounding of
    their decimals, if any were seen. `note` says why the checkpoint is not in its file.
    """

    k: int
    d: int
    affine: bool
    lower: int
    upper: int
    seconds: float
    thresholds: bool = False
    polynomial: bool = False
    whitney: tuple[int, ...] | None = None
    nearly_dependent: tuple[int, ...] | None = None
    note: str = ""

    columns = (*PatternCount.columns, "bounded", "whitney")

    @property
    def exact(self) -> bool:
        return self.lower == self.upper

    @property
    def count(self) -> int | None:
        """The number of dichotomies, or None if only an interval is known."""
        return self.lower if self.exact else None

    @property
    def complete(self) -> bool:
        """Whether all that was asked for is known."""
        return self.exact and not (self.polynomial and self.whitney is None)

    @property
    def bounded(self) -> int | None:
        """How many regions are bounded within the span of the points, if `whitney` is known."""
        return None if self.whitney is None else abs(sum(self.whitney[::2]) - sum(self.whitney[1::2]))

    @property
    def cover(self) -> int:
        """The count for points, and thresholds, in general position. No others reach it."""
        return (sauer if self.thresholds else cover)(self.k, self.d + self.affine)

    @property
    def exit_status(self) -> int:
        return OK if self.complete else UNDECIDED

    def summary(self) -> str:
        counts = " to ".join(map(big_number, sorted({self.lower, self.upper})))
        return f"half-spaces: {counts} patterns of {plural(self.k, 'point')} in R^{self.d}"

    def lines(self) -> list[str]:
        name, dimension = "regions" if self.thresholds else "separable dichotomies", self.d + self.affine
        if self.exact:
            rows = [(name, big_number(self.lower), "computed exactly")]
        else:
            rows = [
                (f"{name}, at least", big_number(self.lower), "the count was stopped early"),
                (f"{name}, at most", big_number(self.upper), ""),
            ]
        if self.bounded is not None:
            rows.append(("bounded regions", big_number(self.bounded), "within the span of the points"))
        most = "in general position" if self.thresholds else f"Cover's C({self.k}, {dimension})"
        rows.append((most, big_number(self.cover), "by theorem"))
        rows.append((f"all dichotomies, 2^{self.k}", big_number(1 << self.k), ""))
        if self.thresholds:
            heading = f"{plural(self.k, 'hyperplane')} in R^{dimension}, one for each point and its threshold"
        else:
            kind = "affine half-spaces" if self.affine else "half-spaces through the origin"
            heading = f"{plural(self.k, 'point')} in R^{self.d}, {kind}, strict signs"
        lines = [heading, table(rows, "<><"), self._polynomial(dimension), self._remark(), self.note]
        return [*filter(None, lines), *rounding_note(self.nearly_dependent)]

    def _polynomial(self, dimension: int) -> str:
        if self.whitney is None:
            return "The characteristic polynomial needs a finished count." if self.polynomial else ""
        terms = []
        for rank, number in enumerate(self.whitney):
            power = {0: "", 1: "t"}.get(dimension - rank, f"t^{dimension - rank}")
            factor = "" if number == 1 and power else decimal_text(number)
            term = "*".join(filter(None, (factor, power)))
            terms.append(f"{'+-'[rank % 2]} {term}" if number else "+ 0")
        return f"characteristic polynomial: {' '.join(terms)[2:]}"

    def _remark(self) -> str:
        if self.upper == 0 and self.thresholds:
            return "A point and its threshold are both zero, so no w gives it a sign."
        if self.upper == 0:
            return "A point is zero, so it lies on every hyperplane through the origin."
        subject = "hyperplanes" if self.thresholds else "points"
        if self.upper < self.cover:
            return f"The {subject} are not in general position."
        return f"The {subject} are in general position." if self.exact else ""

    def as_json(self) -> JSON:
        numbers = {name: decimal_text(getattr(self, name)) for name in ("lower", "upper", "cover")}
        document = {"k": self.k, "d": self.d, "affine": self.affine, **numbers, "exact": self.exact}
        if self.polynomial:
            document["whitney"] = self.whitney and list(map(decimal_text, self.whitney))
            document["bounded"] = None if self.bounded is None else decimal_text(self.bounded)
        extras = {
            "thresholds": self.thresholds,
            "nearly_dependent": list(self.nearly_dependent or ()),
            "note": self.note,
        }
        return document | {name: value for name, value in extras.items() if value} | {"seconds": self.seconds}


@checked_arguments
def count_halfspaces(
    points: Any,
    *,
    affine: bool = False,
    thresholds: Any = None,
    header: bool | None = None,
    skip_rows: int = 0,
    polynomial: bool = False,
    jobs: int | None = None,
    timeout: float | None = None,
    progress: Progress | None = None,
    out: PathLike | None = None,
    resume: PathLike | None = None,
    plot: PathLike | None = None,
    force: bool = False,
) -> HalfspaceCount:
    """Count the sign patterns of ⟨w, x_i⟩ − t_i, with + b if `affine`, in which no sign is zero.

    `points` is a path or rows of numbers, and `thresholds` has the t_i, which are otherwise 0. A float means
    its binary value, and text may have square roots from one field. `polynomial` asks for the characteristic
    polynomial too. A `timeout` leaves an interval. Without one, a count that would take more than a day
    raises `LimitError` with an estimate. The file `out` is kept up to date with a checkpoint, from which
    `resume` goes on. `plot` names a file for the counts on the first n rows, which get half of any timeout.
    `force` lets `out` and `plot` replace files that hold something else.
    `header` and `skip_rows` are as in `shatter.points`.

    >>> count_halfspaces([[0, 0], [0, 1], [1, 0], [1, 1]], affine=True).count
    14
    >>> triangle = count_halfspaces([[1, 0], [0, 1], [1, 1]], thresholds=[0, 0, "sqrt(2)"], polynomial=True)
    >>> triangle.count, triangle.bounded, triangle.whitney
    (7, 1, (1, 3, 3))
    """
    require_distinct(out=out, plot=plot)
    require_distinct(resume=resume, plot=plot)
    started = time.perf_counter()
    with stopping(timeout) as stop:
        arrangement = stop.wait_for(read_arrangement, points, affine, thresholds, header, skip_rows)
        picture = None if plot is None else PlotFile(plot, force)
        regions = Regions(arrangement.central())
        schedule = Schedule(stop, jobs, progress, patient=timeout is not None)
        kept_for_plot = 0 if plot is None or stop.deadline == math.inf else (stop.deadline - time.time()) / 2
        stop.deadline -= kept_for_plot
        note = _count(regions, schedule, out, resume, force)
        stop.deadline += kept_for_plot
        whitney = _whitney(regions, arrangement) if polynomial and regions.finished else None
        nearly = stop.unless_overdue(nearly_dependent, arrangement, time.perf_counter() - started)
        sizes = len(arrangement.vectors), arrangement.table.width
        result = HalfspaceCount(
            *sizes,
            affine,
            *_bounds(regions, arrangement),
            seconds=time.perf_counter() - started,
            thresholds=arrangement.shifted,
            polynomial=polynomial,
            whitney=whitney,
            nearly_dependent=nearly,
            note=note,
        )
        if picture:
            _plot(picture, arrangement, result, schedule)
        return stop.deliver(result)


def _count(
    regions: Regions,
    schedule: Schedule,
    out: PathLike | None = None,
    resume: PathLike | None = None,
    force: bool = False,
) -> str:
    """Count until finished or stopped. Returns why the state is not in `out`, if it is not."""
    file = None
    if out is not None or resume is not None:
        from shatter.counting.checkpoint import CheckpointFile, resumed

        if resume is not None:
            regions.censuses = schedule.stop.wait_for(resumed, resume, regions.vectors)
        if out is not None:
            file = schedule.stop.wait_for(CheckpointFile, out, regions, force)
            schedule = replace(schedule, checkpoint=file.write_if_due)
    with contextlib.suppress(Overdue):
        schedule.stop.wait_for(regions.count, schedule)
    if file is None:
        return ""
    file.write(final=True)
    return file.output.note


def _bounds(regions: Regions, arrangement: Arrangement) -> tuple[int, int]:
    lower, upper = regions.bounds()
    return (lower // 2, upper // 2) if arrangement.shifted else (lower, upper)


def _whitney(regions: Regions, arrangement: Arrangement) -> tuple[int, ...]:
    """The hyperplane at infinity multiplies Σ whitney[k]·z^k by 1 + z."""
    polynomial = regions.whitney() // fmpz_poly([1, 1] if arrangement.shifted else [1])
    return tuple(map(int, polynomial.coeffs())) or (0,)


def _plot(file: PlotFile, arrangement: Arrangement, result: HalfspaceCount, schedule: Schedule) -> None:
    """Count the first n points for several n, in the time that is left."""
    sizes, dimension, counts = sample_sizes(result.k), result.d + result.affine, []
    for n in sizes[:-1]:
        _count(regions := Regions(arrangement.central(n)), replace(schedule, patient=True))
        counts.append(_bounds(regions, arrangement))
    found, upper = zip(*counts, (result.lower, result.upper))
    # Only a zero point can lower the count, and then it is 0.
    lower = list(map(min, itertools.accumulate(found, max), upper))
    bounds: dict[str, Sequence[int | None]] = {
        "upper bound of Sauer (1972)": [sauer(n, dimension) for n in sizes],
        "upper bound of Warren (1968)": [warren(n, dimension, 1) for n in sizes],
    }
    if result.thresholds:
        title = f"Hyperplanes in $\\mathbb{{R}}^{{{dimension}}}$"
    else:
        bounds = {"points in general position (Cover, 1965)": [cover(n, dimension) for n in sizes], **bounds}
        kind = "Affine half-spaces" if result.affine else "Half-spaces through the origin"
        title = f"{kind} in $\\mathbb{{R}}^{{{result.d}}}$"
    plot_growth(file, sizes, lower, upper, bounds, title=title)
