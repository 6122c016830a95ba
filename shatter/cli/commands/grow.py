"""`shatter grow`."""

from __future__ import annotations

import argparse
import re
import zlib
from typing import TYPE_CHECKING

from shatter.cli import options, report
from shatter.cli.writing import writes_files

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
    from shatter.structure.notation import describe

    words = describe(network)
    name = "-".join(re.findall(r"\w+", words.replace("=", ""), re.ASCII))
    if len(name) > _LONGEST_NAME or name.startswith("einsum"):
        name = f"{words.split()[0]}-{zlib.crc32(words.encode()):08x}"
    return f"{name}.{inputs}.json.gz"


@writes_files
def run(args: argparse.Namespace) -> int:
    from shatter.records.grow import grow

    network = options.network_from(args)
    # A file that the user did not name must not change the result.
    keywords = (
        {"out": _default_file(network, args.inputs), "resume": False}
        if args.out is None
        else {"out": args.out}
    )
    keywords |= options.effort_from(args) | {"force": args.force}
    return report.run_and_show(
        args, lambda progress: grow(network, args.inputs, progress=progress, **keywords), report.status_of
    )
