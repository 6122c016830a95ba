"""A matrix of signs as people save it: + and −, 1 and −1, or 1 and 0, with any cells left empty."""

import csv
import os
import re
from collections.abc import Iterable, Mapping, Set
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from shatter.inputs.arrays import exact_array, is_array
from shatter.inputs.delimited import cell_error, require_no_totals, without_comment
from shatter.inputs.numbers import is_number, parse_number
from shatter.inputs.tables import file_content
from shatter.model import limits
from shatter.model.errors import InputError
from shatter.runtime.arguments import wrong_type
from shatter.runtime.wording import plural

_MARKS = {"+": 1, "-": -1, "−": -1, "–": -1}
_TRUTHS = {"true": 1, "false": 0}
_EMPTY = re.compile(r"|[?.*_]|#?n/?a|<na>|nan|null|none", re.IGNORECASE)
_JOINED = re.compile(r"(?!-?0\.0+$)[-+−–?.*_0]+|[01?*_]+")  # a row with nothing between its cells
_UNNAMED = re.compile(r"|Unnamed: 0")
_MOST_CELLS = 4 * 10**6
_FREE = 2


class _Row(NamedTuple):
    number: int
    cells: list[str]


@lru_cache(maxsize=4096)
def _value(cell: str) -> int | None:
    """1, −1, 0 or `_FREE`; None if the cell is none of these."""
    if _EMPTY.fullmatch(cell):
        return _FREE
    if len(cell) < 40 and is_number(cell) and not re.search(r"/|[eE][-+]?\d{3}", cell):
        return int(value) if (value := parse_number(cell)) in (-1, 0, 1) else None
    # A spreadsheet keeps + as text if it follows an apostrophe.
    return _MARKS.get(cell.removeprefix("'"), _TRUTHS.get(cell.lower()))


def _parted(cells: list[str]) -> list[str]:
    return list(cells[0]) if len(cells) == 1 and _JOINED.fullmatch(cells[0]) else cells


def _cut(line: str, delimiter: str) -> list[str]:
    line = line if delimiter != " " else " ".join(line.split())
    return _parted([x.strip() for x in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))])


def _text_rows(lines: list[str], source: str) -> list[_Row]:
    """The cells of each line, cut at the separator that gives the most signs."""
    bare = map(without_comment, lines)
    numbered = [(n, line) for n, line in enumerate(bare, 1) if line.strip(" \xa0\x1a")]

    def signs_with(delimiter: str) -> int:
        cells = (cell for _, line in numbered[-200:] for cell in _cut(line, delimiter))
        return sum(_value(cell) in (-1, 0, 1) for cell in cells)

    try:
        delimiter = max(",;\t ", key=signs_with)
        rows = [_Row(n, _cut(line, delimiter)) for n, line in numbered]
    except csv.Error as error:
        raise InputError(f"cannot read {source}: {error}") from None
    # A separator at the end of every row opens no column.
    width = max((len(row.cells) for row in rows), default=0)
    if width > 1 and not any(row.cells[-1] for row in rows if len(row.cells) == width):
        return [_Row(n, cells[: width - 1]) for n, cells in rows]
    return rows


def _counts(cells: list[str]) -> bool:
    """Whether these are 0, 1, 2, … or 1, 2, …, and so more than signs could be."""
    return any(cells == [str(n) for n in range(first, max(3, first + len(cells)))] for first in (0, 1))


def _is_word(cell: str) -> bool:
    return _value(cell) is None and not is_number(cell)


def _is_heading(cells: list[str], width: int) -> bool:
    """Whether a row is a title or the columns' names. A row of signs may begin with a name of its own."""
    filled = [cell for cell in cells if cell]
    if _counts(filled) or (_is_word(cells[0]) and _counts(cells[1:])):
        return True
    words = sum(map(_is_word, filled))
    if len(cells) != width:
        return 2 * words >= len(filled)
    # A row of the table's width with a sign in it is data, whose faults must be reported.
    return words > 0 and all(_value(cell) not in (-1, 0, 1) for cell in cells)


def _has_row_names(above: list[str], body: list[_Row]) -> bool:
    """Whether the first column names the rows. `above` is the header, if there is one."""
    firsts, width = [row.cells[0] for row in body], len(body[-1].cells)
    unnamed = len(above) == width and _UNNAMED.fullmatch(above[0]) and all(above[1:]) and any(firsts)
    return width > 1 and bool(unnamed or _counts(firsts) or all(map(_is_word, firsts)))


def _body(rows: list[_Row], source: str, header: bool | None) -> tuple[list[_Row], int, int]:
    """The rows below any titles and header, how many those are, and the columns of names to their left."""
    filled = [row for row in rows if any(row.cells)]
    width = len(filled[-1].cells) if filled else 0
    start = next((n for n, row in enumerate(filled) if not _is_heading(row.cells, width)), len(filled))
    if start == len(filled):
        raise InputError(f"{source} has no rows of signs; write + and -, or 1 and -1")
    if filled[start].cells in (["0", "1"], ["", "0", "1"]) and start == 0 and header is None:
        message = "it counts 0, 1 and may be pandas' header; say which with --header or --no-header"
        raise cell_error(source, filled[0].number, None, message)
    start = max(start, min(bool(header), len(filled) - 1))
    margin = _has_row_names(filled[start - 1].cells if start else [], filled[start:])
    require_no_totals(source, filled[-1].number, filled[-1].cells[0])
    # A row of free cells keeps its place, so that the rows below it keep their numbers.
    inside = (row for row in rows if filled[start].number <= row.number <= filled[-1].number)
    return [row for row in inside if any(row.cells) or len(row.cells) >= width], start, int(margin)


def _listed(values: Any, source: str) -> list[Any]:
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(object), np.nan)
    if is_array(values):
        values = exact_array(values, source)
        limits.require_within(values.size, _MOST_CELLS, f"cells in {source}")
        values = values.tolist()
    if not isinstance(values, Iterable) or isinstance(values, str | bytes | Mapping | Set):
        raise wrong_type(source, "a matrix: a sequence of rows of signs", values)
    return list(values)


def _array_rows(values: Any, source: str) -> list[_Row]:
    """A row may be text, such as "+-?"."""
    rows = (row.split() if isinstance(row, str) else _listed(row, source) for row in _listed(values, source))
    texts = ([str(cell).strip() for cell in row] for row in rows)
    return [_Row(n, _parted(cells)) for n, cells in enumerate(texts, 1)]


def _matrix(rows: list[_Row], source: str, margin: int) -> np.ndarray:
    """The cells' values. Rows may differ in length only by empty cells at their ends."""
    width = min((len(row.cells) for row in rows), default=0)
    limits.require_within(len(rows) * width, _MOST_CELLS, f"cells in {source}")
    values, numerals, dash = [], False, None
    for number, cells in rows:
        values.append(found := list(map(_value, cells[margin:])))
        if None in found:
            column = margin + found.index(None)
            message = f"{cells[column][:40]!r} is not a sign; write + and -, or 1 and -1, or leave it empty"
            raise cell_error(source, number, column, message)
        if any(cells[width:]):
            short = next(row.number for row in rows if len(row.cells) == width)
            message = f"{plural(width, 'cell')}, but row {number} has more; mark a free cell with ?"
            raise cell_error(source, short, None, message)
        numerals |= any(value in (-1, 1) and "1" in cell for cell, value in zip(cells[margin:], found))
        dash = dash or next(((number, n) for n, x in enumerate(cells) if _MARKS.get(x) == -1), None)
    if numerals and dash:
        raise cell_error(source, *dash, "among numbers, a dash may be -1 or a free cell; write -1 or ?")
    return np.array([row[: width - margin] for row in values], np.int8)


def read_signs(source: Any, header: bool | None = None) -> tuple[np.ndarray, str]:
    """A matrix of 1, −1, and 0 where a cell is free, from a path or nested rows; and a line on what was read.

    A 0 is free too, unless no sign is negative: then it stands for −1, as in an incidence matrix. `header`
    says whether a file's first row is a header, where that is in doubt.

    >>> read_signs(["+-?", "-++"])[0].tolist(), read_signs([[1, 0], [None, 1]])[0].tolist()
    ([[1, -1, 0], [-1, 1, 1]], [[1, -1], [0, 1]])
    """
    from_file = isinstance(source, str | os.PathLike)
    name, content = (str(source), file_content(str(source))) if from_file else ("the signs", source)
    skipped = margin = 0
    if from_file and isinstance(content, str):
        limits.require_within(len(content), 30 * _MOST_CELLS, f"characters in {name}")
        rows, skipped, margin = _body(_text_rows(content.split("\n"), name), name, header)
    else:
        rows = _array_rows(content, name)
    values = _matrix(rows, name, margin)
    zero = 0 if (values == -1).any() else -1
    matrix = np.select([values == _FREE, values == 0], [0, zero], values).astype(np.int8)
    if not matrix.any():
        raise InputError(f"there is no sign in {name}")
    line = f"Read {matrix.shape[0]:,} × {matrix.shape[1]:,} signs from {name}"
    line += f", {int((matrix == 0).sum()):,} of them free" * (not matrix.all())
    line += f", after {plural(skipped, 'title or header row')}" * bool(skipped)
    line += ", without 1 column of row labels" * margin
    return matrix, line + (f"; 0 means {'-' if zero else 'free'}." if (values == 0).any() else ".")
