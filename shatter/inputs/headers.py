"""Where the numbers of a text table start: below titles and headers, and to the right of row labels."""

import re
from collections.abc import Collection, Sequence
from itertools import takewhile
from typing import NamedTuple

from shatter.inputs.delimited import Line, cell_error

# What marks a row as data, even if it is not a valid number: it must be refused, not skipped as a title.
MEANT_AS_NUMBER = re.compile(
    r"""[-+]?(nan|inf|infinity|n/?a|<na>|null|none|true|false|\#.*)
    | [\W_]*\d[\d\W_deij]*
    | \W*[¼-¾⅐-⅞√∛∞].*                                         # ½, √2
    | [-+−=]\\?[\w(].* | \(?\.?\d(?!\d*(st|nd|rd|th)\b)\S*      # -phi, =A1, 2*t, 0x1f, but not 1st
    | \W*(\w+\.)?(pi|π)(\s*[-+*/^].*|\W*)                       # pi/2
    | \W*(phi|tau|φ|e)\s*[-+*/^]\W*\d.*                         # phi-1
    | [\d\W]*sqrt\W*\d([\d\W]|sqrt)*                            # 1/2 + sqrt(5)/2
    | \W*(sqrt|cbrt|root)\s?\d.*                                # sqrt2
    | \W*[a-z][\w.]+\(\W*(\d|pi\b|π|sqrt).*                     # cos(pi/5), Fraction(1, 2), but not x(1)
    | \W*(sqrt|d?frac|exp|log|sin|cos|tan)[\[{]\W*(\d|pi\b|sqrt).*  # Sqrt[2], \frac{1}{2}
    """,
    re.IGNORECASE | re.VERBOSE,
)
_UNNAMED = re.compile(r"|Unnamed: 0(\.\d+)?")
_ASK = "say which with --header or --no-header"


class Body(NamedTuple):
    """The numbers begin after `start` rows and `margin` columns, of which `labels` are not empty.
    `names` are the names of their columns, if there are any."""

    start: int
    margin: int = 0
    labels: int = 0
    names: Sequence[str] = ()


def _width(lines: list[Line], naming: list[Line]) -> int:
    """The cells in the last row, with those empty ones at its end that rows above it fill, or that
    one of the rows in `naming` has names for."""
    if not lines:
        return 0
    longest = max(len(line.cells) for line in (*naming, *lines[len(lines) // 2 :]))
    return min(len(lines[-1].cells) + lines[-1].trailing, longest)


def _is_title(cells: list[str], width: int) -> bool:
    """A row with no number, or a sentence that mentions one and could not be a row of the table."""
    numbers = [bool(MEANT_AS_NUMBER.fullmatch(cell[:200])) for cell in cells]
    labelled_row = len(cells) > width > 2 and all(numbers[1 - width :])  # the label has a space in it
    if cells == [""] or labelled_row:
        return False
    return not any(numbers) or (len(cells) != width and not numbers[0] and 2 * sum(numbers) <= len(cells) > 1)


def counts_up(cells: list[str], first: int = 0) -> bool:
    """Whether the cells are `first`, `first` + 1, and so on."""
    return bool(cells) and all(cell == str(n) for n, cell in enumerate(cells, first))


def _gives_sizes(first: list[str], rest: list[list[str]]) -> bool:
    """Whether a row gives the number of rows below it: alone, with that of columns, or as a sparse matrix's
    height, width and number of entries."""
    height, width = str(len(rest)), str(len(rest[-1]))
    if first in ([height], [height, width], [width, height]):
        return True
    if first[2:] != [height] or width != "3":
        return False
    places = [tuple(row[:2]) for row in (first, *rest)]
    if not all(cell.isdecimal() and len(cell) < 10 for place in places for cell in place):
        return False
    inside = all(0 < int(cell) <= int(size) for place in places for cell, size in zip(place, first))
    # In a few rows of small numbers this happens by chance.
    return inside and len(set(places[1:])) == len(rest) > max(5, *map(int, places[0]))


def doubt_about(rows: list[list[str]]) -> str | None:
    """Why the first of these rows of numbers may be a header, if it may."""
    numerals = [cell for cell in rows[0] if MEANT_AS_NUMBER.fullmatch(cell[:200])]
    # A column of labels may have a name of its own among pandas' numbers.
    if counts_up(rows[0]) or (len(numerals) > 2 and counts_up(numerals)):
        return "it counts 0, 1, … and may be pandas' header"
    if len(rows) > 2 and _gives_sizes(rows[0], rows[1:]):
        return "it may be a header that gives the table's size, or a row of the table"
    return None


def _numbers_are_header(lines: list[Line], source: str, header: bool | None, named: bool) -> bool:
    """Whether the first of `lines`, which has numbers, is a header. `named` says that names are above it."""
    rows = [line.cells for line in lines]
    if named:
        return bool(header) and counts_up(rows[0][rows[0][0] == "" :])
    if header is not None:
        return header
    if rows[0][0] == "" and rows[0][1:] and any(row[0] for row in rows):
        if counts_up(rows[0][1:]) and counts_up([row[0] for row in rows[1:]]):
            return True  # pandas' default header above its default index
        raise cell_error(
            source, lines[0].number, 0, "the cell is empty; if this row is a header, add --header"
        )
    margin = all(row[0] == "" for row in rows) and rows[0] != [""]
    if doubt := doubt_about([row[1:] for row in rows] if margin else rows):
        raise cell_error(source, lines[0].number, None, f"{doubt}; {_ASK}")
    return False


def _could_be_names(line: Line) -> bool:
    return line.tabular and not any(" " in cell for cell in line.cells)


def _has_row_names(above: Line, lines: list[Line], source: str, header: bool | None) -> bool:
    """Whether a row that is one cell short of `lines` is R's header, which leaves out the column of row
    names. It may also be a title that happens to have so many words."""
    firsts = [line.cells[0] for line in lines]
    if all(line.first_quoted for line in lines) or not any(map(MEANT_AS_NUMBER.fullmatch, firsts)):
        return any(firsts)
    if len(above.cells) == 1 or not all(above.cells) or header is False:
        return False
    could_be_labels = len(set(firsts)) == len(firsts) and all(map(str.isdecimal, firsts))
    if could_be_labels or _could_be_names(above):
        if header is None:
            message = "it is one name short: a header above a column of row labels, or else a title"
            raise cell_error(source, above.number, None, f"{message}; {_ASK}")
        return True
    return False


def _first_numbers(lines: list[Line], width: int) -> int:
    """The position of the first row that is not a title or a header of words."""
    labelled = False
    for n, (_, cells, *_) in enumerate(lines):
        if cells == [""] and n + 1 < len(lines) and _is_title(lines[n + 1].cells, width):
            continue  # an empty row between a title and the header
        # Below pandas' header, a label with empty cells beside it is a row with missing values.
        if not _is_title(cells, width) or (labelled and cells[0] and len(cells) < width):
            return n
        labelled = cells[0] == "" and len(cells) == width
    return len(lines)


def _line_of_names(titles: list[Line], width: int) -> Line | None:
    """The row among `titles` that may name `width` columns. Rows of its length below it give units."""
    found = None
    for line in titles:
        fits = width - len(line.cells) in (0, 1) or (len(line.cells) > width and line.cells[0] == "")
        if fits and not (found and (len(found.cells), found.number) == (len(line.cells), line.number - 1)):
            found = line
    return found


def _below(names: list[str], lines: list[Line], start: int, width: int) -> Body:
    """The body that begins at `start`, without the leading columns that are empty or that `names` leaves
    unnamed, as pandas and R do for row labels."""
    if len(names) == width - 1 and counts_up(names):  # a printed data frame
        names = ["", *names]
    if len(names) != width:
        names = []
    empty = int(width > 1 and all(line.cells[0] == "" for line in lines[start:]))
    margin = max(empty, len(list(takewhile(_UNNAMED.fullmatch, names[:-1]))))
    return Body(start, margin, margin - empty, names[margin:])


def find_body(lines: list[Line], source: str, header: bool | None, wanted: Collection[str] = ()) -> Body:
    """Find the numbers among `lines`. `header` says whether a first row that is in doubt is a header; if it
    is None, such a row is an error. `source` names the file in messages. A row that has one of the
    `wanted` names of columns is a header, whatever else it has."""
    start = _first_numbers(lines, _width(lines, []))
    if start == len(lines):
        return Body(start)
    if any(cell in wanted and not MEANT_AS_NUMBER.fullmatch(cell[:200]) for cell in lines[start].cells):
        start += start + 1 < len(lines)
    naming = [line for line in lines[:start] if not set(wanted).isdisjoint(line.cells)]
    width = _width(lines, naming)
    above = _line_of_names(naming, width) or _line_of_names(lines[:start], width)
    names = above.cells[:width] if above else []
    first, *rest = (line.cells for line in lines[start:])
    if above and len(names) < width == len(first) and _has_row_names(above, lines[start:], source, header):
        return Body(start, 1, 1, names)
    sizes = bool(rest) and _gives_sizes(first, rest)
    named = len(names) == len(first)
    if above and sizes and len(first) > 1 and len(rest) > 1 and not _could_be_names(above):
        named = False  # it may be a title that happens to have so many words
    if not _numbers_are_header(lines[start:], source, header, named):
        return _below(names, lines, start, width)
    if sizes and len(first) == 3:
        message = "these look like a sparse matrix's sizes and entries; add its %%MatrixMarket line"
        raise cell_error(source, lines[start].number, None, message)
    return _below(names if sizes else first, lines, start + 1, width)
