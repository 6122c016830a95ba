"""The entries of W that sparse cores can move, found without visiting the rest of the tensor.

Changing one core moves only the entries that a path through the non-zeros of all the other cores reaches.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from shatter.model import limits
from shatter.model.errors import LimitError
from shatter.model.network import Network
from shatter.networks.graph import connected_order
from shatter.runtime.kernels import kernel

_VISITS = 2 * 10**9


class Arrays(NamedTuple):
    """A network as arrays. Core c has the indices `legs[starts[c]:starts[c + 1]]`; `order` lists the cores
    so that each meets an earlier one where it can."""

    legs: np.ndarray
    starts: np.ndarray
    bounds: np.ndarray
    sizes: np.ndarray
    output: np.ndarray
    order: np.ndarray


@lru_cache(maxsize=16)
def arrays_of(network: Network) -> Arrays:
    """The network's structure as arrays that a kernel can read."""
    limits.require_within(network.parameters, limits.COORDINATES, "parameters of a construction")
    legs = [index for core in network.cores for index in core]
    starts = np.cumsum([0, *map(len, network.cores)])
    arrays = legs, starts, network.layout.bounds, network.sizes, network.output, connected_order(network)
    return Arrays(*(np.array(array, np.int64) for array in arrays))


@kernel
def position_on(arrays: Arrays, core: int, values: np.ndarray) -> int:
    """The position in θ of the core's entry at these values of the indices."""
    flat = 0
    for leg in range(arrays.starts[core], arrays.starts[core + 1]):
        flat = flat * arrays.sizes[arrays.legs[leg]] + values[arrays.legs[leg]]
    return arrays.bounds[core] + flat


@kernel
def _non_zeros(arrays: Arrays, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Core c's non-zeros are the rows `first[c]:first[c + 1]` of `places`, one coordinate per leg."""
    cores = len(arrays.order)
    count = 0
    widest = 1
    for value in theta:
        count += value != 0
    for c in range(cores):
        widest = max(widest, arrays.starts[c + 1] - arrays.starts[c])
    first = np.zeros(cores + 1, np.int64)
    places = np.zeros((count, widest), np.int64)
    for c in range(cores):
        first[c + 1] = first[c]
        for position in range(arrays.bounds[c], arrays.bounds[c + 1]):
            if theta[position] != 0:
                flat = position - arrays.bounds[c]
                for leg in range(arrays.starts[c + 1] - 1, arrays.starts[c] - 1, -1):
                    size = arrays.sizes[arrays.legs[leg]]
                    places[first[c + 1], leg - arrays.starts[c]] = flat % size
                    flat //= size
                first[c + 1] += 1
    return first, places


@kernel
def _record(arrays: Arrays, values: np.ndarray, seen: np.ndarray, found: np.ndarray, count: int) -> int:
    """Add the entry to `found` unless the hash table `seen` has it. A collision only loses a candidate."""
    key = np.uint64(1)
    for index in arrays.output:
        key = (key ^ (key >> np.uint64(29)) ^ np.uint64(values[index])) * np.uint64(0x9E3779B97F4A7C15)
    key |= np.uint64(1)
    slot = np.int64(key >> np.uint64(24)) % len(seen)
    while seen[slot] and seen[slot] != key:
        slot = (slot + 1) % len(seen)
    if seen[slot]:
        return count
    seen[slot] = key
    if count < len(found):
        for mode in range(len(arrays.output)):
            found[count, mode] = values[arrays.output[mode]]
    return count + 1


@kernel
def reach(arrays: Arrays, theta: np.ndarray, moving: np.ndarray, found: np.ndarray, visits: int) -> int:
    """Fill `found` with the entries that the cores in `moving` can move, and return how many there are.

    Returns −1 if they do not fit in `found`, or if the walk takes more than `visits` steps.
    """
    first, places = _non_zeros(arrays, theta)
    seen = np.zeros(2 * len(found) + 3, np.uint64)
    count = 0
    # A level of the walk chooses a non-zero of core `levels[n]`, or a value of index `-1 - levels[n]`.
    levels = np.zeros(len(arrays.order) + len(arrays.output), np.int64)
    cursor = np.zeros(len(levels) + 1, np.int64)
    values = np.zeros(len(arrays.sizes), np.int64)
    set_at = np.zeros(len(arrays.sizes), np.int64)
    for skipped in moving:
        depth = 0
        for index in range(len(set_at)):
            set_at[index] = -1
        for c in arrays.order:
            if c != skipped:
                for index in arrays.legs[arrays.starts[c] : arrays.starts[c + 1]]:
                    if set_at[index] < 0:
                        set_at[index] = depth
                levels[depth] = c
                depth += 1
        for index in arrays.output:
            if set_at[index] < 0:
                levels[depth] = -1 - index
                depth += 1
        level, cursor[0] = 0, 0
        while level >= 0:
            visits -= 1
            if visits < 0 or count > len(found):
                return -1
            if level == depth:
                count = _record(arrays, values, seen, found, count)
                level -= 1
                continue
            c = levels[level]
            choice = cursor[level]
            if choice >= (first[c + 1] - first[c] if c >= 0 else arrays.sizes[-1 - c]):
                level -= 1
                continue
            cursor[level] += 1
            fits = True
            if c < 0:
                values[-1 - c] = choice
            else:
                for leg in range(arrays.starts[c], arrays.starts[c + 1]):
                    index = arrays.legs[leg]
                    value = places[first[c] + choice, leg - arrays.starts[c]]
                    if set_at[index] == level:
                        values[index] = value
                    elif values[index] != value:
                        fits = False
                        break
            if fits:
                level += 1
                cursor[level] = 0
    return count if count <= len(found) else -1


def reachable_entries(network: Network, theta: np.ndarray, moving: list[int] | None = None) -> np.ndarray:
    """The index tuples, in lexicographic order, that the cores in `moving` (default: all) can move."""
    arrays = arrays_of(network)
    cores = arrays.order if moving is None else np.array(moving, np.int64)
    room = min(limits.POINTS, limits.COORDINATES // len(network.output), 8 * network.parameters + 4096)
    found = np.empty((room, len(network.output)), np.int64)
    count = reach(arrays, theta, cores, found, _VISITS)
    if count < 0:
        raise LimitError(f"the construction's entries are past the limit of {room:,} for this network")
    return found[np.lexsort(found[:count].T[::-1])]
