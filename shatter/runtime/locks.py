"""A lock between processes that works on any file system, and leaves no file behind.

Where there is `flock`, the system drops the lock when its holder dies. Windows and some cluster file systems
have none. There the lock is a lease: a file that its holder keeps touching, and that others take over once it
has lain untouched for a while.
"""

import contextlib
import errno
import os
import threading
import time
from collections.abc import Iterator

_POLL_SECONDS = 0.01
_LEASE_SECONDS = 8.0


def _is_still_named(descriptor: int, path: str) -> bool:
    """Whether `path` still leads to this open file."""
    try:
        return os.path.samestat(os.fstat(descriptor), os.stat(path))
    except FileNotFoundError:
        return False


def _busy(path: str) -> TimeoutError:
    return TimeoutError(errno.ETIMEDOUT, "another process holds its lock", path)


class _NoFlock(Exception):
    """This platform or file system has no `flock`."""


def _try_flock(descriptor: int) -> bool:
    try:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except (ImportError, OSError):
        raise _NoFlock from None
    return True


def _remove(path: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(path)


@contextlib.contextmanager
def _flocked(path: str, deadline: float) -> Iterator[None]:
    while True:
        with open(path, "ab") as file:
            # A holder removes the file as it leaves, and a lock on a removed file excludes nobody.
            if _try_flock(file.fileno()):
                if not _is_still_named(file.fileno(), path):
                    continue
                try:
                    yield
                finally:
                    _remove(path)
                return
        if time.monotonic() >= deadline:
            raise _busy(path)
        time.sleep(_POLL_SECONDS)


def _take_lease(path: str, deadline: float) -> None:
    """Only changes to the file are watched, never its age, because machines' clocks differ."""
    seen, since = None, 0.0
    while True:
        with contextlib.suppress(FileExistsError), open(path, "xb"):
            return
        # Opening the file makes a network file system look again.
        with contextlib.suppress(FileNotFoundError):
            with open(path, "rb") as file:
                status = os.fstat(file.fileno())
            stamp, now = (status.st_ino, status.st_mtime_ns), time.monotonic()
            if stamp != seen:
                if seen is not None and now >= deadline:
                    raise _busy(path)
                seen, since = stamp, now
            elif now - since > _LEASE_SECONDS:
                os.unlink(path)
        time.sleep(_POLL_SECONDS)


@contextlib.contextmanager
def _leased(path: str, deadline: float) -> Iterator[None]:
    released = threading.Event()

    def renew() -> None:
        while not released.wait(_LEASE_SECONDS / 16):
            with contextlib.suppress(OSError):
                os.utime(path)

    _take_lease(path, deadline)
    try:
        threading.Thread(target=renew, daemon=True).start()
        yield
    finally:
        released.set()
        _remove(path)


@contextlib.contextmanager
def locked(path: str | os.PathLike[str], patience: float = 30.0) -> Iterator[None]:
    """Hold the lock called `path`, a file that exists only while the lock is held. It is not re-entrant.

    Raises `TimeoutError` if a live process still holds it after `patience` seconds, and another `OSError` if
    the file cannot be made. Without `flock`, telling a dead holder from a live one takes up to 8 s more.
    """
    name, deadline = os.path.abspath(path), time.monotonic() + patience
    with contextlib.ExitStack() as held:
        try:
            held.enter_context(_flocked(name, deadline))
        except _NoFlock:
            _remove(name)
            held.enter_context(_leased(f"{name}.lease", deadline))
        yield
