"""A second file, of labels or thresholds, paired row by row with the points."""

from collections.abc import Collection
from dataclasses import replace
from numbers import Number
from typing import Any

import numpy as np

from shatter.inputs.cells import IDENTIFIER_NAME, counts_up, is_word, numerals, parted
from shatter.inputs.columns import one_column
from shatter.inputs.delimited import Reading
from shatter.inputs.tables import Table, read_cells
from shatter.model.errors import InputError
from shatter.runtime.options import spelt
from shatter.runtime.wording import plural


def with_keys(table: Table, used: Collection[int], label: int | None = None) -> Table:
    """The table with the columns that may identify its rows among its `keys`. Those are named so, or else
    have no value twice, and are text or whole numbers that are not `used`."""
    keys, used = dict(table.keys), set(used)
    for position, first in enumerate(map(str, table.rows[0])):
        name = table.names[position] if table.names else f"column {table.margin + position + 1}"
        is_spare = is_word(first) or (first.isdecimal() and position not in used)
        is_id = IDENTIFIER_NAME.fullmatch(name)
        if position != label and (is_id or (is_spare and _are_distinct(table, position))):
            keys[name] = table.column(position)
    return replace(table, keys=keys)


def _are_distinct(table: Table, position: int) -> bool:
    seen: dict[str, int] = {}  # It stops at the first repeat, for there may be hundreds of columns.
    return all(seen.setdefault(str(cell), n) == n for n, cell in enumerate(table.rows[:, position]))


def _require_same_rows(table: Table, points: Table) -> None:
    """Refuse keys that would pair the rows otherwise than by place. Keys of one name go before the others."""
    pairs = [(name, other) for name in table.keys for other in points.keys]
    alike = [pair for pair in pairs if pair[0].lower() == pair[1].lower() != "" and table.names]
    is_settled = any(len(set(table.keys[name])) == len(table.rows) for name, _ in alike)
    for name, other in alike if is_settled else pairs:
        ours, theirs = numerals(table.keys[name]), numerals(points.keys[other])
        are_ids = all(each == "" or IDENTIFIER_NAME.fullmatch(each) for each in (name, other))
        # Row labels that only count say nothing, unless the other file has just those in another order.
        are_related = are_ids and not (counts_up(ours) or counts_up(theirs))
        are_related &= name == other or not set(ours).isdisjoint(theirs)
        if ours != theirs and (set(ours) == set(theirs) or (name, other) in alike or are_related):
            row = next(n for n, (one, another) in enumerate(zip(ours, theirs)) if one != another)
            cause = f"its {name or 'row label'} is {ours[row][:40]!r}, but its point has {theirs[row][:40]!r}"
            raise table.error(row, None, f"{cause}; put the rows in one order, or remove that column")


def _only_column(table: Table, noun: str, keys: Collection[str]) -> Table:
    """The values of a file that has only those, in a row or a column, and perhaps a key such as `keys`."""
    if len(table.rows) == 1 and not table.keys and not table.names[1:]:
        cells = table.rows[0].tolist()
        if table.is_text and len(cells) == 1 and not table.names:
            cells = cells[0].split() if cells[0].isdecimal() else parted(cells[0].split())
        rows = np.array(cells, object)[:, None]
        return replace(table, rows=rows, lines=[table.lines[0]] * len(cells), names=())
    if table.width == 1:
        return table
    keyed, name = with_keys(table, [1], 1), table.names[0] if table.names else ""
    # Beside thresholds, bare numbers may be what a decimal comma leaves.
    is_key = (noun == "label" and table.is_text) or (name and name in keys) or IDENTIFIER_NAME.fullmatch(name)
    if table.width == 2 and len(keyed.keys) > len(table.keys) and (is_key or is_word(str(table.rows[0][0]))):
        return keyed.take([1])
    advice = f"name theirs with {spelt('label_column')}" if noun == "label" else "is there a decimal comma?"
    raise InputError(f"{table.source} has {table.width} columns, not one of {noun}s; {advice}")


def paired_column(source: Any, reading: Reading, column: Any, points: Table | None = None) -> Table:
    """The `column` of `source`, or all that it has: a cell for each of the `points`, if they are known."""
    noun = "label" if reading.holds == "labels" else "threshold"
    k = reading.count if points is None else len(points.rows)
    if column is None:
        table = read_cells(source, replace(reading, count=k), f"the {noun}s")
        table = _only_column(table, noun, points.keys if points else ())
    else:
        reading = replace(reading, holds="numbers", wanted=[str(column)], label=column, count=k)
        table = read_cells(source, reading, f"the {noun}s")
        position = one_column(table, column)
        table = with_keys(table, [position], position).take([position])
    if k is not None and len(table.rows) != k:
        if "" in (cells := table.column(0)):
            raise table.error(cells.index(""), 0, "the cell is empty")
        raise InputError(f"{table.source} has {plural(len(cells), noun)} for {plural(k, 'point')}")
    if points is not None:
        _require_same_rows(table, points)
    return table


def threshold_cells(source: Any, points: Table, header: bool | None) -> Table:
    """One cell for each of the points. `source` may be one number for all."""
    source = np.full(len(points.rows), source, object) if isinstance(source, Number) else source
    return paired_column(source, Reading(header=header), None, points)
