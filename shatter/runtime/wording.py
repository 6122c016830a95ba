"""Plain-text layout for results that print themselves."""

import math
from collections.abc import Sequence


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


def decimal_text(number: int) -> str:
    """All the digits, past the 4,300 at which `str` refuses."""
    from flint import fmpz

    return str(fmpz(number))


def big_number(number: int) -> str:
    """All the digits while they fit on a line; else the size as a power of two."""
    if number < 10**40:
        return f"{number:,}"
    return f"2^{number.bit_length() - 1}" if number.bit_count() == 1 else f"about 2^{math.log2(number):,.2f}"
