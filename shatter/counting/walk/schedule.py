"""Who does the pieces of a walk: the calling thread at first, then `jobs` workers.

Results come back in the order of the pieces, so what is done is always the first few of them.
"""

import collections
import contextlib
import itertools
import math
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeVar

from shatter.counting.walk.walker import ModularVectors, Walker
from shatter.model.errors import LimitError
from shatter.runtime.stopping import Progress, Stop
from shatter.runtime.wording import plural
from shatter.runtime.workers import Workers

Label = TypeVar("Label")
Result = TypeVar("Result")
Arguments = tuple[Any, ...]

SECOND = 10**9
"""In the units of `tree_work`."""

DAY = 86_400
_SECONDS_ON_A_THREAD = 0.05
_SECONDS_ON_A_PROCESS = 1.0

_THREAD = threading.local()


def duration(seconds: Fraction) -> str:
    """A long time in words."""
    days = round(seconds / DAY)
    if days < 730:
        return plural(days, "day") if days > 2 else plural(round(seconds / 3600), "hour")
    return plural(days // 365, "year") if days < 10**8 else f"10^{round(math.log10(days // 365))} years"


def _do_bundle(
    bundle: tuple[ModularVectors, Callable[..., Result], list[Arguments]], stop: Stop
) -> tuple[list[Result], float]:
    """The results of the pieces that come before the stop, and their seconds. A thread keeps its walker."""
    residues, work, pieces = bundle
    if not hasattr(_THREAD, "walker") or _THREAD.walker.residues != residues:
        _THREAD.walker = Walker(residues)
    started = time.perf_counter()
    results = [
        work(_THREAD.walker, *piece) for piece in itertools.takewhile(lambda _: not stop.due(), pieces)
    ]
    return results, time.perf_counter() - started


@dataclass(frozen=True)
class Schedule:
    """How to run. Unless it is `patient`, a walk that would take more than a day is refused.

    `checkpoint` is called whenever the count has advanced.
    """

    stop: Stop
    jobs: int | None = None
    progress: Progress | None = None
    patient: bool = False
    checkpoint: Callable[[], None] = lambda: None

    def _workers(self) -> Workers:
        return Workers(self.jobs, self.stop, releases_gil=True)

    def require_feasible(self, cpu_seconds: Fraction) -> None:
        if self.patient or cpu_seconds <= DAY:
            return
        cores = self._workers().size
        if (seconds := cpu_seconds / cores) > DAY:
            raise LimitError(
                f"this would take about {duration(seconds)} on {plural(cores, 'core')}; "
                "give a timeout to get what can be found in that time"
            )

    def run(
        self, walker: Walker, work: Callable[..., Result], pieces: Iterator[tuple[Label, Arguments]]
    ) -> Iterator[tuple[Label, Result]]:
        """Yield each piece's label with `work(some walker, *its arguments)`, until the stop falls due."""
        workers = self._workers()
        size = 1
        labels: collections.deque[tuple[Label, ...]] = collections.deque()
        _THREAD.walker = walker

        def bundles() -> Iterator[Any]:
            while bundle := list(itertools.islice(pieces, size)):
                own, arguments = zip(*bundle)
                labels.append(own)
                yield walker.residues, work, arguments

        with contextlib.closing(workers.map(_do_bundle, bundles())) as done:
            for results, seconds in done:
                own = labels.popleft()
                yield from zip(own, results)
                if len(results) < len(own):
                    return
                # Pieces travel to workers in bundles, whose size follows the time that the last one took.
                if workers.are_started:
                    aim = _SECONDS_ON_A_THREAD if workers.are_threads else _SECONDS_ON_A_PROCESS
                    size = max(1, int(len(own) * aim / max(seconds, aim / 8)))
