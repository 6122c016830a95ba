"""Who does the pieces of a walk: the calling thread at first, then `jobs` threads or a batch's workers.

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

from shatter.counting.walk.walker import Residues, Walker
from shatter.model.errors import LimitError
from shatter.runtime.arguments import require_effort
from shatter.runtime.stopping import Progress, Stop
from shatter.runtime.wording import plural
from shatter.runtime.workers import LENT, Pool

Label = TypeVar("Label")
Result = TypeVar("Result")
Arguments = tuple[Any, ...]

SECOND = 10**9
"""In the units of `tree_work`."""

DAY = 86_400
_SECONDS_ALONE = 0.02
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
    bundle: tuple[Residues, Callable[..., Result], list[Arguments]], stop: Stop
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

    def __post_init__(self) -> None:
        require_effort(jobs=self.jobs)

    @property
    def threads(self) -> int:
        return min(Pool(self.jobs).size, Pool(None).size)

    def require_feasible(self, cpu_seconds: Fraction) -> None:
        if not self.patient and cpu_seconds > DAY and (seconds := cpu_seconds / self.threads) > DAY:
            raise LimitError(
                f"this would take about {duration(seconds)} on {plural(self.threads, 'core')}; "
                "give a timeout to get what can be found in that time"
            )

    def run(
        self, walker: Walker, work: Callable[..., Result], pieces: Iterator[tuple[Label, Arguments]]
    ) -> Iterator[tuple[Label, Result]]:
        """Yield each piece's label with `work(some walker, *its arguments)`, until the stop falls due."""
        lent, until = LENT.get(), time.monotonic() + _SECONDS_ALONE
        for label, arguments in pieces:
            if self.stop.due():
                return
            if time.monotonic() > until and (lent or self.threads > 1):
                yield from self._in_parallel(
                    walker.residues, work, itertools.chain([(label, arguments)], pieces)
                )
                return
            yield label, work(walker, *arguments)

    def _in_parallel(
        self, residues: Residues, work: Callable[..., Result], pieces: Iterator[tuple[Label, Arguments]]
    ) -> Iterator[tuple[Label, Result]]:
        """Pieces travel in bundles, whose size follows the time that the last one took."""
        lent, size = LENT.get(), 1
        labels: collections.deque[tuple[Label, ...]] = collections.deque()

        def bundles() -> Iterator[Any]:
            while bundle := list(itertools.islice(pieces, size)):
                own, arguments = zip(*bundle)
                labels.append(own)
                yield residues, work, arguments

        aim = _SECONDS_ON_A_PROCESS if lent else _SECONDS_ON_A_THREAD
        with contextlib.closing((lent or Pool(self.threads).map)(_do_bundle, bundles(), self.stop)) as done:
            for results, seconds in done:
                yield from zip(own := labels.popleft(), results)
                if len(results) < len(own):
                    return
                size = max(1, int(len(own) * aim / max(seconds, aim / 8)))
