"""Run a parsed command on the clock, and print it: results go to stdout, errors and progress to stderr."""

import json
import sys
from collections.abc import Generator
from typing import Any

from shatter.cli.streams import INTERRUPTED, fail
from shatter.commands.calling import Printout, call
from shatter.commands.table import Values, command_named
from shatter.runtime.files_used import one_command
from shatter.runtime.options import require_option
from shatter.runtime.report import BAD_INPUT, UNDECIDED
from shatter.runtime.stopping import Interrupted, Overdue, stopping
from shatter.runtime.wording import printable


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
    """The output of one command.

    On a terminal, a bar with the time left appears when the work reports, and goes before anything else.
    """

    def __init__(self, command: str, values: Values) -> None:
        self._command = command
        self._values = values
        self._notes = command_named(command).form_for(values).notes
        self._bar: Any = None
        self.progress = self._draw_bar if sys.stderr.isatty() else None

    def _draw_bar(self, share: float) -> None:
        bar = self._bar
        if bar is None:
            bar = self._bar = _new_bar(self._command)
            bar.start()
        bar.update(bar.task_ids[0], completed=share)

    def clear_bar(self) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None

    def fail(self, message: str) -> None:
        self.clear_bar()
        fail(message)

    def note(self, line: str) -> None:
        """With `--json` a note goes to stderr, so that stdout stays one object."""
        self.clear_bar()
        prefix = "# " if self._notes == "comments" else ""
        aside = "json" in self._values or self._notes == "stderr"
        print(prefix + printable(line), file=sys.stderr if aside else sys.stdout)

    def show_undecided(self, reason: str) -> None:
        self.clear_bar()
        document = {"verdict": "undecided", "note": reason}
        print(json.dumps(document) if "json" in self._values else f"undecided: {reason}")

    def show(self, result: Any) -> int:
        """Print a `Report` in the format that was asked for, or a `Printout`. Returns the exit status."""
        if isinstance(result, Generator):
            return self._stream(result)
        self.clear_bar()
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
            self.clear_bar()
            if isinstance(piece, bytes):
                if reconfigure := getattr(sys.stdout, "reconfigure", None):
                    reconfigure(encoding="ascii")
                piece = piece.decode("ascii")
            print(piece, end="", flush=True)


def _call_and_print(command: str, values: Values) -> int:
    """After Ctrl-C, the result is the part that was done."""
    printer = Printer(command, values)
    try:
        result = call(command, values, progress=printer.progress, note=printer.note, complain=printer.fail)
        return printer.show(result)
    except Interrupted as signal:
        printer.show(signal.result)
        return INTERRUPTED
    except Overdue as error:
        printer.show_undecided(str(error))
        return UNDECIDED
    finally:
        printer.clear_bar()


def _on_the_clock(command: str, values: Values) -> int:
    """If the command takes a timeout, that and the stop signals cover all of it, even reading its files."""
    if "timeout" not in command_named(command).options:
        return _call_and_print(command, values)
    if "timeout" in values:
        require_option("timeout", values["timeout"])
    with stopping(values.get("timeout")) as stop:
        status = _call_and_print(command, values)
    return INTERRUPTED if stop.interrupted else status


def run_and_print(command: str, values: Values) -> int:
    """Each result that missed its file is an error, once the result has been printed."""
    with one_command() as failures:
        try:
            status = _on_the_clock(command, values)
        finally:
            for message in failures:
                fail(message)
    return BAD_INPUT if failures and status <= UNDECIDED else status
