"""Text with one row per line, cut into cells. `docs/reference/files.md` has the rules."""

import contextlib
import csv
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile, islice
from statistics import mode
from typing import Literal

from shatter.inputs.cells import MARKS, is_missing, is_names, is_value
from shatter.inputs.numbers import is_number
from shatter.model.errors import InputError
from shatter.runtime.options import spelt

SAMPLE_ROWS = 200  # enough to show a table's layout
_SAMPLE_CELLS = 20
_MARK = re.compile(r"\s*[#%]|sep=.$")  # Excel reads the latter as a first line
_SPACED_MARK = re.compile(r"\s*[#%]+( |$)")
_REMARK = re.compile(r"(?<=\d) *#(?!\d)|\s#\s(?!\d)")  # not in C# or type #1
_DECIMAL_COMMA = re.compile(r"[-+]?[\d.]+,\d+([eE][-+]?\d+)?")


def error_at(source: str, line: int, column: int | None, message: str) -> InputError:
    """`line` is counted from 1, and `column` from 0."""
    place = "" if column is None else f", column {column + 1}"
    return InputError(f"{source}, row {line}{place}: {message}")


@dataclass(frozen=True)
class Reading:
    """What is known of a table before it is read."""

    holds: Literal["numbers", "indices", "cores", "labels", "signs", "values that give signs"] = "numbers"
    header: bool | None = None  # the user's word on a first row that is in doubt
    skip_rows: int = 0
    wanted: Collection[str] = ()  # the names of columns that were asked for
    label: str | None = None  # the one among them that has labels
    count: int | None = None  # of the rows, where another file tells it

    def wants(self, cells: Sequence[str]) -> bool:
        return any(name in cells and not is_number(name) for name in self.wanted)


@dataclass(frozen=True)
class Sheet:
    """A text that is being read. A line that turns out to be no data moves from `rows` to `skipped`."""

    source: str
    reading: Reading
    lines: Sequence[str]
    separator: str
    rows: dict[int, list[str]]  # the cells of each, by the number of its first line, from 1
    skipped: dict[int, str]  # the role of each

    def skip(self, line: int, role: str) -> list[str]:
        self.skipped[line] = role
        return self.rows.pop(line)

    def ask(self, line: int, doubt: str, column: int | None = None) -> bool:
        """Whether a row that is in doubt is a header. Only the user can say."""
        if self.reading.header is None:
            advice = f"say which with {spelt('header', True)} or {spelt('header', False)}"
            raise error_at(self.source, line, column, f"{doubt}; {advice}")
        return self.reading.header


def filled(cells: Sequence[str]) -> int:
    """The number of cells, without the empty ones at the end."""
    length = len(cells)
    while length and cells[length - 1] == "":
        length -= 1
    return length


def later(rows: Iterable[list[str]]) -> list[list[str]]:
    """The later half of the rows, where there are no titles, from the last one up."""
    rows = list(rows)
    return rows[len(rows) // 2 :][::-1]


def usual_length(rows: Iterable[list[str]]) -> int:
    return mode([len(cells) for cells in later(rows)[:SAMPLE_ROWS]] or [0])


def _split(lines: Sequence[str], separator: str, source: str) -> Iterator[tuple[int, list[str]]]:
    """As `csv` splits the lines. A stray quote must not swallow the rows below it."""
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    start = 0
    try:
        for cells in reader:
            if len(taken := lines[start : reader.line_num]) > 1:
                next(csv.reader(taken, delimiter=separator, skipinitialspace=True, strict=True))
                if len(cells) > 1 and all('"' in line.split(separator) for line in (taken[0], taken[-1])):
                    raise csv.Error("it stands alone in a cell")
            yield start + 1, cells
            start = reader.line_num
    except csv.Error as error:
        raise error_at(source, start + 1, None, f"is a quote left open? ({error})") from None


def cut(lines: Sequence[str], separator: str, source: str) -> Iterator[tuple[int, list[str]]]:
    """The line number and the cells of each row that is not blank. A space stands for any white space."""
    if separator == " ":
        lines = [" ".join(line.split()) for line in lines]
        lines = [line.replace('"', "") if line.startswith(("# ", "% ")) else line for line in lines]
    if separator != ";":  # With MATLAB, a semicolon ends a row.
        lines = [line.rstrip(" ;") for line in lines]
    text = "".join(lines)
    rows: Iterable[tuple[int, list[str]]] = _split(lines, separator, source)
    if '"' not in text:  # The same cells, sooner and of any length.
        rows = enumerate((line.split(separator) for line in lines), 1)
    if not text.isascii() or any(space in text for space in ' \t"' if space != separator):
        rows = ((line, list(map(str.strip, cells))) for line, cells in rows)
    return ((line, cells) for line, cells in rows if len(cells) > 1 or lines[line - 1].strip())


def _fit(lines: Sequence[str], separator: str, may_have_text: bool) -> tuple[float, bool, float, bool, float]:
    """How well a separator makes a table, with the weightiest sign first. Text in a cell may have any
    separator, but hardly as often in every row, and with a value beside it."""
    rows: list[list[str]] = []
    with contextlib.suppress(InputError):  # If this is the separator, the error comes again.
        sample = islice(cut(lines, separator, ""), SAMPLE_ROWS)
        rows.extend(cells for line, cells in sample if not _SPACED_MARK.match(lines[line - 1]))
    length, below = usual_length(cells for cells in rows if len(cells) > 1), later(rows)
    fitting = [list(filter(None, cells[:_SAMPLE_CELLS])) for cells in below if len(cells) == length]
    values = [[is_value(x) or bool(_DECIMAL_COMMA.fullmatch(x)) for x in row] for row in fitting if row[1:]]
    return (
        sum(map(any, values)) / max(1, len(below)),
        bool(values) and all(map(all, values)) and not (separator == " " and may_have_text),
        len(fitting) / max(1, len(below)),
        separator != " ",  # Spaces are common in text.
        sum(len(cells) == length for cells in rows) / max(1, len(rows)),
    )


def separator_of(lines: Sequence[str], source: str, reading: Reading) -> str:
    """The separator that fits best, or the first of those that do."""
    lines = list(islice(dropwhile(lambda x: not x or _SPACED_MARK.match(x), lines), 2 * SAMPLE_ROWS))
    # A label may have spaces in it, unless it stands beside R's row names.
    choices = "\t;," if reading.holds == "labels" and not "".join(lines[:1]).startswith('"') else "\t;, "
    fits = {choice: _fit(lines, choice, may_have_text=bool(reading.wanted)) for choice in choices}
    best, other, *_ = sorted(fits, key=fits.__getitem__, reverse=True)
    if fits[best] == fits[other] and fits[best][0] > 0:
        raise InputError(f"both {best!r} and {other!r} may separate the cells of {source}; add a header")
    return best


def _drop_remark(sheet: Sheet, line: int, length: int) -> None:
    """Drop a comment at the end of a row, unless that would take cells from a row of the table's length."""
    text = sheet.lines[line - 1]
    if (found := _REMARK.search(text)) and text.count('"', 0, found.start()) % 2 == 0:
        cells = dict(cut([text[: found.start()]], sheet.separator, sheet.source)).get(1, [""])
        if sheet.separator == " " or not len(cells) < len(sheet.rows[line]) == length:
            sheet.rows[line] = cells


def _is_comment(sheet: Sheet, line: int, others: Sequence[int]) -> bool:
    """Whether a line that starts with # or %, and is as long as the `others`, is a comment and no row."""
    cells, is_spaced = sheet.rows[line], bool(_SPACED_MARK.match(sheet.lines[line - 1]))
    first = cells[0]
    if is_missing(first) or (first == "#" and not is_spaced and filled(cells) > 1):  # #N/A, or a name
        return False
    on_top = bool(others) and line < others[0]
    among_values = bool(others) and all(is_value(sheet.rows[others[n]][0]) for n in (len(others) // 2, -1))
    has_values = any(is_number(cell) or cell in MARKS for cell in cells)
    if not has_values and (on_top or among_values or (is_spaced and filled(cells) == 1)):
        return True
    if not is_spaced and not among_values:  # a tag such as #7
        return False
    is_commented_out = among_values and is_value(first.lstrip("#% ") or "0")
    if is_spaced and (is_commented_out or (on_top and is_names(sheet.rows[others[0]]))):
        return True
    advice = "delete the line, or quote this cell"
    raise error_at(sheet.source, line, 0, f"{first[:40]!r} may begin a comment or a row; {advice}")


def skip_comments(sheet: Sheet) -> dict[int, list[str]]:
    """Skip the lines that are comments, and return their cells."""
    rows, lines = sheet.rows, sheet.lines
    suspects = [n for n in rows if "#" in (text := lines[n - 1]) or "%" in text or "sep=" in text]
    if not suspects:
        return {}
    marked = {line for line in suspects if _MARK.match(lines[line - 1])}
    others = [line for line, cells in rows.items() if line not in marked and any(cells)]
    length = usual_length(map(rows.__getitem__, others))
    for line in set(suspects) - marked:
        _drop_remark(sheet, line, length)
    length = usual_length(map(rows.__getitem__, others or rows))
    comments = [n for n in sorted(marked) if len(rows[n]) != length or _is_comment(sheet, n, others)]
    return {line: sheet.skip(line, "comment") for line in comments}
