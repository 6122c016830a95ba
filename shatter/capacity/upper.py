"""Upper bounds. Each holds whatever sign is given to 0."""

import math
from collections import Counter
from collections.abc import Callable

from flint import arb, ctx

from shatter.capacity.bound import Bound
from shatter.capacity.thesis_table import theorem_8
from shatter.counting.formulas import cover
from shatter.model.network import Network
from shatter.structure.gauge import free_parameters, is_rank_one

_LARGEST_COUNTED_MODE = 32


def _last_before(too_many: Callable[[int], bool], start: int) -> int:
    """Some n ≥ `start` with `too_many(n + 1)`: the least, if `too_many` stays true once it is."""
    low, high = start, 2 * start
    while not too_many(high):
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if too_many(middle) else (middle, high)
    return low


def warren_capacity(parameters: int, cores: int) -> int:
    """One less than the least n > N at which (4evn/N)^N < 2^n, in interval arithmetic.

    The theorem needs N > 2, so a smaller N is padded with unused variables.

    >>> warren_capacity(126, 6)
    1163
    """
    size = max(parameters, 3)
    with ctx.workprec(size.bit_length() + 96):
        return _last_before(
            lambda n: size * (1 + (arb(4 * cores * n) / size).log()) < n * arb.const_log2(), size
        )


def _faces(n: int, d: int) -> int:
    """At most this many non-zero vectors of signs −, 0, + come from n ≥ d linear forms on R^d."""
    return sum(math.comb(n, zeros) * cover(n - zeros, d - zeros) for zeros in range(d))


def _rank_one_bounds(shape: tuple[int, ...]) -> list[Bound]:
    found = [Bound("vc-indices", sum(shape) - len(shape) + 1, "parity")]
    if max(shape) <= _LARGEST_COUNTED_MODE:
        sizes = Counter(shape).items()

        def too_many(n: int) -> bool:
            return (1 + 2 * math.prod((_faces(n, d) // 2) ** count for d, count in sizes)).bit_length() <= n

        found.append(Bound("vc-factors", _last_before(too_many, max(shape)), "Cover's count in each mode"))
    return found


def upper_bounds(network: Network) -> list[Bound]:
    free, cores = free_parameters(network), len(network.cores)
    return [
        Bound("pseudo-dense", network.entries, "number of entries"),
        Bound("pseudo-dense", warren_capacity(free, cores), f"Warren's count in {free:,} free parameters"),
        Bound("pseudo-dense", theorem_8(network.parameters, cores), "Theorem 8"),
        *(_rank_one_bounds(network.shape) if is_rank_one(network) else []),
    ]
