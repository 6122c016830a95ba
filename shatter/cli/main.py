"""Parse one command, call it and print its result. Errors become one line and an exit status."""

import gc
import os
import sys
from collections.abc import Sequence

from shatter.cli import printing
from shatter.cli.parsing import parse
from shatter.cli.streams import OutputFailed, guarded
from shatter.commands.calling import call
from shatter.commands.table import COMMANDS as COMMANDS
from shatter.commands.table import Values, command_named
from shatter.model.errors import InputError
from shatter.runtime.files_used import one_command
from shatter.runtime.options import asked_through, require_option
from shatter.runtime.report import BAD_INPUT, OK, UNDECIDED
from shatter.runtime.stopping import Interrupted, Overdue, stopping, work_left_behind


def _call_and_print(command: str, values: Values) -> int:
    """After Ctrl-C, the result is the part that was done."""
    printer = printing.Printer(command, values, command_named(command).form_for(values).notes)
    with printer:
        try:
            result = call(
                command, values, progress=printer.progress, note=printer.note, complain=printer.fail
            )
            return printer.show(result)
        except Interrupted as signal:
            printer.show(signal.result)
            return printing.INTERRUPTED
        except Overdue as error:
            printer.show_undecided(str(error))
            return UNDECIDED


def _on_the_clock(command: str, values: Values) -> int:
    """If the command takes a timeout, that and the stop signals cover all of it, even reading its files."""
    if "timeout" not in command_named(command).options:
        return _call_and_print(command, values)
    if "timeout" in values:
        require_option("timeout", values["timeout"])
    with stopping(values.get("timeout")) as stop:
        status = _call_and_print(command, values)
    return printing.INTERRUPTED if stop.interrupted else status


def _run(words: list[str]) -> int:
    """Each result that missed its file is an error, once the result has been printed."""
    try:
        command, values = parse(words)
    except SystemExit:  # after --help or --version
        return OK
    with one_command() as failures:
        try:
            status = _on_the_clock(command, values)
        finally:
            for message in failures:
                printing.fail(message)
    return BAD_INPUT if failures and status <= UNDECIDED else status


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    with guarded("stderr"), asked_through("command line"):
        try:
            with guarded("stdout"):
                return _run(list(sys.argv[1:] if argv is None else argv))
        except InputError as error:
            return printing.fail(str(error))
        except MemoryError:
            return printing.fail("this input needs more memory than there is")
        except KeyboardInterrupt:
            return printing.INTERRUPTED
        except OutputFailed as error:
            if isinstance(error.__cause__, BrokenPipeError):
                return printing.BROKEN_PIPE
            return printing.fail(f"cannot write to stdout: {error}")
        except Exception as error:
            return printing.crash(error)


def _end_if_work_is_left(status: int) -> None:
    """End the process now if a stop left a thread behind: unloading a library that it is in could crash."""
    if work_left_behind():
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(status)


def program() -> int:
    """`main` for a process of its own, where start-up is most of a small job's time."""
    # Parallel work is done by workers. Idle BLAS threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing Numba makes many objects and no garbage. Nor is collecting worth it on the way out.
    gc.set_threshold(200_000)
    status = main()
    _end_if_work_is_left(status)
    gc.freeze()
    return status
