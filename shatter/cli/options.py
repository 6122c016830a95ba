"""Options that several commands share, and their translation into library values."""

from __future__ import annotations

import argparse
import string
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from shatter.cli import report
from shatter.model.errors import InputError
from shatter.runtime.stopping import current_stop

if TYPE_CHECKING:
    import numpy as np

    from shatter.inputs.samples import Sample
    from shatter.model.network import Network
    from shatter.model.points import Points

NETWORK_OPTIONS = ("d", "r", "p", "shape", "grid", "sizes", "shapes", "tie", "fix", "nonnegative")
_POINT_OPTIONS = ("thresholds", "one_based", "features", "data_range")

_COMMON: dict[str, dict[str, Any]] = {
    "json": {"action": "store_true", "help": "print one JSON object"},
    "seed": {"type": int, "default": 0, "help": "the same seed gives the same result (default 0)"},
    "jobs": {"type": int, "help": "workers for a long run (default: every core)"},
    "budget": {"type": int, "metavar": "STEPS", "help": "solver steps before giving up"},
    "timeout": {"type": float, "metavar": "SECONDS", "help": "stop after this long and report what is known"},
    "resume": {"metavar": "FILE", "help": "go on from the file that --out wrote"},
    "plot": {"metavar": "FILE", "help": "draw a figure (.png, .pdf or .svg)"},
    "force": {"action": "store_true", "help": "replace an output file whatever it holds"},
    "header": {
        "action": argparse.BooleanOptionalAction,
        "help": "whether a file's first row is a header, where that is in doubt",
    },
}


class Asked(NamedTuple):
    """What a command is asked about. `signs` has 1 or −1 for each point, if labels were given."""

    network: Network
    points: Points | None
    signs: np.ndarray | None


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
    sizes = {letter.strip(string.whitespace): integers(size)[0] for letter, _, size in pairs if size}
    if len(sizes) != len(pairs):
        raise argparse.ArgumentTypeError(f"expected one size per letter, such as i=3,a=2, got {text!r}")
    return sizes


def _shapes(text: str) -> list[list[int]]:
    return [integers(shape, "x") for shape in text.split(",")]


def _fixed_core(text: str) -> tuple[int, str]:
    core, _, path = text.partition("=")
    if not path or not core.strip().isdecimal():
        raise argparse.ArgumentTypeError(
            f"expected a core's number and a file, such as 0=core.npy, got {text!r}"
        )
    return int(core), path


def add_network(parser: argparse.ArgumentParser, also: str = "", any_bond: bool = False) -> None:
    """With `any_bond` the network is a family whose bond is left open, and the help offers nothing else."""

    def fixing(text: str) -> str:
        return argparse.SUPPRESS if any_bond else text

    group = parser.add_argument_group("network")
    families = (
        "matrix, cp, tucker, tt (or mps), tr, ht, cac, peps, umps, symmetric-cp, born, mpo, mera, block-term"
    )
    group.add_argument(
        "family", metavar="NETWORK", help=families if any_bond else f"rank-one, {families}, or einsum{also}"
    )
    group.add_argument(
        "equation", nargs="?", help=fixing("after einsum: the cores and output, as 'ia,ajb,bk->ijk'")
    )
    group.add_argument("--d", type=int, help="the size of every mode")
    group.add_argument(
        "--r", type=integers, help=fixing("the rank, or a list: per bond (tt, tr) or mode (tucker)")
    )
    group.add_argument("--p", type=int, help="the number of modes; for mpo, of sites")
    group.add_argument("--shape", type=integers, help="the size of each mode, as 3,4,5")
    group.add_argument(
        "--grid", type=partial(integers, separator="x"), help="rows and columns of peps, as 2x3"
    )
    group.add_argument(
        "--sizes", type=_sizes, help=fixing("the size of each letter of an equation, as i=3,a=2")
    )
    group.add_argument("--shapes", type=_shapes, help=fixing("or the shape of each of its cores, as 3x2,4x2"))
    group.add_argument(
        "--tie",
        type=integers,
        action="append",
        metavar="CORES",
        help="equal cores, counted from 0, as 0,2,4; repeatable",
    )
    group.add_argument(
        "--fix",
        type=_fixed_core,
        action="append",
        metavar="CORE=FILE",
        help=fixing("a core's values; repeatable"),
    )
    group.add_argument(
        "--nonnegative",
        action="store_true",
        default=None,
        help="no negative entries in the cores that are not fixed",
    )


def network_from(args: argparse.Namespace) -> Network:
    from shatter.inputs.network import network

    if (args.family == "einsum") != (args.equation is not None):
        raise InputError("write a family's name alone, or einsum and then an equation such as 'ia,ja->ij'")
    options = {name: value for name in NETWORK_OPTIONS if (value := getattr(args, name)) is not None}
    if args.fix:
        options["fix"] = dict(args.fix)
        if len(options["fix"]) < len(args.fix):
            raise InputError("--fix names one core twice")
    if args.family == "einsum":
        options["sizes"] = args.sizes or {}
    return network(args.equation if args.family == "einsum" else args.family, **options)


def add_witness(parser: argparse.ArgumentParser, default: str) -> None:
    names = "star, middle-core, blocks, core, fibres or tangent"
    parser.add_argument("--witness", metavar="NAME", help=f"a construction: {names} (default: {default})")


def add_columns(parser: argparse.ArgumentParser) -> None:
    """Add the options that say which part of a file holds the points."""
    parser.add_argument(
        "--columns", metavar="LIST", help="names, numbers from 1 and ranges, as 2-5,age; ^id leaves one out"
    )
    parser.add_argument(
        "--label-column", metavar="NAME", help="the column of labels, by name or number; it is no coordinate"
    )
    add_common(parser, "header")


def add_points(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("points (text with one point per row, .npy, .mat, .mtx or JSON)")
    kind = group.add_mutually_exclusive_group()
    kind.add_argument("--indices", metavar="FILE", help="entries of the tensor, counted from 0")
    kind.add_argument(
        "--factors", metavar="FILE", help="product inputs: the modes' vectors one after another"
    )
    kind.add_argument("--points", metavar="FILE", help="dense tensors, flattened in C order")
    kind.add_argument(
        "--data", metavar="FILE", help="raw data, one column per mode; --p and --d are optional"
    )
    group.add_argument(
        "--features", metavar="NAME", help="the feature map for --data: trig (default) or linear"
    )
    group.add_argument(
        "--range",
        metavar="LOW,HIGH",
        dest="data_range",
        type=lambda text: text.split(","),
        help="scale every column of --data from this range, as 0,255 (default: each from its own)",
    )
    group.add_argument("--thresholds", metavar="FILE", help="one threshold per point (default: all 0)")
    group.add_argument("--one-based", action="store_true", help="the indices are counted from 1")
    add_columns(parser)


def add_labels(parser: argparse.ArgumentParser, group: Any = None) -> None:
    """Add the options that give a pattern, together with `--label-column`. `--labels` joins the `group`."""
    (group or parser).add_argument("--labels", metavar="FILE", help="one label per point: numbers or text")
    parser.add_argument(
        "--positive",
        metavar="VALUE",
        help="the label that gets +, or several as 0,2,4 (default: the later of two)",
    )


def require_absent(args: argparse.Namespace, names: Iterable[str], message: str) -> None:
    """Refuse the first of these options that was given. `message` has {} for its name."""
    for name in names:
        if (value := getattr(args, name, None)) is not None and value is not False:
            spelt = {"data_range": "--range", "equation": name}.get(name, "--" + name.replace("_", "-"))
            raise InputError(message.format(spelt))


def sample_from(args: argparse.Namespace) -> Sample | None:
    """The file of points that the options name, if any. It has signs if the command has `add_labels`."""
    from shatter.inputs.samples import SOURCES, read_sample

    for name, kind in SOURCES.items():
        if (path := getattr(args, name, None)) is not None:
            chosen = {name: getattr(args, name) for name in ("columns", "label_column", "header")}
            if "labels" in args:
                chosen |= {"labels": args.labels, "positive": args.positive, "signed": True}
            return current_stop().wait_for(partial(read_sample, kind, path, **chosen))
    needy = (*_POINT_OPTIONS, "columns", "label_column", "labels", "positive")
    require_absent(args, needy, "{} needs points: --indices, --factors, --points or --data")
    return None


def cells_from(args: argparse.Namespace) -> Sample:
    """The sample of `--points` or `--data`, for a question that has no network."""
    require_absent(
        args, ("indices", "factors", "one_based", "features", "data_range"), "half-spaces take no {}"
    )
    if (sample := sample_from(args)) is None:
        raise InputError(f"{args.command} halfspaces needs --points FILE")
    return sample


def question_from(args: argparse.Namespace, prefix: str = "") -> Asked:
    """The network, points and signs that the options name. Prints what was read, each line after `prefix`.

    With `--data`, a family has a mode for each column, of size 2, unless the options say otherwise.
    """
    from shatter.inputs.pointsets import points_in
    from shatter.networks.families import modes_per_site

    sized = args.data is None or args.family == "einsum" or args.shape is not None
    network = network_from(args) if sized else None
    if (sample := sample_from(args)) is None:
        return Asked(network or network_from(args), None, None)
    if network is None:
        args.d = 2 if args.d is None else args.d
        if args.p is None and args.grid is None and args.family != "matrix":
            args.p = sample.table.width // modes_per_site(args.family)
        network = network_from(args)
    given = {name: getattr(args, name) for name in (*_POINT_OPTIONS, "header")}
    read = partial(
        points_in, sample, network.shape, note=lambda line: report.note(args, prefix + line), **given
    )
    return Asked(network, current_stop().wait_for(read), sample.signs)


def keywords(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """A library function's keywords: the options `names`, and those of effort that the command has."""
    effort = (name for name in ("seed", "jobs", "budget", "timeout") if name in args)
    return {name: getattr(args, name) for name in (*names, *effort)}
