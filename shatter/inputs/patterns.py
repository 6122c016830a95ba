"""Sign patterns as users write them: `+-+`, or 1 and −1 in a string or a sequence."""

import re
from collections.abc import Iterable, Mapping, Set
from functools import cache
from typing import Any

import numpy as np

from shatter.inputs.arrays import entries, nested_shape
from shatter.inputs.cells import MARKS
from shatter.inputs.numbers import exact_number, is_number
from shatter.model.errors import InputError
from shatter.runtime.options import spelt

Pattern = str | Iterable[int]


def _labels() -> str:
    """The option, or in Python the function."""
    return spelt("labels").replace("labels=", "shatter.labels")


def _sign(item: Any) -> int:
    if isinstance(item, str) and item in MARKS:
        return MARKS[item]
    # True equals 1, but it may as well mark the negative points.
    if isinstance(item, bool | np.bool_):
        raise InputError(
            "a pattern is made of 1 and -1, not of True and False; use np.where(positive, 1, -1)"
        )
    if is_number(str(item)) and (value := exact_number(item)) in (1, -1):
        return int(value)
    raise InputError(
        f"a pattern is made of + and - (or 1 and -1), got {item!r:.40}; "
        f"class labels need {spelt('classes')}, or are made into signs by {_labels()}"
    )


def _items(text: str) -> list[str]:
    words = re.findall(r"[^\s,;]+", text.strip().strip("[]()"))
    signs = {word for word in words if set(word) <= set(MARKS)}
    if signs and any(map(is_number, words)):  # "- 1" could be one sign or two
        raise InputError("write a pattern either as + and -, or as 1 and -1 with commas between them")
    return [item for word in words for item in (word if word in signs else [word])]


def parse_pattern(pattern: Pattern, k: int) -> np.ndarray:
    """An int8 array of k signs, from `"+-"`, `"1,-1"`, `"+1 -1"`, or a sequence such as `[1, -1.0]`."""
    if isinstance(pattern, str):
        items = _items(pattern)
    elif isinstance(pattern, Mapping | Set | bytes) or not isinstance(pattern, Iterable):
        raise InputError(f"a pattern is a string or a sequence of signs, got {type(pattern).__name__}")
    elif sum(size > 1 for size in nested_shape(pattern)) > 1:
        raise InputError(f"a pattern is one row of signs, got shape {nested_shape(pattern)}")
    else:
        items = entries(pattern, "the pattern")
    are_plain = set(map(type, items)) <= {int, str, float}
    signs = np.array(list(map(cache(_sign) if are_plain else _sign, items)), np.int8)
    if len(signs) != k:
        raise InputError(f"the pattern has {len(signs)} signs for {k} points")
    return signs
