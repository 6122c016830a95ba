"""The search for orders: product inputs on the moment curves of a rank-one network, which it shatters.

Only the order of the points in each mode matters. `balanced_orders.py` proposes orders, and the best
proposals are polished against a count of the patterns that they miss.

A mode of size d gives the XOR of any d − 1 prefixes of its order, so d − 1 is called its *degree*. A *hole*
is a pair of opposite patterns that the modes together do not give. The sets here are those of
`checker/bitsets.py` up to an XOR with one fixed pattern, which changes no count. So an order may be rotated
to end with point k − 1, and a step from one prefix to the next then changes one bit.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from shatter.checker.bitsets import LOW_HALVES, PatternSet
from shatter.checker.certificate import Certificate
from shatter.checker.rules.orders import Orders
from shatter.counting.formulas import cover
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.runtime.kernels import kernel
from shatter.search.effort import Effort
from shatter.search.growth.balanced_orders import Symmetry, balanced_orders, symmetries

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


_BIAS_RATIO = 2.0  # orders with this many times the least bias so far are not worth counting
_SURPLUS = 2**16  # choices of prefixes for each pattern, with which orders are easy to find
_NEAR_MISS = 2  # holes, which a short polish often fills
_IDLE_TURNS = 2  # polishing ends when every mode has had this many turns with no gain


@dataclass
class _Trial:
    """What one symmetry has cost in steps, and the fewest holes that it has given."""

    symmetry: Symmetry
    spent: int = 0
    holes: float = math.inf


def _changed(order: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The cyclic order with one short stretch reversed or rotated, or with that stretch's ends swapped."""
    order = np.roll(order, rng.integers(len(order)))
    part = order[: 1 + rng.geometric(0.3)]
    kind = rng.integers(4)
    if kind == 3:
        part[[0, -1]] = part[[-1, 0]]
    else:
        part[:] = np.roll(part, 2 * kind - 1) if kind < 2 else part[::-1].copy()
    return order


def _polish(orders: np.ndarray, degrees: np.ndarray, count: float, budget: float, effort: Effort) -> float:
    """Anneal one mode at a time against the holes of the others, from `count` holes. Returns those left."""
    q, k = orders.shape
    mode = int(effort.rng.integers(q))
    fewest = count
    idle = 0

    def going() -> bool:
        return count > 0 and effort.spent < budget and not effort.stop.due()

    while going() and idle < _IDLE_TURNS * q:
        mode = (mode + 1) % q
        holes = holes_of(np.delete(orders, mode, axis=0), np.delete(degrees, mode), effort)
        for _ in range(4 * k):
            if not going():
                break
            order = _changed(orders[mode], effort.rng)
            most = count + (0.3 + 0.02 * count) * effort.rng.exponential()
            found = holes_left(holes, order, degrees[mode], most, effort)
            if found <= most:
                orders[mode], count = order, found
        idle = 0 if count < fewest else idle + 1
        fewest = min(fewest, count)
    return count


def _search(
    k: int, degrees: np.ndarray, budget: float, effort: Effort, report: Callable[[int], None]
) -> np.ndarray | None:
    """`shattering_orders` for degrees that are sorted and at least 1."""
    trials = [_Trial(symmetry) for symmetry in symmetries(k, degrees)]
    biases: set[float] = set()
    polishing = 0
    while effort.spent < budget and not effort.stop.due():
        report(effort.spent)
        # The symmetry with the n-th fewest holes gets a share 1 / n of the time.
        trial = min(trials, key=lambda own: own.spent * sum(other.holes <= own.holes for other in trials))
        before = effort.spent
        most = 2 * min(each.holes for each in trials) + 4
        orders, bias = balanced_orders(k, degrees, trial.symmetry, effort)
        # Orders with the same bias as earlier ones are nearly always those, with the points renamed.
        fresh = round(bias, 10) not in biases and bias <= _BIAS_RATIO * min(biases, default=bias)
        biases.add(round(bias, 10))
        count = count_holes(orders, degrees, 10 * most, effort) if fresh else math.inf
        trial.spent, trial.holes = trial.spent + effort.spent - before, min(trial.holes, count)
        # Polishing gets at most half of the time, and as a rule waits until every symmetry has been tried.
        if count <= _NEAR_MISS or (count < most and all(each.spent for each in trials)):
            before = effort.spent
            allowed = sum(each.spent for each in trials) - polishing
            count = _polish(orders, degrees, count, min(budget, before + allowed), effort)
            polishing += effort.spent - before
        if not count:
            return orders
    return None


def usable_degrees(shape: tuple[int, ...], k: int) -> np.ndarray:
    """The degree to give each mode for k points: its size less one, unless that is far more than enough.

    Many small degrees reach further than a few large ones, so the largest are cut first.
    """
    degrees = np.minimum(shape, k) - 1
    # A mode of degree m gives `pairs[m]` pairs of opposite patterns.
    pairs = [cover(k, degree + 1) // 2 for degree in range(k)]
    choices = math.prod(pairs[degree] for degree in degrees)
    while True:
        largest = int(degrees.argmax())
        choices = choices // pairs[degrees[largest]] * pairs[degrees[largest] - 1]
        if choices < _SURPLUS << (k - 1):
            return degrees
        degrees[largest] -= 1


def shattering_orders(
    k: int, degrees: np.ndarray, budget: float, effort: Effort, report: Callable[[int], None]
) -> np.ndarray | None:
    """An order of k ≥ 2 points for each mode, with no holes, or None once `effort.spent` reaches `budget`.

    At least one of the modes' `degrees` must be positive. `report` is called with the steps spent.
    """
    used = np.argsort(-degrees, kind="stable")[: np.count_nonzero(degrees)]
    if (found := _search(k, degrees[used], budget, effort, report)) is None:
        return None
    orders = np.tile(np.arange(k), (len(degrees), 1))
    orders[used] = found
    return orders


def orders_certificate(network: Network, degrees: np.ndarray, orders: np.ndarray) -> Certificate:
    """The claim, not yet checked, that a rank-one network shatters points with these orders.

    A point's vector in mode j is (1, t, t², …) up to `degrees[j]`, and then 0. Its t rises along `orders[j]`.
    """
    k = orders.shape[1]
    places = (np.argsort(orders, axis=1) - k // 2).astype(object)
    blocks = [np.zeros((k, size), object) for size in network.shape]
    for block, own, degree in zip(blocks, places, degrees.tolist()):
        block[:, : degree + 1] = np.power.outer(own, np.arange(degree + 1).astype(object))
    points = Points("factors", network.shape, np.hstack(blocks), (0,) * k)
    return Certificate(network, points, (), (Orders(tuple(degrees.tolist())),), "shattered")
