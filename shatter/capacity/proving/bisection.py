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


def last_holding(holds: Callable[[int], bool], guess: int, stride: int, parts: int | None = None) -> int:
    """The last n ≥ 1 that `holds`, looking from `guess` in strides that double. `parts` is as in `bracket`.

    >>> last_holding(lambda n: n * n < 1000, 5, 1), last_holding(lambda n: n * n < 1000, 500, 1)
    (31, 31)
    """
    rising = holds(guess)
    while True:
        probe = guess + stride if rising else max(1, guess - stride)
        if probe == 1 or holds(probe) != rising:
            return bracket(holds, min(guess, probe), max(guess, probe), parts)[0]
        guess = probe
        stride *= 2
