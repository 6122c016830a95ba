"""Writes that leave either the old file or the whole new one."""

import os
import secrets
from pathlib import Path

from shatter.trusted.errors import InputError

PathLike = str | os.PathLike[str]


def write_atomically(path: PathLike, data: bytes) -> None:
    """Replace the file at `path`, or raise `InputError` and leave it as it was."""
    target = Path(path)
    try:
        if target.exists() and not target.is_file():
            # A device or a pipe must be written to, never replaced.
            target.write_bytes(data)
            return
        target = target.resolve()
        draft = target.with_name(f".{secrets.token_hex(6)}.part")
        try:
            with open(draft, "xb") as stream:
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def make_folder(path: PathLike) -> None:
    try:
        os.makedirs(path, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {path}: {error.strerror}") from error


def require_writable(path: PathLike) -> None:
    """Fail before a long run, rather than after it, if `path` cannot be written."""
    folder = Path(path).resolve().parent
    if os.path.isdir(path):
        raise InputError(f"cannot write {path}: it is a folder")
    if not folder.is_dir():
        raise InputError(f"cannot write {path}: the folder {Path(path).parent} does not exist")
    if not os.access(folder, os.W_OK):
        raise InputError(f"cannot write {path}: the folder is not writable")
