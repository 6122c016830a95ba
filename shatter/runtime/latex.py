"""Text and tables in LaTeX. Users' text typesets as itself, and never as a command."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

_ESCAPES = {char: "\\" + char for char in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    # At the start of a row, these would be read as arguments of the line break before it.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc"))
_LONG_LIST = re.compile(r"\S{13,}")  # may be wider than its column
_PAGE_LINES, _LINE_CHARACTERS = 42, 65


def _character(char: str) -> str:
    if " " <= char <= "~":
        return _ESCAPES.get(char, char)
    parts = unicodedata.normalize("NFD", char)
    letter, accent = parts[0], _ACCENTS.get(parts[1:])
    return rf"\{accent}{{{letter}}}" if accent and letter.isascii() else f"U+{ord(char):04X}"


def latex_text(text: str) -> str:
    """Text that typesets as itself. Past ASCII, all but accented letters is spelt as its code point."""
    spelt = "".join(map(_character, unicodedata.normalize("NFC", text)))
    spelt = re.sub("-(?=-)", "-{}", spelt)
    return spelt.replace(r"\textless{}=", r"$\leq$").replace(r"\textgreater{}=", r"$\geq$")


def _wrapping(cell: str) -> str:
    """A cell that is set flush left, and in which a long number or list may break after a comma."""
    return r"\raggedright " + _LONG_LIST.sub(lambda word: word[0].replace(",", r",\allowbreak{}"), cell)


def _lines(row: Sequence[object], widths: Sequence[float]) -> int:
    """About how many lines the row takes once it is wrapped."""
    wrapped = (len(str(cell)) / (width * _LINE_CHARACTERS) for cell, width in zip(row, widths) if width)
    return 1 + int(max(wrapped, default=0))


def latex_table(
    header: Sequence[str],
    blocks: Iterable[Sequence[Sequence[object]]],
    widths: Sequence[float],
    caption: str,
    *,
    may_break: bool = False,
    tight: bool = False,
) -> str:
    """A table with a rule around each block of rows. All its cells are text or integers.

    A column wraps at its share of the line in `widths`; one with a share of 0 is set flush right. The table
    needs no packages, unless it `may_break` and is too long for a page: then it is a `longtable`.
    A `tight` one has less space between its columns.
    """

    def line(row: Sequence[object]) -> str:
        cells = (latex_text(f"{cell:,}" if isinstance(cell, int) else str(cell)) for cell in row)
        ragged = (_wrapping(cell) if width and cell else cell for cell, width in zip(cells, widths))
        return " & ".join(ragged) + r" \tabularnewline"

    columns = "".join(rf"p{{{width:.2f}\linewidth}}" if width else "r" for width in widths)
    blocks, title = [block for block in blocks if block], rf"\caption{{{latex_text(caption)}}}"
    head = [r"\hline", line(header), r"\hline"]
    body = [each for block in blocks for each in (*map(line, block), r"\hline")]
    size = r"\small\setlength{\tabcolsep}{4pt}" if tight else r"\small"
    if may_break and sum(_lines(row, widths) for block in blocks for row in block) > _PAGE_LINES:
        opening = [r"% This needs \usepackage{longtable}.", "{" + size, rf"\begin{{longtable}}{{{columns}}}"]
        heads = [title + r" \\", *head, r"\endfirsthead", *head, r"\endhead"]
        return "\n".join([*opening, *heads, *body, r"\end{longtable}}"])
    opening = [r"\begin{table}", r"\centering" + size, rf"\begin{{tabular}}{{{columns}}}"]
    return "\n".join([*opening, *head, *body, r"\end{tabular}", title, r"\end{table}"])
