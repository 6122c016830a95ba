"""Where a condition on integers stops holding. Unlike `bisect`, this takes integers of any size."""

from collections.abc import Callable


def bracket(holds: Callable[[int], bool], low: int, high: int, parts: int | None = None) -> tuple[int, int]:
    """Narrow a range in which `low` holds and `high` does not, until the two are neighbours.

    With `parts`, it is enough that they agree to one part in so many. Neither end is tested.

    >>> bracket(lambda n: n * n < 1000, 0, 10**30)
    (31, 32)
    """
    while high - low > 1 + (low // parts if parts else 0):
        middle = (low + high) // 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low, high
