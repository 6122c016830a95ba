"""Text with one row per line, cut into cells."""

import csv
import re
from collections.abc import Collection
from typing import NamedTuple

from shatter.inputs.numbers import is_number
from shatter.model import limits
from shatter.model.errors import InputError

# A spreadsheet's error values start with # too, and they are data. So are C#, type #1 and Item #.
_COMMENT = re.compile(
    r"(?:^\s*\"?%|\"?(?<![A-Za-z])(?!(?<=[A-Za-z] )#[\d,;\t\"])"
    r"#(?!N/A|DIV/0|VALUE!|REF!|NUM!|NAME\?|NULL!|#+\s*[,;\t]+\s*[-.\d])).*"
)
_OCTAVE_STRUCTURE = re.compile(r"^# (type: .*(sparse|diagonal|permutation|range)|ndims: )", re.MULTILINE)
_LAST_OPENING_COMMENT = re.compile(r"(?:(?:[#%].*)?\n){0,100}([#%]+ *)(.*)")
_MOST_OTHER_LINES = 10_000


class Line(NamedTuple):
    """A row's place in the file, from 1, and its cells. `first_quoted` says that the first cell was in
    quotes, as not all were, and `tabular` that the row is indented or has a separator, unlike a sentence.
    `trailing` empty cells at its end are not among `cells`."""

    number: int
    cells: list[str]
    first_quoted: bool
    tabular: bool
    trailing: int


def cell_error(source: str, line: int, column: int | None, message: str) -> InputError:
    """An error that names its place. `line` counts from 1, and `column` from 0."""
    return InputError(f"{source}, row {line}{'' if column is None else f', column {column + 1}'}: {message}")


def require_no_totals(source: str, line: int, label: str) -> None:
    """Refuse a last row whose label says that it sums up the others."""
    if re.fullmatch(r"(grand )?totals?:?|sum|mean|average", label, re.IGNORECASE):
        raise cell_error(
            source, line, None, f"{label!r} may sum up the other rows; remove or rename that row"
        )


def _delimiter(texts: list[str]) -> str | None:
    """The separator of the rows that hold numbers; None stands for any white space."""
    data = [
        text
        for text in texts
        if all(map(is_number, re.split(r'[\s,;"]+', text.strip(' \t,;"'), maxsplit=2)[:2]))
    ]
    data = (data or texts[1:] or texts)[-100:]  # with row labels, no row starts with numbers
    if any(re.search(r";\s*[^\s;]", text) for text in data):
        return ";"
    tabs = {text.count("\t") for text in data}
    if (
        len(tabs) == 1
        and tabs != {0}
        and not any(re.search(r"\d +[-+−.\d](?!\d:)|,\s", text) for text in data)
    ):
        return "\t"
    return "," if any("," in text for text in data) else None


def _cells(line: str, delimiter: str) -> list[str]:
    # A row of bare numbers has nothing to unquote or strip, and there may be millions of cells.
    if (
        delimiter != " "
        and line.isascii()
        and not any(mark in line for mark in '" \t'.replace(delimiter, ""))
    ):
        return line.split(delimiter)
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]


def without_comment(line: str) -> str:
    return _COMMENT.sub("", line) if "#" in line or "%" in line else line


def with_header_uncommented(text: str, names: Collection[str]) -> str | None:
    """The text without the mark of its last opening comment, if that has one of these names of columns.
    `numpy.savetxt` writes its header so."""
    found = _LAST_OPENING_COMMENT.match(text)
    words = (rf"(?<![^\s,;\"]){re.escape(name)}(?![^\s,;\"])" for name in names if not is_number(name))
    if found and any(re.search(word, found[2]) for word in words):
        return text[: found.start(1)] + text[found.end(1) :]
    return None


def split_lines(text: str, source: str, spaces_separate: bool = True) -> list[Line]:
    """The cells of each row that is neither blank nor a comment. `spaces_separate` applies to a text that
    has no other separator."""
    limits.require_within(text.count("\n"), limits.POINTS + _MOST_OTHER_LINES, f"lines in {source}")
    limits.require_within(max(map(text.count, ",;\t")), 2 * limits.COORDINATES, f"cells in {source}")
    if _OCTAVE_STRUCTURE.search(text) or text.count("# name: ") > 1 <= text.count("# type: "):
        raise InputError(f"{source} is in Octave's own format and is not one full matrix; save it with -v7")
    stripped = map(without_comment, text.split("\n"))
    # pandas writes a missing value in a single column as "", and skipping that would shift every later row.
    numbered = [
        (n, line) for n, line in enumerate(stripped, 1) if line.strip(' \t\xa0,;"\x1a') or line == '""'
    ]
    delimiter = _delimiter([line for _, line in numbered[-1000:]])
    if not (delimiter or spaces_separate):
        delimiter = "\t"
    lines = []
    for number, line in numbered:
        tabular = delimiter is not None or line[0].isspace()
        line = line.rstrip(" ;") if delimiter else " ".join(line.split()).rstrip(" ;")
        try:
            cells = _cells(line, delimiter or " ")
        except csv.Error as error:
            raise cell_error(source, number, None, str(error)) from None
        length = len(cells)
        while len(cells) > 1 and not cells[-1]:
            cells.pop()
        first_quoted = line.lstrip().startswith('"') and line.count('"') <= max(2, 2 * len(cells) - 2)
        lines.append(Line(number, cells, first_quoted, tabular, length - len(cells)))
    return lines
