"""The table of options, which serves the command line, job files and the public Python functions.

An option's name is its key in a job file. `commands/table.py` says which commands take it.
"""

import contextlib
import contextvars
import functools
import inspect
import json
import shlex
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple, ParamSpec, TypeVar

from shatter.runtime import kinds
from shatter.runtime.arguments import require_network, wrong_type
from shatter.runtime.kinds import CHANCE, FLAG, INPUT, OUTPUT, SIZE, SIZES, TEXT, WORD, Kind, choice, integer


class Option(NamedTuple):
    """`metavar` stands for the value in the help. A `positional` option has no flag, and may be `optional`.

    A flag that is false counts as not given, unless it is `negatable`.
    """

    kind: Kind
    help: str
    metavar: str | None = None
    positional: bool = False
    optional: bool = False
    negatable: bool = False


METHODS = ("auto", "search", "enumerate")
WITNESSES = ("star", "middle-core", "blocks", "core", "fibres", "tangent")

OPTIONS = {
    # The network
    "network": Option(TEXT, "a family, or einsum", "NETWORK", positional=True),
    "d": Option(SIZE, "the size of every mode"),
    "r": Option(
        kinds.RANKS, "the rank: the size of every bond, or a list: per bond (tt, tr) or mode (tucker)"
    ),
    "p": Option(SIZE, "the number of modes; for mpo, of sites"),
    "shape": Option(SIZES, "the size of each mode, as 3,4,5"),
    "grid": Option(kinds.GRID, "rows and columns of peps, as 2x3"),
    "sizes": Option(kinds.LETTER_SIZES, "the size of each letter of an equation, as i=3,a=2"),
    "shapes": Option(kinds.SHAPES, "or the shape of each of its cores, as 3x2,4x2"),
    "tie": Option(kinds.TIES, "equal cores, counted from 0, as 0,2,4; repeatable", "CORES"),
    "fix": Option(kinds.FIXED_CORES, "a core's values; repeatable", "CORE=FILE"),
    "nonnegative": Option(FLAG, "no negative entries in the cores that are not fixed"),
    # The points
    "indices": Option(INPUT, "entries of the tensor, counted from 0", "FILE"),
    "factors": Option(INPUT, "product inputs: the modes' vectors one after another", "FILE"),
    "points": Option(INPUT, "dense tensors, flattened in C order", "FILE"),
    "data": Option(INPUT, "raw data, one column per mode; --p and --d are optional", "FILE"),
    "features": Option(
        choice("trig", "linear")._replace(rich=True),
        "the feature map for --data: trig (default) or linear",
        "NAME",
    ),
    "range": Option(
        kinds.ENDS,
        "scale --data from this range, as 0,255, or a pair for each column (default: its extremes)",
        "LOW,HIGH",
    ),
    "thresholds": Option(INPUT, "one threshold per point (default: all 0)", "FILE"),
    "threshold": Option(WORD, "or one threshold for all the points", "NUMBER"),
    "ids": Option(
        FLAG, "number each column's distinct values in --indices, text or not; they give the shape"
    ),
    "one_based": Option(FLAG, "the indices are counted from 1"),
    "columns": Option(WORD, "names, numbers from 1 and ranges, as 2-5,age; ^id leaves one out", "LIST"),
    "label_column": Option(WORD, "the column of labels, by name or number; it is no coordinate", "NAME"),
    "header": Option(FLAG, "whether a file's first row is a header, where that is in doubt", negatable=True),
    "skip_rows": Option(
        integer(0), "the first N lines of the points or signs are no data; they may name the columns", "N"
    ),
    "witness": Option(choice(*WITNESSES), f"a built-in set of points: {', '.join(WITNESSES)}", "NAME"),
    # The signs
    "pattern": Option(TEXT, "one sign per point; write --pattern=-+- with the ="),
    "labels": Option(INPUT, "one label per point: numbers or text", "FILE"),
    "positive": Option(
        WORD,
        "the label that gets +, several as 0,2,4, or a test as '>0' "
        "(default, of two: the larger number, or the alphabetically later text)",
        "VALUE",
    ),
    "signs": Option(INPUT, "for matrix: rows of + and -, or 1 and -1, with empty cells free", "FILE"),
    # What is asked
    "cores": Option(INPUT, "sparse cores from your own proof that the points are shattered", "FILE"),
    "method": Option(
        choice(*METHODS),
        "search takes no hint from a construction; enumerate confirms all 2^k patterns one by one",
        "{auto,search,enumerate}",
    ),
    "affine": Option(FLAG, "halfspaces: they need not pass through 0"),
    "polynomial": Option(FLAG, "halfspaces: add the characteristic polynomial and bounded regions"),
    "list": Option(FLAG, "halfspaces: print each dichotomy and a separator"),
    "margin": Option(FLAG, "widen the margin as far as possible, and bound it from above"),
    "dtype": Option(
        choice("float64", "float32", "float16")._replace(rich=True),
        "give cores in float64, float32 or float16, whose signs are tested in that type",
        "TYPE",
    ),
    "sample": Option(SIZE, "try N random labellings, and bound the share that is realisable", "N"),
    "confidence": Option(CHANCE, "of that bound (default 0.95)", "LEVEL"),
    "inputs": Option(
        choice("indices", "factors", "dense"),
        "tensor entries, product inputs, or any tensors",
        "{indices,factors,dense}",
    ),
    "samples": Option(SIZE, "add the generalisation bound for N samples", "N"),
    "delta": Option(CHANCE, "the chance that it fails (default 0.05)", "X"),
    "classes": Option(integer(2), "add the Natarajan dimension for C classes", "C"),
    "label_core": Option(
        integer(0), "the core that gets the class index, counted from 0 (default: a middle core or root)", "N"
    ),
    "exact": Option(FLAG, "find the VC-dimension on tensor entries exactly, for up to 32 entries"),
    "explain": Option(FLAG, "print the proof, step by step"),
    "vary": Option(choice("d", "r", "p"), "the axis of the plot (default: p, else d, else r)", "{d,r,p}"),
    "values": Option(SIZES, "its values, as 2,4,8 (default: up to the given one)"),
    "as_printed": Option(FLAG, "take the form printed in Khavari (2022), without its correction"),
    "expect": Option(
        choice("shattered", "realised", "refuted", "undecided"),
        "fail on any other verdict",
        "{shattered,realised,refuted,undecided}",
    ),
    # Effort
    "seed": Option(integer(0), "the same seed gives the same result (default 0)"),
    "jobs": Option(kinds.WORKERS, "workers for a long run (default: every core)"),
    "budget": Option(SIZE, "solver steps before giving up", "STEPS"),
    "timeout": Option(kinds.SECONDS, "stop after this long and report what is known", "SECONDS"),
    "memory": Option(
        kinds.GIGABYTES, "the most that a file may need (default: 1.3, more for a long file)", "GB"
    ),
    # Batches
    "backend": Option(kinds.NAME, "run on this joblib backend, such as loky or ray", "NAME"),
    "scheduler": Option(TEXT, "run on this dask.distributed cluster", "ADDRESS"),
    "dry_run": Option(FLAG, "list the jobs and their state, and run none"),
    "grace": Option(kinds.SECONDS, "how long past its timeout a job may run"),
    "spread": Option(FLAG, "whether a job gets all the workers"),
    # Output
    "out": Option(OUTPUT, "write the proof, as a JSON certificate for check", "FILE"),
    "save_cores": Option(OUTPUT, "write the cores as NumPy arrays, which --cores reads", "FILE.npz"),
    "plot": Option(OUTPUT, "draw a figure (.png, .pdf or .svg)", "FILE"),
    "resume": Option(kinds.PATH, "go on from the file that --out wrote", "FILE"),
    "force": Option(FLAG, "replace an output file whatever it holds"),
    "json": Option(FLAG, "print one JSON object"),
    "latex": Option(FLAG, "print the results as one table for a paper"),
}

_PYTHON_NAMES = {"range": "data_range", "points": "dense"}
_PYTHON_METHODS = {"json": ".as_json()", "explain": ".explain()"}  # of a result
_CALLBACKS = ("progress", "note")

Interface = Literal["python", "command line", "job file"]
_INTERFACE = contextvars.ContextVar[Interface]("interface", default="python")


@contextlib.contextmanager
def asked_through(interface: Interface) -> Iterator[None]:
    """Within the block, messages name options as this interface spells them."""
    token = _INTERFACE.set(interface)
    try:
        yield
    finally:
        _INTERFACE.reset(token)


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def spelt(name: str, value: Any = None) -> str:
    """The option as the user would write it, with the `value` if there is one.

    >>> spelt("positive"), spelt("header", False), spelt("json")
    ('positive=', 'header=False', '.as_json()')
    >>> with asked_through("command line"):
    ...     spelt("positive"), spelt("header", False), spelt("label_column", "my class")
    ('--positive', '--no-header', "--label-column 'my class'")
    >>> with asked_through("job file"):
    ...     spelt("positive"), spelt("header", False)
    ('positive', 'header = false')
    """
    if _INTERFACE.get() == "python":
        keyword = _PYTHON_NAMES.get(name, name)
        return _PYTHON_METHODS.get(name) or (f"{keyword}=" if value is None else f"{keyword}={value!r}")
    if _INTERFACE.get() == "job file":
        return name if value is None else f"{name} = {json.dumps(value, ensure_ascii=False)}"
    if value is None or value is True:
        return flag_of(name)
    if value is False:
        return flag_of(f"no_{name}")
    return f"{flag_of(name)} {shlex.quote(str(value))}"


def require_option(name: str, value: Any, kind: Kind | None = None) -> None:
    """Raise `InputError` unless the value is of the `kind`, which by default is the one in the table."""
    kind = kind or OPTIONS[name].kind
    if not kind.accepts(value):
        raise wrong_type(spelt(name).removesuffix("="), kind.words, value)


def _kind_in_python(parameter: inspect.Parameter) -> Kind | None:
    if isinstance(parameter.default, bool):
        return FLAG
    if parameter.name in _CALLBACKS:
        return kinds.FUNCTION
    if parameter.name in OPTIONS and not OPTIONS[parameter.name].kind.rich:
        return OPTIONS[parameter.name].kind
    return None


P = ParamSpec("P")
T = TypeVar("T")


def checked_arguments(function: Callable[P, T]) -> Callable[P, T]:
    """Have a public function check its network, flags and callbacks, and each argument that is in the table.

    None is accepted where it is the default. Arguments of a `rich` kind are left to the function.
    """
    signature = inspect.signature(function)

    @functools.wraps(function)
    def checking(*arguments: P.args, **keywords: P.kwargs) -> T:
        for name, value in (dict(zip(signature.parameters, arguments)) | keywords).items():
            parameter = signature.parameters.get(name)
            if parameter is None or (value is None and parameter.default is None):
                continue
            if name == "network":
                require_network(value)
            elif kind := _kind_in_python(parameter):
                require_option(name, value, kind)
        return function(*arguments, **keywords)

    return checking
