"""The workers of a batch. joblib hands out the calls, and each runs in a child process (see `isolation`).

Here joblib's threads only wait for the children. Its own process pool would lose every running job to one
death, and cannot end a single job that hangs.
"""

import abc
import contextlib
import pickle
import queue
import threading
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from typing import Any

import joblib

from shatter.jobs.isolation import Child
from shatter.runtime.workers import quietly

RECEIVERS = 4
"""Results that may be written at once, while the workers go on: a write mostly waits for the disk."""


class PoolFailure(Exception):
    """The workers as a whole are gone, so no job is to blame."""


@dataclass(frozen=True)
class Call:
    """A packed call and its limit in seconds. `receive` gets its value or exception, in any thread.

    joblib counts the call as running until `receive` returns, so results cannot pile up in memory.
    """

    packed: bytes
    limit: float | None
    receive: Callable[[Any], Any]

    def finish(self, reply: bytes) -> Any:
        return self.receive(pickle.loads(reply))


class Pool(abc.ABC):
    """`size` workers, which are on this machine if `local`."""

    size: int
    local: bool

    @abc.abstractmethod
    def _start(self, calls: Iterable[Call], **options: Any) -> Generator[Any, None, None]:
        """Hand the calls to a `joblib.Parallel` with these options."""

    def run(self, calls: Iterable[Call], ordered: bool) -> Generator[Any, None, None]:
        """Yield what each call's `receive` returns."""
        return_as = "generator" if ordered else "generator_unordered"
        return quietly(self._start(calls, return_as=return_as, batch_size=1))


class _LocalPool(Pool):
    def __init__(self, size: int) -> None:
        self.size, self.local = size, True
        self._children = [Child() for _ in range(size)]
        self._idle: queue.LifoQueue[Child] = queue.LifoQueue()
        for child in self._children:
            self._idle.put(child)
        self._open, self._receiving = True, threading.Semaphore(RECEIVERS)

    def _call(self, call: Call) -> Any:
        child = self._idle.get()
        try:
            reply = child.call(call.packed, call.limit)
        except OSError as error:
            raise PoolFailure(f"cannot start a worker: {error}") from None
        finally:
            self._idle.put(child)
        with self._receiving:
            return call.finish(reply) if self._open else None

    def _start(self, calls: Iterable[Call], **options: Any) -> Generator[Any, None, None]:
        parallel = joblib.Parallel(self.size + RECEIVERS, backend="threading", **options)
        return parallel(map(joblib.delayed(self._call), calls))

    def close(self) -> None:
        """End the children, and wait for the results that are being written."""
        self._open = False
        for child in self._children:
            child.close()
        for _ in range(RECEIVERS):
            self._receiving.acquire()
        self._receiving.release(RECEIVERS)


def local_pool(jobs: int | None) -> contextlib.AbstractContextManager[Pool]:
    """Up to `jobs` processes, by default one for each core. Each starts when it is first needed."""
    return contextlib.closing(_LocalPool(jobs if jobs and jobs > 0 else joblib.cpu_count()))
