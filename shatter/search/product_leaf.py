"""The product leaf of a rank-one network on product inputs: each mode gives its half-space dichotomies."""

from shatter.checker.bitsets import require_collectable
from shatter.checker.rules.product import Product
from shatter.counting.formulas import cover
from shatter.model import limits
from shatter.model.errors import LimitError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.runtime.stopping import Stop

_MOST_DICHOTOMIES = 4000
_FEWEST_PAST_DIM = 5


def _gray_rank(pattern: str) -> int:
    """Where a pattern comes in Gray order, which keeps neighbours close and so the checker's work small."""
    bits, rank = int(pattern.replace("+", "0").replace("-", "1"), 2), 0
    while bits:
        rank, bits = rank ^ bits, bits >> 1
    return rank


def product_leaf(network: Network, points: Points, stop: Stop) -> Product | None:
    """Every pattern that the network has, as one leaf, where that is far cheaper than a tree of boxes."""
    k, shape = len(points), network.shape
    if points.kind != "factors" or points.has_thresholds or k > limits.PRODUCT_POINTS:
        return None
    vectors = [
        tuple(i for i in core if network.sizes[i] > 1 or i in network.output) for core in network.cores
    ]
    if vectors != [(mode,) for mode in network.output] or k < sum(shape) - len(shape) + 1 + _FEWEST_PAST_DIM:
        return None
    counts = [cover(k, d) // 2 for d in shape]
    if sum(counts) > _MOST_DICHOTOMIES:
        return None
    try:
        require_collectable(map(range, counts), k)
    except LimitError:
        return None
    from shatter.counting.dichotomies import dichotomies

    parts = []
    for span in points.spans:
        found = {
            each.pattern: each.separator
            for each in dichotomies(points.rows[:, span])
            if each.pattern[0] == "+"
        }
        if not found or stop.due():
            return None
        parts.append(tuple(tuple(found[pattern]) for pattern in sorted(found, key=_gray_rank)))
    return Product(tuple(range(len(parts))), tuple(parts))
