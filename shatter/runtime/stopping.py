"""Timeouts and Ctrl-C.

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

from shatter.trusted.errors import InputError

Progress = Callable[[float], None]
"""Called with the share of the work that is done, from 0 to 1."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, carrying what had been found by then as `result`."""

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
        """Return the result, or raise it inside `Interrupted` after Ctrl-C."""
        if self.interrupted:
            raise Interrupted(result)
        return result


@contextlib.contextmanager
def stopping(timeout: float | None = None) -> Iterator[Stop]:
    """A `Stop` that falls due after `timeout` seconds or on Ctrl-C. A second Ctrl-C raises at once."""
    if timeout is not None and not timeout > 0:
        raise InputError(f"the timeout must be a positive number of seconds, got {timeout}")
    stop = Stop(math.inf if timeout is None else time.time() + timeout)
    if threading.current_thread() is not threading.main_thread():
        yield stop
        return

    def interrupt(*_: object) -> None:
        if stop.interrupted:
            raise KeyboardInterrupt
        stop.interrupted = True

    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        yield stop
    finally:
        signal.signal(signal.SIGINT, previous)
