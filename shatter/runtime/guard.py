"""The one guard on every file that a user asks us to write.

A file is replaced only by a result about the same question that proves at least as much. A file about
anything else is refused before the work starts. Each write judges the file again, under a lock, and a result
that cannot go where it was asked for goes to a spare file instead.

A new kind of output is a subclass of `Guard` with `encode` and `recognise`, and with `compare` if one result
can be worse than another.
"""

import contextlib
import enum
import hashlib
import os
import secrets
import stat
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from shatter.model import limits
from shatter.model.errors import InputError
from shatter.runtime.arguments import require_flags, require_path
from shatter.runtime.atomic import PathLike, make_folder, require_writable, write_atomically
from shatter.runtime.files_used import report_not_stored
from shatter.runtime.locks import locked

T = TypeVar("T")

_LOCK_SECONDS = 10.0
_LONGEST_STEM = 40
_UNCHECKED = "it claims more, and there was no time to check that"


class Refused(InputError):
    """The file holds something that only `force` may replace."""


class Keep(enum.Enum):
    """Which of two results about one question is worth keeping."""

    NEW = "the new one proves at least as much"
    OLD = "the old one makes the new one needless"
    BOTH = "each proves something that the other does not"

    @staticmethod
    def between(old: T, new: T, includes: Callable[[T, T], bool]) -> "Keep":
        """`includes(a, b)` says whether a proves all that b does."""
        return Keep.NEW if includes(new, old) else Keep.OLD if includes(old, new) else Keep.BOTH


def _status(path: Path) -> os.stat_result | None:
    try:
        return os.stat(path)
    except FileNotFoundError:
        return None


def _stamp(status: os.stat_result | None) -> tuple[int, int, int] | None:
    return status and (status.st_ino, status.st_size, status.st_mtime_ns)


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def _stream(path: Path) -> Path | int | None:
    """What to open if `path` is a device or a pipe, which is written to and never replaced."""
    with contextlib.suppress(OSError):
        status = os.stat(path)
        # /dev/stdout may lead to an ordinary file, which the report is about to be printed to as well.
        for descriptor in (1, 2) if path.is_symlink() else ():
            if os.path.samestat(status, os.fstat(descriptor)):
                return descriptor
        if stat.S_ISCHR(status.st_mode) or stat.S_ISFIFO(status.st_mode):
            return path
    return None


class Guard(ABC, Generic[T]):
    """The file at `path`, for results of type `T` about one question. Making it writes nothing.

    Raises `InputError` if the file cannot be written or is about something else. With `force`, what is there
    now counts for nothing. With `parents`, missing folders are made at the first write.
    `held` is what the file held when it was last seen, and `note` says why the last result is not in it.
    """

    def __init__(self, path: PathLike, force: bool = False, parents: bool = False) -> None:
        require_path("the output file", path)
        require_flags(force=force)
        self.path, self.note = os.fspath(path), ""
        self.held: T | None = None
        self._target, self._parents = Path(os.path.realpath(path)), parents
        self._stream = _stream(Path(path).absolute())
        self._seen: bytes | None = None
        self._spare: Path | None = None
        self._forfeit = None
        if self._stream is None:
            require_writable(path, parents)
            with contextlib.suppress(OSError):
                self._forfeit = _stamp(_status(self._target)) if force else None
            try:
                self._look()
            except InputError as error:
                raise self.refusal(error) from None

    @abstractmethod
    def encode(self, new: T) -> bytes:
        """The contents of a file that holds `new`."""

    @abstractmethod
    def recognise(self, data: bytes) -> T:
        """What a file with these contents holds. If that is about another question, raise `InputError` with
        a reason such as "it is for another network"."""

    def compare(self, old: T, new: T) -> Keep:
        """By default any result is as good as an earlier one."""
        return Keep.NEW

    def is_same(self, old: T, new: T) -> bool:
        """Whether `new` is known to be in the file already, which saves writing it again."""
        return False

    def confirm(self, old: T) -> bool:
        """Whether `old` is known to be what it claims, so that a weaker result may be dropped for it."""
        return True

    def refusal(self, reason: object) -> Refused:
        return Refused(f"will not replace {self.path}: {reason}; use another name, or --force")

    def _contents(self) -> bytes:
        """The file's bytes; none if it is missing or `force` gave it up. Raises if it may not be replaced."""
        try:
            status = _status(self._target)
            if status is None or _stamp(status) == self._forfeit:
                return b""
            if not stat.S_ISREG(status.st_mode):
                raise InputError("it is not an ordinary file")
            # Replacing a file needs no right to write to it, and root has that right anyway.
            if not status.st_mode & 0o222 or not os.access(self._target, os.W_OK):
                raise InputError("it is read-only")
            if status.st_size > limits.FILE_BYTES:
                raise InputError("it is larger than any result")
            return self._target.read_bytes()
        except OSError as error:
            raise InputError(f"it cannot be read ({error.strerror})") from None

    def _look(self) -> T | None:
        """What the file holds now. It is parsed again only if its bytes have changed."""
        data = self._contents()
        if (digest := _digest(data)) != self._seen:
            self.held = self.recognise(data) if data else None
            self._seen = digest
        return self.held

    def _replace(self, new: T) -> Keep:
        """Put `new` in the file if it should be there, and say what was decided."""
        # The slow steps come first, so that the lock is held for no more than a moment.
        if (old := self._look()) is not None and self.is_same(old, new):
            return Keep.NEW
        if old is not None and (keep := self.compare(old, new)) is not Keep.NEW:
            return keep
        data = self.encode(new)
        if self._parents:
            make_folder(self._target.parent)
        lock = self._target.with_name(f".{_digest(os.fsencode(self._target.name)).hex()[:12]}.lock")
        with locked(lock, _LOCK_SECONDS):
            keep = Keep.NEW if (old := self._look()) is None else self.compare(old, new)
            if keep is Keep.NEW:
                write_atomically(self._target, data)
                self.held, self._seen, self._forfeit = new, _digest(data), None
        return keep

    def _pour(self, stream: Path | int, new: T) -> None:
        if isinstance(stream, int):
            (sys.stdout if stream == 1 else sys.stderr).flush()
        with open(stream, "wb", closefd=not isinstance(stream, int)) as file:
            file.write(self.encode(new))

    def _obstacle(self, new: T, final: bool) -> str | None:
        """Try to store `new`. Returns why it needs a spare file, if it does."""
        self.note = ""
        try:
            if self._stream is not None:
                if final:
                    self._pour(self._stream, new)
                return None
            keep = self._replace(new)
            if keep is Keep.BOTH:
                return "it proves something that this result does not"
            if keep is Keep.OLD:
                if final and self.held is not None and not self.confirm(self.held):
                    return _UNCHECKED
                self.note = f"{self.path} already proves more, so it was left as it was."
        except (InputError, OSError) as error:
            return getattr(error.__cause__ or error, "strerror", None) or str(error)
        return None

    def _set_aside(self, new: T) -> str:
        """Write a spare file, beside the target if possible, and say where it is."""
        try:
            data = self.encode(new)
        except InputError:
            return "It is not stored anywhere."
        stem, dot, endings = Path(self.path).name.partition(".")
        name = f"{stem[:_LONGEST_STEM]}-{secrets.token_hex(4)}{dot}{endings[-_LONGEST_STEM:]}"
        folders = [lambda: self._target.parent] * (self._stream is None) + [os.getcwd, tempfile.gettempdir]
        for folder in folders:
            with contextlib.suppress(InputError, OSError):
                spare = Path(folder(), self._spare.name if self._spare else name)
                write_atomically(spare, data)
                if spare != self._spare:
                    self._drop_spare()
                self._spare = spare
                break
        else:
            earlier = f" An earlier state is in {self._spare}" if self._spare else ""
            return f"No other folder could take it.{earlier}"
        return f"It is in {self._spare}"

    def _drop_spare(self) -> None:
        if self._spare:
            with contextlib.suppress(OSError):
                self._spare.unlink()
        self._spare = None

    def offer(self, new: T, final: bool = True) -> None:
        """Store `new` unless the file proves more. A failure to store it never raises.

        It goes to a spare file instead, which `note` names, and so does a `NotStored` warning if it is
        `final`. Results that are not final are checkpoints, which a device or pipe is not sent.
        """
        if (obstacle := self._obstacle(new, final)) is None:
            if final or not self.note:
                self._drop_spare()
            return
        self.note = f"The result could not go to {self.path}: {obstacle}. {self._set_aside(new)}"
        # A file that claims more is almost surely right, so that spare is a precaution and no failure.
        if final and obstacle != _UNCHECKED:
            report_not_stored(self.note)

    def save(self, new: T) -> None:
        """Store `new` or raise `InputError`, for a caller who has the result and can try another name."""
        if obstacle := self._obstacle(new, True):
            raise InputError(f"cannot write {self.path}: {obstacle}")
        if self.note:
            raise self.refusal("it proves more")


def require_distinct(**paths: PathLike | None) -> None:
    """Two outputs of one command must not be one file."""
    real = [os.path.normcase(os.path.realpath(path)) for path in paths.values() if path is not None]
    if len(set(real)) < len(real):
        raise InputError(f"{' and '.join(paths)} name the same file")
