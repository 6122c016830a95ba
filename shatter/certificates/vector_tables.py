"""Points as tables of their distinct vectors, which `checker/stored_points.py` reads."""

import base64
from collections.abc import Iterator
from typing import Any

import numpy as np

from shatter.checker.stored_points import table_columns
from shatter.model.arithmetic import chunks
from shatter.model.doubles import bits_of
from shatter.model.points import Points, numbered_as_seen

_TOGETHER = 2**17  # numbers that are handled at once, so that no large set is copied whole
_MINUS_ZERO = -(2**63)  # its bits


def _parts(rows: np.ndarray) -> Iterator[slice]:
    return chunks(len(rows), 1 + _TOGETHER // rows.shape[1])


def number_keys(points: Points) -> np.ndarray:
    """An unsigned integer for each number of the points, equal exactly where the numbers are."""
    if points.kind == "indices":
        return points.numbers.astype(np.uint64)
    if points.in_doubles:
        bits = points.numbers.view(np.int64)
        return (bits_of(points.numbers) if bits.min() == _MINUS_ZERO else bits).view(np.uint64)
    values, places = points.distinct
    return np.array(numbered_as_seen(x.as_integer_ratio() for x in values), np.uint64)[places]


def first_equal(keys: np.ndarray) -> np.ndarray:
    """For each row of unsigned integers, the first row that equals it.

    Rows are hashed into slots, which is many times quicker than sorting them. Those that differ from the
    first row in their slot go round again.
    """
    rng = np.random.default_rng(0)
    first = np.arange(len(keys))
    waiting = np.arange(len(keys))
    while len(keys):
        bits = len(keys).bit_length()
        weights = rng.integers(0, 2**64, keys.shape[1], np.uint64)
        # A product forgets its factors' high bits, so those are first folded into the low ones.
        words = [(keys[part] ^ keys[part] >> 32) @ weights for part in _parts(keys)]
        slots = (np.concatenate(words) >> 64 - bits).view(np.int64)
        owners = np.full(2**bits, len(keys))
        np.minimum.at(owners, slots, np.arange(len(keys)))
        owners = owners.take(slots)
        first[waiting] = waiting.take(owners)
        differs = np.zeros(len(keys), bool)
        guests = np.flatnonzero(owners != np.arange(len(keys)))
        for part in chunks(len(guests), 1 + _TOGETHER // keys.shape[1]):
            rows = guests[part]
            unequal = np.flatnonzero(keys.take(owners[rows], axis=0) != keys.take(rows, axis=0))
            differs[rows[unequal // keys.shape[1]]] = True
        waiting = waiting[differs]
        keys = keys[differs]
    return first


def _first_appearances(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows that equal no earlier one, and the place of each row among those."""
    first = first_equal(keys)
    is_new = first == np.arange(len(first))
    return np.flatnonzero(is_new), (np.cumsum(is_new, dtype=np.uint32) - 1)[first]


def _table(
    points: Points, keys: np.ndarray, columns: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct vectors in these columns, and each point's codes. A few points at a time get a table of
    their own, and then those tables are merged."""

    def own_table(part: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        own = keys[part].take(columns, axis=1).reshape(-1, width)
        new, places = _first_appearances(own)
        row, block = np.divmod(new, len(columns) // width)
        vectors = points.numbers[part.start + row[:, None], columns.reshape(-1, width)[block]]
        return vectors, own[new], _shortest(places)

    vectors, vector_keys, codes = zip(*map(own_table, _parts(keys)))
    new, places = _first_appearances(np.concatenate(vector_keys))
    renumberings = np.split(_shortest(places), np.cumsum(list(map(len, vectors)))[:-1])
    merged = np.concatenate(list(map(np.take, renumberings, codes)))
    return np.concatenate(vectors)[new], merged.reshape(len(points), -1)


def _shortest(codes: np.ndarray) -> np.ndarray:
    return codes.astype(np.min_scalar_type(codes.max()).newbyteorder("<"), copy=False)


def _text(array: np.ndarray) -> str:
    return base64.b64encode(array.tobytes()).decode()


def tabulate(points: Points) -> dict[str, Any]:
    """The keys `vectors` and `rows` for factors or dense points. Vectors are listed as they first appear."""
    keys = number_keys(points)
    tables = []
    codes = []
    places = table_columns(points.widths)
    for width, (_, columns) in places.items():
        table, own = _table(points, keys, columns, width)
        tables.append(_text(bits_of(table).astype("<i8")) if points.in_doubles else table.tolist())
        codes.append(own)
    order = np.argsort(np.concatenate([blocks for blocks, _ in places.values()]))
    return {"vectors": tables, "rows": list(map(_text, _shortest(np.hstack(codes).take(order, axis=1))))}
