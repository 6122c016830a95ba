"""The XOR search: product inputs that a rank-one tensor with d = 2 shatters.

In one mode the inputs are k directions in a half-plane, and the core's sign sweeps the prefixes of their
order. So a pattern is the XOR of one prefix per mode, or its complement, and only the orders matter. They are
cyclic, so point k − 1 is kept last in each and an order lists the other k − 1. A pattern is then k − 1 bits,
and a *hole* is one that is not reached.
"""

import math
from collections.abc import Callable

import numpy as np

from shatter.checker.bitsets import LOW_HALVES
from shatter.checker.certificate import Certificate
from shatter.checker.rules.product import Product
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.runtime.kernels import kernel
from shatter.search.effort import Effort

_WORDS_PER_STEP = 400  # a step is modelled as 10 µs
_WORDS_PER_CALL = 2**19
_ONE = np.uint64(1)


@kernel
def _sweep(holes: np.ndarray, order: np.ndarray, left: np.ndarray, start: int, end: int, most: float) -> int:
    """Count, in these words, the holes that no prefix of `order` fills. Gives up past `most`.

    They go to `left` unless it is empty, all shifted by one fixed pattern, which changes no count.
    """
    count = 0
    for word in range(start, end):
        bits, source = holes[word], word
        for point in order:
            if not bits:
                break
            if point < 6:
                shift = _ONE << np.uint64(point)
                bits = (bits & LOW_HALVES[point]) << shift | (bits >> shift) & LOW_HALVES[point]
            else:
                source ^= 1 << (point - 6)
            bits &= holes[source]
        if len(left):
            left[word] = bits
            continue
        while bits:
            bits &= bits - _ONE
            count += 1
        if count > most:
            break
    return count


def _swept(holes: np.ndarray, order: np.ndarray, left: np.ndarray, most: float, effort: Effort) -> float:
    """`_sweep` over all words, in calls that are short enough to stop between."""
    count = 0
    for start in range(0, len(holes), _WORDS_PER_CALL):
        end = min(start + _WORDS_PER_CALL, len(holes))
        count += _sweep(holes, order, left, start, end, float(most - count))
        effort.spent += 1 + (end - start) // _WORDS_PER_STEP
        if count > most or effort.stop.due():
            return math.inf
    return count


def _holes(orders: np.ndarray, effort: Effort) -> np.ndarray:
    """The bitset of the patterns that these modes do not reach."""
    bits = orders.shape[1]
    holes = np.full(1 << max(bits - 6, 0), (1 << (1 << min(bits, 6))) - 1, np.uint64)
    holes[0] ^= _ONE
    spare = np.empty_like(holes)
    for order in orders:
        _swept(holes, order, spare, math.inf, effort)
        holes, spare = spare, holes
    return holes


def count_holes(orders: np.ndarray, effort: Effort) -> float:
    """How many pairs of opposite patterns the orders miss; infinite if the run was stopped."""
    holes = _holes(orders[1:], effort)
    return _swept(holes, orders[0], holes[:0], math.inf, effort)


@kernel
def _bias(places: np.ndarray, a: int, b: int, c: int, d: int) -> float:
    """The mean, over all choices of prefixes, of the product of four points' signs."""
    total = 1.0
    for mode in range(places.shape[1]):
        w, x = min(places[a, mode], places[b, mode]), max(places[a, mode], places[b, mode])
        y, z = min(places[c, mode], places[d, mode]), max(places[c, mode], places[d, mode])
        odd = x - w + z - y - 2 * max(0, min(x, z) - max(w, y))
        total *= 1 - 2 * odd / len(places)
    return total


@kernel
def _bias_around(places: np.ndarray, a: int, b: int) -> float:
    """The squared biases of the sets of two or four points that have a or b, and not both."""
    k, total = len(places), 0.0
    for point in (a, b):
        for x in range(k):
            if x in (a, b):
                continue
            total += _bias(places, point, x, x, x) ** 2
            for y in range(x):
                for z in range(y if y != a and y != b else 0):
                    if z != a and z != b:
                        total += _bias(places, point, x, y, z) ** 2
    return total


@kernel
def _even_out(places: np.ndarray, swaps: np.ndarray) -> None:
    """Make each swap (mode, a, b) that lowers the bias."""
    for n in range(len(swaps)):
        mode, a, b = swaps[n]
        before = _bias_around(places, a, b)
        places[a, mode], places[b, mode] = places[b, mode], places[a, mode]
        if _bias_around(places, a, b) > before:
            places[a, mode], places[b, mode] = places[b, mode], places[a, mode]


def _balanced_orders(k: int, p: int, effort: Effort) -> np.ndarray:
    """Random orders, improved until small sets of points are nearly unbiased.

    Holes lie where the XOR is far from uniform, and the biases are its largest Fourier coefficients. They
    cost k³ to update where the holes cost 2^k.
    """
    places = np.array([[*effort.rng.permutation(k - 1), k - 1] for _ in range(p)], np.int32).T.copy()
    for _ in range(min(2 ** max(k - 17, 0), 200)):
        _even_out(places, effort.rng.integers(0, (p, k - 1, k - 1), (100, 3)))
        effort.spent += k**3 * p // 100
        if effort.stop.due():
            break
    return np.argsort(places[:-1].T, axis=1).copy()


def _changed(order: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The order with one short stretch reversed or rotated, or with its ends swapped."""
    order, start = order.copy(), rng.integers(len(order) - 1)
    part = order[start : start + 1 + rng.geometric(0.3)]
    kind = rng.integers(4)
    if kind == 3:
        part[[0, -1]] = part[[-1, 0]]
    else:
        part[:] = np.roll(part, 2 * kind - 1) if kind < 2 else part[::-1].copy()
    return order


def _improve(orders: np.ndarray, mode: int, budget: float, effort: Effort) -> float:
    """Anneal one mode's order against the holes of the others. Returns the holes that remain."""
    holes = _holes(np.delete(orders, mode, axis=0), effort)
    count = _swept(holes, orders[mode], holes[:0], math.inf, effort)
    for _ in range(4 * orders.shape[1]):
        if not count or effort.spent >= budget or effort.stop.due():
            break
        order, most = (
            _changed(orders[mode], effort.rng),
            count + (0.3 + 0.02 * count) * effort.rng.exponential(),
        )
        if (found := _swept(holes, order, holes[:0], most, effort)) <= most:
            orders[mode], count = order, found
    return count


def _directions(steps: np.ndarray, k: int) -> np.ndarray:
    """Integer vectors within a quarter of a step of the angles π × steps / k."""
    angles = np.pi * steps / k
    return np.rint(k * np.stack([np.cos(angles), np.sin(angles)], axis=-1)).astype(int)


def orders_certificate(network: Network, orders: np.ndarray) -> Certificate:
    """The inputs with these orders, and their product leaf, not yet checked. Further modes stay constant."""
    p, k = len(network.shape), orders.shape[1] + 1
    places = np.zeros((k, p), int)
    places[:, : len(orders)] = np.vstack([np.argsort(orders, axis=1).T, np.full(len(orders), k - 1)])
    points = Points("factors", network.shape, _directions(places, k).reshape(k, -1).astype(object), (0,) * k)
    # Core c is at a right angle to the gap before place c.
    cuts = tuple(map(tuple, _directions(np.arange(k) + (k - 1) / 2, k).tolist()))
    leaf = Product(tuple(range(p)), (cuts,) * len(orders) + (cuts[:1],) * (p - len(orders)))
    return Certificate(network, points, (), (leaf,), "shattered")


def shattering_orders(
    k: int, p: int, budget: float, effort: Effort, report: Callable[[int], None]
) -> np.ndarray | None:
    """p orders of k ≥ 3 points with no holes, or None once `effort.spent` reaches `budget`.

    `report` is called with the steps spent.
    """
    patience = 10
    while effort.spent < budget and not effort.stop.due():
        orders = _balanced_orders(k, p, effort)
        for turn in range(patience * p):
            report(effort.spent)
            # A sweep that was stopped leaves a bitset that means nothing.
            if not _improve(orders, turn % p, budget, effort) and not effort.stop.due():
                return orders
            if effort.spent >= budget or effort.stop.due():
                break
        patience += patience // 4
    return None
