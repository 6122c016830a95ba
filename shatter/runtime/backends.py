"""Where workers are: on the joblib backend that the caller has chosen, or else on this machine.

Either way a call is made in a child process (`processes.py`). A backend only carries bytes there and back.
"""

import contextlib
import importlib
import math
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, InvalidStateError
from contextvars import ContextVar
from functools import partial
from typing import Any

from shatter.model.errors import InputError
from shatter.runtime.processes import Lost, Wanted, call_in_child, pack_call, value_of, wait_while_wanted

Note = Callable[[str], None]

_SECONDS_BETWEEN_COUNTS = 2.0  # of a cluster's workers
_SECONDS_BETWEEN_NOTES = 60.0

_awaited: set[str] = set()  # tickets of the calls that this process has sent


class BackendFailure(Exception):
    """The workers as a whole cannot be used, so no call is to blame."""


def _in_one_line(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0]


def _load(module: str) -> None:
    importlib.import_module(module)


def _on_worker(call: bytes, limit: float, driver: int, ticket: str) -> bytes | Lost | None:
    """What a backend's worker runs. A thread or a child of the `driver` can see that it should give up."""
    is_thread = ticket in _awaited
    is_child = os.getppid() == driver

    def wanted() -> bool:
        if is_child and os.getppid() != driver:
            os._exit(0)
        return ticket in _awaited or not is_thread

    try:
        return call_in_child(call, limit, wanted)
    except Lost as lost:
        return lost
    except CancelledError:
        return None


def _as_joblib_task(function: Callable[[], Any]) -> Any:
    """The function in the form that a backend's `submit` takes, which only `Parallel` can make."""
    from joblib import Parallel, ParallelBackendBase, delayed

    class HandsBack(ParallelBackendBase):
        def effective_n_jobs(self, n_jobs: int) -> int:
            return 2  # with one worker, `Parallel` would call the function itself

        def submit(self, func: Any, callback: Any = None) -> Any:
            callback(None)
            return func

        def retrieve_result(self, out: Any, timeout: float | None = None) -> Any:
            return [out]

    (task,) = Parallel(backend=HandsBack(), pre_dispatch="all")([delayed(function)()])
    return task


def _settle(future: Future[Any], result: Callable[[], Any]) -> None:
    """Give the future this result or its error, unless it has one."""
    with contextlib.suppress(InvalidStateError):
        try:
            future.set_result(result())
        except BaseException as error:
            future.set_exception(error)


class _Connection:
    """A joblib backend that has been started, and to which any thread can send calls.

    A `Parallel` takes one list of calls at a time, and on some backends, such as Ray's, gives no result
    before the last. So it only starts and ends the backend, whose own `submit` gets the calls.
    """

    def __init__(self, backend: Any, jobs: int) -> None:
        from joblib import Parallel

        self._backend = backend
        self._lock = threading.Lock()
        self._unanswered: set[Future[Any]] = set()
        self._is_broken = False
        self.ending = contextlib.ExitStack()
        self.ending.enter_context(Parallel(jobs, backend=backend))
        backend.start_call()
        self.ending.callback(backend.stop_call)
        self.ending.callback(self._abort_if_busy)

    def _abort_if_busy(self) -> None:
        with self._lock:
            if self._unanswered or self._is_broken:
                self._backend.abort_everything(ensure_ready=False)

    def _retrieve(self, out: Any) -> Any:
        try:
            return self._backend.retrieve_result_callback(out)
        except BaseException:
            self._is_broken = True  # neither loky nor Ray replaces a dead worker
            raise

    def _restart(self) -> None:
        abandoned = self._unanswered.copy()
        self._backend.abort_everything(ensure_ready=True)
        for future in abandoned:
            _settle(future, lambda: [None])
        self._is_broken = False

    def submit(self, function: Callable[[], Any]) -> Future[Any]:
        """A future for the list of the function's one result, which is None if a restart cut it off."""
        future: Future[Any] = Future()
        task = _as_joblib_task(function)

        def on_answer(out: Any) -> None:
            if self._backend.supports_retrieve_callback:
                _settle(future, partial(self._retrieve, out))

        def on_end(job: Future[Any]) -> None:
            if job.exception():  # dask reports that it has given a task up in no other way
                _settle(future, job.result)

        with self._lock:
            if self._is_broken:
                self._restart()
            try:
                job = self._backend.submit(task, on_answer)
            except Exception:
                self._is_broken = True
                raise
            self._unanswered.add(future)
        future.add_done_callback(self._unanswered.discard)
        if not self._backend.supports_retrieve_callback:
            result = partial(self._backend.retrieve_result, job)
            threading.Thread(target=_settle, args=(future, result), daemon=True).start()
        elif isinstance(job, Future):
            job.add_done_callback(on_end)
        return future


def _is_dask_task() -> bool:
    with contextlib.suppress(KeyError, ValueError):
        return sys.modules["distributed"].get_worker() is not None
    return False


def _chosen_in_this_thread() -> tuple[Any, int | None]:
    """The backend and the `n_jobs` that `joblib.parallel_config` has set, each None if it has not.

    Inside a task of joblib's, the backend is not for us: its workers may all be waiting in such tasks.
    Only `get_active_backend` and `DEFAULT_BACKEND` show a backend that was registered as the default.
    """
    if "joblib" not in sys.modules:
        return None, None
    from joblib import parallel_config
    from joblib.parallel import DEFAULT_BACKEND, get_active_backend

    backend, jobs = get_active_backend()
    if backend.nesting_level or _is_dask_task():
        return None, None
    with parallel_config() as settings:
        is_chosen = settings["backend"] is backend or DEFAULT_BACKEND != "loky"
    return backend if is_chosen else None, jobs


class Backend:
    """The workers of one command. Nothing is started before `start`.

    `size` is how many there are. `note` is told, once a minute, while a cluster has none.
    """

    def __init__(self, note: Note | None = None) -> None:
        self._chosen, self.n_jobs = _chosen_in_this_thread()
        self.size = 0
        self._note = note
        self._connection: _Connection | None = None
        self._is_closed = False
        self._lock = threading.Lock()
        self._one_suspect = threading.Lock()
        self._counted = self._noted = -math.inf

    @property
    def is_local(self) -> bool:
        return self._chosen is None

    def start(self, jobs: int | None) -> int:
        """Start `jobs` workers, by default joblib's `n_jobs` or else all that there are. Returns `size`."""
        with self._lock:
            if not self.size:
                self._jobs = jobs or self.n_jobs or -1
                self.size = self._connect() if self._chosen else cores_for(self._jobs)
                self._free = threading.Semaphore(self.size)
        return self.size

    def _connect(self) -> int:
        try:
            connection = _Connection(self._chosen, self._jobs)
            size = self._chosen.effective_n_jobs(self._jobs)
        except Exception as error:
            raise BackendFailure(f"cannot start the joblib backend: {_in_one_line(error)}") from None
        # joblib starts no pool of one worker. A cluster, whose default is all its workers, is there anyway.
        if size == 1 and self._chosen.default_n_jobs == 1:
            connection.ending.close()
            self._chosen = None
            return 1
        self._connection = connection
        return max(size, self._jobs, 1)

    def close(self) -> None:
        self._is_closed = True
        if self._connection:
            self._connection.ending.close()

    def _count_workers(self) -> None:
        """Now and then, look for workers that have joined, and see that the cluster is still there."""
        if time.monotonic() < self._counted + _SECONDS_BETWEEN_COUNTS:
            return
        self._counted = time.monotonic()
        try:
            count = self._chosen.effective_n_jobs(self._jobs)
        except TimeoutError:  # dask's word for having none
            count = 0
        except Exception as error:
            raise BackendFailure(f"the cluster failed: {_in_one_line(error)}") from None
        self.size = max(self.size, count)
        if not count and self._note and self._counted > self._noted + _SECONDS_BETWEEN_NOTES:
            self._noted = self._counted
            self._note("The cluster has no workers. The jobs wait until one joins.")

    def warm_up(self, module: str) -> None:
        """Have the workers start and import this module, while the caller gets their tasks ready."""

        def load() -> None:
            with contextlib.suppress(Exception):  # the first task will meet the same fault, and report it
                self.call(pack_call(_load, module), math.inf, lambda: not self._is_closed)

        for _ in range(self.size):
            threading.Thread(target=load, daemon=True).start()

    def call(self, call: bytes, limit: float, wanted: Wanted) -> Any:
        """The value of a call from `pack_call`, made on one worker as by `call_in_child`."""
        if self.is_local:
            with self._free:
                return value_of(call_in_child(call, limit, wanted))
        # A backend blames every call that was under way when a worker died. They try again one by one.
        for turn in (contextlib.nullcontext(), self._one_suspect, self._one_suspect):
            with turn:
                try:
                    answer = self._send(call, limit, wanted)
                except (CancelledError, BackendFailure):
                    raise
                except BaseException as error:
                    cause = _in_one_line(error)
                    continue
            if isinstance(answer, Lost):
                raise answer
            return value_of(answer)
        self._counted = -math.inf
        self._count_workers()
        raise Lost("crashed", f"its worker failed each time it was tried ({cause})")

    def _send(self, call: bytes, limit: float, wanted: Wanted) -> bytes | Lost:
        def still_wanted() -> bool:
            if self._is_closed or not wanted():
                return False
            self._count_workers()
            return True

        assert self._connection
        ticket = os.urandom(16).hex()
        _awaited.add(ticket)
        try:
            while still_wanted():
                future = self._connection.submit(partial(_on_worker, call, limit, os.getpid(), ticket))
                (answer,) = wait_while_wanted(future, still_wanted)
                if answer is not None:
                    return answer
            raise CancelledError
        finally:
            _awaited.discard(ticket)


def cores_for(jobs: int) -> int:
    """As joblib counts: −1 is every core of this machine, and −2 all but one."""
    if jobs > 0:
        return jobs
    from joblib import cpu_count

    return max(1, cpu_count() + 1 + jobs)


_CURRENT: ContextVar[Backend | None] = ContextVar("backend", default=None)


def current_backend() -> Backend:
    """That of the innermost `using_backend`."""
    return _CURRENT.get() or Backend()


@contextlib.contextmanager
def using_backend(backend: Backend | None = None) -> Iterator[None]:
    """Use this backend inside. By default, keep the current one or else take this thread's choice.

    joblib keeps that choice for each thread, so the threads of a command could not see it.
    """
    if backend is None and _CURRENT.get():
        yield
        return
    with contextlib.closing(backend or Backend()) as backend:
        token = _CURRENT.set(backend)
        try:
            yield
        except BackendFailure as failure:
            raise InputError(str(failure)) from None
        finally:
            _CURRENT.reset(token)
