"""Exact values on entries (derivation.md, "Exhaustion").

A set of entries is an integer, with a bit for each entry of W.
"""

import math
from fractions import Fraction
from itertools import product
from typing import Any

from shatter.referee.certificate import Certificate
from shatter.referee.fields import TooLarge, afford, distinct, items, need, places
from shatter.referee.lemmas.step import Step
from shatter.referee.problem import Network

ROW_ENTRIES = 18


def permutation(value: Any, count: int) -> list[int]:
    return distinct(places(value, count, count))


def moved_entries(network: Network, symmetry: Any) -> dict[tuple[int, ...], tuple[int, ...]]:
    """The image of each entry, once the symmetry is confirmed."""
    sigma, pi, given = items(symmetry, 3)
    permutation(sigma, len(network.cores))
    permutation(pi, len(network.sizes))
    lists = items(given, len(network.output))
    tau = {n: permutation(values, network.sizes[n]) for n, values in zip(network.output, lists)}
    for n, image in enumerate(pi):
        need(network.sizes[n] == network.sizes[image], "a symmetry changes a size")
        need((n in network.mode) == (image in network.mode), "a symmetry takes a mode to a bond")

    def moved(indices: list[int], at: tuple[int, ...], onto: list[int]) -> tuple[int, ...]:
        values = {pi[n]: tau[n][x] if n in tau else x for n, x in zip(indices, at)}
        return tuple(values[n] for n in onto)

    def constant(c: int) -> dict[tuple[int, ...], Fraction]:
        numerators, denominator = network.constants[network.blocks[c]]
        every = product(*(range(network.sizes[n]) for n in network.cores[c]))
        return {at: Fraction(x, denominator) for at, x in zip(every, numerators)}

    moves: dict[int, Any] = {}
    for c, core in enumerate(network.cores):
        afford(0)
        onto, block, new_block = network.cores[sigma[c]], network.blocks[c], network.blocks[sigma[c]]
        need(sorted(pi[n] for n in core) == sorted(onto), "a core's image has other indices")
        need((block in network.start) == (new_block in network.start), "a free core goes to a constant one")
        if block in network.start:
            move = new_block, [(onto.index(pi[n]), tau.get(n)) for n in core]
            need(moves.setdefault(block, move) == move, "tied cores move in different ways")
        else:
            same = {moved(core, at, onto): x for at, x in constant(c).items()} == constant(sigma[c])
            need(same, "a symmetry changes a constant")
    return {at: moved(network.output, at, network.output) for at in product(*map(range, network.shape))}


def largest_without(sets: set[int], n: int) -> int:
    """The size of the largest subset of n entries that contains none of these sets.

    Bit x of `table[h]` stands for the set that has x among the first `low` entries, and h among the others.
    """
    low = min(n, ROW_ENTRIES)
    lacking: list[int] = []  # lacking[e] has a 1 at each x without entry e
    of_size = [1]  # of_size[j] has a 1 at each x with j entries
    for e in range(low):
        lacking = [*(mask | mask << 2**e for mask in lacking), 2**2**e - 1]
        of_size = [same | smaller << 2**e for same, smaller in zip([*of_size, 0], [0, *of_size])]
    table = [0] * 2 ** (n - low)
    for each in sets:
        table[each >> low] |= 1 << each % 2**low
    for h in range(len(table)):
        afford(0)
        for e, mask in enumerate(lacking):
            table[h] |= (table[h] & mask) << 2**e
        for e in range(n - low):
            if h >> e & 1:
                table[h] |= table[h - 2**e]
    return max(
        h.bit_count() + j
        for h, row in enumerate(table)
        for j, mask in enumerate(of_size)
        if row & mask != mask
    )


def exhaustion(step: Step) -> int:
    """A set that contains the image of a refuted set is not shattered."""
    network = step.network
    n = math.prod(network.shape)
    if n > 32:
        raise TooLarge("its tensor has more than 32 entries")
    bit = {at: 1 << e for e, at in enumerate(product(*map(range, network.shape)))}
    maps = [moved_entries(network, symmetry) for symmetry in items(step.given["symmetries"])]
    pairs = [[(bit[at], bit[image]) for at, image in each.items()] for each in maps]
    sets = set()
    for document in items(step.given["refuted"]):
        certificate = Certificate(document)
        problem = certificate.problem
        need(problem.network == network, "a certificate is about another network")
        need(
            problem.kind == "indices" and not any(problem.thresholds), "it needs entries, at zero thresholds"
        )
        need(certificate.verdict == "refuted", "a certificate's verdict is not refuted")
        sets.add(sum(distinct([bit[tuple(row)] for row in problem.rows])))
        certificate.check()
    waiting = list(sets)
    while waiting:
        afford(0)
        entries = waiting.pop()
        images = {sum(new for old, new in each if entries & old) for each in pairs} - sets
        sets |= images
        waiting += images
    return largest_without(sets, n)
