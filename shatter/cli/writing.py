"""What the commands that write files share."""

import argparse
import functools
import warnings
from collections.abc import Callable
from typing import Any

from shatter.cli import report

Command = Callable[[argparse.Namespace], int]


def writes_files(run: Command) -> Command:
    """Make it an error, after the result has been printed, if that is not in the file that was asked for."""

    @functools.wraps(run)
    def checked(args: argparse.Namespace) -> int:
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
                status = run(args)
        finally:
            for message in failures:
                report.fail(message)
        return report.BAD_INPUT if failures and status <= report.UNDECIDED else status

    return checked
