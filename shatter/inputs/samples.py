"""A user's table of points, cut down to the chosen columns, with the signs that its labels give."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from shatter.inputs.columns import Columns, chosen_columns, column_items, one_column, require_coordinates
from shatter.inputs.labels import read_labels, signs_in
from shatter.inputs.tables import Table, as_cells, exact_table, require_rectangular
from shatter.model.arithmetic import Rational
from shatter.model.errors import InputError
from shatter.runtime.arguments import require_flags

SOURCES = {"indices": "indices", "factors": "factors", "points": "dense", "data": "data"}
"""The kind of sample that each option, or key of a job, names."""


@dataclass(frozen=True, eq=False)
class Sample:
    """`table` has the cells of the points' coordinates, and `kind` says what they mean: a kind of `Points`,
    or raw `data`. `signs` has 1 or −1 for each row if there are labels, and `notes` says how they came."""

    kind: str
    table: Table
    signs: np.ndarray | None = None
    notes: tuple[str, ...] = ()

    @cached_property
    def numbers(self) -> Table:
        """The cells as exact numbers."""
        return require_rectangular(exact_table(self.table))


def read_sample(
    kind: str,
    source: Any,
    *,
    columns: Columns | None = None,
    label_column: str | None = None,
    header: bool | None = None,
    labels: Any = None,
    positive: Any = None,
    signed: bool = False,
) -> Sample:
    """Read `source`, a path or nested values, and if `signed` also its labels.

    `label_column` is a column of `labels` if those are given, and otherwise of `source`. The other keywords
    are those of `shatter.points` and `shatter.labels`.
    """
    if positive is not None and labels is None and label_column is None:
        raise InputError("--positive needs --labels or --label-column")
    own = label_column if labels is None else None
    items = None if columns is None else column_items(columns)
    wanted = [item.removeprefix("^") for item in (*(items or ()), own) if isinstance(item, str) and item]
    table = as_cells(source, header, wanted)
    found = None
    if items is not None or own is not None:
        table = require_rectangular(table, padding=True)
        position = None if own is None else one_column(table, own)
        if signed and position is not None:
            found = signs_in(table, position, positive)
        table = table.take(chosen_columns(table, items, position))
    if items is None and kind != "indices":
        require_coordinates(table, labelled=kind == "data" or labels is not None)
    if labels is not None:
        found = read_labels(labels, len(table.rows), label_column, positive, header, table)
    return Sample(kind, table, found[0], found[1:]) if found else Sample(kind, table)


def coordinates(
    source: Any,
    *,
    columns: Columns | None = None,
    label_column: str | None = None,
    header: bool | None = None,
) -> list[tuple[Rational, ...]]:
    """The exact rows of a path or of nested values, for half-spaces and general position.

    The keywords are those of `points`.

    >>> coordinates([[7, 1, 2, "cat"], [8, 3, 4, "dog"]], columns="2-", label_column="4")
    [(1, 2), (3, 4)]
    """
    require_flags(header=False if header is None else header)
    return read_sample(
        "dense", source, columns=columns, label_column=label_column, header=header
    ).numbers.rows
