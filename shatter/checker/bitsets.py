"""Sets of sign patterns of k points, with one bit for each pair of opposite patterns.

A pattern is an integer with a bit set for each negative point, so multiplying signs is XOR. Of a pattern and
its opposite, the one with the top bit clear stands for both. It is a member if that bit of the set is 1.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from shatter.model import limits, memory
from shatter.model.arithmetic import chunks
from shatter.model.polling import advance, nth_stage

LOW_HALVES = np.array([sum(1 << n for n in range(64) if not n >> b & 1) for b in range(6)], np.uint64)
"""For b = 0…5, the bits of a word whose position has bit b clear."""
_FULL = np.uint64(2**64 - 1)
_BLOCK_WORDS = 2**14  # a few blocks stay in the processor's cache
_LONGEST_LIST = 2**23  # members. Sorting them takes several copies.


def pattern_bits(signs: np.ndarray) -> np.ndarray:
    """The integer that stands for each row of signs, with bit b for column b."""
    negative = signs < 0
    return (negative ^ negative[..., -1:]) @ (1 << np.arange(signs.shape[-1], dtype=np.int64))


def first_missing(words: np.ndarray) -> int:
    """The least pattern that is no member of a bitset, which must have one."""
    word = int(np.argmax(words != _FULL))
    lowest_clear_bit = int(words[word]) + 1 & ~int(words[word])
    return 64 * word + lowest_clear_bit.bit_length() - 1


def _word_count(k: int) -> int:
    return 1 << max(k - 7, 0)


def require_collectable(sizes: Iterable[int], k: int) -> None:
    """Refuse to multiply lists of patterns of these sizes, if that is too much work for k points.

    Each pattern of each list reads and writes the whole set once, and so does starting a list.
    """
    limits.require_within(k, limits.PRODUCT_POINTS, "points of a product")
    words = 2 * sum(size + 1 for size in sizes) * _word_count(k)
    limits.require_within(words, limits.PRODUCT_WORDS, "work to collect a product's patterns")


def _toggled(words: np.ndarray, bits: int) -> np.ndarray:
    """The set with each of its members XOR `bits`, which is below 64: each member stays in its word."""
    for bit, half in enumerate(LOW_HALVES):
        if bits >> bit & 1:
            shift = np.uint64(1 << bit)
            words = (words & half) << shift | (words >> shift) & half
    return words


def _moved(block: np.ndarray, bits: int, places: np.ndarray) -> np.ndarray:
    """The block with each of its members XOR `bits`. `places` counts its words."""
    if between := bits >> 6:
        run = between & -between  # so many words move together, which is faster than one by one
        block = block.reshape(-1, run).take(places[: len(block) // run] ^ between // run, axis=0).ravel()
    return _toggled(block, bits & 63)


def _multiplied(words: np.ndarray, patterns: Sequence[int]) -> np.ndarray:
    """The bitset of every member XOR every pattern.

    A member's low bits give its place in a block, and the others give the block. A pattern brings one block
    to each block of the result, moved by its low bits. It is the union so far that is moved, to meet each new
    block and back at the end, because neighbours in the list differ in few bits.
    """
    width = min(len(words), _BLOCK_WORDS)
    blocks = words.reshape(-1, width)
    places = np.arange(width)
    memory.require(blocks.nbytes, "a product's patterns")
    result = np.empty_like(blocks)
    moves = [divmod(pattern, 64 * width) for pattern in patterns]
    for number in range(len(blocks)):
        advance(number / len(blocks))
        union = np.zeros(width, np.uint64)
        last = moves[0][1]
        for high, low in moves:
            union = _moved(union, low ^ last, places)
            last = low
            union |= blocks[number ^ high]
            if union[0] == _FULL and union.min() == _FULL:
                break
        result[number] = _moved(union, last, places)
    return result.ravel()


def _scattered(members: np.ndarray, patterns: Sequence[int], k: int) -> np.ndarray:
    """The bitset of every one of these members XOR every pattern."""
    memory.require(8 * _word_count(k), "a product's patterns")
    words = np.zeros(_word_count(k), np.uint64)
    for pattern in patterns:
        for part in chunks(len(members), _BLOCK_WORDS):
            moved = members[part] ^ pattern
            np.bitwise_or.at(words, moved >> 6, np.uint64(1) << (moved & 63).astype(np.uint64))
    return words


@dataclass(frozen=True, eq=False)
class PatternSet:
    """A set of patterns of k points. If `listed`, `data` is its sorted members, and else its bitset."""

    k: int
    data: np.ndarray
    listed: bool = True

    def words(self) -> np.ndarray:
        """The bitset, in which member n is bit n mod 64 of word n div 64."""
        return _scattered(self.data, [0], self.k) if self.listed else self.data

    def holds(self, patterns: np.ndarray) -> np.ndarray:
        """For each pattern, whether it is a member."""
        if self.listed:
            return self.data.take(self.data.searchsorted(patterns), mode="clip") == patterns
        return self.data[patterns >> 6] >> (patterns & 63).astype(np.uint64) & np.uint64(1) != 0

    def stays_listed(self, count: int) -> bool:
        """Whether the product with this many patterns is made from the list: it has few members."""
        return self.listed and len(self.data) * count <= _word_count(self.k)

    def times(self, patterns: np.ndarray) -> "PatternSet":
        """The set of every member XOR every one of these patterns, of which there is at least one."""
        if not self.stays_listed(len(patterns)):
            return PatternSet(self.k, _multiplied(self.words(), patterns.tolist()), listed=False)
        if len(self.data) * len(patterns) > _LONGEST_LIST:
            return PatternSet(self.k, _scattered(self.data, patterns.tolist(), self.k), listed=False)
        members = np.sort(self.data[:, None] ^ patterns, axis=None)
        return PatternSet(self.k, members[np.diff(members, prepend=-1) != 0])


def reached_patterns(start: int, lists: Sequence[np.ndarray], k: int) -> Iterator[PatternSet]:
    """The sets of `start` XOR one pattern from each of the first 0, 1, 2, … lists."""
    require_collectable(map(len, lists), k)
    reached = PatternSet(k, np.array([start], np.int64))
    yield reached
    for number, patterns in enumerate(lists):
        with nth_stage(number, len(lists)):
            reached = reached.times(patterns)
        yield reached
