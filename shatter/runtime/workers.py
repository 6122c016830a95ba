"""The policy for parallel work.

Starting worker processes takes about a second, so a run begins in this process and spreads only once it has
shown itself to be long. Results come back in the order of their tasks, so they do not depend on where they
were computed. A backend chosen with `joblib.parallel_config`, such as dask, is used in place of processes.
A batch has workers that are running already: inside `lending`, every task goes to those.
"""

import contextlib
import functools
import signal
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextvars import ContextVar
from typing import Any, TypeVar

from shatter.runtime.stopping import Stop

Task = TypeVar("Task")
Result = TypeVar("Result")

Spread = Callable[[Callable[[Any, Stop], Any], Sequence[Any], Stop], Generator[Any, None, None]]
"""Yields `work(task, stop)` for each task in order."""

SECONDS_ALONE = 0.4
_LENT: ContextVar[Spread | None] = ContextVar("lent", default=None)


@contextlib.contextmanager
def lending(spread: Spread) -> Iterator[None]:
    """Send the tasks of every search in this thread through `spread`."""
    token = _LENT.set(spread)
    try:
        yield
    finally:
        _LENT.reset(token)


def quietly(results: Generator[Result, None, None]) -> Generator[Result, None, None]:
    """joblib's results, without its warning that those not waited for were cancelled."""
    try:
        # `yield from` would close the results before the warning is silenced.
        for result in results:  # noqa: UP028
            yield result
    finally:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            results.close()


@functools.cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def one_thread() -> contextlib.AbstractContextManager[Any]:
    """Hold BLAS to one thread, as in a worker: its matrices are small, and its rounding must not vary."""
    return _thread_pools().limit(limits=1)


def _in_worker(work: Callable[[Task, Stop], Result], task: Task, deadline: float) -> Result:
    import multiprocessing

    # Ctrl-C reaches every process of the terminal. Only the driver should act on it.
    if multiprocessing.parent_process():
        with contextlib.suppress(ValueError):
            signal.signal(signal.SIGINT, signal.SIG_IGN)
    return work(task, Stop(deadline))


class Workers:
    """Runs rounds of tasks on up to `jobs` workers; None or −1 means every core."""

    def __init__(self, jobs: int | None, stop: Stop) -> None:
        self.jobs, self.stop, self._began = jobs or -1, stop, time.process_time()
        self._spreading = False

    def _start(
        self, work: Callable[[Task, Stop], Result], tasks: Sequence[Task]
    ) -> Generator[Result, None, None]:
        import joblib

        backend, _ = joblib.parallel.get_active_backend()
        local = isinstance(backend, joblib.parallel.LokyBackend)
        with joblib.parallel_config("loky", inner_max_num_threads=1) if local else contextlib.nullcontext():
            calls = (joblib.delayed(_in_worker)(work, task, self.stop.deadline) for task in tasks)
            parallel = joblib.Parallel(self.jobs, return_as="generator", batch_size=1, max_nbytes=None)
            return quietly(parallel(calls))

    def _spread(
        self, work: Callable[[Task, Stop], Result], tasks: Sequence[Task]
    ) -> Generator[Result, None, None]:
        """One death ends all of joblib's processes. The tasks that are left get one more try."""
        done = 0
        for last_try in (False, True):
            try:
                with contextlib.closing(self._start(work, tasks[done:])) as results:
                    for result in results:
                        done += 1
                        yield result
                return
            except Exception as error:
                # A worker that was still starting dies of Ctrl-C.
                if self.stop.interrupted:
                    return
                if last_try or not isinstance(error, BrokenExecutor):
                    raise

    def run(
        self, work: Callable[[Task, Stop], Result], tasks: Sequence[Task], is_long: Callable[[], bool]
    ) -> Generator[Result, None, None]:
        """Yield `work(task, stop)` for each task in order. `is_long` says whether much work remains."""
        if lent := _LENT.get():
            yield from lent(work, tasks, self.stop)
            return
        for done, task in enumerate(tasks):
            waited = time.process_time() - self._began > SECONDS_ALONE
            if self.jobs != 1 and len(tasks) - done > 1 and waited and (self._spreading or is_long()):
                self._spreading = True
                yield from self._spread(work, tasks[done:])
                return
            yield work(task, self.stop)
