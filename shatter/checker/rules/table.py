"""The one table of rules. A leaf of any other class is refused by the reader, the checker and the writer."""

from shatter.checker.rules.box import Box
from shatter.checker.rules.identity import Identity
from shatter.checker.rules.leaf import Leaf
from shatter.checker.rules.open import Open
from shatter.checker.rules.orders import Orders
from shatter.checker.rules.product import Product
from shatter.checker.rules.rank import Rank
from shatter.checker.rules.span import Span
from shatter.model.errors import InvalidCertificate

RULES: dict[str, type[Leaf]] = {
    "box": Box,
    "identity": Identity,
    "span": Span,
    "product": Product,
    "orders": Orders,
    "rank": Rank,
    "open": Open,
}
"""By the name that a file gives them."""


def name_of(leaf: object) -> str:
    for name, rule in RULES.items():
        if type(leaf) is rule:
            return name
    raise InvalidCertificate(f"a leaf's rule must be one of {', '.join(RULES)}")
