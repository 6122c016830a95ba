"""`shatter count`."""

import argparse
from functools import partial

from shatter.cli import options, report
from shatter.model.errors import InputError

EXAMPLE = """
shatter count matrix --shape 4,3 --r 2
shatter count halfspaces --points points.csv --affine
"""
_NETWORK_ONLY = ("equation", "indices", "factors", "thresholds", "out", "resume", "budget")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_network(parser, also="; or halfspaces, with --points")
    options.add_points(parser)
    parser.add_argument("--affine", action="store_true", help="halfspaces: they need not pass through 0")
    parser.add_argument(
        "--list", action="store_true", help="halfspaces: print each dichotomy and a separator"
    )
    parser.add_argument("--out", metavar="FILE", help="write the certificate of a network's count")
    options.add_common(parser, "force", "json", "seed", "jobs", "budget", "timeout", "resume", "plot")


def run(args: argparse.Namespace) -> int:
    if args.family == "halfspaces":
        from shatter.cli.commands import halfspaces

        for name in options.NETWORK_OPTIONS + _NETWORK_ONLY:
            if getattr(args, name) is not None:
                raise InputError(f"count halfspaces takes no {name}")
        return halfspaces.run(args)
    if args.affine or args.list:
        raise InputError("--affine and --list are for count halfspaces")
    from shatter.proofs.count import count

    network, points, _ = options.question_from(args)
    work = partial(count, network, points, **options.keywords(args, "out", "resume", "plot", "force"))
    return report.run_and_show(
        args, work, lambda got: report.OK if got.lower == got.upper else report.UNDECIDED
    )
