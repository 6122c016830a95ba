"""One clock for a whole command, from before it reads its files until its process ends."""

import argparse
import os
import sys

from shatter.cli import report
from shatter.runtime.stopping import Overdue, stopping, work_left_behind


def run_on_the_clock(args: argparse.Namespace) -> int:
    """Run the command. If it has the option `--timeout`, that and the stop signals cover all of it."""
    if "timeout" not in args:
        return int(args.run(args))
    with stopping(args.timeout) as stop:
        try:
            status = int(args.run(args))
        except Overdue as error:
            if args.json:
                report.print_json({"verdict": "undecided", "note": str(error)})
            else:
                print(f"undecided: {error}")
            status = report.UNDECIDED
    return report.INTERRUPTED if stop.interrupted else status


def end_if_work_is_left(status: int) -> None:
    """End the process now if a stop left a thread behind: unloading a library that it is in could crash."""
    if work_left_behind():
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(status)
