"""`shatter bounds`."""

import argparse

from shatter.cli import options, report
from shatter.model.errors import InputError
from shatter.runtime.stopping import Interrupted

EXAMPLE = """
shatter bounds tt --d 3 --r 3 --p 6 --samples 100000
shatter bounds tt --d 2 --r 10 --p 196 --out bounds.json --explain
shatter bounds tt --d 2 --r 4 --p 64 --inputs factors --out set.json
shatter bounds rank-one --d 2 --p 16 --plot bounds.png --vary p
shatter bounds tt --d 2 --r 10 --p 196 --classes 10
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_network(parser)
    parser.add_argument("--samples", type=int, metavar="N", help="add the generalisation bound for N samples")
    parser.add_argument("--delta", type=float, metavar="X", help="the chance that it fails (default 0.05)")
    parser.add_argument("--classes", type=int, metavar="C", help="add the Natarajan dimension for C classes")
    parser.add_argument(
        "--label-core",
        type=int,
        metavar="N",
        help="the core that holds them (default: a middle core or root)",
    )
    parser.add_argument("--out", metavar="FILE", help="write the derivations, which check replays")
    parser.add_argument(
        "--inputs",
        choices=("indices", "factors", "dense"),
        help="find the largest set of this kind whose points can be named; --out then gets that set",
    )
    parser.add_argument("--explain", action="store_true", help="print the proof, step by step")
    parser.add_argument("--latex", action="store_true", help="print the table, and any proof, for a paper")
    options.add_common(parser, "force", "json", "budget", "timeout", "plot")
    parser.add_argument(
        "--vary", choices=("d", "r", "p"), help="the axis of the plot (default: p, else d, else r)"
    )
    parser.add_argument(
        "--values", type=options.integers, help="its values, as 2,4,8 (default: up to the given one)"
    )


def _plot(args: argparse.Namespace) -> None:
    from shatter.capacity.plot import plot_bounds

    names = ("vary", "values", "force", "budget", *options.NETWORK_OPTIONS)
    given = {name: getattr(args, name) for name in names if name not in ("sizes", "shapes")}
    keywords = {name: value for name, value in given.items() if value is not None}
    keywords |= {"fix": dict(args.fix)} if args.fix else {}
    with report.progress("plot") as progress:
        plot_bounds(args.plot, args.family, progress=progress, **keywords)


def run(args: argparse.Namespace) -> int:
    from shatter.capacity.bounds import bounds
    from shatter.runtime.figures import PlotFile
    from shatter.runtime.guard import require_distinct

    report.require_one_format(args)
    if args.plot is None and (args.vary or args.values):
        raise InputError("--vary and --values need --plot FILE")
    if args.plot is not None:
        PlotFile(args.plot, args.force)  # refuses before the work
    require_distinct(out=args.out, plot=args.plot)
    keywords = options.keywords(args, "inputs", "out", "force", "samples", "delta", "classes", "label_core")
    found, status = None, report.OK
    try:
        found = bounds(options.network_from(args), **keywords)
        if args.plot is not None:
            _plot(args)
    except Interrupted as stop:
        found, status = found or stop.result, report.INTERRUPTED
    if args.json:
        report.print_json(found.as_json() | ({"explanation": found.explain()} if args.explain else {}))
    else:
        print(found.latex() if args.latex else found, *[found.explain(args.latex)] * args.explain, sep="\n\n")
    return status
