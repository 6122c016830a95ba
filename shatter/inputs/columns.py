"""Choosing a table's columns by name, number or range."""

import difflib
import re
from collections.abc import Iterable
from typing import Any

from shatter.inputs.cells import IDENTIFIER_NAME, LABEL_NAME
from shatter.inputs.tables import Table, abridged
from shatter.model.errors import InputError
from shatter.runtime.arguments import wrong_type
from shatter.runtime.options import spelt

Columns = str | Iterable[str]


def _find(table: Table, item: str) -> int | None:
    """The position of the column with this name or number. Numbers count the file's columns from 1, and
    −1 is the last. Below a header of numerals, such as pandas', a numeral can only be a name."""
    names, width = list(table.names), table.width
    if names.count(item) > 1:
        raise InputError(f"{table.source} has {names.count(item)} columns named {item!r}; choose by number")
    if item in names:
        return names.index(item)
    if len(alike := [n for n, name in enumerate(names) if name.casefold() == item.casefold()]) == 1:
        return alike[0]
    if not re.fullmatch(r"-?[0-9]{1,9}", item):
        return None
    if int(item) >= 0 and any(map(str.isdecimal, names)):
        raise InputError(f"{table.source} names its columns by numbers, and none is named {item}")
    position = width + int(item) if int(item) < 0 else int(item) - 1 - table.margin
    if not 0 <= position < width:
        first = table.margin + 1
        raise InputError(f"{table.source} has no column {item}: they go from {first} to {first + width - 1}")
    return position


def _unknown(table: Table, item: str) -> InputError:
    if table.is_text and item in table.rows[0]:
        advice = f"if row {table.lines[0]} is the header, add {spelt('skip_rows', table.lines[0] - 1)}"
    elif not table.names:
        advice = "it has no header, so give a number, counted from 1"
    elif nearest := difflib.get_close_matches(item, table.names, 1):
        advice = f"did you mean {nearest[0]!r}?"
    else:
        advice = f"it has {abridged(table.names)}"
    return InputError(f"{table.source} has no column named {item[:40]!r}; {advice}")


def one_column(table: Table, item: str) -> int:
    """The position among the table's columns of the one with this name or number."""
    if not isinstance(item, str):
        raise wrong_type("the label column", "a name, or a number from 1 as text", item)
    if (position := _find(table, item.strip())) is None:
        raise _unknown(table, item)
    return position


def _span(table: Table, item: str) -> range:
    """One column, or a range such as `2-5`, `2-`, `age-weight` or `all`. Both ends are included."""
    if (position := _find(table, item)) is not None:
        return range(position, position + 1)
    if item == "all":
        return range(table.width)
    for dash in re.finditer(r"(?<=.)[-:]", item):
        left, right = item[: dash.start()].strip(), item[dash.end() :].strip() or "-1"
        if (first := _find(table, left)) is not None and (last := _find(table, right)) is not None:
            if first > last:
                raise InputError(f"the range of columns {item!r} runs backwards in {table.source}")
            return range(first, last + 1)
    raise _unknown(table, item)


def column_items(columns: Any) -> list[str]:
    """The items of a list of columns, which may be one text with commas."""
    items = columns.split(",") if isinstance(columns, str) else columns
    # A Python integer would suggest counting from 0.
    items = list(items) if isinstance(items, Iterable) else [items]
    if not all(isinstance(item, str) for item in items):
        raise wrong_type("columns", "text such as '1-4,age', counted from 1, or a list of names", columns)
    return [item.strip() for item in items]


def chosen_columns(table: Table, columns: Columns | None, label: int | None) -> list[int]:
    """The positions that `columns` lists, in its order. An item that starts with ^ is left out, and so is
    the position `label`. With no other item, all the rest are taken."""
    taken: list[int] = []
    dropped = {label}
    for item in [] if columns is None else column_items(columns):
        if item.startswith("^") and item not in table.names:
            dropped.update(_span(table, item[1:]))
        else:
            taken += _span(table, item)
    if not (kept := [position for position in taken or range(table.width) if position not in dropped]):
        raise InputError(f"no column of {table.source} is left for the points")
    return kept


def require_coordinates(table: Table, labelled: bool) -> None:
    """Refuse a column whose name says that it identifies the rows or, if `labelled`, that it labels them."""
    for position, name in enumerate(table.names):
        if name.lower() == "id" or (
            IDENTIFIER_NAME.fullmatch(name) and len(set(table.column(position))) == len(table.rows)
        ):
            cause = f"may only identify the rows; leave it out with {spelt('columns', '^' + name)}"
        elif labelled and LABEL_NAME.fullmatch(name):
            cause = f"may hold labels; name it with {spelt('label_column', name)}"
        else:
            continue
        raise InputError(
            f"{table.source}: the column {name!r} {cause}, or keep all with {spelt('columns', 'all')}"
        )
