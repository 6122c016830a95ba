"""Points as tables of their distinct vectors, which `checker/stored_points.py` reads."""

import base64
from collections.abc import Iterator
from typing import Any

import numpy as np

from shatter.checker.stored_points import table_columns
from shatter.model.arithmetic import chunks
from shatter.model.doubles import bits_of
from shatter.model.points import Points, numbered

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
    seen: dict[Any, int] = {}
    return np.array([seen.setdefault(x.as_integer_ratio(), len(seen)) for x in values], np.uint64)[places]


def first_equal(keys: np.ndarray) -> np.ndarray:
    """For each row of unsigned integers, the first row that equals it."""
    rng = np.random.default_rng(0)
    while True:
        weights = rng.integers(0, 2**64, (2, keys.shape[1]), np.uint64)
        # Sorting one word for each row is many times faster than sorting the rows.
        words = [
            keys[part] @ weights[0] + (keys[part] >> np.uint64(32)) @ weights[1] for part in _parts(keys)
        ]
        digests, places = numbered(np.concatenate(words))
        first = np.full(len(digests), len(keys))
        np.minimum.at(first, places, np.arange(len(keys)))
        first = first[places]
        if all(np.array_equal(keys.take(first[part], axis=0), keys[part]) for part in _parts(keys)):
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
    codes = np.empty((len(points), len(columns) // width), np.uint32)
    vectors = []
    vector_keys = []
    count = 0
    for part in _parts(keys):
        own = keys[part].take(columns, axis=1).reshape(-1, width)
        new, places = _first_appearances(own)
        codes[part] = count + places.reshape(-1, codes.shape[1])
        count += len(new)
        vector_keys.append(own[new])
        vectors.append(points.numbers[part].take(columns, axis=1).reshape(-1, width)[new])
    new, places = _first_appearances(np.concatenate(vector_keys))
    return np.concatenate(vectors)[new], _shortest(places)[codes]


def _shortest(codes: np.ndarray) -> np.ndarray:
    return codes.astype(np.min_scalar_type(codes.max()).newbyteorder("<"), copy=False)


def _text(array: np.ndarray) -> str:
    return base64.b64encode(array.tobytes()).decode()


def tabulate(points: Points) -> dict[str, Any]:
    """The keys `vectors` and `rows` for factors or dense points. Vectors are listed as they first appear."""
    keys = number_keys(points)
    tables = []
    codes = []
    places = table_columns([span.stop - span.start for span in points.spans])
    for width, (_, columns) in places.items():
        table, own = _table(points, keys, columns, width)
        tables.append(_text(bits_of(table).astype("<i8")) if points.in_doubles else table.tolist())
        codes.append(own)
    order = np.argsort(np.concatenate([blocks for blocks, _ in places.values()]))
    return {"vectors": tables, "rows": list(map(_text, _shortest(np.hstack(codes).take(order, axis=1))))}
