"""The lines above a table's data: titles, a header and a line of sizes. Only the user settles a doubt."""

import re
from collections.abc import Sequence
from itertools import islice, takewhile
from operator import eq

from shatter.inputs.cells import counts_up, is_like, is_names, is_value, is_word, sign_in, stands_out
from shatter.inputs.delimited import SAMPLE_ROWS, Reading, Sheet, error_at, filled, later, usual_length
from shatter.inputs.numbers import is_number
from shatter.runtime.options import spelt

YEARS = range(1900, 2100)
_VARIABLE = re.compile(r"[a-z_][\w.]*|[A-Z]\d*")  # as x, dose and V1 are, and a title is not


def _titles_of_a_column(sheet: Sheet) -> int:
    """Only the number of rows, or a blank line below it, tells a title from the header of one column."""
    reading = sheet.reading
    lines, column = list(sheet.rows), [cells[0] for cells in sheet.rows.values()]
    words = filled(list(takewhile(lambda x: x == "" or (is_word(x) and column.count(x) == 1), column[:20])))
    if reading.count is not None:
        return max(0, min(words, len(column) - reading.count) - 1)
    titles = max((n for n in range(1, words) if lines[n] > lines[n - 1] + 1), default=0)
    if words and column[words : words + 1] == ["0"] and reading.header is not False:
        name, zero = column[words - 1], lines[words]
        if not reading.wants([name]) and (zero > lines[words - 1] + 1 or not _VARIABLE.fullmatch(name)):
            doubt = f"if {name[:40]!r} is a title, 0 may be pandas' header; add {spelt('skip_rows', zero)}"
            raise error_at(sheet.source, zero, None, f"{doubt} if it is, and {spelt('header', False)} if not")
    return titles


def _titles(rows: list[list[str]], width: int, reading: Reading) -> int:
    """The number of titles. Above a header, a title is any row that is not as wide as the table, or has one
    cell. With no header, it must also begin with a word, and be unlike a damaged row."""
    length, among_values = usual_length(rows), is_value(rows[-1][0])

    def is_short(cells: list[str]) -> bool:
        is_one_cell = sum(map(bool, cells)) == 1 and (cells[0] != "" or width > 2)
        return is_one_cell or (len(cells) != length and filled(cells) != width)

    def is_title(cells: list[str]) -> bool:
        if len(cells) == length:
            return is_word(cells[0]) and among_values and not reading.wants(cells)
        is_pandas = len(cells) == width - 1 and counts_up(cells, [0])  # which prints its header so
        return is_names(cells) or (is_word(cells[0]) and among_values) or is_pandas

    short = list(takewhile(is_short, rows[:-1]))
    top = rows[len(short)]
    if reading.wants(top) or (is_names(top) and not any(map(reading.wants, short))):
        return len(short)
    return len(list(takewhile(is_title, short)))


def _names_all_but_first(sheet: Sheet, line: int, cells: list[str]) -> bool:
    """Whether a title that is one cell short is a header that leaves out the row labels, as R's does."""
    firsts = [row[0] for row in sheet.rows.values()]
    if firsts[0] == "" or is_names(next(iter(sheet.rows.values()))):  # the true header
        return False
    texts = ((sheet.lines[n - 1], row) for n, row in sheet.rows.items())
    are_quoted = all(text.startswith('"') and text.count('"') < 2 * len(row) for text, row in texts)
    # A title has single spaces between its words, or is one cell that is no variable.
    is_title = sheet.lines[line - 1].startswith(" ".join(cells)) and is_word(cells[0])
    is_title &= not _VARIABLE.fullmatch(" ".join(cells))
    if are_quoted or sheet.reading.wants(cells) or (is_names(firsts) and (firsts[1:] or not is_title)):
        return True
    if counts_up(firsts) and not is_title and (cells[1:] or sheet.separator != ","):
        return True
    are_serials = len(set(firsts)) == len(firsts) and all(map(str.isdecimal, firsts))
    if is_title and not (are_serials and (cells[1:] or counts_up(firsts, [1]))):
        return False
    doubt = "it is one name short: unless commas are decimal, a header above row labels, or else a title"
    return sheet.ask(line, doubt)


def _numerals_are_names(cells: list[str], firsts: Sequence[str], holds: str) -> bool | None:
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


def _is_header(sheet: Sheet) -> bool:
    """Whether the first row names the columns."""
    reading = sheet.reading
    line, (cells, *below) = next(iter(sheet.rows)), islice(sheet.rows.values(), SAMPLE_ROWS)
    cells = cells[: max(1, filled(cells))]
    if reading.wants(cells) or not below:
        return reading.wants(cells) or (is_names(cells) and reading.holds != "labels")
    columns = list(zip(*below))
    has_labels = [reading.label in (str(n + 1), str(n - len(cells))) for n in range(len(cells))]
    name = next((n for n, each in enumerate(zip(cells, columns, has_labels)) if stands_out(*each)), None)
    is_unlike = not any(map(is_like, cells, columns))
    if is_unlike and is_names(below[0]):  # An id may come again far below.
        is_unlike = not any(any(map(eq, cells, row)) for row in islice(sheet.rows.values(), 1, None))
    numerals = _numerals_are_names(cells, columns[0], reading.holds)
    if numerals or (name is not None and is_unlike and (cells[1:] or any(map(is_value, columns[0])))):
        return True
    if reading.count == len(sheet.rows):
        return False
    is_other_text = is_unlike and is_names(cells) and len(cells) >= filled(below[0])
    if numerals is not None and name is None and cells != ["y"] and not is_other_text:
        return bool(reading.header)
    if reading.count is not None and not all(map(is_number, cells)):
        return True  # It is the one row too many, or else the count is refused.
    if numerals is None and cells[0] == "":
        return sheet.ask(line, "the cell is empty, so the row may be a header or data", 0)
    if numerals is None:
        return sheet.ask(line, "it counts up, and may be pandas' header or name the columns")
    kind = "a sign" if reading.holds == "signs" else "like the cells below it"
    doubt = f"{cells[name or 0][:40]!r} is not {kind}, so the row may be a header"
    return sheet.ask(line, doubt, name)


def gives_sizes(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the first row may give the number of rows below it: alone, with that of columns, or after a
    sparse matrix's height and width."""
    first, height, width = list(rows[0][: filled(rows[0])]), str(len(rows) - 1), str(filled(rows[-1]))
    if len(rows) > 6 and first[2:] == [height] and width == "3":  # In fewer rows, this happens by chance.
        places = [(cell, size) for row in rows for cell, size in zip(row[:2], first)]
        return all(x.isdecimal() and len(x) < 10 and 0 < int(x) <= int(size) for x, size in places)
    return len(rows) > 2 and first in ([height], [height, width], [width, height])


def skip_head(sheet: Sheet) -> list[str]:
    """Skip the lines above the data, and return the header's names, if any. No row is empty or a comment."""
    reading = sheet.reading
    lines, rows = list(sheet.rows), list(sheet.rows.values())
    length = usual_length(rows)
    width = max(filled(cells) for cells in later(rows) if len(cells) == length) or 1
    start = _titles(rows, width, reading) if width > 1 else _titles_of_a_column(sheet)
    for line in lines[:start]:
        sheet.skip(line, "title")
    is_one_short = start > 0 and len(rows[start - 1]) == width - 1 < len(rows[start])
    if is_one_short and _names_all_but_first(sheet, lines[start - 1], rows[start - 1]):
        sheet.skipped[lines[start - 1]] = "header"
        return ["", *rows[start - 1]]
    names = []
    if len(rows[start]) >= width and not gives_sizes(rows[start:]) and _is_header(sheet):
        names = sheet.skip(lines[start], "header")
        start += 1
    # Words with spaces between them may have been a title.
    is_named = bool(names) and not (sheet.separator == " " and is_names(names))
    body = rows[start:]
    if body and gives_sizes(body) and reading.count != len(body) and not (is_named and len(body[0]) >= width):
        doubt = "it may be a header that gives the table's size, or a row of the table"
        if sheet.ask(lines[start], doubt):
            sheet.skip(lines[start], "sizes")
    return names
