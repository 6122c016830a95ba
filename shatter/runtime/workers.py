"""The one way in which work runs in parallel: `Pool.map`.

A pool's workers are threads (`Pool`), processes (`processes.Processes`) or a dask cluster (`jobs.cluster`).
They differ only in how they make one call. Threads suit kernels, which release the GIL.
"""

import contextlib
import functools
import itertools
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import CancelledError
from contextvars import ContextVar
from typing import Any, TypeVar

from shatter.runtime.stopping import Stop

Task = TypeVar("Task")
Result = TypeVar("Result")
Work = Callable[[Task, Stop], Result]
Wanted = Callable[[], bool]

LENT: ContextVar[Callable[..., Generator[Any, None, None]] | None] = ContextVar("lent", default=None)
"""The `map` of a batch's pool, while the batch gives its workers to the job that runs in this thread."""


class Pool:
    """`jobs` threads, where None or −1 means one for each core. `window` calls may be under way at once."""

    def __init__(self, jobs: int | None) -> None:
        from joblib import cpu_count

        self.size = self.window = jobs if jobs and jobs > 0 else cpu_count()

    def call(self, work: Work, task: Any, stop: Stop, limit: float | None, wanted: Wanted) -> Any:
        """Wait for `work(task, stop)` on one worker.

        A worker that is a process is killed after `limit` seconds, and raises `CancelledError` soon after
        `wanted()` turns false. A thread can only heed the stop.
        """
        return work(task, stop)

    def map(
        self,
        work: Work[Task, Result],
        tasks: Iterable[Task],
        stop: Stop,
        ordered: bool = True,
        grace: float | None = None,
    ) -> Generator[Result, None, None]:
        """Yield `work(task, stop)` for each task, in the tasks' order or else as they finish.

        Tasks are drawn as they are needed, in any thread. None begins once the stop is due or the generator
        is closed, so ordered results are those of the first few tasks. A task that runs on for `grace`
        seconds past the stop's deadline is killed.
        """
        from joblib import Parallel, delayed

        closed = threading.Event()

        def wanted() -> bool:
            return not (closed.is_set() or stop.interrupted or (grace is None and stop.due()))

        def attempt(task: Task) -> list[Result]:
            with contextlib.suppress(CancelledError):
                if wanted() and (left := stop.deadline - time.time()) > 0:
                    return [self.call(work, task, stop, grace and left + grace, wanted)]
            return []

        threads = min(self.window, len(tasks) or 1) if isinstance(tasks, Sequence) else self.window
        form = "generator" if ordered else "generator_unordered"
        calls = map(delayed(attempt), itertools.takewhile(lambda _: not stop.due(), tasks))
        results = Parallel(threads, backend="threading", return_as=form, batch_size=1)(calls)
        try:
            for result in itertools.takewhile(bool, results) if ordered else results:
                yield from result
        finally:
            closed.set()
            with warnings.catch_warnings(action="ignore"):  # joblib warns of the tasks that are left
                results.close()


@functools.cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def one_thread() -> contextlib.AbstractContextManager[Any]:
    """Hold BLAS to one thread, as in a worker: its matrices are small, and its rounding must not vary."""
    return _thread_pools().limit(limits=1)
