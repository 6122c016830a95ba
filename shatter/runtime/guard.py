"""The one guard on every file that a user asks us to write.

A file is replaced only by a result about the same question that proves at least as much. A file about
anything else is refused before the work starts. Each write judges the file again, under a lock, and a result
that cannot go where it was asked for goes to a spare file instead.
"""

import contextlib
import hashlib
import os
import re
import secrets
import stat
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from shatter.model import limits
from shatter.model.errors import InputError
from shatter.runtime.arguments import require_path
from shatter.runtime.atomic import PathLike, make_folder, require_writable, write_atomically
from shatter.runtime.files_used import Stamp, input_name, report_not_stored, stamp_of
from shatter.runtime.locks import locked
from shatter.runtime.options import require_option, spelt
from shatter.runtime.stopping import Overdue

T = TypeVar("T")

_LOCK_SECONDS = 10.0
_LONGEST_STEM = 40
_UNCHECKED = "it claims more, and there was no time to check that"


class Refused(InputError):
    """The file holds something that only `force` may replace."""


def _status(path: Path) -> os.stat_result | None:
    try:
        return os.stat(path)
    except FileNotFoundError:
        return None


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


def require_no_array_name(path: PathLike) -> None:
    """Whoever gives such a name expects arrays, and NumPy could not read what they would get."""
    if re.search(r"\.np[yz](\.gz)?$", os.fspath(path), re.IGNORECASE):
        raise InputError(
            f"will not write JSON to {path}, which is a name for arrays; use one that ends in .json. "
            f"For cores as arrays, realise, rank and show have {spelt('save_cores')}"
        )


def _always(*_: object) -> bool:
    return True


class Output(Generic[T]):
    """The file at `path`, for results of type `T` about one question. Making it writes nothing.

    - `encode(new)` gives the file's contents, or None if `new` proves nothing and time is up.
    - `read(data)` gives what a file holds. If that is about another question, it raises `InputError` with a
      reason such as "it is for another network".
    - `includes(a, b)` says whether a proves all that b does. Only then does a replace a b that was there.
    - `as_good(a, b)` says whether a answers the question as well as b, whatever else b proves. Then a new b
      is not worth keeping, nor one that this run wrote. By default it is `includes`.
    - `check(old)` raises `InputError` if the file's claim is false, and is False if there is no time to tell.

    Raises `InputError` if the file cannot be written, is an input, or is about something else. With `force`,
    an earlier result counts for nothing. With `parents`, missing folders are made at the first write.
    Only a file `of_arrays` may have one of NumPy's names.
    `held` is what the file held when it was last seen, and `note` says why the last result is not in it.
    """

    def __init__(
        self,
        path: PathLike,
        encode: Callable[[T], bytes | None],
        read: Callable[[bytes], T],
        includes: Callable[[T, T], bool] = _always,
        *,
        as_good: Callable[[T, T], bool] | None = None,
        check: Callable[[T], bool] = _always,
        force: bool = False,
        parents: bool = False,
        of_arrays: bool = False,
    ) -> None:
        require_path("the output file", path)
        require_option("force", force)
        self.path = os.fspath(path)
        self.note = ""
        self.held: T | None = None
        self._encode = encode
        self._read = read
        self._includes = includes
        self._as_good = as_good or includes
        self._check = check
        self._parents = parents
        self._target = Path(os.path.realpath(path))
        self._stream = _stream(Path(path).absolute())
        self._seen: bytes | None = None  # the digest of the bytes from which `held` came
        self._written: T | None = None
        self._inherited: T | None = None  # the last result of another run that this one replaced
        self._checked: T | None = None
        self._spare: Path | None = None
        self._forfeit: Stamp | None = None  # the file that `force` gave up
        if reason := self._input_reason():
            raise InputError(f"will not replace {self.path}: {reason}; use another name")
        if not of_arrays:
            require_no_array_name(path)
        if self._stream is None:
            require_writable(path, parents)
            if force:
                with contextlib.suppress(OSError):
                    self._forfeit = stamp_of(os.stat(self._target))
            try:
                self._look()
            except InputError as error:
                raise self.refusal(error) from None

    @property
    def proved(self) -> T | None:
        """`held`, if it has passed its check or came from this run."""
        return self.held if self.held is self._checked else None

    def confirm(self, known: bool = False) -> None:
        """Check what the file holds if there is time, unless that is `known` to be sound."""
        if self.held is not None and self.held is not self._checked and (known or self._check(self.held)):
            self._checked = self.held

    def refusal(self, reason: object) -> Refused:
        return Refused(f"will not replace {self.path}: {reason}; use another name, or {spelt('force', True)}")

    def _input_reason(self) -> str | None:
        name = input_name(self._target)
        return None if name is None else f"it is the same file as the input {name}"

    def _contents(self) -> bytes:
        """The file's bytes; none if it is missing or `force` gave it up. Raises if it may not be replaced."""
        if reason := self._input_reason():
            raise InputError(reason)
        try:
            status = _status(self._target)
            if status is None or stamp_of(status) == self._forfeit:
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
            self.held = self._read(data) if data else None
            self._seen = digest
        return self.held

    def _may_replace(self, new: T) -> bool:
        old = self._look()
        if old is None or self._includes(new, old):
            return True
        if old is not self._written or not self._as_good(new, old):
            return False
        return self._inherited is None or self._includes(new, self._inherited)

    def _replace(self, new: T) -> bool:
        """Put `new` in the file, unless that would lose something. Returns whether nothing kept it out."""
        # The slow steps come first, so that the lock is held for no more than a moment.
        if self._look() is new:
            return True
        if not self._may_replace(new):
            return False
        data = self._encoded(new)
        if data is None:
            return True
        if self._parents:
            make_folder(self._target.parent)
        lock = self._target.with_name(f".{_digest(os.fsencode(self._target.name)).hex()[:12]}.lock")
        with locked(lock, _LOCK_SECONDS):
            if not self._may_replace(new):
                return False
            write_atomically(self._target, data)
            if self.held is not self._written:
                self._inherited = self.held
            self.held = self._written = self._checked = new
            self._seen = _digest(data)
            self._forfeit = None
        return True

    def _encoded(self, new: T) -> bytes | None:
        data = self._encode(new)
        if data is None:
            self.note = f"Nothing was proved, and no time was left to write the points to {self.path}."
        return data

    def _pour(self, stream: Path | int, new: T) -> None:
        if isinstance(stream, int):
            (sys.stdout if stream == 1 else sys.stderr).flush()
        with open(stream, "wb", closefd=not isinstance(stream, int)) as file:
            file.write(self._encoded(new) or b"")

    def _obstacle(self, new: T, final: bool) -> str | None:
        """Try to store `new`. Returns why it needs a spare file, if it does."""
        self.note = ""
        try:
            if self._stream is not None:
                if final:
                    self._pour(self._stream, new)
                return None
            if self._replace(new):
                return None
            assert self.held is not None
            if not self._as_good(self.held, new):
                return "it proves something that this result does not"
            if final:
                self.confirm()
                if self.proved is None:
                    return _UNCHECKED
        except (InputError, OSError, Overdue) as error:
            return getattr(error.__cause__ or error, "strerror", None) or str(error)
        self.note = f"{self.path} already proves more, so it was left as it was."
        return None

    def _set_aside(self, new: T) -> str:
        """Write a spare file, beside the target if possible, and say where it is."""
        try:
            data = self._encode(new)
        except InputError:
            data = None
        if data is None:
            return "It is not stored anywhere."
        stem, dot, endings = Path(self.path).name.partition(".")
        name = f"{stem[:_LONGEST_STEM]}-{secrets.token_hex(4)}{dot}{endings[-_LONGEST_STEM:]}"
        folders: list[Callable[[], PathLike]] = [os.getcwd, tempfile.gettempdir]
        if self._stream is None:
            folders.insert(0, lambda: self._target.parent)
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
    """These files of one command must differ, whether or not they exist yet."""
    real = [os.path.normcase(os.path.realpath(path)) for path in paths.values() if path is not None]
    if len(set(real)) < len(real):
        raise InputError(f"{' and '.join(paths)} name the same file")
