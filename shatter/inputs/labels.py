"""Class labels, from a file, a column or an array, turned into one sign for each point."""

import math
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from shatter.inputs.columns import one_column
from shatter.inputs.delimited import split_lines
from shatter.inputs.headers import MEANT_AS_NUMBER
from shatter.inputs.numbers import exact_number, is_number
from shatter.inputs.tables import Table, as_cells, file_content, require_rectangular, require_same_rows
from shatter.model.arithmetic import Rational
from shatter.model.errors import InputError
from shatter.runtime.arguments import require_callbacks, require_flags, wrong_type
from shatter.runtime.wording import plural

Label = Rational | str

_MISSING = re.compile(r"|\?|NA|N/A|n/a|<NA>|#N/A|NaT|NaN|nan|NULL|null")
_MOST_SHOWN = 10


def _label(cell: Any) -> Label | None:
    """A number by its value, so that 1 and 1.0 are one label, and all else as text. None if it is missing."""
    if cell is None or (isinstance(cell, float | np.floating) and not math.isfinite(cell)):
        return None
    if not isinstance(cell, str | bytes | Real | Decimal | np.bool_) and not _MISSING.fullmatch(str(cell)):
        raise wrong_type("a label", "a number or text", cell)
    text = cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
    text = " ".join(text.split())  # a no-break space looks like any other
    if is_number(text):
        return exact_number(text)
    return None if _MISSING.fullmatch(text) else unicodedata.normalize("NFC", text).replace("−", "-")


def _order(label: Label) -> tuple[int, Any]:
    """Numbers, then words, then +. Of two labels, the later is the positive one."""
    return (1 + (label == "+"), (label.casefold(), label)) if isinstance(label, str) else (0, label)


def _listed(found: Iterable[Label]) -> str:
    shown = [
        repr(label[:30]) if isinstance(label, str) else f"{label}" if label % 1 == 0 else f"{float(label)}"
        for label in sorted(found, key=_order)
    ]
    return ", ".join(shown[:_MOST_SHOWN] + ["..."] * (len(shown) > _MOST_SHOWN))


def _positive_labels(present: set[Label], positive: Any, source: str) -> set[Label]:
    if positive is None:
        if len(present) != 2:
            raise InputError(
                f"{source} has {plural(len(present), 'distinct label')} ({_listed(present)}), not two; "
                "say which get + with --positive"
            )
        first, last = sorted(present, key=_order)
        if not isinstance(first, str) and isinstance(last, str) and MEANT_AS_NUMBER.fullmatch(last[:200]):
            raise InputError(
                f"in {source}, {last[:40]!r} is not a plain number; say which gets + with --positive"
            )
        return {last}
    if isinstance(positive, str) and _label(positive) not in present:
        positive = positive.split(",")
    wanted = list(positive) if np.iterable(positive) and not isinstance(positive, str) else [positive]
    for value in wanted or [""]:
        if _label(value) not in present:
            raise InputError(f"no label in {source} is {str(value)[:40]!r}; it has {_listed(present)}")
    return present & set(map(_label, wanted))


def signs_in(table: Table, position: int, positive: Any) -> tuple[np.ndarray, str]:
    """The signs of the labels in one column of a table of cells, and a line that says how they were given."""
    found: list[Label] = []
    for row, cell in enumerate(table.column(position)):
        if (label := _label(cell)) is None:
            raise table.error(row, position, "the label is missing")
        found.append(label)
    plus = _positive_labels(present := set(found), positive, table.source)
    signs = np.array([1 if label in plus else -1 for label in found], np.int8)
    sides = [
        f"{sign} for {_listed(side)} ({plural(int((signs == value).sum()), 'row')})"
        for sign, value, side in (("+", 1, plus), ("-", -1, present - plus))
        if side
    ]
    return signs, f"Read {plural(len(found), 'label')} from {table.source}: {' and '.join(sides)}."


def _text_cells(text: str, source: str) -> Table:
    """The cells of a file of labels, its header included. A row's last cell is its label, and a cell before
    that must number the rows, as pandas and R do. A single row holds all the labels."""
    lines = split_lines(text, source, spaces_separate=False)
    if len(lines) == 1:
        cells = lines[0].cells
        if len(cells) == 1:
            cells = list(cells[0]) if set(cells[0]) <= set("+-−") else cells[0].split()
        return Table([[cell] for cell in cells], [lines[0].number] * len(cells), source)
    width = max((len(line.cells) for line in lines[-3:]), default=1)
    rows = [line.cells + [""] * line.trailing * (len(line.cells) < width) for line in lines]
    if width > 1:
        serials = [row[0] for row in rows if len(row) > 1][1:]
        if width > 2 or len(set(serials)) < len(serials) or not all(map(str.isdecimal, serials)):
            raise InputError(f"{source} has {width} columns; name that of the labels with --label-column")
    table = Table([row[:width][-1:] for row in rows], [line.number for line in lines], source)
    return replace(table, margin=1, row_names=[row[0] for row in rows]) if width > 1 else table


def _titles(table: Table, k: int | None, header: bool | None) -> int:
    """How many rows stand above the labels. k is the number of points, if that is known."""
    cells = table.column(0)
    counts = Counter(cells)
    # A title or a header is text that occurs once.
    plain = (n for n, cell in enumerate(cells) if counts[cell] > 1 or MEANT_AS_NUMBER.fullmatch(cell[:200]))
    lone = next(plain, len(cells))
    if 0 < lone < len(cells) and all(is_number(cell) or _label(cell) is None for cell in cells[lone:]):
        return lone
    spare = None if k is None else len(cells) - k
    if spare and (0 < spare <= lone or (spare == lone + 1 and header)):
        return spare
    if spare == 1 and cells[0] == "0" and header is None:
        raise table.error(
            0, None, f"there are {len(cells)} labels for {k} points; if 0 is a header, add --header"
        )
    if spare and lone and counts[cells[-1]] > 1:
        return lone  # the number of labels is wrong, whatever these rows are
    if header is None and 0 < lone < len(counts) - 1 and min(counts[cell] for cell in cells[lone:]) > 1:
        raise table.error(
            0, None, f"{cells[0][:40]!r} may be a header or a label; add --header or --no-header"
        )
    return max(lone % len(cells), int(spare is None)) if header else 0


def _label_cells(source: Any, k: int | None, header: bool | None) -> Table:
    """A table with one column, of labels."""
    if isinstance(source, str | os.PathLike) and type(text := file_content(str(source))) is str:
        table = _text_cells(text, str(source))
        if not table.rows:
            raise InputError(f"{source} has no labels")
        start = _titles(table, k, header)
        return replace(
            table, rows=table.rows[start:], lines=table.lines[start:], row_names=table.row_names[start:]
        )
    table = require_rectangular(as_cells(source, name="the labels"))
    if len(table.rows) == 1:
        return Table([[cell] for cell in table.rows[0]], range(1, table.width + 1), table.source)
    if table.width > 1:
        raise InputError(
            f"{table.source} has {table.width} columns; name that of the labels with --label-column"
        )
    return table


def read_labels(
    source: Any,
    k: int | None,
    column: str | None,
    positive: Any,
    header: bool | None,
    points: Table | None = None,
) -> tuple[np.ndarray, str]:
    """As `signs_in`, for the arguments of `labels`. There must be k of them, unless k is None. `points`
    is the table whose rows they label."""
    if column is None:
        table, position = _label_cells(source, k, header), 0
    else:
        table = require_rectangular(as_cells(source, header, [column], name="the labels"), padding=True)
        position = one_column(table, column)
    if k is not None and len(table.rows) != k:
        raise InputError(f"{table.source} has {plural(len(table.rows), 'label')} for {plural(k, 'point')}")
    if points:
        require_same_rows(table, points)
    return signs_in(table, position, positive)


def labels(
    source: Any,
    *,
    column: str | None = None,
    positive: Any = None,
    header: bool | None = None,
    note: Callable[[str], None] | None = None,
) -> np.ndarray:
    """A pattern of 1 and −1 from class labels: a path, a sequence, or the `column` of a table.

    Labels may be numbers or text. `positive` is the label, or the list of labels, that gets 1. Without it
    there must be two distinct labels, and the larger or alphabetically later gets 1. `header` and `note`
    are as in `points`.

    >>> labels(["cat", "dog", "cat"]).tolist(), labels([3, 1, 2, 3], positive=3).tolist()
    ([-1, 1, -1], [1, -1, -1, 1])
    """
    require_flags(header=False if header is None else header)
    require_callbacks(note=note)
    signs, line = read_labels(source, None, column, positive, header)
    if note:
        note(line)
    return signs
