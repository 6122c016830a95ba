"""Keeping to a timeout around work that never looks at the clock."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from shatter.runtime.stopping import Stop

T = TypeVar("T")


def unless_stopped(work: Callable[[], T], stop: Stop) -> T | None:
    """The result of work that cannot be cut short, or None if the stop comes first and it is left behind."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    if not stop.due():
        threading.Thread(target=run, daemon=True).start()
    while not future.done() and not stop.due():
        wait([future], 0.05)
    return future.result() if future.done() else None
