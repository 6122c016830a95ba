"""Timeouts, and the signals that ask a run to stop: Ctrl-C, SIGTERM and SIGHUP.

A kernel cannot be interrupted, and an exception raised as it returns may surface as `SystemError`. So the
signal only sets a flag, and drivers look at it between short kernel calls.
"""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from shatter.runtime.arguments import require_numbers
from shatter.trusted.errors import InputError

Progress = Callable[[float], None]
"""Called with the share of the work that is done, from 0 to 1."""

STOP_SIGNALS = tuple(each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP"))
"""Ctrl-C, a scheduler's request to end, and a closed terminal. Windows has no SIGHUP."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, SIGTERM or SIGHUP, carrying what had been found by then as `result`."""

    def __init__(self, result: Any) -> None:
        super().__init__()
        self.result = result


@dataclass
class Stop:
    """When to give up. The deadline is wall-clock time, so a copy still works in a worker."""

    deadline: float = math.inf
    interrupted: bool = False

    def due(self) -> bool:
        return self.interrupted or time.time() >= self.deadline

    def deliver(self, result: Any) -> Any:
        """Return the result, or raise it inside `Interrupted` after a signal."""
        if self.interrupted:
            raise Interrupted(result)
        return result


@dataclass(frozen=True)
class _Handler:
    """A signal handler that can be told from those of the program that called us."""

    act: Callable[[int], None]

    def __call__(self, number: int, _frame: object) -> None:
        self.act(number)


@contextlib.contextmanager
def on_stop_signals(act: Callable[[int], None]) -> Iterator[None]:
    """Call `act` with the number of each stop signal that arrives. Only the main thread gets signals.

    SIGTERM and SIGHUP are left alone if they are ignored, as under `nohup`, or if the calling program has its
    own handler for them.
    """
    previous = {}
    if threading.current_thread() is threading.main_thread():
        for number in STOP_SIGNALS:
            handler = signal.getsignal(number)
            if number == signal.SIGINT or handler == signal.SIG_DFL or isinstance(handler, _Handler):
                previous[number] = signal.signal(number, _Handler(act))
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def stopping(timeout: float | None = None) -> Iterator[Stop]:
    """A `Stop` that falls due after `timeout` seconds or on a stop signal. A second Ctrl-C raises at once.

    A second SIGTERM or SIGHUP does not: `timeout`, shells and schedulers send theirs twice.
    """
    require_numbers(timeout=timeout)
    if timeout is not None and not timeout > 0:
        raise InputError(f"the timeout must be a positive number of seconds, got {timeout}")
    stop = Stop(math.inf if timeout is None else time.time() + timeout)

    def interrupt(number: int) -> None:
        if stop.interrupted and number == signal.SIGINT:
            raise KeyboardInterrupt
        stop.interrupted = True

    with on_stop_signals(interrupt):
        yield stop
