"""`shatter bounds`."""

import argparse

from shatter.cli import options, report
from shatter.model.errors import InputError

EXAMPLE = """
shatter bounds tt --d 3 --r 3 --p 6 --samples 100000
shatter bounds rank-one --d 2 --p 16 --plot bounds.png --vary p
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_network(parser)
    parser.add_argument("--samples", type=int, metavar="N", help="add the generalisation bound for N samples")
    parser.add_argument("--delta", type=float, metavar="X", help="the chance that it fails (default 0.05)")
    parser.add_argument("--latex", action="store_true", help="print a table for a paper")
    options.add_common(parser, "force", "json", "budget", "timeout", "plot")
    parser.add_argument(
        "--vary", choices=("d", "r", "p"), help="the axis of the plot (default: p, else d, else r)"
    )
    parser.add_argument(
        "--values", type=options.integers, help="its values, as 2,4,8 (default: up to the given one)"
    )


def _plot(args: argparse.Namespace) -> None:
    from shatter.capacity.plot import plot_bounds

    names = ("vary", "values", "force", *options.NETWORK_OPTIONS)
    keywords = {name: getattr(args, name) for name in names if name != "sizes"}
    with report.progress("plot") as progress:
        plot_bounds(args.plot, args.family, progress=progress, **keywords)


def run(args: argparse.Namespace) -> int:
    from shatter.capacity.bounds import bounds
    from shatter.runtime.figures import PlotFile

    if args.latex and args.json:
        raise InputError("give --latex or --json, not both")
    if args.plot is None and (args.vary or args.values):
        raise InputError("--vary and --values need --plot FILE")
    if args.plot is not None:
        PlotFile(args.plot, args.force)  # refuses before the work
    found = bounds(options.network_from(args), **options.keywords(args, "samples", "delta"))
    if args.plot is not None:
        _plot(args)
    report.show(args, found.latex() if args.latex else found)
    return report.OK
