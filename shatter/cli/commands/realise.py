"""`shatter realise`."""

import argparse
from functools import partial
from typing import Any

from shatter.cli import options, report
from shatter.model.errors import InputError
from shatter.runtime.stopping import current_stop

EXAMPLE = """
shatter realise rank-one --d 2 --p 3 --witness star --pattern=+-+
shatter realise tt --r 4 --data digits.csv --features trig --label-column digit --positive 0,2,4,6,8
shatter realise halfspaces --points wine.csv --labels classes.csv --positive 1 --affine
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_network(parser, also="; or halfspaces, with --points")
    options.add_witness(parser, "tangent")
    options.add_points(parser)
    parser.add_argument("--pattern", help="one sign per point; write --pattern=-+- with the =")
    options.add_labels(parser)
    parser.add_argument("--affine", action="store_true", help="halfspaces: they need not pass through 0")
    parser.add_argument("--out", metavar="FILE", help="write the certificate")
    options.add_common(parser, "force", "json", "seed", "jobs", "budget", "timeout")


def _pattern(args: argparse.Namespace, signs: Any) -> Any:
    # argparse takes the pattern -- for its own marker, and leaves an empty list.
    return (args.pattern or "--") if signs is None else signs


def _run_halfspaces(args: argparse.Namespace) -> int:
    from shatter.commands.separate import realise_halfspaces

    names = (*options.NETWORK_OPTIONS, "equation", "witness", "budget")
    options.require_absent(args, names, "realise halfspaces takes no {}")
    sample = options.cells_from(args)
    table = current_stop().wait_for(lambda: sample.numbers)
    for line in (table.describe("point"), *sample.notes):
        report.note(args, "# " + line)
    keywords = {name: getattr(args, name) for name in ("affine", "thresholds", "out", "force", "timeout")}
    work = partial(realise_halfspaces, table, _pattern(args, sample.signs), **keywords)
    return report.run_and_show(args, lambda progress: work())


def run(args: argparse.Namespace) -> int:
    if (args.pattern is None) == (args.labels is None and args.label_column is None):
        raise InputError("give the signs in one way: --pattern, or else --labels or --label-column")
    if args.family == "halfspaces":
        return _run_halfspaces(args)
    options.require_absent(args, ["affine"], "{} is for realise halfspaces")
    from shatter.commands.realise import realise

    # The output is a file of cores that `verify --cores` reads, so the note is a comment in it.
    network, points, signs = options.question_from(args, prefix="# ")
    keywords = options.keywords(args, "witness", "out", "force")
    return report.run_and_show(args, partial(realise, network, _pattern(args, signs), points, **keywords))
