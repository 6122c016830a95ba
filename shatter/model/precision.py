"""Arb's precision. FLINT has one setting for the whole process, so threads take turns with it."""

import contextlib
import os
import threading
from collections.abc import Iterator

from shatter.model.polling import poll

_turn = threading.RLock()


def _renew_lock() -> None:
    """The thread that has the lock may not exist in a forked child."""
    global _turn
    _turn = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


@contextlib.contextmanager
def working_precision(bits: int) -> Iterator[None]:
    """Inside the block, Arb computes with this many bits, whatever our other threads do."""
    from flint import ctx

    turn = _turn
    while not turn.acquire(timeout=0.05):
        poll()
    try:
        with ctx.workprec(bits):
            yield
    finally:
        turn.release()
