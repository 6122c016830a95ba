"""The file (certificate.md, "The file"): JSON, and the kinds of value in it.

Every condition in this program is a call of `need`. If one fails, the file is not valid.
"""

import json
import math
import re
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import Any


class Invalid(Exception):
    """The file is ill-formed, or does not prove its claim."""


class TooLarge(Exception):
    """Checking would take too long. This says nothing about the claim."""


class NotConfirmed(Exception):
    """Bounds were too coarse to show that a leaf holds, or that it does not."""


def need(condition: object, complaint: str) -> None:
    if not condition:
        raise Invalid(complaint)


@contextmanager
def within(place: str) -> Iterator[None]:
    """Put the place in front of any complaint."""
    try:
        yield
    except Invalid as error:
        raise Invalid(f"{place}: {error}") from None


class Clock:
    """The processor time at which work on the present file must be over."""

    deadline = math.inf


def afford(seconds: float | Fraction) -> None:
    """Give up now, if work that is expected to take so long would end after the deadline."""
    if seconds > Clock.deadline - time.process_time():
        more = f"about {round(seconds):,} s more" if seconds < 10**9 else "years"
        raise TooLarge(f"it needs {more}" if seconds >= 1 else "time ran out")


def unpacked(data: bytes) -> bytes:
    if not data.startswith(b"\x1f\x8b"):
        return data
    stream = zlib.decompressobj(wbits=31)
    pieces = []
    while not stream.eof:
        pieces.append(stream.decompress(data, 2**24))
        need(pieces[-1] or stream.eof, "the gzip stream is cut short")
        data = stream.unconsumed_tail
        afford(len(pieces) ** 2 / 2)  # memory runs out before time does
    need(not stream.unused_data, "something follows the gzip stream")
    return b"".join(pieces)


def parse(data: bytes) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        need(len(found := dict(pairs)) == len(pairs), "an object has a key twice")
        return found

    try:
        text = unpacked(data).removeprefix(b"\xef\xbb\xbf").decode("ascii")
        afford(len(text) * 1e-7)
        return json.loads(text, object_pairs_hook=unique)
    except (ValueError, RecursionError, zlib.error) as error:
        raise Invalid(f"it is not JSON in ASCII, plain or gzipped ({error})") from None


def keys(value: Any, required: str, optional: str = "") -> None:
    """The value is an object with all the required keys, and no others but optional ones."""
    need(type(value) is dict, f"expected an object with the keys: {required}")
    missing = set(required.split()) - set(value)
    unknown = set(value) - set(f"{required} {optional}".split())
    need(not missing, f"missing key: {' '.join(sorted(missing))}")
    need(not unknown, f"unknown key: {' '.join(sorted(unknown))[:80]}")
    need(None not in value.values(), "a value is null")


def one_of(value: Any, names: Any, what: str) -> str:
    need(type(value) is str and value in names, f"{what} must be one of: {', '.join(names)}")
    return value


def items(value: Any, length: int | None = None) -> list[Any]:
    need(type(value) is list, "expected a list")
    need(length in (None, len(value)), "a list has the wrong length")
    return value


def integers(value: Any, length: int | None = None) -> list[int]:
    need(set(map(type, items(value, length))) <= {int}, "expected integers")
    return value


def integer(value: Any, least: int) -> int:
    need(type(value) is int and value >= least, f"expected an integer of at least {least}")
    return value


def places(value: Any, count: int, length: int | None = None) -> list[int]:
    """A list of numbers, each of which names one of `count` things."""
    numbers = integers(value, length)
    need(not numbers or 0 <= min(numbers) <= max(numbers) < count, "a number names what does not exist")
    return numbers


def place(value: Any, count: int) -> int:
    return places([value], count)[0]


def distinct(numbers: list[int]) -> list[int]:
    need(len(set(numbers)) == len(numbers), "a list has a number twice")
    return numbers


def increasing(numbers: list[int]) -> list[int]:
    need(distinct(numbers) == sorted(numbers), "a list is not increasing")
    return numbers


def rational(value: Any) -> Fraction | int:
    if type(value) is int:
        return value
    need(
        type(value) is str and re.fullmatch("-?[0-9]{1,4000}/[1-9][0-9]{0,3999}", value),
        "expected a rational",
    )
    return Fraction(*map(int, value.split("/")))


def sparse_vector(value: Any, length: int) -> dict[int, int]:
    """A vector of that length, as its listed positions and their values."""
    keys(value, "values", "at")
    values = integers(value["values"])
    need(len(values) <= length, "a vector is too long")
    at = increasing(places(value["at"], length, len(values))) if "at" in value else range(len(values))
    return dict(zip(at, values))
