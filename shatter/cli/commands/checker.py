"""`shatter checker`."""

import argparse
import sys

from shatter.cli import report
from shatter.referee.joining import source

EXAMPLE = "shatter checker > check.py"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def run(args: argparse.Namespace) -> int:
    # Python cannot run a file in every encoding that a terminal may have, such as UTF-16.
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(encoding="ascii")
    print(source(), end="")
    return report.OK
