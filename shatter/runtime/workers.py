"""The one way in which tasks run in parallel: `Workers.map`."""

import itertools
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sized
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from typing import TypeVar

from shatter.runtime.backends import cores_for, current_backend
from shatter.runtime.processes import pack_call
from shatter.runtime.stopping import Stop

Task = TypeVar("Task")
Result = TypeVar("Result")
Work = Callable[[Task, Stop], Result]

# Work stays in the calling thread for a while, and for longer if processes must start, which takes a second.
SECONDS_BEFORE_PROCESSES = 0.4
SECONDS_BEFORE_THREADS = 0.02


def unlimited_threads() -> ThreadPoolExecutor:
    """It starts only the threads that it needs."""
    return ThreadPoolExecutor(10**6)


def in_threads(
    threads: ThreadPoolExecutor,
    call: Callable[[Task], Result],
    tasks: Iterable[Task],
    workers: Callable[[], int],
    ordered: bool = True,
) -> Generator[Result, None, None]:
    """Yield `call(task)` for each task, in their order or else as they finish, until one is cancelled.

    Each call waits for one of the `workers()`. Twice as many are under way, so that no worker waits.
    """
    tasks = iter(tasks)
    futures: deque[Future[Result]] = deque()
    running: set[Future[Result]] = set()
    while True:
        running = {future for future in running if not future.done()}
        for task in itertools.islice(tasks, 2 * workers() - len(running)):
            futures.append(threads.submit(call, task))
            running.add(futures[-1])
        if not futures:
            return
        candidates = itertools.islice(futures, 1 if ordered else None)
        if finished := next(filter(Future.done, candidates), None):
            if isinstance(finished.exception(), CancelledError):
                return
            futures.remove(finished)
            yield finished.result()
        else:
            wait(running, 1.0, FIRST_COMPLETED)  # a cluster may gain workers meanwhile


class Workers:
    """Runs the tasks of one search or count: in the calling thread, and on `jobs` workers once that pays.

    The workers are those of the current backend. On this machine, work that `releases_gil` gets threads.
    """

    def __init__(self, jobs: int | None, stop: Stop, releases_gil: bool = False) -> None:
        self._backend = current_backend()
        self._jobs = jobs or self._backend.n_jobs or -1
        self._stop = stop
        self._began = time.process_time()
        self.are_threads = releases_gil and self._backend.is_local
        self.are_started = False

    @property
    def size(self) -> int:
        if self._jobs == 1:
            return 1
        if self.are_threads:
            return min(cores_for(self._jobs), cores_for(-1))
        return self._backend.start(self._jobs)

    def start(self) -> None:
        """Send all further tasks to the workers, if there are several."""
        self.are_started = self.size > 1

    def map(
        self, work: Work[Task, Result], tasks: Iterable[Task], is_long: Callable[[], bool] = lambda: True
    ) -> Generator[Result, None, None]:
        """Yield `work(task, stop)` for each task in order. `is_long` says whether much work remains.

        No task begins once the stop is due or the generator is closed, so the results are those of the first
        few. Work and tasks must pickle.
        """
        count = len(tasks) if isinstance(tasks, Sized) else math.inf
        tasks = itertools.takewhile(lambda _: not self._stop.due(), tasks)
        are_at_hand = self.are_threads or self._backend.size
        patience = SECONDS_BEFORE_THREADS if are_at_hand else SECONDS_BEFORE_PROCESSES
        for done, task in enumerate(tasks):
            waited = time.process_time() - self._began > patience
            if not self.are_started and waited and count - done > 1 and is_long():
                self.start()
            if self.are_started:
                yield from self._in_parallel(work, itertools.chain([task], tasks))
                return
            yield work(task, self._stop)

    def _in_parallel(self, work: Work[Task, Result], tasks: Iterable[Task]) -> Generator[Result, None, None]:
        closed = threading.Event()
        size = self.size
        free = threading.Semaphore(size)

        def wanted() -> bool:
            return not (closed.is_set() or self._stop.due())

        def on_thread(task: Task) -> Result:
            with free:
                if not wanted():
                    raise CancelledError
                return work(task, self._stop)

        def on_backend(task: Task) -> Result:
            return self._backend.call(pack_call(work, task, Stop(self._stop.deadline)), math.inf, wanted)

        threads = unlimited_threads()
        try:
            if self.are_threads:
                yield from in_threads(threads, on_thread, tasks, lambda: size)
            else:
                yield from in_threads(threads, on_backend, tasks, lambda: self._backend.size)
        finally:
            closed.set()
            threads.shutdown(wait=False)
