"""A job's `expect`: the values that columns of its row must have."""

from collections.abc import Mapping
from typing import Any

from shatter.batches.keys import KEYS, require_known
from shatter.batches.results import result_class
from shatter.checker.certificate import VERDICTS
from shatter.model.errors import InputError
from shatter.runtime.wording import decimal_text

Expectation = dict[str, tuple[Any, Any]]

_ONE_PATTERN = ("realised", "refuted", "undecided")


def _interval(kind: str, column: str, written: Any) -> tuple[Any, Any]:
    if column == "verdict":
        require_known([written], _ONE_PATTERN if "pattern" in KEYS[kind] else VERDICTS, "verdict")
        return written, written
    ends = written if type(written) is dict else {"min": written, "max": written}
    require_known(ends, ("min", "max"))
    if not ends or any(type(end) is not int for end in ends.values()):
        raise InputError(f"expect.{column} must be an integer, or a table such as {{ min = 12 }}")
    return ends.get("min"), ends.get("max")


def read_expectation(kind: str, written: Any) -> Expectation:
    """From a table of columns, a verdict, or the exact value of a count."""
    columns = [column for column in result_class(kind).columns if column != "whitney"]  # no one number
    if type(written) is str and "verdict" in columns:
        written = {"verdict": written}
    elif type(written) is int and "lower" in columns:
        written = {"lower": written, "upper": written}
    if type(written) is not dict:
        raise InputError(f"expect must be a table such as {{ {columns[1]} = 12 }}, got {written!r:.60}")
    require_known(written, columns, "key in expect,")
    return {column: _interval(kind, column, value) for column, value in written.items()}


def _holds(found: Any, least: Any, most: Any) -> bool:
    if found in (None, "") or isinstance(least, str):
        return bool(found == least)
    from flint import fmpz

    # A count is decimal text, and may be longer than `int` will read.
    number = int(fmpz(found)) if isinstance(found, str) else found
    return (least is None or least <= number) and (most is None or number <= most)


def _words(least: Any, most: Any) -> str:
    ends = [end if end is None or isinstance(end, str) else decimal_text(end) for end in (least, most)]
    if least == most:
        return f"= {ends[0]}"
    return " and ".join(f"{sign} {end}" for sign, end in zip((">=", "<="), ends) if end is not None)


def misses(expectation: Expectation, row: Mapping[str, Any]) -> list[str]:
    """One phrase for each column that is not as expected."""
    return [
        f"expected {column} {_words(least, most)}"
        for column, (least, most) in expectation.items()
        if not _holds(row.get(column), least, most)
    ]
