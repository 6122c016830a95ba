"""Points for a network, from users' files and arrays, and back into text that reads the same."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from shatter.inputs.headers import doubt_about
from shatter.inputs.tables import Table, as_table
from shatter.model import limits
from shatter.model.arithmetic import Rational
from shatter.model.errors import InputError
from shatter.model.network import Network
from shatter.model.points import Points, row_width
from shatter.runtime.arguments import require_callbacks, require_flags, require_network

_ROW_MEANS = {
    "indices": "one index per mode",
    "factors": "the modes' vectors one after another",
    "dense": "the whole tensor, flattened",
}


def _require_width(table: Table, kind: str, shape: tuple[int, ...]) -> None:
    found, width = len(table.rows[0]), row_width(kind, shape)
    limits.require_within(width, limits.COORDINATES, f"numbers in one {kind} point")
    if found != width:
        message = f"{found} numbers, but a row here is {_ROW_MEANS[kind]}: {width} numbers"
        first = [row[0] for row in table.rows]
        if found == width + 1 and first in (list(range(len(first))), list(range(1, len(first) + 1))):
            raise table.error(0, 0, f"{message}; the first column looks like pandas' index (use index=False)")
        if len(table.rows) == width:
            message += "; are the points in columns?"
        elif found > width and kind != "indices" and all(type(value) is int for value in table.rows[0]):
            message += "; is there a decimal comma?"
        raise table.error(0, None, message)
    natural = {"dense": shape, "factors": (len(shape), shape[0]), "indices": (len(shape),)}[kind]
    cell, natural = ([size for size in sizes if size > 1] for sizes in (table.cell_shape, natural))  # type: ignore[assignment]
    if len(cell) > 1 and cell != natural:
        raise InputError(
            f"{table.source}: each point has shape {table.cell_shape}, but {tuple(natural)} is needed"
        )


def _index_rows(table: Table, shape: tuple[int, ...], first: int) -> np.ndarray:
    for n, row in enumerate(table.rows):
        for column, (value, size) in enumerate(zip(row, shape)):
            if type(value) is not int:
                raise table.error(n, column, f"an index must be a whole number, got {str(value)[:30]}")
            if not first <= value < first + size:
                message = f"index {str(value)[:30]} is out of range {first}…{first + size - 1}"
                if value == size and not first and min(map(min, table.rows)) > 0:
                    message += "; the file seems to count from 1, so add --one-based"
                raise table.error(n, column, message)
    return np.array(table.rows, np.int64) - first


def _thresholds(source: Any, k: int, header: bool | None) -> tuple[tuple[Rational, ...], Table]:
    # The number of points settles whether a first row is a threshold or a header.
    try:
        table = as_table(source, header=False)
    except InputError:
        if not isinstance(source, str | os.PathLike):
            raise
        table = as_table(source, header)
    if len(table.rows) == k + 1 and not table.skipped and isinstance(source, str | os.PathLike):
        table = as_table(source, header or None)
    if len(table.rows) > 1 and len(table.rows[0]) > 1:
        raise table.error(
            0, 1, "expected one threshold per row; is there a decimal comma or an index column?"
        )
    values = tuple(value for row in table.rows for value in row)
    if len(values) != k:
        raise InputError(f"{table.source} has {len(values)} thresholds for {k} points")
    return values, table


def points(
    network: Network,
    *,
    indices: Any = None,
    factors: Any = None,
    dense: Any = None,
    thresholds: Any = None,
    one_based: bool = False,
    header: bool | None = None,
    note: Callable[[str], None] | None = None,
) -> Points:
    """Exact points for a network, from one of `indices`, `factors` or `dense`: a path or nested numbers.

    Text means what is written and a float means its binary value. `header` says whether a file's first
    row is a header, where that is in doubt. `note` is called with a line on each table read.

    >>> from shatter import network
    >>> points(network("matrix", d=2, r=1), indices=[(0, 0), (1, 1)])
    <2 points: indices, zero thresholds>
    """
    require_network(network)
    require_flags(one_based=one_based, header=False if header is None else header)
    require_callbacks(note=note)
    sources = {"indices": indices, "factors": factors, "dense": dense}
    given = [kind for kind, source in sources.items() if source is not None]
    if len(given) != 1:
        raise InputError("give exactly one of indices, factors or dense points")
    kind = given[0]
    if one_based and kind != "indices":
        raise InputError("one-based counting applies to indices only")
    table = as_table(sources[kind], header)
    _require_width(table, kind, network.shape)
    rows = (
        _index_rows(table, network.shape, int(one_based))
        if kind == "indices"
        else np.array(table.rows, object)
    )
    notes, values = [table.describe("point")], (0,) * len(rows)
    if thresholds is not None:
        values, threshold_table = _thresholds(thresholds, len(rows), header)  # type: ignore[assignment]
        notes.append(threshold_table.describe("row"))
    for line in notes if note else ():
        note(line)  # type: ignore[misc]
    return Points(kind, network.shape, rows, values)


def all_entries(network: Network) -> Points:
    """Every entry of the tensor, as indices in C order."""
    limits.require_within(network.entries, limits.POINTS, "entries of the tensor")
    flat = np.arange(network.entries)
    rows = np.empty((len(flat), len(network.shape)), np.int64)
    for mode, size in reversed(list(enumerate(network.shape))):
        flat, rows[:, mode] = np.divmod(flat, size)
    return Points("indices", network.shape, rows, (0,) * len(rows))


def points_text(given: Points) -> str:
    """The points as CSV. A first row that could be taken for a header gets a real header above it."""
    lines = [",".join(map(str, row)) for row in given.rows.tolist()]
    if doubt_about([line.split(",") for line in lines]):
        lines.insert(0, ",".join(f"x{column}" for column in range(given.rows.shape[1])))
    return "\n".join(lines)
