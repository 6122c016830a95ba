"""The one reader: a user's file or nested values as a table of cells. It drops and invents no row."""

import contextlib
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain, count, takewhile
from operator import length_hint
from typing import Any

import numpy as np

from shatter.inputs import formats
from shatter.inputs.arrays import are_scalars, entries, exact_array, is_array, nested_shape
from shatter.inputs.cells import counts_up, is_names, is_word, numerals, parted, sign_in
from shatter.inputs.delimited import Reading, Sheet, cut, error_at, filled, separator_of, skip_comments
from shatter.inputs.head import skip_head
from shatter.inputs.numbers import exact_number, is_number
from shatter.model import limits
from shatter.model.collector import collector_paused
from shatter.model.errors import InputError
from shatter.runtime.options import spelt
from shatter.runtime.wording import plural

_MOST_DOUBLES = 5 * 10**6  # each becomes a Fraction of some hundred bytes
_MOST_NAMES_SHOWN = 20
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
    """A matrix of *cells*: text or numbers as the source has them.

    Until `as_matrix` has checked their lengths, the `rows` may be lists.
    """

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

    @property
    def width(self) -> int:
        return len(self.rows[0])

    def column(self, position: int) -> list[Any]:
        return self.rows[:, position].tolist()

    def take(self, positions: list[int]) -> "Table":
        """These columns, in this order."""
        if positions == list(range(self.width)):
            return self
        names = [self.names[position] for position in positions] if self.names else ()
        return replace(self, rows=self.rows[:, positions], names=names, places=positions, cell_shape=())

    def converted(self, convert: Callable[[Any], Any], dtype: Any = object) -> np.ndarray:
        """`convert(cell)` for each cell. As a rule it is called once for cells that are equal."""
        cells = iter(self.rows.ravel().tolist())
        values = map(lru_cache(_MOST_SHARED, typed=not self.is_text)(convert), cells)
        try:
            return np.fromiter(values, dtype, self.rows.size).reshape(self.rows.shape)
        except (InputError, TypeError) as error:  # the latter from a cell that has no hash
            row, column = divmod(self.rows.size - length_hint(cells) - 1, self.width)
            raise self.error(row, column, f"{error}{self._advice(row, column)}") from None

    @collector_paused()
    def exact(self, number: Callable[[Any], Any] = exact_number) -> np.ndarray:
        """`number(cell)` for each cell, as Python objects."""
        most = _MOST_DOUBLES if self.rows.dtype.kind == "f" else limits.COORDINATES
        limits.require_within(self.rows.size, most, f"numbers in {self.source}")
        return self.rows.astype(object) if self.rows.dtype.kind in "iu" else self.converted(number)

    def doubles(self) -> np.ndarray:
        """The double that is nearest to each cell."""
        with contextlib.suppress(ValueError, TypeError):
            if self.rows.dtype.kind in "biuf":
                doubles = np.array(self.rows, float, order="C")
            else:  # Text is parsed fastest from lines. The last cell keeps a line from being blank.
                lines = (",".join(row.tolist()) + ",0" for row in self.rows)
                doubles = np.loadtxt(lines, delimiter=",", comments=None, ndmin=2)[:, :-1]
            if doubles.shape == self.rows.shape and np.isfinite(doubles).all():
                return doubles
        try:
            return self.exact().astype(float)
        except OverflowError:
            raise InputError(f"{self.source} has a number that is too large for a double") from None

    def _advice(self, row: int, column: int) -> str:
        """What to do about a cell that is no number."""
        cell, others = self.rows[row, column], map(str, self.column(column))
        if isinstance(cell, str) and is_word(cell) and not any(map(is_number, others)):
            return f"; for a column of text, see {spelt('label_column')} and {spelt('columns')}"
        if row == 0 and self.names and self.is_text and not any(map(is_number, self.rows[0])):
            return f"; if the row gives units, add {spelt('skip_rows', self.lines[0])}"
        return ""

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

    def _has_inexact_doubles(self) -> bool:
        """Whether some double may differ from the decimal that the user had in mind."""
        cells = self.rows.ravel()
        if cells.dtype.kind == "O" and not self.is_text:
            cells = np.array([cell for cell in cells if isinstance(cell, float | np.floating)])
        parts = np.array_split(cells, 64) if cells.dtype.kind == "f" else []  # so as to need little memory
        return any(((part != np.rint(part)) | (np.abs(part) >= np.float64(2**53))).any() for part in parts)

    def describe(self, noun: str, exact: bool = True) -> str:
        """One line on what was read, as `exact` numbers or not. `noun` is what a row stands for."""
        text = f"Read {plural(len(self.rows), noun)} from {self.source}, in {plural(self.width, 'column')}"
        text += (f" ({abridged(self.names)})" if self.names else "") + self.omissions
        is_binary = exact and self._has_inexact_doubles()
        text += "; each double means its exact binary value." if is_binary else "."
        if len(self.rows) >= _MANY_ROWS and self.width > 1 and self.counts_its_rows:
            text += f" The first column only counts the rows; {spelt('columns')} can leave it out."
        return text

    @property
    def counts_its_rows(self) -> bool:
        """Whether the first column does."""
        return all(counts_up(numerals(self.rows[:end, 0])) for end in (_MANY_ROWS, None))

    def error(self, row: int, column: int | None, message: str) -> InputError:
        if column is not None:
            column = self.margin + (self.places[column] if self.places else column)
        return error_at(self.source, self.lines[row], column, message)


def _table_of(sheet: Sheet, names: list[str]) -> Table:
    """The rows without the empty columns on their right, and the margin on their left."""
    reading = sheet.reading
    lines, rows = list(sheet.rows), list(sheet.rows.values())
    limits.require_within(len(rows), limits.POINTS, f"rows in {sheet.source}")
    last = next(filter(None, rows[-1]), "")
    if rows[1:] and rows[-1][1:] and _TOTAL.fullmatch(last) and not any(last in cells for cells in rows[:-1]):
        cause = f"{last!r} may sum up the other rows; remove or rename that row"
        raise error_at(sheet.source, lines[-1], None, cause)
    # An empty column may be the one that was asked for, or have missing labels or free signs.
    keeps_empty = bool(reading.wanted) or reading.holds.endswith(("labels", "signs"))
    width = max(min(filled(names), len(rows[0])) if keeps_empty else 0, 1, max(map(filled, rows)))
    names = names[:width] if len(names) >= width else []
    is_indented = width > 1 and not any(cells[0] for cells in rows) and not (keeps_empty and names)
    margin = max(len(list(takewhile(_UNNAMED.fullmatch, names[:-1]))), int(is_indented))
    labels = [cells[:margin][-1] for cells in rows] if margin else []
    if margin or max(map(len, rows)) > width or reading.holds == "cores":
        rows = [cells[margin : filled(cells) if reading.holds == "cores" else width] for cells in rows]
    keys = {"": labels} if any(labels) else {}
    return Table(rows, lines, sheet.source, names[margin:], sheet.skipped, margin, keys=keys, is_text=True)


def text_cells(text: str, source: str, reading: Reading) -> Table:
    """The cells of a text with one row per line."""
    limits.require_within(text.count("\n"), limits.POINTS + _MOST_OTHER_LINES, f"lines in {source}")
    limits.require_within(max(map(text.count, ",;\t")), 2 * limits.COORDINATES, f"cells in {source}")
    lines = text.rstrip("\n\x1a").split("\n")  # DOS ends a file with that character.
    unread = lines[: reading.skip_rows]
    skipped = formats.drop_structure(lines, source) | dict.fromkeys(range(1, len(unread) + 1), "as asked")
    lines = ["" if number in skipped else line for number, line in enumerate(lines, 1)]
    separator = separator_of(lines, source, reading)
    sheet = Sheet(source, reading, lines, separator, dict(cut(lines, separator, source)), skipped)
    comments = skip_comments(sheet)
    if reading.holds == "signs":
        sheet.rows.update({line: parted(cells) for line, cells in sheet.rows.items()})
    # pandas writes a missing value in a single column as "", which is a row.
    are_empty = [line for line, cells in sheet.rows.items() if not any(cells) and cells != [""]]
    empty = {line: sheet.skip(line, "empty") for line in are_empty}
    names = skip_head(sheet) if sheet.rows else []
    if not sheet.rows:
        raise InputError(f"{source} has no rows of {reading.holds}")
    first, last = min(sheet.rows), max(sheet.rows)
    if reading.holds.endswith("signs"):  # A row of free cells keeps its place.
        width = filled(sheet.rows[first])
        free = {line: cells for line, cells in empty.items() if first < line < last and len(cells) >= width}
        skipped = {line: role for line, role in sheet.skipped.items() if line not in free}
        sheet = replace(sheet, rows=dict(sorted((sheet.rows | free).items())), skipped=skipped)

    # The names may also be among the rows that the user skipped, or in a comment, as `numpy.savetxt` writes.
    above = [cells for line in unread[:_MANY_ROWS] for _, cells in cut([line], separator, source)]
    above = [cells for cells in above if len(cells) == len(sheet.rows[first])]
    remarks = [cells for line, cells in reversed(comments.items()) if line < first]
    remarks = [[mark.lstrip("#% "), *rest] if mark.strip("#%") else rest for mark, *rest in remarks]
    complete = (cells for cells in (names, *above) if is_names(cells) and all(cells[1:]))
    names = next(chain(filter(reading.wants, (names, *above, *remarks)), complete), names)
    return _table_of(sheet, names)


def _sparse_cells(matrix: formats.Sparse, source: str, reading: Reading) -> Table:
    """As indices, a sparse matrix is its listed cells. Otherwise the others are 0; but among signs they are
    free if a 0 is listed, or would be a value like any other."""
    (height, width), places, values = matrix
    if reading.holds == "indices":
        table = array_cells(np.column_stack([places, values]), source)
        return replace(table, names=("row", "column", "value"), is_sparse=True)
    limits.require_within(height * width, limits.COORDINATES, f"numbers in {source}")
    lists_zero = reading.holds == "signs" and any(sign_in(str(value)) == 0 for value in set(values))
    are_free = lists_zero or reading.holds == "values that give signs"
    cells = np.full((height, width), None if are_free else 0, object)
    cells[tuple(places.T)] = values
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
    if isinstance(items, np.ndarray) and items.size and (items.dtype != object or are_scalars(items.flat)):
        rows: Any = items.reshape(len(items), -1)
    else:
        rows = [entries(item, source) for item in items]
    if not any(map(len, rows)):
        raise InputError(f"{source} has no rows of numbers")
    return Table(rows, range(1, len(rows) + 1), source, names, keys=keys, cell_shape=nested_shape(items[0]))


def as_matrix(table: Table) -> Table:
    """The table with its rows in one array, which they must fill."""
    if isinstance(table.rows, np.ndarray):
        return table
    height, width = len(table.rows), table.width
    for n, length in enumerate(map(len, table.rows)):
        if length != width:
            cause = f"{plural(length, 'cell')}, but row {table.lines[0]} has {width}"
            raise table.error(n, min(length, width), f"{cause}; is one missing, or is there a decimal comma?")
    cells = np.fromiter(chain.from_iterable(table.rows), object, height * width)
    return replace(table, rows=cells.reshape(height, width))


@collector_paused()
def read_cells(values: Any, reading: Reading, name: str = "the array") -> Table:
    """The cells of a path, or of nested values that messages call `name`."""
    is_path = isinstance(values, str | os.PathLike)
    source = str(values) if is_path else name
    content = formats.file_content(source) if is_path else values
    if hasattr(content, "tocoo") and content.ndim == 2 and reading.holds != "numbers":
        content = formats.Sparse.of(content)
    if is_path and isinstance(content, str):
        return as_matrix(text_cells(content, source, reading))
    if reading.skip_rows:
        raise InputError(f"{spelt('skip_rows')} is for text with one row per line, which {source} is not")
    if isinstance(content, formats.Sparse):
        return _sparse_cells(content, source, reading)
    return as_matrix(array_cells(content, source))
