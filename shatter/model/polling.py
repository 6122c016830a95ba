"""How a long computation lets itself be stopped. No verdict rests on this: a watcher can only raise."""

from collections.abc import Callable
from contextvars import ContextVar

WATCHER: ContextVar[Callable[[], None]] = ContextVar("watcher", default=lambda: None)
"""What `poll` calls. `runtime/stopping.py` sets it."""


def poll() -> None:
    """Call this between the steps of a long computation. It raises if nobody waits for the result."""
    WATCHER.get()()
