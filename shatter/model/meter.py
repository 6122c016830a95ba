"""A meter that keeps the work of checking a file in proportion to the file's size.

The arithmetic primitives announce their work before they do it. The unit is about a nanosecond, but work is
modelled and never timed, so a slow machine refuses nothing more. The meter can only stop a computation: no
verdict rests on it. Outside `metered`, only the limits on a single step apply.
"""

import contextlib
import math
from collections.abc import Callable, Iterator
from contextvars import ContextVar

from shatter.model import limits
from shatter.model.errors import LimitError

_LEFT = ContextVar("work_left", default=math.inf)
_COUNT: ContextVar[list[int] | None] = ContextVar("work_done", default=None)

WATCHER: ContextVar[Callable[[], None]] = ContextVar("work_watcher", default=lambda: None)
"""Called before each costly step, metered or not. It may raise, to end work that nobody waits for."""


@contextlib.contextmanager
def metered(allowance: float) -> Iterator[None]:
    """Inside the block, work past this allowance raises `LimitError`."""
    token = _LEFT.set(allowance)
    try:
        yield
    finally:
        _LEFT.reset(token)


@contextlib.contextmanager
def counted() -> Iterator[list[int]]:
    """Yields a list whose one item is the work announced so far inside the block."""
    token = _COUNT.set(count := [0])
    try:
        yield count
    finally:
        _COUNT.reset(token)


def grant(work: float) -> None:
    """Add to the allowance."""
    _LEFT.set(_LEFT.get() + work)


def left() -> float:
    """The allowance that remains, which is infinite outside `metered`."""
    return _LEFT.get()


def require_left(work: int) -> None:
    """Raise `LimitError` if this much work could not be spent."""
    if work > _LEFT.get():
        raise LimitError("the work to check this file is past the limit for a file of its size")


def spend(work: int) -> None:
    """Announce work before doing it. Raises `LimitError` if the allowance does not cover it."""
    WATCHER.get()()
    if count := _COUNT.get():
        count[0] += work
    if (left := _LEFT.get()) < math.inf:
        require_left(work)
        _LEFT.set(left - work)


def product_cost(bits: int) -> int:
    """How the cost of one multiplication grows with the bits of its result."""
    return bits * math.isqrt(1 + bits // 1024)


def products(count: int, bits: int) -> None:
    """Multiply-adds of Python integers in an array, with results of this many bits."""
    limits.require_within(count * bits, limits.PRODUCT_BITS, "multiplications times their bits")
    spend(count * (60 + product_cost(bits) // 3))


def evaluation(count: int, bits: int, numbers: int) -> None:
    """The limits on one evaluation of a network, and the work to take in and hand out so many numbers."""
    limits.require_within(bits, limits.VALUE_BITS, "bits in one value")
    limits.require_within(count * product_cost(bits), limits.PRODUCT_BITS, "multiplications times their bits")
    spend(150 * numbers)


def matrix_product(rows: int, inner: int, columns: int, bits: int) -> None:
    """A product of matrices in FLINT, with the conversions to and fro."""
    limits.require_within(
        rows * columns * bits * max(inner, 64) // 64, limits.PRODUCT_BITS, "bits in a matrix product"
    )
    numbers = (rows + columns) * inner + rows * columns
    spend(rows * inner * columns * (1 + product_cost(bits) // 64) + numbers * (300 + bits))


def fractions(count: int, bits: int) -> None:
    """Operations that take a greatest common divisor."""
    if bits > 64:
        limits.require_within(bits, limits.VALUE_BITS, "bits in one value")
        limits.require_within(count * bits, limits.PRODUCT_BITS, "bits in a row")
    spend(count * (1000 + bits + bits * bits // 1000))
