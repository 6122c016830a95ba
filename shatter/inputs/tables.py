"""Tables of exact numbers, from text files, `.npy` files and arrays. No row of numbers is dropped unasked."""

import csv
import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from shatter.inputs.numbers import exact_number, is_number, parse_number
from shatter.trusted import limits
from shatter.trusted.errors import InputError
from shatter.trusted.points import Rational

# A spreadsheet's error values start with # too, and they are data.
_COMMENT = re.compile(r"(?:^\s*\"?%|\"?#(?!N/A|DIV/0|VALUE!|REF!|NUM!|NAME\?|NULL!|#+\s*[,;\t]+\s*[-.\d])).*")
# What marks a row as data, even if it is not a valid number: it must be refused, not skipped as a title.
_MEANT_AS_NUMBER = re.compile(
    r"[-+]?(nan|inf|infinity|n/?a|null|none|#.*)|[\W_]*\d[\d\W_deij]*", re.IGNORECASE
)

_MOST_OTHER_LINES = 10_000
_MOST_DOUBLES = 5 * 10**6  # each becomes a Fraction of some hundred bytes

Line = tuple[int, list[str]]


@dataclass(frozen=True)
class Table:
    """Rows of exact numbers. `lines` has the place of each in its source, counted from 1, for messages."""

    rows: list[tuple[Rational, ...]]
    lines: Sequence[int]
    source: str
    binary: bool = False
    skipped: int = 0
    cell_shape: tuple[int, ...] = ()

    @property
    def note(self) -> str:
        """One line on what was read."""
        return self.describe("row")

    def describe(self, noun: str) -> str:
        text = f"Read {len(self.rows):,} {noun}{'s' * (len(self.rows) != 1)} from {self.source}"
        if self.skipped:
            text += f", after {self.skipped} title or header row{'s' * (self.skipped != 1)}"
        return text + ("; each double means its exact binary value." if self.binary else ".")

    def error(self, row: int, column: int | None, message: str) -> InputError:
        return _error(self.source, self.lines[row], column, message)


def _error(source: str, line: int, column: int | None, message: str) -> InputError:
    return InputError(f"{source}, row {line}{'' if column is None else f', column {column + 1}'}: {message}")


def _convert(source: str, lines: Iterable[tuple[int, Any]], convert: Callable[[Any], Rational]) -> Table:
    rows, numbers = [], []
    for line, cells in lines:
        row: list[Rational] = []
        try:
            for cell in cells:
                row.append(convert(cell))
        except InputError as error:
            raise _error(source, line, len(row), str(error)) from None
        rows.append(tuple(row))
        numbers.append(line)
    if not rows or not rows[0]:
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


def _delimiter(texts: list[str]) -> str | None:
    """The separator of the rows that hold numbers; None stands for any white space."""
    data = [text for text in texts if all(map(is_number, re.split(r'[\s,;"]+', text.strip(' \t,;"'))[:2]))]
    data = data[-100:] or texts[-100:]
    if any(re.search(r";\s*[^\s;]", text) for text in data):
        return ";"
    tabs = {text.count("\t") for text in data}
    if len(tabs) == 1 and tabs != {0} and not any(re.search(r"\S +\S|,\s", text) for text in data):
        return "\t"
    return "," if any("," in text for text in data) else None


def _split(text: str, source: str) -> list[Line]:
    """The cells of each row that is neither blank nor a comment."""
    stripped = (_COMMENT.sub("", line) if "#" in line or "%" in line else line for line in text.split("\n"))
    # pandas writes a missing value in a single column as "", and skipping that would shift every later row.
    numbered = [
        (n, line) for n, line in enumerate(stripped, 1) if line.strip(' \t\xa0,;"\x1a') or line == '""'
    ]
    delimiter = _delimiter([line for _, line in numbered[-1000:]])
    lines = []
    for number, line in numbered:
        line = line.rstrip(" ;") if delimiter else " ".join(line.split()).rstrip(" ;")
        try:
            cells = [
                cell.strip()
                for cell in next(csv.reader([line], delimiter=delimiter or " ", skipinitialspace=True))
            ]
        except csv.Error as error:
            raise _error(source, number, None, str(error)) from None
        while len(cells) > 1 and not cells[-1]:
            cells.pop()
        lines.append((number, cells))
    return lines


def _is_title(cells: list[str], width: int) -> bool:
    """A row with no number, or a sentence that mentions one and could not be a row of the table."""
    numbers = [bool(_MEANT_AS_NUMBER.fullmatch(cell)) for cell in cells]
    if cells == [""]:
        return False
    return not any(numbers) or (len(cells) != width and not numbers[0] and 2 * sum(numbers) <= len(cells) > 1)


def _has_index_column(names: list[str], rows: list[Line]) -> bool:
    """Whether the header leaves the first column without a name, as pandas and R do for row labels."""
    firsts = [cells[0] for _, cells in rows if cells]
    if names[:1] in ([""], ["Unnamed: 0"]) and len(names) == len(rows[0][1]):
        return any(firsts)
    counting = any(firsts == list(map(str, range(first, first + len(firsts)))) for first in (0, 1))
    return len(names) == len(rows[0][1]) - 1 > 1 and counting


def _drop_headers(lines: list[Line], source: str, header: bool | None) -> tuple[list[Line], int]:
    start = next((n for n, (_, cells) in enumerate(lines) if not _is_title(cells, len(lines[-1][1]))), None)
    if start is None:
        return [], 0
    number, first = lines[start]
    margin = first[0] == ""
    numbered = first != [""] and first[margin:] == [str(n) for n in range(len(first) - margin)]
    named = start > 0 and len(lines[start - 1][1]) == len(first)
    for place in [start - 1] * (start > 0) + [start] * (numbered and start + 1 < len(lines)):
        if _has_index_column(lines[place][1], lines[place + 1 :]):
            raise _error(
                source, lines[place][0], 0, "this looks like pandas' index column; save with index=False"
            )
    if numbered and not named and header is None:
        message = "it counts 0, 1, … and may be pandas' header; say which with --header or --no-header"
        raise _error(source, number, None, message)
    start += bool(header and (numbered or not named))
    margin = all(cells[:1] == [""] for _, cells in lines[start:])
    return [(number, cells[margin:]) for number, cells in lines[start:]], start


def read_text(path: str | os.PathLike[str]) -> str:
    """A text file within the limit of size."""
    try:
        limits.require_within(os.stat(path).st_size, limits.FILE_BYTES, f"bytes in {path}")
        with open(path, encoding="utf-8-sig", errors="replace") as stream:
            text = stream.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    limits.require_within(len(text), limits.FILE_BYTES, f"bytes in {path}")
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV (UTF-8) or .npy")
    return text


def text_table(text: str, source: str, header: bool | None) -> Table:
    """The rows of a text, which may differ in length."""
    limits.require_within(text.count("\n"), limits.POINTS + _MOST_OTHER_LINES, f"lines in {source}")
    limits.require_within(max(map(text.count, ",;\t")), 2 * limits.COORDINATES, f"cells in {source}")
    lines, skipped = _drop_headers(_split(text, source), source, header)
    limits.require_within(len(lines), limits.POINTS, f"rows in {source}")
    return replace(_convert(source, lines, parse_number), skipped=skipped)


def _flatten(row: Any) -> Iterator[Any]:
    if isinstance(row, np.ndarray):
        yield from row.ravel().tolist()
    elif isinstance(row, Iterable) and not isinstance(row, str | bytes):
        for item in row:
            yield from _flatten(item)
    else:
        yield row


def array_table(values: Any, source: str = "the array") -> Table:
    """One row per item along the first axis, each flattened in C order. Rows may differ in length."""
    if hasattr(values, "__array__"):
        values = np.asarray(values)
        most = _MOST_DOUBLES if values.dtype.kind == "f" else limits.COORDINATES
        limits.require_within(values.size, most, f"numbers in {source}")
        limits.require_within(math.prod(values.shape[:1]), limits.POINTS, f"rows in {source}")
    if isinstance(values, str | bytes) or not isinstance(values, Iterable) or getattr(values, "ndim", 1) == 0:
        raise InputError(f"{source} must be a sequence of rows")
    if isinstance(values, np.ndarray) and values.dtype.kind in "iu" and values.size:
        whole = list(map(tuple, values.reshape(len(values), -1).tolist()))
        return Table(whole, range(1, len(whole) + 1), source, cell_shape=values.shape[1:])
    rows = [list(_flatten(row)) for row in values]
    binary = any(isinstance(value, float | np.floating) and value % 1 for row in rows for value in row)
    table = _convert(source, enumerate(rows, 1), exact_number)
    return replace(table, binary=binary, cell_shape=getattr(values, "shape", ())[1:])


def read_table(path: str | os.PathLike[str], header: bool | None = None) -> Table:
    """Read a rectangular table. `header` says whether a first row of numbers only names the columns."""
    if Path(path).suffix.lower() != ".npy":
        return _require_rectangular(text_table(read_text(path), str(path), header))
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except Exception as error:  # NumPy's header parser raises many kinds
        raise InputError(f"{path} is not a .npy array of plain numbers: {error}") from None
    return array_table(array, str(path))


def as_table(values: Any, header: bool | None = None) -> Table:
    """A rectangular table from a path or from nested numbers."""
    if isinstance(values, str | os.PathLike):
        return read_table(values, header)
    return _require_rectangular(array_table(values))


def exact_rows(values: Any) -> list[tuple[Rational, ...]]:
    """The rows of a path or of nested numbers."""
    return as_table(values).rows
