"""Reading a certificate's points: plain lists of numbers, or tables of vectors that rows refer to."""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np

from shatter.checker import fields
from shatter.model import memory
from shatter.model.arithmetic import chunks
from shatter.model.errors import InvalidCertificate
from shatter.model.network import Network
from shatter.model.points import Points, require_room, row_width

TABLES_SINCE = 2
"""The first version of the format that has tables."""
_TOGETHER = 2**16  # numbers that are looked up at once


def table_columns(widths: Sequence[int]) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """Blocks of one width share a table. For each width, in order of first appearance: those blocks'
    numbers, and their columns in a point's row."""
    starts = np.cumsum([0, *widths])
    found = {}
    for width in dict.fromkeys(widths):
        blocks = np.flatnonzero(np.equal(widths, width))
        found[width] = blocks, (starts[blocks, None] + np.arange(width)).ravel()
    return found


def _bytes(value: Any, what: str) -> bytes:
    try:
        data = base64.b64decode(value, validate=True)
        if base64.b64encode(data).decode() == value:
            return data
    except (ValueError, TypeError):
        pass
    raise InvalidCertificate(f"{what} must be a string in base64")


def _rationals(rows: Any, what: str) -> np.ndarray:
    widths = {len(fields.listed(row, f"each of {what}")) for row in fields.listed(rows, what)}
    if len(widths) != 1:
        raise InvalidCertificate(f"{what} must be at least one row, all of one length")
    require_room(1, len(rows) * widths.pop(), False)
    return np.array([list(map(fields.rational, row)) for row in rows], object)


def _table(value: Any, width: int, doubles: bool) -> np.ndarray:
    if doubles:
        data = _bytes(value, "a table of doubles")
        table = np.frombuffer(data[: len(data) - len(data) % (8 * width)], "<f8").reshape(-1, width)
        if table.nbytes != len(data) or not np.isfinite(table).all():
            raise InvalidCertificate(f"a table must hold vectors of {width} finite doubles")
    elif (table := _rationals(value, "a table's vectors")).shape[1] != width:
        raise InvalidCertificate(f"a table must hold vectors of {width} numbers")
    return table


def _looked_up(kind: str, shape: tuple[int, ...], rows: list[Any], tables: list[Any]) -> np.ndarray:
    if kind == "indices":
        raise InvalidCertificate("indices have no tables of vectors")
    width = row_width(kind, shape)
    doubles = all(type(table) is str for table in tables)
    require_room(len(rows), width, doubles)
    widths = shape if kind == "factors" else (width,)
    data = [_bytes(row, "a point with tables") for row in rows]
    if set(map(len, data)) not in ({len(widths)}, {2 * len(widths)}, {4 * len(widths)}):
        raise InvalidCertificate("every point needs one code for each vector, all of 1, 2 or 4 bytes")
    codes = np.frombuffer(b"".join(data), f"<u{len(data[0]) // len(widths)}").reshape(len(rows), -1)
    memory.require(9 * len(rows) * width, "the points")  # 8 bytes for each number, and 1 to test it
    numbers = np.empty((len(rows), width), float if doubles else object)
    places = table_columns(widths)
    for (size, (blocks, columns)), value in zip(
        places.items(), fields.listed(tables, "vectors", len(places))
    ):
        table = _table(value, size, doubles)
        own = codes.take(blocks, axis=1)
        if own.max() >= len(table):
            raise InvalidCertificate("a point names a vector that its table does not have")
        where = columns if len(places) > 1 else slice(None)  # which is many times quicker
        for part in chunks(len(rows), 1 + _TOGETHER // width):
            numbers[part, where] = table.take(own[part], axis=0).reshape(-1, len(columns))
    return numbers


def read_points(value: Any, network: Network, version: int) -> Points:
    """The points in the JSON `value` of a certificate of this `version`, with the network's shape."""
    kind, rows, thresholds, tables = fields.keyed(
        value, "the points", ("kind", "rows"), ("thresholds", "vectors")
    )
    if tables is not None and version < TABLES_SINCE:
        raise InvalidCertificate(f"tables of vectors need a certificate of version {TABLES_SINCE}")
    if type(kind) is not str or not fields.listed(rows, "rows"):
        raise InvalidCertificate("the points need a kind, and at least one row")
    require_room(len(rows), 1, False)
    if tables is not None:
        numbers = _looked_up(kind, network.shape, rows, fields.listed(tables, "vectors"))
    elif kind == "indices":
        require_room(len(rows), len(network.shape), False)
        flat = [index for row in rows for index in fields.listed(row, "an index tuple", len(network.shape))]
        numbers = fields.array(fields.integers(flat, "an index tuple")).reshape(len(rows), -1)
    else:
        numbers = _rationals(rows, "the points")
    thresholds = [0] * len(rows) if thresholds is None else fields.listed(thresholds, "thresholds")
    return Points(kind, network.shape, numbers, tuple(map(fields.rational, thresholds)))
