"""The exact number of ways in which a hyperplane can split a set of points."""

import contextlib
import itertools
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from shatter.counting.formulas import cover, sauer, warren
from shatter.counting.growth import plot_growth, sample_sizes
from shatter.counting.position import find_dependent, position_work
from shatter.counting.schedule import SECOND, Schedule, walk_tree
from shatter.counting.vectors import Coordinates, essential, integer_vectors, minor_bound, summands
from shatter.counting.walker import Residues, Unlucky
from shatter.numerics.linear import primitive
from shatter.runtime.arguments import require_effort, require_flags
from shatter.runtime.atomic import PathLike
from shatter.runtime.figures import PlotFile
from shatter.runtime.stopping import Overdue, Progress, stopping
from shatter.runtime.wording import big_number, decimal_text, plural, table

_LONGEST_SHORTCUT = 3600.0


@dataclass(frozen=True)
class HalfspaceCount:
    """Between `lower` and `upper` dichotomies of k points in R^d are strictly separable.

    The two are equal unless the count was stopped early.
    """

    k: int
    d: int
    affine: bool
    lower: int
    upper: int
    seconds: float

    @property
    def exact(self) -> bool:
        return self.lower == self.upper

    @property
    def count(self) -> int | None:
        """The number of dichotomies, or None if only an interval is known."""
        return self.lower if self.exact else None

    @property
    def cover(self) -> int:
        """The count for points in general position, which no other points reach."""
        return cover(self.k, self.d + self.affine)

    def __str__(self) -> str:
        if self.exact:
            rows = [("separable dichotomies", big_number(self.lower), "computed exactly")]
        else:
            rows = [
                ("separable dichotomies, at least", big_number(self.lower), "the count was stopped early"),
                ("separable dichotomies, at most", big_number(self.upper), ""),
            ]
        rows.append((f"Cover's C({self.k}, {self.d + self.affine})", big_number(self.cover), "by theorem"))
        rows.append((f"all dichotomies, 2^{self.k}", big_number(1 << self.k), ""))
        kind = "affine half-spaces" if self.affine else "half-spaces through the origin"
        heading = f"{plural(self.k, 'point')} in R^{self.d}, {kind}, strict signs"
        return f"{heading}\n{table(rows, '<><')}{self._remark()}"

    def _remark(self) -> str:
        if self.upper == 0:
            return "\nA point is zero, so it lies on every hyperplane through the origin."
        if self.upper < self.cover:
            return "\nThe points are not in general position."
        return "\nThe points are in general position." if self.exact else ""

    def as_json(self) -> dict[str, Any]:
        numbers = {name: decimal_text(getattr(self, name)) for name in ("lower", "upper", "cover")}
        return {
            "k": self.k,
            "d": self.d,
            "affine": self.affine,
            **numbers,
            "exact": self.exact,
            "seconds": self.seconds,
        }


def count_halfspaces(
    points: Any,
    *,
    affine: bool = False,
    jobs: int | None = None,
    timeout: float | None = None,
    progress: Progress | None = None,
    plot: PathLike | None = None,
    force: bool = False,
) -> HalfspaceCount:
    """Count the sign patterns of ⟨w, x_i⟩, or of ⟨w, x_i⟩ + b if `affine`, in which no sign is zero.

    `points` is a path or rows of rational numbers; a float means its binary value. A `timeout` leaves an
    interval. Without one, a count that would take more than a day raises `LimitError` with an estimate.
    `plot` names a file for the growth curve, which gets half of any timeout. `force` lets it replace
    a file that is not one of our plots.

    >>> count_halfspaces([[0, 0], [0, 1], [1, 0], [1, 1]], affine=True).count
    14
    """
    require_effort(jobs=jobs, timeout=timeout, progress=progress)
    require_flags(affine=affine, force=force)
    picture = None if plot is None else PlotFile(plot, force)
    started = time.perf_counter()
    with stopping(timeout) as stop:
        vectors = stop.wait_for(integer_vectors, points, affine)
        schedule = Schedule(stop, jobs, progress, patient=timeout is not None)
        kept_for_plot = 0 if plot is None or stop.deadline == math.inf else (stop.deadline - time.time()) / 2
        stop.deadline -= kept_for_plot
        lower, upper = _count(vectors, schedule)
        stop.deadline += kept_for_plot
        seconds = time.perf_counter() - started
        result = HalfspaceCount(len(vectors), len(vectors[0]) - affine, affine, lower, upper, seconds)
        if picture:
            _plot(picture, vectors, result, schedule)
        return stop.deliver(result)


def _count(vectors: Sequence[Coordinates], schedule: Schedule) -> tuple[int, int]:
    """Bounds on the number of dichotomies, which are equal unless the stop fell due."""
    if not all(map(any, vectors)):
        return 0, 0
    # Some hyperplane misses all the points, and its two sides give two dichotomies.
    bounds = [(2, cover(len(vectors), len(vectors[0])))]
    with contextlib.suppress(Overdue):
        parts = schedule.stop.wait_for(lambda: summands(essential(vectors)))
        bounds = [(1 << len(part[0]), cover(len(part), len(part[0]))) for part in parts]
        for n, part in enumerate(parts):
            bounds[n] = schedule.stop.wait_for(_count_essential, part, schedule)
    lower, upper = zip(*bounds)
    return math.prod(lower), math.prod(upper)


def _count_essential(vectors: Sequence[Coordinates], schedule: Schedule) -> tuple[int, int]:
    n, rank = len(vectors), len(vectors[0])
    if rank <= 2 or n == rank or _general_by_shortcut(vectors, schedule):
        return cover(n, rank), cover(n, rank)
    bound = minor_bound(vectors)
    for attempt in itertools.count():
        try:
            lower, upper = walk_tree(Residues(vectors, rank, attempt, bound), schedule)
        except Unlucky:
            continue
        return max(lower, 1 << rank), upper
    raise AssertionError("the attempts never run out")


def _general_by_shortcut(vectors: Sequence[Coordinates], schedule: Schedule) -> bool:
    """With few points for their dimension, proving general position is far quicker than counting."""
    n, rank = len(vectors), len(vectors[0])
    seconds = min(_LONGEST_SHORTCUT, (schedule.stop.deadline - time.time()) / 2)
    if n >= 2 * rank or position_work(n, rank) > max(seconds, 0) * SECOND:
        return False
    return bool(find_dependent([primitive(vector) for vector in vectors], schedule)[0])


def _plot(file: PlotFile, vectors: Sequence[Coordinates], result: HalfspaceCount, schedule: Schedule) -> None:
    """Count the first n points for several n, in the time that is left."""
    sizes, dimension = sample_sizes(result.k), len(vectors[0])
    counts = [_count(vectors[:n], replace(schedule, patient=True)) for n in sizes[:-1]]
    found, upper = zip(*counts, (result.lower, result.upper))
    # Only a zero point can lower the count, and then it is 0.
    lower = list(map(min, itertools.accumulate(found, max), upper))
    bounds: dict[str, Sequence[int | None]] = {
        f"Cover, C(n, {dimension})": [cover(n, dimension) for n in sizes],
        f"Sauer, VC-dimension {dimension}": [sauer(n, dimension) for n in sizes],
        "Warren": [warren(n, dimension, 1) for n in sizes],
    }
    kind = "Affine half-spaces" if result.affine else "Half-spaces through the origin"
    plot_growth(file, sizes, lower, upper, bounds, title=f"{kind} in $\\mathbb{{R}}^{{{result.d}}}$")
