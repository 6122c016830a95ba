"""The exit status of a command whose result is not in the file that was asked for."""

import argparse
import warnings
from typing import Any

from shatter.cli import clock, report


def run_writing_files(args: argparse.Namespace) -> int:
    """Run the command. Each `NotStored` warning becomes an error, once the result has been printed."""
    from shatter.runtime.guard import NotStored

    failures: list[str] = []
    show = warnings.showwarning

    def collect(message: Any, category: type[Warning], *rest: Any, **more: Any) -> None:
        if category is NotStored:
            failures.append(str(message))
        else:
            show(message, category, *rest, **more)

    try:
        with warnings.catch_warnings(action="always", category=NotStored):
            warnings.showwarning = collect
            status = clock.run_on_the_clock(args)
    finally:
        for message in failures:
            report.fail(message)
    return report.BAD_INPUT if failures and status <= report.UNDECIDED else status
