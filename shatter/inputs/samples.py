"""A user's table of points, cut down to the chosen columns, with the signs that its labels give."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from shatter.inputs.columns import Columns, chosen_columns, column_items, one_column, require_coordinates
from shatter.inputs.delimited import Reading
from shatter.inputs.ids import Ids, numbered_ids
from shatter.inputs.labels import signs_in
from shatter.inputs.pairing import paired_column, with_keys
from shatter.inputs.tables import Table, read_cells
from shatter.model.arithmetic import Rational
from shatter.model.collector import collector_paused
from shatter.model.errors import InputError
from shatter.runtime.options import checked_arguments, spelt

SOURCES = {"indices": "indices", "factors": "factors", "points": "dense", "data": "data"}
"""The kind of sample that each option, or key of a job, names."""


@dataclass(frozen=True, eq=False)
class Sample:
    """`table` has the cells of the points' coordinates, and `kind` says what they mean: a kind of `Points`,
    or raw `data`. `signs` has 1 or −1 for each row if there are labels, or the number of its class, and
    `notes` says how they came."""

    kind: str
    table: Table
    signs: np.ndarray | None = None
    notes: tuple[str, ...] = ()

    @cached_property
    def numbers(self) -> np.ndarray:
        """The exact numbers as `Points` hold them: in doubles, if they came in an array and each is one."""
        rows = self.table.rows
        are_small = rows.dtype.kind in "biu" and int(rows.min()) > -(2**53) and int(rows.max()) < 2**53
        are_doubles = are_small or (rows.dtype.kind == "f" and rows.itemsize <= 8)
        return self.table.doubles() if are_doubles else self.table.exact()

    @cached_property
    def numbered(self) -> tuple[np.ndarray, Ids]:
        """The cells as ids."""
        return numbered_ids(self.table)

    @property
    def id_counts(self) -> tuple[int, ...]:
        return tuple(map(len, self.numbered[1]))


@collector_paused()
def read_sample(
    kind: str,
    source: Any,
    *,
    columns: Columns | None = None,
    label_column: str | None = None,
    header: bool | None = None,
    skip_rows: int = 0,
    labels: Any = None,
    positive: Any = None,
    classes: int | None = None,
    signed: bool = False,
) -> Sample:
    """Read `source`, a path, nested values or a sample that was read before, and if `signed` also its labels.

    `label_column` is a column of `labels` if those are given, and otherwise of `source`. The other keywords
    are those of `shatter.points` and `shatter.labels`.
    """
    if isinstance(source, Sample):
        return source
    if positive is not None and labels is None and label_column is None:
        raise InputError(f"{spelt('positive')} needs {spelt('labels')} or {spelt('label_column')}")
    own = label_column if labels is None else None
    items = None if columns is None else column_items(columns)
    wanted = [item.removeprefix("^") for item in (*(items or ()), own) if isinstance(item, str) and item]
    holds: Any = "indices" if kind == "indices" else "numbers"
    table = read_cells(source, Reading(holds, header, skip_rows, wanted, own))
    if not wanted and kind != "factors" and table.cell_shape and math.prod(table.cell_shape) != table.width:
        cause = "its items are nested unevenly, as in a pair [normal, constant]; write flat rows"
        raise table.error(0, None, f"{cause}, and give any constants, negated, as {spelt('thresholds')}")
    position = None if own is None else one_column(table, own)
    found = signs_in(table, positive, position, classes) if signed and position is not None else None
    chosen = chosen_columns(table, ["row", "column"] if table.is_sparse and not items else items, position)
    table = with_keys(table, chosen, position).take(chosen)
    if items is None and kind != "indices":
        require_coordinates(table, labelled=kind == "data" or labels is not None)
    if labels is not None:
        found = signs_in(
            paired_column(labels, Reading("labels", header), label_column, table), positive, classes=classes
        )
    return Sample(kind, table, found[0], found[1:]) if found else Sample(kind, table)


@checked_arguments
def coordinates(
    source: Any,
    *,
    columns: Columns | None = None,
    label_column: str | None = None,
    header: bool | None = None,
    skip_rows: int = 0,
) -> list[tuple[Rational, ...]]:
    """The exact rows of a path or of nested values, for half-spaces and general position.

    The keywords are those of `points`.

    >>> coordinates([[7, 1, 2, "cat"], [8, 3, 4, "dog"]], columns="2-", label_column="4")
    [(1, 2), (3, 4)]
    """
    sample = read_sample(
        "dense", source, columns=columns, label_column=label_column, header=header, skip_rows=skip_rows
    )
    return list(map(tuple, sample.table.exact().tolist()))
