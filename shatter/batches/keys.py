"""The keys of a job file: which commands take each one, and what its values may be."""

import difflib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from shatter.commands.verify import METHODS
from shatter.constructions.catalogue import WITNESSES
from shatter.inputs.features import FEATURE_MAPS
from shatter.model.errors import InputError
from shatter.model.points import KINDS

COMMANDS = ("verify", "realise", "count", "rank", "bounds", "grow")
NETWORK_KEYS = ("d", "r", "p", "shape", "grid", "sizes")
CONSTRAINT_KEYS = ("tie", "nonnegative")
FILE_KEYS = ("indices", "factors", "points", "data", "thresholds", "labels", "signs", "cores")


@dataclass(frozen=True)
class Value:
    """One kind of value, in words and as a test."""

    words: str
    accepts: Callable[[Any], bool]


def _integer(least: int) -> Value:
    return Value(f"an integer of at least {least}", lambda value: type(value) is int and value >= least)


def _choice(choices: Sequence[str]) -> Value:
    return Value("one of " + ", ".join(choices), lambda value: value in choices)


def _below(words: str, most: float) -> Value:
    return Value(words, lambda value: type(value) in (int, float) and 0 < value < most)


def _all_sizes(values: Iterable[Any]) -> bool:
    return all(map(_SIZE.accepts, values))


def _is_group(cores: Any) -> bool:
    return type(cores) is list and len(cores) > 0 and all(map(_integer(0).accepts, cores))


_SIZE = _integer(1)
_SIZES = Value("a list of positive integers", lambda value: type(value) is list and _all_sizes(value))
_TEXT = Value("text", lambda value: type(value) is str)
_FLAG = Value("true or false", lambda value: type(value) is bool)
_SECONDS = _below("a positive number of seconds, under 10^9", 10**9)
_WORD = Value("text or a number", lambda value: type(value) in (str, int, float, bool))
_ENDS = Value(
    "two numbers, such as [0, 255]",
    lambda ends: type(ends) is list and len(ends) == 2 and all(type(end) in (int, float) for end in ends),
)

_TIES = Value(
    "lists of cores, such as [[0, 2], [1, 3]]",
    lambda tie: _is_group(tie) or (type(tie) is list and all(map(_is_group, tie))),
)
_FIXES = Value(
    'a table of cores and their files, such as { 0 = "core.npy" }',
    lambda fix: (
        type(fix) is dict and all(core.isdecimal() and type(file) is str for core, file in fix.items())
    ),
)

VALUES = {
    "network": _TEXT,
    "d": _SIZE,
    "r": Value("a positive integer or a list of them", lambda r: _SIZE.accepts(r) or _SIZES.accepts(r)),
    "p": _SIZE,
    "shape": _SIZES,
    "grid": _SIZES,
    "sizes": Value(
        "a table such as { i = 3 }", lambda sizes: type(sizes) is dict and _all_sizes(sizes.values())
    ),
    "tie": _TIES,
    "fix": _FIXES,
    **dict.fromkeys(FILE_KEYS, _TEXT),
    **dict.fromkeys(("one_based", "header", "affine", "polynomial", "spread", "nonnegative"), _FLAG),
    "features": _choice(tuple(FEATURE_MAPS)),
    "range": _ENDS,
    "columns": Value('text such as "2-5,age"', _TEXT.accepts),
    "label_column": _WORD,
    "positive": _WORD,
    "pattern": _TEXT,
    "sample": _SIZE,
    "confidence": _below("a number between 0 and 1", 1),
    "witness": _choice(WITNESSES),
    "method": _choice(METHODS),
    "inputs": _choice(KINDS),
    "samples": _SIZE,
    "classes": _integer(2),
    "label_core": _integer(0),
    "delta": _below("a number between 0 and 1", 1),
    "seed": _integer(0),
    "budget": _SIZE,
    "timeout": _SECONDS,
    "grace": _SECONDS,
}

_ALWAYS = ("network", "timeout", "grace")
_NETWORK = (*_ALWAYS, *NETWORK_KEYS, *CONSTRAINT_KEYS, "fix", "budget")
_ROWS = ("points", "data", "header", "columns", "label_column")
_POINTS = (*_NETWORK, *_ROWS, "seed", "indices", "factors", "features", "range", "thresholds", "one_based")
_TREE = (*_POINTS, "spread")
_SIGNS = ("pattern", "labels", "positive")
KEYS = {
    "verify": (*_TREE, "witness", "cores", "method"),
    "count": _TREE,
    "sample": (*_TREE, "sample", "confidence"),
    "halfspaces": (*_ALWAYS, *_ROWS, "affine", "thresholds", "polynomial", "spread"),
    "realise": (*_POINTS, *_SIGNS, "witness"),
    "separate": (*_ALWAYS, *_ROWS, *_SIGNS, "thresholds", "affine"),
    "rank": (*(key for key in _POINTS if key not in ("r", "sizes", "fix")), "labels", "positive", "signs"),
    "bounds": (*_NETWORK, "samples", "delta", "classes", "label_core"),
    "grow": (*_NETWORK, "seed", "inputs", "spread"),
}
"""By the kind of job, which is its command unless `COMMAND_OF` has it."""
COMMAND_OF = {"sample": "count", "halfspaces": "count", "separate": "realise"}
HALFSPACES = {"count": "halfspaces", "realise": "separate"}
"""The kind of job for a command whose network is the word halfspaces."""


def require_known(names: Iterable[str], known: Sequence[str], what: str = "key") -> None:
    """Refuse the first name that is not known, and suggest the nearest that is."""
    for name in names:
        if name not in known:
            nearest = difflib.get_close_matches(str(name), known, 1)
            advice = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(known)}"
            raise InputError(f"unknown {what} {name!r}; {advice}")


def _range(key: str, ends: dict[str, Any]) -> range:
    require_known(ends, ("from", "to", "step"), f"key in the range of {key},")
    first, last, step = ends.get("from"), ends.get("to"), ends.get("step", 1)
    if not (type(first) is type(last) is type(step) is int and first <= last < 2**62 and first >= 0 < step):
        raise InputError(f"a range of {key} is written {{ from = 1, to = 5 }}, with an optional step")
    return range(first, last + 1, step)


def axis(key: str, written: Any) -> Sequence[Any]:
    """The values that a key takes in the grid: one, a list, or a range that includes both ends."""
    values: Sequence[Any] = [written]
    if type(written) is dict and key not in ("sizes", "fix"):
        values = _range(key, written)
    elif type(written) is list and not (
        VALUES[key] in (_SIZES, _ENDS, _TIES) and written and VALUES[key].accepts(written)
    ):
        values = written
    if not values:
        raise InputError(f"{key} is an empty list")
    for value in (values[0], values[-1]) if isinstance(values, range) else values:
        if not VALUES[key].accepts(value):
            raise InputError(f"{key} must be {VALUES[key].words}, got {value!r:.60}")
    return values
