"""The product rule: if the network falls into parts, the patterns of the parts multiply.

A pattern is an integer with bit b set where point `order[b]` is negative, so multiplying signs is XOR.
Negating one core complements a pattern, so only the one of each pair with its top bit clear is stored.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from shatter.trusted import limits, work
from shatter.trusted.certificate import Product
from shatter.trusted.errors import InvalidCertificate
from shatter.trusted.exact import Evaluator
from shatter.trusted.merging import group_indices
from shatter.trusted.network import Network
from shatter.trusted.points import Points
from shatter.trusted.sparse import Vector

# The bits of a word whose position has bit b clear, for b = 0…5.
_LOW_HALVES = [np.uint64(sum(1 << n for n in range(64) if not n >> b & 1)) for b in range(6)]
_BLOCK_BITS = 13  # a block of 2^13 words stays in the processor's cache


def _part(network: Network, points: Points, cores: Sequence[tuple[int, ...]], own: set[int]) -> Evaluator:
    """These cores as a network of their own, on their share of the points."""
    work.spend(100 * (len(network.cores) + len(network.output)))
    modes = [mode for mode, index in enumerate(network.output) if index in own]
    if not modes:
        raise InvalidCertificate("every part of a product needs a mode")
    number = {index: n for n, index in enumerate(sorted(own))}
    part = Network(
        tuple(tuple(number[index] for index in core) for core in cores),
        tuple(number[network.output[mode]] for mode in modes),
        tuple(network.sizes[index] for index in number),
    )
    rows = np.hstack([points.rows[:, points.spans[mode]] for mode in modes])
    return Evaluator(part, Points(points.kind, part.shape, rows, points.thresholds))


def part_signs(network: Network, points: Points, product: Product) -> list[list[np.ndarray]]:
    """For each part and each of its realisers, the exact signs on the points."""
    if points.has_thresholds or points.kind == "dense":
        raise InvalidCertificate("a product needs indices or factors, and zero thresholds")
    limits.require_within(len(points), limits.PRODUCT_POINTS, "points of a product")
    indices = group_indices(network, product.groups)
    modes = set(network.output)
    linking = [index for own in indices for index in own if network.sizes[index] > 1 or index in modes]
    if len(set(linking)) < len(linking):
        raise InvalidCertificate("the parts of a product may share no mode, and no bond larger than 1")
    if len(product.realisers) != len(indices) or not all(product.realisers):
        raise InvalidCertificate("a product needs at least one realiser for each part")
    result = []
    for group, (own, realisers) in enumerate(zip(indices, product.realisers)):
        part = _part(
            network, points, [core for core, g in zip(network.cores, product.groups) if g == group], own
        )
        length = part.network.parameters
        if any(len(theta) != length or any(type(value) is not int for value in theta) for theta in realisers):
            raise InvalidCertificate(f"a realiser of part {group} must be {length} integers")
        result.append([part.signs(Vector(np.arange(length), np.array(theta, object))) for theta in realisers])
        if not np.all(result[-1]):
            raise InvalidCertificate(f"a realiser of part {group} is zero on a point")
    return result


def pattern_bits(signs: np.ndarray, order: np.ndarray) -> int:
    """The pattern or its complement, whichever has its top bit clear."""
    bits = sum(1 << b for b, point in enumerate(order) if signs[point] < 0)
    return min(bits, bits ^ ((1 << len(order)) - 1))


def require_collectable(parts: Iterable[Sequence[object]], k: int) -> None:
    """Each pattern of each part reads and writes the whole bitset once, and so does starting a part."""
    limits.require_within(k, limits.PRODUCT_POINTS, "points of a product")
    passes = 2 * sum(len(part) + 1 for part in parts)
    limits.require_within(
        passes << max(k - 7, 0), limits.PRODUCT_WORDS, "work to collect a product's patterns"
    )


def _toggled(words: np.ndarray, bits: int) -> np.ndarray:
    """The bitset with each of its members XOR `bits`, which is below 64: each member stays in its word."""
    for bit, half in enumerate(_LOW_HALVES):
        if bits >> bit & 1:
            shift = np.uint64(1 << bit)
            words = (words & half) << shift | (words >> shift) & half
    return words


def _extended(words: np.ndarray, patterns: Iterable[int]) -> np.ndarray:
    """The bitset of every member XOR every pattern.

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
    """Bitsets of `start` XOR one pattern from each of the first 0, 1, 2, … parts."""
    require_collectable(parts, k)
    words = np.zeros(1 << max(k - 7, 0), np.uint64)
    words[start >> 6] = 1 << (start & 63)
    yield words
    for part in parts:
        words = _extended(words, part)
        yield words


def check_product(network: Network, points: Points, signs: np.ndarray, product: Product) -> int:
    """The number of patterns that the product realises among those that agree with the non-zero `signs`."""
    order, free = np.argsort(signs != 0, kind="stable"), int((signs == 0).sum())
    parts = [[pattern_bits(found, order) for found in part] for part in part_signs(network, points, product)]
    # Starting from the fixed signs puts the patterns that agree with them first: they have no fixed bit set.
    for reached in reached_patterns(pattern_bits(signs, order), parts, len(points)):
        words = reached
    words = words[: 1 << (free - 6)] if free >= 6 else words[:1] & np.uint64((1 << (1 << free)) - 1)
    return int(np.bitwise_count(words).sum(dtype=np.int64)) * (2 if free == len(points) else 1)
