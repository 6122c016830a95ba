"""Printing: results go to stdout, errors and progress to stderr."""

import json
import sys
import traceback
from collections.abc import Generator
from typing import Any, Self

from shatter.commands.calling import Printout
from shatter.commands.table import Values
from shatter.runtime.report import BAD_INPUT
from shatter.runtime.wording import printable

UNEXPECTED = 70
INTERRUPTED = 130
BROKEN_PIPE = 141


def fail(message: str) -> int:
    print(f"shatter: error: {printable(message)}", file=sys.stderr)
    return BAD_INPUT


def crash(error: Exception) -> int:
    """Report an error that nothing expected. Python's own status for it, 1, would read as a refutation."""
    for line in "".join(traceback.format_exception(error)).splitlines():
        print(printable(line), file=sys.stderr)
    fail(f"unexpected {type(error).__name__}, which says nothing about your question; please report it")
    return UNEXPECTED


def _new_bar(label: str) -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn())
    console = Console(stderr=True)
    bar = Progress(
        *columns, TimeRemainingColumn(), "left", console=console, transient=True, redirect_stdout=False
    )
    bar.add_task(label, total=1.0)
    return bar


class Printer:
    """The output of one command. `notes` is as in its `Form`.

    On a terminal, a bar with the time left appears when the work reports, and goes before anything else.
    """

    def __init__(self, command: str, values: Values, notes: str) -> None:
        self._command = command
        self._values = values
        self._notes = notes
        self._bar: Any = None
        self.progress = self._draw_bar if sys.stderr.isatty() else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._clear_bar()

    def _draw_bar(self, share: float) -> None:
        bar = self._bar
        if bar is None:
            bar = self._bar = _new_bar(self._command)
            bar.start()
        bar.update(bar.task_ids[0], completed=share)

    def _clear_bar(self) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None

    def fail(self, message: str) -> None:
        self._clear_bar()
        fail(message)

    def note(self, line: str) -> None:
        """With `--json` a note goes to stderr, so that stdout stays one object."""
        self._clear_bar()
        prefix = "# " if self._notes == "comments" else ""
        aside = "json" in self._values or self._notes == "stderr"
        print(prefix + printable(line), file=sys.stderr if aside else sys.stdout)

    def show_undecided(self, reason: str) -> None:
        self._clear_bar()
        document = {"verdict": "undecided", "note": reason}
        print(json.dumps(document) if "json" in self._values else f"undecided: {reason}")

    def show(self, result: Any) -> int:
        """Print a `Report` in the format that was asked for, or a `Printout`. Returns the exit status."""
        if isinstance(result, Generator):
            return self._stream(result)
        self._clear_bar()
        if "json" in self._values:
            print(json.dumps(result.as_json()))
        else:
            print(result.latex() if "latex" in self._values else result)
        return int(result.exit_status)

    def _stream(self, printout: Printout) -> int:
        while True:
            try:
                piece = next(printout)
            except StopIteration as end:
                return int(end.value)
            self._clear_bar()
            if isinstance(piece, bytes):
                if reconfigure := getattr(sys.stdout, "reconfigure", None):
                    reconfigure(encoding="ascii")
                piece = piece.decode("ascii")
            print(piece, end="", flush=True)
