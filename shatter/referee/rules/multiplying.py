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
from shatter.referee.rules.refuting import indices_of_groups

LOW_BITS = 14


def pattern_of(numbers: Iterable[Any]) -> int:
    return sum(1 << i for i, x in enumerate(numbers) if x < 0)


def count_products(k: int, lists: list[list[int]], fixed: Signs) -> int:
    """How many products of one pattern from each list, and their negatives, agree with the fixed signs."""
    # Of a pattern and its negative, the one that is positive on the last point stands for both.
    lists = [[x ^ (2**k - 1) if x >> k - 1 else x for x in patterns] for patterns in lists]
    members = {0}
    while lists and len(members) * len(lists[0]) <= max(2**k // 800, 1):
        patterns, lists = lists[0], lists[1:]
        members = {x ^ y for y in patterns for x in members}

    # From here on the set is a table: x is a member if bit x % width of table[x // width] is 1.
    low_bits = min(k - 1, LOW_BITS)
    width, full = 2**low_bits, 2**2**low_bits - 1
    rows = [bytearray(width // 8 + 1) for _ in range(2 ** (k - 1) // width)]
    for x in members:
        rows[x >> low_bits][x % width >> 3] |= 1 << (x % width & 7)
    table = [int.from_bytes(rows.pop(), "little") for _ in range(len(rows))][::-1]
    # clear[b] has a 1 at each position whose bit b is 0.
    clear = [full // (2**2**b + 1) for b in range(low_bits)]

    for patterns in lists:
        # Row h of the result is the union, over the patterns y, of row h ^ (y // width) with its positions
        # XORed by y % width. It is the union so far that is moved instead, from each y to the next and at
        # last back to 0, because neighbouring patterns differ in few bits.
        moves = [
            (y // width, [(2**b, clear[b]) for b in range(low_bits) if (y ^ following) >> b & 1])
            for y, following in zip(patterns, [*patterns[1:], 0])
        ]
        before, table = table, []
        for h in range(len(before)):
            union = 0
            for high, swaps in moves:
                union |= before[h ^ high]
                if union == full:
                    break
                for distance, mask in swaps:
                    union = (union & mask) << distance | union >> distance & mask
            table.append(union)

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


def products_seconds(k: int, patterns: int) -> Fraction:
    """About how long `count_products` takes on lists with so many patterns in all."""
    return Fraction(2**k * (patterns + 20), 6 * 10**10)


def product_rule(problem: Problem, leaf: Any, fixed: Signs) -> int:
    """F_i is a product of one value from each part, and the parts have no parameter in common."""
    keys(leaf, "rule groups realisers")
    network, lists = problem.network, []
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
        lists.append(list(map(pattern_of, values)))
    afford(products_seconds(problem.k, sum(map(len, lists))))
    return count_products(problem.k, lists, fixed)


def orders_rule(problem: Problem, leaf: Any, fixed: Signs) -> int:
    """A polynomial of degree m can have any signs that are a product of m cuts, each negative on a prefix."""
    keys(leaf, "rule degrees")
    network, k = problem.network, problem.k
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
    afford(products_seconds(k, k * sum(degrees)))
    signs, lists = 0, []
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
            lists += [list(accumulate((1 << i for i in order[:-1]), initial=0))] * m
    return count_products(k, [[signs], *lists], fixed)
