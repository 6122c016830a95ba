"""Plain-text layout for results that print themselves."""

import math
from collections.abc import Iterable, Sequence
from decimal import MAX_EMAX, ROUND_CEILING, ROUND_FLOOR, Context

_MOST_DIGITS = 24  # in a cell of a table


def table(rows: Sequence[Sequence[object]], align: str) -> str:
    """Columns two spaces apart. `align` has `<` or `>` for each column."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells)]
    lines = ("  ".join(f"{cell:{a}{width}}" for cell, a, width in zip(row, align, widths)) for row in cells)
    return "\n".join(line.rstrip() for line in lines)


def printable(text: str) -> str:
    """One line with no control characters, so that a file's name or content cannot steer the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def plural(count: int, noun: str, nouns: str = "") -> str:
    """The count with its noun, as "1 point" or "2,000 points". `nouns` is for a plural that adds no s."""
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def alternatives(words: Iterable[str]) -> str:
    """Such as "a, b or c"."""
    *others, last = words
    return f"{', '.join(others)} or {last}" if others else last


def decimal_text(number: int) -> str:
    """All the digits, past the 4,300 at which `str` refuses."""
    from flint import fmpz

    return str(fmpz(number))


def big_number(number: int) -> str:
    """All the digits while they fit on a line; else the size as a power of two."""
    if number < 10**40:
        return f"{number:,}"
    return f"2^{number.bit_length() - 1}" if number.bit_count() == 1 else f"about 2^{math.log2(number):,.2f}"


def big_span(lower: int, upper: int) -> str:
    """Such as "127 to 480", or one number if the ends meet."""
    return " to ".join(map(big_number, sorted({lower, upper})))


def digits_span(lower: int | str, upper: int | str) -> str:
    """A range of integers, or of their digits, for a cell. Of a long one, only the length is given."""
    ends = (end if len(end) <= _MOST_DIGITS else f"({len(end):,} digits)" for end in map(str, (lower, upper)))
    return " to ".join(dict.fromkeys(ends))


def rounded_number(value: int | str, rounding: str = ROUND_FLOOR) -> str:
    """An integer or its digits, for a paper. A long one keeps four digits, rounded in this direction."""
    digits = str(value)
    if len(digits) <= _MOST_DIGITS:
        return f"{int(digits):,}"
    return f"{Context(4, rounding, Emax=MAX_EMAX).create_decimal(digits):e}".replace("+", "")


def rounded_span(lower: int | str | None, upper: int | str | None) -> str:
    """A range for a paper, rounded outwards. An end that is None is not known."""
    if upper is None:
        return "none" if lower is None else f"at least {rounded_number(lower)}"
    most = rounded_number(upper, ROUND_CEILING)
    return f"at most {most}" if lower is None else " to ".join(dict.fromkeys((rounded_number(lower), most)))
