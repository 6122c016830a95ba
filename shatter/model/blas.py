"""Holding BLAS to one thread.

OpenBLAS can return a wrong product when several threads call its multithreaded routines at once (its issue
5836). So each product that a verdict rests on is made with one thread of BLAS, and the threads are our own.
A search holds it too, since its rounding must not vary with the number of cores.
"""

import contextlib
import functools
import os
import sys
import threading
from collections.abc import Iterator
from typing import Any


@functools.lru_cache(maxsize=1)
def _libraries(_modules: int) -> list[Any]:
    """The loaded libraries that have threads. An import may load another, as SciPy does its own BLAS."""
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().lib_controllers)


class _Hold:
    """The number of threads is one setting for the whole process, so the last holder to leave restores it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.settings: dict[str, tuple[Any, int]] = {}

    def enter(self) -> None:
        with self.lock:
            for library in _libraries(len(sys.modules)):
                self.settings.setdefault(library.filepath, (library, library.num_threads))
                library.set_num_threads(1)
            self.holders += 1

    def leave(self) -> None:
        with self.lock:
            self.holders -= 1
            while self.settings and not self.holders:
                _, (library, threads) = self.settings.popitem()
                library.set_num_threads(threads)


_HOLD = _Hold()
if hasattr(os, "register_at_fork"):
    # The thread that has the lock may not exist in the child.
    os.register_at_fork(after_in_child=lambda: setattr(_HOLD, "lock", threading.Lock()))


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """Inside the block, BLAS uses one thread. Any threads may enter and leave, in any order."""
    _HOLD.enter()
    try:
        yield
    finally:
        _HOLD.leave()
