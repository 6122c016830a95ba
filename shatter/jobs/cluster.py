"""The workers of a batch on a dask.distributed cluster, through joblib's dask backend.

Only byte strings travel, so nothing is scattered that could be lost with a worker.
"""

import contextlib
import itertools
import pickle
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any

import joblib
from joblib._dask import DaskDistributedBackend

from shatter.jobs.isolation import Child, Suspected
from shatter.jobs.pool import Call, Pool, PoolFailure
from shatter.runtime.extras import import_extra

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

    def __init__(self, client: Any, size: int, calls: dict[int, Call]) -> None:
        super().__init__(client=client)
        self._size, self._calls = size, calls

    def effective_n_jobs(self, n_jobs: int) -> int:
        return max(2, self._size)

    def get_nested_backend(self) -> tuple[None, None]:
        return None, None

    def submit(self, func: Any, callback: Any = None) -> Any:
        ((_, (ticket, *_), _),) = func.items
        future = super().submit(func, lambda out: callback((ticket, out)))
        future.add_done_callback(lambda done: done.exception() and callback((ticket, done.exception())))
        return future

    def retrieve_result_callback(self, arrival: tuple[int, Any]) -> list[Any]:
        from distributed import KilledWorker

        ticket, out = arrival
        if isinstance(out, KilledWorker):
            reply = pickle.dumps(Suspected("crashed", "its dask worker died each time it was tried"))
        else:
            try:
                if isinstance(out, BaseException):
                    raise out
                (reply,) = super().retrieve_result_callback(out)
            except BaseException as error:  # a cancellation is no Exception
                raise PoolFailure(f"the cluster failed: {type(error).__name__}: {error}") from None
        return [self._calls.pop(ticket).finish(reply)]

    def abort_everything(self, ensure_ready: bool = True) -> None:
        super().abort_everything(ensure_ready)
        for future in list(self._results):
            future.release()


class _ClusterPool(Pool):
    def __init__(self, client: Any, expected: int) -> None:
        self._client, self.local = client, False
        self.size = max(expected, sum(client.nthreads().values()))

    def _start(self, calls: Iterable[Call], **options: Any) -> Generator[Any, None, None]:
        waiting: dict[int, Call] = {}
        tickets = itertools.count()

        def task(call: Call) -> Any:
            waiting[ticket := next(tickets)] = call
            return joblib.delayed(call_on_worker)(ticket, call.packed, call.limit)

        backend, queued = _Backend(self._client, self.size, waiting), max(_QUEUED, 4 * self.size)
        return joblib.Parallel(-1, backend=backend, pre_dispatch=queued, **options)(map(task, calls))


def _connect(address: str) -> Any:
    distributed = import_extra("distributed", "cluster")
    try:
        return distributed.Client(address, timeout=_CONNECTING_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise PoolFailure(f"cannot reach a dask scheduler at {address}: {error}") from None


@contextlib.contextmanager
def cluster_pool(scheduler: Any, jobs: int | None, note: Callable[[str], None] | None) -> Iterator[Pool]:
    """The workers of a scheduler's address or a dask `Client`. `jobs` is how many are expected in the end."""
    with _connect(scheduler) if isinstance(scheduler, str) else contextlib.nullcontext(scheduler) as client:
        if note and not client.nthreads():
            note("The cluster has no worker yet. The jobs wait until one joins.")
        yield _ClusterPool(client, max(1, jobs or 1))
