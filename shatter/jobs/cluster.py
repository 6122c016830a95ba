"""The workers of a batch on a dask.distributed cluster, through joblib's dask backend.

Only byte strings travel, so nothing is scattered that could be lost with a worker.
"""

import contextlib
import itertools
import pickle
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any

import joblib
from joblib._dask import DaskDistributedBackend

from shatter.jobs.isolation import Child, Suspected
from shatter.jobs.pool import RECEIVERS, Call, Pool, PoolFailure
from shatter.runtime.extras import import_extra

distributed = import_extra("distributed", "cluster")

_QUEUED = 256  # calls at the scheduler, so that workers which join late find some
_CONNECTING_SECONDS = 15
_THREAD = threading.local()


def call_on_worker(ticket: int, packed: bytes, limit: float | None) -> bytes:
    """Each thread of a dask worker keeps one child."""
    if not hasattr(_THREAD, "child"):
        _THREAD.child = Child()
    return _THREAD.child.call(packed, limit)


class _Backend(DaskDistributedBackend):
    """joblib's backend, which here finishes each call as it arrives and never runs one in the driver.

    joblib's own waits for ever on a task that dask has given up, since it reports only results.
    """

    def __init__(self, client: Any, size: int, receivers: Executor) -> None:
        super().__init__(client=client)
        self._size, self._receivers = size, receivers
        self._calls: dict[int, Call] = {}
        self._tickets = itertools.count()

    def task(self, call: Call) -> Any:
        self._calls[ticket := next(self._tickets)] = call
        return joblib.delayed(call_on_worker)(ticket, call.packed, call.limit)

    def effective_n_jobs(self, n_jobs: int) -> int:
        return max(2, self._size)

    def get_nested_backend(self) -> tuple[None, None]:
        return None, None

    def _reply(self, out: Any) -> bytes:
        if isinstance(out, distributed.KilledWorker):
            return pickle.dumps(Suspected("crashed", "its dask worker died each time it was tried"))
        try:
            if isinstance(out, BaseException):
                raise out
            return super().retrieve_result_callback(out)[0]
        except BaseException as error:  # a cancellation is no Exception
            cause = f"{type(error).__name__}: {error}".splitlines()[0]
            raise PoolFailure(f"the cluster failed: {cause}") from None

    def submit(self, func: Any, callback: Any = None) -> Any:
        ((_, (ticket, *_), _),) = func.items
        call = self._calls.pop(ticket)

        def arrive(out: Any) -> None:
            with contextlib.suppress(RuntimeError):  # the pool has closed
                self._receivers.submit(lambda: [call.finish(self._reply(out))]).add_done_callback(callback)

        future = super().submit(func, arrive)
        future.add_done_callback(lambda done: arrive(done.exception()) if done.exception() else None)
        return future

    def retrieve_result_callback(self, finished: Future[list[Any]]) -> list[Any]:
        return finished.result()

    def abort_everything(self, ensure_ready: bool = True) -> None:
        super().abort_everything(ensure_ready)
        for future in list(self._results):
            future.release()


class _ClusterPool(Pool):
    def __init__(self, client: Any, size: int, receivers: Executor) -> None:
        self._client, self._receivers, self.size, self.local = client, receivers, size, False

    def _start(self, calls: Iterable[Call], **options: Any) -> Generator[Any, None, None]:
        if self._client.status != "running":
            raise PoolFailure("the cluster failed: the connection to its scheduler is lost")
        backend, queued = _Backend(self._client, self.size, self._receivers), max(_QUEUED, 4 * self.size)
        return joblib.Parallel(-1, backend=backend, pre_dispatch=queued, **options)(map(backend.task, calls))


def _connect(address: str) -> Any:
    try:
        return distributed.Client(address, timeout=_CONNECTING_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise PoolFailure(f"cannot reach a dask scheduler at {address}: {error}") from None


@contextlib.contextmanager
def cluster_pool(scheduler: Any, jobs: int | None, note: Callable[[str], None] | None) -> Iterator[Pool]:
    """The workers of a scheduler's address or a dask `Client`. `jobs` is how many are expected in the end."""
    with _connect(scheduler) if isinstance(scheduler, str) else contextlib.nullcontext(scheduler) as client:
        threads = sum(client.nthreads().values())
        if note and not threads:
            note("The cluster has no worker yet. The jobs wait until one joins.")
        with ThreadPoolExecutor(RECEIVERS) as receivers:
            yield _ClusterPool(client, max(1, threads, jobs or 1), receivers)
