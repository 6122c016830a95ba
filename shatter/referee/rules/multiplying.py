"""Leaves whose patterns are products (certificate.md, "Product" and "Orders").

A pattern is an integer with bit i set if point i is negative, so a product of patterns is their XOR.
"""

import math
from collections.abc import Iterable
from fractions import Fraction
from itertools import accumulate
from typing import Any

from shatter.referee.contraction import values_at
from shatter.referee.fields import afford, integers, items, keys, need
from shatter.referee.problem import Network, Problem
from shatter.referee.rules.realising import Signs
from shatter.referee.rules.refuting import indices_of_groups, share

LOW_BITS = 17
Factor = tuple[list[int], bool]  # a list of patterns, and whether two are taken from it rather than one


def pattern_of(numbers: Iterable[Any]) -> int:
    return sum(1 << i for i, x in enumerate(numbers) if x < 0)


def times_factor(table: list[int], clear: list[int], factor: Factor) -> list[int]:
    """The set of each member XOR one pattern of the list, or XOR two. The list must end with 0.

    Go through the list, and carry one row along: at the pattern y it is row h ^ (y // width) of the set of
    all x ^ z ^ y, for members x and patterns z so far. That is part of the result at the last y, and at every
    y if two are taken. Each low bit in which y differs from the pattern before it swaps the row's bits in
    pairs.
    """
    (patterns, twice) = factor
    width = 2 ** len(clear)
    full = 2**width - 1
    result = [0] * len(table)
    stops = []
    for n, y in enumerate(patterns):
        swaps = [(2**b, mask) for b, mask in enumerate(clear) if (y ^ patterns[n - 1]) >> b & 1]
        stops.append((y // width, swaps, twice or n == len(patterns) - 1))
    for h in range(len(table)):
        afford(0)
        row = 0
        for high, swaps, is_result in stops:
            if row != full:  # a full row stays full
                for distance, mask in swaps:
                    row = (row & mask) << distance | row >> distance & mask
                row |= table[h ^ high]
            if is_result:
                result[h ^ high] |= row
    return result


def count_products(k: int, given: list[Factor], fixed: Signs) -> int:
    """How many products of patterns from all the factors, and their negatives, agree with the fixed signs."""
    afford(Fraction(4**k, 4**32))  # as if time, so that k = 37 is not begun: it would take 18 GB
    start = 0
    factors = []
    for patterns, twice in given:
        # Of a pattern and its negative, the one that is positive on the last point stands for both.
        patterns = [x ^ (2**k - 1) if x >> k - 1 else x for x in patterns]
        # Each list is shifted to end with 0. Two shifts cancel, and `start` makes up for a single one.
        factors.append(([x ^ patterns[-1] for x in patterns], twice))
        start ^= 0 if twice else patterns[-1]
    members = {start}
    while factors:
        patterns, twice = factors[0]
        if len(members) * (len(patterns) ** 2 // 4 if twice else 4 * len(patterns)) > 2**k // 200:
            break
        for _ in range(1 + twice):
            members = {x ^ y for y in patterns for x in members}
        del factors[0]

    # A larger set is a table of rows: x is a member if bit x % width of table[x // width] is 1.
    low_bits = min(k - 1, LOW_BITS)
    width = 2**low_bits
    full = 2**2**low_bits - 1
    rows = [bytearray(width // 8 + 1) for _ in range(2 ** (k - 1) // width)]
    for x in members:
        rows[x >> low_bits][x % width >> 3] |= 1 << (x % width & 7)
    table = [int.from_bytes(rows.pop(), "little") for _ in range(len(rows))][::-1]
    clear: list[int] = []  # clear[b] has a 1 at each position of a row whose bit b is 0
    for b in range(low_bits):
        clear = [*(mask | mask << 2**b for mask in clear), 2**2**b - 1]
    for factor in factors:
        table = times_factor(table, clear, factor)

    count = 0
    for side in (1, -1):  # the members themselves, and their negatives
        wanted = {i: int(sign * side < 0) for i, sign in fixed.items()}
        mask = full
        for b in wanted.keys() & range(low_bits):
            mask &= ~clear[b] if wanted[b] else clear[b]
        high = [(i - low_bits, bit) for i, bit in wanted.items() if i >= low_bits]
        agreeing = (row & mask for h, row in enumerate(table) if all(h >> b & 1 == bit for b, bit in high))
        count += sum(width if row == full else row.bit_count() for row in agreeing)
    return count


def is_complete(leaf: Any) -> bool:
    need(leaf.get("complete", True) is True, "complete must be true, or be left out")
    return "complete" in leaf


def product_rule(problem: Problem, leaf: Any, fixed: Signs) -> int:
    """F_i is a product of one value from each part, and the parts have no parameter in common."""
    keys(leaf, "rule groups realisers", "complete")
    network = problem.network
    factors = []
    need(network.plain, "a product needs a plain network")
    need(not any(problem.thresholds) and problem.kind != "dense", "it needs products and zero thresholds")
    held = indices_of_groups(network, leaf["groups"])
    for n, holders in enumerate(network.holders):
        parts = {leaf["groups"][c] for c in holders}
        need(len(parts) == 1 or (network.sizes[n] == 1 and n not in network.mode), "two parts share an index")
    for g, realisers in enumerate(items(leaf["realisers"], len(held))):
        modes = [m for m, n in enumerate(network.output) if n in held[g]]
        need(modes and items(realisers), "a part has no mode, or no realiser")
        cores = [core for core, group in zip(network.cores, leaf["groups"]) if group == g]
        part = Network(cores, [network.output[m] for m in modes], network.sizes)
        own = Problem(part, problem.kind, [[row[m] for m in modes] for row in problem.rows])
        values = [values_at(own, dict(enumerate(integers(each, part.N))), range(own.k)) for each in realisers]
        need(all(map(all, values)), "a realiser is zero on a point")
        factors.append((list(map(pattern_of, values)), False))
        if is_complete(leaf):
            n = len({share(problem, i, held[g]) for i in range(problem.k)})
            D = network.size(network.output[m] for m in modes)
            cover = 2 * sum(math.comb(n - 1, j) for j in range(min(D, n)))
            patterns = {pattern_of(side * x for x in each) for each in values for side in (1, -1)}
            need(len(patterns) == cover, "a part does not have Cover's number of patterns")
    return count_products(problem.k, factors, fixed)


def orders_rule(problem: Problem, leaf: Any, fixed: Signs) -> int:
    """A polynomial of degree m can have any signs that are a product of m cuts, each negative on a prefix."""
    keys(leaf, "rule degrees", "complete")
    network = problem.network
    k = problem.k
    need(network.plain, "orders need a plain network")
    need(not any(problem.thresholds) and problem.kind == "factors", "orders need factors and zero thresholds")
    need(
        all(len(network.holders[n]) == 1 for n in network.output)
        and all(sum(n in network.mode for n in core) <= 1 for core in network.cores)
        and math.prod(network.sizes[n] for n in network.bonds) == 1,
        "the network is not rank-one",
    )
    degrees = integers(leaf["degrees"], len(network.shape))
    need(all(0 <= m < min(size, k) for m, size in zip(degrees, network.shape)), "a degree is out of range")
    if is_complete(leaf):
        need(degrees == [min(size, k) - 1 for size in network.shape], "a degree is less than it could be")
    signs = 0
    singles = []
    pairs = []
    for mode, m in enumerate(degrees):
        vectors = [row[mode].numerators for row in problem.rows]
        need(all(vector[0] for vector in vectors), "a vector starts with 0")
        signs ^= pattern_of(vector[0] for vector in vectors)
        if m:
            x = [Fraction(vector[1], vector[0]) for vector in vectors]
            need(len(set(x)) == k, "two points have one place on a curve")
            on_curve = all(v[n] == v[0] * t**n for v, t in zip(vectors, x) for n in range(m + 1))
            need(on_curve, "a vector is not on the moment curve")
            order = sorted(range(k), key=x.__getitem__)
            cuts = list(accumulate((1 << i for i in order[:-1]), initial=0))
            start = order.index(k - 1) + 1  # any order of the cuts would do, and this one is the quickest
            cuts = cuts[start:] + cuts[:start]
            singles += [(cuts, False)] * (m % 2)
            pairs += [(cuts, True)] * (m // 2)
    return count_products(k, [([signs], False), *singles, *pairs], fixed)
