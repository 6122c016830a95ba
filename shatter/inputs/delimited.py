"""Text with one row per line: its separator, comments, titles and header. See `docs/reference/files.md`."""

import contextlib
import csv
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile, islice, takewhile
from statistics import mode
from typing import Literal, NamedTuple

from shatter.inputs.cells import YEARS, counts_up, is_like, is_missing, is_value, is_word, sign_in, stands_out
from shatter.inputs.numbers import WITH_COMMA, is_number
from shatter.model.errors import InputError
from shatter.runtime.options import spelt

_MARK = re.compile(r"\s*[#%]|sep=.$")
_SPACED_MARK = re.compile(r"\s*[#%]+( |$)")
_REMARK = re.compile(r"(?<=\d) *#(?!\d)|\s#\s(?!\d)")  # not in C# or type #1
_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 20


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


class Row(NamedTuple):
    source: str
    number: int  # of its first line, from 1
    text: str  # of that line
    cells: list[str]

    def error(self, column: int | None, message: str) -> InputError:
        place = "" if column is None else f", column {column + 1}"
        return InputError(f"{self.source}, row {self.number}{place}: {message}")


def filled(cells: Sequence[str]) -> int:
    """The number of cells, without the empty ones at the end."""
    length = len(cells)
    while length and cells[length - 1] == "":
        length -= 1
    return length


def _usual_length(rows: Sequence[Row]) -> int:
    """The most common number of cells in the later half of the rows, where there are no titles."""
    return mode([len(row.cells) for row in rows[len(rows) // 2 :][::-1][:_SAMPLE_ROWS]] or [0])


def _tidy(line: str, separator: str) -> str:
    """The line with single spaces if those separate, and without the semicolon that ends a row in MATLAB."""
    line = " ".join(line.split()) if separator == " " else line
    return line if separator == ";" else line.rstrip(" ;")


def _cells(lines: Sequence[str], start: int, separator: str) -> tuple[list[str], int]:
    """The cells of the row that begins at `lines[start]`, and the number of lines that it takes."""
    line = _tidy(lines[start], separator)
    if '"' not in line or (separator == " " and _SPACED_MARK.match(line)):
        # The same as `csv` gives, but sooner: there may be millions of cells.
        cells = line.split(separator)
        is_padded = not line.isascii() or " " in line or ("\t" in line and separator != "\t")
        return list(map(str.strip, cells)) if is_padded and separator != " " else cells, 1
    following = (_tidy(lines[n], separator) + "\n" for n in range(start, len(lines)))
    reader = csv.reader(following, delimiter=separator, skipinitialspace=True)
    cells = list(map(str.strip, next(reader)))
    if reader.line_num > 1:  # A stray quote must not swallow the rows below it.
        taken = [_tidy(line, separator) for line in lines[start : start + reader.line_num]]
        next(csv.reader(taken, delimiter=separator, skipinitialspace=True, strict=True))
        if len(cells) > 1 and all('"' in line.split(separator) for line in (taken[0], taken[-1])):
            raise csv.Error("it stands alone in a cell")
    return cells, reader.line_num


def cut(lines: Sequence[str], separator: str, source: str) -> Iterator[Row]:
    start = 0
    while start < len(lines):
        try:
            cells, taken = _cells(lines, start, separator)
        except csv.Error as error:
            raise InputError(f"{source}, row {start + 1}: is a quote left open? ({error})") from None
        if cells not in ([""], ["\x1a"]) or '"' in lines[start]:
            yield Row(source, start + 1, lines[start], cells)
        start += taken


def _fit(lines: Sequence[str], separator: str, reading: Reading) -> tuple[int, bool, int, float]:
    """How well a separator makes a table. The lines in rows of one length with values count first, and then
    all lines in such rows. Text in a cell may have any separator, but hardly as often in every row."""
    rows: list[Row] = []
    with contextlib.suppress(InputError):  # If this is the separator, the error comes again.
        sample = islice(cut(lines, separator, ""), _SAMPLE_ROWS)
        rows.extend(row for row in sample if row.cells[1:] and not _SPACED_MARK.match(row.text))
    length = _usual_length(rows)
    fitting = [row.cells[:_SAMPLE_CELLS] for row in rows if len(row.cells) == length]
    heights = [1 + "".join(cells).count("\n") for cells in fitting]
    values = [sum(is_value(x) or bool(WITH_COMMA.fullmatch(x)) for x in cells) for cells in fitting]
    with_values = sum(n for n, count, cells in zip(heights, values, fitting) if count and filled(cells) > 1)
    share = sum(values) / max(1, sum(cell != "" for cells in fitting for cell in cells))
    # Spaces are common in text. Unless they leave nothing but values, they lose a tie, and must beat tabs by
    # more than the one row that a title may add.
    is_plain = (share == 1 and not reading.wanted) if separator == " " else with_values > 0
    handicap = separator == " " and not is_plain and any("\t" in row.text for row in rows[-1:])
    return with_values - handicap, is_plain, sum(heights), share


def _separator(lines: Sequence[str], reading: Reading, source: str) -> str:
    """The separator that fits best, or the first of those that do. A space stands for any white space."""
    lines = list(dropwhile(lambda line: not line or _SPACED_MARK.match(line), lines))
    # A label may have spaces in it, unless it stands beside R's row names.
    choices = "\t;," if reading.holds == "labels" and not "".join(lines[:1]).startswith('"') else "\t;, "
    fits = {choice: _fit(lines, choice, reading) for choice in choices}
    best, other, *_ = sorted(fits, key=fits.__getitem__, reverse=True)
    if fits[best][:3] == fits[other][:3] and fits[best][0] > 0 and fits[best][3] < 1 and other != " ":
        raise InputError(f"both {best!r} and {other!r} may separate the cells of {source}; add a header")
    return best


def _without_remark(row: Row, separator: str, length: int) -> Row:
    """A row without the comment at its end, unless that would take cells from a row of the table's length."""
    found = None if _MARK.match(row.text) else _REMARK.search(row.text)
    if not found or row.text.count('"', 0, found.start()) % 2:
        return row
    cells, _ = _cells([row.text[: found.start()]], 0, separator)
    return row if separator != " " and len(cells) < len(row.cells) == length else row._replace(cells=cells)


def _is_comment(row: Row, others: Sequence[Row], length: int) -> bool:
    """Whether a row that starts with # or % is a comment. `others` do not start so, and have this length."""
    first, is_spaced = row.cells[0], bool(_SPACED_MARK.match(row.text))
    if len(row.cells) != length:
        return True
    if is_missing(first) or (first == "#" and not is_spaced and filled(row.cells) > 1):
        return False
    on_top = bool(others) and row.number < others[0].number
    among_values = bool(others) and all(is_value(others[n].cells[0]) for n in (len(others) // 2, -1))
    has_numbers = any(is_number(cell) or (sign_in(cell) and not cell.isalpha()) for cell in row.cells)
    if not has_numbers and (on_top or among_values or (is_spaced and filled(row.cells) == 1)):
        return True
    if not is_spaced and not among_values:
        return False
    is_commented_out = among_values and is_value(first.lstrip("#% ") or "0")
    if is_spaced and (is_commented_out or (on_top and is_names(others[0].cells))):
        return True
    raise row.error(0, f"{first[:40]!r} may begin a comment or a row; delete the line, or quote this cell")


def split_rows(lines: Sequence[str], source: str, reading: Reading) -> tuple[list[Row], list[Row], str]:
    """The rows that are not blank, the comments, and the separator."""
    separator = _separator(lines, reading, source)
    rows = list(cut(lines, separator, source))
    marked = {row.number: row for row in rows if _MARK.match(row.text)}
    length = _usual_length([row for row in rows if row.number not in marked])
    rows = [_without_remark(row, separator, length) if "#" in row.text else row for row in rows]
    others = [row for row in rows if row.number not in marked and any(row.cells)]
    length = _usual_length(others or rows)
    found = {number: row for number, row in marked.items() if _is_comment(row, others, length)}
    return [row for row in rows if row.number not in found], list(found.values()), separator


def is_names(cells: Sequence[str]) -> bool:
    return any(map(is_word, cells)) and all(is_word(cell) or is_missing(cell) for cell in cells)


def gives_sizes(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the first row may give the number of rows below it: alone, with that of columns, or after a
    sparse matrix's height and width."""
    first, height, width = list(rows[0][: filled(rows[0])]), str(len(rows) - 1), str(filled(rows[-1]))
    if len(rows) > 6 and first[2:] == [height] and width == "3":  # In fewer rows, this happens by chance.
        places = [(cell, size) for row in rows for cell, size in zip(row[:2], first)]
        return all(x.isdecimal() and len(x) < 10 and 0 < int(x) <= int(size) for x, size in places)
    return len(rows) > 2 and first in ([height], [height, width], [width, height])


def _ask(row: Row, reading: Reading, doubt: str, column: int | None = None) -> bool:
    """Whether a row that is in doubt is a header. Only the user can say."""
    if reading.header is None:
        advice = f"say which with {spelt('header', True)} or {spelt('header', False)}"
        raise row.error(column, f"{doubt}; {advice}")
    return reading.header


def _titles(rows: Sequence[Row], width: int, reading: Reading) -> int:
    """The number of titles. Above a header, a title is any row that is not as wide as the table, or has one
    cell. With no header, it must also begin with a word, and be unlike a damaged row."""
    if width == 1:  # Only the number of rows, or a blank line, can tell a title from a header.
        column = [row.cells[0] for row in rows]
        lone = takewhile(lambda x: x == "" or (is_word(x) and column.count(x) == 1), column[:_SAMPLE_CELLS])
        words = filled(list(lone))
        if reading.count is not None:
            return max(0, min(words, len(rows) - reading.count) - 1)
        return max((n for n in range(1, words) if rows[n].number > rows[n - 1].number + 1), default=0)
    length, among_values = _usual_length(rows), is_value(rows[-1].cells[0])

    def is_short(cells: list[str]) -> bool:
        is_one_cell = sum(map(bool, cells)) == 1 and (cells[0] != "" or width > 2)
        return is_one_cell or (len(cells) != length and filled(cells) != width)

    def is_title(cells: list[str]) -> bool:
        if len(cells) == length:
            return is_word(cells[0]) and among_values and not reading.wants(cells)
        return is_names(cells) or (is_word(cells[0]) and among_values)

    short = list(takewhile(is_short, (row.cells for row in rows[:-1])))
    top = rows[len(short)].cells
    if reading.wants(top) or (is_names(top) and not any(map(reading.wants, short))):
        return len(short)
    return len(list(takewhile(is_title, short)))


def _numerals_are_names(cells: list[str], firsts: list[str], holds: str) -> bool | None:
    """Whether a row of numbers names the columns, or None if that is in doubt. `firsts` begin the others."""
    corner, *rest = cells
    if holds == "signs":
        others = sum(sign_in(cell) is None and is_number(cell) for cell in rest)
        counts = counts_up(cells) or counts_up(rest)
        if (others and counts) or (not is_value(corner) and 2 * others > len(rest)):
            return True
        return None if cells in (["0", "1"], ["", "0", "1"]) else False
    if corner == "" and any(firsts) and rest and all(map(is_number, rest)):
        return True if counts_up(rest, [0]) and counts_up(firsts, [0]) else None
    numerals = list(filter(is_number, cells))
    are_years = len(numerals) > 1 and counts_up(numerals, YEARS)
    are_places = len(numerals) >= min(3, sum(map(bool, cells))) and counts_up(numerals, [0])
    return None if are_years or are_places else False


def _is_header(row: Row, below: Sequence[Row], reading: Reading) -> bool:
    """Whether the first row below the titles names the columns."""
    cells = row.cells[: max(1, filled(row.cells))]
    if reading.wants(cells) or not below:
        return reading.wants(cells) or (is_names(cells) and reading.holds != "labels")
    columns = list(zip(*(other.cells for other in below[:_SAMPLE_ROWS])))
    has_labels = [reading.label in (str(n + 1), str(n - len(cells))) for n in range(len(cells))]
    name = next((n for n, each in enumerate(zip(cells, columns, has_labels)) if stands_out(*each)), None)
    is_like_data = any(map(is_like, cells, columns))
    numerals = _numerals_are_names(cells, [other.cells[0] for other in below], reading.holds)
    if numerals or (name is not None and not is_like_data and (cells[1:] or any(map(is_value, columns[0])))):
        return True
    is_in_doubt = name is not None or numerals is None or cells == ["y"]
    if reading.count not in (None, len(below)):
        return reading.count != len(below) + 1 and name is not None
    if reading.count is not None and not all(map(is_number, cells)):
        return is_in_doubt or bool(reading.header) or (is_names(cells) and not is_like_data)
    if numerals is None and cells[0] == "":
        return _ask(row, reading, "the cell is empty, so the row may be a header or data", 0)
    if numerals is None:
        return _ask(row, reading, "it counts up, and may be pandas' header or name the columns")
    kind = {"signs": "a sign", "labels": "surely a label"}.get(reading.holds, "a number")
    doubt = f"{cells[name or 0][:40]!r} is not {kind}, so the row may be a header"
    return _ask(row, reading, doubt, name) if is_in_doubt else bool(reading.header)


def _names_all_but_first(above: Row, body: Sequence[Row], reading: Reading) -> bool:
    """Whether a row that is one cell short is a header that leaves out the row labels, as R's does. It may
    also be a title that happens to have so many words."""
    if is_names(body[0].cells):  # the true header
        return False
    firsts = [row.cells[0] for row in body]
    are_quoted = all(row.text.startswith('"') and row.text.count('"') < 2 * len(row.cells) for row in body)
    is_sentence = above.text.startswith(" ".join(above.cells)) and is_word(above.cells[0])
    are_row_names = is_names(firsts) or (counts_up(firsts) and not is_sentence)
    if are_quoted or reading.wants(above.cells) or (are_row_names and (body[1:] or not is_sentence)):
        return True
    are_serials = len(set(firsts)) == len(firsts) and all(map(str.isdecimal, firsts))
    if is_sentence and (len(above.cells) == 1 or not are_serials):
        return False
    return _ask(above, reading, "it is one name short: a header above row labels, or else a title")


def find_head(rows: Sequence[Row], reading: Reading, separator: str) -> tuple[list[str], list[str]]:
    """The role of each row above the data, and the columns' names. No row is empty or a comment."""
    cells, length = [row.cells for row in rows], _usual_length(rows)
    width = max(filled(each) for each in cells[len(rows) // 2 :] if len(each) == length) or 1
    start = _titles(rows, width, reading)
    if rows[start + 1 :] and len(cells[start]) == width - 1 > 1 and counts_up(cells[start], [0]):
        start += 1  # pandas prints its columns' numbers so
    roles, names = ["title"] * start, list[str]()
    is_one_short = start > 0 and len(cells[start - 1]) == width - 1 < len(cells[start])
    if is_one_short and _names_all_but_first(rows[start - 1], rows[start:], reading):
        return [*roles[1:], "header"], ["", *cells[start - 1]]
    if not gives_sizes(cells[start:]) and _is_header(rows[start], rows[start + 1 :], reading):
        roles, names = [*roles, "header"], cells[start]
    body = cells[len(roles) :]
    # Words with spaces between them may have been a title.
    is_named = bool(names) and not (separator == " " and is_names(names))
    if body and gives_sizes(body) and reading.count != len(body) and not (is_named and len(body[0]) >= width):
        doubt = "it may be a header that gives the table's size, or a row of the table"
        roles += ["sizes"] if _ask(rows[len(roles)], reading, doubt) else []
    return roles, names
