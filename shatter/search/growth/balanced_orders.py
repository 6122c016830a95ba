"""Orders that are likely to have few holes, found without counting any.

Holes lie where the patterns of random cores are far from uniform. The *bias* of a set of points is the mean
product of their signs, and the largest biases are those of two or four points. Their squares cost k⁴ to add
up, where the holes cost 2^k.

A symmetry of the orders permutes the holes too. They then come in few large orbits, and so are more often
absent altogether.
"""

import math
from typing import NamedTuple

import numpy as np

from shatter.runtime.kernels import kernel
from shatter.search.effort import Effort

_MOVES_PER_CALL = 200
_MOVES_PER_PAIR = 3  # for each two places that can be swapped
_TERMS_PER_STEP = 15_000  # a step is modelled as 10 µs
_HEAT = 0.1  # at the start, as a share of the bias for each place


class Symmetry(NamedTuple):
    """Adding k / `turns` to every point rotates each cyclic order. The modes come in runs of `run`, in each
    of which one permutation of the points takes every order to the next."""

    turns: int
    run: int


def symmetries(k: int, degrees: np.ndarray) -> list[Symmetry]:
    """Those that k points can have in modes of these degrees, which are sorted. The cheapest come first."""
    alike = math.gcd(*np.unique(degrees, return_counts=True)[1].tolist())
    return [
        Symmetry(turns, run)
        for turns in range(k, 0, -1)
        for run in range(alike, 0, -1)
        if k % turns == 0 and alike % run == 0
    ]


def _mode_biases(k: int, degree: int) -> list[float]:
    """For w = 0…k, one mode's bias on a set that w of the k prefixes meet in an odd number of points."""
    counts = range(degree % 2, degree + 1, 2)
    sums = [
        sum((-1) ** i * math.comb(w, i) * math.comb(k - w, n - i) for n in counts for i in range(n + 1))
        for w in range(k + 1)
    ]
    return [each / sums[0] for each in sums]


@kernel
def _bias(orders: np.ndarray, biases: np.ndarray) -> float:
    """The sum of the squared biases of all sets of two or four points."""
    q, k = orders.shape
    pairs = k * (k - 1) // 2
    # Each pair of points is a stretch of each order. The last pair is empty, which makes the sets of two.
    low, high = np.zeros((q, pairs + 1), np.int32), np.zeros((q, pairs + 1), np.int32)
    places = np.empty(k, np.int32)
    terms = np.empty(pairs + 1)
    total = 0.0
    for mode in range(q):
        for place in range(k):
            places[orders[mode, place]] = place
        pair = 0
        for a in range(k):
            for b in range(a + 1, k):
                low[mode, pair] = min(places[a], places[b])
                high[mode, pair] = max(places[a], places[b])
                pair += 1
    pair = 0
    for a in range(k):
        for b in range(a + 1, k):
            later = pairs - (k - b - 1) * (k - b - 2) // 2
            own = terms[later:]
            own[:] = 1.0
            for mode in range(q):
                x = low[mode, pair]
                y = high[mode, pair]
                lows = low[mode, later:]
                highs = high[mode, later:]
                table = biases[mode]
                for n in range(len(own)):
                    shared = max(0, min(y, highs[n]) - max(x, lows[n]))
                    own[n] *= table[np.uint32(y - x + highs[n] - lows[n] - 2 * shared)]
            for term in own:
                total += term * term
            pair += 1
    return total


@kernel
def _unfold(starts: np.ndarray, shifts: np.ndarray, successor: np.ndarray, orders: np.ndarray) -> None:
    """Fill in `orders`. The first of each run repeats its row of `starts`, adding its shift each time."""
    (q, k) = orders.shape
    period = starts.shape[1]
    run = q // len(starts)
    for mode in range(q):
        for place in range(k):
            if mode % run:
                orders[mode, place] = successor[orders[mode - 1, place]]
            else:
                first = starts[mode // run, place % period]
                orders[mode, place] = (first + place // period * shifts[mode // run]) % k


@kernel
def _anneal(
    starts: np.ndarray,
    shifts: np.ndarray,
    successor: np.ndarray,
    biases: np.ndarray,
    moves: np.ndarray,
    slack: np.ndarray,
    orders: np.ndarray,
) -> None:
    """Try each move (row, place, place, turns, kind) on `starts`, and leave the result in `orders`.

    Move n is kept if it raises the bias by at most the share `slack[n]`.
    """
    k = orders.shape[1]
    period = starts.shape[1]
    _unfold(starts, shifts, successor, orders)
    bias = _bias(orders, biases)
    for n in range(len(moves)):
        row = starts[moves[n, 0]]
        a = min(moves[n, 1], moves[n, 2])
        b = max(moves[n, 1], moves[n, 2])
        before = row.copy()
        for place in range(a, b + 1):
            if moves[n, 4] != 0 or not a < place < b:
                row[place] = (before[a + b - place] + moves[n, 3] * period) % k
        _unfold(starts, shifts, successor, orders)
        found = _bias(orders, biases)
        if found <= bias * (1 + slack[n]):
            bias = found
        else:
            for place in range(a, b + 1):
                row[place] = before[place]
    _unfold(starts, shifts, successor, orders)


def _successor(k: int, symmetry: Symmetry, rng: np.random.Generator) -> np.ndarray:
    """A permutation of the points that respects the rotation, and whose power `run` is a rotation."""
    turns, run = symmetry
    period = k // symmetry.turns
    following = np.arange(period)
    done = 0
    while done < period:
        length = max(n for n in range(1, min(run, period - done) + 1) if run % n == 0)
        following[done : done + length] = np.roll(following[done : done + length], -1)
        done += length
    factor = rng.choice([n for n in range(1, turns + 1) if pow(n, run, turns) == 1 % turns])
    if factor == 1 and period % run == 0:
        following[::run] += period * rng.integers(turns)
    turn, place = np.divmod(np.arange(k), period)
    return (following[place] + factor * turn * period) % k


def balanced_orders(
    k: int, degrees: np.ndarray, symmetry: Symmetry, effort: Effort
) -> tuple[np.ndarray, float]:
    """One order of the k points for each mode, with this symmetry and annealed, and their bias."""
    rng = effort.rng
    q = len(degrees)
    turns = symmetry.turns
    rows = q // symmetry.run
    period = k // turns
    starts = np.array(
        [rng.permutation(period) + period * rng.integers(turns, size=period) for _ in range(rows)]
    )
    shifts = period * rng.choice([n for n in range(1, turns + 1) if math.gcd(n, turns) == 1], rows)
    successor = _successor(k, symmetry, rng)
    orders = np.empty((q, k), np.int64)
    biases = np.array([_mode_biases(k, degree) for degree in degrees.tolist()])
    count = _MOVES_PER_PAIR * rows * period * k
    moves = rng.integers(0, (rows, period, period, turns, 2), (count, 5))
    slack = np.linspace(_HEAT / (rows * period), 0, count) * rng.exponential(size=count)
    for first in range(0, count, _MOVES_PER_CALL):
        now = slice(first, first + _MOVES_PER_CALL)
        _anneal(starts, shifts, successor, biases, moves[now], slack[now], orders)
        effort.spent += 20 + len(moves[now]) * q * (k**4 // 24 + 10 * k * k) // _TERMS_PER_STEP
        if effort.stop.due():
            break
    return orders, _bias(orders, biases)
