"""Random orders: large atoms exist, because two random realisers seldom give the same pattern.

The symbols are those of `docs/reference/lemmas.md`. Term s of the sum S is about the sets of t = 2s
of the n points.
"""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from flint import arb

from shatter.checker import fields
from shatter.checker.lemmas.parts import is_outer_product
from shatter.checker.lemmas.step import Lemma, Step, require
from shatter.model import limits
from shatter.model.network import Network
from shatter.model.polling import poll
from shatter.model.precision import working_precision

UNIT = 2**40
"""A file has x and ρ as multiples of 1 / UNIT."""
# These two affect how sharp the bound on S is, and never whether it is one.
_NEGLIGIBLE = 2**-20
_FLAT = 0.02


class CutBlock(NamedTuple):
    """The terms from number `first` up to the next block, with x and ρ for each positive number of cuts."""

    first: int
    x: tuple[int, ...]
    rho: tuple[int, ...]


def _cut_block(value: Any) -> CutBlock:
    first, x, rho = fields.listed(value, "a block", 3)
    return CutBlock(fields.integer(first, "a block's start"), *fields.integer_lists([x, rho], "x and rho"))


def _cut_blocks(value: Any, what: str) -> tuple[CutBlock, ...]:
    return tuple(map(_cut_block, fields.listed(value, what)))


def _log_binomial(n: int, k: int) -> arb:
    return arb(n + 1).lgamma() - arb(k + 1).lgamma() - arb(n - k + 1).lgamma()


def _log_term(n: int, sizes: Counter[int], s: int) -> arb:
    """The logarithm of binom(n, 2s) Π (1/2)_s / (D − 1/2)_s, over modes with D − 1 independent roots."""
    half = arb(1) / 2
    top = (s + half).lgamma() - half.lgamma()
    term = _log_binomial(n, 2 * s)
    for size, modes in sizes.items():
        term += modes * (top - (s + size - half).lgamma() + (size - half).lgamma())
    return term


def log_cut_bound(n: int, m: int, t: int, x_units: int, rho_units: int) -> arb:
    """The logarithm of the bound κ(t) for a mode with m cuts."""
    x = arb(x_units) / UNIT
    rho = arb(rho_units) / UNIT
    radicand = (x * (1 + rho**2)) ** 2
    if x_units < UNIT:
        radicand += 4 * rho**2 * (1 - x**2)
    norm = 1 + rho**2 + radicand.sqrt()
    return n * norm.log() - t * x.log() - 2 * m * rho.log() - _log_binomial(n, t) - 2 * _log_binomial(n, m)


def _sum_with_cuts(n: int, shape: Sequence[int], cuts: Sequence[int], blocks: Sequence[CutBlock]) -> arb:
    """A bound on the terms in these blocks, by κ in each mode that has cuts. Within a block that bound is
    convex in s, so its mean is at most that of its two ends."""
    uncut = Counter(size for size, m in zip(shape, cuts) if not m)
    counts = sorted(Counter(filter(None, cuts)).items())
    stops = [*(block.first for block in blocks[1:]), n // 2 + 1]
    total = arb(0)
    for block, stop in zip(blocks, stops):
        poll()
        for s in (block.first, stop - 1):
            term = _log_term(n, uncut, s)
            for (m, modes), x, rho in zip(counts, block.x, block.rho, strict=True):
                term += modes * log_cut_bound(n, m, 2 * s, x, rho)
            total += term.exp() * (stop - block.first) / 2
    return total


def _block(n: int, sizes: Counter[int], first: int, last: int) -> tuple[arb, arb]:
    """A bound on the terms s = first…last of S, and one on the logarithm of how far it overstates them.

    The ratio of term s + 1 to term s is a factor that falls with s times one that rises. Each at its largest
    gives a geometric series.
    """
    count = last - first + 1
    term = _log_term(n, sizes, first)
    if count == 1:
        return term.exp(), arb(0)

    def log_ratio(falling: int, rising: int) -> arb:
        factor = arb((n - 2 * falling) * (n - 2 * falling - 1)) / ((2 * falling + 1) * (2 * falling + 2))
        shares = (
            modes * (arb(2 * rising + 1) / (2 * (rising + size) - 1)).log() for size, modes in sizes.items()
        )
        return sum(shares, factor.log())

    most = log_ratio(first, last - 1).upper()
    least = log_ratio(last - 1, first)
    series = arb(count) if most.is_zero() else (count * most).expm1() / most.expm1()
    return term.exp() * series, count * (most - least)


def enough_patterns(
    n: int, shape: Sequence[int], flips: int, cuts: Sequence[int] = (), blocks: Sequence[CutBlock] = ()
) -> bool:
    """Whether interval arithmetic proves (S / (1 + S))^(2^flips) < 2^−n, for modes of this shape.

    The terms before the first of the `blocks` are bounded by the independent roots alone.
    """
    sizes = Counter(size - m for size, m in itertools.zip_longest(shape, cuts, fillvalue=0))
    before_blocks = blocks[0].first - 1 if blocks else n // 2
    waiting = [(1, before_blocks)] if before_blocks else []
    with working_precision(2 * n.bit_length() + 96):
        allowed = 1 / (n * arb.const_log2() / 2**flips).expm1()
        total = _sum_with_cuts(n, shape, cuts, blocks)
        while waiting and total < allowed:
            poll()
            first, last = waiting.pop()
            bound, slack = _block(n, sizes, first, last)
            if first == last or bound < allowed * _NEGLIGIBLE or slack < _FLAT:
                total += bound
            else:
                middle = (first + last) // 2
                waiting += [(first, middle), (middle + 1, last)]
        return bool(total < allowed)


@dataclass(frozen=True)
class RandomOrders(Lemma):
    """An atom of so many `points`. The last `flips` modes each flip one set of points, which fills in the few
    patterns that random orders in the other modes miss.

    In those others, `cuts` of the sign changes fall in distinct gaps, and the rest are independent roots.
    """

    points: int
    flips: int
    cuts: tuple[int, ...] | None = None
    blocks: tuple[CutBlock, ...] | None = None

    quantities = ("vc-factors",)
    keys = {"points": fields.integer, "flips": fields.integer}
    optional_keys = {"cuts": fields.integers, "blocks": _cut_blocks}

    def version(self, network: Network) -> int:
        return 1 if self.cuts is None else 2

    def _require_cuts(self, shape: Sequence[int], cuts: Sequence[int], blocks: Sequence[CutBlock]) -> None:
        n = self.points
        require(len(cuts) == len(shape) and any(cuts), "a number of cuts for each mode, not all 0")
        require(all(0 <= m <= min(n, size - 1) for m, size in zip(cuts, shape)), "at most n and D - 1 cuts")
        starts = [0, *(block.first for block in blocks), n // 2 + 1]
        require(all(a < b for a, b in itertools.pairwise(starts)), "blocks in order, from 1 to n/2")
        distinct = len(set(cuts) - {0})
        for numbers in (each for block in blocks for each in (block.x, block.rho)):
            require(
                len(numbers) == distinct and min(numbers) > 0, "a positive x and rho for each kind of mode"
            )

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        p = len(network.shape)
        require(is_outer_product(network) and min(network.shape) >= 2, "rank-one, with no mode of size 1")
        require(self.points >= 1 and 0 <= self.flips < p, "a point, and a mode that is not a flip")
        limits.require_within(self.points, 2**64, "points of random orders")
        shape = network.shape[: p - self.flips]
        cuts = self.cuts or ()
        blocks = self.blocks or ()
        if self.cuts is not None or blocks:
            self._require_cuts(shape, cuts, blocks)
        holds = enough_patterns(self.points, shape, self.flips, cuts, blocks)
        require(holds, "a smaller share of missed patterns")
        return self.points
