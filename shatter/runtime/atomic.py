"""Files that are whole: writes that leave the old file or all of the new one, and checksums for damage."""

import contextlib
import hashlib
import json
import os
import secrets
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from shatter.model.errors import InputError

PathLike = str | os.PathLike[str]

DURABLE = ContextVar("durable", default=True)
"""Whether a write waits for the disk. A temporary file need not outlast a power cut."""


def write_atomically(path: PathLike, data: bytes) -> None:
    """Replace the file at `path`, or raise `InputError` and leave it as it was."""
    try:
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".{secrets.token_hex(6)}.part")
        try:
            with open(draft, "xb") as stream:
                # A private file stays private. Not every file system has modes.
                with contextlib.suppress(OSError):
                    os.chmod(draft, os.stat(target).st_mode & 0o777 | 0o600)
                stream.write(data)
                stream.flush()
                if DURABLE.get():
                    os.fsync(stream.fileno())
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def make_folder(path: PathLike) -> None:
    """Make the folder and any that are missing above it, or raise `InputError`."""
    try:
        os.makedirs(path, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {path}: {error.strerror}") from error


def require_writable(path: PathLike, parents: bool = False) -> None:
    """Fail before a long run, rather than after it, if `path` cannot be written.

    With `parents`, its folder need not exist yet.
    """
    target = Path(os.path.realpath(path))
    if os.path.isdir(target) or os.fspath(path).endswith(("/", os.sep)):
        raise InputError(f"cannot write {path}: it is a folder")
    folder = next(each for each in target.parents if not parents or os.path.lexists(each))
    if not os.path.isdir(folder):
        raise InputError(f"cannot write {path}: the folder {Path(path).parent} does not exist")
    if not os.access(folder, os.W_OK):
        raise InputError(f"cannot write {path}: the folder is not writable")


def checksum(value: Any) -> str:
    """The SHA-256 of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def with_checksum(document: dict[str, Any]) -> bytes:
    """One line of JSON, with a last key `checksum` that covers all the others."""
    return json.dumps(document | {"checksum": checksum(document)}).encode() + b"\n"
