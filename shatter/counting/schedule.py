"""Running the tree of flats: an estimate first, then short pieces on threads, with bounds at every moment.

A tree that is one piece runs in the calling thread. Otherwise the pieces are cut as `jobs` threads ask for
them, until none is left or the stop falls due. The sum does not depend on who counted what.
"""

import math
import random
import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction

from shatter.counting.formulas import cover
from shatter.counting.walker import WORKSPACE_BYTES, Residues, Span, Walker, tree_work, workspace_bytes
from shatter.model.errors import LimitError
from shatter.runtime.arguments import require_effort
from shatter.runtime.stopping import Progress, Stop
from shatter.runtime.wording import plural
from shatter.runtime.workers import Pool

SECOND = 10**9
"""In the units of `tree_work`."""

DAY = 86_400
_PIECE = SECOND // 20
_PROBING_SECONDS = 0.5
_WORTH_PROBING = 3600 * SECOND


@dataclass(frozen=True)
class Schedule:
    """How to run. Unless it is `patient`, a walk that would take more than a day is refused."""

    stop: Stop
    jobs: int | None = None
    progress: Progress | None = None
    patient: bool = False

    def __post_init__(self) -> None:
        require_effort(jobs=self.jobs)

    @property
    def threads(self) -> int:
        return min(Pool(self.jobs).size, Pool(None).size)


def _is_piece(span: Span, work: int) -> bool:
    return span.work <= work or (span.rank == 3 and span.stop - span.start == 1)


def _probe(walker: Walker, span: Span, generator: random.Random, deadline: float) -> Fraction | None:
    """Knuth's unbiased estimate of a walk's seconds: time one random piece, and divide by its chance."""
    weight = Fraction(1)
    while not _is_piece(span, _PIECE // 10):
        if time.monotonic() > deadline:
            return None
        if span.stop - span.start == 1:
            span = walker.descend(span)
            continue
        early, late = span.halves()
        chosen = early if generator.randrange(span.work) < early.work else late
        weight, span = weight * span.work / chosen.work, chosen
    started = time.thread_time()
    walker.count(span)
    return weight * Fraction(time.thread_time() - started)


def estimate_seconds(residues: Residues) -> Fraction:
    """CPU seconds for the whole tree: by sampling it, or else as if the vectors were in general position."""
    n, rank = len(residues.vectors), residues.rank
    samples: list[Fraction] = []
    if workspace_bytes(n, rank, len(residues.primes) - 1) <= WORKSPACE_BYTES:
        walker, generator = Walker(residues), random.Random(0)
        root, deadline = walker.root(), time.monotonic() + _PROBING_SECONDS
        while (
            time.monotonic() < deadline and (sample := _probe(walker, root, generator, deadline)) is not None
        ):
            samples.append(sample)
    return sum(samples, Fraction()) / len(samples) if samples else Fraction(tree_work(n, rank), SECOND)


def duration(seconds: Fraction) -> str:
    """A long time in words."""
    days = round(seconds / DAY)
    if days < 730:
        return plural(days, "day") if days > 2 else plural(round(seconds / 3600), "hour")
    return plural(days // 365, "year") if days < 10**8 else f"10^{round(math.log10(days // 365))} years"


def _require_feasible(residues: Residues, schedule: Schedule) -> None:
    n, rank = len(residues.vectors), residues.rank
    if schedule.patient or tree_work(n, rank) * len(residues.primes) < _WORTH_PROBING:
        return
    seconds = estimate_seconds(residues) / schedule.threads
    if seconds > DAY:
        raise LimitError(
            f"this would take about {duration(seconds)} on {plural(schedule.threads, 'core')}; "
            "give a timeout to get what can be found in that time"
        )


class _Run:
    """Bounds on the number of patterns, which close in as the pieces are counted.

    What is not yet counted adds nothing to `lower`, and Cover's number to `upper`. By his recurrence,
    children start … stop − 1 of a node have at most C(stop, rank) − C(start, rank) patterns.
    """

    def __init__(self, residues: Residues, schedule: Schedule) -> None:
        self.residues, self.schedule = residues, schedule
        self.planner = Walker(residues)
        self.root = self.planner.root()
        self.lower, self.upper = 1 << self.root.start, cover(self.root.stop, self.root.rank)
        self._first_gap = self.upper - self.lower
        self._lock = threading.Lock()
        self._own = threading.local()

    def cut(self) -> Iterator[Span]:
        # A confirmed merge costs more with every prime.
        work = _PIECE // (1 + len(self.residues.primes) // 8)
        pending = [self.root]
        while pending and not self.schedule.stop.due():
            span = pending.pop()
            if _is_piece(span, work):
                yield span
            elif span.stop - span.start > 1:
                pending.extend(reversed(span.halves()))
            else:
                below = self.planner.descend(span)
                with self._lock:
                    self.lower += 1 << below.start
                    self.upper -= cover(span.start, below.rank) - cover(below.stop, below.rank)
                pending.append(below)

    def count(self, span: Span, _: Stop) -> tuple[Span, int]:
        """A piece with its number of patterns. Each thread has a walker, which holds its workspace."""
        if not hasattr(self._own, "walker"):
            self._own.walker = Walker(self.residues)
        return span, self._own.walker.count(span)

    def record(self, span: Span, patterns: int) -> None:
        with self._lock:
            self.lower += patterns
            self.upper -= cover(span.stop, span.rank) - cover(span.start, span.rank) - patterns
            if self.schedule.progress and span != self.root:
                self.schedule.progress(1 - (self.upper - self.lower) / self._first_gap)


def walk_tree(residues: Residues, schedule: Schedule) -> tuple[int, int]:
    """Bounds on the sign patterns of spanning vectors. They are equal unless the stop fell due."""
    _require_feasible(residues, schedule)
    run = _Run(residues, schedule)
    if run.root.work <= _PIECE or schedule.threads == 1:
        counted: Iterable[tuple[Span, int]] = ((span, run.planner.count(span)) for span in run.cut())
    else:
        counted = Pool(schedule.threads).map(run.count, run.cut(), schedule.stop, ordered=False)
    for span, patterns in counted:
        run.record(span, patterns)
    return run.lower, run.upper
