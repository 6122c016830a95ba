"""How a long computation lets itself be stopped, and says how far it is.

No verdict rests on this: those who listen can only raise.
"""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import TypeVar

from shatter.model import memory

T = TypeVar("T")

WATCHER: ContextVar[Callable[[], None]] = ContextVar("watcher", default=lambda: None)
"""What `poll` calls. `runtime/stopping.py` sets it."""

_LISTENER: ContextVar[Callable[[float], None] | None] = ContextVar("listener", default=None)


def poll() -> None:
    """Call this between the steps of a long computation. It raises if nobody waits for the result, or if
    the computation has taken more memory than it may."""
    WATCHER.get()()
    memory.require(0, "the numbers that are held together")


@contextlib.contextmanager
def _setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def watched_by(watcher: Callable[[], None]) -> contextlib.AbstractContextManager[None]:
    """Inside the block, `poll` calls `watcher`."""
    return _setting(WATCHER, watcher)


def reporting(progress: Callable[[float], None] | None) -> contextlib.AbstractContextManager[None]:
    """Inside the block, `progress` gets the share of the block's work that is done, each time it rises."""
    if progress is None:
        return contextlib.nullcontext()
    reached = -1.0

    def listen(share: float) -> None:
        nonlocal reached
        if share >= reached + 1e-4:
            reached = share
            progress(share)

    return _setting(_LISTENER, listen)


def unreported() -> contextlib.AbstractContextManager[None]:
    """Inside the block, nobody hears of any progress."""
    return _setting(_LISTENER, None)


def advance(share: float) -> None:
    """Poll, and report that this share of the innermost `stage` is done."""
    poll()
    if listen := _LISTENER.get():
        listen(share)


def stage(start: float, end: float) -> contextlib.AbstractContextManager[None]:
    """Poll, and take the block for the part of the enclosing stage between these two shares of it."""
    advance(start)
    if listen := _LISTENER.get():
        return _setting(_LISTENER, lambda share: listen(start + share * (end - start)))
    return contextlib.nullcontext()


def nth_stage(number: int, count: int) -> contextlib.AbstractContextManager[None]:
    """One of `count` equal stages, counted from 0."""
    return stage(number / count, (number + 1) / count)
