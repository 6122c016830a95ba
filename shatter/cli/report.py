"""Printing: results go to stdout, errors and progress to stderr."""

import argparse
import contextlib
import json
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any

from shatter.model.errors import InputError
from shatter.runtime.stopping import Interrupted, Progress
from shatter.runtime.wording import printable

OK, NO, BAD_INPUT, UNDECIDED, UNEXPECTED, INTERRUPTED, BROKEN_PIPE = 0, 1, 2, 3, 70, 130, 141
STATUS_OF_VERDICT = {"shattered": OK, "realised": OK, "exact": OK, "refuted": NO, "undecided": UNDECIDED}


def status_of(result: Any) -> int:
    return STATUS_OF_VERDICT[result.verdict]


def fail(message: str) -> int:
    print(f"shatter: error: {printable(message)}", file=sys.stderr)
    return BAD_INPUT


def crash(error: Exception) -> int:
    """Report an error that nothing expected. Python's own status for it, 1, would read as a refutation."""
    for line in "".join(traceback.format_exception(error)).splitlines():
        print(printable(line), file=sys.stderr)
    fail(f"unexpected {type(error).__name__}, which says nothing about your question; please report it")
    return UNEXPECTED


def print_json(document: dict[str, Any]) -> None:
    print(json.dumps(document))


def note(args: argparse.Namespace, line: str) -> None:
    """A line for people. With `--json` it goes to stderr, so that stdout stays one object."""
    print(printable(line), file=sys.stderr if args.json else sys.stdout)


def require_one_format(args: argparse.Namespace) -> None:
    if args.latex and args.json:
        raise InputError("give --latex or --json, not both")


def show(args: argparse.Namespace, result: Any) -> None:
    """Print a library result, as JSON or LaTeX if asked."""
    if args.json:
        print_json(result.as_json())
    else:
        print(result.latex() if getattr(args, "latex", False) else result)


@contextlib.contextmanager
def progress(label: str) -> Iterator[Progress | None]:
    """A bar with the time left, on a terminal only. It appears when the work first reports."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeRemainingColumn
    from rich.progress import Progress as Bar

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
    )
    bar = Bar(*columns, "left", console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(label, total=1.0)

    def update(share: float) -> None:
        bar.start()
        bar.update(task, completed=share)

    try:
        yield update
    finally:
        bar.stop()


def run_and_show(
    args: argparse.Namespace, work: Callable[..., Any], status: Callable[[Any], int] = status_of
) -> int:
    """Call `work(progress=…)` under a progress bar, print its result, and return `status(result)`.

    After Ctrl-C, the result is the part that was done.
    """
    try:
        with progress(args.command) as update:
            result = work(progress=update)
    except Interrupted as stop:
        show(args, stop.result)
        return INTERRUPTED
    show(args, result)
    return status(result)
