"""Checks of the whole numbers that users pass to any function."""

from numbers import Integral
from typing import Any

from shatter.runtime.wording import big_number
from shatter.trusted.errors import InputError


def whole_number(name: str, value: Any, least: int = 1) -> int:
    """`value` as a Python integer of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        shown = repr(value)
    elif (number := int(value)) < least:
        shown = "-" * (number < 0) + big_number(abs(number))
    else:
        return number
    raise InputError(f"{name} must be an integer of at least {least}, got {shown}")


def require_effort(*, seed: int = 0, jobs: int | None = None, budget: int | None = None) -> None:
    """None is the default for `jobs` and `budget`. For `jobs`, −1 also means every core, as in joblib."""
    whole_number("the seed", seed, 0)
    if jobs not in (None, -1):
        whole_number("jobs", jobs)
    if budget is not None:
        whole_number("the budget", budget)
