"""Tables of exact numbers, from files and arrays. No row of numbers is dropped unasked."""

import contextlib
import io
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from shatter.inputs import formats
from shatter.inputs.arrays import entries, exact_array, is_array, nested_shape
from shatter.inputs.delimited import cell_error, require_no_totals, split_lines, with_header_uncommented
from shatter.inputs.headers import MEANT_AS_NUMBER, counts_up, find_body
from shatter.inputs.numbers import exact_number, is_number
from shatter.model import limits
from shatter.model.errors import InputError
from shatter.runtime.wording import plural

_MOST_DOUBLES = 5 * 10**6  # each becomes a Fraction of some hundred bytes
_MOST_NAMES_SHOWN = 12
_MANY_ROWS = 20  # fewer may count up by design
_MOST_SHARED = 2**16


@dataclass(frozen=True)
class Table:
    """Rows of exact numbers, or of *cells*: text or numbers as the source has them, perhaps in an array.

    `lines` has the place of each row in its source, counted from 1, for messages. `binary` says that there
    were doubles which may differ from the decimals that the user had in mind. `skipped` rows above the
    numbers and `margin` columns to their left were left out, of which `labels` are not empty. `places` has
    the position of each column past the margin, if some were chosen. `names` are the columns' names, if any,
    and `cell_shape` is the shape of a row before it was flattened. `trailing` counts, for each row, the
    empty cells that were cut from its end. `row_names` has the last column of row labels, if any.
    """

    rows: Any
    lines: Sequence[int]
    source: str
    binary: bool = False
    skipped: int = 0
    labels: int = 0
    names: Sequence[str] = ()
    cell_shape: tuple[int, ...] = ()
    margin: int = 0
    places: Sequence[int] = ()
    trailing: Sequence[int] = ()
    row_names: Sequence[str] = ()

    @property
    def width(self) -> int:
        return len(self.rows[0])

    @property
    def some_names(self) -> str:
        names = [name[:40] for name in self.names]
        if len(names) > _MOST_NAMES_SHOWN:
            names[_MOST_NAMES_SHOWN - 2 : -1] = ["..."]
        return ", ".join(names)

    def column(self, position: int) -> list[Any]:
        return [row[position] if position < len(row) else "" for row in self.rows]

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

    def describe(self, noun: str) -> str:
        """One line on what was read. `noun` is what a row stands for."""
        text = f"Read {plural(len(self.rows), noun)} from {self.source}, in {plural(self.width, 'column')}"
        if self.names:
            text += f" ({self.some_names})"
        if self.skipped:
            text += f", after {plural(self.skipped, 'title or header row')}"
        if self.labels:
            text += f", without {plural(self.labels, 'column')} of row labels"
        text += "; each double means its exact binary value." if self.binary else "."
        return (
            text + " The first column only counts the rows; --columns can leave it out." * self._is_numbered
        )

    @property
    def _is_numbered(self) -> bool:
        """Whether the first column may be row labels with a name of their own, or with no header."""
        if len(self.rows) < _MANY_ROWS or self.width < 2:
            return False
        return any(all(row[0] in (n, str(n)) for n, row in enumerate(self.rows, first)) for first in (0, 1))

    def error(self, row: int, column: int | None, message: str) -> InputError:
        if column is not None:
            column = self.margin + (self.places[column] if self.places else column)
        return cell_error(self.source, self.lines[row], column, message)


def exact_table(cells: Table, number: Callable[[Any], Any] = exact_number) -> Table:
    """The table with `number(cell)` for each cell. Cells that are equal share one number, as a rule."""
    rows = cells.rows
    if isinstance(rows, np.ndarray):
        most = _MOST_DOUBLES if rows.dtype.kind == "f" else limits.COORDINATES
        limits.require_within(rows.size, most, f"numbers in {cells.source}")
        if rows.dtype.kind in "iu":
            return replace(cells, rows=list(map(tuple, rows.tolist())))
        rows = rows.tolist()
    convert, exact = lru_cache(_MOST_SHARED, typed=True)(number), []
    for n, row in enumerate(rows):
        try:
            exact.append(tuple(map(convert, row)))
        except (InputError, TypeError):  # the latter from a cell that has no hash
            raise next(_errors(cells, n, row, number)) from None
    doubles = (value for row in rows for value in row if isinstance(value, float | np.floating))
    binary = not cells.trailing and any(x % 1 or not -(2.0**53) < float(x) < 2.0**53 for x in doubles)
    return replace(cells, rows=exact, binary=binary)


def _errors(cells: Table, n: int, row: Iterable[Any], number: Callable[[Any], Any]) -> Iterator[InputError]:
    """An error for each cell of row n that is not a number."""
    for column, cell in enumerate(row):
        try:
            number(cell)
        except InputError as error:
            words = isinstance(cell, str) and cell[:1].isalpha() and not MEANT_AS_NUMBER.fullmatch(cell[:200])
            advice = "; for a column of text, see --label-column and --columns"
            if not words or any(is_number(str(other)) for other in cells.column(column)):
                advice = ""
            yield cells.error(n, column, f"{error}{advice}")


def doubles_of(cells: Table) -> np.ndarray:
    """The double that is nearest to each cell of a table, which must be rectangular."""
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        # Python's float would also read 1_0, and NumPy would read a date.
        if cells.rows.dtype.kind in "biuf" if isinstance(cells.rows, np.ndarray) else _is_bare_text(cells):
            doubles = np.array(cells.rows, float)
            if np.isfinite(doubles).all():
                return doubles
    try:
        return np.array(require_rectangular(exact_table(cells)).rows, float)
    except OverflowError:
        raise InputError(f"{cells.source} has a number that is too large for a double") from None


def _is_bare_text(cells: Table) -> bool:
    return all(text.isascii() and "_" not in text for text in map("".join, cells.rows))


def require_rectangular(table: Table, padding: bool = False) -> Table:
    """The table, whose rows must have one length. With `padding`, they get their empty last cells back."""
    if isinstance(table.rows, np.ndarray):
        return table
    if padding and table.trailing:
        most = max(len(table.names), *map(len, table.rows))
        short = (min(most - len(row), cut) for row, cut in zip(table.rows, table.trailing))
        table = replace(table, rows=[row + [""] * n if n else row for row, n in zip(table.rows, short)])
    width = table.width
    for n, row in enumerate(table.rows):
        if len(row) != width:
            cause = f"{plural(len(row), 'number')}, but row {table.lines[0]} has {width}"
            raise table.error(
                n, min(len(row), width), f"{cause}; is a cell empty, or is there a decimal comma?"
            )
    return table


def require_same_rows(table: Table, points: Table) -> None:
    """Rows are paired by their place. Refuse a table whose row labels would pair them otherwise."""
    ours, theirs = list(table.row_names), list(points.row_names)
    if not ours or not theirs or ours == theirs:
        return
    # Labels that only count the rows say nothing, unless the other file has just those in another order.
    numbered = any(counts_up(names, first) for names in (ours, theirs) for first in (0, 1))
    if not numbered or set(ours) == set(theirs):
        row = next(n for n, (one, other) in enumerate(zip(ours, theirs)) if one != other)
        raise table.error(
            row,
            None,
            f"its row label is {ours[row][:40]!r}, but that of its point in {points.source} is "
            f"{theirs[row][:40]!r}; put the rows in one order, or save one file without row labels",
        )


def _read_bytes(path: str | os.PathLike[str]) -> bytes:
    try:
        limits.require_within(os.stat(path).st_size, limits.FILE_BYTES, f"bytes in {path}")
        with open(path, "rb") as stream:
            content = stream.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    limits.require_within(len(content), limits.FILE_BYTES, f"bytes in {path}")
    return content


def _decoded(content: bytes, source: str) -> str:
    if b"\0" in content:
        raise InputError(f"{source} is not UTF-8 text; save it as CSV (UTF-8) or .npy")
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", errors="replace").read()


def read_text(path: str | os.PathLike[str]) -> str:
    """A text file within the limit of size."""
    return _decoded(_read_bytes(path), str(path))


def _require_cells(table: Table) -> Table:
    if not any(map(len, table.rows)):
        raise InputError(f"{table.source} has no rows of numbers")
    return table


def _text_cells(text: str, source: str, header: bool | None, wanted: Collection[str] = ()) -> Table:
    lines = split_lines(text, source)
    start, margin, labels, names = find_body(lines, source, header, wanted)
    if not start and (named := with_header_uncommented(text, wanted)):
        return _text_cells(named, source, header, wanted)
    body = lines[start:]
    limits.require_within(len(body), limits.POINTS, f"rows in {source}")
    rows = [line.cells[margin:] if margin else line.cells for line in body]
    table = Table(rows, [line.number for line in body], source, False, start, labels, names, margin=margin)
    row_names = [line.cells[:margin][-1] for line in body] if labels else ()
    if len(row_names) > 1:
        require_no_totals(source, body[-1].number, row_names[-1])
    return _require_cells(replace(table, trailing=[line.trailing for line in body], row_names=row_names))


def _array_cells(values: Any, source: str) -> Table:
    names = [str(name) for name in getattr(values, "columns", ())]
    if is_array(values):
        values = exact_array(values, source)
    if (
        isinstance(values, str | bytes | Mapping)
        or not isinstance(values, Iterable)
        or getattr(values, "ndim", 1) == 0
    ):
        raise InputError(f"{source} must be a sequence of rows")
    items: Any = values if isinstance(values, np.ndarray) else list(values)
    limits.require_within(len(items), limits.POINTS, f"rows in {source}")
    if isinstance(items, np.ndarray) and items.dtype != object and items.size:
        rows: Any = items.reshape(len(items), -1)
    else:
        rows = [list(entries(item, source)) for item in items]
    table = _require_cells(Table(rows, range(1, len(rows) + 1), source, names=names))
    return replace(table, cell_shape=nested_shape(items[0]))


def text_table(text: str, source: str, header: bool | None) -> Table:
    """The numbers of a text, in rows that may differ in length. `header` is as in `as_cells`."""
    return exact_table(_text_cells(text, source, header))


def array_table(values: Any, source: str = "the array") -> Table:
    """One row per item along the first axis, each flattened in C order. Rows may differ in length."""
    return exact_table(_array_cells(values, source))


@contextlib.contextmanager
def _shallow(path: str) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise InputError(f"{path} has lists nested too deeply") from None


def file_content(path: str) -> Any:
    """A file's text if it has one row per line, and otherwise its array or nested lists."""
    suffix = Path(path).suffix.lower()
    if suffix == ".npy":
        return formats.read_npy(path)
    content = _read_bytes(path)
    if suffix == ".mat" and b"\0" in content:  # MATLAB and Octave also save text under this suffix
        return formats.read_mat(content, path)
    text = _decoded(content, path)
    if formats.MATRIX_MARKET.match(text):
        return formats.read_matrix_market(text, path)
    with _shallow(path):
        return formats.read_bracketed(text, path) if formats.BRACKETED.match(text) else text


def as_cells(
    values: Any, header: bool | None = None, wanted: Collection[str] = (), name: str = "the array"
) -> Table:
    """The cells of a path, or of nested values that messages call `name`. Rows may differ in length.

    `header` says whether a first row that is in doubt is a header. One with a `wanted` name in it is.
    """
    if not isinstance(values, str | os.PathLike):
        return _array_cells(values, name)
    path = str(values)
    if type(content := file_content(path)) is str:
        return _text_cells(content, path, header, wanted)
    with _shallow(path):
        return _array_cells(content, path)


def as_table(values: Any, header: bool | None = None, number: Callable[[Any], Any] = exact_number) -> Table:
    """A rectangular table of numbers from a path or from nested numbers."""
    return require_rectangular(exact_table(as_cells(values, header), number))
