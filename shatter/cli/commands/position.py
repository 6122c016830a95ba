"""`shatter position`."""

import argparse
from functools import partial
from typing import Any

from shatter.cli import options, report
from shatter.model.errors import InputError
from shatter.runtime.stopping import current_stop

EXAMPLE = """
shatter position --points points.csv --affine
shatter position moment-curve --d 3 --r 4 --p 6
shatter position rotation --d 2 --p 4 --as-printed
"""
_SIZES = {"moment-curve": ("d", "r", "p"), "rotation": ("d", "p")}
_STATUS = {True: report.OK, False: report.NO, None: report.UNDECIDED}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    points = parser.add_argument_group("your own points")
    points.add_argument("--points", "--data", metavar="FILE", help="text with one point per row, or .npy")
    points.add_argument("--affine", action="store_true", help="test affine rather than linear independence")
    train = parser.add_argument_group("or a broken tensor train from the thesis")
    train.add_argument(
        "construction", nargs="?", choices=list(_SIZES), help="Proposition D.2.2, or Theorem 22"
    )
    train.add_argument("--d", type=int, help="the size of every mode")
    train.add_argument("--r", type=int, help="the rank, for moment-curve")
    train.add_argument("--p", type=int, help="the number of modes, the missing first one included")
    train.add_argument(
        "--as-printed", action="store_true", help="take the thesis's form without its correction"
    )
    options.add_columns(parser)
    options.add_common(parser, "json", "jobs", "timeout")


def run(args: argparse.Namespace) -> int:
    if (args.points is None) == (args.construction is None):
        raise InputError("position needs either --points FILE, or moment-curve or rotation")
    if args.construction is not None:
        return _run_construction(args)
    if args.as_printed or any(size is not None for size in (args.d, args.r, args.p)):
        raise InputError("--d, --r, --p and --as-printed are for moment-curve and rotation")
    from shatter.counting.arrangement import read_arrangement
    from shatter.counting.position import position

    arrangement = current_stop().wait_for(read_arrangement, options.cells_from(args).table, args.affine)
    report.note(args, arrangement.table.describe("point"))
    return report.run_and_show(
        args, partial(position, arrangement, **options.keywords(args, "affine")), _status
    )


def _run_construction(args: argparse.Namespace) -> int:
    sizes = {name: getattr(args, name) for name in _SIZES[args.construction]}
    if missing := [f"--{name}" for name, size in sizes.items() if size is None]:
        raise InputError(f"{args.construction} needs {' and '.join(missing)}")
    if args.affine or args.header is not None:
        raise InputError("--affine and --header are for --points")
    options.require_absent(args, ("columns", "label_column"), "{} is for --points")
    if args.construction == "rotation" and args.r not in (None, 2):
        raise InputError(f"rotation has rank 2, got --r {args.r}; moment-curve takes any rank")
    from shatter.counting.broken_trains import moment_curve, rotation

    build: Any = rotation if args.construction == "rotation" else moment_curve
    result = current_stop().wait_for(lambda: build(**sizes, as_printed=args.as_printed))
    report.show(args, result)
    return _status(result)


def _status(result: Any) -> int:
    return _STATUS[result.general]
