"""Options that several commands share, and their translation into library values."""

from __future__ import annotations

import argparse
from functools import partial
from typing import TYPE_CHECKING, Any

from shatter.cli import report
from shatter.model.errors import InputError
from shatter.runtime.stopping import current_stop

if TYPE_CHECKING:
    from shatter.model.network import Network
    from shatter.model.points import Points

NETWORK_OPTIONS = ("d", "r", "p", "shape", "grid", "sizes")

_COMMON: dict[str, dict[str, Any]] = {
    "json": {"action": "store_true", "help": "print one JSON object"},
    "seed": {"type": int, "default": 0, "help": "the same seed gives the same result (default 0)"},
    "jobs": {"type": int, "help": "workers for a long run (default: every core)"},
    "budget": {"type": int, "metavar": "STEPS", "help": "solver steps before giving up"},
    "timeout": {"type": float, "metavar": "SECONDS", "help": "stop after this long and report what is known"},
    "resume": {"metavar": "FILE", "help": "go on from the open leaves of this certificate"},
    "plot": {"metavar": "FILE", "help": "draw a figure (.png, .pdf or .svg)"},
    "force": {"action": "store_true", "help": "replace an output file whatever it holds"},
    "header": {
        "action": argparse.BooleanOptionalAction,
        "help": "whether a file's first row is a header, where that is in doubt",
    },
}


def add_common(parser: argparse.ArgumentParser, *names: str) -> None:
    """Add any of json, seed, jobs, budget, timeout, resume, plot, force and header."""
    for name in names:
        parser.add_argument(f"--{name}", **_COMMON[name])


def integers(text: str, separator: str = ",") -> list[int]:
    try:
        return [int(part) for part in text.lower().split(separator)]
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"expected integers separated by {separator!r}, got {text!r}"
        ) from None


def _sizes(text: str) -> dict[str, int]:
    pairs = [part.partition("=") for part in text.split(",")]
    sizes = {letter.strip(): integers(size)[0] for letter, _, size in pairs if size}
    if len(sizes) != len(pairs):
        raise argparse.ArgumentTypeError(f"expected one size per letter, such as i=3,a=2, got {text!r}")
    return sizes


def add_network(parser: argparse.ArgumentParser, also: str = "") -> None:
    group = parser.add_argument_group("network")
    families = "rank-one, matrix, cp, tucker, tt, tr, ht, cac, peps"
    group.add_argument("family", metavar="NETWORK", help=f"{families}, or einsum{also}")
    group.add_argument("equation", nargs="?", help="after einsum: the cores and output, as 'ia,ajb,bk->ijk'")
    group.add_argument("--d", type=int, help="the size of every mode")
    group.add_argument("--r", type=integers, help="the rank, or a list: per bond (tt, tr) or mode (tucker)")
    group.add_argument("--p", type=int, help="the number of modes")
    group.add_argument("--shape", type=integers, help="the size of each mode, as 3,4,5")
    group.add_argument(
        "--grid", type=partial(integers, separator="x"), help="rows and columns of peps, as 2x3"
    )
    group.add_argument("--sizes", type=_sizes, help="the size of each letter of an equation, as i=3,a=2")


def network_from(args: argparse.Namespace) -> Network:
    from shatter.structure.notation import network

    if (args.family == "einsum") != (args.equation is not None):
        raise InputError("write a family's name alone, or einsum and then an equation such as 'ia,ja->ij'")
    options = {name: getattr(args, name) for name in NETWORK_OPTIONS}
    if args.family == "einsum":
        options["sizes"] = args.sizes or {}
    return network(args.equation if args.family == "einsum" else args.family, **options)


def add_witness(parser: argparse.ArgumentParser, default: str) -> None:
    names = "star, middle-core, blocks, core, fibres or tangent"
    parser.add_argument("--witness", metavar="NAME", help=f"a construction: {names} (default: {default})")


def add_points(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("points (text with one point per row, .npy, .mat, .mtx or JSON)")
    kind = group.add_mutually_exclusive_group()
    kind.add_argument("--indices", metavar="FILE", help="entries of the tensor, counted from 0")
    kind.add_argument(
        "--factors", metavar="FILE", help="product inputs: the modes' vectors one after another"
    )
    kind.add_argument("--points", metavar="FILE", help="dense tensors, flattened in C order")
    group.add_argument("--thresholds", metavar="FILE", help="one threshold per point (default: all 0)")
    group.add_argument("--one-based", action="store_true", help="the indices are counted from 1")
    add_common(parser, "header")


def points_from(args: argparse.Namespace, network: Network, prefix: str = "") -> Points | None:
    """The points that the options name, if any. Prints how many were read."""
    from shatter.inputs.pointsets import points

    if args.indices is None and args.factors is None and args.points is None:
        if args.thresholds is not None or args.one_based:
            raise InputError("--thresholds and --one-based need points: --indices, --factors or --points")
        return None
    read = partial(
        points,
        network,
        indices=args.indices,
        factors=args.factors,
        dense=args.points,
        thresholds=args.thresholds,
        one_based=args.one_based,
        header=args.header,
        note=lambda line: report.note(args, prefix + line),
    )
    return current_stop().wait_for(read)


def keywords(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """A library function's keywords: the options `names`, and those of effort that the command has."""
    effort = (name for name in ("seed", "jobs", "budget", "timeout") if name in args)
    return {name: getattr(args, name) for name in (*names, *effort)}
