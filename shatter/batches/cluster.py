"""The workers of a dask.distributed cluster. Each thread of a dask worker keeps one `Worker` process."""

import contextlib
import math
import multiprocessing
import pickle
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any

from shatter.model.errors import InputError
from shatter.runtime.extras import import_extra
from shatter.runtime.processes import Fetched, Lost, PoolFailure, Processes, Stamps, Worker, changed_files
from shatter.runtime.stopping import Stop
from shatter.runtime.workers import Wanted, Work

distributed = import_extra("distributed", "cluster")

_THREAD = threading.local()


def _on_dask_worker(call: bytes) -> bytes:
    """The value or exception of a call. Both travel as bytes, which dask passes on without a look inside.

    The call is given up when dask cancels it, as when the driver dies.
    """
    if not hasattr(_THREAD, "worker"):
        multiprocessing.current_process().daemon = False  # as dask starts it, it could have no children
        _THREAD.worker = Worker()
    host = distributed.get_worker()
    own = host.state.tasks[host.get_current_task()]
    try:
        value = _THREAD.worker.call(*pickle.loads(call), lambda: own.state != "cancelled")
    except Exception as error:
        value = error
    return pickle.dumps(value)


class Cluster(Processes):
    """`scheduler` is an address or a dask `Client`, and `jobs` is how many threads are expected in the end.

    `note` is told, once a minute, while there are no workers.
    """

    def __init__(self, scheduler: Any, jobs: int | None, note: Callable[[str], None]) -> None:
        self._client, self._own, self._note, self._noted = (
            scheduler,
            isinstance(scheduler, str),
            note,
            -math.inf,
        )
        if self._own:
            try:
                self._client = distributed.Client(scheduler, timeout=15, set_as_default=False)
            except (OSError, ValueError, TypeError) as error:
                raise InputError(f"cannot reach a dask scheduler at {scheduler}: {error}") from None
        self.size, self._one_suspect = max(1, jobs or 1), threading.Lock()
        self._count_workers()
        self.window = max(256, 2 * self.size)  # so that workers which join late find calls waiting

    def _count_workers(self) -> None:
        threads = sum(self._client.nthreads().values())
        self.size = max(self.size, threads)
        if not threads and time.monotonic() > self._noted + 60:
            self._noted = time.monotonic()
            self._note("The cluster has no workers. The jobs wait until one joins.")

    def _submit(self, call: bytes, wanted: Wanted) -> Any:
        done = threading.Event()
        try:
            future = self._client.submit(_on_dask_worker, call, pure=False)
            future.add_done_callback(lambda _: done.set())
            while not done.wait(1) and wanted() and self._client.status == "running":
                pass
            if wanted():
                return pickle.loads(future.result(timeout=None if done.is_set() else 1))
            future.cancel()
            return CancelledError()
        except distributed.KilledWorker:
            raise
        except Exception as error:
            raise PoolFailure(
                f"the cluster failed: {type(error).__name__}: {error}".splitlines()[0]
            ) from None

    def call(self, work: Work, task: Any, stop: Stop, limit: float | None, wanted: Wanted) -> Any:
        """dask blames all the calls at a worker that dies. Those it gives up get another try, one by one."""
        call = pickle.dumps((work, task, stop.deadline, limit))
        for turn in (contextlib.nullcontext(), self._one_suspect):
            with turn, contextlib.suppress(distributed.KilledWorker):
                if isinstance(value := self._submit(call, wanted), Exception):
                    raise value
                return value
        raise Lost("crashed", "its dask worker died each time it was tried")

    def fetch(self, stamps: Stamps) -> list[Fetched]:
        found = [changed_files(stamps)]
        with contextlib.suppress(OSError, RuntimeError):  # the calls report a scheduler that is gone
            self._count_workers()
            found += self._client.run(changed_files, stamps, on_error="ignore").values()
        return [file for files in found for file in files]

    def close(self) -> None:
        if self._own:
            self._client.close()
