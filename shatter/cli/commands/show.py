"""`shatter show`."""

import argparse
from typing import Any

from shatter.cli import options, report

EXAMPLE = """
shatter show proof.json --points > points.csv
shatter show proof.json --pattern=+-+
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a certificate, which is checked first")
    part = parser.add_mutually_exclusive_group()
    part.add_argument(
        "--points", action="store_true", help="the points, as --indices, --factors or --points reads"
    )
    part.add_argument("--thresholds", action="store_true", help="the thresholds, as --thresholds reads")
    part.add_argument("--cores", action="store_true", help="the centre of the first box, as --cores reads")
    part.add_argument("--pattern", help="cores that give these signs; write --pattern=-+- with the =")
    options.add_labels(parser, part)
    parser.add_argument("--label-column", metavar="NAME", help="the column of --labels, by name or number")
    options.add_common(parser, "header", "json")


def run(args: argparse.Namespace) -> int:
    if args.labels is None:
        options.require_absent(args, ("label_column", "positive"), "{} needs --labels")
    from shatter.inputs.labels import read_labels
    from shatter.inputs.pointsets import points_text
    from shatter.model.errors import InvalidCertificate
    from shatter.proofs.check import CheckReport, check

    try:
        with report.progress("check") as progress:
            result = check(args.file, progress=progress)
    except InvalidCertificate as error:
        report.fail(f"{args.file} is invalid: {error}")
        return report.NO
    document: dict[str, Any]
    if args.points:
        rows = [list(map(str, row)) for row in result.points.rows.tolist()]
        document, text = {"kind": result.points.kind, "rows": rows}, points_text(result.points)
    elif args.thresholds:
        thresholds = list(map(str, result.points.thresholds))
        document, text = {"thresholds": thresholds}, "\n".join(thresholds)
    elif args.pattern is not None or args.labels is not None:
        from shatter.proofs.realise import Realisation

        pattern = args.pattern or "--"
        if args.labels is not None:
            pattern, line = read_labels(args.labels, result.k, args.label_column, args.positive, args.header)
            report.note(args, "# " + line)
        found = Realisation.from_result(result, pattern)
        report.show(args, found)
        return report.status_of(found)
    else:
        report.show(args, result.centre() if args.cores else CheckReport(result))
        return report.OK
    report.print_json(document) if args.json else print(text)
    return report.OK
