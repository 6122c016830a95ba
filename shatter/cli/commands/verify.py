"""`shatter verify`."""

import argparse
from functools import partial

from shatter.cli import options, report

EXAMPLE = """
shatter verify tt --d 3 --r 3 --p 6 --out proof.json
shatter verify cp --shape 3,4,5 --r 2 --factors points.csv
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_network(parser)
    options.add_witness(parser, "every one that applies")
    options.add_points(parser)
    parser.add_argument(
        "--cores", metavar="FILE", help="sparse cores that prove the points: your own construction"
    )
    parser.add_argument(
        "--method",
        choices=("auto", "search", "enumerate"),
        default="auto",
        help="search takes no hint from a construction; enumerate confirms all 2^k patterns one by one",
    )
    parser.add_argument(
        "--out", metavar="PATH", help="a file for the largest proof, or a folder/ for every one"
    )
    options.add_common(parser, "force", "json", "seed", "jobs", "budget", "timeout", "resume")


def run(args: argparse.Namespace) -> int:
    from shatter.commands.verify import verify

    network, points, _ = options.question_from(args)
    keywords = options.keywords(args, "witness", "cores", "method", "out", "force", "resume")
    status = report.run_and_show(args, partial(verify, network, points, **keywords))
    if status == report.OK and not (points or args.witness or args.resume or args.json):
        from shatter.capacity.ends import outlook

        print(outlook(network))
    return status
