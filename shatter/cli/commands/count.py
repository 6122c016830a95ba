"""`shatter count`."""

import argparse
from functools import partial

from shatter.cli import options, report
from shatter.model.errors import InputError

EXAMPLE = """
shatter count matrix --shape 4,3 --r 2
shatter count tt --r 2 --data iris.csv --label-column species --sample 200 --plot share.png
shatter count halfspaces --points points.csv --affine
shatter count halfspaces --points normals.csv --thresholds offsets.csv --polynomial
"""
_NETWORK_ONLY = ("equation", "indices", "factors", "budget", "sample", "confidence")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_network(parser, also="; or halfspaces, with --points")
    options.add_points(parser)
    parser.add_argument("--affine", action="store_true", help="halfspaces: they need not pass through 0")
    parser.add_argument(
        "--list", action="store_true", help="halfspaces: print each dichotomy and a separator"
    )
    parser.add_argument(
        "--polynomial",
        action="store_true",
        help="halfspaces: add the characteristic polynomial and bounded regions",
    )
    parser.add_argument(
        "--sample",
        type=int,
        metavar="N",
        help="try N random labellings, and bound the share that is realisable",
    )
    parser.add_argument("--confidence", type=float, metavar="LEVEL", help="of that bound (default 0.95)")
    parser.add_argument(
        "--out", metavar="FILE", help="write a network's certificate, or a checkpoint for halfspaces"
    )
    options.add_common(parser, "force", "json", "seed", "jobs", "budget", "timeout", "resume", "plot")


def _run_sample(args: argparse.Namespace) -> int:
    from shatter.commands.sample import count_sample

    options.require_absent(args, ("out", "resume"), "a sample has no certificate, so it takes no {}")
    network, points, _ = options.question_from(args)
    keywords = options.keywords(
        args, "sample", "plot", "force", *["confidence"] * (args.confidence is not None)
    )
    work = partial(count_sample, network, points, **keywords)
    return report.run_and_show(
        args, work, lambda got: report.OK if got.sampled == got.asked else report.UNDECIDED
    )


def run(args: argparse.Namespace) -> int:
    if args.family == "halfspaces":
        from shatter.cli.commands import halfspaces

        for name in options.NETWORK_OPTIONS + _NETWORK_ONLY:
            if getattr(args, name) is not None:
                raise InputError(f"count halfspaces takes no {name}")
        return halfspaces.run(args)
    if args.affine or args.list or args.polynomial:
        raise InputError("--affine, --list and --polynomial are for count halfspaces")
    if args.sample is not None:
        return _run_sample(args)
    options.require_absent(args, ["confidence"], "{} is for count --sample")
    from shatter.commands.count import count

    network, points, _ = options.question_from(args)
    work = partial(count, network, points, **options.keywords(args, "out", "resume", "plot", "force"))
    return report.run_and_show(
        args, work, lambda got: report.OK if got.lower == got.upper else report.UNDECIDED
    )
