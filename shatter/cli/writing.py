"""Commands that write files: none replaces its own input, and a result that was not stored is an error."""

import argparse

from shatter.cli import clock, report
from shatter.runtime.files_used import one_command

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
    """Run the command. Each result that missed its file is an error, once the result has been printed."""
    _spare_inputs(args)
    with one_command() as failures:
        try:
            status = clock.run_on_the_clock(args)
        finally:
            for message in failures:
                report.fail(message)
    return report.BAD_INPUT if failures and status <= report.UNDECIDED else status
