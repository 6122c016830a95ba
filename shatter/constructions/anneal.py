"""Annealing sparse cores of zeros and ones towards one tight box.

The score is the size of the set that such a box would shatter: the rank of the Jacobian on the entries
where W(θ) = 0, plus the rank of the flip vectors of the others. Ranks are taken mod 2, which is fast and
never overstates them.
"""

import math
from collections.abc import Iterator

import numpy as np

from shatter.constructions.movable_entries import Arrays, arrays_of, position_on, reach
from shatter.model.network import Network
from shatter.numerics.tape import forward, load_theta, new_workspace, reverse, tape_for
from shatter.runtime.kernels import kernel

_ONE = np.uint64(1)
_BATCH = 32  # entries that are evaluated together
_CALL_SECONDS = 0.03


@kernel
def _rank(vectors: np.ndarray) -> int:
    """The rank over GF(2) of rows of bits, which are overwritten."""
    rank = 0
    words = vectors.shape[1]
    pivot = np.zeros(64 * words, np.int32)
    for n in range(len(vectors)):
        word = 0
        while word < words:
            if not vectors[n, word]:
                word += 1
                continue
            lowest = vectors[n, word] & (~vectors[n, word] + _ONE)
            bit = 64 * word + math.frexp(float(lowest))[1] - 1
            if not pivot[bit]:
                pivot[bit] = n + 1
                rank += 1
                break
            for other in range(word, words):
                vectors[n, other] ^= vectors[pivot[bit] - 1, other]
    return rank


@kernel
def _score(
    arrays: Arrays, steps: np.ndarray, theta: np.ndarray, entries: np.ndarray, w: np.ndarray, g: np.ndarray
) -> int:
    """The entries go through the evaluator `_BATCH` at a time, which keeps the workspaces in cache."""
    n = len(theta)
    slices = 0
    for index in arrays.output:
        slices += arrays.sizes[index]
    load_theta(w, theta)
    # The Jacobian's columns and the flips touch different points, so one rank is the sum of the two.
    vectors = np.zeros((n + slices, (len(entries) + 63) // 64), np.uint64)
    for first in range(0, len(entries), _BATCH):
        count = min(_BATCH, len(entries) - first)
        slot = n
        w[n : n + slices] = 0.0
        for mode in range(entries.shape[1]):
            for i in range(count):
                w[slot + entries[first + i, mode], i] = 1.0
            slot += arrays.sizes[arrays.output[mode]]
        forward(steps, w)
        for i in range(_BATCH):
            g[-1, i] = i < count and w[-1, i] == 0
        reverse(steps, w, g)
        for j in range(n, n + slices):
            for i in range(_BATCH):
                g[j, i] = w[j, i] * (w[-1, i] != 0)
        for j in range(n + slices):
            bits = np.uint64(0)
            for i in range(_BATCH):
                bits |= (np.uint64(np.int64(g[j, i])) & _ONE) << np.uint64(i)
            vectors[j, first >> 6] |= bits << np.uint64(first & 63)
    return _rank(vectors)


@kernel
def _non_zero_in(theta: np.ndarray, start: int, end: int) -> int:
    """A random non-zero position in the range, or any position if there is none."""
    chosen = np.random.randint(start, end)
    seen = 0
    for position in range(start, end):
        if theta[position]:
            seen += 1
            if np.random.random() * seen < 1:
                chosen = position
    return chosen


@kernel
def _propose(arrays: Arrays, theta: np.ndarray, entries: np.ndarray) -> None:
    """Set, clear or move one core entry, or lay a path of ones through one entry of the tensor."""
    kind = np.random.random()
    core = np.random.randint(0, len(arrays.order))
    start = arrays.bounds[core]
    end = arrays.bounds[core + 1]
    if kind < 0.55:
        theta[_non_zero_in(theta, start, end)] = 0
    if 0.25 < kind < 0.85:
        theta[np.random.randint(start, end)] = 1
    if kind >= 0.85:
        values = np.zeros(len(arrays.sizes), np.int64)
        for index in range(len(values)):
            values[index] = np.random.randint(0, arrays.sizes[index])
        if len(entries):
            row = np.random.randint(0, len(entries))
            for mode in range(len(arrays.output)):
                values[arrays.output[mode]] = entries[row, mode]
        for c in arrays.order:
            theta[position_on(arrays, c, values)] = 1


@kernel
def _anneal(
    arrays: Arrays,
    steps: np.ndarray,
    entries: np.ndarray,
    state: np.ndarray,
    record: int,
    target: int,
    temperature: float,
    moves: int,
    seed: int,
) -> int:
    """Move `state[0]`. Returns the best score, whose θ goes to `state[1]` if it beats `record`.

    The score is on the given entries, or, if there are none, on all that θ reaches.
    """
    np.random.seed(seed)
    room = np.empty((0 if len(entries) else 4 * state.shape[1] + 64, len(arrays.output)), np.int64)
    theta = state[0].copy()
    trial = state[0].copy()
    slots = np.int64(steps[-1, 0]) + 1
    current = -1.0
    w = new_workspace(slots, _BATCH)
    g = new_workspace(slots, _BATCH)
    for move in range(moves):
        ones = 0
        for j in range(len(theta)):
            trial[j] = theta[j]
        if move:
            _propose(arrays, trial, entries)
        for j in range(len(theta)):
            ones += trial[j]
        count = len(entries) or reach(arrays, trial, arrays.order, room, 400 * len(room) * len(arrays.order))
        score = (
            _score(arrays, steps, trial, (entries if len(entries) else room)[:count], w, g)
            if count > 0
            else count
        )
        # A small charge per non-zero clears away the entries that do nothing and would block later moves.
        value = score - 0.15 * ones
        if not move or (
            score >= 0 and np.random.random() < math.exp(min(0.0, (value - current) / temperature))
        ):
            theta, trial, current = trial, theta, value
            if score > record:
                record = score
                for j in range(len(theta)):
                    state[1, j] = theta[j]
            if record >= target:
                break
    for j in range(len(theta)):
        state[0, j] = theta[j]
    return record


def move_seconds(network: Network, entries: int) -> float:
    """A model of the time that one move takes, so that budgets do not depend on a clock."""
    return 3e-6 + 1.2e-9 * entries * (len(tape_for(network).steps) + network.parameters)


def annealing(
    network: Network, entries: np.ndarray | None, start: np.ndarray, target: int, rng: np.random.Generator
) -> Iterator[tuple[int, int, np.ndarray]]:
    """Yield (moves made, best score, its θ) after each short burst, until the score reaches `target`.

    With `entries` the score is on those index tuples; without, on the whole tensor. Runs start from
    `start`, cool, and start again, each longer than the last.
    """
    arrays = arrays_of(network)
    steps = tape_for(network).steps
    given = np.empty((0, len(network.output)), np.int64) if entries is None else np.ascontiguousarray(entries)
    burst = min(250, max(4, int(_CALL_SECONDS / move_seconds(network, len(given) or 2 * network.parameters))))
    state = np.array([start, start], np.int8)
    record = -1
    length = 20.0 * network.parameters
    while True:
        state[0] = start
        for temperature in np.geomspace(1.0, 0.2, max(2, int(length / burst))):
            record = _anneal(
                arrays, steps, given, state, record, target, temperature, burst, rng.integers(2**31)
            )
            yield burst, record, state[1]
            if record >= target:
                return
        length *= 1.2
