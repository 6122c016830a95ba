"""One leaf for a rank-one network on product inputs: each mode gives its half-space dichotomies."""

from shatter.checker.bitsets import require_collectable
from shatter.checker.rules.multiplying import Multiplying
from shatter.checker.rules.orders import Orders, curve_of, is_rank_one
from shatter.checker.rules.product import Product
from shatter.counting.formulas import cover
from shatter.model import limits
from shatter.model.errors import LimitError
from shatter.model.network import Network
from shatter.model.points import Points
from shatter.runtime.stopping import Stop

_MOST_DICHOTOMIES = 4000
_FEWEST_PAST_DIM = 5  # closer to dim, a few boxes are cheaper than a bitset
_ALWAYS_CHEAP = 20  # points, for an orders leaf


def _gray_rank(pattern: str) -> int:
    """Where a pattern comes in Gray order, which keeps neighbours close and so the checker's work small."""
    bits, rank = int(pattern.replace("+", "0").replace("-", "1"), 2), 0
    while bits:
        rank, bits = rank ^ bits, bits >> 1
    return rank


def _orders(points: Points) -> Orders | None:
    """For vectors on moment curves, whose dichotomies need no listing."""
    leaf = Orders(tuple(min(size, len(points)) - 1 for size in points.shape))
    Orders.require_affordable([leaf], len(points))
    blocks = zip(points.integral.blocks, leaf.degrees)
    return leaf if all(curve_of(block[:, : degree + 1]) for block, degree in blocks) else None


def _listed(network: Network, points: Points, stop: Stop) -> Product | None:
    """For any vectors, if each mode has few dichotomies and core c is that of mode c."""
    k, shape = len(points), network.shape
    if network.layout.carriers != tuple(range(len(network.cores))):
        return None
    counts = [cover(k, d) // 2 for d in shape]
    if sum(counts) > _MOST_DICHOTOMIES:
        return None
    require_collectable(counts, k)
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


def product_leaf(network: Network, points: Points, stop: Stop) -> Multiplying | None:
    """Every pattern that the network has, as one leaf, where that is far cheaper than a tree of boxes."""
    k, dim = len(points), sum(network.shape) - len(network.shape) + 1
    if points.kind != "factors" or points.has_thresholds or not is_rank_one(network):
        return None
    far = k >= dim + _FEWEST_PAST_DIM
    if k > limits.PRODUCT_POINTS or not (far or dim < k <= _ALWAYS_CHEAP):
        return None
    try:
        return _orders(points) or (_listed(network, points, stop) if far else None)
    except LimitError:
        return None
