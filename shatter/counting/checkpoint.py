"""The file in which a long count keeps its state.

It is JSON with a checksum, which shows damage. It is no certificate: a count that resumes believes it.
"""

import base64
import dataclasses
import json
import threading
import time
import zlib
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from shatter.counting.regions import Regions
from shatter.counting.vectors import Coordinates, parts_of, radicand_of
from shatter.counting.walk.census import Census, Layer, Slicing
from shatter.counting.walk.walker import Branches
from shatter.model import limits
from shatter.model.arithmetic import Rational
from shatter.model.errors import InputError
from shatter.model.limits import read_bytes
from shatter.runtime.atomic import PathLike, checksum, with_checksum
from shatter.runtime.guard import Output
from shatter.runtime.slices import SLICE, SliceOver

FORMAT, VERSION = "shatter-count", 1

_SECONDS_BETWEEN = 2.0
_SHARE_OF_TIME = 1 / 30
_MOST_BYTES = 2**31  # of one array, unpacked


def _packed(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data, 1)).decode()


def _unpacked(text: str) -> bytes:
    return zlib.decompressobj().decompress(base64.b64decode(text), _MOST_BYTES)


def _packed_numbers(numbers: Any) -> str:
    """In hexadecimal, which has no limit on its length."""
    return _packed(" ".join(map(hex, numbers)).encode())


def _numbers(text: str) -> tuple[int, ...]:
    return tuple(int(word, 16) for word in _unpacked(text).split())


def _packed_fractions(values: Sequence[Rational]) -> str:
    return _packed_numbers(part for value in values for part in value.as_integer_ratio())


def _fractions(text: str) -> tuple[Fraction, ...]:
    numbers = _numbers(text)
    return tuple(map(Fraction, numbers[::2], numbers[1::2]))


def _slicing(saved: dict[str, Any], n: int) -> Slicing:
    base, generators, order = saved["group"]
    if any(sorted(each) != list(range(2 * n)) for each in generators):
        raise ValueError
    group = tuple(base), tuple(map(tuple, generators)), order
    return Slicing(group, saved["count"], _fractions(saved["found"]), saved["done"], saved["covered"])


def _encoded(census: Census) -> dict[str, Any]:
    with census.lock:
        layer, covers, slicing = census.layer, census.covers, census.slicing
        return {
            **{name: getattr(census, name) for name in ("n", "rank", "attempt", "covered")},
            "bases": _packed(layer.bases.astype("<u2").tobytes()),
            "weights": _packed_numbers([layer.denominator, *layer.weights]),
            "whitney": _packed_fractions(layer.whitney),
            "images": _packed(b"".join(covers)),
            "covers": _packed_numbers(number for cover in covers.values() for number in cover),
            "pending": census.pending and list(map(dataclasses.astuple, census.pending)),
            "sums": _packed_numbers(census.sums),
            "slicing": slicing and vars(slicing) | {"found": _packed_fractions(slicing.found)},
        }


def _decoded(part: dict[str, Any]) -> Census:
    n, rank, whitney = part["n"], part["rank"], _fractions(part["whitney"])
    denominator, *weights = _numbers(part["weights"])
    bases = np.frombuffer(_unpacked(part["bases"]), "<u2").reshape(len(weights), len(whitney) - 1)
    images, numbers = np.frombuffer(_unpacked(part["images"]), f"V{-(-n // 8)}"), _numbers(part["covers"])
    covers = dict(zip(images.tolist(), map(list, zip(*[iter(numbers)] * 3)), strict=True))
    pending = part["pending"]
    if pending is not None:
        pending = tuple(Branches(first, last, tuple(path), *rest) for first, last, path, *rest in pending)
    layer = Layer(bases, tuple(weights), denominator, whitney)
    census = Census(n, rank, part["attempt"], layer, part["covered"], covers, pending, _numbers(part["sums"]))
    census.slicing = part["slicing"] and _slicing(part["slicing"], n)
    # The kernels do not check their indices.
    left = rank - layer.rank
    inside = bases.max(initial=0) < n and all(0 <= vector < n for vector in numbers[1::3])
    if not inside or (layer.rank and left < 3) or not all(_fits(span, left, layer) for span in pending or ()):
        raise ValueError
    return census


def _fits(span: Branches, rank: int, layer: Layer) -> bool:
    in_order = 0 <= span.first < span.last <= len(layer.weights) and 0 <= span.start <= span.stop
    in_depth = 3 <= span.rank == rank - len(span.path) and min(span.path, default=0) >= 0
    return in_order and in_depth and span.weighted == (layer.rank > 0)


def _question(vectors: Sequence[Coordinates]) -> str:
    radicand = radicand_of(vectors[0])
    return checksum([hex(radicand), [" ".join(map(hex, parts_of(vector))) for vector in vectors]])


def _censuses(data: bytes | str, question: str) -> list[Census]:
    try:
        document = json.loads(data)
        if document["format"] != FORMAT:
            raise ValueError
    except (ValueError, TypeError, KeyError, RecursionError):
        raise InputError("it is not the checkpoint of a count of half-spaces") from None
    if document.get("version") != VERSION:
        raise InputError("it is from another release, which uses another format")
    try:
        if document.pop("checksum") != checksum(document):
            raise ValueError
        if document["question"] == question:
            return list(map(_decoded, document["parts"]))
    except (ValueError, TypeError, KeyError, ZeroDivisionError, zlib.error):
        raise InputError("it is damaged") from None
    raise InputError("it is for other points or thresholds, or for another order of them")


def resumed(path: PathLike, vectors: Sequence[Coordinates]) -> list[Census]:
    """The state that an earlier count of these vectors left in this file."""
    data = read_bytes(path)
    try:
        return _censuses(data, _question(vectors))
    except InputError as error:
        raise InputError(f"cannot resume from {path}: {error}") from None


class _Saved(NamedTuple):
    """A file's contents, and something that is larger for a count that has got further."""

    data: bytes
    advance: list[tuple[int, ...]]


def _advance(censuses: Sequence[Census]) -> list[tuple[int, ...]]:
    return [
        (each.finished, each.settled, each.bounds()[0], each.layer.rank, each.covered) for each in censuses
    ]


def _contents(new: _Saved) -> bytes:
    limits.require_within(len(new.data), limits.FILE_BYTES, "bytes in the checkpoint")
    return new.data


class CheckpointFile:
    """The file for the state of `regions`. A state of the same count that has got further stays in it."""

    def __init__(self, path: PathLike, regions: Regions, force: bool) -> None:
        self._regions = regions
        self._question = _question(regions.vectors)
        self._due = time.monotonic() + _SECONDS_BETWEEN
        self._writing = threading.Lock()
        self.output = Output(path, _contents, self._read, lambda a, b: a.advance >= b.advance, force=force)

    def _read(self, data: bytes) -> _Saved:
        return _Saved(b"", _advance(_censuses(data, self._question)))

    def write(self, final: bool) -> None:
        with self._writing:  # the count may have been left behind while it wrote
            censuses = self._regions.censuses
            parts = list(map(_encoded, censuses))
            document = {"format": FORMAT, "version": VERSION, "question": self._question, "parts": parts}
            self.output.offer(_Saved(with_checksum(document), _advance(censuses)), final)

    def write_if_due(self) -> None:
        """Write every few seconds, or so seldom that it takes a small share of the time."""
        if (this := SLICE.get()) and this.is_over():  # a batch goes on with another slice
            self.write(final=False)
            raise SliceOver
        if (started := time.monotonic()) >= self._due:
            self.write(final=False)
            ended = time.monotonic()
            self._due = ended + max(_SECONDS_BETWEEN, (ended - started) / _SHARE_OF_TIME)
