"""Commands that write files: none replaces its own input, and a result that was not stored is an error."""

import argparse
import warnings
from typing import Any

from shatter.cli import clock, report

_INPUTS = ("indices", "factors", "points", "data", "thresholds", "labels", "signs", "cores")


def _spare_inputs(args: argparse.Namespace) -> None:
    """`--force` is for an earlier result. A slip of the shell's completion must not cost the data."""
    from shatter.runtime.guard import require_distinct

    given = vars(args)
    inputs = [(name, given.get(name)) for name in _INPUTS] + [("fix", x) for _, x in given.get("fix") or ()]
    for name, path in inputs:
        for output in ("out", "plot"):
            require_distinct(**{f"--{name}": path, f"--{output}": given.get(output)})


def run_writing_files(args: argparse.Namespace) -> int:
    """Run the command. Each `NotStored` warning becomes an error, once the result has been printed."""
    from shatter.runtime.guard import NotStored

    _spare_inputs(args)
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
