"""The kinds of value that options take: how each is read from a command line, and how it is checked."""

import os
from collections.abc import Callable, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

from shatter.model.errors import InputError


class Kind(NamedTuple):
    """`accepts` tests a value, and `words` say what it must be.

    `parse` reads the text of a command line, and raises `ValueError` unless that is like the `example`.
    A flag has no text. If the option can be repeated, `gather` makes one value of all that were parsed.

    `whole` is list or dict if a job file writes one value as that, which would otherwise be a grid.
    A `rich` kind may be an array or another object in Python, and is then checked by what reads it.
    """

    words: str
    accepts: Callable[[Any], bool]
    parse: Callable[[str], Any] | None = str
    example: str = ""
    gather: Callable[[list[Any]], Any] | None = None
    whole: type | None = None
    rich: bool = False


def _is_number(value: Any, kind: type = Real) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def _is_flag(value: Any) -> bool:
    """Text such as "no" would count as true."""
    return getattr(value, "ndim", 0) == 0 and value in (True, False)


def _is_path(value: Any) -> bool:
    """`open` would take an integer for a file descriptor, and close it."""
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    return isinstance(text, str) and text != "" and "\0" not in text


def integer(least: int) -> Kind:
    words = f"an integer of at least {least}"
    return Kind(words, lambda value: _is_number(value, Integral) and value >= least, int)


def choice(*choices: str) -> Kind:
    return Kind("one of " + ", ".join(choices), lambda value: isinstance(value, str) and value in choices)


def _list_of(item: Kind, words: str, example: str, separator: str = ",") -> Kind:
    def accepts(value: Any) -> bool:
        return isinstance(value, list) and all(map(item.accepts, value))

    def parse(text: str) -> list[Any]:
        assert item.parse
        return [item.parse(part) for part in text.lower().split(separator)]

    return Kind(words, accepts, parse, example, whole=list, rich=True)


TEXT = Kind("text", lambda value: isinstance(value, str), rich=True)
NAME = TEXT._replace(rich=False)
WORD = Kind("text or a number", lambda value: isinstance(value, str | Real), rich=True)
FLAG = Kind("true or false", _is_flag, None)
FUNCTION = Kind("a function", callable)

PATH = Kind("a path", _is_path)
INPUT = Kind("a path", _is_path, rich=True)
"""A file that is only read."""
OUTPUT = Kind("a path", _is_path)
"""A file or folder that is written."""
INPUTS = Kind("paths", lambda paths: all(map(_is_path, paths)), gather=list)

SIZE = integer(1)
WORKERS = Kind(
    "an integer of at least 1, or -1 for every core",
    lambda value: integer(-1).accepts(value) and value != 0,
    int,
)
NUMBER = Kind("a number", _is_number, float)
SECONDS = Kind("a positive number of seconds", lambda value: _is_number(value) and value > 0, float)
GIGABYTES = SECONDS._replace(words="a positive number of gigabytes")
CHANCE = Kind("a number between 0 and 1", lambda value: _is_number(value) and 0 < value < 1, float)

NUMBERS = _list_of(NUMBER, "a list of numbers", "1,2.5,4")
SIZES = _list_of(SIZE, "a list of integers of at least 1", "3,4,5")
GRID = _list_of(SIZE, SIZES.words, "2x3", separator="x")
SHAPES = _list_of(GRID, "a list of shapes, each of integers of at least 1", "3x2,4x2")
RANKS = SIZES._replace(
    words="an integer of at least 1, or a list of them",
    accepts=lambda value: SIZE.accepts(value) or SIZES.accepts(value),
    whole=None,
)
ENDS = Kind(
    "two numbers, or two for each column",
    lambda ends: isinstance(ends, list) and len(ends) % 2 == 0 and all(map(WORD.accepts, ends)),
    lambda text: text.split(","),
    whole=list,
    rich=True,
)

_CORES = _list_of(integer(0), "lists of cores, such as [[0, 2], [1, 3]]", "0,2,4")


def _are_ties(tie: Any) -> bool:
    """One group of cores, or several. No group is empty, so that [[], [0, 2]] is a grid of two values."""
    return _CORES.accepts(tie) or (
        isinstance(tie, list) and all(_CORES.accepts(group) and group for group in tie)
    )


TIES = _CORES._replace(
    accepts=_are_ties,
    gather=list,
)


def _parse_letter_sizes(text: str) -> dict[str, int]:
    pairs = [part.split("=") for part in text.split(",")]
    # An index may be a rare kind of space, so only the usual kinds are stripped.
    sizes = {letter.strip(" \t\r\n"): int(size) for letter, size in pairs}
    if len(sizes) < len(pairs):
        raise ValueError
    return sizes


LETTER_SIZES = Kind(
    "a size of at least 1 for each letter, such as { i = 3 }",
    lambda sizes: isinstance(sizes, dict) and all(map(SIZE.accepts, sizes.values())),
    _parse_letter_sizes,
    "i=3,a=2, with each letter once",
    whole=dict,
    rich=True,
)


def _parse_fixed_core(text: str) -> tuple[int, str]:
    core, path = text.split("=", 1)
    if not path or int(core) < 0:
        raise ValueError
    return int(core), path


def fixed_cores(pairs: Sequence[tuple[Any, Any]]) -> dict[Any, Any]:
    """A dict from pairs of a core and its values."""
    if len(dict(pairs)) < len(pairs):
        raise InputError("fix names one core twice")
    return dict(pairs)


def _are_fixed_cores(fix: Any) -> bool:
    """A batch has read each file already, and gives a tuple of its entries."""
    return isinstance(fix, dict) and all(
        str(core).isdecimal() and (_is_path(source) or isinstance(source, tuple))
        for core, source in fix.items()
    )


FIXED_CORES = Kind(
    'a table of cores and their files, such as { 0 = "core.npy" }',
    _are_fixed_cores,
    _parse_fixed_core,
    "0=core.npy",
    gather=fixed_cores,
    whole=dict,
    rich=True,
)
