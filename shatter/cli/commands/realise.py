"""`shatter realise`."""

import argparse
from functools import partial

from shatter.cli import options, report
from shatter.model.errors import InputError

EXAMPLE = "shatter realise rank-one --d 2 --p 3 --witness star --pattern=+-+"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_network(parser)
    options.add_witness(parser, "tangent")
    options.add_points(parser)
    parser.add_argument("--pattern", help="one sign per point; write --pattern=-+- with the =")
    options.add_labels(parser)
    parser.add_argument("--out", metavar="FILE", help="write the certificate")
    options.add_common(parser, "force", "json", "seed", "jobs", "budget", "timeout")


def run(args: argparse.Namespace) -> int:
    from shatter.proofs.realise import realise

    if (args.pattern is None) == (args.labels is None and args.label_column is None):
        raise InputError("give the signs in one way: --pattern, or --labels or --label-column")
    # The output is a file of cores that `verify --cores` reads, so the note is a comment in it.
    network, points, signs = options.question_from(args, prefix="# ")
    keywords = options.keywords(args, "witness", "out", "force")
    # argparse takes the pattern -- for its own marker, and leaves an empty list.
    pattern = (args.pattern or "--") if signs is None else signs
    return report.run_and_show(args, partial(realise, network, pattern, points, **keywords))
