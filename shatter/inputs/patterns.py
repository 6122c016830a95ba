"""Sign patterns as users write them: `+-+`, or a sequence of 1 and −1."""

from collections.abc import Iterable

import numpy as np

from shatter.trusted.errors import InputError

Pattern = str | Iterable[int]
_SIGNS = {"+": 1, "-": -1, "−": -1, 1: 1, -1: -1}


def parse_pattern(pattern: Pattern, k: int) -> np.ndarray:
    """An int8 array of k signs. Spaces and commas in a string are ignored."""
    items = [item for item in pattern if item not in (" ", ",")]
    for item in items:
        if item not in _SIGNS:
            raise InputError(f"a pattern is made of + and - (or 1 and -1), got {item!r}")
    if len(items) != k:
        raise InputError(f"the pattern has {len(items)} signs for {k} points")
    return np.array([_SIGNS[item] for item in items], np.int8)


def pattern_text(signs: Iterable[int]) -> str:
    """A free point, whose sign does not matter, is written as +."""
    return "".join("-" if sign < 0 else "+" for sign in signs)
