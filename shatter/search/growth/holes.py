"""The patterns that a rank-one tensor misses, given the order of the points in each mode.

A mode of size d gives the XOR of any d − 1 prefixes of its order, so d − 1 is called its *degree*. A *hole*
is a pair of opposite patterns that the modes together do not give. The sets here are those of
`checker/bitsets.py` up to an XOR with one fixed pattern, which changes no count. So an order may be rotated
to end with point k − 1, and a step from one prefix to the next then changes one bit.
"""

import math
from collections.abc import Sequence

import numpy as np

from shatter.checker.bitsets import LOW_HALVES, PatternSet
from shatter.runtime.kernels import kernel
from shatter.search.effort import Effort

_BLOCK_BITS = 9  # 2^9 words stay in the fastest cache
_WORDS_PER_CALL = 2**21
_WORDS_PER_STEP = 800  # a step is modelled as 10 µs
_ONE = np.uint64(1)


@kernel
def _step(left: np.ndarray, point: int, holes: np.ndarray, out: np.ndarray) -> np.uint64:
    """Set the block `out` to the members of `holes` that are in `left` once that point is negated.

    A point whose bit lies outside the block moves nothing. Returns the OR of the words.
    """
    seen = np.uint64(0)
    if point < 6:
        half, shift = LOW_HALVES[point], _ONE << np.uint64(point)
        for n in range(len(out)):
            out[n] = ((left[n] & half) << shift | (left[n] >> shift) & half) & holes[n]
            seen |= out[n]
    elif point < 6 + _BLOCK_BITS:
        other = _ONE << np.uint64(point - 6)
        for n in range(len(out)):
            out[n] = left[np.uint64(n) ^ other] & holes[n]
            seen |= out[n]
    else:
        for n in range(len(out)):
            out[n] = left[n] & holes[n]
            seen |= out[n]
    return seen


@kernel
def _sweep(holes: np.ndarray, steps: np.ndarray, out: np.ndarray, start: int, end: int, most: float) -> int:
    """Find, from word `start` to `end`, the holes that no prefix of `steps` fills.

    They go to `out`. If that is empty they are counted instead, until there are more than `most`.
    """
    width, count = min(len(holes), 1 << _BLOCK_BITS), 0
    left, spare = np.empty(width, np.uint64), np.empty(width, np.uint64)
    for first in range(start, end, width):
        source = first
        for n in range(width):
            left[n] = holes[np.uint64(first + n)]
        for point in steps:
            if point >= 6 + _BLOCK_BITS:
                source ^= 1 << (point - 6)
            left, spare = spare, left
            if not _step(spare, point, holes[source : source + width], left):
                break
        if len(out):
            for n in range(width):
                out[np.uint64(first + n)] = left[n]
            continue
        for bits in left:
            while bits:
                bits &= bits - _ONE
                count += 1
        if count > most:
            break
    return count


def _steps(order: np.ndarray) -> np.ndarray:
    """The points that follow point k − 1 in the cyclic order."""
    last = int(order.argmax())
    return np.concatenate([order[last + 1 :], order[:last]])


def _swept(holes: np.ndarray, order: np.ndarray, out: np.ndarray, most: float, effort: Effort) -> float:
    """`_sweep` over all words, in calls that are short enough to stop between. Infinite if it gave up."""
    count, steps = 0, _steps(order)
    for start in range(0, len(holes), _WORDS_PER_CALL):
        end = min(start + _WORDS_PER_CALL, len(holes))
        count += _sweep(holes, steps, out, start, end, float(most - count))
        effort.spent += 1 + (end - start) // _WORDS_PER_STEP
        if count > most or effort.stop.due():
            return math.inf
    return count


def _narrowed(holes: np.ndarray, orders: Sequence[np.ndarray], effort: Effort) -> np.ndarray:
    """What is left of the holes once a prefix of each of these orders may be added."""
    for order in orders:
        holes, before = np.empty_like(holes), holes
        _swept(before, order, holes, math.inf, effort)
    return holes


def holes_of(orders: np.ndarray, degrees: np.ndarray, effort: Effort) -> np.ndarray:
    """The bitset of the holes of these modes. It means nothing if the run was stopped."""
    k, rest = orders.shape[1], list(np.repeat(orders, degrees, axis=0))
    reached = PatternSet(k, np.zeros(1, np.int64))
    while rest and reached.stays_listed(k):
        reached = reached.times(np.append(0, np.cumsum(1 << _steps(rest.pop(0)))))
    holes = reached.words()
    holes ^= np.uint64((1 << (1 << min(k - 1, 6))) - 1)
    effort.spent += 10 + len(holes) // _WORDS_PER_STEP
    return _narrowed(holes, rest, effort)


def holes_left(holes: np.ndarray, order: np.ndarray, degree: int, most: float, effort: Effort) -> float:
    """How many of the holes one more mode leaves; infinite if more than `most`, or if the run was stopped."""
    return _swept(_narrowed(holes, [order] * (degree - 1), effort), order, holes[:0], most, effort)


def count_holes(orders: np.ndarray, degrees: np.ndarray, most: float, effort: Effort) -> float:
    """How many holes the modes have; infinite if more than `most`, or if the run was stopped."""
    return holes_left(holes_of(orders[:-1], degrees[:-1], effort), orders[-1], degrees[-1], most, effort)
