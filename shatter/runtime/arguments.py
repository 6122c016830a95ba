"""Checks of the arguments that users pass to any function. Each raises `InputError` and names the cause."""

from __future__ import annotations

import reprlib
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

from shatter.model import limits
from shatter.model.errors import InputError
from shatter.runtime.kinds import PATH, integer
from shatter.runtime.wording import big_number

_LONGEST_SHOWN = 8


def _shown(value: Any) -> str:
    """A simple value itself, and any other by its type."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        sign = "-" if int(value) < 0 else ""
        return sign + big_number(abs(int(value)))
    if value is None or isinstance(value, str | float | bool):
        return reprlib.repr(value)
    if (
        isinstance(value, list)
        and len(value) <= _LONGEST_SHOWN
        and all(isinstance(x, Real | str) for x in value)
    ):
        return f"[{', '.join(map(_shown, value))}]"
    return f"a value of type {type(value).__name__}"


def wrong_type(name: str, wanted: str, value: Any) -> InputError:
    """The error for an argument `name` that must be `wanted`."""
    return InputError(f"{name} must be {wanted}, got {_shown(value)}")


def whole_number(name: str, value: Any, least: int = 1) -> int:
    """`value` as a Python integer of at least `least`."""
    kind = integer(least)
    if not kind.accepts(value):
        raise wrong_type(name, kind.words, value)
    return int(value)


def one_or_more(values: Any) -> list[Any]:
    """The items of a collection, or else a list of the one value. Text is one value."""
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str | bytes) else [values]


def positive_integers(values: Any, name: str) -> tuple[int, ...]:
    """One or more sizes as a tuple of Python integers, each at least 1."""
    listed = one_or_more(values.tolist() if hasattr(values, "tolist") else values)
    sizes = tuple(whole_number(name, value) for value in listed)
    limits.require_within(max(sizes, default=1), limits.SIZE, name)
    return sizes


def require_path(name: str, value: Any) -> None:
    """For a path that is no option, such as that of `Result.save`."""
    if not PATH.accepts(value):
        raise wrong_type(name, PATH.words, value)


def require_network(network: object) -> None:
    from shatter.model.network import Network

    if not isinstance(network, Network):
        raise wrong_type("the network", "made by shatter.network(…)", network)
