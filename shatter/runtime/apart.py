"""Long calls into FLINT, made in a child process so that a stop can end them.

FLINT holds Python's global lock. While it works, no thread of its process can see a deadline or a signal.
"""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from typing import Any, TypeVar

from shatter.runtime.processes import Lost, call_in_child, pack_call, value_of
from shatter.runtime.stopping import Overdue, current_stop

T = TypeVar("T")

_LONG = 5 * 10**8  # multiplications of words: about half a second, which is also the cost of a process


def elimination_work(rows: Sequence[Sequence[int]] | Any, exact: bool) -> int:
    """Multiplications of words to reduce an integer matrix modulo a prime or, if `exact`, in integers."""
    height, width = len(rows), len(rows[0]) if len(rows) else 0
    rank = min(height, width)
    bits = max(int(max(map(abs, row))).bit_length() for row in rows) if exact and rank else 0
    return height * width * (100 + rank * (1 + rank * bits // 64))


def apart_if_long(work: int, function: Callable[..., T], *arguments: Any) -> T:
    """`function(*arguments)`, which takes about `work` multiplications of words. May raise `Overdue`.

    The function, its arguments and its result must pickle.
    """
    if work < _LONG:
        return function(*arguments)
    stop = current_stop()
    try:
        return value_of(call_in_child(pack_call(function, *arguments), math.inf, lambda: not stop.due()))
    except CancelledError:
        raise Overdue from None
    except Lost:
        raise MemoryError("the process for a long elimination was killed") from None
