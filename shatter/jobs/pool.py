"""The workers of a batch. joblib hands out the calls, and each runs in a child process (see `isolation`).

Here joblib's threads only wait for the children. Its own process pool would lose every running job to one
death, and cannot end a single job that hangs.
"""

import abc
import contextlib
import pickle
import queue
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import joblib

from shatter.jobs.isolation import Child
from shatter.runtime.workers import quietly


class PoolFailure(Exception):
    """The workers as a whole are gone, so no job is to blame."""


@dataclass(frozen=True)
class Call:
    """A packed call and its limit in seconds. `receive` gets its value or exception, in any thread.

    A worker is given no more work until `receive` returns, so results cannot pile up in memory.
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
        self.children = [Child() for _ in range(size)]
        self._idle: queue.LifoQueue[Child] = queue.LifoQueue()
        for child in self.children:
            self._idle.put(child)
        self.open = True

    def _call(self, call: Call) -> Any:
        child = self._idle.get()
        try:
            reply = child.call(call.packed, call.limit)
        except OSError as error:
            raise PoolFailure(f"cannot start a worker: {error}") from None
        finally:
            self._idle.put(child)
        return call.finish(reply) if self.open else None

    def _start(self, calls: Iterable[Call], **options: Any) -> Generator[Any, None, None]:
        return joblib.Parallel(self.size, backend="threading", **options)(
            map(joblib.delayed(self._call), calls)
        )


@contextlib.contextmanager
def local_pool(jobs: int | None) -> Iterator[Pool]:
    """Up to `jobs` processes, by default one for each core. Each starts when it is first needed."""
    pool = _LocalPool(joblib.cpu_count() if jobs in (None, -1) else jobs or 1)
    try:
        yield pool
    finally:
        pool.open = False
        for child in pool.children:
            child.close()
