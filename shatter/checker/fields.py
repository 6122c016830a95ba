"""Readers for the values in a certificate's JSON. Each takes a value and its name, for the message."""

import re
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np

from shatter.model import limits, memory
from shatter.model.arithmetic import Rational
from shatter.model.errors import InvalidCertificate
from shatter.model.polling import poll
from shatter.model.vector import Vector

_FRACTION = re.compile(r"(-?[0-9]+)/([1-9][0-9]*)")


def keyed(value: Any, what: str, required: tuple[str, ...], optional: tuple[str, ...] = ()) -> list[Any]:
    """The values of an object that has these keys and no others, with None for a missing one."""
    if type(value) is not dict or not set(required) <= set(value) <= {*required, *optional}:
        extra = f", and may have {', '.join(optional)}" if optional else ""
        raise InvalidCertificate(f"{what} must be an object with exactly {', '.join(required)}{extra}")
    return [value.get(key) for key in (*required, *optional)]


def listed(value: Any, what: str, length: int | None = None) -> list[Any]:
    """The value itself, which must be a list, and of this length if one is given."""
    if type(value) is not list or length not in (None, len(value)):
        raise InvalidCertificate(f"{what} must be a list" + ("" if length is None else f" of {length}"))
    memory.require(16 * len(value), "the file's values")  # A reader makes a copy or two.
    return value


def integers(value: Any, what: str, length: int | None = None) -> tuple[int, ...]:
    """As `listed`, for a list of integers. JSON's true and 1.0 are none."""
    if not set(map(type, listed(value, what, length))) <= {int}:
        raise InvalidCertificate(f"{what} must hold integers only")
    return tuple(value)


def integer_lists(value: Any, what: str) -> tuple[tuple[int, ...], ...]:
    return tuple(integers(each, f"each of {what}") for each in listed(value, what))


def integer(value: Any, what: str) -> int:
    return integers([value], what)[0]


def true(value: Any, what: str) -> bool:
    """A key that is either true or left out."""
    if value is not True:
        raise InvalidCertificate(f"{what} must be true, or else be left out")
    return True


def array(whole: Any) -> np.ndarray:
    """int64 where the integers fit, which saves memory; else Python integers."""
    try:
        return np.array(whole, np.int64)
    except OverflowError:
        return np.array(whole, object)


@lru_cache(maxsize=1024)
def _fraction(text: str) -> Fraction | None:
    poll()
    if not (match := _FRACTION.fullmatch(text)):
        return None
    # JSON's escapes can spell digits that the scan of the file does not see.
    limits.require_within(max(len(match[1].lstrip("-")), len(match[2])), limits.DIGITS, "digits in a number")
    return Fraction(int(match[1]), int(match[2]))


def rational(value: Any) -> Rational:
    """An integer, or a fraction from a string such as "-2/3"."""
    if type(value) is int:
        return value
    if type(value) is not str or (fraction := _fraction(value)) is None:
        raise InvalidCertificate(
            'a coordinate, threshold or constant must be an integer or a string like "-2/3"'
        )
    return fraction


def vector(value: Any, what: str) -> Vector:
    """A vector from its `values`, and their positions `at` if it is sparse. `require_vector` checks those."""
    if type(value) is Vector:
        return value
    values, at = keyed(value, what, ("values",), ("at",))
    values = array(integers(values, f"the values of {what}"))
    if at is None:
        return Vector(np.arange(len(values)), values)
    return Vector(array(integers(at, f"the positions of {what}", len(values))), values)


def require_theta(theta: Vector, denominator: int, length: int) -> None:
    """Raise unless these integers over that denominator are a θ of this length."""
    if type(denominator) is not int or denominator < 1:
        raise InvalidCertificate("the denominator must be an integer of at least 1")
    require_vector(theta, length, "theta")


def require_vector(given: Vector, length: int, what: str) -> None:
    """Raise unless this is a vector of integers of that length, whether it was read or made in Python."""
    at = given.at
    values = given.values
    whole = values.dtype == np.int64 or all(type(value) is int for value in values)
    if not whole or at.dtype != np.int64 or at.ndim != 1 or at.shape != values.shape:
        raise InvalidCertificate(f"{what} must hold one integer for each position")
    if len(at) and (at[0] < 0 or int(at[-1]) >= length or (at[1:] <= at[:-1]).any()):
        raise InvalidCertificate(f"the positions in {what} must increase and lie in 0…{length - 1}")
