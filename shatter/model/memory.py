"""The memory that checking a file may take. No verdict rests on this: it can only refuse.

A few bytes can describe a computation that fills any machine, and the limits on sizes cannot tell it from an
honest one. So the memory in use is measured: at every `poll`, and by `require` before a large array is made.
"""

import contextlib
import mmap
import sys
import time
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass

from shatter.model.errors import LimitError

FOR_ANY_FILE = 13 * 10**8  # bytes. A product on 33 points takes 1.1 GB, however short its file.
FOR_EACH_BYTE = 100  # of the file, as it is stored. Honest data take up to 50 times their gzipped size.
_FOR_THREADS = 2 * 10**9  # bytes that threads may take together, where nothing is being allowed
_SMALL = 2**24  # bytes that are not worth a measurement of their own
_INTERVAL = 0.01  # seconds between two measurements


@dataclass
class _Allowance:
    """The process had `before` bytes in use, and may take `size` more. `remedy` ends a refusal."""

    size: int
    before: int
    remedy: str
    measured_at: float = 0.0


_ALLOWANCE: ContextVar[_Allowance | None] = ContextVar("allowance", default=None)


def in_use() -> int:
    """The bytes of this process that are resident. Without Linux's /proc, the most that ever were."""
    with contextlib.suppress(OSError), open("/proc/self/statm", "rb") as pages:
        return int(pages.read().split()[1]) * mmap.PAGESIZE
    if sys.platform == "win32":
        return 0
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def usual_allowance(stored: int) -> int:
    """The bytes for checking a file that is stored in so many."""
    return FOR_ANY_FILE + FOR_EACH_BYTE * stored


@contextlib.contextmanager
def allowing(size: int, remedy: str = "") -> Iterator[None]:
    """Inside the block, work is refused if it needs more than `size` bytes."""
    token = _ALLOWANCE.set(_Allowance(size, in_use(), remedy))
    try:
        yield
    finally:
        _ALLOWANCE.reset(token)


def is_limited() -> bool:
    return _ALLOWANCE.get() is not None


def room() -> int:
    """The bytes that threads may share."""
    allowance = _ALLOWANCE.get()
    return _FOR_THREADS if allowance is None else allowance.size - (in_use() - allowance.before)


def require(size: int, what: str) -> None:
    """Raise `LimitError` unless `size` more bytes may be taken for `what`."""
    allowance = _ALLOWANCE.get()
    if allowance is None or (size < _SMALL and time.monotonic() < allowance.measured_at + _INTERVAL):
        return
    allowance.measured_at = time.monotonic()
    needed = in_use() - allowance.before + size
    if needed > allowance.size:
        raise LimitError(
            f"memory for {what}: {-(-needed // 10**6):,} MB or more is past the limit of "
            f"{allowance.size // 10**6:,} MB{allowance.remedy}"
        )
