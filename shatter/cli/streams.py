"""Standard streams that take any text, and that say when results could not be written; and errors on them."""

import codecs
import contextlib
import os
import sys
from collections.abc import Iterator
from typing import Any, Literal, TextIO

from shatter.runtime.report import BAD_INPUT
from shatter.runtime.wording import printable

UNEXPECTED = 70
INTERRUPTED = 130
BROKEN_PIPE = 141

_SPELLINGS = {"π": "pi", "θ": "theta", "…": "...", "≤": "<=", "≥": ">=", "−": "-", "×": "x", "′": "'"}


def fail(message: str) -> int:
    print(f"shatter: error: {printable(message)}", file=sys.stderr)
    return BAD_INPUT


def crash(error: Exception) -> int:
    """Report an error that nothing expected. Python's own status for it, 1, would read as a refutation."""
    import traceback

    for line in "".join(traceback.format_exception(error)).splitlines():
        print(printable(line), file=sys.stderr)
    fail(f"unexpected {type(error).__name__}, which says nothing about your question; please report it")
    return UNEXPECTED


class OutputFailed(Exception):
    """stdout is full or closed, or its reader has gone. It is no `OSError`, which argparse would hide."""


def _spell(error: Any) -> tuple[str, int]:
    """What an encoding lacks, in ASCII: our own symbols by name, and the rest as escapes."""
    lacking = error.object[error.start : error.end]
    return "".join(_SPELLINGS.get(char, ascii(char)[1:-1]) for char in lacking), error.end


codecs.register_error("shatter.spell", _spell)


class _Stream:
    """Keeps its first `failure` and drops all later text. If it is `vital`, writing then raises.

    Flushing never raises, because libraries flush in the middle of work that should go on and be saved.
    """

    def __init__(self, stream: TextIO, vital: bool) -> None:
        self._stream = stream
        self._vital = vital
        self.failure: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def _give_up(self, error: OSError) -> None:
        self.failure = error
        # Python flushes again at exit, and a failure there would replace the exit status.
        with contextlib.suppress(OSError), open(os.devnull, "wb") as null:
            os.dup2(null.fileno(), self._stream.fileno())

    def require_written(self) -> None:
        if self.failure and self._vital:
            raise OutputFailed(self.failure.strerror) from self.failure

    def write(self, text: str) -> int:
        encoding = self._stream.encoding or "utf-8"
        try:
            self._stream.write(text.encode(encoding, "shatter.spell").decode(encoding))
        except OSError as error:
            self._give_up(error)
        self.require_written()
        return len(text)

    def flush(self) -> None:
        try:
            self._stream.flush()
        except OSError as error:
            self._give_up(error)


@contextlib.contextmanager
def guarded(name: Literal["stdout", "stderr"]) -> Iterator[None]:
    """Replace that stream for the block. Text that stderr cannot take is dropped, and the exit status stands.

    For stdout it raises `OutputFailed`, unless the block has an error of its own.
    """
    original = getattr(sys, name)
    # If it was closed before Python started, it stands as a file to which every write fails.
    target = original or os.fdopen(os.open(os.devnull, os.O_RDONLY), "w", encoding="utf-8")
    setattr(sys, name, stream := _Stream(target, vital=name == "stdout"))
    try:
        yield
    finally:
        stream.flush()
        setattr(sys, name, original)
    stream.require_written()
