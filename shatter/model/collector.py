"""Pausing Python's collector of cycles while a file's rows are built."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """A million rows are a million lists with no cycles, and looking through them again and again would take
    as long as building them."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
