"""`shatter check`."""

import argparse
import textwrap
from typing import Any

from shatter.cli import options, report
from shatter.model.errors import InputError, InvalidCertificate
from shatter.runtime.wording import printable

EXAMPLE = "shatter check proof.json --expect shattered"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="certificates or derivations, plain or gzipped"
    )
    parser.add_argument(
        "--expect", choices=("shattered", "refuted", "undecided"), help="fail on any other verdict"
    )
    options.add_common(parser, "json")


def _check_one(path: str, expect: str | None) -> tuple[int, dict[str, Any], str]:
    """The exit status, the JSON entry and the text for one file."""
    from shatter.commands.check import check, report_on

    try:
        with report.progress("check") as progress:
            checked = check(path, progress=progress)
    except InputError as error:
        entry = {"valid": False, "k": None, "verdict": None, "error": str(error)}
        if isinstance(error, InvalidCertificate):
            return report.NO, entry, f"invalid: {printable(str(error))}"
        return report.fail(f"{path}: {error}"), entry, ""
    account, unexpected = report_on(checked), expect not in (None, checked.verdict)
    heading = f"valid, but {checked.verdict} where {expect} was expected" if unexpected else "valid"
    text = f"{heading}\n{textwrap.indent(str(account), '  ')}"
    return report.NO if unexpected else report.OK, {"valid": True, **account.as_json()}, text


def run(args: argparse.Namespace) -> int:
    worst, entries = report.OK, []
    for path in args.files:
        status, entry, text = _check_one(path, args.expect)
        worst = max(worst, status)
        entries.append({"file": path, **entry})
        if text and not args.json:
            print(f"{printable(path)}: {text}", flush=True)
    if args.json:
        report.print_json({"results": entries})
    return worst
