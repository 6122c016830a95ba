"""Timeouts, and the signals that ask a run to stop: Ctrl-C, SIGTERM and SIGHUP.

A kernel cannot be interrupted, and an exception raised as it returns may surface as `SystemError`. So a
signal only sets a flag. A stop then takes effect in two stages:

1. It falls *due*. Loops see that between short steps, and return what they have.
2. A second later it is *overdue*. Work of any length runs through `Stop.wait_for`, on a thread of its own,
   and the caller now goes on without it. The thread ends at its next `poll`.

Work that may be left behind must only compute: the caller records its result, and writes the files.
"""

import contextlib
import contextvars
import math
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, TypeVar

from shatter.model.polling import WATCHER
from shatter.runtime.options import require_option

T = TypeVar("T")

Progress = Callable[[float], None]
"""Called with the share of the work that is done, from 0 to 1."""

STOP_SIGNALS = tuple(each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP"))
"""Ctrl-C, a scheduler's request to end, and a closed terminal. Windows has no SIGHUP."""

GRACE_SECONDS = 1.0
"""From due to overdue. Reporting and saving get the rest of the two seconds that a run may take to end."""

_THREAD_NAME = "shatter-work"


class Overdue(Exception):
    """The run was stopped before there was anything to report, such as while it read its input."""

    def __init__(self) -> None:
        super().__init__("the run was stopped before it had a result")


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, SIGTERM or SIGHUP, carrying what had been found by then as `result`."""

    def __init__(self, result: Any) -> None:
        super().__init__()
        self.result = result


def _signals_are_blocked() -> bool:
    """As they are in a worker, which its parent stops by killing it."""
    return sys.platform != "win32" and signal.SIGINT in signal.pthread_sigmask(signal.SIG_BLOCK, ())


@dataclass
class Stop:
    """When to give up. The deadline is wall-clock time, so a copy still works in a worker."""

    deadline: float = math.inf
    interrupted: bool = False

    def due(self) -> bool:
        return self.interrupted or time.time() >= self.deadline

    def require_time(self) -> None:
        """Raise `Overdue` if the stop fell due more than `GRACE_SECONDS` ago."""
        if self.interrupted:
            self.deadline = min(self.deadline, time.time())
        if time.time() >= self.deadline + GRACE_SECONDS:
            raise Overdue

    def _as_awaited(self, watcher: Callable[[], None], work: Callable[..., T], *arguments: Any) -> T:
        _CURRENT.set(self)
        _AWAITED_BY.set(self)
        WATCHER.set(watcher)
        return work(*arguments)

    def wait_for(self, work: Callable[..., T], *arguments: Any) -> T:
        """Return `work(*arguments)`, or leave it behind and raise `Overdue`."""
        self.require_time()
        if _AWAITED_BY.get() is self:
            return work(*arguments)  # This thread is itself left behind when the stop is overdue.
        if self.deadline == math.inf and _signals_are_blocked():
            # Nothing will need the work to be left behind, and a thread for each step would slow small jobs.
            context = contextvars.copy_context()
            return context.run(self._as_awaited, self.require_time, work, *arguments)
        future: Future[T] = Future()
        awaited = True

        def require_awaited() -> None:
            if not awaited:
                raise Overdue

        def run() -> None:
            try:
                future.set_result(self._as_awaited(require_awaited, work, *arguments))
            except BaseException as error:
                future.set_exception(error)

        thread = threading.Thread(None, contextvars.copy_context().run, _THREAD_NAME, [run], daemon=True)
        try:
            thread.start()
            thread.join(0.02)
            while not future.done():
                self.require_time()
                thread.join(0.02)
        finally:
            awaited = False
        thread.join()
        return future.result()

    def unless_overdue(self, work: Callable[..., T], *arguments: Any) -> T | None:
        """As `wait_for`, with None in place of `Overdue`."""
        try:
            return self.wait_for(work, *arguments)
        except Overdue:
            return None

    def deliver(self, result: Any) -> Any:
        """Return the result, or raise it inside `Interrupted` after a signal."""
        if self.interrupted:
            raise Interrupted(result)
        return result


_CURRENT: contextvars.ContextVar[Stop | None] = contextvars.ContextVar("stop", default=None)
_AWAITED_BY: contextvars.ContextVar[Stop | None] = contextvars.ContextVar("awaited by", default=None)


def current_stop() -> Stop:
    """The stop of the innermost `stopping` or `wait_for`; outside any, one that never falls due."""
    return _CURRENT.get() or Stop()


def work_left_behind() -> bool:
    """Whether a thread of `Stop.wait_for` is still running."""
    return any(thread.name == _THREAD_NAME for thread in threading.enumerate())


@dataclass(frozen=True)
class _Handler:
    """A signal handler that can be told from those of the program that called us."""

    stop: Stop

    def __call__(self, number: int, _frame: object) -> None:
        if self.stop.interrupted and number == signal.SIGINT:
            raise KeyboardInterrupt
        self.stop.interrupted = True


def _let_sigterm_end_a_fork() -> None:
    """That is how a pool of forks, such as joblib's `multiprocessing`, ends its workers."""
    if isinstance(signal.getsignal(signal.SIGTERM), _Handler):
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_let_sigterm_end_a_fork)


@contextlib.contextmanager
def _signals_reach(stop: Stop) -> Iterator[None]:
    """Have stop signals interrupt this stop. Only the main thread gets signals.

    SIGTERM and SIGHUP are left alone if they are ignored, as under `nohup`, or if the calling program has its
    own handler for them.
    """
    previous = {}
    if threading.current_thread() is threading.main_thread():
        for number in STOP_SIGNALS:
            handler = signal.getsignal(number)
            if number == signal.SIGINT or handler == signal.SIG_DFL or isinstance(handler, _Handler):
                previous[number] = signal.signal(number, _Handler(stop))
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _callers_backend() -> contextlib.AbstractContextManager[None]:
    """Keep the caller's choice of a joblib backend. Before joblib is loaded, there is none to keep."""
    if "joblib" not in sys.modules:
        return contextlib.nullcontext()
    from shatter.runtime.backends import using_backend

    return using_backend()


@contextlib.contextmanager
def stopping(timeout: float | None = None) -> Iterator[Stop]:
    """A `Stop` that falls due after `timeout` seconds or on a stop signal. A second Ctrl-C raises at once.

    A second SIGTERM or SIGHUP does not: `timeout`, shells and schedulers send theirs twice. Inside another
    `stopping`, the earlier deadline holds, and a signal reaches both.
    """
    if timeout is not None:
        require_option("timeout", timeout)
    outer = current_stop()
    stop = Stop(min(outer.deadline, time.time() + (timeout or math.inf)), outer.interrupted)

    token = _CURRENT.set(stop)
    try:
        with _signals_reach(stop), _callers_backend():
            yield stop
    except Overdue:
        if stop.interrupted:
            raise KeyboardInterrupt from None
        raise
    finally:
        _CURRENT.reset(token)
        outer.interrupted |= stop.interrupted
