"""A job of a batch runs in *slices*: after some seconds it ends at a checkpoint, and goes on from there.

That is how its progress reaches the driver from a worker that can only return a value.
"""

import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass


class SliceOver(BaseException):
    """Ends a command that has just saved a checkpoint. No handler of errors is to catch it."""


@dataclass
class Slice:
    """The work may go on for `length()` seconds from when it first asks, which is once it has been set up.

    `search` is the state of a tree search, from which the next slice goes on exactly as this one would have.
    """

    length: Callable[[], float]
    search: bytes = b""
    end: float | None = None

    def is_over(self) -> bool:
        if self.end is None:
            self.end = time.monotonic() + self.length()
        return time.monotonic() >= self.end


SLICE: ContextVar[Slice | None] = ContextVar("slice", default=None)
