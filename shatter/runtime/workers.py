"""The policy for parallel work.

Starting worker processes takes about a second, so a run begins in this process and spreads only once it has
shown itself to be long. Results come back in the order of their tasks, so they do not depend on where they
were computed. A backend chosen with `joblib.parallel_config`, such as dask, is used in place of processes.
"""

import contextlib
import functools
import signal
import time
import warnings
from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

from shatter.runtime.stopping import Stop

Task = TypeVar("Task")
Result = TypeVar("Result")

SECONDS_ALONE = 1.0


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

    def _spread(
        self, work: Callable[[Task, Stop], Result], tasks: Sequence[Task]
    ) -> Generator[Result, None, None]:
        import joblib

        backend, _ = joblib.parallel.get_active_backend()
        local = isinstance(backend, joblib.parallel.LokyBackend)
        with joblib.parallel_config("loky", inner_max_num_threads=1) if local else contextlib.nullcontext():
            calls = (joblib.delayed(_in_worker)(work, task, self.stop.deadline) for task in tasks)
            results = joblib.Parallel(self.jobs, return_as="generator", batch_size=1, max_nbytes=None)(calls)
        try:
            yield from results
        except Exception:
            # A worker that was still starting dies of Ctrl-C.
            if not self.stop.interrupted:
                raise
        finally:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # that the tasks not waited for were cancelled
                results.close()

    def run(
        self, work: Callable[[Task, Stop], Result], tasks: Sequence[Task], is_long: Callable[[], bool]
    ) -> Generator[Result, None, None]:
        """Yield `work(task, stop)` for each task in order. `is_long` says whether much work remains."""
        for done, task in enumerate(tasks):
            waited = time.process_time() - self._began > SECONDS_ALONE
            if self.jobs != 1 and len(tasks) - done > 1 and waited and (self._spreading or is_long()):
                self._spreading = True
                yield from self._spread(work, tasks[done:])
                return
            yield work(task, self.stop)
