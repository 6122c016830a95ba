"""Upper bounds (derivation.md, "Upper bounds").

Most count patterns. If no n points have 2^n, then no n or more are shattered.
"""

import math
from collections import Counter
from fractions import Fraction

from shatter.referee.fields import afford, distinct, integer, items, need, places
from shatter.referee.lemmas.logarithms import MARGIN, digits_for, ln, ln_gamma_ratio
from shatter.referee.lemmas.networks import fused, need_rank_one, root_of, useful
from shatter.referee.lemmas.step import Step


def entries_lemma(step: Step) -> int:
    """More points than entries are linearly dependent."""
    return math.prod(step.network.shape)


def variables(step: Step) -> list[tuple[int, int]]:
    """For each free block of the root: its free entries once the gauge is fixed, and the degree of W in
    them."""
    (network, power), edges = root_of(step.network), items(step.given["edges"])
    need(network.plain or not edges, "only a plain root has a gauge")
    network = useful(fused(network)) if network.plain else network
    free, children = {block: math.prod(network.block_shape[block]) for block in network.free}, set[int]()
    for child, parent in (distinct(places(edge, len(network.cores), 2)) for edge in edges):
        need(children.isdisjoint((child, parent)), "an edge has a core that was a child")
        children.add(child)
        shared = set(network.cores[child]) & set(network.cores[parent])
        r = network.size(n for n in shared if n not in network.mode and len(network.holders[n]) == 2)
        h = network.size(set(network.cores[child]) - shared)
        free[child] -= network.size(shared) * (r if h >= r else 1)
    return [(count, power * len(network.readers[block])) for block, count in free.items()]


def gauge(step: Step) -> int:
    return sum(count for count, _ in variables(step))


def nearest_points(step: Step) -> int:
    """n points have at most (n + N)! / n! times the product of m_k^N_k / N_k! patterns, by Bezout's
    theorem."""
    n, groups = integer(step.given["points"], 1), Counter(variables(step))
    N = gauge(step)
    with digits_for(n, N):
        count = ln_gamma_ratio(n + N + 1, n + 1)
        for (size, degree), alike in groups.items():
            afford(0)
            count += alike * (size * ln(degree) - ln_gamma_ratio(size + 1, 1))
        bits = math.floor(count / ln(2) + MARGIN) + 1
    if step.quantity == "log2-patterns":
        return bits
    need(bits <= n, "the count is not under 2^n")
    return n - 1


def warren(step: Step) -> int:
    n, N, v = integer(step.given["points"], 1), max(gauge(step), 3), sum(m for _, m in variables(step))
    with digits_for(n, N):
        need(n > N and N * (1 + ln(4 * v * n) - ln(N)) + MARGIN < n * ln(2), "the count is not under 2^n")
    return n - 1


def theorem_8(step: Step) -> int:
    with digits_for(step.network.N):
        return math.floor(2 * step.network.N * ln(12 * step.network.v) / ln(2) + MARGIN)


def parity(step: Step) -> int:
    """Among more entries than flips can reach, some have a square as their product."""
    need_rank_one(step.network)
    return 1 + sum(d - 1 for d in step.network.shape)


def cover(step: Step) -> int:
    """A vector of signs -, 0, + is zero, or a product of one from each mode; and Cover counted those."""
    need_rank_one(step.network)
    n, shape = integer(step.given["points"], 1), step.network.shape
    need(max(shape) <= min(n, 32), "a mode is larger than n or 32")
    afford(Fraction(sum(shape) * n.bit_length(), 10**6) ** 2)

    def f(d: int) -> int:
        return sum(math.comb(n, j) * 2 * sum(math.comb(n - j - 1, i) for i in range(d - j)) for j in range(d))

    count = 1 + 2 * math.prod((f(d) // 2) ** modes for d, modes in Counter(shape).items())
    need(count.bit_length() <= n, "the count is not under 2^n")
    return n - 1
