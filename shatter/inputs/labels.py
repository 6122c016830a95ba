"""Signs for the points: from class labels, from real values, or from a matrix of signs."""

import operator
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import replace
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from shatter.inputs.cells import (
    IDENTIFIER_NAME,
    MARKS,
    counts_up,
    is_missing,
    is_value,
    is_word,
    parted,
    sign_in,
)
from shatter.inputs.delimited import Reading
from shatter.inputs.numbers import TRUTHS, exact_number, is_number
from shatter.inputs.pairing import paired_column, with_keys
from shatter.inputs.tables import Table, abridged, read_cells
from shatter.model import limits
from shatter.model.arithmetic import Rational
from shatter.model.errors import InputError
from shatter.runtime.arguments import one_or_more, wrong_type
from shatter.runtime.options import checked_arguments, spelt
from shatter.runtime.wording import plural

Label = Rational | str

_COMPARISONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le, "!=": operator.ne}
_COMPARISON = re.compile(r"\s*([<>]=?|!=)\s*(\S+)\s*")
_MOST_SIGNS = 4 * 10**6


def _label(cell: Any) -> Label | None:
    """A number by its value, so that 1 and 1.0 are one label, and all else as text. None if it is missing."""
    if not isinstance(cell, str | bytes | Real | Decimal | np.bool_) and not is_missing(str(cell)):
        raise wrong_type("a label", "a number or text", cell)
    text = cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
    text = " ".join(text.split())  # a no-break space looks like any other
    if is_number(text):
        return exact_number(text)
    return None if is_missing(text) else unicodedata.normalize("NFC", text).replace("−", "-")


def _order(label: Label) -> tuple[int, Any]:
    """Numbers, then words, then +. Of two labels, the later is the positive one."""
    return (1 + (label == "+"), (label.casefold(), label)) if isinstance(label, str) else (0, label)


def _listed(found: Iterable[Label]) -> str:
    shown = [
        repr(label[:30]) if isinstance(label, str) else f"{label}" if label % 1 == 0 else f"{float(label)}"
        for label in sorted(found, key=_order)
    ]
    return abridged(shown)


def _positive_labels(present: set[Label], positive: Any, source: str) -> set[Label]:
    """The labels that get +. `positive` is one, a list of them, a comparison such as ">0", or None."""
    # Among other classes, Y and N are letters.
    meanings: dict[Label, Any] = {label: TRUTHS.get(str(label).lower(), label) for label in present}
    are_truths = set(meanings.values()) <= {0, 1}
    if positive is None and are_truths and len(set(meanings.values())) == 2:
        positive = 1
    if positive is None:
        advice = f"say which get + with {spelt('positive')}"
        if len(present) != 2:
            count = plural(len(present), "distinct label")
            raise InputError(f"{source} has {count} ({_listed(present)}), not two; {advice}")
        first, last = sorted(present, key=_order)
        if not isinstance(first, str) and isinstance(last, str) and not is_word(last):
            raise InputError(f"in {source}, {last[:40]!r} is not a plain number; {advice}")
        return {last}
    if isinstance(positive, str) and _label(positive) not in present:
        comparison = _COMPARISON.fullmatch(positive.replace("≥", ">=").replace("≤", "<="))
        if comparison and is_number(comparison[2]):
            if words := [label for label in present if isinstance(meanings[label], str)]:
                raise InputError(f"{positive[:40]!r} compares numbers, but {source} has {_listed(words)}")
            compare, bound = _COMPARISONS[comparison[1]], exact_number(comparison[2])
            return {label for label in present if compare(meanings[label], bound)}
        positive = positive.split(",")
    plus = set()
    for value in one_or_more(positive) or [""]:
        wanted = TRUTHS.get(str(value).lower(), _label(value)) if are_truths else _label(value)
        if not (found := {x for x in present if wanted == (meanings[x] if are_truths else x)}):
            raise InputError(f"no label in {source} is {str(value)[:40]!r}; it has {_listed(present)}")
        plus |= found
    return plus


def _numbered(found: list[Label], classes: int, source: str) -> tuple[np.ndarray, str]:
    """Labels that are all numbers of classes stay so. Otherwise they are numbered in order."""
    present = sorted(set(found), key=_order)
    if len(present) > classes:
        count = plural(len(present), "distinct label")
        raise InputError(f"{source} has {count} ({_listed(present)}), more than {spelt('classes', classes)}")
    are_numbers = all(
        not isinstance(label, str) and label % 1 == 0 and 0 <= label < classes for label in present
    )
    number = {label: int(label) if are_numbers else n for n, label in enumerate(present)}
    words = f"the classes {_listed(number.values())}" + ("" if are_numbers else f" for {_listed(present)}")
    line = f"Read {plural(len(found), 'label')} from {source}: {words}."
    return np.array([number[label] for label in found]), line


def signs_in(
    table: Table, positive: Any, position: int = 0, classes: int | None = None
) -> tuple[np.ndarray, str]:
    """The signs of the labels in one column of a table of cells, and the words for which got which.
    With `classes`, each label gets the number of its class instead."""
    found: list[Any] = table.take([position]).converted(_label).ravel().tolist()
    if None in (present := set(found)):
        raise table.error(found.index(None), position, "the label is missing")
    if classes is not None:
        if positive is not None:
            raise InputError(f"give {spelt('positive')} or {spelt('classes')}, not both")
        return _numbered(found, classes, table.source)
    plus = _positive_labels(present, positive, table.source)
    signs = np.array([1 if label in plus else -1 for label in found], np.int8)
    sides = [
        f"{sign} for {_listed(side)} ({plural(int((signs == value).sum()), 'row')})"
        for sign, value, side in (("+", 1, plus), ("-", -1, present - plus))
        if side
    ]
    source = table.source + (table.omissions if table.width == 1 else "")
    return signs, f"Read {plural(len(found), 'label')} from {source}: {' and '.join(sides)}."


def read_labels(source: Any, k: int, column: Any, positive: Any, header: Any) -> tuple[np.ndarray, str]:
    """As `signs_in`, for k points that come from no table."""
    return signs_in(paired_column(source, Reading("labels", header, count=k), column), positive)


def class_numbers(given: Any, k: int, classes: int) -> np.ndarray:
    """The number of the class of each of k points, from a sequence of labels or a text such as "0,2,1"."""
    given = [label.strip() for label in given.split(",")] if isinstance(given, str) else given
    return signs_in(paired_column(given, Reading("labels", count=k), None), None, classes=classes)[0]


@checked_arguments
def labels(
    source: Any,
    *,
    column: str | None = None,
    positive: Any = None,
    classes: int | None = None,
    points: Any = None,
    header: bool | None = None,
    skip_rows: int = 0,
    note: Callable[[str], None] | None = None,
) -> np.ndarray:
    """A pattern of 1 and −1 from class labels: a path, a sequence, or the `column` of a table.

    Labels may be numbers or text. `positive` is the label that gets 1, a list of them, or a comparison such
    as ">0". Without it there must be two distinct labels, and the larger or alphabetically later gets 1.
    With `classes`, the result has numbers of classes instead, which count the distinct labels in that order.
    `points` is the path or data frame of the rows that they label: the two must then agree in length, row
    labels and ids. `header`, `skip_rows` and `note` are as in `shatter.points`, for `source`.

    >>> labels(["cat", "dog", "cat"]).tolist(), labels([3, 1, 2, 3], positive=3).tolist()
    ([-1, 1, -1], [1, -1, -1, 1])
    >>> labels([0.5, -2, 0], positive=">0").tolist()
    [1, -1, -1]
    """
    rows = None if points is None else with_keys(read_cells(points, Reading(header=header)), [0])
    signs, line = signs_in(
        paired_column(source, Reading("labels", header, skip_rows), column, rows), positive, classes=classes
    )
    if note:
        note(line)
    return signs


def _without_row_names(table: Table, positive: Any) -> Table:
    """A matrix of signs without a first column of words, ids or other numbers, which names the rows."""
    firsts = table.column(0)
    others = sum(sign_in(cell) is None and not is_missing(cell) for cell in firsts)
    are_distinct = bool(table.names) and len(set(firsts)) == len(firsts) and "-1" not in firsts
    are_numerals = positive is None and others > 0 and (counts_up(firsts) or (are_distinct and others > 1))
    are_words = all(map(is_word, firsts)) and not any(map(is_value, firsts))
    are_words &= any(map(is_value, table.rows[-1]))  # Otherwise all the cells are labels.
    if are_numerals or are_words or (table.names and IDENTIFIER_NAME.fullmatch(table.names[0])):
        rest = table.take(list(range(1, table.width)))
        return replace(rest, margin=table.margin + 1, places=(), keys={"": firsts})
    return table


def _written_signs(table: Table) -> tuple[dict[str, int], str]:
    """The sign of each distinct cell that is not missing, and the words for what 0 means."""

    def error(wrong: set[str], message: str) -> InputError:
        row, column = next(place for place, cell in np.ndenumerate(table.rows) if cell in wrong)
        return table.error(row, column, message.format(table.rows[row, column][:40]))

    found = {cell: sign_in(cell) for cell in set(table.rows.flat) if not is_missing(cell)}
    if wrong := {cell for cell, sign in found.items() if sign is None}:
        advice = f"write + and -, or 1 and -1, or for real values add {spelt('positive', '>0')}"
        raise error(wrong, "{!r} is not a sign; " + advice)
    dashes = {cell for cell in found if MARKS.get(cell) == -1}
    if dashes and any(sign and "1" in cell for cell, sign in found.items()):
        raise error(dashes, "among numbers, a dash may be -1 or a free cell; write -1 or ?")
    zero = 0 if -1 in found.values() else -1
    remark = f"; 0 means {'-' if zero else 'free'}" if 0 in found.values() else ""
    return {cell: sign or zero for cell, sign in found.items()}, remark


def read_signs(
    source: Any, header: bool | None = None, skip_rows: int = 0, positive: Any = None
) -> tuple[np.ndarray, str]:
    """A matrix of 1, −1, and 0 where a cell is free, from a path or nested rows; and a line on what was read.

    A 0 is free too, unless no sign is negative: then it stands for −1, as in an incidence matrix. With
    `positive`, the cells are labels or real values, as in `labels`.

    >>> read_signs(["+-?", "-++"])[0].tolist(), read_signs([[1, 0], [None, 1]])[0].tolist()
    ([[1, -1, 0], [-1, 1, 1]], [[1, -1], [0, 1]])
    """
    if isinstance(source, np.ma.MaskedArray):
        source = source.tolist()  # with None for each masked cell
    if isinstance(source, list | tuple):
        source = [parted(row.split()) if isinstance(row, str) else row for row in source]
    reading = Reading("signs" if positive is None else "values that give signs", header, skip_rows)
    table = read_cells(source, reading, "the signs")
    limits.require_within(len(table.rows) * table.width, _MOST_SIGNS, f"cells in {table.source}")
    if not table.is_text and len(table.cell_shape) != 1:
        raise InputError(f"{table.source} must be a matrix: a sequence of rows of signs")
    if table.is_text and "" not in table.keys and table.width > 1:
        table = _without_row_names(table, positive)
    if not table.is_text:
        table = replace(table, rows=table.converted(lambda cell: str(cell).strip()))
    if positive is None:
        signs, remark = _written_signs(table)
    else:
        found = {cell: label for cell in set(table.rows.flat) if (label := _label(cell)) is not None}
        plus = _positive_labels(set(found.values()), positive, table.source)
        signs, remark = {cell: 1 if found[cell] in plus else -1 for cell in found}, f"; + is for {positive}"
    matrix = table.converted(lambda cell: signs.get(cell, 0), np.int8)
    if not matrix.any():
        raise InputError(f"there is no sign in {table.source}")
    line = f"Read {matrix.shape[0]:,} × {matrix.shape[1]:,} signs from {table.source}"
    if not matrix.all():
        line += f", {int((matrix == 0).sum()):,} of them free"
    if table.is_sparse:
        remark += "; cells that are not listed are free"
    return matrix, f"{line}{table.omissions}{remark}."
