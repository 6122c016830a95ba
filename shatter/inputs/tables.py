"""The one reader: a user's file or nested values as a table of cells. It drops and invents no row."""

import contextlib
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import count, takewhile
from operator import itemgetter
from typing import Any

import numpy as np

from shatter.inputs import formats
from shatter.inputs.arrays import entries, exact_array, is_array, nested_shape
from shatter.inputs.cells import counts_up, is_word, numerals, parted, sign_in
from shatter.inputs.delimited import Reading, Row, cut, filled, find_head, is_names, split_rows
from shatter.inputs.numbers import exact_number, is_number
from shatter.model import limits
from shatter.model.errors import InputError
from shatter.runtime.options import spelt
from shatter.runtime.wording import plural

_MOST_DOUBLES = 5 * 10**6  # each becomes a Fraction of some hundred bytes
_MOST_NAMES_SHOWN = 12
_MANY_ROWS = 20  # fewer may count up by design
_MOST_SHARED = 2**16
_UNNAMED = re.compile(r"|Unnamed: 0(\.\d+)?")
_TOTAL = re.compile(r"(grand )?totals?:?|sum|mean|average", re.IGNORECASE)
_MOST_OTHER_LINES = 10_000


def abridged(names: Sequence[str]) -> str:
    shown = names if len(names) <= _MOST_NAMES_SHOWN else [*names[: _MOST_NAMES_SHOWN - 2], "...", names[-1]]
    return ", ".join(name[:40] for name in shown)


@dataclass(frozen=True)
class Table:
    """Rows of exact numbers, or of *cells*: text or numbers as the source has them, perhaps in an array."""

    rows: Any
    lines: Sequence[int]  # the place of each row in its source, from 1
    source: str
    names: Sequence[str] = ()  # of the columns, if there is a header
    skipped: Mapping[int, str] = field(default_factory=dict)  # the role of each line that is no row
    margin: int = 0  # columns on the left that are empty or have row labels, and are not in `rows`
    places: Sequence[int] = ()  # the position of each column past the margin, if some were chosen
    keys: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # what identifies the rows; "" is labels
    cell_shape: tuple[int, ...] = ()  # of a row, before it was flattened
    is_text: bool = False
    is_sparse: bool = False  # the cells are those that a sparse matrix lists
    binary: bool = False  # there were doubles, which may differ from the decimals that the user had in mind

    @property
    def width(self) -> int:
        return len(self.rows[0])

    def column(self, position: int) -> list[Any]:
        return [row[position] for row in self.rows]

    def take(self, positions: list[int]) -> "Table":
        """These columns of a rectangular table, in this order."""
        if positions == list(range(self.width)):
            return self
        names = [self.names[position] for position in positions] if self.names else ()
        if isinstance(self.rows, np.ndarray):
            rows: Any = self.rows[:, positions]
        else:
            pick = itemgetter(*positions, 0)  # with one position alone, it would return no tuple
            rows = [pick(row)[:-1] for row in self.rows]
        return replace(self, rows=rows, names=names, places=positions, cell_shape=())

    @property
    def omissions(self) -> str:
        """What was left out, as the end of a sentence. It names every line."""
        text = ", without the row labels" if self.margin and "" in self.keys else ""
        runs = []
        for first, role in sorted(self.skipped.items()):
            if self.skipped.get(first - 1) != role:
                last = next(line for line in count(first) if self.skipped.get(line + 1) != role)
                runs.append(f"{first}-{last} ({role})" if last > first else f"{first} ({role})")
        noun = "rows" if len(self.skipped) > 1 else "row"
        return f"{text}, skipping {noun} {', '.join(runs)}" if runs else text

    def describe(self, noun: str) -> str:
        """One line on what was read. `noun` is what a row stands for."""
        text = f"Read {plural(len(self.rows), noun)} from {self.source}, in {plural(self.width, 'column')}"
        if self.names:
            text += f" ({abridged(self.names)})"
        text += self.omissions + ("; each double means its exact binary value." if self.binary else ".")
        if len(self.rows) >= _MANY_ROWS and self.width > 1 and counts_up(numerals(self.column(0))):
            text += f" The first column only counts the rows; {spelt('columns')} can leave it out."
        return text

    def error(self, row: int, column: int | None, message: str) -> InputError:
        if column is not None:
            column = self.margin + (self.places[column] if self.places else column)
        return Row(self.source, self.lines[row], "", []).error(column, message)


def exact_table(cells: Table, number: Callable[[Any], Any] = exact_number) -> Table:
    """The table with `number(cell)` for each cell. Cells that are equal share one number, as a rule."""
    rows = cells.rows
    if isinstance(rows, np.ndarray):
        most = _MOST_DOUBLES if rows.dtype.kind == "f" else limits.COORDINATES
        limits.require_within(rows.size, most, f"numbers in {cells.source}")
        if rows.dtype.kind in "iu":
            return replace(cells, rows=list(map(tuple, rows.tolist())))
        rows = rows.tolist()
    convert, exact = lru_cache(_MOST_SHARED, typed=not cells.is_text)(number), []
    for n, row in enumerate(rows):
        try:
            exact.append(tuple(map(convert, row)))
        except (InputError, TypeError):  # the latter from a cell that has no hash
            _refuse_row(cells, n, row, number)
            raise
    doubles = (value for row in rows for value in row if isinstance(value, float | np.floating))
    binary = not cells.is_text and any(x % 1 or not -(2.0**53) < float(x) < 2.0**53 for x in doubles)
    return replace(cells, rows=exact, binary=binary)


def _refuse_row(cells: Table, n: int, row: Iterable[Any], number: Callable[[Any], Any]) -> None:
    """Name the first cell of row n that is not a number."""
    for column, cell in enumerate(row):
        try:
            number(cell)
        except InputError as error:
            others = [str(other[column]) for other in cells.rows if column < len(other)]
            advice = ""
            if isinstance(cell, str) and is_word(cell) and not any(map(is_number, others)):
                advice = f"; for a column of text, see {spelt('label_column')} and {spelt('columns')}"
            elif n == 0 and cells.names and cells.is_text and not any(map(is_number, row)):
                advice = f"; if the row gives units, add {spelt('skip_rows', cells.lines[0])}"
            raise cells.error(n, column, f"{error}{advice}") from None


def doubles_of(cells: Table) -> np.ndarray:
    """The double that is nearest to each cell of a table."""
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        if isinstance(cells.rows, np.ndarray) and cells.rows.dtype.kind in "biuf":
            doubles = np.array(cells.rows, float)
        else:  # Text is parsed fastest from lines. The last cell keeps a line from being blank.
            lines = (",".join(row) + ",0" for row in cells.rows)
            doubles = np.loadtxt(lines, delimiter=",", comments=None, ndmin=2)[:, :-1]
        if doubles.shape == (len(cells.rows), cells.width) and np.isfinite(doubles).all():
            return doubles
    try:
        return np.array(exact_table(cells).rows, float)
    except OverflowError:
        raise InputError(f"{cells.source} has a number that is too large for a double") from None


def _names(found: list[str], unread: list[list[str]], comments: list[Row], reading: Reading) -> list[str]:
    """The columns' names: the header that was `found`, or else one among the rows that the user had skipped,
    or a comment with a wanted name in it, as `numpy.savetxt` writes."""
    skipped = [cells for cells in unread if is_names(cells) or reading.wants(cells)]
    options = [found, *skipped] if all(found) else [*skipped, found]
    for first, *rest in (comment.cells for comment in reversed(comments)):
        options += filter(reading.wants, [[first.lstrip("#% "), *rest] if first.strip("#%") else rest])
    return max(options, key=lambda cells: (reading.wants(cells), bool(cells), all(cells[1:])))


def _table_of(body: Sequence[Row], names: list[str], reading: Reading, skipped: dict[int, str]) -> Table:
    """The rows without the empty columns on their right, and the margin on their left."""
    rows, source = [row.cells for row in body], body[0].source
    limits.require_within(len(rows), limits.POINTS, f"rows in {source}")
    last = next(filter(None, rows[-1]), "")
    if rows[1:] and rows[-1][1:] and _TOTAL.fullmatch(last) and not any(last in cells for cells in rows[:-1]):
        raise body[-1].error(None, f"{last!r} may sum up the other rows; remove or rename that row")
    # An empty column may be the one that was asked for, or have missing labels or free signs.
    keeps_empty = bool(reading.wanted) or reading.holds.endswith(("labels", "signs"))
    width = max(min(filled(names), len(rows[0])) if keeps_empty else 0, 1, *map(filled, rows))
    names = names[:width] if len(names) >= width else []
    is_indented = width > 1 and not any(cells[0] for cells in rows) and not (keeps_empty and names)
    margin = max(len(list(takewhile(_UNNAMED.fullmatch, names[:-1]))), int(is_indented))
    labels = [cells[:margin][-1] for cells in rows] if margin else []
    if margin or max(map(len, rows)) > width or reading.holds == "cores":
        rows = [cells[margin : filled(cells) if reading.holds == "cores" else width] for cells in rows]
    lines, keys = [row.number for row in body], {"": labels} if any(labels) else {}
    return Table(rows, lines, source, names[margin:], skipped, margin, keys=keys, is_text=True)


def text_cells(text: str, source: str, reading: Reading) -> Table:
    """The cells of a text with one row per line."""
    limits.require_within(text.count("\n"), limits.POINTS + _MOST_OTHER_LINES, f"lines in {source}")
    limits.require_within(max(map(text.count, ",;\t")), 2 * limits.COORDINATES, f"cells in {source}")
    lines = text.split("\n")
    unread = lines[: reading.skip_rows]
    skipped = formats.drop_structure(lines, source) | dict.fromkeys(range(1, len(unread) + 1), "as asked")
    lines = ["" if number in skipped else line for number, line in enumerate(lines, 1)]
    rows, comments, separator = split_rows(lines, source, reading)
    if reading.holds == "signs":
        rows = [row._replace(cells=parted(row.cells)) for row in rows]
    # pandas writes a missing value in a single column as "", which is a row.
    kept = [row for row in rows if any(row.cells) or row.cells == [""]]
    roles, names = find_head(kept, reading, separator) if kept else ([], [])
    if not (body := kept[len(roles) :]):
        raise InputError(f"{source} has no rows of {reading.holds}")
    if reading.holds.endswith("signs"):  # A row of free cells keeps its place.
        inside = (row for row in rows if body[0].number <= row.number <= body[-1].number)
        body = [row for row in inside if any(row.cells) or len(row.cells) >= filled(body[0].cells)]
    skipped |= dict.fromkeys({row.number for row in rows} - {row.number for row in body}, "empty")
    skipped |= {row.number: role for row, role in zip(kept, roles)}
    skipped |= {row.number: "comment" for row in comments}
    above = (row for line in unread[:_MANY_ROWS] for row in cut([line], separator, source))
    as_wide = [row.cells for row in above if len(row.cells) == len(body[0].cells)]
    names = _names(names, as_wide, [row for row in comments if row.number < body[0].number], reading)
    return _table_of(body, names, reading, skipped)


def _sparse_cells(matrix: formats.Sparse, source: str, reading: Reading) -> Table:
    """As indices, a sparse matrix is its listed cells. Otherwise the others are 0; but among signs they are
    free if a 0 is listed, or would be a value like any other."""
    (height, width), listed = matrix
    if reading.holds == "indices":
        rows = [[*place, value] for place, value in listed.items()]
        return replace(array_cells(rows, source), names=("row", "column", "value"), is_sparse=True)
    limits.require_within(height * width, limits.COORDINATES, f"numbers in {source}")
    lists_zero = reading.holds == "signs" and any(sign_in(str(value)) == 0 for value in listed.values())
    are_free = lists_zero or reading.holds == "values that give signs"
    cells = np.full((height, width), None if are_free else 0, object)
    for place, value in listed.items():
        cells[place] = value
    return replace(array_cells(cells, source), is_sparse=are_free)


def array_cells(values: Any, source: str) -> Table:
    """One row per item along the first axis, each flattened in C order. Rows may differ in length."""
    names = [str(name) for name in getattr(values, "columns", ())]
    keys = {"": list(values.index)} if hasattr(values, "iloc") else {}
    if is_array(values):
        values = exact_array(values, source)
    is_scalar = isinstance(values, str | bytes) or getattr(values, "ndim", 1) == 0
    if is_scalar or isinstance(values, Mapping) or not isinstance(values, Iterable):
        raise InputError(f"{source} must be a sequence of rows")
    items: Any = values if isinstance(values, np.ndarray) else list(values)
    limits.require_within(len(items), limits.POINTS, f"rows in {source}")
    if isinstance(items, np.ndarray) and items.dtype != object and items.size:
        rows: Any = items.reshape(len(items), -1)
    else:
        rows = [list(entries(item, source)) for item in items]
    if not any(map(len, rows)):
        raise InputError(f"{source} has no rows of numbers")
    return Table(rows, range(1, len(rows) + 1), source, names, keys=keys, cell_shape=nested_shape(items[0]))


def read_cells(values: Any, reading: Reading, name: str = "the array") -> Table:
    """The cells of a path, or of nested values that messages call `name`, in rows of one length."""
    is_path = isinstance(values, str | os.PathLike)
    source = str(values) if is_path else name
    content = formats.file_content(source) if is_path else values
    if hasattr(content, "todok") and content.ndim == 2 and reading.holds != "numbers":
        content = formats.Sparse(content.shape, dict(sorted(content.todok().items())))
    if is_path and isinstance(content, str):
        table = text_cells(content, source, reading)
    elif reading.skip_rows:
        raise InputError(f"{spelt('skip_rows')} is for text with one row per line, which {source} is not")
    elif isinstance(content, formats.Sparse):
        table = _sparse_cells(content, source, reading)
    else:
        table = array_cells(content, source)
    width = table.width
    for n, length in enumerate(() if isinstance(table.rows, np.ndarray) else map(len, table.rows)):
        if length != width:
            cause = f"{plural(length, 'cell')}, but row {table.lines[0]} has {width}"
            raise table.error(n, min(length, width), f"{cause}; is one missing, or is there a decimal comma?")
    return table
