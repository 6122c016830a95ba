"""A meter that keeps the work of checking a file in proportion to the file's size.

Costly steps announce their work before they do it. The unit is about a nanosecond, but work is modelled and
never timed, so a slow machine refuses nothing more. The meter can only stop a check: no verdict rests on it.
Outside `metered`, there is no limit.
"""

import contextlib
import math
from collections.abc import Callable, Iterator
from contextvars import ContextVar

from shatter.trusted.errors import LimitError

_LEFT = ContextVar("work_left", default=math.inf)

WATCHER: ContextVar[Callable[[], None]] = ContextVar("work_watcher", default=lambda: None)
"""Called before each costly step, metered or not. It may raise, to end work that nobody waits for."""


@contextlib.contextmanager
def metered(allowance: float) -> Iterator[None]:
    token = _LEFT.set(allowance)
    try:
        yield
    finally:
        _LEFT.reset(token)


def left() -> float:
    return _LEFT.get()


def grant(work: float) -> None:
    _LEFT.set(_LEFT.get() + work)


def spend(work: int) -> None:
    WATCHER.get()()
    if (left := _LEFT.get()) == math.inf:
        return
    if work > left:
        raise LimitError("the work to check this file is past the limit for a file of its size")
    _LEFT.set(left - work)


def product_cost(bits: int) -> int:
    """How the cost of one multiplication grows with the bits of its result."""
    return bits * math.isqrt(1 + bits // 1024)


def spend_products(count: int, bits: int) -> None:
    """Multiply-adds of Python integers in an array."""
    spend(count * (60 + product_cost(bits) // 3))


def spend_matrix_product(rows: int, inner: int, columns: int, bits: int) -> None:
    """A product of matrices in FLINT, with the conversions to and fro."""
    spend(rows * inner * columns * (1 + product_cost(bits) // 64))
    spend(((rows + columns) * inner + rows * columns) * (300 + bits))


def spend_fractions(count: int, bits: int) -> None:
    """Operations that take a greatest common divisor."""
    spend(count * (1000 + bits + bits * bits // 1000))
