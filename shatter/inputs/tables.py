"""Tables of exact numbers, from files and arrays. No row of numbers is dropped unasked."""

import io
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from shatter.inputs import formats
from shatter.inputs.arrays import entries, exact_array, is_array, nested_shape
from shatter.inputs.delimited import cell_error, split_lines
from shatter.inputs.headers import find_body
from shatter.inputs.numbers import exact_number, parse_number
from shatter.model import limits
from shatter.model.arithmetic import Rational
from shatter.model.errors import InputError
from shatter.runtime.wording import plural

_MOST_DOUBLES = 5 * 10**6  # each becomes a Fraction of some hundred bytes
_MOST_NAMES_SHOWN = 12


@dataclass(frozen=True)
class Table:
    """Rows of exact numbers. `lines` has the place of each in its source, counted from 1, for messages.

    `binary` says that there were doubles which may differ from the decimals that the user had in mind.
    `skipped` rows above the numbers and `labels` columns to their left were left out. `names` are the
    columns' names, if any, and `cell_shape` is the shape of a row before it was flattened.
    """

    rows: list[tuple[Rational, ...]]
    lines: Sequence[int]
    source: str
    binary: bool = False
    skipped: int = 0
    labels: int = 0
    names: Sequence[str] = ()
    cell_shape: tuple[int, ...] = ()

    def describe(self, noun: str) -> str:
        """One line on what was read. `noun` is what a row stands for."""
        columns = plural(len(self.rows[0]), "column")
        text = f"Read {plural(len(self.rows), noun)} from {self.source}, in {columns}"
        names = [name[:40] for name in self.names]
        if len(names) > _MOST_NAMES_SHOWN:
            names[_MOST_NAMES_SHOWN - 2 : -1] = ["..."]
        if names:
            text += f" ({', '.join(names)})"
        if self.skipped:
            text += f", after {plural(self.skipped, 'title or header row')}"
        if self.labels:
            text += f", without {plural(self.labels, 'column')} of row labels"
        return text + ("; each double means its exact binary value." if self.binary else ".")

    def error(self, row: int, column: int | None, message: str) -> InputError:
        return cell_error(self.source, self.lines[row], column, message)


def _convert(
    source: str, lines: Iterable[tuple[int, Any]], convert: Callable[[Any], Rational], margin: int = 0
) -> Table:
    """The numbers in each line's cells, past the first `margin` of them."""
    rows, numbers = [], []
    for line, cells in lines:
        row: list[Rational] = []
        try:
            for cell in cells[margin:]:
                row.append(convert(cell))
        except InputError as error:
            raise cell_error(source, line, margin + len(row), str(error)) from None
        rows.append(tuple(row))
        numbers.append(line)
    if not any(rows):
        raise InputError(f"{source} has no rows of numbers")
    return Table(rows, numbers, source)


def _require_rectangular(table: Table) -> Table:
    width = len(table.rows[0])
    for n, row in enumerate(table.rows):
        if len(row) != width:
            cause = f"{len(row)} numbers, but row {table.lines[0]} has {width}"
            raise table.error(
                n, min(len(row), width), f"{cause}; is a cell empty, or is there a decimal comma?"
            )
    return table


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


def text_table(text: str, source: str, header: bool | None) -> Table:
    """The rows of a text, which may differ in length. `header` is as in `read_table`."""
    lines = split_lines(text, source)
    body = find_body(lines, source, header)
    limits.require_within(len(lines) - body.start, limits.POINTS, f"rows in {source}")
    table = _convert(source, (line[:2] for line in lines[body.start :]), parse_number, body.margin)
    return replace(table, skipped=body.start, labels=body.labels, names=body.names)


def array_table(values: Any, source: str = "the array") -> Table:
    """One row per item along the first axis, each flattened in C order. Rows may differ in length."""
    names = [str(name) for name in getattr(values, "columns", ())]
    if is_array(values):
        values = exact_array(values, source)
        most = _MOST_DOUBLES if values.dtype.kind == "f" else limits.COORDINATES
        limits.require_within(values.size, most, f"numbers in {source}")
        limits.require_within(math.prod(values.shape[:1]), limits.POINTS, f"rows in {source}")
    if (
        isinstance(values, str | bytes | Mapping)
        or not isinstance(values, Iterable)
        or getattr(values, "ndim", 1) == 0
    ):
        raise InputError(f"{source} must be a sequence of rows")
    if isinstance(values, np.ndarray) and values.dtype.kind in "iu" and values.size:
        whole = list(map(tuple, values.reshape(len(values), -1).tolist()))
        return Table(whole, range(1, len(whole) + 1), source, names=names, cell_shape=values.shape[1:])
    items = list(values)
    limits.require_within(len(items), limits.POINTS, f"rows in {source}")
    rows = [list(entries(item, source)) for item in items]
    table = _convert(source, enumerate(rows, 1), exact_number)
    doubles = (value for row in rows for value in row if isinstance(value, float | np.floating))
    binary = any(value % 1 or not -(2.0**53) < float(value) < 2.0**53 for value in doubles)
    return replace(table, binary=binary, names=names, cell_shape=nested_shape(items[0]))


def _file_table(path: str, header: bool | None) -> Table:
    suffix = Path(path).suffix.lower()
    if suffix == ".npy":
        return array_table(formats.read_npy(path), path)
    content = _read_bytes(path)
    if suffix == ".mat" and b"\0" in content:  # MATLAB and Octave also save text under this suffix
        return array_table(formats.read_mat(content, path), path)
    text = _decoded(content, path)
    if formats.MATRIX_MARKET.match(text):
        return array_table(formats.read_matrix_market(text, path), path)
    if not formats.BRACKETED.match(text):
        return text_table(text, path, header)
    try:
        return array_table(formats.read_bracketed(text, path), path)
    except RecursionError:
        raise InputError(f"{path} has lists nested too deeply") from None


def read_table(path: str | os.PathLike[str], header: bool | None = None) -> Table:
    """Read a rectangular table. `header` says whether a first row that is in doubt is a header."""
    return _require_rectangular(_file_table(str(path), header))


def as_table(values: Any, header: bool | None = None) -> Table:
    """A rectangular table from a path or from nested numbers."""
    if isinstance(values, str | os.PathLike):
        return read_table(values, header)
    return _require_rectangular(array_table(values))


def exact_rows(values: Any) -> list[tuple[Rational, ...]]:
    """The rows of a path or of nested numbers."""
    return as_table(values).rows
