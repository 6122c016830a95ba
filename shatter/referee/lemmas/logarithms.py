"""Logarithms of counts that are too large to write out.

Each is worked out to 60 more digits than its largest term has before the point, and Decimal rounds `ln` and
`exp` correctly. So each result errs by far less than MARGIN, by which every inequality must hold.
"""

import heapq
from collections import Counter
from collections.abc import Iterable
from contextlib import AbstractContextManager
from decimal import Decimal
from typing import Any

from shatter.referee.arithmetic import rounding_up
from shatter.referee.fields import afford, integer, items

MARGIN = Decimal("1e-20")
HALF = Decimal("0.5")
# B_2j / (2j (2j - 1)). Stirling's series errs by less than the next term: under 1e-34 from x = 300 on.
STIRLING = ((1, 12), (-1, 360), (1, 1260), (-1, 1680), (1, 1188), (-691, 360360))


def digits_for(*numbers: int) -> AbstractContextManager[Any]:
    digits = max(numbers).bit_length() // 3 + 70
    afford(len(numbers) * (digits / 1000) ** 3)
    return rounding_up(digits)


def ln(x: Any) -> Decimal:
    return Decimal(x).ln()


def ln_gamma_ratio(a: Any, b: Any) -> Decimal:
    """ln(Gamma(a) / Gamma(b)) for positive a and b. The constant of Stirling's series cancels."""

    def stirling(x: Decimal) -> Decimal:
        below = Decimal(1)
        while x < 300:  # Gamma(x) = Gamma(x + 1) / x
            below, x = below * x, x + 1
        series = sum(n / (d * x ** (2 * j + 1)) for j, (n, d) in enumerate(STIRLING))
        return (x - HALF) * ln(x) - x + series - ln(below)

    return stirling(Decimal(a)) - stirling(Decimal(b))


def ln_expm1(x: Decimal) -> Decimal:
    """ln(e^x - 1) for x > 0. For a tiny x, it lies between ln x and ln x + x."""
    return ln(x) if x < Decimal("1e-30") else x + ln(1 - (-x).exp())


def ln_geometric(x: Decimal, count: int) -> Decimal:
    """ln(1 + e^x + e^2x + ...), with `count` terms."""
    if x < 0:
        return ln_geometric(-x, count) + (count - 1) * x
    return ln_expm1(count * x) - ln_expm1(x) if x else ln(count)


def ln_choose(n: int, k: int) -> Decimal:
    return ln_gamma_ratio(n + 1, n - k + 1) - ln_gamma_ratio(k + 1, 1)


def ln_moments(s: int, sizes: Counter[int]) -> Decimal:
    """For the product of (1/2)_s / (D - 1/2)_s over these sizes D."""
    top = ln_gamma_ratio(s + HALF, HALF) if sizes else Decimal(0)
    logs = (modes * (top - ln_gamma_ratio(s + D - HALF, D - HALF)) for D, modes in sizes.items())
    return sum(logs, Decimal(0))


def ln_block_with_cuts(
    n: int, sizes: list[int], cuts: list[int], first: int, last: int, xs: Any, rhos: Any
) -> Decimal:
    """For a bound on the terms first..last of S, with kappa in every mode that has cuts (lemmas.md, "Exact
    cuts"). It is their number times the mean of the two ends."""
    kinds = sorted(Counter(m for m in cuts if m).items())
    # The logarithm of a term is constant - slope * t, with binom(n, t) and the other modes' moments.
    constant = Decimal(0)
    slope = Decimal(0)
    for (m, modes), *units in zip(kinds, items(xs, len(kinds)), items(rhos, len(kinds))):
        afford(0)
        x, rho = (Decimal(integer(each, 1)) / 2**40 for each in units)
        norm = 1 + rho**2 + (x**2 * (1 + rho**2) ** 2 + 4 * rho**2 * max(Decimal(0), 1 - x**2)).sqrt()
        constant += modes * (n * ln(norm) - 2 * m * ln(rho) - 2 * ln_choose(n, m))
        slope += modes * ln(x)
    binomials = 1 - sum(modes for _, modes in kinds)
    uncut = Counter(D for D, m in zip(sizes, cuts) if not m)
    low, high = sorted(
        constant - slope * 2 * s + binomials * ln_choose(n, 2 * s) + ln_moments(s, uncut)
        for s in (first, last)
    )
    return ln(last - first + 1) + high + ln((1 + max(low - high, Decimal(-200)).exp()) / 2)


def few_collisions(
    n: int, sizes: Counter[int], flips: int, count: int | None = None, later: Iterable[Decimal] = ()
) -> bool:
    """Whether (S / (1 + S))^(2^flips) < 2^-n, for the sum S of lemmas.md, "random-orders". If only `count`
    terms are taken by the moments, `later` has the logarithms of bounds on the others.

    That is S (e^x - 1) < 1, with x = n ln 2 / 2^flips. Runs of terms are bounded from both sides, and the run
    that is least certain is halved until the bounds decide.
    """
    factor = ln_expm1(n * ln(2) / 2**flips)

    def clamped_exp(x: Decimal) -> Decimal:
        """A sum above e is only known to be too large."""
        return max(min(x, Decimal(1)), Decimal(-200)).exp()

    def ln_ratio(s: int, t: int) -> Decimal:
        """From a term to the next: the binomial's ratio at s, which falls, by the moments' at t, which
        rise."""
        moments = sum(modes * ln((t + HALF) / (t + D - HALF)) for D, modes in sizes.items())
        return ln((n - 2 * s) * (n - 2 * s - 1)) - ln((2 * s + 1) * (2 * s + 2)) + moments

    def run(s: int, last: int) -> tuple[Decimal, Decimal, Decimal, int, int]:
        """Terms s..last lie between two geometric series."""
        afford(0)
        first = factor + ln_choose(n, 2 * s) + ln_moments(s, sizes)
        ratios = (ln_ratio(last - 1, s), ln_ratio(s, last - 1)) if s < last else (Decimal(0), Decimal(0))
        sums = (first + ln_geometric(ratio, last - s + 1) for ratio in ratios)
        low, high = map(clamped_exp, sums)
        return low - high, low, high, s, last

    count = n // 2 if count is None else count
    runs = [run(1, count)] if count else []
    rest = sum((clamped_exp(factor + x) for x in later), Decimal(0))
    least = rest + sum(each[1] for each in runs)
    most = rest + sum(each[2] for each in runs)
    while least < 1 - 2 * MARGIN and most >= 1 - MARGIN:
        _, low, high, s, last = heapq.heappop(runs)
        least, most = least - low, most - high
        for half in (run(s, (s + last) // 2), run((s + last) // 2 + 1, last)):
            least, most = least + half[1], most + half[2]
            heapq.heappush(runs, half)
    return most < 1 - MARGIN
