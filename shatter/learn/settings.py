"""Checks of the sizes and rates that estimators and experiments are given."""

import math
from numbers import Real
from typing import Any

from shatter.model.errors import InputError
from shatter.runtime.arguments import one_or_more, positive_integers


def require_number(name: str, value: Any, *, zero: bool = False, infinite: bool = False) -> float:
    """`value` as a positive finite number; the flags also allow 0 and infinity."""
    number = float(value) if isinstance(value, Real) else math.nan
    if not (0 < number < math.inf or (zero and number == 0) or (infinite and number == math.inf)):
        kind = f"{'' if infinite else 'finite '}number {'of at least' if zero else 'above'} 0"
        raise InputError(f"{name} must be a {kind}, got {value!r}")
    return number


def as_list(name: str, values: Any) -> list[Any]:
    """One value or several as a list that is not empty."""
    if not (listed := one_or_more(values)):
        raise InputError(f"{name} must not be empty")
    return listed


def require_shape(shape: Any) -> tuple[int, ...]:
    """`shape` as a tuple of mode sizes."""
    return positive_integers(as_list("the shape", shape), "every size in the shape")
