"""Points as tables of their distinct vectors, which `checker/stored_points.py` reads."""

import base64
from typing import Any

import numpy as np

from shatter.checker.stored_points import table_columns
from shatter.model.doubles import bits_of
from shatter.model.points import Points, numbered


def number_keys(points: Points) -> np.ndarray:
    """An unsigned integer for each number of the points, equal exactly where the numbers are."""
    if points.kind == "indices":
        return points.numbers.astype(np.uint64)
    if points.in_doubles:
        return bits_of(points.numbers).view(np.uint64)
    values, places = points.distinct
    seen: dict[Any, int] = {}
    return np.array([seen.setdefault(x.as_integer_ratio(), len(seen)) for x in values], np.uint64)[places]


def first_equal(keys: np.ndarray) -> np.ndarray:
    """For each row of unsigned integers, the first row that equals it."""
    rng = np.random.default_rng(0)
    while True:
        weights = rng.integers(0, 2**64, (2, keys.shape[1]), np.uint64)
        # Sorting one word for each row is many times faster than sorting the rows.
        digests, places = numbered(keys @ weights[0] + (keys >> np.uint64(32)) @ weights[1])
        first = np.full(len(digests), len(keys))
        np.minimum.at(first, places, np.arange(len(keys)))
        if np.array_equal(keys.take(first[places], axis=0), keys):
            return first[places]


def _text(array: np.ndarray) -> str:
    return base64.b64encode(array.tobytes()).decode()


def tabulate(points: Points) -> dict[str, Any]:
    """The keys `vectors` and `rows` for factors or dense points. Vectors are listed as they first appear."""
    keys, tables = number_keys(points), []
    codes = np.empty((len(points), len(points.spans)), np.uint32)
    for width, (blocks, columns) in table_columns([span.stop - span.start for span in points.spans]).items():
        first = first_equal(keys.take(columns, axis=1).reshape(-1, width))
        is_new = first == np.arange(len(first))
        codes[:, blocks] = (np.cumsum(is_new) - 1)[first].reshape(len(points), -1)
        table = points.numbers.take(columns, axis=1).reshape(-1, width)[is_new]
        tables.append(_text(bits_of(table).astype("<i8")) if points.in_doubles else table.tolist())
    shortest = codes.astype(np.min_scalar_type(codes.max()).newbyteorder("<"))
    return {"vectors": tables, "rows": list(map(_text, shortest))}
