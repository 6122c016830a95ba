"""Sets of sign patterns of k points, with one bit for each pair of opposite patterns.

A pattern is an integer with a bit set for each negative point, so multiplying signs is XOR. Of a pattern and
its opposite, the one with the top bit clear stands for both. It is a member if that bit of the set is 1.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from shatter.model import limits

LOW_HALVES = np.array([sum(1 << n for n in range(64) if not n >> b & 1) for b in range(6)], np.uint64)
"""For b = 0…5, the bits of a word whose position has bit b clear."""
_BLOCK_BITS = 13  # a block of 2^13 words stays in the processor's cache


def pattern_bits(signs: np.ndarray, order: np.ndarray) -> int:
    """The integer that stands for these signs, with bit b for point `order[b]`."""
    bits = sum(1 << b for b, point in enumerate(order) if signs[point] < 0)
    return min(bits, bits ^ ((1 << len(order)) - 1))


def require_collectable(parts: Iterable[Sequence[object]], k: int) -> None:
    """Each pattern of each part reads and writes the whole set once, and so does starting a part."""
    limits.require_within(k, limits.PRODUCT_POINTS, "points of a product")
    words = 2 * sum(len(part) + 1 for part in parts) << max(k - 7, 0)
    limits.require_within(words, limits.PRODUCT_WORDS, "work to collect a product's patterns")


def _toggled(words: np.ndarray, bits: int) -> np.ndarray:
    """The set with each of its members XOR `bits`, which is below 64: each member stays in its word."""
    for bit, half in enumerate(LOW_HALVES):
        if bits >> bit & 1:
            shift = np.uint64(1 << bit)
            words = (words & half) << shift | (words >> shift) & half
    return words


def _extended(words: np.ndarray, patterns: Iterable[int]) -> np.ndarray:
    """The set of every member XOR every pattern.

    From the lowest, a member's bits give its place in a word, that word's place in a block, and the block.
    """
    width = min(len(words), 1 << _BLOCK_BITS)
    blocks, places = words.reshape(-1, width), np.arange(width)
    result = np.zeros(blocks.shape, np.uint64)
    # In this order, neighbours share most of their work.
    moves = sorted({(pattern & 63, (pattern >> 6) % width, (pattern >> 6) // width) for pattern in patterns})
    for number in np.flatnonzero(blocks.any(axis=1)).tolist():
        moved, last_in_word, last_in_block = blocks[number], 0, 0
        for in_word, in_block, block in moves:
            moved = _toggled(moved, in_word ^ last_in_word)
            if in_block != last_in_block:
                moved = moved.take(places ^ (in_block ^ last_in_block))
            result[number ^ block] |= moved
            last_in_word, last_in_block = in_word, in_block
    return result.ravel()


def reached_patterns(start: int, parts: Sequence[Sequence[int]], k: int) -> Iterator[np.ndarray]:
    """The sets of `start` XOR one pattern from each of the first 0, 1, 2, … parts."""
    require_collectable(parts, k)
    words = np.zeros(1 << max(k - 7, 0), np.uint64)
    words[start >> 6] = 1 << (start & 63)
    yield words
    for part in parts:
        words = _extended(words, part)
        yield words
