"""`shatter show`."""

import argparse
import json
from collections.abc import Iterable, Iterator
from typing import Any

from shatter.cli import options, report
from shatter.model.errors import InputError

EXAMPLE = """
shatter show proof.json --points > points.csv
shatter show proof.json --pattern=+-+
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a certificate or a derivation, which is checked first")
    part = parser.add_mutually_exclusive_group()
    part.add_argument(
        "--points", action="store_true", help="the points, as --indices, --factors or --points reads"
    )
    part.add_argument("--thresholds", action="store_true", help="the thresholds, as --thresholds reads")
    part.add_argument("--cores", action="store_true", help="the centre of the first box, as --cores reads")
    part.add_argument("--pattern", help="cores that give these signs; write --pattern=-+- with the =")
    part.add_argument("--explain", action="store_true", help="a derivation's proof, step by step")
    options.add_labels(parser, part)
    parser.add_argument("--label-column", metavar="NAME", help="the column of --labels, by name or number")
    options.add_common(parser, "header", "json")


def _print_rows(args: argparse.Namespace, kind: str, tables: Iterable[Any]) -> None:
    """Print points that come a few rows at a time, so that they need never be in memory together."""
    from shatter.inputs.pointsets import rows_text

    for number, table in enumerate(tables):
        if args.json:
            rows = json.dumps([list(map(str, row)) for row in table.tolist()])[1:-1]
            print(", " if number else f'{{"kind": "{kind}", "rows": [', rows, sep="", end="")
        else:
            print(rows_text(table, first=not number))
    print("]}\n" * args.json, end="")


def _part_lines(parts: list[dict[str, Any]]) -> Iterator[str]:
    yield "# Each point is the outer product of its tensors on the parts below."
    yield "# A row is a non-zero entry of such a tensor: the point, the value, and an index for each mode."
    for part in parts:
        yield "point,value," + ",".join(f"mode {mode}" for mode in part["modes"])
        yield from (",".join(map(str, row)) for row in part["entries"])


def _show_points(args: argparse.Namespace, checked: Any, derived: bool) -> None:
    from shatter.networks.born import squared_inputs

    if not derived:
        if once := squared_inputs(checked.network, checked.points):
            report.note(
                args, "# These are the inputs of born. The certificate's born-pair has each row twice."
            )
        _print_rows(args, checked.points.kind, [(once or checked.points).rows])
    elif checked.is_writable:
        _print_rows(args, checked.kind, checked.rows())
    elif args.json:
        report.print_json({"kind": checked.kind, "parts": checked.parts()})
    else:
        print(*_part_lines(checked.parts()), sep="\n")


def _show_pattern(args: argparse.Namespace, checked: Any, derived: bool) -> int:
    from shatter.commands.realise import Realisation, RealisedReport
    from shatter.inputs.labels import read_labels
    from shatter.inputs.patterns import parse_pattern, pattern_text

    pattern = args.pattern or "--"  # argparse reads this pattern as an empty one
    if args.labels is not None:
        k = len(checked.named) if derived else checked.k
        pattern, line = read_labels(args.labels, k, args.label_column, args.positive, args.header)
        report.note(args, "# " + line)
    if derived:
        signs = parse_pattern(pattern, len(checked.named))
        report.show(args, RealisedReport(pattern_text(signs), checked.exact_cores(signs)))
        return report.OK
    report.show(args, found := Realisation.from_result(checked, pattern))
    return report.status_of(found)


def run(args: argparse.Namespace) -> int:
    if args.labels is None:
        options.require_absent(args, ("label_column", "positive"), "{} needs --labels")
    from shatter.commands.check import check, report_on
    from shatter.commands.result import Result
    from shatter.model.errors import InvalidCertificate

    try:
        with report.progress("check") as progress:
            checked = check(args.file, progress=progress)
    except InvalidCertificate as error:
        report.fail(f"{args.file} is invalid: {error}")
        return report.NO
    derived = not isinstance(checked, Result)
    if args.cores and derived:
        raise InputError("a derivation has no boxes; for cores, give a --pattern")
    if args.explain and not derived:
        raise InputError("--explain is for derivations, and this file is a certificate")
    if args.points:
        _show_points(args, checked, derived)
    elif args.thresholds:
        values = ["0"] * len(checked.named) if derived else list(map(str, checked.points.thresholds))
        report.print_json({"thresholds": values}) if args.json else print(*values, sep="\n")
    elif args.pattern is not None or args.labels is not None:
        return _show_pattern(args, checked, derived)
    elif args.explain:
        report.print_json({"explanation": checked.explain()}) if args.json else print(checked.explain())
    else:
        report.show(args, checked.centre() if args.cores else report_on(checked))
    return report.OK
