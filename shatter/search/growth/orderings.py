"""The search for orders: product inputs on the moment curves of a rank-one network, which it shatters.

Only the order of the points in each mode matters. `balanced_orders.py` proposes orders, `holes.py` counts
the patterns that they miss, and the best proposals are polished against that count.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from shatter.checker.certificate import Certificate
from shatter.checker.rules.orders import Orders
from shatter.counting.formulas import cover
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.search.effort import Effort
from shatter.search.growth.balanced_orders import Symmetry, balanced_orders, symmetries
from shatter.search.growth.holes import count_holes, holes_left, holes_of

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
