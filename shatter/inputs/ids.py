"""Entries that a table names by ids, such as those of users and films."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from shatter.inputs.cells import is_missing
from shatter.inputs.numbers import exact_number, is_number
from shatter.inputs.tables import Table
from shatter.model.points import Points

Ids = tuple[tuple[Any, ...], ...]
"""For each column, its distinct values in order."""


@dataclass(frozen=True, eq=False, repr=False)
class NamedEntries(Points):
    """Indices. In mode m, the index n stands for `ids[m][n]`."""

    ids: Ids

    def take(self, rows: Iterable[int]) -> "NamedEntries":
        taken = super().take(rows)
        return replace(self, numbers=taken.numbers, thresholds=taken.thresholds)


def _order(value: Any) -> tuple[int, Any, str]:
    """Numbers by size, and then text. Ids such as 007 and 7 stay apart."""
    if isinstance(value, Real):
        return 0, value, ""
    text = str(value)
    is_short_number = len(text) < 40 and "e" not in text.lower() and "/" not in text and is_number(text)
    return (0, exact_number(text), text) if is_short_number else (1, 0, text)


def numbered_ids(table: Table) -> tuple[np.ndarray, Ids]:
    """Each cell's place among the distinct values of its column, and those values."""
    rows = np.empty((len(table.rows), table.width), np.int64)
    ids = []
    for position in range(table.width):
        cells = table.column(position)
        distinct = set(cells)
        # Text such as NA may be a country.
        if missing := {x for x in distinct if (not x if isinstance(x, str) else is_missing(str(x)))}:
            row = next(n for n, cell in enumerate(cells) if cell in missing)
            raise table.error(row, position, "the id is missing")
        # An accent may be part of its letter or follow it, and looks the same.
        names = {x: unicodedata.normalize("NFC", x) if isinstance(x, str) else x for x in distinct}
        ids.append(tuple(sorted(set(names.values()), key=_order)))
        place = {name: n for n, name in enumerate(ids[-1])}
        rows[:, position] = [place[names[cell]] for cell in cells]
    return rows, tuple(ids)
