"""Random orders: large atoms exist, because two random realisers seldom give the same pattern."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from flint import arb

from shatter.checker import fields
from shatter.checker.lemmas.parts import is_outer_product
from shatter.checker.lemmas.step import Lemma, Step, require
from shatter.model import limits
from shatter.model.network import Network
from shatter.model.polling import poll
from shatter.model.precision import working_precision

# These two affect how sharp the bound on S is, and never whether it is one.
_NEGLIGIBLE, _FLAT = 2**-20, 0.02


def _block(n: int, sizes: Counter[int], first: int, last: int) -> tuple[arb, arb]:
    """A bound on the terms s = first…last of S, and one on the logarithm of how far it overstates them.

    The ratio of term s + 1 to term s is a factor that falls with s times one that rises. Each at its largest
    gives a geometric series.
    """
    half, count = arb(1) / 2, last - first + 1
    term = arb(n + 1).lgamma() - arb(2 * first + 1).lgamma() - arb(n - 2 * first + 1).lgamma()
    for size, modes in sizes.items():
        top = (first + half).lgamma() - half.lgamma()
        term += modes * (top - (first + size - half).lgamma() + (size - half).lgamma())
    if count == 1:
        return term.exp(), arb(0)

    def log_ratio(falling: int, rising: int) -> arb:
        factor = arb((n - 2 * falling) * (n - 2 * falling - 1)) / ((2 * falling + 1) * (2 * falling + 2))
        shares = (
            modes * (arb(2 * rising + 1) / (2 * (rising + size) - 1)).log() for size, modes in sizes.items()
        )
        return sum(shares, factor.log())

    most, least = log_ratio(first, last - 1).upper(), log_ratio(last - 1, first)
    series = arb(count) if most.is_zero() else (count * most).expm1() / most.expm1()
    return term.exp() * series, count * (most - least)


def enough_patterns(n: int, shape: Sequence[int], flips: int) -> bool:
    """Whether interval arithmetic proves (S / (1 + S))^(2^flips) < 2^−n, for modes of this shape, where
    S = Σ_{s=1}^{n/2} binom(n, 2s) Π_j (1/2)_s / (D_j − 1/2)_s."""
    sizes, blocks = Counter(shape), [(1, n // 2)] * (n > 1)
    with working_precision(2 * n.bit_length() + 96):
        allowed, total = 1 / (n * arb.const_log2() / 2**flips).expm1(), arb(0)
        while blocks and total < allowed:
            poll()
            first, last = blocks.pop()
            bound, slack = _block(n, sizes, first, last)
            if first == last or bound < allowed * _NEGLIGIBLE or slack < _FLAT:
                total += bound
            else:
                blocks += [(first, (first + last) // 2), ((first + last) // 2 + 1, last)]
        return bool(total < allowed)


@dataclass(frozen=True)
class RandomOrders(Lemma):
    """An atom of so many `points`. The last `flips` modes each flip one set of points, which fills in the few
    patterns that random orders in the other modes miss."""

    points: int
    flips: int

    quantities = ("vc-factors",)
    keys = {"points": fields.integer, "flips": fields.integer}

    def bound(self, network: Network, quantity: str, premises: Sequence[Step]) -> int:
        shape = network.shape
        require(is_outer_product(network) and min(shape) >= 2, "a rank-one network with no mode of size 1")
        require(self.points >= 1 and 0 <= self.flips < len(shape), "a point, and a mode that is not a flip")
        limits.require_within(self.points, 2**64, "points of random orders")
        holds = enough_patterns(self.points, shape[: len(shape) - self.flips], self.flips)
        require(holds, "a smaller share of missed patterns")
        return self.points
