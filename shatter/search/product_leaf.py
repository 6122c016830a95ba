"""One leaf for a rank-one network on product inputs: each mode gives its half-space dichotomies."""

from collections.abc import Sequence

import numpy as np

from shatter.checker.bitsets import require_collectable
from shatter.checker.merging import merge_cores
from shatter.checker.rules.multiplying import Multiplying
from shatter.checker.rules.orders import Orders, curve_of, has_separate_modes
from shatter.checker.rules.product import Product
from shatter.counting.dichotomies import dichotomies
from shatter.counting.formulas import cover
from shatter.model import limits
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.model.polling import poll

_WORD_SECONDS = 1.5e-9  # modelled, for one word of the table of patterns
_REALISER_SECONDS = 1e-4  # and for one realiser


def product_seconds(patterns: int, k: int) -> float:
    """The modelled time of a leaf whose lists have so many patterns in all."""
    return patterns * (_REALISER_SECONDS + _WORD_SECONDS * 2 ** (k - 7))


def _gray_rank(pattern: str) -> int:
    """Where a pattern comes in Gray order, which keeps neighbours close and so the checker's work small."""
    bits = int(pattern.replace("+", "0").replace("-", "1"), 2)
    rank = 0
    while bits:
        rank ^= bits
        bits >>= 1
    return rank


def _realisers(vectors: np.ndarray) -> list[tuple[int, ...]]:
    """One for each two opposite dichotomies."""
    found = {}
    for each in dichotomies(vectors):
        poll()
        if each.pattern[0] == "+":
            found[each.pattern] = each.separator
    return [found[pattern] for pattern in sorted(found, key=_gray_rank)]


def _orders(points: Points, seconds: float) -> Orders | None:
    """For vectors on moment curves, whose dichotomies need no listing."""
    k = len(points)
    leaf = Orders(tuple(min(size, k) - 1 for size in points.shape), complete=True)
    if product_seconds(k * sum(leaf.degrees), k) > seconds:
        return None
    blocks = zip(points.integral.blocks, leaf.degrees)
    return leaf if all(curve_of(block[:, : degree + 1]) for block, degree in blocks) else None


def _with_scalars(realiser: tuple[int, ...], carrier: int, cores: Sequence[int]) -> tuple[int, ...]:
    """The realiser of a part whose other `cores` are scalars, which are all 1."""
    return (*(1 for core in cores if core < carrier), *realiser, *(1 for core in cores if core > carrier))


def _listed(network: Network, points: Points, seconds: float) -> Product | None:
    """For any vectors. Each mode is a part, and cores with no mode join the first."""
    carriers = network.layout.carriers
    groups = tuple(carriers.index(core) if core in carriers else 0 for core in range(len(network.cores)))
    directions = merge_cores(network, points, groups)[1].shape
    most = [cover(count, size) // 2 for count, size in zip(directions, network.shape)]
    if product_seconds(sum(most), len(points)) > seconds:
        return None
    require_collectable(most, len(points))
    parts = [_realisers(points.rows[:, span]) for span in points.spans]
    if not all(parts):
        return None
    first = [core for core, group in enumerate(groups) if group == 0]
    parts[0] = [_with_scalars(realiser, carriers[0], first) for realiser in parts[0]]
    is_complete = list(map(len, parts)) == most
    return Product(groups, tuple(map(tuple, parts)), complete=is_complete or None)


def product_leaf(network: Network, points: Points, seconds: float) -> Multiplying | None:
    """Every pattern that the network has, as one leaf, if that takes at most these modelled seconds. It is
    complete if each mode's directions are in general position."""
    if points.kind != "factors" or points.has_thresholds or not has_separate_modes(network):
        return None
    if len(points) > limits.PRODUCT_POINTS:
        return None
    return _orders(points, seconds) or _listed(network, points, seconds)
