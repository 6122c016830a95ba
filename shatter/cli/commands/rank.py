"""`shatter rank`."""

import argparse
from functools import partial
from typing import Any

from shatter.cli import options, report
from shatter.model.errors import InputError

EXAMPLE = """
shatter rank matrix --signs signs.csv --out proofs/
shatter rank tt --data digits.csv --label-column digit --positive 3
"""

_NOT_WITH_SIGNS = (
    *("equation", "d", "p", "shape", "grid", "sizes", "shapes", "indices", "factors", "points", "data"),
    *("features", "data_range", "thresholds", "one_based", "columns", "labels", "label_column", "positive"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_network(parser, any_bond=True)
    options.add_points(parser)
    options.add_labels(parser)
    parser.add_argument(
        "--signs",
        metavar="FILE",
        help="for matrix: rows of + and -, or 1 and -1, with empty cells free",
    )
    parser.add_argument(
        "--out",
        metavar="PATH",
        help="a folder for both certificates, or X.json for X.lower.json and X.upper.json",
    )
    options.add_common(parser, "force", "json", "seed", "jobs", "budget", "timeout")


def run(args: argparse.Namespace) -> int:
    from shatter.commands.rank import rank, require_bonds

    require_bonds(args.family)
    options.require_absent(args, ["r"], "rank looks for the bond, so it takes no {}")
    options.require_absent(args, ["fix"], "a core's shape changes with the bond, so rank takes no {}")
    asked: dict[str, Any]
    if args.signs is not None:
        options.require_absent(args, _NOT_WITH_SIGNS, "--signs is the whole question, and takes no {}")
        asked = {"signs": args.signs, "header": args.header, "note": partial(report.note, args)}
    elif all(getattr(args, name) is None for name in ("indices", "factors", "points", "data")):
        raise InputError("rank needs --signs, or points: --indices, --factors, --points or --data")
    else:
        args.r = [1]  # Any bond gives the points their shape.
        _, points, labels = options.question_from(args)
        asked = {"points": points, "labels": labels, "grid": args.grid}
    asked |= {"tie": args.tie, "nonnegative": bool(args.nonnegative)}
    work = partial(rank, args.family, **asked, **options.keywords(args, "out", "force"))
    return report.run_and_show(args, work)
