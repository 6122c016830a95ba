"""`shatter grow`."""

from __future__ import annotations

import argparse
import re
import zlib
from functools import partial
from typing import TYPE_CHECKING

from shatter.cli import options, report

if TYPE_CHECKING:
    from shatter.model.network import Network

EXAMPLE = """
shatter grow rank-one --d 2 --p 5 --inputs factors --timeout 10
shatter grow tt --d 3 --r 2 --p 5 --inputs dense --out best.json.gz
"""
_LONGEST_NAME = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_network(parser)
    parser.add_argument(
        "--inputs", required=True, choices=("indices", "factors", "dense"), help="the kind of points"
    )
    parser.add_argument(
        "--out",
        metavar="FILE",
        help="keeps the best certificate; one that is there is the start (default: a name from the network)",
    )
    options.add_common(parser, "force", "json", "seed", "jobs", "budget", "timeout")


def _default_file(network: Network, inputs: str) -> str:
    from shatter.networks.notation import describe

    words = describe(network)
    name = "-".join(re.findall(r"\w+", words.replace("=", ""), re.ASCII))
    if len(name) > _LONGEST_NAME or name.startswith("einsum"):
        name = f"{words.split()[0]}-{zlib.crc32(words.encode()):08x}"
    return f"{name}.{inputs}.json.gz"


def run(args: argparse.Namespace) -> int:
    from shatter.commands.grow import grow

    network = options.network_from(args)
    keywords = options.keywords(args, "out", "force")
    if args.out is None:  # A file that the user did not name must not change the result.
        keywords |= {"out": _default_file(network, args.inputs), "resume": False}
    return report.run_and_show(args, partial(grow, network, args.inputs, **keywords))
