"""The files that were read as input, which no output may replace, and the results that missed their files.

A command line has a record of its own. In Python one record serves the whole process, because points are
often read by one call and used by a later one.
"""

import contextlib
import contextvars
import os
import stat
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field

Stamp = tuple[int, int, int, int]


class NotStored(UserWarning):
    """A result is not in the file that was asked for. The message says why, and where it is."""


@dataclass
class _Record:
    """`inputs` has the name under which each file was read. With no list of `failures`, they are warnings."""

    inputs: dict[Stamp, str] = field(default_factory=dict)
    failures: list[str] | None = None


_OF_PROCESS = _Record()
_CURRENT = contextvars.ContextVar("files used", default=_OF_PROCESS)


def stamp_of(status: os.stat_result) -> Stamp:
    """What a file has in common with all links to it, for as long as it is not changed."""
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def remember_input(path: str | os.PathLike[str]) -> None:
    """Keep every output off this file. Whatever reads a user's data calls this."""
    with contextlib.suppress(OSError):
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode):
            _CURRENT.get().inputs[stamp_of(status)] = os.fspath(path)


def input_name(path: str | os.PathLike[str]) -> str | None:
    """The name under which this file was read as input, if it was."""
    try:
        return _CURRENT.get().inputs.get(stamp_of(os.stat(path)))
    except OSError:
        return None


def report_not_stored(message: str) -> None:
    failures = _CURRENT.get().failures
    if failures is None:
        warnings.warn(message, NotStored, stacklevel=3)
    else:
        failures.append(message)


@contextlib.contextmanager
def one_command() -> Iterator[list[str]]:
    """Start a new record. The list gets a message for each result that is not in its file."""
    failures: list[str] = []
    token = _CURRENT.set(_Record(failures=failures))
    try:
        yield failures
    finally:
        _CURRENT.reset(token)
