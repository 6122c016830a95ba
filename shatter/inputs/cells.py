"""What the text of one cell may stand for. Every kind of file goes by these tests."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from shatter.inputs.numbers import TRUTHS, is_number, parse_number

MARKS = {"+": 1, "-": -1, "−": -1, "–": -1}
IDENTIFIER_NAME = re.compile(r"(?i:#|id|idx|index|row|.*[_ .-]id|id[_ .-].*)|.*[a-z]I[dD]")
LABEL_NAME = re.compile(r"label|labels|target|class", re.IGNORECASE)

# Na is sodium. The last alternative is a spreadsheet's error, such as #DIV/0!.
_MISSING = re.compile(r"|[?.*_]|NA|na|NaT|(?i:#?n/a|<na>|nan|null|none)|#[A-Z/0]+[!?]")
_EXPRESSION = re.compile(
    r"""\W*\d[\d\W]* | \W*\d(?!\d*(st|nd|rd|th)\b)\S*   # 1 000, 2*t and 1.0D+00, but not 1st
    | [-+−=<>≤≥]\s?\\?[\w(.].*                          # -phi, =A1, <LOD
    | \W*[¼-¾⅐-⅞√∛∞].* | inf(inity)? | true | false
    | [\d\W]*(\w+\.)?(pi|π)(\W*|\s*[-+*/^].*)           # pi/2
    | [\d\W]*(sqrt|phi\s*[-+*/^])\W*\d.*                # 1 + sqrt(5), phi-1
    | \W*[a-z][\w.]+[({]\W*(\d|pi\b|π|sqrt).*           # cos(pi/5), but not x(1)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_OTHER_ANSWER = {"y": "n", "n": "y", "yes": "no", "no": "yes"}
_JOINED_SIGNS = re.compile(r"(?!-?0\.0+$)[-+−–?.*_0]+|[01?*_]+")


def is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell))


def is_value(cell: str) -> bool:
    """Whether the cell is a number, a truth value, + or −."""
    return is_number(cell) or cell in MARKS or cell.lower() in TRUTHS


def is_word(cell: str) -> bool:
    """Whether the cell could be a name. One that was meant as a number could not, even if it is none."""
    return not (is_missing(cell) or cell.removeprefix("'") in MARKS or _EXPRESSION.fullmatch(cell[:200]))


def is_names(cells: Sequence[str]) -> bool:
    return any(map(is_word, cells)) and all(is_word(cell) or is_missing(cell) for cell in cells)


@lru_cache(maxsize=4096)
def sign_in(cell: str) -> int | None:
    """The 1, −1 or 0 that the cell spells, if any."""
    if len(cell) < 40 and is_number(cell) and not re.search(r"/|[eE][-+]?\d{3}", cell):
        value = parse_number(cell)
        return int(value) if value in (-1, 0, 1) else None
    # A spreadsheet keeps + as text if it follows an apostrophe.
    return MARKS.get(cell.removeprefix("'"), TRUTHS.get(cell.lower()))


def parted(cells: list[str]) -> list[str]:
    """The cells of a row of signs, which may have nothing between them, as `+-?` has."""
    return list(cells[0]) if len(cells) == 1 and _JOINED_SIGNS.fullmatch(cells[0]) else cells


def numerals(cells: Iterable[object]) -> list[str]:
    """The cells as text that is the same for 7, 7.0 and 007."""
    return [str(cell).removesuffix(".0").lstrip("0") or "0" for cell in cells]


def counts_up(cells: Sequence[str], firsts: Sequence[int] = (0, 1)) -> bool:
    """Whether the cells count up in ones, from one of `firsts`."""
    return bool(cells) and any(all(x == str(n) for n, x in enumerate(cells, first)) for first in firsts)


def is_like(cell: str, column: Sequence[str]) -> bool:
    """Whether a cell is no name, or is like those in the column below it."""
    if cell.lower() in _OTHER_ANSWER:
        return any(other.lower() in (cell.lower(), _OTHER_ANSWER[cell.lower()]) for other in column)
    return not is_missing(cell) and (not is_word(cell) or cell in column)


def stands_out(cell: str, column: Sequence[str], has_labels: bool) -> bool:
    """Whether a cell is a word above values or above a few other classes, or is a name such as `id`."""
    if not is_word(cell) or is_like(cell, column):
        return False
    present = [other for other in column if not is_missing(other)]
    is_known = bool(LABEL_NAME.fullmatch(cell) or IDENTIFIER_NAME.fullmatch(cell))
    are_classes = 2 <= len(set(present)) <= len(present) * (1 if has_labels else 2 / 3)
    return is_known or are_classes or 2 * sum(map(is_value, present)) >= len(present) > 0
