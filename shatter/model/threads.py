"""Running a few long calls to NumPy on every core."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from typing import TypeVar

from shatter.model import memory
from shatter.model.blas import one_thread
from shatter.model.polling import advance, nth_stage, unreported

T = TypeVar("T")
R = TypeVar("R")

_WORTH_THREADS = 10**7  # work of one task, in nanoseconds
_HAS_COMPANY: ContextVar[bool] = ContextVar("other tasks have the other cores", default=False)


def thread_count() -> int:
    """One for each core, up to 16. A worker that has been given one core is told so by OMP_NUM_THREADS."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    return min(16, cores, int(allowed) or cores) if allowed.isdecimal() else min(16, cores)


def run_tasks(task: Callable[[T], R], arguments: Sequence[T], work: int, size: int = 0) -> list[R]:
    """The result of `task` for each argument. Each call takes about `work` nanoseconds and `size` bytes.

    The calls are on every core if that pays and there is memory for it. Each has one thread of BLAS.
    """

    def beside_others(argument: T) -> R:
        _HAS_COMPANY.set(True)
        with one_thread(), unreported():
            return task(argument)

    threads = 1
    if work >= _WORTH_THREADS and not _HAS_COMPANY.get():
        threads = min(thread_count(), len(arguments), memory.room() // max(1, size))
    results = []
    if threads <= 1:
        for number, argument in enumerate(arguments):
            with one_thread(), nth_stage(number, len(arguments)):
                results.append(task(argument))
        return results
    with one_thread(), ThreadPoolExecutor(threads) as pool:
        running: deque[Future[R]] = deque()
        for argument in arguments:
            running.append(pool.submit(copy_context().run, beside_others, argument))
            # A task that raises must not leave many others to be waited for.
            if len(running) > 2 * threads:
                results.append(running.popleft().result())
            advance(len(results) / len(arguments))
        return results + [future.result() for future in running]
