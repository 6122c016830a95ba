"""Where the rounds of one search run: in this process at first, and on workers once that pays."""

import atexit
import functools
import time
from collections.abc import Callable, Generator, Sequence

from shatter.runtime.stopping import Stop
from shatter.runtime.workers import LENT, Pool, Result, Task, Work

SECONDS_ALONE = 0.4


@functools.cache
def _shared_processes(jobs: int | None) -> Pool:
    from shatter.runtime.processes import Processes  # loads joblib, which a short search never needs

    atexit.register((pool := Processes(jobs)).close)
    return pool


class Workers:
    """Runs one search's rounds of tasks: on a batch's workers if they are lent, or else in `jobs` processes.

    Starting processes takes about a second, so the tasks run in this one until the search proves long.
    """

    def __init__(self, jobs: int | None, stop: Stop) -> None:
        self.jobs, self.stop, self._began = jobs, stop, time.process_time()
        self._map = LENT.get()

    def run(
        self, work: Work[Task, Result], tasks: Sequence[Task], is_long: Callable[[], bool]
    ) -> Generator[Result, None, None]:
        """Yield `work(task, stop)` for each task in order. `is_long` says whether much work remains."""
        for done, task in enumerate(tasks):
            waited = time.process_time() - self._began > SECONDS_ALONE
            if not self._map and self.jobs != 1 and len(tasks) - done > 1 and waited and is_long():
                pool = _shared_processes(self.jobs)
                self._map = pool.map if pool.size > 1 else None
            if self._map:
                yield from self._map(work, tasks[done:], self.stop)
                return
            yield work(task, self.stop)
